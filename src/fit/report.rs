//! From solutions on standardised columns to steps, models and notices in the data's units.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::blueprint::{Blueprint, Layout};
use super::choice::Choice;
use super::context::FitContext;
use super::details::Details;
use super::held_out::{HeldOutScores, prevalence};
use super::notices::about_columns;
use super::result::Fit;
use super::shrinkage::Cutoff;
use super::step::{Coefficient, Step};
use crate::data::{Outcome, Role};
use crate::error::{Error, Notice, Result};
use crate::loss::Family;
use crate::memory::claim;
use crate::model::{Factor, Formula, Input, Model, Output, Range};
use crate::numeric::vector::{add_scaled, gather};
use crate::resampling::Population;
use crate::scoring::{Cut, Margins};
use crate::solver::Solution;
use crate::tuning::{Fitter, GridEnd, Lambda};

/// A fit that explains this share of the deviance has separated the classes.
const SEPARATED: f64 = 0.9999;
/// A coefficient of a path takes four doubles in a vector that may be half empty, and four more once it is handed over.
const DOUBLES_PER_REPORTED_TERM: usize = 12;

/// How a binary method turns its score into a call.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub cut: Cut,
    /// The weight of sensitivity in Youden's index.
    pub weight: f64,
    pub log_odds: bool,
    pub low_is_positive: bool,
}

impl Rule {
    pub fn new(cutoff: Option<Cutoff>, log_odds: bool) -> Result<Self> {
        Ok(Self {
            cut: Cutoff::on_score(cutoff, log_odds)?,
            weight: 0.5,
            log_odds,
            low_is_positive: false,
        })
    }
}

