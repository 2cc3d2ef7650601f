//! Runs the steps of a round.

use crate::allocation::Allocation;
use crate::data::Data;
use crate::error::Result;
use crate::groups::Groups;
use crate::mixtures::Fitter;
use crate::report::RoundReport;
use crate::schedule::{Round, Step};
use crate::state::{Local, Shared};
use crate::steps::{
    align, augment, bootstrap, covariance, cut, flat_start, fmllr, given, lda, lexicon, map, mllt, transcripts, tree,
};
use crate::subset::{Space, Subset};

const UNGROUPED: &str = "the schedule groups the frames before it trains mixtures";

pub(crate) struct Trainer<'a> {
    pub data: &'a Data<'a>,
    pub shared: Shared,
    pub local: Local,
    // What a step leaves for the next in its round. A later round reuses only the memory.
    pub subset: Subset,
    pub allocation: Allocation,
    groups: Option<Groups>,
}

impl<'a> Trainer<'a> {
    pub fn new(data: &'a Data<'a>, shared: Shared, local: Local) -> Self {
        Self { data, shared, local, subset: Subset::default(), allocation: Allocation::default(), groups: None }
    }

    pub fn run(&mut self, round: &Round) -> Result<()> {
        let job = self.data.job;
        job.progress.step(round.stage.name());
        let mut report = RoundReport { stage: round.stage.name().into(), ..RoundReport::default() };
        for &step in &round.steps {
            self.data.cancellation.check()?;
            self.run_step(step, &mut report)?;
        }
        report.unaligned_segments = job.cluster.total(self.subset.num_failed);
        self.shared.rounds.push(report);
        job.progress.advance(self.subset.originals().iter().map(|segment| segment.num_frames() as u64).sum());
        Ok(())
    }

    fn run_step(&mut self, step: Step, report: &mut RoundReport) -> Result<()> {
        let Self { data, shared, local, subset, allocation, groups } = self;
        let Shared { model, siblings, .. } = shared;
        match step {
            Step::Bootstrap => bootstrap::find_seeds(data, model, local)?,
            Step::Resegment => cut::resegment(data, model, local)?,
            Step::AddCopies => augment::add_copies(data, &model.front, local),
            Step::Select(selection) => subset.select(selection.apply(&local.segments, data.job.cluster)),
            Step::AlignEqually => flat_start::align_equally(data, model, local, subset)?,
            Step::ReadAlignments => {
                given::read(data, &model.transition_model, subset)?;
                subset.label_copies(data, model, local);
            }
            Step::Align { method, beam } => {
                subset.compute_features(data, &model.front, local, Space::Adapted)?;
                align::align(data, model, local, subset, method, beam)?;
                subset.label_copies(data, model, local);
            }
            Step::CheckTranscripts { beam } => {
                subset.compute_features(data, &model.front, local, Space::Adapted)?;
                transcripts::check(data, shared, local, subset, beam)?;
            }
            Step::EstimateLda => {
                lda::estimate(data, shared, local, subset);
                subset.outdate_features();
            }
            Step::EstimateFmllr { max_frames } => {
                subset.compute_features(data, &model.front, local, Space::Adapted)?;
                fmllr::estimate(data, model, local, subset, max_frames)?;
                report.unadapted_speakers = fmllr::unadapted_speakers(data, local, subset).len();
                subset.outdate_features();
            }
            Step::BuildTree { max_leaves } => {
                subset.compute_features(data, &model.front, local, Space::Adapted)?;
                tree::build(data, shared, subset, max_leaves)?;
            }
            Step::UpdateTransitions => {
                let counts = subset.transition_counts(data, &model.transition_model);
                model.transition_model.reestimate(&counts);
            }
            Step::UpdateLexicon => lexicon::update(data, &mut model.lexicon, subset),
            Step::GroupFrames(budget) => {
                *allocation =
                    Allocation::new(model, siblings, subset.occupancies(data, &model.transition_model), budget);
                report.frames = allocation.occupancies.iter().sum();
                subset.compute_features(data, &model.front, local, Space::Adapted)?;
                *groups = Some(Groups::new(data, subset, &model.transition_model, &allocation.keep, groups.take())?);
            }
            Step::InitialiseMixtures => {
                Fitter { data, groups: groups.as_ref().expect(UNGROUPED), siblings }.initialise(&mut model.mixtures)?;
            }
            Step::EstimateMllt => {
                mllt::estimate(data, shared, local, groups.as_mut().expect(UNGROUPED))?;
                subset.outdate_features();
            }
            Step::TrainMixtures(mix_up) => {
                let fitter = Fitter { data, groups: groups.as_ref().expect(UNGROUPED), siblings };
                fitter.train(&mut model.mixtures, allocation, mix_up, report)?;
            }
            Step::FillGarbageModel => allocation.fill_garbage_model(model),
            Step::TrainFirstPassModel => {
                subset.compute_features(data, &model.front, local, Space::Unadapted)?;
                let fitter = Fitter { data, groups: groups.as_ref().expect(UNGROUPED), siblings };
                model.unadapted = Some(fitter.retrain(&model.mixtures, Some(subset.features().all()), |_| None)?);
            }
            Step::TrainCovariances => {
                covariance::train(data, shared, groups.as_mut().expect(UNGROUPED), allocation, report)?
            }
            Step::AdaptFirstPassModel => {
                subset.compute_features(data, &model.front, local, Space::Unadapted)?;
                let fitter = Fitter { data, groups: groups.as_ref().expect(UNGROUPED), siblings };
                map::adapt_first_pass(fitter, model, subset.features().all())?;
            }
            Step::AdaptMixtures => map::adapt(data, model, groups.as_mut().expect(UNGROUPED), report)?,
        }
        Ok(())
    }
}
