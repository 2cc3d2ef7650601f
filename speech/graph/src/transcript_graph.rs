//! From a transcript to a graph of tied states, and from a path through it to an alignment.
//!
//! Each phone of the [lattice](crate::phone_lattice) gets one copy of its HMM for each combination of
//! neighbours that the tree tells apart. No general FST algorithm is needed, and time is linear in the text.

use crate::phone_lattice::{PhoneLattice, Slot, SlotKind};
use crate::{Alignment, Departures, Pauses, PhoneSpan, TransitionId, TransitionModel, Word};
use hmm_core::sparse::{Graph, OrderedBuilder, Path};
use primitives::{Buckets, PdfId, PhoneId, StateId};

/// Makes the graphs of many transcripts for one model.
#[derive(Debug)]
pub struct GraphCompiler<'a> {
    transition_model: &'a TransitionModel,
    pauses: Pauses,
    log_weights: &'a [f32],
}

/// The ways to say one transcript. An arc's label is the transition that leaves its source state.
#[derive(Debug)]
pub struct TranscriptGraph {
    graph: Graph,
    slots: Vec<Slot>,
    slot_of_state: Vec<u32>,
}

/// The copies of one slot's HMM: a grid with a row per class of left neighbours and a column per class of right ones.
#[derive(Clone, Copy)]
struct Copies {
    first_state: u32,
    states: u32,
    rows: u32,
    columns: u32,
}

impl Copies {
    fn entry(self, row: u32, column: u32) -> u32 {
        self.first_state + (row * self.columns + column) * self.states
    }
}

/// Numbers `count` things so that alike ones share a number. Fills `class` for each, and `leaders` with the
/// first thing of each class.
fn classify(count: usize, alike: impl Fn(usize, usize) -> bool, class: &mut Vec<u32>, leaders: &mut Vec<usize>) {
    class.clear();
    leaders.clear();
    for thing in 0..count {
        let known = leaders.iter().position(|&leader| alike(leader, thing));
        class.push(known.unwrap_or(leaders.len()) as u32);
        leaders.extend(known.is_none().then_some(thing));
    }
}

/// Stands where a tied state would, for the one state of a slot that is not a phone.
const UNTIED: u32 = u32::MAX;
/// Few graphs have more on average.
const ARCS_A_STATE: usize = 3;

/// The states of a graph before it has arcs.
struct Layout {
    copies: Vec<Copies>,
    /// By edge: the column that it leaves from, and the row that it enters.
    ends: Vec<(u32, u32)>,
    tied_states: Vec<u32>,
}

impl<'a> GraphCompiler<'a> {
    /// Prepares for graphs with the given [`TransitionModel::log_weights`].
    pub fn new(transition_model: &'a TransitionModel, log_weights: &'a [f32], pauses: Pauses) -> Self {
        Self { transition_model, pauses, log_weights }
    }

    /// The graph of a transcript. With `departures`, a path may also pass over words and over speech; the
    /// filler that scores such speech is the pdf numbered one past the tree's last.
    pub fn compile(&self, words: &[&Word], departures: Option<Departures>) -> TranscriptGraph {
        self.expand(PhoneLattice::new(words, self.pauses, self.transition_model.phones().pause(), departures))
    }

    /// The graph of a transcript that a path may enter at any phone. With a search that allows a partial path, it finds
    /// which of the words an excerpt of the audio holds.
    pub fn compile_for_excerpt(&self, words: &[&Word]) -> TranscriptGraph {
        let mut lattice = PhoneLattice::new(words, self.pauses, self.transition_model.phones().pause(), None);
        lattice.start_anywhere();
        self.expand(lattice)
    }

    fn expand(&self, lattice: PhoneLattice) -> TranscriptGraph {
        let numbered = || lattice.edges.iter().zip(0u32..);
        let leaving = Buckets::new(lattice.slots.len(), numbered().map(|(edge, id)| (edge.from, id)));
        let entering = Buckets::new(lattice.slots.len(), numbered().map(|(edge, id)| (edge.to, id)));
        let Layout { copies, ends, tied_states } = self.lay_out(&lattice, &entering, &leaving);

        // The states that a path enters on leaving one column of a slot, and the log-weights of those edges.
        let list_onward = |slot: usize, column: u32, onward: &mut Vec<(StateId, f32)>| {
            onward.clear();
            for &id in leaving.get(slot).iter().filter(|&&id| ends[id as usize].0 == column) {
                let edge = lattice.edges[id as usize];
                let (next, row) = (copies[edge.to as usize], ends[id as usize].1);
                onward.extend((0..next.columns).map(|column| (StateId(next.entry(row, column)), edge.log_weight)));
            }
        };
        let mut onward = Vec::new();
        list_onward(PhoneLattice::START as usize, 0, &mut onward);
        let mut builder = OrderedBuilder::new(onward.iter().copied());
        builder.reserve(tied_states.len(), ARCS_A_STATE * tied_states.len());
        let mut slot_of_state = Vec::with_capacity(tied_states.len());
        slot_of_state.extend([PhoneLattice::START, PhoneLattice::END]);
        for (slot, grid) in copies.iter().enumerate().skip(slot_of_state.len()) {
            for (row, column) in (0..grid.rows).flat_map(|row| (0..grid.columns).map(move |column| (row, column))) {
                list_onward(slot, column, &mut onward);
                let own = &tied_states[grid.entry(row, column) as usize..][..grid.states as usize];
                self.add_copy(&mut builder, lattice.slots[slot], own, &onward);
            }
            slot_of_state.resize(builder.next_state().index(), slot as u32);
        }
        let graph = builder.build().expect("lexicons and HMMs have finite weights, and words are passed over in order");
        TranscriptGraph { graph, slots: lattice.slots, slot_of_state }
    }

