//! A transcript as a graph of phones: pronunciations side by side, with optional pauses between words.
//!
//! The words of a [reading](Form::Read) lie in it as any others do, but all have the role of the one word that is read.

use crate::{Aside, Form, Pauses, Pronunciation, Readings, Role, Said, Word};
use primitives::PhoneId;
use std::f32::consts::LN_2;

/// What it costs to hear a note as a noise, in the units of a search's scores. Without it a note would take any frame that
/// its neighbours fit badly.
const NOISE_PENALTY: f32 = 2.0;
/// The same where a path may depart from the transcript, as a share of what untranscribed speech costs.
const NOISE_SHARE: f32 = 0.5;
/// More endings than this before a gap are joined into one, and lose their contexts. It keeps the size linear in a run of
/// optional words.
const MOST_ENDINGS: usize = 48;

/// What each phone of an aside's words costs, so that they are heard only if they were plainly said. A right phone gains about
/// six over spoken noise in clear speech, and a wrong one loses.
fn phone_penalty(aside: Aside) -> f32 {
    match aside.said {
        Said::Often => 0.0,
        Said::Seldom if aside.is_noise => 0.5,
        Said::Seldom => 2.0,
        Said::Never => 1_000.0,
    }
}

/// What each frame of a note's noise costs. In poor audio spoken noise fits speech better than the right words do, but by less
/// than it fits a real noise better than any words.
fn frame_penalty(note: Aside) -> f32 {
    if note.said == Said::Often { 0.4 } else { 0.2 }
}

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
    /// What each frame in it costs.
    pub frame_penalty: f32,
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
    pauses: Pauses,
    pause: PhoneId,
    departures: Option<Departures>,
    /// The asides whose words are being added.
    open: Vec<Bypass>,
}

/// The way past the words of an aside.
#[derive(Debug)]
struct Bypass {
    /// The word before which it ends.
    end: usize,
    endings: Vec<Ending>,
    phone_penalty: f32,
}

/// All that a word may follow.
#[derive(Clone, Copy)]
struct Gap<'a> {
    before: &'a [Ending],
    pause_slot: u32,
    /// The ends of the word before last, from which the last can be passed over with the phones' contexts intact.
    over_one: &'a [Ending],
}

/// A slot that can come just before a gap between words, with the log-weights of a pause and of none after it.
#[derive(Clone, Copy, Debug)]
struct Ending {
    slot: u32,
    pause: f32,
    no_pause: f32,
}

impl Ending {
    fn new(slot: u32, (pause, no_pause): (f32, f32)) -> Self {
        Self { slot, pause, no_pause }
    }

    fn penalised(self, penalty: f32) -> Self {
        Self { pause: self.pause - penalty, no_pause: self.no_pause - penalty, ..self }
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
        let edge = Slot { kind: SlotKind::Epsilon, phone: PhoneId::EDGE, role: Role::Pause, frame_penalty: 0.0 };
        let mut lattice = Self { slots: vec![edge; 2], edges: Vec::new(), pauses, pause, departures, open: Vec::new() };
        let mut endings = vec![Ending::new(Self::START, pauses.log_initial())];
        let mut before = Vec::<Ending>::new();
        let mut over_one = Vec::new();
        for (index, &word) in words.iter().enumerate() {
            lattice.close_asides(index, &mut endings);
            let pause_slot = lattice.gap(&mut endings);
            if let Some(penalties) = departures {
                let is_word = |ending: &&Ending| lattice.slots[ending.slot as usize].kind == SlotKind::Phone;
                over_one = before.iter().filter(is_word).map(|ending| ending.penalised(penalties.unheard)).collect();
            }
            std::mem::swap(&mut endings, &mut before);
            endings.clear();
            lattice.add_word(word, index, Gap { before: &before, pause_slot, over_one: &over_one }, &mut endings);
            if let Some(penalties) = departures.filter(|_| !word.is_optional()) {
                endings.push(Ending::even(lattice.pass_over(&before, pause_slot, penalties)));
            }
        }
        // An aside may go on beyond these words.
        lattice.close_asides(usize::MAX, &mut endings);
        let pause_slot = lattice.gap(&mut endings);
        lattice.enter(&endings, Self::END, pauses.end_after_word);
        lattice.link(pause_slot, Self::END, pauses.end_after_pause);
        lattice
    }

    /// Lets a path start at any phone.
    pub fn start_anywhere(&mut self) {
        for slot in 0..self.slots.len() {
            if self.slots[slot].kind == SlotKind::Phone {
                self.link(Self::START, slot as u32, 0.0);
            }
        }
    }

    /// Adds the word at `index` after a `gap`, and appends its `endings`.
    fn add_word(&mut self, word: &Word, index: usize, gap: Gap<'_>, endings: &mut Vec<Ending>) {
        let role = |pronunciation| Role::Word { index: index as u32, pronunciation };
        match &word.form {
            Form::Plain => {
                for (pronunciation, number) in word.pronunciations.iter().zip(0..) {
                    endings.push(self.add_pronunciation(pronunciation, role(number), &[gap]));
                }
            }
            Form::Read(readings) => {
                endings.extend(self.add_readings(readings, role(0), &[gap]));
                if readings.is_optional() {
                    endings.extend(gap.before);
                }
            }
            Form::Aside(aside) => {
                let mut past = gap.before.to_vec();
                past.extend(aside.is_noise.then(|| self.add_noise(&word.pronunciations[0], **aside, role(0), gap)));
                // Entering costs as a phone does, or a word of one phone would be heard in any breath.
                let phone_penalty = phone_penalty(**aside);
                endings.extend(gap.before.iter().filter(|_| aside.words > 0).map(|it| it.penalised(phone_penalty)));
                self.open.push(Bypass { end: index + 1 + aside.words, endings: past, phone_penalty });
            }
        }
    }

