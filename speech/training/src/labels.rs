//! Which pdfs each frame of a segment belongs to.

use primitives::PdfId;
use senone_inference::search::Posterior;
use speech_graph::{Alignment, TransitionModel};

/// One segment's labels. They are empty if it could not be aligned.
#[derive(Default)]
pub(crate) struct Labels {
    pub alignment: Alignment,
    /// In the order of their frames. They take the alignment's place in estimating mixtures and transitions.
    pub posteriors: Option<Vec<Posterior>>,
}

/// Consecutive frames that have the same weight in one pdf.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Run {
    pub first: u32,
    pub len: u32,
    pub weight: f32,
}

impl From<Alignment> for Labels {
    fn from(alignment: Alignment) -> Self {
        Self { alignment, posteriors: None }
    }
}

impl Labels {
    pub fn is_empty(&self) -> bool {
        self.alignment.transitions.is_empty()
    }

    /// Calls `visit` with each run and its pdf. Frames count from the start of the segment.
    pub fn for_each_run(&self, transition_model: &TransitionModel, mut visit: impl FnMut(PdfId, Run)) {
        let pdf_of = |transition| transition_model.source(transition).pdf;
        let Some(posteriors) = &self.posteriors else {
            let mut first = 0;
            for run in self.alignment.transitions.chunk_by(|&a, &b| a == b || pdf_of(a) == pdf_of(b)) {
                visit(pdf_of(run[0]), Run { first, len: run.len() as u32, weight: 1.0 });
                first += run.len() as u32;
            }
            return;
        };
        let mut weights = Vec::<(PdfId, f32)>::new();
        for of_frame in posteriors.chunk_by(|a, b| a.frame == b.frame) {
            for posterior in of_frame {
                let pdf = pdf_of(posterior.transition);
                match weights.iter_mut().find(|(other, _)| *other == pdf) {
                    Some((_, weight)) => *weight += posterior.probability,
                    None => weights.push((pdf, posterior.probability)),
                }
            }
            for (pdf, weight) in weights.drain(..) {
                visit(pdf, Run { first: of_frame[0].frame, len: 1, weight });
            }
        }
    }

    /// Adds how often each transition is taken.
    pub fn count_transitions(&self, counts: &mut [f64]) {
        match &self.posteriors {
            Some(posteriors) => {
                for posterior in posteriors {
                    counts[posterior.transition.index()] += f64::from(posterior.probability);
                }
            }
            None => {
                for transition in &self.alignment.transitions {
                    counts[transition.index()] += 1.0;
                }
            }
        }
    }
}
