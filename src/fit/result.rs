//! What a fit returns.

use super::blueprint::Blueprint;
use super::details::Details;
use super::step::Step;
use crate::error::{Notice, Result, require};
use crate::model::{Model, Panel};
use crate::scoring::CvResults;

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
    /// What each [`Coefficient::term`](crate::Coefficient::term) is: a column of the table, and the level that it marks.
    pub terms: Vec<(usize, Option<usize>)>,
    /// The share of the penalty that is sparse, for a method whose penalty has one.
    pub l1_ratio: Option<f64>,
    /// The results that belong to the method.
    pub details: Details,
    /// What the user should know about the data.
    pub notices: Vec<Notice>,
}

impl Fit {
    /// The same fit with its terms numbered among `all`, of which it had those at `kept`.
    pub(super) fn among_terms(mut self, all: &[(usize, Option<usize>)], kept: &[usize]) -> Self {
        for step in self.path.iter_mut().chain([&mut self.chosen]) {
            for coefficient in &mut step.coefficients {
                coefficient.term = kept[coefficient.term];
            }
        }
        let factors = std::mem::take(&mut self.blueprint.factors);
        self.blueprint.factors = factors
            .into_iter()
            .map(|(term, factor)| (kept[term], factor))
            .collect();
        self.terms = all.to_vec();
        self
    }

    /// The same fit with its terms in the order of the table's columns, which assays upset.
    pub(super) fn in_table_order(self) -> Self {
        if self.terms.is_sorted() {
            return self;
        }
        let mut sorted = self.terms.clone();
        sorted.sort_unstable();
        let place = |term: &(usize, Option<usize>)| sorted.partition_point(|other| other < term);
        let places: Vec<usize> = self.terms.iter().map(place).collect();
        let mut fit = self.among_terms(&sorted, &places);
        for step in fit.path.iter_mut().chain([&mut fit.chosen]) {
            step.coefficients
                .sort_by_key(|coefficient| coefficient.term);
        }
        fit
    }

    /// The same fit, with its rules marked as those for an event by this time.
    pub(super) fn at_horizon(mut self, horizon: Option<f64>) -> Self {
        let chosen = self.blueprint.chosen.as_mut().map(|(_, model)| model);
        for model in [&mut self.model, &mut self.blueprint.blank]
            .into_iter()
            .chain(chosen)
        {
            model.horizon = horizon;
        }
        self
    }

    /// The model at a step of the path. Only the chosen one has floors, calibrated risks or survival curves.
    pub fn model_at(&self, at: usize) -> Result<Model> {
        require(
            at < self.path.len(),
            "the step",
            "a position in the path",
            at,
        )?;
        self.blueprint.model(at, &self.path[at])
    }

    /// The model as a panel, if it is a linear rule for two classes.
    pub fn panel(&self) -> Result<Panel> {
        self.model.clone().try_into()
    }
}
