//! What every method does around its solver: standardise, cut folds, and choose.

use super::shrinkage::{Shrinkage, rescaled_factors};
use crate::control::Control;
use crate::data::{Budget, Coded, Dataset, Design, Scaling};
use crate::error::{Error, Notice, Result};
use crate::loss::{Family, Response};
use crate::penalty::{Regulariser, Shape};
use crate::solver::{Convergence, Rows, Solution, Solver};
use crate::tuning::{Curve, CvResults, Folds, Judge, Lambda, Run, Search, Split, Tracer, Tuning};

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
    /// Counts the markers of a solution.
    pub budget: Budget,
    scaling: Scaling,
    pub copies: Vec<(usize, usize)>,
    pub notices: Vec<Notice>,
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
        coded.require_resolved(&design)?;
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
            budget: coded.budget(),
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

    pub fn markers(&self, tracer: &impl Tracer, solution: &Solution) -> usize {
        self.budget.count(solution.support(tracer.design().columns(), tracer.outputs()))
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
            results
                .cells
                .push(("n_markers", run.path.iter().map(|fit| self.markers(&run.tracer, fit) as f64).collect()));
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
}

/// Under a cap, a categorical marker's levels enter and leave together.
pub(super) fn within_budget(regulariser: Regulariser, budget: &Budget) -> Regulariser {
    if budget.most.is_none() {
        return regulariser;
    }
    regulariser.grouped(|column, other| budget.is_one_marker(column, other))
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
