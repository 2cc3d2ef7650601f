//! Everything whose container Symphonia reads: FLAC, Ogg, MP3, ADTS, MP4, Matroska, AIFF and ADPCM.

use super::matroska::{self, Clock};
use super::mp3::{Mp3, SPARE_FRAMES};
use super::mp4::{self, Edit};
use super::opus::{self, Opus};
use super::panics::without_panic;
use super::trim::{AAC_DELAY, MP3_DECODER_DELAY, MP3_DELAY, Trim};
use super::{AudioInfo, AudioSource, Decoder, FULL_SCALE, Input, check_samples, check_shape};
use crate::AudioError;
use std::io::{ErrorKind, Seek};
use symphonia::core::codecs::audio::{
    AudioCodecId, AudioCodecParameters, AudioDecoder, AudioDecoderOptions, well_known as codec,
};
use symphonia::core::errors::Error;
use symphonia::core::formats::{FormatReader, Track, TrackType, probe::Hint};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;

const UNNAMED: &str = "this kind of";
const JOINED: &str = "another stream is joined on here";
const MISSING: &str = "a piece is missing";
/// How the formats start that Symphonia knows by more than a guess.
const SIGNATURES: [&[u8]; 5] = [b"fLaC", b"OggS", b"FORM", b"RIFF", b"ID3"];
/// A container may round a time or a length, but by less than a second divided by this.
const ROUNDINGS_PER_SECOND: u32 = 50;
/// The most silence that a container's times may call for. More is damage, and would take memory without end.
const MAX_SILENCE_SECONDS: u64 = 3600;

fn codec_name(id: AudioCodecId) -> &'static str {
    match id {
        codec::CODEC_ID_OPUS => "this layout of Opus",
        codec::CODEC_ID_MP1 | codec::CODEC_ID_MP2 => "MPEG layer 1 or 2",
        codec::CODEC_ID_AAC => "HE-AAC or multichannel AAC",
        codec::CODEC_ID_AC3 | codec::CODEC_ID_EAC3 => "AC-3",
        codec::CODEC_ID_DCA => "DTS",
        _ => UNNAMED,
    }
}

fn explain(error: Error, seconds: f64) -> AudioError {
    match error {
        Error::IoError(error) if error.kind() == ErrorKind::UnexpectedEof => AudioError::Truncated { seconds },
        Error::IoError(error) => error.into(),
        Error::ResetRequired => AudioError::Damaged { seconds, reason: JOINED.into() },
        error => AudioError::Damaged { seconds, reason: error.to_string() },
    }
}

/// What says where a packet's samples lie.
enum Container {
    /// Its edit lists, by track. Packets follow one another.
    Mp4(Vec<(u32, Edit)>),
    Matroska(Clock),
    /// Packets are stamped in samples, and the next is due at this one.
    Other(Option<i64>),
}

enum Codec {
    Symphonia(Box<dyn AudioDecoder>),
    Opus(Box<Opus>),
    Mp3(Box<Mp3>),
}

impl Codec {
    fn new(source: &AudioSource, parameters: &AudioCodecParameters) -> Result<Self, AudioError> {
        let unsupported = || source.unsupported(codec_name(parameters.codec));
        if parameters.codec == codec::CODEC_ID_OPUS {
            let opus = parameters.extra_data.as_deref().and_then(Opus::new).ok_or_else(unsupported)?;
            return Ok(Self::Opus(Box::new(opus)));
        }
        if parameters.codec == codec::CODEC_ID_MP3 {
            let shape = parameters.sample_rate.zip(parameters.channels.as_ref());
            let (rate, channels) = shape.ok_or_else(|| source.unsupported("MP3-in-QuickTime"))?;
            return Ok(Self::Mp3(Box::new(Mp3::new(rate, channels.count()))));
        }
        let options = AudioDecoderOptions::default().gapless(true);
        match symphonia::default::get_codecs().make_audio_decoder(parameters, &options) {
            Ok(decoder) => Ok(Self::Symphonia(decoder)),
            Err(Error::Unsupported(_)) => Err(unsupported()),
            Err(error) => Err(explain(error, 0.0)),
        }
    }

