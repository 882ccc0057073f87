//! Reading and writing `.comm` files.

use std::fs;
use std::path::PathBuf;

use eddyline::analysis::tracking::{
    CommError, Communities, Member, glob_order_by_number, parse_comm,
};
use proptest::collection::{btree_set, vec};
use proptest::prelude::*;

use crate::properties::seeded;

fn read(bytes: &[u8]) -> anyhow::Result<Communities> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    Communities::read(&[file.path().into()])
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = read(b"1 2 3\n4 5 6 7\n").unwrap();
    assert_eq!(clean.snapshots[0].iter().map(Vec::len).collect::<Vec<_>>(), [3, 4]);
    for text in [
        "1 2 3 \n4 5 6 7",
        "\u{feff}1 2 3\r\n\r\n4  5 6\u{a0}7\r\n",
        "1 2 3\r4 5 6 7\r",
        "1,2,3,\n,,,\n4,5,6,7\n",
        "1; 2; 3\n4\t5\t6\t7\n",
        "\"1\",\"2\",\"3\"\n\"4 5 6 7\"\n",
        "1.0,2.0,3.0,\n4.0,5.0,6.0,7.00\n",
        "# made by another detector\n1 2 3\n4 5 6 7\n",
    ] {
        assert_eq!(read(text.as_bytes()).unwrap(), clean, "{text:?}");
    }
    let utf16 = "\u{feff}1 2 3\n4 5 6 7\n".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(read(&Vec::from_iter(utf16)).unwrap(), clean);
}

#[test]
fn an_ambiguous_file_is_refused_with_its_line() {
    assert_eq!(parse_comm("a b c\nAna Ito,Bo Xu\n"), Err(CommError::MixedDelimiters(2)));
    assert_eq!(parse_comm("\nCommunities of 2024\n1 2 3\n"), Err(CommError::Heading(2)));
    assert_eq!(parse_comm("1 2 3\n4 5 6\nTotal 2\n"), Err(CommError::Heading(3)));
    assert!(format!("{:#}", read(b"\x1f\x8b\x08\xff").unwrap_err()).contains("UTF-8"));
}

#[test]
fn a_glob_is_read_by_number_and_any_other_order_as_given() {
    let order = |names: &str| {
        let mut files: Vec<PathBuf> = names.split(' ').map(PathBuf::from).collect();
        glob_order_by_number(&mut files);
        Vec::from_iter(files.iter().map(|file| file.to_str().unwrap())).join(" ")
    };
    assert_eq!(order("t1.comm t10.comm t2.comm"), "t1.comm t2.comm t10.comm");
    assert_eq!(order("t10.comm t1.comm t2.comm"), "t1.comm t2.comm t10.comm");
    assert_eq!(order("t3.comm t2.comm t1.comm"), "t3.comm t2.comm t1.comm");
    assert_eq!(order("a10.comm b2.comm"), "a10.comm b2.comm");
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn any_bytes_give_communities_or_an_error(
        bytes in prop_oneof![
            vec(any::<u8>(), 0..60),
            "[0-9a \t\r\n,;|\"#%\u{a0}é-]{0,60}".prop_map(String::into_bytes),
        ],
    ) {
        if let Ok(communities) = read(&bytes) {
            prop_assert!(communities.snapshots[0].iter().all(|members| !members.is_empty()));
            let word = |name: &str| !name.is_empty() && !name.contains(char::is_whitespace);
            prop_assert!(communities.names.iter().all(|name| word(name)));
        }
    }

    #[test]
    fn any_names_stay_apart_in_a_written_file(
        names in btree_set("[a1 \t\r\n,;|\"#%\0\u{a0}\u{feff}é]{1,3}|%20|[12](\\.[05])?", 4..8),
    ) {
        let members = |actors: std::ops::Range<u32>| {
            Vec::from_iter(actors.map(|actor| Member { actor, degree: 0 }))
        };
        let written = Communities {
            snapshots: vec![vec![members(0..names.len() as u32 + 1); 2]],
            names: names.iter().map(Into::into).chain(["zoe".into()]).collect(),
            periods: vec![],
        };
        let folder = tempfile::tempdir().unwrap();
        written.write(folder.path()).unwrap();
        let read = Communities::read(&[folder.path().join("001.comm")]).unwrap();
        prop_assert_eq!(read.snapshots, written.snapshots);
    }
}
