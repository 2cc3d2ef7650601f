//! Fields of any width, highest bit first.

/// A place in some bytes. Past their end all bits are zero.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    bytes: &'a [u8],
    pub position: usize,
}

#[cold]
fn padded(bytes: &[u8]) -> [u8; 8] {
    std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    /// A word that starts with the next 57 bits or more.
    #[inline]
    pub fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        u64::from_be_bytes(rest.first_chunk().copied().unwrap_or_else(|| padded(rest))) << (self.position % 8)
    }

    #[inline]
    pub fn take(&mut self, width: usize) -> usize {
        let field = highest(self.peek(), width);
        self.position += width;
        field
    }

    pub fn flag(&mut self) -> bool {
        self.take(1) == 1
    }
}

/// The first `width` bits of `word`, which may be none.
#[inline]
pub fn highest(word: u64, width: usize) -> usize {
    (word >> 1 >> (63 - width)) as usize
}
