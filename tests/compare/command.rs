//! `eddyline compare` and `eddyline synth`, as a user runs them.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{eddyline, shared};

const TRACKERS: [&str; 6] = ["asur", "greene", "takaffoli", "brodka", "gliwa", "tajeuna"];

/// A run of the command, with its own output folder.
struct Run {
    folder: TempDir,
    succeeded: bool,
    stderr: String,
}

impl Run {
    fn attempt(words: &str, files: &[impl AsRef<OsStr>]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut command = eddyline();
        let output = command.args(words.split(' ')).args(files).arg("--out").arg(folder.path());
        let output = output.output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        Self { folder, succeeded: output.status.success(), stderr }
    }

    #[track_caller]
    fn new(words: &str, files: &[impl AsRef<OsStr>]) -> Self {
        let run = Self::attempt(words, files);
        assert!(run.succeeded, "{}", run.stderr);
        run
    }

    #[track_caller]
    fn synth(words: &str) -> Self {
        Self::new("synth", &Vec::from_iter(words.split(' ')))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn summary(&self) -> Value {
        serde_json::from_str(&self.text("summary.json")).unwrap()
    }
}

fn comm_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.filter(|path| path.extension() == Some("comm".as_ref())).collect();
    files.sort();
    files
}

/// The folder and the snapshots of one of Greene's benchmarks.
pub fn greene_files(name: &str) -> Option<(PathBuf, Vec<PathBuf>)> {
    let folder = shared("greene")?.join(name);
    Some((folder.clone(), comm_files(&folder)))
}

fn write_snapshots(texts: &[&str]) -> (TempDir, Vec<PathBuf>) {
    let folder = tempfile::tempdir().unwrap();
    for (step, text) in texts.iter().enumerate() {
        fs::write(folder.path().join(format!("{step}.comm")), text).unwrap();
    }
    let files = comm_files(folder.path());
    (folder, files)
}

#[test]
fn greenes_timelines_equal_those_of_his_tool_byte_for_byte() {
    let benchmarks = ["birthdeath", "expand", "hide", "mergesplit"].into_iter().flat_map(|name| {
        ["0.1", "0.3", "0.5"].map(|theta| (name, theta, format!("tracker-t{theta}.timeline")))
    });
    let samples = ["0.1", "0.3"].map(|theta| ("sample", theta, "sample.timeline".into()));
    for (name, theta, expected) in benchmarks.chain(samples) {
        let Some((folder, files)) = greene_files(name) else { return };
        let words = format!("compare --tracker greene --threshold {theta} --communities");
        let found = Run::new(&words, &files).text("greene.timeline");
        assert!(found == fs::read_to_string(folder.join(expected)).unwrap(), "{name} at {theta}");
    }
}

#[test]
fn comm_files_give_events_and_a_summary() {
    let (_folder, files) = write_snapshots(&["a b c d\ne f g", "a b c d e f g", "a b c d\ne f g"]);
    let run = Run::new("compare --tracker GED --threshold 0.5/0.6 --communities", &files);
    assert_eq!(
        run.text("events.csv"),
        "tracker,step,time,event,before,after,size_before,size_after\n\
         brodka,2,,merging,1=1 1=2,2=1,7,7\n\
         brodka,3,,splitting,2=1,3=1 3=2,7,7\n"
    );
    let brodka = &run.summary()["trackers"]["brodka"];
    assert_eq!(brodka["thresholds"], json!([0.5, 0.6]));
    assert_eq!([&brodka["quantity"], &brodka["timelines"]], [2, 4]);
    assert_eq!(brodka["apnp"], 0.75);
    assert!(!run.path("greene.timeline").exists());

    let capped = Run::new("compare --max-timelines 3 --communities", &files);
    assert_eq!(capped.text("greene.timeline"), "M1:1=1,2=1,3=1\nM2:1=2,2=1,3=1\n");
    assert!(capped.stderr.contains("greene has over 3 timelines"), "{}", capped.stderr);
    assert!(capped.stderr.contains("Jaccard keeps its default threshold"), "{}", capped.stderr);
}

