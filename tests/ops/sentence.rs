//! Events in words.

use eddyline::model::EventKind;
use eddyline::wire::sentence::{headline, sentence};

use crate::sample::{event, part};

#[test]
fn each_kind_says_what_happened_to_whom() {
    let between = "Links between them went from 1.7 to 41 a step. Look first at gus.";
    let inside = "Links inside it went from 100 to 75 a step. Look first at gus.";
    let (large, small) =
        ("3 (40 members, around ana, bo and cy)", "7 (20 members, around eli and fay)");
    let expected = [
        format!("Communities {large} and {small} merged into community 3 (60 members). {between}"),
        format!("Community 3 (60 members) split into {large} and {small}. {between}"),
        format!("Community {small} dissolved. {inside}"),
        format!("Community {small} formed. {inside}"),
        format!("Community 3 (around ana, eli and bo) grew from 40 to 60 members. {inside}"),
        format!("Community 3 (around ana, eli and bo) shrank from 60 to 40 members. {inside}"),
        format!("Community {small} is back. {inside}"),
    ];
    assert_eq!(EventKind::ALL.map(|kind| sentence(&event(1, kind))), expected);
    assert_eq!(headline(&event(1, EventKind::Merge)), "Communities 3 and 7 merged");
}

#[test]
fn a_name_cannot_steer_a_terminal_or_fill_it() {
    let mut event = event(1, EventKind::Form);
    event.feed = Some("a\nb".into());
    event.after = vec![part(1, 2, &["\u{1b}[2J\u{202e}x", &"é".repeat(5_000)])];
    (event.evidence.before.steps, event.evidence.carriers) = (0, Vec::new());
    let long = "é".repeat(60);
    let expected =
        format!("Community 1 (2 members, around �[2J�x and {long}…) formed in feed a�b.");
    assert_eq!(sentence(&event), expected);
}

#[test]
fn a_merge_of_many_stays_short() {
    let mut event = event(1, EventKind::Merge);
    event.before = (1..=50).map(|id| part(id, 5, &[])).collect();
    assert_eq!(headline(&event), "Communities 1, 2, 3, 4 and 46 more merged");
}
