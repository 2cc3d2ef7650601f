//! The files of a decoding graph, for the guard.

use super::Graph;
use crate::Result;
use crate::guard::{Guard, Inputs};
use std::path::Path;

/// The files that [`Graph::load`] may read at `path`.
pub fn graph_inputs(path: &Path) -> Inputs {
    let folder = if path.is_dir() { path } else { io_formats::folder_of(path) };
    let in_folder = [Graph::FILE, "HCLG.fst", "words.txt"].map(|name| folder.join(name));
    in_folder.into_iter().chain([path.into()]).collect()
}

/// Fails if [`Graph::save`] would replace an input, or any file but an earlier graph. Call it before the work.
pub fn check_graph_output(folder: &Path, guard: &Guard) -> Result<()> {
    Ok(guard.check_successor(&folder.join(Graph::FILE), "graph", Graph::is_file)?)
}
