//! Kaldi's `mfcc.conf`: lines of `--name=value`, with comments after `#`.

use super::{MfccOptions, Window};
use crate::OptionsError;

const BAD_VALUE: &str = "has a value that this option does not take";

fn number<T: std::str::FromStr>(value: &str) -> Result<T, &'static str> {
    value.parse().map_err(|_| BAD_VALUE)
}

fn switch(value: &str) -> Result<bool, &'static str> {
    match value {
        "" | "true" | "t" | "1" => Ok(true),
        "false" | "f" | "0" => Ok(false),
        _ => Err("must be true or false"),
    }
}

fn only_default(is_default: bool) -> Result<(), &'static str> {
    if is_default { Ok(()) } else { Err("is not supported; compute the features with Kaldi and give a feats.scp") }
}

impl MfccOptions {
    /// Reads the text of an `mfcc.conf`. What it leaves out is as in [`Self::kaldi`].
    pub fn from_conf(text: &str) -> Result<Self, OptionsError> {
        let mut options = Self::kaldi();
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            for line in line.split('\r') {
                let line = line.split('#').next().unwrap_or_default().trim();
                let error = |problem| OptionsError::Line { line: index + 1, text: line.to_owned(), problem };
                if !line.is_empty() {
                    options.set(&line.to_ascii_lowercase()).map_err(error)?;
                }
            }
        }
        options.check().map(|()| options)
    }

    fn set(&mut self, line: &str) -> Result<(), &'static str> {
        let option = line.strip_prefix("--").ok_or("is not of the form --name=value")?;
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let value = value.trim().trim_matches(['"', '\'']);
        match name.trim().replace('_', "-").as_str() {
            "sample-frequency" => self.sample_rate = number::<f64>(value)?.round() as u32,
            "frame-length" => self.frame_length_ms = number(value)?,
            "frame-shift" => self.frame_shift_ms = number(value)?,
            "snip-edges" => self.snip_edges = switch(value)?,
            "dither" => self.dither = number(value)?,
            "remove-dc-offset" => self.remove_dc_offset = switch(value)?,
            "preemphasis-coefficient" => self.preemphasis = number(value)?,
            "window-type" => self.window = Window::NAMES.iter().find(|named| named.1 == value).ok_or(BAD_VALUE)?.0,
            "num-mel-bins" => self.num_mel_bins = number(value)?,
            "low-freq" => self.low_freq = number(value)?,
            "high-freq" => self.high_freq = number(value)?,
            "num-ceps" => self.num_ceps = number(value)?,
            "cepstral-lifter" => self.cepstral_lifter = number(value)?,
            "use-energy" => self.use_energy = switch(value)?,
            "raw-energy" => self.raw_energy = switch(value)?,
            "energy-floor" => self.energy_floor = number(value)?,
            "round-to-power-of-two" => only_default(switch(value)?)?,
            "htk-compat" | "subtract-mean" => only_default(!switch(value)?)?,
            "vtln-warp" => only_default(number::<f32>(value)? == 1.0)?,
            "blackman-coeff" => only_default(number::<f32>(value)? == 0.42)?,
            "channel" => only_default(number::<i32>(value)? == -1)?,
            "vtln-map" => only_default(value.is_empty())?,
            // These do not change the features.
            "allow-downsample" | "allow-upsample" | "debug-mel" | "max-feature-vectors" | "min-duration" => {}
            "output-format" | "utt2spk" | "verbose" | "vtln-high" | "vtln-low" => {}
            _ => return Err("is not an option of compute-mfcc-feats"),
        }
        Ok(())
    }

    /// The text of an `mfcc.conf` that states every option.
    pub fn to_conf(&self) -> String {
        let window = Window::NAMES.iter().find(|named| named.0 == self.window).map_or("", |named| named.1);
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
