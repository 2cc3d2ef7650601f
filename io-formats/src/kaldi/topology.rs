//! The shapes of the phones' HMMs.

use super::{Codec, Decoder, Encoder, checked_serde};
use crate::decoder::{not_negative, unexpected};
use crate::error::ensure;
use crate::{Error, ErrorKind, Result, limits};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Kaldi's `HmmTopology`: the `topo` file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Topology {
    /// No phone is in more than one.
    pub entries: Vec<TopologyEntry>,
}
checked_serde!(Topology);

/// One HMM, and the phones that have it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TopologyEntry {
    /// Counted from 1.
    pub phones: Vec<u32>,
    /// The first is the entry. The last is the exit, with no pdf-class and no transitions.
    pub states: Vec<HmmState>,
}

/// One state of an HMM. The default is an exit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HmmState {
    /// What the state emits; `None` if it emits nothing. An HMM's classes run from 0 without gaps.
    pub pdf_class: Option<u32>,
    /// What its self-loop emits, if that is not `pdf_class`. Only chain models have one.
    pub self_loop_pdf_class: Option<u32>,
    /// Destination states and their initial probabilities, in the order of their transition-ids.
    pub transitions: Vec<(u32, f32)>,
}

impl HmmState {
    /// A state that emits `pdf_class` on all its transitions.
    pub fn new(pdf_class: u32, transitions: Vec<(u32, f32)>) -> Self {
        Self { pdf_class: Some(pdf_class), self_loop_pdf_class: None, transitions }
    }

    fn loop_class(&self) -> Option<u32> {
        self.self_loop_pdf_class.or(self.pdf_class)
    }
}

impl TopologyEntry {
    /// How many pdf-classes the HMM has.
    pub fn pdf_classes(&self) -> usize {
        self.classes().len()
    }

    fn classes(&self) -> BTreeSet<u32> {
        self.states.iter().flat_map(|state| [state.pdf_class, state.self_loop_pdf_class]).flatten().collect()
    }

    fn check(&self) -> Result<()> {
        let phone = self.phones.first().ok_or_else(|| Error::malformed("a topology entry has no phones"))?;
        let Some((exit, inner @ [_, ..])) = self.states.split_last() else {
            return Err(Error::malformed(format!("the HMM of phone {phone} needs a state and an exit")));
        };
        ensure!(*exit == HmmState::default(), "the last state of phone {phone} must have no pdf-class or transition");
        ensure!(self.classes().into_iter().eq(0..self.pdf_classes() as u32), "phone {phone} skips a pdf-class");
        for (index, state) in inner.iter().enumerate() {
            ensure!(!state.transitions.is_empty(), "state {index} of phone {phone} has no transitions");
            let emits = state.pdf_class.is_some() || state.self_loop_pdf_class.is_none();
            ensure!(emits, "state {index} of phone {phone} has a pdf-class only for its self-loop");
            for &(to, probability) in &state.transitions {
                let sound = to as usize <= inner.len() && probability > 0.0 && probability.is_finite();
                ensure!(sound, "state {index} of phone {phone} cannot go to state {to} with probability {probability}");
            }
        }
        Ok(())
    }
}

impl Topology {
    /// Each phone's entry, indexed by phone id.
    pub fn by_phone(&self) -> Vec<Option<&TopologyEntry>> {
        self.entry_indices().into_iter().map(|index| self.entries.get(usize::try_from(index).ok()?)).collect()
    }

    /// All phones, in ascending order.
    pub fn phones(&self) -> Vec<u32> {
        let mut phones: Vec<u32> = self.entries.iter().flat_map(|entry| &entry.phones).copied().collect();
        phones.sort_unstable();
        phones
    }

    /// Whether some self-loop emits another pdf-class than its state.
    pub fn has_self_loop_classes(&self) -> bool {
        self.entries.iter().flat_map(|entry| &entry.states).any(|state| state.loop_class() != state.pdf_class)
    }

    /// Indexed by phone id, with −1 for an id that is not a phone.
    fn entry_indices(&self) -> Vec<i32> {
        let mut indices = vec![-1; self.phones().last().map_or(0, |&last| last as usize + 1)];
        for (index, entry) in (0..).zip(&self.entries) {
            for &phone in &entry.phones {
                indices[phone as usize] = index;
            }
        }
        indices
    }

