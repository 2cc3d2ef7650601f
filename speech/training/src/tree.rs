//! Tying: context statistics from alignments, questions, and a new tree with one Gaussian in each leaf.

use crate::Result;
use crate::groups::Sorted;
use crate::labels::Sample;
use crate::{Data, mixtures};
use primitives::hash::scramble;
use primitives::{Moments, PhoneId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use senone_model::Parts;
use speech_graph::{TransitionModel, tree_roots};
use tree_tying::{ContextStats, GrowOptions, Merge, cluster_phones, grow};

type Context = ([PhoneId; 3], u32);

/// The moments of each state of each triphone.
fn context_stats(data: &Data<'_>, transition_model: &TransitionModel, sample: &Sample) -> Result<ContextStats> {
    const BUCKETS: usize = 256;
    let rows = sample.rows.all();
    let mut buckets = vec![(FxHashMap::<Context, usize>::default(), Vec::<(Context, Moments)>::new()); BUCKETS];
    for segments in sample.parts() {
        let runs = Sorted::<(Context, usize, u32)>::new(BUCKETS, segments, |index, out| {
            let alignment = &sample.labels[index].alignment;
            for (triphone @ [_, phone, _], span) in alignment.triphones() {
                let is_silence = transition_model.phones().is_silence(phone);
                let triphone =
                    if is_silence { [ContextStats::UNKNOWN, phone, ContextStats::UNKNOWN] } else { triphone };
                let seed = triphone.iter().fold(0, |seed, phone| (seed << 16) ^ u64::from(phone.0));
                let mut row = sample.rows.first_row(index) + span.range().start;
                for run in alignment.transitions[span.range()]
                    .chunk_by(|&a, &b| a == b || transition_model.source(a) == transition_model.source(b))
                {
                    let class = transition_model.topology().hmm(phone)[transition_model.source(run[0]).state as usize]
                        .pdf_class;
                    let bucket = scramble((seed << 8) ^ u64::from(class)) % BUCKETS as u64;
                    out.push((bucket as u32, ((triphone, class), row, run.len() as u32)));
                    row += run.len();
                }
            }
        });
        buckets.par_iter_mut().enumerate().with_max_len(1).for_each(|(bucket, (places, items))| {
            for &(context, first, len) in runs.get(bucket) {
                let place = *places.entry(context).or_insert_with(|| {
                    items.push((context, Moments::diagonal(rows.cols())));
                    items.len() - 1
                });
                (first..first + len as usize).for_each(|row| items[place].1.add(rows.row(row), 1.0));
            }
        });
    }
    let mut stats = ContextStats::new(3, 1, rows.cols(), false)?;
    let own: Vec<_> = buckets.into_iter().flat_map(|(_, items)| items).collect();
    let all = data.job.cluster.share(own);
    stats.reserve(all.iter().map(Vec::len).max().unwrap_or(0));
    for ((triphone, class), moments) in all.into_iter().flatten() {
        stats.insert(&triphone, class, moments)?;
    }
    Ok(stats)
}

/// Gives `model` a new tree and new mixtures, and moves the sample's alignments to them.
pub(crate) fn retie(data: &Data<'_>, model: &mut Parts, sample: &mut Sample, max_leaves: usize) -> Result<()> {
    let (phones, topology) = (model.transition_model.phones(), model.transition_model.topology());
    let stats = context_stats(data, &model.transition_model, sample)?;
    if stats.is_empty() {
        return Ok(());
    }
    let update = mixtures::update_options(&stats.total());
    let mut questions = cluster_phones(&stats, &phones.by_family(), &update.variance_floor)?;
    questions.extend(phones.by_base().into_iter().chain(phones.symbol_questions()));
    // Whether or not a recording was cut close, what lies beyond its edge is a pause.
    questions.iter_mut().filter(|set| set.contains(&phones.pause())).for_each(|set| set.push(PhoneId::EDGE));
    let options = GrowOptions {
        max_leaves,
        // Smaller gains mostly tell the training speakers apart.
        min_gain: 500.0,
        min_occupancy: 30.0,
        variance_floor: update.variance_floor.clone(),
        merge: Merge::BelowSmallestSplit,
        ..GrowOptions::default()
    };
    let grown = grow(&stats, &tree_roots(phones, topology), &questions, &options)?;
    let transition_model = TransitionModel::new(phones.clone(), topology.clone(), grown.tree)?;
    sample.labels.par_iter_mut().for_each(|label| {
        label.alignment.convert(&model.transition_model, &transition_model);
        label.shares = None;
    });
    model.mixtures = grown.leaves.par_iter().map(|leaf| mixtures::single(leaf, &update)).collect();
    model.transition_model = transition_model;
    Ok(())
}
