//! A transcript as a graph of phones: pronunciations side by side, with optional pauses between words.

use crate::{Pauses, Role, Word};
use primitives::PhoneId;
use std::f32::consts::LN_2;

/// The penalties for departing from a transcript, in the units of a search's scores. A path may pass over words, which
/// takes no time, and over speech, which a filler density scores.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Departures {
    /// For a word that was not said.
    pub unheard: f32,
    /// For each further word that was not said either.
    pub next_unheard: f32,
    /// For a stretch of speech that the transcript lacks.
    pub untranscribed: f32,
    /// In place of `unheard` straight after such a stretch: the word was said as something else.
    pub replaced: f32,
}

/// What a path does in a slot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SlotKind {
    /// It goes through the phone's HMM.
    Phone,
    /// It stays for any number of frames, which the filler scores.
    Filler,
    /// It takes no frame.
    Epsilon,
}

/// One occurrence of a phone. To its neighbours a slot that is not a phone counts as `phone`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub kind: SlotKind,
    pub phone: PhoneId,
    pub role: Role,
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

/// A slot that can come just before a gap between words, with the log-weights of a pause and of none after it.
#[derive(Clone, Copy)]
struct Ending {
    slot: u32,
    pause: f32,
    no_pause: f32,
}

impl Ending {
    fn new(slot: u32, (pause, no_pause): (f32, f32)) -> Self {
        Self { slot, pause, no_pause }
    }

    /// After a departure a pause is as likely as not.
    fn even(slot: u32) -> Self {
        Self::new(slot, (-LN_2, -LN_2))
    }
}

impl PhoneLattice {
    pub const START: u32 = 0;
    pub const END: u32 = 1;

    pub fn new(words: &[&Word], pauses: Pauses, pause: PhoneId, departures: Option<Departures>) -> Self {
        let edge = Slot { kind: SlotKind::Epsilon, phone: PhoneId::EDGE, role: Role::Pause };
        let mut lattice = Self { slots: vec![edge; 2], edges: Vec::new() };
        let mut endings = vec![Ending::new(Self::START, pauses.log_initial())];
        let mut before = Vec::<Ending>::new();
        // The ends of the word before last, from which the last can be passed over with the phones' contexts intact.
        let mut over_one = Vec::new();
        for (&word, index) in words.iter().zip(0..) {
            let pause_slot = lattice.gap(&mut endings, pause, departures);
            if let Some(penalties) = departures {
                let is_word = |ending: &&Ending| lattice.slots[ending.slot as usize].kind == SlotKind::Phone;
                let penalised = |ending: &Ending| Ending { no_pause: ending.no_pause - penalties.unheard, ..*ending };
                over_one = before.iter().filter(is_word).map(penalised).collect();
            }
            std::mem::swap(&mut endings, &mut before);
            endings.clear();
            for (pronunciation, number) in word.pronunciations.iter().zip(0..) {
                let first = lattice.slots.len() as u32;
                for &phone in &pronunciation.phones {
                    lattice.add(SlotKind::Phone, phone, Role::Word { index, pronunciation: number });
                }
                let last = lattice.slots.len() as u32 - 1;
                let after_word = pronunciation.log_weight + pronunciation.after_word;
                lattice.enter(&before, first, after_word);
                lattice.link(pause_slot, first, pronunciation.log_weight + pronunciation.after_pause);
                lattice.enter(&over_one, first, after_word);
                (first..last).for_each(|slot| lattice.link(slot, slot + 1, 0.0));
                endings.push(Ending::new(last, pauses.log_after(pronunciation)));
            }
            if let Some(penalties) = departures {
                endings.push(Ending::even(lattice.pass_over(&before, pause_slot, pause, penalties)));
            }
        }
        let pause_slot = lattice.gap(&mut endings, pause, departures);
        lattice.enter(&endings, Self::END, pauses.end_after_word);
        lattice.link(pause_slot, Self::END, pauses.end_after_pause);
        lattice
    }

    fn add(&mut self, kind: SlotKind, phone: PhoneId, role: Role) -> u32 {
        self.slots.push(Slot { kind, phone, role });
        self.slots.len() as u32 - 1
    }

    fn link(&mut self, from: u32, to: u32, log_weight: f32) {
        self.edges.push(Edge { from, to, log_weight });
    }

    /// Links `endings` to `slot` with no pause between them.
    fn enter(&mut self, endings: &[Ending], slot: u32, log_weight: f32) {
        endings.iter().for_each(|ending| self.link(ending.slot, slot, ending.no_pause + log_weight));
    }

    /// Adds what may stand between two words, and returns the slot of the pause.
    fn gap(&mut self, endings: &mut Vec<Ending>, pause: PhoneId, departures: Option<Departures>) -> u32 {
        let pause_slot = self.add(SlotKind::Phone, pause, Role::Pause);
        if let Some(penalties) = departures {
            let filler = self.add(SlotKind::Filler, pause, Role::Untranscribed);
            endings.iter().for_each(|ending| self.link(ending.slot, filler, -penalties.untranscribed));
            self.link(pause_slot, filler, -penalties.untranscribed);
            // Such speech has pauses of its own. If each cost the full penalty, moving on through the words would pay.
            let inner_pause = self.add(SlotKind::Phone, pause, Role::Pause);
            self.link(filler, inner_pause, -LN_2);
            self.link(inner_pause, filler, -LN_2);
            endings.push(Ending::even(filler));
        }
        endings.iter().for_each(|ending| self.link(ending.slot, pause_slot, ending.pause));
        pause_slot
    }

    /// Adds the slot that stands in for a word that was not said, and that may follow `before` or `pause_slot`.
    fn pass_over(&mut self, before: &[Ending], pause_slot: u32, pause: PhoneId, penalties: Departures) -> u32 {
        let slot = self.add(SlotKind::Epsilon, pause, Role::Pause);
        self.link(pause_slot, slot, -penalties.unheard);
        for ending in before {
            let penalty = match self.slots[ending.slot as usize].kind {
                SlotKind::Epsilon if ending.slot != Self::START => penalties.next_unheard,
                SlotKind::Filler => penalties.replaced,
                _ => penalties.unheard,
            };
            self.link(ending.slot, slot, -penalty);
        }
        slot
    }
}
