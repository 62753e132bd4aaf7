//! What every method does before its solver: standardise, and cut folds.

use super::shrinkage::{Shrinkage, rescaled_factors};
use crate::control::Control;
use crate::data::{AtHorizon, Budget, Coded, Dataset, Design, Outcome, Scaling};
use crate::error::{Error, Notice, Result, require};
use crate::loss::{Family, Response};
use crate::memory::claim;
use crate::penalty::{Penalty, Regulariser, Shape};
use crate::resampling::{Folds, Population, Split};
use crate::scoring::{Measure, Scorer, Scoring};
use crate::solver::{Convergence, Rows, Solution, Solver};
use crate::tuning::{Fitter, Grid, Lambda, PathSearch, Search, Tuning};

/// A table of fewer cells is fitted before a second thread could start.
const LEAST_PARALLEL_CELLS: usize = 1500;
/// Dealing the usual number of folds takes about this many vectors of the rows.
const DEALING_VECTORS: usize = 24;
const DEFAULT_MAX_ITER: usize = 1000;
/// A fold's fits only steer the choice, so their tolerance is this many times looser, and at least that.
const FOLD_TOL_RATIO: f64 = 4.0;
const LEAST_FOLD_TOL: f64 = 2e-3;

/// What a method wants wherever the user's tuning is silent.
pub(super) struct Defaults {
    pub scaling: Scaling,
    pub folds: usize,
    /// The tolerance along a path.
    pub tol: f64,
    /// Whether anything besides λ is tuned, so that a fixed λ needs folds too.
    pub has_variants: bool,
}

/// The weights that each part is fitted with, where those are not simply its rows' own.
pub(super) struct Reweighted {
    pub all: Vec<f64>,
    pub by_fold: Vec<Vec<f64>>,
}

impl Defaults {
    /// The folds, and a notice if there are fewer than were asked.
    pub fn splits(&self, tuning: &Tuning, data: &Dataset) -> Result<(Vec<Split>, Option<Notice>)> {
        tuning.check()?;
        let wants_risks = data.outcome.is_binary() && tuning.folds != Folds::Auto;
        let needs_margins = tuning.floors.is_set() || wants_risks;
        let folds = match (&tuning.lam, &tuning.folds) {
            (Lambda::Fixed(_), _) if !self.has_variants && !needs_margins => &Folds::None,
            (_, Folds::Auto) => &Folds::Count(self.folds),
            (_, folds) => folds,
        };
        let repeats = tuning.repeats.unwrap_or(1);
        let _room = claim(DEALING_VECTORS * data.rows())?;
        folds.repeated_splits(Population::of(data), repeats, tuning.seed)
    }
}

pub(super) struct FitContext<'a> {
    pub data: &'a Dataset<'a>,
    pub coded: &'a Coded<'a>,
    pub response: &'a Response<'a>,
    pub tuning: &'a Tuning,
    pub convergence: Convergence,
    pub control: Control,
    /// Standardised on all rows.
    pub design: Design<'a>,
    pub splits: Vec<Split>,
    /// See [`Fit::terms`](crate::Fit::terms).
    pub terms: Vec<(usize, Option<usize>)>,
    /// Counts the markers of a solution.
    pub budget: Budget,
    scaling: Scaling,
    /// Each coded column that repeats an earlier one, with that one.
    pub copies: Vec<(usize, usize)>,
    pub notices: Vec<Notice>,
    pub reweighted: Option<Reweighted>,
    /// For a Cox model with a horizon: the classes there, also as an outcome.
    pub at_horizon: Option<(AtHorizon, Outcome)>,
}

