//! The processes that share a run. Each holds some of the speakers, and all hold the same model.

use serde::{Serialize, de::DeserializeOwned};

/// Collective operations. Every process calls them in the same order, from the thread that began the run.
pub trait Cluster: Sync {
    /// This process, counted from 0.
    fn rank(&self) -> usize;
    /// The number of processes.
    fn size(&self) -> usize;
    /// Replaces `values` with their sums over all processes, the same bits in each.
    fn sum(&self, values: &mut [f64]);
    /// The bytes of every process, by rank.
    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>>;
}

/// A cluster of one.
#[derive(Clone, Copy, Debug)]
pub struct Alone;

impl Cluster for Alone {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    fn sum(&self, _: &mut [f64]) {}

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        vec![bytes.to_vec()]
    }
}

impl dyn Cluster + '_ {
    /// Sums many slices in one message.
    pub fn sum_all<'a>(&self, slices: impl IntoIterator<Item = &'a mut [f64]>) {
        if self.size() > 1 {
            let slices: Vec<_> = slices.into_iter().collect();
            let mut flat: Vec<f64> = slices.iter().flat_map(|slice| slice.iter().copied()).collect();
            self.sum(&mut flat);
            for (value, sum) in slices.into_iter().flatten().zip(flat) {
                *value = sum;
            }
        }
    }

    /// The sum of one count from each process.
    pub fn total(&self, count: usize) -> usize {
        self.share(count).into_iter().sum()
    }

    /// The values of every process, by rank.
    pub fn share<T: Serialize + DeserializeOwned>(&self, value: T) -> Vec<T> {
        if self.size() == 1 {
            return vec![value];
        }
        let all = self.gather(&postcard::to_stdvec(&value).expect("shared values are plain data"));
        all.iter().map(|bytes| postcard::from_bytes(bytes).expect("every process runs the same program")).collect()
    }

    /// The lists of every process, one after the other.
    pub fn join<T: Serialize + DeserializeOwned>(&self, list: Vec<T>) -> Vec<T> {
        self.share(list).into_iter().flatten().collect()
    }
}
