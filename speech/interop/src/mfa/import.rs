//! A model from an MFA archive or folder. Where the metadata and the members disagree, the members are right.

use super::members::Members;
use super::meta::Meta;
use super::{DELTAS, SAMPLE_RATE, SPLICE, phones, pitch};
use crate::kaldi::objects::Objects;
use crate::{Error, OpenOptions, Result};
use frontend::{Expansion, MfccOptions};
use io_formats::kaldi::Object;
use io_formats::lexicon;
use senone_model::{FrontEnd, MissingPhone, Model, Normalisation, Settings};
use speech_graph::{Lexicon, Pauses, PhoneSet};
use std::path::Path;

/// What the metadata leaves out is as MFA has it.
fn mfcc_options(meta: &Meta<'_>) -> Result<MfccOptions> {
    let switch = |name: &str, default| meta.switch(&format!("features.{name}")).map(|given| given.unwrap_or(default));
    let number = |name: &str, default| meta.number(&format!("features.{name}")).map(|given| given.unwrap_or(default));
    Ok(MfccOptions {
        sample_rate: number("sample_frequency", SAMPLE_RATE as f32)? as u32,
        frame_length_ms: number("frame_length", 25.0)?,
        frame_shift_ms: number("frame_shift", 10.0)?,
        snip_edges: switch("snip_edges", true)?,
        // Archives that do not say are from releases that left Kaldi's dither on.
        dither: number("dither", 1.0)?,
        preemphasis: number("preemphasis_coefficient", 0.97)?,
        num_mel_bins: number("num_mel_bins", 23.0)? as usize,
        low_freq: number("low_frequency", 20.0)?,
        high_freq: number("high_frequency", 7800.0)?,
        num_ceps: number("num_coefficients", 13.0)? as usize,
        cepstral_lifter: number("cepstral_lifter", 22.0)?,
        use_energy: switch("use_energy", false)?,
        raw_energy: switch("raw_energy", true)?,
        energy_floor: number("energy_floor", 0.0)?,
        ..MfccOptions::kaldi()
    })
}

fn front_end(meta: &Meta<'_>, objects: &Objects<'_>) -> Result<FrontEnd> {
    for key in ["features.type", "features.feature_type"] {
        if let Some(kind) = meta.text(key).filter(|kind| !kind.eq_ignore_ascii_case("mfcc")) {
            return Err(Error::unsupported(objects.path, format!("{kind:.40} features")));
        }
    }
    let mfcc = mfcc_options(meta)?;
    let context = |key| meta.number(key).map(|frames| frames.map_or(SPLICE, |frames| frames as usize));
    let expansion = match objects.projection {
        Some(_) => Expansion::Splice {
            left: context("features.splice_left_context")?,
            right: context("features.splice_right_context")?,
        },
        None => DELTAS,
    };
    let plain = pitch::front_end(meta, mfcc, objects.static_dim(expansion)?)?;
    let uses_cmvn = meta.switch("features.uses_cmvn")?.unwrap_or(true);
    let normalisation = if uses_cmvn { Normalisation::Mean } else { Normalisation::None };
    Ok(FrontEnd { normalisation, expansion, ..plain })
}

/// Whether MFA adapts to speakers even where the archive has no `final.alimdl`. It does so with all archives of
/// release 1.0 and earlier, whose metadata, if there is any, has no key for it.
fn asks_for_adaptation(meta: &Meta<'_>) -> Result<bool> {
    if let Some(asked) = meta.switch("features.fmllr")? {
        return Ok(asked);
    }
    let is_early = |version: String| version.starts_with("0.") || version.starts_with("1.0");
    let is_early = meta.text("version").map_or(meta.is_absent(), is_early);
    Ok(is_early || meta.switch("features.uses_speaker_adaptation")? == Some(true))
}

fn pauses(meta: &Meta<'_>) -> Result<Pauses> {
    let probability =
        |key, default: f32| -> Result<f32> { Ok(Pauses::uncertain(meta.number(key)?.unwrap_or(default))) };
    // MFA takes 0 for no correction, and lets no ending cost less than nothing.
    let log_correction = |key| -> Result<f32> {
        Ok(meta.number(key)?.filter(|&factor| factor > 0.0).map_or(0.0, |factor| factor.ln().min(0.0)))
    };
    let default = Pauses::default();
    Ok(Pauses {
        initial: probability("initial_silence_probability", default.initial)?,
        between: probability("silence_probability", default.between)?,
        end_after_pause: log_correction("final_silence_correction")?,
        end_after_word: log_correction("final_non_silence_correction")?,
    })
}

/// The words of the member `name`, and a line about each thing that was left out.
fn read_dictionary(
    members: &mut Members<'_>,
    name: &str,
    phones: &PhoneSet,
    pauses: Pauses,
) -> Result<(Lexicon, Vec<String>)> {
    let path = members.path.join(name);
    let dictionary = members.parse(name, lexicon::decode)?;
    let (lexicon, left_out) =
        Lexicon::from_entries(&dictionary.entries, phones, pauses).map_err(Error::within(&path))?;
    let mut notes: Vec<_> = MissingPhone::of_entries(&left_out, phones).iter().map(|phone| phone.note(&path)).collect();
    notes.extend(dictionary.notes(path.display()));
    Ok((lexicon, notes))
}

/// The model, and the notes on its own dictionary.
pub(crate) fn import(path: &Path, options: &OpenOptions) -> Result<(Model, Vec<String>)> {
    let mut members = Members::open(path)?;
    let meta = Meta::read(&mut members)?;
    let mut objects = Objects {
        path,
        model: members.required("final.mdl")?,
        alignment_model: members.optional("final.alimdl", Object::from_bytes)?,
        tree: members.required("tree")?,
        projection: members.optional("lda.mat", Object::from_bytes)?,
    };
    if objects.alignment_model.is_none() && asks_for_adaptation(&meta)? {
        // MFA then searches with final.mdl in both passes.
        objects.alignment_model = Some(objects.model.clone());
    }
    let front = front_end(&meta, &objects)?;
    let phones = phones::read(&mut members, &meta, objects.num_phones(), options)?;
    let pauses = pauses(&meta)?;
    let (lexicon, notes) = match members.dictionary() {
        Some(name) => read_dictionary(&mut members, &name, &phones, pauses)?,
        None if options.lexicon.is_some() || options.wordless => {
            (Lexicon::empty(&phones, pauses).map_err(Error::within(path))?, Vec::new())
        }
        None => {
            return Err(Error::NeedsLexicon {
                path: path.into(),
                problem: "is an MFA model, which has no words".into(),
            });
        }
    };
    Ok((objects.into_model(front, phones, lexicon, Settings::mfa())?, notes))
}
