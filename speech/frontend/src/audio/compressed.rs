//! Everything that Symphonia decodes: FLAC, Vorbis, MP3, AAC, ALAC, ADPCM and AIFF.

use super::mp4::{self, Trim};
use super::{AudioInfo, AudioSource, Decoder, Input, check_samples, check_shape};
use crate::AudioError;
use std::io::{ErrorKind, Seek};
use symphonia::core::codecs::audio::{AudioCodecId, AudioDecoder, AudioDecoderOptions, well_known as codec};
use symphonia::core::errors::Error;
use symphonia::core::formats::{FormatReader, TrackType, probe::Hint};
use symphonia::core::io::MediaSourceStream;

const UNNAMED: &str = "this kind of";

fn codec_name(id: AudioCodecId) -> &'static str {
    match id {
        codec::CODEC_ID_OPUS => "Opus",
        codec::CODEC_ID_MP1 | codec::CODEC_ID_MP2 => "MPEG layer 1 or 2",
        codec::CODEC_ID_AAC => "HE-AAC or multichannel AAC",
        codec::CODEC_ID_AC3 | codec::CODEC_ID_EAC3 => "AC-3",
        _ => UNNAMED,
    }
}

/// How the formats start that Symphonia knows by more than a guess.
const SIGNATURES: [&[u8]; 5] = [b"fLaC", b"OggS", b"FORM", b"RIFF", b"ID3"];
/// MP3 frames that may be broken and become silence. Stream rips start with some, and trailing tags can pass for one.
const SPARE_FRAMES: usize = 10;
const JOINED: &str = "another stream is joined on here";

fn explain(error: Error, seconds: f64) -> AudioError {
    match error {
        Error::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => AudioError::Truncated { seconds },
        Error::IoError(error) => error.into(),
        Error::ResetRequired => AudioError::Damaged { seconds, reason: JOINED.into() },
        error => AudioError::Damaged { seconds, reason: error.to_string() },
    }
}

struct Compressed {
    reader: Box<dyn FormatReader>,
    decoder: Box<dyn AudioDecoder>,
    track: u32,
    info: AudioInfo,
    /// What is still to be cut off the start, and the length that the end is cut to.
    trim: Trim,
    is_mp3: bool,
    is_mp4: bool,
    broken_frames: usize,
    /// When the next packet should start.
    next_time: Option<i64>,
    position: u64,
    packet: Vec<f32>,
}

pub(super) fn open(
    source: &AudioSource,
    mut input: Input,
    head: &[u8],
) -> Result<(AudioInfo, Box<dyn Decoder>), AudioError> {
    if head.get(28..33) == Some(b"Speex") {
        return Err(source.unsupported("Speex"));
    }
    let is_mp4 = head.get(4..8) == Some(b"ftyp");
    let edits = if is_mp4 { mp4::edits(&mut input)? } else { Vec::new() };
    input.rewind()?;
    let stream = MediaSourceStream::new(input, Default::default());
    let probed = symphonia::default::get_probe().probe(&Hint::new(), stream, Default::default(), Default::default());
    let mut reader = probed.map_err(|error| match error {
        Error::Unsupported(_) if is_mp4 || SIGNATURES.iter().any(|magic| head.starts_with(magic)) => {
            source.unsupported(UNNAMED)
        }
        Error::Unsupported(_) => AudioError::NotAudio,
        error => explain(error, 0.0),
    })?;
    let itunes = reader.metadata().current().and_then(|revision| {
        let tag = revision.media.tags.iter().find(|tag| tag.raw.key.ends_with("iTunSMPB"))?;
        Trim::from_itunes(&tag.raw.value.to_string())
    });

    let track = reader.default_track(TrackType::Audio).ok_or(AudioError::NotAudio)?;
    let parameters = track.codec_params.as_ref().and_then(|any| any.audio()).ok_or(AudioError::NotAudio)?;
    // Symphonia would cut an MP3 to its stated length without a word, even when that is a guess from the bit rate.
    let is_mp3 = parameters.codec == codec::CODEC_ID_MP3;
    let options = AudioDecoderOptions::default().gapless(!is_mp3);
    let decoder =
        symphonia::default::get_codecs().make_audio_decoder(parameters, &options).map_err(|error| match error {
            Error::Unsupported(_) => source.unsupported(codec_name(parameters.codec)),
            error => explain(error, 0.0),
        })?;
    // A decoder knows better than its container, but MP3's learns only from the first frame.
    let shape = decoder.last_decoded().spec().clone();
    let (rate, channels) = match (parameters.sample_rate, &parameters.channels) {
        (Some(rate), Some(channels)) if is_mp3 => (rate, channels.count()),
        _ => (shape.rate(), shape.channels().count()),
    };
    check_shape(rate, channels)?;

    let stated = track.num_frames.filter(|&length| length > 0);
    let edit = edits.iter().find(|(id, _)| *id == track.id).map(|(_, edit)| edit.at(rate));
    let trim = match parameters.codec {
        codec::CODEC_ID_AAC => itunes.or(edit),
        codec::CODEC_ID_MP3 => track.delay.map(|delay| Trim { delay: delay.into(), length: stated }).or(edit),
        _ => edit,
    };
    let trim = trim.unwrap_or_default();
    let exact = !is_mp3 && parameters.codec != codec::CODEC_ID_AAC;
    let (info, track) = (AudioInfo { rate, channels, samples: trim.length.or(stated.filter(|_| exact)) }, track.id);
    let (broken_frames, next_time, position, packet) = (0, None, 0, Vec::new());
    Ok((
        info,
        Box::new(Compressed {
            reader,
            decoder,
            track,
            info,
            trim,
            is_mp3,
            is_mp4,
            broken_frames,
            next_time,
            position,
            packet,
        }),
    ))
}

