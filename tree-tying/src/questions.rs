//! Questions found from the data.

use crate::agglomerate::agglomerate;
use crate::stats::add;
use crate::{ContextStats, Criterion, PhoneId, TreeError};
use primitives::packed;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The diagonal sums of each pdf-class of each set of phones.
fn sums_by_class(stats: &ContextStats, phone_sets: &[Vec<PhoneId>]) -> Vec<BTreeMap<u32, Vec<f64>>> {
    let dim = stats.dim();
    let mut sets_of = FxHashMap::<PhoneId, Vec<usize>>::default();
    for (set, phones) in phone_sets.iter().enumerate() {
        for &phone in phones.iter() {
            sets_of.entry(phone).or_default().push(set);
        }
    }
    let mut sums = vec![BTreeMap::new(); phone_sets.len()];
    for item in (0..stats.len()).filter(|&item| stats.sums(item)[0] > 0.0) {
        let key = stats.key(item);
        let values = stats.sums(item);
        for &set in sets_of.get(&key[stats.centre()]).into_iter().flatten() {
            let sum = sums[set].entry(key[stats.width()].0).or_insert_with(|| vec![0.0; 1 + 2 * dim]);
            if stats.is_full() {
                add(sum, &values[..=dim]);
                for d in 0..dim {
                    sum[1 + dim + d] += values[1 + dim + packed(d, d)];
                }
            } else {
                add(sum, values);
            }
        }
    }
    sums
}

/// Finds questions by clustering phones that sound alike.
///
/// Each of `phone_sets` (one phone, or its variants) stays together. The sets are merged bottom-up by least loss of
/// the diagonal [`Criterion`], three times: by their first, middle and last pdf-class, since a phone colours its
/// left neighbour by how it starts and its right neighbour by how it ends. Every cluster on the way is a question,
/// and so is every set, with or without data. The questions are sorted and distinct, broadest first.
///
/// `variance_floor` is as in [`GrowOptions`](crate::GrowOptions::variance_floor).
pub fn cluster_phones(
    stats: &ContextStats,
    phone_sets: &[Vec<PhoneId>],
    variance_floor: &[f64],
) -> Result<Vec<Vec<PhoneId>>, TreeError> {
    let criterion = Criterion::for_stats(stats, variance_floor)?;
    let sums = sums_by_class(stats, phone_sets);
    let seen: Vec<usize> = (0..phone_sets.len()).filter(|&set| !sums[set].is_empty()).collect();
    let hierarchy = |halves: usize| {
        let state = |&set: &usize| sums[set].values().nth((sums[set].len() - 1) * halves / 2).cloned();
        let mut merges = agglomerate(&criterion, seen.iter().filter_map(state).collect(), f64::INFINITY);
        // The last merge holds every phone, so it asks nothing.
        merges.pop();
        let mut clusters: Vec<_> = seen.iter().map(|&set| phone_sets[set].clone()).collect();
        merges.into_iter().map(move |(kept, absorbed)| {
            let phones = std::mem::take(&mut clusters[absorbed]);
            clusters[kept].extend(phones);
            clusters[kept].clone()
        })
    };
    let mut questions: Vec<_> = (0..3).into_par_iter().flat_map_iter(hierarchy).collect();
    questions.extend(phone_sets.iter().filter(|set| !set.is_empty()).cloned());
    for question in &mut questions {
        question.sort_unstable();
        question.dedup();
    }
    questions.sort_unstable_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
    questions.dedup();
    Ok(questions)
}
