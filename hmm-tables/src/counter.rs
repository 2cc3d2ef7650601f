//! Telling a column that only counts, as an index, a year or a time stamp does, from one that measures.
//!
//! A model of such a column divides the rows into early and late, whatever the other columns hold.

/// Equal steps, as in 1871, 1872, 1873, show a counter after this many. Measurements hardly take four in a row.
const MIN_EVEN_STEPS: usize = 4;
/// Unequal steps, as time stamps take, show one after this many rises and no fall. For a random walk the chance of that
/// is one in a million.
const MIN_UNEVEN_RISES: usize = 20;
/// A count that starts again, as a trial's number does in each block, takes at least this many steps for each start.
const MIN_STEPS_PER_RESTART: usize = 3;
/// Steps count as equal within this share, since times such as 1871.083 and 1871.167 are rounded.
const STEP_TOLERANCE: f64 = 0.02;

/// How a column has moved so far, within each of its sequences.
#[derive(Clone, Debug, Default)]
pub struct Trend {
    /// The first and the latest value of each sequence.
    ends: Vec<Option<(f64, f64)>>,
    first_step: Option<f64>,
    even_steps: usize,
    restarts: usize,
    rises: usize,
    has_uneven_step: bool,
    has_fall: bool,
}

impl Trend {
    /// Follows pairs of a sequence's index and a value, for as long as they could be a counter's. NaN is passed over.
    pub fn of(values: impl IntoIterator<Item = (usize, f64)>) -> Self {
        let mut trend = Self::default();
        for (sequence, value) in values {
            if !trend.may_count() {
                break;
            }
            if !value.is_nan() {
                trend.add(sequence, value);
            }
        }
        trend
    }

    fn add(&mut self, sequence: usize, value: f64) {
        if sequence >= self.ends.len() {
            self.ends.resize(sequence + 1, None);
        }
        let (first, latest) = self.ends[sequence].get_or_insert((value, value));
        let step = value - std::mem::replace(latest, value);
        if step == 0.0 {
            return;
        }
        self.rises += usize::from(step > 0.0);
        self.has_fall |= step < 0.0;
        let first_step = *self.first_step.get_or_insert(step);
        if (step / first_step - 1.0).abs() <= STEP_TOLERANCE {
            self.even_steps += 1;
        } else if value == *first {
            self.restarts += 1;
        } else {
            self.has_uneven_step = true;
        }
    }

    /// Whether more rows could yet show a counter.
    pub fn may_count(&self) -> bool {
        !(self.has_uneven_step && self.has_fall)
    }

    /// Whether the rows so far show one.
    pub fn counts(&self) -> bool {
        let enough_steps = MIN_EVEN_STEPS.max(MIN_STEPS_PER_RESTART * self.restarts);
        let is_even = !self.has_uneven_step && self.even_steps >= enough_steps;
        let only_rises = !self.has_fall && self.rises >= MIN_UNEVEN_RISES;
        is_even || only_rises
    }
}
