//! A subset's frames, grouped by pdf and packed for SIMD.
//!
//! Between alignments each mixture is a problem of its own. Once its frames lie together, an EM pass is a
//! small dense product for each pdf, with nothing to merge between threads.

use crate::data::Data;
use crate::error::Result;
use crate::job::Cancellation;
use crate::labels::Run;
use crate::segment::Draw;
use crate::subset::Subset;
use primitives::blocks::{self, LANES, Lane};
use primitives::memory::prefetch_all;
use primitives::{Buckets, MatrixView};
use rayon::prelude::*;
use senone_corpus::store::Buffer;
use senone_inference::parallel::Pool;
use speech_graph::TransitionModel;
use std::ops::Range;

/// Pdfs differ much in size, so a task takes few enough for the threads to finish together.
const PDFS_PER_TASK: usize = 4;
/// The same for sorting, whose result does not depend on how it is divided.
const SHARDS_PER_THREAD: usize = 4;
/// A bucket's runs of frames lie far apart, so each is fetched from memory while so many before it are used.
pub(crate) const RUNS_AHEAD: usize = 6;

/// Items from consecutive segments, sorted into numbered buckets by many threads. Within a bucket they keep their order.
pub(crate) struct Sorted<T>(Vec<Buckets<T>>);

impl<T: Copy + Default + Send> Sorted<T> {
    /// `list` adds the items of one segment to its second argument, each with its bucket.
    pub fn new(buckets: usize, segments: Range<usize>, list: impl Fn(usize, &mut Vec<(u32, T)>) + Sync) -> Self {
        let sort = |items: &mut Vec<_>, segments: Vec<usize>| {
            items.clear();
            for segment in segments {
                list(segment, items);
            }
            Buckets::new(buckets, items.iter().copied())
        };
        let shard = segments.len().div_ceil(SHARDS_PER_THREAD * rayon::current_num_threads()).max(1);
        Self(segments.into_par_iter().chunks(shard).map_init(Vec::new, sort).collect())
    }

    pub fn get(&self, bucket: usize) -> impl Iterator<Item = &T> + Clone {
        self.0.iter().flat_map(move |shard| shard.get(bucket))
    }
}

/// The frames of one pdf in one chunk of the subset.
#[derive(Clone, Copy)]
pub(crate) struct Group<'a> {
    pub blocks: &'a [Lane],
    pub weights: &'a [Lane],
    /// The same frames in other features, if they were asked for.
    pub other: &'a [Lane],
}

/// What one task needs to accumulate.
#[derive(Default)]
pub(crate) struct Scratch {
    pub kernels: gmm::Scratch,
    pub posteriors: Vec<Lane>,
    pub blocks: Vec<Lane>,
}

/// Where a task gathers [`Group::other`].
#[derive(Default)]
struct Gathered {
    blocks: Vec<Lane>,
    weights: Vec<Lane>,
}

/// One of [`Subset::chunks`].
struct Chunk {
    /// By pdf.
    runs: Sorted<Run>,
    /// The subset's row that the runs count from.
    first_row: usize,
    /// By pdf, its first block in the buffer; one more entry closes the last.
    first_block: Vec<usize>,
}

impl Chunk {
    fn num_pdfs(&self) -> usize {
        self.first_block.len() - 1
    }

    fn blocks_of(&self, pdf: usize) -> Range<usize> {
        self.first_block[pdf]..self.first_block[pdf + 1]
    }

    /// Packs one pdf's frames of `rows`.
    fn gather(&self, pdf: usize, rows: MatrixView<'_, f32>, blocks: &mut [Lane], weights: &mut [Lane]) {
        let rows_of = |run: &Run| {
            let first = self.first_row + run.first as usize;
            first..first + run.len as usize
        };
        let mut later_runs = self.runs.get(pdf).skip(RUNS_AHEAD);
        let frames_of = |run: &Run| {
            if let Some(later) = later_runs.next() {
                prefetch_all(rows.slice_rows(rows_of(later)).as_slice());
            }
            let weight = run.weight;
            rows_of(run).map(move |row| (row, weight))
        };
        let mut frames = self.runs.get(pdf).flat_map(frames_of);
        for (block, weights) in blocks.chunks_exact_mut(rows.cols()).zip(weights) {
            let mut members = [&[][..]; LANES];
            let mut count = 0;
            *weights = Lane::default();
            for (row, weight) in frames.by_ref().take(LANES) {
                members[count] = rows.row(row);
                weights.0[count] = weight;
                count += 1;
            }
            blocks::pack(&members[..count], block);
        }
    }
}

/// The runs of some segments by pdf, with frames counted from the first of the segments.
fn sort_runs(subset: &Subset, segments: Range<usize>, transition_model: &TransitionModel, keep: &[f64]) -> Sorted<Run> {
    let first_row = subset.features().first_row(segments.start);
    Sorted::new(keep.len(), segments, |index, out| {
        let segment = &subset.segments[index];
        let offset = (subset.features().first_row(index) - first_row) as u32;
        subset.labels[index].for_each_run(transition_model, |pdf, run| {
            let keep = keep[pdf.index()];
            if keep >= 1.0 {
                out.push((pdf.0, Run { first: run.first + offset, ..run }));
                return;
            }
            for frame in run.first..run.first + run.len {
                if segment.draw(Draw::Frame(frame)) < keep {
                    out.push((pdf.0, Run { first: frame + offset, len: 1, weight: run.weight / keep as f32 }));
                }
            }
        });
    })
}

