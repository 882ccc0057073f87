//! Worlds that release 0.1.0 left behind, in format 1, and the input that led to them.
//! Only that release can write them; the commit that added the fixtures has the writer.

use std::collections::BTreeMap;
use std::ops::Range;

use eddyline::model::{Record, Timestamp};
use eddyline::wire::{Message, Topic};
use serde::Deserialize;

use crate::streams::{DAY, Stream, day_start, deal};
use crate::support::project;

/// A record's topic, as its place in [`Topic::ALL`], its key and its value.
type Published = (usize, Option<Vec<u8>>, Option<Vec<u8>>);

/// All that Kafka held.
#[derive(Deserialize)]
pub struct Fixture {
    pub state: BTreeMap<Vec<u8>, Vec<u8>>,
    published: Vec<Published>,
    pub offsets: BTreeMap<i32, i64>,
}

impl Fixture {
    /// `stopped` ended with SIGTERM at noon on day 18. `killed` went on from there to noon on day 25.
    /// `shard-0` and `shard-1` are another service, whose feeds were not where their names hash to.
    pub fn read(name: &str) -> Self {
        let file =
            std::fs::File::open(project(&format!("tests/service/fixtures/format-1-{name}.bin.gz")))
                .unwrap();
        let mut bytes = Vec::new();
        std::io::copy(&mut flate2::read::GzDecoder::new(file), &mut bytes).unwrap();
        postcard::from_bytes(&bytes).unwrap()
    }

    pub fn messages(&self) -> Vec<Message> {
        let message = |(topic, key, value)| Message {
            topic: Topic::ALL[topic],
            key,
            value,
            headers: Vec::new(),
        };
        self.published.iter().cloned().map(message).collect()
    }
}

/// Draws numbers that no library's version can change.
struct Dice(u64);

impl Dice {
    fn roll(&mut self, range: Range<u64>) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        range.start + (self.0 >> 33) % (range.end - range.start)
    }

    /// A link within one of the groups, each of which is some ranges of numbers.
    fn pair(&mut self, groups: &[Range<u64>]) -> [u64; 2] {
        let everyone: Vec<_> = groups.iter().flat_map(|g| g.clone().map(move |a| (a, g))).collect();
        let (source, group) = everyone[self.roll(0..everyone.len() as u64) as usize];
        [source, self.roll(group.clone())]
    }
}

/// The teams of the unnamed feed on one day.
fn teams(day: i64) -> Vec<Range<u64>> {
    let pauses = (7..11).contains(&day) || (15..19).contains(&day);
    let teams = [
        (0..10, day < 8),
        (10..20, day < 8),
        (0..20, day >= 8),
        // Dormant in both fixtures.
        (20..30, !(10..36).contains(&day)),
        // It has a rhythm, and rests in the snapshot.
        (30..40, !pauses),
        // The journal holds a split, a dissolve and a form.
        (40..60, day < 20),
        (40..50, day >= 20),
        (50..60, day >= 20),
        (60..70, day < 20),
        (100..110, day >= 20),
        // A merge comes after both.
        (70..80, day < 32),
        (80..90, day < 32),
        (70..90, day >= 32),
    ];
    teams.into_iter().filter(|team| team.1).map(|team| team.0).collect()
}

/// Three feeds up to noon on `last`, on two partitions. The fixtures hold this, so it must not change.
pub fn input(last: i64) -> Vec<Stream> {
    let (mut dice, mut stream) = (Dice(1), Stream::new());
    for (day, turn) in (0..=last).flat_map(|day| (0..240).map(move |turn| (day, turn))) {
        if (day, turn) == (last, 120) {
            break;
        }
        let time = Timestamp::from_seconds(day_start(day).seconds() + turn * DAY / 240);
        let [source, target] = dice.pair(&teams(day)).map(|actor| format!("a{actor}"));
        stream.push(Record::link(source, time, target));

        // Items. Two of three groups merge in the journal.
        if turn % 3 == 0 {
            let groups: &[_] = if day < 20 { &[0..8, 8..16, 16..24] } else { &[0..16, 16..24] };
            let [source, target] = dice.pair(groups);
            let post = |actor, id: String, cites: Vec<String>| Record {
                feed: Some("mail".into()),
                id: Some(id.into()),
                cites: cites.into_iter().map(Into::into).collect(),
                ..Record::new(format!("m{actor}"), time)
            };
            if turn == 0 {
                stream.extend((0..24).map(|actor| post(actor, format!("{day}/{actor}"), vec![])));
            }
            // Now and then a citation comes a day before its item.
            let cited = format!("{}/{target}", day + i64::from(turn % 60 == 0));
            stream.push(post(source, format!("{day}-{turn}"), vec![cited]));
        }

        // Threads among strangers, which the release took for communities.
        if turn % 20 == 0 {
            stream.push(Record {
                feed: Some("threads".into()),
                resource: Some(format!("{day}/{}", turn / 120).into()),
                ..Record::new(format!("t{}", dice.roll(0..5_000)), time)
            });
        }
    }
    let mut partitions = deal(&stream, 2);
    partitions[0].insert(2_000, Record::link("wild", day_start(700), "a1"));
    partitions
}
