//! How far phone boundaries lie from a reference's.

use crate::{Error, Result};
use io_formats::{ctm, text};
use primitives::edit_distance::{Pair, align};
use serde::Serialize;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

/// Phones that lie closer than this, in seconds, share a boundary: CTM files round their times.
const TOUCHING: f64 = 1e-3;
/// The usual tolerance of 25 ms, and a little for rounding.
const NEAR_MS: f64 = 25.001;

/// The errors of the utterances that a reference and a result both have. Their phones are paired by the fewest edits,
/// so another pronunciation costs only the phones that have no partner. A boundary that two phones share counts once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct BoundaryErrors {
    /// Utterances compared.
    pub utterances: usize,
    /// Utterances of the result that the reference lacks.
    pub without_reference: usize,
    /// Utterances of the reference that the result lacks.
    pub without_result: usize,
    /// Phones of the compared references that the result has none for, and whose boundaries are left out.
    pub unpaired_phones: usize,
    /// The mean absolute error.
    pub mean_ms: f64,
    /// The mean error; positive is late.
    pub signed_ms: f64,
    /// The percentage of boundaries that are off by 25 ms or less.
    pub within_25ms: f64,
}

/// The phones of one utterance, and when each starts and ends, in seconds.
#[derive(Default)]
struct Phones<'a> {
    labels: Vec<&'a str>,
    spans: Vec<Range<f64>>,
}

fn parse<'a>(text: &'a str, path: &Path) -> Result<BTreeMap<&'a str, Phones<'a>>> {
    let mut utterances = BTreeMap::<_, Phones<'_>>::new();
    for row in ctm::parse(text).map_err(|error| error.in_file(path.display()))? {
        let phones = utterances.entry(row.key).or_default();
        phones.labels.push(row.token);
        phones.spans.push(row.start..row.start + row.duration);
    }
    Ok(utterances)
}

impl BoundaryErrors {
    /// Compares two CTM files of phones, in which pauses are gaps.
    pub fn of_files(reference: &Path, result: &Path) -> Result<Self> {
        let reference_text = text::read(reference)?;
        let result_text = text::read(result)?;
        Self::between(&parse(&reference_text, reference)?, &parse(&result_text, result)?)
            .ok_or_else(|| Error::input(result, format!("has none of the utterances of {}", reference.display())))
    }

    fn between(references: &BTreeMap<&str, Phones<'_>>, results: &BTreeMap<&str, Phones<'_>>) -> Option<Self> {
        let mut errors_ms = Vec::new();
        let mut utterances = 0;
        let mut unpaired_phones = 0;
        for (key, truth) in references {
            let Some(found) = results.get(key) else { continue };
            utterances += 1;
            for pair in align(&truth.labels, &found.labels) {
                match pair {
                    Pair::Match { reference, hypothesis } | Pair::Substitution { reference, hypothesis } => {
                        let span = &truth.spans[reference];
                        errors_ms.push(1e3 * (found.spans[hypothesis].start - span.start));
                        if truth.spans.get(reference + 1).is_none_or(|next| next.start - span.end >= TOUCHING) {
                            errors_ms.push(1e3 * (found.spans[hypothesis].end - span.end));
                        }
                    }
                    Pair::Deletion { .. } => unpaired_phones += 1,
                    Pair::Insertion { .. } => {}
                }
            }
        }
        let mean = |of: fn(f64) -> f64| errors_ms.iter().copied().map(of).sum::<f64>() / errors_ms.len() as f64;
        (!errors_ms.is_empty()).then(|| Self {
            utterances,
            without_reference: results.len() - utterances,
            without_result: references.len() - utterances,
            unpaired_phones,
            mean_ms: mean(f64::abs),
            signed_ms: mean(|error| error),
            within_25ms: mean(|error| if error.abs() <= NEAR_MS { 100.0 } else { 0.0 }),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_phone_does_not_shift_the_others() {
        let reference = "u 1 0.0 0.1 k\nu 1 0.1 0.1 ae\nu 1 0.2 0.1 t\nu 1 0.5 0.1 s\nv 1 0.0 0.1 m\n";
        let result = "u 1 0.01 0.15 k\nu 1 0.16 0.14 t\nu 1 0.5 0.12 z\n";
        let [reference, result] = [reference, result].map(|text| parse(text, Path::new("phones.ctm")).unwrap());
        let errors = BoundaryErrors::between(&reference, &result).unwrap();
        // The start of k is 10 ms late; t is 40 early and ends on time; s starts on time and ends 20 late.
        assert_eq!((errors.utterances, errors.unpaired_phones, errors.within_25ms), (1, 1, 80.0));
        assert!((errors.mean_ms - 14.0).abs() < 1e-6 && (errors.signed_ms + 2.0).abs() < 1e-6);
        assert_eq!(BoundaryErrors::between(&reference, &BTreeMap::new()), None);
    }
}
