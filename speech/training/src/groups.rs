//! A sample's frames, grouped by pdf and packed for SIMD.
//!
//! Between alignments each mixture is a problem of its own. Once its frames lie together, an EM pass is a
//! small dense product for each pdf, with nothing to merge between threads.

use crate::Data;
use crate::Result;
use crate::labels::{Run, Sample};
use primitives::blocks::{self, LANES, Lane};
use primitives::{Buckets, MatrixView};
use rayon::prelude::*;
use senone_corpus::store::Buffer;
use senone_inference::parallel::Pool;
use speech_graph::TransitionModel;
use std::ops::Range;

/// Items from consecutive segments, sorted into numbered buckets by many threads. Within a bucket they keep their order.
pub(crate) struct Sorted<T>(Vec<Buckets<T>>);

impl<T: Copy + Default + Send> Sorted<T> {
    /// `list` adds the items of one segment to its second argument, each with its bucket.
    pub fn new(buckets: usize, segments: Range<usize>, list: impl Fn(usize, &mut Vec<(u32, T)>) + Sync) -> Self {
        let sort = |items: &mut Vec<_>, segments: Vec<usize>| {
            items.clear();
            segments.into_iter().for_each(|segment| list(segment, items));
            Buckets::new(buckets, items.iter().copied())
        };
        let shard = segments.len().div_ceil(4 * rayon::current_num_threads()).max(1);
        Self(segments.into_par_iter().chunks(shard).map_init(Vec::new, sort).collect())
    }

    pub fn get(&self, bucket: usize) -> impl Iterator<Item = &T> + Clone {
        self.0.iter().flat_map(move |shard| shard.get(bucket))
    }
}

/// The frames of one pdf in one part of the sample.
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

struct Part {
    runs: Sorted<Run>,
    /// The sample's row that runs count from.
    first_row: usize,
    /// By pdf, its first block in the buffer; one more entry closes the last.
    first_block: Vec<usize>,
}

pub(crate) struct Groups {
    parts: Vec<Part>,
    dim: usize,
    /// For each part and pdf: its blocks, then its weights.
    pub buffer: Buffer,
}

impl Part {
    /// Packs one pdf's frames of `rows`.
    fn gather(&self, pdf: usize, rows: MatrixView<'_, f32>, blocks: &mut [Lane], weights: &mut [Lane]) {
        let runs = self.runs.get(pdf);
        let mut frames = runs
            .flat_map(|run| (run.first..run.first + run.len).map(|row| (self.first_row + row as usize, run.weight)));
        for (block, weights) in blocks.chunks_exact_mut(rows.cols()).zip(weights) {
            let (mut members, mut count) = ([&[][..]; LANES], 0);
            *weights = Lane::default();
            for (row, weight) in frames.by_ref().take(LANES) {
                (members[count], weights.0[count]) = (rows.row(row), weight);
                count += 1;
            }
            blocks::pack(&members[..count], block);
        }
    }
}

impl Groups {
    /// Groups about the fraction `keep[pdf]` of each pdf's frames, weighted up to stand for them all.
    pub fn new(
        data: &Data<'_>,
        sample: &Sample,
        transition_model: &TransitionModel,
        keep: &[f64],
        old: Option<Buffer>,
    ) -> Result<Self> {
        let (rows, mut parts, mut total) = (sample.rows.all(), Vec::new(), 0);
        for segments in sample.parts() {
            let first_row = sample.rows.first_row(segments.start);
            let runs = Sorted::new(keep.len(), segments, |index, out| {
                let (segment, offset) = (&sample.segments[index], (sample.rows.first_row(index) - first_row) as u32);
                sample.labels[index].runs(transition_model, |pdf, run| {
                    let keep = keep[pdf.index()];
                    if keep >= 1.0 {
                        return out.push((pdf.0, Run { first: run.first + offset, ..run }));
                    }
                    let kept =
                        (run.first..run.first + run.len).filter(|&frame| segment.chance(2 + u64::from(frame)) < keep);
                    out.extend(
                        kept.map(|frame| {
                            (pdf.0, Run { first: frame + offset, len: 1, weight: run.weight / keep as f32 })
                        }),
                    );
                });
            });
            let sizes: Vec<usize> =
                (0..keep.len()).into_par_iter().map(|pdf| runs.get(pdf).map(|run| run.len as usize).sum()).collect();
            let mut first_block = vec![total];
            for frames in sizes {
                total += frames.div_ceil(LANES);
                first_block.push(total);
            }
            parts.push(Part { runs, first_row, first_block });
        }
        let buffer = data.workspace.buffer(total * (rows.cols() + 1) * size_of::<Lane>(), old)?;
        let mut groups = Self { parts, dim: rows.cols(), buffer };
        groups.change(|part, pdf, blocks, weights| part.gather(pdf, rows, blocks, weights));
        Ok(groups)
    }

    fn change(&mut self, task: impl Fn(&Part, usize, &mut [Lane], &mut [Lane]) + Sync) {
        let dim = self.dim;
        let lanes =
            self.parts.iter().flat_map(|part| part.first_block.windows(2)).map(|pair| (pair[1] - pair[0]) * (dim + 1));
        let mut places = self.buffer.split::<Lane>(lanes).into_iter();
        for part in &self.parts {
            let places: Vec<_> = places.by_ref().take(part.first_block.len() - 1).collect();
            places.into_par_iter().enumerate().with_max_len(4).for_each(|(pdf, place)| {
                let (blocks, weights) = place.split_at_mut(place.len() / (dim + 1) * dim);
                task(part, pdf, blocks, weights);
            });
        }
    }

    /// Multiplies each pdf's frames by its square matrix.
    pub fn transform<'a>(&mut self, matrix: impl Fn(usize) -> MatrixView<'a, f32> + Sync) {
        let dim = self.dim;
        self.change(|_, pdf, blocks, _| {
            let mut before = vec![Lane::default(); dim];
            for block in blocks.chunks_exact_mut(dim) {
                before.copy_from_slice(block);
                blocks::transform(matrix(pdf), &before, block);
            }
        });
    }

    /// Calls `add` with each pdf's statistics and each group of its frames. `other` has other features of the sample.
    pub fn accumulate<S: Send>(
        &self,
        stats: &mut [S],
        other: Option<MatrixView<'_, f32>>,
        add: impl Fn(&mut S, usize, Group<'_>, &mut Scratch) + Sync,
    ) {
        let pool = Pool::<(Scratch, Vec<Lane>, Vec<Lane>)>::default();
        for part in &self.parts {
            stats.par_iter_mut().enumerate().with_max_len(4).for_each(|(pdf, stats)| {
                let (first, count) = (part.first_block[pdf], part.first_block[pdf + 1] - part.first_block[pdf]);
                let lanes = &self.buffer.get()[first * (self.dim + 1)..][..count * (self.dim + 1)];
                let (blocks, weights) = lanes.split_at(count * self.dim);
                pool.with(|(scratch, other_blocks, other_weights)| {
                    if let Some(rows) = other {
                        other_blocks.resize(count * rows.cols(), Lane::default());
                        other_weights.resize(count, Lane::default());
                        part.gather(pdf, rows, other_blocks, other_weights);
                    }
                    add(stats, pdf, Group { blocks, weights, other: other_blocks }, scratch);
                });
            });
        }
    }
}
