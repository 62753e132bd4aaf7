//! What every method does around its solver: standardise, cut folds, choose, and report.

use std::collections::BTreeMap;

use super::shrinkage::{Shrinkage, rescaled_factors};
use super::{Coefficient, Fit, Step};
use crate::control::Control;
use crate::data::{Coded, Dataset, Design, Outcome, Scaling};
use crate::error::{Error, Notice, Result};
use crate::loss::{Family, Response};
use crate::model::{Factor, Formula, Input, Model, Output, Term};
use crate::numeric::vector::add_scaled;
use crate::penalty::{Regulariser, Shape};
use crate::solver::{Convergence, Rows, Solution, Solver};
use crate::tuning::{Curve, Cut, CvResults, Folds, Judge, Lambda, Run, Search, Split, Tracer, Tuning};

pub(super) struct Study<'a> {
    pub data: &'a Dataset<'a>,
    pub coded: &'a Coded<'a>,
    pub response: &'a Response<'a>,
    pub tuning: &'a Tuning,
    pub convergence: Convergence,
    pub control: Control,
    /// Standardised on all rows.
    pub design: Design<'a>,
    pub splits: Vec<Split>,
    /// See [`Fit::terms`].
    pub terms: Vec<(usize, Option<usize>)>,
    scaling: Scaling,
    copies: Vec<(usize, usize)>,
    notices: Vec<Notice>,
}

