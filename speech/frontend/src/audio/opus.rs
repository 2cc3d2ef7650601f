//! Opus, which Symphonia finds in Ogg, Matroska and MP4 but cannot decode. The `opus-pure` crate can.

use opus_pure::{MAX_PACKET_SAMPLES, OpusMSDecoder};

/// Opus counts time at this rate, whatever rate was encoded.
pub const RATE: u32 = 48_000;

pub struct Opus {
    decoder: OpusMSDecoder,
    /// The encoder's delay in samples.
    pub pre_skip: u64,
    output: Vec<f32>,
}

impl Opus {
    /// From the identification header (RFC 7845, 5.1). `None` if its channels are in no standard layout.
    pub fn new(header: &[u8]) -> Option<Self> {
        let fields = header.strip_prefix(b"OpusHead")?;
        let &[version, channels, skip_0, skip_1, _, _, _, _, gain_0, gain_1, family, ref table @ ..] = fields else {
            return None;
        };
        // MP4 has the same fields in big-endian order, and calls that version 0.
        let number = if version == 0 { u16::from_be_bytes } else { u16::from_le_bytes };
        let mut decoder = OpusMSDecoder::new(RATE as i32, channels.into(), family).ok()?;
        let layout = decoder.layout();
        let standard_table =
            [&[layout.nb_streams as u8, layout.nb_coupled_streams as u8], &layout.mapping[..]].concat();
        if family != 0 && !table.starts_with(&standard_table) {
            return None;
        }
        for stream in decoder.streams_mut() {
            stream.gain_q8 = i32::from(number([gain_0, gain_1]) as i16);
        }
        let output = vec![0.0; MAX_PACKET_SAMPLES * decoder.channels()];
        Some(Self { decoder, pre_skip: number([skip_0, skip_1]).into(), output })
    }

    pub fn channels(&self) -> usize {
        self.decoder.channels()
    }

    /// The interleaved samples of a packet.
    pub fn decode(&mut self, packet: &[u8]) -> opus_pure::Result<&[f32]> {
        // The decoder would take an empty packet for a lost one, and make up as many samples as there is room for.
        let count =
            if packet.is_empty() { 0 } else { self.decoder.decode(packet, MAX_PACKET_SAMPLES, &mut self.output)? };
        Ok(&self.output[..count * self.channels()])
    }
}
