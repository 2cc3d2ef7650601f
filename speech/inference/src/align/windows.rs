//! Which stretches of a forced alignment are searched again, and how much of each new result is kept.

use crate::search::Unit;
use std::ops::Range;

/// The frames of a window, counted from its start, that are to come from the `new` search of it. The search saw no context
/// beyond the window, so the `old` word at either end stays if the two agree on its inner boundary. The window's words
/// count from `first_word`, and the segment has `len` frames.
pub(super) fn changed(old: &[Unit], new: &[Unit], first_word: usize, len: usize) -> Range<usize> {
    let (first, last) = (&old[0], &old[old.len() - 1]);
    let (start, end) = (first.frames.start, last.frames.end);
    let found = |unit: &Unit| {
        new.iter().find(|it| it.role.word().is_some_and(|index| Some(first_word + index) == unit.role.word()))
    };
    let keeps_first = start > 0 && found(first).is_some_and(|it| start + it.frames.end == first.frames.end);
    let keeps_last = end < len && found(last).is_some_and(|it| start + it.frames.start == last.frames.start);
    let from = if keeps_first { first.frames.end } else { start };
    let to = if keeps_last { last.frames.start } else { end };
    from - start..to.max(from) - start
}

/// The stretches of frames whose `evidence` adds up to more than `doubt` against the alignment.
pub(super) fn doubtful(evidence: &[f32], doubt: f32) -> Vec<Range<usize>> {
    let (mut stretches, mut start, mut against) = (Vec::new(), 0, 0.0);
    for (frame, value) in evidence.iter().enumerate() {
        against -= value;
        if against > doubt {
            stretches.push(start..frame + 1);
        }
        if against <= 0.0 || against > doubt {
            (start, against) = (frame + 1, 0.0);
        }
    }
    stretches
}

/// Runs of `units` that do not overlap, hold the `doubtful` frames, and at either end have `anchor` nats of `evidence` for
/// them, or reach the end of the segment.
pub(super) fn windows(doubtful: &[Range<usize>], units: &[Unit], evidence: &[f32], anchor: f32) -> Vec<Range<usize>> {
    let unit_at = |frame: usize| units.partition_point(|unit| unit.frames.end <= frame);
    let reach = |outward: &mut dyn Iterator<Item = &Unit>| {
        let (mut count, mut sum) = (0, 0.0f32);
        for unit in outward {
            count += 1;
            sum = (sum + evidence[unit.frames.clone()].iter().sum::<f32>()).max(0.0);
            if sum >= anchor {
                break;
            }
        }
        count
    };
    let mut windows = Vec::<Range<usize>>::new();
    for frames in doubtful {
        let (first, end) = (unit_at(frames.start), unit_at(frames.end - 1) + 1);
        let mut window = first - reach(&mut units[..first].iter().rev())..end + reach(&mut units[end..].iter());
        while let Some(last) = windows.pop_if(|last| last.end > window.start) {
            window = last.start.min(window.start)..last.end.max(window.end);
        }
        windows.push(window);
    }
    windows
}
