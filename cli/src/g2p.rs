//! `senone g2p`.

use crate::outcome::{Result, Summary};
use crate::speech;
use crate::summary::{count, first_few};
use acoustic::Language;
use acoustic::inference::{Guesser, Pronounced, pronounce};
use acoustic::interop::OpenOptions;
use io_formats::Input;
use serde_json::json;
use std::path::{Path, PathBuf};

pub const EXAMPLES: &str = "Examples:\n  senone g2p words.txt --lexicon lexicon.txt > guesses.txt\n  \
    senone g2p Senone diphthongal";

#[derive(clap::Args)]
pub struct Args {
    /// A text file of words, - for standard input, or the words themselves
    #[arg(required = true)]
    words: Vec<String>,
    /// The model whose lexicon to learn from [default: the built-in English model]
    #[arg(long, short)]
    model: Option<PathBuf>,
    /// The lexicon to learn from, in Kaldi's, CMUdict's or MFA's form
    #[arg(long, value_name = "FILE")]
    lexicon: Option<PathBuf>,
}

/// The text of the file that `argument` names, or else the word that it is. A mistyped name is not taken for a word.
fn text_of(argument: &str) -> Result<String> {
    let path = Path::new(argument);
    let has_extension =
        path.extension().is_some_and(|it| it.len() > 1 && it.to_string_lossy().starts_with(char::is_lowercase));
    if argument == "-" {
        Ok(io_formats::text::decode(&Input::Stdin.read()?)?.into_owned())
    } else if path.is_file() || has_extension || argument.contains(std::path::is_separator) {
        Ok(io_formats::text::read(path)?)
    } else {
        Ok(argument.into())
    }
}

pub fn run(args: &Args) -> Result {
    let text = args.words.iter().map(|argument| text_of(argument)).collect::<Result<Vec<_>>>()?.join("\n");
    let Pronounced { entries, unpronounced, .. } = match (&args.model, &args.lexicon) {
        (None, Some(lexicon)) => {
            let language = Language::read(lexicon)?;
            speech::print_notes(&language.notes);
            pronounce(&text, &language.lexicon, &language.phones, &Guesser::default())
        }
        (model, lexicon) => {
            let options = OpenOptions { lexicon: lexicon.clone(), ..OpenOptions::default() };
            let model = speech::open_model(model.as_deref(), &options)?;
            pronounce(&text, &model.lexicon, model.transition_model.phones(), &Guesser::of(&model))
        }
    };
    if !unpronounced.is_empty() {
        eprintln!(
            "No guess for {}: {}. The lexicon lacks their letters, or its spellings say too little about sound.",
            count(unpronounced.len(), "word"),
            first_few(unpronounced.iter())
        );
    }
    let mut lines = Vec::new();
    io_formats::lexicon::write(&mut lines, &entries)?;
    let entries: Vec<_> = entries.iter().map(|entry| json!({ "word": entry.word, "phones": entry.phones })).collect();
    let json = json!({ "entries": entries, "unpronounced": unpronounced });
    Ok(Summary { text: String::from_utf8(lines)?, json, partial: !unpronounced.is_empty() })
}