    /// Adds the `noise` that a `note` may stand for.
    fn add_noise(&mut self, noise: &Pronunciation, note: Aside, role: Role, gap: Gap<'_>) -> Ending {
        let (penalty, frame_penalty) = match self.departures {
            // The filler scores the noise, and is already a fair rival of words. Speech that the transcript lacks costs more.
            Some(penalties) => (NOISE_SHARE * penalties.untranscribed, 0.0),
            None => (NOISE_PENALTY, frame_penalty(note)),
        };
        let first = self.slots.len();
        let ending = self.add_pronunciation(&Pronunciation { log_weight: -penalty, ..noise.clone() }, role, &[gap]);
        self.slots[first..].iter_mut().for_each(|slot| slot.frame_penalty = frame_penalty);
        ending
    }

    /// Adds to `endings` the ways past those asides that end before the word at `index`.
    fn close_asides(&mut self, index: usize, endings: &mut Vec<Ending>) {
        for bypass in self.open.extract_if(.., |bypass| bypass.end <= index) {
            endings.extend(bypass.endings);
        }
        self.join_if_many(endings);
    }

    fn join_if_many(&mut self, endings: &mut Vec<Ending>) {
        if endings.len() <= MOST_ENDINGS {
            return;
        }
        let slot = self.add(SlotKind::Epsilon, self.pause, Role::Pause);
        for ending in endings.drain(..) {
            self.link(ending.slot, slot, ending.pause.max(ending.no_pause));
        }
        endings.push(Ending::even(slot));
    }

    /// Adds the phones of a pronunciation, which may follow any of some `gaps`.
    fn add_pronunciation(&mut self, pronunciation: &Pronunciation, role: Role, gaps: &[Gap<'_>]) -> Ending {
        let first = self.slots.len() as u32;
        for &phone in &pronunciation.phones {
            self.add(SlotKind::Phone, phone, role);
        }
        let last = self.slots.len() as u32 - 1;
        let after_word = pronunciation.log_weight + pronunciation.after_word;
        for gap in gaps {
            self.enter(gap.before, first, after_word);
            self.link(gap.pause_slot, first, pronunciation.log_weight + pronunciation.after_pause);
            self.enter(gap.over_one, first, after_word);
        }
        // A phone pays as it is left, by when it has gained what it can, so that no beam prunes it for the penalty alone.
        let penalty = self.open.iter().map(|bypass| bypass.phone_penalty).fold(0.0, f32::max);
        (first..last).for_each(|slot| self.link(slot, slot + 1, -penalty));
        Ending::new(last, self.pauses.log_after(pronunciation)).penalised(penalty)
    }

    /// Adds `readings`, and returns the endings of those in which something is said.
    fn add_readings(&mut self, readings: &Readings<Pronunciation>, role: Role, gaps: &[Gap<'_>]) -> Vec<Ending> {
        let parts = match readings {
            Readings::Word(pronunciation) => return vec![self.add_pronunciation(pronunciation, role, gaps)],
            Readings::Choice(options) => {
                return options.iter().flat_map(|it| self.add_readings(it, role, gaps)).collect();
            }
            Readings::Sequence(parts) => parts,
        };
        let mut outer = gaps;
        let mut endings = Vec::new();
        for part in parts {
            let mut gaps = outer.to_vec();
            if !endings.is_empty() {
                let pause_slot = self.add(SlotKind::Phone, self.pause, role);
                self.pause_after(&endings, pause_slot);
                gaps.push(Gap { before: &endings, pause_slot, over_one: &[] });
            }
            let own = self.add_readings(part, role, &gaps);
            if !part.is_optional() {
                outer = &[];
                endings.clear();
            }
            endings.extend(own);
            self.join_if_many(&mut endings);
        }
        endings
    }

    fn pause_after(&mut self, endings: &[Ending], pause_slot: u32) {
        endings.iter().for_each(|ending| self.link(ending.slot, pause_slot, ending.pause));
    }

    fn add(&mut self, kind: SlotKind, phone: PhoneId, role: Role) -> u32 {
        self.slots.push(Slot { kind, phone, role, frame_penalty: 0.0 });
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
    fn gap(&mut self, endings: &mut Vec<Ending>) -> u32 {
        let pause = self.pause;
        let pause_slot = self.add(SlotKind::Phone, pause, Role::Pause);
        if let Some(penalties) = self.departures {
            let filler = self.add(SlotKind::Filler, pause, Role::Untranscribed);
            endings.iter().for_each(|ending| self.link(ending.slot, filler, -penalties.untranscribed));
            self.link(pause_slot, filler, -penalties.untranscribed);
            // Such speech has pauses of its own. If each cost the full penalty, moving on through the words would pay.
            let inner_pause = self.add(SlotKind::Phone, pause, Role::Pause);
            self.link(filler, inner_pause, -LN_2);
            self.link(inner_pause, filler, -LN_2);
            endings.push(Ending::even(filler));
        }
        self.pause_after(endings, pause_slot);
        pause_slot
    }

    /// Adds the slot that stands in for a word that was not said, and that may follow `before` or `pause_slot`.
    fn pass_over(&mut self, before: &[Ending], pause_slot: u32, penalties: Departures) -> u32 {
        let slot = self.add(SlotKind::Epsilon, self.pause, Role::Pause);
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
