//! Options stored by name, so that one can be added without a new format.
//!
//! To store a new field of [`Settings`] or [`FrontEnd`], give it a line in [`settings_fields`] or [`front_end_fields`].
//! A file that lacks it gets the value of its preset, or of [`FrontEnd::plain`]. A name never changes its meaning.

use crate::error::FileError;
use crate::front_end::{FrontEnd, Normalisation};
use crate::settings::{AdaptationStyle, Settings};
use frontend::PitchOptions;
use serde::{Deserialize, Serialize};

/// Frozen, as the [records](super::records) are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Value {
    Unset,
    Switch(bool),
    Count(u64),
    Number(f64),
    Choice(String),
}

pub(super) type Options = Vec<(String, Value)>;

/// A type that can be stored as a [`Value`].
trait Field {
    fn get(&self) -> Value;
    /// `None` if the value is not one of this type's.
    fn set(&mut self, value: &Value) -> Option<()>;
}

macro_rules! scalar_field {
    ($type:ty, $variant:ident, $stored:ty) => {
        impl Field for $type {
            fn get(&self) -> Value {
                Value::$variant(*self as $stored)
            }

            fn set(&mut self, value: &Value) -> Option<()> {
                let Value::$variant(stored) = *value else { return None };
                *self = stored as Self;
                Some(())
            }
        }
    };
}

scalar_field!(bool, Switch, bool);
scalar_field!(usize, Count, u64);
scalar_field!(f32, Number, f64);
scalar_field!(f64, Number, f64);

impl Field for String {
    fn get(&self) -> Value {
        Value::Choice(self.clone())
    }

    fn set(&mut self, value: &Value) -> Option<()> {
        let Value::Choice(stored) = value else { return None };
        self.clone_from(stored);
        Some(())
    }
}

impl<T: Field + Default> Field for Option<T> {
    fn get(&self) -> Value {
        self.as_ref().map_or(Value::Unset, T::get)
    }

    fn set(&mut self, value: &Value) -> Option<()> {
        *self = None;
        if *value == Value::Unset { Some(()) } else { self.insert(T::default()).set(value) }
    }
}

/// In the words of Kaldi's option files, which name every part. So a part that a release lacks shows.
impl Field for PitchOptions {
    fn get(&self) -> Value {
        Value::Choice(self.tracker_conf() + &self.postprocess_conf())
    }

    fn set(&mut self, value: &Value) -> Option<()> {
        let Value::Choice(text) = value else { return None };
        *self = Self::default().with_conf(text).ok()?;
        Some(())
    }
}

macro_rules! choice_field {
    ($type:ty, $($variant:ident = $name:literal),+) => {
        impl Field for $type {
            fn get(&self) -> Value {
                Value::Choice(match self { $(Self::$variant => $name),+ }.into())
            }

            fn set(&mut self, value: &Value) -> Option<()> {
                *self = [$(Self::$variant),+].into_iter().find(|choice| choice.get() == *value)?;
                Some(())
            }
        }
    };
}

choice_field!(AdaptationStyle, Incremental = "incremental", SinglePass = "single pass");
choice_field!(Normalisation, None = "none", Mean = "mean", MeanAndVariance = "mean and variance");

type Fields<'a> = Vec<(&'static str, &'a mut dyn Field)>;

fn settings_fields(settings: &mut Settings) -> Fields<'_> {
    // There is no `..`, so a new field does not compile until it is stored.
    let Settings {
        alignment_beam,
        first_alignment_beam,
        recognition,
        first_recognition,
        adapted_recognition,
        look_ahead,
        word_penalty,
        lenience,
        quantise_scores,
        adaptation,
        guess_pronunciations,
        channel,
        language,
    } = settings;
    vec![
        ("alignment beam", alignment_beam),
        ("first alignment beam", first_alignment_beam),
        ("recognition beam", &mut recognition.beam),
        ("recognition max active", &mut recognition.max_active),
        ("first recognition beam", &mut first_recognition.beam),
        ("first recognition max active", &mut first_recognition.max_active),
        ("adapted recognition beam", &mut adapted_recognition.beam),
        ("adapted recognition max active", &mut adapted_recognition.max_active),
        ("look-ahead", look_ahead),
        ("word penalty", word_penalty),
        ("lenience", lenience),
        ("quantise scores", quantise_scores),
        ("adaptation", adaptation),
        ("guess pronunciations", guess_pronunciations),
        ("channel", channel),
        ("language", language),
    ]
}

