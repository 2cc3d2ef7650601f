//! How much a fit says about a transcript, in one recording.
//!
//! A frame's *ratio* is the log-likelihood of its state less that of the background and the model's lenience, in nats.
//! Under words that were not said, its mean is μ₀ whatever the audio is like. Under the right words it is μ₁, from about ten in clean speech down to
//! nothing in heavy noise. With a variance of σ² a frame in either case, the log-odds that n frames with ratios r are right is
//!
//! (μ₁ − μ₀)/σ² · Σ (r − (μ₁ + μ₀)/2).
//!
//! So a filler that scores the midpoint is the fair rival of the words, and a departure's prior log-odds costs
//! σ²/(μ₁ − μ₀) nats each. In noise the filler gains less and departing costs more, until the transcript is simply trusted.

use speech_graph::Departures;

/// μ₀. With the words of read, spelled and noisy speech in reverse order it is from −3.6 to −5.5.
pub(crate) const WRONG_RATIO: f32 = -4.0;
/// σ², as measured over whole words. It is far more than one frame's own variance, since neighbours are alike.
const VARIANCE: f32 = 300.0;
/// A model gains more than this only on the speech that it was trained on, where the variance is greater too.
const MOST_EXPECTED: f32 = 10.0;
/// Where right words gain less than this, the audio is poor, or unlike what the model has heard.
const POOR_RATIO: f32 = 3.5;
/// Where they gain this much, noise masks next to nothing.
const CLEAR_RATIO: f32 = 5.5;

/// Right words gain about so many times what the fine background does, in clean speech and in noise,
pub(crate) const OWN_OVER_FINE: f32 = 2.0;
/// and seldom fall more nats a frame below that than this.
const SHORTFALL: f32 = 3.5;

/// What is usual for a speaker counts as much as so many frames of a segment.
const PRIOR_FRAMES: f32 = 200.0;

// Prior log-odds against each kind of departure.
const UNHEARD: f32 = 3.5;
const NEXT_UNHEARD: f32 = 0.05;
const UNTRANSCRIBED: f32 = 3.5;
const REPLACED: f32 = 0.5;

/// How sharply a model of some `lenience` tells sounds apart, where one of clean speech has 1.
pub(crate) fn contrast(lenience: f32) -> f32 {
    /// The lenience that halves it. With much less, the built-in model misses phrases for one small word that was said
    /// otherwise; with much more, it takes other speech in noise for a phrase.
    const HALVING: f32 = 6.0;
    HALVING / (HALVING + lenience)
}

/// What right words gain in one stretch of audio.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Calibration {
    /// μ₁.
    expected: f32,
    /// What the fine background gains there on average, if that is known.
    fine: Option<f32>,
}

impl Calibration {
    pub fn new(expected: f32) -> Self {
        Self { expected: expected.clamp(WRONG_RATIO + 1.0, MOST_EXPECTED), fine: None }
    }

    /// For words that gain `own`, perhaps because they are wrong, in audio where the fine background gains `fine`.
    pub fn at_least(own: f32, fine: f32) -> Self {
        Self::new(own.max(OWN_OVER_FINE * fine - SHORTFALL)).with_fine_ratio(fine)
    }

    /// The middle one of several.
    pub fn median(mut all: Vec<Self>) -> Option<Self> {
        all.sort_by(|a, b| a.expected.total_cmp(&b.expected));
        all.get(all.len() / 2).map(|middle| Self::new(middle.expected))
    }

    /// This, which is from so many `frames`, raised toward what is `usual` for the speaker. One word says little of its audio.
    pub fn toward(self, usual: Option<Self>, frames: usize) -> Self {
        let usual = usual.map_or(self.expected, |usual| usual.expected.max(self.expected));
        let weight = PRIOR_FRAMES / (PRIOR_FRAMES + frames as f32);
        Self { expected: self.expected + weight * (usual - self.expected), ..self }
    }

    pub fn fine_ratio(self) -> Option<f32> {
        self.fine
    }

    pub fn with_fine_ratio(self, fine: f32) -> Self {
        Self { fine: Some(fine), ..self }
    }

    /// What the filler gains at a frame where the fine background gains `fine`. Some sounds are more distinct than others,
    /// and some fit no state at all; following the fine background keeps that from counting for or against the words.
    pub fn filler_gain(self, fine: f32) -> f32 {
        self.midpoint() + fine - self.fine.unwrap_or(self.expected / OWN_OVER_FINE)
    }

    /// The ratio at which a frame speaks neither for its word nor against it.
    pub fn midpoint(self) -> f32 {
        self.expected.midpoint(WRONG_RATIO)
    }

    /// The nats that amount to some log-odds.
    pub fn nats(self, log_odds: f32) -> f32 {
        log_odds * VARIANCE / (self.expected - WRONG_RATIO)
    }

    /// The nats that it takes to overturn a transcript against some prior log-odds. Noise does not only blur the evidence:
    /// it masks whole sounds, so that a word which was said looks like a pause. So in noise this is stricter than [`nats`](Self::nats).
    pub fn nats_to_depart(self, log_odds: f32) -> f32 {
        let dulled = (MOST_EXPECTED - WRONG_RATIO) / (self.expected - WRONG_RATIO);
        self.nats(log_odds) * dulled * dulled
    }

    /// Whether right words gain plainly more than `other` expects.
    pub fn is_clearer_than(self, other: Self) -> bool {
        self.expected > other.expected + 1.0
    }

    pub fn is_clear(self) -> bool {
        self.expected >= CLEAR_RATIO
    }

    pub fn is_poor(self) -> bool {
        self.expected < POOR_RATIO
    }

    /// The penalties, for a search that scales log-likelihoods by `acoustic_scale`.
    pub fn departures(self, acoustic_scale: f32) -> Departures {
        let penalty = |log_odds| acoustic_scale * self.nats_to_depart(log_odds);
        Departures {
            unheard: penalty(UNHEARD),
            next_unheard: penalty(NEXT_UNHEARD),
            untranscribed: penalty(UNTRANSCRIBED),
            replaced: penalty(REPLACED),
        }
    }
}
