//! State tying: context statistics from alignments, questions, and a new tree with one Gaussian in each leaf.

use crate::data::Data;
use crate::error::Result;
use crate::groups::{RUNS_AHEAD, Sorted};
use crate::mixtures::{single_gaussian, update_options};
use crate::siblings::Siblings;
use crate::state::Shared;
use crate::subset::Subset;
use primitives::hash::scramble;
use primitives::memory::prefetch_all;
use primitives::{Moments, PhoneId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use speech_graph::{PhoneSet, TransitionModel, tree_roots};
use std::ops::Range;
use tree_tying::{ContextStats, GrowOptions, Merge, cluster_phones, grow};

/// In nats. Smaller gains mostly tell the training speakers apart.
const MIN_GAIN: f64 = 200.0;
/// About so many leaves learn from each other. With twice as many, recognition is no better.
const SIBLINGS: usize = 6;
/// The frames that a leaf needs for a Gaussian of its own.
const MIN_OCCUPANCY: f64 = 30.0;
/// Contexts are hashed into this many buckets, which threads fill without sharing anything.
const BUCKETS: usize = 256;

/// A state of a triphone.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Context {
    triphone: [PhoneId; 3],
    pdf_class: u32,
}

impl Context {
    fn bucket(self) -> u32 {
        let phones = self.triphone.iter().fold(0, |packed, phone| (packed << 16) ^ u64::from(phone.0));
        (scramble((phones << 8) ^ u64::from(self.pdf_class)) % BUCKETS as u64) as u32
    }
}

/// Consecutive rows of the subset that are in one context.
#[derive(Clone, Copy, Default)]
struct ContextRun {
    context: Context,
    first_row: usize,
    len: u32,
}

impl ContextRun {
    fn rows(&self) -> Range<usize> {
        self.first_row..self.first_row + self.len as usize
    }
}

/// The moments of some contexts, in the order in which they were first seen.
#[derive(Clone, Default)]
struct Bucket {
    index_of: FxHashMap<Context, usize>,
    moments: Vec<(Context, Moments)>,
}

/// Adds the runs of one segment to `out`, each with its bucket.
fn list_runs(transition_model: &TransitionModel, subset: &Subset, index: usize, out: &mut Vec<(u32, ContextRun)>) {
    let alignment = &subset.labels[index].alignment;
    let same_state = |&a: &_, &b: &_| a == b || transition_model.source(a) == transition_model.source(b);
    for (mut triphone, span) in alignment.triphones() {
        if transition_model.phones().is_silence(span.phone) {
            triphone = [ContextStats::UNKNOWN, span.phone, ContextStats::UNKNOWN];
        }
        let hmm = transition_model.topology().hmm(span.phone);
        let mut first_row = subset.features().first_row(index) + span.range().start;
        for run in alignment.transitions[span.range()].chunk_by(same_state) {
            let pdf_class = hmm[transition_model.source(run[0]).state as usize].pdf_class;
            let context = Context { triphone, pdf_class };
            out.push((context.bucket(), ContextRun { context, first_row, len: run.len() as u32 }));
            first_row += run.len();
        }
    }
}

/// The moments of each state of each triphone, over all processes.
fn context_stats(data: &Data<'_>, transition_model: &TransitionModel, subset: &Subset) -> Result<ContextStats> {
    let rows = subset.features().all();
    let mut buckets = vec![Bucket::default(); BUCKETS];
    for segments in subset.chunks().into_iter().take_while(|_| !data.cancellation.is_requested()) {
        let runs = Sorted::new(BUCKETS, segments, |index, out| list_runs(transition_model, subset, index, out));
        buckets.par_iter_mut().enumerate().with_max_len(1).for_each(|(number, bucket)| {
            let mut later_runs = runs.get(number).skip(RUNS_AHEAD);
            for run in runs.get(number) {
                if let Some(later) = later_runs.next() {
                    prefetch_all(rows.slice_rows(later.rows()).as_slice());
                }
                let index = *bucket.index_of.entry(run.context).or_insert_with(|| {
                    bucket.moments.push((run.context, Moments::diagonal(rows.cols())));
                    bucket.moments.len() - 1
                });
                let (_, moments) = &mut bucket.moments[index];
                for row in run.rows() {
                    moments.add(rows.row(row), 1.0);
                }
            }
        });
    }
    data.cancellation.check()?;
    let own: Vec<_> = buckets.into_iter().flat_map(|bucket| bucket.moments).collect();
    let by_process = data.job.cluster.share(own);
    let mut stats = ContextStats::new(3, 1, rows.cols(), false)?;
    stats.reserve(by_process.iter().map(Vec::len).max().unwrap_or(0));
    for (context, moments) in by_process.into_iter().flatten() {
        stats.insert(&context.triphone, context.pdf_class, moments)?;
    }
    Ok(stats)
}

/// Sets of phones: clusters found in the data, and those that the phones' symbols give.
fn questions(stats: &ContextStats, phones: &PhoneSet, variance_floor: &[f64]) -> Result<Vec<Vec<PhoneId>>> {
    let mut questions = cluster_phones(stats, &phones.by_family(), variance_floor)?;
    questions.extend(phones.by_base());
    questions.extend(phones.symbol_questions());
    // Whether or not a recording was cut close, what lies beyond its edge is a pause.
    for set in &mut questions {
        if set.contains(&phones.pause()) {
            set.push(PhoneId::EDGE);
        }
    }
    Ok(questions)
}

/// Gives the model a new tree and new mixtures, and moves the subset's alignments to them.
pub(crate) fn build(data: &Data<'_>, shared: &mut Shared, subset: &mut Subset, max_leaves: usize) -> Result<()> {
    let old = &shared.model.transition_model;
    let stats = context_stats(data, old, subset)?;
    if stats.is_empty() {
        shared.note("skipped a tree: none of the utterances that it was to be built from could be aligned".into());
        return Ok(());
    }
    let update = update_options(&stats.total());
    let questions = questions(&stats, old.phones(), &update.variance_floor)?;
    let options = GrowOptions {
        max_leaves,
        min_gain: MIN_GAIN,
        min_occupancy: MIN_OCCUPANCY,
        variance_floor: update.variance_floor.clone(),
        siblings: SIBLINGS,
        merge: Merge::BelowSmallestSplit,
        ..GrowOptions::default()
    };
    let grown = grow(&stats, &tree_roots(old.phones(), old.topology()), &questions, &options)?;
    let new = TransitionModel::new(old.phones().clone(), old.topology().clone(), grown.tree)?;
    subset.labels.par_iter_mut().for_each(|labels| {
        labels.alignment.convert(old, &new);
        labels.posteriors = None;
    });
    shared.model.mixtures = grown.leaves.par_iter().map(|leaf| single_gaussian(leaf, &update)).collect();
    shared.model.transition_model = new;
    shared.siblings = Siblings::new(grown.siblings);
    Ok(())
}
