//! A corpus of ready-made features, drawn from a known HMM. It shares no code with training.

use primitives::hash::fraction;
use senone_corpus::Corpus;
use senone_model::Language;
use senone_training::{Job, Options, Result, Start, Trained, train};
use std::fmt::Write;
use tempfile::TempDir;

pub const DIM: usize = 8;
pub const PHONES: [&str; 8] = ["A", "B", "C", "D", "E", "F", "G", "H"];
pub const SELF_LOOP: f64 = 0.75;
/// How often the first word is said with its phones in reverse.
pub const VARIANT_SHARE: f64 = 0.25;
const WORDS: usize = 24;
const SPEAKERS: usize = 4;
/// The first feature of a pause, which stands for its energy.
const QUIET: f64 = -20.0;

pub struct Random(pub u64);

impl Random {
    pub fn uniform(&mut self) -> f64 {
        self.0 += 1;
        fraction(self.0)
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.uniform() * count as f64) as usize
    }

    /// Irwin and Hall's approximation.
    pub fn normal(&mut self) -> f64 {
        (0..12).map(|_| self.uniform()).sum::<f64>() - 6.0
    }
}

/// The mean of a state. Every variance is 1. A phone's states lie near each other, as in speech.
pub fn true_mean(phone: usize, state: usize) -> [f64; DIM] {
    let mut of_phone = Random(1_000 * phone as u64);
    let mut of_state = Random(1_000_000 + 1_000 * (3 * phone + state) as u64);
    std::array::from_fn(|d| if d == 0 { 0.0 } else { 3.0 * of_phone.normal() + 1.5 * of_state.normal() })
}

/// Three different phones.
fn pronunciation(word: usize) -> [usize; 3] {
    let stride = 1 + word / PHONES.len();
    [0, 1, 2].map(|place| (word + place * stride) % PHONES.len())
}

pub struct Utterance {
    pub words: Vec<usize>,
    pub frames: Vec<[f64; DIM]>,
}

impl Utterance {
    fn emit(&mut self, mean: [f64; DIM], random: &mut Random) {
        self.frames.push(mean.map(|mean| mean + random.normal()));
    }

    fn pause(&mut self, random: &mut Random) {
        for _ in 0..20 + random.below(10) {
            self.emit(std::array::from_fn(|d| if d == 0 { QUIET } else { 0.0 }), random);
        }
    }

    pub fn say(words: Vec<usize>, random: &mut Random) -> Self {
        let mut utterance = Self { words, frames: Vec::new() };
        utterance.pause(random);
        for word in utterance.words.clone() {
            let mut phones = pronunciation(word);
            if word == 0 && random.uniform() < VARIANT_SHARE {
                phones.reverse();
            }
            for phone in phones {
                for state in 0..3 {
                    utterance.emit(true_mean(phone, state), random);
                    while random.uniform() < SELF_LOOP {
                        utterance.emit(true_mean(phone, state), random);
                    }
                }
            }
        }
        utterance.pause(random);
        utterance
    }
}

pub fn utterances(count: usize) -> Vec<Utterance> {
    let mut random = Random(1 << 40);
    let draw = |_| {
        let words = (0..4 + random.below(4)).map(|_| random.below(WORDS)).collect();
        Utterance::say(words, &mut random)
    };
    (0..count).map(draw).collect()
}

/// A Kaldi data directory, and a lexicon in it. Utterance 7 is `u007`, and the speakers take turns.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new(utterances: &[Utterance]) -> Self {
        let folder = TempDir::new().unwrap();
        let [mut text, mut speakers, mut script, mut lexicon] = [const { String::new() }; 4];
        for (index, utterance) in utterances.iter().enumerate() {
            let path = folder.path().join(format!("{index}.mat"));
            let row = |frame: &[f64; DIM]| frame.map(|value| format!("{value:.3}")).join(" ");
            let rows: Vec<_> = utterance.frames.iter().map(row).collect();
            std::fs::write(&path, format!("[\n{} ]\n", rows.join("\n"))).unwrap();
            let words: Vec<_> = utterance.words.iter().map(|word| format!("w{word}")).collect();
            writeln!(text, "u{index:03} {}", words.join(" ")).unwrap();
            writeln!(speakers, "u{index:03} s{}", index % SPEAKERS).unwrap();
            writeln!(script, "u{index:03} {}", path.display()).unwrap();
        }
        for word in 0..WORDS {
            writeln!(lexicon, "w{word} {}", pronunciation(word).map(|phone| PHONES[phone]).join(" ")).unwrap();
        }
        lexicon += "w0 C B A\nunsaid Z\n";
        for (name, content) in [("text", text), ("utt2spk", speakers), ("feats.scp", script), ("lexicon", lexicon)] {
            std::fs::write(folder.path().join(name), content).unwrap();
        }
        Self(folder)
    }

    pub fn train(&self, options: &Options, job: &Job<'_>) -> Result<Trained> {
        let corpus = Corpus::read(self.0.path(), &Default::default()).unwrap();
        let language = Language::read(&self.0.path().join("lexicon")).unwrap();
        train(&corpus, Start::Flat(language), options, job)
    }
}