    /// The rate and the channels. A decoder knows better than its container.
    fn shape(&self) -> (u32, usize) {
        match self {
            Self::Opus(opus) => (opus::RATE, opus.channels()),
            Self::Mp3(mp3) => (mp3.rate, mp3.channels),
            Self::Symphonia(decoder) => {
                let spec = decoder.last_decoded().spec().clone();
                (spec.rate(), spec.channels().count())
            }
        }
    }

    /// The delay that is certain without the container's word. Vorbis's decoder removes its own.
    fn delay(&self, id: AudioCodecId) -> u64 {
        match (self, id) {
            (Self::Opus(opus), _) => opus.pre_skip,
            (_, codec::CODEC_ID_MP3) => MP3_DELAY,
            (_, codec::CODEC_ID_AAC) => AAC_DELAY,
            _ => 0,
        }
    }
}

/// What the file says about the start and the end of a track. A delay of 0 says nothing.
fn stated_trim(container: &Container, track: &Track, id: AudioCodecId, itunes: Option<Trim>, rate: u32) -> Trim {
    match container {
        Container::Mp4(edits) => {
            let edit = edits.iter().find(|(id, _)| *id == track.id).map(|(_, edit)| edit.at(rate)).unwrap_or_default();
            let itunes = itunes.filter(|_| id == codec::CODEC_ID_AAC);
            itunes.map_or(edit, |itunes| Trim { wait: edit.wait, ..itunes })
        }
        Container::Matroska(_) => Trim::default(),
        Container::Other(_) => match (id, track.delay.map(u64::from)) {
            (codec::CODEC_ID_MP3, Some(delay)) => {
                let tagged = Trim { wait: 0, delay, length: stated_length(track) };
                // A program that copies frames writes a tag too, with 0 for the encoder's delay that it does not know.
                if delay > MP3_DECODER_DELAY { tagged } else { tagged.with_delay(MP3_DELAY) }
            }
            (codec::CODEC_ID_OPUS, _) => Trim { length: stated_length(track), ..Trim::default() },
            _ => Trim::default(),
        },
    }
}

/// A piece that was cut from an Ogg stream keeps the stream's clock, on which its end is given.
fn stated_length(track: &Track) -> Option<u64> {
    let start = u64::try_from(track.start_ts.get()).unwrap_or(0);
    track.num_frames?.checked_sub(start).filter(|&length| length > 0)
}

struct Compressed {
    reader: Box<dyn FormatReader>,
    container: Container,
    codec: Codec,
    track: u32,
    info: AudioInfo,
    /// The silence, the delay and the length that are still to come.
    trim: Trim,
    /// All the silence that has been called for.
    silence: u64,
    /// How many samples of each channel have been given out.
    position: u64,
    /// The samples of the latest packets that have not.
    decoded: Vec<f32>,
}

pub(super) fn open(
    source: &AudioSource,
    input: Input,
    head: &[u8],
) -> Result<(AudioInfo, Box<dyn Decoder>), AudioError> {
    without_panic(0.0, || start(source, input, head))
}

