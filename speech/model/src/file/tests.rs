use super::options::{Options, StoredSettings, Value};
use super::records::Features;
use super::sections::Kind;
use super::*;
use crate::testing::{KINDS_OF_COVARIANCE, random_model};
use crate::{AdaptationStyle, Pruning, Settings, TrainingRecord};

fn model() -> Model {
    random_model(KINDS_OF_COVARIANCE[0], 0)
}

/// `model`'s file with one section added or replaced, read again.
fn reread_with(model: &Model, kind: Kind, value: &impl serde::Serialize) -> Result<Model, FileError> {
    let mut sections = version_2::write(model, version_2::Form::Exact);
    sections.put(kind, value);
    read(&sections.to_bytes(&ENVELOPE))
}

#[track_caller]
fn assert_says_to_upgrade(read: Result<Model, FileError>, cause: &str) {
    let message = read.unwrap_err().to_string();
    assert!(message.contains("upgrade Senone") && message.contains(cause), "{message}");
}

#[test]
fn every_part_survives() {
    let record = TrainingRecord { hours: 1.5, speakers: 3, ..TrainingRecord::default() }.with_option("until", "sat");
    for covariance in KINDS_OF_COVARIANCE {
        let model = random_model(covariance, 1).with_history(vec![TrainingRecord::default(), record.clone()]);
        assert_eq!(format!("{:?}", read(&model.to_bytes()).unwrap()), format!("{model:?}"));
    }
}

#[test]
fn a_compact_file_moves_each_gaussian_by_at_most_half_a_step() {
    let model = model();
    let back = read(&model.to_compact_bytes()).unwrap();
    assert_eq!((back.lexicon_digest(), back.hmm_digest()), (model.lexicon_digest(), model.hmm_digest()));
    let means = |model: &Model| model.mixtures.iter().flat_map(|it| it.means().as_slice().to_vec()).collect::<Vec<_>>();
    let log_variances = |model: &Model| -> Vec<_> {
        model.mixtures.iter().flat_map(|it| it.variances().as_slice().to_vec()).map(f32::ln).collect()
    };
    for (exact, rounded) in [(means(&model), means(&back)), (log_variances(&model), log_variances(&back))] {
        let range = exact.iter().copied().fold(f32::MIN, f32::max) - exact.iter().copied().fold(f32::MAX, f32::min);
        assert_eq!(exact.len(), rounded.len());
        assert!(exact.iter().zip(&rounded).all(|(a, b)| (a - b).abs() <= range / 509.0));
    }
}

#[test]
fn every_setting_survives() {
    let pruning = |beam: f32| Pruning { beam, max_active: beam as usize };
    let mut custom = Settings::senone();
    custom.alignment_beam = 1.1;
    custom.first_alignment_beam = Some(2.2);
    custom.recognition = pruning(f32::INFINITY);
    custom.first_recognition = pruning(4.4);
    custom.adapted_recognition = pruning(5.5);
    custom.look_ahead = 6.6;
    custom.word_penalty = -7.7;
    custom.lenience = 7.5;
    custom.quantise_scores = false;
    custom.adaptation = AdaptationStyle::SinglePass;
    custom.guess_pronunciations = false;
    custom.channel = Some(8);
    custom.language = Some("Nine".into());
    for settings in [Settings::senone(), Settings::kaldi(), Settings::mfa(), custom] {
        let model = model().with_settings(settings.clone()).unwrap();
        assert_eq!(read(&model.to_bytes()).unwrap().settings(), &settings);
    }
}

#[test]
fn settings_that_a_file_lacks_come_from_its_preset_and_unknown_ones_are_passed_over() {
    for preset in [Settings::senone(), Settings::kaldi(), Settings::mfa()] {
        let settings = Settings { word_penalty: 9.0, ..preset };
        let mut stored = StoredSettings::new(&settings);
        stored.options.retain(|(name, _)| name == "word penalty");
        stored.options.push(("lattice beam".into(), Value::Number(6.0)));
        assert_eq!(reread_with(&model(), version_2::SETTINGS, &stored).unwrap().settings(), &settings);
    }
}

#[test]
fn settings_out_of_range_are_refused() {
    let faults = [
        ("alignment beam", Value::Number(f64::NAN)),
        ("alignment beam", Value::Unset),
        ("first recognition beam", Value::Number(0.0)),
        ("recognition max active", Value::Count(0)),
        ("word penalty", Value::Number(1e30)),
    ];
    for (name, value) in faults {
        let stored = StoredSettings { preset: "senone".into(), options: vec![(name.into(), value)] };
        assert!(matches!(reread_with(&model(), version_2::SETTINGS, &stored), Err(FileError::Invalid(_))), "{name}");
    }
}

#[test]
fn a_newer_file_opens_unless_it_needs_what_this_release_lacks() {
    let model = model();
    let extra = |essential| reread_with(&model, Kind { name: "pitch", essential }, &[1, 2, 3]);
    let newer = extra(false).unwrap();
    assert!(Model::new(newer.clone().into_parts()).unwrap().to_bytes() == model.to_bytes());
    let changed = newer.with_parts(random_model(KINDS_OF_COVARIANCE[1], 1).into_parts()).unwrap();
    let kept = version_2::write(&changed, version_2::Form::Exact).required(Kind { name: "pitch", essential: false });
    assert_eq!(kept, Ok([1, 2, 3]));
    assert_says_to_upgrade(extra(true), "pitch");

    let with_option = |name: &str, value| {
        let options: Options = vec![(name.into(), value)];
        reread_with(&model, version_2::FEATURES, &(Features::new(&model.front), options))
    };
    assert_says_to_upgrade(with_option("warp", Value::Number(1.1)), "warp");
    assert_says_to_upgrade(with_option("normalisation", Value::Choice("median".into())), "median");

    let next = Envelope { version: Model::FORMAT_VERSION + 1, ..ENVELOPE };
    assert_says_to_upgrade(read(&next.seal(&"any layout")), "version 3");
}

#[test]
fn any_damage_is_noticed_and_not_blamed_on_the_release() {
    let version_field = 8..12;
    let bytes = random_model(KINDS_OF_COVARIANCE[1], 2).to_bytes();
    let check = |damaged: &[u8]| {
        let fault = read(damaged).map(drop).unwrap_err();
        assert!(matches!(fault, FileError::Damaged { .. } | FileError::Foreign), "{fault}");
        assert!(!fault.to_string().contains("upgrade"));
    };
    for at in 0..bytes.len() {
        check(&bytes[..at]);
        if !version_field.contains(&at) {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << (at % 8);
            check(&flipped);
        }
    }
    check(&[&bytes[..], &[0]].concat());
    for version in [0u32, 1] {
        let mut relabelled = bytes.clone();
        relabelled[version_field.clone()].copy_from_slice(&version.to_le_bytes());
        check(&relabelled);
    }
}

#[test]
fn an_envelope_tells_older_from_newer() {
    let envelope = |version| Envelope { magic: *b"anything", version };
    let open = |version| envelope(2).open::<u8>(&envelope(version).seal(&7u8));
    assert_eq!(open(1), Err(FileError::Obsolete { version: 1 }));
    assert_eq!(open(2), Ok(7));
    assert_eq!(open(3), Err(FileError::Newer("format version 3".into())));
}
