//! An archive's `meta.json` or `meta.yaml`, whose keys and types have drifted from release to release.

use crate::{Error, Result};
use io_formats::{Error as FormatError, ErrorKind, text};
use serde_json::Value;
use std::str::FromStr;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

const MAX_BYTES: usize = 4 << 20;
const MAX_DEPTH: usize = 32;

/// The default says nothing, as with the oldest archives.
#[derive(Default)]
pub(super) struct Meta {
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
        Event::Scalar(text, TScalarStyle::Plain, ..) if matches!(text.as_str(), "" | "~" | "null") => Value::Null,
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

impl Meta {
    pub fn from_json(bytes: &[u8]) -> io_formats::Result<Self> {
        let root = serde_json::from_str(&decode(bytes)?).map_err(|error| FormatError::malformed(error.to_string()))?;
        Ok(Self { root, is_json: true })
    }

    pub fn from_yaml(bytes: &[u8]) -> io_formats::Result<Self> {
        Ok(Self {
            root: yaml_value(&mut Parser::new_from_str(&decode(bytes)?), 0)?.unwrap_or_default(),
            is_json: false,
        })
    }

    /// The value at a path such as `features.dither`, unless it is absent or null.
    fn at(&self, path: &str) -> Option<&Value> {
        path.split('.').try_fold(&self.root, |value, key| value.get(key)).filter(|value| !value.is_null())
    }

    /// A text, number or switch.
    pub fn get<T: FromStr>(&self, path: &str) -> Result<Option<T>> {
        let parse = |text: String| {
            let parsed = text.parse().or_else(|_| text.to_ascii_lowercase().trim_end_matches(".0").parse());
            parsed.map_err(|_| Error::Unusable(format!("its metadata has an unusable value for {path}: {text:.40}")))
        };
        self.at(path).map(scalar).map(parse).transpose()
    }

    /// The items of a list, or the keys of a map or set.
    pub fn names(&self, path: &str) -> Vec<String> {
        match self.at(path) {
            Some(Value::Array(items)) => items.iter().map(scalar).collect(),
            Some(Value::Object(map)) => map.keys().cloned().collect(),
            _ => Vec::new(),
        }
    }

    /// The entries of a map from names to ids.
    pub fn ids(&self, path: &str) -> Vec<(String, u32)> {
        let entries = self.at(path).and_then(Value::as_object).into_iter().flatten();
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
        let meta = Meta::from_yaml(text.as_bytes()).unwrap();
        assert_eq!(meta.names("phones"), ["1", "no"]);
        assert_eq!(meta.get("features.pitch").unwrap(), Some(false));
        assert_eq!(meta.get("features.frame_shift").unwrap(), Some(10));
        assert_eq!(meta.get::<bool>("features.lda").unwrap(), None);
        assert_eq!(meta.names("b"), ["null", "null"]);
        assert!(meta.get::<f32>("features.pitch").is_err());
        assert!(Meta::from_yaml("- ".repeat(100_000).as_bytes()).is_err());
    }
}
