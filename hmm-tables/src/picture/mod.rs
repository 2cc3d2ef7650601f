//! A picture of a table, coloured by state: a panel for each column, with the sequences end to end. The rows of a plain
//! mixture have no order, so its first two columns are drawn against each other instead.
//!
//! Frames that fall on one pixel are drawn once, so the file is small however long the data.

mod canvas;

use crate::{Dataset, Distribution, Model, Result};
use canvas::{Canvas, GREY, LETTER, Scale, colour, level, rectangle, shortened, upright};
use primitives::Matrix;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

// In pixels.
const WIDTH: f64 = 1000.0;
const ACROSS: Range<f64> = 84.0..WIDTH - 36.0;
const LINE: f64 = 18.0;
const PANEL: f64 = 170.0;
const STRIP: f64 = 60.0;
const SCATTER: f64 = 520.0;

const MAX_PANELS: usize = 8;
const MAX_STATES_NAMED: usize = 24;
const MAX_SYMBOLS_NAMED: usize = 12;
/// Letters of a name beside an axis, and of one in the legend or above a panel.
const AXIS_LETTERS: usize = 11;
const NAME_LETTERS: usize = 40;
/// With more frames than pixels, a line from frame to frame and a mark for each stay's mean would only blot the panel.
const MAX_JOINED_FRAMES: usize = (ACROSS.end - ACROSS.start) as usize * 2;
/// More sequences than this are not told apart.
const MAX_SEQUENCES_MARKED: usize = 200;

pub struct Picture<'a> {
    model: &'a Model,
    data: &'a Dataset,
    /// Symbols are numbered as the model's.
    frames: Cow<'a, Matrix<f64>>,
    states: &'a [u32],
    chances: Option<&'a Matrix<f64>>,
    time: Scale,
    /// The runs of frames that share a pixel.
    bins: Vec<Range<usize>>,
    canvas: Canvas,
    /// Where the next part goes.
    top: f64,
}

impl<'a> Picture<'a> {
    pub fn new(
        model: &'a Model,
        data: &'a Dataset,
        states: &'a [u32],
        chances: Option<&'a Matrix<f64>>,
    ) -> Result<Self> {
        let frames = data.numbers(model.dim(), model.hmm.alphabets())?;
        let count = frames.rows();
        let pixels = count.min((ACROSS.end - ACROSS.start) as usize);
        let bins = (0..pixels).map(|bin| bin * count / pixels..(bin + 1) * count / pixels).collect();
        let time = Scale { values: 0.0..count as f64, pixels: ACROSS };
        Ok(Self { model, data, frames, states, chances, time, bins, canvas: Canvas::default(), top: LINE })
    }

    pub fn draw(mut self) -> String {
        self.heading();
        if self.model.is_mixture && self.frames.cols() > 1 {
            self.scatter();
        } else {
            self.sequence_names();
            let marginals = self.model.marginals();
            for column in 0..self.frames.cols().min(MAX_PANELS) {
                self.panel(column, &marginals);
            }
            if let Some(chances) = self.chances {
                self.strip(chances);
            }
            self.time_axis();
        }
        self.canvas.finish(WIDTH, self.top + LINE / 2.0)
    }

    fn num_states(&self) -> usize {
        self.model.names.len()
    }

    fn next_line(&mut self) -> f64 {
        self.top += LINE;
        self.top - LINE / 3.0
    }

    fn span(&self, frames: &Range<usize>) -> Range<f64> {
        self.time.at(frames.start as f64)..self.time.at(frames.end as f64)
    }

    /// The source, the model, and each state's colour and share.
    fn heading(&mut self) {
        let source = std::path::Path::new(&self.data.source).file_name().unwrap_or("sample".as_ref());
        let title = format!("{}: {}", source.display(), self.model.describe());
        self.canvas.text(ACROSS.start, self.top, "start", &shortened(&title, (WIDTH / LETTER) as usize));
        self.top += LINE / 3.0;
        let mut counts = vec![0usize; self.num_states()];
        self.states.iter().for_each(|&state| counts[state as usize] += 1);
        let mut x = ACROSS.start;
        let mut y = self.next_line();
        for (state, name) in self.model.names.iter().enumerate().take(MAX_STATES_NAMED) {
            let name = name.as_ref().map_or(format!("state {state}"), |name| shortened(name, NAME_LETTERS));
            let label = format!("{name} ({:.0}%)", 100.0 * counts[state] as f64 / self.states.len() as f64);
            let width = 2.0 * LINE + LETTER * label.chars().count() as f64;
            if x + width > WIDTH {
                x = ACROSS.start;
                y = self.next_line();
            }
            self.canvas.fill(&rectangle(x..x + 11.0, y - 10.0..y + 1.0), &colour(state), 1.0);
            self.canvas.text(x + LINE, y, "start", &label);
            x += width;
        }
        self.top += LINE / 3.0;
    }

