//! `feed mail` on small copies of faults that real archives have.

use std::collections::BTreeSet;

use crate::harness::{Desk, Run, sources, succeed};
use crate::support::shared;

#[test]
fn each_case_gives_its_right_result() {
    let Some(folder) = shared("../cases/mail") else { return };
    let desk = Desk::new();
    let path = |name: &str| folder.join(name).with_extension("mbox");
    let feed = |name: &str| -> Run { succeed(desk.command("feed mail --stdout").arg(path(name))) };
    for (name, records, actors) in [
        ("scrambled-address", 3, 1),
        ("scrambled-ending", 2, 2),
        ("translated-at", 2, 2),
        ("no-list-headers", 8, 4),
        ("shared-relay", 2, 2),
        ("list-as-author", 2, 2),
        ("rewritten-from", 3, 1),
        ("envelope-sender", 2, 1),
        ("no-brackets", 2, 1),
        ("robots", 2, 2),
        ("person-at-postmaster", 2, 2),
    ] {
        let items = feed(name).items;
        let found = BTreeSet::from_iter(sources(&items));
        assert_eq!((items.len(), found.len()), (records, actors), "{name}: {found:?}");
        assert!(
            items.iter().all(|item| item.targets().is_empty() && !item.source.contains("trac"))
        );
    }
    assert_eq!(feed("envelope-sender").items[0].source, "ana@example.org");
    assert_eq!(feed("other-lists-in-cc").items[0].targets(), ["bo@example.org"]);
    assert_eq!(feed("encoded-reply").items[1].cites, ["<m1@example.org>"]);
    let times: Vec<_> =
        feed("wrong-clock").items.into_iter().map(|item| item.source_time).collect();
    assert_eq!(times, ["2026-03-02T09:01:00Z", "2026-03-02T09:02:00Z"]);
    let mut both = desk.command("feed mail --stdout");
    let output = both.args(["no-usual-headers", "no-brackets"].map(path)).output().unwrap();
    assert_eq!(output.stdout, feed("no-brackets").stdout.into_bytes());
}
