//! The static features of a whole corpus. They are all that is kept of its audio.

use crate::store::{Batch, Workspace};
use crate::{Corpus, Error, Recording, Result, Source, Span, Utterance};
use frontend::{Cmvn, Mfcc};
use io_formats::script::Commands;
use primitives::{Matrix, MatrixView, Moments};
use rayon::prelude::*;
use senone_inference::segment::has_several_voices;
use senone_inference::{Activity, Progress, Speech};
use senone_model::FrontEnd;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Recordings are taken until there are this many frames, which then stay in memory or move to disk together.
const BATCH_FRAMES: usize = 4 << 20;

/// The static features of a corpus, before any normalisation.
pub struct FeatureStore {
    batches: Vec<Batch>,
    /// By utterance: where its features are, or why it has none.
    entries: Vec<Result<Entry, String>>,
    /// By recording, in seconds.
    durations: Vec<f64>,
}

/// One matrix of one batch, and what else a [`Speech`] has.
struct Entry {
    batch: usize,
    index: usize,
    activity: Activity,
    seconds: Range<f64>,
}

/// An utterance's features, and what it holds besides speech.
pub(crate) type Computed = (Matrix<f32>, Activity);

/// The length of a recording in seconds, and the features of its `spans`.
fn read(
    front: &FrontEnd,
    mfcc: Option<&Mfcc>,
    recording: &Recording,
    spans: &[Span],
) -> Result<(f64, Vec<Computed>), String> {
    if let Source::Features(entry) = &recording.source {
        let features: Matrix<f32> = entry.load(Commands::Allow).map_err(|error| error.to_string())?;
        if features.cols() != front.static_dim && features.rows() > 0 {
            return Err(format!(
                "its features have {} dimensions, and the model's have {}",
                features.cols(),
                front.static_dim
            ));
        }
        return Ok((features.rows() as f64 * front.frame_shift(), vec![(features, Activity::default())]));
    }
    let mfcc =
        mfcc.ok_or("the model was trained on ready-made features, so it needs a feats.scp and cannot use audio")?;
    let found = mfcc.of_audio(&recording.source.audio()?, spans).map_err(|error| error.to_string())?;
    recording.channels.get_or_init(|| found.channels);
    let finish = |mut features| {
        let activity = Speech::analyse(front, Some(mfcc), &mut features);
        (features, activity)
    };
    Ok((found.duration, found.features.into_iter().map(finish).collect()))
}

fn check(features: &Matrix<f32>, utterance: &Utterance, duration: f64) -> Result<(), String> {
    utterance.check_times(duration)?;
    Speech::check_features(features.view()).map_err(|error| error.to_string())
}

impl FeatureStore {
    /// Reads all the audio. `channel` is the one that the model asks for, if any; see [`Corpus::span`].
    pub fn compute(
        corpus: &Corpus,
        front: &FrontEnd,
        channel: Option<usize>,
        workspace: &Workspace,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let mfcc = front.mfcc()?;
        progress.begin("reading audio", corpus.recordings.len() as u64);
        let read = |recording: &Recording, _, spans: &[Span]| read(front, mfcc.as_ref(), recording, spans);
        Self::compute_with(corpus, front, channel, workspace, progress, read)
    }

    /// The same with another way to `read` a recording, given the index of its first utterance and the spans of all.
    pub(crate) fn compute_with(
        corpus: &Corpus,
        front: &FrontEnd,
        channel: Option<usize>,
        workspace: &Workspace,
        progress: &dyn Progress,
        read: impl Fn(&Recording, usize, &[Span]) -> Result<(f64, Vec<Computed>), String> + Sync,
    ) -> Result<Self> {
        let ranges = corpus.by_recording();
        let mut store = Self { batches: Vec::new(), entries: Vec::new(), durations: Vec::new() };
        while store.durations.len() < ranges.len() {
            let frames = AtomicUsize::new(0);
            let has_room = |_: &usize| frames.load(Relaxed) < BATCH_FRAMES && !progress.is_cancelled();
            let read_one = |index: usize| {
                let utterances = &corpus.utterances[ranges[index].clone()];
                let spans: Vec<_> = utterances.iter().map(|utterance| corpus.span(utterance, channel)).collect();
                let found = read(&corpus.recordings[index], ranges[index].start, &spans);
                progress.advance(1);
                if let Ok((_, computed)) = &found {
                    frames.fetch_add(computed.iter().map(|(features, _)| features.rows()).sum(), Relaxed);
                }
                (index, found)
            };
            let next = (store.durations.len()..ranges.len()).take_while(has_room).fuse();
            let mut results: Vec<_> = next.par_bridge().map(read_one).collect();
            if progress.is_cancelled() {
                return Err(Error::Cancelled);
            }
            results.sort_by_key(|(index, _)| *index);
            let mut batch = Vec::new();
            for (index, found) in results {
                store.add(&corpus.utterances[ranges[index].clone()], found, &mut batch);
            }
            store.batches.push(Batch::new(workspace, front.static_dim, batch)?);
        }
        Ok(store)
    }