fn start(source: &AudioSource, mut input: Input, head: &[u8]) -> Result<(AudioInfo, Box<dyn Decoder>), AudioError> {
    let mut container = Container::Other(None);
    if head.starts_with(&matroska::MAGIC) {
        container = Container::Matroska(Clock::default());
        input = matroska::sound_only(input)?;
    } else if head.get(4..8) == Some(b"ftyp") {
        container = Container::Mp4(mp4::edits(&mut input)?);
        input.rewind()?;
    }
    let is_known = !matches!(container, Container::Other(_)) || SIGNATURES.iter().any(|magic| head.starts_with(magic));
    let stream = MediaSourceStream::new(input, Default::default());
    let probed = symphonia::default::get_probe().probe(&Hint::new(), stream, Default::default(), Default::default());
    let mut reader = probed.map_err(|error| match error {
        Error::Unsupported(_) if is_known => source.unsupported(UNNAMED),
        Error::Unsupported(_) => AudioError::NotAudio,
        error => explain(error, 0.0),
    })?;
    let itunes = reader.metadata().current().and_then(|revision| {
        let tag = revision.media.tags.iter().find(|tag| tag.raw.key.ends_with("iTunSMPB"))?;
        Trim::from_itunes(&tag.raw.value.to_string())
    });

    // A track of no known type may be sound in a codec that Symphonia has never heard of.
    let may_have_sound =
        reader.tracks().iter().any(|track| track.codec_params.as_ref().is_none_or(|any| any.audio().is_some()));
    let no_track = || if may_have_sound { source.unsupported(UNNAMED) } else { AudioError::NoSound };
    let track = reader.default_track(TrackType::Audio).ok_or_else(no_track)?;
    let parameters = track.codec_params.as_ref().and_then(|any| any.audio()).ok_or_else(no_track)?;
    let id = parameters.codec;
    let codec = Codec::new(source, parameters)?;
    let (rate, channels) = codec.shape();
    check_shape(rate, channels)?;

    let mut trim = stated_trim(&container, track, id, itunes, rate);
    if trim.delay == 0 {
        trim = trim.with_delay(codec.delay(id));
    }
    // The length of a stream with a delay is otherwise a guess from the bit rate, or counts the padding too.
    let length = trim.length.or(stated_length(track).filter(|_| codec.delay(id) == 0));
    let info = AudioInfo { rate, channels, samples: length.map(|length| length.saturating_add(trim.wait)) };
    let mut decoder = Compressed {
        track: track.id,
        reader,
        container,
        codec,
        info,
        trim: Trim { wait: 0, ..trim },
        silence: 0,
        position: 0,
        decoded: Vec::new(),
    };
    decoder.add_silence(trim.wait)?;
    Ok((info, Box::new(decoder)))
}

impl Compressed {
    /// The samples of each channel that have been read and wait to be decoded. Only MP3's do, so that threads can share them.
    fn waiting(&self) -> u64 {
        if let Codec::Mp3(mp3) = &self.codec { mp3.waiting() as u64 } else { 0 }
    }

    fn seconds(&self) -> f64 {
        (self.position + self.waiting()) as f64 / f64::from(self.info.rate)
    }

    fn damaged(&self, reason: impl ToString) -> AudioError {
        AudioError::Damaged { seconds: self.seconds(), reason: reason.to_string() }
    }

    /// The most samples that a container's rounding explains.
    fn rounding(&self) -> u32 {
        self.info.rate / ROUNDINGS_PER_SECOND
    }

    fn add_silence(&mut self, samples: u64) -> Result<(), AudioError> {
        self.trim.wait = samples;
        self.silence = self.silence.saturating_add(samples);
        if self.silence > MAX_SILENCE_SECONDS * u64::from(self.info.rate) { Err(self.damaged(MISSING)) } else { Ok(()) }
    }

    /// Decodes into `self.decoded`, now or [later](Self::waiting). Returns how many samples of each channel that gives.
    fn decode(&mut self, packet: &Packet) -> Result<usize, AudioError> {
        let AudioInfo { rate, channels, .. } = self.info;
        match &mut self.codec {
            Codec::Opus(opus) => match opus.decode(&packet.data) {
                Ok(samples) => samples.clone_into(&mut self.decoded),
                Err(error) => return Err(self.damaged(error)),
            },
            Codec::Mp3(mp3) => return mp3.push(&packet.data).map_err(|fault| self.damaged(fault)),
            Codec::Symphonia(decoder) => match decoder.decode(packet) {
                Ok(audio) if (audio.spec().rate(), audio.num_planes()) == (rate, channels) => {
                    audio.copy_to_vec_interleaved(&mut self.decoded);
                }
                Ok(_) => return Err(self.damaged(JOINED)),
                Err(error) => return Err(explain(error, self.seconds())),
            },
        }
        self.decoded.iter_mut().for_each(|sample| *sample *= FULL_SCALE);
        Ok(self.decoded.len() / channels)
    }

    /// A packet's stamp in seconds.
    fn time_of(&self, packet: &Packet) -> f64 {
        let track = self.reader.tracks().iter().find(|track| track.id == packet.track_id);
        let tick = track
            .and_then(|track| track.time_base)
            .map_or(0.0, |base| f64::from(base.numer.get()) / f64::from(base.denom.get()));
        packet.pts.get() as f64 * tick
    }

