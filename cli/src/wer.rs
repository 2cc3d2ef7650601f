//! `senone wer`.

use crate::outcome::{Result, Summary};
use crate::summary::count;
use acoustic::wer::{Matching, Score};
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
}

pub fn run(args: &Args) -> Result {
    let matching = if args.exact { Matching::Exact } else { Matching::Plain };
    let score = Score::of_files(&args.reference, &args.hypothesis, matching)?;
    let mut text = format!(
        "WER {:.2}%: {} in {} ({}, {}, {}).\n{} of {} had an error.\n",
        score.percent(),
        count(score.edits.total(), "error"),
        count(score.words, "word"),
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
    json["wer"] = score.percent().into();
    json["errors"] = score.edits.total().into();
    Ok(Summary { text, json, partial: !(score.without_hypothesis.is_empty() && score.without_reference.is_empty()) })
}
