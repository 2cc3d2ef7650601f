//! The limits of a search.

/// How hard to prune. The default prunes nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Beam {
    /// Paths this far behind the best at a frame are dropped. A search panics unless it is positive.
    pub width: f32,
    /// In judging how far behind a path is, its newest log-likelihood counts this many more times, as a guess at the
    /// next few. Where neighbouring frames are alike, as in speech, that drops hopeless paths sooner. Scores never
    /// include the guess. A search panics unless it is from 0 to 100. Default 0.
    pub look_ahead: f32,
    /// At most about this many emitting states live on from each frame.
    pub max_active: usize,
    /// Whether the best path so far will do when none reaches the end.
    pub allow_partial: bool,
    /// The search gives up once its back-pointers need this many bytes. Default 256 MiB; at most 16 GiB.
    pub max_bytes: usize,
}

impl Default for Beam {
    fn default() -> Self {
        Self {
            width: f32::INFINITY,
            look_ahead: 0.0,
            max_active: usize::MAX,
            allow_partial: false,
            max_bytes: 256 << 20,
        }
    }
}
