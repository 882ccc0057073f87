//! Which addresses `feed mail` takes for one person.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::process::Stdio;

use crate::harness::{Desk, crowd, items, mail, mbox, read, sources, thread};

const LEDGER: &str = "s/cd015440d2b03adb/65c6dab54be15d19.jsonl";
const LIST: &str = "List-Post: <mailto:dev@lists.org>";

/// The actors of a thread by these senders.
fn actors(senders: &[&str]) -> Vec<String> {
    let run = read(thread(0, senders));
    assert_eq!(run.items.len(), senders.len(), "{}", run.log);
    run.items.into_iter().map(|item| item.source).collect()
}

fn count(senders: &[&str]) -> usize {
    BTreeSet::from_iter(actors(senders)).len()
}

#[test]
fn every_disguise_of_an_address_is_undone() {
    let forms = [
        "ana at x.org (Ana Ruiz)",
        "Ana at x.org",
        "ana at x.org (=?iso-8859-1?Q?An=E1?= (at home))",
        "ana en x.org (Ana Ruiz)",
        "ana на x.org (Ana Ruiz)",
        "ana tại x.org",
        "ana a bildua x.org (Ana Ruiz)",
        "ana在x.org (Ana Ruiz)",
        "ana atx.org (Ana Ruiz)",
        "ana(a)x.org",
        "ana bei x.org (Ana Ruiz)",
        "ana at x dot org (Ana Ruiz)",
        "ana [at] x [dot] org (Ana Ruiz)",
        "ana_at_x.org",
        "ana @ x.org (Ana Ruiz)",
        "Ana <mailto:ana@x.org>",
        "Ana <\"ana\"@x.org>",
        "Ana <ana@x.org.>",
        "Ana <ana@x.org.dmarc.fail>",
        "Ana <ana%x.org@gtempaccount.com>",
        "\"Ana ana@x.org [dev]\" <dev-noreply@yahoogroups.com>",
        "Ana <prvs=ana=1234abcd@x.org>",
        "Ana Ruiz ana@x.org",
        "Ana (ana@x.org)",
        "Ana Ruiz <ana at x.org>",
        "Ana Ruiz\" <ana@x.org (Ana Ruiz)",
        "Ana Ruiz <ana@x.org> (Bo Li)",
        "\"Ruiz, Ana <bo@x.org>\" <ana@x.org>",
        "=?utf-8?q?=3Cbo=40x=2Eorg=3E?= <ana@x.org>",
        "=?utf-8?q?Ana_=3Cana=40x=2Eorg=3E?=",
        "ana@x.org, bo@x.org",
        "Ana <ana@x.org.INVALID>",
        "Ana <ana@x.org.invalid>",
        "Ana <ana=40x.org@dmarc.ietf.org>",
        "\"Ana via groups.io\" <ana=x.org@groups.io>",
        "Ana <prvs=1234abcd=ana@x.org>",
        "Ana <btv1==9f3==ana@x.org>",
        "Ana <SRS0=Hh+k=2B=x.org=ana@forward.example>",
        "Ana <SRS1=Kk=first.example==Hh=2B=x.org=ana@second.example>",
    ];
    for (form, actor) in forms.iter().zip(actors(&forms)) {
        assert_eq!(actor, "ana@x.org", "{form}");
    }
    let koi8 = b"From x\nFrom: ana \xce\xc1 x.org (Ana)\nDate: 2 Mar 2026\n\n";
    assert_eq!(sources(&Desk::new().write("in", koi8).feed("mail in").items), ["ana@x.org"]);
}

#[test]
fn a_scrambled_address_joins_the_plain_one_whichever_comes_first() {
    let mut forms = [
        "Lina.Falk at uni.es (Lina Falk)",
        "Lin@@F@lk @ending from uni@e@ (Lina Falk)",
        "||n@@|@|k @end|ng |rom un|@e@ (Falk, Lina)",
        "li@@@f@lk m@ili@g off u@i@es (li@@@f@lk m@ili@g off u@i@es)",
        "ii@@@i@ik m@iii@g oii u@i@es (ii@@@i@ik m@iii@g oii u@i@es)",
    ];
    for _ in 0..2 {
        assert_eq!(actors(&forms), ["lina.falk@uni.es"; 5]);
        forms.reverse();
    }
    assert_eq!(count(&forms[1..]), 1);
    assert_eq!(count(&["wli at x.org (William Li)", "w|| @end|ng |rom x@org (Bill Li)"]), 1);
}

