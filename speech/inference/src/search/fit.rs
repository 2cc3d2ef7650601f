//! An alignment with its scores, in words and pauses.

use speech_graph::{Alignment, PhoneId, PhoneSpan, Role, TransitionId};
use std::ops::Range;

/// Nineteen phones in twenty have fewer frames.
const LONG_PHONE: f32 = 16.0;

/// An alignment, and how well it explains each frame.
#[derive(Clone, Default)]
pub(crate) struct Fit {
    pub alignment: Alignment,
    /// By frame, how many nats its state gains over the background.
    pub ratios: Vec<f32>,
}

/// One word, pause or untranscribed stretch of an alignment.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    pub role: Role,
    pub frames: Range<usize>,
    /// Indices into [`Alignment::phones`].
    pub phones: Range<usize>,
}

impl Fit {
    pub fn units(&self) -> Vec<Unit> {
        let (mut units, mut first) = (Vec::new(), 0);
        for spans in self.alignment.phones.chunk_by(|a, b| a.role == b.role) {
            let frames = spans[0].range().start..spans[spans.len() - 1].range().end;
            units.push(Unit { role: spans[0].role, frames, phones: first..first + spans.len() });
            first += spans.len();
        }
        units
    }

    /// The sum of the ratios of some frames.
    pub fn gain(&self, frames: &Range<usize>) -> f32 {
        self.ratios[frames.clone()].iter().sum()
    }

    /// The part of a word's gain that speaks for its being there. An HMM has next to no idea of duration, and some state
    /// fits a held chord fairly well for as long as that lasts. So a phone gains no more than it would at a usual length.
    pub fn credible_gain(&self, word: &Unit) -> f32 {
        let credible = |span: &PhoneSpan| {
            let gain = self.gain(&span.range());
            gain.min(gain.max(0.0) * LONG_PHONE / span.frames.len() as f32)
        };
        self.alignment.phones[word.phones.clone()].iter().map(credible).sum()
    }

    /// So many `frames`, in which no word is heard.
    pub fn untranscribed(frames: usize, pause: PhoneId) -> Self {
        let span = PhoneSpan { phone: pause, frames: 0..frames as u32, role: Role::Untranscribed };
        Self {
            alignment: Alignment { transitions: vec![TransitionId::NONE; frames], phones: vec![span] },
            ratios: vec![0.0; frames],
        }
    }

    /// Appends some `frames` of `other`, whose words count from `first_word`.
    pub fn append(&mut self, other: &Self, frames: Range<usize>, first_word: usize) {
        let moved = |frame: u32| frame - frames.start as u32 + self.ratios.len() as u32;
        for span in &other.alignment.phones {
            let own = span.frames.start.max(frames.start as u32)..span.frames.end.min(frames.end as u32);
            if own.is_empty() {
                continue;
            }
            let mut role = span.role;
            if let Role::Word { index, .. } = &mut role {
                *index += first_word as u32;
            }
            self.alignment.phones.push(PhoneSpan { phone: span.phone, frames: moved(own.start)..moved(own.end), role });
        }
        self.alignment.transitions.extend_from_slice(&other.alignment.transitions[frames.clone()]);
        self.ratios.extend_from_slice(&other.ratios[frames]);
    }
}
