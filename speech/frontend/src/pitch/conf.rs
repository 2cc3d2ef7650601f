//! Kaldi's `pitch.conf`, and the file that holds the options of its post-processing.

use super::options::PitchOptions;
use crate::{KaldiOption, OptionsError};

enum Field<'a> {
    Number(&'a mut f32),
    Count(&'a mut usize),
    Switch(&'a mut bool),
}

/// Fields under their names in Kaldi.
type Fields<'a> = Vec<(&'static str, Field<'a>)>;

fn tracker_fields(options: &mut PitchOptions) -> Fields<'_> {
    vec![
        ("frame-length", Field::Number(&mut options.frame_length_ms)),
        ("frame-shift", Field::Number(&mut options.frame_shift_ms)),
        ("snip-edges", Field::Switch(&mut options.snip_edges)),
        ("min-f0", Field::Number(&mut options.min_f0)),
        ("max-f0", Field::Number(&mut options.max_f0)),
        ("soft-min-f0", Field::Number(&mut options.soft_min_f0)),
        ("penalty-factor", Field::Number(&mut options.penalty_factor)),
        ("delta-pitch", Field::Number(&mut options.delta_pitch)),
        ("nccf-ballast", Field::Number(&mut options.nccf_ballast)),
        ("lowpass-cutoff", Field::Number(&mut options.lowpass_cutoff)),
        ("lowpass-filter-width", Field::Count(&mut options.lowpass_filter_width)),
        ("resample-frequency", Field::Number(&mut options.resample_frequency)),
        ("upsample-filter-width", Field::Count(&mut options.upsample_filter_width)),
    ]
}

fn postprocess_fields(options: &mut PitchOptions) -> Fields<'_> {
    vec![
        ("add-pov-feature", Field::Switch(&mut options.add_pov_feature)),
        ("pov-scale", Field::Number(&mut options.pov_scale)),
        ("pov-offset", Field::Number(&mut options.pov_offset)),
        ("add-normalized-log-pitch", Field::Switch(&mut options.add_normalized_log_pitch)),
        ("pitch-scale", Field::Number(&mut options.pitch_scale)),
        ("normalization-left-context", Field::Count(&mut options.normalization_left_context)),
        ("normalization-right-context", Field::Count(&mut options.normalization_right_context)),
        ("add-delta-pitch", Field::Switch(&mut options.add_delta_pitch)),
        ("delta-pitch-scale", Field::Number(&mut options.delta_pitch_scale)),
        ("delta-window", Field::Count(&mut options.delta_window)),
        ("delta-pitch-noise-stddev", Field::Number(&mut options.delta_pitch_noise_stddev)),
        ("add-raw-log-pitch", Field::Switch(&mut options.add_raw_log_pitch)),
    ]
}

/// Sets the field that `option` names, and says whether there is one.
fn set_field(fields: Fields<'_>, option: &KaldiOption) -> Result<bool, OptionsError> {
    match fields.into_iter().find(|(name, _)| *name == option.name()) {
        Some((_, Field::Number(field))) => *field = option.value()?,
        Some((_, Field::Count(field))) => *field = option.value()?,
        Some((_, Field::Switch(field))) => *field = option.switch()?,
        None => return Ok(false),
    }
    Ok(true)
}

fn to_text(fields: Fields<'_>) -> String {
    let line = |(name, field): (&str, Field<'_>)| match field {
        Field::Number(value) => format!("--{name}={value}\n"),
        Field::Count(value) => format!("--{name}={value}\n"),
        Field::Switch(value) => format!("--{name}={value}\n"),
    };
    fields.into_iter().map(line).collect()
}

impl PitchOptions {
    /// These options, changed by the text of a file for `compute-kaldi-pitch-feats`, `process-kaldi-pitch-feats` or
    /// both. Its `--sample-frequency` is passed over, since the rate is given to [`Pitch::new`](crate::Pitch::new).
    pub fn with_conf(mut self, text: &str) -> Result<Self, OptionsError> {
        for option in KaldiOption::parse_all(text)? {
            if set_field(tracker_fields(&mut self), &option)? || set_field(postprocess_fields(&mut self), &option)? {
                continue;
            }
            match option.name() {
                "delay" | "frames-per-chunk" | "preemphasis-coefficient" => {
                    option.require_default(option.value::<f32>()? == 0.0)?
                }
                "nccf-ballast-online" | "simulate-first-pass-online" => option.require_default(!option.switch()?)?,
                // With those at their defaults, these do not change the features.
                "max-frames-latency" | "recompute-frame" | "sample-frequency" | "srand" | "verbose" => {}
                _ => return Err(option.refuse("is not an option of compute-and-process-kaldi-pitch-feats")),
            }
        }
        Ok(self)
    }

    /// The text of a file for `compute-kaldi-pitch-feats`, which states every option but `--sample-frequency`.
    pub fn tracker_conf(&self) -> String {
        to_text(tracker_fields(&mut self.clone()))
    }

    /// The text of a file for `process-kaldi-pitch-feats`, which states every option.
    pub fn postprocess_conf(&self) -> String {
        to_text(postprocess_fields(&mut self.clone()))
    }
}
