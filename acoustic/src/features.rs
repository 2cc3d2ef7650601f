//! From audio to the frames that a model scores.
//!
//! Only the *static* features, normalised by speaker, are kept for a whole corpus. Deltas, splicing,
//! projection and a speaker's transform are applied to a block of frames when it is needed.

use crate::corpus::{Source, Utterance};
use crate::store::{Batch, Workspace};
use crate::{Corpus, Error, Progress, Result};
use frontend::{AudioSource, Cmvn, Expansion, Mfcc, MfccOptions};
use io_formats::script::Commands;
use primitives::blocks::{self, LANES, Lane};
use primitives::{Matrix, MatrixView, Moments, linalg};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What is removed from each speaker's static features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Normalisation {
    /// Nothing.
    None,
    /// Their mean.
    Mean,
    /// Their mean and their scale.
    MeanAndVariance,
}

/// How a model's features are made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrontEnd {
    /// `None` for a model that was trained on ready-made features, and can only be given more of them.
    pub mfcc: Option<MfccOptions>,
    /// The dimension of the static features.
    pub static_dim: usize,
    /// Whether digital silence is replaced with the recording's own quiet.
    pub fill_digital_silence: bool,
    /// Applied to the static features.
    pub normalisation: Normalisation,
    /// Applied next.
    pub expansion: Expansion,
    /// Applied last: LDA times MLLT, perhaps with an offset as one more column.
    pub projection: Option<Matrix<f32>>,
    /// Seconds to add to a frame's number times the shift, to get the time at which it starts.
    pub time_offset: f64,
    /// Whether alignment moves each boundary, between frames, to where the MFCCs are halfway between its phones'.
    pub refine_boundaries: bool,
}

impl FrontEnd {
    /// Raw MFCCs as a Kaldi `mfcc.conf` asks for them.
    pub fn from_conf(path: &Path) -> Result<Self> {
        let mfcc = MfccOptions::from_conf(&io_formats::text::read(path)?);
        let mfcc = mfcc.map_err(|error| Error::input(path, error.to_string()))?;
        Ok(Self::plain(mfcc.num_ceps, Some(mfcc)))
    }

    /// Static features with nothing done to them, and times as Kaldi and MFA give them.
    pub(crate) fn plain(static_dim: usize, mfcc: Option<MfccOptions>) -> Self {
        Self {
            mfcc,
            static_dim,
            fill_digital_silence: false,
            normalisation: Normalisation::None,
            expansion: Expansion::None,
            projection: None,
            time_offset: 0.0,
            refine_boundaries: false,
        }
    }

    /// Only the static features, before normalisation.
    pub fn raw(self) -> Self {
        Self { normalisation: Normalisation::None, expansion: Expansion::None, projection: None, ..self }
    }

    /// The dimension of the frames that the model scores.
    pub fn dim(&self) -> usize {
        self.projection.as_ref().map_or(self.expansion.output_dim(self.static_dim), Matrix::rows)
    }

    /// Seconds from one frame to the next.
    pub fn frame_shift(&self) -> f64 {
        self.mfcc.as_ref().map_or(0.01, MfccOptions::frame_shift)
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.expansion.check()?;
        if let Some(options) = &self.mfcc {
            Mfcc::new(options)?;
        }
        let wide = self.expansion.output_dim(self.static_dim.min(1 << 16));
        let fits = |matrix: &Matrix<f32>| {
            matrix.rows() > 0
                && (wide..=wide + 1).contains(&matrix.cols())
                && matrix.as_slice().iter().all(|x| x.is_finite())
        };
        let is_sound = (1..=4096).contains(&self.static_dim)
            && self.mfcc.as_ref().is_none_or(|options| options.num_ceps == self.static_dim)
            && self.projection.as_ref().is_none_or(fits)
            && self.time_offset.abs() < 1.0;
        if is_sound {
            Ok(())
        } else {
            Err(Error::Model(format!("its transform does not fit its {wide}-dimensional features")))
        }
    }

