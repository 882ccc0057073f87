//! `feed blogs` on files.

use crate::harness::{Desk, Run, ids, item, post, rss, sources, succeed};
use crate::support::shared;

const ANA: &str = "https://ana.example/";

pub fn read(feeds: &[String]) -> Run {
    let desk = Desk::new();
    let names = feeds.iter().enumerate().map(|(number, feed)| {
        desk.write(&number.to_string(), feed);
        format!(" {number}")
    });
    desk.feed(&format!("blogs{}", names.collect::<String>()))
}

#[test]
fn every_format_gives_the_same_record() {
    let expected =
        read(&[rss(ANA, &[post(2, "https://ana.example/a", &["https://bo.example/b?x=1&y=2"])])]);
    assert_eq!(
        expected.stdout.trim(),
        r#"{"id":"ana.example/a","source":"ana.example","source_time":"2026-03-02T09:00:00Z","cites":["bo.example/b?x=1&y=2"],"about":{"title":"Day 2","url":"https://ana.example/a"}}"#
    );
    // The feeds below have other titles, or none.
    let untitled = |run: &Run| {
        let mut record: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
        record["about"] = record["about"]["url"].take();
        record
    };
    for feed in [
        r#"<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://ana.example/">
           <link rel="self" href="/all"/><link href="/"/><entry><id>tag:1</id>
           <source><link href="https://z.example/"/><updated>2020-01-01T00:00:00Z</updated></source>
           <link rel="enclosure" href="a.mp3"/><link href="a"/><updated>2026-04-01T00:00:00Z</updated>
           <published>2026-03-02T10:00:00+01:00</published><content type="xhtml"><div>
           <a href="//bo.example/b?y=2&amp;x=1">b</a> &lt;a href="/code"&gt;</div></content></entry></feed>"#,
        r#"<rdf:RDF><channel><link>https://ana.example</link></channel>
           <image><link>https://z.example/</link></image>
           <item rdf:about="https://ana.example/a"><link>https://ana.example/a</link>
           <dc:date>2026-03-02T09:00:00Z</dc:date><content:encoded>&lt;a
           href=&quot;https://bo.example/b?x=1&amp;amp;y=2&#34;&gt;</content:encoded></item></rdf:RDF>"#,
        r#"{"home_page_url": "https://ana.example/", "items": [{"id": 1, "url": "https://ana.example/a",
           "title": null, "date_published": "2026-03-02T09:00:00Z", "content_text": "b",
           "external_url": "https://bo.example/b?x=1&y=2"}]}"#,
        r##"{"rss": {"channel": {"link": "https://ana.example/", "item": [{"guid": {"#value": "1"},
           "link": "https://ana.example/a", "pubDate": "Mon, 02 Mar 2026 09:00:00 GMT",
           "description": "<a href='https://bo.example/b?x=1&amp;y=2'>b</a>"}]}}}"##,
        // No version, a warning on top, bare `&` and `<`, unclosed HTML, and an end that was cut off.
        r#"<b>Warning</b>: headers already sent <?xml version="1.0"?><RSS><channel>
           <title>Fish & chips&nbsp;< 5" long</title><link>https://ana.example/</link><Item>
           <title>It's 1 < 2</title><guid>1</guid><link> https://ana.example/a </link>
           <description><p>See<br><A HREF=https://bo.example/b?x=1&y=2>this</description>
           <pubdate>2 March 2026 09:00</pubdate></Item>
           <item><guid>2</guid><pubDate>3 Mar 2026</pubDate><description>half a po"#,
    ] {
        assert_eq!(untitled(&read(&[feed.into()])), untitled(&expected), "{feed}");
    }
}

#[test]
fn the_declared_encoding_is_used() {
    let feed = rss(ANA, &[post(2, "https://ana.example/caf\u{e9}", &[])]);
    let feed = format!("<?xml version='1.0' encoding='ISO-8859-1'?>{feed}");
    let bytes: Vec<u8> = feed.chars().map(|c| c as u8).collect();
    assert_eq!(
        ids(&Desk::new().write("in", bytes).feed("blogs in").items),
        ["ana.example/caf%C3%A9"]
    );
}

#[test]
fn entities_of_a_dtd_are_never_expanded() {
    let desk = Desk::new();
    desk.write("secret", "hunter2");
    let dtd = r#"<!DOCTYPE rss [<!ENTITY a SYSTEM "secret"><!ENTITY b "&a;&a;">]>"#;
    let feed = rss(ANA, &[item(2, "<guid>1</guid><link>https://ana.example/&b;</link>")]);
    assert_eq!(
        ids(&desk.write("in", format!("{dtd}{feed}")).feed("blogs in").items),
        ["ana.example/&b;"]
    );
}

