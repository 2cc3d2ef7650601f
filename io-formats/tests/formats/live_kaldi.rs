//! Against the real programs, which `KALDI_BIN` must point to.

use crate::*;
use io_formats::Matrix;
use io_formats::fst::{Fst, Layout};
use io_formats::kaldi::{CompressedMatrix, Compression, Object};
use io_formats::table::{ReadSpecifier, TableReader, TableWriter, WriteSpecifier};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use std::process::Command;

/// Runs a shell command in `folder`, with `$F` for the fixtures, and gives its output.
#[track_caller]
fn run(folder: &Folder, command: &str) -> Vec<u8> {
    let kaldi = std::env::var("KALDI_BIN").expect("KALDI_BIN must name the folder of Kaldi's programs");
    let mut shell = Command::new("bash");
    shell.args(["-eo", "pipefail", "-c", command]).current_dir(folder.path("")).env("F", fixture(""));
    let output = shell.env("PATH", format!("{kaldi}:{}", std::env::var("PATH").unwrap())).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
#[ignore = "needs Kaldi"]
fn what_kaldi_writes_today_comes_back_byte_for_byte() {
    let folder = Folder::new();
    run(&folder, r#"bash "$F/make.sh" ."#);
    for (name, _) in PAIRS.into_iter().chain(BINARY_ONLY) {
        assert_eq!(copied(folder.path(name), Format::Binary, None), bytes(folder.path(name)), "{name}");
    }
    for (name, _) in PAIRS {
        assert_same_text(&copied(folder.path(name), Format::Text, None), &bytes(folder.path(name) + ".txt"), name);
    }
}

/// No program reads the tables of pairs or of single integers.
#[test]
#[ignore = "needs Kaldi"]
fn kaldi_reads_ours_as_it_reads_its_own() {
    let build_tree = r#"build-tree --thresh=1 --round-num-leaves=false "$F/tree.acc" "$F/roots.int""#;
    let readers = [
        ("ali.ark", "copy-int-vector ark:in ark:-"),
        ("chain.trans", "copy-transition-model in -"),
        ("cmvn.ark", r#"apply-cmvn --norm-vars ark:in "ark:$F/feats.ark" ark:-"#),
        ("compact.ark", "lattice-copy ark:in ark,t:-"),
        ("compressed1.ark", "copy-feats ark:in ark:-"),
        ("const.fst", "fstprint in"),
        ("diag.acc", "gmm-global-sum-accs - in"),
        ("diag.ubm", "gmm-global-copy in -"),
        ("feats.ark", "copy-feats ark:in ark:-"),
        ("final.mdl", "gmm-copy in -"),
        ("full.ubm", "ivector-extractor-init --ivector-dim=2 in -"),
        ("gmm.acc", "gmm-sum-accs - in"),
        ("graphs.ark", "fstcopy ark:in ark,t:-"),
        ("lattices.ark", "lattice-copy --write-compact=false ark:in ark,t:-"),
        ("lda.acc", "sum-lda-accs - in"),
        ("lda.mat", "copy-matrix in -"),
        ("mllt.acc", "sum-mllt-accs - in"),
        ("mono.tree", "copy-tree in -"),
        ("post.ark", "copy-post ark:in ark:-"),
        ("questions.qst", &format!(r#"{build_tree} in "$F/topo.txt" -"#)),
        ("sums.vec", "copy-vector in -"),
        ("topo.txt", "gmm-init-mono in 3 - tree"),
        ("tree.acc", "sum-tree-stats - in"),
        ("tri.tree", "copy-tree in -"),
        ("vectors.ark", "copy-vector ark:in ark:-"),
        ("wave.ark", "wav-copy ark:in ark:-"),
    ];
    let folder = Folder::new();
    for (name, command) in readers {
        folder.put("in", bytes(fixture(name)));
        let expected = run(&folder, command);
        assert!(!expected.is_empty(), "{name}");
        for format in [Format::Binary, Format::Text] {
            folder.put("in", copied(fixture(name), format, None));
            let compile =
                if name.ends_with(".fst") && format == Format::Text { "fstcompile in out; mv out in; " } else { "" };
            assert!(run(&folder, &format!("{compile}{command}")) == expected, "{name} as {format:?}");
        }
    }
}

#[test]
#[ignore = "needs Kaldi"]
fn kaldi_reads_fsts_that_claim_no_properties() {
    let (folder, plain) = (Folder::new(), Fst::read(fixture("vector.fst.txt")).unwrap());
    for (layout, aligned) in [(Layout::Vector, false), (Layout::Const, false), (Layout::Const, true)] {
        Fst { layout, aligned, ..plain.clone() }.write(folder.path("in"), Format::Binary).unwrap();
        assert_eq!(run(&folder, "fstinfo in > info; fstprint in"), bytes(fixture("vector.fst.txt")));
    }
}

#[test]
#[ignore = "needs Kaldi"]
fn kaldi_compresses_and_slices_random_matrices_to_the_same_bits() {
    let (folder, mut rng) = (Folder::new(), Xoshiro256PlusPlus::seed_from_u64(1));
    let both = format!("ark,scp:{},{}", folder.path("plain"), folder.path("plain.scp"));
    let (mut plain, mut matrices) = (TableWriter::create(&both.parse().unwrap()).unwrap(), Vec::new());
    for rows in (1..12).chain([127, 128, 129, 1000]).cycle().take(150) {
        let scale = [0.0, 1e-3, 1.0, 40.0][rng.random_range(0..4)];
        let offset = rng.random_range(-100.0..100.0);
        let mut cell = |_, col: usize| offset + scale * col as f32 * rng.random_range(-1.0f32..1.0).powi(3);
        let (key, matrix) = (format!("u{}", matrices.len()), Matrix::from_fn(rows, 13, &mut cell));
        plain.write(&key, &matrix).unwrap();
        matrices.push((key, matrix));
    }
    plain.finish().unwrap();
    for (number, method) in [(2, Compression::Percentiles), (3, Compression::TwoBytes), (5, Compression::OneByte)] {
        run(
            &folder,
            &format!("copy-feats --compress --compression-method={number} scp:plain.scp ark,scp:$PWD/cm,cm.scp"),
        );
        let mut ours = TableWriter::create(&WriteSpecifier::archive(folder.path("ours"))).unwrap();
        for (key, matrix) in &matrices {
            ours.write(key, &CompressedMatrix::new(matrix.view(), method).unwrap()).unwrap();
        }
        ours.finish().unwrap();
        assert!(bytes(folder.path("ours")) == bytes(folder.path("cm")), "{method:?}");

        run(&folder, "sed -i '1~2s/$/[0:3,2:11]/' cm.scp; copy-feats scp:cm.scp ark:unpacked");
        let all = |specifier| TableReader::open(&specifier).unwrap().into_values::<Matrix<f32>>().map(Result::unwrap);
        let kaldis = all(ReadSpecifier::archive(folder.path("unpacked")));
        assert!(all(ReadSpecifier::script(folder.path("cm.scp"))).eq(kaldis), "{method:?}");
    }
}
