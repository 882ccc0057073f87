//! A folder to run `feed` in, and small mails and feeds to give it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::eddyline;

/// One record that `feed` wrote.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Item {
    pub id: String,
    pub source: String,
    pub source_time: String,
    #[serde(default)]
    pub cites: Vec<String>,
    #[serde(default)]
    target: Value,
    pub feed: Option<String>,
    #[serde(default)]
    pub about: Value,
}

impl Item {
    pub fn targets(&self) -> Vec<&str> {
        let all = self.target.as_array().map_or(std::slice::from_ref(&self.target), Vec::as_slice);
        all.iter().filter_map(Value::as_str).collect()
    }
}

/// The records among these lines.
pub fn items(output: &str) -> Vec<Item> {
    let lines =
        output.split_inclusive('\n').filter(|line| line.starts_with('{') && line.ends_with('\n'));
    lines.map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn ids(items: &[Item]) -> Vec<&str> {
    items.iter().map(|item| item.id.as_str()).collect()
}

pub fn sources(items: &[Item]) -> Vec<&str> {
    items.iter().map(|item| item.source.as_str()).collect()
}

/// What a command that succeeded wrote.
pub struct Run {
    pub items: Vec<Item>,
    pub stdout: String,
    pub log: String,
}

pub fn succeed(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let [stdout, log] = [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{log}");
    Run { items: items(&stdout), stdout, log }
}

/// The log of a command that must fail, and write no record.
pub fn fail(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0), "{log}");
    log
}

pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// `eddyline` with these words, at home in this folder.
    pub fn command(&self, words: &str) -> Command {
        let mut command = eddyline();
        command.args(words.split_whitespace()).current_dir(self.0.path());
        command.env("HOME", self.0.path()).env_remove("XDG_STATE_HOME").env("NO_PROXY", "*");
        command
    }

    /// Runs `feed WORDS --stdout`.
    pub fn feed(&self, words: &str) -> Run {
        succeed(&mut self.command(&format!("feed {words} --stdout")))
    }

    /// The log of `feed WORDS --stdout`, which must fail.
    pub fn refusal(&self, words: &str) -> String {
        fail(&mut self.command(&format!("feed {words} --stdout")))
    }

    /// The summary of a replay of these records.
    pub fn replay(&self, records: &str, step: &str) -> Value {
        self.write("replayed.jsonl", records);
        succeed(&mut self.command(&format!("replay replayed.jsonl --step {step} --out out")));
        serde_json::from_slice(&fs::read(self.path("out/summary.json")).unwrap()).unwrap()
    }
}

/// The mail `<mN@x>`, written N minutes into 2 March 2026, with more header lines.
pub fn mail(number: u32, from: &str, more: &str) -> String {
    let date = format!("Mon, 2 Mar 2026 {:02}:{:02}:00 +0000", number / 60, number % 60);
    let more = more.lines().map(|line| format!("{line}\n")).collect::<String>();
    format!("From: {from}\nDate: {date}\nMessage-ID: <m{number}@x>\n{more}\nHello.\n")
}

pub fn mbox(mails: impl IntoIterator<Item = String>) -> String {
    mails
        .into_iter()
        .map(|mail| format!("From sender Tue Mar  3 00:00:00 2026\n{mail}\n"))
        .collect()
}

/// What `feed mail` makes of an mbox of these.
pub fn read(mails: impl IntoIterator<Item = String>) -> Run {
    Desk::new().write("in", mbox(mails)).feed("mail in")
}

/// A mail by each sender, numbered from `first`, each in answer to the one before.
pub fn thread(first: u32, senders: &[&str]) -> Vec<String> {
    let reply = |(n, from): (u32, &&str)| mail(n + 1, from, &format!("In-Reply-To: <m{n}@x>"));
    (first..).zip(senders).map(reply).collect()
}

/// A mail by each of so many people, numbered from 100. Their names are made of a few words.
pub fn crowd(people: u32) -> impl Iterator<Item = String> {
    let from = |n| format!("Given{} Family{} <p{n}@host{n}.example>", n % 25, n / 25);
    (0..people).map(move |n| mail(100 + n, &from(n), ""))
}

pub fn rss(home: &str, items: &[String]) -> String {
    format!(r#"<rss version="2.0"><channel><link>{home}</link>{}</channel></rss>"#, items.concat())
}

/// An RSS item of this day in March 2026, with more fields.
pub fn item(day: u32, fields: &str) -> String {
    format!("<item><pubDate>{day} Mar 2026 09:00:00 GMT</pubDate>{fields}</item>")
}

/// An item at `url` whose text has these links.
pub fn post(day: u32, url: &str, links: &[&str]) -> String {
    let text: String = links.iter().map(|link| format!(r#"<a href="{link}">see</a>"#)).collect();
    let text = format!("<description><![CDATA[{text}]]></description>");
    item(day, &format!("<title>Day {day}</title><link>{url}</link><guid>{url}</guid>{text}"))
}
