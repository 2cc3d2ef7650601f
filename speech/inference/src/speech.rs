//! One utterance as a search wants it: static features, and where they lie in time.

use crate::{Activity, Error, NonSpeech, Result, activity};
use frontend::Mfcc;
use primitives::{Matrix, MatrixView, Moments};
use senone_model::FrontEnd;
use std::borrow::Cow;
use std::ops::Range;

/// A type of audio sample: `i16`, or a float from −1 to 1.
pub trait Sample: Copy {
    /// The sample at the scale of 16-bit integers.
    fn scaled(self) -> f32;
}

const FULL_SCALE: f32 = 32_768.0;

impl Sample for i16 {
    fn scaled(self) -> f32 {
        self.into()
    }
}

impl Sample for f32 {
    fn scaled(self) -> f32 {
        self * FULL_SCALE
    }
}

impl Sample for f64 {
    fn scaled(self) -> f32 {
        self as f32 * FULL_SCALE
    }
}

#[derive(Clone, Debug)]
enum Statics<'a> {
    Owned(Matrix<f32>),
    Borrowed(MatrixView<'a, f32>),
}

/// The static features of one utterance, before any normalisation. There is at least a frame, and all are finite.
#[derive(Clone, Debug)]
pub struct Speech<'a> {
    statics: Statics<'a>,
    activity: Cow<'a, Activity>,
    seconds: Range<f64>,
}

impl<'a> Speech<'a> {
    /// From one channel of samples at any rate. `mfcc` is the front end's own.
    pub(crate) fn from_samples(front: &FrontEnd, mfcc: &Mfcc, samples: &[impl Sample], rate: u32) -> Result<Self> {
        let scaled: Vec<_> = samples.iter().map(|sample| sample.scaled()).collect();
        let mut statics = mfcc.compute(&frontend::resample(&scaled, rate, mfcc.options().sample_rate)?);
        Self::check_features(statics.view())?;
        let activity = Cow::Owned(Self::analyse(front, Some(mfcc), &mut statics));
        let seconds = 0.0..samples.len() as f64 / f64::from(rate);
        Ok(Self { statics: Statics::Owned(statics), activity, seconds })
    }

    /// From ready-made static features, a row for each frame.
    pub fn from_features(front: &FrontEnd, statics: MatrixView<'a, f32>) -> Result<Self> {
        Self::check_features(statics)?;
        let seconds = 0.0..statics.rows() as f64 * front.frame_shift();
        Ok(Self { statics: Statics::Borrowed(statics), activity: Cow::default(), seconds })
    }

    /// From features that have passed [`check_features`](Self::check_features), what [`analyse`](Self::analyse) found
    /// in them, and their times in the recording.
    pub fn borrowed(statics: MatrixView<'a, f32>, activity: &'a Activity, seconds: Range<f64>) -> Self {
        Self { statics: Statics::Borrowed(statics), activity: Cow::Borrowed(activity), seconds }
    }

    /// Does to an utterance's features what needs all of them, and finds its non-speech. `mfcc` is what made them.
    /// Of ready-made features too little is known, and they all count as speech.
    pub fn analyse(front: &FrontEnd, mfcc: Option<&Mfcc>, statics: &mut Matrix<f32>) -> Activity {
        let Some(mfcc) = mfcc else { return Activity::default() };
        let digital_silence = front.finish_statics(mfcc, statics);
        Activity::detect(mfcc.options(), statics.view(), digital_silence)
    }

    /// Fails unless there are frames, and all are finite.
    pub fn check_features(statics: MatrixView<'_, f32>) -> Result<()> {
        /// Squares of larger values, summed, would overflow.
        const LARGEST: f32 = 1e12;
        if statics.rows() == 0 {
            return Err(Error::NoFrames);
        }
        let is_finite = statics.as_slice().iter().fold(true, |all, value| all & (value.abs() < LARGEST));
        if is_finite { Ok(()) } else { Err(Error::NotFinite) }
    }

    /// Fails unless these are features for `front`.
    pub(crate) fn check_dim(&self, front: &FrontEnd) -> Result<()> {
        let (given, expected) = (self.statics().cols(), front.static_dim);
        if given == expected { Ok(()) } else { Err(senone_model::Error::Dimension { given, expected }.into()) }
    }

    /// A row for each frame.
    pub fn statics(&self) -> MatrixView<'_, f32> {
        match &self.statics {
            Statics::Owned(matrix) => matrix.view(),
            Statics::Borrowed(view) => *view,
        }
    }

    /// How many frames there are.
    pub fn num_frames(&self) -> usize {
        self.statics().rows()
    }

    /// What it holds besides speech.
    pub fn activity(&self) -> &Activity {
        &self.activity
    }

    /// When it starts and ends in its recording.
    pub fn seconds(&self) -> Range<f64> {
        self.seconds.clone()
    }

    /// When some of its frames start and end in the recording.
    pub fn seconds_of(&self, frames: &Range<usize>, front: &FrontEnd) -> Range<f64> {
        let time = |frame: usize| self.seconds.start + frame as f64 * front.frame_shift();
        time(frames.start)..if frames.end == self.num_frames() { self.seconds.end } else { time(frames.end) }
    }

    /// The moments by which to normalise some of its frames: those of all but `non_speech`.
    pub fn moments(&self, frames: Range<usize>, non_speech: &[NonSpeech]) -> Moments {
        let outside = |stretches: &[NonSpeech]| {
            let mut moments = Moments::diagonal(self.statics().cols());
            for part in activity::outside(stretches, frames.clone(), activity::PAUSE_FRAMES) {
                self.statics().slice_rows(part).iter_rows().for_each(|frame| moments.add(frame, 1.0));
            }
            moments
        };
        // The last of a chord would move the means of a short utterance, but a lone word has no frames to spare.
        let sure =
            outside(&activity::overlapping(non_speech, &frames).iter().map(NonSpeech::with_edges).collect::<Vec<_>>());
        if sure.count() >= activity::FADING_FRAMES as f64 { sure } else { outside(non_speech) }
    }
}
