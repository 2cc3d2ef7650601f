//! Forced alignment first, and then a tolerant search of only those stretches where the words fit badly.
//!
//! Each such stretch is widened until the words on both sides of it are beyond doubt, so the tolerant search is short
//! and cannot lose its place. A stretch that is long even so is first divided by [anchors](crate::anchor).

use super::windows::{changed, doubtful, windows};
use crate::Result;
use crate::anchor::{Gap, Spotter};
use crate::search::{Calibration, Fit, Observations, Pass, Unit, WRONG_RATIO, widening};
use speech_graph::{Role, Word};

/// Words that gain this many nats a frame are plainly right, and so are the measure of their audio.
const PLAINLY_RIGHT: f32 = 7.0;
/// A stretch with more words or frames than this is divided by anchors.
const MOST_WORDS: usize = 15;
const MOST_FRAMES: usize = 600;
/// Of more words without an anchor, so many at either end are looked for.
const END_WORDS: usize = 6;
/// The tolerant search's beam in nats: in a short stretch, and in a long one that has no anchors.
const SHORT_BEAM: f32 = 100.0;
const LONG_BEAM: f32 = 500.0;
/// The log-odds against a stretch that has it searched again. Passing over a word can gain more than the filler does,
/// so this is less than any departure costs.
const DOUBT: f32 = 3.25;
/// The log-odds for the words beside it that put them beyond doubt.
const ANCHOR: f32 = 10.0;

/// In poor audio, words that gain this many nats a frame less than the fine background are tried against a decoy, if there
/// are enough of them to reverse.
const SUSPECT_SHORTFALL: f32 = 2.0;
const LEAST_DECOY_WORDS: usize = 4;
/// With noise 5 dB below the speech, 99 of 100 right sentences lead their decoy by 1.5 nats a frame.
const LEAD_OVER_DECOY: f32 = 0.8;
/// Another sentence's words do not lead theirs by this much, even in clean speech.
const CONVINCING_LEAD: f32 = 8.0;

/// A forced alignment, and what became of it.
pub(crate) struct Verified {
    /// Unless there is none within the first beams.
    pub forced: Option<Fit>,
    /// If it differs from that.
    pub repaired: Option<Fit>,
    pub calibration: Calibration,
}

fn is_short(observations: Observations<'_>, words: &[&Word]) -> bool {
    words.len() <= MOST_WORDS && observations.len() <= MOST_FRAMES
}

impl Verified {
    pub fn best(&self) -> &Fit {
        self.repaired
            .as_ref()
            .or(self.forced.as_ref())
            .expect("there is a repair wherever there is no forced alignment")
    }
}

