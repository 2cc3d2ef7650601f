//! Tokens with digits or signs: `$5.99`, `10:30pm`, `1990s`, `COVID-19`, `ann@example.org`. Each is cut into pieces, and read
//! from left to right by the first rule that fits.

use super::numbers::{self, Form, Number};
use super::tables::{self, Currency};
use super::{Context, calendar, is_address};
use crate::characters::{is_apostrophe, is_dash, is_letter};
use unicode_normalization::UnicodeNormalization;

#[derive(Debug)]
enum Piece<'a> {
    Number(Number),
    Letters(&'a str),
    Mark(char),
}

/// `text` in ASCII's digits and marks. `1½` is `1 1/2`.
fn normalised(text: &str) -> String {
    let mut plain = String::new();
    for c in text.nfc() {
        match c {
            '²' | '³' | '′' => plain.push(c),
            '⁄' => plain.push('/'),
            '¼'..='¾' | '⅐'..='⅞' => {
                plain.extend([' '].into_iter().chain(c.nfkc().map(|c| if c == '⁄' { '/' } else { c })))
            }
            _ if is_dash(c) => plain.extend((!plain.ends_with('-')).then_some('-')),
            _ if is_apostrophe(c) => plain.push('\''),
            _ => plain.extend(c.nfkc()),
        }
    }
    plain.trim_start().into()
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()))
}

/// The number that `text` starts with, and what follows it. None of the dots in `1.2.3` is a decimal point.
fn split_number(text: &str, may_have_point: bool) -> (Number, &str) {
    let (digits, mut rest) = split_digits(text);
    let mut number = Number { whole: digits.into(), ..Number::default() };
    while let Some((group, after)) = rest.strip_prefix(',').map(split_digits).filter(|(group, _)| group.len() == 3) {
        number.whole += group;
        number.is_grouped = true;
        rest = after;
    }
    let decimals = rest.strip_prefix('.').map(split_digits).filter(|(decimals, _)| !decimals.is_empty());
    if let Some((decimals, after)) = decimals.filter(|(_, after)| may_have_point && !starts_with_point(after)) {
        number.decimals = Some(decimals.into());
        rest = after;
    }
    (number, rest)
}

fn starts_with_point(text: &str) -> bool {
    text.strip_prefix('.').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn pieces(mut text: &str) -> Vec<Piece<'_>> {
    let is_alphabetic = |c: char| is_letter(c) && !c.is_numeric();
    let mut pieces = Vec::new();
    while let Some(first) = text.chars().next() {
        let opens_number = matches!(pieces.last(), None | Some(Piece::Mark('$' | '£' | '€' | '-' | '<' | '>' | '=')));
        let piece;
        if first.is_ascii_digit() || (opens_number && starts_with_point(text)) {
            let (number, rest) = split_number(text, !matches!(pieces.last(), Some(Piece::Mark('.'))));
            (piece, text) = (Piece::Number(number), rest);
        } else if is_alphabetic(first) || text == "'s" {
            let (letters, rest) = text.split_at(text.find(|c| !is_alphabetic(c) && c != '\'').unwrap_or(text.len()));
            (piece, text) = (Piece::Letters(letters), rest);
        } else {
            (piece, text) = (Piece::Mark(first), &text[first.len_utf8()..]);
        }
        pieces.push(piece);
    }
    pieces
}

/// `amount` of a `currency`, with a `scale` such as million or without.
fn money(amount: &Number, scale: Option<&str>, Currency { unit, cent }: Currency) -> String {
    let number = if amount.whole == "1" && amount.decimals.is_none() { "(one|a)".into() } else { amount.read() };
    let cents = amount.decimals.as_ref().filter(|decimals| decimals.len() == 2).and_then(|it| it.parse().ok());
    match (scale, amount.whole_value().unwrap_or(0), cents) {
        (Some(scale), ..) => format!("{number} ({scale}) ({unit}|)"),
        (None, 0, Some(cents)) => format!("{} ({cent})|{number} [{unit}]", numbers::cardinal(cents)),
        (None, whole, Some(cents @ 1..)) => {
            let whole = if whole == 1 { "(one|a)".into() } else { amount.read_whole(Form::Cardinal) };
            format!("{whole} ({unit}) [and] {} ({cent}|)|{number} [{unit}]", numbers::cardinal(cents))
        }
        _ => format!("{number} ({unit}|)"),
    }
}