    /// The frames of each sequence, if there are several and not too many.
    fn sequences(&self) -> Vec<Range<usize>> {
        let bounds = self.data.bounds();
        let is_marked = (2..=MAX_SEQUENCES_MARKED).contains(&bounds.len());
        (0..bounds.len()).filter(|_| is_marked).map(|sequence| bounds.range(sequence)).collect()
    }

    fn sequence_names(&mut self) {
        let sequences = self.sequences();
        let y = if sequences.is_empty() { return } else { self.next_line() };
        for (frames, id) in sequences.iter().zip(&self.data.ids) {
            let span = self.span(frames);
            if LETTER * id.chars().count() as f64 <= span.end - span.start {
                self.canvas.text(span.start.midpoint(span.end), y, "middle", id);
            }
        }
    }

    /// Makes room for a titled panel, and returns its pixels from bottom to top.
    fn open_panel(&mut self, title: &str, height: f64) -> Range<f64> {
        let y = self.next_line();
        self.canvas.text(ACROSS.start, y, "start", &shortened(title, NAME_LETTERS));
        self.top += height + LINE / 3.0;
        self.top - LINE / 3.0..self.top - LINE / 3.0 - height
    }

    /// Frames a panel, and divides it between the sequences.
    fn close_panel(&mut self, pixels: Range<f64>) {
        self.canvas.stroke(&rectangle(ACROSS, pixels.clone()), GREY, 1.0, 1.0);
        let borders = self.sequences().into_iter().skip(1).map(|own| upright(self.span(&own).start, pixels.clone()));
        self.canvas.stroke(&borders.collect::<String>(), "black", 1.0, 0.6);
    }

    /// The scale of a column over some pixels, and its ticks.
    fn scale(&self, column: usize, pixels: Range<f64>, most_ticks: usize) -> (Scale, Vec<(f64, String)>) {
        match self.model.hmm.alphabets().get(column).filter(|symbols| !symbols.is_empty()) {
            Some(symbols) => {
                let named = symbols.iter().enumerate().step_by(symbols.len().div_ceil(MAX_SYMBOLS_NAMED));
                let ticks = named.map(|(code, symbol)| (code as f64, shortened(symbol, AXIS_LETTERS))).collect();
                (Scale { values: -0.5..symbols.len() as f64 - 0.5, pixels }, ticks)
            }
            None => {
                let scale = Scale::around(self.frames.iter_rows().map(|row| row[column]), pixels);
                let ticks = scale.ticks(most_ticks);
                (scale, ticks)
            }
        }
    }

    /// Opens a panel whose height shows a column.
    fn value_axis(&mut self, column: usize, height: f64) -> Scale {
        let pixels = self.open_panel(&self.model.column_names()[column], height);
        let (scale, ticks) = self.scale(column, pixels, (height / (1.5 * LINE)) as usize);
        for (value, text) in &ticks {
            self.canvas.text(ACROSS.start - LETTER, scale.at(*value) + 4.0, "end", text);
        }
        self.canvas.stroke(
            &ticks.iter().map(|(value, _)| level(ACROSS, scale.at(*value))).collect::<String>(),
            GREY,
            1.0,
            0.2,
        );
        scale
    }

    /// Draws a dot at each place, in its state's colour.
    fn dots(&mut self, places: impl Iterator<Item = (u32, [f64; 2])>) {
        let observed = places.filter(|(_, place)| !place[0].is_nan() && !place[1].is_nan());
        let is_sparse = self.states.len() <= MAX_JOINED_FRAMES;
        let (size, grid) = if is_sparse { (4.5, 0.1) } else { (2.5, 2.0) };
        // The first frame in a spot keeps it, or the last state would be painted over all the others.
        let mut spots = BTreeMap::new();
        for (state, place) in observed {
            spots.entry(place.map(|pixel| (pixel / grid).round() as i32)).or_insert(state);
        }
        let mut paths = vec![String::new(); self.num_states()];
        for (spot, state) in spots {
            let [x, y] = spot.map(|index| f64::from(index) * grid);
            paths[state as usize] += &upright(x, y..y);
        }
        paths.iter().enumerate().for_each(|(state, path)| self.canvas.stroke(path, &colour(state), size, 0.85));
    }

    /// The stays in each state, as the pixels show them: each goes to the state that has most of its frames.
    fn stays(&self) -> Vec<(usize, Range<usize>)> {
        let mut stays: Vec<(usize, Range<usize>)> = Vec::new();
        for bin in &self.bins {
            let mut states = self.states[bin.clone()].to_vec();
            states.sort_unstable();
            let state = states.chunk_by(|a, b| a == b).max_by_key(|run| run.len()).map_or(0, |run| run[0] as usize);
            match stays.last_mut() {
                Some((last, frames)) if *last == state => frames.end = bin.end,
                _ => stays.push((state, bin.clone())),
            }
        }
        stays
    }

