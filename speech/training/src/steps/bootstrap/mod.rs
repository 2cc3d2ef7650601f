//! Finds short segments, the *seeds*, in long recordings before there is a model, so that a corpus of nothing else can
//! have a flat start.
//!
//! Equal shares of a long recording are off by many words. But the transcript itself shows which of its phones are
//! vowels, and vowels are loud. That is enough for half a minute of audio, a *window*, to find roughly its place in the
//! transcript, and Baum-Welch does the rest if the model is too small to fit a wrong alignment (`sounds`). No window
//! relies on another, so music, announcements, unread text and changes of voice spoil only the windows that they lie in.
//!
//! The model is learnt on windows near the ends of recordings, whose places are least in doubt. It then places windows
//! from all over the corpus. Whether a window is in its place shows in its *gain*: the right words, in step with the
//! audio, predict it better than the same phones in any order do, and other words predict it worse.

mod chain;
mod sounds;
mod window;

use crate::data::Data;
use crate::error::{Error, Result};
use crate::segment::{Draw, Segment};
use crate::state::Local;
use chain::{PAUSE, Pass};
use primitives::{Matrix, Moments};
use rayon::prelude::*;
use senone_model::Parts;
use sounds::Sounds;
use speech_graph::Word;
use std::ops::Range;
use window::{Recording, WINDOW_FRAMES, Window};

/// The windows that the model is learnt on, and those that seeds are cut from: as much as monophones are trained on.
const LEARNING_WINDOWS: usize = 12;
const SEED_WINDOWS: usize = 32;
/// Seeds come from within so many windows, an hour, of an end. Farther in, the pace has moved a window out of reach.
const SEED_DISTANCE: usize = 120;
/// How far from its proportional place a window is sought, in states, of which a minute has about 900. Time goes with
/// it, so learning tries the near reach first.
const NEAR_REACH: usize = 1_000;
const FAR_REACH: usize = 5_000;
/// Read speech finds its place in about five passes, and noisy speech later.
const MOST_PASSES: usize = 20;
/// Learning ends when one window in three has been in its place for so many passes.
const SETTLING_PASSES: usize = 3;
/// The powers of the likelihoods. They are under 1 since steps overlap and features are correlated. Above 0.3, sounds
/// that are not learnt yet become clusters of the audio, whatever the transcript says.
const LEARNING_SHARPNESS: f64 = 0.22;
const SEED_SHARPNESS: f64 = 0.4;
/// A window that gains this much in a step is in its place. Read speech gains 0.25, and a wrong place less than 0.02.
const LEAST_GAIN: f32 = 0.05;
/// Smaller posteriors add nothing to the sums.
const LEAST_POSTERIOR: f32 = 1e-3;
/// With less than 15 s, a flat start has nothing to go on.
const LEAST_FRAMES: usize = 1_500;

/// The transcript of a segment as sounds, with a pause before and after each word. A sound is a family of phones.
fn sounds_of(data: &Data<'_>, model: &Parts, sound_of: &[usize], segment: &Segment) -> Vec<usize> {
    let mut sounds = vec![PAUSE];
    for word in Word::probably_said(&model.lexicon.words(data.words(segment))) {
        sounds.extend(word.pronunciations[0].phones.iter().map(|phone| sound_of[phone.index()]));
        sounds.push(PAUSE);
    }
    sounds
}

/// Which sounds are vowels, going by the transcripts of all processes.
fn vowels(data: &Data<'_>, transcripts: &[Vec<usize>], num_sounds: usize) -> Vec<bool> {
    let mut neighbours = Matrix::zeros(num_sounds, num_sounds);
    for pair in transcripts.iter().flat_map(|sounds| sounds.windows(2)) {
        if pair[0] != pair[1] && !pair.contains(&PAUSE) {
            neighbours[(pair[0], pair[1])] += 1.0;
            neighbours[(pair[1], pair[0])] += 1.0;
        }
    }
    data.job.cluster.sum(neighbours.as_mut_slice());
    let class = sounds::alternating_classes(&neighbours);
    // More words lack a consonant than lack a vowel.
    let mut votes = [0.0; 2];
    for word in transcripts.iter().flat_map(|sounds| sounds.split(|&sound| sound == PAUSE)) {
        for side in [false, true] {
            votes[usize::from(side)] += f64::from(word.iter().any(|&sound| class[sound] == side));
        }
    }
    data.job.cluster.sum(&mut votes);
    class.iter().map(|&side| side == (votes[1] > votes[0])).collect()
}

/// This process's share of the `count` windows of lowest rank. `rank` gets a window's distance from the nearer end of
/// its recording, in windows. Ties are broken at random.
fn choose<'a>(
    data: &Data<'_>,
    local: &Local,
    recordings: &'a [Recording<'a>],
    count: usize,
    rank: impl Fn(usize) -> usize,
) -> Vec<Window<'a>> {
    let mut candidates = Vec::<(f64, &Recording<'_>, Range<usize>)>::new();
    for recording in recordings {
        let frames = recording.whole.num_frames();
        let windows = frames.div_ceil(WINDOW_FRAMES);
        for index in 0..windows {
            let rank = rank(index.min(windows - 1 - index)) as f64 + recording.whole.draw(Draw::Frame(index as u32));
            candidates.push((rank, recording, index * frames / windows..(index + 1) * frames / windows));
        }
    }
    let mut ranks = data.job.cluster.join(candidates.iter().map(|it| it.0).collect());
    ranks.sort_by(f64::total_cmp);
    let limit = ranks.get(count).copied().unwrap_or(f64::INFINITY);
    candidates.retain(|it| it.0 < limit);
    candidates.into_par_iter().map(|(_, recording, frames)| Window::new(data, local, recording, frames)).collect()
}

