//! A mail's header block, cut into the fields that matter here.

use std::borrow::Cow;

use mail_parser::HeaderForm;
use memchr::memchr;
use smallvec::SmallVec;

use crate::model::Name;

/// How much of one mail's headers is read.
pub const MAX_BYTES: usize = 256 << 10;

/// Splits `text` after its first line.
pub fn first_line(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(memchr(b'\n', text).map_or(text.len(), |end| end + 1))
}

/// As `String::from_utf8_lossy`, which is several times slower on sound text.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
}

/// The name of the field that starts on this line, and the length up to its value.
pub fn field_name(line: &[u8]) -> Option<(&[u8], usize)> {
    let colon = memchr(b':', line)?;
    let name = line[..colon].trim_ascii_end();
    (!name.is_empty() && name.iter().all(u8::is_ascii_graphic)).then_some((name, colon + 1))
}

/// The fields of one mail, in order.
#[derive(Debug)]
pub struct Headers<'m> {
    fields: SmallVec<(&'m [u8], &'m [u8]), 16>,
}

impl<'m> Headers<'m> {
    /// Reads the fields that `mail` starts with, up to an empty line or an mbox separator.
    pub fn parse(mail: &'m [u8]) -> Self {
        let mut rest = &mail[..mail.len().min(MAX_BYTES)];
        let mut fields = SmallVec::new();
        loop {
            let (line, mut after) = first_line(rest);
            if matches!(line, b"" | b"\n" | b"\r\n") || line.starts_with(b"From ") {
                return Self { fields };
            }
            while matches!(after.first(), Some(b' ' | b'\t')) {
                after = first_line(after).1;
            }
            if let Some((name, start)) = field_name(line) {
                fields.push((name, &rest[start..rest.len() - after.len()]));
            }
            rest = after;
        }
    }

    /// The values of all the fields of this name.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &'m [u8]> {
        let named = move |field: &&(&[u8], _)| field.0.eq_ignore_ascii_case(name.as_bytes());
        self.fields.iter().filter(named).map(|field| field.1)
    }

    /// Whether there is a field of this name.
    pub fn has(&self, name: &str) -> bool {
        self.all(name).next().is_some()
    }

    /// The first field of this name, trimmed. It is empty if there is none.
    pub fn text(&self, name: &str) -> Cow<'m, str> {
        self.all(name).next().map(|value| lossy(value.trim_ascii())).unwrap_or_default()
    }

    /// Every `<...>` in the first field of this name, with its brackets and without folds.
    pub fn ids(&self, name: &str) -> Vec<String> {
        ids_in(&self.text(name))
    }

    /// As [`ids`](Self::ids), for the fields that some mail programs encode when they are long.
    pub fn references(&self, name: &str) -> Vec<String> {
        ids_in(&decode(&self.text(name)))
    }
}

fn ids_in(text: &str) -> Vec<String> {
    let inner = text.split('<').skip(1).filter_map(|after| Some(after.split_once('>')?.0));
    let bare = (!text.contains(['<', '>', ' ', '\t', '\n'])).then_some(text);
    let id = |inner: &str| {
        let mut id = ["<", inner, ">"].concat();
        if inner.bytes().any(|byte| byte.is_ascii_whitespace()) {
            id.retain(|c| !c.is_ascii_whitespace());
        }
        (id.len() > 2).then_some(id)
    };
    inner.chain(bare).filter_map(id).collect()
}

/// The text with its encoded words (RFC 2047) decoded.
pub fn decode(text: &str) -> Cow<'_, str> {
    if !text.contains("=?") {
        return text.into();
    }
    HeaderForm::Text.parse(text.as_bytes()).value().as_text().unwrap_or_default().to_owned().into()
}

/// The address and the decoded name of each entry of an address field. Either may be empty.
pub fn entries(value: &[u8]) -> Vec<(Name, Name)> {
    let parsed = HeaderForm::Addresses.parse(value);
    let mailboxes = parsed.value().as_address().into_iter().flat_map(|list| list.mailboxes());
    let text = |part: Option<&str>| Name::from(part.unwrap_or_default());
    mailboxes.map(|mailbox| (text(mailbox.address()), text(mailbox.name()))).collect()
}