    /// Adds one copy of a `slot`, which has these `tied_states` and leads `onward`.
    fn add_copy(&self, builder: &mut OrderedBuilder, slot: Slot, tied_states: &[u32], onward: &[(StateId, f32)]) {
        let entry = builder.next_state();
        let leave = |builder: &mut OrderedBuilder, log_weight: f32, label: u32| {
            onward.iter().for_each(|&(to, of_edge)| builder.add_arc(to, log_weight + of_edge, label));
        };
        if slot.kind != SlotKind::Phone {
            let is_filler = slot.kind == SlotKind::Filler;
            let filler = PdfId::from_index(self.transition_model.num_pdfs());
            builder.add_state(is_filler.then_some(filler), is_filler.then_some((entry, 0.0, 0)));
            return leave(builder, 0.0, 0);
        }
        for &tied in tied_states {
            builder.add_state(Some(self.transition_model.states()[tied as usize].pdf), []);
            for (id, to) in self.transition_model.transitions(tied) {
                let log_weight = self.log_weights[id.index()] - slot.frame_penalty;
                match to {
                    Some(to) => builder.add_arc(StateId(entry.0 + to), log_weight, id.0),
                    None => leave(builder, log_weight, id.0),
                }
            }
        }
    }

    fn lay_out(&self, lattice: &PhoneLattice, entering: &Buckets<u32>, leaving: &Buckets<u32>) -> Layout {
        let mut layout =
            Layout { copies: Vec::new(), ends: vec![(0, 0); lattice.edges.len()], tied_states: Vec::new() };
        let (mut table, mut sides) = (Vec::new(), <[(Vec<PhoneId>, Vec<u32>, Vec<usize>); 2]>::default());
        for (index, &slot) in lattice.slots.iter().enumerate() {
            let first_state = layout.tied_states.len() as u32;
            if slot.kind != SlotKind::Phone {
                layout.tied_states.push(UNTIED);
                layout.copies.push(Copies { first_state, states: 1, rows: 1, columns: 1 });
                continue;
            }
            let left_of = |id: u32| lattice.slots[lattice.edges[id as usize].from as usize].phone;
            let right_of = |id: u32| lattice.slots[lattice.edges[id as usize].to as usize].phone;
            let [(lefts, row_of, rows), (rights, column_of, columns)] = &mut sides;
            distinct(entering.get(index).iter().map(|&id| left_of(id)), lefts);
            distinct(leaving.get(index).iter().map(|&id| right_of(id)), rights);
            let states = self.transition_model.topology().hmm(slot.phone).len();
            table.clear();
            for (&left, &right) in lefts.iter().flat_map(|left| rights.iter().map(move |right| (left, right))) {
                table.extend(
                    (0..states as u32)
                        .map(|state| self.transition_model.state_in_context([left, slot.phone, right], state)),
                );
            }
            let cell = |left: usize, right: usize| &table[(left * rights.len() + right) * states..][..states];
            classify(lefts.len(), |a, b| (0..rights.len()).all(|right| cell(a, right) == cell(b, right)), row_of, rows);
            classify(rights.len(), |a, b| rows.iter().all(|&left| cell(left, a) == cell(left, b)), column_of, columns);
            for (&left, &right) in rows.iter().flat_map(|left| columns.iter().map(move |right| (left, right))) {
                layout.tied_states.extend_from_slice(cell(left, right));
            }
            let place = |phones: &[PhoneId], phone| phones.iter().take_while(|&&other| other != phone).count();
            entering.get(index).iter().for_each(|&id| layout.ends[id as usize].1 = row_of[place(lefts, left_of(id))]);
            leaving
                .get(index)
                .iter()
                .for_each(|&id| layout.ends[id as usize].0 = column_of[place(rights, right_of(id))]);
            let [states, rows, columns] = [states, rows.len(), columns.len()].map(|count| count as u32);
            layout.copies.push(Copies { first_state, states, rows, columns });
        }
        layout
    }
}

fn distinct(phones: impl Iterator<Item = PhoneId>, out: &mut Vec<PhoneId>) {
    out.clear();
    for phone in phones {
        if !out.contains(&phone) {
            out.push(phone);
        }
    }
}

impl TranscriptGraph {
    /// The graph to search.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Reads a path as an alignment, in which a word that was passed over or left unsaid has no phones. A path that does not reach the end loses its last frame.
    pub fn alignment(&self, path: &Path) -> Alignment {
        let mut alignment = Alignment { transitions: Vec::with_capacity(path.arcs.len()), phones: Vec::new() };
        let mut current = u32::MAX;
        let emitting = path.arcs.windows(2).filter(|pair| self.graph.arc(pair[0]).pdf().is_some());
        for (pair, frame) in emitting.zip(0..) {
            alignment.transitions.push(TransitionId(self.graph.label(pair[1])));
            let slot = self.slot_of_state[self.graph.arc(pair[0]).to.index()];
            match alignment.phones.last_mut() {
                Some(span) if slot == current => span.frames.end += 1,
                _ => {
                    let Slot { phone, role, .. } = self.slots[slot as usize];
                    alignment.phones.push(PhoneSpan { phone, frames: frame..frame + 1, role });
                }
            }
            current = slot;
        }
        alignment
    }
}
