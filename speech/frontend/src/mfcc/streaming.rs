//! Features of audio as it is decoded, holding only the samples that unfinished frames need.

use super::{Mfcc, SECTION_FRAMES, Tail};
use crate::audio::{self, Piece};
use crate::pitch::Tracking;
use crate::{AudioError, AudioSource, Span};
use primitives::Matrix;

/// What [`Mfcc::of_audio`] found.
#[derive(Clone, Debug, PartialEq)]
pub struct AudioFeatures {
    /// A matrix for each span, in order.
    pub features: Vec<Matrix<f32>>,
    /// The length of the whole recording in seconds.
    pub duration: f64,
    /// Its own sample rate.
    pub rate: u32,
    /// Its number of channels.
    pub channels: usize,
}

/// One span's frames so far.
#[derive(Clone, Default)]
struct Progress {
    skipped: usize,
    samples: Vec<f32>,
    rows: Vec<f32>,
    pitch: Tracking,
}

impl Mfcc {
    /// Decodes `source` once, resamples it if need be, and gives the features of each span: the same, bit for bit, as
    /// [`compute`](Self::compute) gives for [`read_samples`](crate::read_samples).
    ///
    /// Memory for samples does not grow with the recording. Past its first minute the work is spread over rayon's pool.
    pub fn of_audio(&self, source: &AudioSource, spans: &[Span]) -> Result<AudioFeatures, AudioError> {
        let mut progress = vec![Progress::default(); spans.len()];
        let mut features = vec![Matrix::zeros(0, self.dim()); spans.len()];
        let mut sink = |piece: Piece<'_>| {
            self.advance(&mut progress[piece.span], &piece);
            if piece.last {
                let Progress { rows, pitch: tracking, .. } = std::mem::take(&mut progress[piece.span]);
                features[piece.span] = self.paste(rows, |pitch| pitch.finish(tracking));
            }
        };
        let (info, samples) = audio::stream(source, spans, self.options().sample_rate, true, &mut sink)?;
        Ok(AudioFeatures {
            features,
            duration: samples as f64 / f64::from(info.rate),
            rate: info.rate,
            channels: info.channels,
        })
    }

    fn advance(&self, progress: &mut Progress, piece: &Piece<'_>) {
        let (options, dim) = (self.options(), self.options().num_ceps);
        progress.samples.extend_from_slice(piece.samples);
        let signal = Tail { skipped: progress.skipped, samples: &progress.samples };
        let done = progress.rows.len() / dim;
        let ready = match piece.last {
            true => options.num_frames(signal.end()),
            // Half a section is kept back, since so few frames join the section before them if they are the last.
            false => {
                options.frames_within(signal.end()).saturating_sub(SECTION_FRAMES / 2) / SECTION_FRAMES * SECTION_FRAMES
            }
        };
        progress.rows.resize(ready * dim, 0.0);
        self.frames(signal, done, &mut progress.rows[done * dim..]);
        if let Some(pitch) = &self.pitch {
            pitch.advance(&mut progress.pitch, piece.samples);
        }
        if !piece.last {
            // Mirroring at the end may reach a little before the frame's own first sample.
            let needed = options.first_sample(ready).min(signal.end() as isize) - options.window_samples() as isize;
            let spent = (needed.max(0) as usize).saturating_sub(progress.skipped);
            progress.samples.drain(..spent);
            progress.skipped += spent;
        }
    }
}
