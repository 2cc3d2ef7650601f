//! What must hold for any bytes at all. The fuzz targets use this file too.

use io_formats::any::{Content, Kind, Options, Value};
use io_formats::kaldi::Format;
use io_formats::textgrid::TextGrid;
use io_formats::{Result, arpa};

/// Reads `bytes`, which may fail but not panic. An object, TextGrid or ARPA model must be written and read back unchanged.
pub fn read(bytes: &[u8], kind: Option<Kind>) -> Result<()> {
    let mut content = open(bytes, kind)?;
    match &mut content {
        Content::Value(value) => round_trip(value),
        // A script's values lie in other files, which made-up names must not open.
        Content::Table(table) if table.script => return Ok(()),
        Content::Table(table) => {
            while let Some((_, value)) = table.next_value()? {
                value.describe();
                value.to_bytes(Format::Text).unwrap();
            }
        }
        Content::TextGrid(grid) => {
            let again = TextGrid::parse(std::str::from_utf8(&grid.to_bytes()).unwrap()).unwrap();
            assert_eq!(again.to_bytes(), grid.to_bytes());
        }
        Content::Arpa(arpa::ArpaFile { model, .. }) => {
            let mut text = Vec::new();
            model.write(&mut text).unwrap();
            assert_eq!(arpa::parse(std::str::from_utf8(&text).unwrap()).unwrap(), *model);
        }
        _ => {}
    }
    content.describe().map(drop)
}

fn open(bytes: &[u8], kind: Option<Kind>) -> Result<Content> {
    Content::from_bytes(bytes.to_vec(), "input", Options { kind, ..Options::default() })
}

/// Compares bytes, because NaN is not equal to itself.
fn round_trip(value: &Value) {
    value.to_bytes(Format::Text).unwrap();
    let written = value.to_bytes(Format::Binary).unwrap();
    if value.kind() != Kind::Words {
        let Ok(Content::Value(again)) = open(&written, Some(value.kind())) else {
            panic!("cannot read back {value:?}")
        };
        assert_eq!(again.to_bytes(Format::Binary).unwrap(), written);
    }
}
