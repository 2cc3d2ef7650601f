//! The few shapes of SVG that a picture needs, and scales to place them by.

use crate::summary::rounded;
use std::ops::Range;

/// Okabe and Ito's colours, which stay apart for the colour-blind.
const COLOURS: [&str; 8] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a800", "#444444"];
/// Further states step round the hues by the golden angle, in degrees, so that no two meet.
const HUE_STEP: f64 = 137.5;
pub const GREY: &str = "#888888";
/// About the width of a letter, in pixels.
pub const LETTER: f64 = 7.0;

pub fn colour(state: usize) -> String {
    COLOURS
        .get(state)
        .map_or_else(|| format!("hsl({:.0},60%,45%)", state as f64 * HUE_STEP % 360.0), |own| (*own).into())
}

/// At most so many letters of a text.
pub fn shortened(text: &str, letters: usize) -> String {
    if text.chars().count() <= letters {
        text.into()
    } else {
        text.chars().take(letters.saturating_sub(1)).chain(['…']).collect()
    }
}

/// Maps values to pixels.
#[derive(Clone)]
pub struct Scale {
    pub values: Range<f64>,
    pub pixels: Range<f64>,
}

impl Scale {
    /// A scale that holds all `values`, with a margin. NaN is passed over.
    pub fn around(values: impl Iterator<Item = f64> + Clone, pixels: Range<f64>) -> Self {
        const MARGIN: f64 = 0.06;
        let low = values.clone().fold(f64::INFINITY, f64::min);
        let high = values.fold(f64::NEG_INFINITY, f64::max);
        let (low, high) = if low <= high { (low, high) } else { (0.0, 0.0) };
        let margin = if low < high { MARGIN * (high - low) } else { MARGIN * low.abs().max(1.0) };
        Self { values: low - margin..high + margin, pixels }
    }

    pub fn at(&self, value: f64) -> f64 {
        let share = (value - self.values.start) / (self.values.end - self.values.start);
        self.pixels.start + share * (self.pixels.end - self.pixels.start)
    }

    /// At most about `most` round values, 1, 2 or 5 times a power of ten apart, each with its text.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let least = (self.values.end - self.values.start) / most as f64;
        let power = 10f64.powf(least.log10().floor());
        let step =
            [1.0, 2.0, 5.0].map(|times| times * power).into_iter().find(|&step| step >= least).unwrap_or(10.0 * power);
        let first = (self.values.start / step).ceil();
        let values = (0..=most).map(|index| (first + index as f64) * step).filter(|value| *value <= self.values.end);
        // `rounded` shows three digits of its unit, and a step has one.
        values.map(|value| (value, rounded(value, 100.0 * step))).collect()
    }
}

/// The elements of a picture.
#[derive(Default)]
pub struct Canvas(String);

impl Canvas {
    /// `anchor` is `start`, `middle` or `end`. The text stays text, whatever it holds.
    pub fn text(&mut self, x: f64, y: f64, anchor: &str, text: &str) {
        let is_forbidden = |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(is_forbidden, " ");
        self.0 += &format!("<text x=\"{x:.1}\" y=\"{y:.1}\" text-anchor=\"{anchor}\">{text}</text>\n");
    }

    /// Draws the outline `path`, unless it is empty.
    pub fn stroke(&mut self, path: &str, colour: &str, width: f64, opacity: f64) {
        if !path.is_empty() {
            let style =
                format!("fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width}\" stroke-opacity=\"{opacity}\"");
            self.0 += &format!("<path d=\"{path}\" {style}/>\n");
        }
    }

    /// Fills `path`, unless it is empty.
    pub fn fill(&mut self, path: &str, colour: &str, opacity: f64) {
        if !path.is_empty() {
            self.0 += &format!("<path d=\"{path}\" fill=\"{colour}\" fill-opacity=\"{opacity}\"/>\n");
        }
    }

    pub fn finish(self, width: f64, height: f64) -> String {
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
             font-family=\"sans-serif\" font-size=\"12\" stroke-linecap=\"round\" stroke-linejoin=\"round\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>\n",
            self.0
        )
    }
}

/// The path of a rectangle.
pub fn rectangle(x: Range<f64>, y: Range<f64>) -> String {
    format!("M{:.1} {:.1}H{:.1}V{:.1}H{:.1}Z", x.start, y.start, x.end, y.end, x.start)
}

/// The path of an upright line, which is a dot if it has no length.
pub fn upright(x: f64, y: Range<f64>) -> String {
    format!("M{x:.1} {:.1}V{:.1}", y.start, y.end)
}

/// The path of a level line.
pub fn level(x: Range<f64>, y: f64) -> String {
    format!("M{:.1} {y:.1}H{:.1}", x.start, x.end)
}
