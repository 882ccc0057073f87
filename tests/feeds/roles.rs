//! Which addresses `feed mail` takes for lists and robots.

use std::fs;

use crate::harness::{Desk, Run, ids, mail, mbox, read, sources, thread};

/// Mails that start threads, by this many people, with these headers.
fn posts(people: u32, more: &str) -> impl Iterator<Item = String> {
    (0..people).map(move |n| mail(n, &format!("p{n}@x.org"), more))
}

fn last_targets(run: &Run) -> Vec<&str> {
    run.items.last().unwrap().targets()
}

#[test]
fn an_address_that_many_write_to_and_that_never_writes_is_a_list() {
    let to = "To: hub@x.org, Bo Li <b1@x.org>, nameless@gmail.com, di.lee@x.org, cy@x.org";
    let with = |people| {
        read([mail(0, "cy@x.org", "").replace("m0@", "own@")].into_iter().chain(posts(people, to)))
    };
    assert_eq!(
        last_targets(&with(3)),
        ["hub@x.org", "b1@x.org", "nameless@gmail.com", "di.lee@x.org", "cy@x.org"]
    );
    let run = with(4);
    assert_eq!(
        run.items[1].targets(),
        ["b1@x.org", "nameless@gmail.com", "di.lee@x.org", "cy@x.org"]
    );
    assert!(run.log.contains("taken for lists: hub@x.org\n"), "{}", run.log);
}

#[test]
fn a_silent_address_is_a_list_at_once_if_it_is_called_like_one() {
    let cc = "Cc: quiet@y.org, team@y.org, ops-team@y.org, zeta-gpu@y.org, Ann Hall <hall-dev@y.org>, \
              zeta-a@lists.y.org, zeta-b@lists.y.org, zeta-c@googlegroups.com";
    assert_eq!(last_targets(&read(posts(1, cc))), ["quiet@y.org", "team@y.org", "hall-dev@y.org"]);
}

#[test]
fn what_was_learnt_of_a_list_holds_for_later_mail_until_it_writes() {
    let desk = Desk::new();
    let feed = |mails: Vec<String>| desk.write("in", mbox(mails)).feed("mail in --state s");
    feed(posts(4, "To: hub@x.org").collect());
    let run = feed(vec![mail(10, "ana@x.org", "To: hub@x.org")]);
    assert!(last_targets(&run).is_empty() && !run.log.contains("taken for"), "{}", run.log);
    let run = feed(vec![mail(11, "hub@x.org", ""), mail(12, "ana@x.org", "To: hub@x.org")]);
    assert_eq!((sources(&run.items)[0], last_targets(&run)), ("hub@x.org", vec!["hub@x.org"]));
}

#[test]
fn robots_are_known_by_their_names_and_people_are_not_mistaken_for_them() {
    let robots = [
        "proj-trac at x.org (PROJ)",
        "Apache Jenkins Server <jenkins@x.org>",
        "syzbot <syzbot+f8e9@appspot.example>",
        "pr-tracker-bot@x.org",
        "kernel test robot <lkp@x.org>",
        "\"Ana Ruiz (JIRA)\" <issues@x.org>",
        "Ana Ruiz <notifications@github.com>",
        "Internet Mail Delivery <postmaster@x.org>",
        "shop-noreply@x.org",
        "no.reply@x.org",
        "ne-pas-repondre@x.fr",
        "GitLab <gitlab@x.org>",
        "Debian Bug Tracking System <owner@bugs.debian.org>",
    ];
    let people = [
        "Ana Ruiz <postmaster@y.org>",
        "Paul Jenkins <jenkins@y.org>",
        "R. Hudson <hudson@y.org>",
        "yann.le-bot@y.org",
        "talbot@y.org",
        "Radu Bot <radu@y.org>",
        "tracy@y.org",
        "ci@ire m@iii@g oii y@org",
    ];
    let mails =
        (0..).zip(robots.iter().chain(&people)).map(|(n, from)| mail(n, from, "Cc: lkp@x.org"));
    let run = read(mails);
    assert_eq!(ids(&run.items), (13..21).map(|n| format!("<m{n}@x>")).collect::<Vec<_>>());
    assert!(run.items.iter().all(|item| item.targets().is_empty()));
}

#[test]
fn a_sender_who_writes_much_and_never_answers_is_a_robot() {
    // Each thread has a follow-up by the sender, and every `answered`th has one by someone else.
    let is_robot = |threads: u32, answered: u32, subject: &str| {
        let thread = |n: u32| {
            let parent = format!("In-Reply-To: <m{}@x>", 3 * n);
            let own =
                [mail(3 * n, "watch@x.org", subject), mail(3 * n + 1, "watch@x.org", &parent)];
            own.into_iter()
                .chain(n.is_multiple_of(answered).then(|| mail(3 * n + 2, "ana@x.org", &parent)))
        };
        let run = read((0..threads).flat_map(thread));
        assert_ne!(
            run.log.contains("robots: watch@x.org"),
            sources(&run.items).contains(&"watch@x.org")
        );
        run.log.contains("robots: watch@x.org")
    };
    assert!(is_robot(20, 10, ""));
    assert!(is_robot(100, 1, ""));
    assert!(!is_robot(19, 10, ""));
    assert!(!is_robot(40, 2, ""), "it asks, and is answered");
    assert!(!is_robot(40, 10, "Subject: [dev] AW: the build"));
    let nobody_answers = posts(2, "").chain((2..300).map(|n| mail(n, "ana@x.org", "To: p1@x.org")));
    assert_eq!(read(nobody_answers).items.len(), 300);
}

