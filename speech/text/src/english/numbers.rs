//! Numbers, as [patterns](crate::Readings::parse) of words.

const SMALL: [&str; 20] = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
];
const TENS: [&str; 8] = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
const SCALES: [(u64, &str); 5] = [
    (1_000_000_000_000, "trillion"),
    (1_000_000_000, "billion"),
    (1_000_000, "million"),
    (1_000, "thousand"),
    (100, "hundred"),
];
/// Longer numbers are read only digit by digit.
const MOST_DIGITS: usize = 15;

/// The words of which the numbers up to a thousand are made.
pub(super) fn words() -> impl Iterator<Item = &'static str> {
    SMALL.into_iter().chain(TENS).chain(["hundred", "thousand"])
}

/// Whether `word` is `million` or the like.
pub(super) fn is_scale(word: &str) -> bool {
    SCALES.iter().any(|(_, name)| name.eq_ignore_ascii_case(word))
}

/// The ending of a number's last word.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    /// Twenty.
    Cardinal,
    /// Twentieth.
    Ordinal,
    /// Twenties.
    Plural,
    /// Twentieths.
    Parts,
}

impl Form {
    fn of(self, word: &str) -> String {
        let stem = word.strip_suffix('y').map_or(word.into(), |stem| format!("{stem}ie"));
        match (self, word) {
            (Self::Cardinal, _) => word.into(),
            (Self::Plural, "six") => "sixes".into(),
            (Self::Plural, _) => stem + "s",
            (Self::Parts, _) => Self::Ordinal.of(word) + "s",
            (Self::Ordinal, "one") => "first".into(),
            (Self::Ordinal, "two") => "second".into(),
            (Self::Ordinal, "three") => "third".into(),
            (Self::Ordinal, "five") => "fifth".into(),
            (Self::Ordinal, "eight") => "eighth".into(),
            (Self::Ordinal, "nine") => "ninth".into(),
            (Self::Ordinal, "twelve") => "twelfth".into(),
            (Self::Ordinal, _) => stem + "th",
        }
    }
}

/// `value` in full: a hundred and five.
pub(super) fn count(value: u64, form: Form) -> String {
    in_full(value, form, true)
}

pub(super) fn cardinal(value: u64) -> String {
    count(value, Form::Cardinal)
}

fn in_full(value: u64, form: Form, is_first: bool) -> String {
    let Some(&(unit, name)) = SCALES.iter().find(|&&(unit, _)| value >= unit) else {
        let (tens, ones) = (value as usize / 10, value as usize % 10);
        return match (tens, ones) {
            (0 | 1, _) => form.of(SMALL[value as usize]),
            (_, 0) => form.of(TENS[tens - 2]),
            _ => format!("{} {}", TENS[tens - 2], form.of(SMALL[ones])),
        };
    };
    let units = match value / unit {
        // The hundredth day, a hundred days, one hundred.
        1 if is_first => "(one|a|)".into(),
        units => in_full(units, Form::Cardinal, is_first),
    };
    match value % unit {
        0 => format!("{units} {}", form.of(name)),
        rest @ ..100 => format!("{units} {name} [and] {}", in_full(rest, form, false)),
        rest => format!("{units} {name} {}", in_full(rest, form, false)),
    }
}

/// The second half of a year or a time: eighty four, oh five.
pub(super) fn pair(value: u64, form: Form) -> String {
    format!("{}{}", if value < 10 { "oh " } else { "" }, count(value, form))
}

/// A number of three or four digits by its hundreds: nineteen eighty four, twelve hundred and five, one twenty.
fn by_hundreds(value: u64, form: Form) -> Option<String> {
    let (hundreds, rest) = (value / 100, value % 100);
    let first = cardinal(hundreds);
    let is_thousands = hundreds % 10 == 0;
    match (hundreds, rest) {
        (0 | 100.., _) | (..10, 0) => None,
        (_, 0) => (!is_thousands).then(|| format!("{first} {}", form.of("hundred"))),
        _ if hundreds < 10 || is_thousands => Some(format!("{first} {}", pair(rest, form))),
        _ => Some(format!("{first} ({}|hundred [and] {})", pair(rest, form), count(rest, form))),
    }
}

/// Each digit by itself: five five oh, double five zero.
pub(super) fn digit_by_digit(digits: &str) -> String {
    let run = |run: &[u8]| {
        let digit = if run[0] == b'0' { "(zero|oh)" } else { SMALL[usize::from(run[0] - b'0')] };
        match run.len() {
            2 => format!("({digit}|double) {digit}"),
            3 => format!("(({digit}|double) {digit}|{digit} double|triple) {digit}"),
            length => vec![digit; length].join(" "),
        }
    };
    digits.as_bytes().chunk_by(|a, b| a == b).map(run).collect::<Vec<_>>().join(" ")
}

