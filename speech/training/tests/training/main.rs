//! Whole schedules, on features drawn from a known HMM.

mod synthetic;

use gmm::DiagGmm;
use senone_inference::Progress;
use senone_training::{Error, Job, Method, Options, Stage};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use synthetic::{DIM, Folder, PHONES, Random, SELF_LOOP, Utterance, VARIANT_SHARE, true_mean, utterances};

/// The mean and the variance of a whole mixture, in one dimension.
fn mean_and_variance(gmm: &DiagGmm, d: usize) -> [f64; 2] {
    let mut mean = 0.0;
    let mut square = 0.0;
    for (index, &weight) in gmm.weights().iter().enumerate() {
        let own = gmm.means()[(index, d)];
        mean += f64::from(weight * own);
        square += f64::from(weight * (own * own + gmm.variances()[(index, d)]));
    }
    [mean, square - mean * mean]
}

#[test]
fn a_flat_start_recovers_the_hmm_that_the_corpus_was_drawn_from() {
    let utterances = utterances(300);
    let frames: Vec<_> = utterances.iter().flat_map(|utterance| &utterance.frames).collect();
    let centre = |d: usize| frames.iter().map(|frame| frame[d]).sum::<f64>() / frames.len() as f64;
    let centre: [f64; DIM] = std::array::from_fn(centre);
    let folder = Folder::new(&utterances);
    for method in [Method::Viterbi, Method::BaumWelch] {
        let options = Options { until: Stage::Mono, method, ..Options::default() };
        let trained = folder.train(&options, &Job::default()).unwrap();
        assert!((trained.report.hours * 360_000.0 / frames.len() as f64 - 1.0).abs() < 0.01);

        let model = trained.model;
        let transition_model = &model.transition_model;
        let mut mean_errors = Vec::new();
        let mut variances = Vec::new();
        let mut durations = Vec::new();
        for (index, state) in (0..).zip(transition_model.states()) {
            let base = transition_model.phones().base(state.phone);
            let Some(phone) = PHONES.iter().position(|&name| name == base) else { continue };
            for (d, expected) in true_mean(phone, state.state as usize).into_iter().enumerate() {
                let [mean, variance] = mean_and_variance(&model.mixtures[state.pdf.index()], d);
                mean_errors.push((mean + centre[d] - expected).abs());
                variances.push(variance);
            }
            let mut transitions = transition_model.transitions(index);
            let (self_loop, _) = transitions.find(|&(_, to)| to == Some(state.state)).unwrap();
            durations.push(1.0 / (1.0 - f64::from(transition_model.log_probs()[self_loop.index()].exp())));
        }
        let [mean_error, variance] = [mean_errors, variances].map(|mut values| {
            values.sort_by(f64::total_cmp);
            values[values.len() / 2]
        });
        assert!(mean_error < 0.15 && (variance - 1.0).abs() < 0.2, "{method:?}: {mean_error} {variance}");
        let duration = durations.iter().sum::<f64>() / durations.len() as f64;
        assert!((duration * (1.0 - SELF_LOOP) - 1.0).abs() < 0.05, "{method:?}: {duration}");

        let word = model.lexicon.word(model.lexicon.find("w0").unwrap());
        let odds = f64::from(word.pronunciations[1].log_weight - word.pronunciations[0].log_weight).exp();
        assert!((odds / (1.0 + odds) - VARIANT_SHARE).abs() < 0.12, "{method:?}: {odds}");
    }
}

/// The same frames on other axes are the same corpus, so speaker-adaptive training should fit them as tightly.
#[test]
fn speaker_adaptive_training_removes_what_sets_the_speakers_apart() {
    let mut utterances = utterances(200);
    for (index, utterance) in utterances.iter_mut().enumerate() {
        let (sin, cos) = (0.3 * (index % 4) as f64).sin_cos();
        for frame in &mut utterance.frames {
            for [x, y] in frame[2..].as_chunks_mut().0 {
                [*x, *y] = [cos * *x - sin * *y, sin * *x + cos * *y];
            }
        }
    }
    // So few Gaussians cannot give each speaker some.
    let options = Options { gaussians: Some(40), ..Options::default() };
    let trained = Folder::new(&utterances).train(&options, &Job::default()).unwrap();
    let log_volume = |mixtures: &[DiagGmm]| {
        let log_variances = |gmm| (0..trained.model.front.dim()).map(move |d| mean_and_variance(gmm, d)[1].ln());
        mixtures.iter().flat_map(log_variances).sum::<f64>() / mixtures.len() as f64
    };
    let adapted = log_volume(&trained.model.mixtures);
    let unadapted = log_volume(trained.model.unadapted.as_ref().unwrap());
    assert!(adapted + 1.0 < unadapted, "{adapted} {unadapted}");
    assert!(trained.report.rounds.iter().all(|round| round.unadapted_speakers == 0));
}