    /// Takes the next packet of any track, or says that the stream has ended.
    fn next_packet(&mut self) -> Result<bool, AudioError> {
        let Some(packet) = self.reader.next_packet().map_err(|error| explain(error, self.seconds()))? else {
            return Ok(false);
        };
        let is_ours = packet.track_id == self.track;
        let length = if is_ours { self.decode(&packet)? as u64 } else { 0 };
        let time = self.time_of(&packet);
        let rounding = i64::from(self.rounding());
        match &mut self.container {
            Container::Matroska(clock) if is_ours => {
                let placement = clock.place(time, length, self.trim.delay, self.info.rate);
                self.trim.delay = placement.delay.unwrap_or(self.trim.delay);
                self.add_silence(placement.gap)?;
            }
            Container::Matroska(clock) => clock.pass(time),
            // Demuxers pass over pages and frames that fail their checksums, which would make all that follows early.
            Container::Other(due) if is_ours => {
                let start = packet.pts.get();
                let was_due = due.replace(start.saturating_add_unsigned(packet.block_dur().get()));
                if was_due.is_some_and(|due| start.saturating_sub(due) > rounding) {
                    return Err(self.damaged(MISSING));
                }
            }
            _ => {}
        }
        Ok(true)
    }

    /// Takes the next packet and, if that waits to be decoded, more until they reach the position `goal`. Says whether there
    /// was any.
    fn next_packets(&mut self, goal: u64) -> Result<bool, AudioError> {
        let wanted = self.trim.delay.saturating_add((goal - self.position).min(self.trim.length.unwrap_or(u64::MAX)));
        // There each packet has a time of its own, and may follow a gap.
        let is_stamped = matches!(self.container, Container::Matroska(_));
        let take = |this: &mut Self| without_panic(this.seconds(), || this.next_packet());
        let has_any = take(self)?;
        while !is_stamped && (1..wanted).contains(&self.waiting()) && take(self)? {}
        if let Codec::Mp3(mp3) = &mut self.codec {
            mp3.decode(&mut self.decoded);
        }
        Ok(has_any)
    }

    /// Moves the samples of the latest packets that are the recording to `out`.
    fn give_decoded(&mut self, out: &mut Vec<f32>) -> Result<(), AudioError> {
        let channels = self.info.channels;
        let count = (self.decoded.len() / channels) as u64;
        let early = self.trim.delay.min(count);
        let kept = (count - early).min(self.trim.length.unwrap_or(u64::MAX));
        let start = out.len();
        let samples = &self.decoded[early as usize * channels..][..kept as usize * channels];
        out.extend_from_slice(samples);
        check_samples(&out[start..], self.position, self.info)?;
        self.decoded.clear();
        self.trim.delay -= early;
        self.trim.length = self.trim.length.map(|length| length - kept);
        self.position += kept;
        Ok(())
    }

    /// Checks that the stream ended where it said it would.
    fn finish(&mut self) -> Result<(), AudioError> {
        if self.info.samples.unwrap_or(0).saturating_sub(self.position) > self.rounding().into() {
            return Err(AudioError::Truncated { seconds: self.seconds() });
        }
        // A tag gives the length of only the first of several files that were joined.
        let is_bare_mp3 = matches!((&self.codec, &self.container), (Codec::Mp3(_), Container::Other(_)));
        if is_bare_mp3 && (0..SPARE_FRAMES).all(|_| matches!(self.reader.next_packet(), Ok(Some(_)))) {
            return Err(self.damaged(JOINED));
        }
        Ok(())
    }
}

impl Decoder for Compressed {
    fn limit_to(&mut self, rate: u32) {
        if let Codec::Mp3(mp3) = &mut self.codec {
            mp3.limit_to(rate);
        }
    }

    fn read(&mut self, wanted: usize, out: &mut Vec<f32>) -> Result<bool, AudioError> {
        let goal = self.position + wanted as u64;
        while self.position < goal {
            if self.trim.wait > 0 {
                let count = self.trim.wait.min(goal - self.position);
                out.resize(out.len() + count as usize * self.info.channels, 0.0);
                self.trim.wait -= count;
                self.position += count;
            } else if !self.decoded.is_empty() {
                self.give_decoded(out)?;
            } else if self.trim.length == Some(0) || !self.next_packets(goal)? {
                return self.finish().map(|()| false);
            }
        }
        Ok(true)
    }
}
