//! The demo, which needs no broker.

use std::io::Write;
use std::process::Command;

use crate::streams::teams;
use crate::support::{Process, eddyline, free_address, http_get};

/// The demo, run from outside the checkout.
fn demo(flags: &[&str]) -> Command {
    let mut command = eddyline();
    command.current_dir(std::env::temp_dir()).arg("demo").args(flags);
    command
}

fn kinds(output: &str) -> Vec<&str> {
    let kinds = output.lines().filter_map(|line| line.split_whitespace().nth(2));
    kinds.filter(|kind| ["merge", "split", "dissolve"].contains(kind)).collect()
}

#[test]
fn two_demos_at_once_both_tell_the_story() {
    // The first has the default ports, unless something else has.
    let mut staying = Process::start(&mut demo(&[]));
    staying.wait_for_output("Metrics are at");
    let mut exiting = Process::start(&mut demo(&["--exit"]));
    assert!(exiting.wait().success());
    assert_eq!(kinds(&exiting.output()), ["merge", "split", "dissolve"]);

    staying.wait_for_output("The page stays up");
    let output = staying.output();
    assert_eq!(kinds(&output), ["merge", "split", "dissolve"]);
    let page = output.lines().find_map(|line| line.strip_prefix("The page is at ")).unwrap();
    assert!(http_get(&format!("{page}api/events")).unwrap().1.contains("dissolve"));
    assert!(staying.stop().success());
}

#[test]
fn a_file_larger_than_the_cluster_keeps_is_played_whole() {
    let mut file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    let mut text = String::from("source,source_time,target\nno time,,a1\n");
    for record in teams(51, 500) {
        text += &format!("{},{},{}\n", record.source, record.time, record.targets[0]);
    }
    file.write_all(text.as_bytes()).unwrap();
    let addresses = ["--listen", &free_address(), "--metrics-listen", &free_address()];
    let mut command = demo(&["--exit", "--step", "1d"]);
    let mut process = Process::start(command.args(addresses).arg(file.path()));
    assert!(process.wait().success());
    let output = process.output();
    assert!(output.contains("skipped line 2") && output.contains("all 120000 records"), "{output}");
    assert_eq!(kinds(&output), ["merge", "dissolve"]);
}

#[test]
fn a_file_with_no_usable_row_fails() {
    let mut file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    file.write_all(b"source,source_time,target\nana,never,bo\n").unwrap();
    let mut process = Process::start(demo(&["--exit", "--step", "1d"]).arg(file.path()));
    assert!(!process.wait().success());
    assert!(process.output().contains("could be used"), "{}", process.output());
}
