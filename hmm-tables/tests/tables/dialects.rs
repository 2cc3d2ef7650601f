//! Tables as pandas, R, spreadsheets and biologists save them give the frames of the clean table.

use crate::*;
use hmm_tables::{EmissionKind, Setting, npy};
use serde_json::{Value, json};

fn read_with(text: &str, options: &ReadOptions) -> Dataset {
    Dataset::from_bytes("data", text.as_bytes(), options).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn read(text: &str) -> Dataset {
    read_with(text, &ReadOptions::default())
}

fn frames(data: &Dataset) -> Value {
    Table::Frames(None).to_json(data)[0]["values"].clone()
}

fn left_out(data: &Dataset) -> Vec<&str> {
    data.notes().iter().filter_map(|note| note.left_out.as_deref()).collect()
}

const ACTS: [&str; 6] = ["rest", "walk", "rest", "walk", "walk", "rest"];
const LEVELS: [f64; 6] = [1.5, 7.0, 2.25, 6.5, 8.0, 1.0];

/// `top`, a line for each of six rows, and `bottom`.
fn table(top: &str, row: impl Fn(usize) -> String, bottom: &str) -> String {
    let rows: String = (0..6).map(|index| row(index) + "\n").collect();
    format!("{top}\n{rows}{bottom}")
}

#[test]
fn a_column_of_words_is_found_in_every_dialect() {
    let numbered = |index: usize| format!("{index},{}", ACTS[index]);
    let plain = |index: usize| ACTS[index].to_owned();
    for text in [
        table(",act", numbered, ""),
        table(",0", numbered, ""),
        table("Diary\n\n,act", numbered, ""),
        table(",act", |i| format!("{},{}", [9, 2, 5, 2, 7, 1][i], ACTS[i]), ""),
        table(",act", |i| format!("2024-03-0{},{}", i + 1, ACTS[i]), ""),
        table("rownames,act", numbered, ""),
        table("act", numbered, ""),
        table("\"\",\"act\"", |i| format!("\"{i}\",\"{}\"", ACTS[i]), ""),
        table("\"act\"", |i| format!("\"{i}\" \"{}\"", ACTS[i]), ""),
        table("\"act\"", |i| format!("\"{i}\"\t\"{}\"", ACTS[i]), ""),
        table("act", |i| format!("{i} {}", ACTS[i]), ""),
        table("date,act", |i| format!("{}.3.2024,{}", i + 1, ACTS[i]), ""),
        table(",act\n-,", numbered, ""),
        table("act\n(label)", plain, ""),
        table("t,act\ns,", numbered, ""),
        table("t,act\ns,label", numbered, ""),
        table("t,act\n[s],[-]", numbered, ""),
        table("act", plain, "Total\n"),
        table("act", plain, "\nTotal: 6\n\n"),
        table("t,act", numbered, "Total,6\n"),
        table("t,act", numbered, ",\nCount,6\nGrand Total,\n,\n"),
    ] {
        let data = read(&text);
        assert_eq!(frames(&data), json!(ACTS), "{text}");
        assert!(!left_out(&data).is_empty(), "{text}");
    }
    let second = ReadOptions { columns: vec!["2".into()], ..ReadOptions::default() };
    assert_eq!(frames(&read_with(&table(",act", numbered, ""), &second)), json!(ACTS));
}

#[test]
fn columns_of_numbers_are_found_in_every_dialect() {
    let row = |label: &str, separator: &str, i: usize| {
        [label, &LEVELS[i].to_string(), &LEVELS[5 - i].to_string()].join(separator)
    };
    let pair = |i: usize| format!("{},{}", LEVELS[i], LEVELS[5 - i]);
    let names = ["Ford Ka", "Fiat, red", "c", "d", "e", "f"];
    for text in [
        table(",x,y", |i| row(&i.to_string(), ",", i), ""),
        table("\"x\" \"y\"", |i| row(&format!("\"{i}\""), " ", i), ""),
        table("\"x\" \"y\"", |i| row(&format!("\"{}\"", names[i]), " ", i), ""),
        table("\"x\" \"y\"", |i| row(&format!("\"{i}\""), " ", i).replace('.', ","), ""),
        table("x\ty", |i| row(names[i], "\t", i), ""),
        table("x y", |i| row(&i.to_string(), " ", i), ""),
        table("year,x,y", |i| row(&(1871 + i).to_string(), ",", i), ""),
        table("year,x,y", |i| row(&(2020 - 5 * i).to_string(), ",", i), ""),
        table("time,x,y", |i| row(&format!("{:.3}", 1871.0 + i as f64 / 12.0), ",", i), ""),
        table("when,x,y", |i| row(&format!("2024-03-01 14:0{i}:00"), ",", i), ""),
        table("x,y\n-,-", pair, ""),
        table("x,y\nm/s,°C", pair, ""),
        table("t,x,y", |i| row(&i.to_string(), ",", i), "Sum,26.25,26.25\nMean,4.375,4.375\n"),
    ] {
        let data = read(&text);
        assert_eq!(frames(&data), frames(&read(&table("x,y", pair, ""))), "{text}");
        assert_eq!(Table::Frames(None).to_json(&data).as_array().unwrap().len(), 1);
        assert!(!left_out(&data).is_empty(), "{text}");
    }
    let written_by_r = table("\"x\"", |i| format!("\"{i}\",{}", LEVELS[i].floor()), "");
    assert_eq!(frames(&read(&written_by_r)), json!(LEVELS.map(|level| [level.floor()])));
}

#[test]
fn data_that_only_resembles_a_margin_is_kept() {
    for (text, rows) in [
        ("word\ntotal\nsum\nsum\ntotal\n", 4),
        ("word\nwhat\ndo\nyou\nmean\n", 4),
        ("word\nstage 1\nstage 2\nstage 1\n", 3),
        ("age\n18 to 25\n26 to 40\n18 to 25\n", 3),
        (">5\nlow\nlow\n>5\nhigh\n", 5),
        ("x\n1\n0\n1\n2\n", 4),
        ("x,y\n,2\n1,3\n7,5\n", 3),
        ("act\nnap\nrest\nwalk\nrest\nwalk\n", 5),
    ] {
        let data = read(text);
        assert_eq!((data.num_frames(), left_out(&data).len()), (rows, 0), "{text}");
    }
    // A header that lacks a name is no sign of row labels, where the first column is measurements.
    assert!(Dataset::from_bytes("", b"x,y\n1.5,2,3\n2.5,1,4\n", &ReadOptions::default()).is_err());
}

#[test]
fn a_last_row_of_sums_needs_no_label() {
    let rows: String = (0..20).map(|index| format!("{},{}\n", index % 3, index % 4)).collect();
    let data = read(&format!("x,y\n{rows}19,30\n"));
    assert_eq!((data.num_frames(), left_out(&data)), (20, vec!["line 22"]));
    assert_eq!(read(&format!("x,y\n{rows}19,31\n")).num_frames(), 21);
}

#[test]
fn a_bare_na_is_missing_where_words_are_quoted() {
    for text in [
        "\"area\"\n\"EU\"\nNA\n\"NA\"\n\"EU\"\n",
        "\"\",\"area\"\n\"1\",\"EU\"\n\"2\",NA\n\"3\",\"NA\"\n\"4\",\"EU\"\n",
        "\"area\"\n\"1\" \"EU\"\n\"2\" NA\n\"3\" \"NA\"\n\"4\" \"EU\"\n",
    ] {
        assert_eq!(frames(&read(text)), json!(["EU", null, "NA", "EU"]), "{text}");
    }
    assert!(read("area\nEU\nNA\nEU\n").notes().iter().any(|note| note.text.contains("\"NA\" counts as a symbol")));
}

#[test]
fn a_counter_is_left_out_but_a_measurement_is_not() {
    let noise = |row: usize| (row as f64 * 12.9898).sin();
    let is_modelled = |value: &dyn Fn(usize) -> f64| {
        let rows: Vec<[f64; 2]> = (0..1000).map(|row| [value(row), noise(row)]).collect();
        let text: String = rows.iter().map(|[a, b]| format!("{a},{b}\n")).collect();
        let from_text = frames(&read(&format!("a,b\n{text}")));
        let mut array = Vec::new();
        npy::write(&mut array, &[1000, 2], rows.as_flattened()).unwrap();
        assert_eq!(frames(&Dataset::from_bytes("", &array, &ReadOptions::default()).unwrap()), from_text);
        from_text[0].as_array().unwrap().len() == 2
    };
    assert!(!is_modelled(&|row| (1900 + row / 12) as f64), "the year of monthly data");
    assert!(!is_modelled(&|row| (1 + row % 50) as f64), "a trial's number in its block");
    assert!(!is_modelled(&|row| row as f64 + 0.4 * noise(row)), "uneven time stamps");
    assert!(is_modelled(&|row| (row as f64 / 400.0).sin()), "a wave that rises through the first rows");
    assert!(is_modelled(&|row| (row / 100 % 2) as f64), "a switch");
    assert!(is_modelled(&|row| (row / 400) as f64), "three levels");
}

#[test]
fn a_counter_is_modelled_if_it_is_asked_for_or_is_all_there_is() {
    let text = table("t,x", |i| format!("{i},{}", LEVELS[i]), "");
    let data = read(&text);
    assert_eq!(data.describe(), "data: 6 frames; left out: column 1 (\"t\")");
    assert_eq!(data.notes()[0].setting, Some(Setting::Columns));
    let both = ReadOptions { columns: vec!["t".into(), "x".into()], ..ReadOptions::default() };
    assert_eq!(frames(&read_with(&text, &both))[1], json!([1.0, 7.0]));
    assert_eq!(frames(&read_for(&model(PLANE), &text["t,x\n".len()..]).unwrap())[1], json!([1.0, 7.0]));
    assert_eq!(frames(&read(&table("t", |i| i.to_string(), "")))[1], json!([1.0]));

    // Each animal has its own clock, and their rows are interleaved.
    let rows: String = (0..12).map(|i| format!("{},{},{}\n", i % 2, i / 2 + 100 * (i % 2), LEVELS[i / 2])).collect();
    assert_eq!(left_out(&read(&format!("sequence,t,x\n{rows}"))), ["column 2 (\"t\")"]);
}

#[test]
fn each_record_of_fasta_is_a_sequence_of_letters() {
    let data = read(">one the first\r\nACG\r\ntN\r\n\r\n>two\r\nGG\r\n");
    let expected = json!([
        { "sequence": "one", "frames": 5, "values": ["A", "C", "G", "T", null] },
        { "sequence": "two", "frames": 2, "values": ["G", "G"] },
    ]);
    assert_eq!(Table::Frames(None).to_json(&data), expected);
    assert_eq!(frames(&read(">protein\nMNE\n")), json!(["M", "N", "E"]));

    let lower_case = model(&WEATHER.replace(r#""walk", "shop", "clean", "=swim""#, r#""a", "c", "g", "t""#));
    let score = |text| lower_case.log_likelihoods(&read_for(&lower_case, text).unwrap()).unwrap();
    assert_eq!(score(">x\nACgA\n"), score("a\nc\ng\na\n"));

    let refusal = |text: &str, kind| {
        Dataset::from_bytes("", text.as_bytes(), &ReadOptions { kind, ..ReadOptions::default() })
            .unwrap_err()
            .to_string()
    };
    assert!(refusal(">x\nACGT\n", Some(EmissionKind::Gaussian)).contains("FASTA"));
    assert!(refusal("@x\nACGT\n+\nIIII\n", None).contains("FASTQ"));
}

#[test]
fn a_name_never_promises_a_format_that_the_file_lacks() {
    let folder = tempfile::tempdir().unwrap();
    let plane = model(PLANE);
    let (drawn, _) = plane.sample(1, 5, 1).unwrap();
    for name in ["x.xlsx", "x.PNG", "x.npz", "x.parquet.gz"] {
        assert!(Table::Frames(None).write(&plane, &drawn, Some(&folder.path().join(name))).is_err(), "{name}");
        assert!(plane.save(&folder.path().join(name)).is_err(), "{name}");
    }
    assert!(plane.save(&folder.path().join("model.csv")).is_err());
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);

    for (name, start) in [("x.tsv.gz", &b"x\ty\n"[..]), ("x.npy.gz", npy::MAGIC), ("x.out", b"x,y\n"), ("x", b"x,y\n")]
    {
        let path = folder.path().join(name);
        Table::Frames(None).write(&plane, &drawn, Some(&path)).unwrap();
        assert!(io_formats::Input::from(&*path).read().unwrap().starts_with(start), "{name}");
    }
    plane.save(&folder.path().join("model.json.gz")).unwrap();
    assert_eq!(Model::load(&folder.path().join("model.json.gz")).unwrap().to_json(), plane.to_json());
}

#[test]
fn points_among_semicolons_are_never_guessed_at_in_silence() {
    let error = Dataset::from_bytes("", b"x;y\n1.120;1\n963;2\n", &ReadOptions::default()).unwrap_err();
    assert!(error.to_string().contains("group thousands"), "{error}");
    assert!(read("x;y\n1.125;1\n963;2\n").notes()[0].text.contains("decimal point"));
    assert!(read("x;y\n1.125;1\n0.5;2\n").notes().is_empty());
}

#[test]
fn a_spreadsheets_missing_value_is_missing() {
    assert_eq!(frames(&read("x,y\n1,#N/A\nn/a,2\n7,3\n")), json!([[1.0, null], [null, 2.0], [7.0, 3.0]]));
}

#[test]
fn spellings_of_a_sequences_name_are_joined_or_pointed_out() {
    let data = read("Who,Measured\nsequence,x\nZoe\u{308},1\nZoë,5\nann,2\nAnn,7\n");
    assert_eq!(data.ids(), ["Zoe\u{308}", "ann", "Ann"]);
    assert!(data.notes().iter().any(|note| note.text.contains("count as two sequences")));
}
