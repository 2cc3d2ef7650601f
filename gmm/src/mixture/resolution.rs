//! How finely a column was recorded, and what a density gains by being narrower than its data can show.
//!
//! A value that was rounded to steps of δ stands for an interval of that width, whose variance is δ²/12. Some values are
//! rounder than the rest: durations timed to the second, among which a fifth are just "4 minutes". Such a *heap* stands for
//! the interval that would hold as many frames at the density of its neighbours. A value that repeats at the edge of the data
//! or far from all others, such as the 0 of a machine that is off, is taken at its word.

use primitives::MatrixView;

/// The most frames that are looked at.
const SAMPLE: usize = 2048;
/// The step is this quantile of the gaps between neighbouring values: low, but not at the mercy of one odd value.
const STEP_QUANTILE: f64 = 0.1;
/// Fewer repeats than this come by chance.
const MIN_HEAP: usize = 8;
/// A heap reaches at least this many times as far as its nearest neighbour. Any value of a regular grid, and one that
/// stands apart, reaches about as far.
const MIN_HEAP_REACH: f64 = 4.0;
/// A density needs this many frames more than its spread has dimensions, or chance alone can make it narrow.
const SPARE_FRAMES: f64 = 5.0;

/// A value, and how often it occurs.
#[derive(Clone, Copy)]
struct Level {
    value: f64,
    count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Heap {
    value: f64,
    variance: f64,
    /// Of all frames.
    share: f64,
}

/// One of a model's densities, along one column.
#[derive(Clone, Copy, Debug)]
pub struct ColumnDensity {
    /// The frames that it was estimated from.
    pub frames: f64,
    /// Its mean.
    pub mean: f64,
    /// Its variance.
    pub variance: f64,
}

/// The resolution of one column. The default is that of exact values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resolution {
    step: f64,
    heaps: Vec<Heap>,
}

/// How far one must go through `side` to pass half as many frames as `level` has.
fn reach<'a>(level: Level, mut side: impl Iterator<Item = &'a Level>) -> Option<f64> {
    let mut passed = 0;
    let last = side.find(|other| {
        passed += other.count;
        2 * passed >= level.count
    })?;
    Some((last.value - level.value).abs())
}

impl Heap {
    /// The heap that one of some levels, in order of value, is.
    fn at(levels: &[Level], index: usize, frames: usize) -> Option<Self> {
        let level = Some(levels[index]).filter(|level| level.count >= MIN_HEAP)?;
        let below = reach(level, levels[..index].iter().rev())?;
        let above = reach(level, levels[index + 1..].iter())?;
        let half_width = below.min(above);
        let nearest = f64::min(level.value - levels[index - 1].value, levels[index + 1].value - level.value);
        let heap = Self {
            value: level.value,
            variance: half_width * half_width / 3.0,
            share: level.count as f64 / frames as f64,
        };
        (half_width >= MIN_HEAP_REACH * nearest).then_some(heap)
    }
}

impl Resolution {
    /// Of one column of `frames`. NaN is passed over.
    pub fn of(frames: MatrixView<'_, f64>, column: usize) -> Self {
        // An uneven stride keeps the sample from falling into step with periodic data.
        let stride = frames.rows().div_ceil(SAMPLE).max(1);
        let rows = (0..frames.rows() / stride).map(|index| index * stride + index * (index + 1) / 2 % stride);
        let mut values: Vec<f64> = rows.map(|row| frames.row(row)[column]).filter(|value| value.is_finite()).collect();
        values.sort_unstable_by(f64::total_cmp);
        let runs = values.chunk_by(|a, b| a == b);
        let levels: Vec<Level> = runs.map(|run| Level { value: run[0], count: run.len() }).collect();
        if levels.len() == values.len() || levels.len() == 1 {
            return Self::default();
        }
        let mut gaps: Vec<f64> = levels.windows(2).map(|pair| pair[1].value - pair[0].value).collect();
        let quantile = (STEP_QUANTILE * gaps.len() as f64) as usize;
        let step = *gaps.select_nth_unstable_by(quantile, f64::total_cmp).1;
        Self { step, heaps: (0..levels.len()).filter_map(|index| Heap::at(&levels, index, values.len())).collect() }
    }

    /// The least variance that the data can show about `mean`.
    pub fn least_variance(&self, mean: f64) -> f64 {
        let beside_heaps = self.heaps.iter().map(|heap| heap.variance - (mean - heap.value).powi(2));
        beside_heaps.fold(self.step * self.step / 12.0, f64::max)
    }

    /// The nats that `densities` gain by resting on heaps. One that has most of its frames from a heap models the
    /// rounding, and it would lose this much if those frames were spread over the interval that they stand for.
    pub fn gain_on_heaps(&self, densities: impl Iterator<Item = ColumnDensity> + Clone) -> f64 {
        let mut gain = 0.0;
        for heap in &self.heaps {
            let height = |own: ColumnDensity| {
                own.frames * (-0.5 * (heap.value - own.mean).powi(2) / own.variance).exp() / own.variance.sqrt()
            };
            let heap_frames = heap.share * densities.clone().map(|own| own.frames).sum::<f64>();
            let total_height: f64 = densities.clone().map(height).sum();
            for own in densities.clone() {
                let taken = heap_frames * height(own) / total_height;
                if taken > 0.5 * own.frames {
                    gain += 0.5 * taken.min(own.frames) * heap.variance / own.variance;
                }
            }
        }
        gain
    }
}

/// How narrow one density is, and on what grounds.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    /// The frames that it was estimated from.
    pub frames: f64,
    /// The logarithm of its variance, or of its covariance's determinant.
    pub log_variance: f64,
    /// Whether a floor holds it up.
    pub is_floored: bool,
}

impl Spread {
    /// The nats that collapsed densities gain by being narrower than the narrowest sound one. A density has collapsed if
    /// it is floored, or has too few frames for a covariance of this `rank`. If all have, none gains on another.
    pub fn collapse(spreads: &[Self], rank: usize) -> f64 {
        let is_sound = |spread: &&Self| !spread.is_floored && spread.frames >= SPARE_FRAMES + rank as f64;
        let narrowest = spreads.iter().filter(is_sound).map(|spread| spread.log_variance).reduce(f64::min);
        let Some(narrowest) = narrowest else { return 0.0 };
        spreads.iter().map(|spread| 0.5 * spread.frames * (narrowest - spread.log_variance).max(0.0)).sum()
    }
}
