//! Recordings as people really have them: with music, hiss, noise or nothing at all, and right transcripts.

use crate::{Clip, MOST_WORD_ERRORS, Work, demo, number, share_within, word_times};
use primitives::hash::fraction;
use serde_json::Value;
use std::f32::consts::TAU;

const RATE: usize = 16_000;
const CLIPS: usize = 12;

fn level(samples: &[f32]) -> f32 {
    (samples.iter().map(|sample| sample * sample).sum::<f32>() / samples.len() as f32).sqrt()
}

fn at_level(samples: Vec<f32>, wanted: f32) -> Vec<f32> {
    let gain = wanted / level(&samples);
    samples.into_iter().map(|sample| sample * gain).collect()
}

fn hiss(samples: usize, level: f32) -> Vec<f32> {
    at_level((0..samples as u64).map(|at| fraction(at) as f32 - 0.5).collect(), level)
}

/// A fading chord every half second.
fn music(seconds: usize, level: f32) -> Vec<f32> {
    let sample = |at: usize| {
        let (bar, time) = (at / (RATE / 2), (at % (RATE / 2)) as f32 / RATE as f32);
        let root = 110.0 * (1.5 * fraction(bar as u64) as f32).exp2();
        let note = |ratio: f32| (1..7).map(|k| (TAU * root * ratio * k as f32 * time).sin() / k as f32).sum::<f32>();
        [1.0, 1.26, 1.5].map(note).iter().sum::<f32>() * (-2.0 * time).exp()
    };
    at_level((0..seconds * RATE).map(sample).collect(), level)
}

/// A clip's samples and its words' true times.
struct Take {
    samples: Vec<f32>,
    times: Vec<[f64; 2]>,
}

impl Take {
    /// Puts in `added` before the word at `index`, or at the start or the end.
    fn insert(&mut self, index: usize, added: Vec<f32>) {
        let place = match self.times.get(index) {
            _ if index == 0 => 0,
            Some(word) => (word[0] * RATE as f64) as usize,
            None => self.samples.len(),
        };
        self.times.iter_mut().skip(index).flatten().for_each(|time| *time += added.len() as f64 / RATE as f64);
        self.samples.splice(place..place, added);
    }
}

/// Writes some clips into `corpus` after `change`, and returns their ids and true times.
fn changed_corpus(work: &Work, change: impl Fn(&mut Take)) -> Vec<(String, Vec<[f64; 2]>)> {
    let write = |clip: Clip| {
        let mut take = Take { samples: clip.samples(RATE as u32), times: clip.true_words() };
        change(&mut take);
        work.wav(&format!("corpus/{}.wav", clip.id), RATE as u32, &take.samples);
        work.write(&format!("corpus/{}.lab", clip.id), clip.text());
        (clip.id, take.times)
    };
    Clip::all().take(CLIPS).map(write).collect()
}

/// The share of words within 50 ms in the folder `out`.
fn share_right(work: &Work, out: &str, truth: &[(String, Vec<[f64; 2]>)]) -> f64 {
    let found: Vec<_> = truth.iter().flat_map(|(id, _)| word_times(&work.json(&format!("{out}/{id}.json")))).collect();
    share_within(0.05, &found, &truth.iter().flat_map(|(_, times)| times.clone()).collect::<Vec<_>>())
}

/// Returns the report.
#[track_caller]
fn assert_aligns_well(change: impl Fn(&mut Take)) -> Value {
    let work = Work::new();
    let truth = changed_corpus(&work, change);
    work.run("align corpus --model MODEL -o out --format json").expect(0);
    let share = share_right(&work, "out", &truth);
    assert!(share > 0.92, "{share}");
    work.json("out/report.json")
}

#[test]
fn music_before_inside_or_after_an_utterance_moves_no_word() {
    for (index, seconds) in [(0, 25), (3, 8), (usize::MAX, 50)] {
        assert_aligns_well(|take| take.insert(index, music(seconds, level(&take.samples))));
    }
}

