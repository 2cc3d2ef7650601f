//! A speaker's own mixtures: the model's, with means and weights moved toward what an earlier pass heard.
//!
//! That pass made errors, and mixtures that had learnt from an utterance would only repeat those in it. So each
//! segment is searched with what the speaker's *other* segments say.

use crate::speaker::Speaker;
use gmm::{DiagStats, MapOptions};
use primitives::blocks::{self, LANES, Lane};
use primitives::{Buckets, Matrix, PdfId};
use rayon::prelude::*;
use senone_model::{Densities, Mixture};
use speech_graph::TransitionModel;

const PRIOR: MapOptions = MapOptions { mean_prior: 4.0, weight_prior: 8.0 };

/// What an earlier pass heard in one segment.
struct Labelled {
    segment: usize,
    /// Under the speaker's transform.
    frames: Matrix<f32>,
    /// By frame; empty if the pass found no path.
    pdfs: Vec<PdfId>,
}

impl Labelled {
    fn by_pdf(&self) -> impl Iterator<Item = (u32, &[f32])> + Clone {
        self.pdfs.iter().enumerate().map(|(frame, pdf)| (pdf.0, self.frames.row(frame)))
    }
}

pub(super) struct MapAdapted<'a> {
    model: Densities<'a>,
    /// In the order of the segments.
    heard: Vec<Labelled>,
    /// By pdf, if it was heard: the statistics of its frames, and its mixture adapted to them.
    pdfs: Vec<Option<(DiagStats, Box<dyn Mixture>)>>,
}

#[derive(Default)]
struct Scratch {
    kernels: gmm::Scratch,
    blocks: Vec<Lane>,
    weights: Vec<Lane>,
    posteriors: Vec<Lane>,
}

impl Scratch {
    /// A pdf's mixture, and its statistics of `frames`, if there are any.
    fn accumulate<'a>(
        &mut self,
        model: Densities<'a>,
        pdf: usize,
        frames: &[&[f32]],
    ) -> Option<(&'a dyn Mixture, DiagStats)> {
        let (dim, mixture) = (frames.first()?.len(), model.mixture(pdf)?);
        self.blocks.resize(frames.len().div_ceil(LANES) * dim, Lane::default());
        self.weights.clear();
        for (frames, block) in frames.chunks(LANES).zip(self.blocks.chunks_exact_mut(dim)) {
            blocks::pack(frames, block);
            if let Some(class) = model.class_of(pdf) {
                block.clone_into(&mut self.posteriors);
                blocks::transform(model.classes()[class].transform.view(), &self.posteriors, block);
            }
            self.weights.push(Lane(std::array::from_fn(|lane| f32::from(lane < frames.len()))));
        }
        mixture.component_posteriors(&self.blocks, &self.weights, &mut self.posteriors);
        let mut stats = DiagStats::around(mixture.means());
        stats.add(&self.blocks, &self.posteriors, &mut self.kernels);
        Some((mixture, stats))
    }
}

impl<'a> MapAdapted<'a> {
    /// The model's own mixtures, for any segment.
    pub fn unadapted(model: Densities<'a>) -> Self {
        Self { model, heard: Vec::new(), pdfs: Vec::new() }
    }

    /// Adapts the model's mixtures to all that the speaker's last pass labelled.
    pub fn learn(&mut self, transition_model: &TransitionModel, speaker: &Speaker<'_>) {
        let heard = speaker.labelled().map(|(segment, frames, transitions)| Labelled {
            segment,
            frames: frames.to_matrix(),
            pdfs: transitions.iter().map(|&id| transition_model.source(id).pdf).collect(),
        });
        self.learn_from(heard.collect());
    }