/// Two digits at a time, as in a telephone number: twelve twenty nine, five nine.
fn in_pairs(digits: &str) -> String {
    let (first, rest) = digits.split_at(digits.len() % 2);
    let two = |at: usize| {
        let digits = &rest[at..at + 2];
        let named = digits.parse().ok().filter(|&value| value >= 10).map(|value| format!("|{}", cardinal(value)));
        format!(" ({}{})", digit_by_digit(digits), named.unwrap_or_default())
    };
    digit_by_digit(first) + &(0..rest.len()).step_by(2).map(two).collect::<String>()
}

/// A number as it is typed.
#[derive(Clone, Debug, Default)]
pub(super) struct Number {
    /// The digits before any point. There may be none.
    pub whole: String,
    /// Whether commas stood between them.
    pub is_grouped: bool,
    /// The digits after the point.
    pub decimals: Option<String>,
}

impl Number {
    /// The value of its whole part, unless that is too long to have a name.
    pub fn whole_value(&self) -> Option<u64> {
        self.whole.parse().ok().filter(|_| self.whole.len() <= MOST_DIGITS)
    }

    /// Its value, if it is nothing but digits.
    pub fn integer(&self) -> Option<u64> {
        self.whole_value().filter(|_| self.decimals.is_none())
    }

    /// The ways to read its whole part.
    pub fn read_whole(&self, form: Form) -> String {
        let digits = digit_by_digit(&self.whole);
        let Some(value) = self.whole_value() else { return digits };
        if self.whole == "0" && form == Form::Cardinal {
            return "(zero|oh|nil|naught|nothing)".into();
        }
        let mut options = vec![count(value, form)];
        if let Some(by_hundreds) = by_hundreds(value, form) {
            let is_year = !self.is_grouped && matches!(value, 1100..2000 | 2010..2100);
            options.insert(usize::from(!is_year), by_hundreds);
        }
        if self.whole.len() > 1 && !self.is_grouped && form == Form::Cardinal {
            let is_code = self.whole.starts_with('0');
            options.insert(if is_code { 0 } else { options.len() }, digits);
            options.extend((self.whole.len() > 3).then(|| in_pairs(&self.whole)));
        }
        format!("({})", options.join("|"))
    }

    /// The ways to read it.
    pub fn read(&self) -> String {
        let whole = self.read_whole(Form::Cardinal);
        let Some(decimals) = &self.decimals else { return whole };
        let is_under_one = self.whole_value().unwrap_or(0) == 0 && self.whole.len() <= 1;
        let mut after_point = digit_by_digit(decimals);
        // Version three point eleven, and nine ninety nine.
        let hundredths = decimals.parse().ok().filter(|&value| decimals.len() == 2 && value > 0);
        after_point.extend(hundredths.map(|value| format!("|{}", cardinal(value))));
        let fraction = match decimals.trim_end_matches('0') {
            "5" => Some("(a|one|) half"),
            "25" => Some("(a|one) quarter"),
            "75" => Some("three quarters"),
            _ => None,
        };
        let mut options = vec![format!("(point|dot) ({after_point})")];
        if is_under_one {
            let zero = if self.whole.is_empty() { "[zero]" } else { "(zero|oh|naught|)" };
            return format!("({zero} {}{})", options[0], fraction.map_or(String::new(), |it| format!("|{it} [a|an]")));
        }
        options.extend(fraction.map(|fraction| format!("and {fraction}")));
        options.extend(hundredths.map(|value| pair(value, Form::Cardinal)));
        options.extend(decimals.bytes().all(|digit| digit == b'0').then(String::new));
        format!("{whole} ({})", options.join("|"))
    }
}

/// Three quarters, or three over four.
pub(super) fn fraction(above: u64, below: u64) -> String {
    let form = if above == 1 { Form::Ordinal } else { Form::Parts };
    let parts = match below {
        2 => "half|halves".into(),
        4 => format!("quarter/s|{}", count(below, form)),
        _ => count(below, form),
    };
    let count = if above == 1 { "(one|a|an|)".into() } else { cardinal(above) };
    format!("{count} ({parts})")
}

/// The value of a Roman numeral in either case, if its numerals are in order.
pub(super) fn roman(text: &str) -> Option<u64> {
    const NUMERALS: [(&str, u64); 13] = [
        ("M", 1000),
        ("CM", 900),
        ("D", 500),
        ("CD", 400),
        ("C", 100),
        ("XC", 90),
        ("L", 50),
        ("XL", 40),
        ("X", 10),
        ("IX", 9),
        ("V", 5),
        ("IV", 4),
        ("I", 1),
    ];
    let mut rest = text.as_bytes();
    let mut value = 0;
    for (numeral, worth) in NUMERALS {
        let repeats = if matches!(numeral, "M" | "C" | "X" | "I") { 3 } else { 1 };
        for _ in 0..repeats {
            let Some((first, after)) = rest.split_at_checked(numeral.len()) else { break };
            if first.eq_ignore_ascii_case(numeral.as_bytes()) {
                rest = after;
                value += worth;
            }
        }
    }
    (rest.is_empty() && value > 0).then_some(value)
}
