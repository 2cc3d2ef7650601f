//! What the ending of an output's name asks for. A name must not promise a format that the file does not have.

use crate::error::{Error, Result};
use std::path::Path;

/// The endings of formats that are never written. Any other, such as `.txt` or `.out`, promises nothing.
const FOREIGN_ENDINGS: &str = "xlsx xlsm xlsb xls ods numbers doc docx odt rtf ppt pptx pdf ps eps tex md htm html \
    png jpg jpeg gif tif tiff bmp webp wav npz pkl pickle joblib pt h5 hdf5 nc mat parquet feather arrow \
    rds rda rdata sav dta sas7bdat db sqlite xml yaml yml toml jsonl ndjson ark scp fa fasta zip tar tgz bz2 xz zst 7z";

/// A format that results are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Csv,
    Tsv,
    Npy,
    Json,
    Svg,
}

/// The format that a name asks for, if any. `.gz` may follow its ending. `offered` is for the error.
fn asked_for(path: &Path, offered: &str) -> Result<Option<FileFormat>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let unpacked = name.strip_suffix(".gz").unwrap_or(&name);
    let Some((_, ending)) = unpacked.rsplit_once('.') else { return Ok(None) };
    match ending {
        "csv" => Ok(Some(FileFormat::Csv)),
        "tsv" | "tab" => Ok(Some(FileFormat::Tsv)),
        "npy" => Ok(Some(FileFormat::Npy)),
        "json" => Ok(Some(FileFormat::Json)),
        "svg" => Ok(Some(FileFormat::Svg)),
        _ if FOREIGN_ENDINGS.split(' ').any(|foreign| foreign == ending) => {
            Err(Error::Options(format!("{}: .{ending} cannot be written; {offered}", path.display())))
        }
        _ => Ok(None),
    }
}

/// The format of a table of results.
pub fn table_format(path: &Path) -> Result<FileFormat> {
    Ok(asked_for(path, "end the name in .csv, .tsv, .npy, .json or .svg")?.unwrap_or(FileFormat::Csv))
}

/// Refuses a name that would pass a model off as something other than JSON.
pub fn check_model_name(path: &Path) -> Result<()> {
    let offered = "a model is JSON, so end the name in .json";
    match asked_for(path, offered)? {
        None | Some(FileFormat::Json) => Ok(()),
        Some(FileFormat::Svg) => {
            Err(Error::Options(format!("{}: {offered}; decoding draws the picture", path.display())))
        }
        Some(_) => Err(Error::Options(format!("{}: {offered}", path.display()))),
    }
}
