//! One utterance as an SVG picture, for a notebook or a paper: its waveform, words and phones, in rows like text.

use crate::{Interval, Utterance};
use frontend::{AudioSource, Span};
use std::ops::Range;

/// In pixels, as are the other lengths.
const WIDTH: f64 = 900.0;
const WAVE_HEIGHT: f64 = 56.0;
const WORD_HEIGHT: f64 = 24.0;
const PHONE_HEIGHT: f64 = 18.0;
const AXIS_HEIGHT: f64 = 28.0;
const ROW_HEIGHT: f64 = WAVE_HEIGHT + WORD_HEIGHT + PHONE_HEIGHT + AXIS_HEIGHT;
/// At this scale a phone of 60 ms has room for its name.
const MAX_ROW_SECONDS: f64 = 3.5;
/// A longer picture would bury whatever follows it in a notebook.
const MAX_ROWS: usize = 8;
const TICK_SECONDS: f64 = 0.5;
/// Enough for the outline of a waveform.
const WAVE_RATE: u32 = 8_000;
/// A letter's usual width, as a share of the font's size.
const LETTER_WIDTH: f64 = 0.6;

/// How a tier is drawn.
struct Tier {
    top: f64,
    height: f64,
    font_size: f64,
    fill: &'static str,
}

const WORDS: Tier = Tier { top: WAVE_HEIGHT, height: WORD_HEIGHT, font_size: 13.0, fill: "#dbe7fa" };
const PHONES: Tier = Tier { top: WAVE_HEIGHT + WORD_HEIGHT, height: PHONE_HEIGHT, font_size: 9.0, fill: "#f1f4f9" };
const FLAGGED_FILL: &str = "#f9d3cf";
const FLAGGED_INK: &str = "#b3261e";

fn escaped(text: &str) -> String {
    let printable = text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
    printable.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// The seconds that one row shows.
struct Row(Range<f64>);

impl Row {
    fn x(&self, time: f64) -> f64 {
        ((time - self.0.start) / (self.0.end - self.0.start)).clamp(0.0, 1.0) * WIDTH
    }

    fn interval(&self, interval: &Interval, tier: &Tier) -> String {
        let Tier { top, height, font_size, fill } = *tier;
        let left = self.x(interval.start);
        let width = (self.x(interval.end) - left).max(0.0);
        let fill = if interval.flag.is_some() { FLAGGED_FILL } else { fill };
        let label = escaped(&interval.label);
        let mut tip = format!("{label} {:.2} to {:.2} s", interval.start, interval.end);
        tip.extend(interval.confidence.map(|confidence| format!(", confidence {confidence:.2}")));
        tip.extend(interval.flag.as_ref().map(|flag| format!(", {}", escaped(flag))));
        let fitting_size = font_size.min(width / (LETTER_WIDTH * interval.label.chars().count().max(1) as f64));
        let middle = left + width / 2.0;
        let baseline = top + height / 2.0 + fitting_size / 3.0;
        // A word that was not heard has no room for its label.
        let is_squeezed = interval.flag.is_some() && fitting_size < PHONES.font_size;
        let remark = interval.flag.as_ref().filter(|_| is_squeezed).map_or(String::new(), |flag| {
            let flag = escaped(flag);
            format!(
                "<text x='{middle:.1}' y='{}' font-size='10' fill='{FLAGGED_INK}'>↑ {label} ({flag})</text>",
                ROW_HEIGHT - 3.0
            )
        });
        format!(
            "<g><title>{tip}</title>\
            <rect x='{left:.1}' y='{top}' width='{width:.1}' height='{height}' fill='{fill}' stroke='#8c99ad' stroke-width='0.6'/>\
            <text x='{middle:.1}' y='{baseline:.1}' font-size='{fitting_size:.1}' text-anchor='middle'>{label}</text>{remark}</g>\n"
        )
    }

    fn tier(&self, intervals: &[Interval], tier: &Tier) -> String {
        let is_shown = |interval: &&Interval| interval.start < self.0.end && interval.end > self.0.start;
        intervals.iter().filter(is_shown).map(|interval| self.interval(interval, tier)).collect()
    }

    fn axis(&self) -> String {
        let top = ROW_HEIGHT - AXIS_HEIGHT;
        let first = (self.0.start / TICK_SECONDS).ceil();
        let times = (0..=(MAX_ROW_SECONDS / TICK_SECONDS) as u32).map(|tick| (first + f64::from(tick)) * TICK_SECONDS);
        let tick = |time: f64| {
            let x = self.x(time);
            format!(
                "<path d='M{x:.1} {top}v11' stroke='#8c99ad'/>\
                <text x='{x:.1}' y='{top}' dx='3' dy='12' font-size='10' fill='#5d6878'>{time:.1} s</text>\n"
            )
        };
        times.filter(|&time| time < self.0.end).map(tick).collect()
    }
}

/// A stroke from the lowest to the highest of the samples in each pixel's column.
fn waveform(samples: &[f32], samples_in_row: usize, peak: f32) -> String {
    let y = |sample: f32| WAVE_HEIGHT / 2.0 * f64::from(1.0 - sample / peak);
    let mut path = String::new();
    for x in 0..WIDTH as usize {
        let edge = |x: usize| (x * samples_in_row / WIDTH as usize).min(samples.len());
        let column = &samples[edge(x)..edge(x + 1)];
        let top = y(column.iter().copied().fold(0.0, f32::max));
        let bottom = y(column.iter().copied().fold(0.0, f32::min));
        path += &format!("M{x} {top:.1}v{:.1}", bottom - top);
    }
    format!("<path d='{path}' stroke='#44546d'/>\n")
}

impl Utterance {
    /// An SVG picture of its first 28 seconds. Without `audio`, or if that cannot be read, there is no waveform.
    pub fn to_svg(&self, audio: Option<&AudioSource>) -> String {
        let seconds = (self.end - self.start).max(TICK_SECONDS);
        let shown = seconds.min(MAX_ROW_SECONDS * MAX_ROWS as f64);
        let rows = (shown / MAX_ROW_SECONDS).ceil() as usize;
        let row_seconds = shown / rows as f64;
        let span = Span { start: self.start, end: Some(self.start + shown), channel: self.channel };
        let samples = audio.and_then(|audio| frontend::read_samples(audio, span, WAVE_RATE).ok()).unwrap_or_default();
        let peak = samples.iter().fold(f32::MIN_POSITIVE, |peak, sample| peak.max(sample.abs()));
        let samples_in_row = (row_seconds * f64::from(WAVE_RATE)).ceil() as usize;
        let mut waves = samples.chunks(samples_in_row);

        let mut body = String::new();
        for number in 0..rows {
            let start = self.start + number as f64 * row_seconds;
            let row = Row(start..start + row_seconds);
            body += &format!("<g transform='translate(0 {})'>\n", number as f64 * ROW_HEIGHT);
            body.extend(waves.next().map(|samples| waveform(samples, samples_in_row, peak)));
            body.extend([row.tier(&self.words, &WORDS), row.tier(&self.phones, &PHONES), row.axis(), "</g>\n".into()]);
        }
        let mut height = rows as f64 * ROW_HEIGHT;
        if shown < seconds {
            body += &format!("<text y='{height}' dy='12' font-size='12'>and {:.0} s more</text>\n", seconds - shown);
            height += AXIS_HEIGHT;
        }
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' viewBox='0 0 {WIDTH} {height}' \
            font-family='sans-serif' fill='#1c2430'>\n<rect width='100%' height='100%' fill='#fff'/>\n{body}</svg>\n"
        )
    }
}
