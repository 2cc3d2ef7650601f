//! Finding and reading the cells of text tables, and NumPy's arrays.

use hmm_tables::delimited::{Csv, CsvOptions, Row, Words, write_csv};
use hmm_tables::{Result, npy};

fn numbers_with(text: &str, options: &CsvOptions) -> Result<String> {
    let csv = Csv::new(text, options)?;
    let chosen = match csv.header() {
        Some(names) => (0..names.len()).filter(|&column| !["", "id"].contains(&&*names[column])).collect(),
        None => (0..csv.width()).collect::<Vec<_>>(),
    };
    Ok(format!("{:?}", csv.read(&chosen, &[])?.numbers.iter_rows().collect::<Vec<_>>()))
}

fn numbers(text: &str) -> Result<String> {
    numbers_with(text, &CsvOptions::default())
}

fn words(text: &str, options: &CsvOptions) -> String {
    let csv = Csv::new(text, options).unwrap();
    let Words { distinct, codes } = csv.read(&[], &[csv.width() - 1]).unwrap().words.remove(0);
    codes.iter().map(|&code| distinct.get(code as usize).map_or("_", String::as_str)).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_way_of_saving_a_table_gives_the_same_numbers() {
    for text in [
        "x,y\n1.5,-2\n3,\n0.25,4\n",
        "1.5,-2\n3,NA\n0.25,4",
        "x\ty\r\n1.5\t-2\r\n3\tnan\r\n0.25\t4\r\n",
        "x,y\r1.5,-2\r3,\r0.25,4\r",
        "x;y\n1,5;−2\n3;\n0,25;4\n",
        "1,5;-2\n3;\n0,25;4\n",
        "\"x\",\"y\"\n\"1,5\",\"-2\"\n\"3\",\"\"\n\"0,25\",\"4\"\n",
        "Results, second run;;\n;;\nid;x;y\na;1,5;-2\n;;\na;3;\n\nb;0,25;4\n;;\n",
        "Results\n1.5,-2\n3,\n0.25,4\n",
        "Exported:,yesterday,\nRows:,3,\n\nid,x,y\n7,1.5,-2\n7,3,\n8,0.25,4\n",
        "sep=;\nx;y\n1.5;-2\n3;\n0.25;4\n",
        "x , y ,\n 1.5, -2,\n   \n3, ,\n2.5e-1, 4,\n",
        ",x,y\n0,1.5,-2\n1,3,\n2,0.25,4\n",
        "x,y\nm,kg\n1.5,-2\n3,\n0.25,4\n",
        "id,x,y\na,1.5,-2\na,3,\nb,0.25,4\nTotal,4.75,2\n",
        "0,1\n1.5,-2\n3,\n0.25,4\n",
        "# x y\n 1.5  -2\n 3    nan\n 0.25 4\n",
        "id,x,y\n\"two\nlines\",1.5,-2\nb,3,\nc,0.25,4\n",
    ] {
        assert_eq!(
            numbers(text).map_err(|e| e.to_string()).as_deref(),
            Ok("[[1.5, -2.0], [3.0, NaN], [0.25, 4.0]]"),
            "{text}"
        );
    }
}

#[test]
fn one_column_may_have_a_title_and_decimal_commas() {
    for text in [
        "1.5\n2\n0.05\n",
        "x\n1,5\n2\n0,05\n",
        "1,5\n2\n0,05\n",
        "My data\nx\n1.5\n2\n\n0.05",
        "Log\n\nx\n1,5\n2\n0,05",
    ] {
        assert_eq!(numbers(text).map_err(|e| e.to_string()).as_deref(), Ok("[[1.5], [2.0], [0.05]]"), "{text}");
    }
    assert_eq!(numbers("\"\"\n1\n\"\"\n2\n").unwrap(), "[[NaN], [1.0], [NaN], [2.0]]");
    assert_eq!(Csv::new("1,5\n2,25\n", &CsvOptions::default()).unwrap().notes().len(), 1);
}

#[test]
fn options_settle_what_is_ambiguous() {
    let with = |text, options| numbers_with(text, &options).unwrap();
    assert_eq!(with("1,5\n2,25\n", CsvOptions { separator: Some(b';'), ..Default::default() }), "[[1.5], [2.25]]");
    assert_eq!(with("x\ty\n1,234\t5\n", CsvOptions { decimal_comma: true, ..Default::default() }), "[[1.234, 5.0]]");
    assert_eq!(with("2020\n1\n", CsvOptions { header: Some(true), ..Default::default() }), "[[1.0]]");
    assert_eq!(with("9\n9\n1\n", CsvOptions { skip_lines: 2, ..Default::default() }), "[[1.0]]");
    let keep = CsvOptions { keep_empty_rows: true, ..Default::default() };
    assert_eq!(with("x\r\n1\r\n\r\n2\r\n\r\n", keep), "[[1.0], [NaN], [2.0]]");
}

#[test]
fn a_header_above_words_is_a_row_that_does_not_come_again() {
    let plain = CsvOptions::default();
    for text in [
        "a\nb\na\n",
        "sky\na\nb\na\n",
        "The sky\nsky\na\nb\na\n",
        "Log\n\"\"\nsky\na\nb\na\n",
        "Log,\n\nid,sky\nx,a\nx,b\ny,a\n",
        "x,a\nx,b\ny,a\n",
    ] {
        assert_eq!(words(text, &plain), "a b a", "{text}");
    }
    assert_eq!(words("id,sky\nx,\nx,b\n", &plain), "_ b");
    assert_eq!(words("a\nb\nc\n", &CsvOptions { known_words: vec!["a".into()], ..plain.clone() }), "a b c");
    assert_eq!(words("a\nb\nc\n", &CsvOptions { header: Some(false), ..plain }), "a b c");
}

#[test]
fn errors_name_the_line_and_the_column() {
    let errors = [
        "",
        "x,y\n",
        "x,y,z\n1,2,3\n4,5\n6,7,8\n",
        "1,2\n4,5,6\n7,8,9\n",
        "x,y\r\n\r\n1,2\r\n\r\n3,4,5\r\n6,7\r\n",
        "x,y\n1,2\n3,oops\n4,5\n",
        "1.5,oops\n3,4\n4,5\n",
        "x\noops\n1\n2\n",
        "x,y\n1,inf\n",
        "day,x\nMon,1\nTue,2\n",
        "x;y\n1.234,5;2\n3;4\n5;6\n",
        "x;y\n1,5;2\n1.234;4\n",
        "x\ty\n1,234\t2\n",
        "x,id\n1,a\n2,\"a\n3,a\n",
    ];
    let csv = Csv::new("x,X ,y,y\n1,2,3,4\n", &CsvOptions::default()).unwrap();
    assert_eq!(["X", "x", "3"].map(|name| csv.column(name).unwrap()), [1, 0, 2]);
    let errors =
        errors.map(|text| numbers(text).unwrap_err()).into_iter().chain(["y", "5"].map(|n| csv.column(n).unwrap_err()));
    insta::assert_snapshot!(errors.map(|error| format!("{error}\n")).collect::<String>());
}

#[test]
fn a_table_of_many_parts_is_read_back_with_its_lines() {
    let (mut text, rows) = (Vec::new(), 150_000);
    let fill = |index: usize, row: &mut Row| {
        row.text(&format!("w{}", index / 1000));
        row.number(index as f64 / 7.0);
    };
    write_csv(&mut text, b',', &["id".into(), "x".into()], rows, &fill).unwrap();
    let text = String::from_utf8(text).unwrap();
    let columns = Csv::new(&text, &CsvOptions::default()).unwrap().read(&[1], &[0]).unwrap();
    assert!((0..rows).all(|row| columns.numbers[(row, 0)] == row as f64 / 7.0 && columns.lines[row] == row + 2));
    assert!((0..rows).all(|row| columns.words[0].codes[row] as usize == row / 1000) && columns.skipped.is_empty());
    let error = numbers(&(text + "\nw,?\n")).unwrap_err().to_string();
    assert!(error.starts_with(&format!("line {}: ", rows + 3)), "{error}");
}

#[test]
fn formulas_are_written_as_text_and_read_back() {
    let (cells, mut text) = (["=1+1", "-3", "@x", "+", "'=y", "it's", "a,\"b\""], Vec::new());
    write_csv(&mut text, b',', &["=h".into()], cells.len(), &|index, row| row.text(cells[index])).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert_eq!(text, "'=h\n'=1+1\n-3\n'@x\n'+\n''=y\nit's\n\"a,\"\"b\"\"\"\n");
    assert_eq!(words(&text, &CsvOptions::default()), cells.join(" "));
}

/// NumPy wrote the samples, from `arange(24).reshape(2, 3, 4) - 5`.
#[test]
fn arrays_written_by_numpy_are_read() {
    let expected = npy::Array { shape: vec![2, 3, 4], values: (-5..19).map(f64::from).collect() };
    let plain = include_bytes!("arrays/f4.npy");
    for bytes in
        [&plain[..], include_bytes!("arrays/big-endian-i2-fortran.npy"), include_bytes!("arrays/i8-version-2.npy")]
    {
        assert_eq!(npy::parse(bytes).unwrap(), expected);
        assert!((0..bytes.len()).all(|end| npy::parse(&bytes[..end]).is_err()));
    }
    assert!(npy::parse(include_bytes!("arrays/strings.npy")).unwrap_err().to_string().contains("astype(float)"));
    let mut written = Vec::new();
    npy::write(&mut written, &expected.shape, &expected.values.iter().map(|&x| x as f32).collect::<Vec<_>>()).unwrap();
    assert_eq!((npy::parse(&written).unwrap(), &written[128..]), (expected, &plain[128..]));
}

#[test]
fn an_array_header_cannot_claim_more_than_its_file_holds() {
    let file = |shape: &str| {
        let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}\n");
        [npy::MAGIC, &[1, 0], &(header.len() as u16).to_le_bytes(), header.as_bytes(), &[0; 16]].concat()
    };
    assert_eq!(npy::parse(&file("(2,)")).unwrap().values, [0.0, 0.0]);
    let nested = "(".repeat(4000) + &")".repeat(4000);
    for shape in
        ["(3,)", "(999999999999,)", "(4294967296, 4294967296)", "(0xffffffffff, 0xffffffffff)", "(-1,)", &nested]
    {
        assert!(npy::parse(&file(shape)).is_err(), "{shape}");
    }
    assert!(npy::parse(b"\x93NUMPY\x02\0\xff\xff\xff\xff{").is_err());
}
