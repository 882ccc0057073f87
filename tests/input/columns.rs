//! Headers that others write, and edge lists that have none.

use std::fs;

use eddyline::model::{Reason, Record, Timestamp};

use crate::files::{collect, open_with, records_with, refusal};
use crate::harness::{Replay, at};
use crate::support::eddyline;

fn link(source: &'static str, seconds: i64, target: &'static str) -> Record<'static> {
    Record::link(source, Timestamp::from_seconds(seconds), target)
}

fn with_columns(columns: &str, content: &str) -> Vec<Record<'static>> {
    records_with(&format!("columns = '{columns}'"), content)
}

/// The first value of `--columns` in the refusal of a file.
fn suggestion(content: &str) -> String {
    let message = refusal(content);
    message.split_once("--columns ").unwrap().1.split([' ', ';']).next().unwrap().into()
}

#[test]
fn usual_headers_need_no_setting() {
    for table in [
        "from,to,date\na,b,1700000000",
        "Mail from Ana to Bo by date\n\nSender;Subject;Recipients;Sent At\na;x;b;1700000000",
        "ts\tsrc_id\tdst_id\n1700000000\ta\tb",
        "# A graph\n# ToNodeId\tFromNodeId\tTime\nb\ta\t1700000000\n# The end",
        "t i j Ci Cj\n1700000000 a b 3B 3A",
        "#source,#target,#rating,#timestamp\na,b,-4,1700000000",
        "Source,Target,Type,Label,timeset,Date\na,b,Directed,,,1700000000",
        "source,source_time,to\na,1700000000,b",
        "source,source_time,target,from,to,date\na,1700000000,b,x,y,5",
    ] {
        assert_eq!(records_with("", table), [link("a", 1_700_000_000, "b")], "{table}");
    }
    let mapped = records_with("fields.source = 'who'", "from,who,to,date\nx,a,b,5");
    assert_eq!(mapped, [link("a", 5, "b")]);
}

#[test]
fn copies_are_targets_or_else_are_pointed_out() {
    let mail = &records_with("", "From,To,Cc,Bcc,Date\na,b; c,d,,5")[0];
    assert_eq!(mail.targets.as_slice(), ["b", "c", "d"]);
    let run = Replay::daily("source,source_time,target,cc\na,5,b,c");
    assert_eq!(run.summary().links, 1);
    assert!(run.stderr().contains("--columns source,source_time,target,target"));
}

#[test]
fn two_columns_for_one_field_are_named_and_either_way_out_works() {
    let table = "from,to,date,time\na,b,2026-03-02,09:15";
    let message = refusal(table);
    assert!(message.contains("`date` and `time` could both be `source_time`"), "{message}");
    assert_eq!(with_columns(&suggestion(table), table)[0].time, at("2026-03-02T00:00:00Z"));
    let both = message.rsplit(' ').next().unwrap();
    assert_eq!(with_columns(both, table)[0].time, at("2026-03-02T09:15:00Z"));
    assert!(refusal("source,from,to,date\ninbox,a,b,5").contains("`source` and `from`"));
}

#[test]
fn an_edge_list_is_read_under_the_columns_that_its_refusal_suggests() {
    let clean = [link("1", 1_700_000_020, "2"), link("2", 1_700_000_040, "3")];
    for (list, columns) in [
        (
            "# Mail from u to v by time\n# SRC DST UNIXTS\n1 2 T20\n#end\n2 3 T40\n",
            "source,target,source_time",
        ),
        ("# DST SRC UNIXTS\n2 1 T20\n3 2 T40", "target,source,source_time"),
        (
            "% asym positive\n% 2 3 3\n1 2  1\tT20 \n2\t3 1 T40 \n",
            "source,target,weight,source_time",
        ),
        ("1,2,4,T20\n2,3,-1,T40\n", "source,target,-,source_time"),
        ("T20\t1\t2\t3B\t3A\r\nT40\t2\t3\t3A\t3A\r\n", "source_time,source,target,-,-"),
        ("\"1\" \"2\" T20\n\n\"2\" \"3\" T40\n", "source,target,source_time"),
        ("Post\nvon;an;Datum\n1;2;T20\n2;3;T40\n", "source,target,source_time"),
    ] {
        let list = list.replace("T20", "1700000020").replace("T40", "1700000040");
        assert!(refusal(&list).contains("guess"));
        assert_eq!(suggestion(&list), columns);
        assert_eq!(with_columns(columns, &list), clean, "{list}");
    }
    assert_eq!(suggestion("20 91 7\n20 15 91\n40 7 95\n60 15 7\n"), "source_time,source,target");
    assert_eq!(suggestion("% bip\n1 1 2 1700000000\n"), "source,resource,weight,source_time");
    assert!(refusal("1 2\n2 3\n").contains("no such three columns"));
}

#[test]
fn only_comments_and_a_header_are_passed_over() {
    let list = "a b 5x\n#rust b 6\n# c d 7\na b soon\na b c 8\n";
    let file = open_with("columns = 'source,target,source_time'", list).unwrap();
    let expected = [
        (1, Err(Reason::BadTime)),
        (2, Ok(link("#rust", 6, "b"))),
        (4, Err(Reason::BadTime)),
        (5, Err(Reason::Malformed)),
    ];
    assert_eq!(collect(|each| file.rows(each)), expected);

    let flags = ["--step", "1d", "--columns", "-,source,target,source_time"];
    let run = Replay::of("0 a b soon x\n1 a b 5 x\n", &flags).succeeded();
    assert!(
        ["line 1 is taken for a header", "4 of 5 columns"].map(|s| run.stderr().contains(s))
            == [true; 2]
    );
    for columns in ["source,target", "source,target,time", "source,source,source_time"] {
        assert!(open_with(&format!("columns = '{columns}'"), list).is_err(), "{columns}");
    }
}

#[test]
fn an_edge_of_gephi_is_a_link_at_each_of_its_times() {
    let table = "Source,Target,Type,Id,Label,timeset,Weight\n\
                 a,b,Directed,0,,\"<[10.0, 30.0]>\",1\nb,c,Directed,1,,\"<[20.0, Infinity]>\",1\n";
    let rows = collect(|each| open_with("", table)?.sorted(each));
    let links = [(2, link("a", 10, "b")), (3, link("b", 20, "c")), (2, link("a", 30, "b"))];
    assert_eq!(rows, links.map(|(line, link)| (line, Ok(link))));
}

#[test]
fn the_other_commands_that_read_files_take_the_flags() {
    let folder = tempfile::tempdir().unwrap();
    let list = b"Zo\xeb bo 1700000000\nbo cy 1700000000\ncy Zo\xeb 1700090000\n";
    fs::write(folder.path().join("list"), list).unwrap();
    for words in [
        "analyze --out a",
        "compare --out c",
        "demo --exit --listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0",
    ] {
        let flags = "list --step 1d --columns source,target,source_time --encoding latin1";
        let mut command = eddyline();
        command.args(words.split(' ')).args(flags.split(' ')).current_dir(&folder);
        let output = command.output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !log.contains("UTF-8"), "{words}: {log}");
    }
}
