//! The page in a browser, served live and saved as a report.

use eddyline::model::Name;
use eddyline::view::View;
use eddyline::web::{Health, event_url, write_report};
use fantoccini::key::Key;
use tempfile::TempDir;

use crate::browser::Browser;
use crate::server::{Served, settings};
use crate::story::{Story, names};
use crate::support::wait_until;

/// Saves a view as `replay` does, and gives the file's URL.
fn save(view: &View, title: &str, dir: &TempDir) -> String {
    let path = dir.path().join("report.html");
    write_report(view, title, &Health::default(), Default::default(), &path).unwrap();
    url::Url::from_file_path(path).unwrap().into()
}

#[test]
fn a_live_merge_leads_from_the_list_to_its_evidence() {
    let view = View::new();
    let served = Served::new(&view);
    let browser = Browser::start();
    browser.open(&served.url);
    browser.see(".empty", "No step has closed yet");
    browser.see(".health", "4,321");

    let mut story = Story::of_three(&view, None);
    browser.see_count(".band", 3);
    browser.see(".figure", "#2: bo0, bo1, bo2");
    let merge = story.merge(1, 2);
    story.wait(1);
    browser.see_count(".mark.merge", 1);
    browser.click(".filters button", "merge");
    browser.see_count(".events a", 1);
    browser.click(".events a", "Communities 1 and 2 merged");

    browser.see(".sentence", "from 2 to 47 a step");
    assert_eq!(browser.url(), event_url(&served.url, &merge));
    assert_eq!(browser.texts(".rate"), ["2", "47", "100", "55", "300", "305"]);
    browser.see(".tile", "99.8%");
    assert_eq!(browser.texts(".part .community").len(), 3);
    browser.see_count("[aria-label='Ties before'] .tie", 24);
    browser.see_count("[aria-label='Ties since'] .tie", 30);
    assert_eq!(browser.texts("[aria-label='Ties since'] .carrier"), ["ana0", "bo0"]);

    browser.click(".part .community", "#2");
    browser.see(".title", "most of its members went to #1: ana0");
    browser.see("[aria-label='Actors by time']", "bo7");
}

#[test]
fn an_actor_is_found_by_keyboard_alone() {
    let view = View::new();
    Story::of_three(&view, None).merge(1, 2);
    let served = Served::new(&view);
    let browser = Browser::start();
    browser.open(&served.url);
    browser.press("/BO");
    browser.see_count("a.found", 8);
    browser.press(&format!("3{}", Key::Enter));
    browser.see("h1", "bo3");
    browser.see(".title", "In #1: ana0");
    browser.see("[aria-label='Where they have been']", "#2: bo0, bo1, bo2");
    browser.see_count(".events a", 2);

    browser.press(&format!("{}{}", Key::Tab, Key::Enter));
    browser.see_count(".band", 3);
    browser.press("/nobody");
    browser.see(".empty", "No one by that name");
}

#[test]
fn it_says_when_it_is_cut_off_and_catches_up() {
    let (view, settings) = (View::new(), settings());
    let mut story = Story::of_three(&view, None);
    let served = Served::with(&settings, &view);
    let browser = Browser::start();
    browser.open(&served.url);
    browser.see_count(".events a", 3);

    drop(served);
    browser.see(".light", "Disconnected");
    browser.see(".banner", "cannot be reached");
    assert_eq!(browser.texts(".events a").len(), 3);
    story.dissolve(3);
    let _served = Served::with(&settings, &view);
    browser.see(".events", "Community 3 dissolved");
    browser.see(".light", "Live");
    browser.see_count(".banner[hidden]", 1);
}

#[test]
fn an_alerts_link_opens_its_feed_and_the_chooser_leads_to_others() {
    let view = View::new();
    Story::new(&view, Some("blogs")).form(9, names("di", 5));
    let split = Story::of_three(&view, Some("mail & news")).split(1, 4, 5);
    let served = Served::new(&view);
    let browser = Browser::start();
    browser.open(event_url(&served.url, &split));
    browser.see("h1", "Community 1 split");
    browser.see_count("option", 2);
    browser.click("option", "blogs");
    browser.see(".events", "Community 9 formed");

    view.remove(Some(&"blogs".into()));
    browser.see("option", "blogs (not held here)");
    browser.open(&served.url);
    browser.see(".events", "Community 1 split");
}

#[test]
fn markup_in_a_name_stays_text() {
    const NAME: &str = "</script><b id=made>a/b?c#d&e%+\"'<!--";
    let view = View::new();
    let mut story = Story::new(&view, Some(NAME));
    story.form(1, [vec![NAME.into(), Name::from("..")], names("ana", 5)].concat());
    story.wait(2);
    let (served, dir) = (Served::new(&view), TempDir::new().unwrap());
    let browser = Browser::start();
    for url in [served.url.to_string(), save(&view, NAME, &dir)] {
        let shows_it_in = |selector| {
            browser.see(selector, NAME);
            assert_eq!(browser.texts("#made, b"), [""; 0]);
        };
        browser.open(url);
        browser.see(".figure", "</script><b");
        shows_it_in("option");
        shows_it_in("td");
        browser.click(".events a", NAME);
        shows_it_in(".sentence");
        browser.click(".part .community", NAME);
        shows_it_in("h1");
        browser.click(".chips a", NAME);
        shows_it_in("[aria-label='Where they have been']");
        assert_eq!(browser.texts("h1"), [NAME]);
        browser.click(".title .community", "#1");
        browser.click(".chips a", "..");
        wait_until("an actor named like a path", || browser.texts("h1") == [".."]);
    }
}

#[test]
fn a_report_shows_from_disk_what_the_page_shows_and_fits_a_phone() {
    let view = View::new();
    let mut story = Story::of_three(&view, None);
    story.merge(1, 2);
    story.wait(2);
    story.split(1, 4, 7);
    story.dissolve(3);
    story.wait(2);
    let (served, dir) = (Served::new(&view), TempDir::new().unwrap());
    let report = save(&view, "mail.csv", &dir);

    let browser = Browser::start();
    browser.resize(390);
    for (route, figures) in [
        ("", 1),
        ("events/e%2F5", 2),
        ("communities/2", 3),
        ("communities/4", 3),
        ("actors/bo7", 1),
        ("search/A1", 0),
    ] {
        let [live, saved] = [served.url.as_str(), &report].map(|page| {
            browser.open(format!("{page}#/{route}"));
            browser.see("main .panel", "");
            browser.see_count(".loading", 0);
            browser.see_count(".figure > svg", figures);
            let root = "document.documentElement";
            assert_eq!(browser.evaluate(&format!("{root}.scrollWidth <= innerWidth")), true);
            browser.texts("main .title, main .panel, .slot .tile")
        });
        assert_eq!(live, saved, "{route}");
    }
    assert_eq!(browser.evaluate("performance.getEntriesByType('resource').length"), 0);
}
