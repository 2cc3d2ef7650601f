//! The symbols of a discrete model, and the ways in which one symbol is typed.

use crate::delimited::Words;
use crate::notes::Note;
use io_formats::excerpt;
use std::collections::HashMap;
use unicode_normalization::UnicodeNormalization;

/// With this many symbols and no repeat, a column holds names or whole sequences, and nothing can be learnt from it.
const MIN_UNREPEATED_SYMBOLS: usize = 10;

/// A symbol with its accents composed, and without the `.0` that whole numbers gain in a column of floats.
pub fn plain_symbol(symbol: &str) -> String {
    match symbol.split_once(['.', ',']) {
        Some((whole, "0")) if whole.parse::<i64>().is_ok() => whole.into(),
        _ => symbol.nfc().collect(),
    }
}

/// Two symbols that may be one, typed in two ways.
fn lookalikes(symbols: &[String]) -> Option<[&String; 2]> {
    let mut seen = HashMap::new();
    let gist = |symbol: &String| symbol.trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect::<String>();
    symbols.iter().find_map(|symbol| Some([seen.insert(gist(symbol), symbol)?, symbol]))
}

/// The same column with its symbols plain and sorted: numbers by value, then words.
pub fn sorted_symbols(words: Words) -> Words {
    let mut distinct: Vec<String> = words.distinct.iter().map(|word| plain_symbol(word)).collect();
    let value = |symbol: &str| symbol.parse().unwrap_or(f64::INFINITY);
    distinct.sort_by(|a, b| f64::total_cmp(&value(a), &value(b)).then(a.cmp(b)));
    distinct.dedup();
    Words { codes: recode(words, &distinct).expect("every symbol is in the list"), distinct }
}

/// The codes of `words` in another alphabet, or the first row whose word is not in it.
pub fn recode(words: Words, alphabet: &[String]) -> Result<Vec<u32>, usize> {
    let index: HashMap<String, u32> = alphabet.iter().map(|symbol| plain_symbol(symbol)).zip(0..).collect();
    let codes: Vec<Option<u32>> = words.distinct.iter().map(|word| index.get(&plain_symbol(word)).copied()).collect();
    let mut recoded = words.codes;
    for (row, code) in recoded.iter_mut().enumerate().filter(|(_, code)| **code != Words::EMPTY) {
        *code = codes[*code as usize].ok_or(row)?;
    }
    Ok(recoded)
}

/// Points out two of `names` that may be one. `what` says what they name.
pub fn note_lookalikes(names: &[String], what: &str) -> Option<Note> {
    let [a, b] = lookalikes(names)?.map(|name| excerpt(name));
    Some(Note::new(format!("{a} and {b} count as two {what}; if they are one, spell them alike")))
}

/// The same column, with names that differ only in how their accents are stored made one, spelt as it first was.
pub fn with_accents_joined(words: Words) -> Words {
    let mut index = HashMap::<String, u32>::new();
    words.recoded(|word, next_code| Some(*index.entry(word.nfc().collect()).or_insert(next_code)))
}

/// Signs that a column's cells are not the symbols that were meant.
pub fn doubts(words: &Words) -> Vec<Note> {
    let mut notes = Vec::from_iter(note_lookalikes(&words.distinct, "symbols"));
    if words.distinct.len() == words.codes.len() && words.distinct.len() >= MIN_UNREPEATED_SYMBOLS {
        notes.push(Note::new(
            "no symbol occurs twice; if a row holds a whole sequence, give each symbol a row of its own",
        ));
    }
    notes
}
