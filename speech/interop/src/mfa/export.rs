//! A model as an archive for `mfa align`.

use super::members::open_zip;
use super::{DELTAS, SAMPLE_RATE, SPLICE, pitch};
use crate::kaldi::objects;
use crate::{Error, Result};
use frontend::{Expansion, MfccOptions, Window};
use io_formats::guard::Guard;
use io_formats::kaldi::{Format, Object};
use io_formats::lexicon::{self, Entry};
use senone_model::{Model, Normalisation};
use serde_json::{Value, json};
use speech_graph::{Lexicon, Pronunciation};
use std::collections::{BTreeMap, BTreeSet};
use std::io::{Cursor, Write};
use std::path::Path;
use zip::write::SimpleFileOptions;

/// The zip's comment, by which an earlier export is known.
const SIGNATURE: &str = "Exported by Senone";
/// The release of MFA whose layout is written.
const LAYOUT: &str = "3.3.0";

/// The model's MFCC settings, if MFA can make its features.
fn mfcc(model: &Model) -> Result<&MfccOptions> {
    let cannot = |reason| Error::Features { program: "MFA", reason };
    let mfcc = model.front.mfcc.as_ref().ok_or_else(|| cannot("they were ready-made; train from audio"))?;
    let expansions = [DELTAS, Expansion::Splice { left: SPLICE, right: SPLICE }];
    if mfcc.sample_rate != SAMPLE_RATE {
        Err(cannot("it works only at 16 kHz; train on audio of at least that rate"))
    } else if !expansions.contains(&model.front.expansion) {
        Err(cannot("it splices 3 frames on each side, or takes Kaldi's usual deltas; train from a flat start"))
    } else if mfcc.window != Window::Povey || !mfcc.remove_dc_offset || model.front.normalisation != Normalisation::Mean
    {
        Err(cannot("it has no settings for the window, the DC offset or the normalisation; train from a flat start"))
    } else {
        Ok(mfcc)
    }
}

fn meta(model: &Model, mfcc: &MfccOptions) -> Result<Value> {
    let phones = model.transition_model.phones();
    let pauses = model.lexicon.pauses();
    let speech: BTreeSet<_> =
        phones.iter().filter(|&phone| !phones.is_silence(phone)).map(|phone| phones.base(phone)).collect();
    let mapping: BTreeMap<_, _> = objects::phone_table(phones, &[]).symbols.into_iter().collect();
    let positioned = phones.iter().any(|phone| phones.position(phone).is_some());
    // MFA drops a factor above 1, and only the ratio of the two matters.
    let likelier_end = pauses.end_after_pause.max(pauses.end_after_word);
    let mut features = json!({
        "type": "mfcc",
        "sample_frequency": mfcc.sample_rate,
        "frame_length": mfcc.frame_length_ms,
        "frame_shift": mfcc.frame_shift_ms,
        "snip_edges": mfcc.snip_edges,
        "dither": mfcc.dither,
        "preemphasis_coefficient": mfcc.preemphasis,
        "num_mel_bins": mfcc.num_mel_bins,
        "low_frequency": mfcc.low_freq,
        "high_frequency": mfcc.high_freq,
        "num_coefficients": mfcc.num_ceps,
        "cepstral_lifter": mfcc.cepstral_lifter,
        "use_energy": mfcc.use_energy,
        "raw_energy": mfcc.raw_energy,
        "energy_floor": mfcc.energy_floor,
        "uses_cmvn": true,
        "uses_deltas": model.front.projection.is_none(),
        "uses_splices": model.front.projection.is_some(),
        "uses_speaker_adaptation": model.unadapted.is_some(),
        "splice_left_context": SPLICE,
        "splice_right_context": SPLICE,
    });
    for (key, value) in pitch::to_meta(&model.front, mfcc)? {
        features[key] = value;
    }
    let dictionaries = json!({
        "names": ["lexicon"],
        "default": "lexicon",
        "use_g2p": false,
        "silence_word": "<eps>",
        "oov_word": "<unk>",
        "bracketed_word": "[bracketed]",
        "laughter_word": "[laughter]",
        "clitic_marker": "'",
        "position_dependent_phones": positioned,
    });
    Ok(json!({
        "version": LAYOUT,
        "architecture": "gmm-hmm",
        "phones": speech,
        "phone_mapping": mapping,
        "phone_set_type": "UNKNOWN",
        "position_dependent_phones": positioned,
        "optional_silence_phone": phones.base(phones.pause()),
        "oov_phone": phones.base(phones.unknown()),
        "silence_probability": pauses.between,
        "initial_silence_probability": pauses.initial,
        "final_silence_correction": (pauses.end_after_pause - likelier_end).exp(),
        "final_non_silence_correction": (pauses.end_after_word - likelier_end).exp(),
        "features": features,
        "dictionaries": dictionaries,
    }))
}

fn dictionary(model: &Model) -> Vec<Entry> {
    let entry = |word: &str, pronunciation: &Pronunciation| Entry {
        word: word.into(),
        phones: pronunciation.phones.iter().map(|&phone| model.transition_model.phones().base(phone).into()).collect(),
        probability: Some(pronunciation.log_weight.exp().min(1.0)),
        silence_after: Some(model.lexicon.pauses().after(pronunciation)),
        silence_before_correction: Some(pronunciation.after_pause.exp()),
        nonsilence_before_correction: Some(pronunciation.after_word.exp()),
        line: 0,
    };
    let words = model.lexicon.iter().filter(|(id, _)| *id != Lexicon::UNKNOWN);
    words
        .flat_map(|(_, word)| word.pronunciations.iter().map(|pronunciation| entry(&word.spelling, pronunciation)))
        .collect()
}

fn pack(files: &[objects::File]) -> std::io::Result<Vec<u8>> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.set_comment(SIGNATURE)?;
    for (name, bytes) in files {
        // Parameters hardly compress, however long it is tried.
        zip.start_file(format!("model/{name}"), SimpleFileOptions::default().compression_level(Some(1)))?;
        zip.write_all(bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}

/// Writes a zip, and returns the names of its members. Among them is `lexicon.dict`, the model's words with their
/// probabilities as an MFA dictionary. The only file that may be replaced is an earlier export.
pub fn export(model: &Model, path: &Path, guard: &Guard) -> Result<Vec<String>> {
    let mut files = objects::files(model, "lda.mat")?;
    let mut words = Vec::new();
    lexicon::write(&mut words, &dictionary(model)).map_err(Error::io(path))?;
    files.extend([
        ("meta.json".into(), format!("{:#}\n", meta(model, mfcc(model)?)?).into()),
        ("phones.txt".into(), objects::phone_table(model.transition_model.phones(), &[]).to_bytes(Format::Text)?),
        ("lexicon.dict".into(), words),
    ]);
    if path.extension().is_none_or(|extension| extension != "zip") {
        return Err(Error::input(path, "MFA opens an archive only if its name ends in .zip"));
    }
    guard.check_successor(path, "export", |path| {
        open_zip(path).is_ok_and(|zip| zip.comment() == SIGNATURE.as_bytes())
    })?;
    io_formats::write_atomic(path, |out| out.write_all(&pack(&files)?))?;
    Ok(files.into_iter().map(|(name, _)| name).collect())
}
