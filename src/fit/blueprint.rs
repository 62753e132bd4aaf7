//! How the coefficients at any step of a path become a model.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::data::Role;
use crate::error::{Error, Result};
use crate::model::{Factor, Formula, Input, Model, Output, Term};

/// What the models along one path share: their inputs, each with its steps, and their kind of result.
///
/// It serialises so that a path can be handed to another process. Only a [`Model`] is a stable format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Blueprint {
    /// The model with no terms, which has every other field.
    pub(super) blank: Model,
    /// By column of the table, and then by offset; only those that some step uses.
    pub(super) inputs: BTreeMap<usize, Input>,
    /// The function of an input that each term is.
    pub(super) factors: BTreeMap<usize, Factor>,
    pub(super) layout: Layout,
    /// The place of the chosen step, and its model, which has more than its coefficients give.
    pub(super) chosen: Option<(usize, Model)>,
}

/// What a method's coefficients mean.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Layout {
    /// Each multiplies its term. A covariate's term is moved across, into the cut-off.
    Linear { offsets: Vec<usize> },
    /// Output 0 holds the main effects, and output `k + 1` their products with the term `modifiers[k]`.
    Modified { modifiers: Vec<usize> },
    /// They make up the cut-off, for the score in this column.
    Cutoff { score: usize },
    /// They only summarise the model at each step, which is listed.
    Listed(Vec<Model>),
}

fn unknown(what: &str) -> Error {
    Error::Model(format!("the path has no such {what}"))
}

impl Blueprint {
    /// The model at `step`, which is the one at position `at` of the path.
    ///
    /// Only the chosen step's has floors, calibrated risks or survival curves.
    pub fn model(&self, at: usize, step: &Step) -> Result<Model> {
        if let Some((_, model)) = self.chosen.as_ref().filter(|(place, _)| *place == at) {
            return Ok(model.clone());
        }
        let mut cutoff = Formula::constant(step.cutoff.unwrap_or_default());
        let predictors = match &self.layout {
            Layout::Listed(models) => {
                return models.get(at).cloned().ok_or_else(|| unknown("step"));
            }
            Layout::Modified { modifiers } => vec![self.modified(step, modifiers)?],
            Layout::Cutoff { score } => {
                cutoff = self.linear(step)?.pop().ok_or_else(|| unknown("cut-off"))?;
                vec![Formula {
                    intercept: 0.0,
                    terms: vec![Term::of_input(*score)],
                }]
            }
            Layout::Linear { offsets } => {
                let mut predictors = self.linear(step)?;
                for (formula, &offset) in predictors.iter_mut().zip(offsets) {
                    formula.terms.push(Term::of_input(offset));
                }
                for formula in &mut predictors {
                    let moved = formula
                        .terms
                        .extract_if(.., |term| self.is_covariate(&term.factors[0]));
                    cutoff.terms.extend(moved.map(|term| Term {
                        coefficient: -term.coefficient,
                        ..term
                    }));
                }
                predictors
            }
        };
        self.assemble(predictors, self.blank.output.with_cutoff(cutoff))
    }

    /// Gives a step another constant in its cut-off.
    pub(super) fn move_cutoff(&self, step: &mut Step, constant: f64) {
        step.cutoff = Some(constant);
        if let Layout::Cutoff { .. } = self.layout {
            step.intercepts[0] = constant;
        }
    }

    /// For a pliable lasso: a model with one predictor for each term that `step` has, which gives its slope.
    pub fn slopes(&self, step: &Step) -> Result<Model> {
        let Layout::Modified { modifiers } = &self.layout else {
            return Err(unknown("modifiers"));
        };
        let mut predictors = Vec::new();
        for own in step.coefficients.chunk_by(|a, b| a.term == b.term) {
            let mut slope = Formula::constant(0.0);
            for coefficient in own {
                match self.modifier(modifiers, coefficient.output)? {
                    None => slope.intercept = coefficient.value,
                    Some(factor) => slope.terms.push(Term {
                        coefficient: coefficient.value,
                        factors: vec![factor],
                    }),
                }
            }
            predictors.push(slope);
        }
        self.assemble(predictors, Output::Numbers { log: false })
    }

    /// For a pliable lasso: the same path, with each coded modifier read from a numeric column of the
    /// matching name. That is how predicted modifiers, which may be fractions of a level, are scored.
    pub fn with_coded_modifiers(&self, names: &[String]) -> Self {
        let mut coded = Self {
            chosen: None,
            ..self.clone()
        };
        if let Layout::Modified { modifiers } = &self.layout {
            let first_free = self
                .inputs
                .last_key_value()
                .map_or(0, |(last, _)| last.saturating_add(1));
            for ((&term, name), input) in modifiers.iter().zip(names).zip(first_free..usize::MAX) {
                coded
                    .inputs
                    .insert(input, Input::plain(name, Role::Covariate));
                coded.factors.insert(term, Factor::Value { input });
            }
        }
        coded
    }

    fn is_covariate(&self, factor: &Factor) -> bool {
        self.inputs
            .get(&factor.input())
            .is_some_and(|input| input.role == Role::Covariate)
    }

    fn factor(&self, term: usize) -> Result<Factor> {
        self.factors
            .get(&term)
            .cloned()
            .ok_or_else(|| unknown("term"))
    }

    /// The modifier of an output; none for the main effects.
    fn modifier(&self, modifiers: &[usize], output: usize) -> Result<Option<Factor>> {
        if output == 0 {
            return Ok(None);
        }
        self.factor(
            *modifiers
                .get(output - 1)
                .ok_or_else(|| unknown("modifier"))?,
        )
        .map(Some)
    }

    fn linear(&self, step: &Step) -> Result<Vec<Formula>> {
        let mut formulas: Vec<Formula> = step
            .intercepts
            .iter()
            .copied()
            .map(Formula::constant)
            .collect();
        for coefficient in &step.coefficients {
            let term = Term {
                coefficient: coefficient.value,
                factors: vec![self.factor(coefficient.term)?],
            };
            formulas
                .get_mut(coefficient.output)
                .ok_or_else(|| unknown("predictor"))?
                .terms
                .push(term);
        }
        Ok(formulas)
    }

    pub(super) fn modified(&self, step: &Step, modifiers: &[usize]) -> Result<Formula> {
        let mut formula = Formula::constant(0.0);
        for (output, &coefficient) in step.intercepts.iter().enumerate() {
            match self.modifier(modifiers, output)? {
                None => formula.intercept = coefficient,
                Some(factor) if coefficient != 0.0 => formula.terms.push(Term {
                    coefficient,
                    factors: vec![factor],
                }),
                Some(_) => {}
            }
        }
        for coefficient in &step.coefficients {
            let mut factors = vec![self.factor(coefficient.term)?];
            factors.extend(self.modifier(modifiers, coefficient.output)?);
            formula.terms.push(Term {
                coefficient: coefficient.value,
                factors,
            });
        }
        Ok(formula)
    }

    /// The model of formulas whose inputs are numbered as the table's columns are.
    pub(super) fn assemble(&self, predictors: Vec<Formula>, output: Output) -> Result<Model> {
        let mut model = Model {
            predictors,
            output,
            ..self.blank.clone()
        };
        let mut places = BTreeMap::new();
        let mut inputs = Vec::new();
        for factor in model.factors_mut() {
            let input = self
                .inputs
                .get(&factor.input())
                .ok_or_else(|| unknown("input"))?;
            *factor.input_mut() = *places.entry(factor.input()).or_insert_with(|| {
                inputs.push(input.clone());
                inputs.len() - 1
            });
        }
        Model { inputs, ..model }.checked()
    }
}
