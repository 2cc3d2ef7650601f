//! The text files that people edit, .npy arrays and specifiers. Nothing that they name is opened or run.
#![no_main]

use hmm_tables::{Dataset, ReadOptions};
use io_formats::any::Kind::*;
use io_formats::data_dir::DataDir;
use io_formats::subtitles::{Dialect, Subtitles};
use io_formats::table::{ReadSpecifier, WriteSpecifier};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    senone_fuzz::read_as(bytes, [Lexicon, Arpa, TextGrid, Ctm]);
    let _ = Dataset::from_bytes("input", bytes, &ReadOptions::default());
    let Ok(text) = io_formats::text::decode(bytes) else { return };
    let _ = (text.parse::<ReadSpecifier>(), text.parse::<WriteSpecifier>());
    if let Ok(mut subtitles) = Subtitles::parse(&text) {
        subtitles.tidy();
        let _ = [Dialect::SubRip, Dialect::WebVtt].map(|dialect| subtitles.to_text(dialect));
    }
    if let Ok(document) = io_formats::elan::Document::parse(&text) {
        document.with_tiers(&document.to_textgrid("").tiers, &Default::default());
    }
    for only in ["feats.scp", "segments", "text", "utt2spk", "spk2utt"] {
        let _ = DataDir::parse("data".as_ref(), |name| Ok((name == only).then(|| text.to_string())));
    }
});