#[test]
fn the_report_says_where_each_threshold_came_from() {
    let story = Run::synth("story");
    let rows = |threshold: &str| {
        let words = format!("compare --step 2d --tracker asur,greene --threshold {threshold}");
        let report = Run::new(&words, &[story.path("events.jsonl")]).text("report.html");
        let (_, rest) = report.split_once(r#""rows":[["Asur","#).unwrap();
        let cells = rest.split_once("]]").unwrap().0.split('"').map(String::from);
        Vec::from_iter(cells.filter(|cell| cell.starts_with(char::is_lowercase) && cell != "null"))
    };
    assert_eq!(rows("gaussian"), ["default", "fitted"]);
    assert_eq!(rows("0.3"), ["given", "given"]);
}

#[test]
fn with_nothing_to_track_one_sentence_says_why() {
    for (snapshots, why) in [(["a b", "a b"], "3 actors or more"), (["a b c", "d e f"], "share an")]
    {
        let (_folder, files) = write_snapshots(&snapshots);
        let run = Run::new("compare --communities", &files);
        assert!(run.stderr.lines().count() == 1 && run.stderr.contains(why), "{}", run.stderr);
        let report = run.text("report.html");
        assert!(report.contains(why) && report.contains(r#""blocks":[]"#));
        assert!(!run.text("summary.json").contains(r#""sampled": null"#));
    }
}

#[test]
fn a_stream_repeats_to_the_byte_and_its_snapshots_can_be_read_back() {
    let stream = Run::synth("planted --groups 6 --sizes 10 20 --steps 12 --rate 4");
    let run = || Run::new("compare --step 1d --detector cpm", &[stream.path("events.jsonl")]);
    let (first, second) = (run(), run());
    let timelines = TRACKERS.map(|tracker| format!("{tracker}.timeline"));
    let others = ["events.csv", "summary.json", "report.html", "steps/012.comm"];
    for name in timelines.iter().map(String::as_str).chain(others) {
        assert!(!first.text(name).is_empty() && first.text(name) == second.text(name), "{name}");
    }
    let again = Run::new("compare --communities", &comm_files(&first.path("steps")));
    // Bródka's tracker weighs actors by their links, which .comm files do not hold.
    for name in timelines.iter().filter(|name| !name.starts_with("brodka")) {
        assert_eq!(again.text(name), first.text(name), "{name}");
    }
}

#[test]
fn planted_truth_scores_the_six_beside_the_engine() {
    let story = Run::synth("story");
    let files = [story.path("truth.json"), story.path("events.jsonl")];
    let summary = Run::new("compare --step 2d --threshold 0.3 --truth", &files).summary();
    for tracker in TRACKERS {
        assert_eq!(summary["trackers"][tracker]["score"]["planted"], 4, "{tracker}");
    }
    assert_eq!(summary["trackers"]["greene"]["score"]["found"], 4);
    assert_eq!(summary["engine_score"]["f1"], 1.0);
}

#[test]
fn what_cannot_be_done_is_refused_with_the_reason() {
    let (_folder, files) = write_snapshots(&["1 2 3", "Members\n1 2 3"]);
    let refusals = [
        (Run::attempt("compare --communities", &files[..1]), "two snapshots"),
        (Run::attempt("compare --communities", &files), "1.comm: line 1 has words"),
        (Run::attempt("compare --communities", &["absent.comm"]), "absent.comm"),
        (Run::attempt("compare --threshold 30 --communities", &files), "from 0 to 1"),
        (Run::attempt("compare --growth 10 --communities", &files), "--growth"),
        (Run::attempt("synth planted --inside", &["NaN"]), "`inside`"),
        (Run::attempt("synth planted --groups", &["4000000000"]), "10 million"),
        (Run::attempt("synth sweep --members", &["1"]), "`members`"),
    ];
    for (run, reason) in refusals {
        assert!(!run.succeeded && run.stderr.contains(reason), "{reason}: {}", run.stderr);
    }
}

#[test]
fn the_sweep_nears_the_planted_groups_as_p_rises() {
    let sweep = Run::synth("sweep --points 5 --runs 5 --degree 4");
    let mut table = csv::Reader::from_path(sweep.path("sweep.csv")).unwrap();
    let rows: Vec<[f64; 7]> = table.deserialize().map(Result::unwrap).collect();
    let [p, communities, z, _, _, _, dissimilarity] = rows[4];
    assert_eq!([p, communities, z, dissimilarity], [1.0, 4.0, 5.0, 0.0]);
    let (na, dissimilarity) = (3, 6);
    // As in the paper, the measures are flat until p is well above chance.
    assert!(rows[2..].is_sorted_by(|a, b| a[na] < b[na] && a[dissimilarity] > b[dissimilarity]));
}

#[test]
fn analyze_finds_the_groups_of_the_papers_generator() {
    let stream = Run::synth("citations -p 1 --degree 4");
    let files = [stream.path("groups.csv"), stream.path("events.jsonl")];
    let summary = Run::new("analyze --step 1d --truth", &files).summary();
    assert_eq!((&summary["communities"], &summary["dissimilarity"]), (&json!(4), &json!(0.0)));
}
