//! `feed mail` on files.

use crate::harness::{Desk, ids, items, mail, mbox, read, sources, succeed};
use crate::support::{gzip, shared};

const LIST: &str = "List-Post: <mailto:dev@lists.org>";

#[test]
fn a_reply_cites_only_its_nearest_known_ancestor() {
    let run = read([
        mail(4, "di@x.org", "In-Reply-To: Bo's note <bo@x.org> of Monday <m2@x>"),
        mail(1, "ana@x.org", ""),
        mail(2, "bo@x.org", "References: <m1@x>"),
        mail(3, "cy@x.org", "In-Reply-To: <lost@x>\nReferences: <m1@x>\n\t<m2@x> <lost@x>"),
        mail(5, "ed@x.org", "References: <old@x> <late@x> <m5@x>"),
        mail(6, "flo@x.org", "In-Reply-To: =?utf-8?q?=3Cm?=\n =?utf-8?q?3=40x=3E?="),
    ]);
    assert_eq!(ids(&run.items), ["<m1@x>", "<m2@x>", "<m3@x>", "<m4@x>", "<m5@x>", "<m6@x>"]);
    let cites: Vec<_> = run.items.iter().map(|item| item.cites.join(" ")).collect();
    assert_eq!(cites, ["", "<m1@x>", "<m2@x>", "<m2@x>", "<late@x>", "<m3@x>"]);
}

#[test]
fn an_ancestor_from_an_earlier_run_is_known() {
    let desk = Desk::new();
    desk.write("a", mbox([mail(1, "ana@x.org", "")])).feed("mail a --state s");
    desk.write("b", mbox([mail(2, "bo@x.org", "References: <m1@x> <lost@x>")]));
    assert_eq!(desk.feed("mail b --state s").items[0].cites, ["<m1@x>"]);
}

#[test]
fn to_and_cc_link_to_each_other_person_once() {
    let to = "To: \"Lee, Bo\" <Bo@X.org>, team: cy@x.org, bo@x.org;\n\
              CC: ana@x.org, noreply@x.org,\n di at x.org (Di)\nBcc: ed@x.org";
    let run = read([mail(1, "=?utf-8?Q?An=C3=A1?= <ANA@x.org>", to)]);
    assert_eq!(run.items[0].source, "ana@x.org");
    assert_eq!(run.items[0].targets(), ["bo@x.org", "cy@x.org", "di@x.org"]);
}

#[test]
fn an_announcement_links_to_nobody() {
    let to =
        |count| format!("To: {}", (0..count).map(|n| format!("p{n}@x.org,")).collect::<String>());
    let run = read([mail(1, "ana@x.org", &to(50)), mail(2, "ana@x.org", &to(51))]);
    assert_eq!([run.items[0].targets().len(), run.items[1].targets().len()], [50, 0]);
}

#[test]
fn a_list_is_never_an_actor() {
    for mark in [
        LIST,
        "List-Id: Developers <dev.lists.org>",
        "X-BeenThere: dev@lists.org",
        "Mailing-List: list dev@lists.org; contact dev+owners@lists.org",
        "Sender: dev-bounces@lists.org",
    ] {
        // The first is the sender's own copy, which the list never touched.
        let run = read([
            mail(1, "ana@x.org", "To: dev@lists.org, bo@x.org, dev-request@lists.org"),
            mail(2, "bo@x.org", &format!("To: DEV@lists.org\n{mark}")),
            mail(3, "dev-request@lists.org", "To: ana@x.org"),
        ]);
        let targets: Vec<_> = run.items.iter().map(|item| item.targets()).collect();
        assert_eq!(targets, [vec!["bo@x.org"], vec![]], "{mark}");
    }
    let desk = Desk::new();
    desk.write("in", mbox([mail(1, "ana@x.org", "To: team@x.org")]));
    assert!(desk.feed("mail in --list Team@x.org").items[0].targets().is_empty());
}

#[test]
fn a_lists_own_mail_has_no_author() {
    let run = read([mail(1, "Flo <dev@lists.org>", LIST), mail(2, "Dev <dev@lists.org>", "")]);
    assert_eq!(sources(&run.items), ["flo via dev"]);
    assert!(run.log.contains("1 with no author"), "{}", run.log);
}

#[test]
fn bulk_and_automatic_mail_is_left_out_but_a_lists_is_not() {
    let run = read([
        mail(1, "a@x.org", "Auto-Submitted: auto-replied"),
        mail(2, "a@x.org", "Precedence: bulk"),
        mail(3, "a@x.org", "List-Id: <7f3a.mailer.example>\nList-Unsubscribe: <mailto:u@x.org>"),
        mail(4, "a@x.org", "Content-Type: multipart/report; report-type=delivery-status"),
        mail(5, "MAILER-DAEMON@x.org", ""),
        mail(6, "a@x.org", &format!("X-Autoreply: yes\n{LIST}")),
        mail(7, "a@x.org", "Auto-Submitted: no"),
        mail(
            8,
            "a@x.org",
            &format!("Precedence: bulk\nList-Unsubscribe: <mailto:u@x.org>\n{LIST}"),
        ),
    ]);
    assert_eq!(ids(&run.items), ["<m7@x>", "<m8@x>"]);
    assert!(run.log.contains("6 bulk or automatic"), "{}", run.log);
}

