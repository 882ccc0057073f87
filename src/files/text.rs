//! From a path to its text.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read};
use std::path::Path;

use encoding_rs::UTF_8;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::config::input::Encoding;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Streams `path`, or standard input for `-`: unzipped, without a byte-order mark, and in UTF-8 if
/// that mark names another encoding. Other bytes pass as they are.
pub fn open_text(path: &Path) -> io::Result<impl Read + use<>> {
    text(open(path)?, None)
}

/// Opens `path`. What can be read only once, such as a pipe, is copied to a temporary file.
pub(super) fn seekable(path: &Path) -> io::Result<File> {
    if path != "-" && path.is_file() {
        return File::open(path);
    }
    let mut spool = tempfile::tempfile()?;
    io::copy(&mut open(path)?, &mut spool)?;
    Ok(spool)
}

/// As [`open_text`], from any bytes. They are in `encoding`, unless a byte-order mark names another.
pub(super) fn text<'r, R: Read + 'r>(
    mut raw: R,
    encoding: Option<Encoding>,
) -> io::Result<impl Read + use<'r, R>> {
    let mut magic = Vec::new();
    raw.by_ref().take(2).read_to_end(&mut magic)?;
    let is_zipped = magic == GZIP_MAGIC;
    let raw = Cursor::new(magic).chain(raw);
    let bytes: Box<dyn Read + 'r> = if is_zipped {
        Box::new(Unzipped(MultiGzDecoder::new(BufReader::with_capacity(32 << 10, raw))))
    } else {
        Box::new(raw)
    };
    // UTF-8 passes as it is, so that a bad byte rejects its row and is not replaced in silence.
    let encoding = encoding.map(|named| named.0).filter(|&encoding| encoding != UTF_8);
    Ok(DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .utf8_passthru(encoding.is_none())
        .bom_override(true)
        .strip_bom(true)
        .build(bytes))
}

/// Says in plain words what an early end means.
struct Unzipped<R>(R);

impl<R: Read> Read for Unzipped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            kind @ io::ErrorKind::UnexpectedEof => io::Error::new(kind, "the file is cut short"),
            _ => error,
        })
    }
}

fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}
