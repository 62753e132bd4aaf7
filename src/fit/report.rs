//! From solutions on standardised columns to steps, models and notices in the data's units.

use super::study::{Choice, Study};
use super::{Coefficient, Fit, Step};
use crate::data::Outcome;
use crate::error::{Notice, Result};
use crate::loss::Family;
use crate::model::{Factor, Formula, Input, Model, Output, Term};
use crate::numeric::vector::add_scaled;
use crate::solver::Solution;
use crate::tuning::{Cut, Tracer};
use std::collections::BTreeMap;

/// How a binary method turns its score into a call.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub cut: Cut,
    /// The weight of sensitivity in Youden's index.
    pub weight: f64,
    pub log_odds: bool,
}

impl Rule {
    pub fn new(cutoff: Option<super::Cutoff>, log_odds: bool) -> Result<Self> {
        Ok(Self { cut: super::Cutoff::on_score(cutoff, log_odds)?, weight: 0.5, log_odds })
    }
}

impl Study<'_> {
    /// A solution in the data's units.
    pub fn step(&self, solution: &Solution, outputs: usize) -> Step {
        let Solution { lam, objective, evidence, .. } = *solution;
        let mut step = Step { lam, objective, evidence, intercepts: vec![0.0; outputs], ..Step::default() };
        for &(id, standardised) in &solution.terms {
            let (term, output) = if outputs == 1 { (id, 0) } else { (id / outputs, id % outputs) };
            if term == self.design.columns() {
                step.intercepts[output] += standardised;
            } else {
                let value = standardised * self.design.factor(term);
                step.intercepts[output] -= value * self.design.centre(term);
                step.coefficients.push(Coefficient { term, output, value, standardised });
            }
        }
        step
    }

    /// A step's first linear predictor on all rows, summed as its model will sum it.
    pub fn scores(&self, step: &Step) -> Vec<f64> {
        let mut scores = vec![step.intercepts[0]; self.data.rows()];
        step.coefficients.iter().for_each(|c| add_scaled(&mut scores, c.value, self.design.raw(c.term)));
        self.data.offsets.iter().take(1).for_each(|offset| add_scaled(&mut scores, 1.0, &offset.1));
        scores
    }

    pub fn cutoff(&self, scores: &[f64], cut: Cut, weight: f64) -> Option<f64> {
        Some(cut.find(&self.data.outcome.cases().ok()?, scores, &self.data.weights, weight))
    }

    /// The function of its input that a coded column is.
    pub fn factor(&self, term: usize) -> Factor {
        match self.coded.sources[term] {
            (input, None) => Factor::Value { input },
            (input, Some(level)) => Factor::Level { input, level },
        }
    }

    /// A step's linear predictors, with their offsets. Inputs are columns of the table, then offsets.
    pub fn formulas(&self, step: &Step) -> Vec<Formula> {
        let mut formulas: Vec<Formula> =
            step.intercepts.iter().map(|&intercept| Formula::constant(intercept)).collect();
        for c in &step.coefficients {
            formulas[c.output].terms.push(Term { coefficient: c.value, factors: vec![self.factor(c.term)] });
        }
        for (formula, input) in formulas.iter_mut().zip(self.data.table.columns()..).take(self.data.offsets.len()) {
            formula.terms.push(Term { coefficient: 1.0, factors: vec![Factor::Value { input }] });
        }
        formulas
    }

    /// What the family makes of its predictors. `scores` are the first predictor's on all rows.
    pub fn output(&self, scores: impl FnOnce() -> Vec<f64>, cutoff: Option<f64>, log_odds: bool) -> Output {
        match (self.response.family, &self.data.outcome) {
            (Family::Binomial, Outcome::Classes { labels, .. }) => {
                let cutoff = Formula::constant(cutoff.unwrap_or_default());
                Output::Binary { labels: [labels[0].clone(), labels[1].clone()], cutoff, log_odds }
            }
            (_, Outcome::Classes { labels, .. }) => Output::Classes { labels: labels.clone() },
            (_, Outcome::Survival { time, .. }) => {
                Output::Risk { baseline: self.response.cox(self.data.weights.clone()).baseline(time, &scores()) }
            }
            (family, Outcome::Numbers(_)) => Output::Numbers { log: family == Family::Poisson },
        }
    }

    /// A model that lists only the inputs that its formulas use.
    pub fn model(&self, method: &str, mut predictors: Vec<Formula>, mut output: Output) -> Result<Model> {
        let cutoff = if let Output::Binary { cutoff, .. } = &mut output { Some(cutoff) } else { None };
        let (table, mut places, mut inputs) = (&self.data.table, BTreeMap::new(), Vec::new());
        for factor in predictors
            .iter_mut()
            .chain(cutoff)
            .flat_map(|formula| &mut formula.terms)
            .flat_map(|term| &mut term.factors)
        {
            let column = factor.input();
            *factor.input_mut() = *places.entry(column).or_insert_with(|| {
                let levels = table.levels(column).map(<[_]>::to_vec);
                inputs.push(match column.checked_sub(table.columns()) {
                    Some(offset) => Input { name: self.data.offsets[offset].0.clone(), levels: None, fill: None },
                    None => {
                        let fill = (self.data.impute && levels.is_none())
                            .then(|| self.coded.median(column, &self.data.weights));
                        Input { name: table.name(column), levels, fill: fill.flatten() }
                    }
                });
                inputs.len() - 1
            });
        }
        let (method, version) = (method.to_owned(), env!("CARGO_PKG_VERSION").to_owned());
        Model { method, version, seed: self.tuning.seed, inputs, below_limit: None, predictors, output }.checked()
    }

    /// The model of one formula of any kind, with the cut-off or baseline that its training scores give.
    pub fn formula_model(&self, method: &str, formula: Formula, rule: Rule) -> Result<Model> {
        let mut model = self.model(method, vec![formula], Output::Numbers { log: false })?;
        let needs_scores = self.response.family == Family::Cox || rule.cut == Cut::Youden;
        let scores = if needs_scores { model.predict(&self.data.table)?.scores.swap_remove(0) } else { Vec::new() };
        let cutoff = self.cutoff(&scores, rule.cut, rule.weight);
        model.output = self.output(|| scores, cutoff, rule.log_odds);
        model.checked()
    }

    /// The result of a method whose steps are linear formulas. `finish` completes each step.
    pub fn linear_fit<T: Tracer>(
        &self,
        method: &str,
        choice: Choice<T>,
        rule: Rule,
        finish: impl Fn(&T, &Solution, &mut Step),
    ) -> Result<Fit> {
        let path = self.linear_path(&choice, rule, finish);
        let chosen = &path[choice.at];
        let model = self.model(
            method,
            self.formulas(chosen),
            self.output(|| self.scores(chosen), chosen.cutoff, rule.log_odds),
        )?;
        Ok(self.report(model, path, choice))
    }

    pub fn linear_path<T: Tracer>(
        &self,
        choice: &Choice<T>,
        rule: Rule,
        finish: impl Fn(&T, &Solution, &mut Step),
    ) -> Vec<Step> {
        let step = |(at, solution): (usize, &Solution)| {
            let mut step = self.step(solution, choice.run.tracer.outputs());
            finish(&choice.run.tracer, solution, &mut step);
            step.cutoff = match rule.cut {
                _ if self.response.family != Family::Binomial => None,
                Cut::At(cutoff) => Some(cutoff),
                Cut::Youden if at == choice.at || self.splits.is_empty() => {
                    self.cutoff(&self.scores(&step), rule.cut, rule.weight)
                }
                Cut::Youden => None,
            };
            step
        };
        choice.run.path.iter().enumerate().map(step).collect()
    }

    pub fn report<T>(&self, model: Model, path: Vec<Step>, choice: Choice<T>) -> Fit {
        let chosen = path[choice.at].clone();
        let mut notices = self.notices.clone();
        let used = chosen.coefficients.iter().map(|c| self.terms[c.term].0).collect();
        notices.extend(super::notices::about_columns(self.coded, &self.design, &self.copies, &used));
        notices.extend((model.inputs().is_empty() && !choice.cv.curves.is_empty()).then_some(Notice::Empty));
        let is_classes = matches!(self.data.outcome, Outcome::Classes { .. });
        let is_perfect = is_classes && chosen.deviance_explained.is_some_and(|share| share > 0.9999);
        notices.extend((is_perfect && chosen.lam == 0.0).then_some(Notice::Unbounded));
        notices.extend(
            (choice.short > 0 || chosen.evidence.stop.is_short()).then_some(Notice::StoppedShort(choice.short.max(1))),
        );
        let details = choice.variant.into_iter().map(|(name, value)| (name, vec![value])).collect();
        Fit {
            model,
            chosen,
            path,
            cv: choice.cv,
            terms: self.terms.clone(),
            details,
            other_models: Vec::new(),
            notices,
        }
    }
}

/// Adding one number to every class's coefficient changes no probability. Where no penalty picks
/// that number, the coefficients are given a mean of zero.
pub(super) fn centre_classes(step: &mut Step, is_free: impl Fn(usize) -> bool) {
    let classes = step.intercepts.len();
    let mean = step.intercepts.iter().sum::<f64>() / classes as f64;
    step.intercepts.iter_mut().for_each(|intercept| *intercept -= mean);
    for row in step
        .coefficients
        .chunk_by_mut(|a, b| a.term == b.term)
        .filter(|row| row.len() == classes && is_free(row[0].term))
    {
        let (value, standardised) = row.iter().fold((0.0, 0.0), |sum, c| (sum.0 + c.value, sum.1 + c.standardised));
        row.iter_mut().for_each(|c| {
            (c.value, c.standardised) =
                (c.value - value / classes as f64, c.standardised - standardised / classes as f64)
        });
    }
}
