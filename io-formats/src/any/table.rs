//! Tables whose kind of value need not be known, read in order or by key.

use super::{Kind, MappedMatrix, Shared, Value, recognise};
use crate::Result;
use crate::feed::Feed;
use crate::kaldi::Decoder;
use crate::script::{Entry, Range};
use crate::table::{ReadSpecifier, Table, TableReader};
use std::sync::OnceLock;

/// The kind of a table's values.
struct ValueKind {
    given: Option<Kind>,
    /// A script's is recognised from the first value that is read, since looking ahead could run a command twice.
    recognised: OnceLock<Kind>,
}

impl ValueKind {
    fn decode(&self, input: &mut Decoder, range: Option<&Range>) -> Result<Value> {
        match (self.given, self.recognised.get()) {
            (Some(kind), _) => kind.decode(input, range),
            (None, Some(&kind)) => recognise::as_stored(kind, input, range),
            (None, None) => {
                let (kind, value) = recognise::value(input, range)?;
                self.recognised.get_or_init(|| kind);
                Ok(value)
            }
        }
    }

    fn decode_shared(&self, input: &mut Decoder, range: Option<&Range>) -> Result<Shared> {
        let is_as_stored = self.given.is_none() && self.recognised.get().is_none_or(|&kind| kind == Kind::Matrix);
        if is_as_stored
            && range.is_none()
            && let Some(matrix) = MappedMatrix::decode(input)?
        {
            return Ok(Shared::Mapped(matrix));
        }
        self.decode(input, range).map(Shared::Decoded)
    }
}

/// A table whose values are of one kind, which need not be known.
pub struct AnyTable {
    reader: TableReader,
    kind: ValueKind,
    /// Whether this is a script and not an archive.
    pub script: bool,
}

impl AnyTable {
    pub(super) fn new(specifier: &ReadSpecifier, mut feed: Feed, given: Option<Kind>) -> Result<Self> {
        let mut recognised = None;
        if given.is_none() && !specifier.script {
            // A stream that fails within the sample still says what it held so far, and fails again in its turn.
            let _ = feed.peek(|input| Ok(recognised.replace(recognise::archive_kind(input))));
        }
        let kind = ValueKind { given, recognised: recognised.map(OnceLock::from).unwrap_or_default() };
        Ok(Self { reader: TableReader::with_feed(specifier, feed)?, kind, script: specifier.script })
    }

    pub(super) fn script_entries(&self) -> Option<&[Entry]> {
        self.reader.script_entries()
    }

    /// The next key and value, or `None` at the end.
    pub fn next_value(&mut self) -> Result<Option<(&str, Value)>> {
        self.reader.next_with(|input, range| self.kind.decode(input, range))
    }

    /// The same, but unless a kind was given, a matrix in a plain archive is not copied.
    pub fn next_shared(&mut self) -> Result<Option<(&str, Shared)>> {
        self.reader.next_with(|input, range| self.kind.decode_shared(input, range))
    }

    /// Indexes the entries that have not been read, as [`Table::open`] does.
    pub fn into_keyed(self) -> Result<KeyedTable> {
        let kind = self.kind.given.or(self.kind.recognised.get().copied());
        let skip = |input: &mut Decoder| kind.expect("an archive's kind is recognised as it is opened").skip(input);
        Ok(KeyedTable { table: self.reader.into_table(&skip)?, kind: self.kind })
    }
}

/// An [`AnyTable`] with look-ups by key, which threads can share.
pub struct KeyedTable {
    table: Table<Value>,
    kind: ValueKind,
}

impl KeyedTable {
    /// The keys, in the table's order.
    pub fn keys(&self) -> Vec<&str> {
        self.table.keys()
    }

    /// The value of `key`, as [`AnyTable::next_shared`] gives it, or `None` if there is none.
    pub fn get(&self, key: &str) -> Result<Option<Shared>> {
        self.table.get_with(key, |input, range| self.kind.decode_shared(input, range))
    }
}