    /// The projection, followed by a speaker's transform if there is one.
    pub(crate) fn matrix(&self, speaker: Option<&Matrix<f32>>) -> Option<Cow<'_, Matrix<f32>>> {
        match (speaker, &self.projection) {
            (None, projection) => projection.as_ref().map(Cow::Borrowed),
            (Some(speaker), None) => Some(Cow::Owned(speaker.clone())),
            (Some(speaker), Some(projection)) => {
                Some(Cow::Owned(compose(speaker, projection, self.expansion.output_dim(self.static_dim))))
            }
        }
    }

    /// The frames of `statics` under a [`matrix`](Self::matrix).
    pub(crate) fn frames<'a>(&self, statics: MatrixView<'a, f32>, matrix: Option<&'a Matrix<f32>>) -> Frames<'a> {
        Frames { expansion: self.expansion, matrix: matrix.map(Matrix::view), ..Frames::ready(statics) }
    }
}

/// `first` and then `second` as one transform of `input_dim` values. Either may have an offset column.
pub(crate) fn compose(second: &Matrix<f32>, first: &Matrix<f32>, input_dim: usize) -> Matrix<f32> {
    let has_offset = second.cols() > first.rows() || first.cols() > input_dim;
    let first =
        Matrix::from_fn(second.cols(), input_dim + usize::from(has_offset), |row, col| match row < first.rows() {
            true => first.row(row).get(col).copied().unwrap_or(0.0),
            false => f32::from(col == input_dim),
        });
    let mut both = Matrix::zeros(second.rows(), first.cols());
    linalg::add_product_f32(
        both.as_mut_slice(),
        linalg::Factor::Plain(second.view()),
        linalg::Factor::Plain(first.view()),
    );
    both
}

/// Some of an utterance's frames, computed when they are asked for.
#[derive(Clone, Copy)]
pub(crate) struct Frames<'a> {
    statics: MatrixView<'a, f32>,
    first: usize,
    len: usize,
    is_whole: bool,
    expansion: Expansion,
    matrix: Option<MatrixView<'a, f32>>,
}

impl<'a> Frames<'a> {
    /// Frames that need no more work.
    pub fn ready(rows: MatrixView<'a, f32>) -> Self {
        Self { statics: rows, first: 0, len: rows.rows(), is_whole: true, expansion: Expansion::None, matrix: None }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn dim(&self) -> usize {
        self.matrix.map_or(self.expansion.output_dim(self.statics.cols()), MatrixView::rows)
    }

    /// Says whether these are a whole utterance, as is assumed, or a piece that was cut from one.
    pub fn whole(self, is_whole: bool) -> Self {
        Self { is_whole, ..self }
    }

    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// What the frames are made from.
    pub fn statics(&self) -> MatrixView<'a, f32> {
        self.statics.slice_rows(self.first..self.first + self.len)
    }

    /// Some of the frames, which still see their neighbours.
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { first: self.first + range.start, len: range.len(), ..self }
    }

    /// A function that computes the block of a given number.
    fn computer(self) -> impl FnMut(usize, &mut [Lane]) {
        let mut wide = vec![Lane::default(); self.matrix.map_or(0, |_| self.expansion.output_dim(self.statics.cols()))];
        move |index, block| match self.matrix {
            None => self.expansion.block(self.statics, self.first + index * LANES, block),
            Some(matrix) => {
                self.expansion.block(self.statics, self.first + index * LANES, &mut wide);
                blocks::transform(matrix, &wide, block);
            }
        }
    }

    /// All the frames as blocks. What lies past the last frame is finite, and otherwise arbitrary.
    pub fn to_blocks(self, out: &mut Vec<Lane>) {
        out.resize(self.len.div_ceil(LANES) * self.dim(), Lane::default());
        let mut compute = self.computer();
        out.chunks_exact_mut(self.dim()).enumerate().for_each(|(index, block)| compute(index, block));
    }

    /// Fills `rows`, which has room for exactly these frames.
    pub fn write_rows(self, rows: &mut [f32]) {
        let (mut compute, mut block) = (self.computer(), vec![Lane::default(); self.dim()]);
        for (index, rows) in rows.chunks_mut(LANES * self.dim()).enumerate() {
            compute(index, &mut block);
            blocks::unpack(&block, rows);
        }
    }

    pub fn to_matrix(self) -> Matrix<f32> {
        let mut matrix = Matrix::zeros(self.len, self.dim());
        self.write_rows(matrix.as_mut_slice());
        matrix
    }
}

