//! Kaldi data directories, with their files in any order and with any ids.

use crate::error::{ensure, excerpt};
use crate::script::{self, Commands, Entry};
use crate::{Error, Result, text};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The files of a data directory, joined by id. Nothing is run and no audio is opened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DataDir {
    /// The directory.
    pub path: PathBuf,
    /// `wav.scp`, by recording id.
    pub recordings: BTreeMap<String, Entry>,
    /// Every utterance that any file names, sorted bytewise by id. What its files lack is `None`.
    pub utterances: Vec<Utterance>,
    /// `cmvn.scp`, by speaker.
    pub cmvn: BTreeMap<String, Entry>,
}

/// What a data directory says of one utterance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Utterance {
    /// The utterance id.
    pub id: String,
    /// From `utt2spk`, or from `spk2utt` if there is no `utt2spk`.
    pub speaker: Option<String>,
    /// From `text`. May be empty.
    pub text: Option<String>,
    /// From `segments`; without that file, the whole recording of the same id.
    pub segment: Option<Segment>,
    /// From `feats.scp`.
    pub features: Option<Entry>,
}

/// A stretch of a recording. The times are as written: the caller, who knows the audio, judges them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    /// The recording id, which [`DataDir::recordings`] may lack.
    pub recording: String,
    /// In seconds.
    pub start: f64,
    /// In seconds; `None` is the end of the recording.
    pub end: Option<f64>,
    /// Counted from 0, if one is named.
    pub channel: Option<usize>,
}

impl DataDir {
    /// Whether `path` holds a `wav.scp` or a `feats.scp`.
    pub fn exists(path: impl AsRef<Path>) -> bool {
        ["wav.scp", "feats.scp"].iter().any(|name| path.as_ref().join(name).exists())
    }

    /// Reads those of `wav.scp`, `segments`, `text`, `utt2spk`, `feats.scp` and `cmvn.scp` that exist.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if !Self::exists(path) {
            let error = Error::malformed("this is not a Kaldi data directory: it has neither wav.scp nor feats.scp");
            return Err(error.in_file(path.display()));
        }
        Self::parse(path, |name| {
            let file = path.join(name);
            file.symlink_metadata().is_ok().then(|| text::read(file)).transpose()
        })
    }

    /// As [`DataDir::read`], with `file` giving the text of each file that exists.
    pub fn parse(path: &Path, mut file: impl FnMut(&str) -> Result<Option<String>>) -> Result<Self> {
        let mut with = |name: &str, parse: &mut dyn FnMut(&str) -> Result<()>| -> Result<bool> {
            let Some(text) = file(name)? else { return Ok(false) };
            parse(&text).map(|()| true).map_err(|error| error.in_file(path.join(name).display()))
        };
        let mut dir = Self { path: path.to_owned(), ..Self::default() };
        let mut all = Utterances::default();

        for (name, entries) in [("wav.scp", &mut dir.recordings), ("cmvn.scp", &mut dir.cmvn)] {
            with(name, &mut |text| {
                entries.extend(script::parse(text)?.into_iter().map(|entry| (entry.key.clone(), entry)));
                Ok(())
            })?;
        }
        with("feats.scp", &mut |text| {
            for entry in script::parse(text)? {
                let utterance = all.get(&entry.key);
                utterance.features = Some(entry);
            }
            Ok(())
        })?;
        with("text", &mut |text| all.fill(text, |it, rest| Ok(it.text.replace(rest.to_owned()))))?;
        if !with("segments", &mut |text| all.fill(text, |it, rest| Ok(it.segment.replace(segment(rest)?))))? {
            for id in dir.recordings.keys() {
                all.get(id).segment = Some(Segment { recording: id.clone(), start: 0.0, end: None, channel: None });
            }
        }
        if !with("utt2spk", &mut |text| all.fill(text, |it, rest| Ok(it.speaker.replace(speaker(rest)?))))? {
            with("spk2utt", &mut |text| all.fill_speakers(text))?;
        }
        dir.utterances = all.0.into_values().collect();
        Ok(dir)
    }

    /// Fails, naming the file and line, if a script holds a command and commands are refused.
    pub fn check(&self, commands: Commands) -> Result<()> {
        let recordings = self.recordings.values().map(|entry| ("wav.scp", entry));
        let features = self.utterances.iter().flat_map(|it| &it.features).map(|entry| ("feats.scp", entry));
        let cmvn = self.cmvn.values().map(|entry| ("cmvn.scp", entry));
        recordings.chain(features).chain(cmvn).try_for_each(|(name, entry)| {
            entry.check(commands).map_err(|error| error.in_file(self.path.join(name).display()))
        })
    }
}

#[derive(Default)]
struct Utterances(BTreeMap<String, Utterance>);

impl Utterances {
    fn get(&mut self, id: &str) -> &mut Utterance {
        self.0.entry(id.to_owned()).or_insert_with(|| Utterance { id: id.to_owned(), ..Utterance::default() })
    }

    fn fill<T>(&mut self, text: &str, set: impl Fn(&mut Utterance, &str) -> Result<T>) -> Result<()> {
        script::parse_keyed(text, |id, rest, _| set(self.get(id), rest).map(drop)).map(drop)
    }

    fn fill_speakers(&mut self, spk2utt: &str) -> Result<()> {
        let fill = |speaker: &str, ids: &str, _| {
            for id in ids.split_whitespace() {
                let old = self.get(id).speaker.replace(speaker.to_owned());
                ensure!(old.is_none(), "the utterance {} is listed twice", excerpt(id));
            }
            Ok(())
        };
        script::parse_keyed(spk2utt, fill).map(drop)
    }
}

fn speaker(rest: &str) -> Result<String> {
    ensure!(!rest.is_empty(), "expected an utterance id and then its speaker");
    Ok(rest.to_owned())
}

fn segment(rest: &str) -> Result<Segment> {
    let fields: Vec<&str> = rest.split_whitespace().collect();
    ensure!(
        matches!(fields.len(), 3 | 4),
        "expected an utterance id, a recording id, a start, an end and perhaps a channel"
    );
    let start = text::decimal(fields[1], "a start time in seconds")?;
    let end = Some(text::decimal(fields[2], "an end time in seconds")?).filter(|&end| end != -1.0);
    let channel = fields.get(3).map(|channel| text::field(channel, "a channel number, counted from 0")).transpose()?;
    Ok(Segment { recording: fields[0].to_owned(), start, end, channel })
}
