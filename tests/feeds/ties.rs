//! What `feed blogs` makes of links that lead outside the followed blogs.

use crate::blogs::read;
use crate::harness::{Desk, Run, post, rss};

const PAGE: &str = "https://news.example/story";

/// The blog NAME.example, with a post on each of these days that has these links.
fn blog(name: &str, posts: &[(u32, &[&str])]) -> String {
    let post = |&(day, links): &_| post(day, &format!("https://{name}.example/{day}"), links);
    rss(&format!("https://{name}.example"), &posts.iter().map(post).collect::<Vec<_>>())
}

/// Each tie, as `bo>ana`.
fn ties(run: &Run) -> Vec<String> {
    let ties = run.items.iter().filter(|item| item.id.starts_with("tie:"));
    ties.map(|tie| format!("{}>{}", tie.source, tie.targets()[0]).replace(".example", "")).collect()
}

#[test]
fn the_later_of_two_blogs_that_cite_a_page_links_to_the_earlier() {
    let run = read(&[
        blog("bo", &[(3, &["http://www.news.example/story/?utm_source=x#top"])]),
        blog("ana", &[(1, &[PAGE])]),
        blog("cy", &[(2, &["https://news.example/other"])]),
    ]);
    assert_eq!(ties(&run), ["bo>ana"]);
    assert!(run.stdout.contains(r#""target_time":"2026-03-01T09:00:00Z""#), "{}", run.stdout);
    // A copy, as after a crash, counts for nothing.
    assert_eq!(Desk::new().replay(&run.stdout.repeat(2), "1d")["links"], 1);
}

#[test]
fn one_occasion_is_one_link() {
    let pages = [PAGE, "https://news.example/other"];
    let ana = blog("ana", &[(4, &pages), (1, &pages)]);
    assert_eq!(ties(&read(&[ana.clone(), blog("bo", &[(3, &pages), (2, &pages)])])), ["bo>ana"]);
    assert!(ties(&read(&[ana, blog("bo", &[(2, &[PAGE, "https://ana.example/1"])])])).is_empty());
}

#[test]
fn citations_that_are_years_apart_or_of_other_routes_tie_nobody() {
    let old = blog("ana", &[(1, &[PAGE, "https://app.example/#!/a"])]);
    let bo = blog("bo", &[(2, &["https://app.example/#!/b"])]);
    assert!(ties(&read(&[old.clone(), bo])).is_empty());
    assert!(ties(&read(&[old.replace("2026", "2024"), blog("bo", &[(2, &[PAGE])])])).is_empty());
}

#[test]
fn a_page_that_everybody_cites_does_not_join_two_circles() {
    let circle = |name: &'static str| {
        let links = [PAGE.to_owned(), format!("https://{name}.example/")];
        (1..=5).map(move |day| blog(&format!("{name}{day}"), &[(day, &[&links[0], &links[1]])]))
    };
    let ties = ties(&read(&circle("a").chain(circle("b")).collect::<Vec<_>>()));
    assert_eq!(ties.len(), 2 * (4 + 3 + 2 + 1));
    assert!(ties.iter().all(|tie| tie.contains('a') != tie.contains('b')), "{ties:?}");
}

#[test]
fn max_citers_says_what_is_general_news() {
    let desk = Desk::new();
    for name in ["a", "b", "c"] {
        desk.write(name, blog(name, &[(1, &[PAGE])]));
    }
    for (most, count) in [(3, 3), (2, 0), (0, 0)] {
        desk.write("c.toml", format!("[feeds.blogs]\nmax_citers = {most}"));
        assert_eq!(ties(&desk.feed("blogs a b c --config c.toml")).len(), count);
    }
}

#[test]
fn ties_and_crowds_outlast_a_restart() {
    let desk = Desk::new();
    let next = |name, day| {
        desk.write(name, blog(name, &[(day, &[PAGE])]));
        ties(&desk.feed(&format!("blogs {name} --state s")))
    };
    assert!(next("a", 1).is_empty());
    assert_eq!(next("b", 2), ["b>a"]);
    assert!(next("b", 2).is_empty() && next("b", 3).is_empty());
    assert_eq!(next("c", 4), ["c>a", "c>b"]);
    assert_eq!(next("d", 5).len(), 3);
    assert!(next("e", 6).is_empty());
}

#[test]
fn the_summary_names_the_most_cited_blogs_until_they_are_followed() {
    let desk = Desk::new();
    let leaders = |name: &str, links: &[&str]| {
        desk.write(name, blog(name, &[(2, links), (1, links)]));
        let log = desk.feed(&format!("blogs {name} --state s")).log;
        log.split_once("not followed: ").unwrap().1.trim().to_owned()
    };
    let (shop, zoe) = ("https://shop.example/item/7", "https://zoe.example/2026/02/tea");
    leaders("ana", &[shop, zoe, "https://host.example/@max/what-i-did-today"]);
    leaders("bo", &[shop, zoe, "https://ana.example/2025/01/old"]);
    assert_eq!(
        leaders("cy", &[shop]),
        "zoe.example (by 2), host.example/@max (by 1), shop.example (by 3)"
    );
    assert_eq!(leaders("zoe", &[]), "host.example/@max (by 1), shop.example (by 3)");
}
