//! The crate through its public API, on noise and made-up results.

mod folders;
mod layouts;
mod metrics;
mod records;
mod results;
mod store;
mod subtitles;
mod tiers;

use io_formats::textgrid::{Interval, TextGrid, Tier};
use senone_corpus::{Corpus, ReadOptions, Skipped};
use std::path::{Path, PathBuf};

const RATE: u32 = 16_000;
/// The length of every grid, in seconds.
const GRID_END: f64 = 15.0;

/// A label's start, end and text.
type Label<'a> = (f64, f64, &'a str);

/// Seeded white noise.
fn noise(seed: u64, seconds: f64) -> Vec<i16> {
    let sample = |at: u64| (xxhash_rust::xxh3::xxh3_64_with_seed(&at.to_le_bytes(), seed) >> 48) as i16 / 8;
    (0..(seconds * f64::from(RATE)) as u64).map(sample).collect()
}

fn tier(name: &str, labels: &[Label<'_>]) -> Tier {
    let intervals = labels.iter().map(|&(start, end, text)| Interval { start, end, text: text.into() });
    Tier::covering(name, 0.0, GRID_END, intervals)
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn wav(&self, name: impl AsRef<Path>, channels: &[Vec<i16>]) {
        let frame = |at: usize| channels.iter().flat_map(move |channel| channel[at].to_le_bytes());
        let data: Vec<u8> = (0..channels[0].len()).flat_map(frame).collect();
        let count = channels.len() as u32;
        let size = data.len() as u32;
        let numbers = |values: &[u32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
        let format = numbers(&[16, count << 16 | 1, RATE, 2 * count * RATE, 16 << 16 | (2 * count)]);
        self.put(
            name,
            [b"RIFF", &numbers(&[size + 36])[..], b"WAVEfmt ", &format, b"data", &numbers(&[size]), &data].concat(),
        );
    }

    /// A tenth of a second of sound.
    fn clip(&self, name: impl AsRef<Path>) {
        self.wav(name, &[noise(0, 0.1)]);
    }

    fn grid(&self, name: &str, tiers: Vec<Tier>) {
        self.put(name, TextGrid { start: 0.0, end: GRID_END, tiers }.to_bytes());
    }

    fn read(&self) -> Corpus {
        self.read_with(&ReadOptions::default())
    }

    fn read_with(&self, options: &ReadOptions) -> Corpus {
        Corpus::read(self.0.path(), options).unwrap()
    }

    /// The names of the files of a report's lines.
    fn files(&self, lines: &[Skipped]) -> Vec<String> {
        let root = self.path("").display().to_string();
        lines.iter().map(|line| line.file.replace(&root, "")).collect()
    }
}