#[test]
fn mail_that_is_read_again_counts_once() {
    let desk = Desk::new();
    let talk = thread(100, &["ana@x.org", "bo@x.org"].repeat(5));
    let unsent = (0..10).map(|n| mail(n, "ana@x.org", "Precedence: bulk"));
    desk.write("in", mbox(unsent.chain(talk)));
    let ledger = |flags: &str| {
        desk.feed(&format!("mail in --state s {flags}"));
        let shelf = fs::read_dir(desk.path("s")).unwrap().next().unwrap().unwrap().path();
        let text = fs::read_to_string(fs::read_dir(shelf).unwrap().next().unwrap().unwrap().path());
        text.unwrap().matches("dossiers").count()
    };
    assert_eq!([ledger(""), ledger(""), ledger("--resend")], [1; 3]);
}

#[test]
fn one_who_asks_is_no_robot_when_the_answers_come_in_later_runs() {
    let desk = Desk::new();
    for n in (0..44).step_by(2) {
        let answer = mail(n + 1, "bo@x.org", &format!("In-Reply-To: <m{n}@x>"));
        desk.write("in", mbox([answer, mail(n + 2, "ana@x.org", "")]));
        assert_eq!(desk.feed("mail in --state s").items.len(), 2);
    }
}

#[test]
fn newsletters_and_forgeries_make_no_list_of_a_person() {
    let mails = posts(5, "To: ana@x.org\nList-Unsubscribe: <mailto:u@x.org>").chain([
        mail(
            10,
            "Ana via DocuSign <cy@x.org>",
            "To: cy@x.org\nX-Spam-Flag: yes\nX-BeenThere: cy@x.org",
        ),
        mail(11, "bo@x.org", "To: ana@x.org, cy@x.org"),
    ]);
    let run = read(mails);
    assert_eq!((run.items.len(), last_targets(&run)), (1, vec!["ana@x.org", "cy@x.org"]));
    assert_eq!(last_targets(&read(posts(5, "To: 王伟 <w1@x.org>"))), ["w1@x.org"]);
}

#[test]
fn a_reply_to_a_robot_cites_the_mail_above_it() {
    let run = read([
        mail(1, "ana@x.org", ""),
        mail(2, "ci-bot@x.org", "References: <m1@x>"),
        mail(3, "bo@x.org", "References: <m1@x> <m2@x>"),
    ]);
    assert_eq!(run.items[1].cites, ["<m1@x>"]);
}

#[test]
fn patterns_name_lists_leave_senders_out_and_keep_one_in() {
    let desk = Desk::new();
    let mails = [
        mail(
            1,
            "ana@x.org",
            "To: a@groups.example, b@groups.example, boss@x.org, sales@spam.example",
        ),
        mail(2, "sales@spam.example", ""),
        mail(3, "@@|e@ @end|ng |rom @p@m@ex@mp|e", ""),
        mail(4, "noreply@x.org", "Auto-Submitted: auto-generated"),
    ];
    desk.write("in", mbox(mails));
    let flags = desk.feed("mail in --list *@Groups.example --leave-out *@spam.example --keep b@groups.example,noreply@*");
    assert_eq!(sources(&flags.items), ["ana@x.org", "noreply@x.org"]);
    assert_eq!(flags.items[0].targets(), ["b@groups.example", "boss@x.org"]);
    assert!(flags.log.contains("2 by the settings"), "{}", flags.log);
    let settings = "[feeds.mail]\nlists = ['*@groups.example']\nleave_out = ['*@spam.example']\n\
                    keep = ['b@groups.example', 'noreply@*']";
    assert_eq!(desk.write("c.toml", settings).feed("mail in --config c.toml").items, flags.items);
    assert!(desk.refusal("mail in --list dev").contains("not an address"));
}

#[test]
fn mail_that_was_left_out_is_sent_once_its_sender_is_kept() {
    let desk = Desk::new();
    desk.write("in", mbox([mail(1, "ana@x.org", ""), mail(2, "ci@x.org", "")]));
    assert_eq!(sources(&desk.feed("mail in --state s").items), ["ana@x.org"]);
    assert_eq!(sources(&desk.feed("mail in --state s --keep ci@x.org").items), ["ci@x.org"]);
}

#[test]
fn the_summary_names_nobody_when_names_are_hidden() {
    let desk = Desk::new();
    let mails =
        [mail(1, "ana@x.org", "To: dev@lists.x.org"), mail(2, "ana+2@x.org", "To: ci@x.org")];
    desk.write("in", mbox(mails)).write("key", "0123456789abcdef");
    let log = desk.feed("mail in --hash-key-file key").log;
    assert!(["joined", "lists", "robots"].iter().all(|word| log.contains(word)), "{log}");
    assert!(!log.contains('@'), "{log}");
}
