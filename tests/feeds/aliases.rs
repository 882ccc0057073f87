//! The alias table of `feed mail`, given and suggested.

use std::fs;

use crate::harness::{Desk, crowd, mail, mbox, sources, thread};

const HEADER: &str = "address,person\n";

#[test]
fn aliases_join_a_persons_addresses() {
    let desk = Desk::new();
    desk.write("in", mbox([mail(1, "ana@home.org", "To: ana@work.org, bo@old.org, bo@new.org")]));
    let table = "Our team\n\nPerson;Address\nAna Ruiz;ANA@home.org\nAna\u{a0}Ruiz;Ana <ana@work.org>\r\
                 Bo@new.org;bo@old.org\nBo;bo@new.org\n";
    let run = desk.write("t.csv", table).feed("mail in --aliases t.csv");
    assert_eq!((&*run.items[0].source, run.items[0].targets()), ("Ana Ruiz", vec!["Bo"]));
    for (rows, cause) in [
        ("a@x.org,Ana\na@x.org,Bo", "line 3"),
        ("Ana,a@x.org", "not one address"),
        ("a@x.org,", "no person"),
        ("a@x.org,b@x.org\nb@x.org,a@x.org", "circle"),
    ] {
        let log = desk
            .write("t.csv", format!("address,person\n{rows}"))
            .refusal("mail in --aliases t.csv");
        assert!(log.contains(cause), "{log}");
    }
}

#[test]
fn an_alias_can_name_any_actor_that_is_printed() {
    let desk = Desk::new();
    let senders = [
        "ana at x.org (Ana Ruiz)",
        "@n@ @end|ng |rom x@org (Ana Ruiz)",
        "ru|z @end|ng |rom y@c@ (Ana Ruiz)",
        "Ana Ruiz via Dev <dev@lists.org>",
        "@@m|th @end|ng |rom x@org (Ann Smith)",
        "@@m|th @end|ng |rom x@org (Sam Smith)",
    ];
    desk.write("in", mbox(thread(0, &senders))).write("key", "0123456789abcdef");
    for flags in ["", "--hash-key-file key"] {
        let before = desk.feed(&format!("mail in {flags}"));
        let rows: String =
            sources(&before.items).iter().map(|actor| format!("{actor},All\n")).collect();
        desk.write("t.csv", HEADER.to_owned() + &rows);
        let after = desk.feed(&format!("mail in --aliases t.csv {flags}"));
        assert_eq!(sources(&after.items), [sources(&after.items)[0]; 6], "{rows}");
    }
}

#[test]
fn an_alias_parts_what_was_joined_and_keeps_a_person_who_looks_like_a_robot() {
    let desk = Desk::new();
    desk.write("in", mbox(thread(0, &["desk+1@x.org", "desk+2@x.org", "postmaster@x.org"])));
    assert_eq!(sources(&desk.feed("mail in --state s").items), ["desk+1@x.org"; 2]);
    desk.write("t.csv", format!("{HEADER}desk+1@x.org,Ana\ndesk+2@x.org,Bo\npostmaster@x.org,Cy"));
    assert_eq!(sources(&desk.feed("mail in --aliases t.csv").items), ["Ana", "Bo", "Cy"]);
    desk.write("in", mbox(thread(10, &["desk+1@x.org", "desk+2@x.org"])));
    let later = desk.feed("mail in --aliases t.csv --state s");
    assert_eq!(sources(&later.items), ["desk+1@x.org", "Bo"]);
}

#[test]
fn an_alias_for_one_member_of_a_relay_leaves_the_others_apart() {
    let desk = Desk::new();
    let feed = |first, senders: &[&str], flags: &str| {
        desk.write("in", mbox(thread(first, senders)))
            .feed(&format!("mail in --state s {flags}"))
            .items
    };
    let senders = ["Cy Ng <talk@x.org>", "Di Lee <talk@x.org>"];
    feed(0, &senders[..1], "");
    let before = feed(10, &senders, "");
    desk.write("t.csv", format!("{HEADER}talk@x.org,Cy Ng"));
    assert_eq!(sources(&feed(20, &senders, "--aliases t.csv")), sources(&before));
}

