//! Kaldi's primitives, to binary or text.

use super::{Format, Real};
use crate::text::push_fixed;
use std::io::Write;

/// Collects the bytes of an object.
pub struct Encoder {
    pub(crate) bytes: Vec<u8>,
    pub(crate) binary: bool,
    /// Whether this is a value in an archive, and not a file of its own.
    pub(crate) in_archive: bool,
}

impl Encoder {
    pub(crate) fn new(format: Format) -> Self {
        Self { bytes: Vec::new(), binary: format == Format::Binary, in_archive: false }
    }

    pub(crate) fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    /// Writes the `\0B` that marks binary data.
    pub(crate) fn header(&mut self) -> &mut Self {
        if self.binary { self.raw(b"\0B") } else { self }
    }

    /// Writes `text` only in the text form.
    pub(crate) fn layout(&mut self, text: &str) -> &mut Self {
        if self.binary { self } else { self.raw(text.as_bytes()) }
    }

    pub(crate) fn newline(&mut self) -> &mut Self {
        self.layout("\n")
    }

    pub(crate) fn token(&mut self, token: &str) -> &mut Self {
        self.raw(token.as_bytes()).raw(b" ")
    }

    fn integer(&mut self, value: i64, size: i8) -> &mut Self {
        if self.binary {
            self.raw(&[size as u8]).raw(&value.to_le_bytes()[..size.unsigned_abs().into()])
        } else {
            push_fixed(&mut self.bytes, value, 0);
            self.raw(b" ")
        }
    }

    pub(crate) fn i32(&mut self, value: i32) -> &mut Self {
        self.integer(value.into(), 4)
    }

    pub(crate) fn index(&mut self, value: u32) -> &mut Self {
        self.integer(value.into(), 4)
    }

    pub(crate) fn count(&mut self, count: usize) -> &mut Self {
        self.integer(count as i64, 4)
    }

    pub(crate) fn unsigned_count(&mut self, count: usize) -> &mut Self {
        self.integer(count as i64, -4)
    }

    pub(crate) fn u16(&mut self, value: u16) -> &mut Self {
        self.integer(value.into(), -2)
    }

    pub(crate) fn bool(&mut self, value: bool) -> &mut Self {
        self.raw(if value { b"T" } else { b"F" }).layout(" ")
    }

    pub(crate) fn real<T: Real>(&mut self, value: T) -> &mut Self {
        if self.binary {
            self.raw(&[size_of::<T>() as u8]);
        }
        self.reals(&[value])
    }

    /// Bare floats. Text has the fewest digits that give the same bits back, where Kaldi keeps seven.
    pub(crate) fn reals<T: Real>(&mut self, values: &[T]) -> &mut Self {
        if self.binary {
            T::encode(values, &mut self.bytes);
            return self;
        }
        for &value in values {
            let written = match value.into().abs() {
                size if size.is_nan() => write!(self.bytes, "nan "),
                0.0 | 9.9999e-5..1e7 => write!(self.bytes, "{value} "),
                _ => write!(self.bytes, "{value:e} "),
            };
            written.expect("a vector takes any bytes");
        }
        self
    }

    /// Integers as objects hold them: one size byte for all.
    pub(crate) fn integers(&mut self, values: &[i32]) -> &mut Self {
        if self.binary {
            self.count(values.len()).bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
            return self;
        }
        self.raw(b"[ ");
        for &value in values {
            self.i32(value);
        }
        self.raw(b"]\n")
    }

    pub(crate) fn indices(&mut self, values: &[u32]) -> &mut Self {
        self.integers(bytemuck::cast_slice(values))
    }

    pub(crate) fn object(&mut self, object: &impl super::Codec) -> &mut Self {
        object.encode(self);
        self
    }
}