    fn learn_from(&mut self, mut heard: Vec<Labelled>) {
        heard.sort_by_key(|heard| heard.segment);
        let (model, count) = (self.model, self.model.mixtures.len());
        let frames = Buckets::new(count, heard.iter().flat_map(Labelled::by_pdf));
        let adapt = |scratch: &mut Scratch, pdf| {
            let (mixture, stats) = scratch.accumulate(model, pdf, frames.get(pdf))?;
            mixture.adapted(&stats, PRIOR).map(|adapted| (stats, adapted))
        };
        self.pdfs = (0..count).into_par_iter().map_init(Scratch::default, adapt).collect();
        self.heard = heard;
    }

    /// Runs `task` with the mixtures that have learnt nothing from `segment`.
    pub fn without<R>(&self, segment: usize, task: impl FnOnce(Densities<'_>) -> R) -> R {
        let own = self.heard.binary_search_by_key(&segment, |heard| heard.segment).map(|at| &self.heard[at]);
        let frames = Buckets::new(self.pdfs.len(), own.into_iter().flat_map(Labelled::by_pdf));
        let mut scratch = Scratch::default();
        let unlearn = |(pdf, all): (usize, &Option<(DiagStats, _)>)| {
            let (mixture, mut stats) = scratch.accumulate(self.model, pdf, frames.get(pdf))?;
            stats.values_mut().iter_mut().zip(all.as_ref()?.0.values()).for_each(|(own, all)| *own = all - *own);
            mixture.adapted(&stats, PRIOR)
        };
        let unlearnt: Vec<_> = self.pdfs.iter().enumerate().map(unlearn).collect();
        let pairs = unlearnt.iter().zip(&self.pdfs);
        let adapted: Vec<_> =
            pairs.map(|(unlearnt, all)| unlearnt.as_deref().or(all.as_ref().map(|all| &*all.1))).collect();
        task(Densities { adapted: &adapted, ..self.model })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use gmm::{DiagGmm, FullGmm};
    use primitives::hash::fraction;
    use senone_model::{Class, Refinement};

    fn random(seed: usize, rows: usize) -> Matrix<f32> {
        Matrix::from_fn(rows, 3, |row, col| 0.5 + fraction((1000 * seed + 3 * row + col) as u64) as f32)
    }

    /// Segment 0 has only pdf 0, segment 1 has two pdfs, and segment 2 has all three.
    fn labelled(segment: usize) -> Labelled {
        let pdfs = (0..40).map(|frame| PdfId::from_index(frame % (segment + 1))).collect();
        Labelled { segment, frames: random(10 + segment, 40), pdfs }
    }

    #[test]
    fn a_segment_gets_the_mixtures_of_a_speaker_who_never_said_it() {
        let gmm = |pdf| DiagGmm::new(&[0.3, 0.7], random(pdf, 2).view(), random(5 + pdf, 2).view()).unwrap();
        let mixtures: Vec<_> = (0..3).map(gmm).collect();
        let classes = vec![Class { transform: random(9, 3), log_det: 0.0 }];
        let refinements = [
            Refinement::Classes { classes, class_of: vec![0; 3], mixtures: mixtures.clone() },
            Refinement::Full(mixtures.iter().map(FullGmm::from_diag).collect()),
        ];
        for refinement in refinements.iter().map(Some).chain([None]) {
            let means = |segments: &[usize], without: usize| -> Vec<f32> {
                let mut adapted = MapAdapted::unadapted(Densities { refinement, ..Densities::diagonal(&mixtures) });
                adapted.learn_from(segments.iter().copied().map(labelled).collect());
                adapted.without(without, |own| {
                    (0..3).flat_map(|pdf| own.mixture(pdf).unwrap().means().as_slice().to_vec()).collect()
                })
            };
            let apart = |a: Vec<f32>, b: Vec<f32>| a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
            for (segment, others) in [(0, [1, 2]), (1, [2, 0]), (2, [0, 1])] {
                assert!(apart(means(&[2, 0, 1], segment), means(&others, segment)) < 1e-4);
                assert!(apart(means(&others, segment), means(&[], segment)) > 0.05);
            }
        }
    }
}
