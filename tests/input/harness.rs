//! Streams and runs that several tests share.

use std::fs;
use std::path::Path;
use std::process::{Output, Stdio};

use eddyline::files::replay::Summary;
use eddyline::model::{Reason, Timestamp};
use eddyline::wire::Rejected;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use tempfile::TempDir;

use crate::support;

/// A midnight in November 2023.
pub const START: i64 = 1_700_006_400;
pub const DAY: i64 = 86_400;

pub fn at(text: &str) -> Timestamp {
    text.parse::<jiff::Timestamp>().unwrap().into()
}

#[derive(Clone, Debug)]
pub struct Link {
    pub source: String,
    pub time: i64,
    pub target: String,
}

impl Link {
    pub fn new(source: &str, time: i64, target: &str) -> Self {
        Self { source: source.into(), time, target: target.into() }
    }

    pub fn json(&self) -> String {
        let Self { source, time, target } = self;
        format!(r#"{{"source":"{source}","source_time":{time},"target":"{target}"}}"#)
    }
}

/// Thirty days of six groups of twelve, in time order. The first two merge on day 15.
pub fn story(seed: u64) -> Vec<Link> {
    let mut rng = Pcg64::seed_from_u64(seed);
    let link = |n: i64| {
        let (day, source) = (n / 240, rng.random_range(0..72));
        let group = source / 12 * 12;
        let peers = if day >= 15 && group < 24 { 0..24 } else { group..group + 12 };
        let target = rng.random_range(peers);
        // Links come in threes with one time, so that a sort which is not stable shows.
        Link::new(&format!("a{source}"), START + n / 3 * (DAY / 80), &format!("a{target}"))
    };
    (0..30 * 240).map(link).collect()
}

pub fn json_lines(links: &[Link]) -> String {
    links.iter().map(|link| link.json() + "\n").collect()
}

pub fn csv(links: &[Link]) -> String {
    let rows = links.iter().map(|link| format!("{},{},{}\n", link.source, link.time, link.target));
    rows.fold("source,source_time,target\n".into(), |all, row| all + &row)
}

/// A finished `eddyline replay`.
pub struct Replay {
    folder: TempDir,
    pub process: Output,
}

impl Replay {
    /// Replays `content` at a step of a day, and expects success.
    pub fn daily(content: impl AsRef<[u8]>) -> Self {
        Self::of(content, &["--step", "1d"]).succeeded()
    }

    pub fn of(content: impl AsRef<[u8]>, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("stream");
        fs::write(&path, content).unwrap();
        Self::of_file(&path, flags, Stdio::null())
    }

    pub fn of_file(path: &Path, flags: &[&str], stdin: Stdio) -> Self {
        let folder = TempDir::new().unwrap();
        let mut command = support::eddyline();
        command.arg("replay").arg(path).args(flags).arg("--out").arg(folder.path()).stdin(stdin);
        Self { process: command.output().unwrap(), folder }
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.process.status.success(), "{}", self.stderr());
        self
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.process.stdout).into()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.process.stderr).into()
    }

    pub fn file(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    /// All that the engines said.
    pub fn findings(&self) -> String {
        ["events.jsonl", "communities.jsonl", "memberships.jsonl"].map(|n| self.file(n)).concat()
    }

    /// Asserts that the engines saw the same links and said the same things as in `other`.
    #[track_caller]
    pub fn assert_agrees_with(&self, other: &Self) {
        let [ours, theirs] = [self, other].map(Self::summary);
        assert_eq!((ours.links, ours.steps), (theirs.links, theirs.steps));
        assert!(!self.file("memberships.jsonl").is_empty(), "nothing was found to compare");
        assert!(self.findings() == other.findings(), "the findings differ");
    }

    pub fn summary(&self) -> Summary {
        serde_json::from_str(&self.file("summary.json")).unwrap()
    }

    pub fn rejected(&self) -> Vec<Rejected> {
        self.file("rejected.jsonl")
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn reasons(&self) -> Vec<Reason> {
        self.rejected().iter().map(|rejected| rejected.reason).collect()
    }
}
