//! One round of training.

use crate::Result;
use crate::groups::Groups;
use crate::labels::{self, Label, Sample};
use crate::mixtures::Fitter;
use crate::plan::{ALL, Labels, Round};
use crate::segments::{self, Segment};
use crate::{Data, Local, Shared, Stage, covariance, transforms, tree};
use gmm::DiagGmm;
use rayon::prelude::*;
use senone_corpus::store::{Buffer, Stack};
use senone_inference::align::BACKGROUND_COMPONENTS;
use senone_inference::search::StateAligner;
use senone_model::Parts;
use senone_model::{Densities, sample_mixture};
use speech_graph::{PronunciationStats, TransitionId};
use std::collections::BTreeSet;

/// What became of the corpus in a round.
#[derive(Default)]
pub(crate) struct Outcome {
    /// This process's utterances of which some part was aligned.
    pub used: BTreeSet<usize>,
    /// Those of which some part was not, and why.
    pub failures: Vec<(usize, String)>,
    /// Aligned frames, over all processes.
    pub frames: f64,
    pub log_likelihood: f64,
}

pub(crate) struct Trainer<'a> {
    data: &'a Data<'a>,
    pub shared: Shared,
    pub local: Local,
    /// The last round's features, with their segments if they are still what the model scores.
    rows: Option<(Stack, Option<Vec<Segment>>)>,
    /// The last round's groups, for their room.
    room: Option<Buffer>,
}

impl<'a> Trainer<'a> {
    pub fn new(data: &'a Data<'a>, shared: Shared, local: Local) -> Self {
        Self { data, shared, local, rows: None, room: None }
    }

    pub fn run(&mut self, round: &Round) -> Result<Outcome> {
        let data = self.data;
        let given = data.given.as_deref().filter(|_| self.shared.done.is_empty());
        if round.cut && given.is_none() {
            self.cut_long_utterances();
        }
        let (mut sample, mut outcome) = self.label(round, given)?;
        let Shared { model, notes, .. } = &mut self.shared;
        let mut skip = |step: &str, result: Result<(), String>| {
            notes.extend(result.err().map(|why| format!("skipped {step}: {why}")))
        };

        if round.lda {
            skip("LDA", transforms::lda(data, model, &sample));
        }
        if let Some(max_frames) = round.adapt {
            self.local.speakers = transforms::adapt(data, model, &sample, max_frames);
        }
        if round.lda || round.adapt.is_some() {
            sample.rows = labels::project(data, model, Some(&self.local), &sample.segments, Some(sample.rows))?;
        }
        if let Some(leaves) = round.leaves {
            tree::retie(data, model, &mut sample, leaves)?;
        }
        let counts = sample.transition_counts(data, &model.transition_model);
        if round.labels != Labels::Flat {
            model.transition_model.reestimate(&counts);
        }
        if round.learn_lexicon && given.is_none() {
            learn_lexicon(data, model, &sample);
        }

        let mut occupancies = vec![0.0; model.transition_model.num_pdfs()];
        (1..counts.len()).for_each(|id| {
            occupancies[model.transition_model.source(TransitionId(id as u32)).pdf.index()] += counts[id]
        });
        outcome.frames = occupancies.iter().sum();
        let gaussians = round.gaussians.min(round.most_per_pdf.saturating_mul(occupancies.len()));
        let stand_ins = StandIns::new(model, &occupancies, gaussians);
        let targets = targets(&model.mixtures, &occupancies, gaussians.saturating_sub(stand_ins.gaussians()));
        let wanted = targets.iter().map(|&target| round.frames_per_gaussian * target.max(5) as f64);
        let keep: Vec<_> = wanted.zip(&occupancies).map(|(wanted, occupancy)| (wanted / occupancy).min(1.0)).collect();
        let mut groups = Groups::new(data, &sample, &model.transition_model, &keep, self.room.take())?;
        if round.mllt {
            skip("MLLT", transforms::mllt(data, model, &mut self.local, &mut groups));
        }
        let fitter = Fitter { groups: &groups, cluster: data.job.cluster };
        if round.labels == Labels::Flat {
            fitter.start(&mut model.mixtures);
        } else {
            outcome.log_likelihood = fitter.grow(&mut model.mixtures, &targets, round.growth, round.passes);
        }
        if round.last {
            stand_ins.install(model);
            if round.stage == Stage::Sat {
                sample.rows = labels::project(data, model, None, &sample.segments, Some(sample.rows))?;
                model.unadapted = Some(fitter.transfer(&model.mixtures, Some(sample.rows.all()), |_| None));
            }
            if let Some((refinement, fit)) = covariance::refine(data, model, &mut groups, notes) {
                (model.refinement, outcome.log_likelihood) = (Some(refinement), fit);
            }
        }
        data.job.progress.advance(sample.rows.all().rows() as u64);
        self.rows = Some((sample.rows, (!round.mllt).then_some(sample.segments)));
        self.room = Some(groups.buffer);
        Ok(outcome)
    }