#[test]
fn people_whose_addresses_are_scrambled_alike_stay_apart() {
    let (ann, sam) = ("asmith at x.org (Ann Smith)", "ssmith at x.org (Sam Smith)");
    let hidden =
        ["Ann Smith", "Sam Smith", ""].map(|name| format!("@@m|th @end|ng |rom x@org ({name})"));
    let found = actors(&[ann, sam, &hidden[0], &hidden[1], &hidden[2]]);
    assert_eq!(found[..4], ["asmith@x.org", "ssmith@x.org", "asmith@x.org", "ssmith@x.org"]);
    assert!(found[4].contains('|'), "{found:?}");
    assert_eq!(count(&[ann, &hidden[1]]), 2);
    assert_eq!(count(&[&hidden[0], &hidden[1]]), 2);
    assert_eq!(count(&["al at x.org (Al Berg)", "@| @end|ng |rom x@org (Yu Chen)"]), 2);
    // No scramble that writes `@ending` hides an `n`.
    assert_eq!(count(&["jan at x.org", "j@@ @ending from x@org"]), 2);
}

#[test]
fn an_address_that_was_cut_short_is_nobodys_own() {
    assert_eq!(count(&["John Smith <john@...>", "John Doe <john@...>", "John Doe <john@...>"]), 2);
}

#[test]
fn a_forgery_does_not_make_a_nickname_a_relay_but_a_second_persons_answer_does() {
    let with = |more: &str| {
        let own = (0..12).map(|n| mail(n, "Ana Ruiz <owl@x.org>", ""));
        read(own.chain([mail(20, "Bo Li <owl@x.org>", more)]))
    };
    assert_eq!(sources(&with("").items)[0], "owl@x.org");
    assert_eq!(
        sources(&with("In-Reply-To: <m0@x>").items)[11..],
        ["ana ruiz via owl", "bo li via owl"]
    );
}

#[test]
fn the_log_names_the_member_of_a_shared_address_who_was_joined() {
    let relayed = ["Zia Quill <dmarc-noreply@y.org>", "Zia Quill <zq@x.org>"];
    let log = read(crowd(1200).chain(thread(0, &relayed))).log;
    let joins = log.lines().find(|line| line.contains("joined: ")).expect(&log);
    assert!(joins.contains("zia quill via dmarc-noreply") && !joins.contains("@y.org"), "{joins}");
}

#[test]
fn tags_and_gmails_dots_make_no_new_person() {
    assert_eq!(count(&["Ana <ana@x.org>", "Ana Ruiz <ana+dev@x.org>", "ana+2@x.org"]), 1);
    assert_eq!(count(&["a.b.c@gmail.com", "abc@googlemail.com"]), 1);
    assert_eq!(count(&["a.b@x.org", "ab@x.org"]), 2);
    assert_eq!(count(&["Ana Ruiz <desk+1@x.org>", "Bo Li <desk+2@x.org>"]), 2);
}

#[test]
fn a_list_that_rewrites_from_gives_up_the_author() {
    let rewritten = [
        ("Ana via Dev <dev@lists.org>", "Reply-To: Ana <ana@x.org>"),
        ("Ana via Dev <dev@lists.org>", "Reply-To: dev@lists.org\nCc: z@x.org, Ana <ana@x.org>"),
        ("\"'Ana' via Dev\" <dev@lists.org>", "X-Original-From: Ana <ana@x.org>"),
        ("Ana <dev@lists.org>", "Reply-To: dev@lists.org, ana@x.org"),
        ("Ana przez Dev <dev@lists.org>", "X-MailFrom: prvs=11aa=ana@x.org"),
        ("Ana via Dev <dev@lists.org>", "X-MailFrom: 7@mail.example\nReply-To: ana@x.org"),
        ("\"Ana (ana@x.org via dev Mailing List)\" <dev@lists.org>", ""),
        ("\"dev Mailing List\" (on behalf of ana@x.org) <dev@lists.org>", ""),
        ("ana at x.org via Dev <dev@lists.org>", ""),
        ("Ana via B4 Relay <devnull+ana.x.org@relay.example>", "Reply-To: ana@x.org"),
        ("Ana <dmarc-noreply@freelists.org>", "X-Original-Sender: ana@x.org"),
        ("ana@x.org", "Reply-To: secretary@x.org"),
    ];
    let mails =
        (0..).zip(rewritten).map(|(n, (from, more))| mail(n, from, &format!("{LIST}\n{more}")));
    assert_eq!(sources(&read(mails).items), ["ana@x.org"; 12]);
}

