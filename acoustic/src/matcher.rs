//! Matches one transcript to its frames. Training and alignment both search through this.

use crate::features::Frames;
use crate::parallel::Pool;
use crate::scorer::{Cache, Densities, Scorer};
use hmm_core::sparse::{Beam, FrameScores, Graph, Path, Search, SearchError};
use primitives::WordId;
use speech_graph::{
    Alignment, GraphCompiler, Hmms, Lexicon, Mismatch, PhoneSpan, Role, Scales, TranscriptGraph, TransitionId,
};

/// Why a transcript could not be matched.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("its phones need {needed} frames, but the audio has {frames}; check that the transcript belongs to it")]
    TooShort { needed: usize, frames: usize },
    #[error("no alignment was found ({0}); check the transcript, or cut the recording into parts")]
    Search(SearchError),
}

pub(crate) struct Matcher<'a> {
    pub hmms: &'a Hmms,
    compiler: GraphCompiler<'a>,
    densities: Densities<'a>,
    acoustic_scale: f32,
    pool: Pool<(Search, Cache)>,
}

/// One utterance's frames, ready to be searched as often as it takes.
pub(crate) struct Session<'a> {
    matcher: &'a Matcher<'a>,
    search: &'a mut Search,
    scorer: Scorer<'a>,
    frames: usize,
    /// By frame, along the last path found.
    log_likelihoods: Vec<f32>,
}

impl<'a> Matcher<'a> {
    pub fn new(hmms: &'a Hmms, lexicon: &'a Lexicon, densities: Densities<'a>, scales: Scales) -> Self {
        let compiler = GraphCompiler::new(hmms, lexicon, scales);
        Self { hmms, compiler, densities, acoustic_scale: scales.acoustic, pool: Pool::default() }
    }

    pub fn with_frames<R>(&self, frames: Frames<'_>, task: impl FnOnce(&mut Session<'_>) -> R) -> R {
        self.pool.with(|(search, cache)| {
            task(&mut Session {
                matcher: self,
                search,
                frames: frames.len(),
                log_likelihoods: Vec::new(),
                scorer: Scorer::new(self.densities, frames, self.acoustic_scale, cache),
            })
        })
    }
}

/// The probability that a frame is left by a transition.
pub(crate) struct Share {
    pub frame: u32,
    pub transition: TransitionId,
    pub probability: f32,
}

/// An utterance of more frames than this is a long recording, whose transcript is not taken on trust.
pub(crate) const LONG: usize = 4_500;

/// By how many nats the background must beat a transcript, over some stretch, for the transcript to be wrong there.
pub(crate) const MISMATCH: f32 = 70.0;

/// No transcript has use for more, and with the search's bound on back-pointers it bounds time and memory.
const MAX_ACTIVE: usize = 20_000;

/// `width`, and then ever wider beams to try.
pub(crate) fn widening(width: f32) -> [Beam; 4] {
    [width, 3.0 * width, 12.0 * width, f32::INFINITY].map(|width| Beam {
        width,
        max_active: MAX_ACTIVE,
        ..Beam::default()
    })
}

