//! Results as CSV, TSV, `.npy`, JSON or a picture.

use crate::dataset::{Dataset, Values};
use crate::delimited::{Row, write_csv};
use crate::error::{Error, Result};
use crate::file_names::{FileFormat, table_format};
use crate::model::Model;
use crate::picture::Picture;
use crate::{EmissionKind, Prediction, npy};
use hmm_core::Sequences;
use io_formats::Output;
use primitives::Matrix;
use serde_json::{Value, json};
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;

/// A result about a dataset, ready to be written. As text or `.npy` its rows are in the order of the source's.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Table<'a> {
    /// The log-likelihood of each sequence.
    Scores(&'a [f64]),
    /// The state of each frame.
    States(&'a [u32]),
    /// The state posteriors of each frame.
    Posteriors(&'a Matrix<f32>),
    /// The dataset's own frames and, if given, their states.
    Frames(Option<&'a [u32]>),
    /// What [`Model::filter`] gives.
    Filtered(&'a Prediction),
    /// What [`Model::forecast`] gives.
    Forecast(&'a Prediction),
}

/// The index of the first of the largest values.
fn likeliest<T: PartialOrd>(chances: &[T]) -> u32 {
    (0..chances.len()).fold(0, |best, state| if chances[state] > chances[best] { state } else { best }) as u32
}

impl Dataset {
    /// The symbol that a number among the frames stands for, if its column has symbols.
    fn symbol(&self, column: usize, value: f64) -> Option<&String> {
        self.column_alphabets.get(column)?.get(value as usize).filter(|_| !value.is_nan())
    }

    fn write_frame(&self, frame: usize, row: &mut Row) {
        let frames = match &self.values {
            Values::Symbols(words) => return row.text(words.at(frame)),
            Values::Numbers(frames) => frames,
        };
        for (column, (&value, kind)) in frames.row(frame).iter().zip(&self.kinds).enumerate() {
            match (self.symbol(column, value), kind) {
                (Some(symbol), _) => row.text(symbol),
                (_, EmissionKind::Gaussian | EmissionKind::Gamma | EmissionKind::VonMises) => row.number(value),
                _ => row.text(&value.to_string()),
            }
        }
    }

    fn write_npy<T: npy::Element + Copy>(&self, out: &mut dyn Write, values: &[T], axes: &[usize]) -> io::Result<()> {
        let rows = self.num_frames();
        let width = axes.iter().product();
        let reordered: Vec<T> =
            self.frame_of_row.iter().flat_map(|frame| &values[frame * width..][..width]).copied().collect();
        npy::write(out, &[&[rows], axes].concat(), if reordered.is_empty() { values } else { &reordered })
    }
}

impl Table<'_> {
    /// Refuses a name that promises a format which cannot be written, such as `.xlsx`. Call it before the work.
    pub fn check_name(path: &Path) -> Result<()> {
        table_format(path).map(drop)
    }

    /// Whether a name asks for a picture.
    pub fn is_picture(path: &Path) -> bool {
        table_format(path).is_ok_and(|format| format == FileFormat::Svg)
    }

    /// Writes to standard output or to a file: `.npy`, `.json`, `.svg` or `.tsv` if its name ends so, else CSV.
    pub fn write(self, model: &Model, data: &Dataset, path: Option<&Path>) -> Result<()> {
        let output = path.map_or(Output::Stdout, |path| Output::File(path.into()));
        let format = path.map_or(Ok(FileFormat::Csv), table_format)?;
        if format == FileFormat::Svg {
            let picture = self.to_svg(model, data)?;
            return Ok(output.write(|out| out.write_all(picture.as_bytes()))?);
        }
        let written = output.write(|out| match format {
            FileFormat::Csv => self.write_text(model, data, b',', out),
            FileFormat::Tsv => self.write_text(model, data, b'\t', out),
            FileFormat::Npy => self.write_npy(data, out),
            FileFormat::Json | FileFormat::Svg => writeln!(out, "{}", self.to_json(data)),
        });
        match written {
            // A reader such as `head` may stop listening; that is not a failure.
            Err(error) if error.is_closed_stdout() => Ok(()),
            written => Ok(written?),
        }
    }

    fn write_npy(self, data: &Dataset, out: &mut dyn Write) -> io::Result<()> {
        let refuse = |what| {
            let message = format!(".npy holds numbers only; write {what} to a .csv file");
            Err(io::Error::other(io_formats::Error::malformed(message)))
        };
        let stacked = |frames: &Matrix<f64>, out: &mut dyn Write| match data.lengths[..] {
            [length, _, ..] if data.lengths.iter().all(|&other| other == length) => {
                npy::write(out, &[data.lengths.len(), length, frames.cols()], frames.as_slice())
            }
            _ => data.write_npy(out, frames.as_slice(), &[frames.cols()]),
        };
        match (self, &data.values) {
            _ if self.carries_input(data) => refuse("the input's columns"),
            (Self::Filtered(all), _) => data.write_npy(out, all.states.as_slice(), &[all.states.cols()]),
            (Self::Forecast(all), _) => {
                let rows = all.states.iter_rows().zip(all.values.iter_rows());
                let cells: Vec<f64> = rows.flat_map(|(states, values)| states.iter().chain(values)).copied().collect();
                npy::write(out, &[all.states.rows(), all.states.cols() + all.values.cols()], &cells)
            }
            (Self::Frames(None), Values::Numbers(_)) if data.kinds.contains(&EmissionKind::Discrete) => {
                refuse("symbols among numbers")
            }
            (Self::Scores(scores), _) => npy::write(out, &[scores.len()], scores),
            (Self::States(states), _) => data.write_npy(out, states, &[]),
            (Self::Posteriors(posteriors), _) => data.write_npy(out, posteriors.as_slice(), &[posteriors.cols()]),
            (Self::Frames(Some(_)), _) => refuse("frames with their states"),
            (Self::Frames(None), Values::Numbers(frames)) => stacked(frames, out),
            (Self::Frames(None), Values::Symbols(words)) => {
                let Ok(values) = words.distinct.iter().map(|word| word.parse()).collect::<Result<Vec<f64>, _>>() else {
                    return refuse("words");
                };
                let value = |row: usize, _| values.get(words.codes[row] as usize).copied().unwrap_or(f64::NAN);
                stacked(&Matrix::from_fn(words.codes.len(), 1, value), out)
            }
        }
    }

    fn carries_input(self, data: &Dataset) -> bool {
        !data.kept.is_empty() && matches!(self, Self::States(_) | Self::Posteriors(_) | Self::Filtered(_))
    }

    /// Whether each row begins with its sequence.
    fn names_sequences(self, data: &Dataset) -> bool {
        match self {
            Self::Frames(_) => data.ids.len() > 1,
            _ => !(self.carries_input(data) && data.keeps_rows),
        }
    }

    fn header(self, model: &Model, data: &Dataset) -> Vec<String> {
        let state = || vec!["state".to_owned()];
        let chances = || model.state_names().iter().map(|name| format!("p_{name}")).collect();
        let (place, mut results) = match self {
            Self::Scores(_) => (Some("frames"), vec!["log_likelihood".into()]),
            Self::States(_) => (Some("frame"), state()),
            Self::Posteriors(_) => (Some("frame"), chances()),
            Self::Filtered(all) | Self::Forecast(all) => {
                (Some("frame"), [state(), chances(), all.names.clone()].concat())
            }
            Self::Frames(states) => {
                let columns = if data.columns.is_empty() { model.column_names() } else { data.columns.clone() };
                (None, columns.into_iter().chain(states.map(|_| "state".into())).collect())
            }
        };
        let mut header = Vec::new();
        if self.names_sequences(data) {
            header.push(data.sequence_column.clone().unwrap_or("sequence".into()));
            header.extend(place.map(String::from));
        }
        if self.carries_input(data) {
            let is_taken = |name: &String| data.kept.iter().any(|kept| kept.name == *name);
            for name in header.iter_mut().chain(&mut results) {
                while is_taken(name) {
                    name.insert_str(0, "hmm_");
                }
            }
            header.extend(data.kept.iter().map(|kept| kept.name.clone()));
        }
        [header, results].concat()
    }

    /// The rows of results about a sequence, of which a forecast has as many for each.
    fn rows(self, data: &Dataset, sequences: &Sequences<()>, sequence: usize) -> Range<usize> {
        let Self::Forecast(all) = self else { return sequences.range(sequence) };
        let steps = all.states.rows() / data.ids.len();
        sequence * steps..(sequence + 1) * steps
    }

    /// Writes a header and rows with `separator` between the cells. Words stay words in a spreadsheet.
    pub fn write_text(self, model: &Model, data: &Dataset, separator: u8, out: &mut dyn Write) -> io::Result<()> {
        let names = model.state_names();
        let sequences = data.bounds();
        let rows = match self {
            Self::Scores(scores) => scores.len(),
            Self::Forecast(all) => all.states.rows(),
            _ => data.num_frames(),
        };
        let fill = |index: usize, row: &mut Row| {
            let frame = if let Self::Forecast(_) = self { index } else { data.frame(index) };
            let (sequence, within) = match self {
                Self::Scores(_) => (index, data.lengths[index]),
                Self::Forecast(_) => {
                    let steps = rows / data.ids.len();
                    (index / steps, data.lengths[index / steps] + index % steps)
                }
                _ => sequences.locate(frame),
            };
            if self.names_sequences(data) {
                row.text(&data.ids[sequence]);
                if !matches!(self, Self::Frames(_)) {
                    row.number(within as u32);
                }
            }
            if self.carries_input(data) {
                data.kept.iter().for_each(|kept| row.text(kept.cells.at(index)));
            }
            match self {
                Self::Scores(scores) => row.number(scores[index]),
                Self::Posteriors(posteriors) => posteriors.row(frame).iter().for_each(|&value| row.number(value)),
                Self::Frames(_) => data.write_frame(frame, row),
                Self::Filtered(all) | Self::Forecast(all) => {
                    row.text(&names[likeliest(all.states.row(frame)) as usize]);
                    all.states.row(frame).iter().chain(all.values.row(frame)).for_each(|&value| row.number(value));
                }
                Self::States(_) => {}
            }
            if let Self::States(states) | Self::Frames(Some(states)) = self {
                row.text(&names[states[frame] as usize]);
            }
        };
        write_csv(out, separator, &self.header(model, data), rows, &fill)
    }

    /// A list with an object for each sequence. States are given by number.
    pub fn to_json(self, data: &Dataset) -> Value {
        let sequences = data.bounds();
        let source_rows = if self.carries_input(data) { data.rows_of_frames() } else { Vec::new() };
        let sequence = |(index, id): (usize, &String)| {
            let frames = self.rows(data, &sequences, index);
            let each = |value: &dyn Fn(usize) -> Value| frames.clone().map(value).collect::<Value>();
            let mut object = json!({ "sequence": id, "frames": frames.len() });
            match (self, &data.values) {
                (Self::Scores(scores), _) => object["log_likelihood"] = json!(scores[index]),
                (Self::Posteriors(all), _) => object["posteriors"] = each(&|t| json!(all.row(t))),
                (Self::Filtered(all) | Self::Forecast(all), _) => {
                    object["states"] = each(&|t| json!(likeliest(all.states.row(t))));
                    object["probabilities"] = each(&|t| json!(all.states.row(t)));
                    for (column, name) in all.names.iter().enumerate() {
                        object["values"][name] = each(&|t| json!(all.values[(t, column)]));
                    }
                }
                (Self::Frames(_), Values::Numbers(all)) => {
                    let cell = |(column, &value)| data.symbol(column, value).map_or(json!(value), |word| json!(word));
                    object["values"] = each(&|t| all.row(t).iter().enumerate().map(cell).collect());
                }
                (Self::Frames(_), Values::Symbols(words)) => {
                    object["values"] = each(&|t| json!(words.distinct.get(words.codes[t] as usize)));
                }
                (Self::States(_), _) => {}
            }
            for kept in data.kept.iter().filter(|_| self.carries_input(data)) {
                object["input"][&kept.name] = each(&|t| json!(kept.cells.at(source_rows[t])));
            }
            if let Self::States(states) | Self::Frames(Some(states)) = self {
                object["states"] = json!(states[frames]);
            }
            object
        };
        data.ids.iter().enumerate().map(sequence).collect()
    }

    /// A picture of the data, coloured by state, and of the states' probabilities if there are any. Scores, forecasts
    /// and frames without their states have none.
    pub fn to_svg(self, model: &Model, data: &Dataset) -> Result<String> {
        let chances = match self {
            Self::States(states) | Self::Frames(Some(states)) => {
                return Ok(Picture::new(model, data, states, None)?.draw());
            }
            Self::Posteriors(all) => &all.map(f64::from),
            Self::Filtered(all) => &all.states,
            _ => {
                return Err(Error::Options(
                    "a picture needs the state of each frame; write these results to a .csv file".into(),
                ));
            }
        };
        let states: Vec<u32> = chances.iter_rows().map(likeliest).collect();
        Ok(Picture::new(model, data, &states, Some(chances))?.draw())
    }
}