pub(crate) struct Groups {
    chunks: Vec<Chunk>,
    dim: usize,
    /// For each chunk and pdf: its blocks, then a lane of weights for each block.
    buffer: Buffer,
}

impl Groups {
    /// Groups about the fraction `keep[pdf]` of each pdf's frames, weighted up to stand for them all. The buffer of
    /// `old` is reused, to spare its page faults.
    pub fn new(
        data: &Data<'_>,
        subset: &Subset,
        transition_model: &TransitionModel,
        keep: &[f64],
        old: Option<Self>,
    ) -> Result<Self> {
        let old_buffer = old.map(|old| old.buffer);
        let rows = subset.features().all();
        let mut chunks = Vec::new();
        let mut total_blocks = 0;
        for segments in subset.chunks().into_iter().take_while(|_| !data.cancellation.is_requested()) {
            let first_row = subset.features().first_row(segments.start);
            let runs = sort_runs(subset, segments, transition_model, keep);
            let frames_of = |pdf| runs.get(pdf).map(|run| run.len as usize).sum();
            let sizes: Vec<usize> = (0..keep.len()).into_par_iter().map(frames_of).collect();
            let mut first_block = vec![total_blocks];
            for frames in sizes {
                total_blocks += frames.div_ceil(LANES);
                first_block.push(total_blocks);
            }
            chunks.push(Chunk { runs, first_row, first_block });
        }
        let buffer = data.workspace.buffer(total_blocks * (rows.cols() + 1) * size_of::<Lane>(), old_buffer)?;
        let mut groups = Self { chunks, dim: rows.cols(), buffer };
        groups.change(&data.cancellation, |chunk, pdf, blocks, weights| chunk.gather(pdf, rows, blocks, weights))?;
        Ok(groups)
    }

    /// Calls `task` with the blocks and the weights of each chunk and pdf.
    fn change(
        &mut self,
        cancellation: &Cancellation<'_>,
        task: impl Fn(&Chunk, usize, &mut [Lane], &mut [Lane]) + Sync,
    ) -> Result<()> {
        let dim = self.dim;
        let blocks = self.chunks.iter().flat_map(|chunk| (0..chunk.num_pdfs()).map(|pdf| chunk.blocks_of(pdf).len()));
        let mut slices = self.buffer.split::<Lane>(blocks.map(|blocks| blocks * (dim + 1))).into_iter();
        for chunk in self.chunks.iter().take_while(|_| !cancellation.is_requested()) {
            let by_pdf: Vec<_> = slices.by_ref().take(chunk.num_pdfs()).collect();
            by_pdf.into_par_iter().enumerate().with_max_len(PDFS_PER_TASK).for_each(|(pdf, lanes)| {
                let (blocks, weights) = lanes.split_at_mut(chunk.blocks_of(pdf).len() * dim);
                task(chunk, pdf, blocks, weights);
            });
        }
        cancellation.check()
    }

    /// Multiplies each pdf's frames by its square matrix.
    pub fn transform<'a>(
        &mut self,
        cancellation: &Cancellation<'_>,
        matrix: impl Fn(usize) -> MatrixView<'a, f32> + Sync,
    ) -> Result<()> {
        let dim = self.dim;
        self.change(cancellation, |_, pdf, blocks, _| {
            let mut before = vec![Lane::default(); dim];
            for block in blocks.chunks_exact_mut(dim) {
                before.copy_from_slice(block);
                blocks::transform(matrix(pdf), &before, block);
            }
        })
    }

    /// Calls `add` with each pdf's statistics and each group of its frames. `other` has other features of the subset.
    pub fn accumulate<S: Send>(
        &self,
        cancellation: &Cancellation<'_>,
        stats: &mut [S],
        other: Option<MatrixView<'_, f32>>,
        add: impl Fn(&mut S, usize, Group<'_>, &mut Scratch) + Sync,
    ) -> Result<()> {
        let pool = Pool::<(Scratch, Gathered)>::default();
        for chunk in &self.chunks {
            stats.par_iter_mut().enumerate().with_max_len(PDFS_PER_TASK).for_each(|(pdf, stats)| {
                if cancellation.is_requested() {
                    return;
                }
                let own = chunk.blocks_of(pdf);
                let lanes = &self.buffer.get()[own.start * (self.dim + 1)..own.end * (self.dim + 1)];
                let (blocks, weights) = lanes.split_at(own.len() * self.dim);
                pool.with(|(scratch, gathered)| {
                    if let Some(rows) = other {
                        gathered.blocks.resize(own.len() * rows.cols(), Lane::default());
                        gathered.weights.resize(own.len(), Lane::default());
                        chunk.gather(pdf, rows, &mut gathered.blocks, &mut gathered.weights);
                    }
                    add(stats, pdf, Group { blocks, weights, other: &gathered.blocks }, scratch);
                });
            });
        }
        cancellation.check()
    }
}
