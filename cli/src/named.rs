//! Flags whose values name those of a library's type, so that the default too can be the library's.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

/// A value, its name on the command line, and its line of help.
pub struct Named<T: 'static>(pub T, pub &'static str, pub &'static str);

pub fn parser<T: Clone + Send + Sync>(all: &'static [Named<T>]) -> impl TypedValueParser<Value = T> {
    let possible = |&Named(_, name, help): &Named<T>| PossibleValue::new(name).help(help);
    PossibleValuesParser::new(all.iter().map(possible)).map(move |typed| {
        let found = all.iter().find(|Named(_, name, _)| name.eq_ignore_ascii_case(&typed));
        found.expect("clap accepts only these names").0.clone()
    })
}

pub fn name_of<T: PartialEq>(all: &[Named<T>], wanted: T) -> &'static str {
    all.iter().find(|Named(value, ..)| *value == wanted).expect("every value has a name").1
}
