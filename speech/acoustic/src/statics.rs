//! The static features of a whole corpus, normalised by speaker. They are all that is kept of its audio.

use crate::corpus::{Source, Utterance};
use crate::store::{Batch, Workspace};
use crate::{Corpus, FrontEnd, Normalisation, Progress, Result};
use frontend::{AudioSource, Cmvn, Mfcc};
use io_formats::script::Commands;
use primitives::{Matrix, MatrixView, Moments};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The normalised static features of a corpus.
pub(crate) struct Statics {
    batches: Vec<Batch>,
    /// By entry: where its features are, or why it has none.
    places: Vec<Result<Place, String>>,
    /// By recording, in seconds.
    pub durations: Vec<f64>,
    /// By utterance, the stretches of frames that were digital silence.
    pub zeros: Vec<Vec<Range<usize>>>,
}

/// Some rows of one matrix of one batch.
#[derive(Clone)]
struct Place {
    batch: usize,
    index: usize,
    rows: Range<usize>,
}

/// The content of a recording that is audio.
pub(crate) fn audio(source: &Source) -> Result<AudioSource, String> {
    match source {
        Source::File(path) => Ok(AudioSource::path(path)),
        Source::Script(entry) => {
            Ok(AudioSource::bytes(&*entry.read(Commands::Allow).map_err(|error| error.to_string())?))
        }
        Source::Features(_) => Err("it has features but no audio".into()),
    }
}

/// What a recording holds.
struct Content {
    duration: f64,
    /// By utterance, before normalisation.
    features: Vec<Matrix<f32>>,
    zeros: Vec<Vec<Range<usize>>>,
}

fn read(front: &FrontEnd, mfcc: Option<&Mfcc>, source: &Source, utterances: &[Utterance]) -> Result<Content, String> {
    if let Source::Features(entry) = source {
        let features: Matrix<f32> = entry.load(Commands::Allow).map_err(|error| error.to_string())?;
        if features.cols() != front.static_dim && features.rows() > 0 {
            return Err(format!(
                "its features have {} dimensions, and the model's have {}",
                features.cols(),
                front.static_dim
            ));
        }
        let duration = features.rows() as f64 * front.frame_shift();
        return Ok(Content { duration, features: vec![features], zeros: vec![Vec::new()] });
    }
    let mfcc =
        mfcc.ok_or("the model was trained on ready-made features, so it needs a feats.scp and cannot use audio")?;
    let spans: Vec<_> = utterances.iter().map(|utterance| utterance.span).collect();
    let mut found = mfcc.of_audio(&audio(source)?, &spans).map_err(|error| error.to_string())?;
    let fill = |features| {
        let filled = if front.fill_digital_silence { mfcc.fill_digital_silence(features) } else { Vec::new() };
        filled.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect()
    };
    let zeros = found.features.iter_mut().map(fill).collect();
    Ok(Content { duration: found.duration, features: found.features, zeros })
}

impl Statics {
    /// Reads all the audio.
    pub fn compute(corpus: &Corpus, front: &FrontEnd, workspace: &Workspace, progress: &dyn Progress) -> Result<Self> {
        /// Recordings are taken until there are this many frames, which then stay in memory or move to disk together.
        const BATCH_FRAMES: usize = 4 << 20;
        let mfcc = front.mfcc.as_ref().map(Mfcc::new).transpose()?;
        let ranges = corpus.by_recording();
        let mut statics = Self { batches: Vec::new(), places: Vec::new(), durations: Vec::new(), zeros: Vec::new() };
        progress.begin("reading audio", ranges.len() as u64);
        while statics.durations.len() < ranges.len() {
            let frames = AtomicUsize::new(0);
            let next =
                (statics.durations.len()..ranges.len()).take_while(|_| frames.load(Relaxed) < BATCH_FRAMES).fuse();
            let one = |index: usize| {
                let utterances = &corpus.utterances[ranges[index].clone()];
                let found = read(front, mfcc.as_ref(), &corpus.recordings[index].source, utterances);
                progress.advance(1);
                let Content { duration, features, zeros } = match found {
                    Ok(found) => found,
                    Err(reason) => {
                        return (index, 0.0, vec![Err(reason); utterances.len()], vec![Vec::new(); utterances.len()]);
                    }
                };
                frames.fetch_add(features.iter().map(Matrix::rows).sum(), Relaxed);
                let matrices = features.into_iter().zip(utterances).map(|(matrix, it)| usable(matrix, it, duration));
                (index, duration, matrices.collect(), zeros)
            };
            let mut results: Vec<_> = next.par_bridge().map(one).collect();
            results.sort_by_key(|result| result.0);
            let mut batch = Vec::new();
            for (_, duration, matrices, zeros) in results {
                statics.zeros.extend(zeros);
                statics.durations.push(duration);
                statics.places.extend(matrices.into_iter().map(|matrix| {
                    let (matrix, index) = (matrix?, batch.len());
                    batch.push(matrix);
                    Ok(Place { batch: statics.batches.len(), index, rows: 0..batch[index].rows() })
                }));
            }
            statics.batches.push(Batch::new(workspace, front.static_dim, batch)?);
        }
        statics
            .normalise(front, &corpus.utterances.iter().map(|utterance| Some(utterance.speaker)).collect::<Vec<_>>());
        Ok(statics)
    }

