//! How many Gaussians each pdf gets, and how many of its frames they are estimated from.

use crate::siblings::Siblings;
use gmm::DiagGmm;
use senone_model::{Parts, sample_mixture};

/// A mixture's share of the Gaussians goes with this power of its occupancy, so that frequent states do not take all.
const OCCUPANCY_POWER: f64 = 0.25;
/// A mixture grows only while each Gaussian has this many frames.
const LEAST_FRAMES_PER_GAUSSIAN: f64 = 20.0;
/// A smaller mixture keeps as many frames as one of this size: it costs little, and each Gaussian counts for more.
const LEAST_SAMPLED_GAUSSIANS: usize = 5;
/// With fewer frames, a pdf of the unknown-word phone has heard a few words at most, and would fit only those.
const LEAST_GARBAGE_FRAMES: f64 = 200.0;
/// A garbage mixture is twice as large as the mean mixture, up to this size.
const MOST_GARBAGE_GAUSSIANS: usize = 16;

/// What a round may spend on its mixtures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Budget {
    pub gaussians: usize,
    /// Fewer are made if the mixtures would have more than this many on average.
    pub gaussians_per_pdf: usize,
    /// A mixture gets a sample of its frames if it has more than this many for each Gaussian.
    pub frames_per_gaussian: f64,
}

#[derive(Default)]
pub(crate) struct Allocation {
    /// By pdf, its frames.
    pub occupancies: Vec<f64>,
    /// By pdf, the Gaussians to grow to.
    pub targets: Vec<usize>,
    /// By pdf, the share of its frames to use.
    pub keep: Vec<f64>,
    /// The pdfs of the unknown-word phone that have too few frames to be trained.
    garbage_pdfs: Vec<usize>,
    /// Set aside for each of those.
    garbage_gaussians: usize,
}

impl Allocation {
    pub fn new(model: &Parts, siblings: &Siblings, occupancies: Vec<f64>, budget: Budget) -> Self {
        let gaussians = budget.gaussians.min(budget.gaussians_per_pdf.saturating_mul(occupancies.len()));
        let phones = model.transition_model.phones();
        let mut garbage_pdfs = Vec::new();
        for state in model.transition_model.states() {
            let is_unknown = state.phone == phones.unknown() && state.phone != phones.pause();
            if is_unknown && occupancies[state.pdf.index()] < LEAST_GARBAGE_FRAMES {
                garbage_pdfs.push(state.pdf.index());
            }
        }
        let garbage_gaussians = (2 * gaussians / occupancies.len()).clamp(1, MOST_GARBAGE_GAUSSIANS);
        let to_share = gaussians.saturating_sub(garbage_pdfs.len() * (garbage_gaussians - 1));

        let sizes = model.mixtures.iter().map(DiagGmm::len).collect();
        let targets = gmm::allocate_from(sizes, &occupancies, to_share, OCCUPANCY_POWER, LEAST_FRAMES_PER_GAUSSIAN);
        let mean_target = |set: &Vec<usize>| set.iter().map(|&pdf| targets[pdf]).sum::<usize>() / set.len();
        let targets = siblings.spread(siblings.sets().iter().map(mean_target));
        let share_to_keep = |(&target, occupancy): (&usize, &f64)| {
            let wanted = budget.frames_per_gaussian * target.max(LEAST_SAMPLED_GAUSSIANS) as f64;
            (wanted / occupancy).min(1.0)
        };
        let keep = targets.iter().zip(&occupancies).map(share_to_keep).collect();
        Self { occupancies, targets, keep, garbage_pdfs, garbage_gaussians }
    }

    /// Gives the untrained pdfs of the unknown-word phone a mixture of all sounds, so that they can take any word.
    pub fn fill_garbage_model(&self, model: &mut Parts) {
        if self.garbage_pdfs.is_empty() {
            return;
        }
        let any_sound = sample_mixture(&model.mixtures, &model.transition_model, self.garbage_gaussians);
        for &pdf in &self.garbage_pdfs {
            model.mixtures[pdf] = any_sound.clone();
        }
    }
}
