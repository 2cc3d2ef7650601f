//! One step of each estimator, here and in Kaldi, from the same frames.

use crate::data::{Random, assert_close, moments, narrow};
use io_formats::kaldi::{Format, LdaAccs, Model, Object};
use io_formats::table::{ReadSpecifier, TableReader};
use semitied::{FmllrOptions, FmllrStats, LdaStats, Matrix, StcOptions, estimate_transform, kaldi::mllt_step};
use std::path::PathBuf;
use std::process::{Command, Stdio};

const DIM: usize = 6;
const CLASSES: usize = 9;
const FRAMES: usize = 300;

/// The frames of each class, exactly as `f32` holds them.
fn classes() -> Vec<Vec<Vec<f64>>> {
    let mut random = Random::new(1);
    let mixing = random.mixing(DIM, 0.15);
    let class = |_| {
        let gaussian = random.gaussian(&mixing, 2.0);
        random.frames(&gaussian, FRAMES).iter().map(|x| narrow(x).into_iter().map(f64::from).collect()).collect()
    };
    (0..CLASSES).map(class).collect()
}

fn features() -> Matrix<f32> {
    Matrix::from_rows(&classes().concat()).unwrap().map(|value| value as f32)
}

fn lda_stats() -> LdaStats {
    let (mut stats, labels) = (LdaStats::new(CLASSES, DIM), (0..CLASSES * FRAMES).map(|t| (t / FRAMES) as u32));
    stats.add(features().view(), &labels.collect::<Vec<_>>(), &[1.0; CLASSES * FRAMES]).unwrap();
    stats
}

/// Each row over its own largest element.
fn directions(matrix: &Matrix<f64>) -> Vec<f64> {
    let largest = |row: &[f64]| row.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap();
    matrix.iter_rows().flat_map(|row| row.iter().map(move |value| value / largest(row))).collect()
}

/// One utterance that says each one-state phone once, and `1.mdl`, with the best Gaussian for each.
struct Workshop {
    folder: tempfile::TempDir,
    programs: PathBuf,
}

impl Workshop {
    fn new() -> Self {
        let programs = std::fs::canonicalize(std::env::var_os("KALDI_BIN").expect("set KALDI_BIN")).unwrap();
        let this = Self { folder: tempfile::tempdir().unwrap(), programs };
        let topology = "<Topology> <TopologyEntry> <ForPhones> 1 2 3 4 5 6 7 8 9 </ForPhones> <State> 0 <PdfClass> 0 \
            <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State> </TopologyEntry> </Topology>\n";
        let loops: String = (0..CLASSES * FRAMES).map(|t| format!("[ {} 1 ] ", 1 + t / FRAMES * 2)).collect();
        let archive = [&b"u "[..], &features().to_bytes(Format::Binary).unwrap()].concat();
        for (name, content) in [("topo", topology.into()), ("post", format!("u {loops}\n").into()), ("feats", archive)]
        {
            std::fs::write::<_, Vec<u8>>(this.path(name), content).unwrap();
        }
        this.run(&[
            "gmm-init-mono topo 6 0.mdl tree",
            "gmm-acc-stats 0.mdl ark:feats ark:post 0.acc",
            "gmm-est 0.mdl 0.acc 1.mdl",
        ]);
        this
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn run(&self, lines: &[&str]) {
        for line in lines {
            let mut words = line.split(' ');
            let mut command = Command::new(self.programs.join(words.next().unwrap()));
            let result = command.args(words).current_dir(&self.folder).stdin(Stdio::null()).output().unwrap();
            assert!(result.status.success(), "{line}\n{}", String::from_utf8_lossy(&result.stderr));
        }
    }

    fn matrix(&self, name: &str) -> Matrix<f64> {
        Matrix::read(self.path(name)).unwrap()
    }
}

#[test]
fn lda_statistics_come_back_from_their_other_form() {
    assert_close(LdaStats::try_from(&LdaAccs::from(&lda_stats())).unwrap().values(), lda_stats().values(), 1e-4);
}

#[test]
#[ignore = "needs Kaldi"]
fn kaldi_finds_the_same_lda() {
    let kaldi = Workshop::new();
    LdaAccs::from(&lda_stats()).write(kaldi.path("ours.acc"), Format::Binary).unwrap();
    kaldi.run(&[
        "acc-lda 1.mdl ark:feats ark:post theirs.acc",
        "est-lda --dim=4 theirs.mat theirs.acc",
        "est-lda --dim=4 ours.mat ours.acc",
    ]);
    let imported = LdaStats::try_from(&LdaAccs::read(kaldi.path("theirs.acc")).unwrap()).unwrap();
    let ours = lda_stats().estimate(4).unwrap();
    for other in [kaldi.matrix("theirs.mat"), kaldi.matrix("ours.mat"), imported.estimate(4).unwrap()] {
        assert_close(&directions(&other), &directions(&ours), 1e-4);
        assert_close(other.map(f64::abs).as_slice(), ours.map(f64::abs).as_slice(), 1e-4);
    }
}

#[test]
#[ignore = "needs Kaldi"]
fn kaldi_takes_the_same_mllt_step() {
    let kaldi = Workshop::new();
    kaldi.run(&["gmm-acc-mllt --rand-prune=0 1.mdl ark:feats ark:post mllt.acc", "est-mllt mllt.mat mllt.acc"]);
    let theirs = kaldi.matrix("mllt.mat");
    assert_close(
        mllt_step(&Object::read(kaldi.path("mllt.acc")).unwrap()).unwrap().as_slice(),
        theirs.as_slice(),
        1e-4,
    );
    let sums: Vec<_> = classes().iter().map(|frames| moments(frames)).collect();
    let options = StcOptions { variance_floor: 0.0, max_iterations: 1, tolerance: 1e-12, ..StcOptions::default() };
    let ours = estimate_transform(&sums.iter().collect::<Vec<_>>(), &options).unwrap();
    assert!(ours.gain > 0.1);
    assert_close(&directions(&ours.transform), &directions(&theirs), 1e-4);
}

#[test]
#[ignore = "needs Kaldi"]
fn kaldi_finds_the_same_fmllr() {
    let kaldi = Workshop::new();
    kaldi.run(&[
        "gmm-est --mix-up=27 --perturb-factor=0.5 0.mdl 0.acc 2.mdl",
        "gmm-est-fmllr --fmllr-num-iters=500 2.mdl ark:feats ark:post ark:trans",
    ]);
    let (model, mut stats) = (Model::read(kaldi.path("2.mdl")).unwrap(), FmllrStats::new(DIM));
    for (theirs, frames) in model.gmms.iter().zip(classes()) {
        let gmm = gmm::DiagGmm::new(&theirs.weights, theirs.means().view(), theirs.variances().view()).unwrap();
        frames.iter().for_each(|frame| stats.add(&gmm, &narrow(frame), 1.0));
    }
    let ours = stats.estimate(&FmllrOptions {
        prior_frames: 0.0,
        max_iterations: 500,
        tolerance: 1e-12,
        ..Default::default()
    });
    let mut table = TableReader::open(&ReadSpecifier::archive(kaldi.path("trans"))).unwrap();
    let (_, theirs) = table.next_value::<Matrix<f64>>().unwrap().unwrap();
    assert!(ours.gain > 0.01);
    assert_close(ours.transform.as_slice(), theirs.as_slice(), 1e-4);
}
