//! The phones of an archive. Old ones have no table, and their ids must be worked out as MFA numbers them.

use super::members::Members;
use super::meta::Meta;
use crate::kaldi::objects::phone_symbols;
use crate::{Error, OpenOptions, Result};
use io_formats::kaldi::Object;
use io_formats::lexicon;
use io_formats::symbols::SymbolTable;
use primitives::PhoneId;
use speech_graph::{PhoneSet, Position};
use std::collections::BTreeSet;

/// The third silence of the releases that wrote YAML, or no metadata.
const SHORT_PAUSE: &str = "sp";

/// The symbols in the order in which MFA numbers them. With word positions, only silences also have a bare form.
fn numbered(silences: &BTreeSet<String>, speech: &BTreeSet<String>, has_positions: bool) -> Vec<String> {
    let mut symbols = Vec::new();
    for base in silences.iter().chain(speech.difference(silences)) {
        if !has_positions || silences.contains(base) {
            symbols.push(base.clone());
        }
        if has_positions {
            symbols.extend(Position::ALL.map(|position| format!("{base}{}", position.suffix())));
        }
    }
    symbols
}

fn table(members: &mut Members<'_>, meta: &Meta<'_>) -> Result<Option<SymbolTable>> {
    let symbols = meta.ids("phone_mapping");
    if symbols.is_empty() {
        return members.optional("phones.txt", SymbolTable::from_bytes);
    }
    Ok(Some(SymbolTable { name: String::new(), symbols }))
}

/// The phones of a model that has HMMs for `count` of them.
pub(super) fn read(
    members: &mut Members<'_>,
    meta: &Meta<'_>,
    count: usize,
    options: &OpenOptions,
) -> Result<PhoneSet> {
    let path = members.path;
    let pause = meta.text("optional_silence_phone").unwrap_or_else(|| PhoneSet::PAUSE.into());
    let unknown = meta.text("oov_phone").unwrap_or_else(|| PhoneSet::UNKNOWN.into());
    let mut silences = BTreeSet::from([pause.clone(), unknown.clone()]);
    if let Some(noise) = meta.text("other_noise_phone") {
        silences.insert(noise);
    } else if !meta.is_json {
        silences.insert(SHORT_PAUSE.into());
    }
    let symbols = if let Some(table) = table(members, meta)? {
        phone_symbols(&table, count).map_err(|why| Error::input(path, format!("its phone table is wrong: {why}")))?
    } else {
        let mut speech: BTreeSet<_> = meta.names("phones").into_iter().collect();
        if let Some(lexicon) = options.lexicon.as_ref().filter(|_| speech.is_empty()) {
            speech.extend(lexicon::read(lexicon)?.entries.into_iter().flat_map(|entry| entry.phones));
        }
        // The number of phones tells, more surely than the metadata, whether they have word positions.
        let layouts = [true, false].map(|has_positions| numbered(&silences, &speech, has_positions));
        layouts.into_iter().find(|symbols| symbols.len() == count).ok_or_else(|| Error::NeedsLexicon {
            path: path.into(),
            problem: format!(
                "it has no phone table, and the {} phones of its metadata or lexicon do not account for its {count} HMMs",
                speech.len()
            ),
        })?
    };
    let silence_symbols = numbered(&silences, &BTreeSet::new(), true);
    let with_ids = symbols.iter().zip((1..).map(PhoneId));
    let silence_ids =
        with_ids.clone().filter(|(symbol, _)| silence_symbols.contains(symbol)).map(|(_, id)| id).collect();
    let Some((_, pause_id)) = with_ids.clone().find(|(symbol, _)| **symbol == pause) else {
        return Err(Error::input(path, format!("its phones lack the optional silence {pause:?}")));
    };
    PhoneSet::new(symbols, silence_ids, pause_id, &unknown).map_err(Error::within(path))
}
