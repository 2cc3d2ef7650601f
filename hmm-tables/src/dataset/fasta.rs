//! A dataset from FASTA: each record is a sequence, and each letter a frame.

use super::{Dataset, EmissionKind, ReadOptions, Values};
use crate::delimited::Words;
use crate::error::{Result, fault};
use crate::notes::Note;
use io_formats::{excerpt, text};
use std::collections::HashSet;

/// A line of this many letters is no ordinary symbol. FASTA is usually wrapped at 60 to 80.
const LONG_LINE: usize = 20;
/// The amino acids whose letters are no code for a nucleotide.
const PROTEIN_ONLY: &str = "EFILPQ";

fn is_residue(letter: char) -> bool {
    letter.is_ascii_alphabetic() || "*-. ".contains(letter)
}

fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text::lines(text).filter(|(_, line)| !line.starts_with(';'))
}

/// The first word after the `>` that opens a record.
fn record_id(line: &str) -> Option<&str> {
    line.strip_prefix('>').map(|title| title.split_whitespace().next().unwrap_or_default())
}

/// Whether a text is FASTA, and not a column of symbols that starts with one such as `>5`.
pub fn is_fasta(text: &str) -> bool {
    let mut lines = lines(text).map(|(_, line)| line).peekable();
    if lines.peek().is_none_or(|first| record_id(first).is_none()) {
        return false;
    }
    let mut ids = HashSet::new();
    let mut has_residues = false;
    for line in lines {
        match record_id(line) {
            Some(id) if ids.insert(id) => {}
            None if line.chars().all(is_residue) && line.len() >= LONG_LINE => return true,
            None if line.chars().all(is_residue) => has_residues = true,
            _ => return false,
        }
    }
    has_residues
}

/// Whether a text starts with a read in FASTQ: a title, letters, a `+`, and as many marks of quality as letters.
pub fn is_fastq(text: &str) -> bool {
    let first: Vec<&str> = text.lines().take(4).collect();
    matches!(first[..], [title, letters, plus, quality]
        if title.starts_with('@') && plus.starts_with('+') && letters.len() > 1 && letters.len() == quality.len())
}

pub fn read(text: &str, options: &ReadOptions) -> Result<Dataset> {
    if options.kind.is_some_and(|kind| kind != EmissionKind::Discrete)
        || !options.named_columns().is_empty()
        || options.sequence.is_some()
    {
        return Err(fault(
            "this is FASTA, which has no columns and no numbers: a letter is a symbol, and a record a sequence",
        ));
    }
    let mut ids = Vec::new();
    let mut lengths = Vec::new();
    let mut letters = Vec::new();
    for (number, line) in lines(text) {
        if let Some(id) = record_id(line) {
            ids.push(if id.is_empty() { ids.len().to_string() } else { id.to_owned() });
            lengths.push(0);
        } else if let Some(stray) = line.chars().find(|&letter| !is_residue(letter)) {
            return Err(fault(format!("{} is not a letter of FASTA", excerpt(&stray.to_string()))).at_line(number));
        } else {
            let before = letters.len();
            letters.extend(line.bytes().filter(|&letter| letter != b' ').map(|letter| letter.to_ascii_uppercase()));
            *lengths.last_mut().expect("FASTA starts with a title") += letters.len() - before;
        }
    }

    let mut is_used = [false; 128];
    for &letter in &letters {
        is_used[usize::from(letter)] = true;
    }
    let is_protein = PROTEIN_ONLY.bytes().any(|letter| is_used[usize::from(letter)]);
    let mut notes =
        vec![Note::new("it is read as FASTA: a record is a sequence, and a letter in either case a symbol")];
    let mut distinct = Vec::new();
    let mut code_of = [Words::EMPTY; 128];
    for letter in (0..128).filter(|&letter| is_used[usize::from(letter)]) {
        let capital = char::from(letter).to_string();
        let known = || options.csv.known_words.iter();
        let in_model =
            known().find(|word| **word == capital).or_else(|| known().find(|word| word.eq_ignore_ascii_case(&capital)));
        if letter == b'N' && !is_protein && in_model.is_none() {
            notes.push(Note::new("N, which is any nucleotide, is taken for a missing symbol"));
        } else {
            code_of[usize::from(letter)] = distinct.len() as u32;
            distinct.push(in_model.cloned().unwrap_or(capital));
        }
    }
    let codes = letters.into_iter().map(|letter| code_of[usize::from(letter)]).collect();
    Ok(Dataset { ids, notes, ..Dataset::new(Values::Symbols(Words { distinct, codes }), lengths) })
}
