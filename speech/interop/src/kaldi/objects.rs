//! Topologies, transitions and mixtures, to and from Kaldi's objects.

use crate::{Error, Result};
use frontend::Expansion;
use gmm::DiagGmm;
use io_formats::kaldi::{self, Format, HmmState, Object, TopologyEntry, TransitionState};
use io_formats::symbols::SymbolTable;
use primitives::{Matrix, PdfId, PhoneId};
use rayon::prelude::*;
use senone_model::{FrontEnd, Model, Parts, Settings};
use speech_graph::{Lexicon, PhoneHmm, PhoneSet, Scales, State, TiedState, Topology, TransitionModel};
use std::path::Path;
use tree_tying::Tree;

/// A file's name and content.
pub(crate) type File = (String, Vec<u8>);

pub(super) fn topology_to_kaldi(topology: &Topology) -> kaldi::Topology {
    let entry = |hmm: &PhoneHmm| {
        let emitting = hmm.iter().map(|state| HmmState::new(state.pdf_class, state.arcs.clone()));
        TopologyEntry { phones: Vec::new(), states: emitting.chain([HmmState::default()]).collect() }
    };
    let mut entries: Vec<_> = topology.hmms().iter().map(entry).collect();
    for (phone, &hmm) in (1..).zip(topology.hmm_of_phone()) {
        entries[hmm as usize].phones.push(phone);
    }
    entries.retain(|entry| !entry.phones.is_empty());
    kaldi::Topology { entries }
}

/// `path` is where it was found.
pub(super) fn topology_from_kaldi(topology: &kaldi::Topology, path: &Path) -> Result<Topology> {
    if topology.has_self_loop_classes() {
        return Err(Error::unsupported(path, "different pdfs on forward and self-loop transitions (a chain topology)"));
    }
    let mut hmms = Vec::new();
    let mut phones_and_hmms = Vec::new();
    for (entry, index) in topology.entries.iter().zip(0..) {
        phones_and_hmms.extend(entry.phones.iter().map(|&phone| (phone, index)));
        let mut hmm = Vec::new();
        // The last state is the exit.
        for state in &entry.states[..entry.states.len() - 1] {
            let pdf_class =
                state.pdf_class.ok_or_else(|| Error::unsupported(path, "a non-emitting state inside a phone"))?;
            hmm.push(State { pdf_class, arcs: state.transitions.clone() });
        }
        hmms.push(hmm);
    }
    phones_and_hmms.sort_unstable();
    let (phones, hmm_of_phone): (Vec<u32>, _) = phones_and_hmms.into_iter().unzip();
    if !phones.iter().copied().eq(1..=phones.len() as u32) {
        return Err(Error::unsupported(path, "phone ids with gaps among them"));
    }
    Topology::new(hmms, hmm_of_phone).map_err(Error::within(path))
}

/// The symbols of phones 1 to `count`, or why the table is not of those.
pub(crate) fn phone_symbols(table: &SymbolTable, count: usize) -> Result<Vec<String>, String> {
    let names = table.names();
    let symbols = (1..).map_while(|id| names.get(&id));
    let phones: Vec<_> =
        symbols.take_while(|symbol| !symbol.starts_with('#')).map(|&symbol| symbol.to_owned()).collect();
    if phones.len() != count {
        return Err(format!(
            "it lists {} phones, but the HMMs are for {count}, so it belongs to another model",
            phones.len()
        ));
    }
    Ok(phones)
}

/// `<eps>`, the phones and then the disambiguation symbols.
pub(crate) fn phone_table(phones: &PhoneSet, disambiguation_symbols: &[String]) -> SymbolTable {
    let own = phones.iter().map(|phone| phones.symbol(phone));
    SymbolTable::new(["<eps>"].into_iter().chain(own).chain(disambiguation_symbols.iter().map(String::as_str)))
}

/// What a model's directory or archive holds in Kaldi's own formats.
pub(crate) struct Objects<'a> {
    /// The directory or archive.
    pub path: &'a Path,
    pub model: kaldi::Model,
    /// The model for unadapted features, if speakers are to be adapted.
    pub alignment_model: Option<kaldi::Model>,
    pub tree: kaldi::Tree,
    pub projection: Option<Matrix<f32>>,
}

