//! Models with pitch: trained here, and as Kaldi and each generation of MFA keep them.

use crate::{Clip, MOST_WORD_ERRORS, Work, number, share_within, word_times};
use acoustic::interop::{self, OpenOptions};
use acoustic::model::PitchOptions;
use acoustic::{FrontEnd, Model};
use std::fs;
use std::sync::LazyLock;

/// The file of a model of the demo corpus.
static TRAINED: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let work = Work::new();
    work.run("train @train --lexicon @lexicon.txt --pitch -o pitch.senone").expect(0);
    fs::read(work.path("pitch.senone")).unwrap()
});

fn with_model() -> Work {
    let work = Work::new();
    work.write("pitch.senone", &*TRAINED);
    work
}

fn front(work: &Work, name: &str) -> FrontEnd {
    let options = OpenOptions { wordless: true, ..OpenOptions::default() };
    interop::open(&work.path(name), &options).unwrap().0.front.clone()
}

#[test]
fn a_model_with_pitch_recognises_and_aligns_a_long_recording() {
    let work = with_model();
    assert!(work.run("info pitch.senone").expect(0).stdout.contains("13 MFCCs and 3 of pitch"));
    work.run("decode @test -m pitch.senone --lm @lm.arpa -o heard").expect(0);
    assert!(number(&work.run("wer @test.txt heard/text --json").expect(0).json()["wer"]) < MOST_WORD_ERRORS);

    let mut samples = Vec::new();
    let mut text = String::new();
    let mut expected = Vec::new();
    for clip in Clip::all().step_by(3).take(30) {
        let start = samples.len() as f64 / 16e3;
        expected.extend(clip.true_words().iter().map(|times| times.map(|time| start + time)));
        samples.extend(clip.samples(16_000));
        samples.extend([0.0; 8000]);
        text += &(clip.text() + "\n");
    }
    assert!(samples.len() > 70 * 16_000, "it is tracked in sections");
    work.wav("long/all.wav", 16_000, &samples);
    work.write("long/all.txt", text);
    work.run("align long -m pitch.senone --format json -o out").expect(0);
    let share = share_within(0.05, &word_times(&work.json("out/all.json")), &expected);
    assert!(share > 0.9, "{share}");
}

#[test]
fn pitch_survives_the_model_file_and_both_exports() {
    let work = with_model();
    let own = Model::from_bytes(&TRAINED).unwrap().front.clone();
    assert_eq!((own.static_dim, own.unnormalised_dims), (16, 3));
    work.run("export pitch.senone -o exp").expect(0);
    work.run("export pitch.senone --format mfa -o mfa.zip").expect(0);
    for name in ["exp", "mfa.zip"] {
        let read = front(&work, name);
        assert_eq!((&read.pitch, read.unnormalised_dims), (&own.pitch, 3), "{name}");
    }
    work.run("export MODEL -o exp").expect(0);
    assert!(!work.path("exp/pitch.conf").exists());
}

#[test]
fn a_kaldi_model_finds_its_pitch_settings() {
    let work = with_model();
    work.run("export pitch.senone -o exp").expect(0);
    work.write("exp/cmvn_opts", "");
    for name in ["pitch.conf", "pitch_postprocess.conf"] {
        fs::remove_file(work.path("exp").join(name)).unwrap();
    }
    work.run("features @test/awb3 -m exp -o none.ark").fails_with(1, "put its pitch.conf");

    work.write("exp/conf/pitch.conf", "--sample-frequency=16000\n--max-f0=500\n");
    let expected = Some(PitchOptions { max_f0: 500.0, ..PitchOptions::default() });
    assert_eq!((front(&work, "exp").pitch, front(&work, "exp").unnormalised_dims), (expected.clone(), 0));
    fs::rename(work.path("exp/mfcc.conf"), work.path("exp/conf/mfcc.conf")).unwrap();
    assert_eq!(front(&work, "exp").pitch, expected);
    work.run("export exp --format mfa -o mfa.zip").fails_with(1, "MFA cannot make");

    fs::rename(work.path("exp/conf"), work.path("conf")).unwrap();
    let features = "features @test/awb3 -m exp --mfcc-config conf/mfcc.conf";
    assert!(work.run(&format!("{features} --raw -o raw.ark")).expect(0).stdout.contains("of 16 values"));
    work.run(&format!("{features} -o conf/pitch.conf")).fails_with(2, "pitch.conf");
    work.write("conf/pitch_postprocess.conf", "--add-raw-log-pitch\n");
    work.run(&format!("{features} -o none.ark")).fails_with(1, "gives 17 values a frame with pitch");

    // A recipe's pitch.conf means nothing to its models without pitch.
    work.run("export MODEL -o plain").expect(0);
    work.run("features @test/awb3 -m plain --mfcc-config conf/mfcc.conf -o plain.ark").expect(0);
}

