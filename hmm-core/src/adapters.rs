//! Joins an emission model and its frames to the engine, which knows neither.

use crate::engine::{Bundle, Layout, Sink, Source, Totals};
use crate::{CHUNK_BLOCKS, Emission};
use primitives::MatrixView;
use primitives::blocks::{self, LANES, Lane};
use rayon::prelude::*;

fn pack<E: Emission>(emission: &E, frames: MatrixView<E::Value>, bundle: Bundle, chunk: usize) -> E::Chunk {
    let mut packed: Vec<&[E::Value]> = Vec::with_capacity(CHUNK_BLOCKS * LANES);
    for rows in bundle.rows(chunk) {
        packed.extend(rows.iter().map(|&row| frames.row(row)));
    }
    emission.pack(&packed)
}

/// The chunks of each bundle.
pub type Packed<E> = Vec<Vec<<E as Emission>::Chunk>>;

pub fn pack_all<E: Emission>(emission: &E, frames: MatrixView<E::Value>, layout: &Layout) -> Packed<E> {
    let bundles = (0..layout.num_bundles()).into_par_iter().map(|index| layout.bundle(index));
    bundles
        .map(|bundle| (0..bundle.num_chunks()).map(|chunk| pack(emission, frames, bundle, chunk)).collect())
        .collect()
}

pub enum Frames<'a, E: Emission> {
    /// Packed as they are needed, for a single pass.
    Plain(MatrixView<'a, E::Value>),
    Packed(&'a Packed<E>),
}

pub struct Scorer<'a, E: Emission> {
    pub emission: &'a E,
    pub frames: Frames<'a, E>,
}

impl<E: Emission> Source for Scorer<'_, E> {
    fn num_states(&self) -> usize {
        self.emission.num_states()
    }

    fn score(&self, bundle: Bundle, chunk: usize, out: &mut [Lane], offsets: &mut Totals) {
        let packed = match self.frames {
            Frames::Plain(frames) => &pack(self.emission, frames, bundle, chunk),
            Frames::Packed(chunks) => &chunks[bundle.index][chunk],
        };
        self.emission.score(packed, out);
        for (block, step) in bundle.chunk_steps(chunk).enumerate() {
            let mut terms = self.emission.offset(packed, block);
            if step >= bundle.segments[bundle.segments.len() - 1].len {
                terms[bundle.segments.partition_point(|segment| step < segment.len)..].fill(0.0);
            }
            for (sum, term) in offsets.iter_mut().zip(terms) {
                *sum += term;
            }
        }
    }
}

/// Sums a shard's emission statistics, unless the emission model is held fixed.
pub struct Accumulator<'a, E: Emission> {
    pub emission: &'a E,
    pub chunks: Option<&'a Packed<E>>,
    pub stats: Option<E::Stats>,
}

impl<E: Emission> Sink for Accumulator<'_, E> {
    fn restart(&mut self) {
        self.stats = self.chunks.map(|_| self.emission.new_stats());
    }

    fn posteriors(&mut self, bundle: Bundle, chunk: usize, posteriors: &[Lane]) {
        if let (Some(chunks), Some(stats)) = (self.chunks, &mut self.stats) {
            self.emission.accumulate(&chunks[bundle.index][chunk], posteriors, stats);
        }
    }
}

/// Puts a shard's results back in the order of the frames.
pub struct Writer<'a, T> {
    first_bundle: usize,
    /// Where each segment's results go.
    segments: Vec<&'a mut [T]>,
    /// A chunk of results, frame by frame.
    rows: Vec<T>,
}

impl<'a, T> Writer<'a, T> {
    /// A writer for each shard, to an output with `width` values for each frame.
    pub fn for_shards(layout: &Layout, output: &'a mut [T], width: usize) -> Vec<Self> {
        let shards = layout.divide(output, width).into_iter().zip(&layout.shards);
        shards.map(|(segments, bundles)| Self { first_bundle: bundles.start, segments, rows: Vec::new() }).collect()
    }

    /// Calls `write(lane, out)` with the part of each lane's output that belongs to a chunk.
    fn lanes(&mut self, bundle: Bundle, chunk: usize, width: usize, write: impl Fn(usize, &[T], &mut [T])) {
        let outputs = &mut self.segments[(bundle.index - self.first_bundle) * LANES..][..bundle.segments.len()];
        for (lane, output) in outputs.iter_mut().enumerate() {
            if let Some(out) = output.chunks_mut(CHUNK_BLOCKS * width).nth(chunk) {
                write(lane, &self.rows, out);
            }
        }
    }

    fn write_states(&mut self, bundle: Bundle, chunk: usize, states: &[[T; LANES]])
    where
        T: Copy,
    {
        self.lanes(bundle, chunk, 1, |lane, _, out| {
            for (out, states) in out.iter_mut().zip(states) {
                *out = states[lane];
            }
        });
    }
}

/// The best path or, from posteriors, each frame's likeliest state.
impl Sink for Writer<'_, u32> {
    fn path(&mut self, bundle: Bundle, chunk: usize, states: &[[u32; LANES]]) {
        self.write_states(bundle, chunk, states);
    }

    fn posteriors(&mut self, bundle: Bundle, chunk: usize, posteriors: &[Lane]) {
        let mut likeliest = [[0; LANES]; CHUNK_BLOCKS];
        let rows = posteriors.chunks_exact(posteriors.len() / bundle.chunk_steps(chunk).len());
        for (best, row) in likeliest.iter_mut().zip(rows) {
            let mut top = row[0].0;
            for (state, posteriors) in (0..).zip(row) {
                for ((top, best), posterior) in top.iter_mut().zip(&mut *best).zip(posteriors.0) {
                    (*top, *best) = if posterior > *top { (posterior, state) } else { (*top, *best) };
                }
            }
        }
        self.write_states(bundle, chunk, &likeliest);
    }
}

impl Sink for Writer<'_, f32> {
    fn posteriors(&mut self, bundle: Bundle, chunk: usize, posteriors: &[Lane]) {
        let states = posteriors.len() / bundle.chunk_steps(chunk).len();
        self.rows.resize(posteriors.len() * LANES, 0.0);
        for (block, rows) in posteriors.chunks_exact(states).zip(self.rows.chunks_exact_mut(states * LANES)) {
            blocks::unpack(block, rows);
        }
        self.lanes(bundle, chunk, states, |lane, rows, out| {
            for (out, block) in out.chunks_exact_mut(states).zip(rows.chunks_exact(states * LANES)) {
                out.copy_from_slice(&block[lane * states..][..states]);
            }
        });
        if chunk == 0 {
            self.rows = Vec::new();
        }
    }
}

pub fn as_sinks<'a>(sinks: &'a mut [impl Sink + 'a]) -> Vec<&'a mut dyn Sink> {
    sinks.iter_mut().map(|sink| sink as &mut dyn Sink).collect()
}
