//! Gaussian statistics for each context that was seen.

use crate::error::{check_id, check_shape, check_window};
use crate::{MAX_DIM, Moments, PhoneId, TreeError};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::borrow::Borrow;

/// The moments of the frames of each (context, pdf-class), an *item*, in the order of first insertion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct ContextStats {
    width: usize,
    centre: usize,
    dim: usize,
    full: bool,
    /// For each item its phones and then its pdf-class, so that a question finds either by position.
    keys: Vec<PhoneId>,
    values: Vec<f64>,
    #[serde(skip)]
    index: FxHashMap<Box<[PhoneId]>, usize>,
}

#[derive(Deserialize)]
struct Unchecked {
    width: usize,
    centre: usize,
    dim: usize,
    full: bool,
    keys: Vec<PhoneId>,
    values: Vec<f64>,
}

impl TryFrom<Unchecked> for ContextStats {
    type Error = TreeError;

    fn try_from(raw: Unchecked) -> Result<Self, TreeError> {
        let mut stats = Self::new(raw.width, raw.centre, raw.dim, raw.full)?;
        let items = raw.keys.len() / (raw.width + 1);
        check_shape("the number of keys", items * (raw.width + 1), raw.keys.len())?;
        check_shape("the number of sums", items * stats.stride(), raw.values.len())?;
        for (key, sums) in raw.keys.chunks(raw.width + 1).zip(raw.values.chunks(stats.stride())) {
            stats.insert_sums(&key[..raw.width], key[raw.width].0, sums)?;
        }
        Ok(stats)
    }
}

impl ContextStats {
    /// Stands for a neighbour that was not recorded, as with silence, which is modelled without context.
    /// A node that holds such an item is never asked about that position.
    pub const UNKNOWN: PhoneId = PhoneId(u32::MAX);

    /// Empty statistics for contexts of `width` phones, of which the one at `centre` is being modelled
    /// (a triphone is 3 and 1), and frames of `dim` values. `full` keeps whole covariances.
    pub fn new(width: usize, centre: usize, dim: usize, full: bool) -> Result<Self, TreeError> {
        check_window(width, centre)?;
        if !(1..=MAX_DIM).contains(&dim) {
            return Err(TreeError::Dimension(dim));
        }
        Ok(Self { width, centre, dim, full, keys: Vec::new(), values: Vec::new(), index: FxHashMap::default() })
    }

    /// Phones in a context.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The position of the modelled phone in a context.
    pub fn centre(&self) -> usize {
        self.centre
    }

    /// Values in a frame.
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// Whether whole covariances are kept.
    pub fn is_full(&self) -> bool {
        self.full
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    /// Makes room for `items` more, with all threads sharing the cost of the fresh memory.
    pub fn reserve(&mut self, items: usize) {
        self.keys.reserve(items * (self.width + 1));
        self.index.reserve(items);
        let len = self.values.len();
        self.values.par_extend(rayon::iter::repeat_n(0.0, items * self.stride()));
        self.values.truncate(len);
    }

    /// Adds `moments` to an item, which is created if it is new.
    pub fn insert(
        &mut self,
        context: &[PhoneId],
        pdf_class: u32,
        moments: impl Borrow<Moments>,
    ) -> Result<(), TreeError> {
        let moments = moments.borrow();
        check_shape("the dimension", self.dim, moments.dim())?;
        check_shape("the number of sums (diagonal or full)", self.stride(), moments.values().len())?;
        self.insert_sums(context, pdf_class, moments.values())
    }

    /// Adds one frame with a weight: 1 for a hard count, a posterior for a soft one.
    /// With many frames of one item it is quicker to sum them in [`Moments`] and [`insert`](Self::insert) that.
    pub fn add_frame(
        &mut self,
        context: &[PhoneId],
        pdf_class: u32,
        frame: &[f32],
        weight: f64,
    ) -> Result<(), TreeError> {
        check_shape("the dimension", self.dim, frame.len())?;
        let mut moments = self.empty_moments();
        moments.add(frame, weight);
        self.insert_sums(context, pdf_class, moments.values())
    }

    /// Adds all the items of `other`.
    pub fn merge(&mut self, other: &Self) -> Result<(), TreeError> {
        check_shape("the centre", self.centre, other.centre)?;
        other.iter().try_for_each(|(context, pdf_class, moments)| self.insert(context, pdf_class, moments))
    }

    fn insert_sums(&mut self, context: &[PhoneId], pdf_class: u32, sums: &[f64]) -> Result<(), TreeError> {
        check_shape("the context's width", self.width, context.len())?;
        let phone = context[self.centre];
        let known = context.iter().filter(|&&phone| phone != Self::UNKNOWN).map(|phone| phone.0);
        known.chain([phone.0, pdf_class]).try_for_each(check_id)?;
        if sums[0] < 0.0 || !sums.iter().fold(true, |finite, sum| finite & sum.is_finite()) {
            return Err(TreeError::BadData { phone, pdf_class });
        }
        let start = self.keys.len();
        self.keys.extend(context.iter().chain([&PhoneId(pdf_class)]));
        if let Some(&item) = self.index.get(&self.keys[start..]) {
            self.keys.truncate(start);
            add(&mut self.values[item * sums.len()..][..sums.len()], sums);
        } else {
            self.index.insert(self.keys[start..].into(), self.index.len());
            self.values.extend_from_slice(sums);
        }
        Ok(())
    }

    /// Each item's context, pdf-class and moments.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[PhoneId], u32, Moments)> {
        (0..self.len()).map(|item| {
            let key = self.key(item);
            (&key[..self.width], key[self.width].0, self.moments(self.sums(item).to_vec()))
        })
    }

    /// The moments of all items together.
    pub fn total(&self) -> Moments {
        let mut total = self.empty_moments();
        self.values.chunks_exact(self.stride()).for_each(|sums| add(total.values_mut(), sums));
        total
    }

    /// All sums, item after item, each laid out as [`Moments::values`].
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// As [`values`](Self::values), for a reduction over statistics that have the same items in the same order.
    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// The number of sums in one item.
    #[inline]
    pub(crate) fn stride(&self) -> usize {
        Moments::len_for(self.dim, self.full)
    }

    /// An item's phones and then its pdf-class.
    #[inline]
    pub(crate) fn key(&self, item: usize) -> &[PhoneId] {
        &self.keys[item * (self.width + 1)..][..=self.width]
    }

    #[inline]
    pub(crate) fn sums(&self, item: usize) -> &[f64] {
        &self.values[item * self.stride()..][..self.stride()]
    }

    pub(crate) fn moments(&self, sums: Vec<f64>) -> Moments {
        Moments::from_values(self.dim, self.full, sums).expect("the sums have this shape")
    }

    fn empty_moments(&self) -> Moments {
        self.moments(vec![0.0; self.stride()])
    }
}

/// `sum += other`; inlined so that it takes the instruction set of its caller.
#[inline(always)]
pub(crate) fn add(sum: &mut [f64], other: &[f64]) {
    sum.iter_mut().zip(other).for_each(|(sum, other)| *sum += other);
}
