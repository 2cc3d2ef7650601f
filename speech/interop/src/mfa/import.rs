//! A model from an MFA archive or folder. Where the metadata and the members disagree, the members are right.

use super::SPLICE;
use super::members::Members;
use super::meta::Meta;
use crate::kaldi::objects::{Objects, phone_symbols};
use crate::{Error, OpenOptions, Result};
use frontend::{Expansion, MfccOptions};
use io_formats::kaldi::Object;
use io_formats::lexicon;
use io_formats::symbols::SymbolTable;
use primitives::PhoneId;
use senone_model::{FrontEnd, Normalisation, Parts};
use speech_graph::{Lexicon, Pauses, PhoneSet, Position};
use std::collections::BTreeSet;
use std::path::Path;

fn lacking(what: &str) -> Error {
    Error::Unusable(format!("it uses {what}, which Senone does not support"))
}

fn front_end(meta: &Meta, objects: &Objects) -> Result<FrontEnd> {
    let switch = |name: &str| meta.get::<bool>(&format!("features.{name}"));
    let number = |name: &str, default: f32| meta.get(&format!("features.{name}")).map(|it| it.unwrap_or(default));
    if [switch("use_pitch")?, switch("pitch")?].contains(&Some(true)) {
        return Err(lacking("pitch features"));
    }
    let kinds = [meta.get::<String>("features.type")?, meta.get("features.feature_type")?];
    if let Some(kind) = kinds.into_iter().flatten().find(|kind| kind != "mfcc") {
        return Err(lacking(&format!("{kind:.40} features")));
    }
    let mfcc = MfccOptions {
        sample_rate: number("sample_frequency", 16000.0)? as u32,
        frame_length_ms: number("frame_length", 25.0)?,
        frame_shift_ms: number("frame_shift", 10.0)?,
        snip_edges: switch("snip_edges")?.unwrap_or(true),
        // Archives that do not say are from releases that left Kaldi's dither on.
        dither: number("dither", 1.0)?,
        preemphasis: number("preemphasis_coefficient", 0.97)?,
        num_mel_bins: number("num_mel_bins", 23.0)? as usize,
        low_freq: number("low_frequency", 20.0)?,
        high_freq: number("high_frequency", 7800.0)?,
        num_ceps: number("num_coefficients", 13.0)? as usize,
        cepstral_lifter: number("cepstral_lifter", 22.0)?,
        use_energy: switch("use_energy")?.unwrap_or(false),
        raw_energy: switch("raw_energy")?.unwrap_or(true),
        energy_floor: number("energy_floor", 0.0)?,
        ..MfccOptions::kaldi()
    };
    let context = |name| number(name, SPLICE as f32).map(|frames| frames as usize);
    let expansion = match objects.projection {
        Some(_) => Expansion::Splice { left: context("splice_left_context")?, right: context("splice_right_context")? },
        None => Expansion::Deltas { order: 2, window: 2 },
    };
    expansion.check()?;
    let static_dim = objects.static_dim(expansion)?;
    if static_dim != mfcc.num_ceps {
        return Err(lacking(&format!("{static_dim} features for {} MFCCs, so probably pitch", mfcc.num_ceps)));
    }
    let normalisation = if switch("uses_cmvn")? == Some(false) { Normalisation::None } else { Normalisation::Mean };
    let projection = objects.projection.clone();
    Ok(FrontEnd { normalisation, expansion, projection, ..FrontEnd::plain(static_dim, Some(mfcc)) })
}

/// The phones in the order in which MFA numbers them.
fn numbered(silences: &BTreeSet<&str>, speech: &BTreeSet<String>, positioned: bool) -> Vec<String> {
    let suffixes = if positioned { &Position::ALL.map(Position::suffix)[..] } else { &[] };
    let forms = |base: &str, is_bare_too: bool| {
        let all = [""].iter().filter(|_| is_bare_too).chain(suffixes);
        all.map(|suffix| format!("{base}{suffix}")).collect::<Vec<_>>()
    };
    let speech = speech.iter().filter(|base| !silences.contains(base.as_str()));
    silences.iter().flat_map(|base| forms(base, true)).chain(speech.flat_map(|base| forms(base, !positioned))).collect()
}

