//! Tells speech that is plainly not in a model's language, with no transcript.
//!
//! A large vocabulary has words that sound like any speech, but they fit another language less well than its sounds allow.
//! What the sounds allow is the gain of the fine background. The statistic is the *lead*: what the recognised words gain
//! in a frame, less twice that. Noise and accents lower both gains and mostly leave the lead, whereas they lower confidences
//! as much as another language does. The figures are the built-in model's, from `bench/languages.py`.

use crate::search::{Fit, OWN_OVER_FINE, Observations, Pass};
use crate::{Result, other_language};
use primitives::Matrix;
use senone_model::Frames;
use speech_graph::Word;

/// With fewer words in the graph, speech in the right language may fit badly because it is about something else.
pub(super) const LEAST_VOCABULARY: usize = 20_000;
/// The lead that speaks for neither, in nats a frame. Speakers of English have from 1.9 up, and those of Spanish, French,
/// Italian and Russian 0.6 to 1.2.
const NEUTRAL_LEAD: f32 = 1.35;
/// Speech in which the fine background gains less, in nats a frame, is not plainly anything. Clear speech has 3 or more,
/// and English that is drowned by another voice, or is as high as a child's, has as small a lead as any language.
const CLEAR_GAIN: f32 = 2.6;
/// Log-odds for each nat. It takes from a quarter of a minute to a minute of those languages to make the matter plain.
const ODDS_A_NAT: f32 = 0.01;
/// The most log-odds that a person's other utterances add. One of a few seconds then goes with them unless its own lead is
/// like English's.
const MOST_FROM_OTHERS: f32 = 12.0;
/// Neighbouring frames are alike, so one in so many will do.
const STRIDE: usize = 4;

/// Sums over a sample of the frames of recognised words.
#[derive(Clone, Copy, Default)]
pub(super) struct Gains {
    frames: f32,
    /// The nats by which the words' states beat the coarse background,
    words: f32,
    /// and by which the fine background does.
    fine: f32,
}

impl std::iter::Sum for Gains {
    fn sum<I: Iterator<Item = Self>>(each: I) -> Self {
        each.fold(Self::default(), |sum, own| Self {
            frames: sum.frames + own.frames,
            words: sum.words + own.words,
            fine: sum.fine + own.fine,
        })
    }
}

impl Gains {
    /// Of `observations`, with the `fit` of the `words` that were recognised in them.
    pub fn new(pass: Pass<'_>, observations: Observations<'_>, words: &[&Word], fit: &Fit) -> Self {
        let judged = fit.units().into_iter().filter(|unit| pass.is_judged(unit, words));
        let sample: Vec<_> = judged.flat_map(|unit| unit.frames).step_by(STRIDE).collect();
        let all = observations.frames.to_matrix();
        let rows = Matrix::from_fn(sample.len(), all.cols(), |row, column| all[(sample[row], column)]);
        Self {
            frames: sample.len() as f32,
            words: sample.iter().map(|&frame| fit.ratios[frame] + pass.background.lenience).sum(),
            fine: pass.background.fine_gains(pass.densities.mixtures, Frames::ready(rows.view())).iter().sum(),
        }
    }

    /// The log-odds for another language.
    fn odds(&self) -> f32 {
        let lead = self.words - OWN_OVER_FINE * self.fine;
        ODDS_A_NAT * STRIDE as f32 * (NEUTRAL_LEAD * self.frames - lead)
    }
}

/// Replaces with an error the `results` of those of one person's utterances whose `gains` are plainly not `language`'s.
pub(super) fn refuse<T>(language: &str, gains: &[Gains], results: &mut [Result<T>]) {
    let all: Gains = gains.iter().copied().sum();
    if all.fine > CLEAR_GAIN * all.frames {
        let odds: Vec<_> = gains.iter().map(Gains::odds).collect();
        other_language::refuse_by_odds(language, &odds, MOST_FROM_OTHERS, results);
    }
}
