//! Topologies, transitions and mixtures, to and from Kaldi's objects.

use crate::{Error, Result};
use frontend::Expansion;
use gmm::DiagGmm;
use io_formats::kaldi::{self, Format, HmmState, Object, TopologyEntry, TransitionState};
use io_formats::symbols::SymbolTable;
use primitives::{Matrix, PdfId, PhoneId};
use rayon::prelude::*;
use senone_model::Model;
use speech_graph::{PhoneSet, State, TiedState, Topology, TransitionModel};
use tree_tying::Tree;

/// A file's name and content.
pub(crate) type File = (String, Vec<u8>);

pub(super) fn topology_to(topology: &Topology) -> kaldi::Topology {
    let entry = |(hmm, index): (&Vec<State>, u32)| TopologyEntry {
        phones: (1..).zip(topology.hmm_of_phone()).filter(|(_, own)| **own == index).map(|(phone, _)| phone).collect(),
        states: (hmm.iter().map(|state| HmmState::new(state.pdf_class, state.arcs.clone())))
            .chain([HmmState::default()])
            .collect(),
    };
    let entries = topology.hmms().iter().zip(0..).map(entry);
    kaldi::Topology { entries: entries.filter(|entry| !entry.phones.is_empty()).collect() }
}

pub(super) fn topology_from(topology: &kaldi::Topology) -> Result<Topology> {
    let lacking = |what: &str| Error::Unusable(format!("it has {what}, which Senone does not support"));
    if topology.has_self_loop_classes() {
        return Err(lacking("different pdfs on forward and self-loop transitions (a chain topology)"));
    }
    let mut owners: Vec<_> = (topology.entries.iter().zip(0..))
        .flat_map(|(entry, index)| entry.phones.iter().map(move |&phone| (phone, index)))
        .collect();
    owners.sort_unstable();
    if !owners.iter().zip(1..).all(|(owner, id)| owner.0 == id) {
        return Err(lacking("gaps among its phone ids"));
    }
    let state = |state: &HmmState| {
        let pdf_class = state.pdf_class.ok_or_else(|| lacking("a non-emitting state inside a phone"))?;
        Ok(State { pdf_class, arcs: state.transitions.clone() })
    };
    let hmm = |entry: &TopologyEntry| entry.states[..entry.states.len() - 1].iter().map(state).collect();
    let hmms = topology.entries.iter().map(hmm).collect::<Result<_>>()?;
    Ok(Topology::new(hmms, owners.into_iter().map(|owner| owner.1).collect())?)
}

/// The symbols of phones 1 to `count`.
pub(crate) fn phone_symbols(table: &SymbolTable, count: usize) -> Result<Vec<String>, String> {
    let names = table.names();
    let name = |id: u32| names.get(&id).filter(|name| !name.starts_with('#')).map(|&name| name.to_owned());
    let listed = (1..).map_while(name).collect::<Vec<_>>();
    if listed.len() == count {
        Ok(listed)
    } else {
        Err(format!("it lists {} phones, but the HMMs are for {count}, so it belongs to another model", listed.len()))
    }
}

/// `<eps>`, the phones and then `more`.
pub(crate) fn phone_table(phones: &PhoneSet, more: &[String]) -> SymbolTable {
    let own = phones.iter().map(|phone| phones.symbol(phone));
    SymbolTable::new(["<eps>"].into_iter().chain(own).chain(more.iter().map(String::as_str)))
}

/// What a model's directory or archive holds in Kaldi's own formats.
pub(crate) struct Objects {
    pub model: kaldi::Model,
    pub first_pass: Option<kaldi::Model>,
    pub tree: kaldi::Tree,
    pub projection: Option<Matrix<f32>>,
}

/// The HMMs, the mixtures, and any mixtures for unadapted features.
type Converted = (TransitionModel, Vec<DiagGmm>, Option<Vec<DiagGmm>>);

impl Objects {
    pub fn num_phones(&self) -> usize {
        self.model.transitions.topology.phones().len()
    }

