//! A corpus's features and a model's scores of them, for use outside Senone.

use crate::guard::Guard;
use crate::{Corpus, Error, FrontEnd, Job, Model, Result, kaldi};
use frontend::{Cmvn, MfccConf};
use io_formats::table::{TableWriter, WriteSpecifier};
use primitives::Matrix;
use rayon::prelude::*;
use senone_corpus::{FeatureStore, Skipped};
use std::path::Path;

/// How many matrices each thread makes before they are written: enough to even out their lengths.
const MATRICES_PER_THREAD: usize = 4;

/// What to make of each utterance. None of these is adapted to the speaker.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub enum Extraction<'a> {
    /// The MFCCs that training on the corpus would start from.
    #[default]
    Mfcc,
    /// The MFCCs that a Kaldi `mfcc.conf` asks for.
    MfccConf(&'a Path),
    /// Either of those, by whether an `mfcc.conf` is named, and then Kaldi's pitch features: as a `pitch.conf` beside
    /// that file asks, or else the usual three.
    MfccAndPitch(Option<&'a Path>),
    /// A model's MFCCs and any pitch, before normalisation.
    Raw(&'a Model),
    /// The frames as a model sees them: normalised, and with deltas or projected.
    Frames(&'a Model),
    /// The log-likelihood of each frame under each of a model's pdfs; those of its first pass, if it adapts.
    LogLikelihoods(&'a Model),
}

impl Extraction<'_> {
    /// The front end, and the channel that goes with it.
    fn front_end(self, corpus: &Corpus) -> Result<(FrontEnd, Option<usize>)> {
        Ok(match self {
            Self::Mfcc => (FrontEnd { spectral_floor: false, ..crate::train::front_end_for(corpus).raw() }, None),
            Self::MfccConf(path) => {
                let conf = MfccConf::parse(&io_formats::text::read(path)?);
                let conf = conf.map_err(|error| Error::input(path, error.to_string()))?;
                (FrontEnd::plain(conf.options.num_ceps, Some(conf.options)), conf.channel)
            }
            Self::MfccAndPitch(conf) => {
                let (front, channel) = conf.map_or(Self::Mfcc, Self::MfccConf).front_end(corpus)?;
                let Some(mfcc) = &front.mfcc else {
                    return Err(Error::input(&corpus.path, "has only ready-made features, and pitch needs audio"));
                };
                let stated = conf.map(|path| kaldi::read_pitch_beside(path, mfcc.sample_rate)).transpose()?.flatten();
                let pitch = stated.unwrap_or_else(|| mfcc.pitch_options());
                (front.with_pitch(pitch), channel)
            }
            Self::Raw(model) => (model.front.clone().raw(), model.settings().channel),
            Self::Frames(model) | Self::LogLikelihoods(model) => (model.front.clone(), model.settings().channel),
        })
    }
}

/// A matrix for each utterance of a corpus, with a row for each frame.
pub struct Features<'a> {
    corpus: &'a Corpus,
    extraction: Extraction<'a>,
    front: FrontEnd,
    channel: Option<usize>,
    store: FeatureStore,
    /// By speaker.
    cmvn: Vec<Cmvn>,
}

/// What [`Features::write`] wrote.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Written {
    /// Matrices.
    pub utterances: usize,
    /// Their rows.
    pub frames: usize,
    /// Their columns.
    pub dim: usize,
    /// Inputs that have no features.
    pub skipped: Vec<Skipped>,
}

impl<'a> Features<'a> {
    /// Reads all the audio.
    pub fn compute(corpus: &'a Corpus, extraction: Extraction<'a>, job: &Job<'_>) -> Result<Self> {
        let (front, channel) = extraction.front_end(corpus)?;
        front.check()?;
        let store = FeatureStore::compute(corpus, &front, channel, &job.workspace(), job.progress)?;
        let cmvn = store.cmvn_by_speaker(corpus, &front);
        Ok(Self { corpus, extraction, front, channel, store, cmvn })
    }

    /// The channel that the model or the `mfcc.conf` asks for, if any.
    pub fn channel(&self) -> Option<usize> {
        self.channel
    }

    /// The matrix of one of [`Corpus::utterances`], or why it has none.
    pub fn get(&self, utterance: usize) -> Result<Matrix<f32>, Skipped> {
        let statics = self.store.statics(utterance).map_err(|reason| self.corpus.skip(utterance, reason))?;
        let cmvn = &self.cmvn[self.corpus.utterances[utterance].speaker];
        let frames = self.front.frames(statics, cmvn, self.front.projection.as_ref()).to_matrix();
        match self.extraction {
            Extraction::LogLikelihoods(model) => {
                model.unadapted_log_likelihoods(frames.view()).map_err(|error| self.corpus.skip(utterance, error))
            }
            _ => Ok(frames),
        }
    }

    /// Fails if `table` would replace one of the corpus's [inputs](Corpus::inputs), or cannot be written.
    /// [`write`](Self::write) checks this too, but only after the work.
    pub fn check_output(corpus: &Corpus, table: &WriteSpecifier) -> Result<()> {
        Ok(Guard::default().and_sparing(&corpus.inputs).check_table(table)?)
    }

    /// Writes a Kaldi table, sorted by utterance id.
    pub fn write(&self, table: &WriteSpecifier) -> Result<Written> {
        Self::check_output(self.corpus, table)?;
        let mut order: Vec<_> = (0..self.corpus.utterances.len()).collect();
        order.sort_by_key(|&index| &self.corpus.utterances[index].id);
        let mut writer = TableWriter::create(table)?;
        let mut written = Written { skipped: self.corpus.skipped.clone(), ..Written::default() };
        for batch in order.chunks(MATRICES_PER_THREAD * rayon::current_num_threads()) {
            let matrices: Vec<_> = batch.par_iter().map(|&index| self.get(index)).collect();
            for (matrix, &index) in matrices.into_iter().zip(batch) {
                match matrix {
                    Ok(matrix) => {
                        writer.write_matrix(&self.corpus.utterances[index].id, matrix.view())?;
                        written.utterances += 1;
                        written.frames += matrix.rows();
                        written.dim = matrix.cols();
                    }
                    Err(skipped) => written.skipped.push(skipped),
                }
            }
        }
        if let Some(first) = written.skipped.first().filter(|_| written.utterances == 0) {
            let problem = format!("has no usable input; {} ({}): {}", first.id, first.file, first.reason);
            return Err(Error::input(&self.corpus.path, problem));
        }
        writer.finish()?;
        Ok(written)
    }
}
