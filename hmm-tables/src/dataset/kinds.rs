//! The kind of each column that is modelled.

use super::ReadOptions;
use crate::EmissionKind;
use crate::error::{Result, fault};
use crate::notes::Setting;

/// The discrete ones of some columns, and the others.
pub fn split_by_kind(columns: &[usize], kinds: &[EmissionKind]) -> (Vec<usize>, Vec<usize>) {
    let those = |are_discrete: bool| {
        let pairs = columns.iter().zip(kinds).filter(|(_, kind)| (**kind == EmissionKind::Discrete) == are_discrete);
        pairs.map(|(&column, _)| column).collect()
    };
    (those(true), those(false))
}

impl ReadOptions {
    /// The columns that are asked for by name or number.
    pub(super) fn named_columns(&self) -> Vec<&String> {
        if self.columns.is_empty() {
            self.kinds.iter().map(|(name, _)| name).collect()
        } else {
            self.columns.iter().collect()
        }
    }

    /// The kind of each `chosen` column. `find` looks a column up, and `has_words` says whether it holds words.
    pub(super) fn kinds_of(
        &self,
        chosen: &[usize],
        find: impl Fn(&String) -> Result<usize>,
        has_words: impl Fn(usize) -> bool,
    ) -> Result<Vec<EmissionKind>> {
        if self.model_kinds.len() == chosen.len() {
            return Ok(self.model_kinds.clone());
        }
        // Words among columns that nobody chose are more often names than data, so they are not modelled unasked.
        let takes_words = chosen.len() == 1 || !self.named_columns().is_empty();
        if self.kind == Some(EmissionKind::Discrete) && chosen.len() > 1 && (!takes_words || self.model_dim.is_some()) {
            let message = format!(
                "a discrete model takes one column of symbols, not {}; if another names the sequences say so, or choose the one",
                chosen.len()
            );
            return Err(fault(message).settled_by(Setting::Columns));
        }
        let usual =
            |column| if takes_words && has_words(column) { EmissionKind::Discrete } else { EmissionKind::Gaussian };
        let mut kinds: Vec<_> = chosen.iter().map(|&column| self.kind.unwrap_or_else(|| usual(column))).collect();
        let mut is_given = vec![false; chosen.len()];
        for (name, kind) in &self.kinds {
            let column = find(name)?;
            let Some(index) = chosen.iter().position(|&own| own == column) else {
                let message = format!("{name:?} is given a kind, but is not among the columns to model");
                return Err(fault(message).settled_by(Setting::Columns));
            };
            if std::mem::replace(&mut is_given[index], true) {
                return Err(fault(format!("{name:?} is given a kind twice")));
            }
            kinds[index] = *kind;
        }
        Ok(kinds)
    }
}
