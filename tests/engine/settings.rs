//! The settings file.

use std::path::Path;

use eddyline::config::Config;
use eddyline::model::Span;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/config/eddyline.toml");

fn load(text: &str) -> anyhow::Result<Config> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, text)?;
    Config::load(Some(file.path()))
}

#[test]
fn the_example_shows_the_defaults() {
    let example = Config::load(Some(Path::new(EXAMPLE))).unwrap();
    assert_eq!(format!("{example:#?}"), format!("{:#?}", Config::default()));
}

#[test]
fn the_example_is_valid_with_its_optional_keys_too() {
    let is_setting = |line: &&str| {
        line.starts_with('[') || line.split_once(" = ").is_some_and(|(key, _)| !key.contains(' '))
    };
    let text = std::fs::read_to_string(EXAMPLE).unwrap();
    let lines: Vec<_> = text
        .lines()
        .map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line))
        .collect();
    assert_eq!(load(&lines.join("\n")).unwrap().step(), Some(Span::DAY));
}

#[test]
fn an_unknown_key_is_named_with_its_line() {
    let error = load("[engine]\nwindow = 8\nwindwo = 9\n").unwrap_err().to_string();
    assert!(error.contains("line 3") && error.contains("windwo"), "{error}");
}

#[test]
fn an_error_does_not_repeat_a_secret() {
    for text in [
        "[web]\ntoken = \"s3cret\"",
        "[web]\ntoken = s3cret",
        "[web]\ntoken = { value = \"s3cret\" }",
    ] {
        let error = format!("{:#}", load(text).unwrap_err());
        assert!(error.contains("line 2") && !error.contains("s3cret"), "{error}");
    }
}