#[test]
fn an_envelope_that_changes_with_each_mail_is_no_author() {
    let sent = |n| {
        let envelope = format!("X-MailFrom: 0100018f{n:016x}-000000@mailer.example");
        mail(n, "Ana Ruiz via Dev <dev@lists.org>", &envelope)
    };
    assert_eq!(sources(&read([sent(1), sent(2)]).items), ["ana ruiz via dev"; 2]);
}

#[test]
fn people_behind_one_address_are_told_apart_by_name() {
    for (address, local) in [
        ("dev@lists.example.org", "dev"),
        ("dmarc-noreply@freelists.org", "dmarc-noreply"),
        ("talk@example.org", "talk"),
    ] {
        let [ana, bo, again] =
            ["Ana Ruiz", "Bo Li", "\"Ruiz, Ana\""].map(|name| format!("{name} <{address}>"));
        let expected = ["ana ruiz", "bo li", "ana ruiz"].map(|name| format!("{name} via {local}"));
        assert_eq!(actors(&[&ana, &bo, &again]), expected);
    }
    assert_eq!(count(&["J. Smith via Dev <dev@x.org>", "A. Smith via Dev <dev@x.org>"]), 2);
    assert_eq!(count(&["anar <git@git.example.org>", "boli <git@git.example.org>"]), 2);
    assert_eq!(count(&["Ana Ruiz via Dev <dev@x.org>", "Ana Li via Dev <dev@x.org>"]), 2);
}

#[test]
fn one_person_may_sign_in_many_ways() {
    let signed = |names: &[&str], address: &str| {
        let senders: Vec<_> = names.iter().map(|name| format!("{name} <{address}>")).collect();
        let found = actors(&senders.iter().map(String::as_str).collect::<Vec<_>>());
        assert!(found.iter().all(|actor| actor == address), "{found:?}");
    };
    signed(&["Ana Ruiz", "Ana Ruiz", "Cheap Watches", "Wilton Conklin", "Baz", ""], "ruiz@x.org");
    signed(&["Ana Ruiz", "Curious Mind"], "x123@gmail.com");
    signed(&["Ana Ruiz", "Ana Silva"], "x123@x.org");
    signed(&["\"Ana Ruiz (via MN)\""], "aruiz@x.org");
    signed(&["Ana Ruiz"], "ana@lists.ruiz.example");
    signed(&["Ana Ruiz"], "git@home.example");
}

#[test]
fn a_name_joins_only_if_it_is_rare_and_something_else_agrees() {
    let pairs = [
        ("Zora Quill <zquill@a.example>", "Zora Quill <zquill@b.example>", true),
        ("Ivo Brandt <ivo@lab.example>", "\"Brandt, Ivo\" <u71@mail.lab.example>", true),
        ("Uma Ortiz <uma@c.example>", "Uma Ortiz <ortiz@d.example>", false),
        (
            "Given1 Family2 <given1.family2@g.example>",
            "Given1 Family2 <given1.family2@h.example>",
            false,
        ),
    ];
    let senders: Vec<_> = pairs.iter().flat_map(|pair| [pair.0, pair.1]).collect();
    let run = read(thread(0, &senders).into_iter().chain(crowd(600)));
    for (pair, items) in pairs.iter().zip(run.items.chunks(2)) {
        assert_eq!(items[0].source == items[1].source, pair.2, "{pair:?}");
    }
    let said = "zquill@a.example = zquill@b.example (a rare name and the same handle)";
    assert!(run.log.contains(said), "{}", run.log);
    // Among so few, nothing shows a name to be rare.
    assert_eq!(count(&senders), senders.len());
}

