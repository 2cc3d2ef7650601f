//! What a lexicon asks of a model that the model lacks.

use speech_graph::{AsEntry, PhoneSet, Position};
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::Path;

/// A phone of a lexicon's entries that a model lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingPhone {
    /// As the entries spell it.
    pub phone: String,
    /// The line of the first entry that has it.
    pub line: usize,
    /// How often it occurs.
    pub uses: usize,
}

impl MissingPhone {
    /// Those of `entries` that `phones` lacks, sorted by name.
    pub fn of_entries(entries: &[&impl AsEntry], phones: &PhoneSet) -> Vec<Self> {
        let mut is_lacking = HashMap::new();
        let mut missing = BTreeMap::new();
        for entry in entries {
            let length = entry.phones().count();
            for (index, phone) in entry.phones().enumerate() {
                let position = Position::of(index, length);
                if *is_lacking.entry((phone, position)).or_insert_with(|| phones.at_position(phone, position).is_none())
                {
                    let first = || Self { phone: phone.into(), line: entry.line(), uses: 0 };
                    missing.entry(phone).or_insert_with(first).uses += 1;
                }
            }
        }
        missing.into_values().collect()
    }

    /// A line for the owner of the lexicon at `path`.
    pub fn note(&self, path: &Path) -> String {
        format!("{}, {self}; those pronunciations are left out", path.display())
    }
}

impl fmt::Display for MissingPhone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: the model has no phone {:?} ({} uses)", self.line, self.phone, self.uses)
    }
}
