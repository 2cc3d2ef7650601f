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
    assert!(errors.deviations.mean_ms < 16.0 && errors.deviations.within_25ms > 80.0, "{errors:?}");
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
fn one_utterance_gives_a_usable_model_and_no_speech_gives_none() {
    let work = Work::new();
    let clip = Clip::first();
    work.wav("corpus/a.wav", 16_000, &clip.samples(16_000));
    work.write("corpus/a.lab", clip.text());
    for covariance in ["diagonal", "semitied", "full"] {
        let summary = work.run(&format!("{TRAIN} -o model --json --covariance {covariance}")).expect(0).json();
        assert!(summary["log_likelihood"].is_f64(), "{summary}");
        assert!(summary["notes"][0].as_str().unwrap().starts_with("skipped tri"), "{summary}");
        work.run("align corpus --model model -o out --format json").expect(0);
        assert_eq!(crate::word_times(&work.json("out/a.json")).len(), clip.true_words().len());
    }
    let hum: Vec<_> = (0..35 * 16_000).map(|at| if at % 80 < 40 { 900.0 } else { -900.0 }).collect();
    for samples in [vec![0.0; 48_000], hum] {
        work.wav("corpus/a.wav", 16_000, &samples);
        work.run(&format!("{TRAIN} -o none")).fails_with(1, "silent");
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

/// Chords that change every two seconds.
fn music(seconds: usize) -> Vec<f32> {
    let sample = |at: usize| {
        let root = [220.0, 262.0, 196.0, 294.0][at / 32_000 % 4];
        let phase = std::f64::consts::TAU * root * at as f64 / 16_000.0;
        [1.0, 1.25, 1.5, 2.0, 3.0, 5.0, 8.0].iter().map(|ratio| 900.0 * (ratio * phase).sin()).sum::<f64>() as f32
    };
    (0..seconds * 16_000).map(|at| sample(at) + (at * at % 65_521 % 200) as f32).collect()
}

/// The seconds from `start` to `end` of an utterance that a report says were left out.
fn left_out_within(report: &serde_json::Value, id: &str, [start, end]: [f64; 2]) -> f64 {
    let own = report["left_out"].as_array().unwrap().iter().filter(|it| it["id"] == id);
    own.map(|it| (it["end"].as_f64().unwrap().min(end) - it["start"].as_f64().unwrap().max(start)).max(0.0)).sum()
}

#[test]
fn music_around_speech_and_a_muted_file_are_left_out_and_do_no_harm() {
    let work = Work::new();
    work.corpus("corpus", 48);
    work.corpus("right", 48);
    let mut expected = Vec::new();
    for (index, clip) in Clip::all().take(48).step_by(4).enumerate() {
        let mut samples = clip.samples(16_000);
        let at = if index % 3 == 2 { samples.len() } else { 0 };
        samples.splice(at..at, music(25));
        fs::remove_file(work.path(format!("corpus/{}/{}.ogg", clip.speaker, clip.id))).unwrap();
        work.wav(&format!("corpus/{}/{}.wav", clip.speaker, clip.id), 16_000, &samples);
        expected.push((clip.id, at as f64 / 16_000.0));
    }
    let clip = Clip::first();
    work.wav(&format!("corpus/{}/muted.wav", clip.speaker), 16_000, &[0.0; 30 * 16_000]);
    work.write(&format!("corpus/{}/muted.lab", clip.speaker), clip.text());

    let report = work.run(&format!("{TRAIN} -o model --json")).expect(3).json();
    let [skipped] = &report["skipped"].as_array().unwrap()[..] else { panic!("{report}") };
    assert!(skipped["reason"].as_str().unwrap().contains("silent") && report["utterances"] == 48, "{report}");
    for (id, start) in expected {
        assert!(left_out_within(&report, &id, [start, start + 25.0]) > 23.0, "{id}: {}", report["left_out"]);
    }
    assert_aligns_well(&work, "right", "model");
}

#[test]
fn a_long_recording_with_music_an_announcement_and_unread_text_is_used_and_accounted_for() {
    let work = Work::new();
    work.corpus("right", 64);
    let clips: Vec<_> = Clip::all().collect();
    let (read, others) = clips.split_at(64);
    let mut samples = music(20);
    samples.extend(others[..6].iter().flat_map(|clip| clip.samples(16_000)));
    let opening = samples.len() as f64 / 16_000.0;
    samples.extend(read.iter().flat_map(|clip| clip.samples(16_000)));
    let total = samples.len() as f64 / 16_000.0;
    work.wav("corpus/long.wav", 16_000, &samples);
    let written = read[..40].iter().chain(&others[20..26]).chain(&read[40..]).chain(&others[30..34]);
    work.write("corpus/long.lab", written.map(Clip::text).collect::<Vec<_>>().join(" "));

    let summary = work.run(&format!("{TRAIN} -o model")).expect(0).stdout;
    assert!(summary.contains("Not trained on") && summary.contains("not found in the audio"), "{summary}");
    let report = work.json("model.report.json");
    assert!(left_out_within(&report, "long", [0.0, opening]) > 0.9 * opening, "{}", report["left_out"]);
    assert!(left_out_within(&report, "long", [opening, total]) < 0.1 * total, "{}", report["left_out"]);
    let trained = 3600.0 * report["hours"].as_f64().unwrap();
    assert!((trained + left_out_within(&report, "long", [0.0, total]) - total).abs() < 0.1, "{report}");
    assert!(report["speakers"].as_u64() > Some(1), "{report}");
    assert_aligns_well(&work, "right", "model");
}
