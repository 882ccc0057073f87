//! `feed file`, and the ledger.

use std::fs;

use crate::harness::{Desk, Item, ids, sources};
use crate::support::gzip;

const HEADER: &str = "source,source_time,target\n";

#[test]
fn true_repeats_all_count_and_a_grown_file_adds_only_its_new_rows() {
    let desk = Desk::new();
    let old = format!("{HEADER}ana,2026-03-02,bo\nbo,2026-03-03,cy\nana,2026-03-02,bo\n");
    let first = desk.write("a.csv", &old).feed("file a.csv --state s");
    assert_eq!(sources(&first.items), ["ana", "ana", "bo"]);
    desk.write("renamed.csv.gz", gzip(old + "ana,2026-03-02,bo\ncy,2026-03-01,di\n"));
    let second = desk.feed("file renamed.csv.gz --state s");
    assert_eq!(sources(&second.items), ["cy", "ana"]);
    assert!(desk.feed("file a.csv renamed.csv.gz --state s").items.is_empty());
    assert_eq!(desk.replay(&(first.stdout + &second.stdout), "1d")["links"], 5);
}

#[test]
fn a_ledger_of_the_first_release_still_holds_its_rows_back() {
    let desk = Desk::new();
    desk.write(
        "s/cd015440d2b03adb/b9e731f3e98ecb76.jsonl",
        r#"{"keys":[10640289084276178410,16372398565578511526],"notes":[[2127064909825457208,"1700000000"]]}"#,
    );
    desk.write("a.csv", format!("{HEADER}a,1700000000,b\na,1700000000,b\nc,1700000001,b\n"));
    assert_eq!(sources(&desk.feed("file a.csv --state s").items), ["c"]);
}

#[test]
fn a_feed_does_not_go_on_under_another_hash_key() {
    let desk = Desk::new();
    desk.write("one", "1".repeat(16)).write("two", "2".repeat(16));
    desk.write("a.csv", format!("{HEADER}ana,2026-03-02,bo\n"));
    desk.write("b.csv", format!("{HEADER}ana,2026-03-03,bo\n"));
    let first = desk.feed("file a.csv --state s --hash-key-file one");
    for flag in ["--hash-key-file two", ""] {
        assert!(desk.refusal(&format!("file b.csv --state s {flag}")).contains("the hash key"));
    }
    let second = desk.feed("file b.csv --state s --hash-key-file one");
    assert_eq!(sources(&second.items), sources(&first.items));
    for flag in ["--feed new", "--resend"] {
        assert_eq!(desk.feed(&format!("file b.csv --state s {flag}")).items.len(), 1);
    }
}

#[test]
fn files_are_merged_by_time_and_a_rows_own_id_and_feed_are_kept() {
    let desk = Desk::new();
    desk.write("a.csv", format!("{HEADER}ana,2026-03-01,bo\ncy,2026-03-03,bo\n"));
    desk.write(
        "b.jsonl",
        r#"{"id":"m1","feed":"own","source":"bo","source_time":"2026-03-02","target":"x"}"#,
    );
    let run = desk.feed("file a.csv b.jsonl --feed given");
    assert_eq!((sources(&run.items), ids(&run.items)[1]), (vec!["ana", "bo", "cy"], "m1"));
    let feeds: Vec<_> = run.items.iter().map(|item| item.feed.as_deref().unwrap()).collect();
    assert_eq!(feeds, ["given", "own", "given"]);
}

#[test]
fn a_bad_row_is_named_and_the_rest_are_sent() {
    let desk = Desk::new();
    let run =
        desk.write("a.csv", format!("{HEADER}ana,2026-03-01,bo\nbo,soon,cy\n")).feed("file a.csv");
    assert!(run.items.len() == 1 && run.log.contains("a.csv, line 3"), "{}", run.log);
    assert!(
        desk.write("a.csv", format!("{HEADER}bo,soon,cy\n")).refusal("file a.csv").contains("soon")
    );
}

#[test]
fn a_crash_while_remembering_only_sends_the_same_records_again() {
    let desk = Desk::new();
    let first =
        desk.write("a.csv", format!("{HEADER}ana,2026-03-02,bo\n")).feed("file a.csv --state s");
    let folder = fs::read_dir(desk.path("s")).unwrap().next().unwrap().unwrap().path();
    let ledger = fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    fs::write(&ledger, &fs::read(&ledger).unwrap()[..20]).unwrap();
    assert_eq!(desk.feed("file a.csv --state s").stdout, first.stdout);
    assert!(desk.feed("file a.csv --state s").items.is_empty());
}

