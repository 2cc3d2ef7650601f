//! A text of any size, a part at a time.

use crate::feed::Feed;
use crate::{Error, ErrorKind, Input, Result, text};

/// Enough to keep a thread busy, and little enough for every thread to hold one.
const BLOCK_BYTES: usize = 4 << 20;

/// The text of a file, plain or gzipped, as [`text::decode`] reads it. It comes in blocks of a few MiB that end with a line or,
/// if a line is longer, with a space.
pub struct TextBlocks {
    /// `None` at the end, and after an error.
    feed: Option<Feed>,
    input: Input,
    decoder: encoding_rs::Decoder,
    /// What followed the last block.
    rest: String,
    lines_before: usize,
}

impl TextBlocks {
    /// Opens the file.
    pub fn open(input: &Input) -> Result<Self> {
        let (feed, decoder) = (Some(Feed::open(input)?), encoding_rs::UTF_8.new_decoder());
        Ok(Self { feed, input: input.clone(), decoder, rest: String::new(), lines_before: 0 })
    }

    /// Also says whether it is the last.
    fn take_block(&mut self, feed: &mut Feed) -> Result<(String, bool)> {
        let ((), bytes) = feed.take(|input| {
            input.position += input.ahead(BLOCK_BYTES).len().min(BLOCK_BYTES);
            Ok(())
        })?;
        let is_last = bytes.len() < BLOCK_BYTES;
        let mut block = std::mem::take(&mut self.rest);
        block.reserve(self.decoder.max_utf8_buffer_length(bytes.len()).expect("a block is small"));
        let (_, _, is_damaged) = self.decoder.decode_to_string(bytes, &mut block, is_last);
        let line_at = |offset| self.lines_before + text::line_at(&block, offset);
        if let Some(offset) = text::first_fault(&block, is_damaged) {
            return Err(text::not_text().at_line(line_at(offset)));
        }
        let end = ['\n', '\r', ' '].into_iter().find_map(|mark| Some(block.rfind(mark)? + 1));
        let Some(end) = is_last.then_some(block.len()).or(end) else {
            let message = format!("{BLOCK_BYTES} bytes have no space or line ending");
            return Err(Error::new(ErrorKind::Limit, message).at_line(line_at(0)));
        };
        self.lines_before = line_at(end) - 1;
        self.rest = block.split_off(end);
        block.shrink_to_fit();
        Ok((block, is_last))
    }
}

impl Iterator for TextBlocks {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Result<String>> {
        let mut feed = self.feed.take()?;
        let result = match self.take_block(&mut feed) {
            Ok((block, true)) => feed.finish().map(|()| block),
            Ok((block, false)) => {
                self.feed = Some(feed);
                Ok(block)
            }
            Err(error) => Err(error),
        };
        Some(result.map_err(|error| error.in_file(&self.input)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Place;

    #[test]
    fn blocks_make_up_the_text_and_a_fault_has_its_line() {
        let folder = tempfile::tempdir().unwrap();
        let read = |name: &str, bytes: &[u8]| {
            let path = folder.path().join(name);
            crate::write_atomic(&path, |out| out.write_all(bytes)).unwrap();
            TextBlocks::open(&path.as_path().into()).unwrap().collect::<Result<Vec<_>>>()
        };
        let line = "née à Noël\r\n";
        let lines = BLOCK_BYTES / line.len() + 9;
        let text = line.repeat(lines);
        for name in ["plain", "packed.gz"] {
            let blocks = read(name, text.as_bytes()).unwrap();
            assert!(blocks.len() == 2 && blocks[0].ends_with('\n') && blocks.concat() == text);
        }
        let wide: Vec<_> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert!(read("wide", &wide).unwrap().concat() == text);
        let fault = read("latin", &[text.as_bytes(), b"n\xe9e"].concat()).unwrap_err();
        assert_eq!(fault.place(), Some(Place::Line(lines + 1)));
        assert_eq!(read("solid", &vec![b'a'; BLOCK_BYTES + 1]).unwrap_err().kind(), ErrorKind::Limit);
    }
}
