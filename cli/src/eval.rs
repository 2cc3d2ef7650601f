//! `senone eval`.

use crate::outcome::{Result, Summary};
use crate::summary::count;
use acoustic::eval::{self, Deviations, Score, Unit};
use std::fmt::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The right times: a TextGrid, a CTM file, or a folder of either
    reference: PathBuf,
    /// The times to score: the same, such as the folder that `senone align` wrote
    result: PathBuf,
}

fn row(name: &str, it: &Deviations) -> String {
    let within = format!("{:.1} / {:.1} / {:.1}%", it.within_10ms, it.within_25ms, it.within_50ms);
    format!("  {name:<28}mean {:.1} ms, signed {:+.1} ms, within 10 / 25 / 50 ms: {within}\n", it.mean_ms, it.signed_ms)
}

fn describe(score: &Score) -> String {
    let unit = Unit::name(score.unit);
    let utterances = count(score.boundaries.utterances, "utterance");
    let mut text =
        format!("Compared {utterances}; {:.1}% of the reference's {} {unit} matched.\n", score.matched, score.labels);
    text.extend(score.edges.map(|edges| row("Starts and ends of those:", &edges)));
    text += &row("Every boundary, once:", &score.boundaries.deviations);
    if let Some(id) = score.without_result.first() {
        let _ = writeln!(text, "  Without a result: {}, such as {id}.", count(score.without_result.len(), "utterance"));
    }
    if score.boundaries.without_reference > 0 {
        let _ = writeln!(text, "  Without a reference: {}.", count(score.boundaries.without_reference, "utterance"));
    }
    text
}

pub fn run(args: &Args) -> Result {
    let scores = eval::evaluate(&args.reference, &args.result)?;
    let mut json = serde_json::Map::new();
    for score in &scores {
        json.insert(Unit::name(score.unit).into(), serde_json::to_value(score)?);
    }
    let partial = scores.iter().any(|score| !score.without_result.is_empty());
    Ok(Summary { text: scores.iter().map(describe).collect(), json: json.into(), partial })
}
