//! The quantisers of a model: one for each set of mixtures that score the same frames.

use crate::densities::Densities;
use crate::model::Parts;
use gmm::Quantiser;
use primitives::Buckets;

/// What a [`Scorer`](crate::Scorer) needs to score one model's diagonal mixtures in eight bits.
pub struct Quantisers {
    own: Option<Quantiser>,
    unadapted: Option<Quantiser>,
    by_class: Vec<Option<Quantiser>>,
}

/// Those of one pass. Where there is none, scores are exact, and the default has none at all.
#[derive(Clone, Copy, Default)]
pub struct PassQuantisers<'a> {
    /// For the mixtures that are in no covariance class.
    pub(crate) plain: Option<&'a Quantiser>,
    pub(crate) by_class: &'a [Option<Quantiser>],
}

impl Quantisers {
    /// It looks at only a sample of the Gaussians. A mixture is itself rounded when it is first scored.
    pub fn new(model: &Parts) -> Self {
        let mut by_class = Vec::new();
        if let Some(crate::Refinement::Classes { classes, class_of, mixtures }) = &model.refinement {
            let pdfs = Buckets::new(classes.len(), class_of.iter().copied().zip(0..mixtures.len()));
            let of_class = |class| Quantiser::new(pdfs.get(class).iter().map(|&pdf| &mixtures[pdf]));
            by_class.extend((0..classes.len()).map(of_class));
        }
        Self {
            own: Quantiser::new(model.mixtures.iter()),
            unadapted: model.unadapted.as_ref().and_then(|mixtures| Quantiser::new(mixtures.iter())),
            by_class,
        }
    }

    /// For some `densities` of the `model` that these were made for.
    pub fn of_pass(&self, model: &Parts, densities: &Densities<'_>) -> PassQuantisers<'_> {
        let is_unadapted = model.unadapted.as_deref().is_some_and(|all| std::ptr::eq(all, densities.mixtures));
        let plain = if is_unadapted { &self.unadapted } else { &self.own };
        PassQuantisers { plain: plain.as_ref(), by_class: &self.by_class }
    }
}
