//! A corpus's features and a model's scores of them, for use outside Senone.

use crate::corpus::Skipped;
use crate::densities::Densities;
use crate::features::Frames;
use crate::scorer::{Cache, Scorer};
use crate::statics::Statics;
use crate::store::Workspace;
use crate::{Corpus, Error, FrontEnd, Job, Model, Result};
use hmm_core::sparse::FrameScores;
use io_formats::table::{TableWriter, WriteSpecifier};
use primitives::{Matrix, MatrixView, PdfId};
use rayon::prelude::*;

/// The features of a corpus under some front end, before any adaptation to speakers.
pub struct Features<'a> {
    corpus: &'a Corpus,
    front: &'a FrontEnd,
    statics: Statics,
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
        Ok(Self { corpus, front, statics: Statics::compute(corpus, front, &Workspace::new(job), job.progress)? })
    }

    /// The frames of one of [`Corpus::utterances`], a row for each, or why it has none.
    pub fn get(&self, utterance: usize) -> Result<Matrix<f32>, Skipped> {
        let rows = self.statics.get(utterance).map_err(|reason| self.corpus.skip(utterance, reason))?;
        Ok(self.front.frames(rows, self.front.projection.as_ref()).to_matrix())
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
            for (found, &index) in some.par_iter().map(one).collect::<Result<Vec<_>>>()?.into_iter().zip(some) {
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

impl Model {
    /// ln p(frame | pdf), with a row for each frame and a column for each pdf, as `gmm-compute-likes` gives for
    /// `final.mdl`. A speaker-adapted model expects adapted frames.
    pub fn log_likelihoods(&self, frames: MatrixView<'_, f32>) -> Result<Matrix<f32>> {
        self.score(Densities::last_pass(self), frames)
    }

    /// The same for frames as [`Features`] gives them: by `final.alimdl`, if the model is speaker-adapted.
    pub fn unadapted_log_likelihoods(&self, frames: MatrixView<'_, f32>) -> Result<Matrix<f32>> {
        self.score(self.unadapted.as_deref().map_or(Densities::last_pass(self), Densities::diagonal), frames)
    }

    fn score(&self, densities: Densities<'_>, frames: MatrixView<'_, f32>) -> Result<Matrix<f32>> {
        let (given, dim) = (frames.cols(), self.front.dim());
        if given != dim {
            return Err(Error::Options(format!("the frames have {given} dimensions, and the model's have {dim}")));
        }
        let mut cache = Cache::default();
        let mut scorer = Scorer::new(densities, Frames::ready(frames), 1.0, &mut cache);
        let score = |frame, pdf| scorer.log_likelihood(frame, PdfId::from_index(pdf));
        Ok(Matrix::from_fn(frames.rows(), self.transition_model.num_pdfs(), score))
    }
}
