//! Reads the headers of the mails in a Maildir.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, ensure};

use super::headers::{Headers, MAX_BYTES};
use super::time::Arrival;
use crate::model::Timestamp;

/// Calls `each` with every mail's headers, and the time of delivery that its file's name gives.
pub fn read(folder: &Path, mut each: impl FnMut(&Headers<'_>, Arrival<'_>)) -> anyhow::Result<()> {
    // Mail moves from `new` to `cur`, so in this order none slips by.
    let parts: Vec<_> =
        ["new", "cur"].iter().map(|p| folder.join(p)).filter(|p| p.is_dir()).collect();
    ensure!(!parts.is_empty(), "it is not a Maildir: it has no `cur` or `new` folder");
    for part in parts {
        let mut names: Vec<_> =
            fs::read_dir(&part)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>()?;
        names.sort();
        for name in names {
            let (path, name) = (part.join(&name), name.to_string_lossy());
            let draft = name.rsplit_once(":2,").is_some_and(|(_, flags)| flags.contains('D'));
            if name.starts_with('.') || draft {
                continue;
            }
            let head = match head(&path) {
                Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::IsADirectory) => {
                    continue;
                }
                head => head.with_context(|| format!("cannot read {name:?}"))?,
            };
            let seconds =
                name.split('.').next().filter(|seconds| (9..=10).contains(&seconds.len()));
            let arrived = seconds.and_then(|seconds| seconds.parse().ok());
            each(&Headers::parse(&head), &|| arrived.map(Timestamp::from_seconds));
        }
    }
    Ok(())
}

/// A file up to its first empty line, less the separator that some delivery agents leave on top.
fn head(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = BufReader::new(File::open(path)?.take(MAX_BYTES as u64));
    let mut head = Vec::new();
    while file.read_until(b'\n', &mut head)? > 0 {
        if head.ends_with(b"\n\n") || head.ends_with(b"\n\r\n") {
            break;
        }
        if head.starts_with(b"From ") {
            head.clear();
        }
    }
    Ok(head)
}
