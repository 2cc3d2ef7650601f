//! The files that say how a model's features are made: `cmvn_opts`, `splice_opts`, `delta_opts`, `mfcc.conf` and those
//! of pitch.

use super::is_present;
use super::objects::File;
use crate::{Error, OpenOptions, Result};
use frontend::{Expansion, KaldiOption, MfccConf, OptionsError, Pitch, PitchOptions};
use io_formats::text;
use senone_model::{FrontEnd, Model, Normalisation};
use std::path::{Path, PathBuf};

/// The frames on each side that `splice-feats` takes unless it is told.
const DEFAULT_SPLICE: usize = 4;
/// The order and the window of `add-deltas`, likewise.
const DEFAULT_DELTAS: usize = 2;

/// The options of the tracker, as recipes name them.
const PITCH_CONF: &str = "pitch.conf";
/// Those of `process-kaldi-pitch-feats`. Most recipes keep its defaults, and have no such file.
const POSTPROCESS_CONF: &str = "pitch_postprocess.conf";
/// Those of both, in recipes that run the two as one program.
const COMBINED_CONF: &str = "online_pitch.conf";

/// Gives `set` each option of the file at `path`, if there is one, with the index of its name among `names`.
fn read_options(
    path: &Path,
    names: &[&str],
    mut set: impl FnMut(usize, &KaldiOption) -> Result<(), OptionsError>,
) -> Result<()> {
    let text = if is_present(path) { text::read(path)? } else { String::new() };
    for option in KaldiOption::parse_all(&text).map_err(Error::within(path))? {
        let Some(index) = names.iter().position(|&name| name == option.name()) else {
            let refusal = option.refuse("cannot be honoured");
            return Err(Error::input(path, format!("{refusal}; this file may set --{}", names.join(" and --"))));
        };
        set(index, &option).map_err(Error::within(path))?;
    }
    Ok(())
}

/// The values of the two options that a file may set, which are `default` unless it does.
fn read_counts(path: &Path, names: [&str; 2], default: usize) -> Result<[usize; 2]> {
    let mut values = [default; 2];
    read_options(path, &names, |index, option| option.value().map(|value| values[index] = value))?;
    Ok(values)
}

/// The value of `--skip-dims` that spares the last `count` of `dim` dimensions.
fn last_dims(count: usize, dim: usize) -> String {
    (dim.saturating_sub(count)..dim).map(|index| index.to_string()).collect::<Vec<_>>().join(":")
}

/// The normalisation, and how many of the last of the `static_dim` dimensions it leaves alone.
pub(super) fn read_normalisation(folder: &Path, static_dim: usize) -> Result<(Normalisation, usize)> {
    let path = folder.join("cmvn_opts");
    let mut switches = [true, false];
    let mut spared = 0;
    read_options(&path, &["norm-means", "norm-vars", "skip-dims"], |index, option| {
        if let Some(switch) = switches.get_mut(index) {
            return option.switch().map(|value| *switch = value);
        }
        let dims: String = option.value()?;
        spared = dims.split_terminator(':').count();
        let are_last = dims == last_dims(spared, static_dim);
        if are_last { Ok(()) } else { Err(option.refuse("may list only the last dimensions, such as those of pitch")) }
    })?;
    let normalisation = match switches {
        [false, false] => Normalisation::None,
        [true, false] => Normalisation::Mean,
        [true, true] => Normalisation::MeanAndVariance,
        [false, true] => return Err(Error::input(&path, "variances cannot be normalised without means")),
    };
    Ok((normalisation, spared))
}

pub(super) fn read_splice(folder: &Path) -> Result<Expansion> {
    let [left, right] = read_counts(&folder.join("splice_opts"), ["left-context", "right-context"], DEFAULT_SPLICE)?;
    Ok(Expansion::Splice { left, right })
}

pub(super) fn read_deltas(folder: &Path) -> Result<Expansion> {
    let [order, window] = read_counts(&folder.join("delta_opts"), ["delta-order", "delta-window"], DEFAULT_DELTAS)?;
    Ok(if order == 0 { Expansion::None } else { Expansion::Deltas { order, window } })
}

/// The first file of this name in a model's `folder` or in `conf` there.
fn own_conf(folder: &Path, name: &str) -> Option<PathBuf> {
    [folder.join(name), folder.join("conf").join(name)].into_iter().find(|path| is_present(path))
}

/// The files that say how a model's static features are made.
pub(crate) struct Confs {
    mfcc: PathBuf,
    /// Those of the pitch, if there are any, in the order in which they apply.
    pitch: Vec<PathBuf>,
}

impl Confs {
    /// For the model in `folder`, if there is one and it has MFCC settings, or for those that are `named`. The files of
    /// the pitch lie beside the MFCC settings, or else with the model.
    pub fn find(folder: Option<&Path>, named: Option<&Path>) -> Option<Self> {
        let mfcc = named.map(PathBuf::from).or_else(|| own_conf(folder?, "mfcc.conf"))?;
        let beside = |name| Some(mfcc.with_file_name(name)).filter(|path| is_present(path));
        let find = |name| beside(name).or_else(|| own_conf(folder?, name));
        let pitch = match find(PITCH_CONF) {
            Some(tracker) => [tracker].into_iter().chain(find(POSTPROCESS_CONF)).collect(),
            None => find(COMBINED_CONF).into_iter().collect(),
        };
        Some(Self { mfcc, pitch })
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.pitch.iter().chain([&self.mfcc])
    }

