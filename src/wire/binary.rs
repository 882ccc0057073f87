//! A compact form of a record, for the service's state. It is part of the state format.
//!
//! A byte of flags says which optional fields follow. Each field is in postcard's encoding. The
//! module also serves as `#[serde(with = "binary")]` for a `Record<'static>`.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::model::{Record, Text, Timestamp};

const FEED: u8 = 1;
const ID: u8 = 1 << 1;
const TARGET_TIME: u8 = 1 << 2;
const CITES: u8 = 1 << 3;
const RESOURCE: u8 = 1 << 4;
const WEIGHT: u8 = 1 << 5;

/// Bytes that [`put`] did not write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a stored record is corrupt")]
pub struct Corrupt;

/// Appends `record`.
pub fn put(record: &Record<'_>, out: &mut Vec<u8>) {
    let flags_at = out.len();
    out.push(0);
    let mut field = |flag: u8, write: &dyn Fn(&mut Vec<u8>)| {
        out[flags_at] |= flag;
        write(out);
    };
    field(0, &|out| write(&(&record.source, record.time, &record.targets), out));
    if let Some(feed) = &record.feed {
        field(FEED, &|out| write(feed, out));
    }
    if let Some(id) = &record.id {
        field(ID, &|out| write(id, out));
    }
    if let Some(time) = record.target_time {
        field(TARGET_TIME, &|out| write(&(record.time.micros() - time.micros()), out));
    }
    if !record.cites.is_empty() {
        field(CITES, &|out| write(&record.cites, out));
    }
    if let Some(resource) = &record.resource {
        field(RESOURCE, &|out| write(resource, out));
    }
    if record.weight != 1.0 {
        field(WEIGHT, &|out| write(&record.weight, out));
    }
}

/// Takes one record off the front of `bytes`, borrowing its text.
pub fn take<'a>(bytes: &mut &'a [u8]) -> Result<Record<'a>, Corrupt> {
    let flags: u8 = read(bytes)?;
    let has = |flag| flags & flag != 0;
    let mut record = Record::new(text(bytes)?, read(bytes)?);
    record.targets = texts(bytes)?;
    record.feed = has(FEED).then(|| text(bytes)).transpose()?;
    record.id = has(ID).then(|| text(bytes)).transpose()?;
    if has(TARGET_TIME) {
        let micros = record.time.micros().saturating_sub(read(bytes)?);
        record.target_time = Some(Timestamp::from_micros(micros));
    }
    if has(CITES) {
        record.cites = texts(bytes)?;
    }
    record.resource = has(RESOURCE).then(|| text(bytes)).transpose()?;
    if has(WEIGHT) {
        record.weight = read(bytes)?;
    }
    let sound = flags < WEIGHT << 1 && record.weight.is_finite() && record.weight > 0.0;
    sound.then_some(record).ok_or(Corrupt)
}

/// Writes a record as a string of bytes.
pub fn serialize<S: Serializer>(record: &Record<'_>, to: S) -> Result<S::Ok, S::Error> {
    let mut bytes = Vec::new();
    put(record, &mut bytes);
    bytes.serialize(to)
}

/// Reads what [`serialize`] wrote.
pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Record<'static>, D::Error> {
    let bytes = Vec::<u8>::deserialize(from)?;
    take(&mut bytes.as_slice()).map(Record::into_owned).map_err(de::Error::custom)
}

fn write(value: &impl Serialize, out: &mut Vec<u8>) {
    postcard::to_io(value, out).expect("a vector takes any bytes");
}

fn read<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T, Corrupt> {
    let (value, rest) = postcard::take_from_bytes(bytes).map_err(|_| Corrupt)?;
    *bytes = rest;
    Ok(value)
}

fn text<'a>(bytes: &mut &'a [u8]) -> Result<Text<'a>, Corrupt> {
    read(bytes).map(Text::Borrowed)
}

fn texts<'a, L: FromIterator<Text<'a>>>(bytes: &mut &'a [u8]) -> Result<L, Corrupt> {
    (0..read::<usize>(bytes)?).map(|_| text(bytes)).collect()
}
