//! Kaldi's primitives, from binary or text.

use crate::error::{ensure, excerpt};
use crate::real::Real;
use crate::{Error, ErrorKind, Result, limits, text};
use memmap2::Mmap;
use std::str::FromStr;
use std::sync::Arc;

/// As much of an unexpected token as an error shows.
const MAX_BYTES_SHOWN: usize = 40;
/// An item may be larger in memory than in the file, so a count alone reserves room for no more than this many.
const MAX_ITEMS_RESERVED: u32 = 4096;

/// A cursor over bytes. It never reads or allocates past what is there.
pub struct Decoder<'a> {
    bytes: &'a [u8],
    pub(crate) position: usize,
    /// Where the latest item starts, which is where an error is reported.
    pub(crate) mark: usize,
    pub(crate) binary: bool,
    /// Whether this is a value in an archive, and not a file of its own.
    pub(crate) in_archive: bool,
    /// How many bytes it would have taken not to meet the end, or 0. A stream then fetches more and starts again.
    pub(crate) wanted: u64,
    /// The file in which the bytes lie, if a value may keep it mapped.
    pub(crate) mapping: Option<&'a Arc<Mmap>>,
}

pub(crate) fn unexpected(what: &str, found: &[u8]) -> Error {
    let found = String::from_utf8_lossy(&found[..found.len().min(MAX_BYTES_SHOWN)]);
    Error::malformed(format!("expected {what}, found {}", excerpt(&found)))
}

