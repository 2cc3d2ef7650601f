//! Writing what was recognised, and the report that accounts for every input.

use super::Decoded;
use crate::align::Output;
use crate::corpus::Skipped;
use crate::{Corpus, Error, Result};
use io_formats::data_dir::DataDir;
use serde::{Deserialize, Serialize};

/// The report's line for an utterance that was recognised.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The utterance.
    pub id: String,
    /// Its audio.
    pub file: String,
    /// Its length.
    pub seconds: f64,
    /// How many words were found.
    pub words: usize,
    /// The mean of their confidences.
    pub confidence: f32,
    /// See [`Ending::score`](super::Ending::score).
    pub score: f64,
    /// Whether it seems to stop in the middle of a word or sentence.
    pub cut_off: bool,
}

/// What became of every input: the content of `report.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Inputs that were left out, with the reason.
    pub skipped: Vec<Skipped>,
    /// Utterances that were recognised.
    pub decoded: Vec<Entry>,
    /// Words of the language model that the lexicon lacks, and that cannot be recognised.
    pub missing_words: Vec<String>,
}

/// Fails if the `text` of a recognition of `corpus` would replace transcripts there, or be taken for them.
pub fn check_output(output: &Output<'_>, corpus: &Corpus) -> Result<()> {
    let is_corpus =
        output.folder.canonicalize().is_ok_and(|real| corpus.path.canonicalize().is_ok_and(|own| own == real));
    if is_corpus || DataDir::exists(output.folder) {
        let problem =
            "holds a corpus, where the recognised text would take the place of transcripts; choose another folder";
        return Err(Error::input(output.folder, problem));
    }
    Ok(())
}

impl Decoded<'_> {
    /// Writes `text`, `words.ctm` and `report.json`.
    pub fn write(&self, output: &Output<'_>) -> Result<Report> {
        let corpus = self.aligned.corpus;
        check_output(output, corpus)?;
        let (mut text, mut ctm) = (Vec::new(), Vec::new());
        let (mut skipped, mut decoded) = (corpus.skipped.clone(), Vec::new());
        for ((utterance, result), ending) in corpus.utterances.iter().zip(&self.aligned.utterances).zip(&self.endings) {
            let Ok(timed) = result.as_ref().map_err(|reason| skipped.push(reason.clone())) else { continue };
            let fields = [utterance.id.as_str()].into_iter().chain(timed.words.iter().map(|word| word.word.as_str()));
            text.extend((fields.collect::<Vec<_>>().join(" ") + "\n").bytes());
            self.aligned.ctm(&(utterance, timed), false, &mut ctm);
            decoded.push(Entry {
                id: utterance.id.clone(),
                file: corpus.recordings[utterance.recording].source.describe(),
                seconds: ((timed.end - timed.start) * 1e3).round() / 1e3,
                words: timed.words.len(),
                confidence: timed.confidence,
                score: (ending.score * 100.0).round() / 100.0,
                cut_off: ending.cut_off,
            });
        }
        output.write_table("text", vec![text])?;
        output.write_table("words.ctm", vec![ctm])?;
        let mut report = Report { missing_words: self.missing_words.clone(), ..Report::default() };
        for (skipped, decoded) in output.cluster.share((skipped, decoded)) {
            report.skipped.extend(skipped);
            report.decoded.extend(decoded);
        }
        report.skipped.sort();
        output.write_report(&report)?;
        Ok(report)
    }
}
