//! The spellings of dates in mail, blogs and records.

use eddyline::config::input::Input;
use eddyline::feeds::date::{Doubt, parse, written};
use eddyline::wire::Decoder;

use crate::harness::{Desk, ids, mail, mbox, rss};

#[test]
fn every_spelling_of_one_instant_agrees() {
    for text in [
        "Mon, 2 Mar 2026 14:05:00 +0000",
        "Mon, 02 Mar 2026\r\n\t09:05:00 -0500 (EST)",
        "2 Mar 26 15:05 CET",
        "Mon Mar  2 14:05:00 2026",
        "Mon Mar 02 06:05:00 PST 2026",
        "Monday, March 2nd, 2026 2:05 PM",
        "mar., 02 mar 2026 19:35:00 GMT+5:30",
        "02-Mar-2026 16:05:00 +0200",
        "Mon, 2 Mar 126 14:05:00 GMT",
        "2026-03-02T14:05:00.250Z",
        "2026-03-02T03:05-11:00",
        "2026/3/2 14:05:00",
        "2026/03/02 15:05 (GMT+01:00)",
        "Mon, 2 Mar 2026 15:05:00 BST",
        "2 Mar 2026 23:35 ACST",
        "2:05:00 p.m., Monday, March 2, 2026",
        "Mon Mar 2 09:05:00 2026 -0500",
        "02/Mar/2026:14:05:00 +0000",
        "02.03.2026 14:05",
    ] {
        assert_eq!(
            parse(text).map(|t| t.to_string()).as_deref(),
            Some("2026-03-02T14:05:00Z"),
            "{text}"
        );
    }
}

#[test]
fn an_impossible_or_ambiguous_date_is_none() {
    for text in [
        "",
        "yesterday",
        "Mon, 99 Mar 2026 14:05:00 +0000",
        "30 Feb 2026 14:05:00",
        "2 Mar 2026 25:05:00",
        "2 Mar 2026 14:05:00 +9900",
        "2 Mar 20\n 26 14:05:00",
        "2 Mar 0102 14:05:00",
        "02/03/2026 14:05",
        "Thu, 1 Jan 1970 00:00:00 +0000",
    ] {
        assert_eq!(parse(text), None, "{text}");
    }
}

/// The time of a record that is dated `text`, or why it is refused.
fn in_record(text: &str) -> Result<String, String> {
    let json = serde_json::json!({"source": "a", "source_time": text, "target": "b"}).to_string();
    let record = Decoder::new(&Input::default()).decode(json.as_bytes());
    record.map(|record| record.time.to_string()).map_err(|fault| fault.detail)
}

#[test]
fn feeds_and_records_read_other_languages_alike() {
    for (text, expected) in [
        // These Tuesdays look like March.
        ("mar., 12 août 2025 10:00:00 +0200", "2025-08-12T08:00"),
        ("mar, 07 ene 2025 10:00:00 GMT", "2025-01-07T10:00"),
        ("mar dic 9 10:00:00 2025", "2025-12-09T10:00"),
        ("mar, 12 Aug 2025 10:00", "2025-08-12T10:00"),
        // And this March is Finnish for November.
        ("Ke, 12 Mar 2025 10:00", "2025-11-12T10:00"),
        ("Wen, 12 Mar 2025 10:00", "2025-03-12T10:00"),
        ("terça-feira, 9 de setembro de 2025 às 10:00", "2025-09-09T10:00"),
        ("am 3. März 2025 um 12:30 Uhr", "2025-03-03T12:30"),
        ("1er FEVRIER 2025", "2025-02-01T00:00"),
        ("1 fe\u{301}vr. 2025", "2025-02-01T00:00"),
        ("5 MAYIS 2025 10:00 Pazartesi", "2025-05-05T10:00"),
        ("Вт, 14 января 2025 г. 10:00", "2025-01-14T10:00"),
        ("14 Μαΐου 2025", "2025-05-14T00:00"),
        ("2025. márc. 14.", "2025-03-14T00:00"),
        ("14 अगस्त 2025", "2025-08-14T00:00"),
        ("4 tháng 5 năm 2025", "2025-05-04T00:00"),
        ("2025年4月14日下午3:00", "2025-04-14T15:00"),
        ("2025년 4월 14일 오전 12:10", "2025-04-14T00:10"),
        // The weekday tells Polish from Croatian.
        ("śro, 12 lis 2025 10:00", "2025-11-12T10:00"),
        ("uto, 14 lis 2025 10:00", "2025-10-14T10:00"),
    ] {
        let expected = format!("{expected}:00Z");
        assert_eq!(written(text).map(|time| time.to_string()), Ok(expected.clone()), "{text}");
        assert_eq!(in_record(text), Ok(expected), "{text}");
    }
}

