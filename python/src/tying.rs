//! Decision-tree state tying.

use crate::arrays::{Flat, Rows};
use crate::errors::{from_plain, raise};
use crate::workers::run;
use pyo3::prelude::*;
use tree_tying::{ContextStats, GrowOptions, PhoneId, Root, cluster_phones, grow};

fn phones(ids: &[u32]) -> Vec<PhoneId> {
    ids.iter().copied().map(PhoneId).collect()
}

/// Frames, with the context and the state of each.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Labelled {
    frames: Rows<f32>,
    contexts: Rows<u32>,
    states: Flat<u32>,
    weights: Flat<f32>,
    centre: usize,
}

/// The tree's serde form as JSON, and its gain. Each of the `centres` is a root with `states` pdf-classes.
#[pyfunction]
pub fn grow_tree(
    data: Labelled,
    centres: Vec<u32>,
    states: u32,
    questions: Option<Vec<Vec<u32>>>,
    options: &Bound<'_, PyAny>,
) -> PyResult<(String, f64)> {
    let py = options.py();
    let options: GrowOptions = from_plain("the options", options)?;
    run(py, move |_| {
        let (Rows(frames), Rows(contexts)) = (&data.frames, &data.contexts);
        let mut stats = ContextStats::new(contexts.cols(), data.centre, frames.cols(), false)?;
        for (row, frame) in frames.iter_rows().enumerate() {
            stats.add_frame(&phones(contexts.row(row)), data.states.0[row], frame, data.weights.0[row].into())?;
        }
        let singles: Vec<_> = centres.iter().map(|&phone| phones(&[phone])).collect();
        let questions = match questions {
            Some(sets) => sets.iter().map(|set| phones(set)).collect(),
            None => cluster_phones(&stats, &singles, &options.variance_floor)?,
        };
        let roots: Vec<_> = singles.into_iter().map(|phones| Root::new(phones, states)).collect();
        let grown = grow(&stats, &roots, &questions, &options)?;
        Ok((serde_json::to_string(&grown.tree)?, grown.gain))
    })
}

#[pyclass(frozen)]
pub struct Tree(tree_tying::Tree);

#[pymethods]
impl Tree {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        serde_json::from_str(json).map(Self).map_err(raise)
    }

    fn num_pdfs(&self) -> usize {
        self.0.num_pdfs()
    }

    fn lookup(&self, context: Vec<u32>, state: u32) -> Option<u32> {
        self.0.lookup(&phones(&context), state).map(|pdf| pdf.0)
    }

    /// `names` spell the phones, from 1.
    fn render(&self, names: Vec<String>, graphviz: bool) -> String {
        let name = |phone: PhoneId| names.get(phone.index().wrapping_sub(1)).cloned().unwrap_or_default();
        if graphviz { self.0.to_graphviz(name) } else { self.0.to_text(name) }
    }
}
