//! OpenFst's symbol tables: `words.txt` and `phones.txt`, and the binary form that an FST may hold.

use crate::error::{ensure, excerpt};
use crate::kaldi::{Codec, Decoder, Encoder, check_ids, check_word, checked_serde};
use crate::openfst;
use crate::{Error, Result, text};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

pub(crate) const MAGIC: [u8; 4] = 2_125_658_996_u32.to_le_bytes();

/// Symbols and their ids, each used once. It is an [`Object`](crate::kaldi::Object); Kaldi reads only its text form.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct SymbolTable {
    /// Kept only in the binary form.
    pub name: String,
    /// In the file's order. By custom `<eps>` is 0.
    pub symbols: Vec<(String, u32)>,
}
checked_serde!(SymbolTable);

impl SymbolTable {
    /// Numbers the symbols from 0.
    pub fn new(symbols: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { name: String::new(), symbols: symbols.into_iter().map(Into::into).zip(0..).collect() }
    }

    /// Parses lines of `symbol id`.
    pub fn parse(text: &str) -> Result<Self> {
        let mut seen = Seen::default();
        let symbols = text::parse_lines(text, |_, line| {
            let mut fields = line.split_ascii_whitespace();
            let (Some(symbol), Some(id), None) = (fields.next(), fields.next(), fields.next()) else {
                return Err(Error::malformed(format!("expected a symbol and its id, found {}", excerpt(line))));
            };
            let id = text::field(id, "an id")?;
            seen.add(symbol, id).map(|()| (symbol.to_owned(), id))
        })?;
        Ok(Self { name: String::new(), symbols })
    }

    /// The id of each symbol.
    pub fn ids(&self) -> HashMap<&str, u32> {
        self.symbols.iter().map(|(symbol, id)| (symbol.as_str(), *id)).collect()
    }

    /// The symbol of each id.
    pub fn names(&self) -> HashMap<u32, &str> {
        self.symbols.iter().map(|(symbol, id)| (*id, symbol.as_str())).collect()
    }

    pub(crate) fn decode_binary(input: &mut Decoder) -> Result<Self> {
        ensure!(input.array()? == MAGIC, "expected a symbol table");
        let name = openfst::string(input)?;
        let _next_free_id = input.array::<8>()?;
        let count = openfst::size(input)?;
        Ok(Self { name, symbols: input.list(count, |input| Ok((openfst::string(input)?, openfst::size(input)?)))? })
    }
}

#[derive(Default)]
struct Seen<'a> {
    symbols: HashMap<&'a str, u32>,
    ids: HashMap<u32, &'a str>,
}

impl<'a> Seen<'a> {
    fn add(&mut self, symbol: &'a str, id: u32) -> Result<()> {
        check_word(symbol, "symbol")?;
        check_ids([id])?;
        let twice = match (self.symbols.insert(symbol, id), self.ids.insert(id, symbol)) {
            (Some(other), _) => format!("the symbol {} already has the id {other}", excerpt(symbol)),
            (_, Some(other)) => format!("the id {id} already belongs to {}", excerpt(other)),
            (None, None) => return Ok(()),
        };
        Err(Error::malformed(twice))
    }
}

impl Codec for SymbolTable {
    const HEADER: bool = false;

    fn decode(input: &mut Decoder) -> Result<Self> {
        if input.ahead(4) == MAGIC { Self::decode_binary(input) } else { Self::parse(&text::decode(input.rest())?) }
    }

    fn encode(&self, out: &mut Encoder) {
        if !out.binary {
            for (symbol, id) in &self.symbols {
                out.token(symbol).index(*id).bytes.pop();
                out.newline();
            }
            return;
        }
        let next_free_id = self.symbols.iter().map(|(_, id)| i64::from(*id) + 1).max().unwrap_or(0);
        openfst::put_string(out.raw(&MAGIC), &self.name);
        out.raw(&next_free_id.to_le_bytes()).raw(&(self.symbols.len() as i64).to_le_bytes());
        for (symbol, id) in &self.symbols {
            openfst::put_string(out, symbol);
            out.raw(&i64::from(*id).to_le_bytes());
        }
    }

    fn check(&self) -> Result<()> {
        let mut seen = Seen::default();
        self.symbols.iter().try_for_each(|(symbol, id)| seen.add(symbol, *id))
    }
}
