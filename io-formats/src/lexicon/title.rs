//! Tells the lines above a lexicon's entries from the entries.
//!
//! `English lexicon, version 2` has the form of an entry. But a language has few phones and uses each again and again, so a
//! line gives itself away by "phones" that no entry below it has.

use std::collections::HashMap;

/// What a header calls the columns of words and of phones. No phone set has such names.
const WORD_HEADINGS: [&str; 4] = ["word", "words", "orthography", "spelling"];
const PHONE_HEADINGS: [&str; 7] = ["phones", "phonemes", "pronunciation", "pron", "transcription", "ipa", "arpabet"];
/// Entries for these have a phone to themselves, and often come first. So have those that start with a mark, as `<unk>` does.
const FILLERS: [&str; 10] = ["sil", "silence", "sp", "spn", "nsn", "noise", "laughter", "unk", "oov", "garbage"];
/// A title, with any header, has at most so many lines.
const MOST_LINES: usize = 12;
/// So many entries show which phones there are.
const SAMPLE_LINES: usize = 5_000;
/// A run of so many letters looks like a word.
const WORD_LETTERS: usize = 4;
/// All the phones are known if fewer than one entry in so many brings one that no other has.
const ONE_NEW_PHONE_IN: usize = 10;

pub(super) fn is_header(line: &str) -> bool {
    let mut names = line.split_whitespace().map(str::to_lowercase);
    names.next().is_some_and(|name| WORD_HEADINGS.contains(&&*name))
        && names.any(|name| PHONE_HEADINGS.contains(&&*name))
}

/// What follows the word and any probabilities.
fn phones_of(line: &str) -> impl Iterator<Item = &str> {
    let is_probability = |field: &&str| *field == "1" || (field.contains('.') && field.parse::<f32>().is_ok());
    line.split_whitespace().skip(1).skip_while(is_probability).take_while(|field| !field.starts_with('#'))
}

/// The longest run of letters in `field`.
fn letters(field: &str) -> usize {
    field.split(|c: char| !c.is_alphabetic()).map(|run| run.chars().count()).max().unwrap_or(0)
}

/// The phones of some entries.
#[derive(Default)]
struct Inventory<'a> {
    uses: HashMap<&'a str, usize>,
    entries: usize,
}

impl<'a> Inventory<'a> {
    fn add(&mut self, line: &'a str) {
        phones_of(line).for_each(|phone| *self.uses.entry(phone).or_default() += 1);
        self.entries += 1;
    }

    fn is_complete(&self) -> bool {
        let used_once = self.uses.values().filter(|&&uses| uses == 1).count();
        ONE_NEW_PHONE_IN * (used_once + 1) < self.entries
    }

    /// Whether a `line` above these entries is not one of them.
    fn is_prose(&self, line: &str) -> bool {
        let word = line.split_whitespace().next().unwrap_or_default();
        let phones: Vec<_> = phones_of(line).collect();
        let is_filler = |name: &str| FILLERS.iter().any(|filler| filler.eq_ignore_ascii_case(name));
        if let [phone] = phones[..]
            && (!word.starts_with(char::is_alphanumeric)
                || is_filler(word)
                || is_filler(phone)
                || word.eq_ignore_ascii_case(phone))
        {
            return false;
        }
        let new: Vec<_> = phones.iter().filter(|phone| !self.uses.contains_key(**phone)).collect();
        let longest = self.uses.keys().map(|phone| letters(phone)).max().unwrap_or(0);
        let has_long_word = new.iter().any(|field| letters(field) >= WORD_LETTERS && letters(field) > longest + 1);
        // A short word may well be the only one with some phone.
        let is_wordy = new.len() != 1 || letters(word) >= WORD_LETTERS;
        let is_mostly_new = phones.is_empty() || 2 * new.len() > phones.len();
        is_mostly_new && (has_long_word || (is_wordy && self.is_complete()))
    }
}

/// How many of `lines` are a title and a header.
pub(super) fn count<'a>(lines: impl Iterator<Item = (usize, &'a str)>) -> usize {
    let sample: Vec<_> = lines.map(|(_, line)| line).take(SAMPLE_LINES).collect();
    let (first, rest) = sample.split_at(MOST_LINES.min(sample.len().saturating_sub(1)));
    if let Some(header) = sample.iter().take(MOST_LINES).position(|line| is_header(line)) {
        return header + 1;
    }
    let mut below = Inventory::default();
    rest.iter().for_each(|line| below.add(line));
    for count in (1..=first.len()).rev() {
        if first[..count].iter().all(|line| below.is_prose(line)) {
            return count;
        }
        below.add(first[count - 1]);
    }
    0
}

#[cfg(test)]
mod tests {
    use crate::lexicon::decode;

    #[test]
    fn a_title_is_left_out_and_an_odd_first_entry_is_not() {
        let phones = ["AA", "B", "K", "IY", "S"];
        let entry = |n: usize| format!("w{n} 1 {} {}\n", phones[n % 5], phones[n / 5 % 5]);
        let body: String = (0..40).map(entry).collect();
        let clean = decode(body.as_bytes()).unwrap().entries;
        for title in [
            "My lexicon\n",
            "Lexicon v2\n\n",
            "Lexicon\n=======\nversion 1.0, made in May\n",
            "Table 1\n",
            "// a B C of words\n",
            "发音词典\n",
            "A word list\n\nword\tphones\n",
        ] {
            let file = decode(format!("{title}{body}").as_bytes()).unwrap();
            assert!(file.entries.iter().map(|it| &it.phones).eq(clean.iter().map(|it| &it.phones)), "{title}");
            assert!(file.notes("f")[0].starts_with("f, line 1:"), "{title}");
        }
        for first in ["!SIL sil", "<unk> garbage", "SILENCE SIL", "a ɐ̃", "beige B EY AA", "[laughter] laugh"] {
            assert_eq!(decode(format!("{first}\n{body}").as_bytes()).unwrap().entries.len(), 41, "{first}");
        }
        let lengths = ["hello HH AH L OW\nno N OW", "English lexicon\nno N OW"]
            .map(|text| decode(text.as_bytes()).unwrap().entries.len());
        assert_eq!(lengths, [2, 1]);
    }
}