#[test]
fn a_doubt_names_its_cause() {
    for (text, doubt, cause) in [
        ("12 listopada 2025", Doubt::Month, "more than one month"),
        ("12 jui 2025", Doubt::Month, "more than one month"),
        ("01/02/2024", Doubt::Order, "day-first or month-first"),
        ("25/03/26", Doubt::Order, "day-first or month-first"),
        ("Mon, 2 Mar 2026 14:05:00 IST", Doubt::Zone, "+0100"),
        ("Mon Mar 2 14:05:00 2026 IST", Doubt::Zone, "+0100"),
        ("2026-03-02T14:05[Europe/Paris]", Doubt::Zone, "+0100"),
        ("mar., 14 xyz. 2020 10:00", Doubt::NoDate, "is not a time"),
        ("2020 Mar 10 10", Doubt::NoDate, "is not a time"),
    ] {
        assert_eq!(written(text), Err(doubt), "{text}");
        assert!(in_record(text).unwrap_err().contains(cause), "{text}");
    }
}

#[test]
fn a_post_or_mail_is_dated_by_the_only_order_that_fits() {
    for text in ["25/03/2026", "3/25/2026"] {
        assert_eq!(parse(text).unwrap().to_string(), "2026-03-25T00:00:00Z");
        assert!(in_record(text).unwrap_err().contains("ambiguous"));
    }
}

#[test]
fn a_mails_tuesday_is_not_march() {
    let mail = mail(1, "ana@x.org", "").replace("Mon, 2 Mar", "mar., 3 févr.");
    let run = Desk::new().write("in", mbox([mail])).feed("mail in");
    assert_eq!(run.items[0].source_time, "2026-02-03T00:01:00Z");
}

/// The blog ana.example, with a post at each of these dates.
pub fn dated(dates: &[&str]) -> String {
    let item = |(number, date)| {
        let url = format!("https://ana.example/{number}");
        format!("<item><guid>{url}</guid><link>{url}</link><pubDate>{date}</pubDate></item>")
    };
    rss("https://ana.example", &dates.iter().enumerate().map(item).collect::<Vec<_>>())
}

#[test]
fn a_post_with_an_unclear_date_is_left_out_and_counted() {
    let feed = dated(&["12 lis 2025", "12 ott 2025", "01/02/2024", ""]);
    let run = Desk::new().write("in", feed).feed("blogs in");
    assert_eq!(ids(&run.items), ["ana.example/1"]);
    for part in ["1 with no date", "2 with an unclear date", r#""12 lis 2025" is ambiguous"#] {
        assert!(run.log.contains(part), "{}", run.log);
    }
}

#[test]
fn a_source_of_which_nothing_can_be_used_is_an_error() {
    let desk = Desk::new();
    desk.write("unclear", dated(&["01/02/2024\u{9b}"])).write("good", dated(&["2 Mar 2026"]));
    desk.write("undated", dated(&[""])).write("empty", dated(&[]));
    for (file, cause) in [
        ("unclear", "the day or the month may come first"),
        ("undated", "no post has a date"),
        ("empty", "it has no posts"),
    ] {
        let log = desk.refusal(&format!("blogs {file}"));
        assert!(log.contains(cause) && !log.contains('\u{9b}'), "{log}");
    }
    for sent in [1, 0] {
        let run = desk.feed("blogs unclear good --state s");
        assert_eq!(run.items.len(), sent);
        assert!(run.log.contains("unclear: no post has a date that can be read"), "{}", run.log);
    }
}
