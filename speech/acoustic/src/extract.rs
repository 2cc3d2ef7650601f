//! A corpus's features and a model's scores of them, for use outside Senone.

use crate::{Corpus, Error, FrontEnd, Job, Model, Result};
use frontend::Cmvn;
use io_formats::table::{TableWriter, WriteSpecifier};
use primitives::Matrix;
use rayon::prelude::*;
use senone_corpus::{FeatureStore, Skipped};

/// The features of a corpus under some front end, before any adaptation to speakers.
pub struct Features<'a> {
    corpus: &'a Corpus,
    front: &'a FrontEnd,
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
    /// Reads all the audio. `front` is a model's, or [`FrontEnd::raw`].
    pub fn compute(corpus: &'a Corpus, front: &'a FrontEnd, job: &Job<'_>) -> Result<Self> {
        front.check()?;
        let store = FeatureStore::compute(corpus, front, &job.workspace(), job.progress)?;
        Ok(Self { corpus, front, cmvn: store.cmvn_by_speaker(corpus, front), store })
    }

    /// The frames of one of [`Corpus::utterances`], a row for each, or why it has none.
    pub fn get(&self, utterance: usize) -> Result<Matrix<f32>, Skipped> {
        let rows = self.store.statics(utterance).map_err(|reason| self.corpus.skip(utterance, reason))?;
        let cmvn = &self.cmvn[self.corpus.utterances[utterance].speaker];
        Ok(self.front.frames(rows, cmvn, self.front.projection.as_ref()).to_matrix())
    }

    /// Writes a Kaldi table, sorted by utterance id: of the features, or of their log-likelihoods under `scored_by`.
    pub fn write(&self, table: &WriteSpecifier, scored_by: Option<&Model>) -> Result<Written> {
        let mut order: Vec<_> = (0..self.corpus.utterances.len()).collect();
        order.sort_by_key(|&index| &self.corpus.utterances[index].id);
        let mut writer = TableWriter::create(table)?;
        let mut written = Written { skipped: self.corpus.skipped.clone(), ..Written::default() };
        for some in order.chunks(4 * rayon::current_num_threads()) {
            let one = |&index: &usize| match (self.get(index), scored_by) {
                (Ok(frames), Some(model)) => model.unadapted_log_likelihoods(frames.view()).map(Ok),
                (found, _) => Ok(found),
            };
            for (found, &index) in
                some.par_iter().map(one).collect::<senone_model::Result<Vec<_>>>()?.into_iter().zip(some)
            {
                match found {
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
