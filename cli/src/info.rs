//! `senone info`.

use crate::copy::Reading;
use crate::outcome::{self, Summary};
use crate::speech::{Companions, open_model};
use acoustic::interop::{OpenOptions, Origin};
use std::path::Path;

/// Say what a file is, check all of it and sum it up
#[derive(clap::Args)]
pub struct Args {
    /// A model (ours, Kaldi's or MFA's), tree, FST, archive, data directory, lexicon or other file; also -, FILE:OFFSET or scp:FILE
    file: String,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    companions: Companions,
}

fn describe_model(args: &Args, origin: Origin) -> outcome::Result {
    let options = OpenOptions { wordless: true, ready_features: true, ..args.companions.options() };
    let model = open_model(Some(Path::new(&args.file)), &options)?;
    let summary = model.summary();
    let kind = match origin {
        Origin::Senone => "Senone model",
        Origin::Kaldi => "Kaldi model directory",
        Origin::Mfa => "MFA model",
    };
    let mut json = serde_json::to_value(&summary)?;
    json["kind"] = kind.into();
    json["history"] = serde_json::to_value(model.history())?;
    let mut text = format!("kind        {kind}\n{summary}");
    text.extend(model.history().iter().map(|record| format!("\n{record}")));
    Ok(Summary { text, json, partial: false })
}

pub fn run(args: Args) -> outcome::Result {
    if let Some(origin) = Origin::of(Path::new(&args.file)) {
        return describe_model(&args, origin);
    }
    if Path::new(&args.file).is_file() && args.file.to_lowercase().trim_end_matches(".gz").ends_with(".json") {
        // Other JSON, such as an alignment's, is described below.
        if let Ok(summary) = crate::hmm::info(Path::new(&args.file)) {
            return Ok(summary);
        }
    }
    let description = io_formats::any::describe(&args.file, args.reading.options())?;
    Ok(Summary { text: description.to_string(), json: serde_json::to_value(&description)?, partial: false })
}