#[test]
fn any_spelling_of_a_posts_url_cites_it() {
    let ana = rss(ANA, &[post(1, "https://ana.example/~a/café/", &[])]);
    for link in [
        "http://WWW.Ana.example:80/%7Ea/caf%c3%a9",
        "https://ana.example/x/../~a/café/index.html#comments",
        "https://user:word@ana.example./~a/café?utm_source=feed&fbclid=9",
    ] {
        let run = read(&[
            rss("https://bo.example", &[post(2, "https://bo.example/b", &[link])]),
            ana.clone(),
        ]);
        assert_eq!(sources(&run.items), ["ana.example", "bo.example"]);
        assert_eq!(
            (&run.items[1].cites[..], run.items[1].targets()),
            (&[run.items[0].id.clone()][..], vec![])
        );
    }
}

#[test]
fn a_link_to_a_known_blog_whose_post_is_unknown_cites_the_blog() {
    let links = [
        "https://host.example/ana/old",
        "https://host.example/ana/older",
        "https://host.example/anatole/post",
        "/about",
        "#footnote",
        "mailto:ana@x.org",
        "/first",
    ];
    let bo = [post(2, "https://bo.example/b", &links), post(1, "https://bo.example/first", &[])];
    let run = read(&[rss("https://bo.example", &bo), rss("https://host.example/ana/", &[])]);
    assert_eq!(run.items[1].targets(), ["host.example/ana"]);
    assert_eq!(run.items[1].cites, ["bo.example/first", "host.example/anatole/post"]);
}

#[test]
fn a_link_blog_cites_the_post_that_its_entry_points_to() {
    let entry =
        item(2, "<title>Worth reading</title><guid>7</guid><link>https://ana.example/a</link>");
    let run = read(&[
        rss("https://bo.example", &[entry]),
        rss(ANA, &[post(1, "https://ana.example/a", &[])]),
    ]);
    assert_eq!(run.items[1].cites, [&*run.items[0].id]);
    assert_ne!(run.items[1].id, run.items[0].id);
}

#[test]
fn posts_that_share_a_page_are_cited_by_fragment() {
    let ana =
        [post(2, "https://ana.example/march#b", &[]), post(1, "https://ana.example/march#a", &[])];
    let bo = [post(3, "https://bo.example/b", &["https://ana.example/march#b"])];
    let run = read(&[rss(ANA, &ana), rss("https://bo.example", &bo)]);
    assert_eq!(run.items[2].cites, [&*run.items[1].id]);
    assert_ne!(run.items[0].id, run.items[1].id);
}

#[test]
fn a_feed_with_no_home_page_is_named_after_where_it_is() {
    let feed = |location: &str| {
        let entry =
            "<entry><link href='https://host.example/p'/><updated>2026-03-02</updated></entry>";
        let run = read(&[format!("<feed><link rel='self' href='{location}'/>{entry}</feed>")]);
        run.items[0].source.clone()
    };
    assert_eq!(feed("https://host.example/ana/atom.xml"), "host.example/ana");
    assert_eq!(feed("https://host.example/bo.xml"), "host.example/bo.xml");
    assert_eq!(feed("https://burner.example/bo"), "host.example");
    assert!(!feed("https://host.example/feed?token=hunter2").contains("hunter2"));
}

fn entry(guid: &str, path: &str, title: &str, day: u32) -> String {
    let text = "<description>&lt;a href='https://bo.example/b'></description>";
    item(day, &format!("<guid>{guid}</guid><link>{ANA}{path}</link><title>{title}</title>{text}"))
}

#[test]
fn a_post_is_the_same_whichever_field_changes() {
    for (before, after) in [
        (entry("", "r/81", "A", 2), entry("", "r/93", "A", 2)),
        (entry("", "r/81", "A", 2), entry("", "r/93", "A", 3)),
        (entry("", "a", "A", 2), entry("", "a", "Edited", 3)),
        (entry("1", "a", "A", 2), entry("2", "a", "A", 2)),
        (entry("1", "a", "A", 2), entry("2", "b", "A", 2)),
        (entry("1", "a", "A", 2), entry("1", "b", "Edited", 2)),
        (entry("1", "a", "A", 2), entry("1", "a", "Edited", 28)),
    ] {
        let desk = Desk::new();
        assert_eq!(desk.write("in", rss(ANA, &[before])).feed("blogs in --state s").items.len(), 1);
        desk.write("in", rss(ANA, &[entry("9", "new", "New", 4), after.clone()]));
        assert_eq!(ids(&desk.feed("blogs in --state s").items), ["ana.example/new"], "{after}");
    }
}