#[test]
fn nor_does_hiss_whether_faint_or_loud() {
    for level in [3.0, 1_000.0] {
        let report = assert_aligns_well(|take| take.insert(0, hiss(40 * RATE, level)));
        let mut flags = report["aligned"].as_array().unwrap().iter().flat_map(|it| it["flags"].as_array().unwrap());
        assert!(flags.all(|flag| number(&flag["start"]) > 39.5), "{report}");
    }
}

#[test]
fn a_vowel_that_is_held_for_three_seconds_keeps_its_place() {
    assert_aligns_well(|take| {
        // The loudest moment of a word is in its vowel.
        let [start, end] = take.times[2].map(|time| (time * RATE as f64) as usize);
        let loudness = |at: usize| level(&take.samples[at..at + 400]);
        let middle = (start..end).step_by(40).max_by(|&a, &b| loudness(a).total_cmp(&loudness(b))).unwrap();
        let likeness =
            |lag: usize| (middle..middle + 200).map(|at| take.samples[at] * take.samples[at + lag]).sum::<f32>();
        let period = (70..200).max_by(|&a, &b| likeness(a).total_cmp(&likeness(b))).unwrap();
        let held = take.samples[middle..middle + period].repeat(3 * RATE / period);
        take.times.as_flattened_mut()[5..].iter_mut().for_each(|time| *time += held.len() as f64 / RATE as f64);
        take.samples.splice(middle..middle, held);
    });
}

#[test]
fn in_noise_the_audio_is_blamed_and_the_result_is_that_of_forced_alignment() {
    let work = Work::new();
    let truth = changed_corpus(&work, |take| add_noise(take, 1.58));
    let summary = work.run("align corpus --model MODEL -o out --format json --json").expect(0).json();
    work.run("align corpus --model MODEL -o strict --format json --strict").expect(0);
    assert!(share_right(&work, "out", &truth) >= share_right(&work, "strict", &truth) - 0.01);
    assert!(number(&summary["flagged"]) <= 1.0 && number(&summary["poor_audio"]) >= CLIPS as f64 / 3.0, "{summary}");
}

/// Mixes in hiss at some `decibels` below the speech.
fn add_noise(take: &mut Take, decibels: f32) {
    let noise = hiss(take.samples.len(), level(&take.samples) / 10f32.powf(decibels / 20.0));
    take.samples.iter_mut().zip(noise).for_each(|(sample, noise)| *sample += noise);
}

#[test]
fn noisy_speech_is_found_beside_music_that_is_livelier_than_it() {
    let work = Work::new();
    let truth = changed_corpus(&work, |take| {
        add_noise(take, 10.0);
        // Chords that stop dead are as lively as clean speech.
        let mut staccato = music(15, level(&take.samples));
        staccato.chunks_mut(RATE / 6).step_by(2).for_each(|rest| rest.iter_mut().for_each(|sample| *sample /= 10.0));
        take.insert(0, staccato);
    });
    work.run("align corpus -o out --format json").expect(0);
    let share = share_right(&work, "out", &truth);
    assert!(share > 0.8, "{share}");
}

#[test]
fn a_model_that_is_trained_with_copies_holds_up_in_noise_and_is_the_same_on_any_threads() {
    let work = Work::new();
    let truth = changed_corpus(&work, |take| add_noise(take, 3.0));
    work.corpus("clean", 32);
    let train = |name: &str, flags: &str| {
        let report = work.run(&format!("train clean --lexicon @lexicon.txt -o {name} --json {flags}")).expect(0).json();
        work.run(&format!("align corpus --model {name} -o {name}.out --format json --strict")).expect(0);
        (share_right(&work, &format!("{name}.out"), &truth), report["hours"].clone(), report["speakers"].clone())
    };
    let (plain, augmented) = (train("plain", "--threads 2"), train("augmented", "--threads 2 --augment"));
    assert!(augmented.0 > plain.0 + 0.1, "{plain:?} {augmented:?}");
    assert_eq!((plain.1, plain.2), (augmented.1, augmented.2), "copies are not counted");
    train("again", "--threads 1 --augment 5");
    assert!(std::fs::read(work.path("again")).unwrap() == std::fs::read(work.path("augmented")).unwrap());
    work.run("train clean --lexicon @lexicon.txt -o many --augment 51").fails_with(1, "at most 50 copies");
}

