//! A community grows or shrinks when its size and its contacts change together.

use super::{Detectors, Proposal};
use crate::engine::cluster::ClusterId;
use crate::engine::communities::Community;
use crate::engine::parameters::{RESIZE_FACTOR, RESIZE_MEMBERS};
use crate::engine::statistics::{self, Period};
use crate::model::EventKind;

impl Detectors<'_> {
    /// Sets a community against its baseline. The change must hold with and without the members who
    /// only changed communities, since that also happens when local moves think better of a border.
    pub(super) fn resize(
        &self,
        cluster: ClusterId,
        community: &Community,
        periods: &[Period],
    ) -> Option<Proposal> {
        let baseline = Some(&community.baseline).filter(|of| of.provisional.is_none())?;
        // Transfers are counted as they are published, so it is the published size that matches.
        let (was, size) = (f64::from(baseline.size), f64::from(community.record?.size));
        let (has_grown, transferred) = (size > was, (was + f64::from(baseline.transfers)).max(1.0));
        let from = if has_grown { was.max(transferred) } else { was.min(transferred) };
        let [smaller, larger] = if has_grown { [from, size] } else { [size, from] };
        let still_holds = (self.network.members(cluster).len() as f64 > was) == has_grown;
        if !still_holds || larger < (RESIZE_FACTOR * smaller).max(smaller + RESIZE_MEMBERS as f64) {
            return None;
        }
        let usual = Period { inside: baseline.period.inside * from / was, ..baseline.period };
        let finding = statistics::resize(periods, usual, has_grown, &self.scale)?;
        let kind = if has_grown { EventKind::Grow } else { EventKind::Shrink };
        Some(Proposal::Resize { kind, finding })
    }
}
