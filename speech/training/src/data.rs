//! What stays the same throughout a run: this process's part of the corpus, and the means to work on it.

use crate::copies::Copies;
use crate::error::Result;
use crate::job::{Cancellation, Job};
use crate::options::Options;
use crate::segment::{Omission, Segment};
use crate::start::Alignments;
use primitives::{MatrixView, WordId};
use senone_corpus::store::Workspace;
use senone_corpus::{Corpus, FeatureStore};
use senone_inference::{Guesser, Speech, Transcripts, UnknownWord};
use senone_model::Parts;
use std::collections::BTreeMap;

pub(crate) const HAS_FEATURES: &str = "segments are made only of utterances that have features";

pub(crate) struct Data<'a> {
    pub corpus: &'a Corpus,
    pub features: FeatureStore,
    pub copies: Copies,
    /// By utterance.
    pub transcripts: Vec<Vec<WordId>>,
    /// Of the whole corpus.
    pub unknown_words: Vec<UnknownWord>,
    /// Of the lexicon as it was before they were added.
    pub guesser: Guesser,
    /// By utterance, Kaldi's transition-ids, to use in the first round in place of a search.
    pub given_alignments: Option<Vec<Option<Vec<i32>>>>,
    /// Whether the model is only adapted, and so knows speech already and has not learnt from this corpus.
    pub is_adapting: bool,
    pub options: &'a Options,
    pub job: &'a Job<'a>,
    pub cancellation: Cancellation<'a>,
    pub workspace: Workspace,
}

impl<'a> Data<'a> {
    /// Reads the audio and the text of `corpus`, which is this process's part of `whole`. The words whose
    /// pronunciations were guessed are added to the lexicon of `model`.
    pub fn read(
        whole: &Corpus,
        corpus: &'a Corpus,
        model: &mut Parts,
        channel: Option<usize>,
        alignments: Option<Alignments>,
        options: &'a Options,
        job: &'a Job<'a>,
    ) -> Result<Self> {
        let workspace = job.workspace();
        let cancellation = Cancellation::new(job);
        let guesser = Guesser::default();
        // Every process guesses the words of the whole corpus, so that all have one lexicon.
        let read_text = || {
            let texts: Vec<_> = whole.utterances.iter().map(|utterance| utterance.text.as_str()).collect();
            Transcripts::read(&texts, &model.lexicon, model.transition_model.phones(), Some(&guesser))
        };
        let read_audio = || FeatureStore::compute(corpus, &model.front, channel, &workspace, job.progress);
        let (Transcripts { each, guessed, unknown }, features) = rayon::join(read_text, read_audio);
        cancellation.check()?;
        let features = features?;
        let copies = Copies::read(corpus, &features, &model.front, channel, options.augment, &workspace, job.progress);
        cancellation.check()?;

        let by_id: BTreeMap<_, _> = whole.utterances.iter().map(|utterance| &utterance.id).zip(each).collect();
        let ids = || corpus.utterances.iter().map(|utterance| &utterance.id);
        let transcripts = ids().map(|id| by_id[id].iter().map(|word| word.id).collect()).collect();
        model.lexicon.extend(guessed);
        Ok(Self {
            corpus,
            features,
            copies: copies?,
            transcripts,
            unknown_words: unknown,
            guesser,
            given_alignments: alignments.map(|mut all| ids().map(|id| all.remove(id)).collect()),
            is_adapting: false,
            options,
            job,
            cancellation,
            workspace,
        })
    }

    /// A segment for each utterance that has speech, and the long non-speech that is in none.
    pub fn whole_utterances(&self) -> (Vec<Segment>, Vec<Omission>) {
        let mut segments = Vec::new();
        let mut omissions = Vec::new();
        for (index, utterance) in self.corpus.utterances.iter().enumerate() {
            let Ok(speech) = self.features.get(index) else { continue };
            let frames = 0..speech.num_frames();
            if speech.activity().is_silent {
                let reason = senone_inference::Error::Silent.to_string();
                omissions.push(Omission { utterance: index, frames, reason });
                continue;
            }
            let mut segment = Segment {
                utterance: index,
                parts: Vec::new(),
                words: 0..self.transcripts[index].len(),
                speaker: utterance.speaker,
                seed: Segment::seed_of(&utterance.id),
                copy_of: None,
            };
            segment.add_speech(frames, &speech.activity().non_speech, &mut omissions);
            if !segment.parts.is_empty() {
                segments.push(segment);
            }
        }
        (segments, omissions)
    }

    /// An utterance that some segment is part of.
    pub fn speech(&self, utterance: usize) -> Speech<'_> {
        self.features.get(utterance).expect(HAS_FEATURES)
    }

    /// The features that a segment's are among: the corpus's own, or a copy's.
    pub fn features_of(&self, segment: &Segment) -> &FeatureStore {
        segment.copy_of.map_or(&self.features, |copy| self.copies.features(copy.number))
    }

    /// The static features of the whole utterance that a segment is part of.
    pub fn statics(&self, segment: &Segment) -> MatrixView<'_, f32> {
        self.features_of(segment).statics(segment.utterance).expect(HAS_FEATURES)
    }

    pub fn words(&self, segment: &Segment) -> &[WordId] {
        &self.transcripts[segment.utterance][segment.words.clone()]
    }
}
