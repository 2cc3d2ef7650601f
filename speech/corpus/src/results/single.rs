//! One result in memory, saved as a file that the caller names, or drawn.

use super::aligned::Aligned;
use super::format::Format;
use super::output::PHONES_CTM;
use super::tables;
use crate::folder::Unit;
use crate::guard::Guard;
use crate::{Corpus, Error, Record, Result, Span};
use senone_inference::{AlignedUtterance, TextSpan};
use std::path::Path;

/// The result of one utterance, with what its files say besides: its id, speaker, text and audio.
#[derive(Debug)]
pub struct Single {
    corpus: Corpus,
    aligned: AlignedUtterance,
}

/// Makes the words' spans of bytes agree with those of characters. `None` unless they lie in `text`, in order.
fn with_byte_spans(mut aligned: AlignedUtterance, text: &str) -> Option<AlignedUtterance> {
    let offsets: Vec<_> = text.char_indices().map(|(offset, _)| offset).chain([text.len()]).collect();
    for TextSpan { bytes, chars } in aligned.words.iter_mut().map(|word| &mut word.span) {
        *bytes = *offsets.get(chars.start)?..*offsets.get(chars.end)?;
    }
    let edges = aligned.words.iter().flat_map(|word| [word.span.bytes.start, word.span.bytes.end]);
    edges.is_sorted().then_some(aligned)
}

impl Single {
    /// Fails unless the times of `aligned` run forward, and its words' spans of characters lie in the record's text.
    pub fn new(record: Record, aligned: AlignedUtterance) -> Result<Self> {
        let id = record.id.clone();
        let fault = |problem| Error::Record { id: id.clone(), problem };
        let aligned =
            with_byte_spans(aligned, &record.text).ok_or_else(|| fault("its words' offsets do not follow its text"))?;
        let words = aligned.words.iter().map(|word| [word.start, word.end]);
        let phones = aligned.words.iter().flat_map(|word| &word.phones).map(|phone| [phone.start, phone.end]);
        let flags = aligned.flags.iter().map(|flag| [flag.start, flag.end]);
        let mut stretches = words.chain(phones).chain(flags).chain([[aligned.start, aligned.end]]);
        if !stretches.all(|[start, end]| 0.0 <= start && start <= end && end.is_finite()) {
            return Err(fault("a time is negative or not finite, or something ends before it starts"));
        }
        // The result has its own times.
        let record = Record { span: Span { channel: record.span.channel, ..Span::WHOLE }, ..record };
        Ok(Self { corpus: Corpus::from_records([record])?, aligned })
    }

    /// The result.
    pub fn aligned(&self) -> &AlignedUtterance {
        &self.aligned
    }

    fn as_corpus(&self) -> Aligned<'_> {
        Aligned {
            corpus: &self.corpus,
            utterances: vec![Ok(self.aligned.clone())],
            durations: vec![self.aligned.end],
            unknown_words: Vec::new(),
            mixed_speakers: Vec::new(),
        }
    }

    /// An SVG picture of its waveform, words and phones.
    pub fn to_svg(&self) -> String {
        let all = self.as_corpus();
        all.for_page(all.done()[0]).to_svg(self.corpus.recordings[0].source.audio().ok().as_ref())
    }

    /// Writes [that picture](Self::to_svg).
    pub fn save_picture(&self, path: &Path) -> Result<()> {
        self.write(path, || Ok(self.to_svg().into_bytes()))
    }

    /// Writes the file that a corpus's result would have, at `path`. A CTM file has the words, or the phones if its
    /// name ends in `phones.ctm`.
    pub fn save(&self, path: &Path, format: Format) -> Result<()> {
        let all = self.as_corpus();
        let done = all.done();
        self.write(path, || match format {
            Format::Ctm if path.as_os_str().as_encoded_bytes().ends_with(PHONES_CTM.as_bytes()) => {
                Ok(tables::ctm(&self.corpus, &done, Unit::Phones))
            }
            Format::Ctm => Ok(tables::ctm(&self.corpus, &done, Unit::Words)),
            Format::Ali if self.aligned.transition_ids.is_empty() => Err(Error::NoTransitionIds),
            Format::Ali => Ok(tables::transition_ids(&done)),
            Format::Durations(hop) => Ok(tables::durations(&done, hop)),
            Format::Html => Ok(all.render_page(path)?),
            _ => Ok(all.content(format, 0, &done, io_formats::folder_of(path))),
        })
    }

    fn write(&self, path: &Path, content: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        Guard::default().and_sparing(&self.corpus.inputs).check_file(path)?;
        let content = content()?;
        Ok(io_formats::write_atomic(path, |out| out.write_all(&content))?)
    }
}
