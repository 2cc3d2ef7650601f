//! `senone export`.

use crate::outcome::{Result, Summary, usage};
use crate::speech::{Companions, GuardArgs, open_model};
use crate::summary::count;
use std::path::PathBuf;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A model directory, with a lang directory inside it
    Kaldi,
    /// A .zip for `mfa align`
    Mfa,
    /// A model file of a third of the size, with Gaussians rounded to 8 bits and the guesser of pronunciations learnt
    Compact,
}

#[derive(clap::Args)]
pub struct Args {
    /// A file from `senone train`, a Kaldi model directory, or an MFA archive or folder [default: the built-in English model]
    model: Option<PathBuf>,
    /// The folder to write, or for the other formats the file. Only an earlier export is replaced
    #[arg(long, short, value_name = "DIR", value_parser = crate::speech::output_name())]
    output: PathBuf,
    #[command(flatten)]
    guard: GuardArgs,
    /// Whose form to write
    #[arg(long, value_enum, ignore_case = true, default_value = "kaldi")]
    format: Format,
    /// For the compact format: the model's language. Speech that is plainly in another is then left out
    #[arg(long, value_name = "NAME")]
    language: Option<String>,
    #[command(flatten)]
    companions: Companions,
}

pub fn run(args: &Args) -> Result {
    if args.language.is_some() && !matches!(args.format, Format::Compact) {
        return Err(usage("--language needs --format compact"));
    }
    let opening = args.companions.options();
    let model = open_model(args.model.as_deref(), &opening)?;
    let mut settings = model.settings().clone();
    settings.language = args.language.clone().or(settings.language);
    let model = model.with_settings(settings)?;
    let guard = args.guard.guard().and_sparing(&opening.inputs(args.model.as_deref()));
    let (files, kind) = match args.format {
        Format::Kaldi => (acoustic::kaldi::export(&model, &args.output, &guard)?, "a Kaldi model directory"),
        Format::Mfa => (acoustic::mfa::export(&model, &args.output, &guard)?, "an MFA archive"),
        Format::Compact => {
            acoustic::export_compact(&model, &args.output, &guard)?;
            (vec![args.output.display().to_string()], "a compact model")
        }
    };
    let output = args.output.display().to_string();
    let text = format!("Wrote {output}, {kind} of {}.", count(files.len(), "file"));
    Ok(Summary { text, json: serde_json::json!({ "output": output, "files": files }), partial: false })
}