    fn panel(&mut self, column: usize, marginals: &[Vec<Distribution>]) {
        let scale = self.value_axis(column, PANEL);
        let is_joined = self.states.len() <= MAX_JOINED_FRAMES && !self.model.is_mixture;
        // Between two symbols or two angles, a line would mean nothing.
        let is_quantity = marginals[0][column].variance().is_some();
        let mut bands = vec![String::new(); self.num_states()];
        let mut means = bands.clone();
        for (state, frames) in self.stays().into_iter().filter(|_| !self.model.is_mixture) {
            bands[state] += &rectangle(self.span(&frames), scale.pixels.clone());
            let mean = marginals[state][column].mean();
            if is_joined && is_quantity && scale.values.contains(&mean) {
                means[state] += &level(self.span(&frames), scale.at(mean));
            }
        }
        bands.iter().enumerate().for_each(|(state, path)| self.canvas.fill(path, &colour(state), 0.14));
        let places: Vec<[f64; 2]> = (0..self.states.len())
            .map(|t| [self.time.at(t as f64 + 0.5), scale.at(self.frames[(t, column)])])
            .collect();
        if is_joined && is_quantity {
            let bounds = self.data.bounds();
            let sequences = (0..bounds.len()).map(|sequence| &places[bounds.range(sequence)]);
            let runs = sequences.flat_map(|own| own.split(|place| place[1].is_nan())).filter(|run| run.len() > 1);
            let joined =
                |run: &[[f64; 2]]| run.iter().fold("M".to_owned(), |path, [x, y]| path + &format!("{x:.1} {y:.1} "));
            self.canvas.stroke(&runs.map(joined).collect::<String>(), GREY, 0.7, 0.7);
        }
        means.iter().enumerate().for_each(|(state, path)| self.canvas.stroke(path, &colour(state), 1.5, 1.0));
        self.dots(self.states.iter().copied().zip(places));
        self.close_panel(scale.pixels);
    }

    /// The probabilities of the states, stacked.
    fn strip(&mut self, chances: &Matrix<f64>) {
        let pixels = self.open_panel("probability of each state", STRIP);
        let scale = Scale { values: 0.0..1.0, pixels };
        let mut below = vec![0.0; self.bins.len()];
        for state in 0..self.num_states() {
            let mut path = String::new();
            for (bin, below) in self.bins.iter().zip(&mut below) {
                let chance = bin.clone().map(|frame| chances[(frame, state)]).sum::<f64>() / bin.len() as f64;
                if chance * STRIP > 0.1 {
                    path += &rectangle(self.span(bin), scale.at(*below)..scale.at(*below + chance));
                }
                *below += chance;
            }
            self.canvas.fill(&path, &colour(state), 0.85);
        }
        self.close_panel(scale.pixels);
    }

    fn bottom_axis(&mut self, ticks: impl Iterator<Item = (f64, String)>, title: &str) {
        let edge = self.top - LINE / 3.0;
        let y = self.next_line();
        for (x, text) in ticks {
            self.canvas.stroke(&upright(x, edge..edge + 4.0), GREY, 1.0, 1.0);
            self.canvas.text(x, y, "middle", &text);
        }
        let y = self.next_line();
        self.canvas.text(ACROSS.start.midpoint(ACROSS.end), y, "middle", &shortened(title, NAME_LETTERS));
    }

    /// Labels round frames by the table's own dates or counter, or else by their numbers.
    fn time_axis(&mut self) {
        const TICKS: usize = 10;
        const TIME_LETTERS: usize = 19;
        let times = self.data.times.as_ref();
        let rows = self.data.rows_of_frames();
        let is_wide = times.is_some_and(|times| times.cells.at(0).chars().count() > AXIS_LETTERS);
        let ticks = self.time.ticks(if is_wide { TICKS / 2 } else { TICKS }).into_iter().map(|(frame, _)| frame);
        let frames = ticks.filter(|frame| frame.fract() == 0.0 && *frame < rows.len() as f64);
        let label = |frame: usize| {
            times.map_or(frame.to_string(), |times| shortened(times.cells.at(rows[frame]), TIME_LETTERS))
        };
        let ticks: Vec<_> = frames.map(|frame| (self.time.at(frame + 0.5), label(frame as usize))).collect();
        let counted = if self.data.ids.len() > 1 { "frame, over all sequences" } else { "frame" };
        self.bottom_axis(ticks.into_iter(), times.map_or(counted, |times| &times.name));
    }

    fn scatter(&mut self) {
        let up = self.value_axis(1, SCATTER);
        let (across, ticks) = self.scale(0, ACROSS, 10);
        let places: Vec<[f64; 2]> = self.frames.iter_rows().map(|row| [across.at(row[0]), up.at(row[1])]).collect();
        self.dots(self.states.iter().copied().zip(places));
        self.canvas.stroke(&rectangle(ACROSS, up.pixels), GREY, 1.0, 1.0);
        let ticks = ticks.into_iter().map(|(value, text)| (across.at(value), text));
        self.bottom_axis(ticks, &self.model.column_names()[0]);
    }
}
