//! What reading a table has to tell a person.

use std::fmt;

/// The option that would settle a doubt or mend an error. A program can add its own name for it to the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// [`ReadOptions::columns`](crate::ReadOptions::columns).
    Columns,
    /// [`ReadOptions::sequence`](crate::ReadOptions::sequence).
    Sequence,
    /// [`CsvOptions::header`](crate::CsvOptions::header).
    Header,
    /// [`CsvOptions::separator`](crate::CsvOptions::separator).
    Separator,
    /// [`CsvOptions::decimal_comma`](crate::CsvOptions::decimal_comma).
    DecimalComma,
    /// [`CsvOptions::skip_lines`](crate::CsvOptions::skip_lines).
    SkipLines,
    /// [`CsvOptions::keep_empty_rows`](crate::CsvOptions::keep_empty_rows).
    KeepEmptyRows,
}

/// Something that was guessed or left out. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// The sentence.
    pub text: String,
    /// The option that overrules the guess, if one does.
    pub setting: Option<Setting>,
    /// A few words for the column or the rows that were left out, if any were.
    pub left_out: Option<String>,
}

impl Note {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), setting: None, left_out: None }
    }

    /// The note "`what` is left out: `reason`".
    pub(crate) fn leaving_out(what: String, reason: &str) -> Self {
        Self { text: format!("{what} is left out: {reason}"), setting: None, left_out: Some(what) }
    }

    pub(crate) fn settled_by(self, setting: Setting) -> Self {
        Self { setting: Some(setting), ..self }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