impl FitContext<'_> {
    /// A solution in the data's units.
    pub fn step(&self, solution: &Solution, outputs: usize) -> Step {
        let mut step = Step::blank(solution, outputs);
        for &(id, standardised) in &solution.terms {
            let term = id / outputs;
            let output = id % outputs;
            if term == self.design.columns() {
                step.intercepts[output] += standardised;
            } else {
                let value = standardised * self.design.inverse_scale(term);
                step.intercepts[output] -= value * self.design.centre(term);
                step.coefficients.push(Coefficient {
                    term,
                    output,
                    value,
                    standardised,
                });
            }
        }
        step
    }

    /// A step's first linear predictor on all rows, summed as its model will sum it.
    pub fn scores(&self, step: &Step) -> Vec<f64> {
        let mut scores = vec![step.intercepts[0]; self.data.rows()];
        step.coefficients
            .iter()
            .for_each(|c| add_scaled(&mut scores, c.value, &self.design.raw(c.term)));
        if let Some((_, offset)) = self.data.offsets.first() {
            add_scaled(&mut scores, 1.0, offset);
        }
        scores
    }

    /// A formula of any kind on all rows, with every missing value filled.
    pub fn formula_scores(&self, blueprint: &Blueprint, formula: &Formula) -> Vec<f64> {
        let table = &self.data.table;
        let used: BTreeSet<usize> = formula
            .terms
            .iter()
            .flat_map(|term| &term.factors)
            .map(Factor::input)
            .collect();
        let mut columns = vec![Cow::Borrowed(&[][..]); table.columns()];
        for column in used {
            columns[column] = blueprint.inputs[&column].prepare(table.column(column));
        }
        formula.evaluate(&columns, table.rows())
    }

    /// The cut-off that `rule` puts on these training scores, if the model has one.
    pub fn cutoff(&self, rule: Rule, scores: impl FnOnce() -> Vec<f64>) -> Option<f64> {
        if self.response.family != Family::Binomial {
            return None;
        }
        Some(match rule.cut {
            Cut::At(cutoff) => cutoff,
            Cut::Youden => rule.cut.find(
                &self.data.outcome.cases().ok()?,
                &scores(),
                self.fitting_weights(),
                rule.weight,
            ),
        })
    }

    fn input(&self, column: usize) -> Input {
        let table = &self.data.table;
        let is_trusted = !self.data.may_have_codes || self.data.trusted[column];
        let has_no_codes = is_trusted || table.levels(column).is_some();
        Input {
            name: table.name(column),
            role: self.coded.roles[column],
            levels: table.levels(column).map(<[_]>::to_vec),
            reading: self.data.reading.clone(),
            fill: if self.data.impute {
                self.coded.fill(column, &self.data.weights)
            } else {
                None
            },
            scale: self.coded.scales[column],
            nearest_codes: if has_no_codes {
                Vec::new()
            } else {
                table.nearest_codes(column)
            },
        }
    }

    /// The model with no terms.
    fn blank(&self, method: &str, rule: Rule) -> Model {
        let output = match (self.response.family, &self.data.outcome) {
            (Family::Binomial, Outcome::Classes { labels, .. }) => Output::Binary {
                labels: [labels[0].clone(), labels[1].clone()],
                cutoff: Formula::constant(0.0),
                log_odds: rule.log_odds,
                low_is_positive: rule.low_is_positive,
                is_case_assumed: self.data.is_case_assumed,
                rule_out: None,
                calibration: None,
                population: None,
                min_specificity: None,
                prevalence: self
                    .data
                    .outcome
                    .cases()
                    .ok()
                    .map(|is_case| prevalence(&is_case, &self.data.weights)),
            },
            (_, Outcome::Classes { labels, .. }) => Output::Classes {
                labels: labels.clone(),
            },
            (_, Outcome::Survival { .. }) => Output::Risk {},
            (family, Outcome::Numbers(_)) => Output::Numbers {
                log: family.likelihood().has_log_link(),
            },
        };
        Model {
            method: method.to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            seed: self.tuning.seed,
            inputs: Vec::new(),
            width: (!self.data.table.has_names()).then_some(self.data.table.columns()),
            limits_imputation: self.data.impute,
            predictors: vec![Formula::constant(0.0); self.response.outputs()],
            output,
            ranges: BTreeMap::new(),
            baseline: None,
            horizon: None,
            event: self.data.event.clone(),
        }
    }

    /// The blueprint of models that use these coded columns.
    pub fn blueprint(
        &self,
        method: &str,
        rule: Rule,
        layout: Layout,
        terms: impl IntoIterator<Item = usize>,
    ) -> Blueprint {
        let mut is_used = vec![false; self.coded.columns()];
        terms.into_iter().for_each(|term| is_used[term] = true);
        let mut inputs = BTreeMap::new();
        let mut factors = BTreeMap::new();
        for (term, &(input, level)) in self
            .coded
            .sources
            .iter()
            .enumerate()
            .filter(|&(term, _)| is_used[term])
        {
            inputs.entry(input).or_insert_with(|| self.input(input));
            factors.insert(
                term,
                level.map_or(Factor::Value { input }, |level| Factor::Level {
                    input,
                    level,
                }),
            );
        }
        for ((name, _), input) in self.data.offsets.iter().zip(self.data.table.columns()..) {
            inputs.insert(input, Input::plain(name, Role::Offset));
        }
        Blueprint {
            blank: self.blank(method, rule),
            inputs,
            factors,
            layout,
            chosen: None,
        }
    }

    /// The result of a method whose steps are linear formulas. `finish` completes each step.
    pub fn linear_fit<F: Fitter>(
        &self,
        method: &str,
        choice: Choice<F>,
        rule: Rule,
        finish: impl Fn(&F, &Solution, &mut Step),
    ) -> Result<Fit> {
        let step = |solution: &Solution| {
            let mut step = self.step(solution, choice.run.fitter.outputs());
            finish(&choice.run.fitter, solution, &mut step);
            if step.cutoff.is_none() {
                step.cutoff = self.cutoff(rule, || self.scores(&step));
            }
            step
        };
        let terms: usize = choice.run.path.iter().map(|fit| fit.terms.len()).sum();
        let _room = claim(DOUBLES_PER_REPORTED_TERM * terms)?;
        let path: Vec<Step> = choice.run.path.iter().map(step).collect();
        let offsets = (self.data.table.columns()..)
            .take(self.data.offsets.len())
            .collect();
        let blueprint = self.blueprint(method, rule, Layout::Linear { offsets }, terms_of(&path));
        self.report(blueprint, path, choice, |_, step| Ok(self.scores(step)))
    }

    /// `scores` gives a step's predictor on all rows. A binary rule's includes what covariates take off its cut-off.
    pub fn report<F: Fitter>(
        &self,
        mut blueprint: Blueprint,
        mut path: Vec<Step>,
        mut choice: Choice<F>,
        scores: impl FnOnce(&Blueprint, &Step) -> Result<Vec<f64>>,
    ) -> Result<Fit> {
        for (step, solution) in path.iter_mut().zip(&choice.run.path) {
            step.markers = self.markers(&choice.run.fitter, solution);
        }
        let by_cell = std::mem::take(&mut choice.cv.margins);
        let mut model = blueprint.model(choice.at, &path[choice.at])?;
        let folds = by_cell.get(choice.cv.chosen).map(Vec::as_slice);
        if self.tuning.floors.is_set() && folds.is_none() {
            return Err(Error::FloorWithoutFolds);
        }
        let mut is_trivial = false;
        if self.response.survival.is_some() || folds.is_some() {
            let scores = scores(&blueprint, &path[choice.at])?;
            if let Some(survival) = &self.response.survival {
                model = self.add_hazards(model, survival, scores.clone(), folds)?;
            } else if let Some(folds) = folds {
                self.apply_held_out(&mut model, scores.clone(), folds)?;
            }
            is_trivial = self.tuning.floors.is_set() && self.calls_all_alike(&model, &scores);
        }
        let has_moved = self.tuning.floors.is_set() || self.at_horizon.is_some();
        if let (true, Output::Binary { cutoff, .. }) = (has_moved, &model.output) {
            blueprint.move_cutoff(&mut path[choice.at], cutoff.intercept);
        }
        if !self.is_path_only() {
            model.ranges = self.ranges(&blueprint, &model);
            blueprint.chosen = Some((choice.at, model.clone()));
        }
        let chosen = path[choice.at].clone();
        let mut notices = self.notices_on(&model, &chosen, &choice);
        notices.extend(is_trivial.then_some(Notice::TrivialRule));
        Ok(Fit {
            notices,
            model,
            chosen,
            path,
            blueprint,
            cv: choice.cv,
            terms: self.terms.clone(),
            l1_ratio: choice.variant.l1_ratio,
            details: Details::None,
        })
    }

    /// Gives a binary rule the cut-offs of any floors, and risks unless its score is a log-odds.
    fn apply_held_out(
        &self,
        model: &mut Model,
        mut scores: Vec<f64>,
        folds: &[Margins],
    ) -> Result<()> {
        let Output::Binary {
            cutoff,
            log_odds,
            low_is_positive,
            rule_out,
            calibration,
            min_specificity,
            ..
        } = &mut model.output
        else {
            return Ok(());
        };
        let sign = if *low_is_positive { -1.0 } else { 1.0 };
        scores.iter_mut().for_each(|score| *score *= sign);
        let held_out = HeldOutScores::new(Population::of(self.data), &scores, folds)?;
        if let Some(found) = held_out.cutoffs(&self.tuning.floors)? {
            cutoff.intercept = sign * found.cutoff;
            *min_specificity = self.tuning.floors.min_specificity;
            *rule_out = found.rule_out.map(|value| sign * value);
        }
        if !*log_odds {
            let mut found = held_out.calibration();
            found.slope *= sign;
            *calibration = Some(found);
        }
        Ok(())
    }

    /// `scores` are as in `report`.
    fn calls_all_alike(&self, model: &Model, scores: &[f64]) -> bool {
        let Output::Binary {
            cutoff, rule_out, ..
        } = &model.output
        else {
            return false;
        };
        let rows = self.data.used_rows();
        let parts = |limit: f64| {
            [true, false]
                .iter()
                .all(|&side| rows.iter().any(|&row| (scores[row] >= limit) == side))
        };
        !parts(cutoff.intercept) && !rule_out.is_some_and(parts)
    }

    fn ranges(&self, blueprint: &Blueprint, model: &Model) -> BTreeMap<String, Range> {
        let table = &self.data.table;
        let used: BTreeSet<&str> = model
            .inputs
            .iter()
            .map(|input| input.name.as_str())
            .collect();
        let rows = Range::sample(self.data.used_rows(), used.len());
        let mut ranges = BTreeMap::new();
        for (&column, input) in blueprint.inputs.range(..table.columns()) {
            if input.levels.is_none() && used.contains(input.name.as_str()) {
                let range = Range::of(gather(&table.column(column), &rows));
                ranges.extend(range.map(|range| (input.name.clone(), range)));
            }
        }
        ranges
    }

    fn notices_on<F>(&self, model: &Model, chosen: &Step, choice: &Choice<F>) -> Vec<Notice> {
        let mut notices = self.notices.clone();
        let used = chosen
            .coefficients
            .iter()
            .map(|c| self.terms[c.term].0)
            .collect();
        notices.extend(about_columns(self.coded, &self.design, &self.copies, &used));
        if model.inputs().is_empty()
            && !choice.cv.curves.is_empty()
            && !matches!(self.tuning.lam, Lambda::Fixed(_))
        {
            notices.push(Notice::Empty);
        }
        let is_classes = matches!(self.data.outcome, Outcome::Classes { .. });
        if is_classes
            && chosen.lam == 0.0
            && chosen
                .deviance_explained
                .is_some_and(|share| share > SEPARATED)
        {
            notices.push(Notice::Unbounded);
        }
        if choice.end == GridEnd::StillGaining && choice.at + 1 == choice.run.path.len() {
            notices.push(Notice::PathTooShort);
        }
        if choice.short > 0 || chosen.evidence.stop.is_short() {
            notices.push(Notice::StoppedShort(choice.short.max(1)));
        }
        notices
    }
}

/// The term of every coefficient along a path.
pub(super) fn terms_of(path: &[Step]) -> impl Iterator<Item = usize> {
    path.iter()
        .flat_map(|step| &step.coefficients)
        .map(|coefficient| coefficient.term)
}

/// Adding one number to every class's coefficient changes no probability. Where no penalty picks
/// that number, the coefficients are given a mean of zero.
pub(super) fn centre_classes(step: &mut Step, is_free: impl Fn(usize) -> bool) {
    let classes = step.intercepts.len();
    let mean = step.intercepts.iter().sum::<f64>() / classes as f64;
    step.intercepts
        .iter_mut()
        .for_each(|intercept| *intercept -= mean);
    for row in step.coefficients.chunk_by_mut(|a, b| a.term == b.term) {
        if row.len() < classes || !is_free(row[0].term) {
            continue;
        }
        let mean_value = row.iter().map(|c| c.value).sum::<f64>() / classes as f64;
        let mean_standardised = row.iter().map(|c| c.standardised).sum::<f64>() / classes as f64;
        for coefficient in row {
            coefficient.value -= mean_value;
            coefficient.standardised -= mean_standardised;
        }
    }
}
