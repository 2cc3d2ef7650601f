//! The files that say how a model's features are made: `cmvn_opts`, `splice_opts`, `delta_opts` and `mfcc.conf`.

use super::is_present;
use super::objects::File;
use crate::{Error, Result};
use frontend::{Expansion, KaldiOption, MfccConf, OptionsError};
use io_formats::text;
use senone_model::{Model, Normalisation};
use std::path::Path;

/// The frames on each side that `splice-feats` takes unless it is told.
const DEFAULT_SPLICE: usize = 4;
/// The order and the window of `add-deltas`, likewise.
const DEFAULT_DELTAS: usize = 2;

/// The values of the two options that a file may set, which start as `values`.
fn read_pair<T>(
    path: &Path,
    names: [&str; 2],
    mut values: [T; 2],
    parse: fn(&KaldiOption) -> Result<T, OptionsError>,
) -> Result<[T; 2]> {
    let text = if is_present(path) { text::read(path)? } else { String::new() };
    for option in KaldiOption::parse_all(&text).map_err(Error::within(path))? {
        let Some(index) = names.iter().position(|&name| name == option.name()) else {
            let refusal = option.refuse("cannot be honoured");
            return Err(Error::input(path, format!("{refusal}; this file may set --{} and --{}", names[0], names[1])));
        };
        values[index] = parse(&option).map_err(Error::within(path))?;
    }
    Ok(values)
}

pub(super) fn read_normalisation(folder: &Path) -> Result<Normalisation> {
    let path = folder.join("cmvn_opts");
    match read_pair(&path, ["norm-means", "norm-vars"], [true, false], KaldiOption::switch)? {
        [false, false] => Ok(Normalisation::None),
        [true, false] => Ok(Normalisation::Mean),
        [true, true] => Ok(Normalisation::MeanAndVariance),
        [false, true] => Err(Error::input(&path, "variances cannot be normalised without means")),
    }
}

pub(super) fn read_splice(folder: &Path) -> Result<Expansion> {
    let names = ["left-context", "right-context"];
    let [left, right] = read_pair(&folder.join("splice_opts"), names, [DEFAULT_SPLICE; 2], KaldiOption::value)?;
    Ok(Expansion::Splice { left, right })
}

pub(super) fn read_deltas(folder: &Path) -> Result<Expansion> {
    let names = ["delta-order", "delta-window"];
    let [order, window] = read_pair(&folder.join("delta_opts"), names, [DEFAULT_DELTAS; 2], KaldiOption::value)?;
    Ok(if order == 0 { Expansion::None } else { Expansion::Deltas { order, window } })
}

/// The settings at `path`, which must give the `static_dim` values that the model takes.
pub(super) fn read_mfcc_conf(path: &Path, static_dim: usize) -> Result<MfccConf> {
    /// Kaldi's pitch features add this many values to a frame, depending on their options.
    const PITCH_DIMS: std::ops::RangeInclusive<usize> = 1..=4;
    let conf = MfccConf::parse(&text::read(path)?).map_err(Error::within(path))?;
    let given = conf.options.num_ceps;
    if given != static_dim {
        let cause = if PITCH_DIMS.contains(&static_dim.saturating_sub(given)) {
            "it was probably trained with pitch, which Senone does not compute"
        } else {
            "it was trained on other features, or its splice_opts or delta_opts is missing or wrong"
        };
        let problem = format!("gives {given} values a frame, but the model takes {static_dim}: {cause}");
        return Err(Error::NeedsReadyFeatures { path: path.into(), problem });
    }
    Ok(conf)
}

pub(super) fn files(model: &Model) -> Vec<File> {
    let cmvn = match model.front.normalisation {
        Normalisation::None => "--norm-means=false --norm-vars=false",
        Normalisation::Mean => "--norm-vars=false",
        Normalisation::MeanAndVariance => "--norm-vars=true",
    };
    let mut splice = String::new();
    let mut deltas = String::new();
    match model.front.expansion {
        Expansion::Splice { left, right } => splice = format!("--left-context={left} --right-context={right}"),
        Expansion::Deltas { order, window } => deltas = format!("--delta-order={order} --delta-window={window}"),
        Expansion::None => deltas = "--delta-order=0".into(),
    }
    let mut texts = vec![("cmvn_opts", cmvn.into()), ("splice_opts", splice), ("delta_opts", deltas)];
    if let Some(mfcc) = &model.front.mfcc {
        let mut conf = mfcc.to_conf() + "--allow-downsample=true\n--allow-upsample=true";
        // Kaldi takes channel 0 unless it is told.
        if let Some(channel @ 1..) = model.settings().channel {
            conf += &format!("\n--channel={channel}");
        }
        texts.push(("mfcc.conf", conf));
    }
    texts.into_iter().map(|(name, text)| (name.into(), (text + "\n").into())).collect()
}
