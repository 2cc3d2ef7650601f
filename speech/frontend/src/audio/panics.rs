//! Symphonia asserts some things about a file that damage can make false, such as an MP4 fragment's offset. That must
//! cost one recording, and not the run, and is reported as any other damage is.

use crate::AudioError;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// A panic is printed before it can be caught, by a hook that the whole process shares. This puts one in front of it,
/// which passes on every panic but a decoder's.
fn silence_decoders() {
    let earlier = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !IS_DECODING.get() {
            earlier(panic);
        }
    }));
}

/// Runs `decode`, which has come `seconds` into its recording. A decoder must not be used again after an error.
pub fn without_panic<T>(seconds: f64, decode: impl FnOnce() -> Result<T, AudioError>) -> Result<T, AudioError> {
    static SILENCED: Once = Once::new();
    SILENCED.call_once(silence_decoders);
    IS_DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(false);
    outcome.unwrap_or_else(|_| Err(AudioError::Damaged { seconds, reason: "the decoder gave up".into() }))
}
