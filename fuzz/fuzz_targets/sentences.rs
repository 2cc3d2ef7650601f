//! Text as typed, as that of a language model and as a list of phrases.
#![no_main]

use acoustic::decode::Graph;
use acoustic::lm::{self, Options, Perplexity, TextSet};
use std::sync::LazyLock;
use tempfile::NamedTempFile;

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());
static MODEL: LazyLock<acoustic::Model> = LazyLock::new(acoustic::english::model);

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::fs::write(FILE.path(), bytes).unwrap();
    let _ = Graph::read_phrases(&MODEL, FILE.path(), Default::default());

    let Ok(text) = lm::read(&mut TextSet::open([FILE.path()]).unwrap(), &MODEL.lexicon) else { return };
    let mut options = Options::default();
    options.order = 1 + bytes.len() % 5;
    options.prune = (bytes.len() % 2 == 1).then_some(1e-3);
    let mut written = Vec::new();
    lm::estimate(&text, &options).unwrap().write(&mut written).unwrap();
    let arpa = io_formats::arpa::parse(std::str::from_utf8(&written).unwrap()).unwrap();
    assert!(Perplexity::of(&arpa, &text).unwrap().perplexity.is_finite());
    let _ = Graph::from_arpa(&MODEL, &arpa);
});
