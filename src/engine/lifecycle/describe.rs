//! Puts communities and evidence into the published form.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::series::Finding;
use crate::engine::graph::{ActorId, ClusterId, End, Graph};
use crate::model::{
    CommunityId, EventKind, Evidence, LinkCounts, MEMBER_CAP, Measures, Name, Part, Span, Tie,
};

const CARRIERS: usize = 10;
/// How many actors, and how many ties among them, a drawing can show.
const DRAWN_ACTORS: usize = 24;
const DRAWN_TIES: usize = 80;

/// Up to `cap` of the actors, most active first.
pub fn most_active(graph: &Graph, actors: &[ActorId], cap: usize) -> Vec<ActorId> {
    let mut ranked: Vec<_> = actors
        .iter()
        .map(|&id| u64::from(!graph.actors[id].strength) << 32 | u64::from(id.0))
        .collect();
    if ranked.len() > cap {
        ranked.select_nth_unstable(cap);
        ranked.truncate(cap);
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|key| ActorId(key as u32)).collect()
}

/// The names of up to `cap` of the actors, most active first.
pub fn names(graph: &Graph, actors: &[ActorId], cap: usize) -> Vec<Name> {
    most_active(graph, actors, cap).into_iter().map(|id| graph.actors[id].name.clone()).collect()
}

/// These actors as one side of an event.
pub fn part(graph: &Graph, community: CommunityId, actors: &[ActorId]) -> Part {
    Part { community, size: actors.len() as u32, members: names(graph, actors, MEMBER_CAP) }
}

/// A cluster's NA, SC and HI over the window.
pub fn measures(graph: &Graph, cluster: ClusterId) -> Measures {
    let (members, mut nodes, mut self_citations) = (graph.members(cluster), 0, 0);
    // As in `Subgraph::gather`, the peers' seats are looked up in a loop of their own.
    let mut cited = Vec::with_capacity(16 * members.len());
    for (place, id) in (0_u32..).zip(graph.warmed(members, true)) {
        let (live, mut steps, mut kept) = (graph.actors[id].live(), 0_u128, cited.len());
        cited.resize(kept + live.len(), (place, id));
        for end in live {
            steps |= 1 << (end.step % 128);
            cited[kept].1 = end.peer;
            kept += usize::from(end.is(End::SOURCE | End::DISTINCT));
        }
        cited.truncate(kept);
        nodes += u64::from(steps.count_ones());
    }
    let mut sent = vec![0; members.len()];
    for (place, peer) in cited {
        self_citations += u64::from(peer == members[place as usize]);
        sent[place as usize] += u64::from(graph.partition.of(peer) == cluster);
    }
    Measures::new(nodes, self_citations, sent)
}

/// The evidence for a finding about `parts`. Two parts are set against each other, and one against
/// the rest of the feed.
pub fn evidence(
    graph: &Graph,
    step: Span,
    kind: EventKind,
    parts: &[&[ActorId]],
    finding: &Finding,
) -> Evidence {
    let everyone = parts.concat();
    let sides: HashMap<_, _> =
        (0..).zip(parts).flat_map(|(side, part)| part.iter().map(move |&id| (id, side))).collect();
    let period = |age: usize| usize::from(age < finding.slabs);
    let mut counts = [LinkCounts::default(); 2];
    for (age, slab) in graph.window.slabs().take(finding.depth).enumerate() {
        counts[period(age)].steps += slab.steps;
        counts[period(age)].feed += slab.contacts;
    }

    // The change is carried by the links that came, or by those that went.
    let telling = usize::from(matches!(
        kind,
        EventKind::Merge | EventKind::Form | EventKind::Resume | EventKind::Grow
    ));
    let mut carried = BTreeMap::<_, u32>::new();
    for contact in graph.contacts(&everyone, finding.depth) {
        let (period, other) = (period(contact.age), sides.get(&contact.peer));
        let inside = other == Some(&sides[&contact.actor]);
        match other {
            Some(_) if inside => counts[period].inside += u64::from(contact.leads()),
            Some(_) => counts[period].between += u64::from(contact.leads()),
            None => counts[period].between += u64::from(parts.len() == 1),
        }
        if period == telling && other.is_some() && inside == (parts.len() == 1) {
            *carried.entry(contact.actor).or_default() += 1;
        }
    }
    let mut carriers: Vec<_> = carried.into_iter().collect();
    carriers.sort_by_key(|&(_, count)| Reverse(count));
    let carriers: Vec<_> = carriers.into_iter().take(CARRIERS).map(|(id, _)| id).collect();

    let mut drawn = carriers.clone();
    drawn.extend(
        parts
            .iter()
            .flat_map(|part| most_active(graph, part, (DRAWN_ACTORS - CARRIERS) / parts.len())),
    );
    Evidence {
        began: step.start(graph.window.slab(finding.slabs - 1).first_step),
        before: counts[0],
        after: counts[1],
        carriers: carriers.iter().map(|&id| graph.actors[id].name.clone()).collect(),
        ties: ties(graph, drawn, finding),
    }
}

fn ties(graph: &Graph, mut drawn: Vec<ActorId>, finding: &Finding) -> Vec<Tie> {
    drawn.sort_unstable();
    drawn.dedup();
    let mut counts = BTreeMap::<_, [u32; 2]>::new();
    for contact in
        graph.contacts(&drawn, finding.depth).filter(|c| c.leads() && drawn.contains(&c.peer))
    {
        counts.entry([contact.actor, contact.peer]).or_default()
            [usize::from(contact.age < finding.slabs)] += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    // Each period is weighed by the other's length, so that the short one is not crowded out.
    let (earlier, later) = ((finding.depth - finding.slabs) as u32, finding.slabs as u32);
    counts.sort_by_key(|&(_, [before, after])| Reverse(before * later + after * earlier));
    let tie = |(pair, [before, after]): ([ActorId; 2], [u32; 2])| Tie {
        actors: pair.map(|id| graph.actors[id].name.clone()),
        before,
        after,
    };
    counts.into_iter().take(DRAWN_TIES).map(tie).collect()
}
