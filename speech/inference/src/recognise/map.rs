//! A speaker's own mixtures: the model's, with means and weights moved toward what an earlier pass heard.
//!
//! That pass made errors, and mixtures that had learnt from an utterance would only repeat those in it. So the segments
//! are dealt into folds, and each fold is searched with what the *others* say.

use super::shifts::{Evidence, Kernel, Places, Shifts};
use crate::segment;
use crate::speaker::Speaker;
use gmm::MapOptions;
use primitives::blocks::{self, LANES, Lane};
use primitives::linalg::{self, Factor, add_product_f32};
use primitives::{Buckets, Matrix, PdfId};
use rayon::prelude::*;
use senone_model::{Densities, Mixture};
use speech_graph::{TransitionId, TransitionModel};
use std::ops::Range;

/// More folds learn from more of the speech, and each costs about as much as searching three seconds.
const FOLDS: usize = 5;
/// Less speech than this teaches too little to pay for the time.
const LEAST_FRAMES: usize = 600;
/// A smaller share of a frame moves no mean.
const LEAST_POSTERIOR: f32 = 1e-3;

// The three steps from the model's means to the speaker's. They were chosen by the likelihood of held-out speech.
/// All Gaussians of speech move with those around them, whatever their phones. A pause may be any noise, and says
/// nothing of the voice.
const ALL_PHONES: Kernel = Kernel { strength: 0.3, rest: 0.2, reach: 1.6, anchors: 192 };
/// Then each moves with the nearest of its own phone,
const ONE_PHONE: Kernel = Kernel { strength: 0.13, rest: 0.033, reach: 0.62, anchors: 80 };
/// and last toward its own frames.
const OWN_FRAMES: MapOptions = MapOptions { mean_prior: 30.0, weight_prior: 15.0 };

/// What an earlier pass heard in one segment.
struct Labelled {
    segment: usize,
    /// Under the speaker's transform.
    frames: Matrix<f32>,
    /// By frame, if it has one; empty if the pass found no path.
    pdfs: Vec<Option<PdfId>>,
}

impl Labelled {
    /// The frames that have a pdf, each with that and with `fold`.
    fn by_pdf(&self, fold: usize) -> impl Iterator<Item = (u32, (usize, &[f32]))> + Clone {
        let pdfs = self.pdfs.iter().enumerate();
        pdfs.filter_map(move |(frame, pdf)| Some((pdf.as_ref()?.0, (fold, self.frames.row(frame)))))
    }
}

#[derive(Default)]
struct Scratch {
    block: Vec<Lane>,
    in_class: Vec<Lane>,
    posteriors: Vec<Lane>,
}

impl Scratch {
    /// By Gaussian of a pdf's `mixture`, its posteriors for up to sixteen `frames`.
    fn posteriors(&mut self, model: Densities<'_>, pdf: usize, mixture: &dyn Mixture, frames: &[&[f32]]) -> &[Lane] {
        self.block.resize(mixture.means().cols(), Lane::default());
        blocks::pack(frames, &mut self.block);
        if let Some(class) = model.class_of(pdf) {
            self.in_class.resize(self.block.len(), Lane::default());
            blocks::transform(model.classes()[class].transform.view(), &self.block, &mut self.in_class);
            std::mem::swap(&mut self.block, &mut self.in_class);
        }
        let weights = Lane(std::array::from_fn(|lane| f32::from(lane < frames.len())));
        mixture.component_posteriors(&self.block, &[weights], &mut self.posteriors);
        &self.posteriors
    }
}

/// Each of `rows` times `matrix`, if there is one.
fn transformed(rows: Matrix<f32>, matrix: Option<&Matrix<f32>>) -> Matrix<f32> {
    let Some(matrix) = matrix else { return rows };
    let mut out = Matrix::zeros(rows.rows(), matrix.rows());
    add_product_f32(out.as_mut_slice(), Factor::Plain(rows.view()), Factor::Transposed(matrix.view()));
    out
}