impl<'a> FitContext<'a> {
    pub fn new(
        coded: &'a Coded<'a>,
        response: &'a Response<'a>,
        tuning: &'a Tuning,
        defaults: Defaults,
        control: &Control,
    ) -> Result<Self> {
        tuning.check()?;
        let data = coded.data;
        let mut at_horizon = None;
        if let Some(survival) = response
            .survival
            .as_ref()
            .filter(|own| own.horizon.is_some())
        {
            let classes = survival.at_horizon(&data.weights)?;
            let outcome = classes.outcome();
            at_horizon = Some((classes, outcome));
        }
        if tuning.floors.is_set() {
            if response.family != Family::Binomial && at_horizon.is_none() {
                return Err(Error::FloorWithoutCutoff);
            }
            let strata = data.follow_up.strata.as_ref().map(|strata| &strata.name);
            require(
                strata.is_none(),
                "strata",
                "left out with min_specificity or min_sensitivity",
                format_args!("given"),
            )?;
        }
        let control = control.parallel_if(data.rows() * coded.columns() > LEAST_PARALLEL_CELLS);
        let design = coded.design(&data.weights, defaults.scaling, &control)?;
        coded.require_resolved(&design)?;
        let (splits, notice) = defaults.splits(tuning, data)?;
        let convergence = Convergence {
            tol: tuning.tol.unwrap_or(defaults.tol),
            max_iter: tuning.max_iter.unwrap_or(DEFAULT_MAX_ITER),
        };
        Ok(Self {
            data,
            coded,
            response,
            tuning,
            convergence,
            control,
            copies: design.copies(&data.weights),
            design,
            splits,
            terms: coded.sources.clone(),
            budget: coded.budget(),
            scaling: defaults.scaling,
            notices: notice.into_iter().collect(),
            reweighted: None,
            at_horizon,
        })
    }

    /// That of the numbered fold, or of all rows.
    pub fn convergence_for(&self, fold: Option<usize>) -> Convergence {
        let mut convergence = self.convergence;
        if fold.is_some() && self.tuning.tol.is_none() {
            convergence.tol = (FOLD_TOL_RATIO * convergence.tol).max(LEAST_FOLD_TOL);
        }
        convergence
    }

