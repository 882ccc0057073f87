//! `eddyline replay` on long streams and real ones.

use std::collections::BTreeSet;
use std::process::Stdio;

use eddyline::model::Membership;

use crate::harness::Replay;
use crate::support;

/// Replays a real stream, and expects every row to count.
fn replay_whole(name: &str, step: &str, rows: u64) -> Option<Replay> {
    let path = support::shared(&format!("{name}.csv.gz"))?;
    let replay = Replay::of_file(&path, &["--step", step], Stdio::null()).succeeded();
    let summary = replay.summary();
    assert_eq!((summary.records, summary.links, summary.rejected), (rows, rows, 0));
    assert!(!replay.stdout().contains("sorted by time"));
    Some(replay)
}

macro_rules! real_streams {
    ($($test:ident: $name:literal, $step:literal, $rows:literal;)*) => {$(
        #[test]
        fn $test() {
            replay_whole($name, $step, $rows);
        }
    )*};
}

real_streams! {
    aan_authors: "aan-authors", "1y", 576_192;
    r_devel: "r-devel", "30d", 38_081;
    r_devel_at_a_step_shorter_than_its_gaps: "r-devel", "1d", 38_081;
    r_sigs: "r-sigs", "30d", 57_821;
    enron: "enron", "1w", 125_409;
    as733: "as733", "1d", 550_749;
    dblp: "dblp-vis-coauthors", "1y", 83_951;
    blogs2004: "blogs2004", "6h", 99_166;
    highschool2013: "highschool2013", "1h", 188_508;
    workplace2015: "workplace2015", "1d", 78_249;
    greene: "greene/mergesplit/links", "1d", 745_789;
}

#[test]
fn email_eu_core_places_most_of_its_people() {
    let Some(replay) = replay_whole("email-eu-core", "1w", 332_334) else { return };
    let memberships = replay.file("memberships.jsonl");
    let changes = memberships.lines().map(|line| serde_json::from_str::<Membership>(line).unwrap());
    let placed: BTreeSet<_> = changes.filter_map(|to| to.community.and(Some(to.actor))).collect();
    assert!(placed.len() >= 700, "{} of 986 were placed", placed.len());
}

#[cfg(target_os = "linux")]
mod memory {
    use std::fmt::Write;
    use std::time::Duration;
    use std::{fs, thread};

    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg64;

    use super::*;
    use crate::harness::DAY;

    const GROUPS: i64 = 20;

    /// The peak resident size, in KiB, of a replay in which each group lives for one week or ten, and
    /// then gives way to new people. Every record has a new id too.
    fn peak(weeks: i64) -> u64 {
        let (mut rng, mut rows) =
            (Pcg64::seed_from_u64(1), "id,source,source_time,target\n".to_owned());
        for id in 0..weeks * GROUPS * 20 {
            let (week, group) = (id / (GROUPS * 20), id % GROUPS);
            let [source, target] = [(); 2].map(|()| rng.random_range(0..8));
            let generation = (week + group) / if group % 2 == 0 { 1 } else { 10 };
            // Long names make a leak of them stand out against the size of the program.
            let name = format!("{generation:x>100}.{group}");
            writeln!(rows, "{id},{name}.{source},{},{name}.{target}", 7 * week * DAY).unwrap();
        }
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("in.csv"), rows).unwrap();
        let mut command = support::eddyline();
        command.current_dir(&folder).args(["replay", "in.csv", "--step", "1w", "--out", "out"]);
        command.args(["--max-memory", "96MiB"]);
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        let mut peak = None;
        while child.try_wait().unwrap().is_none() {
            let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
            let mut words = status.split_whitespace().skip_while(|word| *word != "VmHWM:");
            peak = peak.max(words.nth(1).map(|kib| kib.parse().unwrap()));
            thread::sleep(Duration::from_millis(2));
        }
        assert!(child.wait().unwrap().success());
        peak.unwrap()
    }

    #[test]
    fn does_not_follow_the_age_of_the_stream() {
        // Even the short stream outlasts two years of memory. The report keeps what the budget allows.
        let (short, long) = (peak(150), peak(1_200));
        println!("{short} KiB, then {long} KiB");
        assert!(long < short + short / 4, "{short} KiB grew to {long} KiB");
    }
}