/// A family of phones. Those of silence come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Family {
    is_speech: bool,
    number: u32,
}

/// All the Gaussians of a model, numbered phone by phone.
struct Gaussians<'a> {
    model: Densities<'a>,
    /// By pdf, its mixture and their numbers.
    pdfs: Vec<(&'a dyn Mixture, Range<usize>)>,
    /// By family of phones, their numbers.
    families: Vec<Range<usize>>,
    /// The numbers of those that are not of silence.
    speech: Range<usize>,
    /// By covariance class, the way back from its space to that of the frames.
    inverses: Vec<Option<Matrix<f32>>>,
    /// Their means in that space, in usual standard deviations.
    places: Places,
}

impl<'a> Gaussians<'a> {
    /// `family_of` is by pdf.
    fn new(model: Densities<'a>, family_of: &[Family]) -> Self {
        let mixture = |pdf| (model.mixture(pdf).expect("only the background can be missing"), 0..0);
        let mut pdfs: Vec<_> = (0..family_of.len()).map(mixture).collect();
        let mut order: Vec<_> = (0..pdfs.len()).collect();
        order.sort_by_key(|&pdf| family_of[pdf]);
        let (mut families, mut total) = (Vec::new(), 0);
        for family in order.chunk_by(|&a, &b| family_of[a] == family_of[b]) {
            let first = total;
            for &pdf in family {
                pdfs[pdf].1 = total..total + pdfs[pdf].0.means().rows();
                total = pdfs[pdf].1.end;
            }
            families.push(first..total);
        }
        let silence = pdfs.iter().zip(family_of).filter(|(_, family)| !family.is_speech).map(|(pdf, _)| pdf.1.len());
        let speech = silence.sum()..total;
        let invert = |class: &senone_model::Class| {
            linalg::inverse(&class.transform.map(f64::from)).map(|inverse| inverse.map(|value| value as f32))
        };
        let inverses: Vec<_> = model.classes().par_iter().map(invert).collect();
        let dim = model.mixtures[0].dim();

        let variances = model.mixtures.iter().map(|mixture| mixture.variances().row(0));
        let mean_variance = |d: usize| variances.clone().map(|row| row[d]).sum::<f32>() / model.mixtures.len() as f32;
        let scales: Vec<_> = (0..dim).map(|d| mean_variance(d).sqrt().recip()).collect();
        let mut places = Matrix::zeros(total, dim);
        for (pdf, (mixture, numbers)) in pdfs.iter().enumerate() {
            let inverse = model.class_of(pdf).and_then(|class| inverses[class].as_ref());
            for (number, mean) in numbers.clone().zip(transformed(mixture.means().to_matrix(), inverse).iter_rows()) {
                let scaled = mean.iter().zip(&scales).map(|(mean, scale)| mean * scale);
                places.row_mut(number).iter_mut().zip(scaled).for_each(|(place, scaled)| *place = scaled);
            }
        }
        Self { model, pdfs, families, speech, inverses, places: Places::new(places.view()) }
    }

    fn inverse(&self, pdf: usize) -> Option<&Matrix<f32>> {
        self.inverses[self.model.class_of(pdf)?].as_ref()
    }

