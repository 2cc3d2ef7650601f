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
    let model = acoustic::Model::load(&stored_model()).unwrap();
    assert!(model.to_bytes() == std::fs::read(stored_model()).unwrap());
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
