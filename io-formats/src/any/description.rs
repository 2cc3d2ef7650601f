//! A few named facts about a file.

use crate::text::Undecodable;
use serde::{Serialize, Serializer};
use std::fmt;

/// A stable, rounded summary. It displays as `name: value` lines, and serialises as a map with `_` for spaces.
#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    /// The name of a [`Kind`](super::Kind), or of something else.
    pub kind: String,
    /// In the order that they are shown.
    pub facts: Vec<(String, Fact)>,
}

/// The value of a fact.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Fact {
    /// Shown exactly.
    Count(usize),
    /// Shown to six significant digits.
    Number(f64),
    /// Shown as it is.
    Text(String),
}

impl Description {
    /// With no facts yet.
    pub fn new(kind: impl ToString) -> Self {
        Self { kind: kind.to_string(), facts: Vec::new() }
    }

    /// Adds a count.
    pub fn count(self, name: &str, count: usize) -> Self {
        self.with(name, Fact::Count(count))
    }

    /// Adds a number.
    pub fn number(self, name: &str, number: f64) -> Self {
        self.with(name, Fact::Number(format!("{:.5e}", number + 0.0).parse().unwrap_or(number)))
    }

    /// Adds a text.
    pub fn text(self, name: &str, text: impl ToString) -> Self {
        self.with(name, Fact::Text(text.to_string()))
    }

    /// Adds the entries that reading left out, if it left any.
    pub(super) fn left_out(self, undecodable: Option<Undecodable>) -> Self {
        let Some(Undecodable { count, first_line, .. }) = undecodable else { return self };
        self.count("left out as not UTF-8", count).count("first line left out", first_line)
    }

    fn with(mut self, name: &str, fact: Fact) -> Self {
        self.facts.push((name.to_owned(), fact));
        self
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "kind: {}", self.kind)?;
        self.facts.iter().try_for_each(|(name, fact)| match fact {
            Fact::Count(count) => writeln!(f, "{name}: {count}"),
            Fact::Number(number) if *number == 0.0 || (1e-5..1e15).contains(&number.abs()) => {
                writeln!(f, "{name}: {number}")
            }
            Fact::Number(number) => writeln!(f, "{name}: {number:e}"),
            Fact::Text(text) => writeln!(f, "{name}: {}", text.replace(char::is_control, " ")),
        })
    }
}

impl Serialize for Description {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let kind = Fact::Text(self.kind.clone());
        let facts = self.facts.iter().map(|(name, fact)| (name.replace([' ', '-'], "_"), fact));
        serializer.collect_map([("kind".to_owned(), &kind)].into_iter().chain(facts))
    }
}
