//! When a mail was written, where its sender's clock may be wrong.

use super::headers::{Headers, lossy};
use crate::feeds::date;
use crate::model::Timestamp;

const DAY: i64 = 86_400;
/// A date before this, in 1970, comes from a clock that was never set.
const UNSET_CLOCK: i64 = 365 * DAY;
/// How long after the last server had it a mail may be dated, in seconds.
const FAST_CLOCK: i64 = 3_600;
/// How far a mail's date may be from other evidence, in seconds. Mail waits in an outbox or for a
/// moderator, but not for a month.
const WRONG_CLOCK: i64 = 30 * DAY;

/// When the mailbox says that a mail came.
pub type Arrival<'a> = &'a dyn Fn() -> Option<Timestamp>;

/// The sender's date, unless it is missing or impossible; else the last server's; else the
/// mailbox's. The id of a mail that has none is made from this.
pub fn stated(headers: &Headers<'_>, arrived: Arrival<'_>) -> Option<Timestamp> {
    let received = hops(headers).next().flatten();
    let written = date::parse(&headers.text("date"));
    let credible = written.filter(|written| {
        written.seconds() > UNSET_CLOCK
            && received.is_none_or(|received| written.seconds() <= received.seconds() + FAST_CLOCK)
    });
    credible.or(received).or_else(arrived).or(written)
}

/// The dates of the servers that a mail passed, the last first.
fn hops(headers: &Headers<'_>) -> impl Iterator<Item = Option<Timestamp>> {
    let date = |hop: &[u8]| date::parse(&lossy(&hop[memchr::memrchr(b';', hop)? + 1..]));
    headers.all("received").map(date)
}

/// Corrects dates that are far from the servers' or the mailbox's.
#[derive(Debug, Default)]
pub struct Clock {
    last_arrival: Option<Timestamp>,
}

impl Clock {
    pub fn correct(
        &mut self,
        stated: Timestamp,
        headers: &Headers<'_>,
        arrived: Arrival<'_>,
    ) -> Timestamp {
        let far_apart =
            |early: Timestamp, late: Timestamp| late.seconds() - early.seconds() > WRONG_CLOCK;
        let correction = match hops(headers).next().flatten() {
            // The first server may share the sender's clock, and the last may be an archive's,
            // years later. So it is the middle one that counts.
            Some(last) if far_apart(stated, last) => {
                let mut hops: Vec<_> = hops(headers).flatten().collect();
                hops.sort_unstable();
                Some(hops[(hops.len() - 1) / 2]).filter(|&middle| far_apart(stated, middle))
            }
            Some(_) => None,
            // A mailbox may have been written at any later time, so it only shows a clock to be fast.
            None => self.arrival(arrived).filter(|&arrival| far_apart(arrival, stated)),
        };
        correction.unwrap_or(stated)
    }

    /// Programs that do not know when a mail came write a midnight, or one time for all.
    fn arrival(&mut self, arrived: Arrival<'_>) -> Option<Timestamp> {
        let arrival = arrived()?;
        let repeated = self.last_arrival.replace(arrival) == Some(arrival);
        (!repeated && arrival.seconds() % DAY != 0).then_some(arrival)
    }
}
