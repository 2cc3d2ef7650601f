//! The report's own copy of the sound, which any browser can play and draw whatever the recording's format.

use crate::write_script;
use base64::{Engine, prelude::BASE64_STANDARD};
use frontend::{AudioSource, Span};
use rayon::prelude::*;
use std::collections::HashMap;
use std::path::Path;

pub(crate) const RATE: u32 = 16_000;
/// Samples in one script, so that a glance at an hour-long utterance loads little.
pub(crate) const PIECE: usize = 20 * RATE as usize;
const EMPHASIS: f32 = 0.9;

/// The sound of the utterance with this `number`.
pub(crate) struct Clip<'a> {
    pub number: usize,
    pub source: &'a AudioSource,
    pub span: Span,
}

/// One signed byte a sample: 127·√(|y|/peak), where y(i) = x(i) − EMPHASIS·x(i − 1). The root keeps quiet sounds, as
/// mu-law does, and the emphasis moves the rounding noise down to where speech hides it, in the spectrogram too.
fn encode(samples: &[f32]) -> String {
    let mut emphasised = samples.to_vec();
    emphasised.iter_mut().skip(1).zip(samples).for_each(|(sample, previous)| *sample -= EMPHASIS * previous);
    let peak = emphasised.iter().fold(1e-3f32, |peak, sample| peak.max(sample.abs()));
    let scale = 127.0 * 127.0 / peak;
    let code = |sample: &f32| ((sample.abs() * scale).sqrt() + 0.5).copysign(*sample) as i8 as u8;
    format!("[{EMPHASIS},{peak},\"{}\"]", BASE64_STANDARD.encode(emphasised.iter().map(code).collect::<Vec<_>>()))
}

/// How many pieces a clip has, or why its audio could not be read.
pub(crate) type Outcome = Result<usize, String>;

/// Decodes one recording once, for all its clips.
fn write_recording(clips: &[&Clip<'_>], folder: &Path) -> io_formats::Result<Vec<(usize, Outcome)>> {
    let spans: Vec<Span> = clips.iter().map(|clip| clip.span).collect();
    let (mut waiting, mut pieces, mut written) = (vec![Vec::new(); clips.len()], vec![0; clips.len()], Ok(()));
    let read = frontend::stream_spans(clips[0].source, &spans, RATE, &mut |index, samples, last| {
        let waiting = &mut waiting[index];
        waiting.extend_from_slice(samples);
        let ready = if last { waiting.len() } else { waiting.len() / PIECE * PIECE };
        for piece in waiting[..ready].chunks(PIECE) {
            if written.is_ok() {
                written =
                    write_script(folder, &format!("sound-{}-{}", clips[index].number, pieces[index]), &encode(piece));
            }
            pieces[index] += 1;
        }
        waiting.drain(..ready);
        if last {
            waiting.shrink_to_fit();
        }
    });
    let read = read.map_err(|error| error.to_string());
    written
        .map(|()| clips.iter().zip(pieces).map(|(clip, pieces)| (clip.number, read.clone().map(|()| pieces))).collect())
}

/// Returns each clip's number and outcome, in no fixed order.
pub(crate) fn write(clips: &[Clip<'_>], folder: &Path) -> io_formats::Result<Vec<(usize, Outcome)>> {
    // Bytes in memory are told apart by their address, since hashing them for every clip would be quadratic.
    let mut recordings: HashMap<_, Vec<&Clip<'_>>> = HashMap::new();
    for clip in clips {
        let key = match clip.source {
            AudioSource::Path(path) => (Some(path), 0),
            AudioSource::Bytes(bytes) => (None, bytes.as_ptr().addr()),
        };
        recordings.entry(key).or_default().push(clip);
    }
    let written: io_formats::Result<Vec<_>> =
        recordings.par_iter().map(|(_, clips)| write_recording(clips, folder)).collect();
    Ok(written?.concat())
}
