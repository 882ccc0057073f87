//! One JSON record, as the service and the file reader decode it.

use eddyline::config::input::Input;
use eddyline::model::{Reason, Record, Timestamp};
use eddyline::wire::{Decoder, Fault};

use crate::harness::at;

fn decode<'t>(settings: &str, json: &'t str) -> Result<Record<'t>, Fault> {
    Decoder::new(&toml::from_str::<Input>(settings).unwrap()).decode(json.as_bytes())
}

fn time(format: &str, json: &str) -> Result<Timestamp, Fault> {
    let record = format!(r#"{{"source":"a","source_time":{json},"target":"b"}}"#);
    decode(&format!("time_format = '{format}'"), &record).map(|record| record.time)
}

#[test]
fn the_three_forms() {
    let when = at("2026-03-02T09:15:00Z");
    let link = r#"{"source": "ana", "source_time": "2026-03-02T09:15:00Z", "target": "bo", "target_time": "2026-02-27T18:00:00Z"}"#;
    let target_time = Some(at("2026-02-27T18:00:00Z"));
    assert_eq!(decode("", link), Ok(Record { target_time, ..Record::link("ana", when, "bo") }));

    let item =
        r#"{"id": "<m2@x>", "source": "ana", "source_time": 1772442900, "cites": ["<m1@y>"]}"#;
    let (id, cites) = (Some("<m2@x>".into()), vec!["<m1@y>".into()]);
    assert_eq!(decode("", item), Ok(Record { id, cites, ..Record::new("ana", when) }));

    let appearance = r#"{"source": "ana", "source_time": 1772442900, "resource": "thread-17"}"#;
    let resource = Some("thread-17".into());
    assert_eq!(decode("", appearance), Ok(Record { resource, ..Record::new("ana", when) }));
}

#[test]
fn integers_escapes_lists_and_other_fields() {
    let json = r#"{"x":{"source":[1]},"target":[7,8.0,"b\u00f8",123456789012345678901234567890],
        "weight":2.5,"feed":3,"source":-4,"source_time":0,"id":null}"#;
    let record = decode("", json).unwrap();
    assert_eq!(record.targets.as_slice(), ["7", "8", "bø", "123456789012345678901234567890"]);
    assert_eq!((&*record.source, record.feed.as_deref(), record.id), ("-4", Some("3"), None));
    assert_eq!(record.weight, 2.5);
}

