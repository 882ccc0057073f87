//! What `replay`, `analyze` and `compare` have in common.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{Link, START, csv, story};
use crate::support::{eddyline, gzip};

const COMMANDS: [&str; 3] = ["replay", "analyze", "compare"];

fn in_folder(folder: &TempDir, words: &str) -> Command {
    let mut command = eddyline();
    command.current_dir(folder).args(words.split_whitespace());
    command
}

/// Whether the command succeeded, and what it complained of.
fn attempt(folder: &TempDir, words: &str) -> (bool, String) {
    let output = in_folder(folder, words).output().unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

/// Every file under `folder`.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let file = |path: PathBuf| [(path.clone(), fs::read(path).unwrap())].into();
    paths.flat_map(|path| if path.is_dir() { contents(&path) } else { file(path) }).collect()
}

#[test]
fn the_step_comes_from_a_flag_a_variable_the_settings_or_else_the_data() {
    let folder = TempDir::new().unwrap();
    let hourly = |link: Link| Link { time: START + (link.time - START) / 24, ..link };
    let links: Vec<_> = story(9).into_iter().map(hourly).collect();
    fs::write(folder.path().join("in.csv"), csv(&links)).unwrap();
    fs::write(folder.path().join("day.toml"), "engine.step = '1d'").unwrap();
    fs::write(folder.path().join("silent.toml"), "engine.window = 9").unwrap();
    for command in COMMANDS {
        let step = |flags: &str, variable: Option<&str>| {
            let words = format!("{command} in.csv --out {command} {flags}");
            let variable = variable.map(|step| ("EDDYLINE_STEP", step));
            let output = in_folder(&folder, &words).envs(variable).output().unwrap();
            let stderr = String::from_utf8(output.stderr).unwrap();
            assert!(output.status.success(), "{words}: {stderr}");
            let summary = fs::read(folder.path().join(command).join("summary.json")).unwrap();
            let summary: serde_json::Value = serde_json::from_slice(&summary).unwrap();
            let step = summary.get("step").unwrap_or(&summary["input"]["step"]);
            (step.as_str().unwrap().to_owned(), stderr.contains("Chose a step"))
        };
        assert_eq!(step("--step 3h", Some("6h")), ("3h".into(), false), "{command}");
        assert_eq!(step("--config day.toml", Some("6h")), ("6h".into(), false), "{command}");
        assert_eq!(step("--config day.toml", None), ("1d".into(), false), "{command}");
        assert_eq!(step("--config silent.toml", None), ("1h".into(), true), "{command}");
    }
}

#[test]
fn no_output_replaces_an_input_under_any_name() {
    let text = csv(&story(1));
    for command in COMMANDS {
        let folder = TempDir::new().unwrap();
        let input = folder.path().join("in.csv");
        fs::write(&input, &text).unwrap();
        let words = format!("{command} in.csv --step 1d --out clean");
        assert!(in_folder(&folder, &words).output().unwrap().status.success(), "{words}");
        let written = fs::read_dir(folder.path().join("clean")).unwrap().map(Result::unwrap);
        for name in written.filter(|entry| entry.path().is_file()).map(|entry| entry.file_name()) {
            let output = folder.path().join(&name);
            fs::hard_link(&input, &output).unwrap();
            for file in [name.to_str().unwrap(), "in.csv", "-"] {
                let mut run = in_folder(&folder, &format!("{command} {file} --out ."));
                let ended = run.stdin(File::open(&input).unwrap()).output().unwrap();
                let refused = String::from_utf8_lossy(&ended.stderr).contains("would overwrite");
                assert!(refused && !ended.status.success(), "{command} {file} wrote {name:?}");
                assert_eq!(fs::read_to_string(&output).unwrap(), text);
            }
            fs::remove_file(output).unwrap();
        }
    }
}

#[test]
fn a_failed_run_says_why_and_leaves_the_earlier_results() {
    let (folder, text) = (TempDir::new().unwrap(), csv(&story(2)));
    let zipped = gzip(text.repeat(4));
    fs::write(folder.path().join("good"), &text).unwrap();
    let faults: [(&[u8], &[&str]); 4] = [
        (&zipped[..zipped.len() - 100], &["the file is cut short"]),
        (b"source,source_time,target\nJos\xe9,1700000000,bo\n", &["not UTF-8", "--encoding"]),
        (b"Mail\nSource;date\n", &["`source_time`", "\"Mail\"", "--columns"]),
        (b"from,date\n", &["a source, a target and a time", "[input.fields]"]),
    ];
    for command in COMMANDS {
        let run = |file| attempt(&folder, &format!("{command} {file} --step 1d --out {command}"));
        assert!(run("good").0);
        let earlier = contents(&folder.path().join(command));
        for (bytes, causes) in faults {
            fs::write(folder.path().join("bad"), bytes).unwrap();
            let (succeeded, said) = run("bad");
            assert!(!succeeded && causes.iter().all(|cause| said.contains(cause)), "{said}");
            assert!(contents(&folder.path().join(command)) == earlier, "{command}: {said}");
        }
    }
}

#[test]
fn compare_removes_its_stale_outputs_but_no_input() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("in.csv"), csv(&story(3))).unwrap();
    fs::write(folder.path().join("own.comm"), "a b c\n").unwrap();
    let left_by = |words: &str| {
        let (succeeded, said) = attempt(&folder, &format!("compare --out out {words}"));
        assert!(succeeded, "{said}");
        let files = contents(&folder.path().join("out"));
        ["timeline", "comm"]
            .map(|end| files.keys().filter(|f| f.extension().unwrap() == end).count())
    };
    assert_eq!(left_by("in.csv --step 1d"), [6, 30]);
    assert_eq!(left_by("--tracker asur --communities out/steps/001.comm own.comm"), [1, 30]);
    assert_eq!(left_by("in.csv --step 2d --tracker greene,gliwa"), [2, 15]);
    assert_eq!(left_by("--tracker asur --communities own.comm own.comm"), [1, 0]);
}

#[test]
fn compare_refuses_files_without_a_community() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("empty.comm"), "\n").unwrap();
    let (succeeded, said) =
        attempt(&folder, "compare --out out --communities empty.comm empty.comm");
    assert!(!succeeded && said.contains("none of the files has a community"), "{said}");
}
