//! Back-pointers, with those of dead paths thrown away from time to time.

use super::ArcId;

/// The last arc of a partial path, and where in the history the path before it is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Link {
    pub arc: u32,
    pub before: u32,
}

/// A tree of links in which entry 0 is the root, the empty path.
#[derive(Debug, Default)]
pub(super) struct History {
    /// Each with its path's score, relative to the best at its frame.
    links: Vec<(Link, f32)>,
    moved: Vec<u32>,
    collect_at: usize,
}

impl History {
    /// Small enough to stay in cache, large enough that most utterances never collect.
    const FIRST_COLLECTION: usize = 1 << 18;

    pub fn clear(&mut self) {
        self.links.clear();
        self.collect_at = Self::FIRST_COLLECTION;
    }

    pub fn len(&self) -> usize {
        self.links.len()
    }

    #[inline(always)]
    pub fn push(&mut self, link: Link, score: f32) -> u32 {
        self.links.push((link, score));
        self.links.len() as u32 - 1
    }

    pub fn is_due(&self) -> bool {
        self.links.len() >= self.collect_at
    }

    /// Keeps only what the `live` links lead back to, and renumbers them.
    pub fn collect<'a>(&mut self, live: impl Iterator<Item = &'a mut Link>) {
        let live: Vec<_> = live.collect();
        self.moved.clear();
        self.moved.resize(self.links.len(), 0);
        self.moved[0] = 1;
        for link in &live {
            let mut at = link.before as usize;
            while std::mem::replace(&mut self.moved[at], 1) == 0 {
                at = self.links[at].0.before as usize;
            }
        }
        let mut kept = 0;
        for at in 0..self.links.len() {
            if self.moved[at] != 0 {
                self.moved[at] = kept as u32;
                let (link, score) = self.links[at];
                self.links[kept] = (Link { before: self.moved[link.before as usize], ..link }, score);
                kept += 1;
            }
        }
        self.links.truncate(kept);
        live.into_iter().for_each(|link| link.before = self.moved[link.before as usize]);
        self.collect_at = Self::FIRST_COLLECTION + 3 * kept;
    }

    /// The arcs of the path that ends with `last`, in order, and the score that each was pushed with.
    pub fn trace(&self, last: Link, score: f32) -> (Vec<ArcId>, Vec<f32>) {
        let before = |(link, _): &(Link, f32)| (link.before != 0).then(|| self.links[link.before as usize]);
        let links: Vec<_> = std::iter::successors(Some((last, score)), before).collect();
        links.iter().rev().map(|&(link, score)| (ArcId(link.arc), score)).unzip()
    }
}
