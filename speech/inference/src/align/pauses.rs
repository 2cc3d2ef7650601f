//! Finds pauses that the first phone of the next word has taken.
//!
//! The closure of a stop is silence, and its state knows that one kind of silence better than the pause's states do. An HMM
//! has next to no idea of duration, so that state takes a whole pause. But no closure lasts a fifth of a second.

use crate::search::{Fit, Observations, Pass, widening};

/// A word's first state that lasts this many frames is suspect, and keeps as many as a closure has.
const LONG_STATE: usize = 20;
const CLOSURE: usize = 6;
/// The rest is a pause unless that fits worse by this many nats a frame, as it does by far on a held sound.
const DURATION_PENALTY: f32 = 6.0;

impl Pass<'_> {
    /// `fit` with those pauses put back, if it has any.
    pub(super) fn with_hidden_pauses(&self, observations: Observations<'_>, fit: &Fit) -> Option<Fit> {
        let mut found = Fit::default();
        for unit in fit.units().iter().filter(|unit| unit.role.word().is_some()) {
            let phone = &fit.alignment.phones[unit.phones.start];
            let transitions = &fit.alignment.transitions[phone.range()];
            let stay = transitions.iter().take_while(|&&id| id == transitions[0]).count() + 1;
            if stay < LONG_STATE || self.phones().is_silence(phone.phone) {
                continue;
            }
            let frames = unit.frames.start..unit.frames.start + stay - CLOSURE;
            let Ok(pause) = self.forced(observations.slice(frames.clone()), &[], &widening(f32::INFINITY)) else {
                continue;
            };
            let is_quiet = observations.count_loud(frames.clone()) < CLOSURE;
            if is_quiet && pause.gain(&(0..frames.len())) > fit.gain(&frames) - DURATION_PENALTY * frames.len() as f32 {
                found.append(fit, found.ratios.len()..frames.start, 0);
                found.append(&pause, 0..frames.len(), 0);
            }
        }
        (!found.ratios.is_empty()).then(|| {
            found.append(fit, found.ratios.len()..fit.ratios.len(), 0);
            found
        })
    }
}