    /// Takes in one recording, and puts its usable features into the next `batch`.
    fn add(
        &mut self,
        utterances: &[Utterance],
        found: Result<(f64, Vec<Computed>), String>,
        batch: &mut Vec<Matrix<f32>>,
    ) {
        let (duration, computed) = match found {
            Ok(found) => found,
            Err(reason) => {
                self.durations.push(0.0);
                return self.entries.extend(utterances.iter().map(|_| Err(reason.clone())));
            }
        };
        self.durations.push(duration);
        for ((features, activity), utterance) in computed.into_iter().zip(utterances) {
            let entry = check(&features, utterance, duration).map(|()| {
                let (start, end) = utterance.times(duration);
                batch.push(features);
                Entry { batch: self.batches.len(), index: batch.len() - 1, activity, seconds: start..end }
            });
            self.entries.push(entry);
        }
    }

    /// The features of one of [`Corpus::utterances`], or why it has none.
    pub fn get(&self, utterance: usize) -> Result<Speech<'_>, &str> {
        let entry = self.entries[utterance].as_ref().map_err(String::as_str)?;
        let features = self.batches[entry.batch].get(entry.index);
        Ok(Speech::borrowed(features, &entry.activity, entry.seconds.clone()))
    }

    /// The normalisation of each of [`Corpus::speakers`].
    pub fn cmvn_by_speaker(&self, corpus: &Corpus, front: &FrontEnd) -> Vec<Cmvn> {
        let moments = |index: usize| {
            self.get(index).ok().map(|speech| speech.moments(0..speech.num_frames(), &speech.activity().non_speech))
        };
        let each: Vec<_> = (0..self.entries.len()).into_par_iter().map(moments).collect();
        let mut speakers = vec![Moments::diagonal(front.static_dim); corpus.speakers.len()];
        for (utterance, moments) in corpus.utterances.iter().zip(&each) {
            moments.iter().for_each(|moments| speakers[utterance.speaker].merge(moments));
        }
        speakers.iter().map(|moments| front.cmvn(moments)).collect()
    }

    /// The static features of one of [`Corpus::utterances`], or why it has none.
    pub fn statics(&self, utterance: usize) -> Result<MatrixView<'_, f32>, &str> {
        let entry = self.entries[utterance].as_ref().map_err(String::as_str)?;
        Ok(self.batches[entry.batch].get(entry.index))
    }

    /// The frames of all the utterances.
    pub fn num_frames(&self) -> usize {
        (0..self.entries.len()).filter_map(|index| self.statics(index).ok()).map(MatrixView::rows).sum()
    }

    /// Those of [`Corpus::speakers`] whose utterances seem to be of several people.
    pub fn mixed_speakers(&self, corpus: &Corpus) -> Vec<String> {
        let is_mixed = |own: &Vec<usize>| {
            has_several_voices(&own.iter().filter_map(|&index| self.get(index).ok()).collect::<Vec<_>>())
        };
        let speakers = corpus.by_speaker().into_par_iter().zip(&corpus.speakers);
        speakers.filter(|(own, _)| is_mixed(own)).map(|(_, name)| name.clone()).collect()
    }

    /// The length of each of [`Corpus::recordings`] in seconds; 0 if it could not be read.
    pub fn durations(&self) -> &[f64] {
        &self.durations
    }
}
