//! The sets of pdfs whose mixtures are [estimated together](gmm::reestimate_siblings).

use primitives::PdfId;
use serde::{Deserialize, Serialize};

/// Every pdf is in one set. The mixtures of a set are of one size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Siblings(Vec<Vec<usize>>);

impl Siblings {
    pub fn new(sets: Vec<Vec<PdfId>>) -> Self {
        Self(sets.into_iter().map(|set| set.into_iter().map(PdfId::index).collect()).collect())
    }

    /// Each of so many pdfs in a set of its own.
    pub fn alone(pdfs: usize) -> Self {
        Self((0..pdfs).map(|pdf| vec![pdf]).collect())
    }

    pub fn sets(&self) -> &[Vec<usize>] {
        &self.0
    }

    /// Sorts values that are by pdf into the sets.
    pub fn gather<T>(&self, by_pdf: impl IntoIterator<Item = T>) -> Vec<Vec<T>> {
        let mut values: Vec<_> = by_pdf.into_iter().map(Some).collect();
        self.0.iter().map(|set| set.iter().filter_map(|&pdf| values[pdf].take()).collect()).collect()
    }

    /// The reverse of [`gather`](Self::gather).
    pub fn scatter<T>(&self, by_set: Vec<Vec<T>>) -> Vec<T> {
        let mut values: Vec<_> = self.0.iter().flatten().zip(by_set.into_iter().flatten()).collect();
        values.sort_by_key(|(pdf, _)| **pdf);
        values.into_iter().map(|(_, value)| value).collect()
    }

    /// By pdf, the value of its set.
    pub fn spread<T: Clone>(&self, by_set: impl IntoIterator<Item = T>) -> Vec<T> {
        self.scatter(self.0.iter().zip(by_set).map(|(set, value)| vec![value; set.len()]).collect())
    }
}
