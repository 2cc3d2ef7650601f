//! Reading a lang directory.

use super::{is_present, lexicon_fst, objects};
use crate::{Error, Result};
use io_formats::fst::Fst;
use io_formats::kaldi::{self, Object};
use io_formats::symbols::SymbolTable;
use io_formats::text;
use primitives::PhoneId;
use senone_model::Language;
use speech_graph::{Lexicon, Pauses, PhoneSet, Pronunciation, UNKNOWN_WORD, Word};
use std::fmt::Display;
use std::path::Path;

/// The phones of one of the lists in `phones/`.
fn phone_list(lang: &Path, name: &str) -> Result<Vec<PhoneId>> {
    let path = lang.join(format!("phones/{name}.csl"));
    let text = text::read(&path)?;
    let fields = text.split(|c: char| c == ':' || c.is_whitespace()).filter(|field| !field.is_empty());
    let ids = fields.map(|field| field.parse().ok().map(PhoneId)).collect::<Option<Vec<_>>>();
    ids.filter(|ids| !ids.is_empty()).ok_or_else(|| Error::input(&path, "expected phone ids with colons between them"))
}

/// The words of `L.fst`, with the one of `oov.txt` first, under the name that Senone has for it.
fn words(lang: &Path, phones: &PhoneSet) -> Result<Lexicon> {
    let path = lang.join("L.fst");
    let unreadable = |why: &dyn Display| Error::NeedsLexicon {
        path: path.clone(),
        problem: format!("its words cannot be recovered: {why}"),
    };
    let table = SymbolTable::read(lang.join("words.txt"))?;
    let (mut words, pauses) = lexicon_fst::read(&Fst::read(&path)?, &table, phones).map_err(|why| unreadable(&why))?;
    let oov_path = lang.join("oov.txt");
    let has_oov_file = is_present(&oov_path);
    let oov = if has_oov_file { text::read(&oov_path)?.trim().to_owned() } else { UNKNOWN_WORD.into() };
    let unknown = match words.iter().position(|word| word.spelling == oov) {
        Some(at) if oov.eq_ignore_ascii_case(UNKNOWN_WORD) => words.remove(at),
        Some(at) => Word { spelling: UNKNOWN_WORD.into(), ..words[at].clone() },
        None if has_oov_file && !table.ids().contains_key(oov.as_str()) => {
            return Err(Error::input(&oov_path, format!("expected one word of words.txt, found \"{oov:.40}\"")));
        }
        None => Word::new(UNKNOWN_WORD.into(), vec![Pronunciation::new(vec![phones.unknown()])]),
    };
    words.retain(|word| word.spelling != unknown.spelling);
    Lexicon::from_words(unknown, words, pauses).map_err(|error| unreadable(&error))
}

/// The `count` phones of a lang directory, and its words. Unless `needs_words`, there are none if they are unreadable.
pub(super) fn read(lang: &Path, count: usize, needs_words: bool) -> Result<(PhoneSet, Lexicon)> {
    let path = lang.join("phones.txt");
    let symbols = objects::phone_symbols(&SymbolTable::read(&path)?, count).map_err(Error::within(&path))?;
    let silences = phone_list(lang, "silence")?;
    let pause = phone_list(lang, "optional_silence")?[0];
    let with_unknown =
        |base| PhoneSet::new(symbols.clone(), silences.clone(), pause, base).map_err(Error::within(lang));
    // Which phone unknown words have is known only once the words are.
    let phones = with_unknown(PhoneSet::UNKNOWN)?;
    let lexicon = match words(lang, &phones) {
        Err(_) if !needs_words => Lexicon::empty(&phones, Pauses::default()).map_err(Error::within(lang))?,
        found => found?,
    };
    let unknown = lexicon.word(Lexicon::UNKNOWN).pronunciations[0].phones[0];
    Ok((with_unknown(phones.base(unknown))?, lexicon))
}

/// The phones, topology and words of a lang directory, with its pronunciation and pause probabilities.
pub fn read_lang(lang: &Path) -> Result<Language> {
    let path = lang.join("topo");
    let topology = objects::topology_from_kaldi(&kaldi::Topology::read(&path)?, &path)?;
    let (phones, lexicon) = read(lang, topology.hmm_of_phone().len(), true)?;
    Ok(Language { phones, topology, lexicon, notes: Vec::new() })
}