impl Objects<'_> {
    pub fn num_phones(&self) -> usize {
        self.model.transitions.topology.phones().len()
    }

    /// The dimension of the static features that give the model its input under `expansion`.
    pub fn static_dim(&self, expansion: Expansion) -> Result<usize> {
        expansion.check().map_err(Error::within(self.path))?;
        let model_dim = self.model.gmms.first().map_or(0, kaldi::DiagGmm::dim);
        let expanded_dim = self.projection.as_ref().map_or(model_dim, Matrix::cols);
        let copies = expansion.output_dim(1);
        // A projection may have an offset as one more column.
        let spare_columns = usize::from(self.projection.is_some());
        if expanded_dim < copies || expanded_dim % copies > spare_columns {
            let hint = if self.projection.is_some() { "" } else { "; has it lost its LDA matrix?" };
            let problem =
                format!("it takes {expanded_dim} values a frame, and {expansion:?} cannot give that many{hint}");
            return Err(Error::input(self.path, problem));
        }
        Ok(expanded_dim / copies)
    }

    fn transition_model(&self, phones: PhoneSet) -> Result<TransitionModel> {
        let kaldi::TransitionModel { topology, states, log_probs } = &self.model.transitions;
        let topology = topology_from_kaldi(topology, self.path)?;
        let kaldi::Tree { width, centre, .. } = self.tree;
        if centre > 1 || width > centre + 2 {
            return Err(Error::unsupported(self.path, format!("a context of {width} phones, wider than a triphone")));
        }
        if self.alignment_model.as_ref().is_some_and(|model| model.transitions.states != *states) {
            return Err(Error::input(self.path, "its final.alimdl was made for another tree than its final.mdl"));
        }
        let tree = Tree::try_from(&self.tree).map_err(Error::within(self.path))?;
        let tied = |state: &TransitionState| TiedState {
            phone: PhoneId(state.phone),
            state: state.hmm_state,
            pdf: PdfId(state.pdf),
        };
        let states = states.iter().map(tied).collect();
        TransitionModel::from_parts(phones, topology, tree, states, log_probs.clone()).map_err(Error::within(self.path))
    }

    fn mixtures(&self, model: &kaldi::Model) -> Result<Vec<DiagGmm>> {
        model.gmms.par_iter().map(DiagGmm::try_from).collect::<Result<_, _>>().map_err(Error::within(self.path))
    }

    /// The model of these objects. `front` gets their projection.
    pub fn into_model(self, front: FrontEnd, phones: PhoneSet, lexicon: Lexicon, settings: Settings) -> Result<Model> {
        let parts = Parts {
            transition_model: self.transition_model(phones)?,
            lexicon,
            scales: Scales::default(),
            mixtures: self.mixtures(&self.model)?,
            unadapted: self.alignment_model.as_ref().map(|model| self.mixtures(model)).transpose()?,
            refinement: None,
            front: FrontEnd { projection: self.projection, ..front },
        };
        Model::new(parts).and_then(|model| model.with_settings(settings)).map_err(Error::within(self.path))
    }
}

/// The content of a `.mdl` file.
fn mdl(transition_model: &TransitionModel, mixtures: &[DiagGmm]) -> Result<Vec<u8>> {
    let state = |&TiedState { phone, state, pdf }| TransitionState {
        phone: phone.0,
        hmm_state: state,
        pdf: pdf.0,
        self_loop_pdf: pdf.0,
    };
    let transitions = kaldi::TransitionModel {
        topology: topology_to_kaldi(transition_model.topology()),
        states: transition_model.states().iter().map(state).collect(),
        log_probs: transition_model.log_probs().to_vec(),
    };
    let gmms = mixtures.iter().map(kaldi::DiagGmm::try_from).collect::<Result<_, _>>()?;
    Ok(kaldi::Model { transitions, gmms }.to_bytes(Format::Binary)?)
}

/// `tree`, any projection under the name given, any `final.alimdl`, and last `final.mdl`.
pub(crate) fn files(model: &Model, projection_name: &str) -> Result<Vec<File>> {
    if model.refinement.is_some() {
        return Err(Error::NotDiagonal { covariance: model.summary().covariance });
    }
    if model.front.projection.is_some() != matches!(model.front.expansion, Expansion::Splice { .. }) {
        let reason = "their scripts take either deltas, or spliced frames with a projection";
        return Err(Error::Features { program: "Kaldi and MFA", reason });
    }
    let mut files = vec![("tree".into(), kaldi::Tree::from(model.transition_model.tree()).to_bytes(Format::Binary)?)];
    if let Some(projection) = &model.front.projection {
        files.push((projection_name.into(), projection.to_bytes(Format::Binary)?));
    }
    if let Some(unadapted) = &model.unadapted {
        files.push(("final.alimdl".into(), mdl(&model.transition_model, unadapted)?));
    }
    files.push(("final.mdl".into(), mdl(&model.transition_model, &model.mixtures)?));
    Ok(files)
}
