//! The sentences of a text, as a language model counts them.

use crate::characters::{is_letter, is_sign};
use crate::markup::TITLES;
use crate::{Said, Token, enclosing};

/// Marks that end a sentence wherever they stand, as a full stop does not.
const STOPS: [char; 9] = ['!', '?', '…', '。', '！', '？', '؟', '।', '۔'];
/// What may follow the last mark of a sentence.
const CLOSERS: [char; 9] = ['"', '\'', '”', '’', '»', '«', ')', ']', '_'];
/// So many lines show how a text is laid out.
const SAMPLE_LINES: usize = 2_000;
/// In prose that was wrapped to a width, a sentence ends inside one line in so many, at the least.
const LINES_A_SENTENCE: usize = 10;

fn ends_with_stop(text: &str) -> bool {
    text.trim_end_matches(CLOSERS).ends_with(|c| c == '.' || STOPS.contains(&c))
}

/// Whether a full stop after `word` belongs to it, as after a title or an initial.
fn is_abbreviation(word: &str) -> bool {
    let mut letters = word.chars();
    let is_initial = letters.next().is_some_and(|c| c != 'I' && (c.is_uppercase() || c.is_ascii_lowercase()));
    (is_initial && letters.next().is_none())
        || crate::english::is_initials(word)
        || TITLES.iter().any(|title| title.trim_end_matches('.').eq_ignore_ascii_case(word))
}

/// Whether sentences end inside the lines of `text`, and most lines end inside a sentence.
fn is_wrapped(text: &str) -> bool {
    let mut lines = 0;
    let mut ended_lines = 0;
    let mut inner_ends = 0;
    for line in text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).take(SAMPLE_LINES) {
        let is_end = |(word, next): &(&str, &str)| {
            ends_with_stop(word)
                && !next.starts_with(char::is_lowercase)
                && !is_abbreviation(word.trim_end_matches('.'))
        };
        lines += 1;
        ended_lines += usize::from(ends_with_stop(line));
        inner_ends += line.split_whitespace().zip(line.split_whitespace().skip(1)).filter(is_end).count();
    }
    ended_lines > 0 && 2 * ended_lines <= lines && LINES_A_SENTENCE * inner_ends >= lines
}

/// The parts of a text that no sentence reaches beyond: its lines or, in prose that was wrapped to a width, its paragraphs.
pub fn passages(text: &str) -> Vec<&str> {
    if !text.contains(['\n', '\r']) || !is_wrapped(text) {
        return text.split(['\n', '\r']).filter(|line| !line.is_empty()).collect();
    }
    let mut paragraphs = Vec::new();
    let mut start = 0;
    let mut end = 0;
    for line in text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' }) {
        end += line.len();
        if line.trim().is_empty() || end == text.len() {
            paragraphs.push(&text[start..end]);
            start = end;
        }
    }
    paragraphs
}

/// Whether a `sentence` ends with the `gap` that follows it, before the `next` word.
fn ends_before(sentence: &[&str], gap: &str, next: &str) -> bool {
    let (Some(first), Some(last)) = (sentence.first(), sentence.last()) else { return false };
    if gap == " " || (first.starts_with(char::is_uppercase) && next.starts_with(char::is_lowercase)) {
        return false;
    }
    gap.contains(STOPS) || (gap.contains('.') && gap.contains(char::is_whitespace) && !is_abbreviation(last))
}

/// Calls `task` with the words of each sentence among the `tokens` of a `passage`. Notes, labels and marks that are seldom
/// said are left out.
pub fn for_each_sentence<'a>(passage: &'a str, tokens: &[Token<'a>], mut task: impl FnMut(&[&'a str])) {
    let mut sentence = Vec::with_capacity(tokens.len());
    let mut end = 0;
    for (token, inside) in tokens.iter().zip(enclosing(tokens.iter().map(Token::aside))) {
        let is_word = token.word.is_some() || token.text.contains(|c| is_letter(c) || is_sign(c));
        if !is_word || token.aside().is_some() || inside.is_some_and(|said| said != Said::Often) {
            continue;
        }
        if ends_before(&sentence, passage.get(end..token.offset).unwrap_or_default(), token.text) {
            task(&sentence);
            sentence.clear();
        }
        // A lexicon may have `in.` for inches, and then the tokenizer has kept the full stop.
        let bare = token.text.strip_suffix('.').filter(|stem| stem.ends_with(is_letter) && !is_abbreviation(stem));
        let word = bare.unwrap_or(token.text);
        sentence.push(word);
        end = token.offset + word.len();
    }
    if !sentence.is_empty() {
        task(&sentence);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tokenizer;

    fn sentences(text: &str) -> String {
        let vocabulary = ["in.", "mr.", "<unk>", "the", "and", "that", "with", "this", "好", "你"];
        let tokenizer = Tokenizer::new(&vocabulary[..]);
        let mut all = Vec::new();
        for passage in passages(text) {
            for_each_sentence(passage, &tokenizer.tokenize(passage), |words| all.push(words.join(" ")));
        }
        all.join("|")
    }

    #[test]
    fn sentences_end_where_a_reader_ends_them() {
        for (text, expected) in [
            ("Come in. Mr. Lee paid $5.99! Did he?", "Come in|Mr. Lee paid $5.99|Did he"),
            (
                "“Why?” she asked. So did I. J. Lee of the U.S. Army left.",
                "Why she asked|So did I|J Lee of the U.S. Army left",
            ),
            ("yes. no? well, maybe", "yes|no|well maybe"),
            ("ANN: Stop [door slams] it (or else) - now", "Stop it or else now"),
            ("<s> a <unk> b </s>", "a <unk> b"),
            ("你好。好！", "你 好|好"),
        ] {
            assert_eq!(sentences(text), expected);
        }
    }

    #[test]
    fn a_line_ends_a_sentence_except_in_wrapped_prose() {
        assert_eq!(sentences("I want tea\r\nyou want coffee\rno.\n\nyes"), "I want tea|you want coffee|no|yes");
        let wrapped = "Title\n\nIt was\nlate. We went to\nLondon by\ntrain.\n";
        for ending in ["\n", "\r\n", "\r"] {
            assert_eq!(sentences(&wrapped.replace('\n', ending)), "Title|It was late|We went to London by train");
        }
    }
}
