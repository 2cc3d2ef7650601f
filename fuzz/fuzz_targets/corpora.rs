//! A transcript or a manifest beside a recording, and the words that are read from it.
#![no_main]

use acoustic::{Aligner, Corpus};
use std::sync::LazyLock;

const RECORDING: &[u8] = include_bytes!("../../speech/frontend/tests/frontend/data/adpcm.wav");
const NAMES: [&str; 8] =
    ["a.txt", "a.json", "a.srt", "a.eaf", "manifest.jsonl", "metadata.csv", "validated.tsv", "1-2.trans.txt"];

static ALIGNER: LazyLock<Aligner> = LazyLock::new(|| Aligner::new(&acoustic::english::model()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.wav"), RECORDING).unwrap();
    let name = NAMES[bytes.len() % NAMES.len()];
    // Without slashes, or the escapes that stand for them, a manifest names nothing outside the folder.
    if !name.ends_with(".srt") && !name.ends_with(".eaf") && bytes.iter().any(|byte| b"/\\".contains(byte)) {
        return;
    }
    std::fs::write(folder.path().join(name), bytes).unwrap();
    let Ok(corpus) = Corpus::read(folder.path(), &Default::default()) else { return };
    for utterance in &corpus.utterances {
        ALIGNER.transcript(&utterance.text);
    }
});