/// The ways to read some pieces, and how many they are.
struct Read {
    pattern: String,
    pieces: usize,
}

impl Read {
    fn new(pattern: impl Into<String>, pieces: usize) -> Self {
        Self { pattern: pattern.into(), pieces }
    }
}

struct Compound<'a> {
    context: &'a Context<'a>,
    pieces: &'a [Piece<'a>],
    /// That of all its amounts, as in `$5-10` and `5€`.
    currency: Option<Currency>,
    is_address: bool,
}

impl Compound<'_> {
    /// Dates, times and fractions.
    fn figures(&self, at: usize) -> Option<Read> {
        use Piece::{Mark, Number};
        match &self.pieces[at..] {
            [Number(hours), Mark(':'), Number(minutes), Mark(':'), Number(seconds), ..] => {
                Some(Read::new(calendar::time_with_seconds(hours.integer()?, minutes.integer()?, seconds), 5))
            }
            [Number(hour), Mark(':'), Number(minute), ..] if hour.whole.len() <= 2 && minute.whole.len() == 2 => {
                Some(Read::new(calendar::time(hour.integer()?, minute.integer()?), 3))
            }
            [Number(a), Mark(mark @ ('-' | '/' | '.')), Number(b), Mark(next), Number(c), ..] if mark == next => {
                let between = format!("({})", tables::mark(*mark));
                let plain = [a, b, c].map(numbers::Number::read).join(&between);
                Some(Read::new(format!("{}|{plain}", calendar::date([a, b, c])?), 5))
            }
            [Number(above), Mark('/'), Number(below), ..] => {
                let plain = format!("{} ({}|of|by) {}", above.read(), tables::mark('/'), below.read());
                let (above, below) = (above.integer()?, below.integer()?);
                let is_mixed = at > 0 || self.context.follows_number();
                let fraction = || {
                    format!("{} {} [of] [a|an]", if is_mixed { "(and|)" } else { "" }, numbers::fraction(above, below))
                };
                let options = [(above < below).then(fraction), Some(plain), calendar::either_day(above, below)];
                Some(Read::new(options.into_iter().flatten().collect::<Vec<_>>().join("|"), 3))
            }
            _ => None,
        }
    }

    fn number(&self, at: usize, number: &Number) -> Read {
        let context = self.context;
        let ending = match self.pieces.get(at + 1) {
            Some(Piece::Letters(letters)) => letters.to_lowercase(),
            _ => String::new(),
        };
        if let Some(currency) = self.currency {
            let scale = tables::scale(&ending);
            return Read::new(money(number, scale, currency), 1 + usize::from(scale.is_some()));
        }
        // The fourth of July, July the fourth.
        let precedes_month = calendar::month(context.after).is_some();
        let of = if precedes_month { "[of]" } else { "" };
        let Some(value) = number.integer() else { return Read::new(number.read(), 1) };
        match ending.as_str() {
            "st" | "nd" | "rd" | "th" => {
                let the = if context.before.eq_ignore_ascii_case("the") { "" } else { "[the]" };
                Read::new(format!("{the} {} {of}", numbers::count(value, Form::Ordinal)), 2)
            }
            "s" | "'s" if value > 0 => {
                Read::new(format!("{}|{} second/s", number.read_whole(Form::Plural), numbers::cardinal(value)), 2)
            }
            _ => {
                let mut options = vec![number.read()];
                if precedes_month || calendar::month(context.before).is_some() {
                    options.extend(calendar::day(value).map(|day| format!("{day} {of}")));
                }
                // A million, an hour.
                if value == 1 && (numbers::is_scale(context.after) || tables::unit(&ending).is_some()) {
                    options.push("a|an".into());
                }
                // Thousands that a space sets off, as in 10 000.
                if number.whole.len() == 3 && context.before.len() <= 3 && context.follows_number() && at == 0 {
                    let rest = if value == 0 { String::new() } else { format!("[and] {}", numbers::cardinal(value)) };
                    options.push(format!("(thousand|million{}) {rest}", if value == 0 { "|" } else { "" }));
                }
                Read::new(options.join("|"), 1)
            }
        }
    }

    fn letters(&self, at: usize, letters: &str) -> Read {
        let neighbour = |piece: Option<&Piece<'_>>, beyond| match piece {
            None => beyond,
            Some(Piece::Number(_)) => "0",
            Some(_) => "",
        };
        let is_tie = |piece: &&Piece<'_>| matches!(piece, Piece::Mark('-' | '°' | '/' | '.'));
        let before = neighbour(self.pieces[..at].iter().rfind(|piece| !is_tie(piece)), self.context.before);
        let after = neighbour(self.pieces[at + 1..].iter().find(|piece| !is_tie(piece)), self.context.after);
        let context = Context { before, after, rest: "", is_heading: false, is_all_capitals: false, ..*self.context };
        let own = context.letters_or_word(letters);
        match (letters.to_lowercase().as_str(), &self.pieces[at + 1..]) {
            ("http" | "https", [Piece::Mark(':'), Piece::Mark('/'), Piece::Mark('/'), ..]) => {
                Read::new(format!("[{own} [colon] [[forward] slash [forward] slash|double slash]]"), 4)
            }
            ("www", _) => Read::new(format!("{own}|dub dub dub|"), 1),
            ("km" | "m", [Piece::Mark('/'), Piece::Letters(per @ ("h" | "s")), ..]) => Read::new(
                tables::unit(&format!("{letters}/{per}"))
                    .map_or(format!("{own} per {}", context.letters_or_word(per)), String::from),
                3,
            ),
            (_, [Piece::Mark('²'), ..]) => Read::new(format!("[square] {own}"), 1),
            (_, [Piece::Mark('³'), ..]) => Read::new(format!("[cubic] {own}"), 1),
            // Twenty degrees.
            _ if at > 0 && matches!(self.pieces[at - 1], Piece::Mark('°')) => Read::new(format!("{own}|"), 1),
            _ => Read::new(own, 1),
        }
    }

    fn mark(&self, at: usize, mark: char) -> String {
        let is_number = |piece: &Piece<'_>| matches!(piece, Piece::Number(_));
        let (before, after) = (&self.pieces[..at], &self.pieces[at + 1..]);
        let is_range = before.iter().any(is_number) && !matches!(after.first(), Some(Piece::Letters(_)));
        match (mark, tables::currency(mark)) {
            (_, Some(_)) if self.pieces.iter().any(is_number) => String::new(),
            (_, Some(Currency { unit, .. })) if self.context.precedes_number() => format!("{unit}|"),
            (_, Some(Currency { unit, .. })) => format!("({unit}) [sign/s]"),
            ('-', _) if before.is_empty() && !after.is_empty() => "minus|negative|".into(),
            ('-', _) if self.is_address => "|dash|hyphen".into(),
            ('-', _) if !is_range && !before.is_empty() => "|dash|to".into(),
            // Ten to twenty percent.
            ('%', _) if !after.is_empty() => format!("{}|", tables::mark(mark)),
            _ => tables::mark(mark).into(),
        }
    }

    fn read_from(&self, at: usize) -> Read {
        self.figures(at).unwrap_or_else(|| match &self.pieces[at] {
            Piece::Number(number) => self.number(at, number),
            Piece::Letters(letters) => self.letters(at, letters),
            &Piece::Mark(mark) => Read::new(self.mark(at, mark), 1),
        })
    }
}

/// The currency whose sign stands in `text`.
pub(super) fn currency_in(text: &str) -> Option<Currency> {
    text.nfkc().find_map(tables::currency)
}

impl Context<'_> {
    /// The ways to read a token that has digits or signs. `None` if it has digits of another script.
    pub(super) fn compound(&self, text: &str) -> Option<String> {
        let plain = normalised(text);
        let pieces = pieces(&plain);
        if pieces.iter().any(|piece| matches!(piece, &Piece::Mark(c) if is_letter(c) && tables::mark(c).is_empty())) {
            return None;
        }
        let sign_before = Some(self.before).filter(|before| before.chars().count() == 1);
        let currency = currency_in(text).or_else(|| currency_in(sign_before?));
        let compound = Compound { context: self, pieces: &pieces, currency, is_address: is_address(text) };
        let mut pattern = String::new();
        let mut at = 0;
        while at < pieces.len() {
            let read = compound.read_from(at);
            pattern += &format!("({}) ", read.pattern);
            at += read.pieces;
        }
        Some(pattern)
    }
}
