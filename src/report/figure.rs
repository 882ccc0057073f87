//! Figures as plain values. The browser draws them.

use serde::Serialize;

use crate::model::Timestamp;

/// A picture or a table, with its title.
#[derive(Clone, Debug, Serialize)]
pub struct Figure {
    title: String,
    caption: String,
    wide: bool,
    plot: Plot,
}

impl Figure {
    /// A figure that takes half the page's width, or all of it for an [`ActorTime`] or a [`Table`].
    pub fn new(title: impl Into<String>, plot: impl Into<Plot>) -> Self {
        let plot = plot.into();
        let wide = matches!(plot, Plot::ActorTime(_) | Plot::Table(_));
        Self { title: title.into(), caption: String::new(), wide, plot }
    }

    /// Says how to read it.
    pub fn caption(self, caption: impl Into<String>) -> Self {
        Self { caption: caption.into(), ..self }
    }

    /// Gives it the page's whole width, or half.
    pub fn wide(self, wide: bool) -> Self {
        Self { wide, ..self }
    }
}

/// What a figure shows.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Plot {
    /// Lines, dots and histograms.
    Chart(Chart),
    /// Grouped bars.
    Bars(Bars),
    /// A grid of shaded cells.
    Heatmap(Heatmap),
    /// The actor-by-time picture.
    ActorTime(ActorTime),
    /// A table.
    Table(Table),
}

macro_rules! plots {
    ($($kind:ident),*) => {$(
        impl From<$kind> for Plot {
            fn from(plot: $kind) -> Self {
                Self::$kind(plot)
            }
        }
    )*};
}
plots!(Chart, Bars, Heatmap, ActorTime, Table);

/// Series over two numeric axes. Points that are not finite, or not above zero on a logarithmic
/// axis, are left out.
#[derive(Clone, Debug, Serialize)]
pub struct Chart {
    x: Axis,
    y: Axis,
    series: Vec<Series>,
    rules: Vec<(f64, String)>,
}

impl Chart {
    /// A chart with no series yet.
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { x, y, series: Vec::new(), rules: Vec::new() }
    }

    /// Adds a series, in the next colour. There is a legend if more than one has a name.
    pub fn series(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    /// Adds a labelled vertical line, such as a threshold.
    pub fn rule(mut self, x: f64, label: impl Into<String>) -> Self {
        self.rules.push((x, label.into()));
        self
    }
}

/// One axis of a [`Chart`].
#[derive(Clone, Debug, Serialize)]
pub struct Axis {
    label: String,
    scale: &'static str,
    domain: Option<[f64; 2]>,
}

impl Axis {
    /// An even scale.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), scale: "linear", domain: None }
    }

    /// A logarithmic scale.
    pub fn log(label: impl Into<String>) -> Self {
        Self { scale: "log", ..Self::linear(label) }
    }

    /// Unix seconds, shown as dates in UTC.
    pub fn time() -> Self {
        Self { scale: "time", ..Self::linear("") }
    }

    /// Fixes its ends, which otherwise follow the data.
    pub fn between(self, low: f64, high: f64) -> Self {
        Self { domain: Some([low, high]), ..self }
    }
}

/// Points drawn in one way and one colour.
#[derive(Clone, Debug, Serialize)]
pub struct Series {
    name: String,
    mark: &'static str,
    points: Vec<(f64, f64)>,
    sizes: Vec<f64>,
    labels: Vec<String>,
}

impl Series {
    /// Points joined by a line.
    pub fn line(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let points = points.into_iter().collect();
        Self { name: name.into(), mark: "line", points, sizes: Vec::new(), labels: Vec::new() }
    }

    /// Points joined by a dashed line.
    pub fn dashed(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { mark: "dashed", ..Self::line(name, points) }
    }

    /// A scatter. Keep it to some thousands of points.
    pub fn dots(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { mark: "dots", ..Self::line(name, points) }
    }

    /// A histogram: the middle and height of each of its equally wide bins.
    pub fn columns(name: impl Into<String>, bins: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { mark: "columns", ..Self::line(name, bins) }
    }

    /// A histogram that counts `values` in `bins` bins from `low` to `high`, both included.
    pub fn histogram(
        name: impl Into<String>,
        values: impl IntoIterator<Item = f64>,
        (low, high): (f64, f64),
        bins: usize,
    ) -> Self {
        let mut counts = vec![0.0; bins.max(1)];
        let (last, width) = (counts.len() - 1, (high - low) / counts.len() as f64);
        for value in values.into_iter().filter(|value| (low..=high).contains(value)) {
            counts[(((value - low) / width) as usize).min(last)] += 1.0;
        }
        Self::columns(name, (0..).map(|bin| low + (f64::from(bin) + 0.5) * width).zip(counts))
    }

