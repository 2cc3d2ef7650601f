//! A model from a Kaldi model directory.

use super::objects::{Objects, phone_symbols};
use super::{is_present, lang};
use crate::{Error, OpenOptions, Result};
use frontend::{Expansion, KaldiOption, MfccConf, OptionsError};
use io_formats::kaldi::Object;
use io_formats::symbols::SymbolTable;
use io_formats::text;
use senone_model::{FrontEnd, Normalisation, Parts, Settings};
use std::path::{Path, PathBuf};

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

/// The values of the options in a file such as `splice_opts`, from their names and defaults.
fn option_values<T: Copy, const N: usize>(
    path: &Path,
    known: [(&str, T); N],
    value_of: fn(&KaldiOption) -> Result<T, OptionsError>,
) -> Result<[T; N]> {
    let text = if is_present(path) { text::read(path)? } else { String::new() };
    let explain = |error: OptionsError| {
        let names = known.map(|(name, _)| format!("--{name}=VALUE")).join(" and ");
        Error::input(path, format!("{error}; this file may set {names}"))
    };
    let mut values = known.map(|(_, default)| default);
    for option in KaldiOption::parse_all(&text).map_err(explain)? {
        let index = known.iter().position(|(name, _)| *name == option.name());
        let index = index.ok_or_else(|| explain(option.refuse("cannot be honoured")))?;
        values[index] = value_of(&option).map_err(explain)?;
    }
    Ok(values)
}

fn front_end(folder: &Path, objects: &Objects, options: &OpenOptions) -> Result<FrontEnd> {
    let path = folder.join("cmvn_opts");
    let normalisation = match option_values(&path, [("norm-means", true), ("norm-vars", false)], KaldiOption::switch)? {
        [false, false] => Normalisation::None,
        [false, true] => return Err(Error::input(&path, "variances cannot be normalised without means")),
        [true, false] => Normalisation::Mean,
        [true, true] => Normalisation::MeanAndVariance,
    };
    let expansion = if objects.projection.is_some() {
        let known = [("left-context", 4), ("right-context", 4)];
        let [left, right] = option_values(&folder.join("splice_opts"), known, KaldiOption::value)?;
        Expansion::Splice { left, right }
    } else {
        match option_values(&folder.join("delta_opts"), [("delta-order", 2), ("delta-window", 2)], KaldiOption::value)?
        {
            [0, _] => Expansion::None,
            [order, window] => Expansion::Deltas { order, window },
        }
    };
    expansion.check()?;
    let static_dim = objects.static_dim(expansion)?;
    let conf = mfcc_conf(folder, options);
    let mfcc = |path: &Path| {
        let conf = MfccConf::parse(&text::read(path)?).map_err(|error| Error::input(path, error.to_string()))?;
        let given = conf.options.num_ceps;
        let why = if (1..=4).contains(&static_dim.saturating_sub(given)) {
            "it was probably trained with pitch, which Senone does not compute"
        } else {
            "it was trained on other features"
        };
        let problem = format!(
            "gives {given} values a frame, but the model takes {static_dim}: {why}; use Kaldi's feats.scp, with --features"
        );
        if given == static_dim { Ok(conf) } else { Err(Error::input(path, problem)) }
    };
    // Ready-made features need only the frame shift, so settings that could not make them do no harm.
    let conf = conf.as_deref().map(mfcc).filter(|found| found.is_ok() || !options.ready_features).transpose()?;
    let projection = objects.projection.clone();
    let plain = FrontEnd::plain(static_dim, conf.map(|conf| conf.options));
    Ok(FrontEnd { normalisation, expansion, projection, ..plain })
}

fn mfcc_conf(folder: &Path, options: &OpenOptions) -> Option<PathBuf> {
    options.mfcc_config.clone().or(Some(folder.join("mfcc.conf")).filter(|path| is_present(path)))
}

/// Kaldi's, with the channel that `mfcc.conf` names. A fault in that file is for [`import`] to report.
pub(crate) fn search_settings(folder: &Path, options: &OpenOptions) -> Settings {
    let channel = || MfccConf::parse(&text::read(mfcc_conf(folder, options)?).ok()?).ok()?.channel;
    let mut settings = Settings::kaldi();
    settings.channel = channel().or(settings.channel);
    settings
}

pub(crate) fn import(folder: &Path, options: &OpenOptions) -> Result<Parts> {
    if let Some((name, what)) = UNSUPPORTED.iter().find(|(name, _)| is_present(&folder.join(name))) {
        return Err(Error::Unusable(format!("its {name} shows that it uses {what}, which Senone does not support")));
    }
    let (model, first_pass) =
        rayon::join(|| Object::read(folder.join("final.mdl")), || optional(&folder.join("final.alimdl")));
    let objects = Objects {
        model: model?,
        first_pass: first_pass?,
        tree: Object::read(folder.join("tree"))?,
        projection: optional(&folder.join("final.mat"))?,
    };
    let lang = options.lang.clone().unwrap_or_else(|| folder.join("lang"));
    if !is_present(&lang.join("phones.txt")) {
        let problem = "is not a lang directory (no phones.txt); name the model's own, often data/lang, with --lang";
        return Err(Error::input(&lang, problem));
    }
    let (phones, lexicon) = lang::read(&lang, objects.num_phones(), options.lexicon.is_none() && !options.wordless)?;
    if let Some(own) = optional::<SymbolTable>(&folder.join("phones.txt"))? {
        let is_same = |own: Vec<String>| phones.iter().map(|phone| phones.symbol(phone)).eq(&own);
        if !phone_symbols(&own, phones.num_phones()).is_ok_and(is_same) {
            return Err(Error::input(&lang, "has other phones than the model's phones.txt; give its own with --lang"));
        }
    }
    let (transition_model, mixtures, unadapted) = objects.convert(phones)?;
    let front = front_end(folder, &objects, options)?;
    Ok(Parts { front, transition_model, lexicon, scales: Default::default(), mixtures, unadapted, refinement: None })
}
