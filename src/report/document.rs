//! Assembles one HTML document from styles, scripts and data.
//!
//! The scripts are ES modules. A file that opens from disk cannot import others, so they are joined
//! into one module, in order and without their imports. Their top-level names must all differ.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use sha2::{Digest, Sha256};

/// The parts of D3 that are used, and the notice that every copy of them must carry.
const D3: &str = concat!(
    "/*\n",
    include_str!("assets/vendor/LICENSE"),
    "*/\n",
    include_str!("assets/vendor/d3.min.js")
);

const THEME: &str = include_str!("assets/theme.css");

/// The drawing code, each module after those that it imports.
const DRAWING: &[&str] = &[
    include_str!("assets/dom.js"),
    include_str!("assets/text.js"),
    include_str!("assets/paint.js"),
    include_str!("assets/tip.js"),
    include_str!("assets/terms.js"),
    include_str!("assets/panel.js"),
    include_str!("assets/axes.js"),
    include_str!("assets/chart.js"),
    include_str!("assets/actor-time.js"),
    include_str!("assets/table.js"),
];

/// A page that loads nothing from anywhere, and runs no script but its own.
#[derive(Debug)]
pub struct Document {
    /// All of it but the data, which comes last.
    html: String,
}

impl Document {
    /// The theme and the drawing code, followed by these style sheets and modules.
    pub fn new(styles: &[&str], modules: &[&str]) -> Self {
        let style = [&[THEME], styles].concat().concat();
        let script: String =
            DRAWING.iter().chain(modules).map(|text| after_imports(text)).collect();
        let hash =
            |text: &str| format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)));
        let policy = format!(
            "default-src 'none'; script-src {} {}; style-src {}; connect-src 'self'; \
             img-src data:; base-uri 'none'; form-action 'none'",
            hash(D3),
            hash(&script),
            hash(&style),
        );
        let html = format!(
            include_str!("assets/document.html"),
            policy = policy,
            style = style,
            d3 = D3,
            script = script,
        );
        Self { html }
    }

    /// The document with no data.
    pub fn into_html(self) -> String {
        self.html
    }

    /// Writes the document with `data`, which its scripts get from `embedded()`.
    pub fn save(&self, data: &impl Serialize, path: &Path) -> io::Result<()> {
        let mut file = File::create(path)?;
        write!(file, r#"{}<script id="data" type="application/json">"#, self.html)?;
        let mut json = BufWriter::with_capacity(1 << 16, InScript(&mut file));
        serde_json::to_writer(&mut json, data)?;
        json.into_inner().map_err(io::IntoInnerError::into_error)?;
        writeln!(file, "</script>")
    }
}

fn after_imports(module: &str) -> &str {
    let last_import = module.rsplit_once("\nimport ").and_then(|(_, rest)| rest.split_once(";\n"));
    last_import.map_or(module, |(_, body)| body)
}

/// Writes JSON with each `<` escaped, so that no string in it can end the element that holds it.
struct InScript<W>(W);

impl<W: Write> Write for InScript<W> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        let mut safe = Vec::with_capacity(json.len());
        let mut start = 0;
        for at in memchr::memchr_iter(b'<', json) {
            safe.extend([&json[start..at], br"\u003c"].into_iter().flatten());
            start = at + 1;
        }
        safe.extend(&json[start..]);
        self.0.write_all(&safe).map(|()| json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