impl Compressed {
    fn seconds(&self) -> f64 {
        self.position as f64 / f64::from(self.info.rate)
    }

    /// Decodes into `self.packet`, or says that the stream has ended.
    fn next_packet(&mut self) -> Result<bool, AudioError> {
        let (seconds, AudioInfo { rate, channels, .. }) = (self.seconds(), self.info);
        let Some(packet) = self.reader.next_packet().map_err(|error| explain(error, seconds))? else {
            return Ok(false);
        };
        if packet.track_id != self.track {
            self.packet.clear();
            return Ok(true);
        }
        // The demuxers pass over pages and frames that fail their checksums, which would make all that follows early.
        let due = self.next_time.replace(packet.pts.get().saturating_add_unsigned(packet.block_dur().get()));
        if !self.is_mp4 && due.is_some_and(|due| packet.pts.get().saturating_sub(due) > i64::from(rate / 50)) {
            return Err(AudioError::Damaged { seconds, reason: "a piece is missing".into() });
        }
        match self.decoder.decode(&packet) {
            Ok(audio) if (audio.spec().rate(), audio.num_planes()) == (rate, channels) => {
                audio.copy_to_vec_interleaved(&mut self.packet);
            }
            Ok(_) => return Err(AudioError::Damaged { seconds, reason: JOINED.into() }),
            Err(_) if self.is_mp3 && self.broken_frames < SPARE_FRAMES => {
                self.broken_frames += 1;
                self.packet = vec![0.0; if rate < 32_000 { 576 } else { 1152 } * channels];
            }
            Err(error) => return Err(explain(error, seconds)),
        }
        Ok(true)
    }

    /// Checks that the stream ended where it said it would.
    fn finish(&mut self) -> Result<(), AudioError> {
        let seconds = self.seconds();
        // A container may round its length, but not by 20 ms.
        if self.info.samples.unwrap_or(0).saturating_sub(self.position) > u64::from(self.info.rate / 50) {
            return Err(AudioError::Truncated { seconds });
        }
        if self.is_mp3 && (0..SPARE_FRAMES).all(|_| matches!(self.reader.next_packet(), Ok(Some(_)))) {
            return Err(AudioError::Damaged { seconds, reason: JOINED.into() });
        }
        Ok(())
    }
}

impl Decoder for Compressed {
    fn read(&mut self, wanted: usize, out: &mut Vec<f32>) -> Result<bool, AudioError> {
        let (goal, channels) = (self.position + wanted as u64, self.info.channels);
        while self.position < goal {
            let room = self.trim.length.unwrap_or(u64::MAX) - self.position;
            if room == 0 || !self.next_packet()? {
                return self.finish().map(|()| false);
            }
            let count = (self.packet.len() / channels) as u64;
            let early = self.trim.delay.min(count);
            let (kept, start) = ((count - early).min(room), out.len());
            let samples = &self.packet[early as usize * channels..][..kept as usize * channels];
            out.extend(samples.iter().map(|sample| sample * 32768.0));
            check_samples(&out[start..], self.position, self.info)?;
            self.trim.delay -= early;
            self.position += kept;
        }
        Ok(true)
    }
}
