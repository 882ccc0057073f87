//! Truth files as people save them.

use eddyline::analysis::temporal::Truth;

fn read(bytes: &[u8]) -> Result<Truth, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Truth::read(file.path()).map_err(|error| format!("{error:#}"))
}

#[test]
fn every_spelling_gives_the_same_groups() {
    let utf16: Vec<u8> = "\u{feff}node\tgroup\r\nAna B\tx\r\nbø\ty\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let spellings = [
        "node,group\nAna B,x\nbø,y\n",
        "node,group\rAna B,x\rbø,y",
        "\u{feff}Node;GROUP\r\nAna B;x\r\n;\r\nbø;y\r\n",
        "Our teams, spring\n\ngroup,note,actor\nx,,\"Ana B\"\n y ,new, bø \nx,again,Ana B\n",
        "node|group\nAna B|x\nbø|y\ncy|\n",
    ];
    for bytes in spellings.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        let expected = Truth::new([("Ana B", "x"), ("bø", "y")]);
        assert_eq!(read(bytes), Ok(expected), "{}", String::from_utf8_lossy(bytes));
    }
}

#[test]
fn an_unclear_file_is_refused_with_the_cause() {
    for (text, cause) in [
        ("node,group\nana,x\nana,y\n", r#"line 3: "ana" is in both "x" and "y""#),
        ("ana,x,1\nbo,y,2\n", "no header with the columns node, group"),
        ("node,group\n", "no row has both"),
        ("", "no header"),
    ] {
        let message = read(text.as_bytes()).unwrap_err();
        assert!(message.contains(cause), "{text:?}: {message}");
    }
}