    /// For each of so many `folds`, what the frames of the others say. Segments are dealt into them in turn.
    fn statistics(&self, heard: &[Labelled], folds: usize) -> Vec<Evidence> {
        let labelled = heard.iter().enumerate().flat_map(|(index, heard)| heard.by_pdf(index % folds));
        let by_pdf = Buckets::new(self.pdfs.len(), labelled);
        let mut evidence: Vec<_> = (0..folds).map(|_| Evidence::none(&self.places)).collect();
        let (mut scratch, mut frames) = (Scratch::default(), Vec::new());
        for (pdf, (mixture, numbers)) in self.pdfs.iter().enumerate().filter(|(pdf, _)| !by_pdf.get(*pdf).is_empty()) {
            let means = transformed(mixture.means().to_matrix(), self.inverse(pdf));
            for block in by_pdf.get(pdf).chunks(LANES) {
                frames.clear();
                frames.extend(block.iter().map(|&(_, frame)| frame));
                let posteriors = scratch.posteriors(self.model, pdf, *mixture, &frames);
                for ((gaussian, mean), posteriors) in numbers.clone().zip(means.iter_rows()).zip(posteriors) {
                    let shares = block.iter().zip(posteriors.0).filter(|&(_, share)| share > LEAST_POSTERIOR);
                    for (&(own_fold, frame), share) in shares {
                        for fold in (0..folds).filter(|&fold| fold != own_fold) {
                            evidence[fold].add(gaussian, mean, frame, share);
                        }
                    }
                }
            }
        }
        evidence
    }

    /// How far they lie from the speaker's sounds, by each of some `sets` of frames.
    fn shifts(&self, sets: Vec<Evidence>) -> Shifts<'_> {
        let mut shifts = Shifts::new(&self.places, sets);
        shifts.fit(self.speech.clone(), ALL_PHONES);
        for family in &self.families {
            shifts.fit(family.clone(), ONE_PHONE);
        }
        shifts
    }

    /// By pdf, the speaker's mixture according to one `set` of frames.
    fn adapted(&self, shifts: &Shifts<'_>, set: usize) -> Vec<Option<Box<dyn Mixture>>> {
        let adapt = |(pdf, (mixture, numbers)): (usize, &(&dyn Mixture, Range<usize>))| {
            let (counts, sums) = shifts.with_prior(set, numbers.clone(), OWN_FRAMES.mean_prior);
            let class = self.model.class_of(pdf).map(|class| &self.model.classes()[class].transform);
            mixture.moved(counts, transformed(sums, class), OWN_FRAMES)
        };
        self.pdfs.iter().enumerate().map(adapt).collect()
    }
}

/// A model's mixtures, and what has been heard of one speaker.
pub(super) struct MapAdapted<'a> {
    model: Densities<'a>,
    /// In the order of the segments.
    heard: Vec<Labelled>,
    /// By pdf.
    family_of: Vec<Family>,
}

impl<'a> MapAdapted<'a> {
    /// The model's own mixtures, for any segment.
    pub fn unadapted(model: Densities<'a>) -> Self {
        Self { model, heard: Vec::new(), family_of: Vec::new() }
    }

    /// Mixtures that learn from all that the speaker's last pass labelled.
    pub fn new(model: Densities<'a>, transition_model: &TransitionModel, speaker: &Speaker<'_>) -> Self {
        let pdf_of = |&id: &TransitionId| (id != TransitionId::NONE).then(|| transition_model.source(id).pdf);
        let heard = speaker.labelled().map(|(segment, frames, transitions)| Labelled {
            segment,
            frames: frames.to_matrix(),
            pdfs: transitions.iter().map(pdf_of).collect(),
        });
        let mut heard: Vec<_> = heard.collect();
        heard.sort_by_key(|heard| heard.segment);
        let family = |number| Family { is_speech: true, number };
        let mut family_of: Vec<_> = transition_model.families_of_pdfs().into_iter().map(family).collect();
        for state in transition_model.states() {
            family_of[state.pdf.index()].is_speech &= !transition_model.phones().is_silence(state.phone);
        }
        Self { model, heard, family_of }
    }

