//! What a blog is named, and what its relative links are read from.

use crate::blogs::read;
use crate::harness::{Desk, ids, item, post, rss, sources};
use crate::support::shared;

/// The name of the blog whose channel has these links, and posts at these addresses.
fn name(links: &str, posts: &[&str]) -> String {
    let item = |post| item(2, &format!("<link>https://{post}</link>"));
    let items: String = posts.iter().map(item).collect();
    read(&[format!("<rss><channel>{links}{items}</channel></rss>")]).items.remove(0).source
}

#[test]
fn a_blog_is_not_named_after_its_feed() {
    for (feed, post, home) in [
        ("ana.example/feed/", "ana.example/2026/a", "ana.example"),
        ("ana.example/index.xml", "ana.example/a", "ana.example"),
        ("ana.example/?feed=rss2", "ana.example/?p=1", "ana.example"),
        ("ana.example/feeds/posts/default?alt=rss", "ana.example/a", "ana.example"),
        ("ana.example/comments/feed/", "ana.example/a#comment-1", "ana.example"),
        ("host.example/ana/feed/atom", "host.example/ana/a", "host.example/ana"),
        ("host.example/feed/@ana", "host.example/@ana/a", "host.example/@ana"),
        ("feeds.burner.example/ana", "ana.example/a", "ana.example"),
        ("burner.example/ana.rss", "ana.example/a", "ana.example"),
    ] {
        let as_home = format!("<link>https://{feed}</link>");
        let as_self = format!("<atom:link rel='self' href='https://{feed}'/>");
        for links in [as_home, as_self] {
            assert_eq!(name(&links, &[post]), home, "{links}");
        }
    }
}

#[test]
fn a_home_is_told_from_a_feed_by_where_the_posts_are() {
    let both = |url| format!("<link>https://{url}</link><link rel='self' href='https://{url}'/>");
    assert_eq!(name(&both("ana.example/latest"), &["ana.example/a"]), "ana.example");
    assert_eq!(name(&both("host.example/ana"), &["host.example/ana/a"]), "host.example/ana");
    assert_eq!(name(&both("host.example/atom"), &["host.example/atom/a"]), "host.example/atom");
    assert_eq!(name(&both("ana.example/feed"), &["y.example/a", "z.example/b"]), "ana.example");
    assert_eq!(name(&both("ana.example/"), &["y.example/a"]), "ana.example");
    let comments = "<link>https://ana.example/blog/2026/a/#comments</link>";
    assert_eq!(name(comments, &["ana.example/blog/2026/a/#comment-7"]), "ana.example/blog");
}

#[test]
fn a_blog_whose_link_is_its_feed_can_be_cited() {
    let ana = r#"{"home_page_url": "https://ana.example/all", "feed_url": "https://ana.example/all",
        "items": [{"id": 1, "url": "https://ana.example/a", "date_published": "2026-03-01"}]}"#;
    let bo = [post(2, "https://bo.example/b", &["https://ana.example/older"])];
    let run = read(&[ana.into(), rss("https://bo.example", &bo)]);
    assert_eq!(run.items[1].targets(), ["ana.example"]);
}

#[test]
fn each_base_is_read_from_the_one_around_it() {
    let atom = r#"<feed xml:base="../blog/"><link rel="self" href="https://ana.example/x/all.atom"/>
        <link href="."/><entry xml:base="2026/"><id>1</id><updated>2026-03-02</updated>
        <link xml:base="03/" href="a"/>
        <summary xml:base="https://y.example/s/" type="html">&lt;a href="one"></summary>
        <content xml:base="//z.example/c/" type="xhtml"><div xml:base="d/"><a href="two"/></div>
        </content></entry><entry><id>2</id><updated>2026-03-03</updated><link href="b"/></entry></feed>"#;
    let run = read(&[atom.into()]);
    assert_eq!(ids(&run.items), ["ana.example/blog/2026/03/a", "ana.example/blog/b"]);
    assert_eq!(run.items[0].cites, ["y.example/s/one", "z.example/c/d/two"]);

    let entry = item(2, "<guid>1</guid><link>a</link>");
    let rss = format!("<rss><channel xml:base='https://bo.example/b/'>{entry}</channel></rss>");
    assert_eq!(ids(&read(&[rss]).items), ["bo.example/b/a"]);
}

#[test]
fn a_blog_keeps_the_name_that_the_first_release_gave_it_and_sends_nothing_twice() {
    // What 0.1.0 noted of the first post, which it took to be of 3 March.
    const LEDGER: &str = r#"{"keys":[55400039420101213,6516249205590653359,13743497517974018743,1609802515975085095],"notes":[[8439743784293427979,"ana.example/feed"],[2669325534008209495,"ana.example/a post:5a6e5e20bf26f9af"],[15035017178455983054,"none"],[2127064909825457208,"1772528400"]]}"#;
    let first = "<item><pubDate>mar., 3 févr. 2026 09:00</pubDate><guid>1</guid>\
        <link>https://ana.example/a</link></item>";
    let ana = [post(4, "https://ana.example/b", &[]), first.into()];
    let bo = [post(5, "https://bo.example/c", &["https://ana.example/older"])];
    let desk = Desk::new();
    desk.write("s/cd015440d2b03adb/1e12cca6e5d3e25b.jsonl", LEDGER);
    desk.write("ana", rss("https://ana.example/feed", &ana));
    let run = desk.write("bo", rss("https://bo.example", &bo)).feed("blogs ana bo --state s");
    assert_eq!(ids(&run.items), ["ana.example/b", "bo.example/c"]);
    assert_eq!(sources(&run.items)[..1], run.items[1].targets());
    assert_eq!(run.items[0].source, "ana.example/feed");
}

#[test]
fn the_shared_cases_give_their_right_results() {
    let Some(cases) = shared("../cases/blogs") else { return };
    let run = |names: &[&str]| {
        let text = |name| std::fs::read_to_string(cases.join(format!("{name}.xml"))).unwrap();
        read(&names.iter().map(text).collect::<Vec<_>>()).items
    };
    let times = |name| run(&[name]).into_iter().map(|item| item.source_time).collect::<Vec<_>>();
    assert_eq!(times("tuesday"), ["2020-04-14T08:00:00Z"]);
    assert_eq!(
        times("foreign-months"),
        ["2013-10-30T11:34:37Z", "2019-10-07T08:00:00Z", "2022-10-02T18:55:00Z"]
    );
    let items = run(&["link-is-the-feed", "link-is-the-feed-citer"]);
    assert_eq!((&*items[0].source, items[1].targets()), ("a.example", vec!["a.example"]));
    assert_eq!(ids(&run(&["relative-base"])), ["a.example/blog/2026/03/p1"]);
}