#[test]
fn a_body_line_that_starts_with_from_cuts_nothing() {
    let body = "\nFrom what I hear\nFrom: boss@x.org\n\nFrom Bo:\nFrom: bo@x.org\nDate: 2 Mar 2026\n\n\
                From bo@x.org Mon Mar  2 00:00:00 2026\nis how a separator looks.\n\n\
                From bo@x.org Mon Mar  2 00:00:00 2026\nNote: so is this.\n";
    let run = read([mail(1, "ana@x.org", "") + body, mail(2, "cy@x.org", "")]);
    assert_eq!(sources(&run.items), ["ana@x.org", "cy@x.org"]);
    assert!(!run.log.contains("left out"), "{}", run.log);
}

#[test]
fn no_mail_is_lost_or_cut_where_the_reader_refills() {
    let padded = |n| mail(n, "ana@x.org", &format!("X-Pad: {}\nTo: bo@x.org", "p".repeat(9_001)));
    let run = read((0..600).map(padded));
    assert_eq!(run.items.iter().filter(|item| item.targets() == ["bo@x.org"]).count(), 600);
    assert!(!run.log.contains("left out"), "{}", run.log);
}

#[test]
fn a_bad_date_gives_way_to_the_delivery_and_never_to_the_clock() {
    let dated = |separator: &str, headers: &str| {
        let text = format!("From a@x.org{separator}\nFrom: a@x.org\n{headers}\n\nHello.\n");
        let run = Desk::new().write("in", text + &mbox([mail(1, "b@x.org", "")])).feed("mail in");
        let item = run.items.iter().find(|item| item.source == "a@x.org");
        assert_eq!(item.is_none(), run.log.contains("1 with no date"));
        item.map(|item| item.source_time[..10].to_owned()).unwrap_or_default()
    };
    let stamp = " Tue Mar  3 00:00:00 2026";
    assert_eq!(dated(stamp, "Date: Mon, 2 Mar\n 2026 10:00:00 +0000"), "2026-03-02");
    assert_eq!(dated("", "Date: Mon, 2 Mar 2026 10:00:00 +0000"), "2026-03-02");
    assert_eq!(dated(stamp, "Subject: none"), "2026-03-03");
    assert_eq!(dated(stamp, "Date: Mon, 99 Mar 2026 10:00:00 +0000"), "2026-03-03");
    assert_eq!(dated(stamp, "Date: Thu, 1 Jan 1970 00:33:35 +0000"), "2026-03-03");
    let fast = "Received: by mx; 4 Mar 2026 10:00:00 +0000\nDate: 4 Mar 2037 10:00:00 +0000";
    assert_eq!(dated(stamp, fast), "2026-03-04");
    let hops = |years: &[u32]| -> String {
        years.iter().map(|year| format!("Received: by mx; 4 Mar {year} 10:00 +0000\n")).collect()
    };
    assert_eq!(dated("", &(hops(&[2026]) + "Date: 4 Mar 2002")), "2026-03-04");
    assert_eq!(dated("", &(hops(&[2026, 2026, 2002]) + "Date: 4 Mar 2002")), "2026-03-04");
    assert_eq!(dated("", &(hops(&[2026, 2002]) + "Date: 4 Mar 2002")), "2002-03-04");
    let delivery = " Tue Mar  3 09:30:00 2026";
    assert_eq!(dated(delivery, "Date: 2 Mar 2099"), "2026-03-03");
    assert_eq!(dated(delivery, "Date: 2 Mar 2002"), "2002-03-02");
    assert_eq!(dated(" Mon Sep 17 00:00:00 2001", "Date: 2 Mar 2026"), "2026-03-02");
    assert_eq!(dated("", "Subject: none"), "");
    assert_eq!(dated(" Tue Mar 99 00:00:00 2026", "Date: soon"), "");
}

