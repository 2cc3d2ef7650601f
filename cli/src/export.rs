//! `senone export`.

use crate::outcome::{Result, Summary};
use crate::speech::{Companions, GuardArgs, open_model};
use crate::summary::count;
use std::path::PathBuf;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A model directory, with a lang directory inside it
    Kaldi,
    /// A .zip for `mfa align`
    Mfa,
}

#[derive(clap::Args)]
pub struct Args {
    /// A file from `senone train`, a Kaldi model directory, or an MFA archive or folder
    model: PathBuf,
    /// The folder to write, or for MFA the .zip. Only an earlier export is replaced
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    guard: GuardArgs,
    /// Whose form to write
    #[arg(long, value_enum, ignore_case = true, default_value = "kaldi")]
    format: Format,
    #[command(flatten)]
    companions: Companions,
}

pub fn run(args: &Args) -> Result {
    let opening = args.companions.options();
    let model = open_model(&args.model, &opening)?;
    let guard = args.guard.guard().and_sparing(&opening.inputs(Some(&args.model)));
    let (files, kind) = match args.format {
        Format::Kaldi => (acoustic::kaldi::export(&model, &args.output, &guard)?, "a Kaldi model directory"),
        Format::Mfa => (acoustic::mfa::export(&model, &args.output, &guard)?, "an MFA archive"),
    };
    let output = args.output.display().to_string();
    let text = format!("Wrote {output}, {kind} of {}.", count(files.len(), "file"));
    Ok(Summary { text, json: serde_json::json!({ "output": output, "files": files }), partial: false })
}
