//! Frame-synchronous beam search.

use super::frontier::Frontier;
use super::history::History;
use super::lattice::{Lattice, NEGLIGIBLE, Posteriors};
use super::path::Link;
use super::{Beam, FrameScores, Graph, Path};

/// Why a search found nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SearchError {
    /// No state within the beam can emit this frame.
    #[error("no path within the beam can emit frame {0}")]
    DeadEnd(usize),
    /// The frames ran out first.
    #[error("no path within the beam reaches the end of the graph")]
    Unfinished,
    /// [`Beam::max_bytes`] was reached at this frame.
    #[error("the search reached its memory bound at frame {0}")]
    OutOfMemory(usize),
}

/// The search, as scratch space to keep and reuse: one per thread.
#[derive(Debug, Default)]
pub struct Search {
    frontier: Frontier,
    history: History,
    /// By frame, what was taken off every score to bring the best to 0.
    offsets: Vec<f32>,
}

impl Search {
    /// The best path that the beam lets through.
    pub fn best_path(&mut self, graph: &Graph, scores: &mut impl FrameScores, beam: Beam) -> Result<Path, SearchError> {
        self.run::<false>(graph, scores, beam, 0.0).map(|(path, _)| path)
    }

    /// Forward-backward over the paths that the beam lets through.
    pub fn posteriors(
        &mut self,
        graph: &Graph,
        scores: &mut impl FrameScores,
        beam: Beam,
    ) -> Result<Posteriors, SearchError> {
        Ok(self.lattice(graph, scores, beam, NEGLIGIBLE)?.posteriors(NEGLIGIBLE, 1.0))
    }

    /// The paths that the beam lets through, and that end less than `width` behind the best. Where those would take
    /// too much of [`Beam::max_bytes`], the [width](Lattice::width) is less.
    pub fn lattice(
        &mut self,
        graph: &Graph,
        scores: &mut impl FrameScores,
        beam: Beam,
        width: f32,
    ) -> Result<Lattice, SearchError> {
        let (best, last) = self.run::<true>(graph, scores, beam, width)?;
        Ok(self.history.lattice(best, last, graph, &self.offsets))
    }

    fn run<const LATTICE: bool>(
        &mut self,
        graph: &Graph,
        scores: &mut impl FrameScores,
        beam: Beam,
        lattice_width: f32,
    ) -> Result<(Path, Link), SearchError> {
        assert!(beam.width > 0.0, "a beam has a positive width");
        assert!((0.0..=100.0).contains(&beam.look_ahead), "a beam looks from 0 to 100 frames ahead");
        let Self { frontier, history, offsets } = self;
        frontier.reset(graph);
        history.clear(lattice_width);
        offsets.clear();
        let mut width = beam.width;
        for frame in 0..scores.num_frames() {
            // Widening a little from the last effective width lets a capped search find its way back to the beam.
            let narrowed = Beam { width: beam.width.min(width * 1.05 + 0.1), ..beam };
            let pruned = frontier.step::<LATTICE>(graph, history, scores, frame, narrowed, -beam.width);
            let pruned = pruned.ok_or(SearchError::DeadEnd(frame))?;
            offsets.push(pruned.offset);
            width = pruned.width;
            if history.is_due() {
                let live = frontier.active().iter_mut().map(|token| &mut token.link);
                history.collect(live, graph, offsets, beam.max_bytes);
            }
            if history.bytes() as u64 > (beam.max_bytes as u64).min(16 << 30) {
                return Err(SearchError::OutOfMemory(frame));
            }
        }
        let partial = frontier.active().iter().copied().max_by(|a, b| a.score.total_cmp(&b.score));
        let partial = partial.filter(|_| beam.allow_partial && !offsets.is_empty());
        let end = frontier.expand::<LATTICE>(graph, history, f32::NEG_INFINITY);
        let last = end.or(partial).ok_or(SearchError::Unfinished)?;
        let (arcs, scores) = self.history.trace(last.link, last.score);
        let gains = arcs
            .iter()
            .zip(scores.iter().zip([0.0].iter().chain(&scores)))
            .map(|(&id, (after, before))| (graph.arc(id), after - before));
        let emitting = gains.filter(|(arc, _)| arc.pdf().is_some()).zip(&self.offsets);
        let log_likelihoods = emitting.map(|((arc, gain), offset)| gain + offset - arc.log_weight).collect();
        let score = self.offsets.iter().chain([&last.score]).copied().map(f64::from).sum();
        Ok((Path { arcs, log_likelihoods, score, complete: end.is_some() }, last.link))
    }
}
