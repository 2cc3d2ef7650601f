//! The small values of tables, whose text form is the rest of a line.

use super::{Codec, Decoder, Encoder, check_ids};
use crate::error::{ensure, excerpt};
use crate::{Result, text};

/// For each frame, ids with their weights.
pub type Posterior = Vec<Vec<(u32, f32)>>;

/// A count and items in binary, or the items on a line of text.
fn items<T>(input: &mut Decoder, mut item: impl FnMut(&mut Decoder) -> Result<T>) -> Result<Vec<T>> {
    if input.binary {
        return input.counted(|input| item(input));
    }
    let mut items = Vec::new();
    while !input.line_ends() {
        items.push(item(input)?);
    }
    Ok(items)
}

fn encode_items<T>(items: &[T], out: &mut Encoder, between: &str, item: fn(&T, &mut Encoder)) {
    if out.binary {
        out.count(items.len());
    }
    for (index, value) in items.iter().enumerate() {
        item(value, out.layout(if index == 0 { "" } else { between }));
    }
    out.newline();
}

fn alone<T>(input: &mut Decoder, read: fn(&mut Decoder) -> Result<T>) -> Result<T> {
    ensure!(input.binary || !input.line_ends(), "expected a number, found the end of the line");
    let value = read(input)?;
    ensure!(input.binary || input.line_ends(), "expected only one number on the line");
    Ok(value)
}

impl Codec for i32 {
    fn decode(input: &mut Decoder) -> Result<Self> {
        alone(input, |input| input.i32())
    }

    fn encode(&self, out: &mut Encoder) {
        out.i32(*self).newline();
    }
}

impl Codec for f32 {
    fn decode(input: &mut Decoder) -> Result<Self> {
        alone(input, |input| input.real())
    }

    fn encode(&self, out: &mut Encoder) {
        out.real(*self).newline();
    }
}

impl Codec for Vec<i32> {
    fn decode(input: &mut Decoder) -> Result<Self> {
        items(input, |input| input.i32())
    }

    fn encode(&self, out: &mut Encoder) {
        encode_items(self, out, "", |&value, out| _ = out.i32(value));
    }
}

impl Codec for Vec<(i32, i32)> {
    fn decode(input: &mut Decoder) -> Result<Self> {
        items(input, |input| {
            let first = input.i32()?;
            ensure!(input.binary || !input.line_ends(), "expected pairs of integers, found one alone");
            let second = input.i32()?;
            if !input.binary && !matches!(input.next_on_line(), None | Some(b'\n')) {
                input.punctuation(b';')?;
            }
            Ok((first, second))
        })
    }

    fn encode(&self, out: &mut Encoder) {
        encode_items(self, out, "; ", |&(first, second), out| _ = out.i32(first).i32(second));
    }
}

impl Codec for Posterior {
    fn decode(input: &mut Decoder) -> Result<Self> {
        let pair = |input: &mut Decoder| Ok((input.index()?, input.real()?));
        items(input, |input| {
            if input.binary {
                return input.counted(pair);
            }
            input.punctuation(b'[')?;
            ensure!(input.next_on_line() != Some(b'\n'), "a posterior must be on one line; is this a matrix?");
            input.until_bracket(pair)
        })
    }

    fn encode(&self, out: &mut Encoder) {
        encode_items(self, out, "", |frame, out| {
            if out.binary {
                out.count(frame.len());
            }
            out.layout("[ ");
            for &(id, weight) in frame {
                out.index(id).real(weight);
            }
            out.layout("] ");
        });
    }

    fn check(&self) -> Result<()> {
        check_ids(self.iter().flatten().map(|pair| pair.0))
    }
}

/// Words, which are text even in a binary archive.
impl Codec for Vec<String> {
    const HEADER: bool = false;

    fn decode(input: &mut Decoder) -> Result<Self> {
        ensure!(!input.binary, "expected words, found binary data");
        items(input, |input| String::from_utf8(input.word("a word")?.to_vec()).map_err(|_| text::not_text()))
    }

    fn encode(&self, out: &mut Encoder) {
        out.raw(self.join(" ").as_bytes()).raw(b"\n");
    }

    fn check(&self) -> Result<()> {
        self.iter().try_for_each(|word| check_word(word, "word"))
    }
}

/// Fails unless `word` can stand between spaces and be read back.
pub(crate) fn check_word(word: &str, what: &str) -> Result<()> {
    let fits = (1..=crate::limits::TOKEN_BYTES).contains(&word.len()) && word.bytes().all(|byte| byte > b' ');
    ensure!(fits, "the {what} {} is empty, too long, or holds a space or a control character", excerpt(word));
    Ok(())
}
