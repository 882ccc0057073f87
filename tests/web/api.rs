//! The JSON API and its stream of events.

use eddyline::model::Event;
use eddyline::view::View;
use serde_json::json;

use crate::server::{Served, messages};
use crate::story::{Story, names};

#[test]
fn it_tells_of_communities_actors_and_events() {
    let view = View::new();
    let served = Served::new(&view);
    assert_eq!(served.get("api/communities"), json!({ "total": 0, "next": null, "items": [] }));
    let mut story = Story::of_three(&view, None);
    let merge = story.merge(1, 2);
    story.wait(1);

    assert_eq!(served.column("api/communities", "size"), json!([20, 6]));
    assert_eq!(served.column("api/communities?ended=true", "community"), json!([1, 3, 2]));
    let ended = served.get("api/communities/2");
    assert_eq!(
        [&ended["size"], &ended["heir"], &ended["na"]],
        [&json!(8), &json!(1), &json!(0.75)]
    );
    assert_eq!(ended["ended"], "2026-03-05T00:00:00Z");
    assert_eq!([&ended["origin"], &ended["end"]], ["formed", "joined"]);
    assert_eq!(ended["members"], json!(names("bo", 8)));

    let actor = served.get("api/actors/bo3");
    assert_eq!(actor["community"], 1);
    let history = json!([
        { "time": "2026-03-02T00:00:00Z", "community": 2 },
        { "time": "2026-03-05T00:00:00Z", "community": 1 },
    ]);
    assert_eq!(actor["history"], history);
    assert_eq!(served.column("api/actors?q=ANA1", "actor"), json!(["ana1", "ana10", "ana11"]));

    for (typed, actor) in [
        ("éMILE.z", "Émile.Z"),
        ("https://www.blog.example/", "blog.example"),
        ("muller", "Müller"),
        ("ΟΔΥΣ", "ΟΔΥΣΣΕΑΣ"),
        ("YILMAZ", "Yılmaz"),
        ("soren", "Søren"),
    ] {
        story.place(actor, Some(3));
        assert_eq!(served.column(&format!("api/actors?q={typed}"), "actor"), json!([actor]));
    }

    let told = served.get("api/events/e%2F4");
    assert_eq!(told["headline"], "Communities 1 and 2 merged");
    assert_eq!(serde_json::from_value::<Event>(told).unwrap(), merge);
    assert_eq!(served.column("api/events", "seq"), json!([4, 3, 2, 1]));
    assert_eq!(served.column("api/events?type=split,merge", "seq"), json!([4]));
    assert_eq!(served.column("api/events?community=2", "seq"), json!([4, 2]));
    assert_eq!(served.column("api/events?actor=cy5", "seq"), json!([3]));
    assert_eq!(served.column("api/events?after=2&brief=true", "seq"), json!([4, 3]));
    assert_eq!(served.column("api/events?from=2026-03-02", "seq"), json!([4]));
    assert_eq!(served.column("api/events?from=2026-03-04&to=2026-03-04", "seq"), json!([4]));
    assert_eq!(served.column("api/events?to=2026-03-02T00:00:00Z", "seq"), json!([3, 2, 1]));
}

#[test]
fn pages_cover_a_list_once_and_have_a_limit() {
    let view = View::new();
    let mut story = Story::new(&view, None);
    for id in 0..230 {
        story.form(id, names(&format!("{id}-"), 5 + id as usize % 7));
    }
    let served = Served::new(&view);
    let (mut seen, mut offset) = (Vec::new(), json!(0));
    while !offset.is_null() {
        let page = served.get(&format!("api/communities?limit=17&offset={offset}"));
        seen.extend(page["items"].as_array().unwrap().iter().map(|c| c["community"].clone()));
        offset = page["next"].clone();
    }
    let mut expected: Vec<_> = (0..230).collect();
    expected.sort_by_key(|id| 7 - id % 7);
    assert_eq!(seen, expected);
    assert_eq!(served.get("api/actors?limit=999999")["next"], 1_000);
    assert_eq!(served.get(&format!("api/events?offset={}", usize::MAX))["items"], json!([]));
}