#[test]
fn what_fell_back_or_was_left_out_is_reported() {
    let mut utterances = utterances(60);
    for (index, utterance) in utterances.iter_mut().enumerate() {
        for frame in &mut utterance.frames {
            frame[DIM - 1] = 0.0;
        }
        // The last speaker says nothing.
        if index % 4 == 3 {
            utterance.words.clear();
            utterance.frames.truncate(20);
        }
    }
    utterances[8].frames.truncate(25);
    let folder = Folder::new(&utterances);
    let report = folder.train(&Options::default(), &Job::default()).unwrap().report;
    let has_note = |notes: &[String], text: &str| notes.iter().any(|note| note.contains(text));
    assert!(has_note(&report.notes, "no transform: s3") && has_note(&report.notes, "untrained: Z"), "{report:?}");
    assert!(report.rounds.iter().any(|round| round.unadapted_speakers == 1));
    assert_eq!(report.rounds.last().unwrap().unaligned_segments, 1);
    let [left_out] = &report.left_out[..] else { panic!("{:?}", report.left_out) };
    assert_eq!((left_out.id.as_str(), left_out.start, left_out.end), ("u008", 0.0, 0.25));
    assert!(left_out.reason.contains("the audio has 25") && report.skipped[0].reason == left_out.reason);

    // The constant feature and its deltas are floored in every Gaussian that has frames.
    let trained = folder.train(&Options { until: Stage::Mono, ..Options::default() }, &Job::default()).unwrap();
    let last_round = trained.report.rounds.last().unwrap();
    assert!(last_round.floored_variances >= 3 * 3 * PHONES.len() && has_note(&trained.report.notes, "the floor"));
}

/// A corpus that repeats a phrase is no worse for that, though its transcripts are much alike.
#[test]
fn a_carrier_phrase_is_not_taken_for_a_mismatch() {
    let mut random = Random(7 << 40);
    let utterances: Vec<_> =
        (0..120).map(|index| Utterance::say(vec![1, 2, 3, index % 24, 4, 5], &mut random)).collect();
    let report = Folder::new(&utterances).train(&Options::default(), &Job::default()).unwrap().report;
    assert_eq!((report.utterances, report.skipped), (120, Vec::new()));
}

/// Cancels once it has been asked so many times.
struct Patience {
    limit: usize,
    asked: AtomicUsize,
    /// The work that was done after that.
    late_units: AtomicUsize,
}

impl Patience {
    fn new(limit: usize) -> Self {
        Self { limit, asked: AtomicUsize::new(0), late_units: AtomicUsize::new(0) }
    }
}

impl Progress for Patience {
    fn advance(&self, units: u64) {
        if self.asked.load(Relaxed) > self.limit {
            self.late_units.fetch_add(units as usize, Relaxed);
        }
    }

    fn is_cancelled(&self) -> bool {
        self.asked.fetch_add(1, Relaxed) >= self.limit
    }
}

#[test]
fn a_run_can_be_cancelled_anywhere_and_resumes_to_the_same_bytes() {
    let utterances = utterances(40);
    let longest = utterances.iter().map(|utterance| utterance.frames.len()).max().unwrap();
    let folder = Folder::new(&utterances);
    let endless = Patience::new(usize::MAX);
    let whole = folder.train(&Options::default(), &Job { progress: &endless, ..Job::default() }).unwrap();
    let questions = endless.asked.into_inner();
    const PLACES: usize = 23;
    for place in 0..PLACES {
        let patience = Patience::new(place * questions / PLACES);
        let job = Job { checkpoint_folder: Some(folder.0.path().join(format!("work{place}"))), ..Job::default() };
        let result = folder.train(&Options::default(), &Job { progress: &patience, ..job.clone() });
        assert!(matches!(result, Err(Error::Cancelled)), "{place}: {:?}", result.err());
        // Each thread may finish the utterance that it had begun.
        assert!(patience.late_units.into_inner() <= longest * rayon::current_num_threads(), "{place}");
        if place % 4 == 2 {
            assert!(folder.train(&Options::default(), &job).unwrap().model.to_bytes() == whole.model.to_bytes());
        }
    }
}