/// The normalised static features of a corpus.
pub(crate) struct Statics {
    batches: Vec<Batch>,
    /// By entry: where its features are, or why it has none.
    places: Vec<Result<Place, String>>,
    /// By recording, in seconds.
    pub durations: Vec<f64>,
    /// By utterance, the stretches of frames that were digital silence.
    pub zeros: Vec<Vec<Range<usize>>>,
}

/// Some rows of one matrix of one batch.
#[derive(Clone)]
struct Place {
    batch: usize,
    index: usize,
    rows: Range<usize>,
}

/// The content of a recording that is audio.
pub(crate) fn audio(source: &Source) -> Result<AudioSource, String> {
    match source {
        Source::File(path) => Ok(AudioSource::path(path)),
        Source::Script(entry) => {
            Ok(AudioSource::bytes(&*entry.read(Commands::Allow).map_err(|error| error.to_string())?))
        }
        Source::Features(_) => Err("it has features but no audio".into()),
    }
}

/// What a recording holds.
struct Content {
    duration: f64,
    /// By utterance, before normalisation.
    features: Vec<Matrix<f32>>,
    zeros: Vec<Vec<Range<usize>>>,
}

fn read(front: &FrontEnd, mfcc: Option<&Mfcc>, source: &Source, utterances: &[Utterance]) -> Result<Content, String> {
    if let Source::Features(entry) = source {
        let features: Matrix<f32> = entry.load(Commands::Allow).map_err(|error| error.to_string())?;
        if features.cols() != front.static_dim && features.rows() > 0 {
            return Err(format!(
                "its features have {} dimensions, and the model's have {}",
                features.cols(),
                front.static_dim
            ));
        }
        let duration = features.rows() as f64 * front.frame_shift();
        return Ok(Content { duration, features: vec![features], zeros: vec![Vec::new()] });
    }
    let mfcc =
        mfcc.ok_or("the model was trained on ready-made features, so it needs a feats.scp and cannot use audio")?;
    let spans: Vec<_> = utterances.iter().map(|utterance| utterance.span).collect();
    let mut found = mfcc.of_audio(&audio(source)?, &spans).map_err(|error| error.to_string())?;
    let fill = |features| {
        let filled = if front.fill_digital_silence { mfcc.fill_digital_silence(features) } else { Vec::new() };
        filled.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect()
    };
    let zeros = found.features.iter_mut().map(fill).collect();
    Ok(Content { duration: found.duration, features: found.features, zeros })
}

impl Statics {
    /// Reads all the audio.
    pub fn compute(corpus: &Corpus, front: &FrontEnd, workspace: &Workspace, progress: &dyn Progress) -> Result<Self> {
        /// Recordings are taken until there are this many frames, which then stay in memory or move to disk together.
        const BATCH_FRAMES: usize = 4 << 20;
        let mfcc = front.mfcc.as_ref().map(Mfcc::new).transpose()?;
        let ranges = corpus.by_recording();
        let mut statics = Self { batches: Vec::new(), places: Vec::new(), durations: Vec::new(), zeros: Vec::new() };
        progress.begin("reading audio", ranges.len() as u64);
        while statics.durations.len() < ranges.len() {
            let frames = AtomicUsize::new(0);
            let next =
                (statics.durations.len()..ranges.len()).take_while(|_| frames.load(Relaxed) < BATCH_FRAMES).fuse();
            let one = |index: usize| {
                let utterances = &corpus.utterances[ranges[index].clone()];
                let found = read(front, mfcc.as_ref(), &corpus.recordings[index].source, utterances);
                progress.advance(1);
                let Content { duration, features, zeros } = match found {
                    Ok(found) => found,
                    Err(reason) => {
                        return (index, 0.0, vec![Err(reason); utterances.len()], vec![Vec::new(); utterances.len()]);
                    }
                };
                frames.fetch_add(features.iter().map(Matrix::rows).sum(), Relaxed);
                let matrices = features.into_iter().zip(utterances).map(|(matrix, it)| usable(matrix, it, duration));
                (index, duration, matrices.collect(), zeros)
            };
            let mut results: Vec<_> = next.par_bridge().map(one).collect();
            results.sort_by_key(|result| result.0);
            let mut batch = Vec::new();
            for (_, duration, matrices, zeros) in results {
                statics.zeros.extend(zeros);
                statics.durations.push(duration);
                statics.places.extend(matrices.into_iter().map(|matrix| {
                    let (matrix, index) = (matrix?, batch.len());
                    batch.push(matrix);
                    Ok(Place { batch: statics.batches.len(), index, rows: 0..batch[index].rows() })
                }));
            }
            statics.batches.push(Batch::new(workspace, front.static_dim, batch)?);
        }
        statics
            .normalise(front, &corpus.utterances.iter().map(|utterance| Some(utterance.speaker)).collect::<Vec<_>>());
        Ok(statics)
    }

