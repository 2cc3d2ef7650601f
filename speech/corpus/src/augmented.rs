//! The features of a corpus as it would have sounded under other conditions.

use crate::features::Computed;
use crate::store::Workspace;
use crate::{Corpus, FeatureStore, Recording, Result, Span};
use frontend::Mfcc;
use frontend::augment::Condition;
use primitives::Matrix;
use primitives::hash::scramble;
use senone_inference::{Activity, Progress};
use senone_model::FrontEnd;

/// A long utterance is copied in pieces of this many frames, about half a minute, so that its samples are never all held.
const PIECE_FRAMES: usize = 30 * Condition::WHOLE_FRAMES;

/// One utterance's copy so far.
struct Copier<'a> {
    condition: &'a Condition,
    seed: u64,
    samples: Vec<f32>,
    rows: Vec<f32>,
    fault: Option<String>,
}

impl Copier<'_> {
    /// Turns the first `len` of its samples into frames.
    fn copy_piece(&mut self, front: &FrontEnd, mfcc: &Mfcc, len: usize) {
        let options = mfcc.options();
        self.seed = scramble(self.seed);
        match self.condition.apply(&self.samples[..len], options.sample_rate, self.seed) {
            Ok(copy) => {
                let mut features = mfcc.compute(&copy);
                front.finish_statics(mfcc, &mut features);
                // Where only whole windows count, the last is repeated, so that the next piece starts on time.
                let frames = features.rows().max(copy.len() / options.shift_samples());
                let repeated = features.iter_rows().last().into_iter().cycle();
                self.rows.extend(features.iter_rows().chain(repeated).take(frames).flatten());
            }
            Err(error) => self.fault = Some(error.to_string()),
        }
        self.samples.drain(..len);
    }

    fn advance(&mut self, front: &FrontEnd, mfcc: &Mfcc, samples: &[f32], is_last: bool) {
        let piece = PIECE_FRAMES * mfcc.options().shift_samples();
        self.samples.extend_from_slice(samples);
        // No piece is much shorter than the others, since a noise's level follows the piece's.
        while 2 * self.samples.len() >= 3 * piece {
            self.copy_piece(front, mfcc, piece);
        }
        if is_last {
            self.copy_piece(front, mfcc, self.samples.len());
            self.samples = Vec::new();
        }
    }

    fn finish(self, dim: usize) -> Result<Computed, String> {
        let features = Matrix::new(self.rows.len() / dim, dim, self.rows).expect("only whole rows are added");
        self.fault.map_or(Ok((features, Activity::default())), Err)
    }
}

impl FeatureStore {
    /// The features of a copy of this store's `corpus`, with each utterance under its one of `conditions`. A frame t of
    /// the original is at t / [`Condition::speed`]. It advances `progress` once for each recording.
    pub fn augmented(
        &self,
        corpus: &Corpus,
        front: &FrontEnd,
        channel: Option<usize>,
        conditions: &[Condition],
        workspace: &Workspace,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mfcc = front.mfcc()?;
        let read = |recording: &Recording, first: usize, spans: &[Span]| {
            let mfcc = mfcc.as_ref().ok_or("ready-made features cannot be augmented")?;
            let copier = |utterance: usize| Copier {
                condition: &conditions[utterance],
                seed: corpus.utterances[utterance].id.bytes().fold(0, |hash, byte| scramble(hash ^ u64::from(byte))),
                samples: Vec::new(),
                rows: Vec::new(),
                fault: None,
            };
            let mut copiers: Vec<_> = (first..first + spans.len()).map(copier).collect();
            let mut sink = |span: usize, samples: &[f32], is_last| copiers[span].advance(front, mfcc, samples, is_last);
            frontend::stream_spans(&recording.source.audio()?, spans, mfcc.options().sample_rate, &mut sink)
                .map_err(|error| error.to_string())?;
            let computed = copiers.into_iter().map(|copier| copier.finish(front.static_dim));
            Ok((self.durations()[corpus.utterances[first].recording], computed.collect::<Result<_, _>>()?))
        };
        Self::compute_with(corpus, front, channel, workspace, progress, read)
    }
}