fn passes(data: &Data<'_>, windows: &[Window<'_>], sounds: &Sounds, reach: usize) -> Result<Vec<Pass>> {
    let pass = |window: &Window<'_>| (!data.cancellation.is_requested()).then(|| window.pass(sounds, reach));
    let passes: Vec<_> = windows.par_iter().with_max_len(1).filter_map(pass).collect();
    data.cancellation.check().map(|()| passes)
}

fn is_in_place(pass: &Pass) -> bool {
    pass.gains.iter().sum::<f32>() > LEAST_GAIN * pass.gains.len() as f32
}

/// The moments of each sound under `passes`, over all processes.
fn accumulate<'a>(
    data: &Data<'_>,
    passes: impl Iterator<Item = (&'a Window<'a>, &'a Pass)>,
    num_sounds: usize,
    dim: usize,
) -> Vec<Moments> {
    let mut by_sound = vec![Moments::diagonal(dim); num_sounds];
    for (window, pass) in passes {
        for (step, posteriors) in window.steps.iter_rows().zip(pass.posteriors.iter_rows()) {
            for (moments, &posterior) in by_sound.iter_mut().zip(posteriors) {
                if posterior > LEAST_POSTERIOR {
                    moments.add(step, f64::from(posterior));
                }
            }
        }
    }
    data.job.cluster.sum_all(by_sound.iter_mut().map(Moments::values_mut));
    by_sound
}

/// Baum-Welch from loudness alone. `None` if the windows do not find their places.
fn learn(
    data: &Data<'_>,
    windows: &[Window<'_>],
    is_vowel: &[bool],
    dim: usize,
    reach: usize,
) -> Result<Option<Sounds>> {
    let cluster = data.job.cluster;
    let mut sounds = Sounds::by_loudness(is_vowel, dim);
    let mut settled_passes = 0;
    for _ in 0..MOST_PASSES {
        let found = passes(data, windows, &sounds, reach)?;
        let in_place = cluster.total(found.iter().filter(|pass| is_in_place(pass)).count());
        let is_settled = in_place > 0 && 3 * in_place >= cluster.total(windows.len());
        settled_passes = if is_settled { settled_passes + 1 } else { 0 };
        let trusted = windows.iter().zip(&found).filter(|(_, pass)| !is_settled || is_in_place(pass));
        let moments = accumulate(data, trusted, is_vowel.len(), dim);
        if settled_passes == SETTLING_PASSES {
            return Ok(Some(Sounds::estimate(&moments, SEED_SHARPNESS)));
        }
        sounds = Sounds::estimate(&moments, LEARNING_SHARPNESS);
    }
    Ok(None)
}

/// The seeds of each window that found its place.
fn seeds(data: &Data<'_>, model: &Parts, local: &Local, long: &[Segment]) -> Result<Vec<Vec<Segment>>> {
    let phones = model.transition_model.phones();
    let families = phones.by_family();
    let num_sounds = families.len() + 1;
    let mut sound_of = vec![PAUSE; phones.num_phones() + 1];
    for (sound, family) in (1..).zip(&families) {
        for phone in family {
            sound_of[phone.index()] = sound;
        }
    }
    let transcripts: Vec<_> = long.iter().map(|whole| sounds_of(data, model, &sound_of, whole)).collect();
    let recording = |(whole, sounds): (_, &Vec<_>)| Recording::new(whole, sounds, num_sounds);
    let mut recordings: Vec<_> = long.iter().zip(&transcripts).map(recording).collect();
    recordings.retain(|recording| !recording.whole.words.is_empty());
    let is_vowel = vowels(data, &transcripts, num_sounds);
    // Statics and deltas.
    let dim = 2 * model.front.static_dim;

    let near_ends = choose(data, local, &recordings, LEARNING_WINDOWS, |distance| distance);
    for reach in [NEAR_REACH, FAR_REACH] {
        if let Some(sounds) = learn(data, &near_ends, &is_vowel, dim, reach)? {
            let windows = choose(data, local, &recordings, SEED_WINDOWS, |distance| distance / SEED_DISTANCE);
            let found = passes(data, &windows, &sounds, FAR_REACH)?;
            let in_place = windows.iter().zip(&found).filter(|(_, pass)| is_in_place(pass));
            return Ok(in_place.map(|(window, pass)| window.seeds(pass)).collect());
        }
    }
    Ok(Vec::new())
}

/// Replaces the long segments of `local` with seeds.
pub(crate) fn find_seeds(data: &Data<'_>, model: &Parts, local: &mut Local) -> Result<()> {
    let (long, short): (Vec<_>, Vec<_>) = local.segments.drain(..).partition(Segment::is_long);
    local.segments = short;
    for mut of_window in seeds(data, model, local, &long)? {
        // Nothing is known yet of who speaks where, so each window is normalised by itself.
        local.add_speaker(data, &model.front, String::new(), &mut of_window);
        local.segments.append(&mut of_window);
    }
    if data.job.cluster.total(local.segments.iter().map(Segment::num_frames).sum()) < LEAST_FRAMES {
        return Err(Error::input(
            &data.corpus.path,
            "training could not match the long recordings to their transcripts, and has too few short ones to start \
             from; check that the transcripts belong to them, or add a few minutes of utterances shorter than 45 s",
        ));
    }
    Ok(())
}
