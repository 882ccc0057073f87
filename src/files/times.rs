//! What a whole file shows about its times that no single row can.

use std::ops::RangeInclusive;

use anyhow::{Result, bail};

use super::{Source, Stop, was_stopped};
use crate::config::input::{Input, TimeFormat};
use crate::wire::{Decoder, Field};

/// So many good rows in a row at the start show that the dates are not ambiguous.
const SAMPLE: u64 = 100;

/// Numbers that are seldom meant as Unix seconds: what they look like, and the format for that.
const LOOKALIKES: [(RangeInclusive<i64>, &str, &str); 3] = [
    (1_800..=2_100, "years", "year"),
    (32_874..=51_136, "a spreadsheet's days", "spreadsheet"),
    (19_000_101..=21_001_231, "dates", "%Y%m%d"),
];

/// The format to read `source` under. Unless one is set, a date such as 25/03/2026 anywhere in the
/// file settles the order of day and month for all of it.
pub(super) fn format_of(source: &Source, input: &Input) -> Result<TimeFormat> {
    if input.time_format != TimeFormat::Auto {
        return Ok(input.time_format.clone());
    }
    // For each column of times, once it has one: what all of them so far look like.
    let mut suspects: [Option<Vec<_>>; 2] = [None, None];
    let (mut records, mut unread) = (0, None);
    was_stopped(source.rows(|row| {
        match row.record {
            Ok(record) => {
                records += 1;
                for (column, time) in
                    suspects.iter_mut().zip([Some(record.time), record.target_time])
                {
                    let Some(time) = time else { continue };
                    let column = column.get_or_insert_with(|| LOOKALIKES.to_vec());
                    column.retain(|(range, ..)| range.contains(&time.seconds()));
                }
            }
            Err(fault) if fault.is_ambiguous_date() => unread = Some(row.rejected(fault)),
            Err(_) => {}
        }
        let cleared = records >= SAMPLE && suspects.iter().flatten().all(Vec::is_empty);
        if cleared || unread.is_some() { Err(Stop.into()) } else { Ok(()) }
    }))?;

    let name = source.name();
    if let Some(rejected) = unread {
        let days = tally(source, input, TimeFormat::DayFirst)?;
        let months = tally(source, input, TimeFormat::MonthFirst)?;
        return match (days.records, months.records) {
            (d, m) if d > m || days == months => Ok(TimeFormat::DayFirst),
            (d, m) if d < m => Ok(TimeFormat::MonthFirst),
            _ => bail!("{name}, {rejected}"),
        };
    }
    for (field, column) in [Field::SourceTime, Field::TargetTime].into_iter().zip(suspects) {
        if let Some((_, meaning, format)) = column.iter().flatten().next() {
            bail!(
                "`{}` in {name} is ambiguous: its numbers look like {meaning}, not Unix seconds; \
                 set `time_format` (--time-format) to {format}, or to seconds",
                field.name(&input.fields)
            );
        }
    }
    Ok(TimeFormat::Auto)
}

/// How many records a format reads, and a digest of their times.
#[derive(Default, PartialEq)]
struct Tally {
    records: u64,
    digest: u32,
}

fn tally(source: &Source, input: &Input, time_format: TimeFormat) -> Result<Tally> {
    let (mut records, mut digest) = (0, crc32fast::Hasher::new());
    source.read(&Decoder::new(&Input { time_format, ..input.clone() }), |row| {
        if let Ok(record) = row.record {
            records += 1;
            for time in [record.time, record.target_time.unwrap_or_default()] {
                digest.update(&time.micros().to_le_bytes());
            }
        }
        Ok(())
    })?;
    Ok(Tally { records, digest: digest.finalize() })
}
