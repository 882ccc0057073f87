//! Any JSON object into a record, by way of serde_json.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::decode::{ABOUT, Draft, Flaw, Written};
use super::{Decoder, Fault, Field};
use crate::config::input::Fields;
use crate::model::{Detail, Name, Reason, Record, Text};

/// The deepest that lists and objects may nest, the record itself included.
const MAX_DEPTH: usize = 128;

impl Decoder {
    /// As [`decode`](Self::decode), but never by the quick scanner. It is the scanner's fallback,
    /// the source of every fault, and the reference that the scanner is tested against.
    pub fn decode_with_serde<'t>(&self, json: &'t str) -> Result<Record<'t>, Fault> {
        let json = self.checked_text(json.as_bytes())?.trim_start_matches('\u{feff}');
        if nests_too_deep(json) {
            return Err(Fault::new(Reason::TooLarge, format!("it nests over {MAX_DEPTH} deep")));
        }
        self.decode_under(&self.input.fields, json).or_else(|fault| match fault.reason {
            // `feed` writes the default names, whatever names its own input had.
            Reason::MissingField => self.decode_under(&Fields::default(), json).or(Err(fault)),
            _ => Err(fault),
        })
    }

    fn decode_under<'t>(&self, fields: &Fields, json: &'t str) -> Result<Record<'t>, Fault> {
        let mut from = serde_json::Deserializer::from_str(json);
        let values = from
            .deserialize_map(Finder(fields))
            .and_then(|values| from.end().map(|()| values))
            .map_err(|error| {
                // serde_json would repeat a stray string in full, however long.
                let cause = if error.is_data() { String::new() } else { format!(": {error}") };
                Fault::new(Reason::Malformed, format!("it is not a JSON object{cause}"))
            })?;
        let given = Field::ALL.into_iter().zip(values.fields);
        let given = given.filter_map(|(field, value)| Some((field, value?)));
        let mut record =
            self.assemble(given, |draft, field, value| self.set_json(draft, field, value))?;
        values.describe(&mut record);
        Ok(record)
    }

    /// Gives `field` the value that is written as the well-formed `json`.
    pub(super) fn set_json<'t>(
        &self,
        draft: &mut Draft<'_, 't>,
        field: Field,
        json: &'t str,
    ) -> Result<(), Flaw> {
        if json == "null" {
            Ok(())
        } else if field.is_list() && json.starts_with('[') {
            draft.given |= field.bit();
            let items: Vec<&RawValue> = serde_json::from_str(json).or(Err(Flaw::WrongType))?;
            items
                .into_iter()
                .try_for_each(|item| self.set_scalar(Written::InList, draft, field, item.get()))
        } else {
            self.set_scalar(Written::Alone, draft, field, json)
        }
    }

    fn set_scalar<'t>(
        &self,
        written: Written,
        draft: &mut Draft<'_, 't>,
        field: Field,
        json: &'t str,
    ) -> Result<(), Flaw> {
        let is_time = matches!(field, Field::SourceTime | Field::TargetTime);
        let text = match json.as_bytes() {
            [b'"', ..] => string(json).ok_or(Flaw::WrongType)?,
            [b'-' | b'0'..=b'9', ..] if is_time || field == Field::Weight => json.into(),
            _ if is_time => return Err(Flaw::NoTime),
            _ => whole_number(json).ok_or(Flaw::WrongType)?.into(),
        };
        self.set_as(written, draft, field, text)
    }
}

/// The text in well-formed `json`, if that is a string of whole characters.
fn string(json: &str) -> Option<Text<'_>> {
    match json.as_bytes() {
        [b'"', inner @ .., _] if !inner.contains(&b'\\') => Some(json[1..json.len() - 1].into()),
        _ => serde_json::from_str::<String>(json).ok().map(Text::Owned),
    }
}

/// The digits of an integer. Data frames write 5 as 5.0 in a column that has gaps.
pub fn whole_number(text: &str) -> Option<&str> {
    let whole = text.strip_suffix(".0").unwrap_or(text);
    let digits = whole.strip_prefix('-').unwrap_or(whole);
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then_some(whole)
}

pub(super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// serde_json skips values of any depth, so the limit is checked apart from it.
fn nests_too_deep(json: &str) -> bool {
    if memchr::memchr2_iter(b'[', b'{', json.as_bytes()).nth(MAX_DEPTH).is_none() {
        return false;
    }
    let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
    json.bytes().any(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_DEPTH
    })
}

/// The JSON text of each field.
#[derive(Default)]
struct Values<'t> {
    fields: [Option<&'t str>; Field::ALL.len()],
    about: Option<&'t str>,
    /// The details that have keys of their own.
    details: [Option<&'t str>; Detail::ALL.len()],
}

impl<'t> Values<'t> {
    /// Gives `record` each detail that is a string. One under its own key overrides `about`.
    fn describe(&self, record: &mut Record<'t>) {
        let about = self.about.and_then(|json| serde_json::from_str(json).ok());
        let about: BTreeMap<Name, &RawValue> = about.unwrap_or_default();
        for (detail, own) in Detail::ALL.into_iter().zip(self.details) {
            let values = about.get(detail.key()).map(|&value| value.get()).into_iter().chain(own);
            values.filter_map(string).for_each(|text| record.describe(detail, text));
        }
    }
}

/// Finds the [`Values`] of an object. Of two for one key, the last counts.
struct Finder<'f>(&'f Fields);

impl<'t> Visitor<'t> for Finder<'_> {
    type Value = Values<'t>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut values = Self::Value::default();
        while let Some((key, value)) = map.next_entry::<Name, &RawValue>()? {
            if let Some(field) = Field::ALL.into_iter().find(|field| field.name(self.0) == key) {
                values.fields[field as usize] = Some(value.get());
            } else if let Some(detail) = self.0.detail_at(&key) {
                values.details[detail as usize] = Some(value.get());
            } else if key == ABOUT {
                values.about = Some(value.get());
            }
        }
        Ok(values)
    }
}
