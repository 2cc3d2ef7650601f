//! `senone copy`.

use crate::outcome::{self, Summary};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use io_formats::any::{self, Kind, Options};
use io_formats::kaldi::Format;
use io_formats::script::Commands;

const EXAMPLES: &str = "\
Examples:
  senone copy final.mdl - --text
  senone copy ali.1.gz ali.txt --text
  senone copy scp:feats.scp ark,scp:small.ark,small.scp --kind compressed-matrix
  senone copy 'feats.ark:17[0:99]' - --text";

/// Convert a Kaldi object or table between binary, text, compressed and gzipped forms
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A file, FILE:OFFSET, - for standard input, 'COMMAND |', or a table such as ark:FILE or scp:FILE
    source: String,
    /// A file (gzipped if it ends in .gz), - for standard output, '| COMMAND', or a table such as ark,scp:ARK,SCP
    #[arg(value_name = "DEST")]
    destination: String,
    /// Write text, and not binary
    #[arg(long)]
    text: bool,
    #[command(flatten)]
    reading: Reading,
}

/// How a file of any kind is read.
#[derive(clap::Args)]
pub struct Reading {
    /// Read it as this kind, converting a matrix or vector if need be [default: recognised from the content]
    #[arg(long, value_parser = kinds(), ignore_case = true)]
    kind: Option<Kind>,
    /// Run the commands ("... |") that stand inside an scp file
    #[arg(long)]
    allow_commands: bool,
}

impl Reading {
    pub fn options(&self) -> Options {
        Options { kind: self.kind, commands: Commands::allowed(self.allow_commands) }
    }
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    let names = Kind::ALL.iter().map(|kind| PossibleValue::new(kind.name()).help(kind.about()));
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

pub fn run(args: Args) -> outcome::Result {
    let format = if args.text { Format::Text } else { Format::Binary };
    let copied = match any::copy(&args.source, &args.destination, format, args.reading.options()) {
        // A reader such as `head` may stop listening; that is not a failure.
        Err(error) if error.is_closed_stdout() => None,
        copied => Some(copied?).filter(|copied| !copied.used_stdout),
    };
    // Anything more on standard output would become part of the copy.
    let Some(any::Copied { kind, entries, .. }) = copied else {
        return Ok(Summary { text: String::new(), json: serde_json::Value::Null, partial: false });
    };
    let kind = kind.map(Kind::name);
    let text = match entries {
        Some(1) => format!("Copied 1 entry of kind {}.", kind.unwrap_or_default()),
        Some(0) => "Copied an empty table.".to_owned(),
        Some(entries) => format!("Copied {entries} entries of kind {}.", kind.unwrap_or_default()),
        None => format!("Copied a file of kind {}.", kind.unwrap_or_default()),
    };
    Ok(Summary { text, json: serde_json::json!({ "kind": kind, "entries": entries }), partial: false })
}
