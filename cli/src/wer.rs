//! `senone wer`.

use crate::outcome::{Result, Summary};
use crate::summary::count;
use acoustic::wer::{Matching, Score, Unit};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// What was said: a file with an utterance's id and words on each line, or a corpus
    reference: PathBuf,
    /// What was recognised: such a file, or the folder that `senone decode` wrote
    hypothesis: PathBuf,
    /// Count differences in letter case and punctuation as errors, as Kaldi's compute-wer does
    #[arg(long)]
    exact: bool,
    /// Count characters and not words, as is usual for Chinese, Japanese and Thai. Spaces do not count
    #[arg(long)]
    characters: bool,
}

pub fn run(args: &Args) -> Result {
    let matching = if args.exact { Matching::Exact } else { Matching::Plain };
    let unit = if args.characters { Unit::Characters(matching) } else { Unit::Words(matching) };
    let (rate, noun) = if args.characters { ("CER", "character") } else { ("WER", "word") };
    let score = Score::of_files(&args.reference, &args.hypothesis, unit)?;
    let mut text = format!(
        "{rate} {:.2}%: {} in {} ({}, {}, {}).\n{} of {} had an error.\n",
        score.percent(),
        count(score.edits.total(), "error"),
        count(score.words, noun),
        count(score.edits.substitutions, "substitution"),
        count(score.edits.deletions, "deletion"),
        count(score.edits.insertions, "insertion"),
        score.wrong_utterances,
        count(score.utterances, "utterance"),
    );
    for (ids, fate) in [
        (&score.without_hypothesis, "Without a hypothesis, and counted as deleted"),
        (&score.without_reference, "Without a reference, and left out"),
    ] {
        text.extend(ids.first().map(|id| format!("{fate}: {}, such as {id}.\n", count(ids.len(), "utterance"))));
    }
    let mut json = serde_json::to_value(&score)?;
    json[rate.to_lowercase()] = score.percent().into();
    if let Some(fields) = json.as_object_mut().filter(|_| args.characters) {
        fields.remove("words");
        fields.insert("characters".into(), score.words.into());
    }
    json["errors"] = score.edits.total().into();
    Ok(Summary { text, json, partial: !(score.without_hypothesis.is_empty() && score.without_reference.is_empty()) })
}
