//! Names as people write them, and several to a value.

use eddyline::config::input::Input;
use eddyline::model::Record;
use eddyline::wire::{Decoder, encode_record};
use serde_json::{Value, json};

use crate::files::records_with;
use crate::harness::Replay;

fn decode(settings: &str, json: &[u8]) -> Record<'static> {
    Decoder::new(&toml::from_str::<Input>(settings).unwrap()).decode(json).unwrap().into_owned()
}

/// The targets in `value`, which must be the same in a cell, in JSON and after a feeder.
#[track_caller]
fn targets(settings: &str, value: impl Into<Value>) -> Vec<String> {
    let value = value.into();
    let json = json!({"source": "a", "source_time": 5, "target": value}).to_string();
    let record = decode(settings, json.as_bytes());
    let cell = value.as_str().map_or(value.to_string(), String::from).replace('"', "\"\"");
    let table = format!("source,source_time,target\na,5,\"{cell}\"");
    assert_eq!(records_with(settings, table)[0], record);
    let mut sent = Vec::new();
    encode_record(&record, &mut sent);
    assert_eq!(decode("", &sent), record);
    record.targets.into_iter().map(String::from).collect()
}

#[test]
fn several_recipients_in_one_value() {
    for value in [
        "bo@x;cy@y",
        " bo@x ; cy@y; ",
        "bo@x,cy@y,",
        r#""Li, Bo" <bo@x>, "Ng; \"Cy\", Dr" <cy@y>"#,
        "Li, Bo <bo@x>, Ng, Cy <cy@y>",
        "Li, Bo <bo@x>; <cy@y>",
        "bo@x (Li, Bo), cy@y",
        "'bo@x'; 'cy@y'",
        "Bo 6\" <bo@x>; Cy :( <cy@y>",
    ] {
        assert_eq!(targets("", value), ["bo@x", "cy@y"], "{value}");
    }
    for value in ["bo@x.org cy@y.org", "bo@x.org | cy@y.org"] {
        assert_eq!(targets("", value), ["bo@x.org", "cy@y.org"], "{value}");
    }
    assert_eq!(targets("", "bo, cy@y, di"), ["bo", "cy@y", "di"]);
    for value in ["Li, Bo; Ng, Cy", r#""Li, Bo"; "Ng, Cy""#, r#""Li, Bo", "Ng, Cy""#] {
        let table = format!("source,source_time,target\na,5,\"{}\"", value.replace('"', "\"\""));
        assert_eq!(records_with("", table)[0].targets[..], ["Li, Bo", "Ng, Cy"], "{value}");
        let json = json!({"source": "a", "source_time": 5, "target": value}).to_string();
        assert_eq!(decode("", json.as_bytes()).targets[..], [value]);
    }
    assert_eq!(targets("", "someone@example.org, ".repeat(200)).len(), 200);
}

#[test]
fn one_name_is_not_cut_unless_the_setting_says_so() {
    for name in [
        "Li, Bo",
        "https://x.example/a;b,c",
        "a|b",
        "AT&amp;T",
        "b@o @ending @x@org",
        "Bo (chair)",
        "list<int>",
    ] {
        assert_eq!(targets("", name), [name]);
    }
    assert_eq!(targets("", json!(["a; b", " Cy <cy@y>"])), ["a; b", "cy@y"]);
    assert_eq!(targets("target_separator = ','", "bo, cy; di"), ["bo", "cy; di"]);
    assert_eq!(targets("target_separator = '|'", "Li, Bo|cy"), ["Li, Bo", "cy"]);
}

#[test]
fn a_comma_that_may_part_names_is_pointed_out_once() {
    let table = "source,source_time,target\na,5,\"bo, cy\"\na,6,\"bo, di\"\n";
    let doubtful = Replay::daily(table);
    assert_eq!(doubtful.stderr().matches("--target-separator").count(), 1);
    let settled = Replay::of(table, &["--step", "1d", "--target-separator", ","]);
    assert_eq!((doubtful.summary().links, settled.summary().links), (2, 4));
    assert_eq!(settled.stderr(), "");
}

#[test]
fn every_name_has_one_spelling_unless_names_are_exact() {
    let record = |settings, name: &str, source: &str| {
        let json = json!({
            "id": name, "source": source, "source_time": 5, "target": name, "cites": [name],
            "resource": name,
        });
        decode(settings, json.to_string().as_bytes())
    };
    for (name, source) in [("Jose\u{301}", "Ana <a@x>"), ("José ", "\ta@x"), ("\u{a0}José", "a@x ")]
    {
        assert_eq!(record("", name, source), record("", "José", "a@x"));
        let exact = record("exact_names = true", name, source);
        assert_eq!((&*exact.targets[0], &*exact.source), (name, source));
    }
    assert_eq!(record("", "<m1@x>", "a").id.unwrap(), "<m1@x>");
}