    /// An entry's features, or why it has none. Until [`divide`](Self::divide), an entry is an utterance.
    pub fn get(&self, entry: usize) -> Result<MatrixView<'_, f32>, &str> {
        let place = self.places[entry].as_ref().map_err(String::as_str)?;
        Ok(self.batches[place.batch].get(place.index).slice_rows(place.rows.clone()))
    }

    /// Makes an entry of each of `pieces`: an utterance and some of its rows. They must cover all the rows, in order.
    pub fn divide(&mut self, pieces: impl Iterator<Item = (usize, Range<usize>)>) {
        self.places = pieces.map(|(utterance, rows)| Ok(Place { rows, ..self.places[utterance].clone()? })).collect();
    }

    /// Normalises each entry that has a speaker, together with that speaker's others.
    pub fn normalise(&mut self, front: &FrontEnd, speaker_of: &[Option<usize>]) {
        let Some(last) = speaker_of.iter().flatten().max().filter(|_| front.normalisation != Normalisation::None)
        else {
            return;
        };
        let mut matrices = self.batches.iter_mut().flat_map(Batch::each_mut);
        let (mut entries, mut rest): (_, &mut [f32]) = (Vec::new(), &mut []);
        for (place, speaker) in
            self.places.iter().zip(speaker_of).filter_map(|(place, speaker)| Some((place.as_ref().ok()?, speaker)))
        {
            if place.rows.start == 0 {
                rest = matrices.next().unwrap_or_default();
            }
            let values = rest.split_off_mut(..place.rows.len() * front.static_dim);
            entries.extend(values.zip(*speaker));
        }
        let moments_of = |(values, _): &(&mut [f32], usize)| {
            let mut moments = Moments::diagonal(front.static_dim);
            values.chunks_exact(front.static_dim).for_each(|frame| moments.add(frame, 1.0));
            moments
        };
        let (own, mut speakers): (Vec<_>, _) =
            (entries.par_iter().map(moments_of).collect(), vec![Moments::diagonal(front.static_dim); last + 1]);
        own.iter().zip(&entries).for_each(|(moments, (_, speaker))| speakers[*speaker].merge(moments));
        let scale = front.normalisation == Normalisation::MeanAndVariance;
        let speakers: Vec<_> = speakers.iter().map(|moments| Cmvn::from_moments(moments, scale)).collect();
        entries.into_par_iter().for_each(|(values, speaker)| speakers[speaker].apply(values));
    }
}

fn usable(features: Matrix<f32>, utterance: &Utterance, duration: f64) -> Result<Matrix<f32>, String> {
    if utterance.span.start >= duration && duration > 0.0 {
        Err(format!("it starts at {} s, but the recording lasts only {duration:.2} s", utterance.span.start))
    } else if features.rows() == 0 {
        Err("it is too short for a single frame".into())
    } else if !features.as_slice().iter().fold(true, |all, value| all & (value.abs() < 1e12)) {
        Err("its features are not finite".into())
    } else {
        Ok(features)
    }
}
