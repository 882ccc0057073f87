//! Files as people save them.

use std::fs;

use anyhow::Result;
use eddyline::config::input::Input;
use eddyline::files::{Row, Source, StepFor, columns_of};
use eddyline::model::{Reason, Record, Timestamp};
use tempfile::NamedTempFile;

use crate::harness::{self, DAY, Link, START, at};
use crate::support::gzip;

type Rows = Vec<(u64, Result<Record<'static>, Reason>)>;

/// The line and record of each row that `reading` gives.
pub fn collect(
    reading: impl FnOnce(&mut dyn FnMut(Row<'_, '_>) -> Result<()>) -> Result<()>,
) -> Rows {
    let mut rows = Vec::new();
    reading(&mut |row| {
        let record = row.record.map(|record| record.clone().into_owned());
        rows.push((row.line, record.map_err(|fault| fault.reason)));
        Ok(())
    })
    .unwrap();
    rows
}

fn saved(content: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    file
}

pub fn open_with(settings: &str, content: impl AsRef<[u8]>) -> Result<Source> {
    Source::open(saved(content).path(), &toml::from_str(settings)?)
}

fn open(content: impl AsRef<[u8]>) -> Result<Source> {
    open_with("", content)
}

/// The records of a file that has no bad row.
#[track_caller]
pub fn records_with(settings: &str, content: impl AsRef<[u8]>) -> Vec<Record<'static>> {
    let rows = collect(|each| open_with(settings, content)?.rows(each));
    rows.into_iter().map(|(_, record)| record.unwrap()).collect()
}

fn rows(content: impl AsRef<[u8]>) -> Rows {
    collect(|each| open(content)?.rows(each))
}

fn records(content: impl AsRef<[u8]>) -> Vec<Record<'static>> {
    records_with("", content)
}

fn faults(content: impl AsRef<[u8]>) -> Vec<(u64, Option<Reason>)> {
    rows(content).into_iter().map(|(line, record)| (line, record.err())).collect()
}

pub fn refusal(content: impl AsRef<[u8]>) -> String {
    format!("{:#}", open(content).unwrap_err())
}

const TABLE: &str = "source,source_time,target,weight\nzoë,2026-03-02,7,1.5\nbo,2026-03-25,zoë,\n";
const LINES: &str = r#"{"source":"zoë","source_time":"2026-03-02","target":7,"weight":1.5}
{"source":"bo","source_time":"2026-03-25","target":"zoë"}
"#;

#[test]
fn every_way_of_saving_gives_the_clean_records() {
    let clean = vec![
        Record { weight: 1.5, ..Record::link("zoë", at("2026-03-02T00:00:00Z"), "7") },
        Record::link("bo", at("2026-03-25T00:00:00Z"), "zoë"),
    ];
    let dates = |first, second| TABLE.replace("2026-03-02", first).replace("2026-03-25", second);
    let objects: Vec<serde_json::Value> = LINES.lines().map(|l| l.parse().unwrap()).collect();
    let texts = [
        TABLE.into(),
        TABLE.replace(',', ";").replace("1.5", "1,5"),
        TABLE.replace(',', "\t"),
        TABLE.replace(',', "|"),
        TABLE.replace(',', " , "),
        TABLE.replace('\n', ",,\n"),
        TABLE.replace(",\n", ",NA\n").replace(",7,", ",7.0,"),
        TABLE.replace("source,source_time,target", "SOURCE,Source Time,\"Target\""),
        TABLE.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect(),
        TABLE.lines().map(|line| format!("x,{line}\n")).collect(),
        format!("sep=,\nThe \"mail, 2026\n\n{}", TABLE.replace('\n', "\n,,,\n \n")),
        dates("02/03/2026", "25/03/2026"),
        dates("3/2/26", "3/25/26"),
        dates("2.3.2026", "\"March 25, 2026\""),
        LINES.into(),
        format!("\n{}", LINES.replace('\n', " \n\n")),
        serde_json::to_string(&objects).unwrap(),
        serde_json::to_string_pretty(&objects).unwrap(),
        format!("{:#}\n{:#}", objects[0], objects[1]),
    ];
    for text in texts {
        let marked = format!("\u{feff}{text}");
        let (head, tail) = text.as_bytes().split_at(20);
        let savings = [
            text.clone().into_bytes(),
            text.trim_end_matches('\n').into(),
            text.replace('\n', "\r\n").into(),
            text.replace('\n', "\r").into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            gzip(marked.as_bytes()),
            [gzip(head), gzip(tail)].concat(),
            marked.into(),
        ];
        for (saving, bytes) in savings.into_iter().enumerate() {
            assert_eq!(records(bytes), clean, "saving {saving} of {text}");
        }
    }
}