#[test]
fn mapped_names_replace_the_defaults_unless_a_record_has_only_those() {
    let map = "[fields]\nsource = 'from'\nsource_time = 'a_rather_long_name'\nid = 'message'";
    let expected = Record::link("a", Timestamp::from_seconds(5), "b");
    let mapped = r#"{"from":"a","a_rather_long_name":5,"target":"b","source":"web","id":9}"#;
    assert_eq!(decode(map, mapped).unwrap(), expected);
    assert_eq!(decode(map, r#"{"source":"a","source_time":5,"target":"b"}"#).unwrap(), expected);
    assert!(decode(map, r#"{"target":"b"}"#).unwrap_err().detail.contains("`from`"));
}

#[test]
fn every_spelling_of_one_time() {
    let spellings = [
        ("auto", "1772442900"),
        ("auto", "1772442900.0"),
        ("auto", "1.772442900e9"),
        ("auto", "1772442900000"),
        ("auto", "1772442900000000"),
        ("auto", "1772442900000000000"),
        ("auto", r#""1772442900""#),
        ("auto", r#""2026-03-02T10:15:00+01:00""#),
        ("auto", r#""2026-03-02t09:15:00z""#),
        ("auto", r#""2026-03-02T14:45:00.000+0530""#),
        ("auto", r#""2026-03-02 09:15""#),
        ("auto", r#""2026-03-02 09:15:00 UTC""#),
        ("auto", r#""2026-03-02 10:15:00 +0100""#),
        ("auto", r#""2026/3/2 9:15:00""#),
        ("auto", r#""2026/03/02T09:15:00Z""#),
        ("auto", r#""02.03.2026 09:15""#),
        ("auto", r#""2-Mar-26 09:15""#),
        ("auto", r#""Monday, March 2nd, 2026 9:15 am""#),
        ("auto", r#""Mon, 02 Mar 2026 04:15:00 EST""#),
        ("day-first", r#""02/03/2026 09:15""#),
        ("month-first", r#""3/2/26 12:15:00 AM -09:00""#),
        ("month-first", r#""3/2/26 12:15 PM +03:00""#),
        ("spreadsheet", "46083.385417"),
        ("%Y%m%d%H%M", "202603020915"),
        ("%Y%m%d%H%M", r#""2026-03-02T09:15:00Z""#),
        ("%a %b %e %T %Y", r#""Mon Mar  2 09:15:00 2026""#),
    ];
    for (format, spelling) in spellings {
        assert_eq!(time(format, spelling), Ok(at("2026-03-02T09:15:00Z")), "{spelling}");
    }
}

#[test]
fn dates_fractions_and_set_units() {
    for (format, spelling, expected) in [
        ("auto", r#""2026-03-02""#, "2026-03-02T00:00:00Z"),
        ("auto", "1772442900.25", "2026-03-02T09:15:00.25Z"),
        ("auto", "-1.5", "1969-12-31T23:59:58.5Z"),
        ("auto", "2015", "1970-01-01T00:33:35Z"),
        ("year", "2015", "2015-01-01T00:00:00Z"),
        ("%Y", r#""1967""#, "1967-01-01T00:00:00Z"),
        ("%Y-%m", r#""1967-05""#, "1967-05-01T00:00:00Z"),
        ("milliseconds", "1772442900", "1970-01-21T12:20:42.9Z"),
    ] {
        assert_eq!(time(format, spelling), Ok(at(expected)), "{spelling}");
    }
}

#[test]
fn a_doubtful_time_is_never_guessed() {
    let doubtful = ["true", "1e999", "1.7E+09", r#""NaN""#, r#""2026-02-30""#, r#""1/2/3""#];
    for spelling in doubtful.into_iter().chain([r#""2026-03-02 09:15 IST""#, "-99999999999"]) {
        assert_eq!(time("auto", spelling).unwrap_err().reason, Reason::BadTime, "{spelling}");
    }
    let detail = time("auto", r#""01/02/2026""#).unwrap_err().detail;
    assert!(detail.contains("ambiguous") && detail.contains("time_format"), "{detail}");
}

#[test]
fn each_fault_has_a_reason_and_names_its_cause() {
    let with = |more: &str| format!(r#"{{"source":"a","source_time":1,"target":"b",{more}}}"#);
    let nested = |depth| format!(r#""x":{}{}"#, "[".repeat(depth), "]".repeat(depth));
    let cases = [
        (r#"{"source":"a","#.into(), Reason::Malformed, "EOF"),
        ("[1]".into(), Reason::Malformed, "not a JSON object"),
        (with(r#""x":1"#) + "x", Reason::Malformed, "trailing"),
        ("[".repeat(100_000), Reason::TooLarge, "nests"),
        (with(&nested(128)), Reason::TooLarge, "nests"),
        (r#"{"source_time":1,"target":"b"}"#.into(), Reason::MissingField, "`source`"),
        (r#"{"source":"a","target":"b"}"#.into(), Reason::MissingField, "`source_time`"),
        (r#"{"source":"a","source_time":1}"#.into(), Reason::MissingField, "`target`"),
        (with(r#""source":"""#), Reason::MissingField, "`source`"),
        (with(r#""weight":-1"#), Reason::BadField, "`weight`"),
        (with(r#""weight":0"#), Reason::BadField, "`weight`"),
        (with(r#""weight":1e999"#), Reason::BadField, "`weight`"),
        (with(r#""source":1.5"#), Reason::BadField, "`source`"),
        (with(r#""cites":[["m"]]"#), Reason::BadField, "`cites`"),
        (with(&format!(r#""id":"{}""#, "x".repeat(2_049))), Reason::TooLarge, "max_name_bytes"),
        (with(&format!(r#""cites":{:?}"#, [1; 10_000])), Reason::TooLarge, "max_targets"),
        (with(&format!(r#""x":"{}""#, "x".repeat(1 << 20))), Reason::TooLarge, "max_record_bytes"),
    ];
    for (json, reason, cause) in cases {
        let fault = decode("", &json).unwrap_err();
        assert!(fault.reason == reason && fault.detail.contains(cause), "{cause}: {fault:?}");
        assert!(fault.detail.len() < 200, "{fault:?}");
    }
    assert!(decode("", &with(&nested(127))).is_ok());
    assert!(decode("", &with(&format!(r#""x":"\"{}""#, "[".repeat(200)))).is_ok());
}

#[test]
fn a_fault_carries_its_feed_and_no_control_characters() {
    let fault = decode("", "{\"source_time\":\"\u{9b}2J\",\"feed\":\"mail\"}").unwrap_err();
    assert_eq!(fault.feed.as_deref(), Some("mail"));
    assert!(!fault.detail.contains(char::is_control), "{fault:?}");
}

#[test]
fn any_finite_weight_above_zero_is_taken() {
    let weight = |text: &str| {
        let json = format!(r#"{{"source":"a","source_time":1,"target":"b","weight":{text}}}"#);
        Decoder::new(&Input::default()).decode(json.as_bytes()).unwrap().weight
    };
    assert_eq!(["1e39", "1e-300"].map(weight), [f32::MAX, f32::MIN_POSITIVE]);
}
