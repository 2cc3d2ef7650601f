//! The formats that hold a whole corpus in one file.

use super::Done;
use crate::Corpus;
use crate::folder::Unit;
use io_formats::ctm;
use io_formats::kaldi::{self, Object};
use rayon::prelude::*;
use senone_inference::Hop;
use senone_inference::recognise::{Alternative, Lattice};

/// Utterances that one task formats: enough to be worth a task.
const CHUNK: usize = 32;

/// What `append` writes of each utterance, in order.
fn table<T: Sync>(all: &[T], append: impl Fn(&T, &mut Vec<u8>) + Sync) -> Vec<u8> {
    let format_chunk = |chunk: &[T]| {
        let mut bytes = Vec::new();
        chunk.iter().for_each(|done| append(done, &mut bytes));
        bytes
    };
    all.par_chunks(CHUNK).map(format_chunk).collect::<Vec<_>>().concat()
}

/// Times count from the start of what the key names: the utterance or, where a TextGrid divided it, the recording.
pub(super) fn ctm(corpus: &Corpus, all: &[Done<'_>], unit: Unit) -> Vec<u8> {
    table(all, |&Done { utterance, aligned }, out| {
        let recording = &corpus.recordings[utterance.recording];
        let key = if recording.grid.is_some() { &recording.id } else { &utterance.id };
        let origin = if recording.grid.is_some() { 0.0 } else { aligned.start };
        let channel = &corpus.span(utterance, None).channel.unwrap_or(0).saturating_add(1).to_string();
        let mut write_row = |token, start: f64, end: f64, confidence: f32| {
            let confidence = Some(confidence.into());
            ctm::Row { key, channel, start: start - origin, duration: end - start, token, confidence }.write(out);
        };
        for word in &aligned.words {
            match unit {
                Unit::Words => write_row(&word.word, word.start, word.end, word.confidence),
                Unit::Phones => word.phones.iter().for_each(|it| write_row(&it.phone, it.start, it.end, it.confidence)),
            }
        }
    })
}

/// An entry of a binary Kaldi archive.
fn put_entry(key: &str, value: &impl Object, out: &mut Vec<u8>) {
    out.extend(key.bytes());
    out.push(b' ');
    out.extend(value.to_bytes(kaldi::Format::Binary).expect("a search's results are valid"));
}

pub(super) fn transition_ids(all: &[Done<'_>]) -> Vec<u8> {
    table(all, |Done { utterance, aligned }, out| put_entry(&utterance.id, &aligned.transition_ids, out))
}

pub(super) fn lattices(all: &[(&str, &Lattice)]) -> Vec<u8> {
    table(all, |&(id, lattice), out| put_entry(id, lattice, out))
}

/// An id, a rank, a score, two costs and words on each line.
pub(super) fn alternatives(all: &[(&str, &Vec<Alternative>)]) -> Vec<u8> {
    table(all, |&(id, alternatives), out| {
        for (Alternative { text, score, graph_cost, acoustic_cost }, rank) in alternatives.iter().zip(1..) {
            out.extend(format!("{id} {rank} {score:.3} {graph_cost:.3} {acoustic_cost:.3} {text}").trim_end().bytes());
            out.push(b'\n');
        }
    })
}

pub(super) fn durations(all: &[Done<'_>], hop: Hop) -> Vec<u8> {
    table(all, |Done { utterance, aligned }, out| {
        let (phones, frames): (Vec<_>, Vec<_>) = aligned.durations(hop).into_iter().unzip();
        let total: u64 = frames.iter().sum();
        let lengths: Vec<_> = frames.iter().map(u64::to_string).collect();
        out.extend(format!("{}\t{total}\t{}\t{}\n", utterance.id, phones.join(" "), lengths.join(" ")).bytes());
    })
}

/// Kaldi's `text`: an id and words on each line.
pub(super) fn text(all: &[Done<'_>]) -> Vec<u8> {
    table(all, |Done { utterance, aligned }, out| {
        out.extend(utterance.id.bytes());
        for word in &aligned.words {
            out.push(b' ');
            out.extend(word.word.bytes());
        }
        out.push(b'\n');
    })
}
