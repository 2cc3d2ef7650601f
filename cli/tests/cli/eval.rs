//! `senone eval`.

use crate::{Work, number};
use io_formats::textgrid::{Interval, TextGrid, Tier};
use serde_json::Value;

#[track_caller]
fn assert_figures(score: &Value, expected: &[(&str, f64)]) {
    for (name, value) in expected {
        assert!((number(&score[name]) - value).abs() < 0.05, "{name} in {score}");
    }
}

#[test]
fn the_figures_are_those_worked_out_on_paper() {
    let work = Work::new();
    work.write(
        "truth.ctm",
        "u 1 0.0 0.1 k\nu 1 0.1 0.1 ae\nu 1 0.2 0.1 t\nu 1 0.3 0.2 sil\nu 1 0.5 0.1 s\nv 1 0.0 0.1 m\n",
    );
    work.write("found.ctm", "u 1 0.01 0.15 K_B\nu 1 0.16 0.14 T_E\nu 1 0.5 0.12 Z_S\nw 1 0 1 AH0\n");
    let score = &work.run("eval truth.ctm found.ctm --json").expect(3).json()["labels"];
    // k starts 10 ms late and ends 60 late; t starts 40 early and ends on time. No other label has an equal.
    assert_figures(
        score,
        &[("matched", 40.0), ("mean_ms", 27.5), ("signed_ms", 7.5), ("within_10ms", 50.0), ("within_50ms", 75.0)],
    );
    // The end of k is no boundary of its own, and z stands for s: it starts on time and ends 20 ms late.
    assert_figures(
        &score["boundaries"],
        &[("mean_ms", 14.0), ("signed_ms", -2.0), ("within_25ms", 80.0), ("unpaired_phones", 1.0)],
    );
    assert_eq!(score["without_result"][0], "v");

    work.write("other.ctm", "x 1 0 1 a\ny 1 0 1 a\n");
    work.run("eval truth.ctm other.ctm").fails_with(1, "such as \"x\"");
    work.write("empty/notes.txt", "");
    work.run("eval truth.ctm empty").fails_with(1, "holds no TextGrid or CTM");
}

#[test]
fn textgrids_and_ctm_give_the_same_figures_in_any_pairing() {
    let work = Work::new();
    work.corpus("corpus", 6);
    work.run("align corpus --model MODEL -o grids").expect(0);
    work.run("align corpus --model MODEL -o tables --format ctm").expect(0);
    let [of_grids, of_tables] =
        ["grids", "tables"].map(|it| work.run(&format!("eval @. {it} --json")).expect(3).json());
    for unit in ["words", "phones"] {
        let figures = ["matched", "mean_ms", "signed_ms"].map(|name| (name, number(&of_tables[unit][name])));
        assert_figures(&of_grids[unit], &figures);
        assert!((1.0..25.0).contains(&figures[1].1) && of_grids[unit]["boundaries"]["utterances"] == 6, "{figures:?}");
        work.write("reference.ctm", work.read(&format!("tables/{unit}.ctm")));
        let same = work.run("eval reference.ctm grids --json").expect(0).json();
        assert_eq!(same.as_object().unwrap().len(), 1);
        assert_figures(&same[unit], &[("matched", 100.0), ("mean_ms", 0.0)]);
    }
}

#[test]
fn a_corrected_textgrid_is_the_reference_of_the_result_beside_it() {
    let work = Work::new();
    let grid = |shift: f64| {
        let tier = |name: &str, start: f64, text: &str| {
            Tier::covering(name, 0.0, 9.0, [Interval { start: start + shift, end: start + 1.0, text: text.into() }])
        };
        let tiers =
            vec![tier("Bo - words", 3.0, "Two."), tier("Ann - words", 1.0, "one"), tier("Ann - words (2)", 5.0, "old")];
        TextGrid { start: 0.0, end: 9.0, tiers }.to_bytes()
    };
    for speaker in ["x", "y"] {
        work.write(&format!("out/{speaker}/a.TextGrid"), grid(0.0));
        work.write(&format!("out/{speaker}/a.aligned.TextGrid"), grid(0.04));
    }
    assert_figures(&work.run("eval out out --json").expect(0).json()["words"], &[("labels", 4.0), ("signed_ms", 20.0)]);
    work.write("one.ctm", "any 1 1 1 one\nany 1 3 1 two\n");
    let summary = work.run("eval one.ctm out/y/a.aligned.TextGrid").expect(0).stdout;
    assert!(
        summary.contains("100.0% of the reference's 2 words matched") && summary.contains("mean 20.0 ms"),
        "{summary}"
    );
}
