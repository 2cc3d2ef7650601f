//! Matching a transcript that may be wrong in places: the background can take the place of a word, or come between two.
//!
//! Such a search always gets to the end, if need be by passing over everything, so failure does not show that its
//! beam was too narrow. The two ways in which it loses its place have a check each.

use super::{LONG, ScoredFrames, widening};
use crate::{Error, Result};
use hmm_core::sparse::{Beam, Path};
use speech_graph::{Alignment, Mismatch, PhoneSpan, Role, TransitionId, Word};

/// By how many nats the background must beat a transcript, over some stretch, for the transcript to be wrong there.
pub(crate) const MISMATCH: f32 = 70.0;

/// The result of one search.
struct Attempt {
    path: Path,
    alignment: Alignment,
    /// By word.
    unheard: Vec<bool>,
}

fn count(unheard: &[bool]) -> usize {
    unheard.iter().filter(|&&unheard| unheard).count()
}

impl Attempt {
    /// Whether, somewhere, more words are unheard than slips in a transcript would explain.
    fn may_be_lost(&self) -> bool {
        self.unheard.windows(16).any(|run| count(run) >= 7)
    }
}

impl ScoredFrames<'_> {
    /// `opening` is the nats that each frame of untranscribed speech before the first word gains.
    fn attempt(&mut self, words: &[&Word], opening: f32, width: usize) -> Result<Attempt> {
        let price = |nats: f32| nats * self.acoustic_scale;
        let prices = Mismatch {
            unheard: price(MISMATCH),
            next_unheard: price(20.0),
            untranscribed: price(MISMATCH),
            unheard_frame: price(0.5),
            opening_frame: price(-opening),
        };
        let beam = Beam { allow_partial: true, max_active: 3_000, ..widening(price(250.0))[width] };
        let graph = self.compile(words, Some(prices));
        let path = self.search.best_path(graph.graph(), &mut self.scorer, beam).map_err(Error::Search)?;
        let (alignment, mut unheard) = (graph.alignment(&path), vec![true; words.len()]);
        for span in &alignment.phones {
            if let Role::Word { index, .. } = span.role {
                unheard[index as usize] = false;
            }
        }
        Ok(Attempt { path, alignment, unheard })
    }

    /// If the start of a long recording matches far worse than its better parts, what a frame gains in those.
    fn doubt_about_opening(&mut self, attempt: &Attempt) -> Option<f32> {
        const STRETCH: usize = 1_000;
        if self.frames <= LONG {
            return None;
        }
        self.log_likelihoods.clone_from(&attempt.path.log_likelihoods);
        let margins = self.log_likelihood_ratios();
        let mut means: Vec<_> =
            margins.chunks_exact(STRETCH).map(|run| run.iter().sum::<f32>() / STRETCH as f32).collect();
        let opening = means[0].min(means[1]);
        means.sort_by(f32::total_cmp);
        Some(means[means.len() * 3 / 4]).filter(|&usual| usual > 0.0 && opening < 0.6 * usual)
    }

    /// The best alignment when the transcript may be wrong in places. It needs a background.
    pub fn align_tolerantly(&mut self, words: &[&Word]) -> Result<Alignment> {
        if words.len() >= self.frames {
            return Err(Error::TooShort { needed: words.len() + 1, frames: self.frames });
        }
        let (mut found, mut opening) = (self.attempt(words, 0.0, 0)?, 0.0);
        // During an untranscribed opening, words that fit a little by chance lure the search ahead, and the path that
        // waits is pruned. Giving that path half of what a true match gains keeps it in front.
        if let Some(usual) = self.doubt_about_opening(&found)
            && let Ok(waiting) = self.attempt(words, 0.5 * usual, 0)
            && count(&waiting.unheard) <= count(&found.unheard) + 3
        {
            (found, opening) = (waiting, 0.5 * usual);
        }
        // A run of unheard words is believed only if wider beams find nothing better. A whole long recording is not
        // worth the widest, since the doubtful piece of it will be searched again by itself.
        for width in 1..if self.frames > 8 * LONG { 2 } else { 3 } {
            let rank = |attempt: &Attempt| (attempt.path.complete, attempt.path.score);
            if found.may_be_lost()
                && let Ok(wider) = self.attempt(words, opening, width)
                && rank(&wider) > rank(&found)
            {
                found = wider;
            }
        }
        self.log_likelihoods = found.path.log_likelihoods;
        if !found.path.complete {
            append_the_rest(
                &mut found.alignment,
                words.len(),
                self.frames,
                self.model.transition_model.phones().pause(),
            );
        }
        Ok(found.alignment)
    }
}

/// Ends a path that stopped short of the last word, giving a frame to each word that it did not reach.
fn append_the_rest(alignment: &mut Alignment, words: usize, frames: usize, pause: primitives::PhoneId) {
    let reached =
        |spans: &[PhoneSpan]| spans.iter().rev().find_map(|span| span.role.word()).map_or(0, |index| index + 1);
    let end = |spans: &[PhoneSpan]| spans.last().map_or(0, |span| span.range().end);
    // The last word goes in any case, since it may be unfinished.
    while let Some(last) = alignment.phones.pop() {
        alignment
            .phones
            .truncate(alignment.phones.iter().rposition(|span| span.role != last.role).map_or(0, |at| at + 1));
        if end(&alignment.phones) + words - reached(&alignment.phones) < frames {
            break;
        }
    }
    let (start, first) = (end(&alignment.phones), reached(&alignment.phones));
    let roles: Vec<_> = if first == words {
        vec![Role::Untranscribed]
    } else {
        (first as u32..words as u32).map(Role::Unheard).collect()
    };
    let edge = |at: usize| (start + at * (frames - start) / roles.len()) as u32;
    alignment.phones.extend(roles.iter().enumerate().map(|(at, &role)| PhoneSpan {
        phone: pause,
        frames: edge(at)..edge(at + 1),
        role,
    }));
    alignment.transitions.truncate(start);
    alignment.transitions.resize(frames, TransitionId::NONE);
}
