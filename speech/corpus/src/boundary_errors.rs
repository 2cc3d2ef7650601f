//! How far phone boundaries lie from a reference's.

use crate::{Error, Result};
use io_formats::{ctm, text};
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::Path;

/// The errors of the utterances that a reference and a result both have, with the same number of phones.
/// A boundary that two phones share counts once.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct BoundaryErrors {
    /// Utterances compared.
    pub utterances: usize,
    /// The mean absolute error.
    pub mean_ms: f64,
    /// The mean error; positive is late.
    pub signed_ms: f64,
    /// The percentage of boundaries that are off by 25 ms or less.
    pub within_25ms: f64,
}

fn spans(path: &Path) -> Result<BTreeMap<String, Vec<[f64; 2]>>> {
    let (text, mut spans) = (text::read(path)?, BTreeMap::<_, Vec<_>>::new());
    for row in ctm::parse(&text).map_err(|error| error.in_file(path.display()))? {
        spans.entry(row.key.into()).or_default().push([row.start, row.start + row.duration]);
    }
    Ok(spans)
}

impl BoundaryErrors {
    /// Compares two CTM files of phones, in which pauses are gaps.
    pub fn of_files(reference: &Path, result: &Path) -> Result<Self> {
        let (truths, found) = (spans(reference)?, spans(result)?);
        let pairs = truths.iter().filter_map(|(key, truth)| Some((truth, found.get(key)?)));
        let pairs: Vec<_> = pairs.filter(|(truth, found)| truth.len() == found.len()).collect();
        let mut errors = Vec::new();
        for (truth, found) in &pairs {
            for (at, (true_span, found_span)) in truth.iter().zip(*found).enumerate() {
                let sides =
                    if truth.get(at + 1).is_some_and(|next| next[0] - true_span[1] < 1e-3) { 0..1 } else { 0..2 };
                errors.extend(sides.map(|side| 1e3 * (found_span[side] - true_span[side])));
            }
        }
        if errors.is_empty() {
            return Err(Error::input(
                result,
                format!("has no utterance with the phones that {} gives it", reference.display()),
            ));
        }
        let mean = |of: fn(f64) -> f64| errors.iter().copied().map(of).sum::<f64>() / errors.len() as f64;
        let within_25ms = mean(|error| if error.abs() <= 25.001 { 100.0 } else { 0.0 });
        Ok(Self { utterances: pairs.len(), mean_ms: mean(f64::abs), signed_ms: mean(|error| error), within_25ms })
    }
}
