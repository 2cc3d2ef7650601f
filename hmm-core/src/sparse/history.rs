//! Back-pointers, with those of dead paths thrown away from time to time.

use super::lattice::{Lattice, Node, Step};
use super::path::{Link, Token};
use super::rivals::Rivals;
use super::{ArcId, Graph, Path};
use primitives::Buckets;

/// A tree of links in which entry 0 is the root, the empty path. With its rivals it is a lattice, whose nodes are the entries.
#[derive(Debug, Default)]
pub(super) struct History {
    /// Each with its path's score, relative to the best at its frame.
    links: Vec<(Link, f32)>,
    rivals: Rivals,
    /// By entry, how much the best path through it is behind the best of all; infinite if it is dead.
    slack: Vec<f32>,
    moved: Vec<u32>,
    collect_at: usize,
}

impl History {
    /// Small enough to stay in cache, large enough that most utterances never collect.
    const FIRST_COLLECTION: usize = 1 << 18;
    /// With rivals far more survives near the newest frame, so a collection costs more and has to be rarer.
    const FIRST_LATTICE_COLLECTION: usize = 1 << 21;
    /// The history grows to so many times what a collection kept, before the next.
    const GROWTH: usize = 3;
    /// What an entry or a rival takes, with its scratch space.
    const BYTES: usize = 20;

    /// Starts again. Rivals will be kept if their paths are less than `width` behind the best.
    pub fn clear(&mut self, width: f32) {
        self.links.clear();
        self.rivals.clear(width);
        self.collect_at = self.first_collection();
    }

    fn first_collection(&self) -> usize {
        if self.rivals.width() > 0.0 { Self::FIRST_LATTICE_COLLECTION } else { Self::FIRST_COLLECTION }
    }

    fn len(&self) -> usize {
        self.links.len() + self.rivals.len()
    }

    pub fn bytes(&self) -> usize {
        self.len() * Self::BYTES
    }

    /// Adds an entry for `token`, and returns its number.
    #[inline(always)]
    pub fn push(&mut self, token: Token) -> u32 {
        self.extend(&[token])
    }

    /// Adds an entry for each of `tokens`, and returns the number of the first.
    #[inline(always)]
    pub fn extend(&mut self, tokens: &[Token]) -> u32 {
        let first = self.links.len() as u32;
        self.links.extend(tokens.iter().map(|token| (token.link, token.score)));
        first
    }

    /// Notes, for a lattice, that a step in time starts by pushing so many `survivors` of the frame before.
    pub fn start_step(&mut self, survivors: usize) {
        self.rivals.start_step(self.links.len() + survivors);
    }

    /// Notes, for a lattice, paths that entered a state in this step and met a better one there.
    #[inline(always)]
    pub fn push_rivals(&mut self, losers: impl IntoIterator<Item = Token>) {
        self.rivals.extend(losers);
    }

    pub fn is_due(&self) -> bool {
        self.len() >= self.collect_at
    }

    /// Gives no slack to the `ends` and to all that they lead back to, and an infinite one to the rest.
    fn mark(&mut self, ends: impl Iterator<Item = u32>) {
        self.slack.clear();
        self.slack.resize(self.links.len(), f32::INFINITY);
        self.slack[0] = 0.0;
        for mut at in ends {
            while std::mem::replace(&mut self.slack[at as usize], 0.0) != 0.0 {
                at = self.links[at as usize].0.before;
            }
        }
    }

    /// Drops the dead entries, and leaves in `moved` how many live ones come before each.
    fn compact(&mut self) {
        self.moved.resize(self.links.len() + 1, 0);
        let mut kept = 0;
        for at in 0..self.links.len() {
            self.moved[at] = kept as u32;
            if self.slack[at] < f32::INFINITY {
                let (link, score) = self.links[at];
                self.links[kept] = (Link { before: self.moved[link.before as usize], ..link }, score);
                self.slack[kept] = self.slack[at];
                kept += 1;
            }
        }
        self.moved[self.links.len()] = kept as u32;
        self.links.truncate(kept);
    }

    /// Keeps only what the `live` links lead back to, and renumbers them. `offsets` are what was taken off the scores at
    /// each frame. A lattice is narrowed until it leaves the search room within `max_bytes`.
    pub fn collect<'a>(
        &mut self,
        live: impl Iterator<Item = &'a mut Link>,
        graph: &Graph,
        offsets: &[f32],
        max_bytes: usize,
    ) {
        let mut live: Vec<_> = live.collect();
        loop {
            let ends: Vec<_> = live.iter().map(|link| link.before).chain(self.rivals.undecided()).collect();
            self.mark(ends.into_iter());
            let kept = self.rivals.sweep(&self.links, &mut self.slack, graph, offsets, false);
            self.compact();
            self.rivals.keep(&kept, &self.moved);
            live.iter_mut().for_each(|link| link.before = self.moved[link.before as usize]);
            if self.bytes() <= max_bytes / (2 * Self::GROWTH) || !self.rivals.narrow() {
                break;
            }
        }
        self.collect_at = self.first_collection() + Self::GROWTH * self.len();
    }

    /// The arcs of the path that ends with `last`, in order, and the score that each was pushed with.
    pub fn trace(&self, last: Link, score: f32) -> (Vec<ArcId>, Vec<f32>) {
        let before = |(link, _): &(Link, f32)| (link.before != 0).then(|| self.links[link.before as usize]);
        let links: Vec<_> = std::iter::successors(Some((last, score)), before).collect();
        links.iter().rev().map(|&(link, score)| (ArcId(link.arc), score)).unzip()
    }

    /// The lattice of a finished search, whose `best` path ends with `last`.
    pub fn lattice(&mut self, best: Path, last: Link, graph: &Graph, offsets: &[f32]) -> Lattice {
        let end = self.links.iter().rposition(|(link, _)| *link == last).expect("the last step pushes every token");
        self.mark(std::iter::once(end as u32));
        let rivals = self.rivals.sweep(&self.links, &mut self.slack, graph, offsets, true);
        self.compact();
        let winners = rivals.iter().map(|rival| self.moved[rival.to as usize]);
        let by_winner = Buckets::new(self.links.len(), winners.zip(0u32..));

        let mut nodes = vec![Node { state: Graph::START, frame: 0, log_likelihood: 0.0, slack: 0.0 }];
        let mut steps = Vec::with_capacity(self.links.len() + rivals.len());
        for (&(link, score), to) in self.links.iter().zip(0..).skip(1) {
            let arc = graph.arc(ArcId(link.arc));
            let from = nodes[link.before as usize];
            let frame = from.frame + u32::from(graph.pdf(from.state).is_some());
            let gain = score - self.links[link.before as usize].1 - arc.log_weight;
            let log_likelihood = if arc.pdf().is_some() { gain + offsets[frame as usize] } else { 0.0 };
            nodes.push(Node { state: arc.to, frame, log_likelihood, slack: self.slack[to as usize] });
            steps.push(Step { from: link.before, to, arc: ArcId(link.arc), behind: 0.0, is_rival: false });
            for rival in by_winner.get(to as usize).iter().map(|&index| rivals[index as usize]) {
                let from = self.moved[rival.link.before as usize];
                steps.push(Step { from, to, arc: ArcId(rival.link.arc), behind: rival.behind, is_rival: true });
            }
        }
        Lattice { best, width: self.rivals.width(), nodes, steps }
    }
}
