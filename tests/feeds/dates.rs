//! The spellings of dates in mail and feeds.

use eddyline::feeds::date::parse;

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
