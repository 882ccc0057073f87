//! Single-file HTML reports, and the drawing code that they share with the live page.

pub mod document;
mod figure;

use std::io;
use std::path::Path;

use document::Document;
pub use figure::{ActorTime, Axis, Bars, Best, Cell, Chart, Figure, Heatmap, Plot, Series, Table};
use serde::Serialize;

/// Headline facts, then figures under headings. All text is shown as text.
///
/// ```no_run
/// use eddyline::report::{Axis, Chart, Figure, Report, Series};
///
/// let profile = Chart::new(Axis::linear("NA").between(0.0, 1.0), Axis::linear("SC"))
///     .series(Series::dots("communities", [(0.4, 0.1), (0.7, 0.3)]));
/// let mut report = Report::new("Temporal communities", "mail.csv, step 1w");
/// report.fact("Communities", 2).section("Profile").figure(Figure::new("NA against SC", profile));
/// report.write("report.html".as_ref())?;
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    title: String,
    subtitle: String,
    warnings: Vec<String>,
    facts: Vec<(String, Cell)>,
    blocks: Vec<Block>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
enum Block {
    Heading(String),
    Note(String),
    Terms(&'static [&'static str]),
    Figure(Box<Figure>),
}

impl Report {
    /// An empty report.
    pub fn new(title: impl Into<String>, subtitle: impl Into<String>) -> Self {
        let (title, subtitle) = (title.into(), subtitle.into());
        Self { title, subtitle, warnings: Vec::new(), facts: Vec::new(), blocks: Vec::new() }
    }

    /// Adds what the reader must know first, in the words that follow `warning:` on a terminal.
    pub fn warnings(&mut self, warnings: impl IntoIterator<Item = String>) -> &mut Self {
        self.warnings.extend(warnings.into_iter().map(|warning| format!("Warning: {warning}.")));
        self
    }

    /// Adds a tile to the row at the top.
    pub fn fact(&mut self, label: impl Into<String>, value: impl Into<Cell>) -> &mut Self {
        self.facts.push((label.into(), value.into()));
        self
    }

    /// Adds a heading.
    pub fn section(&mut self, heading: impl Into<String>) -> &mut Self {
        self.blocks.push(Block::Heading(heading.into()));
        self
    }

    /// Adds a paragraph.
    pub fn note(&mut self, text: impl Into<String>) -> &mut Self {
        self.blocks.push(Block::Note(text.into()));
        self
    }

    /// Adds the meanings of these terms, which `assets/terms.js` must have.
    pub fn terms(&mut self, terms: &'static [&'static str]) -> &mut Self {
        self.blocks.push(Block::Terms(terms));
        self
    }

    /// Adds a figure.
    pub fn figure(&mut self, figure: Figure) -> &mut Self {
        self.blocks.push(Block::Figure(Box::new(figure)));
        self
    }

    /// Writes it as one HTML file that needs nothing else.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let modules = [
            include_str!("assets/bars.js"),
            include_str!("assets/heatmap.js"),
            include_str!("assets/report.js"),
        ];
        Document::new(&[], &modules).save(self, path)
    }
}
