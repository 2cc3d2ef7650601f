//! The same numbers as Kaldi's programs give.

use crate::features::moments;
use crate::signals::{assert_close, noisy, pcm16, pitch_settings, settings, voice, wav_bytes};
use frontend::{AudioSource, Cmvn, Expansion, Mfcc, MfccOptions, Pitch, PitchFrame, Span};
use primitives::Matrix;
use std::path::Path;
use std::{fs, process::Command};

/// Runs a program in `folder` and reads the matrix that it prints, if any.
fn kaldi(folder: &Path, command: &str) -> Matrix<f32> {
    let bin = std::env::var_os("KALDI_BIN").expect("KALDI_BIN names the folder of Kaldi's programs");
    let (program, arguments) = command.split_once(' ').unwrap();
    let output =
        Command::new(Path::new(&bin).join(program)).args(arguments.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let row = |line: &str| line.split_whitespace().filter_map(|word| word.parse().ok()).collect::<Vec<f32>>();
    Matrix::from_rows(&String::from_utf8(output.stdout).unwrap().lines().skip(1).map(row).collect::<Vec<_>>()).unwrap()
}

/// Leaves Kaldi's features in `feats.ark`, and returns ours.
fn both(folder: &Path, options: &MfccOptions) -> Matrix<f32> {
    let mut samples = noisy(options.sample_rate as usize + 123);
    samples[3000..6000].fill(0.0);
    fs::write(folder.join("a.wav"), wav_bytes(1, 16, 1, options.sample_rate, &pcm16(&samples))).unwrap();
    fs::write(folder.join("wav.scp"), "a a.wav\n").unwrap();
    fs::write(folder.join("mfcc.conf"), options.to_conf()).unwrap();
    kaldi(folder, "compute-mfcc-feats --config=mfcc.conf scp:wav.scp ark:feats.ark");
    Mfcc::new(options)
        .unwrap()
        .of_audio(&AudioSource::path(folder.join("a.wav")), &[Span::WHOLE])
        .unwrap()
        .features
        .remove(0)
}

#[test]
#[ignore = "needs Kaldi"]
fn mfccs_match_kaldi() {
    let folder = tempfile::tempdir().unwrap();
    for options in settings() {
        let ours = both(folder.path(), &options);
        assert_close(&ours, &kaldi(folder.path(), "copy-feats ark:feats.ark ark,t:-"), 1e-3, &options);
    }
}

#[test]
#[ignore = "needs Kaldi"]
fn cmvn_deltas_and_splicing_match_kaldi() {
    let folder = tempfile::tempdir().unwrap();
    let (statics, run) = (both(folder.path(), &MfccOptions::default()), |command: &str| kaldi(folder.path(), command));
    run("compute-cmvn-stats ark:feats.ark ark:cmvn.ark");
    for scaled in [false, true] {
        let mut ours = statics.clone();
        Cmvn::from_moments(&moments(&statics), scaled).apply(ours.as_mut_slice());
        assert_close(
            &ours,
            &run(&format!("apply-cmvn --norm-vars={scaled} ark:cmvn.ark ark:feats.ark ark,t:-")),
            1e-3,
            scaled,
        );
    }
    for (expansion, command) in [
        (Expansion::Deltas { order: 2, window: 2 }, "add-deltas"),
        (Expansion::Deltas { order: 3, window: 1 }, "add-deltas --delta-order=3 --delta-window=1"),
        (Expansion::Splice { left: 4, right: 4 }, "splice-feats"),
        (Expansion::Splice { left: 3, right: 1 }, "splice-feats --left-context=3 --right-context=1"),
    ] {
        assert_close(
            &expansion.apply(statics.view()),
            &run(&format!("{command} ark:feats.ark ark,t:-")),
            1e-3,
            command,
        );
    }
}

#[test]
#[ignore = "needs Kaldi"]
fn pitch_matches_kaldi() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (rate, options) in pitch_settings() {
        let mut samples = voice(2.517, rate);
        samples[rate as usize * 3 / 4..rate as usize].fill(0.0);
        fs::write(folder.join("a.wav"), wav_bytes(1, 16, 1, rate, &pcm16(&samples))).unwrap();
        fs::write(folder.join("wav.scp"), "a a.wav\n").unwrap();
        fs::write(folder.join("pitch.conf"), format!("{}--sample-frequency={rate}", options.tracker_conf())).unwrap();
        fs::write(folder.join("post.conf"), options.postprocess_conf()).unwrap();
        let pitch = Pitch::new(&options, rate).unwrap();

        kaldi(folder, "compute-kaldi-pitch-feats --config=pitch.conf scp:wav.scp ark:track.ark");
        let theirs = kaldi(folder, "copy-feats ark:track.ark ark,t:-");
        let theirs: Vec<_> = theirs.iter_rows().map(|row| PitchFrame { nccf: row[0], f0: row[1] }).collect();
        let ours = pitch.track(&samples);
        assert_eq!(ours.len(), theirs.len(), "{options:?}");
        // Many paths through a pause cost the same. Rounding chooses among them, and so where a syllable is entered.
        let mut near_misses = 0;
        for (t, (ours, theirs)) in ours.iter().zip(&theirs).enumerate() {
            let steps = ((ours.f0 / theirs.f0).ln() / options.delta_pitch.ln_1p()).abs();
            let is_voiced = theirs.nccf > 0.5;
            let is_close = if steps < 0.01 {
                (ours.nccf - theirs.nccf).abs() < 1e-3
            } else {
                steps < if is_voiced { 1.01 } else { 20.0 }
            };
            assert!(is_close, "frame {t}: {ours:?} is not {theirs:?}: {options:?}");
            near_misses += usize::from(is_voiced && steps >= 0.01);
        }
        assert!(near_misses <= 2, "{near_misses}: {options:?}");

        let processed = kaldi(folder, "process-kaldi-pitch-feats --config=post.conf ark:track.ark ark,t:-");
        assert_close(&pitch.features(&theirs), &processed, 1e-3, &options);
    }
}