#[test]
fn a_corrected_alias_leaves_the_name_with_its_person() {
    let desk = Desk::new();
    let feed = |first, second: &str| {
        desk.write("t.csv", format!("{HEADER}a@x.org,Ana\nb@x.org,{second}"));
        desk.write("in", mbox(thread(first, &["a@x.org", "b@x.org", "b@x.org"])));
        desk.feed("mail in --state s --aliases t.csv").items
    };
    assert_eq!(sources(&feed(0, "Ana")), ["Ana"; 3]);
    assert_eq!(sources(&feed(10, "Bo")), ["Ana", "Bo", "Bo"]);
}

#[test]
fn aliases_that_are_added_later_raise_no_event() {
    // Eight people answer each other, ten times a day.
    let talk = |days: std::ops::Range<u32>| -> String {
        let reply = |n: u32| {
            let (from, time) = (n.wrapping_mul(2_654_435_761) >> 29, 1_700_000_000 + 8_640 * n);
            let date = jiff::Timestamp::from_second(time.into()).unwrap();
            format!(
                "From: p{from}@x.org\nDate: {date}\nMessage-ID: <{}@x>\nIn-Reply-To: <{n}@x>\n",
                n + 1
            )
        };
        mbox((days.start * 10..days.end * 10).map(reply))
    };
    let desk = Desk::new();
    let rows: String = (0..8).map(|n| format!("p{n}@x.org,Person {n}\n")).collect();
    desk.write("old", talk(0..100))
        .write("new", talk(100..300))
        .write("t.csv", HEADER.to_owned() + &rows);
    let old = desk.feed("mail old --state s").stdout;
    let events = |new: &str| {
        desk.replay(&(old.clone() + new), "1d");
        fs::read_to_string(desk.path("out/events.jsonl")).unwrap()
    };
    let new = desk.feed("mail new --state s --aliases t.csv");
    assert!(new.log.contains("Person 3 stays p3@x.org"), "{}", new.log);
    assert_eq!(events(&new.stdout), events(&desk.feed("mail new").stdout));
    // With no ledger to remember them by, everyone is new.
    assert!(events(&desk.feed("mail new --aliases t.csv").stdout).contains("dissolve"));
}

#[test]
fn a_later_alias_joins_two_actors_under_the_busier_ones_name() {
    let desk = Desk::new();
    let feed = |first, flags: &str| {
        desk.write("in", mbox(thread(first, &["ana@home.org", "ana@work.org", "ana@work.org"])));
        desk.feed(&format!("mail in --state s {flags}")).items
    };
    feed(0, "");
    desk.write("t.csv", format!("{HEADER}ana@home.org,Ana\nana@work.org,Ana"));
    assert_eq!(sources(&feed(10, "--aliases t.csv")), ["ana@work.org"; 3]);
    assert_eq!(sources(&feed(20, "")), ["ana@work.org"; 3]);
}

#[test]
fn a_suggested_table_gives_reasons_and_can_be_passed_back() {
    let desk = Desk::new();
    let senders = [
        "Uma Ortiz <uma@a.example>",
        "Uma Ortiz <uma@a.example>",
        "@o @end|ng |rom b@org (Uma Ortiz)",
        "Given1 Family2 <other@c.example>",
        "bo@old.example",
    ];
    desk.write("in", mbox(thread(0, &senders).into_iter().chain(crowd(600))));
    desk.write("mine.csv", format!("{HEADER}bo@old.example,Bo"));
    desk.feed("mail in --aliases mine.csv --suggest-aliases t.csv");
    let expected = "address,person,name,reason\nbo@old.example,Bo,,in your table\n\
        '@o @end|ng |rom b@org,uma@a.example,uma ortiz,only the same rare name\n\
        p51@host51.example,other@c.example,given1 family2,\"only the same name, which may be common\"\n";
    assert_eq!(fs::read_to_string(desk.path("t.csv")).unwrap(), expected);
    let run = desk.feed("mail in --aliases t.csv");
    assert_eq!(sources(&run.items)[2..5], ["uma@a.example", "other@c.example", "Bo"]);
    assert!(desk.refusal("mail in --suggest-aliases t.csv").contains("exists"));
}