#[test]
fn with_no_guid_and_changing_links_the_id_needs_no_memory() {
    let id = |path| read(&[rss(ANA, &[entry("", path, "A", 2)])]).items.remove(0).id;
    assert_eq!(id("r/81"), id("r/93"));
}

#[test]
fn posts_are_distinct_whichever_field_they_share() {
    for (old, new) in [
        (entry("1", "a", "A", 2), entry("1", "b", "B", 3)),
        (entry("1", "", "A", 2), entry("1", "", "B", 3)),
        (entry("1", "a", "A", 2), entry("1", "a", "B", 3)),
        (entry("1", "a", "Links", 2), entry("2", "b", "Links", 3)),
        (entry("", "a", "Links", 2), entry("", "b", "Links", 2)),
    ] {
        let desk = Desk::new();
        let first =
            desk.write("in", rss(ANA, std::slice::from_ref(&old))).feed("blogs in --state s");
        let second =
            desk.write("in", rss(ANA, &[new.clone(), new.clone(), old])).feed("blogs in --state s");
        assert_eq!((first.items.len(), second.items.len()), (1, 1), "{new}");
        assert_ne!(first.items[0].id, second.items[0].id, "{new}");
    }
}

#[test]
fn one_broken_feed_does_not_stop_the_rest() {
    let desk = Desk::new();
    desk.write("page", "<html><body><feed>").write("json", "{\"items\": [");
    desk.write(
        "good",
        rss(ANA, &[post(2, "https://ana.example/a", &[]), "<item><guid>2</guid></item>".into()]),
    );
    desk.write("endless", rss(ANA, &["<item>".repeat(100_001)]));
    let run = desk.feed("blogs page json endless good");
    assert_eq!(run.items.len(), 1);
    for cause in
        ["page: it is not RSS", "json: it is not valid JSON", "over 100000 posts", "1 with no date"]
    {
        assert!(run.log.contains(cause), "{}", run.log);
    }
    assert!(desk.refusal("blogs page json").contains("no feed could be read"));
    assert!(desk.refusal("blogs good misspelt").contains("misspelt"));
}

#[test]
fn a_huge_post_is_cut_to_what_the_service_takes() {
    let long = format!("https://bo.example/{}", "b".repeat(3_000));
    let mut links = vec![long.clone()];
    links.extend((0..12_000).map(|n| format!("https://z.example/{n:0200}")));
    let links: Vec<_> = links.iter().map(String::as_str).collect();
    let bo = rss("https://bo.example", &[post(1, &long, &[])]);
    let run = read(&[rss(ANA, &[post(2, "https://ana.example/a", &links)]), bo]);
    assert!(run.stdout.len() < 1_000_000 && run.log.contains("lost their last"));
    let summary = Desk::new().replay(&run.stdout, "1d");
    assert_eq!((&summary["rejected"], &summary["links"]), (&0.into(), &1.into()));
}

#[test]
fn hashes_hide_blogs_and_urls() {
    let desk = Desk::new();
    let links = ["https://ana.example/a", "https://ana.example/old", "https://cy.example/c"];
    desk.write("a", rss(ANA, &[post(1, "https://ana.example/a", &[])]))
        .write("key", "0123456789abcdef");
    desk.write("b", rss("https://bo.example", &[post(2, "https://bo.example/b", &links)]));
    let run = desk.feed("blogs a b --hash-key-file key");
    assert!(!run.stdout.contains("example"), "{}", run.stdout);
    assert_eq!(run.items[1].cites[0], run.items[0].id);
    assert_eq!(run.items[1].targets(), [&run.items[0].source]);
}

#[test]
fn every_real_feed_is_read() {
    let Some(folder) = shared("feeds") else { return };
    let (desk, mut xml, mut json) = (Desk::new(), 0, 0);
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.extension().unwrap() == "opml" {
            // Only parsed: the command would fetch what it lists.
            let settings = Default::default();
            let mut blogroll = eddyline::feeds::blogs::Blogroll::new(&settings);
            blogroll.add(path.to_str().unwrap()).unwrap();
            assert_eq!(blogroll.urls().count(), 207);
        } else {
            let count = if path.extension().unwrap() == "json" { &mut json } else { &mut xml };
            *count += succeed(desk.command("feed blogs --stdout").arg(&path)).items.len();
        }
    }
    assert_eq!((xml, json), (524, 280));
}
