//! The scores of a search that allows for more than the model's own sounds.

use hmm_core::sparse::FrameScores;
use primitives::PdfId;
use senone_model::Scorer;
use speech_graph::TransitionModel;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum PdfKind {
    Speech,
    Pause,
    /// The filler, and the phone of words that have no pronunciation.
    AnySpeech,
}

impl PdfKind {
    /// By pdf, and one more for the filler.
    pub fn of_each(transition_model: &TransitionModel) -> Vec<Self> {
        let phones = transition_model.phones();
        let mut kinds = vec![Self::Speech; transition_model.num_pdfs()];
        for (phone, kind) in [(phones.unknown(), Self::AnySpeech), (phones.pause(), Self::Pause)] {
            for state in transition_model.states().iter().filter(|state| phones.base(state.phone) == phones.base(phone))
            {
                kinds[state.pdf.index()] = kind;
            }
        }
        kinds.push(Self::AnySpeech);
        kinds
    }
}

/// By frame, the least that pdfs of two kinds score. Either may be empty.
#[derive(Default)]
pub(super) struct Floors {
    pub pause: Vec<f32>,
    pub any_speech: Vec<f32>,
}

impl Floors {
    pub fn is_empty(&self) -> bool {
        self.pause.is_empty() && self.any_speech.is_empty()
    }
}

pub(super) struct Scores<'s, 'a> {
    pub scorer: &'s mut Scorer<'a>,
    pub kinds: &'s [PdfKind],
    pub floors: &'s Floors,
}

impl FrameScores for Scores<'_, '_> {
    fn num_frames(&self) -> usize {
        self.scorer.num_frames()
    }

    #[inline(always)]
    fn log_likelihood(&mut self, frame: usize, pdf: PdfId) -> f32 {
        match self.kinds[pdf.index()] {
            PdfKind::Speech => self.scorer.log_likelihood(frame, pdf),
            PdfKind::Pause => {
                let own = self.scorer.log_likelihood(frame, pdf);
                self.floors.pause.get(frame).map_or(own, |floor| floor.max(own))
            }
            PdfKind::AnySpeech => match self.floors.any_speech.get(frame) {
                Some(&score) => score,
                None => self.scorer.log_likelihood(frame, pdf),
            },
        }
    }
}