#[test]
fn a_named_encoding_gives_the_clean_records_and_yields_to_a_byte_order_mark() {
    let array = format!("[{}]", LINES.trim().replace('\n', ","));
    for text in [TABLE, LINES, &array] {
        let latin: Vec<_> = text.chars().map(|letter| letter as u8).collect();
        let wide: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (label, bytes) in [
            ("windows-1252", &latin),
            ("Latin1", &gzip(&latin)),
            ("utf-16le", &wide),
            ("windows-1252", &format!("\u{feff}{text}").into_bytes()),
            ("windows-1252", &[&[0xff, 0xfe], &wide[..]].concat()),
        ] {
            assert_eq!(records_with(&format!("encoding = '{label}'"), bytes), records(TABLE));
        }
        for (settings, bytes) in [("", &latin), ("encoding = 'utf-8'", &latin), ("", &wide)] {
            let stop = |row: Row<'_, '_>| Ok(row.record.map(drop).map_err(Clone::clone)?);
            let error = open_with(settings, bytes).and_then(|file| file.rows(stop)).unwrap_err();
            assert!(format!("{error:#}").contains("--encoding"), "{error:#}");
        }
    }
    assert!(open_with("encoding = 'ansi'", TABLE).unwrap_err().to_string().contains("WHATWG"));
}

#[test]
fn numbers_may_be_grouped_but_are_never_guessed() {
    let weight = |separator: &str, cell: &str| {
        let table = "source,source_time,target,weight\na,\"1 772 442 900\",b,\"#\"";
        let (_, record) = rows(table.replace(',', separator).replace('#', cell)).remove(0);
        record.inspect(|record| assert_eq!(record.time.seconds(), 1_772_442_900)).map(|r| r.weight)
    };
    for cell in ["1,200.5", "1.200,5", "1 200,5", "1200,5", "1200.500"] {
        assert_eq!((weight(",", cell), weight(";", cell)), (Ok(1200.5), Ok(1200.5)), "{cell}");
    }
    assert_eq!((weight(",", "1,250"), weight(";", "1,250")), (Err(Reason::BadField), Ok(1.25)));
    assert_eq!(weight(",", "1,2,3"), Err(Reason::BadField));
}

#[test]
fn cells_hold_quotes_line_ends_and_lists_across_blocks() {
    let row = "\"Lee, \"\"Al\"\"\",5,\"[\"\"b\"\", 3]\",\"one\ntwo\nthree\"\n";
    let rows = rows(format!("source,source_time,target,body\n{}", row.repeat(9_000)));
    let mut expected = Record::link("Lee, \"Al\"", Timestamp::from_seconds(5), "b");
    expected.targets.push("3".into());
    assert_eq!(rows, (0..9_000).map(|n| (2 + 3 * n, Ok(expected.clone()))).collect::<Rows>());
}

#[test]
fn a_bad_row_costs_only_itself() {
    let bad_rows: [(&[u8], _); 5] = [
        (b"\"a,1,b", Reason::Malformed),
        (b"Lee, Al,1,b", Reason::Malformed),
        (b"zo\xeb,1,b", Reason::Malformed),
        (b"a,soon,b", Reason::BadTime),
        (&[b'x'; 3 << 20], Reason::TooLarge),
    ];
    for (bad, reason) in bad_rows {
        for last in ["c,3,d", "\"c\",3,d"] {
            let table = [b"source,source_time,target\n", bad, b"\na,2,b\n", last.as_bytes()];
            assert_eq!(faults(table.concat()), [(2, Some(reason)), (3, None), (4, None)]);
        }
    }
    let bad_lines: [(&[u8], _); 4] = [
        (b"{", Reason::Malformed),
        (b"[{", Reason::Malformed),
        (b"\xff", Reason::Malformed),
        (&[b'['; 3 << 20], Reason::TooLarge),
    ];
    for (bad, reason) in bad_lines {
        let lines = [bad, b"\n", LINES.as_bytes()].concat();
        assert_eq!(faults(lines), [(1, Some(reason)), (2, None), (3, None)]);
    }
}

