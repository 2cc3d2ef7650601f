//! Kaldi's files of options: `mfcc.conf`, `pitch.conf`, `cmvn_opts`, `splice_opts` and `delta_opts`.
//!
//! Each holds options of the form `--name=value`, one to a line or several with blanks between, and comments after
//! `#`. Letter case, quotes around a value, and `_` for `-` in a name make no difference.

use crate::OptionsError;
use std::str::FromStr;

/// One `--name=value`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KaldiOption {
    name: String,
    value: String,
    written: String,
    line: usize,
}

/// The options of one line, each from its `--` up to the next that follows a blank.
fn split_line(line: &str) -> Vec<&str> {
    let mut rest = line.split('#').next().unwrap_or_default().trim();
    let mut options = Vec::new();
    while !rest.is_empty() {
        let mut dashes = rest.match_indices("--").map(|(at, _)| at);
        let end = dashes.find(|&at| rest[..at].ends_with(char::is_whitespace)).unwrap_or(rest.len());
        options.push(rest[..end].trim_end());
        rest = &rest[end..];
    }
    options
}

impl KaldiOption {
    /// The options in the text of a file, in order.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, OptionsError> {
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        let mut options = Vec::new();
        for (number, line) in (1..).zip(lines) {
            for written in split_line(line) {
                options.push(Self::parse(written, number)?);
            }
        }
        Ok(options)
    }

    fn parse(written: &str, line: usize) -> Result<Self, OptionsError> {
        let (name, value) = written.split_once('=').unwrap_or((written, ""));
        let option = Self {
            name: name.trim_start_matches("--").trim().to_ascii_lowercase().replace('_', "-"),
            value: value.trim().trim_matches(['"', '\'']).to_ascii_lowercase(),
            written: written.to_owned(),
            line,
        };
        if !written.starts_with("--") || option.name.contains(char::is_whitespace) {
            return Err(option.refuse("is not of the form --name=value"));
        }
        Ok(option)
    }

    /// In lower case, with hyphens between its words and none before them.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The value as a number, or as anything else that is parsed from lower-case text.
    pub fn value<T: FromStr>(&self) -> Result<T, OptionsError> {
        self.value.parse().map_err(|_| self.refuse_value())
    }

    /// The value of a switch, which is on if it has none.
    pub fn switch(&self) -> Result<bool, OptionsError> {
        match self.value.as_str() {
            "" | "true" | "t" | "1" => Ok(true),
            "false" | "f" | "0" => Ok(false),
            _ => Err(self.refuse("must be true or false")),
        }
    }

    /// The error that gives the line, the option as it was written, and then `problem`.
    pub fn refuse(&self, problem: &'static str) -> OptionsError {
        OptionsError::Line { line: self.line, text: self.written.clone(), problem }
    }

    /// For an option of Kaldi's that is honoured only at its default.
    pub(crate) fn require_default(&self, is_default: bool) -> Result<(), OptionsError> {
        match is_default {
            true => Ok(()),
            false => Err(self.refuse("is not supported; compute the features with Kaldi and give a feats.scp")),
        }
    }

    pub(crate) fn refuse_value(&self) -> OptionsError {
        self.refuse("has a value that this option does not take")
    }
}
