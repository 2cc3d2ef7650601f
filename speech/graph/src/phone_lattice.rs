//! A transcript as a graph of phones: pronunciations side by side, with optional pauses between words.

use crate::{Pauses, Role, Word};
use primitives::PhoneId;

/// The prices of departing from a transcript, in the units of a search's scores. Where it departs, a
/// background density scores the frames.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mismatch {
    /// For a word that was not said, or was said as something else.
    pub unheard: f32,
    /// For another such word straight after it.
    pub next_unheard: f32,
    /// For a stretch of speech that the transcript lacks.
    pub untranscribed: f32,
    /// For each frame of an unheard word, so that a long stretch counts as untranscribed instead.
    pub unheard_frame: f32,
    /// For each frame of untranscribed speech before the first word. It may be negative.
    pub opening_frame: f32,
}

/// One occurrence of a phone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub phone: PhoneId,
    pub role: Role,
    /// Added for each frame that stays in it, if it is background.
    pub stay: f32,
}

impl Slot {
    pub fn is_background(self) -> bool {
        matches!(self.role, Role::Unheard(_) | Role::Untranscribed)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub from: u32,
    pub to: u32,
    pub log_weight: f32,
}

/// The first two slots are the start and the end, with the edge of the utterance as their phone.
#[derive(Debug)]
pub(crate) struct PhoneLattice {
    pub slots: Vec<Slot>,
    pub edges: Vec<Edge>,
}

/// A slot that can come just before a gap between words, with the weights of a pause and of none after it.
#[derive(Clone, Copy)]
struct Ending {
    slot: u32,
    pause: f32,
    no_pause: f32,
}

impl PhoneLattice {
    pub const START: u32 = 0;
    pub const END: u32 = 1;

    pub fn new(words: &[&Word], pauses: Pauses, pause: PhoneId, mismatch: Option<Mismatch>) -> Self {
        let mut lattice =
            Self { slots: vec![Slot { phone: PhoneId::EDGE, role: Role::Pause, stay: 0.0 }; 2], edges: Vec::new() };
        let mut endings =
            vec![Ending { slot: Self::START, pause: pauses.initial.ln(), no_pause: (1.0 - pauses.initial).ln() }];
        let mut before = Vec::new();
        for (&word, index) in words.iter().zip(0..) {
            let pause_slot = lattice.gap(&mut endings, pause, mismatch);
            std::mem::swap(&mut endings, &mut before);
            endings.clear();
            for (way, pronunciation) in word.pronunciations.iter().zip(0..) {
                let first = lattice.slots.len() as u32;
                lattice.slots.extend(way.phones.iter().map(|&phone| Slot {
                    phone,
                    role: Role::Word { index, pronunciation },
                    stay: 0.0,
                }));
                let last = lattice.slots.len() as u32 - 1;
                lattice.enter(
                    &before,
                    pause_slot,
                    first,
                    way.log_weight + way.after_word,
                    way.log_weight + way.after_pause,
                );
                (first..last).for_each(|slot| lattice.link(slot, slot + 1, 0.0));
                let chance = way.pause_after.unwrap_or(pauses.between);
                endings.push(Ending { slot: last, pause: chance.ln(), no_pause: (1.0 - chance).ln() });
            }
            if let Some(prices) = mismatch {
                let slot = lattice.add(pause, Role::Unheard(index), -prices.unheard_frame);
                lattice.link(pause_slot, slot, -prices.unheard);
                for ending in &before {
                    let in_a_row = matches!(lattice.slots[ending.slot as usize].role, Role::Unheard(_));
                    lattice.link(ending.slot, slot, -if in_a_row { prices.next_unheard } else { prices.unheard });
                }
                endings.push(Ending { slot, pause: 0.5f32.ln(), no_pause: 0.5f32.ln() });
            }
        }
        let pause_slot = lattice.gap(&mut endings, pause, mismatch);
        lattice.enter(&endings, pause_slot, Self::END, pauses.end_after_word, pauses.end_after_pause);
        lattice
    }

    fn add(&mut self, phone: PhoneId, role: Role, stay: f32) -> u32 {
        self.slots.push(Slot { phone, role, stay });
        self.slots.len() as u32 - 1
    }

    fn link(&mut self, from: u32, to: u32, log_weight: f32) {
        self.edges.push(Edge { from, to, log_weight });
    }

    /// Adds what may stand between two words, and returns the slot of the pause.
    fn gap(&mut self, endings: &mut Vec<Ending>, pause: PhoneId, mismatch: Option<Mismatch>) -> u32 {
        let pause_slot = self.add(pause, Role::Pause, 0.0);
        if let Some(prices) = mismatch {
            let slot = self.add(
                pause,
                Role::Untranscribed,
                if endings[0].slot == Self::START { -prices.opening_frame } else { 0.0 },
            );
            endings.iter().for_each(|ending| self.link(ending.slot, slot, -prices.untranscribed));
            self.link(pause_slot, slot, -prices.untranscribed);
            // Such speech has pauses of its own. If each cost the full price, moving on through the words would pay.
            let inner_pause = self.add(pause, Role::Pause, 0.0);
            self.link(slot, inner_pause, 0.5f32.ln());
            self.link(inner_pause, slot, 0.5f32.ln());
            endings.push(Ending { slot, pause: 0.5f32.ln(), no_pause: 0.5f32.ln() });
        }
        endings.iter().for_each(|ending| self.link(ending.slot, pause_slot, ending.pause));
        pause_slot
    }

    fn enter(&mut self, endings: &[Ending], pause_slot: u32, slot: u32, after_word: f32, after_pause: f32) {
        endings.iter().for_each(|ending| self.link(ending.slot, slot, ending.no_pause + after_word));
        self.link(pause_slot, slot, after_pause);
    }
}
