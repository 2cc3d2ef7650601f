//! The aligner and the recogniser as a Rust program uses them, on samples in memory.

use crate::{Clip, MODEL, Work, demo, share_within, word_times};
use acoustic::align::AlignedUtterance;
use acoustic::decode::Graph;
use acoustic::inference::Error;
use acoustic::{Aligner, Model, Progress, Recogniser};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

fn whole_samples(clip: &Clip, rate: u32) -> Vec<i16> {
    clip.samples(rate).into_iter().map(|sample| sample.round() as i16).collect()
}

fn times(aligned: &AlignedUtterance) -> Vec<[f64; 2]> {
    aligned.words.iter().map(|word| [word.start, word.end]).collect()
}

#[test]
fn the_library_and_the_command_give_the_same_result() {
    let (work, clip, model) = (Work::new(), Clip::first(), Model::load(&MODEL).unwrap());
    work.wav("one.wav", 16_000, &clip.samples(16_000));
    work.run_with("align one.wav --model MODEL -o aligned --format json --text", &[clip.text()]).expect(0);
    let aligned = Aligner::new(&model).align(&whole_samples(&clip, 16_000), 16_000, &clip.text()).unwrap();
    assert_eq!(times(&aligned), word_times(&work.json("aligned/one.json")));

    work.run("decode one.wav --model MODEL --lm @lm.arpa -o decoded").expect(0);
    let graph = Graph::build(&model, &demo("lm.arpa")).unwrap();
    let recogniser = Recogniser::new(&model, graph, &Default::default()).unwrap();
    let recognised = recogniser.recognise(&whole_samples(&clip, 16_000), 16_000).unwrap();
    assert_eq!(work.read("decoded/text"), format!("one {}\n", recognised.text()));
    let score = crate::number(&work.json("decoded/report.json")["decoded"][0]["score"]);
    assert!((recognised.ending.score - score).abs() < 0.01);
}

#[test]
fn a_graph_suits_its_model_however_that_was_opened_and_no_other() {
    let open = || Model::load(&MODEL).unwrap();
    let graph = Graph::build(&open(), &demo("lm.arpa")).unwrap();
    assert!(Recogniser::new(&open(), graph.clone(), &Default::default()).is_ok());
    let refusal = Recogniser::new(&acoustic::english::model(), graph, &Default::default()).err().unwrap();
    assert!(refusal.to_string().contains("another model"), "{refusal}");
}

#[test]
fn threads_share_an_aligner_at_any_rate_and_scale() {
    let aligner = &Aligner::new(&Model::load(&MODEL).unwrap());
    std::thread::scope(|scope| {
        for (clip, rate) in Clip::all().zip([16_000, 22_050, 44_100, 48_000]) {
            scope.spawn(move || {
                let whole = whole_samples(&clip, rate);
                let floats: Vec<_> = whole.iter().map(|&sample| f32::from(sample) / 32_768.0).collect();
                let aligned = aligner.align(&whole, rate, &clip.text()).unwrap();
                assert_eq!(aligned, aligner.align(&floats, rate, &clip.text()).unwrap());
                assert!(share_within(0.06, &times(&aligned), &clip.true_words()) > 0.7);
            });
        }
    });
}

#[test]
fn a_kept_adaptation_gives_what_the_speakers_own_call_gave_and_progress_counts_frames() {
    struct Counter(AtomicU64);
    impl Progress for Counter {
        fn advance(&self, units: u64) {
            self.0.fetch_add(units, Relaxed);
        }
    }
    let aligner = Aligner::new(&Model::load(&MODEL).unwrap());
    let clips: Vec<_> = Clip::all().take(6).map(|clip| (whole_samples(&clip, 16_000), clip.text())).collect();
    let transcripts: Vec<_> = clips.iter().map(|(_, text)| aligner.transcript(text)).collect();
    let speech = clips.iter().map(|(samples, _)| aligner.speech(samples, 16_000).unwrap());
    let utterances: Vec<_> = speech.zip(transcripts.iter().map(Vec::as_slice)).collect();

    let counter = Counter(AtomicU64::new(0));
    let all = aligner.align_speaker(&utterances, None, &counter).unwrap();
    assert_eq!(counter.0.into_inner(), utterances.iter().map(|(speech, _)| speech.num_frames() as u64).sum::<u64>());
    let kept = aligner.align_speaker(&utterances[..1], all.adaptation.as_ref(), &()).unwrap();
    let alone = aligner.align_speaker(&utterances[..1], None, &()).unwrap();
    let [all, kept, alone] = [&all, &kept, &alone].map(|results| results.utterances[0].as_ref().unwrap());
    assert!(kept == all && alone != all);
    assert!(matches!(aligner.align_speaker(&utterances, None, &AtomicBool::new(true)), Err(Error::Cancelled)));
}

#[test]
fn bad_input_gets_a_typed_error() {
    let (clip, aligner) = (Clip::first(), Aligner::new(&Model::load(&MODEL).unwrap()));
    let samples = whole_samples(&clip, 16_000);
    assert!(matches!(aligner.align(&samples[..0], 16_000, "a"), Err(Error::NoFrames)));
    assert!(matches!(aligner.align(&samples, 0, "a"), Err(Error::Audio(_))));
    assert!(matches!(aligner.align(&[f32::NAN; 8_000], 16_000, "a"), Err(Error::Audio(_))));
    assert!(matches!(aligner.align(&[0i16; 32_000], 16_000, "a"), Err(Error::Silent)));
    assert!(matches!(aligner.align(&samples, 16_000, &"photograph ".repeat(4)), Err(Error::Mismatch { words: 4, .. })));
    // No length of audio or of text is a special case.
    for len in [80, 200, 700, 2_000, 9_000] {
        for text in ["", "a", &clip.text(), &clip.text().repeat(50)] {
            match aligner.align(&samples[8_000..][..len], 16_000, text) {
                Ok(aligned) => assert!(times(&aligned).as_flattened().is_sorted()),
                Err(error) => {
                    assert!(matches!(error, Error::Mismatch { .. } | Error::Silent | Error::TooShort { .. }), "{error}")
                }
            }
        }
    }
}