    /// The results of `task` for each of the speaker's `segments`, with mixtures that have learnt nothing from it.
    pub fn map<R: Send>(&self, segments: &[usize], task: impl Fn(usize, Densities<'_>) -> R + Sync) -> Vec<(usize, R)> {
        let folds = FOLDS.min(self.heard.len());
        if folds < 2 || self.heard.iter().map(|heard| heard.pdfs.len()).sum::<usize>() < LEAST_FRAMES {
            return segment::map(segments, |index| task(index, self.model));
        }
        let fold_of = |index: usize| self.heard.binary_search_by_key(&index, |it| it.segment).unwrap_or(index) % folds;
        let gaussians = Gaussians::new(self.model, &self.family_of);
        let shifts = gaussians.shifts(gaussians.statistics(&self.heard, folds));
        let search_fold = |fold: usize| {
            let adapted = gaussians.adapted(&shifts, fold);
            let adapted: Vec<_> = adapted.iter().map(Option::as_deref).collect();
            let own: Vec<_> = segments.iter().copied().filter(|&index| fold_of(index) == fold).collect();
            segment::map(&own, |index| task(index, Densities { adapted: &adapted, ..self.model }))
        };
        (0..folds).into_par_iter().with_max_len(1).flat_map_iter(search_fold).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use gmm::{DiagGmm, FullGmm};
    use primitives::hash::fraction;
    use senone_model::{Class, Refinement};

    const DIM: usize = 3;

    fn random(seed: usize, rows: usize) -> Matrix<f32> {
        Matrix::from_fn(rows, DIM, |row, col| 0.5 + fraction((10_000 * seed + DIM * row + col) as u64) as f32)
    }

    /// Frames of pdfs 0 and 1, which lie `shift` above the model's.
    fn labelled(segment: usize, shift: f32) -> Labelled {
        let pdfs = (0..400).map(|frame| Some(PdfId::from_index(frame % 2))).collect();
        Labelled { segment, frames: random(10 + segment, 400).map(|value| value + shift), pdfs }
    }

    #[test]
    fn a_segment_learns_only_from_the_others_and_an_unheard_pdf_from_its_neighbours() {
        let gmm = |pdf| DiagGmm::new(&[0.3, 0.7], random(pdf, 2).view(), random(5 + pdf, 2).view()).unwrap();
        let mixtures: Vec<_> = (0..3).map(gmm).collect();
        let halving = Class { transform: Matrix::<f32>::identity(DIM).map(|value| 0.5 * value), log_det: 0.0 };
        let halved = |gmm: &DiagGmm| {
            let (means, variances) = (gmm.means().map(|it| 0.5 * it), gmm.variances().map(|it| 0.25 * it));
            DiagGmm::new(gmm.weights(), means.view(), variances.view()).unwrap()
        };
        let classes = Refinement::Classes {
            classes: vec![halving],
            class_of: vec![0; 3],
            mixtures: mixtures.iter().map(halved).collect(),
        };
        let full = Refinement::Full(mixtures.iter().map(FullGmm::from_diag).collect());
        // For each segment, how far the first mean of the unheard pdf has moved.
        let moves = |refinement: Option<&Refinement>, shifts: [f32; 3]| -> Vec<f32> {
            let model = Densities { refinement, ..Densities::diagonal(&mixtures) };
            let heard = (0..3).map(|segment| labelled(segment, shifts[segment])).collect();
            let first = |densities: Densities<'_>| densities.mixture(2).unwrap().means()[(0, 0)];
            let adapted = MapAdapted { model, heard, family_of: vec![Family { is_speech: true, number: 0 }; 3] };
            adapted.map(&[0, 1, 2], |_, own| first(own) - first(model)).into_iter().map(|it| it.1).collect()
        };
        let (even, odd) = (moves(None, [1.0; 3]), moves(None, [1.0, 1.0, -3.0]));
        assert!(even.iter().all(|moved| (0.5..1.3).contains(moved)), "{even:?}");
        assert!(odd[2] == even[2] && odd[0] < 0.0 && odd[1] < 0.0, "{odd:?}");
        for (refinement, scale) in [(&classes, 0.5), (&full, 1.0)] {
            let pairs = moves(Some(refinement), [1.0; 3]).into_iter().zip(&even);
            assert!(pairs.into_iter().all(|(moved, plain)| (moved - scale * plain).abs() < 1e-3));
        }
    }
}