impl Session<'_> {
    fn compile(&self, words: &[WordId], mismatch: Option<Mismatch>) -> TranscriptGraph {
        self.matcher.compiler.compile(words, mismatch)
    }

    /// Fails if no beam could help.
    fn check_length(&self, graph: &TranscriptGraph) -> Result<(), Failure> {
        let (needed, frames) = (graph.graph().min_frames().unwrap_or(usize::MAX), self.frames);
        if needed > frames { Err(Failure::TooShort { needed, frames }) } else { Ok(()) }
    }

    fn retry<T>(
        &mut self,
        graph: &TranscriptGraph,
        beams: &[Beam],
        search: impl Fn(&mut Search, &Graph, &mut Scorer<'_>, Beam) -> Result<T, SearchError>,
    ) -> Result<T, Failure> {
        let mut last = SearchError::Unfinished;
        for &beam in beams {
            match search(self.search, graph.graph(), &mut self.scorer, beam) {
                Ok(found) => return Ok(found),
                Err(error @ SearchError::OutOfMemory(_)) => return Err(Failure::Search(error)),
                Err(error) => last = error,
            }
            self.check_length(graph)?;
        }
        Err(Failure::Search(last))
    }

    /// The best path under the first of `beams` that lets one through.
    fn best_path(&mut self, graph: &TranscriptGraph, beams: &[Beam]) -> Result<Path, Failure> {
        let mut path = self.retry(graph, beams, |search, graph, scorer, beam| search.best_path(graph, scorer, beam))?;
        self.log_likelihoods = std::mem::take(&mut path.log_likelihoods);
        Ok(path)
    }

    /// The best alignment that has every word, and nothing else but pauses.
    pub fn align(&mut self, words: &[WordId], beams: &[Beam]) -> Result<Alignment, Failure> {
        let graph = self.compile(words, None);
        Ok(graph.alignment(&self.best_path(&graph, beams)?))
    }

    /// The best alignment when the transcript may be wrong in places. It needs a background.
    pub fn align_tolerantly(&mut self, words: &[WordId]) -> Result<Alignment, Failure> {
        let price = |nats: f32| nats * self.matcher.acoustic_scale;
        let prices = Mismatch {
            unheard: price(MISMATCH),
            next_unheard: price(20.0),
            untranscribed: price(MISMATCH),
            unheard_frame: price(0.5),
        };
        let graph = self.compile(words, Some(prices));
        let beams = widening(price(250.0)).map(|beam| Beam { allow_partial: true, max_active: 3_000, ..beam });
        if words.len() >= self.frames {
            return Err(Failure::TooShort { needed: words.len() + 1, frames: self.frames });
        }
        let mut attempt = |beam| {
            let path = self.search.best_path(graph.graph(), &mut self.scorer, beam)?;
            let alignment = graph.alignment(&path);
            Ok((may_be_lost(&alignment, words.len()), alignment, path))
        };
        let mut found = attempt(beams[0]).map_err(Failure::Search)?;
        // A search that has lost its place still gets to the end, by passing over the words. So a run of unheard words
        // is believed only if wider beams find nothing better. A whole long recording is not worth the widest, since
        // the doubtful piece of it will be searched again by itself.
        for &beam in &beams[1..if self.frames > 8 * LONG { 2 } else { 3 }] {
            let rank = |path: &Path| (path.complete, path.score);
            if let Some(Ok(wider)) = found.0.then(|| attempt(beam))
                && rank(&wider.2) > rank(&found.2)
            {
                found = wider;
            }
        }
        let (_, mut alignment, path) = found;
        self.log_likelihoods = path.log_likelihoods;
        if !path.complete {
            append_the_rest(&mut alignment, words.len(), self.frames, self.matcher.hmms.phones().pause());
        }
        Ok(alignment)
    }

    /// The best alignment, and every frame's posterior over transitions.
    pub fn align_softly(&mut self, words: &[WordId], beams: &[Beam]) -> Result<(Alignment, Vec<Share>), Failure> {
        let graph = self.compile(words, None);
        let found = self.retry(&graph, beams, |search, graph, scorer, beam| search.posteriors(graph, scorer, beam))?;
        let shares = found.arcs.iter().filter(|arc| arc.frame > 0).map(|arc| Share {
            frame: arc.frame - 1,
            transition: TransitionId(graph.graph().label(arc.arc)),
            probability: arc.probability,
        });
        Ok((graph.alignment(&found.best), shares.collect()))
    }

    /// For each frame of the last alignment made, by how many nats its state explains it better than the background does.
    pub fn margins(&mut self) -> Vec<f32> {
        let Self { matcher, scorer, log_likelihoods, .. } = self;
        let margin = |frame: usize| match log_likelihoods.get(frame) {
            Some(own) => (own - scorer.log_likelihood(frame, scorer.background())) / matcher.acoustic_scale,
            None => 0.0,
        };
        (0..self.frames).map(margin).collect()
    }
}

/// Whether, somewhere, more words are unheard than slips in a transcript would explain.
fn may_be_lost(alignment: &Alignment, words: usize) -> bool {
    let mut heard = vec![false; words];
    for span in &alignment.phones {
        if let Role::Word { index, .. } = span.role {
            heard[index as usize] = true;
        }
    }
    heard.windows(16).any(|run| run.iter().filter(|&&heard| !heard).count() >= 7)
}

/// Ends a path that stopped short of the last word, giving a frame to each word that it did not reach.
fn append_the_rest(alignment: &mut Alignment, words: usize, frames: usize, pause: primitives::PhoneId) {
    let reached =
        |spans: &[PhoneSpan]| spans.iter().rev().find_map(|span| span.role.word()).map_or(0, |index| index + 1);
    let end = |spans: &[PhoneSpan]| spans.last().map_or(0, |span| span.range().end);
    // The last word goes in any case, since it may be unfinished.
    while let Some(last) = alignment.phones.pop() {
        alignment
            .phones
            .truncate(alignment.phones.iter().rposition(|span| span.role != last.role).map_or(0, |at| at + 1));
        if end(&alignment.phones) + words - reached(&alignment.phones) < frames {
            break;
        }
    }
    let (start, first) = (end(&alignment.phones), reached(&alignment.phones));
    let roles: Vec<_> = if first == words {
        vec![Role::Untranscribed]
    } else {
        (first as u32..words as u32).map(Role::Unheard).collect()
    };
    let edge = |at: usize| (start + at * (frames - start) / roles.len()) as u32;
    alignment.phones.extend(roles.iter().enumerate().map(|(at, &role)| PhoneSpan {
        phone: pause,
        frames: edge(at)..edge(at + 1),
        role,
    }));
    alignment.transitions.truncate(start);
    alignment.transitions.resize(frames, TransitionId::NONE);
}