    fn decode_binary(input: &mut Decoder) -> Result<Self> {
        let phones = input.indices()?;
        let indices = input.integers()?;
        let count = input.i32()?;
        let two_classes = count == -1;
        let count = if two_classes { input.index()? } else { not_negative(count)? };
        let class = |input: &mut Decoder| Some(input.i32()?).filter(|&class| class != -1).map(not_negative).transpose();
        let mut entries = input.list(count, |input| {
            let states = input.counted(|input| {
                let pdf_class = class(input)?;
                let self_loop_pdf_class =
                    if two_classes { class(input)?.filter(|&it| Some(it) != pdf_class) } else { None };
                let transitions = input.counted(|input| Ok((input.index()?, input.real()?)))?;
                Ok(HmmState { pdf_class, self_loop_pdf_class, transitions })
            })?;
            Ok(TopologyEntry { phones: Vec::new(), states })
        })?;
        for phone in phones {
            let entry = indices.get(phone as usize).and_then(|&index| entries.get_mut(usize::try_from(index).ok()?));
            entry.ok_or_else(|| Error::malformed(format!("phone {phone} has no HMM")))?.phones.push(phone);
        }
        input.expect("</Topology>").map(|()| Self { entries })
    }

    fn decode_text(input: &mut Decoder) -> Result<Self> {
        let mut entries = Vec::new();
        while opens(input, "<TopologyEntry>", "</Topology>")? {
            let mut entry = TopologyEntry { phones: Vec::new(), states: Vec::new() };
            input.expect("<ForPhones>")?;
            while !input.accept("</ForPhones>") {
                entry.phones.push(input.index()?);
            }
            while opens(input, "<State>", "</TopologyEntry>")? {
                let index = input.index()?;
                let next = entry.states.len();
                ensure!(index as usize == next, "expected state {next}, found state {index}");
                let mut state = HmmState::default();
                if input.accept("<PdfClass>") {
                    state.pdf_class = Some(input.index()?);
                } else if input.accept("<ForwardPdfClass>") {
                    state.pdf_class = Some(input.index()?);
                    input.expect("<SelfLoopPdfClass>")?;
                    state.self_loop_pdf_class = Some(input.index()?).filter(|&it| Some(it) != state.pdf_class);
                }
                while opens(input, "<Transition>", "</State>")? {
                    state.transitions.push((input.index()?, input.real()?));
                }
                entry.states.push(state);
            }
            entries.push(entry);
        }
        Ok(Self { entries })
    }

    fn encode_binary(&self, two_classes: bool, out: &mut Encoder) {
        out.indices(&self.phones()).integers(&self.entry_indices());
        if two_classes {
            out.i32(-1);
        }
        out.count(self.entries.len());
        for entry in &self.entries {
            out.count(entry.states.len());
            for state in &entry.states {
                for class in &[state.pdf_class, state.loop_class()][..1 + usize::from(two_classes)] {
                    out.i32(class.map_or(-1, u32::cast_signed));
                }
                out.count(state.transitions.len());
                for &(to, probability) in &state.transitions {
                    out.index(to).real(probability);
                }
            }
        }
    }

    fn encode_text(&self, two_classes: bool, out: &mut Encoder) {
        for entry in &self.entries {
            out.token("<TopologyEntry>").newline().token("<ForPhones>").newline();
            for &phone in &entry.phones {
                out.index(phone);
            }
            out.newline().token("</ForPhones>").newline();
            for (index, state) in entry.states.iter().enumerate() {
                out.token("<State>").count(index);
                match state.pdf_class.zip(state.loop_class()) {
                    Some((class, _)) if !two_classes => _ = out.token("<PdfClass>").index(class),
                    Some((class, of_loop)) => {
                        out.token("<ForwardPdfClass>").index(class).token("<SelfLoopPdfClass>").index(of_loop);
                    }
                    None => {}
                }
                for &(to, probability) in &state.transitions {
                    out.token("<Transition>").index(to).real(probability);
                }
                out.token("</State>").newline();
            }
            out.token("</TopologyEntry>").newline();
        }
    }
}

/// Takes one of two tokens, and says whether it was the one that opens another item.
pub(super) fn opens(input: &mut Decoder, item: &str, end: &str) -> Result<bool> {
    match input.token(item)? {
        token if token == item.as_bytes() => Ok(true),
        token if token == end.as_bytes() => Ok(false),
        token => Err(unexpected(&format!("{item} or {end}"), token)),
    }
}

impl Codec for Topology {
    fn decode(input: &mut Decoder) -> Result<Self> {
        input.expect("<Topology>")?;
        if input.binary { Self::decode_binary(input) } else { Self::decode_text(input) }
    }

    fn encode(&self, out: &mut Encoder) {
        let encode = if out.binary { Self::encode_binary } else { Self::encode_text };
        encode(self, self.has_self_loop_classes(), out.token("<Topology>").newline());
        out.token("</Topology>").newline();
    }

    fn check(&self) -> Result<()> {
        let phones = self.phones();
        ensure!(phones.first().is_some_and(|&first| first > 0), "a topology needs phones, counted from 1");
        if let Some(phone) = phones.last().filter(|&&last| last > limits::PHONE_ID) {
            let message = format!("the phone id {phone} is above the limit of {}", limits::PHONE_ID);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        for pair in phones.windows(2) {
            ensure!(pair[0] != pair[1], "phone {} is in the topology twice", pair[0]);
        }
        self.entries.iter().try_for_each(TopologyEntry::check)
    }
}