#[test]
fn a_bad_request_is_told_why() {
    let view = View::new();
    Story::of_three(&view, None);
    let served = Served::new(&view);
    for (path, status, words) in [
        ("api/communities/99", 404, "no community 99"),
        ("api/communities/one", 404, "no community one"),
        ("api/actors/zed", 404, "no actor `zed`"),
        ("api/events/7", 404, "no event `7`"),
        ("api/events?type=marge", 400, "`merge`"),
        ("api/events?typ=merge", 400, "`typ`"),
        ("api/flow?from=March", 400, "`March` is not a date"),
        ("api/events?limit=-1", 400, "limit"),
        ("api/events?feed=blogs", 404, "does not hold the feed `blogs`"),
        ("api/nothing", 404, "no such path"),
    ] {
        let (got, answer) = served.ask(path);
        assert_eq!(got, status, "{path}");
        assert!(answer["error"].as_str().unwrap().contains(words), "{path}: {answer}");
    }
}

#[test]
fn what_has_been_forgotten_is_not_said_never_to_have_been() {
    let view = View::new();
    view.allow(50_000);
    let mut story = Story::of_three(&view, None);
    for id in 10..100 {
        story.form(id, names(&format!("g{id}-"), 5));
        story.wait(1);
    }
    let served = Served::new(&view);
    let until = &served.get("api/status")["retention"]["events_forgotten_until"];
    let (status, answer) = served.ask("api/events/e%2F1");
    let loss = format!("events up to {}", until.as_str().unwrap());
    assert!(status == 404 && answer["error"].as_str().unwrap().contains(&loss), "{answer}");
}

#[test]
fn feeds_are_read_together_or_by_name() {
    let view = View::new();
    Story::of_three(&view, None);
    Story::of_three(&view, Some("mail")).split(1, 4, 5);
    let served = Served::new(&view);
    assert_eq!(served.get("api/status")["feeds"], json!([null, "mail"]));
    assert_eq!(served.get("api/communities")["total"], 7);
    assert_eq!(served.get("api/communities?feed=")["total"], 3);
    assert_eq!(served.get("api/communities/4")["feed"], "mail");
    assert_eq!(served.ask("api/communities/1").0, 400);
    assert_eq!(served.get("api/communities/1?feed=mail")["size"], 7);
}

#[test]
fn the_stream_sends_what_is_new_and_resumes_without_a_gap() {
    let view = View::new();
    let mut story = Story::of_three(&view, Some("mail list"));
    let served = Served::new(&view);
    let mut stream = messages(served.request("api/events/stream"));
    let mut splits = messages(served.request("api/events/stream?type=split"));
    story.merge(1, 2);
    let (id, event) = stream.next().unwrap();
    assert_eq!([&event["seq"], &event["type"]], [&json!(4), &json!("merge")]);

    story.dissolve(3);
    story.split(1, 4, 5);
    assert_eq!(splits.next().unwrap().1["seq"], 6);

    // The client comes back to a new process, before that has restored its view.
    let restarted = View::new();
    let served = Served::new(&restarted);
    let resumed = messages(served.request("api/events/stream").header("last-event-id", id));
    let mut fresh = messages(served.request("api/events/stream"));
    let feed = "mail list".into();
    restarted.restore(Some(&feed), &view.export(Some(&feed))).unwrap();
    assert_eq!(resumed.take(2).map(|(_, event)| event["seq"].clone()).collect::<Vec<_>>(), [5, 6]);
    Story::new(&restarted, Some("news")).form(1, names("di", 5));
    assert_eq!(fresh.next().unwrap().1["feed"], "news");
}

#[test]
fn a_client_that_stops_reading_holds_nothing_up_and_loses_nothing() {
    let view = View::new();
    let served = Served::new(&view);
    let stalled = messages(served.request("api/events/stream"));
    let mut story = Story::new(&view, None);
    // About 20 MB, which is more than the sockets between them can hold.
    let members = names(&"n".repeat(1_000), 5);
    for id in 1..=600 {
        story.form(id, members.clone());
    }
    assert_eq!(served.get("api/status")["events"], 600);
    assert!(stalled.take(600).map(|(id, _)| id.parse::<u64>().unwrap()).eq(1..=600));
}