    /// The design of the numbered fold, or of all rows.
    pub fn design_for(&self, weights: &[f64], fold: Option<usize>) -> Result<Design<'a>> {
        match fold {
            None => Ok(self.design.clone()),
            Some(_) => self
                .coded
                .design(weights, self.scaling, &self.control.parallel_if(false)),
        }
    }

    /// The rows that a rule calls, unless the model makes no call between two classes.
    pub fn cases_and_controls(&self) -> Option<Population<'_>> {
        let all = Population::of(self.data);
        match &self.at_horizon {
            Some((classes, outcome)) => Some(all.with_outcome(outcome, &classes.weights)),
            None => (self.response.family == Family::Binomial).then_some(all),
        }
    }

    /// The weights that all rows are fitted with.
    pub fn fitting_weights(&self) -> &[f64] {
        self.reweighted
            .as_ref()
            .map_or(&self.data.weights, |own| &own.all)
    }

    /// The weights of all rows, and then those of each fold's training rows.
    pub fn weights_by_part(&self) -> Vec<Vec<f64>> {
        [vec![self.fitting_weights().to_vec()], self.fold_weights()].concat()
    }

    /// The weights that each fold is fitted with.
    pub fn fold_weights(&self) -> Vec<Vec<f64>> {
        match &self.reweighted {
            Some(own) => own.by_fold.clone(),
            None => self
                .splits
                .iter()
                .map(|split| split.training_weights(&self.data.weights))
                .collect(),
        }
    }

    pub fn is_path_only(&self) -> bool {
        self.tuning.folds == Folds::None && !matches!(self.tuning.lam, Lambda::Fixed(_))
    }

    /// Whether there are fewer rows than columns.
    pub fn is_wide(&self) -> bool {
        self.data.rows() < self.coded.columns()
    }

    /// The numeric columns of the table that repeat an earlier one.
    pub fn copied_columns(&self) -> impl Iterator<Item = usize> {
        self.copies.iter().filter_map(|&(copy, first)| {
            match (self.coded.sources[copy], self.coded.sources[first]) {
                ((column, None), (_, None)) => Some(column),
                _ => None,
            }
        })
    }

    /// The loss of the intercept and offset alone, which sets the null deviance.
    pub fn null_loss(
        &self,
        design: &Design<'a>,
        weights: &[f64],
        offset: Option<Vec<f64>>,
        intercept: bool,
    ) -> Result<f64> {
        let excluded = vec![f64::INFINITY; design.columns()];
        let mut bare = Regulariser::new(
            Shape::Separable(Penalty::Lasso),
            excluded,
            self.response.outputs(),
        );
        if !intercept || self.response.family.ignores_constants() {
            bare.intercepts = 0..0;
        }
        let rows = Box::new(Rows::new(
            design.clone(),
            self.response.loss(weights),
            offset,
        ));
        let (_, null) = Solver::start(rows, bare, None, self.convergence, &self.control)?;
        Ok(null.loss)
    }

    pub fn refuse_offsets(&self) -> Result<()> {
        require(
            self.data.offsets.is_empty(),
            "offset",
            "left out with this method",
            format_args!("given"),
        )
    }

    /// Each coded column's penalty factor. Under a penalty without ridge, a copy of a column
    /// could only add an assay, so with `drop_copies` the dearer of the two is left out.
    pub fn factors(&self, given: &[f64], drop_copies: bool) -> Result<Vec<f64>> {
        let mut factors = self
            .coded
            .spread(&rescaled_factors(given, self.data.table.columns())?);
        if drop_copies {
            for &(copy, first) in &self.copies {
                let dearer = if factors[copy] < factors[first] {
                    first
                } else {
                    copy
                };
                factors[dearer] = f64::INFINITY;
            }
        }
        Ok(factors)
    }

    /// The factors of `shrinkage`, for `penalty`.
    pub fn factors_for(&self, shrinkage: &Shrinkage, penalty: Penalty) -> Result<Vec<f64>> {
        self.factors(
            &shrinkage.factors,
            penalty.l1_ratio() == 1.0 && shrinkage.standardize,
        )
    }

    /// The measures that the user asked for, as `scorer` takes them on all rows.
    pub fn scoring<'s>(&'s self, scorer: &'s dyn Scorer) -> Result<Scoring<'s>> {
        self.scoring_on(scorer, self.fitting_weights())
    }

    pub fn scoring_on<'s>(
        &'s self,
        scorer: &'s dyn Scorer,
        weights: &'s [f64],
    ) -> Result<Scoring<'s>> {
        let mut scoring = Scoring::new(scorer, self.response, weights, &self.tuning.scoring)?;
        scoring.train_scores = self.tuning.train_scores;
        scoring.keep_predictions = self.tuning.keep_predictions;
        // A likelihood gives its own risks.
        if self.tuning.floors.is_set() || !scorer.defines(Measure::Deviance) {
            scoring.margin_rows = self.cases_and_controls();
        }
        Ok(scoring)
    }

    pub fn search<'s>(&'s self, scoring: &'s Scoring<'s>) -> Search<'s> {
        Search {
            scoring,
            splits: &self.splits,
            weights: self.fitting_weights(),
            fold_weights: self.reweighted.as_ref().map(|own| own.by_fold.as_slice()),
            patience: None,
            pairs_folds: false,
            keeps_fold_fits: false,
            control: &self.control,
        }
    }

    pub fn path_search<'s>(
        &'s self,
        scoring: &'s Scoring<'s>,
        grid: Grid,
        patience: Option<usize>,
    ) -> PathSearch<'s> {
        let search = Search {
            patience,
            ..self.search(scoring)
        };
        PathSearch {
            search,
            tuning: self.tuning,
            grid,
            owns_listed_grid: false,
        }
    }

    pub fn markers(&self, fitter: &impl Fitter, solution: &Solution) -> usize {
        self.budget
            .count(solution.support(fitter.design().columns(), fitter.outputs()))
    }
}

/// The position of the numbered fold, or of all rows, in [`FitContext::weights_by_part`].
pub(super) fn part_of(fold: Option<usize>) -> usize {
    fold.map_or(0, |fold| fold + 1)
}
