//! `senone train`.

use crate::{Clip, Work};
use acoustic::align::BoundaryErrors;
use std::fs;
use std::process::{Command, Stdio};

const TRAIN: &str = "train corpus --lexicon @lexicon.txt";

fn model(work: &Work, name: &str) -> Vec<u8> {
    fs::read(work.path(name)).unwrap()
}

#[track_caller]
fn assert_aligns_well(work: &Work, corpus: &str, model: &str) {
    let summary = work.run(&format!("align {corpus} --model {model} -o out --format ctm --json")).expect(0).json();
    let errors = BoundaryErrors::of_files(&crate::demo("phones.ctm"), &work.path("out/phones.ctm")).unwrap();
    assert!(summary["aligned"] == errors.utterances && errors.unpaired_phones <= 10, "{errors:?}");
    assert!(errors.mean_ms < 16.0 && errors.within_25ms > 80.0, "{errors:?}");
}

#[test]
fn threads_and_the_form_of_the_lexicon_change_no_byte() {
    let work = Work::new();
    work.corpus("corpus", 32);
    work.run(&format!("{TRAIN} -o one --threads 1")).expect(0);
    let lexicon = fs::read_to_string(crate::demo("lexicon.txt")).unwrap();
    let lines: Vec<_> = lexicon.lines().rev().map(|line| line.replace('\t', "  ")).collect();
    work.write("untidy.txt", format!("\u{feff}\r\n{}\r\n\r\n", lines.join("\r\n")));
    work.run("train corpus --lexicon untidy.txt -o five --threads 5").expect(0);
    assert!(model(&work, "one") == model(&work, "five"));
    assert_eq!(work.list(""), ["corpus", "five", "one", "untidy.txt"], "work files are gone");
}

#[test]
fn every_stage_method_and_covariance_aligns_well() {
    let work = Work::new();
    work.corpus("corpus", 48);
    let cases = [
        ("--until mono --covariance full", "mono", "full"),
        ("--until tri --method baum-welch", "tri", "diagonal"),
        ("--until tri --covariance semitied", "tri", "semi-tied"),
        ("--until lda_mllt --covariance rotation", "lda_mllt", "semi-tied"),
        ("--method baum-welch --covariance semitied --classes 3", "sat", "semi-tied"),
    ];
    for (flags, stage, covariance) in cases {
        let summary = work.run(&format!("{TRAIN} -o model --json {flags}")).expect(0).json();
        assert!(summary["model"]["stage"] == stage && summary["model"]["covariance"] == covariance, "{summary}");
        assert_aligns_well(&work, "corpus", "model");
    }
}

#[test]
fn richer_covariances_fit_the_data_better() {
    let work = Work::new();
    work.corpus("corpus", 32);
    let fit = |flags: &str| {
        let summary = work.run(&format!("{TRAIN} -o model --json --until tri --covariance {flags}")).expect(0).json();
        summary["log_likelihood"].as_f64().unwrap()
    };
    let fits = ["diagonal", "semitied --classes 1", "semitied --classes 4", "full"].map(fit);
    assert!(fits[..3].is_sorted_by(|a, b| a + 0.3 < *b) && fits[0] + 0.3 < fits[3], "{fits:?}");
}

#[test]
fn size_flags_bound_the_model() {
    let work = Work::new();
    work.corpus("corpus", 32);
    let summary =
        work.run(&format!("{TRAIN} -o model --until tri --leaves 150 --gaussians 400 --json")).expect(0).json();
    let [pdfs, gaussians] = ["pdfs", "gaussians"].map(|key| summary["model"][key].as_u64().unwrap());
    assert!((130..=150).contains(&pdfs) && (360..=400).contains(&gaussians), "{summary}");
}

#[test]
fn a_killed_run_resumes_to_the_same_bytes_unless_its_input_changed() {
    let work = Work::new();
    work.corpus("corpus", 48);
    work.run(&format!("{TRAIN} -o whole")).expect(0);
    let killed = |name: &str| {
        let mut child =
            work.command(&format!("{TRAIN} -o {name}")).stderr(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
        while !work.path(format!("{name}.work/senone.checkpoint")).exists() {
            assert!(child.try_wait().unwrap().is_none(), "the run ended before it could be killed");
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        child.kill().unwrap();
        child.wait().unwrap();
    };
    killed("broken");
    work.write("broken.work/notes.txt", "mine");
    assert!(work.run(&format!("{TRAIN} -o broken")).expect(0).stderr.contains("resumed"));
    assert!(model(&work, "whole") == model(&work, "broken"));
    assert_eq!(work.list("broken.work"), ["notes.txt"]);

    killed("stale");
    let clip = Clip::first();
    work.write(&format!("corpus/{}/{}.lab", clip.speaker, clip.id), clip.text() + " the");
    assert!(!work.run(&format!("{TRAIN} -o stale")).expect(0).stderr.contains("resumed"));
    assert!(model(&work, "whole") != model(&work, "stale"));
}

/// A limit on the size of files makes writes fail as a full disk does, and needs no privileges.
#[test]
#[cfg(unix)]
fn a_run_that_ran_out_of_room_says_so_and_resumes_to_the_same_bytes() {
    let work = Work::new();
    work.corpus("corpus", 48);
    work.run(&format!("{TRAIN} -o whole")).expect(0);
    let (whole, mut resumed) = (model(&work, "whole"), 0);
    for tenths in [0, 5, 7, 9] {
        let (name, blocks) = (format!("cramped{tenths}"), whole.len() * tenths / 10 / 512);
        work.write(&name, "an older model");
        let train = work.command(&format!("{TRAIN} -o {name}"));
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\""), "sh"]).arg(train.get_program());
        let output = shell.args(train.get_args()).current_dir(work.path("")).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(&name), "{message}");
        assert_eq!(work.read(&name), "an older model");
        resumed += usize::from(work.run(&format!("{TRAIN} -o {name}")).expect(0).stderr.contains("resumed"));
        assert!(model(&work, &name) == whole);
    }
    assert!(resumed > 0);
    assert_eq!(work.list(""), ["corpus", "cramped0", "cramped5", "cramped7", "cramped9", "whole"]);
}

