//! Telling the kind from the content, and reading a real file in order, by key and by range.
#![no_main]

use io_formats::Matrix;
use io_formats::script::{Commands, Entry, Range};
use io_formats::table::{ReadSpecifier, Table, TableReader};
use std::io::{Seek, Write};
use std::sync::LazyLock;
use tempfile::NamedTempFile;

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    senone_fuzz::read_as(bytes, [None]);

    let mut file = FILE.as_file();
    file.rewind().and_then(|()| file.write_all(bytes)).and_then(|()| file.set_len(bytes.len() as u64)).unwrap();
    let range = Some(Range { rows: Some(1..=2), cols: Some(1..=1) });
    let entry = Entry { key: "key".into(), input: FILE.path().into(), range, line: 1 };
    let _ = entry.load::<Matrix<f64>>(Commands::Refuse);

    let specifier = ReadSpecifier { permissive: true, ..ReadSpecifier::archive(FILE.path()) };
    let (Ok(mut reader), Ok(table)) = (TableReader::open(&specifier), Table::open(&specifier)) else { return };
    let mut scratch = Vec::new();
    while let Some((key, matrix)) = reader.next_matrix().unwrap() {
        let by_key = table.view(key, &mut scratch).unwrap().unwrap();
        assert_eq!(by_key.map(f32::to_bits), matrix.map(f32::to_bits));
    }
});