fn phone_set(members: &mut Members, meta: &Meta, count: usize, options: &OpenOptions) -> Result<PhoneSet> {
    let pause = meta.get("optional_silence_phone")?.unwrap_or_else(|| PhoneSet::PAUSE.to_owned());
    let unknown = meta.get("oov_phone")?.unwrap_or_else(|| PhoneSet::UNKNOWN.to_owned());
    let noise = meta.get::<String>("other_noise_phone")?.or((!meta.is_json).then(|| "sp".into()));
    let silences: BTreeSet<_> = [&pause, &unknown].into_iter().chain(&noise).map(String::as_str).collect();
    let mapping = Some(SymbolTable { name: String::new(), symbols: meta.ids("phone_mapping") });
    let table =
        mapping.filter(|it| !it.symbols.is_empty()).or(members.optional("phones.txt", SymbolTable::from_bytes)?);
    let symbols = if let Some(table) = table {
        phone_symbols(&table, count).map_err(|why| Error::Unusable(format!("its phone table is wrong: {why}")))?
    } else {
        let mut speech: BTreeSet<_> = meta.names("phones").into_iter().collect();
        if let Some(path) = options.lexicon.as_ref().filter(|_| speech.is_empty()) {
            speech.extend(lexicon::read(path)?.entries.into_iter().flat_map(|entry| entry.phones));
        }
        // The number of phones tells, more surely than the metadata, whether they have word positions.
        let layouts = [true, false].map(|positioned| numbered(&silences, &speech, positioned));
        layouts.into_iter().find(|symbols| symbols.len() == count).ok_or_else(|| {
            Error::Unusable(format!(
                "it has no phone table, and the {} phones of its metadata or lexicon do not account for its {count} \
                 HMMs; give the dictionary that it was trained with as --lexicon",
                speech.len()
            ))
        })?
    };
    let quiet: BTreeSet<_> =
        [true, false].into_iter().flat_map(|it| numbered(&silences, &BTreeSet::new(), it)).collect();
    let ids = || symbols.iter().zip((1..).map(PhoneId));
    let silences = ids().filter(|(symbol, _)| quiet.contains(*symbol)).map(|(_, id)| id).collect();
    let pause = ids().find(|(symbol, _)| **symbol == pause).map_or(PhoneId::EDGE, |(_, id)| id);
    Ok(PhoneSet::new(symbols, silences, pause, &unknown)?)
}

fn pauses(meta: &Meta) -> Result<Pauses> {
    let chance = |name| meta.get(name).map(|it| it.unwrap_or(0.5f32).clamp(f32::MIN_POSITIVE, 0.999_999));
    // MFA lets no ending cost less than nothing.
    let correction =
        |name| meta.get::<f32>(name).map(|it| it.filter(|&it| it > 0.0).map_or(0.0, |it| it.ln().min(0.0)));
    Ok(Pauses {
        initial: chance("initial_silence_probability")?,
        between: chance("silence_probability")?,
        end_after_pause: correction("final_silence_correction")?,
        end_after_word: correction("final_non_silence_correction")?,
    })
}

pub(crate) fn import(path: &Path, options: &OpenOptions, notes: &mut Vec<String>) -> Result<Parts> {
    let mut members = Members::open(path)?;
    let meta = match members.optional("meta.json", Meta::from_json)? {
        Some(meta) => meta,
        None => members.optional("meta.yaml", Meta::from_yaml)?.unwrap_or_default(),
    };
    let objects = Objects {
        model: members.required("final.mdl")?,
        first_pass: members.optional("final.alimdl", Object::from_bytes)?,
        tree: members.required("tree")?,
        projection: members.optional("lda.mat", Object::from_bytes)?,
    };
    let front = front_end(&meta, &objects)?;
    let phones = phone_set(&mut members, &meta, objects.num_phones(), options)?;
    let entries = match members.dictionary() {
        Some(name) => {
            let dictionary = members.parse(&name, lexicon::decode)?;
            notes.extend(dictionary.undecodable.map(|lost| lost.note(path.join(&name).display())));
            dictionary.entries
        }
        None if options.lexicon.is_some() || options.wordless => Vec::new(),
        None => {
            return Err(Error::input(path, "is an MFA model, which has no words; give its dictionary with --lexicon"));
        }
    };
    let (lexicon, _) = Lexicon::from_entries(&entries, &phones, pauses(&meta)?)?;
    let (transition_model, mixtures, unadapted) = objects.convert(phones)?;
    Ok(Parts { front, transition_model, lexicon, scales: Default::default(), mixtures, unadapted, refinement: None })
}
