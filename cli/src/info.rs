//! `senone info`.

use crate::copy::Reading;
use crate::outcome::{self, Summary};

/// Say what a file is, check all of it and sum it up
#[derive(clap::Args)]
pub struct Args {
    /// A model, tree, FST, archive, data directory, lexicon or other file; also -, FILE:OFFSET or scp:FILE
    file: String,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args) -> outcome::Result {
    let description = io_formats::any::describe(&args.file, args.reading.options())?;
    Ok(Summary { text: description.to_string(), json: serde_json::to_value(&description)?, partial: false })
}