    /// The dimension of the static features that give the model its input under `expansion`.
    pub fn static_dim(&self, expansion: Expansion) -> Result<usize> {
        let dim = self.model.gmms.first().map_or(0, kaldi::DiagGmm::dim);
        let (wide, copies) = (self.projection.as_ref().map_or(dim, Matrix::cols), expansion.output_dim(1));
        if wide % copies <= usize::from(self.projection.is_some()) && wide >= copies {
            Ok(wide / copies)
        } else {
            let lost = if self.projection.is_some() { "" } else { "; has it lost its LDA matrix?" };
            Err(Error::Unusable(format!(
                "it takes {wide} values a frame, and {expansion:?} cannot give that many{lost}"
            )))
        }
    }

    pub fn convert(&self, phones: PhoneSet) -> Result<Converted> {
        let kaldi::TransitionModel { topology, states, log_probs } = &self.model.transitions;
        let topology = topology_from(topology)?;
        let kaldi::Tree { width, centre, .. } = self.tree;
        if centre > 1 || width > centre + 2 {
            return Err(Error::Unusable(format!(
                "its tree has a context of {width} phones, and Senone supports nothing wider than a triphone"
            )));
        }
        if self.first_pass.as_ref().is_some_and(|first| first.transitions.states != *states) {
            return Err(Error::Unusable("its final.alimdl was made for another tree than its final.mdl".into()));
        }
        let tied =
            |it: &TransitionState| TiedState { phone: PhoneId(it.phone), state: it.hmm_state, pdf: PdfId(it.pdf) };
        let mixtures = |model: &kaldi::Model| model.gmms.par_iter().map(DiagGmm::try_from).collect::<Result<_, _>>();
        let states = states.iter().map(tied).collect();
        let transition_model =
            TransitionModel::from_parts(phones, topology, Tree::try_from(&self.tree)?, states, log_probs.clone())?;
        Ok((transition_model, mixtures(&self.model)?, self.first_pass.as_ref().map(mixtures).transpose()?))
    }
}

/// `tree`, any projection under the name given, any `final.alimdl`, and last `final.mdl`.
pub(crate) fn files(model: &Model, projection_name: &str) -> Result<Vec<File>> {
    let cannot = |what: &str, remedy: &str| Error::Options(format!("Kaldi and MFA cannot express {what}; {remedy}"));
    if model.refinement.is_some() {
        let what = format!("this model's {} covariances", model.summary().covariance);
        return Err(cannot(&what, "train with --covariance diagonal (the default, which includes LDA and MLLT)"));
    }
    if model.front.projection.is_some() != matches!(model.front.expansion, Expansion::Splice { .. }) {
        return Err(cannot("these features", "their scripts take either deltas, or spliced frames with a projection"));
    }
    let state = |it: &TiedState| TransitionState {
        phone: it.phone.0,
        hmm_state: it.state,
        pdf: it.pdf.0,
        self_loop_pdf: it.pdf.0,
    };
    let mdl = |mixtures: &[DiagGmm]| -> Result<_> {
        let transitions = kaldi::TransitionModel {
            topology: topology_to(model.transition_model.topology()),
            states: model.transition_model.states().iter().map(state).collect(),
            log_probs: model.transition_model.log_probs().to_vec(),
        };
        let gmms = mixtures.iter().map(kaldi::DiagGmm::try_from).collect::<Result<_, _>>()?;
        Ok(kaldi::Model { transitions, gmms }.to_bytes(Format::Binary)?)
    };
    let mut files = vec![("tree".into(), kaldi::Tree::from(model.transition_model.tree()).to_bytes(Format::Binary)?)];
    if let Some(projection) = &model.front.projection {
        files.push((projection_name.into(), projection.to_bytes(Format::Binary)?));
    }
    if let Some(unadapted) = &model.unadapted {
        files.push(("final.alimdl".into(), mdl(unadapted)?));
    }
    files.push(("final.mdl".into(), mdl(&model.mixtures)?));
    Ok(files)
}
