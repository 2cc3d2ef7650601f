//! Pitch in an archive's metadata, both ways.
//!
//! | Trained by | Columns after the MFCCs | Normalised by speaker | In the metadata |
//! | --- | --- | --- | --- |
//! | 2.0 | Voicing, pitch and its slope | All | `use_pitch` |
//! | 2.1 and later | Each of those, if asked for | The MFCCs | `use_pitch` and `use_voicing`, but never the slope |

use super::meta::Meta;
use crate::{Error, Result};
use frontend::{MfccOptions, PitchOptions};
use senone_model::FrontEnd;
use serde_json::Value;

/// MFA's highest pitch where an archive states none, in Hz.
const MAX_F0: f32 = 800.0;

/// The pitch that MFA computes beside `mfcc`, given what its metadata can state of `asked`.
fn as_mfa_computes(mfcc: &MfccOptions, asked: &PitchOptions) -> PitchOptions {
    PitchOptions {
        min_f0: asked.min_f0,
        max_f0: asked.max_f0,
        delta_pitch: asked.delta_pitch,
        penalty_factor: asked.penalty_factor,
        add_pov_feature: asked.add_pov_feature,
        add_normalized_log_pitch: asked.add_normalized_log_pitch,
        add_delta_pitch: asked.add_delta_pitch,
        add_raw_log_pitch: asked.add_raw_log_pitch,
        ..mfcc.pitch_options()
    }
}

/// The front end for a model that takes `static_dim` values a frame: `mfcc`, and any pitch. The metadata does not state
/// every column, so their number decides.
pub(super) fn front_end(meta: &Meta<'_>, mfcc: MfccOptions, static_dim: usize) -> Result<FrontEnd> {
    let has_pitch = meta.switch("features.use_pitch")?.or(meta.switch("features.pitch")?).unwrap_or(false);
    let stated_voicing = meta.switch("features.use_voicing")?;
    let (has_voicing, has_slope) = match static_dim.checked_sub(mfcc.num_ceps + usize::from(has_pitch)) {
        Some(0) if !has_pitch => return Ok(FrontEnd::plain(static_dim, Some(mfcc))),
        Some(0) => (false, false),
        Some(1) if stated_voicing.unwrap_or(has_pitch) => (true, false),
        Some(1) if has_pitch => (false, true),
        Some(2) if has_pitch => (true, true),
        _ => {
            let pitch = if has_pitch { "and pitch, which adds 1 to 3" } else { "and no pitch" };
            let stated = format!("its metadata states {} MFCCs {pitch}", mfcc.num_ceps);
            return Err(Error::input(meta.path, format!("it takes {static_dim} values a frame, but {stated}")));
        }
    };
    let is_normalised = meta.switch("features.normalize_pitch")?.unwrap_or(true);
    let default = PitchOptions::default();
    let asked = PitchOptions {
        min_f0: meta.number("features.min_f0")?.unwrap_or(default.min_f0),
        max_f0: meta.number("features.max_f0")?.unwrap_or(MAX_F0),
        delta_pitch: meta.number("features.delta_pitch")?.unwrap_or(default.delta_pitch),
        penalty_factor: meta.number("features.penalty_factor")?.unwrap_or(default.penalty_factor),
        add_pov_feature: has_voicing,
        add_normalized_log_pitch: has_pitch && is_normalised,
        add_delta_pitch: has_slope,
        add_raw_log_pitch: has_pitch && !is_normalised,
        ..default
    };
    let pitch = as_mfa_computes(&mfcc, &asked);
    // Builds between two releases bear the number of either, so this key tells the generations apart better.
    let unnormalised_dims = if stated_voicing.is_some() { pitch.dim() } else { 0 };
    Ok(FrontEnd { pitch: Some(pitch), unnormalised_dims, ..FrontEnd::plain(static_dim, Some(mfcc)) })
}

/// The keys to add to the metadata's `features`.
pub(super) fn to_meta(front: &FrontEnd, mfcc: &MfccOptions) -> Result<Vec<(&'static str, Value)>> {
    let cannot = |reason| Err(Error::Features { program: "MFA", reason });
    if front.unnormalised_dims != front.pitch.as_ref().map_or(0, PitchOptions::dim) {
        return cannot("it normalises all the MFCCs by speaker, and no pitch; train from a flat start");
    }
    let Some(pitch) = &front.pitch else { return Ok(vec![("use_pitch", false.into()), ("use_voicing", false.into())]) };
    if *pitch != as_mfa_computes(mfcc, pitch) || !pitch.add_normalized_log_pitch || pitch.add_raw_log_pitch {
        return cannot("it has no settings for this kind of pitch; train from a flat start");
    }
    Ok(vec![
        ("use_pitch", true.into()),
        ("use_voicing", pitch.add_pov_feature.into()),
        ("use_delta_pitch", pitch.add_delta_pitch.into()),
        ("min_f0", pitch.min_f0.into()),
        ("max_f0", pitch.max_f0.into()),
        ("delta_pitch", pitch.delta_pitch.into()),
        ("penalty_factor", pitch.penalty_factor.into()),
    ])
}