#[test]
fn what_is_ambiguous_or_missing_is_named() {
    let table =
        |times: [&str; 2]| format!("source,source_time,target\na,{},b\na,{},b", times[0], times[1]);
    for (content, words) in [
        (
            table(["01/02/2026", "03/02/2026"]),
            ["line 2", "01/02/2026", "--time-format", "day-first"],
        ),
        (table(["1999", "2004"]), ["ambiguous", "years", "--time-format", "seconds"]),
        (table(["46083", "46084.5"]), ["ambiguous", "spreadsheet", "--time-format", "seconds"]),
        (table(["20260302", "20260303"]), ["ambiguous", "%Y%m%d", "--time-format", "seconds"]),
        (
            "source,source_time,target,target_time\na,2026-03-02,b,1999".into(),
            ["`target_time`", "years", "--time-format", "seconds"],
        ),
        ("von,wann,an\na,1,b".into(), ["`source`", "`source_time`", "--columns", "von,wann"]),
        ("source,Source,source_time".into(), ["header", "two", "columns", "`source`"]),
    ] {
        let message = refusal(content);
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
    assert_eq!(records(table(["01/01/2025", "01/01/2026"]))[1].time, at("2026-01-01T00:00:00Z"));
}

#[test]
fn one_late_date_settles_the_order_of_day_and_month() {
    let table =
        format!("source,source_time,target\n{}a,2/13/2026,b", "a,2/1/2026,b\n".repeat(9_000));
    assert_eq!(records(table)[0].time, at("2026-02-01T00:00:00Z"));
}

#[test]
fn a_cut_gzip_file_is_an_error_and_not_a_shorter_file() {
    let zipped = gzip(harness::json_lines(&harness::story(1)).as_bytes());
    let reading = open(&zipped[..zipped.len() - 100]).and_then(|source| source.rows(|_| Ok(())));
    assert!(reading.is_err());
}

#[test]
fn sorting_is_stable_across_runs_on_disk() {
    let padding = "x".repeat(100_000);
    let row = |n| format!("a,{},b,{padding}\n", n * 7 % 10);
    let source =
        open((0..400).map(row).fold("source,source_time,target,x\n".to_owned(), |a, r| a + &r));
    let rows = collect(|each| source?.sorted(each));
    let order: Vec<_> =
        rows.into_iter().map(|(line, record)| (record.unwrap().time, line)).collect();
    assert!(order.len() == 400 && order.is_sorted_by(|a, b| a < b));
}

#[test]
fn times_may_be_free_labels() {
    let file = saved("source,source_time,target,target_time\na,Paris,b,Lyon\nb,Lyon,c,7\n");
    let mut labels = Vec::new();
    let rows = collect(|each| {
        Source::labelled(file.path(), &Input::default(), each).map(|list| labels = list)
    });
    let label = |time: Timestamp| labels[time.seconds() as usize].as_str();
    let records = rows.into_iter().map(|(_, record)| record.unwrap());
    let ends: Vec<_> = records.map(|r| [r.time, r.target_time.unwrap()].map(label)).collect();
    assert_eq!(ends, [["Paris", "Lyon"], ["Lyon", "7"]]);
}

#[test]
fn the_chosen_step_follows_the_pace_of_the_data() {
    let story = harness::story(1);
    let step = |retime: &dyn Fn(i64) -> i64| {
        let retimed = |link: &Link| Link { time: retime(link.time - START), ..link.clone() };
        let links: Vec<_> = story.iter().map(retimed).collect();
        let source = open(harness::csv(&links)).unwrap();
        [StepFor::Snapshots, StepFor::Engine].map(|of| source.choose_step(of).unwrap().to_string())
    };
    assert_eq!(step(&|time| time), ["1d", "1d"]);
    assert_eq!(step(&|time| time / 24), ["1h", "1h"]);
    assert_eq!(step(&|time| time * 7), ["1w", "1d"]);
    assert_eq!(step(&|time| time / DAY * 366 * DAY), ["1y", "1y"]);
}

#[test]
fn citations_that_lead_outside_the_file_do_not_shorten_the_step() {
    let post = |n: i64| {
        let (blog, time) = (n % 7, START + n * DAY / 4);
        format!(r#"{{"source":"b{blog}","source_time":{time},"cites":["x{n}","y{n}","z{n}"]}}"#)
            + "\n"
    };
    let source = open(String::from_iter((0..200).map(post))).unwrap();
    assert_eq!(source.choose_step(StepFor::Engine).unwrap().to_string(), "1d");
}

#[test]
fn other_tables_are_read_the_same_way() {
    let rows =
        columns_of("Aliases\nPerson;x;ADDRESS\n\n\"Lee; Al\";;al@x\n", ["address", "person"]);
    assert_eq!(rows.unwrap(), [(4, ["al@x".to_owned(), "Lee; Al".to_owned()])]);
}
