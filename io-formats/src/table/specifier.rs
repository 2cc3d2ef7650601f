//! Specifiers: options, a colon and a name, as in `ark,t:-` or `scp:feats.scp`.

use super::Commands;
use crate::error::{ensure, excerpt};
use crate::kaldi::Format;
use crate::{Error, Input, Output, Result};
use std::path::{Path, PathBuf};
use std::str::FromStr;

/// A table to read. A command in the specifier itself always runs, so parse only what the user typed.
///
/// The options `s`, `cs`, `o`, `bg`, `b` and `t` and their negations are accepted and change nothing: they help
/// Kaldi to save memory and time, and a mapped, indexed table needs no such promises.
///
/// Start from a parsed one or from a constructor, since later versions may add fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadSpecifier {
    /// The archive or script.
    pub input: Input,
    /// `scp` and not `ark`.
    pub script: bool,
    /// `p`: a script's unreadable value counts as absent, and a damaged archive as ended.
    pub permissive: bool,
    /// Whether commands inside a script may run. Parsing gives [`Commands::Refuse`].
    pub commands: Commands,
}

impl ReadSpecifier {
    /// The archive at `path`.
    pub fn archive(path: impl AsRef<Path>) -> Self {
        Self { input: path.as_ref().into(), script: false, permissive: false, commands: Commands::Refuse }
    }

    /// The script at `path`.
    pub fn script(path: impl AsRef<Path>) -> Self {
        Self { script: true, ..Self::archive(path) }
    }

    /// Whether `name` has the look of a specifier, for reading or writing, and not of a file name.
    pub fn is_specifier(name: &str) -> bool {
        split(name).is_ok()
    }
}

/// A table to write.
///
/// Start from a parsed one or from a constructor, since later versions may add fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WriteSpecifier {
    /// Where the values go.
    pub destination: Destination,
    /// `b` or `t`.
    pub format: Format,
    /// `f`: flush after each value.
    pub flush: bool,
    /// `p`: skip a key that a [`Destination::Script`] lacks.
    pub permissive: bool,
    /// Whether commands inside a [`Destination::Script`] may run. Parsing gives [`Commands::Refuse`].
    pub commands: Commands,
}

/// Where a table's values go.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// `ark:name`.
    Archive(Output),
    /// `ark,scp:archive,script`: an archive, and a script of offsets into it.
    Indexed(PathBuf, Output),
    /// `scp:name`: each value goes where this script, which is read, says.
    Script(Input),
}

impl WriteSpecifier {
    /// Binary values, with no other options.
    pub fn new(destination: Destination) -> Self {
        Self { destination, format: Format::Binary, flush: false, permissive: false, commands: Commands::Refuse }
    }

    /// A specifier, or else a binary archive at one of Kaldi's output names. Give this only what the user typed.
    pub fn named(name: &str) -> Result<Self> {
        if ReadSpecifier::is_specifier(name) {
            return name.parse();
        }
        Ok(Self::new(Destination::Archive(Output::parse(name))))
    }

    /// A binary archive at `path`.
    pub fn archive(path: impl Into<PathBuf>) -> Self {
        Self::new(Destination::Archive(Output::File(path.into())))
    }
}

fn split(specifier: &str) -> Result<(Vec<&str>, &str)> {
    let (options, name) = specifier.split_once(':').unwrap_or_default();
    let options: Vec<&str> = options.split(',').map(str::trim).collect();
    let typed = options.iter().any(|option| matches!(*option, "ark" | "scp"));
    ensure!(typed, "{} is not a table; write ark:FILE or scp:FILE", excerpt(specifier));
    Ok((options, name))
}

fn unknown(option: &str, side: &str, known: &str) -> Error {
    Error::malformed(format!("{} is not an option for {side} a table; those are {known}", excerpt(option)))
}

impl FromStr for ReadSpecifier {
    type Err = Error;

    fn from_str(specifier: &str) -> Result<Self> {
        let (options, name) = split(specifier)?;
        let script = options.contains(&"scp");
        let mut permissive = false;
        ensure!(!(script && options.contains(&"ark")), "a table is read either as ark or as scp, not as both");
        for option in options {
            match option {
                "p" | "np" => permissive = option == "p",
                "ark" | "scp" | "s" | "ns" | "cs" | "ncs" | "o" | "no" | "bg" | "b" | "t" => {}
                _ => return Err(unknown(option, "reading", "ark, scp, p, np, s, ns, cs, ncs, o, no, bg, b and t")),
            }
        }
        Ok(Self { input: Input::parse(name), script, permissive, commands: Commands::Refuse })
    }
}

impl FromStr for WriteSpecifier {
    type Err = Error;

    fn from_str(specifier: &str) -> Result<Self> {
        let (options, name) = split(specifier)?;
        let position = |wanted| options.iter().position(|&option| option == wanted);
        let mut parsed = Self::new(match (position("ark"), position("scp"), name.split_once(',')) {
            (Some(_), None, _) => Destination::Archive(Output::parse(name)),
            (None, ..) => Destination::Script(Input::parse(name)),
            (Some(ark), Some(scp), Some((archive, script))) if ark < scp => match Output::parse(archive) {
                Output::File(archive) => Destination::Indexed(archive, Output::parse(script)),
                other => return Err(Error::malformed(format!("a script cannot point into {other}; name a file"))),
            },
            _ => return Err(Error::malformed("to write both, write ark,scp:ARCHIVE,SCRIPT in that order")),
        });
        for option in options {
            match option {
                "b" => parsed.format = Format::Binary,
                "t" => parsed.format = Format::Text,
                "f" | "nf" => parsed.flush = option == "f",
                "p" => parsed.permissive = true,
                "ark" | "scp" => {}
                _ => return Err(unknown(option, "writing", "ark, scp, b, t, f, nf and p")),
            }
        }
        Ok(parsed)
    }
}
