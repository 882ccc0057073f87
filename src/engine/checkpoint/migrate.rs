//! Format 1 as a live engine. Its links are taken in again, and its communities seated as they
//! were published.

use std::collections::{BTreeMap, VecDeque};

use xxhash_rust::xxh3::xxh3_64;

use super::restore::{measures, open, stats};
use super::v1;
use crate::engine::communities::{Community, Dormant, Record, Rhythm};
use crate::engine::graph::{End, Step};
use crate::engine::{Engine, Inconsistency, Stats};
use crate::model::{CommunityId, Name};

/// The names of a link's actors, its nodes and its count.
type Link<'a> = ([&'a str; 2], [u8; 2], f32);

pub fn engine(feed: Option<Name>, old: v1::Engine) -> Result<Engine, Inconsistency> {
    let v1::Stats { counters, peak_actors, modularity, time, .. } = old.stats;
    let mut engine = Engine {
        earliest: old.graph.window.floor,
        resolver: old.resolver.into(),
        stats: Stats { peak_actors, modularity, time, ..stats(counters)? },
        ..Engine::new(feed, old.settings.into())
    };
    engine.check()?;
    engine.open = old.open.map(|of| open(&engine.settings, of));
    if engine.open.is_some() {
        take_links(&mut engine, &old.graph, &old.arrivals)?;
        take_communities(&mut engine, &old.graph, old.register)?;
    }
    Ok(engine)
}

/// Makes each slab a step, and adds its links.
fn take_links(
    engine: &mut Engine,
    graph: &v1::Graph,
    queued: &v1::Arrivals,
) -> Result<(), Inconsistency> {
    let slabs = &graph.window.slabs;
    let kept = slabs.len().min(graph.window.length.saturating_add(v1::End::KEPT_SLABS));
    let mut links = links(graph, kept).ok_or(Inconsistency::of("a link"))?;
    for (age, slab) in slabs.iter().enumerate().rev() {
        let period = if age == 0 { graph.window.step } else { slab.first_step };
        engine.network.graph.open_step(period, engine.settings.days());
        for (names, nodes, count) in links.get_mut(age).map(std::mem::take).unwrap_or_default() {
            engine.arrivals.push(names, nodes, count);
        }
        engine.arrivals.flush(&mut engine.network, &mut engine.evidence);
    }
    let starts = [0].into_iter().chain(queued.name_ends.iter().copied());
    let names = starts.zip(&queued.name_ends).map(|(start, &end)| queued.text.get(start..end));
    let names: Vec<_> = names.collect::<Option<_>>().ok_or(Inconsistency::of("a queued link"))?;
    for (&names, &(periods, _, count)) in names.as_chunks().0.iter().zip(&queued.links) {
        engine.arrivals.push(names, periods.map(|period| period as u8), count);
    }
    engine.check()?;
    engine.network.sweep((slabs.len() - kept) as Step, |_| true);
    Ok(())
}

/// The links of the newest `kept` slabs, by age. A slab does not keep their order, so they are
/// shuffled. Left in order of actor, they would all look like bursts.
fn links(graph: &v1::Graph, kept: usize) -> Option<Vec<Vec<Link<'_>>>> {
    let ends = || {
        (0_u32..).zip(&graph.actors).flat_map(|(id, of)| of.ends.iter().map(move |end| (id, end)))
    };
    let is_source = |end: &v1::End| end.bits & v1::End::SOURCE != 0;
    // An end's mirror has the same place among its pair's ends in that slab.
    let mut target_nodes = BTreeMap::<_, VecDeque<_>>::new();
    for (target, end) in ends().filter(|(_, end)| !is_source(end)) {
        target_nodes.entry((end.peer, target, end.slab)).or_default().push_back(end.step);
    }
    let mut slabs = vec![Vec::new(); kept];
    for (serial, (source, end)) in (0_u64..).zip(ends().filter(|(_, end)| is_source(end))) {
        let node = target_nodes.get_mut(&(source, end.peer, end.slab))?.pop_front()?;
        let [source, target] = [source, end.peer].map(|id| graph.actors.get(id as usize));
        let names = [source?.name.as_str(), target?.name.as_str()];
        let (weight, age) =
            (end.bits & v1::End::WEIGHT, (graph.window.number as u8).wrapping_sub(end.slab));
        // An event took the weight off the contacts that it made misleading.
        let is_retired = weight == 0 && names[0] != names[1];
        if let Some(slab) = slabs.get_mut(usize::from(age)).filter(|_| !is_retired) {
            let count =
                if end.bits & v1::End::CONTACT == 0 { 1.0 } else { End::count(weight.into()) };
            slab.push((xxh3_64(&serial.to_le_bytes()), (names, [end.step, node], count)));
        }
    }
    slabs.iter_mut().for_each(|slab| slab.sort_by_key(|&(order, _)| order));
    Some(slabs.into_iter().map(|slab| slab.into_iter().map(|(_, link)| link).collect()).collect())
}

fn take_communities(
    engine: &mut Engine,
    graph: &v1::Graph,
    old: v1::Register,
) -> Result<(), Inconsistency> {
    let now = engine.network.graph.timeline.now();
    let step =
        |slab: u64| u64::from(now).saturating_sub(graph.window.number.saturating_sub(slab)) as Step;
    let rhythm = |of: v1::Rhythm| Rhythm { pause: of.pause as u32, seen: step(of.returned) };
    (engine.register.ids, engine.register.events) = (old.ids, old.events);
    for (id, of) in old.dormant {
        let dormant = Dormant { since: of.since, parent: None, silent: step(of.silent) };
        let members = of.members.iter().filter_map(|&actor| graph.actors.get(actor as usize));
        let members: Vec<_> = members.map(|actor| (actor.name.clone(), 1)).collect();
        engine.register.lay_to_rest(CommunityId(id), dormant, members);
    }
    let community = |entry: v1::Entry| Community {
        epoch: entry.epoch.map_or(0, step),
        rhythm: entry.rhythm.map(rhythm),
        record: Some(Record {
            size: entry.size as u32,
            measures: measures(entry.measures),
            measured: 0,
        }),
        stale: entry.stale,
        ..Community::new(CommunityId(entry.id), entry.since, now)
    };
    let labelled = graph.actors.iter().zip(old.labels).filter(|&(_, id)| id != 0);
    let memberships = labelled.map(|(actor, id)| (actor.name.clone(), CommunityId(id)));
    engine.seat(old.entries.into_iter().flatten().map(community).collect(), memberships);
    engine.check()
}
