//! The flags that say how to read a table.

use crate::outcome::Result;
use hmm_tables::{CsvOptions, Dataset, Model, ReadOptions};
use std::path::PathBuf;

fn separator(text: &str) -> std::result::Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(b' '),
        &[character] => Ok(character),
        _ => Err("give one ASCII character, `tab` or `space`"),
    }
}

#[derive(clap::Args)]
pub struct DataArgs {
    /// CSV or TSV (- for standard input), FASTA, .npy, or a Kaldi table such as ark:feats.ark. A row is a frame; an empty cell is missing
    pub data: PathBuf,
    /// The columns to model, by name or by number from 1 [default: the model's, or all but indices, dates and times]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Data")]
    pub columns: Vec<String>,
    /// The column that tells sequences apart [default: the model's, or one named `sequence`]
    #[arg(long, value_name = "COLUMN", help_heading = "Data")]
    sequence: Option<String>,
    /// The first row names the columns [default: judged from the file]
    #[arg(long, conflicts_with = "no_header", help_heading = "Data")]
    header: bool,
    /// The first row is data
    #[arg(long, help_heading = "Data")]
    no_header: bool,
    /// The character between cells, `tab` or `space` [default: judged from the file]
    #[arg(long, value_name = "CHARACTER", value_parser = separator, help_heading = "Data")]
    separator: Option<u8>,
    /// Commas in numbers are decimal commas, even in 1,234
    #[arg(long, help_heading = "Data")]
    decimal_comma: bool,
    /// Lines above the table
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Data")]
    skip_lines: usize,
    /// An empty row is a missing frame, and is not left out
    #[arg(long, conflicts_with = "sequence", help_heading = "Data")]
    keep_empty_rows: bool,
}

impl DataArgs {
    /// `options` hold what other flags have to say about reading.
    pub fn read(&self, model: Option<&Model>, options: ReadOptions) -> Result<Dataset> {
        let csv = CsvOptions {
            separator: self.separator,
            header: (self.header || self.no_header).then_some(self.header),
            skip_lines: self.skip_lines,
            decimal_comma: self.decimal_comma,
            keep_empty_rows: self.keep_empty_rows,
            ..CsvOptions::default()
        };
        let columns = self.columns.clone();
        let sequence = self.sequence.clone();
        let options = ReadOptions { columns, sequence, csv, ..options };
        let options = match model {
            Some(model) => model.read_options(options),
            None => options,
        };
        let data = Dataset::read(&self.data, &options)?;
        for note in super::flags::notes(&data) {
            eprintln!("note: {note}");
        }
        Ok(data)
    }
}
