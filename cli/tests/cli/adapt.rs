//! `senone adapt`.

use crate::{Clip, MODEL, Work, demo, number};
use acoustic::interop::{self, OpenOptions};
use acoustic::model::Refinement;
use acoustic::{Corpus, Job, Model, train};
use primitives::hash::fraction;
use std::fs;
use std::path::Path;

const RATE: u32 = 16_000;

/// The clip under white noise of this share of its level.
fn in_noise(clip: &Clip, share: f32, seed: u64) -> Vec<f32> {
    let samples = clip.samples(RATE);
    let level = (samples.iter().map(|sample| sample * sample).sum::<f32>() / samples.len() as f32).sqrt();
    let noise = |at: u64| 12f32.sqrt() * (fraction((seed << 32) + at) as f32 - 0.5);
    samples.iter().zip(0..).map(|(sample, at)| sample + share * level * noise(at)).collect()
}

/// The first Gaussians of each set of mixtures, and how many each mixture has.
fn gaussians(model: &Model) -> Vec<(Vec<f32>, Vec<usize>)> {
    let richer: Vec<_> = match &model.refinement {
        None => Vec::new(),
        Some(Refinement::Classes { mixtures, .. }) => mixtures.clone(),
        Some(Refinement::Full(mixtures)) => mixtures.iter().map(|gmm| gmm.to_diag().unwrap()).collect(),
    };
    let sets = [model.mixtures.clone(), model.unadapted.clone().unwrap_or_default(), richer];
    let sets = sets.iter().filter(|set| !set.is_empty());
    sets.map(|set| (set[0].means().as_slice().to_vec(), set.iter().map(|gmm| gmm.len()).collect())).collect()
}

/// Every set of mixtures has moved, and nothing else has changed but the history.
#[track_caller]
fn assert_only_gaussians_moved(before: &Model, path: &Path) {
    let after = Model::load(path).unwrap();
    assert_eq!(gaussians(before).len(), gaussians(&after).len());
    for (old, new) in gaussians(before).into_iter().zip(gaussians(&after)) {
        assert!(old.0 != new.0 && old.1 == new.1);
    }
    let (last, earlier) = after.history().split_last().unwrap();
    assert!(earlier == before.history() && last.to_string().starts_with("adapted"), "{last}");
    let mut parts = after.clone().into_parts();
    parts.mixtures = before.mixtures.clone();
    parts.unadapted = before.unadapted.clone();
    parts.refinement = before.refinement.clone();
    assert!(after.clone().with_parts(parts).unwrap().with_history(earlier.into()).to_bytes() == before.to_bytes());
}

#[test]
fn adapting_to_noise_helps_other_speakers_in_it_and_keeps_clean_speech() {
    let work = Work::new();
    for (seed, clip) in (0..).zip(Clip::all()) {
        let is_held_out = clip.speaker.ends_with('2');
        if !is_held_out || seed % 4 == 0 {
            let name = format!("{}/{}/{}", if is_held_out { "test" } else { "noisy" }, clip.speaker, clip.id);
            work.wav(&format!("{name}.wav"), RATE, &in_noise(&clip, 0.15, seed));
            work.write(&format!("{name}.lab"), clip.text());
        }
    }
    work.run("adapt noisy --model MODEL -o adapted").expect(0);
    let errors = |corpus: &str, model: &str| {
        work.run(&format!("decode {corpus} --model {model} --lm @lm.arpa -o decoded")).expect(0);
        number(&work.run(&format!("wer {corpus} decoded --json")).expect(0).json()["wer"])
    };
    let [before, after] = ["MODEL", "adapted"].map(|model| errors("test", model));
    assert!(after < 0.8 * before, "{before} {after}");
    assert!(errors("@test", "adapted") < crate::MOST_WORD_ERRORS);
}

