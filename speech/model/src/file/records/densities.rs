//! The Gaussians.

use super::matrix::Matrix;
use crate::error::{FileError, invalid};
use crate::model;
use serde::{Deserialize, Serialize};

/// By pdf.
#[derive(Serialize, Deserialize)]
pub struct DiagGmms(Vec<DiagGmm>);

impl DiagGmms {
    pub fn new(mixtures: &[gmm::DiagGmm]) -> Self {
        Self(mixtures.iter().map(DiagGmm::new).collect())
    }

    pub fn build(self) -> Result<Vec<gmm::DiagGmm>, FileError> {
        self.0.into_iter().map(DiagGmm::build).collect()
    }
}

#[derive(Serialize, Deserialize)]
struct DiagGmm {
    weights: Vec<f32>,
    means: Matrix,
    variances: Matrix,
}

impl DiagGmm {
    fn new(gmm: &gmm::DiagGmm) -> Self {
        Self {
            weights: gmm.weights().to_vec(),
            means: Matrix::new(gmm.means()),
            variances: Matrix::new(gmm.variances()),
        }
    }

    fn build(self) -> Result<gmm::DiagGmm, FileError> {
        gmm::DiagGmm::from_parts(self.weights, self.means.build()?, self.variances.build()?).map_err(invalid)
    }
}

#[derive(Serialize, Deserialize)]
pub struct FullGmm {
    weights: Vec<f32>,
    means: Matrix,
    covariances: Vec<Matrix>,
}

impl FullGmm {
    fn new(gmm: &gmm::FullGmm) -> Self {
        let covariances = gmm.covariances().iter().map(|matrix| Matrix::new(matrix.view())).collect();
        Self { weights: gmm.weights().to_vec(), means: Matrix::new(gmm.means()), covariances }
    }

    fn build(self) -> Result<gmm::FullGmm, FileError> {
        let covariances = self.covariances.into_iter().map(Matrix::build).collect::<Result<_, _>>()?;
        gmm::FullGmm::new(&self.weights, self.means.build()?.view(), covariances).map_err(invalid)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Class {
    transform: Matrix,
    log_det: f32,
}

impl Class {
    fn new(class: &model::Class) -> Self {
        Self { transform: Matrix::new(class.transform.view()), log_det: class.log_det }
    }

    fn build(self) -> Result<model::Class, FileError> {
        Ok(model::Class { transform: self.transform.build()?, log_det: self.log_det })
    }
}

#[derive(Serialize, Deserialize)]
pub enum Refinement {
    Classes { classes: Vec<Class>, class_of: Vec<u32>, mixtures: DiagGmms },
    Full(Vec<FullGmm>),
}

impl Refinement {
    pub fn new(refinement: &model::Refinement) -> Self {
        match refinement {
            model::Refinement::Classes { classes, class_of, mixtures } => Self::Classes {
                classes: classes.iter().map(Class::new).collect(),
                class_of: class_of.clone(),
                mixtures: DiagGmms::new(mixtures),
            },
            model::Refinement::Full(mixtures) => Self::Full(mixtures.iter().map(FullGmm::new).collect()),
        }
    }

    pub fn build(self) -> Result<model::Refinement, FileError> {
        Ok(match self {
            Self::Classes { classes, class_of, mixtures } => model::Refinement::Classes {
                classes: classes.into_iter().map(Class::build).collect::<Result<_, _>>()?,
                class_of,
                mixtures: mixtures.build()?,
            },
            Self::Full(mixtures) => {
                model::Refinement::Full(mixtures.into_iter().map(FullGmm::build).collect::<Result<_, _>>()?)
            }
        })
    }
}