    /// Gives each dot an area in proportion to its number.
    pub fn sizes(self, sizes: impl IntoIterator<Item = f64>) -> Self {
        Self { sizes: sizes.into_iter().collect(), ..self }
    }

    /// Names each dot, for its tooltip.
    pub fn labels(self, labels: impl IntoIterator<Item = String>) -> Self {
        Self { labels: labels.into_iter().collect(), ..self }
    }
}

/// For each group, one bar of each series.
#[derive(Clone, Debug, Serialize)]
pub struct Bars {
    /// What the heights measure.
    pub label: String,
    /// The groups, from left to right.
    pub groups: Vec<String>,
    /// Each series' name, and its value for each group. NaN leaves a gap.
    pub series: Vec<(String, Vec<f64>)>,
}

/// A grid of numbers, shaded by value. A small one has the numbers written in.
#[derive(Clone, Debug, Serialize)]
pub struct Heatmap {
    /// What the columns are.
    pub x_label: String,
    /// What the rows are.
    pub y_label: String,
    /// The columns' names, from the left.
    pub columns: Vec<String>,
    /// The rows' names, from the top.
    pub rows: Vec<String>,
    /// Row by row. NaN leaves a cell empty.
    pub values: Vec<Vec<f64>>,
    /// The values of the darkest and the lightest shade. A value outside them widens the scale.
    pub domain: [f64; 2],
}

/// A row for each actor and a column for each step, with cells in their community's colour.
#[derive(Clone, Debug, Serialize)]
pub struct ActorTime {
    /// The columns' names, from the left. See [`ActorTime::dates`].
    pub columns: Vec<String>,
    /// The actors, from the top. Up to 60 are named beside their rows, and up to about 1,500 fit.
    pub actors: Vec<String>,
    /// (row, column, community). Those that fill most of the picture get a colour each, and a key.
    pub cells: Vec<(u32, u32, u64)>,
}

impl ActorTime {
    /// Names for columns that begin at these times, no more precise than they need to be.
    pub fn dates(times: &[Timestamp]) -> Vec<String> {
        let full: Vec<_> = times.iter().map(|time| time.to_string().replace('T', " ")).collect();
        let spare = ["-01-01 00:00:00Z", "-01 00:00:00Z", " 00:00:00Z", ":00Z"]
            .into_iter()
            .find(|end| full.iter().all(|text| text.ends_with(end)))
            .map_or(1, str::len);
        full.iter().map(|text| text[..text.len() - spare].to_owned()).collect()
    }
}

/// Rows of text and numbers, which the reader can sort and page through.
#[derive(Clone, Debug, Serialize)]
pub struct Table {
    /// The headings.
    pub columns: Vec<String>,
    /// The rows.
    pub rows: Vec<Vec<Cell>>,
    /// For each column, which value is marked, if any.
    best: Vec<Option<Best>>,
}

/// Which value of a column is its best.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Best {
    /// More is better.
    Highest,
    /// Less is better.
    Lowest,
}

impl Table {
    /// A table with these headings and rows.
    pub fn new(
        columns: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        let columns: Vec<_> = columns.into_iter().map(Into::into).collect();
        Self { best: vec![None; columns.len()], columns, rows: rows.into_iter().collect() }
    }

    /// Marks the best value in each column that has one of these headings.
    pub fn mark(mut self, best: Best, headings: &[impl AsRef<str>]) -> Self {
        for (column, mark) in self.columns.iter().zip(&mut self.best) {
            if headings.iter().any(|heading| heading.as_ref() == column) {
                *mark = Some(best);
            }
        }
        self
    }
}

/// One value in a [`Table`].
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Cell {
    /// Text, shown as it is.
    Text(String),
    /// A number, shown whole or with up to three decimals. NaN is shown as a dash.
    Number(f64),
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Option<f64>> for Cell {
    fn from(number: Option<f64>) -> Self {
        Self::Number(number.unwrap_or(f64::NAN))
    }
}

macro_rules! numbers {
    ($($kind:ty),*) => {$(
        impl From<$kind> for Cell {
            fn from(number: $kind) -> Self {
                Self::Number(number as f64)
            }
        }
    )*};
}
numbers!(f64, i32, u32, u64, usize);