#[test]
fn a_restart_and_later_mail_give_the_same_actors() {
    let desk = Desk::new();
    let feed = |first, senders: &[&str]| {
        let run = desk.write("in", mbox(thread(first, senders))).feed("mail in --state s");
        run.items.into_iter().map(|item| item.source).collect::<Vec<_>>()
    };
    let bo = "bo @end|ng |rom x@org";
    let before =
        feed(0, &["ana at x.org (Ana Ruiz)", &format!("{bo} (Bo Li)"), "Cy Ng <talk@x.org>"]);
    assert_eq!(before, ["ana@x.org", bo, "talk@x.org"]);
    let later = [
        "@n@ @end|ng |rom x@org (Ana Ruiz)",
        "Bo Li <bo@x.org>",
        "Cy Ng <talk@x.org>",
        "Di Lee <talk@x.org>",
    ];
    assert_eq!(feed(10, &later), ["ana@x.org", bo, "talk@x.org", "di lee via talk"]);
    assert_eq!(feed(20, &later), ["ana@x.org", bo, "talk@x.org", "di lee via talk"]);
}

#[test]
fn mail_that_is_sent_again_keeps_its_actors() {
    let desk = Desk::new();
    let senders = ["bo @end|ng |rom x@org (Bo Li)", "Bo Li <bo@x.org>"];
    let first = desk.write("in", mbox(thread(0, &senders[..1]))).feed("mail in --state s");
    let again = desk.write("in", mbox(thread(0, &senders))).feed("mail in --state s --resend");
    assert_eq!(sources(&again.items), [sources(&first.items)[0]; 2]);
}

#[test]
fn a_feeder_follows_what_another_on_its_ledger_has_decided() {
    let desk = Desk::new();
    let mut slow = desk.command("feed mail - --state s --stdout");
    let mut slow = slow.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = slow.stdin.take().unwrap();
    // More than a pipe holds, so it has opened its ledger by the end of this.
    let padded = mail(9, "Bo Li <bo+dev@x.org>", "") + &"Text.\n".repeat(100_000);
    input.write_all(mbox([padded]).as_bytes()).unwrap();
    desk.write("in", mbox(thread(0, &["Bo Li <bo@x.org>"]))).feed("mail in --state s");
    drop(input);
    let output = String::from_utf8(slow.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(sources(&items(&output)), ["bo@x.org"]);
}

#[test]
fn a_ledger_that_is_rewritten_keeps_its_mail_and_its_actors() {
    let desk = Desk::new();
    let bo = "bo @end|ng |rom x@org";
    desk.write("old", mbox(thread(0, &[bo]))).feed("mail old --state s");
    let ledger = desk.path(LEDGER);
    let stale = format!("\n{{\"keys\":[],\"notes\":[{}[1,\"\"]]}}", "[1,\"\"],".repeat(11_000));
    desk.write(LEDGER, fs::read_to_string(&ledger).unwrap() + &stale);
    desk.feed("mail old --state s");
    assert!(fs::metadata(&ledger).unwrap().len() < 1_000);
    let run = desk.write("new", mbox(thread(5, &["bo@x.org"]))).feed("mail old new --state s");
    assert_eq!(sources(&run.items), [bo]);
}

#[test]
fn a_ledger_of_the_first_release_holds_its_mail_back_and_that_mail_is_learnt_from() {
    let desk = Desk::new();
    desk.write(
LEDGER,
        r#"{"keys":[13559112267227002946,18316289110620243329,7241760495061721123,8396309261972839805],"notes":[[2127064909825457208,"1772449200"]]}"#,
    );
    let sent = "From x\nFrom: Ana Ruiz ana@x.org\nDate: 2 Mar 2026 09:00 +0000\nSubject: no id\n\n\
        From x\nFrom: b@ @end|ng |rom x@org (Bo Li)\nDate: 1 Jan 2002 09:00 +0000\n\
        Received: by mx; 2 Mar 2026 10:00 +0000\nSubject: no id\n\n\
        From x\nFrom: Cy <cy=40x.org@dmarc.ietf.org>\nDate: 2 Mar 2026 11:00 +0000\nMessage-ID: <m1@x>\n\n";
    let new = mail(700, "@n@ @end|ng |rom x@org (Ana Ruiz)", "To: talk@x.org, cy@x.org");
    let run = desk.write("in", sent.to_owned() + &mbox([new])).feed("mail in --state s");
    assert_eq!(
        (sources(&run.items), run.items[0].targets()),
        (vec!["ana@x.org"], vec!["cy@x.org"])
    );
}
