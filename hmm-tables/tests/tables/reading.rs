//! Choosing columns and sequences.

use crate::*;
use io_formats::table::{TableWriter, WriteSpecifier};
use primitives::Matrix;

#[test]
fn the_models_columns_are_found_by_name_in_any_table() {
    let plane = model(PLANE);
    let score = |table| plane.log_likelihoods(&read_for(&plane, table).unwrap()).unwrap();
    for table in
        ["note,Y,X\nhm,1,0.5\n,,6\n", "\u{feff}Log;;\r\n;;\r\nx;y;\r\n0,5;1;\r\n6;;\r\n;;\r\n", "0.5,1,\n6,,\n"]
    {
        assert_eq!(score(table), score("x,y\n0.5,1\n6,\n"), "{table}");
    }
}

#[test]
fn interleaved_sequences_are_gathered_and_answered_in_the_order_of_the_rows() {
    let plane = model(PLANE);
    let mixed = read_for(&plane, "sequence,x,y\nb,0,0\na,6,-3\nb,6,-3\na,6,-2\n").unwrap();
    let sorted = read_for(&plane, "sequence,x,y\nb,0,0\nb,6,-3\na,6,-3\na,6,-2\n").unwrap();
    assert_eq!(plane.log_likelihoods(&mixed).unwrap(), plane.log_likelihoods(&sorted).unwrap());
    let states = plane.viterbi(&mixed).unwrap().states;
    assert_eq!(text(Table::States(&states), &plane, &mixed), "sequence,frame,state\nb,0,0\na,0,1\nb,1,1\na,1,1\n");
}

#[test]
fn each_entry_of_a_kaldi_table_is_a_sequence() {
    let (folder, plane) = (tempfile::tempdir().unwrap(), model(PLANE));
    let path = folder.path().join("feats.ark");
    let mut writer = TableWriter::create(&WriteSpecifier::archive(&path)).unwrap();
    writer.write("one", &Matrix::from_rows(&[[0.5f32, 1.0], [6.0, -3.0]]).unwrap()).unwrap();
    writer.write("two", &Matrix::from_rows(&[[2.0f32, 2.0]]).unwrap()).unwrap();
    writer.finish().unwrap();
    let data = Dataset::read(format!("ark:{}", path.display()).as_ref(), &ReadOptions::default()).unwrap();
    let same = read_for(&plane, "sequence,x,y\none,0.5,1\none,6,-3\ntwo,2,2\n").unwrap();
    assert_eq!(Table::Frames(None).to_json(&data), Table::Frames(None).to_json(&same));

    std::fs::write(&path, "one 3 1 3\n").unwrap();
    let options = ReadOptions { kind: Some(hmm_tables::EmissionKind::Discrete), ..ReadOptions::default() };
    let symbols = Table::Frames(None).to_json(&Dataset::read(&path, &options).unwrap());
    assert_eq!(symbols[0]["values"], serde_json::json!(["3", "1", "3"]));
}

#[test]
fn data_that_does_not_suit_the_model_is_placed_by_line() {
    let cases = [
        (WEATHER, "did\nwalk\n\nfly\nwalk\n"),
        (WEATHER, "sequence,did\na,walk\nb,walk\nb,=swim\na,shop\n"),
        (WEATHER, "sequence,did\na,walk\n,shop\n"),
        (WEATHER, "who,did\na,walk\na,shop\n"),
        (PLANE, "x,z\n1,2\n"),
        (PLANE, "1,2,3.5\n"),
        (PLANE, "x,y\n1,2\n1e200,2\n"),
        (PLANE, "PK\u{3}\u{4}"),
    ];
    let error = |(json, table)| {
        read_for(&model(json), table).and_then(|data| model(json).viterbi(&data)).unwrap_err().to_string()
    };
    insta::assert_snapshot!(cases.map(error).join("\n"));
}

#[test]
fn spellings_of_a_symbol_are_joined_or_pointed_out() {
    let table = "word\n3\n3.0\ncafé\ncafe\u{301}\nsun\nSun\nsun\n";
    let data = Dataset::from_bytes("data.csv", table.as_bytes(), &ReadOptions::default()).unwrap();
    let expected = serde_json::json!(["3", "3", "café", "café", "sun", "Sun", "sun"]);
    assert_eq!(Table::Frames(None).to_json(&data)[0]["values"], expected);
    assert!(data.notes().iter().any(|note| note.text.contains(r#""Sun" and "sun" count as two symbols"#)));
}

#[test]
fn na_is_missing_among_numbers_that_are_symbols_but_not_among_words() {
    let options = ReadOptions { kind: Some(hmm_tables::EmissionKind::Discrete), ..ReadOptions::default() };
    let values = |table: &str| {
        Table::Frames(None).to_json(&Dataset::from_bytes("", table.as_bytes(), &options).unwrap())[0]["values"].clone()
    };
    assert_eq!(values("symbol\n1\nNA\n2\nNaN\n3\n1\n"), serde_json::json!(["1", null, "2", null, "3", "1"]));
    assert_eq!(values("symbol\nEU\nNA\nSA\nEU\n"), serde_json::json!(["EU", "NA", "SA", "EU"]));
}
