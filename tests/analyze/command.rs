//! `eddyline analyze`, run as a user would.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{eddyline, shared};

struct Run {
    out: TempDir,
    succeeded: bool,
    stderr: String,
}

impl Run {
    fn on_file(file: &Path, flags: &[&str]) -> Self {
        let out = TempDir::new().unwrap();
        let output = eddyline()
            .arg("analyze")
            .arg(file)
            .arg("--out")
            .arg(out.path())
            .args(flags)
            .output()
            .unwrap();
        Self {
            out,
            succeeded: output.status.success(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    fn on(text: &str, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join(if text.starts_with('{') { "in.jsonl" } else { "in.csv" });
        fs::write(&file, text).unwrap();
        Self::on_file(&file, flags)
    }

    #[track_caller]
    fn file(&self, name: &str) -> String {
        assert!(self.succeeded, "{}", self.stderr);
        fs::read_to_string(self.out.path().join(name)).unwrap()
    }

    #[track_caller]
    fn summary(&self) -> Value {
        serde_json::from_str(&self.file("summary.json")).unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, cause: &str) {
        assert!(!self.succeeded && self.stderr.contains(cause), "{}", self.stderr);
    }
}

const DAILY: &[&str] = &["--step", "1d"];

const CITATIONS: &str = "source,source_time,target,target_time
ana,2026-01-01T10:00:00Z,bo,
ana,2026-01-02T09:00:00Z,ana,2026-01-01T10:00:00Z
ana,2026-01-02T09:00:00Z,bo,2026-01-01T08:00:00Z
ana,2026-01-03T09:00:00Z,cy,
";

#[test]
fn it_writes_the_files_of_the_contract() {
    let run = Run::on(CITATIONS, DAILY);
    assert_eq!(
        run.file("nodes.csv"),
        "actor,time,community\nbo,1767225600,1\ncy,1767398400,2\n\
         ana,1767225600,1\nana,1767312000,1\nana,1767398400,2\n"
    );
    let third = 1.0 / 3.0;
    assert_eq!(
        run.file("communities.csv"),
        format!(
            "community,z,temporal_nodes,na,sc,hi\n1,2,3,{},{third},0\n2,2,2,0,0,0\n",
            1.0 - 2.0 * third
        )
    );
    assert_eq!(
        run.file("actors.csv"),
        format!(
            "actor,lifetime,membership,multiplicity,toggle\nbo,1,1,1,0\ncy,1,1,1,0\nana,3,2,{},0.5\n",
            2.0 * third
        )
    );
    let summary = run.summary();
    let figures =
        ["temporal_nodes", "distinct_links", "communities", "modularity"].map(|key| &summary[key]);
    assert_eq!(json!(figures), json!([5, 4, 2, 0.375]));
    assert!(run.file("report.html").contains("NA against SC"));
}

#[test]
fn links_with_no_target_time_get_the_reason_and_coupling_makes_their_communities_last() {
    let mut text = String::from("source,source_time,target,weight\n");
    for (day, group) in (1..=3).flat_map(|day| ["a", "b", "c"].map(|group| (day, group))) {
        let link = |(x, y)| format!("{group}{x},2026-01-0{day},{group}{y},0.25\n");
        text.extend([(1, 2), (2, 3), (3, 1)].map(link));
    }
    let plain = Run::on(&text, DAILY);
    assert_eq!(plain.summary()["communities"], 9);
    for said in [&plain.stderr, &plain.file("report.html")] {
        assert!(said.contains("0 of 27 links join two steps") && said.contains("Add --couple"));
    }

    // Each group is one community, whose ties to itself are no links and no self-citations.
    for more in [&["--couple"][..], &["--couple", "--weighted"]] {
        let coupled = Run::on(&text, &[DAILY, more].concat());
        let rows = (1..=3).map(|number| format!("{number},3,9,{},0,1\n", 1.0 - 3.0 / 9.0));
        assert!(coupled.file("communities.csv").ends_with(&String::from_iter(rows)));
        assert_eq!(coupled.summary()["distinct_links"], 27);
        assert!(!coupled.stderr.contains("warning"), "{}", coupled.stderr);
    }
    for (text, step) in [(CITATIONS, "1d"), (&text, "1y")] {
        assert!(!Run::on(text, &["--step", step]).file("report.html").contains("--couple"));
    }
    Run::on(&text, &["--couple", "--labels"]).assert_refused("cannot be used with");
}

#[test]
fn items_in_any_order_give_what_their_links_give() {
    let items = r#"{"id": "4", "source": "ana", "source_time": "2026-01-03", "target": "cy"}
{"id": "3", "source": "ana", "source_time": "2026-01-02", "cites": ["1", "2", "lost"]}
{"id": "2", "source": "eve", "source_time": "2026-01-02", "cites": ["1"]}
{"id": "2", "source": "ana", "source_time": "2026-01-01T10:00:00Z", "cites": ["1"]}
{"id": "1", "source": "bo", "source_time": "2026-01-01T08:00:00Z"}
"#;
    let (items, links) = (Run::on(items, DAILY), Run::on(CITATIONS, DAILY));
    for name in ["nodes.csv", "communities.csv", "actors.csv"] {
        assert_eq!(items.file(name), links.file(name));
    }
    assert_eq!(
        json!([items.summary()["duplicates"], items.summary()["unresolved"]]),
        json!([1, 1])
    );
}

#[test]
fn a_later_user_of_a_resource_links_to_the_earlier_ones() {
    let uses = "source,source_time,resource\nc,2026-01-03,r\na,2026-01-01,r\nb,2026-01-02,r\nd,2026-01-02,other\n";
    let run = Run::on(uses, DAILY);
    assert_eq!(
        run.file("nodes.csv"),
        "actor,time,community\na,1767225600,1\nb,1767312000,1\nc,1767398400,1\n"
    );
    assert_eq!(run.summary()["distinct_links"], 3);
}

#[test]
fn labels_stand_in_for_time_and_have_no_order() {
    let calls = "source,source_time,target,target_time\na,Oslo,b,Rome\nb,Rome,c,Oslo\na,Lima,d,\n";
    let run = Run::on(calls, &["--labels"]);
    assert_eq!(
        run.file("nodes.csv"),
        "actor,time,community\na,Oslo,1\na,Lima,2\nb,Rome,1\nc,Oslo,1\nd,Lima,2\n"
    );
    assert!(run.file("actors.csv").contains("\na,2,2,1,\n"));
}

#[test]
fn repair_brings_slices_of_time_back_to_the_truth() {
    let days = (1..=4).map(|day| format!("a,2026-01-0{day},b\nc,2026-01-0{day},d\n"));
    let text = format!("source,source_time,target\n{}", String::from_iter(days));
    let truth = tempfile::NamedTempFile::new().unwrap();
    fs::write(&truth, "node,group\na,x\nb,x\nc,y\nd,y\n").unwrap();
    let flags = ["--step=1d", "--truth", truth.path().to_str().unwrap(), "--repair"];
    let figures = |flags| {
        let summary = Run::on(&text, flags).summary();
        json!([summary["communities"], summary["merges"], summary["dissimilarity"]])
    };
    assert_eq!(figures(&flags[..3]), json!([8, 0, 48.0 / 120.0]));
    assert_eq!(figures(&flags), json!([2, 6, 0.0]));
    Run::on(CITATIONS, &flags).assert_refused("the truth names none of the actors");
}

#[test]
fn cpm_lists_a_node_once_for_each_community() {
    let pairs = ["ab", "ac", "bc", "cd", "ce", "de", "ef"]
        .map(|pair| format!("{},0,{}\n", &pair[..1], &pair[1..]));
    let text = format!("source,source_time,target\n{}", pairs.concat());
    let run = Run::on(&text, &["--step=1d", "--algorithm=cpm", "--clique-size=3"]);
    assert_eq!(
        run.file("nodes.csv"),
        "actor,time,community\na,0,1\nb,0,1\nc,0,1\nc,0,2\nd,0,2\ne,0,2\nf,0,\n"
    );
    assert_eq!(run.summary()["modularity"], Value::Null);
}

#[test]
fn names_stay_text() {
    let names = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "-7", "</script><script>alert(1)</script>"];
    let record = json!({"source": "a", "source_time": "2026-01-01", "target": names});
    let run = Run::on(&record.to_string(), DAILY);
    for file in [run.file("nodes.csv"), run.file("actors.csv")] {
        let cells = Vec::from_iter(file.lines().skip(1).filter_map(|line| line.split(',').next()));
        assert_eq!(cells, ["a", "-7", "'+1+1", "'-1+1", "'=1+1", "'@SUM(A1)", names[5]]);
    }
    let report = run.file("report.html");
    assert!(report.contains("alert(1)") && !report.contains("<script>alert"));
}

#[test]
fn a_bad_row_is_named_and_kept() {
    let run = Run::on(&format!("{CITATIONS}dee,never,ana,\n"), DAILY);
    assert_eq!(run.file("nodes.csv"), Run::on(CITATIONS, DAILY).file("nodes.csv"));
    assert!(run.stderr.contains("line 6"), "{}", run.stderr);
    assert!(run.file("rejected.jsonl").contains("dee,never,ana"));
}

#[test]
fn feeds_are_never_mixed() {
    let text = "source,source_time,target,feed\na,2026-01-01,b,mail\na,2026-01-01,c,blogs\n";
    Run::on(text, DAILY).assert_refused("pick one with --feed");
    Run::on(text, &["--step=1d", "--feed=chat"])
        .assert_refused(r#"no record is in the feed "chat""#);
    let blogs = Run::on(text, &["--step=1d", "--feed=blogs"]);
    assert_eq!(blogs.file("nodes.csv"), "actor,time,community\na,1767225600,1\nc,1767225600,1\n");
}

#[test]
fn a_file_that_gives_no_graph_is_refused() {
    Run::on(r#"{"source": "a", "source_time": 0, "id": "1"}"#, DAILY)
        .assert_refused("has no links");
    Run::on("source,source_time,target\na,0,a\n", DAILY).assert_refused("to itself");
}

#[test]
fn the_acl_anthology_has_the_known_size_and_igraphs_modularity() {
    let Some(file) = shared("aan-authors.csv.gz") else { return };
    let summary = Run::on_file(&file, &["--step=1y"]).summary();
    assert_eq!(
        json!([summary["temporal_nodes"], summary["distinct_links"]]),
        json!([26_992, 495_855])
    );
    // The best of three runs of igraph's Louvain.
    assert!(summary["modularity"].as_f64().unwrap() > 0.5369, "{summary}");
}