    /// An entry's features, or why it has none. Until [`divide`](Self::divide), an entry is an utterance.
    pub fn get(&self, entry: usize) -> Result<MatrixView<'_, f32>, &str> {
        let place = self.places[entry].as_ref().map_err(String::as_str)?;
        Ok(self.batches[place.batch].get(place.index).slice_rows(place.rows.clone()))
    }

    /// Makes an entry of each of `pieces`: an utterance and some of its rows. They must cover all the rows, in order.
    pub fn divide(&mut self, pieces: impl Iterator<Item = (usize, Range<usize>)>) {
        self.places = pieces.map(|(utterance, rows)| Ok(Place { rows, ..self.places[utterance].clone()? })).collect();
    }

    /// Normalises each entry that has a speaker, together with that speaker's others.
    pub fn normalise(&mut self, front: &FrontEnd, speaker_of: &[Option<usize>]) {
        let Some(last) = speaker_of.iter().flatten().max().filter(|_| front.normalisation != Normalisation::None)
        else {
            return;
        };
        let mut matrices = self.batches.iter_mut().flat_map(Batch::each_mut);
        let (mut entries, mut rest): (_, &mut [f32]) = (Vec::new(), &mut []);
        for (place, speaker) in
            self.places.iter().zip(speaker_of).filter_map(|(place, speaker)| Some((place.as_ref().ok()?, speaker)))
        {
            if place.rows.start == 0 {
                rest = matrices.next().unwrap_or_default();
            }
            let values = rest.split_off_mut(..place.rows.len() * front.static_dim);
            entries.extend(values.zip(*speaker));
        }
        let moments_of = |(values, _): &(&mut [f32], usize)| {
            let mut moments = Moments::diagonal(front.static_dim);
            values.chunks_exact(front.static_dim).for_each(|frame| moments.add(frame, 1.0));
            moments
        };
        let (own, mut speakers): (Vec<_>, _) =
            (entries.par_iter().map(moments_of).collect(), vec![Moments::diagonal(front.static_dim); last + 1]);
        own.iter().zip(&entries).for_each(|(moments, (_, speaker))| speakers[*speaker].merge(moments));
        let scale = front.normalisation == Normalisation::MeanAndVariance;
        let speakers: Vec<_> = speakers.iter().map(|moments| Cmvn::from_moments(moments, scale)).collect();
        entries.into_par_iter().for_each(|(values, speaker)| speakers[speaker].apply(values));
    }
}

fn usable(features: Matrix<f32>, utterance: &Utterance, duration: f64) -> Result<Matrix<f32>, String> {
    if utterance.span.start >= duration && duration > 0.0 {
        Err(format!("it starts at {} s, but the recording lasts only {duration:.2} s", utterance.span.start))
    } else if features.rows() == 0 {
        Err("it is too short for a single frame".into())
    } else if !features.as_slice().iter().fold(true, |all, value| all & (value.abs() < 1e12)) {
        Err("its features are not finite".into())
    } else {
        Ok(features)
    }
}
