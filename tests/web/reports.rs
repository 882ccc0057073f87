//! Reports made of figures.

use eddyline::model::Timestamp;
use eddyline::report::{ActorTime, Axis, Bars, Chart, Figure, Heatmap, Report, Series, Table};
use tempfile::TempDir;

use crate::browser::Browser;

const MARKUP: &str = "</script><b>\u{1}x";

fn every_figure() -> Report {
    let words = |words: &[&str]| words.iter().map(ToString::to_string).collect::<Vec<_>>();
    let chart = Chart::new(Axis::linear("NA").between(0.0, 1.0), Axis::log("count"))
        .series(Series::dots(MARKUP, [(0.1, 1.0), (0.5, 90.0), (0.6, 0.0), (f64::NAN, 2.0)]))
        .series(Series::histogram("all", [0.0, 0.1, 1.0, 7.0], (0.0, 1.0), 4))
        .series(Series::dashed("fit", [(0.0, 5.0), (1.0, 50.0)]))
        .rule(0.3, "threshold");
    let bars = Bars {
        label: "events".into(),
        groups: words(&["CPM", "Infomap"]),
        series: vec![("Greene".into(), vec![3.0, f64::NAN]), (MARKUP.into(), vec![1.0, 2.0])],
    };
    let heatmap = Heatmap {
        x_label: "step".into(),
        y_label: "tracker".into(),
        columns: words(&["1", "2"]),
        rows: words(&[MARKUP]),
        values: vec![vec![0.125, f64::NAN]],
        domain: [0.0, 1.0],
    };
    let picture = ActorTime {
        columns: ActorTime::dates(&[0, 31_536_000].map(Timestamp::from_seconds)),
        actors: words(&["ana", MARKUP]),
        cells: vec![(0, 0, 5), (0, 1, 5), (1, 1, 6)],
    };
    let rows = (1..=30).map(|size| vec![MARKUP.into(), size.into()]);
    let mut report = Report::new(MARKUP, MARKUP);
    report.fact("Links", 12_345).section(MARKUP).note(MARKUP);
    report.figure(Figure::new("Chart", chart)).figure(Figure::new("Bars", bars));
    report.figure(Figure::new("Heatmap", heatmap)).figure(Figure::new("Picture", picture));
    report.figure(Figure::new("Empty", Chart::new(Axis::time(), Axis::log("count"))));
    report.figure(Figure::new("Table", Table::new(["name", "size"], rows)));
    report
}

#[test]
fn every_kind_of_figure_is_drawn_offline_and_saves_as_svg() {
    let dir = TempDir::new().unwrap();
    let path = dir.path().join("report.html");
    every_figure().write(&path).unwrap();
    let browser = Browser::start();
    browser.open_file(&path);
    browser.see_count(".figure > svg", 5);
    browser.see("h1", MARKUP);
    browser.see(".tile", "12,345");
    browser.see_count("[aria-label=Chart] .dots circle", 2);
    browser.see_count("[aria-label=Bars] rect[data-tip]", 3);
    browser.see("[aria-label=Heatmap]", "0.125");
    browser.see("[aria-label=Picture]", "1971");
    browser.see("[aria-label=Empty]", "No data");
    assert_eq!(browser.texts("b, svg [d*=NaN], svg [x=NaN], svg [y=NaN]"), [""; 0]);
    assert_eq!(browser.evaluate("performance.getEntriesByType('resource').length"), 0);

    browser.click("th button", "size");
    browser.click("[aria-label='Next page']", "");
    browser.see(".pager", "21–30 of 30");
    assert_eq!(browser.texts("td.number")[0], "10");

    browser.click("[aria-label=Chart] [aria-label='Save as SVG']", "");
    browser.open_file(&browser.download("chart.svg"));
    browser.see("text", "threshold");
    assert_eq!(browser.texts("parsererror"), [""; 0]);
    let fill = browser.evaluate("getComputedStyle(document.querySelector('circle')).fill");
    assert_eq!(fill, "rgb(0, 114, 178)");
}