#[test]
fn every_container_gives_the_same_records() {
    let mails = [mail(1, "ana@x.org", "To: bo@x.org"), mail(2, "bo@x.org", "In-Reply-To: <m1@x>")];
    let (desk, text) = (Desk::new(), mbox(mails.clone()));
    desk.write("plain", &text).write("windows", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    desk.write("zipped", [gzip(mbox([mails[1].clone()])), gzip(&text)].concat());
    desk.write("dir/new/2", &mails[1]).write("dir/cur/1:2,S", &mails[0]);
    desk.write("dir/tmp/3", mail(3, "cy@x.org", ""))
        .write("dir/cur/4:2,D", mail(4, "di@x.org", ""));
    desk.write("1.eml", &mails[0]).write("2.eml", &mails[1]);
    desk.write("damaged", text.replacen(' ', "\u{a0}", 1));
    let expected = desk.feed("mail plain").items;
    assert_eq!(expected.len(), 2);
    for source in ["windows", "zipped", "damaged", "dir", "2.eml 1.eml", "plain dir"] {
        assert_eq!(desk.feed(&format!("mail {source}")).items, expected, "{source}");
    }
}

#[test]
fn what_is_not_mail_is_refused_before_anything_is_sent() {
    let (desk, text) = (Desk::new(), mbox((0..99).map(|n| mail(n, "ana@x.org", ""))));
    desk.write("good", &text).write("cut.gz", &gzip(&text)[..200]).write("folder/notes", "a,b\n");
    assert!(desk.refusal("mail good folder/notes").contains("not an mbox"));
    assert!(desk.refusal("mail good folder").contains("not a Maildir"));
    assert!(desk.refusal("mail good cut.gz").contains("cut.gz"));
    assert!(desk.write("empty", "").feed("mail empty").items.is_empty());
}

#[test]
fn a_source_of_which_nothing_can_be_used_is_an_error_and_stops_no_other() {
    let desk = Desk::new();
    desk.write("good", mbox([mail(1, "ana@x.org", "")]));
    desk.write("nameless", mbox([mail(2, "Ana", "")]))
        .write("odd", "From \nList-Id: <a.b>\n\nText.\n");
    desk.write("robots", mbox([mail(3, "noreply@x.org", "")]));
    for bad in ["nameless", "odd"] {
        let output = desk.command(&format!("feed mail {bad} good --stdout")).output().unwrap();
        let [stdout, log] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert_eq!((output.status.code(), ids(&items(&stdout))), (Some(1), vec!["<m1@x>"]));
        assert!(log.contains(&format!("nothing in {bad} could be used")), "{log}");
    }
    assert!(desk.refusal("mail robots").contains("--keep"));
    assert_eq!(desk.feed("mail robots good").items.len(), 1);
}

#[test]
fn a_grown_mbox_adds_only_its_new_mail_even_without_ids() {
    let nameless =
        |subject| format!("From: a@x.org\nDate: 2 Mar 2026\nMessage-ID:\nSubject: {subject}\n\n");
    let (desk, old) = (Desk::new(), mbox([mail(1, "ana@x.org", ""), nameless("one")]));
    assert_eq!(desk.write("in", &old).feed("mail in --state s").items.len(), 2);
    desk.write("in", old + &mbox([nameless("two")]));
    assert_eq!(desk.feed("mail in --state s").items.len(), 1);
    assert_eq!(desk.feed("mail in --state s").items.len(), 0);
    assert_eq!(desk.feed("mail in --state s --resend").items.len(), 3);
}

#[test]
fn hashes_hide_names_and_ids_and_keep_the_links() {
    let desk = Desk::new();
    desk.write(
        "in",
        mbox([mail(1, "ana@x.org", "To: bo@x.org"), mail(2, "bo@x.org", "References: <m1@x>")]),
    );
    let run = desk.write("key", "0123456789abcdef\n").feed("mail in --hash-key-file key");
    assert!(!run.stdout.contains('@'), "{}", run.stdout);
    // printf ana@x.org | openssl dgst -sha256 -hmac 0123456789abcdef
    assert_eq!(run.items[0].source, "05533721dd51aa4f025d93a16f303b8d");
    assert_eq!(run.items[0].targets(), [&run.items[1].source]);
    assert_eq!(run.items[1].cites, [&*run.items[0].id]);
    let other =
        succeed(desk.command("feed mail in --stdout").env("EDDYLINE_HASH_KEY", "fedcba9876543210"));
    assert!(!other.stdout.contains('@') && other.items[0].source != run.items[0].source);
    assert!(desk.write("key", "short").refusal("mail in --hash-key-file key").contains("16"));
    assert!(desk.refusal("mail in --hash-key-file lost").contains("lost"));
}

#[test]
fn the_r_devel_archive_gives_its_replies() {
    let Some(archive) = shared("r-devel-1999-2004.mbox.gz") else { return };
    let desk = Desk::new();
    let run = succeed(desk.command("feed mail --stdout").arg(archive));
    let known: std::collections::HashSet<_> = ids(&run.items).into_iter().collect();
    let replies = run.items.iter().filter(|item| item.cites.iter().any(|id| known.contains(&**id)));
    assert_eq!((run.items.len(), replies.count()), (13_103, 6_404));
    assert!(run.items.is_sorted_by_key(|item| &item.source_time));
    let links = desk.replay(&run.stdout, "30d")["links"].as_u64().unwrap();
    assert!((6_300..=6_404).contains(&links), "{links}");
}
