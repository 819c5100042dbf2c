use std::{fs, io};

use super::*;

fn cells(text: &str) -> Vec<Vec<String>> {
    let source = Source::new("t", text);
    Csv::new(&source).rows().map(|row| row.texts().map(str::to_owned).collect()).collect()
}

#[test]
fn a_table_without_a_header_is_found_however_it_is_saved() {
    for text in [
        "1.5,2\n3,4.25\n",
        "1,5;2\r\n;\r\n3;4,25;\r\n",
        "Readings,,\n\n1.5,2,\n3,4.25,",
        "sep=\t\n 1.5 \t\"2\"\n3\t4.25\n",
    ] {
        let source = Source::new("t", text);
        let rows = Csv::new(&source).rows().map(|row| [0, 1].map(|cell| row.number(cell).unwrap()));
        assert_eq!(rows.collect::<Vec<_>>(), [[1.5, 2.0], [3.0, 4.25]], "{text:?}");
    }
    assert_eq!(cells("7\n1,2\n").len(), 2, "a short row of numbers is no title");
}

#[test]
fn a_number_that_may_be_in_the_thousands_is_refused_where_marks_are_mixed() {
    let second = |text| {
        let source = Source::new("t", text);
        Csv::new(&source).rows().next().unwrap().number(1).ok()
    };
    let texts = ["4,5;1.200", "4.5\t1,200", "4.5;1.200", "4,5;1,200"];
    assert_eq!(texts.map(second), [None, None, Some(1.2), Some(1.2)]);
}

#[test]
fn written_cells_are_no_formulas_and_read_back_whole() {
    let texts = ["=1+1", "'=1", "+a", "-0.5", "-inf", "@x", "a,\"b\"\nc", "'tis"];
    let mut bytes = Vec::new();
    let mut writer = CsvWriter::new(&mut bytes);
    writer.row(texts).and_then(|()| writer.flush()).unwrap();
    drop(writer);
    let text = String::from_utf8(bytes).unwrap();
    assert!(text.starts_with("'=1+1,''=1,'+a,-0.5,'-inf,'@x,"), "{text}");
    assert_eq!(cells(&text), [texts]);
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.txt.gz");
    write_atomically(&path, |file| file.write_all(b"old")).unwrap();
    let failed = write_atomically(&path, |file| {
        file.write_all(b"new")?;
        Err(io::ErrorKind::StorageFull.into())
    });
    assert!(failed.unwrap_err().to_string().contains("a.txt.gz"));
    assert_eq!(Source::read(&path).unwrap().text(), "old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
