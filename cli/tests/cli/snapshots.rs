//! What people read, pinned. The model is a stored file, which also shows that format version 1 still opens whole.

use crate::{Work, demo, names};
use io_formats::textgrid::TextGrid;
use std::path::{Path, PathBuf};

fn stored_model() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models/version-1.senone")
}

#[test]
fn help() {
    let work = Work::new();
    for command in ["--help", "train --help", "align --help"] {
        let output = work.command(command).env("COLUMNS", "100").output().unwrap();
        insta::assert_snapshot!(command.replace([' ', '-'], ""), String::from_utf8(output.stdout).unwrap());
    }
}

#[test]
fn a_version_1_model_opens_whole() {
    insta::assert_snapshot!(Work::new().run_with("info", &[stored_model()]).expect(0).stdout);
}

#[test]
fn alignment_and_textgrid() {
    let (work, speaker) = (Work::new(), demo("test").join(&names(&demo("test"))[0]));
    let audio = speaker.join(&names(&speaker)[1]);
    work.run_with("align -o out --format textgrid,ali --model", &[stored_model(), audio.clone()]).expect(0);
    insta::assert_snapshot!("alignment", work.run("copy ark:out/ali.ark ark,t:-").expect(0).stdout);
    let mut grid =
        TextGrid::read(work.path("out").join(audio.with_extension("TextGrid").file_name().unwrap())).unwrap();
    // Times between frames may differ in their last digit from one CPU to another.
    for interval in grid.tiers.iter_mut().flat_map(|tier| &mut tier.intervals) {
        [interval.start, interval.end] =
            [interval.start, interval.end].map(|time| (time * 100.0 + 0.005).round() / 100.0);
    }
    grid.tiers.iter_mut().for_each(|tier| tier.intervals.truncate(8));
    insta::assert_snapshot!("textgrid", String::from_utf8(grid.to_bytes()).unwrap());
}

/// The first values of the first rows of a text archive, rounded.
fn corner(archive: &str, rows: usize, decimals: usize) -> String {
    let round = |value: &str| format!("{:.decimals$}", value.parse::<f64>().unwrap());
    let row = |line: &str| line.split_whitespace().take(6).map(round).collect::<Vec<_>>().join(" ");
    archive.lines().skip(1).take(rows).map(row).collect::<Vec<_>>().join("\n")
}

#[test]
fn mfccs_and_projected_features() {
    let work = Work::new();
    let mfccs = work.run("features @test/awb3/awb3_1.ogg -o ark,t:-").expect(0).stdout;
    insta::assert_snapshot!("mfccs", corner(&mfccs, 8, 1));
    let projected = work.run_with("features @test/awb3/awb3_1.ogg -o ark,t:- --model", &[stored_model()]).expect(0);
    insta::assert_snapshot!("projected", corner(&projected.stdout, 8, 1));
}

/// The likelihood of each round pins LDA, MLLT and fMLLR too, since the later rounds are scored through them.
#[test]
fn a_trained_model() {
    let report = Work::new().run("train @train --lexicon @lexicon.txt -o model --json").expect(0).json();
    let mut text = String::new();
    for round in report["rounds"].as_array().unwrap() {
        let log_likelihood = round["log_likelihood"].as_f64().unwrap();
        text += &format!("{} {:.0}\n", round["stage"].as_str().unwrap(), log_likelihood);
    }
    // Rounding that differs between CPUs moves a few splits of the tree.
    let [pdfs, gaussians] = ["pdfs", "gaussians"].map(|size| report["model"][size].as_f64().unwrap());
    text += &format!("about {} pdfs, {} Gaussians", (pdfs / 50.0).round() * 50.0, (gaussians / 100.0).round() * 100.0);
    insta::assert_snapshot!("trained", text);
}

#[test]
fn a_decoding() {
    let work = Work::new();
    work.run_with("decode @test --lm @lm.arpa -o out --model", &[stored_model()]).expect(0);
    insta::assert_snapshot!("decoding", work.read("out/text"));
}

#[test]
fn confidences() {
    let work = Work::new();
    work.run_with("align @test/awb3 -o out --format json --model", &[stored_model()]).expect(0);
    let recording = work.json("out/awb3_1.json");
    let line = |word: &serde_json::Value| format!("{} {:.2}\n", word["word"], word["confidence"].as_f64().unwrap());
    let words = recording["utterances"][0]["words"].as_array().unwrap();
    insta::assert_snapshot!("confidences", words.iter().map(line).collect::<String>());
}
