//! The published estimator: the index less a penalty, tuned along λ and then τ.

use super::path::YoudenPath;
use super::problem::Problem;
use super::settings::Youden;
use crate::data::Budget;
use crate::error::Result;
use crate::fit::choice::{Choice, Variant};
use crate::fit::context::FitContext;
use crate::fit::rotated::Rotated;
use crate::fit::shrinkage::{regulariser, within_budget};
use crate::numeric::order::distinct;
use crate::penalty::{Penalty, Shape};
use crate::scoring::Scoring;
use crate::tuning::{Grid, Lambda, PathSearch, Tuning};

/// An automatic grid ends sooner once a bandwidth leaves its floor.
const GRID: Grid = Grid {
    length: 24,
    depth: 0.01,
};
/// With more columns than rows, the deepest fits only overfit.
const WIDE_GRID: Grid = Grid {
    length: 18,
    depth: 0.033,
};
/// The held-out index is noisy, so a search goes on for half a grid past its best.
const PATIENCE: usize = 9;
/// The sparsest fit within this many standard errors of the best is chosen. A whole one costs accuracy.
const SELECT: f64 = 0.25;
/// The values of τ, as multiples of λ: from no covariate at all, to unpenalised ones.
const TAU_MULTIPLES: [f64; 7] = [16.0, 4.0, 2.0, 1.0, 0.5, 0.25, 0.0];

type PathChoice<'a> = Choice<Rotated<YoudenPath<'a>>>;

/// One fit's data and settings, from which each set of training rows starts its path.
pub(super) struct Paths<'p, 'a> {
    pub settings: &'p Youden,
    pub context: &'p FitContext<'a>,
    pub is_covariate: Vec<bool>,
    pub budget: Budget,
}

impl<'a> Paths<'_, 'a> {
    /// Without `tau`, covariates share the markers' λ.
    pub fn problem(
        &self,
        penalty: Penalty,
        tau: Option<f64>,
        weights: &[f64],
        fold: Option<usize>,
    ) -> Result<Problem<'a>> {
        let Self {
            settings, context, ..
        } = self;
        let design = context.design_for(weights, fold)?;
        // A copy of a column may have another sign.
        let factors = if settings.signs.is_empty() {
            context.factors_for(&settings.shrinkage, penalty)?
        } else {
            context.factors(&settings.shrinkage.factors, false)?
        };
        let mut regulariser = regulariser(
            &design,
            Shape::Separable(penalty),
            &factors,
            1,
            settings.shrinkage.standardize,
        );
        regulariser.intercepts = 0..usize::from(settings.has_intercept());
        regulariser.limits = settings.limits(context.coded)?;
        if tau.is_some() {
            let own_level = |&is_covariate: &bool| if is_covariate { tau } else { None };
            regulariser.own_levels = self.is_covariate.iter().map(own_level).collect();
        }
        let is_case = context.data.outcome.cases()?;
        Ok(Problem {
            start: settings.start.point(&design, &is_case, weights, 1.0)?,
            design,
            regulariser,
            penalty,
            is_case,
            weights: weights.to_vec(),
            smoothing: settings.smoothing,
            widths: settings.smoothing.bandwidth.into(),
            offset: None,
            optimiser: settings.solver,
            budget: self.budget.clone(),
            convergence: context.convergence_for(fold),
            control: context.control.clone(),
        })
    }

    fn start(
        &self,
        penalty: Penalty,
        tau: Option<f64>,
        weights: &[f64],
        fold: Option<usize>,
    ) -> Result<Rotated<YoudenPath<'a>>> {
        let mut problem = self.problem(penalty, tau, weights, fold)?;
        problem.regulariser = within_budget(problem.regulariser, &self.budget);
        if problem.start.is_some() {
            return YoudenPath::new(problem).map(Rotated::unrotated);
        }
        let start = |design, regulariser| {
            YoudenPath::new(Problem {
                design,
                regulariser,
                ..problem.clone()
            })
        };
        Rotated::start(
            problem.design.clone(),
            problem.regulariser.clone(),
            weights,
            &problem.control,
            start,
        )
    }

    fn choose(
        &self,
        search: &PathSearch,
        penalties: &[Penalty],
        taus: &[Option<f64>],
    ) -> Result<PathChoice<'a>> {
        let mut runs = Vec::new();
        for &penalty in penalties {
            for &tau in taus {
                let run = search.run(&|weights, fold| self.start(penalty, tau, weights, fold))?;
                runs.push((
                    Variant {
                        tau,
                        ..Variant::from(penalty)
                    },
                    run,
                ));
            }
        }
        self.context.choose(runs, SELECT)
    }

    /// λ with the covariates treated as markers and then τ, or every pair.
    pub fn tune(&self, scoring: &Scoring, penalties: &[Penalty]) -> Result<PathChoice<'a>> {
        let Self {
            settings, context, ..
        } = self;
        // At unequal weights, later fits improve earlier ones, so the whole grid is fitted at once.
        let patience = (settings.smoothing.weight == 0.5).then_some(PATIENCE);
        let search = context.path_search(
            scoring,
            if context.is_wide() { WIDE_GRID } else { GRID },
            patience,
        );
        if !self.is_covariate.contains(&true) {
            return self.choose(&search, penalties, &[None]);
        }
        if settings.fixed_tau().is_some() || context.splits.is_empty() {
            return self.choose(&search, penalties, &[settings.fixed_tau()]);
        }
        let tied = self.choose(&search, penalties, &[None])?;
        let lam = tied.solution.lam;
        let taus: Vec<Option<f64>> = match &settings.tau {
            Lambda::Grid(taus) => distinct(taus.clone()).into_iter().rev().map(Some).collect(),
            _ => TAU_MULTIPLES.map(|multiple| Some(multiple * lam)).to_vec(),
        };
        if settings.full_grid {
            return self.choose(&search, penalties, &taus);
        }
        let fixed = Tuning::fixed(lam);
        self.choose(
            &PathSearch {
                tuning: &fixed,
                ..search
            },
            &[tied.run.fitter.fitter.penalty()],
            &taus,
        )
    }
}
