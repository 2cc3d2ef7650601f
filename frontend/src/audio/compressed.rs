//! Everything that Symphonia decodes: FLAC, Vorbis, MP3, AAC, ALAC, ADPCM and AIFF.

use super::mp4::{self, Trim};
use super::{AudioInfo, AudioSource, Decoder, Input, check_samples, check_shape};
use crate::AudioError;
use std::io::{ErrorKind, Seek};
use symphonia::core::codecs::audio::{AudioCodecId, AudioDecoder, well_known as codec};
use symphonia::core::errors::Error;
use symphonia::core::formats::{FormatReader, TrackType, probe::Hint};
use symphonia::core::io::MediaSourceStream;

fn codec_name(id: AudioCodecId) -> &'static str {
    match id {
        codec::CODEC_ID_OPUS => "Opus",
        codec::CODEC_ID_SPEEX => "Speex",
        codec::CODEC_ID_MP1 | codec::CODEC_ID_MP2 => "MPEG layer 1 or 2",
        codec::CODEC_ID_AAC => "HE-AAC or multichannel AAC",
        codec::CODEC_ID_AC3 | codec::CODEC_ID_EAC3 => "AC-3",
        _ => "This kind of",
    }
}

fn explain(error: Error, seconds: f64) -> AudioError {
    match error {
        Error::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => AudioError::Truncated { seconds },
        Error::IoError(error) => error.into(),
        Error::ResetRequired => AudioError::Damaged { seconds, reason: "another stream is joined on here".into() },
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
    position: u64,
    packet: Vec<f32>,
}

pub(super) fn open(
    source: &AudioSource,
    mut input: Input,
    head: &[u8],
) -> Result<(AudioInfo, Box<dyn Decoder>), AudioError> {
    let edits = if head.get(4..8) == Some(b"ftyp") { mp4::edits(&mut input) } else { Vec::new() };
    input.rewind()?;
    let stream = MediaSourceStream::new(input, Default::default());
    let probed = symphonia::default::get_probe().probe(&Hint::new(), stream, Default::default(), Default::default());
    let mut reader = probed.map_err(|error| match error {
        Error::Unsupported(_) => AudioError::NotAudio,
        error => explain(error, 0.0),
    })?;
    let itunes = reader.metadata().current().and_then(|revision| {
        let tag = revision.media.tags.iter().find(|tag| tag.raw.key.ends_with("iTunSMPB"))?;
        Trim::from_itunes(&tag.raw.value.to_string())
    });

    let track = reader.default_track(TrackType::Audio).ok_or(AudioError::NotAudio)?;
    let parameters = track.codec_params.as_ref().and_then(|any| any.audio()).ok_or(AudioError::NotAudio)?;
    let made = symphonia::default::get_codecs().make_audio_decoder(parameters, &Default::default());
    let decoder = made.map_err(|error| match error {
        Error::Unsupported(_) => source.unsupported(codec_name(parameters.codec)),
        error => explain(error, 0.0),
    })?;
    let shape = decoder.last_decoded().spec().clone();
    let (rate, channels) = (shape.rate(), shape.channels().count());
    check_shape(rate, channels)?;

    let edit = edits.iter().find(|(id, _)| *id == track.id).map(|(_, edit)| edit.at(rate));
    let trim = itunes.filter(|_| parameters.codec == codec::CODEC_ID_AAC).or(edit).unwrap_or_default();
    let samples = match parameters.codec {
        // Without an encoder's tag the length is a guess from the bit rate.
        codec::CODEC_ID_MP3 if track.delay.is_none() => None,
        codec::CODEC_ID_AAC => trim.length,
        _ => trim.length.or(track.num_frames).filter(|&length| length > 0),
    };
    let (info, track) = (AudioInfo { rate, channels, samples }, track.id);
    Ok((info, Box::new(Compressed { reader, decoder, track, info, trim, position: 0, packet: Vec::new() })))
}

impl Compressed {
    fn seconds(&self) -> f64 {
        self.position as f64 / f64::from(self.info.rate)
    }

    /// Decodes into `self.packet`, or says that the stream has ended.
    fn next_packet(&mut self) -> Result<bool, AudioError> {
        let seconds = self.seconds();
        let Some(packet) = self.reader.next_packet().map_err(|error| explain(error, seconds))? else {
            return Ok(false);
        };
        self.packet.clear();
        if packet.track_id == self.track {
            let audio = self.decoder.decode(&packet).map_err(|error| explain(error, seconds))?;
            if (audio.spec().rate(), audio.num_planes()) != (self.info.rate, self.info.channels) {
                return Err(AudioError::Damaged { seconds, reason: "the rate or the channels change".into() });
            }
            audio.copy_to_vec_interleaved(&mut self.packet);
        }
        Ok(true)
    }
}

impl Decoder for Compressed {
    fn read(&mut self, wanted: usize, out: &mut Vec<f32>) -> Result<bool, AudioError> {
        let (goal, channels) = (self.position + wanted as u64, self.info.channels);
        while self.position < goal {
            let room = self.trim.length.unwrap_or(u64::MAX) - self.position;
            if room == 0 || !self.next_packet()? {
                // A container may round its length, but not by as much as this.
                let missing = self.info.samples.unwrap_or(0).saturating_sub(self.position);
                let whole = missing <= u64::from(self.info.rate / 50);
                return if whole { Ok(false) } else { Err(AudioError::Truncated { seconds: self.seconds() }) };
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