    /// Takes the round's sample of the corpus, and labels it.
    fn label(&mut self, round: &Round, given: Option<&[Option<Vec<i32>>]>) -> Result<(Sample, Outcome)> {
        let (data, model) = (self.data, &self.shared.model);
        let is_early = round.stage == Stage::Mono && round.frames < ALL;
        let candidates: Vec<_> =
            self.local.segments.iter().filter(|segment| !(is_early && segment.is_long())).cloned().collect();
        let segments = segments::sample(data, &candidates, round.frames, is_early);
        let rows = match self.rows.take() {
            Some((rows, Some(same))) if same == segments => rows,
            old => labels::project(data, model, Some(&self.local), &segments, old.map(|old| old.0))?,
        };
        let (mut labels, mut outcome) = (Vec::new(), Outcome::default());
        for (segment, label) in segments.iter().zip(labels::label(data, model, round, given, &segments, &rows)) {
            outcome.used.extend(label.is_ok().then_some(segment.utterance));
            labels.push(label.unwrap_or_else(|reason| {
                outcome.failures.push((segment.utterance, reason));
                Label::default()
            }));
        }
        Ok((Sample { segments, rows, labels }, outcome))
    }

    /// Cuts each long utterance anew, from the whole of it, since a better model may match more.
    fn cut_long_utterances(&mut self) {
        let (data, model) = (self.data, &self.shared.model);
        let background = sample_mixture(&model.mixtures, &model.transition_model, BACKGROUND_COMPONENTS);
        let densities = Densities { background: Some(&background), ..Densities::diagonal(&model.mixtures) };
        let aligner = StateAligner::new(model, model.scales);
        let cut = |whole: Segment| match whole.is_long() {
            true => labels::with_frames(data, model, Some(&self.local), &whole, |frames| {
                let words = model.lexicon.words(&data.words[whole.utterance]);
                let found = aligner.with_frames(model, densities, frames, |scored| scored.align_tolerantly(&words));
                found.map_or(vec![whole.clone()], |alignment| segments::cut(&whole, &alignment))
            }),
            false => vec![whole],
        };
        self.local.segments =
            segments::whole_utterances(data).0.into_par_iter().with_max_len(1).flat_map_iter(cut).collect();
    }
}

fn learn_lexicon(data: &Data<'_>, model: &mut Parts, sample: &Sample) {
    let mut usage = PronunciationStats::new(&model.lexicon);
    for (segment, label) in
        sample.segments.iter().zip(&sample.labels).filter(|(_, label)| !label.alignment.phones.is_empty())
    {
        usage.add(&model.lexicon, &data.words[segment.utterance][segment.words.clone()], &label.alignment);
    }
    data.job.cluster.sum(usage.values_mut());
    usage.apply(&mut model.lexicon);
}

/// How many Gaussians each mixture should grow to.
fn targets(mixtures: &[DiagGmm], occupancies: &[f64], total: usize) -> Vec<usize> {
    /// A mixture's share goes with this power of its occupancy, while each Gaussian has enough frames.
    const POWER: f64 = 0.25;
    const LEAST_FRAMES: f64 = 20.0;
    gmm::allocate_from(mixtures.iter().map(DiagGmm::len).collect(), occupancies, total, POWER, LEAST_FRAMES)
}

/// Where the corpus had next to no unknown words, the pdfs of their phone get a mixture of all sounds, so that
/// they can take any word later.
struct StandIns {
    pdfs: Vec<usize>,
    components: usize,
}

impl StandIns {
    fn new(model: &Parts, occupancies: &[f64], gaussians: usize) -> Self {
        const LEAST_FRAMES: f64 = 200.0;
        let phones = model.transition_model.phones();
        let states = model
            .transition_model
            .states()
            .iter()
            .filter(|state| state.phone == phones.unknown() && state.phone != phones.pause());
        let pdfs = states.map(|state| state.pdf.index()).filter(|&pdf| occupancies[pdf] < LEAST_FRAMES).collect();
        Self { pdfs, components: (2 * gaussians / occupancies.len()).clamp(1, 16) }
    }

    /// How many more than one each they will take.
    fn gaussians(&self) -> usize {
        self.pdfs.len() * (self.components - 1)
    }

    fn install(&self, model: &mut Parts) {
        if !self.pdfs.is_empty() {
            let any_sound = sample_mixture(&model.mixtures, &model.transition_model, self.components);
            self.pdfs.iter().for_each(|&pdf| model.mixtures[pdf] = any_sound.clone());
        }
    }
}
