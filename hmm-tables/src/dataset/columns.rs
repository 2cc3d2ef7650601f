//! Which columns are modelled when none are named.

use super::ReadOptions;
use crate::notes::{Note, Setting};

/// Why a counter is not modelled.
pub const COUNTS: &str = "it only counts, as an index or a time does";

/// A column that measures nothing.
pub struct Unwanted {
    pub column: usize,
    /// For a message.
    pub name: String,
    pub reason: &'static str,
}

/// `columns` without those that `find` picks, unless it picks them all or they are just what the model takes.
pub fn without_unwanted(
    mut columns: Vec<usize>,
    options: &ReadOptions,
    find: impl FnOnce(&[usize]) -> Vec<Unwanted>,
    notes: &mut Vec<Note>,
) -> Vec<usize> {
    if options.model_dim == Some(columns.len()) {
        return columns;
    }
    let mut unwanted = find(&columns);
    unwanted.sort_by_key(|unwanted| unwanted.column);
    if unwanted.len() == columns.len() {
        let note =
            |Unwanted { name, reason, .. }| Note::new(format!("{name} is modelled for want of another, but {reason}"));
        notes.extend(unwanted.into_iter().take(1).map(note));
        return columns;
    }
    columns.retain(|column| unwanted.binary_search_by_key(column, |unwanted| unwanted.column).is_err());
    for Unwanted { name, reason, .. } in unwanted {
        notes.push(Note::leaving_out(name, reason).settled_by(Setting::Columns));
    }
    columns
}
