//! Damaged input never panics a parser, and what comes out is a record that the service takes.

use eddyline::config::Config;
use eddyline::feeds::blogs::Blogroll;
use eddyline::feeds::mail::{Mailroom, imap};
use eddyline::feeds::{Ledger, Lines, Outlet, date};
use eddyline::wire::Decoder;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use crate::harness::{Desk, mail, mbox, post, rss};

#[rustfmt::skip]
const PIECES: [&str; 32] = [
    "\n", "\r\n", "\n ", "\nFrom ", "<", ">", "</", "/>", "&", "&#x", "&#55296;", ";", "\"", "'", ":",
    "(", ")", "@", " at ", " via ", "=?utf-8?B?", "<![CDATA[", "]]>", "<!--", "<item>", "é", "台",
    "\0", "%", "-", "+", "99999999999999999999",
];

/// Seeded mutations of `samples`. `FUZZ_CASES` asks for more of them.
fn damaged(samples: Vec<String>) -> impl Iterator<Item = Vec<u8>> {
    let cases = std::env::var("FUZZ_CASES").map_or(1_500, |cases| cases.parse().unwrap());
    (0..cases).map(move |seed| {
        let rng = &mut Pcg64::seed_from_u64(seed);
        let mut bytes = samples.choose(rng).unwrap().clone().into_bytes();
        for _ in 0..rng.random_range(1..8) {
            let start = rng.random_range(0..=bytes.len());
            let end = (start + rng.random_range(0..3) * rng.random_range(0..9)).min(bytes.len());
            let piece = match rng.random_range(0..5) {
                0 => Vec::new(),
                1 => vec![rng.random()],
                2 => bytes[start..end].repeat(3),
                _ => PIECES.choose(rng).unwrap().as_bytes().to_vec(),
            };
            bytes.splice(start..end, piece);
        }
        bytes
    })
}

/// Runs `source` on each input, checks all that it sends, and makes sure that this is not nothing.
fn check(samples: Vec<String>, source: impl Fn(&[u8], &Config, &mut Outlet<'_>)) {
    let (config, mut records) = (Config::default(), 0);
    let decoder = Decoder::new(&config.input);
    for input in damaged(samples) {
        let mut sink = Lines(Vec::new());
        source(&input, &config, &mut Outlet::new(&mut sink, Ledger::default(), None, &config));
        let decode = |line| {
            decoder
                .decode(line)
                .unwrap_or_else(|fault| panic!("{fault}: {}", input.escape_ascii()))
                .time
        };
        let times: Vec<_> = sink.0.split_inclusive(|&byte| byte == b'\n').map(decode).collect();
        assert!(times.is_sorted());
        records += times.len();
    }
    assert!(records > 100, "{records}");
}

#[test]
fn mail_survives() {
    let list = "List-Id: <dev.x.org>\nList-Post: <mailto:dev@x.org>\nReply-To: bo at x.org (Bo)\n\
                To: \"A, B\" <a@x.org>, g: dev@x.org;\nReferences: <m1@x>\nReceived: by x; 3 Mar 2026";
    let sample = mbox([mail(2, "Bo via Dev <dev@x.org>", list), mail(1, "ana at x.org (Ana)", "")]);
    check(vec![sample], |input, config, outlet| {
        let mut room = Mailroom::new(&config.feeds.mail, outlet).unwrap();
        if room.read_mbox(input).is_ok() {
            room.send().unwrap();
        }
    });
}

#[test]
fn feeds_and_subscription_lists_survive() {
    let samples = vec![
        rss("http://a.example", &[post(2, "/b", &["/a#x", "//z.example/?q"]), post(1, "/a#x", &[])]),
        "<?xml encoding='gbk'?><feed><link rel='self' href='http://a.example/f'/><entry><id>1</id>\
         <updated>2026-03-02T09:00:00Z</updated><content>&lt;a href='/&#x61;'></content></entry></feed>"
            .into(),
        r#"{"items":[{"id":1,"url":"http://a.example","date_published":"2026-03-02"}]}"#.into(),
        "<opml><outline xmlUrl='feed://a.example/f' htmlUrl=\"http://a.example\"/></opml>".into(),
    ];
    check(samples, |input, config, outlet| {
        let mut blogroll = Blogroll::new(&config.feeds.blogs);
        // With no URLs, nothing is fetched.
        if blogroll.add_document("in", input).is_ok() && blogroll.urls().next().is_none() {
            let _no_feed = futures::executor::block_on(blogroll.follow(outlet, true));
        }
    });
}

#[test]
fn alias_tables_survive() {
    let desk = Desk::new();
    let text = mbox([mail(1, "a@x.org", "To: b@x.org")]);
    let table = "address,person\na@x.org,\"Ruiz, Ana\"\nb@x.org,c@x.org\nc@x.org,Cy\n";
    check(vec![table.into()], |input, config, outlet| {
        let mut settings = config.feeds.mail.clone();
        settings.aliases = Some(desk.write("t.csv", input).path("t.csv"));
        if let Ok(mut room) = Mailroom::new(&settings, outlet) {
            room.read_mbox(text.as_bytes()).and_then(|()| room.send()).unwrap();
        }
    });
}

#[test]
fn dates_and_mailbox_urls_survive() {
    let samples = ["Mon, 2 Mar 2026 9:05:00 PM -0500 (EST)", "2026-03-02T09:00:00.5+01:00"];
    for input in damaged(samples.map(String::from).into()) {
        if let Some(time) = date::parse(&String::from_utf8_lossy(&input)) {
            assert_eq!(date::parse(&time.to_string()), Some(time), "{}", input.escape_ascii());
        }
    }
    for input in damaged(vec!["imaps://ana:hunter2@[::1]:993/a%20b".into()]) {
        if let Err(error) = imap::Address::parse(&String::from_utf8_lossy(&input)) {
            assert!(!format!("{error:#}").contains("hunter2"));
        }
    }
}
