//! Copies of speech under other conditions.

use crate::signals::voice;
use frontend::augment::{Condition, Kind};

const RATE: u32 = 16_000;

fn conditions() -> impl Iterator<Item = (Kind, Condition)> {
    Kind::ALL.into_iter().flat_map(|kind| (0..6).map(move |seed| (kind, Condition::new(kind, seed))))
}

#[test]
fn a_sound_stays_where_the_speed_puts_it() {
    let mut click = vec![0.0; 19_800];
    click[9_900] = 20_000.0;
    for (kind, condition) in conditions() {
        let copy = condition.apply(&click, RATE, 0).unwrap();
        assert_eq!(copy.len() as f64, (click.len() as f64 / condition.speed()).round());
        let loudest = (0..copy.len()).max_by(|&a, &b| copy[a].abs().total_cmp(&copy[b].abs())).unwrap();
        // A telephone's filters delay by a fraction of a millisecond.
        assert!((loudest as f64 - 9_900.0 / condition.speed()).abs() <= 4.0, "{kind:?}: {loudest} in {condition:?}");
    }
}

#[test]
fn a_copy_is_changed_but_not_drowned_and_the_same_every_time() {
    let speech = voice(2.0, RATE);
    let power = |samples: &[f32]| samples.iter().map(|sample| sample * sample).sum::<f32>();
    for (kind, condition) in conditions() {
        let copy = condition.apply(&speech, RATE, 1).unwrap();
        assert_eq!(copy, condition.apply(&speech, RATE, 1).unwrap());
        let plain = frontend::resample(&speech, (f64::from(RATE) * condition.speed()).round() as u32, RATE).unwrap();
        let added: Vec<_> = copy.iter().zip(&plain).map(|(a, b)| a - b).collect();
        let decibels = 10.0 * (power(&plain) / power(&added)).log10();
        assert!((-12.0..35.0).contains(&decibels), "{kind:?}: {decibels} dB in {condition:?}");
    }
}

#[test]
fn silence_and_the_shortest_audio_give_finite_copies() {
    for (_, condition) in conditions() {
        for samples in [vec![], vec![1.0], vec![0.0; 500]] {
            assert!(condition.apply(&samples, 8_000, 0).unwrap().iter().all(|sample| sample.is_finite()));
        }
    }
}