impl Pass<'_> {
    /// What right words gain in this audio. Where the words fit badly, either they or the audio may be to blame, and
    /// only a score that needs no transcript can tell which.
    pub(crate) fn calibrate(
        &self,
        observations: Observations<'_>,
        words: &[&Word],
        forced: Option<&Fit>,
    ) -> Calibration {
        let own = forced.and_then(|fit| self.median_ratio(observations, fit, words)).unwrap_or(f32::MIN);
        if own >= PLAINLY_RIGHT {
            return Calibration::new(own);
        }
        Calibration::at_least(own, self.fine_ratio(observations))
    }

    /// `calibration`, with what the fine background gains in `observations` if it does not know that yet.
    fn with_fine_ratio(&self, observations: Observations<'_>, calibration: Calibration) -> Calibration {
        calibration.with_fine_ratio(calibration.fine_ratio().unwrap_or_else(|| self.fine_ratio(observations)))
    }

    /// By frame, the nats that speak for the alignment; against it, if negative.
    fn evidence(
        &self,
        observations: Observations<'_>,
        words: &[&Word],
        fit: &Fit,
        units: &[Unit],
        midpoint: f32,
    ) -> Vec<f32> {
        let mut evidence = Vec::with_capacity(fit.ratios.len());
        for unit in units {
            let is_judged = self.is_judged(unit, words);
            evidence.extend(unit.frames.clone().map(|frame| match unit.role {
                _ if is_judged => fit.ratios[frame] - midpoint,
                Role::Pause if observations.is_loud(frame) => (fit.ratios[frame] - midpoint).min(0.0),
                _ => 0.0,
            }));
        }
        evidence
    }

    /// The tolerant alignment of a stretch that is short, or in which no anchors were found.
    fn search_gap(&self, observations: Observations<'_>, words: &[&Word], calibration: Calibration) -> Result<Fit> {
        let beam = if is_short(observations, words) { SHORT_BEAM } else { LONG_BEAM };
        if words.len() <= MOST_WORDS || calibration.is_poor() {
            return self.tolerant(observations, words, calibration, beam);
        }
        // So many words would have had an anchor if they had been said. Only those at the ends may still be there.
        let left_out = words.len() - 2 * END_WORDS;
        let ends = [&words[..END_WORDS], &words[END_WORDS + left_out..]].concat();
        let mut fit = self.tolerant(observations, &ends, calibration, beam)?;
        for span in &mut fit.alignment.phones {
            if let Role::Word { index, .. } = &mut span.role
                && *index as usize >= END_WORDS
            {
                *index += left_out as u32;
            }
        }
        Ok(fit)
    }

    /// The tolerant alignment of a doubtful stretch of any length. `beam` is that of a forced one.
    fn search_again(
        &self,
        observations: Observations<'_>,
        words: &[&Word],
        calibration: Calibration,
        beam: f32,
    ) -> Result<Fit> {
        let tolerant =
            |gap: &Gap| self.search_gap(observations.slice(gap.frames.clone()), &words[gap.words.clone()], calibration);
        let mut rest = Gap { frames: 0..observations.len(), words: 0..words.len() };
        let spotter = if is_short(observations, words) { None } else { Spotter::new(*self, words) };
        let runs =
            spotter.map_or(Vec::new(), |spotter| spotter.anchors(&spotter.spot(observations, 0), 0, WRONG_RATIO));
        let mut whole = Fit::default();
        let mut append = |gap: &Gap, fit: Fit| whole.append(&fit, 0..gap.frames.len(), gap.words.start);
        // The outer words of each run go with the gaps beside it, so that no departure starts at a fixed boundary.
        for run in runs.iter().filter(|run| run.len() > 2) {
            let (before, inner) = (rest.between(None, Some(&run[1])), &run[1..run.len() - 1]);
            let after = rest.between(inner.last(), None);
            let inside =
                Gap { frames: before.frames.end..after.frames.start, words: before.words.end..after.words.start };
            append(&before, tolerant(&before)?);
            // The language model favours the transcript, so a run may hold a wrong word.
            let (frames, own) = (observations.slice(inside.frames.clone()), &words[inside.words.clone()]);
            let forced = self.forced(frames, own, &widening(2.0 * beam))?;
            append(&inside, self.repair(frames, own, &forced, calibration, beam, 1.0)?.unwrap_or(forced));
            rest = after;
        }
        append(&rest, tolerant(&rest)?);
        Ok(whole)
    }

    /// The alignment of `words`, which departs from them where the evidence in this audio is against them.
    /// `patience` multiplies the doubt that it takes to search a stretch again, and `usual` is the speaker's calibration.
    pub(crate) fn verified(
        &self,
        observations: Observations<'_>,
        words: &[&Word],
        beam: f32,
        patience: f32,
        usual: Option<Calibration>,
    ) -> Result<Verified> {
        let beams = widening(beam);
        let mut forced = self.forced(observations, words, &beams[..2]).ok();
        let mut calibration = self.calibrate(observations, words, forced.as_ref()).toward(usual, observations.len());
        // In noise even the right words need a wide beam, or none: one fricative may fit seconds of hiss better than they do.
        if forced.is_none() && !calibration.is_clear() {
            forced = self.forced(observations, words, &beams[1..]).ok();
            calibration = self.calibrate(observations, words, forced.as_ref()).toward(usual, observations.len());
        }
        let repair = |calibration: Calibration| match &forced {
            Some(fit) => self.repair(observations, words, fit, calibration, beam, patience),
            None => {
                let calibration = self.with_fine_ratio(observations, calibration);
                self.search_again(observations, words, calibration, beam).map(Some)
            }
        };
        let mut repaired = repair(calibration)?;
        // A forced alignment that had lost its place makes clear audio seem worse than it is.
        let own = repaired.as_ref().and_then(|fit| self.median_ratio(observations, fit, words)).map(Calibration::new);
        if let Some(own) = own.filter(|own| own.is_clear() && own.is_clearer_than(calibration)) {
            calibration = own;
            repaired = repair(calibration)?;
        }
        // A voice that was normalised as somebody else's fits no word, and yet fits its own far better than a decoy.
        let hears_nothing = |fit: &Fit| fit.alignment.phones.iter().all(|span| span.role.word().is_none());
        if let Some(fit) = forced.as_ref().filter(|_| repaired.as_ref().is_some_and(hears_nothing))
            && self.lead_over_decoy(observations, words, fit, beam).is_some_and(|lead| lead > CONVINCING_LEAD)
        {
            calibration = self.median_ratio(observations, fit, words).map_or(calibration, Calibration::new);
            repaired = None;
        }
        let mut verified = Verified { forced, repaired, calibration };
        if self.is_no_better_than_a_decoy(observations, words, &verified, beam) {
            verified.repaired = Some(Fit::untranscribed(observations.len(), self.phones().pause()));
        }
        if let Some(fit) = self.with_hidden_pauses(observations, verified.best()).filter(|_| calibration.is_clear()) {
            verified.repaired = Some(fit);
        }
        Ok(verified)
    }

    /// In poor audio the words are trusted, since each alone cannot be judged. But all together they can: the right words
    /// fit better than the same words in reverse order, and wrong ones do not.
    fn is_no_better_than_a_decoy(
        &self,
        observations: Observations<'_>,
        words: &[&Word],
        verified: &Verified,
        beam: f32,
    ) -> bool {
        let best = verified.best();
        let own = self.median_ratio(observations, best, words).zip(verified.calibration.fine_ratio());
        let is_suspect =
            verified.calibration.is_poor() && own.is_some_and(|(own, fine)| own < fine - SUSPECT_SHORTFALL);
        is_suspect && self.lead_over_decoy(observations, words, best, beam).is_some_and(|lead| lead < LEAD_OVER_DECOY)
    }

    /// The nats a frame by which a `fit` of `words` beats the same words in reverse order, if they are enough to tell.
    fn lead_over_decoy(&self, observations: Observations<'_>, words: &[&Word], fit: &Fit, beam: f32) -> Option<f32> {
        if words.len() < LEAST_DECOY_WORDS {
            return None;
        }
        let (reversed, all): (Vec<_>, _) = (words.iter().rev().copied().collect(), 0..observations.len());
        // A held note fits the decoy as well, and says nothing.
        let in_words = fit.units().into_iter().filter(|unit| unit.role.word().is_some()).flat_map(|unit| unit.frames);
        let spoken = in_words.filter(|&frame| !observations.is_non_speech(frame)).count();
        let decoy = self.forced(observations, &reversed, &widening(beam)[1..]).ok()?;
        Some((fit.gain(&all) - decoy.gain(&all)) / spoken.max(1) as f32)
    }

    /// A forced `fit` with its doubtful stretches searched again, if that changes it.
    fn repair(
        &self,
        observations: Observations<'_>,
        words: &[&Word],
        fit: &Fit,
        calibration: Calibration,
        beam: f32,
        patience: f32,
    ) -> Result<Option<Fit>> {
        let units = fit.units();
        let evidence = self.evidence(observations, words, fit, &units, calibration.midpoint());
        let doubtful = doubtful(&evidence, calibration.nats_to_depart(patience * DOUBT));
        if doubtful.is_empty() {
            return Ok(None);
        }
        let calibration = self.with_fine_ratio(observations, calibration);
        let mut repaired = Fit::default();
        for window in windows(&doubtful, &units, &evidence, calibration.nats(ANCHOR)) {
            let frames = units[window.start].frames.start..units[window.end - 1].frames.end;
            let indices: Vec<_> = units[window.clone()].iter().filter_map(|unit| unit.role.word()).collect();
            let first_word = indices.first().copied().unwrap_or(0);
            // Words that need not be said may be missing between them.
            let end_word = indices.last().map_or(0, |last| last + 1);
            let found =
                self.search_again(observations.slice(frames.clone()), &words[first_word..end_word], calibration, beam)?;
            let heard = found.units().iter().filter(|unit| unit.role.word().is_some()).count();
            let departs = heard < indices.len() || !found.alignment.is_whole();
            // The wider beam may also have mended an error of the search. In noise a higher score is no sign of that.
            let is_better = calibration.is_clear() && found.gain(&(0..frames.len())) > fit.gain(&frames);
            if departs || is_better {
                let changed = changed(&units[window], &found.units(), first_word, fit.ratios.len());
                repaired.append(fit, repaired.ratios.len()..frames.start + changed.start, 0);
                repaired.append(&found, changed, first_word);
            }
        }
        Ok((!repaired.ratios.is_empty()).then(|| {
            repaired.append(fit, repaired.ratios.len()..fit.ratios.len(), 0);
            repaired
        }))
    }
}