impl<'a> Decoder<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0, mark: 0, binary: false, in_archive: false, wanted: 0, mapping: None }
    }

    /// Takes the `\0B` that marks binary data, if it is there.
    pub(crate) fn header(&mut self) -> Result<()> {
        self.binary = self.peek() == Some(0);
        if self.binary {
            let header = self.take(2)?;
            ensure!(header == b"\0B", "this is not Kaldi data: a zero byte is not followed by B");
        }
        Ok(())
    }

    /// Up to `count` of the next bytes, which are left in place.
    pub(crate) fn ahead(&mut self, count: usize) -> &'a [u8] {
        let rest = &self.bytes[self.position..];
        rest.get(..count).unwrap_or_else(|| {
            self.wanted = self.wanted.max(self.bytes.len() as u64 + 1);
            rest
        })
    }

    pub(crate) fn peek(&mut self) -> Option<u8> {
        self.ahead(1).first().copied()
    }

    /// Takes all the bytes that are left.
    pub(crate) fn rest(&mut self) -> &'a [u8] {
        let rest = self.ahead(usize::MAX);
        self.position += rest.len();
        rest
    }

    /// Fails unless `count` more bytes are there.
    #[inline]
    pub(crate) fn need(&mut self, count: u64) -> Result<()> {
        if count <= (self.bytes.len() - self.position) as u64 { Ok(()) } else { Err(self.cut_off(count)) }
    }

    #[cold]
    fn cut_off(&mut self, count: u64) -> Error {
        self.wanted = count.saturating_add(self.position as u64);
        let message = match self.bytes.len() - self.position {
            0 if count == 1 => "the data is cut off".into(),
            left => format!("the data is cut off or damaged: {count} more bytes are called for, and {left} are left"),
        };
        Error::new(ErrorKind::Truncated, message)
    }

    #[inline]
    pub(crate) fn take(&mut self, count: u64) -> Result<&'a [u8]> {
        self.mark = self.position;
        self.need(count)?;
        self.position += count as usize;
        Ok(&self.bytes[self.mark..self.position])
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take(N as u64)?.try_into().expect("N bytes were taken"))
    }

    fn take_while(&mut self, most: usize, keep: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.bytes[self.position..];
        let taken = &rest[..rest.iter().take(most).take_while(|&&byte| keep(byte)).count()];
        self.position += taken.len();
        self.peek();
        taken
    }

    /// Skips white space in text, and gives the byte after it.
    pub(crate) fn next_visible(&mut self) -> Option<u8> {
        if !self.binary {
            self.take_while(usize::MAX, |byte| byte.is_ascii_whitespace());
        }
        self.mark = self.position;
        self.peek()
    }

    /// Skips white space within a line of text, and gives the byte after it. Any line ending gives `\n`.
    pub(crate) fn next_on_line(&mut self) -> Option<u8> {
        self.take_while(usize::MAX, |byte| matches!(byte, b' ' | b'\t'));
        self.mark = self.position;
        let next = self.peek();
        if next != Some(b'\r') {
            return next;
        }
        self.position += usize::from(self.ahead(2) == b"\r\n");
        Some(b'\n')
    }

    /// Takes the end of a line of text if nothing else is left on it.
    pub(crate) fn line_ends(&mut self) -> bool {
        let next = self.next_on_line();
        self.position += usize::from(next == Some(b'\n'));
        matches!(next, None | Some(b'\n'))
    }

    /// Whether the last byte taken ended a line.
    pub(crate) fn ends_line(&self) -> bool {
        matches!(self.bytes[..self.position].last(), Some(b'\n' | b'\r'))
    }

    /// Takes a line of at most `most` bytes, without its ending.
    pub(crate) fn line(&mut self, most: usize) -> Result<&'a [u8]> {
        let line = self.take_while(most, |byte| !matches!(byte, b'\n' | b'\r'));
        if !self.line_ends() {
            return Err(Error::new(ErrorKind::Limit, format!("a line is longer than {most} bytes")));
        }
        Ok(line)
    }

    /// Takes `byte` if it is the next visible one.
    pub(crate) fn eat(&mut self, byte: u8) -> bool {
        let found = self.next_visible() == Some(byte);
        self.position += usize::from(found);
        found
    }

    /// Takes `byte`, which must be the next visible one.
    pub(crate) fn punctuation(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) {
            return Ok(());
        }
        self.need(1)?;
        Err(unexpected(&char::from(byte).to_string(), self.ahead(1)))
    }

    fn word_until(&mut self, ends: impl Fn(u8) -> bool) -> Result<&'a [u8]> {
        self.next_visible();
        self.need(1)?;
        let word = self.take_while(limits::TOKEN_BYTES + 1, |byte| byte > b' ' && !ends(byte));
        if word.len() > limits::TOKEN_BYTES {
            let message = format!("a key or token is longer than {} bytes", limits::TOKEN_BYTES);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(word)
    }

    /// Takes printable bytes up to white space.
    pub(crate) fn word(&mut self, what: &str) -> Result<&'a [u8]> {
        let word = self.word_until(|_| false)?;
        if word.is_empty() || self.peek().is_some_and(|byte| !byte.is_ascii_whitespace()) {
            self.position = self.mark;
            return Err(unexpected(what, self.ahead(word.len() + 1)));
        }
        Ok(word)
    }

    pub(crate) fn token(&mut self, what: &str) -> Result<&'a [u8]> {
        let token = self.word(what)?;
        if self.binary {
            self.need(1)?;
            self.position += 1;
        }
        Ok(token)
    }

    pub(crate) fn expect(&mut self, expected: &str) -> Result<()> {
        let token = self.token(expected)?;
        if token == expected.as_bytes() { Ok(()) } else { Err(unexpected(expected, token)) }
    }

    /// Takes `token` if it comes next.
    pub(crate) fn accept(&mut self, token: &str) -> bool {
        let start = self.position;
        let wanted = token.as_bytes();
        let found = self.next_visible() == Some(wanted[0]) && self.token(token).is_ok_and(|found| found == wanted);
        if !found {
            self.position = start;
        }
        found
    }

    fn number<T: FromStr>(&mut self, what: &str) -> Result<T> {
        let word = self.word_until(|byte| matches!(byte, b']' | b';'))?;
        match std::str::from_utf8(word) {
            Ok(word) if !word.is_empty() => text::field(word, what),
            _ => Err(unexpected(what, &self.bytes[self.mark..(self.mark + word.len().max(1))])),
        }
    }

    /// Takes a size byte, which is negative for an unsigned type, and `N` bytes.
    #[inline]
    fn sized<const N: usize>(&mut self, size: i8, what: &str) -> Result<[u8; N]> {
        let bytes = self.take(N as u64 + 1)?;
        if bytes[0] as i8 != size {
            return Err(unexpected(what, &bytes[..1]));
        }
        Ok(bytes[1..].try_into().expect("N + 1 bytes were taken"))
    }

    #[inline]
    pub(crate) fn i32(&mut self) -> Result<i32> {
        if self.binary { self.sized(4, "an integer").map(i32::from_le_bytes) } else { self.number("an integer") }
    }

    /// A signed integer that must not be negative: an id or a size.
    pub(crate) fn index(&mut self) -> Result<u32> {
        not_negative(self.i32()?)
    }

    pub(crate) fn u32(&mut self) -> Result<u32> {
        if self.binary { self.sized(-4, "a size").map(u32::from_le_bytes) } else { self.number("a size") }
    }

    pub(crate) fn u16(&mut self) -> Result<u16> {
        if self.binary { self.sized(-2, "flags").map(u16::from_le_bytes) } else { self.number("flags") }
    }

    /// A float of either width.
    pub(crate) fn real<T: Real>(&mut self) -> Result<T> {
        match (self.binary, self.peek()) {
            (false, _) => self.number("a number"),
            (true, Some(8)) => Ok(T::from_f64(f64::from_le_bytes(self.sized(8, "a number")?))),
            (true, _) => Ok(T::from_f32(f32::from_le_bytes(self.sized(4, "a number")?))),
        }
    }

    pub(crate) fn bool(&mut self) -> Result<bool> {
        self.next_visible();
        match self.array()? {
            [b'T'] => Ok(true),
            [b'F'] => Ok(false),
            other => Err(unexpected("T or F", &other)),
        }
    }

    /// `count` items, each of at least one byte.
    pub(crate) fn list<T>(&mut self, count: u32, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.need(count.into())?;
        let mut items = Vec::with_capacity(count.min(MAX_ITEMS_RESERVED) as usize);
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A count and then that many items.
    pub(crate) fn counted<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = self.index()?;
        self.list(count, item)
    }

    /// Items of text, up to and with a closing bracket.
    pub(crate) fn until_bracket<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(b']') {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Integers as objects hold them: one size byte for all.
    pub(crate) fn integers(&mut self) -> Result<Vec<i32>> {
        if !self.binary {
            self.punctuation(b'[')?;
            return self.until_bracket(Self::i32);
        }
        let count = self.index()?;
        Ok(self.take(4 * u64::from(count))?.as_chunks().0.iter().copied().map(i32::from_le_bytes).collect())
    }

    pub(crate) fn indices(&mut self) -> Result<Vec<u32>> {
        self.integers()?.into_iter().map(not_negative).collect()
    }
}

pub(crate) fn not_negative(value: i32) -> Result<u32> {
    u32::try_from(value).map_err(|_| Error::malformed(format!("expected an id or a size, found {value}")))
}
