//! How a model is searched and adapted. The settings are stored with the model, and nothing else says where it came from.

use crate::error::{Error, Result};

/// Far above any useful word penalty or look-ahead, and low enough that scores stay finite.
const MAX_WEIGHT: f32 = 100.0;

/// How hard a recognition pass prunes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pruning {
    /// Paths this far behind the best, in the graph's nats, are dropped.
    pub beam: f32,
    /// At most about this many states live on from each frame.
    pub max_active: usize,
}

/// How a speaker-adapted model moves toward a speaker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdaptationStyle {
    /// fMLLR with a prior, on a sample of the speech. Recognition repeats it on more and more speech, and then also
    /// moves the means and weights (MAP).
    Incremental,
    /// As Kaldi's recipes do: one fMLLR pass over every frame, with no prior, and no transform from under 5 s.
    SinglePass,
}

/// Beams, pruning, adaptation, penalty and guessing. Start from a preset.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The first beam of an alignment, in the graph's nats. A search that fails is tried again with wider ones.
    pub alignment_beam: f32,
    /// The beam of the alignment that adaptation learns from; `None` is the same as the last pass's.
    pub first_alignment_beam: Option<f32>,
    /// The last pass of recognition.
    pub recognition: Pruning,
    /// The recognition pass that adaptation first learns from.
    pub first_recognition: Pruning,
    /// Those that it learns from once the speaker has a transform.
    pub adapted_recognition: Pruning,
    /// In recognition, how many more times a path's newest frame counts in pruning, as a guess at the next few.
    pub look_ahead: f32,
    /// In recognition, the cost of a word in the graph's nats.
    pub word_penalty: f32,
    /// By how many nats a frame wrong words fit the model better than they fit one of clean speech. States that have
    /// heard noise explain any sound fairly well. A word's fit is judged with this taken off.
    pub lenience: f32,
    /// Whether searches score diagonal Gaussians in eight bits. That is far faster and no less accurate, but a close
    /// decision may go the other way than with exact scores.
    pub quantise_scores: bool,
    /// How the model adapts, if it is speaker-adapted.
    pub adaptation: AdaptationStyle,
    /// Whether a word that the lexicon lacks gets a pronunciation from its spelling.
    pub guess_pronunciations: bool,
    /// The channel to take, counted from 0, where a corpus does not say; `None` is the mean of all.
    pub channel: Option<usize>,
    /// The name of its language, for a model that may be given any speech. Speech that is plainly in another is refused.
    pub language: Option<String>,
}

impl Settings {
    /// For a model that Senone trained.
    pub fn senone() -> Self {
        Self {
            alignment_beam: 5.0,
            // Adaptation needs only about the right states.
            first_alignment_beam: Some(4.0),
            recognition: Pruning { beam: 14.0, max_active: 1_200 },
            first_recognition: Pruning { beam: 7.0, max_active: 250 },
            adapted_recognition: Pruning { beam: 8.0, max_active: 350 },
            // It halves the time that a given number of errors takes.
            look_ahead: 2.0,
            // For a model that has none of its own. Training finds one from the corpus's pauses.
            word_penalty: 0.3,
            lenience: 0.0,
            quantise_scores: true,
            adaptation: AdaptationStyle::Incremental,
            guess_pronunciations: true,
            channel: None,
            language: None,
        }
    }

    /// As Kaldi's recipes search. With Senone's pruning, their models make about a tenth more errors.
    pub fn kaldi() -> Self {
        let first_pass = Pruning { beam: 10.0, max_active: 2_000 };
        Self {
            alignment_beam: 10.0,
            first_alignment_beam: None,
            recognition: Pruning { beam: 14.0, max_active: 7_000 },
            first_recognition: first_pass,
            adapted_recognition: first_pass,
            look_ahead: 0.0,
            word_penalty: 0.0,
            lenience: 0.0,
            // So that alignments are Kaldi's own, frame for frame.
            quantise_scores: false,
            adaptation: AdaptationStyle::SinglePass,
            // A lang directory says what an unknown word is, and Kaldi's programs expect that word in an alignment.
            guess_pronunciations: false,
            channel: Some(0),
            language: None,
        }
    }

    /// As the Montreal Forced Aligner searches.
    pub fn mfa() -> Self {
        Self { guess_pronunciations: true, ..Self::kaldi() }
    }

    /// Fails if a value is out of range.
    pub fn check(&self) -> Result<()> {
        let require = |holds: bool, name, allowed| if holds { Ok(()) } else { Err(Error::Setting { name, allowed }) };
        require(self.alignment_beam > 0.0, "alignment_beam", "positive")?;
        require(self.first_alignment_beam.is_none_or(|beam| beam > 0.0), "first_alignment_beam", "positive")?;
        for (name, pruning) in [
            ("recognition", self.recognition),
            ("first_recognition", self.first_recognition),
            ("adapted_recognition", self.adapted_recognition),
        ] {
            require(pruning.beam > 0.0 && pruning.max_active > 0, name, "a positive beam and at least one state")?;
        }
        require((0.0..=MAX_WEIGHT).contains(&self.look_ahead), "look_ahead", "from 0 to 100")?;
        require((0.0..=MAX_WEIGHT).contains(&self.lenience), "lenience", "from 0 to 100")?;
        require(self.word_penalty.abs() <= MAX_WEIGHT, "word_penalty", "from -100 to 100")
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::senone()
    }
}
