//! The shared small files that release 0.1.0 read wrongly.

use std::process::Stdio;

use crate::harness::Replay;
use crate::support::shared;

#[test]
fn each_shared_file_gives_its_links_and_actors() {
    let Some(folder) = shared("../cases/files") else { return };
    for (file, flag, links, actors) in [
        ("snap.txt", "--columns source,target,source_time", 2, 3),
        ("sociopatterns.dat", "--columns source_time,source,target", 2, 3),
        ("gephi.csv", "", 1, 2),
        ("from-to-date.csv", "", 1, 2),
        ("several-targets.csv", "", 3, 3),
        ("row-per-recipient.csv", "", 2, 3),
        ("windows-1252.csv", "--encoding windows-1252", 3, 4),
        ("one-name-three-ways.jsonl", "", 3, 2),
    ] {
        let replay = |flag: &str| {
            let flags: Vec<_> =
                ["--step", "1d"].into_iter().chain(flag.split_whitespace()).collect();
            Replay::of_file(&folder.join(file), &flags, Stdio::null())
        };
        let summary = replay(flag).succeeded().summary();
        assert_eq!(
            (summary.links, summary.peak_actors, summary.rejected),
            (links, actors, 0),
            "{file}"
        );
        if !flag.is_empty() {
            let without = replay("");
            assert!((without.stderr() + &without.stdout()).contains(flag), "{file}");
        }
    }
}
