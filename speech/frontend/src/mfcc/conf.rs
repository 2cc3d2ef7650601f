//! Kaldi's `mfcc.conf`.

use super::options::{MfccOptions, Window};
use crate::{KaldiOption, OptionsError};

/// What an `mfcc.conf` asks for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MfccConf {
    /// What the file leaves out is as in [`MfccOptions::kaldi`].
    pub options: MfccOptions,
    /// The channel to read, counted from 0, if the file names one. It is for a [`Span`](crate::Span).
    pub channel: Option<usize>,
}

impl MfccConf {
    /// Reads the text of an `mfcc.conf`.
    pub fn parse(text: &str) -> Result<Self, OptionsError> {
        let mut conf = Self { options: MfccOptions::kaldi(), channel: None };
        for option in KaldiOption::parse_all(text)? {
            match option.name() {
                // Kaldi's own default, for mono audio.
                "channel" if option.value() == Ok(-1) => conf.channel = None,
                "channel" => conf.channel = Some(option.value()?),
                _ => conf.options.set(&option)?,
            }
        }
        conf.options.check()?;
        Ok(conf)
    }
}

impl MfccOptions {
    /// Reads the text of an `mfcc.conf`. What it leaves out is as in [`Self::kaldi`].
    ///
    /// These options cannot hold a choice of channel, so a file that makes one is refused: [`MfccConf`] reads it.
    pub fn from_conf(text: &str) -> Result<Self, OptionsError> {
        let conf = MfccConf::parse(text)?;
        let allowed = "-1, unless the file is read as an MfccConf".to_owned();
        match conf.channel {
            Some(channel) => Err(OptionsError::OutOfRange { option: "channel", value: channel as f64, allowed }),
            None => Ok(conf.options),
        }
    }

    fn set(&mut self, option: &KaldiOption) -> Result<(), OptionsError> {
        match option.name() {
            "sample-frequency" => self.sample_rate = option.value::<f64>()?.round() as u32,
            "frame-length" => self.frame_length_ms = option.value()?,
            "frame-shift" => self.frame_shift_ms = option.value()?,
            "snip-edges" => self.snip_edges = option.switch()?,
            "dither" => self.dither = option.value()?,
            "remove-dc-offset" => self.remove_dc_offset = option.switch()?,
            "preemphasis-coefficient" => self.preemphasis = option.value()?,
            "window-type" => {
                let wanted: String = option.value()?;
                let found = Window::NAMES.into_iter().find(|(_, name)| *name == wanted);
                (self.window, _) = found.ok_or_else(|| option.refuse_value())?;
            }
            "num-mel-bins" => self.num_mel_bins = option.value()?,
            "low-freq" => self.low_freq = option.value()?,
            "high-freq" => self.high_freq = option.value()?,
            "num-ceps" => self.num_ceps = option.value()?,
            "cepstral-lifter" => self.cepstral_lifter = option.value()?,
            "use-energy" => self.use_energy = option.switch()?,
            "raw-energy" => self.raw_energy = option.switch()?,
            "energy-floor" => self.energy_floor = option.value()?,
            "round-to-power-of-two" => option.require_default(option.switch()?)?,
            "htk-compat" | "subtract-mean" => option.require_default(!option.switch()?)?,
            "vtln-warp" => option.require_default(option.value::<f32>()? == 1.0)?,
            "blackman-coeff" => option.require_default(option.value::<f32>()? == 0.42)?,
            "vtln-map" => option.require_default(option.value::<String>()?.is_empty())?,
            // These do not change the features.
            "allow-downsample" | "allow-upsample" | "debug-mel" | "max-feature-vectors" | "min-duration" => {}
            "output-format" | "utt2spk" | "verbose" | "vtln-high" | "vtln-low" => {}
            _ => return Err(option.refuse("is not an option of compute-mfcc-feats")),
        }
        Ok(())
    }

    /// The text of an `mfcc.conf` that states every option.
    pub fn to_conf(&self) -> String {
        let window = Window::NAMES.into_iter().find(|(window, _)| *window == self.window).map_or("", |(_, name)| name);
        let options: [(&str, &dyn std::fmt::Display); 16] = [
            ("sample-frequency", &self.sample_rate),
            ("frame-length", &self.frame_length_ms),
            ("frame-shift", &self.frame_shift_ms),
            ("snip-edges", &self.snip_edges),
            ("dither", &self.dither),
            ("remove-dc-offset", &self.remove_dc_offset),
            ("preemphasis-coefficient", &self.preemphasis),
            ("window-type", &window),
            ("num-mel-bins", &self.num_mel_bins),
            ("low-freq", &self.low_freq),
            ("high-freq", &self.high_freq),
            ("num-ceps", &self.num_ceps),
            ("cepstral-lifter", &self.cepstral_lifter),
            ("use-energy", &self.use_energy),
            ("raw-energy", &self.raw_energy),
            ("energy-floor", &self.energy_floor),
        ];
        options.map(|(name, value)| format!("--{name}={value}\n")).concat()
    }
}
