//! Fitted models as plain, versioned data.
//!
//! Every method's result is the same kind of thing: named inputs, a formula for each linear
//! predictor, and a rule that turns the predictors into a prediction.

mod display;
mod file;
mod formula;
mod panel;
mod predict;
pub(crate) mod spline;

use serde::{Deserialize, Serialize};

pub use file::MAX_MODEL_BYTES;
pub use formula::{Factor, Formula, Term};
pub use panel::Panel;
pub use predict::Predictions;
pub use spline::Spline;

use crate::data::Label;
use crate::error::{Error, Result};

/// The portable part of a fit. It needs only its own inputs, which it finds by name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    pub(crate) method: String,
    /// The release that made it.
    pub(crate) version: String,
    pub(crate) seed: u64,
    pub(crate) inputs: Vec<Input>,
    /// The share of a detection limit that stands for a result below it.
    pub(crate) below_limit: Option<f64>,
    pub(crate) predictors: Vec<Formula>,
    pub(crate) output: Output,
}

/// A column that a model reads.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// Its name.
    pub name: String,
    /// Its levels, if it is categorical.
    pub levels: Option<Vec<String>>,
    /// What stands for a missing value, if the fit imputed.
    pub fill: Option<f64>,
}

/// What a model makes of its linear predictors.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind", deny_unknown_fields)]
pub enum Output {
    /// A row is a case when its score is at or above its cut-off.
    Binary {
        /// The control's label, then the case's.
        labels: [Label; 2],
        /// On the scale of the score. It has terms if it depends on covariates.
        cutoff: Formula,
        /// Whether the score is the log-odds of a case.
        log_odds: bool,
    },
    /// The class with the largest predictor; their softmax gives probabilities.
    Classes {
        /// One for each predictor.
        labels: Vec<Label>,
    },
    /// A numeric response for each predictor.
    Numbers {
        /// Whether the predictor is the response's logarithm.
        log: bool,
    },
    /// A log relative hazard.
    Risk {
        /// Each event time, with the log cumulative hazard of a row whose score is zero.
        baseline: Vec<(f64, f64)>,
    },
}

impl Model {
    /// The method that made it, such as `"youden"`.
    pub fn method(&self) -> &str {
        &self.method
    }

    /// The columns that it reads.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// The formula of each linear predictor.
    pub fn predictors(&self) -> &[Formula] {
        &self.predictors
    }

    /// What it makes of them.
    pub fn output(&self) -> &Output {
        &self.output
    }

    /// The share of a detection limit that stands for a result such as `<0.05`, if any.
    pub fn below_limit(&self) -> Option<f64> {
        self.below_limit
    }

    /// Records how results below a detection limit were read, for whoever reads new files.
    pub fn with_below_limit(self, share: f64) -> Result<Self> {
        Self { below_limit: Some(share), ..self }.checked()
    }

    /// The same binary rule with another cut-off, on the scale of its score.
    pub fn with_cutoff(mut self, value: f64) -> Result<Self> {
        *self.cutoff_mut()? = Formula::constant(value);
        self.checked()
    }

    /// The same score, called by the cut-off of `other`, which was fitted to that score.
    pub fn with_cutoff_of(mut self, other: &Self) -> Result<Self> {
        let mut cutoff = other.clone().cutoff_mut()?.clone();
        for factor in cutoff.terms.iter_mut().flat_map(|term| &mut term.factors) {
            let input = &other.inputs[factor.input()];
            let known = self.inputs.iter().position(|own| own.name == input.name);
            *factor.input_mut() = known.unwrap_or_else(|| {
                self.inputs.push(input.clone());
                self.inputs.len() - 1
            });
        }
        *self.cutoff_mut()? = cutoff;
        self.checked()
    }

    /// The same rule for a score that is given, in a column called `score`.
    pub fn on_score(&self) -> Result<Self> {
        let inputs = vec![Input { name: "score".to_owned(), levels: None, fill: None }];
        let terms = vec![Term { coefficient: 1.0, factors: vec![Factor::Value { input: 0 }] }];
        Self { inputs, predictors: vec![Formula { intercept: 0.0, terms }], ..self.clone() }.checked()
    }

    /// A binary rule's cut-off, unless it depends on covariates.
    pub fn constant_cutoff(&self) -> Option<f64> {
        match &self.output {
            Output::Binary { cutoff, .. } if cutoff.terms.is_empty() => Some(cutoff.intercept),
            _ => None,
        }
    }

    fn cutoff_mut(&mut self) -> Result<&mut Formula> {
        match &mut self.output {
            Output::Binary { cutoff, .. } => Ok(cutoff),
            _ => Err(Error::Unsupported("only a model of two classes has a cut-off".to_owned())),
        }
    }

    /// Refuses a model that could not have come from a fit, so that nothing later can fail on it.
    pub(crate) fn checked(self) -> Result<Self> {
        let (wanted, cutoff) = match &self.output {
            Output::Binary { cutoff, .. } => (1, Some(cutoff)),
            Output::Classes { labels } => (labels.len().max(2), None),
            Output::Numbers { .. } => (self.predictors.len().max(1), None),
            Output::Risk { .. } => (1, None),
        };
        let names: std::collections::HashSet<&str> = self.inputs.iter().map(|input| input.name.as_str()).collect();
        let problem = if self.predictors.len() != wanted
            || matches!(&self.output, Output::Classes { labels } if labels.len() < 2)
        {
            "it has the wrong number of formulas"
        } else if names.len() != self.inputs.len() {
            "two of its inputs have the same name"
        } else if !self.predictors.iter().chain(cutoff).all(|formula| formula.suits(&self.inputs)) {
            "a term does not suit its input, or a number is not finite"
        } else if self.predictors.iter().any(|formula| formula.intercept.is_infinite()) {
            "an intercept is infinite"
        } else if self.below_limit.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
            "the share of a detection limit is not from 0 to 1"
        } else {
            return Ok(self);
        };
        Err(Error::Model(problem.to_owned()))
    }
}
