//! Finds wrong transcripts, by comparing each with transcripts that are known to be wrong.
//!
//! A segment's *fit* says how much its frames resemble the states that they were aligned to (`fit`). How good a fit a
//! wrong transcript gets by chance depends on the corpus and the model, so it is measured: some segments are also
//! aligned to a *decoy*, the transcript of another segment of about their length. If most of the corpus fits no better
//! than decoys do, training fails. Otherwise the fits are taken for a mixture of right and wrong ones, and a segment
//! that is likelier to be wrong is left out (`groups`).

mod fit;
mod groups;

use crate::data::Data;
use crate::error::{Error, Result};
use crate::labels::Labels;
use crate::report::examples;
use crate::segment::{Omission, Segment, Selection};
use crate::state::{Local, Shared};
use crate::subset::Subset;
use fit::{Fit, StateMeans};
use groups::{Group, TwoGroups};
use primitives::WordId;
use rayon::prelude::*;
use senone_inference::search::{StateAligner, widening};
use senone_model::{Densities, Frames, Parts};
use speech_graph::Alignment;

/// This many decoys give their spread to within a tenth. Long ones vary less, so the frames are bounded too.
const MOST_DECOYS: usize = 64;
const MOST_DECOY_FRAMES: usize = 20_000;
/// With fewer there is no spread to judge by.
const LEAST_DECOYS: usize = 4;
/// A decoy is sought among this many transcripts, which may all be the same.
const DECOY_CANDIDATES: usize = 50;
/// The median fit must lie this many of the decoys' standard deviations above their mean. It lies at 0.2 to 1.2 if all
/// the transcripts are wrong. If they are right it lies at 3 for single words, and at 5 or more for sentences.
const LEAST_SEPARATION: f64 = 1.5;
/// With less audio a flat start may learn nothing of a voice even from right transcripts. A poor fit then shows only
/// that the model is poor, and gets a note. A model that is only adapted can judge any amount.
const LEAST_FRAMES_TO_JUDGE: usize = 12_000;
/// Four times the beam of training.
const SECOND_BEAM: f32 = 20.0;

const WRONG: &str = "the audio does not match the transcript; check that they belong together";
const UNCONFIRMED: &str = "the model fits some transcripts hardly better than it fits wrong ones; check that they belong \
                           to the audio, or add a few minutes of speech";

/// A segment of the subset, and words that are not its own.
struct Decoy {
    index: usize,
    words: Vec<WordId>,
}

/// For some of the labelled segments, the next shorter transcript that differs from their own.
fn decoys(data: &Data<'_>, model: &Parts, subset: &Subset) -> Vec<Decoy> {
    let cluster = data.job.cluster;
    let labelled: Vec<Segment> = subset.labelled().map(|(segment, _)| segment.clone()).collect();
    let mean_frames = cluster.total(subset.num_frames()) / cluster.total(subset.segments.len()).max(1);
    let chosen = Selection::Random(MOST_DECOY_FRAMES.min(MOST_DECOYS * mean_frames)).apply(&labelled, cluster);

    let words = |index: usize| data.words(&subset.segments[index]);
    let phones = |index| model.lexicon.words(words(index)).iter().map(|it| it.pronunciations[0].phones.len()).sum();
    let mut by_length: Vec<_> = (0..subset.segments.len()).collect();
    by_length.sort_by_cached_key(|&index| -> (usize, u64) { (phones(index), subset.segments[index].seed) });
    let mut decoys = Vec::new();
    for (place, &index) in by_length.iter().enumerate() {
        if chosen.contains(&subset.segments[index]) {
            let shorter = by_length[..place].iter().rev().take(DECOY_CANDIDATES);
            let longer = by_length[place..].iter().take(DECOY_CANDIDATES);
            let other = shorter.chain(longer).map(|&other| words(other)).find(|&other| other != words(index));
            decoys.extend(other.map(|words| Decoy { index, words: words.into() }));
        }
    }
    decoys
}

/// For a corpus of too few transcripts to lend each other: each segment's own words backwards, from several places.
fn reversed_decoys(data: &Data<'_>, subset: &Subset) -> Vec<Decoy> {
    let mut decoys = Vec::new();
    let labelled = (0..subset.segments.len()).filter(|&index| !subset.labels[index].is_empty());
    for index in labelled.take(MOST_DECOYS / LEAST_DECOYS) {
        for turn in 0..LEAST_DECOYS {
            let mut words: Vec<_> = data.words(&subset.segments[index]).iter().rev().copied().collect();
            let first = turn * words.len() / LEAST_DECOYS;
            words.rotate_left(first);
            decoys.push(Decoy { index, words });
        }
    }
    decoys
}

/// By frame, the word that is being said.
fn words_by_frame(alignment: &Alignment, words: &[WordId]) -> Vec<Option<WordId>> {
    let mut by_frame = vec![None; alignment.transitions.len()];
    for span in &alignment.phones {
        by_frame[span.range()].fill(span.role.word().map(|index| words[index]));
    }
    by_frame
}