fn front_end_fields(front: &mut FrontEnd) -> Fields<'_> {
    let FrontEnd {
        // These four are in the record of the features.
        mfcc: _,
        static_dim: _,
        expansion: _,
        projection: _,
        pitch,
        spectral_floor,
        fill_digital_silence,
        normalisation,
        unnormalised_dims,
        time_offset,
        refine_boundaries,
    } = front;
    vec![
        ("pitch", pitch),
        ("spectral floor", spectral_floor),
        ("fill digital silence", fill_digital_silence),
        ("normalisation", normalisation),
        ("unnormalised dimensions", unnormalised_dims),
        ("time offset", time_offset),
        ("refine boundaries", refine_boundaries),
    ]
}

fn values(fields: Fields<'_>) -> Options {
    fields.into_iter().map(|(name, field)| (name.into(), field.get())).collect()
}

/// Sets the field of this name, and says whether there is one.
fn set(fields: &mut Fields<'_>, name: &str, value: &Value) -> Result<bool, FileError> {
    let Some((_, field)) = fields.iter_mut().find(|(own, _)| *own == name) else { return Ok(false) };
    match (field.set(value), value) {
        (Some(()), _) => Ok(true),
        (None, Value::Choice(choice)) => Err(FileError::Newer(format!("{choice:?} for the option {name:?}"))),
        (None, _) => Err(FileError::Invalid(format!("the option {name:?} has a value of the wrong type"))),
    }
}

/// The options in which `front` differs from a plain one. So a new option keeps from older releases only the files
/// that use it.
pub(super) fn of_front_end(front: &FrontEnd) -> Options {
    let plain = values(front_end_fields(&mut FrontEnd::plain(front.static_dim, front.mfcc.clone())));
    let mut options = values(front_end_fields(&mut front.clone()));
    options.retain(|option| !plain.contains(option));
    options
}

/// Sets the options of a plain front end. An unknown one is refused, since the features would be wrong without it.
pub(super) fn set_front_end(front: &mut FrontEnd, options: &Options) -> Result<(), FileError> {
    let mut fields = front_end_fields(front);
    for (name, value) in options {
        if !set(&mut fields, name, value)? {
            return Err(FileError::Newer(format!("the option {name:?} for its features")));
        }
    }
    Ok(())
}

fn presets() -> [(&'static str, Settings); 3] {
    [("senone", Settings::senone()), ("kaldi", Settings::kaldi()), ("mfa", Settings::mfa())]
}

/// The section of the settings. Frozen.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredSettings {
    /// The preset that is most like them, which supplies any settings that are added after the file was written.
    pub preset: String,
    pub options: Options,
}

impl StoredSettings {
    pub fn new(settings: &Settings) -> Self {
        let options = values(settings_fields(&mut settings.clone()));
        let differences = |(_, preset): &(_, Settings)| {
            values(settings_fields(&mut preset.clone())).iter().filter(|option| !options.contains(option)).count()
        };
        let (preset, _) = presets().into_iter().min_by_key(differences).expect("there are presets");
        Self { preset: preset.into(), options }
    }

    /// A setting that this release does not have is passed over: it would only tune a search that is not there.
    pub fn build(self) -> Result<Settings, FileError> {
        let preset = presets().into_iter().find(|(name, _)| *name == self.preset);
        let mut settings = preset.map_or_else(Settings::default, |(_, settings)| settings);
        let mut fields = settings_fields(&mut settings);
        for (name, value) in &self.options {
            set(&mut fields, name, value)?;
        }
        Ok(settings)
    }
}
