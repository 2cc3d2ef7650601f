//! The ways to say a token, as a tree of sequences and choices. Its size grows with the token's length, while the number of
//! readings grows exponentially.

use serde::{Deserialize, Serialize};
use std::iter::Peekable;

/// All the ways to say something, in words of type `T`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Readings<T> {
    /// One word.
    Word(T),
    /// Each of these in turn. With none, nothing is said.
    Sequence(Vec<Self>),
    /// Any one of these, of which there is at least one. The usual comes first.
    Choice(Vec<Self>),
}

impl<T> Readings<T> {
    /// The words of the usual reading.
    pub fn usual(&self) -> Vec<&T> {
        match self {
            Self::Word(word) => vec![word],
            Self::Sequence(parts) => parts.iter().flat_map(Self::usual).collect(),
            Self::Choice(options) => options[0].usual(),
        }
    }

    /// Up to `most` readings, which differ as widely as may be. The usual is the first.
    pub fn sample(&self, most: usize) -> Vec<Vec<&T>> {
        match self {
            Self::Word(word) => vec![vec![word]],
            Self::Choice(options) => {
                let each: Vec<_> = options.iter().map(|option| option.sample(most)).collect();
                let in_turns = (0..most).flat_map(|rank| each.iter().filter_map(move |sample| sample.get(rank)));
                in_turns.take(most).cloned().collect()
            }
            Self::Sequence(parts) => parts.iter().fold(vec![Vec::new()], |starts, part| {
                let ends = part.sample(most);
                let mut ranks: Vec<_> = (0..starts.len()).flat_map(|a| (0..ends.len()).map(move |b| (a, b))).collect();
                ranks.sort_by_key(|(a, b)| a + b);
                ranks.into_iter().take(most).map(|(a, b)| [&starts[a][..], &ends[b]].concat()).collect()
            }),
        }
    }

    /// Whether one reading is to say nothing.
    pub fn is_optional(&self) -> bool {
        match self {
            Self::Word(_) => false,
            Self::Sequence(parts) => parts.iter().all(Self::is_optional),
            Self::Choice(options) => options.iter().any(Self::is_optional),
        }
    }

    /// The words of all the readings.
    pub fn words(&self) -> Vec<&T> {
        match self {
            Self::Word(word) => vec![word],
            Self::Sequence(all) | Self::Choice(all) => all.iter().flat_map(Self::words).collect(),
        }
    }

    /// Puts `replace(word)` in the place of each word. Readings with a word that has no replacement are dropped.
    pub fn substitute<U>(&self, replace: &impl Fn(&T) -> Option<Readings<U>>) -> Option<Readings<U>> {
        match self {
            Self::Word(word) => replace(word),
            Self::Sequence(parts) => {
                parts.iter().map(|part| part.substitute(replace)).collect::<Option<_>>().map(Readings::Sequence)
            }
            Self::Choice(options) => Readings::any(options.iter().filter_map(|it| it.substitute(replace)).collect()),
        }
    }

    /// The choice among `options`, if there are any.
    pub fn any(mut options: Vec<Self>) -> Option<Self> {
        if options.len() > 1 { Some(Self::Choice(options)) } else { options.pop() }
    }
}

impl Readings<String> {
    /// Reads a pattern in the manner of JSGF: words with spaces between them, `(this|that)`, and `[usually left out]`.
    /// `(usually said|)` is optional too, and `meter/s` stands for `(meters|meter)`.
    pub(crate) fn parse(pattern: &str) -> Self {
        let spaced =
            ['(', ')', '[', ']', '|'].iter().fold(pattern.to_owned(), |it, &c| it.replace(c, &format!(" {c} ")));
        Self::parse_choice(&mut spaced.split_whitespace().peekable(), Vec::new())
    }

    /// Adds to `options` up to the next closing bracket, which it takes too.
    fn parse_choice<'p>(symbols: &mut Peekable<impl Iterator<Item = &'p str>>, mut options: Vec<Self>) -> Self {
        loop {
            let mut parts = Vec::new();
            while let Some(symbol) = symbols.next_if(|symbol| !matches!(*symbol, "|" | ")" | "]")) {
                parts.push(match (symbol, symbol.strip_suffix("/s")) {
                    ("(", _) => Self::parse_choice(symbols, Vec::new()),
                    ("[", _) => Self::parse_choice(symbols, vec![Self::Sequence(Vec::new())]),
                    (_, Some(stem)) => Self::Choice(vec![Self::Word(format!("{stem}s")), Self::Word(stem.into())]),
                    (word, None) => Self::Word(word.into()),
                });
            }
            let option = if parts.len() == 1 { parts.swap_remove(0) } else { Self::Sequence(parts) };
            if !options.contains(&option) {
                options.push(option);
            }
            if symbols.next() != Some("|") {
                return Self::any(options).expect("an option has just been added");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample(readings: &Readings<String>, most: usize) -> Vec<String> {
        let join = |words: Vec<&String>| words.into_iter().cloned().collect::<Vec<_>>().join(" ");
        readings.sample(most).into_iter().map(join).collect()
    }

    #[test]
    fn a_pattern_has_the_readings_that_it_shows() {
        let readings = Readings::parse("(one|a) [whole] day/s|never");
        let mut all = sample(&readings, 100);
        assert_eq!(all[..2], ["one days", "never"]);
        all.sort();
        let expected = "a day,a days,a whole day,a whole days,never,one day,one days,one whole day,one whole days";
        assert_eq!(all.join(","), expected);
        assert!(!readings.is_optional() && Readings::parse("[a] (b|)").is_optional());
    }

    #[test]
    fn readings_with_a_missing_word_are_dropped() {
        let without_b = |word: &String| (word != "b").then(|| Readings::Word(word.clone()));
        assert_eq!(sample(&Readings::parse("a b|c [b]").substitute(&without_b).unwrap(), 9), ["c"]);
        assert_eq!(Readings::parse("(a|c) b").substitute(&without_b), None);
    }
}
