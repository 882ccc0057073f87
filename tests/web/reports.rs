//! Reports made of figures.

use std::fs;
use std::path::PathBuf;

use eddyline::model::Timestamp;
use eddyline::report::{
    ActorTime, Axis, Bars, Best, Chart, Figure, Heatmap, Report, Series, Table,
};
use tempfile::TempDir;

use crate::browser::Browser;
use crate::support::eddyline;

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
    let rows = [[0.5, 0.1], [0.9001, f64::NAN], [0.9, 0.25]].map(|row| row.map(Into::into).into());
    let scores = Table::new(["F1", "False"], rows);
    let scores = scores.mark(Best::Highest, &["F1"]).mark(Best::Lowest, &["False"]);
    report.figure(Figure::new("Scores", scores)).warnings([MARKUP.into()]);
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
    browser.see(".warnings", MARKUP);
    assert_eq!(browser.texts("td strong"), ["0.100", "0.900", "0.900"]);
    assert_eq!(browser.texts("b, svg [d*=NaN], svg [x=NaN], svg [y=NaN]"), [""; 0]);
    assert_eq!(browser.evaluate("performance.getEntriesByType('resource').length"), 0);

    browser.click("th button", "size");
    browser.click("[aria-label='Next page']", "");
    browser.see(".pager", "21–30 of 30");
    assert_eq!(browser.texts("td.number")[0], "10");

    // A figure is saved for paper, whatever the theme, and the page keeps its own.
    browser.evaluate("document.documentElement.dataset.theme = 'dark'");
    browser.click("[aria-label=Chart] [aria-label='Save as SVG']", "");
    assert_eq!(fills(&browser, ".dots circle")[0], "rgb(61, 143, 224)");
    browser.open_file(&browser.download("chart.svg"));
    browser.see("text", "threshold");
    assert_eq!(browser.texts("parsererror"), [""; 0]);
    assert_eq!(fills(&browser, "circle")[0], "rgb(0, 114, 178)");
    assert_eq!(fills(&browser, "rect")[0], "rgb(255, 255, 255)");
}

fn fills(browser: &Browser, selector: &str) -> Vec<String> {
    let all = format!("[...document.querySelectorAll({selector:?})]");
    serde_json::from_value(browser.evaluate(&format!("{all}.map(e => getComputedStyle(e).fill)")))
        .unwrap()
}

/// The report of a command on groups of these sizes. On each of three days, every member of a group
/// writes to every other.
fn report_of(folder: &TempDir, words: &str, sizes: impl IntoIterator<Item = u32>) -> PathBuf {
    let mut text = String::from("source,source_time,target\n");
    for (group, size) in sizes.into_iter().enumerate() {
        for (a, b) in (0..size).flat_map(|a| (0..a).map(move |b| (a, b))) {
            text.extend((1..=3).map(|day| format!("{group}-{a},2026-03-0{day},{group}-{b}\n")));
        }
    }
    fs::write(folder.path().join("in.csv"), text + "a,soon,b\n").unwrap();
    let mut command = eddyline();
    command
        .current_dir(folder)
        .args(words.split(' '))
        .args(["in.csv", "--step", "1d", "--out", "out"]);
    assert!(command.output().unwrap().status.success(), "{words}");
    folder.path().join("out/report.html")
}

/// Applies the rules for print on a narrow sheet, and gives how far each figure and table overflows
/// and how much each figure is shrunk. As in printing, no frame is drawn meanwhile.
const PRINT: &str = "(() => {
    for (const rule of document.styleSheets[0].cssRules) {
        if (rule.media?.mediaText === 'print') rule.media.mediaText = 'all';
    }
    document.body.style.width = '700px';
    dispatchEvent(new Event('beforeprint'));
    const all = (selector, measure) => [...document.querySelectorAll(selector)].map(measure);
    return [
        Math.max(...all('.figure, .scroll', e => e.scrollWidth - e.clientWidth)),
        Math.min(...all('.figure > svg', e => e.clientWidth / e.viewBox.baseVal.width)),
    ];
})()";

#[test]
fn the_reports_of_analyze_and_compare_can_be_read_without_the_papers() {
    let (folder, browser) = (TempDir::new().unwrap(), Browser::start());
    let explains = |terms: &[&str]| {
        let (listed, meanings) = (browser.texts(".terms dt"), browser.texts(".terms dd"));
        assert!(terms.iter().all(|&term| listed.contains(&term.into())), "{listed:?}");
        assert!(meanings.iter().all(|meaning| meaning.ends_with('.')), "{meanings:?}");
    };

    // Fourteen communities: twelve have a colour each, and the other two are grey.
    browser.open_file(&report_of(&folder, "analyze --couple", [4; 14]));
    let picture = "[aria-label='Actors by time'] .figure";
    browser.see(picture, "Community 12Others");
    browser.see(".title", "steps of 1 day");
    let mut key = fills(&browser, &format!("{picture} rect"));
    let drawn = fills(&browser, &format!("{picture} path"));
    assert_eq!((&drawn[..13], &drawn[13]), (&key[..], &key[12]));
    key.sort();
    key.dedup();
    assert_eq!(key.len(), 13);
    explains(&["NA", "SC", "HI"]);
    browser.see("th [data-tip^='Node activity']", "NA");
    // Every actor has the same lifetime, so there is one share, of 1.
    let ticks = browser.texts("[aria-label=Lifetime] .axis:first-of-type text");
    assert!(ticks.len() > 1 && ticks.iter().all(|tick| tick.parse::<f64>().unwrap() <= 1.0));
    let ticks = browser.texts("[aria-label='Lifetime against membership'] .axis text");
    assert!(ticks.len() > 1 && ticks.iter().all(|tick| tick.parse::<u32>().is_ok()), "{ticks:?}");
    let (overflow, scale): (u32, f64) = serde_json::from_value(browser.evaluate(PRINT)).unwrap();
    assert!(overflow == 0 && scale > 0.9, "{overflow}, {scale}");

    browser.open_file(&report_of(&folder, "compare", [4, 5]));
    browser.see(".warnings", "1 of 49 records could not be used");
    browser.see(".title", "snapshots of 1 day");
    browser.see("[aria-label=Trackers] td", "default");
    explains(&["APCC", "APNP"]);
    // All score 1, which has the last shade of the key, and so none is best.
    browser.see_count("[aria-label=APNP] .figure path", 1);
    let key = fills(&browser, "[aria-label=APNP] .figure rect");
    assert_eq!(fills(&browser, "[aria-label=APNP] .figure path"), key[key.len() - 1..]);
    assert_eq!(browser.texts("td strong"), [""; 0]);

    browser.open_file(&report_of(&folder, "compare", [2, 2]));
    browser.see(".warnings", "no snapshot has a community of 3 actors or more");
    assert_eq!(browser.texts(".panel"), [""; 0]);
}
