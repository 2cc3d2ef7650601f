//! Files that earlier releases wrote, and what a model file keeps. `tests/models/*/make.sh` made the files.

use crate::{MODEL, Work, demo};
use acoustic::Model;
use acoustic::interop::{self, OpenOptions};
use acoustic::model::{Normalisation, Settings};
use io_formats::Matrix;
use io_formats::table::{ReadSpecifier, TableReader};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const FROM_AUDIO: [&str; 5] = ["mono", "tri", "lda_mllt", "sat", "letters"];
const FROM_FEATURES: [&str; 4] = ["features", "rotation", "semitied", "full"];

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models").join(name)
}

fn version_1(name: &str) -> PathBuf {
    stored(&format!("version-1/{name}.senone"))
}

/// A model's file, and a copy of it in today's format.
fn with_resaved(work: &Work, path: PathBuf) -> [PathBuf; 2] {
    Model::load(&path).unwrap().save(&work.path("resaved")).unwrap();
    [path, work.path("resaved")]
}

fn matrix(archive: &Path) -> Matrix<f32> {
    TableReader::open(&ReadSpecifier::archive(archive)).unwrap().into_values().next().unwrap().unwrap().1
}

fn shell(work: &Work, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(work.path("")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Checks that a stored model gives the frames of `probe` the log-likelihoods that are stored beside it.
#[track_caller]
fn assert_scores_as_it_did(path: PathBuf, probe: &str) {
    let work = Work::new();
    let expected = matrix(&path.with_extension("likelihoods.ark"));
    work.write("probe.ark", fs::read(stored(probe)).unwrap());
    work.write("data/feats.scp", "probe probe.ark:6\n");
    for (path, output) in with_resaved(&work, path).iter().zip(["old.ark", "new.ark"]) {
        work.run_with(&format!("features data --likelihoods -o {output} --model"), &[path]).expect(0);
        let found = matrix(&work.path(output));
        assert_eq!((found.rows(), found.cols()), (expected.rows(), expected.cols()));
        for (found, expected) in found.as_slice().iter().zip(expected.as_slice()) {
            // Rounding differs with the width of the CPU's registers.
            assert!((found - expected).abs() < 1e-4 * expected.abs().max(1.0), "{path:?}: {found}, {expected}");
        }
    }
}

#[test]
fn every_kind_of_version_1_model_scores_as_it_did() {
    for name in FROM_AUDIO {
        assert_scores_as_it_did(version_1(name), "version-1/wide.ark");
    }
    for name in FROM_FEATURES {
        assert_scores_as_it_did(version_1(name), "version-1/narrow.ark");
    }
}

#[test]
fn every_diagonal_version_1_model_exports_as_it_did() {
    let checksums = fs::read_to_string(stored("version-1/exports.txt")).unwrap();
    assert_eq!(checksums.lines().count(), 6);
    for line in checksums.lines() {
        let (name, expected) = line.split_once(' ').unwrap();
        let work = Work::new();
        for (path, output) in with_resaved(&work, version_1(name)).iter().zip(["old", "new"]) {
            // The checksums are of exports that have no word penalty.
            let model = Model::load(path).unwrap();
            let mut settings = model.settings().clone();
            settings.word_penalty = 0.0;
            model.with_settings(settings).unwrap().save(&work.path("unpenalised")).unwrap();
            work.run(&format!("export unpenalised -o {output}")).expect(0);
            let found =
                shell(&work, &format!("find {output} -type f ! -path '*/.*' | LC_ALL=C sort | xargs cat | cksum"));
            assert_eq!(found.trim(), expected, "{name}");
        }
    }
}

#[test]
fn version_1_models_keep_what_neither_scores_nor_exports_show() {
    for name in FROM_AUDIO.into_iter().chain(FROM_FEATURES) {
        let old = Model::load(&version_1(name)).unwrap();
        assert_eq!(format!("{:?}", Model::from_bytes(&old.to_bytes()).unwrap()), format!("{old:?}"));
        assert_eq!(old.settings(), &Settings::senone());
        assert_eq!(old.history(), []);
        assert_eq!(old.lexicon.units(), (name == "letters").then_some(acoustic::Units::Letters));
        assert_eq!(old.front.normalisation, Normalisation::Mean);
        assert_eq!(old.front.fill_digital_silence, FROM_AUDIO.contains(&name));
        assert!(old.front.refine_boundaries);
    }
}

#[test]
fn a_graph_that_the_first_release_saved_still_decodes() {
    let work = Work::new();
    work.write("graph/graph.senone", fs::read(stored("version-1/graph/graph.senone")).unwrap());
    work.write("lm.arpa", fs::read(stored("version-1/graph/lm.arpa")).unwrap());
    let decode = "decode @train/awb1/awb1_01.ogg";
    work.run_with(&format!("{decode} --lm lm.arpa -o built --model"), &[version_1("tri")]).expect(0);
    assert!(work.read("built/text").contains(" measured "));
    for (model, output) in with_resaved(&work, version_1("tri")).iter().zip(["old", "new"]) {
        work.run_with(&format!("{decode} --graph graph -o {output} --model"), &[model]).expect(0);
        assert_eq!(work.read(&format!("{output}/text")), work.read("built/text"));
    }
    work.run_with(&format!("{decode} --graph graph -o none --model"), &[version_1("mono")])
        .fails_with(1, "another model");
    work.run_with(&format!("{decode} --graph graph -o none --lattices --model"), &[version_1("tri")])
        .fails_with(1, "build it again");
}

#[test]
fn table_models_of_the_first_release_score_as_they_did() {
    let scores = fs::read_to_string(stored("version-1/hmm/scores.txt")).unwrap();
    assert_eq!(scores.lines().count(), 8);
    for line in scores.lines() {
        let (name, expected) = line.split_once(' ').unwrap();
        let files = [format!("version-1/hmm/{name}.json"), "version-1/hmm/table.csv".into()].map(|name| stored(&name));
        let found = Work::new().run_with("hmm score --json --model", &files).expect(0).json();
        let difference = found["log_likelihood"].as_f64().unwrap() - expected.parse::<f64>().unwrap();
        assert!(difference.abs() < 1e-3, "{name}: {found}");
    }
}

#[test]
fn a_version_2_model_opens_whole() {
    let path = stored("version-2/semitied.senone");
    assert_scores_as_it_did(path.clone(), "version-1/wide.ark");
    let model = Model::load(&path).unwrap();
    assert_eq!((model.settings().word_penalty, model.settings().recognition.max_active), (0.3, 1200));
    insta::assert_snapshot!(Work::new().run_with("info", &[path]).expect(0).stdout);
}

#[test]
fn packed_words_and_guessers_are_those_of_the_plain_sections() {
    let [plain, packed] =
        ["compact", "packed"].map(|name| Model::load(&stored(&format!("version-2/{name}.senone"))).unwrap());
    assert!(packed.lexicon == plain.lexicon);
    assert!(packed.guesser().unwrap().to_tables() == plain.guesser().unwrap().to_tables());
}

#[test]
fn a_compact_model_opens_whole() {
    let path = stored("version-2/compact.senone");
    assert_scores_as_it_did(path.clone(), "version-1/wide.ark");
    let (model, exact) = (Model::load(&path).unwrap(), Model::load(&stored("version-1/sat.senone")).unwrap());
    assert_eq!(
        (model.lexicon_digest(), model.settings().language.as_deref()),
        (exact.lexicon_digest(), Some("English"))
    );
    assert!(model.guesser().is_some_and(|guesser| guesser.guess("drain").is_some()));
}

#[test]
fn a_model_records_each_run_of_training() {
    let work = Work::new();
    work.corpus("corpus", 12);
    work.run("train corpus --lexicon @lexicon.txt --until mono --gaussians 150 -o first").expect(0);
    let report =
        work.run("train corpus --from first --until tri --method baum-welch -o second --json").expect(0).json();
    let history = work.run("info second --json").expect(0).json()["history"].take();
    let flat = serde_json::json!({"start": "flat", "until": "mono", "method": "viterbi", "covariance": "diagonal", "gaussians": "150"});
    assert_eq!(history.as_array().unwrap().len(), 2);
    assert_eq!(history[0]["options"], flat);
    assert_eq!(history[1]["options"]["method"], "baum-welch");
    assert_eq!(history[1]["utterances"], 12);
    for figure in ["hours", "speakers", "log_likelihood"] {
        assert_eq!(history[1][figure].as_f64().unwrap(), report[figure].as_f64().unwrap());
    }
}

#[test]
fn a_kaldi_or_mfa_model_that_is_saved_behaves_as_before() {
    let work = Work::new();
    work.write("one/a.ogg", fs::read(demo("test/awb3/awb3_1.ogg")).unwrap());
    work.write("one/a.lab", fs::read_to_string(demo("test/awb3/awb3_1.lab")).unwrap().trim().to_owned() + "ing");
    for (format, name, settings) in [("kaldi", "exp", Settings::kaldi()), ("mfa", "model.zip", Settings::mfa())] {
        work.run(&format!("export MODEL --format {format} -o {name}")).expect(0);
        let (model, _) = interop::open(&work.path(name), &OpenOptions::default()).unwrap();
        model.save(&work.path("saved")).unwrap();
        assert_eq!(Model::load(&work.path("saved")).unwrap().settings(), &settings);
        let results = [name, "saved"].map(|model| {
            let output = format!("{format}-{model}");
            work.run(&format!("align one -m {model} --format ctm -o {output}-aligned")).expect(0);
            work.run(&format!("decode one -m {model} --lm @lm.arpa -o {output}-decoded")).expect(0);
            [format!("{output}-aligned/phones.ctm"), format!("{output}-decoded/words.ctm")].map(|file| work.read(&file))
        });
        assert_eq!(results[0], results[1]);
    }
}

#[test]
fn a_gzipped_model_is_a_model_to_every_command() {
    let work = Work::new();
    work.write("model", fs::read(&*MODEL).unwrap());
    shell(&work, "gzip -c model > model.gz");
    assert_eq!(work.run("info model.gz").expect(0).stdout, work.run("info model").expect(0).stdout);
    work.run("export model.gz -o exp").expect(0);
    work.run("align @test/awb3 -m model.gz -o aligned").expect(0);
    work.run("align @test/awb3 -m model.gz --lang exp/lang -o none").fails_with(1, "not a Kaldi model directory");
}

#[test]
fn only_a_newer_file_is_a_reason_to_upgrade() {
    let work = Work::new();
    for path in with_resaved(&work, version_1("features")) {
        let whole = fs::read(path).unwrap();
        let with_version = |version: u32| [&whole[..8], &version.to_le_bytes(), &whole[12..]].concat();
        let cases = [
            (with_version(Model::FORMAT_VERSION + 1), "upgrade Senone"),
            (with_version(0), "damaged"),
            (whole[..10].to_vec(), "cut off"),
            (whole[..whole.len() - 1].to_vec(), "cut off"),
        ];
        for (bytes, message) in cases {
            work.write("model", bytes);
            let ran = work.run("info model");
            assert_eq!(ran.stderr.contains("upgrade"), message.contains("upgrade"), "{}", ran.stderr);
            ran.fails_with(1, message);
        }
    }
}

#[test]
fn a_lexicons_own_probabilities_replace_those_that_were_learnt() {
    let work = Work::new();
    let probabilities = |model: &Model| {
        let the = model.lexicon.word(model.lexicon.find("the").unwrap());
        the.pronunciations.iter().map(|variant| (100.0 * variant.log_weight.exp()).round()).collect::<Vec<_>>()
    };
    let mut model = Model::load(&MODEL).unwrap();
    for (text, expected) in [
        ("the 0.29 dh iy\nthe 1.0 dh ax", [100.0, 29.0]),
        ("the dh iy\nthe dh ax", [100.0, 29.0]),
        ("the 1.0 dh iy\nthe 0.5 dh ax", [50.0, 100.0]),
    ] {
        work.write("lexicon", text);
        (model, _) = model.with_lexicon(&work.path("lexicon")).unwrap();
        assert_eq!(probabilities(&model), expected, "{text}");
    }
}
