//! The crate through its public API. The files in `tests/fixtures` are what Kaldi wrote when `make.sh` ran.

mod damage;
mod documents;
mod elan;
mod guard;
mod lattices;
mod live_kaldi;
mod objects;
mod subtitles;
mod survive;
mod tables;

use io_formats::any::{self, Kind, Options};
use io_formats::kaldi::Format;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// The fixtures that exist both in binary and, with `.txt` added, in text.
const PAIRS: [(&str, Kind); 26] = [
    ("ali.ark", Kind::Integers),
    ("chain.trans", Kind::TransitionModel),
    ("cmvn.ark", Kind::DoubleMatrix),
    ("compact.ark", Kind::Lattice),
    ("diag.acc", Kind::PdfAccs),
    ("diag.ubm", Kind::DiagGmm),
    ("feats.ark", Kind::Matrix),
    ("final.mdl", Kind::Model),
    ("final.trans", Kind::TransitionModel),
    ("full.ubm", Kind::FullGmm),
    ("gmm.acc", Kind::GmmAccs),
    ("graphs.ark", Kind::Fst),
    ("lattices.ark", Kind::Lattice),
    ("lda.acc", Kind::LdaAccs),
    ("lda.mat", Kind::Matrix),
    ("lengths.ark", Kind::Integer),
    ("mllt.acc", Kind::MlltAccs),
    ("mono.tree", Kind::Tree),
    ("phones.ark", Kind::Pairs),
    ("post.ark", Kind::Posterior),
    ("questions.qst", Kind::Questions),
    ("sums.vec", Kind::Vector),
    ("tree.acc", Kind::TreeStats),
    ("tri.tree", Kind::Tree),
    ("vector.fst", Kind::Fst),
    ("vectors.ark", Kind::Vector),
];

const BINARY_ONLY: [(&str, Kind); 7] = [
    ("aligned.fst", Kind::Fst),
    ("compressed1.ark", Kind::CompressedMatrix),
    ("compressed2.ark", Kind::CompressedMatrix),
    ("compressed5.ark", Kind::CompressedMatrix),
    ("const.fst", Kind::Fst),
    ("symbols.fst", Kind::Fst),
    ("wave.ark", Kind::Wave),
];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn bytes(path: impl AsRef<Path>) -> Vec<u8> {
    std::fs::read(path).unwrap()
}

/// A temporary folder whose files are named by strings, as specifiers need them.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    /// An error's message without the folder's own name.
    fn message<T>(&self, result: io_formats::Result<T>) -> String {
        result.err().expect("an error").to_string().replace(&self.path(""), "")
    }
}

/// The bytes of a copy of `source`.
fn copied(source: impl AsRef<Path>, format: Format, kind: Option<Kind>) -> Vec<u8> {
    let folder = Folder::new();
    let options = Options { kind, ..Options::default() };
    any::copy(source.as_ref().to_str().unwrap(), &folder.path("copy"), format, options).unwrap();
    bytes(folder.path("copy"))
}

/// Compares two texts line by line and word by word, and numbers to the seven digits that Kaldi prints.
#[track_caller]
fn assert_same_text(ours: &[u8], kaldis: &[u8], name: &str) {
    let words = |text| String::from_utf8_lossy(text).replace('\n', " ⏎ ").replace(',', " , ");
    let (ours, kaldis) = (words(ours), words(kaldis));
    assert_eq!(ours.split_whitespace().count(), kaldis.split_whitespace().count(), "{name}:\n{ours}\n{kaldis}");
    for (ours, kaldis) in ours.split_whitespace().zip(kaldis.split_whitespace()) {
        let near =
            ours.parse().ok().zip(kaldis.parse().ok()).is_some_and(|(a, b): (f64, f64)| (a / b - 1.0).abs() < 1e-6);
        assert!(ours == kaldis || near, "{name}: {ours} is not {kaldis}");
    }
}