#[test]
fn history_that_comes_after_newer_records_draws_a_warning() {
    let desk = Desk::new();
    desk.write("new.csv", format!("{HEADER}ana,2026-03-02,bo\n"));
    desk.write("old.csv", format!("{HEADER}cy,2025-03-02,di\n"));
    assert!(!desk.feed("file new.csv --state s").log.contains("late"));
    assert!(desk.feed("file old.csv --state s").log.contains("rejects as late"));
    let again = desk.feed("file new.csv old.csv --state s --feed both");
    assert!(sources(&again.items) == ["cy", "ana"] && !again.log.contains("late"));
}

#[test]
fn hashes_cover_every_field_that_names_something() {
    let desk = Desk::new();
    let row = r#"{"id":"_1","source":"_2","source_time":1772442900,"target":["_3","_4"],"cites":["_5"],"resource":"_6"}"#;
    let run = desk
        .write("a.jsonl", row)
        .write("key", "0123456789abcdef")
        .feed("file a.jsonl --hash-key-file key");
    assert!(run.stdout.contains("resource") && !run.stdout.contains("\"_"), "{}", run.stdout);
}

const MAILS: &str = "id,source,source_time,target\n";

#[test]
fn what_is_sent_gives_the_links_that_a_replay_of_the_file_gives() {
    let desk = Desk::new();
    let file = format!(
        "{MAILS}m1,ana,2026-03-02,bo\nm2,bo,2026-03-02,\"[\"\"x; y\"\"]\"\nm1,ana,2026-03-02,cy; di\n\
         m1,ana,2026-03-02,bo\nm1,ana,2026-03-03,di\nm1,ana,2026-03-03,eve\n"
    );
    let run = desk.write("a.csv", &file).feed("file a.csv");
    assert_eq!(run.items[0].targets(), ["bo", "cy", "di"]);
    for summary in [desk.replay(&run.stdout, "1d"), desk.replay(&file, "1d")] {
        assert_eq!([&summary["links"], &summary["peak_actors"]], [4, 5]);
    }
}

#[test]
fn a_recipient_who_is_added_to_a_message_later_is_sent_alone_and_counts() {
    let desk = Desk::new();
    let old = "m1,ana,2026-03-02,bo\n";
    let first = desk.write("a.csv", format!("{MAILS}{old}")).feed("file a.csv --state s");
    desk.write("a.csv", format!("{MAILS}m1,ana,2026-03-02,cy; bo\n{old}"));
    let second = desk.feed("file a.csv --state s");
    assert_eq!(second.items.iter().map(Item::targets).collect::<Vec<_>>(), [["cy"]]);
    assert!(desk.feed("file a.csv --state s").items.is_empty());
    assert_ne!(ids(&second.items), ["m1"]);
    assert_eq!(ids(&desk.feed("file a.csv --state s --resend").items), ["m1"]);
    let all = first.stdout + &second.stdout.repeat(2);
    assert_eq!(desk.replay(&all, "1d")["links"], 2);
}

#[test]
fn rows_that_the_first_release_sent_as_they_are_written_are_not_sent_tidied() {
    let desk = Desk::new();
    desk.write("s/cd015440d2b03adb/b9e731f3e98ecb76.jsonl", r#"{"keys":[18325753836317655996,16293753577241787555,18323147676942571352,662542599963266518,5808746961378006556,17078662768083969856],"notes":[]}"#);
    let old = format!(
        "{MAILS},Jose\u{301},1700000000,b\n,José,1700000000,b\n,a,1700000000,b; c\n\
         ,a,1700000000,\"Li, Bo\"\nm1,a,1700000000,b\nm1,a,1700000000,c\n"
    );
    assert!(desk.write("a.csv", &old).feed("file a.csv --state s").items.is_empty());
    desk.write("a.csv", old + ",a,1700000000,b; c\n,Jose\u{301},1700000000,b\n");
    assert_eq!(sources(&desk.feed("file a.csv --state s").items), ["a", "José"]);
    assert!(desk.feed("file a.csv --state s").items.is_empty());
}

#[test]
fn a_file_that_is_saved_again_in_another_form_adds_nothing() {
    let desk = Desk::new();
    desk.write("a.csv", format!("{HEADER}Jose\u{301},1700000000,b\n"));
    desk.write("a.txt", b"% asym\n1700000000 Jos\xe9 b\n1700000001 Zo\xeb b\n");
    assert_eq!(sources(&desk.feed("file a.csv --state s").items), ["José"]);
    let flags = "--columns source_time,source,target --encoding latin1";
    assert_eq!(sources(&desk.feed(&format!("file a.txt --state s {flags}")).items), ["Zoë"]);
}
