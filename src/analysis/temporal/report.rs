//! The figures of the first paper, for one analysis.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Career, Findings, Node, Profile};
use crate::report::{ActorTime, Axis, Bars, Cell, Chart, Figure, Report, Series, Table};

/// The most that the figures show. The CSV files hold everything.
const ROWS: usize = 300;
const COLUMNS: usize = 200;
const DOTS: usize = 3_000;
const LISTED: usize = 200;

impl Findings<'_> {
    pub(super) fn report(&self, source: &str) -> Report {
        let summary = &self.summary;
        let grain = summary.step.map(|step| format!("steps of {}", step.in_words()));
        let grain = grain.unwrap_or_else(|| "labels in place of time".into());
        let mut subtitle = format!("{source}, {grain}, {}", summary.method.algorithm);
        subtitle += if summary.method.weighted { ", weighted" } else { "" };
        subtitle += if summary.method.couple { ", coupled" } else { "" };
        subtitle += if summary.method.repair { ", repaired" } else { "" };
        let mut report = Report::new("Temporal communities", subtitle);
        report
            .fact("Actors", summary.actors)
            .fact("Temporal nodes", summary.temporal_nodes)
            .fact("Distinct links", summary.distinct_links)
            .fact("Communities", summary.communities)
            .fact("Modularity", summary.modularity);
        if summary.dissimilarity.is_some() {
            report.fact("Dissimilarity to the truth", summary.dissimilarity);
        }
        report.warnings(self.graph.source.warnings()).warnings(self.warnings());

        report.section("Communities").figure(self.actor_time());
        report.terms(&["NA", "SC", "HI", "z", "Temporal nodes", "Modularity"]);
        report.figure(self.profile("SC", "self-citation", |profile| profile.measures.sc));
        report.figure(self.profile("HI", "homogeneity", |profile| profile.measures.hi));
        report.figure(self.largest());

        report.section("Actors");
        report.figure(self.spread("Lifetime", "active steps", |career| career.lifetime));
        report.figure(self.spread("Membership", "communities", |career| career.membership));
        report.figure(self.lifetime_and_membership());
        let multiplicities = self.careers.iter().map(|career| career.multiplicity);
        report.figure(tenths("Multiplicity", multiplicities).caption(
            "Membership over lifetime. At 1, an actor is in a new community at each step.",
        ));
        if summary.step.is_some() {
            let toggles = self.careers.iter().filter_map(|career| career.toggle);
            report.figure(
                tenths("Toggle", toggles).caption(
                    "How often an actor changes community from one active step to the next.",
                ),
            );
        }
        report
    }

    /// Figures 2 and 3.
    fn actor_time(&self) -> Figure {
        let mut busiest: Vec<&Career> = self.careers.iter().collect();
        busiest.sort_by_key(|career| Reverse(career.lifetime));
        let shown: BTreeSet<u32> = busiest.iter().take(ROWS).map(|career| career.actor).collect();
        let nodes = self.graph.nodes.iter().zip(self.graph.homes(&self.cover));
        let nodes: Vec<(Node, u32)> = nodes
            .filter_map(|(&node, homes)| Some((node, *homes.first()?)))
            .filter(|(node, _)| shown.contains(&node.actor))
            .collect();

        let steps = Vec::from_iter(BTreeSet::from_iter(nodes.iter().map(|(node, _)| node.step)));
        let width = steps.len().div_ceil(COLUMNS).max(1);
        let column = |node: &Node| (steps.partition_point(|&step| step < node.step) / width) as u32;
        let mut rows: Vec<_> = nodes.chunk_by(|a, b| a.0.actor == b.0.actor).collect();
        rows.sort_by_cached_key(|row| commonest(row));
        let cells = (0..).zip(&rows).flat_map(|(place, row)| {
            let cells = row.chunk_by(|a, b| column(&a.0) == column(&b.0));
            cells.map(move |cell| (place, column(&cell[0].0), u64::from(commonest(cell)) + 1))
        });

        let (firsts, source) = (steps.iter().step_by(width), self.graph.source);
        let picture = ActorTime {
            columns: match &source.labels {
                Some(labels) => firsts.map(|&step| labels[step as usize].clone()).collect(),
                None => {
                    ActorTime::dates(&Vec::from_iter(firsts.map(|&step| source.step.start(step))))
                }
            },
            actors: rows.iter().map(|row| self.graph.name(row[0].0.actor).to_string()).collect(),
            cells: cells.collect(),
        };
        let mut caption = "A row for each actor, sorted by their usual community.".to_owned();
        if self.careers.len() > ROWS {
            caption += &format!(" These are the {ROWS} actors with the longest lifetimes.");
        }
        if width > 1 {
            caption += &format!(" A column has the commonest community of {width} active steps.");
        }
        Figure::new(
            if source.labels.is_some() { "Actors by label" } else { "Actors by time" },
            picture,
        )
        .caption(caption)
    }

    /// Figure 7.
    fn profile(&self, name: &str, meaning: &str, measure: fn(&Profile) -> Option<f64>) -> Figure {
        let shown = || self.profiles.iter().take(DOTS);
        let dots =
            Series::dots("", shown().map(|p| (p.measures.na, measure(p).unwrap_or(f64::NAN))))
                .sizes(shown().map(|profile| (profile.z as f64).ln_1p()))
                .labels(
                    (1..)
                        .zip(shown())
                        .map(|(number, p)| format!("community {number}, z = {}", p.z)),
                );
        let unit = |label: String| Axis::linear(label).between(0.0, 1.0);
        let chart =
            Chart::new(unit("NA (node activity)".into()), unit(format!("{name} ({meaning})")));
        let which = if self.profiles.len() > DOTS {
            format!("of the {DOTS} largest communities")
        } else {
            "community".into()
        };
        Figure::new(format!("NA against {name}"), chart.series(dots))
            .caption(format!("A disc for each {which}. Its area grows with the logarithm of z."))
    }

    fn largest(&self) -> Figure {
        let row = |(number, (profile, nodes)): (u32, (&Profile, &Vec<u32>))| -> Vec<Cell> {
            let mut runs: Vec<&[u32]> = self.graph.by_actor(nodes).collect();
            runs.sort_by_key(|run| Reverse(run.len()));
            let names =
                runs.iter().take(5).map(|run| self.graph.name(self.graph.actor(run[0])).as_str());
            let Profile { z, temporal_nodes, measures } = *profile;
            let sizes = [number.into(), z.into(), temporal_nodes.into()];
            let measures = [Some(measures.na), measures.sc, measures.hi].map(Cell::from);
            sizes
                .into_iter()
                .chain(measures)
                .chain([Vec::from_iter(names).join(", ").into()])
                .collect()
        };
        let rows = (1..).zip(self.profiles.iter().zip(self.cover.communities())).take(LISTED);
        let columns = ["Community", "z", "Temporal nodes", "NA", "SC", "HI", "Most present actors"];
        Figure::new("The largest communities", Table::new(columns, rows.map(row)))
    }

    /// Figures 9a and 9b.
    fn spread(&self, title: &str, unit: &str, measure: fn(&Career) -> usize) -> Figure {
        let share = |count: usize| count as f64 / self.careers.len() as f64;
        let counts = tally(self.careers.iter().map(measure));
        let dots =
            Series::dots("", counts.iter().map(|(&value, &count)| (value as f64, share(count))));
        let ones = 100.0 * share(counts.get(&1).copied().unwrap_or(0));
        // Shares run from the power of ten below one actor's, up to everyone.
        let least = 1.0 / 10_f64.powi(self.careers.len().ilog10() as i32 + 1);
        let shares = Axis::log("share of actors").between(least, 1.0);
        Figure::new(title, Chart::new(Axis::log(unit), shares).series(dots))
            .caption(format!("It is 1 for {ones:.0}% of actors."))
    }

    /// Figure 9c.
    fn lifetime_and_membership(&self) -> Figure {
        let counts = tally(self.careers.iter().map(|career| (career.lifetime, career.membership)));
        let shown = || counts.iter().step_by(counts.len().div_ceil(DOTS).max(1));
        let dots = Series::dots("", shown().map(|(&(x, y), _)| (x as f64, y as f64)))
            .sizes(shown().map(|(_, &count)| (count as f64).ln_1p()))
            .labels(shown().map(|(_, count)| format!("actors: {count}")));
        let chart = Chart::new(Axis::linear("lifetime"), Axis::linear("membership")).series(dots);
        let correlation = self.summary.lifetime_membership_correlation;
        let correlation = correlation.map_or(String::new(), |r| format!(" Pearson's r is {r:.2}."));
        let thinned =
            if counts.len() > DOTS { " Only a sample of the discs is drawn." } else { "" };
        Figure::new("Lifetime against membership", chart).caption(format!(
            "A disc's area grows with the logarithm of its actors.{correlation}{thinned}"
        ))
    }
}

/// Figure 10. As in the paper, the bin 0.5 is above 0.45 and up to 0.55.
fn tenths(title: &str, values: impl Iterator<Item = f64>) -> Figure {
    let counts = tally(values.map(|value| ((value * 10.0 - 0.5).ceil() as usize).min(11)));
    let total: usize = counts.values().sum();
    let bins = 0..=counts.keys().fold(10, |last, &bin| last.max(bin));
    let name = |bin| if bin > 10 { "over 1".into() } else { format!("{:.1}", bin as f64 / 10.0) };
    let share = |bin| counts.get(&bin).map_or(0.0, |&count| count as f64 / total as f64);
    let series = vec![(title.into(), bins.clone().map(share).collect())];
    Figure::new(
        title,
        Bars { label: "share of actors".into(), groups: bins.map(name).collect(), series },
    )
}

fn tally<T: Ord>(values: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts
}

/// The community that most of these nodes are in, or the largest of several.
fn commonest(nodes: &[(Node, u32)]) -> u32 {
    let counts = tally(nodes.iter().map(|&(_, community)| community));
    counts
        .into_iter()
        .min_by_key(|&(_, count)| Reverse(count))
        .map_or(0, |(community, _)| community)
}
