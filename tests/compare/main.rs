//! The generators, the six trackers, and the `synth` and `compare` commands.

mod comm;
mod command;
mod example;
mod generators;
mod mixture;
mod properties;
mod rules;
#[path = "../support/mod.rs"]
mod support;

use eddyline::analysis::Progress;
use eddyline::analysis::tracking::{Communities, Id, Rules, Series, Tracker, Tracking};

/// A series from one string for each snapshot, whose communities are parted by `/`.
/// `3-6` stands for the actors 3, 4, 5 and 6.
fn series(snapshots: &[&str]) -> Series {
    let expand = |word: &str| match word.split_once('-') {
        Some((low, high)) => {
            (low.parse::<u32>().unwrap()..=high.parse().unwrap()).map(|n| format!("{n} ")).collect()
        }
        None => format!("{} ", word.replace('/', "\n")),
    };
    let texts: Vec<String> = snapshots.iter().map(|s| s.split(' ').map(expand).collect()).collect();
    let communities = Communities::parse(texts.iter().map(String::as_str)).unwrap();
    Series::new(&communities.snapshots, Rules::default().min_size, &Progress::silent()).unwrap()
}

fn track(series: &Series, tracker: Tracker, thresholds: &[f64]) -> Tracking {
    tracker.track(series, thresholds, &Rules::default(), &Progress::silent())
}

/// Communities as letters: the first of the series is A.
fn letters(ids: &[Id]) -> String {
    ids.iter().map(|&id| char::from(b'A' + id as u8)).collect()
}

fn timelines(series: &Series, tracking: &Tracking) -> Vec<String> {
    tracking.timelines(series, 1000).iter().map(|timeline| letters(timeline)).collect()
}

/// Each event as `step name before>after`, with steps from 1.
fn events(tracking: &Tracking) -> Vec<String> {
    let describe = |event: &eddyline::analysis::tracking::Event| {
        let (before, after) = (letters(&event.before), letters(&event.after));
        format!("{} {} {before}>{after}", event.step + 1, event.kind.name)
    };
    tracking.events.iter().map(describe).collect()
}
