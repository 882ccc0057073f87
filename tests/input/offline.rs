//! What `replay`, `analyze` and `compare` have in common.

use std::fs::{self, File};
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{Link, START, csv, story};
use crate::support::eddyline;

const COMMANDS: [&str; 3] = ["replay", "analyze", "compare"];

fn in_folder(folder: &TempDir, words: &str) -> Command {
    let mut command = eddyline();
    command.current_dir(folder).args(words.split_whitespace());
    command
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