#[test]
fn each_generation_of_mfa_gets_the_columns_that_it_trained_on() {
    let work = with_model();
    work.run("export pitch.senone -o exp").expect(0);
    for (from, to) in
        [("final.mdl", "final.mdl"), ("tree", "tree"), ("final.mat", "lda.mat"), ("phones.txt", "phones.txt")]
    {
        work.write(&format!("mfa/{to}"), fs::read(work.path("exp").join(from)).unwrap());
    }
    // The model takes 16 values, so more MFCCs stand for fewer columns of pitch.
    for (features, columns, unnormalised) in [
        (r#""use_pitch": true, "max_f0": 500"#, [true, true, true, false], 0),
        (r#""use_pitch": true, "use_voicing": false"#, [true, true, true, false], 3),
        (r#""use_pitch": true, "use_voicing": true, "num_coefficients": 14"#, [true, true, false, false], 2),
        (r#""use_pitch": true, "use_voicing": false, "num_coefficients": 14"#, [false, true, true, false], 2),
        (r#""use_pitch": true, "use_voicing": false, "num_coefficients": 15"#, [false, true, false, false], 1),
        (r#""use_pitch": false, "use_voicing": true, "num_coefficients": 15"#, [true, false, false, false], 1),
    ] {
        work.write(
            "mfa/meta.json",
            format!(r#"{{"version": "2.1.0", "features": {{"snip_edges": false, {features}}}}}"#),
        );
        let front = front(&work, "mfa");
        let pitch = front.pitch.unwrap();
        let found =
            [pitch.add_pov_feature, pitch.add_normalized_log_pitch, pitch.add_delta_pitch, pitch.add_raw_log_pitch];
        assert_eq!((found, front.unnormalised_dims), (columns, unnormalised), "{features}");
        assert_eq!((pitch.max_f0, pitch.snip_edges), (if features.contains("max_f0") { 500.0 } else { 800.0 }, false));
    }
    work.write("mfa/meta.json", r#"{"version": "3.0.0", "features": {"use_pitch": false}}"#);
    work.run("info mfa").fails_with(1, "states 13 MFCCs and no pitch");
}

#[test]
fn features_are_written_with_pitch_and_it_is_never_passed_over() {
    let work = with_model();
    assert!(work.run("features @test/awb3 --pitch -o all.ark").expect(0).stdout.contains("of 16 values"));
    work.write("conf/mfcc.conf", "--num-ceps=10\n");
    work.write("conf/pitch.conf", "--add-delta-pitch=false\n");
    let written = work.run("features @test/awb3 --pitch --mfcc-config conf/mfcc.conf -o some.ark").expect(0);
    assert!(written.stdout.contains("of 12 values"));

    work.run("train @test --from MODEL --pitch -o next").fails_with(1, "no pitch");
    work.write("data/text", fs::read(crate::demo("test.txt")).unwrap());
    work.run("features @test -o ark,scp:feats.ark,data/feats.scp").expect(0);
    work.run("train data --lexicon @lexicon.txt --pitch -o next").fails_with(1, "ready-made features");
}
