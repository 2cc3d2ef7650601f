//! A counting sort.

/// Items sorted into numbered buckets, in two flat arrays. Within a bucket they keep their order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Buckets<T> {
    first: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Buckets<T> {
    /// Sorts `pairs` of a bucket and an item, which it reads twice.
    ///
    /// # Panics
    /// If a bucket's number is `buckets` or more.
    pub fn new(buckets: usize, pairs: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        // Counted two places on, so that filling leaves each bucket's start at the bucket's own index.
        let mut first = vec![0; buckets + 2];
        pairs.clone().for_each(|(bucket, _)| first[bucket as usize + 2] += 1);
        (1..first.len()).for_each(|bucket| first[bucket] += first[bucket - 1]);
        let mut items = vec![T::default(); first[buckets + 1] as usize];
        for (bucket, item) in pairs {
            let place = &mut first[bucket as usize + 1];
            items[*place as usize] = item;
            *place += 1;
        }
        first.pop();
        Self { first, items }
    }
}

impl<T> Buckets<T> {
    /// One bucket's items.
    #[inline]
    pub fn get(&self, bucket: usize) -> &[T] {
        &self.items[self.first[bucket] as usize..self.first[bucket + 1] as usize]
    }

    /// Where each bucket starts, and then where the last ends; and all the items.
    pub fn into_parts(self) -> (Vec<u32>, Vec<T>) {
        (self.first, self.items)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_keep_their_order_within_a_bucket() {
        let buckets = Buckets::new(3, [(2, 'a'), (0, 'b'), (2, 'c')].into_iter());
        assert_eq!([buckets.get(0), buckets.get(1), buckets.get(2)], [&['b'][..], &[], &['a', 'c']]);
    }
}
