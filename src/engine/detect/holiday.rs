//! When most communities stop meeting at once, it is the feed that has changed: by a holiday, a
//! season, or a source that is down. Their dissolves and merges wait until it has lasted.

use std::collections::BTreeMap;

use super::{Detectors, Proposal, Sign};
use crate::engine::cluster::ClusterId;
use crate::engine::graph::Step;
use crate::engine::parameters::{ABSENT, HOLIDAY_DAYS, MISSED_CONTACTS};
use crate::engine::statistics::Contrast;
use crate::model::EventKind;

impl Detectors<'_> {
    /// Drops the proposals and the signs that a holiday would explain.
    pub(super) fn wait_for_holidays(
        &self,
        proposals: &mut Vec<(ClusterId, Proposal)>,
        signs: &mut Vec<Sign>,
    ) {
        let mut holidays = BTreeMap::new();
        let mut is_holiday =
            |began| *holidays.entry(began).or_insert_with(|| self.is_holiday(began));
        signs.retain(|sign| {
            matches!(sign.kind, EventKind::Split | EventKind::Form) || !is_holiday(sign.began)
        });
        proposals.retain(|(cluster, proposal)| match proposal {
            _ if self.is_empty(*cluster) => true,
            Proposal::Dissolve { finding, .. } | Proposal::Join { finding: Some(finding), .. } => {
                !is_holiday(self.began(finding))
            }
            _ => true,
        });
    }

    /// Judged by the first half of the time since, because a holiday's evidence outlives it. A
    /// silent step comes only after the longest holiday.
    fn is_holiday(&self, began: Step) -> bool {
        let (timeline, end) = (self.timeline(), self.now() + 1);
        if timeline.silent(began..end) > 0 {
            return false;
        }
        let (mut missable, mut silent, mut carried, mut usual) = (0, 0, 0.0, 0.0);
        for ledger in self.register.clusters().map(|cluster| &self.evidence[cluster]) {
            let from = ledger.from.max(timeline.horizon).min(self.now());
            let since = ledger.period(timeline, from.max(began)..end);
            // One that has been too busy to remember that far is taken to be as it was.
            let [before, early] = match from < began {
                true => [from..began, began..(began + end).div_ceil(2)]
                    .map(|of| ledger.period(timeline, of)),
                false => [since; 2],
            };
            let expected = Contrast::in_feed(before, early).expected();
            if expected >= MISSED_CONTACTS {
                missable += 1;
                silent += usize::from(early.inside < ABSENT * expected);
            }
            carried += since.inside / since.steps * f64::from(end - began);
            usual += before.inside / before.steps;
        }
        let steps = self.settings.steps_in(HOLIDAY_DAYS).max(HOLIDAY_DAYS);
        silent > 1 && 2 * silent >= missable && carried < usual * steps
    }
}
