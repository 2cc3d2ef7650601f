//! The report's own copy of the sound, which any browser can play and draw whatever the recording's format.

use crate::Audio;
use crate::scripts::write_script;
use base64::{Engine, prelude::BASE64_STANDARD};
use frontend::Span;
use rayon::prelude::*;
use std::path::Path;

pub(crate) const RATE: u32 = 16_000;
/// Samples in one script, so that a glance at an hour-long utterance loads little.
pub(crate) const PIECE: usize = 20 * RATE as usize;
const EMPHASIS: f32 = 0.9;

/// The sound of the utterance with this `number`.
pub(crate) struct Clip {
    pub number: usize,
    pub recording: usize,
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
fn write_recording(clips: &[Clip], audio: &Audio<'_>, folder: &Path) -> io_formats::Result<Vec<(usize, Outcome)>> {
    let spans: Vec<Span> = clips.iter().map(|clip| clip.span).collect();
    let (mut waiting, mut pieces, mut written) = (vec![Vec::new(); clips.len()], vec![0; clips.len()], Ok(()));
    let mut sink = |index: usize, samples: &[f32], last: bool| {
        let waiting: &mut Vec<f32> = &mut waiting[index];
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
    };
    let read = audio(clips[0].recording)
        .and_then(|source| frontend::stream_spans(&source, &spans, RATE, &mut sink).map_err(|error| error.to_string()));
    written
        .map(|()| clips.iter().zip(pieces).map(|(clip, pieces)| (clip.number, read.clone().map(|()| pieces))).collect())
}

/// Returns each clip's number and outcome.
pub(crate) fn write(
    mut clips: Vec<Clip>,
    audio: &Audio<'_>,
    folder: &Path,
) -> io_formats::Result<Vec<(usize, Outcome)>> {
    clips.sort_by_key(|clip| clip.recording);
    let recordings = clips.par_chunk_by(|a, b| a.recording == b.recording);
    Ok(recordings.map(|clips| write_recording(clips, audio, folder)).collect::<io_formats::Result<Vec<_>>>()?.concat())
}
