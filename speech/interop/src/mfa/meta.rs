//! An archive's `meta.json` or `meta.yaml`, whose keys and types have drifted from release to release.

use super::members::Members;
use crate::{Error, Result};
use io_formats::{Error as FormatError, ErrorKind, text};
use serde_json::Value;
use std::path::Path;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

/// A thousand times a usual file.
const MAX_BYTES: usize = 4 << 20;
/// Real metadata is three levels deep. This bounds the recursion.
const MAX_DEPTH: usize = 32;

/// YAML's spellings of no value.
const NULLS: [&str; 5] = ["", "~", "null", "Null", "NULL"];

pub(super) struct Meta<'a> {
    /// The archive.
    pub path: &'a Path,
    /// Null in the oldest archives, which have no metadata.
    root: Value,
    pub is_json: bool,
}

fn decode(bytes: &[u8]) -> io_formats::Result<std::borrow::Cow<'_, str>> {
    if bytes.len() > MAX_BYTES {
        return Err(FormatError::new(ErrorKind::Limit, format!("metadata may have at most {} MiB", MAX_BYTES >> 20)));
    }
    text::decode(bytes)
}

/// The next value of a document, or `None` at the end of its list or map.
///
/// Scalars stay text, since `no` and `1` can be phones. Aliases, which could multiply without bound, become null.
fn yaml_value(parser: &mut Parser<std::str::Chars<'_>>, depth: usize) -> io_formats::Result<Option<Value>> {
    let (event, place) = parser.next_token().map_err(|error| FormatError::malformed(error.to_string()))?;
    let mut items = || -> io_formats::Result<Vec<Value>> {
        if depth == MAX_DEPTH {
            let error = FormatError::new(ErrorKind::Limit, format!("it is nested more than {MAX_DEPTH} deep"));
            return Err(error.at_line(place.line()));
        }
        std::iter::from_fn(|| yaml_value(parser, depth + 1).transpose()).collect()
    };
    Ok(Some(match event {
        Event::StreamStart | Event::DocumentStart => return yaml_value(parser, depth),
        Event::Scalar(text, TScalarStyle::Plain, ..) if NULLS.contains(&text.as_str()) => Value::Null,
        Event::Scalar(text, ..) => Value::String(text),
        Event::Alias(_) => Value::Null,
        Event::SequenceStart(..) => Value::Array(items()?),
        Event::MappingStart(..) => {
            let mut items = items()?.into_iter();
            std::iter::from_fn(|| Some((scalar(&items.next()?), items.next()?))).collect()
        }
        _ => return Ok(None),
    }))
}

fn scalar(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn parse_json(bytes: &[u8]) -> io_formats::Result<Value> {
    require_map(serde_json::from_str(&decode(bytes)?).map_err(|error| FormatError::malformed(error.to_string()))?)
}

fn parse_yaml(bytes: &[u8]) -> io_formats::Result<Value> {
    require_map(yaml_value(&mut Parser::new_from_str(&decode(bytes)?), 0)?.unwrap_or_default())
}

/// Anything else would be read as saying nothing, and the model would get the wrong features in silence.
fn require_map(root: Value) -> io_formats::Result<Value> {
    if root.is_object() {
        Ok(root)
    } else {
        Err(FormatError::malformed("expected names with values, such as version and features"))
    }
}

impl<'a> Meta<'a> {
    pub fn read(members: &mut Members<'a>) -> Result<Self> {
        let path = members.path;
        if let Some(root) = members.optional("meta.json", parse_json)? {
            return Ok(Self { path, root, is_json: true });
        }
        let root = members.optional("meta.yaml", parse_yaml)?.unwrap_or_default();
        Ok(Self { path, root, is_json: false })
    }

    /// Whether the archive has no metadata at all.
    pub fn is_absent(&self) -> bool {
        self.root.is_null()
    }

    /// The value under a key such as `features.dither`, unless it is absent or null.
    fn at(&self, key: &str) -> Option<&Value> {
        key.split('.').try_fold(&self.root, |value, name| value.get(name)).filter(|value| !value.is_null())
    }

    fn parse<T>(&self, key: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let Some(text) = self.at(key).map(scalar) else { return Ok(None) };
        let problem = || format!("expected {expected} for {key} in its metadata, found {text:.40}");
        parse(&text).map(Some).ok_or_else(|| Error::input(self.path, problem()))
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.at(key).map(scalar)
    }

    pub fn number(&self, key: &str) -> Result<Option<f32>> {
        self.parse(key, "a number", |text| text.parse().ok().filter(|number: &f32| number.is_finite()))
    }

    /// In any spelling that Python's YAML reader takes for true or false.
    pub fn switch(&self, key: &str) -> Result<Option<bool>> {
        self.parse(key, "true or false", |text| match text.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        })
    }

    /// The items of a list, or the keys of a map or set.
    pub fn names(&self, key: &str) -> Vec<String> {
        match self.at(key) {
            Some(Value::Array(items)) => items.iter().map(scalar).collect(),
            Some(Value::Object(map)) => map.keys().cloned().collect(),
            _ => Vec::new(),
        }
    }

    /// The entries of a map from names to ids.
    pub fn ids(&self, key: &str) -> Vec<(String, u32)> {
        let entries = self.at(key).and_then(Value::as_object).into_iter().flatten();
        entries.filter_map(|(name, id)| Some((name.clone(), scalar(id).parse().ok()?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yaml_keeps_phones_as_text_and_does_not_expand_aliases() {
        let text = "phones: !!set {'no': null, '1': null}\nfeatures:\n  pitch: False\n  frame_shift: 10.0\n  lda: null\n\
            a: &a [x, x]\nb: [*a, *a]\n";
        let meta = Meta { path: Path::new(""), root: parse_yaml(text.as_bytes()).unwrap(), is_json: false };
        assert_eq!(meta.names("phones"), ["1", "no"]);
        assert_eq!(meta.switch("features.pitch").unwrap(), Some(false));
        assert_eq!(meta.number("features.frame_shift").unwrap(), Some(10.0));
        assert_eq!(meta.switch("features.lda").unwrap(), None);
        assert_eq!(meta.names("b"), ["null", "null"]);
        assert!(meta.number("features.pitch").is_err());
        assert!(parse_yaml("- ".repeat(100_000).as_bytes()).is_err());
    }

    #[test]
    fn metadata_that_is_not_a_map_is_refused() {
        for text in ["", "a title", "[1, 2]"] {
            assert!(parse_yaml(text.as_bytes()).is_err() && parse_json(text.as_bytes()).is_err(), "{text}");
        }
    }
}
