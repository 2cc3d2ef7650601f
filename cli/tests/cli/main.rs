//! The `senone` binary, driven as a user would, on the demo's synthetic corpus.

mod adapt;
mod align;
mod api;
mod copy;
mod decode;
mod english;
mod eval;
mod inputs;
mod jobs;
mod kaldi;
mod lattices;
mod lm;
mod long;
mod mfa;
mod models;
mod outputs;
mod pitch;
mod recordings;
mod scores;
mod snapshots;
mod subtitles;
mod train;
mod typed;

use serde_json::Value;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use tempfile::TempDir;

/// A file or folder of the demo corpus.
fn demo(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("demo/data").join(name)
}

/// How a command ended.
struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Ran {
    #[track_caller]
    fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn fails_with(self, code: i32, message: &str) {
        assert!(self.stderr.contains(message), "{}", self.stderr);
        self.expect(code);
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// A folder to run commands in.
struct Work(TempDir);

impl Work {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// `line` is split at spaces. `@name` is a file of the demo, and `MODEL` is the shared model.
    fn command(&self, line: &str) -> Command {
        let word = |word: &str| match word.strip_prefix('@') {
            Some(name) => demo(name),
            None if word == "MODEL" => MODEL.clone(),
            None => word.into(),
        };
        let mut command = Command::new(env!("CARGO_BIN_EXE_senone"));
        command.args(line.split(' ').map(word)).current_dir(self.0.path());
        command
    }

    fn run(&self, line: &str) -> Ran {
        self.run_with(line, &[""; 0])
    }

    fn run_with(&self, line: &str, more: &[impl AsRef<OsStr>]) -> Ran {
        let output = self.command(line).args(more).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code().unwrap(), stdout, stderr }
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// The names in a folder, sorted, but for that of the guard's record.
    fn list(&self, folder: &str) -> Vec<String> {
        names(&self.path(folder)).into_iter().filter(|name| name != ".senone-written").collect()
    }

    /// Copies the first `count` utterances of the demo's training set into a corpus folder.
    fn corpus(&self, folder: &str, count: usize) {
        for clip in Clip::all().take(count) {
            for extension in ["ogg", "lab"] {
                let name = format!("{folder}/{}/{}.{extension}", clip.speaker, clip.id);
                self.write(&name, fs::read(clip.path.with_extension(extension)).unwrap());
            }
        }
    }

    fn wav(&self, name: &str, rate: u32, samples: &[f32]) {
        self.interleaved_wav(name, rate, 1, samples);
    }

    /// The shorter channel ends in zeros.
    fn stereo_wav(&self, name: &str, rate: u32, channels: [&[f32]; 2]) {
        let length = channels[0].len().max(channels[1].len());
        let frame = |at: usize| channels.map(|channel| channel.get(at).copied().unwrap_or(0.0));
        self.interleaved_wav(name, rate, 2, &(0..length).flat_map(frame).collect::<Vec<_>>());
    }

    fn interleaved_wav(&self, name: &str, rate: u32, channels: u32, samples: &[f32]) {
        let data: Vec<u8> = samples.iter().flat_map(|&sample| (sample.round() as i16).to_le_bytes()).collect();
        let numbers = |values: &[u32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
        let size = data.len() as u32;
        let format = numbers(&[16, channels << 16 | 1, rate, 2 * channels * rate, 16 << 16 | (2 * channels)]);
        self.write(
            name,
            [b"RIFF", &numbers(&[size + 36])[..], b"WAVEfmt ", &format, b"data", &numbers(&[size]), &data].concat(),
        );
    }
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// An utterance of the demo's training set.
struct Clip {
    speaker: String,
    id: String,
    path: PathBuf,
}

impl Clip {
    fn all() -> impl Iterator<Item = Self> {
        names(&demo("train")).into_iter().flat_map(|speaker| {
            let folder = demo("train").join(&speaker);
            let ids = names(&folder).into_iter().filter_map(|name| Some(name.strip_suffix(".ogg")?.to_string()));
            ids.map(move |id| Self { speaker: speaker.clone(), path: folder.join(format!("{id}.ogg")), id })
        })
    }

    fn first() -> Self {
        Self::all().next().unwrap()
    }

    fn text(&self) -> String {
        fs::read_to_string(self.path.with_extension("lab")).unwrap().trim().into()
    }

    fn samples(&self, rate: u32) -> Vec<f32> {
        frontend::read_samples(&frontend::AudioSource::path(&self.path), frontend::Span::WHOLE, rate).unwrap()
    }

    /// When the synthesiser says that each word starts and ends.
    fn true_words(&self) -> Vec<[f64; 2]> {
        let text = fs::read_to_string(demo("words.ctm")).unwrap();
        let rows = io_formats::ctm::parse(&text).unwrap();
        rows.iter().filter(|row| row.key == self.id).map(|row| [row.start, row.start + row.duration]).collect()
    }
}

/// A number that must be there. Compared as an `Option`, a missing one would be less than any bound.
#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// The most word errors, in per cent, that the demo's test set may have. They are 4.9, and each word adds 0.8.
const MOST_WORD_ERRORS: f64 = 7.5;

/// When each word starts and ends, in the JSON of a recording.
fn word_times(recording: &Value) -> Vec<[f64; 2]> {
    let words = recording["utterances"].as_array().unwrap().iter().flat_map(|it| it["words"].as_array().unwrap());
    words.map(|word| ["start", "end"].map(|side| word[side].as_f64().unwrap())).collect()
}

/// The share of words whose two ends are both within `seconds` of where they should be.
#[track_caller]
fn share_within(seconds: f64, found: &[[f64; 2]], expected: &[[f64; 2]]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let close = found.iter().zip(expected).filter(|(a, b)| (a[0] - b[0]).abs().max((a[1] - b[1]).abs()) <= seconds);
    close.count() as f64 / found.len() as f64
}

/// A default model of the whole demo corpus, trained once for all the tests that only use one.
static MODEL: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("demo-{}.senone", std::process::id()));
    Work::new().run_with("train @train --lexicon @lexicon.txt -o", &[&path]).expect(0);
    path
});

#[test]
fn the_demo_aligns_and_recognises_well_and_spares_other_files() {
    let work = Work::new();
    let summary = work.run("demo here --json").expect(0).json();
    let errors = &summary["boundary_error"];
    let aligned = number(&summary["align"]["aligned"]);
    assert_eq!(aligned, Clip::all().count() as f64);
    assert!(number(&errors["utterances"]) == aligned && number(&errors["unpaired_phones"]) <= 10.0, "{errors}");
    assert!(number(&errors["mean_ms"]) < 12.0 && number(&errors["within_25ms"]) > 90.0, "{errors}");
    assert!(number(&errors["signed_ms"]).abs() < 3.0, "{errors}");
    assert!(number(&summary["wer"]["wer"]) < MOST_WORD_ERRORS, "{}", summary["wer"]);

    work.write("theirs/demo.senone", "precious");
    work.run("demo theirs").fails_with(1, "is not the demo's");
    work.write("mine/lexicon.txt", "precious");
    work.run("demo mine").fails_with(1, "is not the demo's");
    assert_eq!((work.list("mine"), work.read("mine/lexicon.txt")), (vec!["lexicon.txt".into()], "precious".into()));
}
