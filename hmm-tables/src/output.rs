//! Results as CSV, TSV, `.npy` or JSON.

use crate::dataset::{Dataset, Values};
use crate::delimited::{Row, write_csv};
use crate::error::Result;
use crate::file_names::{FileFormat, table_format};
use crate::model::Model;
use crate::npy;
use io_formats::Output;
use primitives::Matrix;
use serde_json::{Value, json};
use std::io::{self, Write};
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
}

impl Dataset {
    fn frame(&self, row: usize) -> usize {
        self.frame_of_row.get(row).copied().unwrap_or(row)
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

    /// Writes to standard output or to a file: `.npy`, `.json` or `.tsv` if its name ends so, else CSV.
    pub fn write(self, model: &Model, data: &Dataset, path: Option<&Path>) -> Result<()> {
        let output = path.map_or(Output::Stdout, |path| Output::File(path.into()));
        let format = path.map_or(Ok(FileFormat::Csv), table_format)?;
        let written = output.write(|out| match format {
            FileFormat::Csv => self.write_text(model, data, b',', out),
            FileFormat::Tsv => self.write_text(model, data, b'\t', out),
            FileFormat::Npy => self.write_npy(data, out),
            FileFormat::Json => writeln!(out, "{}", self.to_json(data)),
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

    fn header(self, model: &Model, data: &Dataset) -> Vec<String> {
        let own = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>();
        let rest = match (self, &data.values) {
            (Self::Scores(_), _) => own(&["frames", "log_likelihood"]),
            (Self::States(_), _) => own(&["frame", "state"]),
            (Self::Posteriors(_), _) => {
                [own(&["frame"]), model.state_names().iter().map(|name| format!("p_{name}")).collect()].concat()
            }
            (Self::Frames(_), _) if !data.columns.is_empty() => data.columns.clone(),
            (Self::Frames(_), Values::Numbers(frames)) => {
                (1..=frames.cols()).map(|column| format!("x{column}")).collect()
            }
            (Self::Frames(_), Values::Symbols(_)) => own(&["symbol"]),
        };
        let sequence = self.names_sequences(data).then(|| data.sequence_column.clone().unwrap_or("sequence".into()));
        let state = matches!(self, Self::Frames(Some(_))).then(|| "state".into());
        sequence.into_iter().chain(rest).chain(state).collect()
    }

    fn names_sequences(self, data: &Dataset) -> bool {
        data.ids.len() > 1 || !matches!(self, Self::Frames(_))
    }

    /// Writes a header and rows with `separator` between the cells. Words stay words in a spreadsheet.
    pub fn write_text(self, model: &Model, data: &Dataset, separator: u8, out: &mut dyn Write) -> io::Result<()> {
        let names = model.state_names();
        let sequences = data.bounds();
        let fill = |index: usize, row: &mut Row| {
            let frame = data.frame(index);
            let (sequence, within) =
                if let Self::Scores(_) = self { (index, data.lengths[index]) } else { sequences.locate(frame) };
            if self.names_sequences(data) {
                row.text(&data.ids[sequence]);
            }
            if !matches!(self, Self::Frames(_)) {
                row.number(within as u32);
            }
            match (self, &data.values) {
                (Self::Scores(scores), _) => row.number(scores[index]),
                (Self::Posteriors(posteriors), _) => posteriors.row(frame).iter().for_each(|&value| row.number(value)),
                (Self::Frames(_), Values::Numbers(frames)) => {
                    frames.row(frame).iter().for_each(|&value| row.number(value))
                }
                (Self::Frames(_), Values::Symbols(words)) => {
                    row.text(words.distinct.get(words.codes[frame] as usize).map_or("", String::as_str))
                }
                (Self::States(_), _) => {}
            }
            if let Self::States(states) | Self::Frames(Some(states)) = self {
                row.text(&names[states[frame] as usize]);
            }
        };
        let rows = if let Self::Scores(scores) = self { scores.len() } else { data.num_frames() };
        write_csv(out, separator, &self.header(model, data), rows, &fill)
    }

    /// A list with an object for each sequence. States are given by number.
    pub fn to_json(self, data: &Dataset) -> Value {
        let sequences = data.bounds();
        let sequence = |(index, id): (usize, &String)| {
            let frames = sequences.range(index);
            let mut object = json!({ "sequence": id, "frames": frames.len() });
            match (self, &data.values) {
                (Self::Scores(scores), _) => object["log_likelihood"] = json!(scores[index]),
                (Self::Posteriors(all), _) => {
                    object["posteriors"] = frames.clone().map(|t| json!(all.row(t))).collect()
                }
                (Self::Frames(_), Values::Numbers(all)) => {
                    object["values"] = frames.clone().map(|t| json!(all.row(t))).collect()
                }
                (Self::Frames(_), Values::Symbols(words)) => {
                    object["values"] =
                        frames.clone().map(|t| json!(words.distinct.get(words.codes[t] as usize))).collect();
                }
                (Self::States(_), _) => {}
            }
            if let Self::States(states) | Self::Frames(Some(states)) = self {
                object["states"] = json!(states[frames]);
            }
            object
        };
        data.ids.iter().enumerate().map(sequence).collect()
    }
}