#[test]
fn silence_and_another_recordings_transcript_are_left_out_and_harm_no_neighbour() {
    let work = Work::new();
    let truth = changed_corpus(&work, |_| {});
    let clips: Vec<_> = Clip::all().take(2).collect();
    for (name, samples) in
        [("muted", vec![0.0; 60 * RATE]), ("hiss", hiss(20 * RATE, 30.0)), ("other", clips[0].samples(16_000))]
    {
        work.wav(&format!("corpus/{name}.wav"), RATE as u32, &samples);
        work.write(&format!("corpus/{name}.lab"), clips[1].text());
    }
    let summary = work.run("align corpus --model MODEL -o out --format json --json").expect(3).json();
    let reasons: Vec<_> =
        summary["skipped"].as_array().unwrap().iter().map(|it| it["reason"].as_str().unwrap()).collect();
    assert!(reasons.len() == 3 && reasons[..2].iter().all(|reason| reason.contains("is silent")), "{reasons:?}");
    assert!(reasons[2].contains("belongs to this audio"), "{reasons:?}");
    assert!(share_right(&work, "out", &truth) > 0.95);
}

#[test]
fn recognition_passes_over_music_and_muted_files() {
    let work = Work::new();
    for speaker in crate::names(&demo("test")) {
        let folder = demo("test").join(&speaker);
        for name in crate::names(&folder).iter().filter_map(|name| name.strip_suffix(".ogg")) {
            let clip = Clip { speaker: speaker.clone(), id: name.into(), path: folder.join(format!("{name}.ogg")) };
            let samples = clip.samples(RATE as u32);
            work.wav(
                &format!("corpus/{speaker}/{name}.wav"),
                RATE as u32,
                &[music(10, level(&samples)), samples].concat(),
            );
            work.write(&format!("corpus/{speaker}/{name}.lab"), clip.text());
        }
        work.wav(&format!("corpus/{speaker}/{speaker}-muted.wav"), RATE as u32, &vec![0.0; 30 * RATE]);
        work.write(&format!("corpus/{speaker}/{speaker}-muted.lab"), "");
    }
    work.run("decode corpus --model MODEL --lm @lm.arpa -o out").expect(0);
    let score = work.run("wer corpus out --json").json();
    assert!(number(&score["wer"]) < MOST_WORD_ERRORS + 1.0, "{score}");
}

#[test]
fn a_word_without_a_pronunciation_keeps_its_own_speech() {
    let work = Work::new();
    let truth = changed_corpus(&work, |_| {});
    for clip in Clip::all().take(CLIPS) {
        let text = clip.text();
        let mut words: Vec<_> = text.split(' ').collect();
        let longest = (0..words.len()).max_by_key(|&index| words[index].len()).unwrap();
        words[longest] = "жук";
        work.write(&format!("corpus/{}.lab", clip.id), words.join(" "));
    }
    let summary = work.run("align corpus --model MODEL -o out --format json --json").expect(0).json();
    assert!(number(&summary["flagged"]) <= 1.0 && share_right(&work, "out", &truth) > 0.85, "{summary}");
}

#[test]
fn many_voices_that_are_taken_for_one_speaker_draw_a_hint() {
    let work = Work::new();
    for clip in Clip::all().step_by(4) {
        work.write(&format!("corpus/all/{}.ogg", clip.id), std::fs::read(&clip.path).unwrap());
        work.write(&format!("corpus/all/{}.lab", clip.id), clip.text());
    }
    let hint = "Several voices seem to have been taken for one speaker";
    assert!(work.run("align corpus --model MODEL -o out").expect(0).stdout.contains(hint));
    assert!(work.run("decode corpus --model MODEL --lm @lm.arpa -o words").expect(0).stdout.contains(hint));
    assert!(!work.run("align @train --model MODEL -o apart").expect(0).stdout.contains(hint));
}