    fn read_pitch(&self, sample_rate: u32) -> Result<Option<PitchOptions>> {
        let mut pitch = None;
        for path in &self.pitch {
            let earlier: PitchOptions = pitch.unwrap_or_default();
            let read = earlier.with_conf(&text::read(path)?).map_err(Error::within(path))?;
            Pitch::new(&read, sample_rate).map_err(Error::within(path))?;
            pitch = Some(read);
        }
        Ok(pitch)
    }
}

/// The pitch that a recipe's files beside its `mfcc_conf` ask for, of audio at `sample_rate`: `pitch.conf` with any
/// `pitch_postprocess.conf`, or else `online_pitch.conf`. `None` if there are none.
pub fn read_pitch_beside(mfcc_conf: &Path, sample_rate: u32) -> Result<Option<PitchOptions>> {
    Confs::find(None, Some(mfcc_conf)).map_or(Ok(None), |confs| confs.read_pitch(sample_rate))
}

/// The front end that makes the `static_dim` values which the model in `folder` takes, and any channel that it names.
pub(super) fn read_statics(
    folder: &Path,
    static_dim: usize,
    options: &OpenOptions,
) -> Result<(FrontEnd, Option<usize>)> {
    /// Kaldi's pitch features add this many values to a frame, depending on their options.
    const PITCH_DIMS: std::ops::RangeInclusive<usize> = 1..=4;
    let Some(confs) = Confs::find(Some(folder), options.mfcc_config.as_deref()) else {
        return Ok((FrontEnd::plain(static_dim, None), None));
    };
    let path = &confs.mfcc;
    let conf = MfccConf::parse(&text::read(path)?).map_err(Error::within(path))?;
    let ceps = conf.options.num_ceps;
    let sample_rate = conf.options.sample_rate;
    let mut front = FrontEnd::plain(ceps, Some(conf.options));
    // A recipe keeps its pitch.conf beside the MFCC settings of its models without pitch too.
    let needs_pitch = PITCH_DIMS.contains(&static_dim.saturating_sub(ceps));
    if needs_pitch && let Some(pitch) = confs.read_pitch(sample_rate)? {
        front = front.with_pitch(pitch);
    }
    if front.static_dim == static_dim {
        return Ok((front, conf.channel));
    }
    let cause = match &front.pitch {
        Some(_) => format!("put the options of process-kaldi-pitch-feats in {POSTPROCESS_CONF} beside this file"),
        None if needs_pitch => format!("if it was trained with pitch, put its {PITCH_CONF} beside this file"),
        None => "it was trained on other features, or its splice_opts or delta_opts is missing or wrong".into(),
    };
    let with_pitch = if front.pitch.is_some() { " with pitch" } else { "" };
    let problem =
        format!("gives {} values a frame{with_pitch}, but the model takes {static_dim}: {cause}", front.static_dim);
    Err(Error::NeedsReadyFeatures { path: confs.mfcc, problem })
}

pub(super) fn files(model: &Model) -> Vec<File> {
    let mut cmvn = String::from(match model.front.normalisation {
        Normalisation::None => "--norm-means=false --norm-vars=false",
        Normalisation::Mean => "--norm-vars=false",
        Normalisation::MeanAndVariance => "--norm-vars=true",
    });
    if model.front.unnormalised_dims > 0 {
        cmvn += &format!(" --skip-dims={}", last_dims(model.front.unnormalised_dims, model.front.static_dim));
    }
    let mut splice = String::new();
    let mut deltas = String::new();
    match model.front.expansion {
        Expansion::Splice { left, right } => splice = format!("--left-context={left} --right-context={right}"),
        Expansion::Deltas { order, window } => deltas = format!("--delta-order={order} --delta-window={window}"),
        Expansion::None => deltas = "--delta-order=0".into(),
    }
    let mut texts = vec![("cmvn_opts", cmvn), ("splice_opts", splice), ("delta_opts", deltas)];
    if let Some(mfcc) = &model.front.mfcc {
        let mut conf = mfcc.to_conf() + "--allow-downsample=true\n--allow-upsample=true";
        // Kaldi takes channel 0 unless it is told.
        if let Some(channel @ 1..) = model.settings().channel {
            conf += &format!("\n--channel={channel}");
        }
        texts.push(("mfcc.conf", conf));
        if let Some(pitch) = &model.front.pitch {
            texts.push((PITCH_CONF, format!("{}--sample-frequency={}", pitch.tracker_conf(), mfcc.sample_rate)));
            texts.push((POSTPROCESS_CONF, pitch.postprocess_conf().trim_end().into()));
        }
    }
    texts.into_iter().map(|(name, text)| (name.into(), (text + "\n").into())).collect()
}