/// Settings besides λ that one run of a search was made with.
pub(super) type Variant = Vec<(&'static str, f64)>;

/// The outcome of tuning.
pub(super) struct Choice<T> {
    pub run: Run<T>,
    pub variant: Variant,
    /// The chosen fit's place on the run's path.
    pub at: usize,
    pub solution: Solution,
    pub cv: CvResults,
    pub short: usize,
}

impl<'a> Study<'a> {
    /// `folds` is the method's own count. `has_variants` asks for folds at a fixed λ too.
    pub fn new(
        coded: &'a Coded<'a>,
        response: &'a Response<'a>,
        tuning: &'a Tuning,
        scaling: Scaling,
        (folds, has_variants): (usize, bool),
        control: &Control,
    ) -> Result<Self> {
        tuning.check()?;
        let data = coded.data;
        let control = control.parallel_if(data.rows() * coded.columns() > 1500);
        let design = coded.design(&data.weights, scaling, &control)?;
        let folds = match (&tuning.lam, &tuning.folds) {
            (Lambda::Fixed(_), _) if !has_variants => &Folds::None,
            (_, Folds::Auto) => &Folds::Count(folds),
            (_, folds) => folds,
        };
        let (mut splits, mut notice) = (Vec::new(), None);
        for repeat in 0..if matches!(folds, Folds::Count(_)) { tuning.repeats.unwrap_or(1) as u64 } else { 1 } {
            let drawn =
                folds.splits(&data.outcome, &data.weights, data.groups.as_deref(), tuning.seed ^ (repeat << 48))?;
            splits.extend(drawn.0);
            notice = drawn.1;
        }
        let convergence = Convergence { tol: tuning.tol.unwrap_or(1e-4), max_iter: tuning.max_iter.unwrap_or(1000) };
        let copies = design.copies(&data.weights);
        Ok(Self {
            data,
            coded,
            response,
            tuning,
            convergence,
            control,
            design,
            splits,
            terms: coded.sources.clone(),
            scaling,
            copies,
            notices: notice.into_iter().collect(),
        })
    }

    /// Sets the method's own tolerance along a path.
    pub fn default_tol(&mut self, tol: f64) {
        self.convergence.tol = self.tuning.tol.unwrap_or(tol);
    }

    /// A fold's fits only steer the choice, so they are rougher unless the user set a tolerance.
    pub fn convergence_for(&self, fold: Option<usize>) -> Convergence {
        let is_rough = fold.is_some() && self.tuning.tol.is_none();
        Convergence {
            tol: if is_rough { (4.0 * self.convergence.tol).max(2e-3) } else { self.convergence.tol },
            ..self.convergence
        }
    }

    pub fn is_path_only(&self) -> bool {
        self.tuning.folds == Folds::None && !matches!(self.tuning.lam, Lambda::Fixed(_))
    }

    /// The numeric columns of the table that repeat an earlier one.
    pub fn copied_columns(&self) -> impl Iterator<Item = usize> {
        let is_numeric = |term: usize| self.coded.sources[term].1.is_none();
        self.copies
            .iter()
            .filter(move |pair| is_numeric(pair.0) && is_numeric(pair.1))
            .map(|pair| self.coded.sources[pair.0].0)
    }

    /// The loss of the intercept and offset alone, which sets the null deviance.
    pub fn bare_loss(
        &self,
        design: &Design<'a>,
        weights: &[f64],
        offset: Option<Vec<f64>>,
        intercept: bool,
    ) -> Result<f64> {
        let shape = Shape::Separable(crate::penalty::Penalty::Lasso);
        let mut bare = Regulariser::new(shape, vec![f64::INFINITY; design.columns()], self.response.outputs());
        if !intercept || self.response.family == Family::Cox {
            bare.intercepts = 0..0;
        }
        let rows = Box::new(Rows::new(design.clone(), self.response.loss(weights), offset));
        Ok(Solver::start(rows, bare, self.convergence, &self.control)?.1.loss)
    }

    /// The design of the numbered fold, or of all rows.
    pub fn design_for(&self, weights: &[f64], fold: Option<usize>) -> Result<Design<'a>> {
        match fold {
            None => Ok(self.design.clone()),
            Some(_) => self.coded.design(weights, self.scaling, &self.control.parallel_if(false)),
        }
    }

    pub fn refuse_offsets(&self) -> Result<()> {
        crate::error::require(self.data.offsets.is_empty(), "offset", "left out with this method", "given")
    }

    /// Each coded column's penalty factor. Under a penalty without ridge, a copy of a column
    /// could only add an assay, so the dearer of the two is left out.
    pub fn factors(&self, given: &[f64], drop_copies: bool) -> Result<Vec<f64>> {
        let mut factors = self.coded.spread(&rescaled_factors(given, self.data.table.columns())?);
        for &(copy, first) in self.copies.iter().filter(|_| drop_copies) {
            let dearer = if factors[copy] < factors[first] { first } else { copy };
            factors[dearer] = f64::INFINITY;
        }
        Ok(factors)
    }

    /// The factors of `shrinkage`, for `penalty`.
    pub fn factors_for(&self, shrinkage: &Shrinkage, penalty: crate::penalty::Penalty) -> Result<Vec<f64>> {
        self.factors(&shrinkage.factors, penalty.l1_ratio() == 1.0 && shrinkage.standardize)
    }

    pub fn search<'s>(&'s self, judge: &'s Judge<'s>, grid: (usize, f64), patience: Option<usize>) -> Search<'s> {
        Search {
            tuning: self.tuning,
            judge,
            splits: &self.splits,
            weights: &self.data.weights,
            grid,
            patience,
            ends_grids: false,
            keeps_fold_paths: false,
            control: &self.control,
        }
    }

    /// Whether there are fewer rows than columns.
    pub fn is_wide(&self) -> bool {
        self.data.rows() < self.coded.columns()
    }

    /// Picks a cell among runs listed from the sparsest, by `errors` unless the user set a rule.
    pub fn choose<T: Tracer>(&self, runs: Vec<(Variant, Run<T>)>, errors: f64) -> Result<Choice<T>> {
        self.choose_by(runs, |curve| curve.select(self.tuning.select.unwrap_or(errors)))
    }

    pub fn choose_by<T: Tracer>(
        &self,
        mut runs: Vec<(Variant, Run<T>)>,
        rule: impl Fn(&Curve) -> Option<usize>,
    ) -> Result<Choice<T>> {
        let (mut cv, mut owners) = (CvResults::default(), Vec::new());
        let short = runs.iter().map(|run| run.1.short).sum();
        for (index, (variant, run)) in runs.iter_mut().enumerate() {
            let mut results = std::mem::take(&mut run.results);
            results.cells = variant.iter().map(|&(name, value)| (name, vec![value; run.path.len()])).collect();
            results.cells.push(("lam", run.path.iter().map(|fit| fit.lam).collect()));
            results.cells.push(("n_markers", run.path.iter().map(|fit| run.tracer.markers(fit) as f64).collect()));
            cv.append(results);
            owners.extend((0..run.path.len()).map(|at| (index, at)));
        }
        cv.chosen = match cv.curves.first() {
            None => runs[0].1.path.len() - 1,
            Some(curve) => rule(curve).ok_or_else(|| {
                Error::Unsupported(format!(
                    "{} is undefined on these folds at every lam. Use another scoring, or fewer folds",
                    curve.measure
                ))
            })?,
        };
        let (index, at) = owners[cv.chosen];
        let (variant, mut run) = runs.swap_remove(index);

        let solution = if self.is_path_only() { run.path[at].clone() } else { run.tracer.finish(&run.path[at])? };
        run.path[at] = solution.clone();
        Ok(Choice { run, variant, at, solution, cv, short })
    }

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

/// `shape` on each column of `design` that varies: per standard deviation, or else per unit.
pub(super) fn regulariser(
    design: &Design,
    shape: Shape,
    factors: &[f64],
    outputs: usize,
    standardize: bool,
) -> Regulariser {
    let factors =
        factors.iter().enumerate().map(|(j, &factor)| if design.factor(j) > 0.0 { factor } else { f64::INFINITY });
    let mut regulariser = Regulariser::new(shape, factors.collect(), outputs);
    if !standardize {
        regulariser.units = (0..design.columns()).map(|j| design.factor(j).max(f64::MIN_POSITIVE)).collect();
    }
    regulariser
}
