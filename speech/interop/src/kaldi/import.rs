//! A model from a Kaldi model directory.

use super::objects::{Objects, phone_symbols};
use super::{feature_options, is_present, lang};
use crate::{Error, OpenOptions, Result};
use io_formats::kaldi::Object;
use io_formats::symbols::SymbolTable;
use senone_model::{FrontEnd, Model, Settings};
use speech_graph::{Lexicon, PhoneSet};
use std::path::Path;

/// Files that show a model to need what Senone lacks.
const UNSUPPORTED: [(&str, &str); 6] = [
    ("final.nnet", "a neural network (nnet1)"),
    ("final.raw", "a neural network (nnet3)"),
    ("final.fmpe", "discriminative features (fMMI or fMPE)"),
    ("final.lvtln", "vocal tract length normalisation (VTLN)"),
    ("raw_trans.1", "fMLLR on the raw features"),
    ("final.ubm", "a subspace GMM (SGMM)"),
];

fn optional<T: Object>(path: &Path) -> Result<Option<T>> {
    Ok(is_present(path).then(|| T::read(path)).transpose()?)
}

fn phones_and_words(folder: &Path, num_phones: usize, options: &OpenOptions) -> Result<(PhoneSet, Lexicon)> {
    let lang = options.lang.clone().unwrap_or_else(|| folder.join("lang"));
    if !is_present(&lang.join("phones.txt")) {
        return Err(Error::NeedsLang { path: lang, problem: "is not a lang directory (no phones.txt)".into() });
    }
    let needs_words = options.lexicon.is_none() && !options.wordless;
    let (phones, lexicon) = lang::read(&lang, num_phones, needs_words)?;
    if let Some(table) = optional::<SymbolTable>(&folder.join("phones.txt"))? {
        let is_same = |symbols: Vec<String>| phones.iter().map(|phone| phones.symbol(phone)).eq(&symbols);
        if !phone_symbols(&table, num_phones).is_ok_and(is_same) {
            return Err(Error::NeedsLang {
                path: lang,
                problem: "has other phones than the model's phones.txt".into(),
            });
        }
    }
    Ok((phones, lexicon))
}

pub(crate) fn import(folder: &Path, options: &OpenOptions) -> Result<Model> {
    for (name, what) in UNSUPPORTED {
        if is_present(&folder.join(name)) {
            return Err(Error::unsupported(&folder.join(name), what));
        }
    }
    let (model, alignment_model) =
        rayon::join(|| Object::read(folder.join("final.mdl")), || optional(&folder.join("final.alimdl")));
    let objects = Objects {
        path: folder,
        model: model?,
        alignment_model: alignment_model?,
        tree: Object::read(folder.join("tree"))?,
        projection: optional(&folder.join("final.mat"))?,
    };
    let (phones, lexicon) = phones_and_words(folder, objects.num_phones(), options)?;
    let expansion = match objects.projection {
        Some(_) => feature_options::read_splice(folder)?,
        None => feature_options::read_deltas(folder)?,
    };
    let static_dim = objects.static_dim(expansion)?;
    let (normalisation, unnormalised_dims) = feature_options::read_normalisation(folder, static_dim)?;
    let (plain, channel) = match feature_options::read_statics(folder, static_dim, options) {
        // Ready-made features need only the frame shift, so settings that could not make them do no harm.
        Err(_) if options.ready_features => (FrontEnd::plain(static_dim, None), None),
        found => found?,
    };
    let mut settings = Settings::kaldi();
    settings.channel = channel.or(settings.channel);
    let front = FrontEnd { normalisation, unnormalised_dims, expansion, ..plain };
    objects.into_model(front, phones, lexicon, settings)
}
