//! What one cell means.

use std::borrow::Cow;

/// How R, people and spreadsheets write a missing value.
const NOT_AVAILABLE: [&str; 3] = ["NA", "n/a", "#N/A"];

/// How a number shows where its fraction starts.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    None,
    Point,
    Comma,
    /// Such as `1,234`, where the comma may as well group thousands.
    DoubtfulComma,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    Empty,
    /// NaN, or one of [`NOT_AVAILABLE`].
    Missing,
    Number(f64, Mark),
    Word,
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether the `mark` in a number may as well group thousands, as in `1,234`.
pub fn may_group_thousands(number: &str, mark: char) -> bool {
    let Some((whole, fraction)) = number.trim_start_matches(['-', '−', '+']).split_once(mark) else { return false };
    (1..=3).contains(&whole.len()) && !whole.starts_with('0') && fraction.len() == 3 && is_digits(fraction)
}

/// Whether a cell is a date or a time of day, such as `2024-03-01`, `1.3.2024` or `14:05`.
pub fn is_date_or_time(text: &str) -> bool {
    let groups = || text.split(['-', '/', '.', ':', ' ', 'T', 'Z', '+']).filter(|group| !group.is_empty());
    // A second group of three digits would be thousands.
    let has_month_or_minute = groups().nth(1).is_some_and(|group| group.len() <= 2);
    let is_number = |group: &str| is_digits(group) || matches!(group, "AM" | "PM");
    has_month_or_minute && groups().all(is_number) && (text.contains(':') || groups().count() >= 3)
}

impl Cell {
    /// Reads a trimmed cell.
    #[inline]
    pub fn of(text: &str) -> Self {
        match text.parse::<f64>() {
            Ok(value) if value.is_nan() => Self::Missing,
            Ok(value) => Self::Number(value, if text.bytes().any(|b| b == b'.') { Mark::Point } else { Mark::None }),
            Err(_) if text.is_empty() => Self::Empty,
            Err(_) if NOT_AVAILABLE.iter().any(|mark| text.eq_ignore_ascii_case(mark)) => Self::Missing,
            Err(_) => Self::localised(text),
        }
    }

    fn localised(text: &str) -> Self {
        let Ok(value) = text.replacen(',', ".", 1).replace('−', "-").parse() else { return Self::Word };
        if !text.contains(',') {
            return Self::Number(value, if text.contains('.') { Mark::Point } else { Mark::None });
        }
        Self::Number(value, if may_group_thousands(text, ',') { Mark::DoubtfulComma } else { Mark::Comma })
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Number(..))
    }

    /// NaN for all but a number.
    pub fn value(self) -> f64 {
        if let Self::Number(value, _) = self { value } else { f64::NAN }
    }
}

/// Whether a spreadsheet would run the text, once any leading apostrophes were gone.
fn is_formula(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    bare.trim_start().starts_with(['=', '+', '-', '@']) && !bare.parse::<f64>().is_ok_and(f64::is_finite)
}

/// Keeps text from being taken for a formula, with the apostrophe that spreadsheets use for that.
pub fn guard(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// The inverse of [`guard`].
pub fn unguard(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}

/// Whether a cell among numbers says that its value is missing.
pub fn is_missing(text: &str) -> bool {
    matches!(Cell::of(text), Cell::Missing)
}