#[test]
fn a_second_run_for_the_same_model_is_refused() {
    let work = Work::new();
    work.corpus("corpus", 2);
    work.write("model.work/senone.lock", "");
    let lock = fs::File::open(work.path("model.work/senone.lock")).unwrap();
    lock.lock().unwrap();
    work.run(&format!("{TRAIN} -o model")).fails_with(1, "another run is training this model");
    assert_eq!(work.list("model.work"), ["senone.lock"]);
}

#[test]
fn tiny_and_odd_corpora_give_usable_models_and_say_what_was_skipped() {
    let clip = Clip::first();
    let hum: Vec<_> = (0..70 * 16_000).map(|at| if at % 80 < 40 { 900.0 } else { -900.0 }).collect();
    let cases = [("short", clip.samples(16_000), true), ("zeros", vec![0.0; 48_000], true), ("constant", hum, false)];
    for (name, samples, is_shrunk) in cases {
        let work = Work::new();
        // In parts, since one long recording that does not match its transcript is refused.
        for (id, part) in ["a", "b"].into_iter().zip(samples.chunks(35 * 16_000)) {
            work.wav(&format!("corpus/{id}.wav"), 16_000, part);
            work.write(&format!("corpus/{id}.lab"), clip.text());
        }
        for covariance in ["diagonal", "semitied", "full"] {
            let summary = work.run(&format!("{TRAIN} -o model --json --covariance {covariance}")).expect(0).json();
            assert!(summary["log_likelihood"].is_f64(), "{name}: {summary}");
            assert!(
                !is_shrunk || summary["notes"][0].as_str().unwrap().starts_with("skipped tri"),
                "{name}: {summary}"
            );
            let aligned = work.run("align corpus --model model -o out --format json");
            if name == "short" {
                aligned.expect(0);
                assert_eq!(crate::word_times(&work.json("out/a.json")).len(), clip.true_words().len());
            } else {
                assert!(aligned.expect(3).stdout.contains("is silent"), "{name}");
            }
        }
    }
}

#[test]
fn letters_can_stand_in_for_a_lexicon() {
    let work = Work::new();
    work.run("train @train --units letters --until tri -o model").expect(0);
    let clip = Clip::first();
    work.run_with("align --model model -o out --format json", &[&clip.path]).expect(0);
    let found = crate::word_times(&work.json(&format!("out/{}.json", clip.id)));
    assert!(crate::share_within(0.08, &found, &clip.true_words()) > 0.7);
}

#[test]
fn what_is_left_out_is_reported_and_wrong_usage_is_refused() {
    let work = Work::new();
    work.corpus("corpus", 3);
    work.write("corpus/bad.wav", "not audio");
    work.write("corpus/bad.lab", "the");
    work.run(&format!("{TRAIN} -o models/new")).expect(3);
    assert_eq!(work.json("models/new.report.json")["skipped"][0]["id"], "bad");
    work.run("train corpus/bad.wav --lexicon @lexicon.txt -o model").fails_with(1, "nothing to train on");
    work.run("train models --lexicon @lexicon.txt -o model").fails_with(1, "holds no speech");
    work.run(&format!("{TRAIN} -o corpus")).fails_with(1, "is a folder");
    work.write("corpus/words.dict", "precious P\n");
    work.run("train corpus --lexicon corpus/words.dict -o ./corpus/words.dict").fails_with(2, "would replace an input");
    work.run(&format!("{TRAIN} -o model --classes 2")).fails_with(2, "--covariance semitied");
    work.run("train corpus -o model").fails_with(2, "--lexicon");
    assert_eq!(work.list(""), ["corpus", "models"]);
}

/// Gives every `stride`th of the first `count` clips the transcript of the next, and returns their ids.
pub fn shift_transcripts(work: &Work, count: usize, stride: usize) -> Vec<String> {
    let clips: Vec<_> = Clip::all().take(count + 1).collect();
    let shift = |pair: &[Clip]| {
        work.write(&format!("corpus/{}/{}.lab", pair[0].speaker, pair[0].id), pair[1].text());
        pair[0].id.clone()
    };
    clips.windows(2).step_by(stride).map(shift).collect()
}

#[test]
fn a_corpus_whose_transcripts_are_all_shifted_is_refused_and_leaves_nothing() {
    let work = Work::new();
    work.corpus("corpus", 48);
    shift_transcripts(&work, 48, 1);
    work.run(&format!("{TRAIN} -o model")).fails_with(1, "the text and the audio do not match");
    assert_eq!(work.list(""), ["corpus"]);
}

#[test]
fn wrong_transcripts_are_named_and_left_out() {
    let work = Work::new();
    work.corpus("corpus", 60);
    let shifted = shift_transcripts(&work, 60, 10);
    work.corpus("right", 60);
    for flags in ["", " --until mono"] {
        let summary = work.run(&format!("{TRAIN} -o model --json{flags}")).expect(3).json();
        for list in ["skipped", "left_out"] {
            let ids: Vec<_> = summary[list].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()).collect();
            assert_eq!(ids, shifted, "{list}{flags}");
        }
        assert_eq!(summary["utterances"], 54);
        assert_aligns_well(&work, "right", "model");
    }
}
