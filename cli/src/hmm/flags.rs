//! The flags that go with the library's errors and notes.

use hmm_tables::Setting;

/// A message, followed by the flag that would settle it.
pub fn with_flag(message: &dyn std::fmt::Display, setting: Option<Setting>) -> String {
    let flag = match setting {
        Some(Setting::Columns) => "--columns",
        Some(Setting::Sequence) => "--sequence",
        Some(Setting::Header) => "--no-header",
        Some(Setting::Separator) => "--separator",
        Some(Setting::DecimalComma) => "--decimal-comma",
        Some(Setting::SkipLines) => "--skip-lines",
        Some(Setting::KeepEmptyRows) => "--keep-empty-rows",
        _ => return message.to_string(),
    };
    format!("{message} (see {flag})")
}

/// The notes on reading a table.
pub fn notes(data: &hmm_tables::Dataset) -> Vec<String> {
    data.notes().iter().map(|note| with_flag(note, note.setting)).collect()
}