#[test]
fn every_kind_of_model_moves_and_keeps_all_else() {
    let work = Work::new();
    work.corpus("corpus", 14);
    for (name, flags) in [
        ("mono", "--until mono --covariance rotation"),
        ("tri", "--until tri --covariance full"),
        ("lda", "--until lda_mllt"),
        ("sat", "--covariance semitied"),
    ] {
        work.run(&format!("train corpus --lexicon @lexicon.txt {flags} -o {name}")).expect(0);
    }
    work.run("export MODEL -o kaldi").expect(0);
    work.run("export MODEL --format mfa -o mfa.zip").expect(0);
    for name in ["mono", "tri", "lda", "sat", "kaldi", "mfa.zip"] {
        work.run(&format!("adapt corpus --model {name} -o {name}.adapted")).expect(0);
        let before = interop::open(&work.path(name), &OpenOptions::default()).unwrap().0;
        assert_only_gaussians_moved(&before, &work.path(format!("{name}.adapted")));
        work.run(&format!("align corpus --model {name}.adapted -o aligned")).expect(0);
    }
}

#[test]
fn the_library_gives_the_same_model_at_any_thread_count() {
    let work = Work::new();
    work.run("adapt @test --model MODEL --threads 1 -o adapted").expect(0);
    let corpus = Corpus::read(&demo("test"), &Default::default()).unwrap();
    let adapted = train::adapt(&corpus, &Model::load(&MODEL).unwrap(), &Job::default()).unwrap();
    assert!(adapted.model.to_bytes() == fs::read(work.path("adapted")).unwrap());
}

#[test]
fn wrong_transcripts_are_left_out_even_of_a_minute() {
    let work = Work::new();
    work.corpus("corpus", 10);
    let clips: Vec<_> = Clip::all().collect();
    let lab = |clip: &Clip| format!("corpus/{}/{}.lab", clip.speaker, clip.id);
    work.write(&lab(&clips[3]), clips[12].text());
    let report = work.run("adapt corpus --model MODEL -o adapted --json").expect(3).json();
    assert_eq!((&report["utterances"], &report["skipped"][0]["id"]), (&9.into(), &clips[3].id.clone().into()));
    assert_eq!(work.json("adapted.report.json")["skipped"], report["skipped"]);

    // One utterance has no other's transcript to be compared with.
    work.corpus("one", 1);
    work.run("adapt one --model MODEL -o right").expect(0);
    work.write(&lab(&clips[0]).replace("corpus", "one"), clips[12].text());
    work.run("adapt one --model MODEL -o wrong").fails_with(1, "the text and the audio do not match");
    assert!(!work.path("wrong").exists());
}

#[test]
fn a_long_recording_is_adapted_on_but_for_what_its_text_lacks() {
    let work = Work::new();
    let clips: Vec<_> = Clip::all().take(16).collect();
    let samples: Vec<_> = clips.iter().flat_map(|clip| clip.samples(RATE)).collect();
    work.wav("long/book.wav", RATE, &samples);
    work.write("long/book.txt", clips[..12].iter().map(Clip::text).collect::<Vec<_>>().join("\n"));
    let report = work.run("adapt long --model MODEL -o adapted --json").expect(0).json();
    let written: usize = clips[..12].iter().map(|clip| clip.samples(RATE).len()).sum();
    let share = 3600.0 * number(&report["hours"]) * f64::from(RATE) / written as f64;
    assert!((0.8..1.05).contains(&share) && !report["left_out"][0].is_null(), "{report}");
}

#[test]
fn a_lexicon_adds_to_the_words_and_the_model_is_never_replaced() {
    let work = Work::new();
    work.write("more.txt", "zork z ao r k\n");
    let report = work.run("adapt @test --model MODEL --lexicon more.txt -o adapted --json").expect(0).json();
    assert_eq!(report["model"]["words"], Model::load(&MODEL).unwrap().summary().words + 1);
    work.run("adapt @test --model adapted -o adapted --overwrite").fails_with(2, "input");
}

#[test]
fn training_from_a_model_does_not_shrink_it_unasked() {
    let work = Work::new();
    work.corpus("little", 6);
    work.run("train little --from MODEL -o small").fails_with(1, "`senone adapt`");
    assert_eq!(work.list("."), ["little"]);
    work.run("train little --from MODEL --gaussians 200 -o small").expect(0);
    work.corpus("more", 30);
    let summary = work.run("train more --from MODEL --until lda_mllt -o smaller").expect(0).stdout;
    assert!(summary.contains("adapting that one would keep them all"), "{summary}");
}
