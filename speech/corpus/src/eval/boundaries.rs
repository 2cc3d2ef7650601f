//! The errors of the boundaries that a reference has, each counted once.

use super::labels::{Label, Utterances, read_ctm};
use super::{Deviations, texts};
use crate::{Error, Result};
use primitives::edit_distance::{Pair, align};
use serde::Serialize;
use std::path::Path;

/// Labels that lie closer than this, in seconds, share a boundary: CTM files round their times.
const TOUCHING: f64 = 1e-3;

/// The errors of the utterances that a reference and a result both have. Their labels are paired by the fewest edits,
/// so another pronunciation costs only the phones that have no partner. A boundary that two labels share counts once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct BoundaryErrors {
    /// Utterances compared.
    pub utterances: usize,
    /// Utterances of the result that the reference lacks.
    pub without_reference: usize,
    /// Utterances of the reference that the result lacks.
    pub without_result: usize,
    /// Labels of the compared references that the result has none for, and whose boundaries are left out.
    pub unpaired_phones: usize,
    /// How far the boundaries are off.
    #[serde(flatten)]
    pub deviations: Deviations,
}

impl BoundaryErrors {
    /// Compares two CTM files.
    pub fn of_files(reference: &Path, result: &Path) -> Result<Self> {
        Self::between(&read_ctm(reference)?, &read_ctm(result)?)
            .ok_or_else(|| Error::input(result, format!("has none of the utterances of {}", reference.display())))
    }

    pub(super) fn between(references: &Utterances, results: &Utterances) -> Option<Self> {
        let mut errors = Vec::new();
        let mut utterances = 0;
        let mut unpaired_phones = 0;
        for (key, truth) in references {
            let Some(found) = results.get(key) else { continue };
            utterances += 1;
            for pair in align(&texts(truth), &texts(found)) {
                match pair {
                    Pair::Match { reference, hypothesis } | Pair::Substitution { reference, hypothesis } => {
                        let Label { start, end, .. } = truth[reference];
                        errors.push(found[hypothesis].start - start);
                        if truth.get(reference + 1).is_none_or(|next| next.start - end > TOUCHING) {
                            errors.push(found[hypothesis].end - end);
                        }
                    }
                    Pair::Deletion { .. } => unpaired_phones += 1,
                    Pair::Insertion { .. } => {}
                }
            }
        }
        Some(Self {
            utterances,
            without_reference: results.len() - utterances,
            without_result: references.len() - utterances,
            unpaired_phones,
            deviations: Deviations::of(&errors)?,
        })
    }
}
