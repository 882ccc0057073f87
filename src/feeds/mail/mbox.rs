//! Cuts an mbox into mails, without holding it in memory.

use std::io::Read;

use anyhow::ensure;
use memchr::memmem::Finder;

use super::headers::{Headers, MAX_BYTES, field_name, first_line, lossy};
use super::time::Arrival;
use crate::feeds::date;

const CHUNK: usize = 3 * MAX_BYTES;
const SEPARATOR: &[u8] = b"\nFrom ";
const WEEKDAYS: [&str; 7] = [" Mon", " Tue", " Wed", " Thu", " Fri", " Sat", " Sun"];

/// Calls `each` with every mail's headers, and the date on its separator line if that has one.
///
/// A lone mail with no separator, as in an `.eml` file, is an mbox too.
pub fn read(
    mut input: impl Read,
    mut each: impl FnMut(&Headers<'_>, Arrival<'_>),
) -> anyhow::Result<()> {
    let finder = Finder::new(SEPARATOR);
    let mut window = Vec::with_capacity(MAX_BYTES + CHUNK);
    window.push(b'\n');
    let (mut first, mut blank, mut found) = (true, true, false);
    loop {
        let last = input.by_ref().take(CHUNK as u64).read_to_end(&mut window)? < CHUNK;
        if std::mem::take(&mut first) {
            blank = window.trim_ascii().is_empty();
            if let Some(headers) = unmarked_mail(&window) {
                found = true;
                each(&headers, &|| None);
            }
        }
        // A separator near the end waits for the next chunk, which holds the rest of its headers.
        let settled = if last { window.len() } else { window.len() - MAX_BYTES };
        for at in finder.find_iter(&window).take_while(|&at| at < settled) {
            let (line, rest) = first_line(&window[at + 1..]);
            let line = lossy(line);
            let Some(stamp) = separator(&line) else { continue };
            let Some(headers) = mail_at(rest) else { continue };
            found = true;
            each(&headers, &|| date::parse(stamp));
        }
        if last {
            ensure!(found || blank, "it is not an mbox: no `From ` line is followed by headers");
            return Ok(());
        }
        window.drain(..settled);
    }
}

/// The mail at the top of a file, unless the search for separators will find it. Its separator
/// may be absent or damaged, or it may lack all the usual fields.
fn unmarked_mail(file: &[u8]) -> Option<Headers<'_>> {
    let text = file.trim_ascii_start();
    let (line, rest) = first_line(text);
    let starts_a_line = file[..file.len() - text.len()].ends_with(b"\n");
    if starts_a_line && line.starts_with(b"From ") && separator(&lossy(line)).is_some() {
        let odd = field_name(first_line(rest).0).is_some() && mail_at(rest).is_none();
        return odd.then(|| Headers::parse(rest));
    }
    mail_at(text).or_else(|| mail_at(rest))
}

/// If a line has a separator's shape (`From`, a sender, and mostly a date), the text of its date.
fn separator(line: &str) -> Option<&str> {
    let line = line["From".len()..].trim_end();
    if line.ends_with([':', ',', '.']) {
        return None;
    }
    let weekday = |&at: &usize| line.get(at..at + 4).is_some_and(|word| WEEKDAYS.contains(&word));
    let start = memchr::memrchr_iter(b' ', line.as_bytes()).find(weekday);
    let (sender, stamp) = line.split_at(start.unwrap_or(line.len()));
    let mut words = sender.split_ascii_whitespace();
    let one_sender = match (words.next(), words.next()) {
        (Some(first), Some(second)) => {
            second == "at" || first.starts_with('"') || first.contains('@') || second.contains('@')
        }
        _ => true,
    };
    // An archive may mangle the sender past recognition, but then it writes a whole date.
    (one_sender || (stamp.contains(':') && date::parse(stamp).is_some())).then_some(stamp)
}

/// The headers that `text` starts with, if they are a mail's.
fn mail_at(text: &[u8]) -> Option<Headers<'_>> {
    let (line, rest) = first_line(text);
    let text = if line.starts_with(b">From ") { rest } else { text };
    field_name(first_line(text).0)?;
    let headers = Headers::parse(text);
    ["from", "date", "message-id"].into_iter().any(|field| headers.has(field)).then_some(headers)
}