/// Aligns segments of the subset again, and measures their fits.
struct Judge<'a> {
    data: &'a Data<'a>,
    model: &'a Parts,
    subset: &'a Subset,
    aligner: StateAligner,
    means: StateMeans<'a>,
}

impl Judge<'_> {
    fn align(&self, index: usize, words: &[WordId], beam: f32) -> Option<Alignment> {
        if self.data.cancellation.is_requested() {
            return None;
        }
        let words = self.model.lexicon.words(words);
        let densities = Densities::diagonal(self.model.first_pass_mixtures());
        let frames = Frames::ready(self.subset.rows(index));
        self.aligner.with_frames(self.model, densities, frames, |scored| scored.align(&words, &widening(beam))).ok()
    }

    /// The fit of any alignment of a segment, over the frames that `count`.
    fn fit(&self, index: usize, alignment: &Alignment, counts: impl Fn(usize) -> bool) -> Option<Fit> {
        if self.data.cancellation.is_requested() {
            return None;
        }
        self.means.held_out(self.subset.rows(index), &self.subset.labels[index].alignment).fit(alignment, counts)
    }

    fn decoy_fit(&self, &Decoy { index, ref words }: &Decoy, beam: f32) -> Option<Fit> {
        let decoy = self.align(index, words, beam)?;
        // Where transcripts share a carrier phrase, a decoy is right in part. That part does not count.
        let own_words = self.data.words(&self.subset.segments[index]);
        let written = words_by_frame(&self.subset.labels[index].alignment, own_words);
        let claimed = words_by_frame(&decoy, words);
        self.fit(index, &decoy, |frame| claimed[frame] != written[frame])
    }

    /// A poor `fit` may be the fault of a search that lost its way, so a wider one must confirm it.
    fn is_wrong(&self, index: usize, fit: Fit, groups: &TwoGroups) -> bool {
        let second_fit = || {
            let alignment = self.align(index, self.data.words(&self.subset.segments[index]), SECOND_BEAM)?;
            self.fit(index, &alignment, |_| true)
        };
        groups.is_wrong(fit) && second_fit().is_none_or(|fit| groups.is_wrong(fit))
    }
}

/// Takes the segments whose transcripts are wrong out of `local`, and their labels out of `subset`, which holds all the
/// segments and was aligned with `beam`. Fails if most are wrong. No speaker may have a transform yet.
pub(crate) fn check(
    data: &Data<'_>,
    shared: &mut Shared,
    local: &mut Local,
    subset: &mut Subset,
    beam: f32,
) -> Result<()> {
    let cluster = data.job.cluster;
    let model = &shared.model;
    let means = StateMeans::new(data, model, subset)?;
    let judge = Judge { data, model, subset, aligner: StateAligner::new(model, model.scales), means };
    let own_fit = |(index, labels): (usize, &Labels)| judge.fit(index, &labels.alignment, |_| true);
    let fits: Vec<_> = subset.labels.par_iter().enumerate().map(own_fit).collect();
    let all_fits = cluster.join(fits.iter().flatten().copied().collect());
    let mut decoys = decoys(data, model, subset);
    if data.is_adapting && cluster.total(decoys.len()) < LEAST_DECOYS {
        decoys.extend(reversed_decoys(data, subset));
    }
    let decoy_fits =
        cluster.join(decoys.par_iter().with_max_len(1).filter_map(|it| judge.decoy_fit(it, beam)).collect());
    data.cancellation.check()?;
    if decoy_fits.len() < LEAST_DECOYS || all_fits.is_empty() {
        return Ok(());
    }

    let can_judge = data.is_adapting || cluster.total(subset.num_frames()) >= LEAST_FRAMES_TO_JUDGE;
    let typical = Fit::median(&all_fits);
    let wrong = Group::of(&decoy_fits, typical.states, |_| 1.0);
    if wrong.deviation(typical) < LEAST_SEPARATION {
        if can_judge {
            return Err(Error::Mismatch { path: data.corpus.path.clone() });
        }
        shared.note(UNCONFIRMED.into());
        return Ok(());
    }
    let groups = TwoGroups::fit(&all_fits, wrong);
    let is_wrong = |(index, fit): (usize, Option<Fit>)| fit.is_some_and(|fit| judge.is_wrong(index, fit, &groups));
    let verdicts: Vec<_> = fits.into_par_iter().enumerate().with_max_len(1).map(is_wrong).collect();
    if !can_judge {
        let suspects = subset.segments.iter().zip(verdicts).filter(|&(_, is_wrong)| is_wrong);
        let ids = cluster.join(suspects.map(|(it, _)| data.corpus.utterances[it.utterance].id.clone()).collect());
        if !ids.is_empty() {
            shared.note(format!("{UNCONFIRMED} ({})", examples(&ids)));
        }
        return data.cancellation.check();
    }
    local.segments.clear();
    for ((segment, labels), is_wrong) in subset.segments.iter().zip(&mut subset.labels).zip(verdicts) {
        if is_wrong {
            local.omissions.extend(Omission::of(segment, WRONG));
            *labels = Labels::default();
        } else {
            local.segments.push(segment.clone());
        }
    }
    data.cancellation.check()
}
