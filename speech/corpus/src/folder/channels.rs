//! Which channel of a recording each of its speakers is on, told from where the sound is while they speak.

use frontend::{AudioSource, Span};
use io_formats::textgrid::Interval;
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

/// Seconds over which power is measured: shorter than a turn, and longer than the delay between microphones.
const WINDOW: f64 = 0.1;
/// The audio is read until every speaker has had this many seconds.
const ENOUGH_SPEECH: f64 = 120.0;
/// A speaker must be labelled alone in this many windows for the sound in them to be taken for theirs.
const FEWEST_WINDOWS_ALONE: usize = 10;
/// A channel stands out if it has this many times the power of any other: 6 dB, more than a room's stereo image gives.
const DOMINANCE: f64 = 4.0;
/// A window with less than this share of the mean power, 20 dB down, is a pause.
const PAUSE_POWER: f64 = 0.01;
/// A channel has a voice of its own if it stands out in this share of the windows that are not pauses.
const VOICE_SHARE: f64 = 0.1;

/// The power of each channel in each window.
pub(super) struct Envelope {
    /// By channel, and then by window.
    powers: Vec<Vec<f64>>,
}

/// The sums that give the variance of a window, so that a constant offset is not sound.
#[derive(Clone, Default)]
struct Sums {
    count: usize,
    sum: f64,
    squares: f64,
}

/// When a speaker has said enough to be placed.
fn end_of_enough(labels: &[&Interval]) -> f64 {
    let mut missing = ENOUGH_SPEECH;
    for label in labels {
        if label.end - label.start >= missing {
            return label.start + missing;
        }
        missing -= label.end - label.start;
    }
    labels.last().map_or(0.0, |label| label.end)
}

fn dominant(powers: &[f64]) -> Option<usize> {
    let loudest = (0..powers.len()).max_by(|&a, &b| powers[a].total_cmp(&powers[b]))?;
    let stands_out = (0..powers.len()).all(|other| other == loudest || powers[loudest] > DOMINANCE * powers[other]);
    stands_out.then_some(loudest)
}

impl Envelope {
    /// `None` if the audio has one channel. Also if it cannot be read, which is reported when its features are computed.
    pub fn measure<'a>(audio: &Path, tiers: impl Iterator<Item = &'a [&'a Interval]>) -> Option<Self> {
        let source = AudioSource::path(audio);
        let info = frontend::probe(&source).ok().filter(|info| info.channels > 1)?;
        let end = Some(tiers.map(end_of_enough).fold(0.0, f64::max));
        let spans: Vec<_> =
            (0..info.channels).map(|channel| Span { start: 0.0, end, channel: Some(channel) }).collect();
        let window_samples = (WINDOW * f64::from(info.rate)).round() as usize;
        let mut powers = vec![Vec::new(); info.channels];
        let mut open_windows = vec![Sums::default(); info.channels];
        let mut add = |channel: usize, samples: &[f32], _| {
            let sums = &mut open_windows[channel];
            for sample in samples.iter().copied().map(f64::from) {
                sums.count += 1;
                sums.sum += sample;
                sums.squares += sample * sample;
                if sums.count == window_samples {
                    let Sums { count, sum, squares } = std::mem::take(sums);
                    powers[channel].push((squares - sum * sum / count as f64).max(0.0) / count as f64);
                }
            }
        };
        frontend::stream_spans(&source, &spans, info.rate, &mut add).ok()?;
        Some(Self { powers })
    }

    fn num_windows(&self) -> usize {
        self.powers[0].len()
    }

    fn windows(&self, label: &Interval) -> Range<usize> {
        let index = |seconds: f64| ((seconds / WINDOW).round() as usize).min(self.num_windows());
        index(label.start)..index(label.end)
    }

    fn mean_powers(&self, windows: &[usize]) -> Vec<f64> {
        let mean = |powers: &Vec<f64>| windows.iter().map(|&at| powers[at]).sum::<f64>() / windows.len().max(1) as f64;
        self.powers.iter().map(mean).collect()
    }

    /// The channels that have a voice of their own in `windows`.
    fn voices(&self, windows: &[usize]) -> BTreeSet<usize> {
        let pause = PAUSE_POWER * self.mean_powers(windows).into_iter().fold(0.0, f64::max);
        let mut wins = vec![0usize; self.powers.len()];
        let mut sounding = 0usize;
        for &window in windows {
            let powers = self.mean_powers(&[window]);
            if powers.iter().any(|&power| power > pause) {
                sounding += 1;
                if let Some(channel) = dominant(&powers) {
                    wins[channel] += 1;
                }
            }
        }
        (0..wins.len()).filter(|&channel| wins[channel] as f64 > VOICE_SHARE * sounding as f64).collect()
    }

    /// Whether most of `labels` have voices on several channels.
    pub fn has_several_voices(&self, labels: &[&Interval]) -> bool {
        let measured = labels.iter().map(|label| self.windows(label)).filter(|windows| !windows.is_empty());
        let voices: Vec<_> = measured.map(|windows| self.voices(&Vec::from_iter(windows)).len()).collect();
        2 * voices.iter().filter(|&&count| count > 1).count() > voices.len()
    }

    /// The channel of each speaker, who is given by their labels; `None` is the mix.
    ///
    /// A speaker gets the channel that stands out while they alone are labelled. Those who never are get the voices
    /// that are left, in order, if there are as many.
    pub fn channels_of(&self, speakers: &[&[&Interval]]) -> Vec<Option<usize>> {
        let windows_of = |labels: &&[&Interval]| labels.iter().flat_map(|label| self.windows(label)).collect();
        let windows: Vec<Vec<usize>> = speakers.iter().map(windows_of).collect();
        let mut labelled = vec![0usize; self.num_windows()];
        windows.iter().flatten().for_each(|&window| labelled[window] += 1);

        let mut channels = vec![None; speakers.len()];
        let mut never_alone = Vec::new();
        for (speaker, own) in windows.iter().enumerate() {
            let alone: Vec<_> = own.iter().copied().filter(|&window| labelled[window] == 1).collect();
            if alone.len() >= FEWEST_WINDOWS_ALONE || alone.len() == own.len() {
                channels[speaker] = dominant(&self.mean_powers(&alone));
            } else {
                never_alone.push(speaker);
            }
        }

        let shared: Vec<_> = never_alone.iter().flat_map(|&speaker| &windows[speaker]).copied().collect();
        let mut voices = self.voices(&shared);
        voices.retain(|&voice| !channels.contains(&Some(voice)));
        if voices.len() == never_alone.len() {
            for (speaker, voice) in never_alone.into_iter().zip(voices) {
                channels[speaker] = Some(voice);
            }
        }
        channels
    }
}
