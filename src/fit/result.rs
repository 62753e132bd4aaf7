//! What a fit returns.

use std::collections::BTreeMap;

use super::Blueprint;
use crate::error::{Notice, Result, require};
use crate::model::{Model, Panel};
use crate::solver::Evidence;
use crate::tuning::CvResults;

/// A fitted model, with the path and the tuning that led to it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Fit {
    /// The part that predicts and is saved.
    pub model: Model,
    /// The chosen fit, solved tightly.
    pub chosen: Step,
    /// The fits to all rows, from the sparsest.
    pub path: Vec<Step>,
    /// What turns any of those into a model.
    pub blueprint: Blueprint,
    /// How each setting did on held-out rows; empty without cross-validation.
    pub cv: CvResults,
    /// What each [`Coefficient::term`] is: a column of the table, and the level that it marks.
    pub terms: Vec<(usize, Option<usize>)>,
    /// Other tuned settings, and results that belong to the method, by name.
    pub details: BTreeMap<&'static str, Vec<f64>>,
    /// Further models of the method, such as a raw fit.
    pub other_models: Vec<Model>,
    /// What the user should know about the data.
    pub notices: Vec<Notice>,
}

impl Fit {
    /// The model at a step of the path. Only the chosen Cox model, `model`, has survival curves.
    pub fn model_at(&self, at: usize) -> Result<Model> {
        require(at < self.path.len(), "the step", "a position in the path", at)?;
        self.blueprint.model(at, &self.path[at])
    }

    /// The model as a panel, if it is a linear rule for two classes.
    pub fn panel(&self) -> Result<Panel> {
        self.model.clone().try_into()
    }
}

/// The fit at one λ, in the data's own units.
#[derive(Debug, Clone, Default)]
pub struct Step {
    /// The strength of the penalty.
    pub lam: f64,
    /// One for each linear predictor.
    pub intercepts: Vec<f64>,
    /// Those that are not zero.
    pub coefficients: Vec<Coefficient>,
    /// How many markers it has. A categorical column is one, and a covariate none.
    pub markers: usize,
    /// A binary rule's cut-off on its score.
    pub cutoff: Option<f64>,
    /// The method's objective.
    pub objective: f64,
    /// The share of the null deviance explained, where there is a likelihood.
    pub deviance_explained: Option<f64>,
    /// How the solver ended.
    pub evidence: Evidence,
}

/// One coefficient.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Coefficient {
    /// Its position in [`Fit::terms`].
    pub term: usize,
    /// Its linear predictor.
    pub output: usize,
    /// Per unit of its column, on that column's [`Scale`](crate::Scale).
    pub value: f64,
    /// Per standard deviation of its column, or whatever scale the method uses.
    pub standardised: f64,
}
