//! The penalised Youden index.

mod adjusted;
mod climber;
mod problem;
mod small;
mod smoothing;

use serde::{Deserialize, Serialize};

pub use adjusted::AdjustedCutoff;
use climber::Climber;
use problem::Problem;
pub use problem::{Initial, Optimiser};
pub use smoothing::{Smoothed, Smoothing};

use super::report::Rule;
use super::rotated::Rotated;
use super::study::{Choice, Study, Variant, regulariser, within_budget};
use super::{Cutoff, Fit, Method, Shrinkage};
use crate::control::Control;
use crate::data::{Budget, Coded, Coding, Dataset, Scaling, Transform, Transforms};
use crate::error::{Result, require, require_non_negative};
use crate::loss::{Family, Response, Ties};
use crate::numeric::order::distinct;
use crate::penalty::{Penalty, Shape};
use crate::tuning::{Cut, Judge, Lambda, Measure, Run, Search, Tracer, Tuning};

/// Maximises `J(β, c) − Σⱼ P(|βⱼ|)`, where `J` is the smoothed Youden index of calling a row a
/// case when `xᵀβ ≥ c`, on standardised columns.
///
/// By default five folds choose λ by the pooled held-out index.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Youden {
    /// The penalty.
    pub shrinkage: Shrinkage,
    /// How λ is chosen.
    pub tuning: Tuning,
    /// The index itself.
    pub smoothing: Smoothing,
    /// Columns that move the cut-off and are not markers.
    pub covariates: Vec<usize>,
    /// The covariates' own λ.
    pub tau: Lambda,
    /// Tries every pair of λ and τ, and not λ first and then τ.
    pub full_grid: bool,
    /// The optimiser.
    pub solver: Optimiser,
    /// Where the optimiser starts.
    pub start: Initial,
    /// Which columns enter as logarithms; by default, the markers that it makes less skewed.
    pub transform: Transforms,
    /// Whether a marker with wild values gets limits, which are part of the model.
    pub winsorize: bool,
    /// By default the fitted `c`, or for a lone marker its best empirical cut-off. Zero is held during the fit.
    pub cutoff: Option<Cutoff>,
}

impl Default for Youden {
    fn default() -> Self {
        let (shrinkage, tuning, smoothing, covariates, tau, solver, start) = Default::default();
        Self {
            shrinkage,
            tuning,
            smoothing,
            covariates,
            tau,
            full_grid: false,
            solver,
            start,
            transform: Transform::Auto.into(),
            winsorize: true,
            cutoff: None,
        }
    }
}

/// The length and depth of an automatic grid, which ends sooner once a bandwidth leaves its floor.
const GRID: (usize, f64) = (24, 0.01);
/// With more columns than rows, the deepest fits only overfit.
const WIDE_GRID: (usize, f64) = (18, 0.033);
/// The sparsest fit within this many standard errors of the best is chosen.
const SELECT: f64 = 0.25;

/// One fit's data and settings, from which each training part starts its climber.
struct Plan<'p, 'a> {
    settings: &'p Youden,
    study: &'p Study<'a>,
    is_case: Vec<bool>,
    is_covariate: Vec<bool>,
    budget: Budget,
}

impl<'a> Plan<'_, 'a> {
    /// Without `tau`, covariates share the markers' λ.
    fn problem(&self, penalty: Penalty, tau: Option<f64>, weights: &[f64], fold: Option<usize>) -> Result<Problem<'a>> {
        let Youden { shrinkage, smoothing, .. } = self.settings;
        let design = self.study.design_for(weights, fold)?;
        let factors = self.study.factors_for(shrinkage, penalty)?;
        let mut regulariser = regulariser(&design, Shape::Separable(penalty), &factors, 1, shrinkage.standardize);
        regulariser.intercepts = 0..usize::from(self.settings.cutoff != Some(Cutoff::Value(0.0)));
        if tau.is_some() {
            regulariser.own_levels =
                self.is_covariate.iter().map(|&is_covariate| tau.filter(|_| is_covariate)).collect();
        }
        Ok(Problem {
            start: self.settings.start.point(self.study, &design, &self.is_case, weights, 1.0)?,
            design,
            regulariser,
            penalty,
            is_case: self.is_case.clone(),
            weights: weights.to_vec(),
            smoothing: *smoothing,
            widths: smoothing.bandwidth.into(),
            offset: None,
            optimiser: self.settings.solver,
            budget: self.budget.clone(),
            convergence: self.study.convergence_for(fold),
            control: self.study.control.clone(),
        })
    }

    fn runs(
        &self,
        search: &Search,
        penalties: &[Penalty],
        taus: &[Option<f64>],
    ) -> Result<Vec<(Variant, Run<Rotated<Climber<'a>>>)>> {
        let mut runs = Vec::new();
        for (&penalty, &tau) in penalties.iter().flat_map(|penalty| taus.iter().map(move |tau| (penalty, tau))) {
            let start = |weights: &[f64], fold| {
                let mut problem = self.problem(penalty, tau, weights, fold)?;
                problem.regulariser = within_budget(problem.regulariser, &self.budget);
                if problem.start.is_some() {
                    return Climber::new(problem).map(Rotated::unrotated);
                }
                let (design, regulariser) = (problem.design.clone(), problem.regulariser.clone());
                Rotated::start(design, regulariser, weights, &problem.control, |design, regulariser| {
                    Climber::new(Problem { design, regulariser, ..problem.clone() })
                })
            };
            let variant = [("l1_ratio", penalty.l1_ratio())].into_iter().chain(tau.map(|tau| ("tau", tau))).collect();
            runs.push((variant, search.run(&start)?));
        }
        Ok(runs)
    }

    /// λ with the covariates treated as markers and then τ, or every pair.
    fn tune(&self, judge: &Judge, penalties: &[Penalty]) -> Result<Choice<Rotated<Climber<'a>>>> {
        let (Youden { tau, full_grid, tuning, .. }, study) = (self.settings, self.study);
        let is_plain = self.settings.smoothing.weight == 0.5;
        let search = study.search(judge, if study.is_wide() { WIDE_GRID } else { GRID }, Some(9).filter(|_| is_plain));

        let choose = |search: &Search, penalties: &[Penalty], taus: &[Option<f64>]| {
            study.choose(self.runs(search, penalties, taus)?, SELECT)
        };
        let first_tau = if let Lambda::Fixed(tau) = tau { Some(*tau) } else { None };
        if !self.is_covariate.contains(&true) {
            return choose(&search, penalties, &[None]);
        } else if first_tau.is_some() || study.splits.is_empty() {
            return choose(&search, penalties, &[first_tau]);
        }
        let by_lam = self.runs(&search, penalties, &[None])?;
        let tied = study.choose(by_lam, SELECT)?;
        let lam = tied.solution.lam;
        let taus: Vec<Option<f64>> = match tau {
            Lambda::Grid(taus) => distinct(taus.clone()).into_iter().rev().map(Some).collect(),
            _ => [16.0, 4.0, 2.0, 1.0, 0.5, 0.25, 0.0].map(|share| Some(share * lam)).to_vec(),
        };
        if *full_grid {
            return choose(&search, penalties, &taus);
        }
        let fixed = Tuning { lam: Lambda::Fixed(lam), ..tuning.clone() };
        choose(&Search { tuning: &fixed, ..search }, &[tied.run.tracer.tracer.penalty()], &taus)
    }

    /// The intercept becomes the cut-off.
    fn report<T: Tracer>(&self, choice: Choice<T>, rule: Rule) -> Result<Fit> {
        let smoothed_cutoff = -self.study.step(&choice.solution, 1).intercepts[0];
        let mut fit = self.study.linear_fit("youden", choice, rule, |_, solution, step| {
            step.objective = 1.0 - solution.objective;
            let fitted = -std::mem::take(&mut step.intercepts[0]);
            // One marker's direction is not fitted, so its own best cut-off is not flattered by it.
            if self.settings.cutoff.is_none() && step.coefficients.len() > 1 {
                step.cutoff = Some(fitted);
            }
        })?;
        fit.details.insert("smoothed_cutoff", vec![smoothed_cutoff]);
        Ok(fit)
    }
}

/// Refuses a τ that is negative or not finite.
fn check_taus(tau: &Lambda) -> Result<()> {
    match tau {
        Lambda::Auto => Ok(()),
        Lambda::Fixed(tau) => require_non_negative("tau", *tau),
        Lambda::Grid(taus) => {
            require(!taus.is_empty(), "tau", "one value or more", taus)?;
            taus.iter().try_for_each(|&tau| require_non_negative("tau", tau))
        }
    }
}

impl Method for Youden {
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        self.smoothing.check()?;
        check_taus(&self.tau)?;
        let coding = Coding {
            winsorize: self.winsorize,
            covariates: &self.covariates,
            ..self.shrinkage.coding(&self.transform)
        };
        let coded = Coded::new(data, &coding, control)?;
        let response = Response::new(&data.outcome, Some(Family::Binomial), Ties::Efron)?;
        let penalties = self.shrinkage.penalties()?;
        let rule = Rule { weight: self.smoothing.weight, ..Rule::new(self.cutoff, false)? };
        let scaling = if rule.cut == Cut::At(0.0) { Scaling::Uncentred } else { Scaling::Standard };
        let has_variants =
            penalties.len() > 1 || (!self.covariates.is_empty() && !matches!(self.tau, Lambda::Fixed(_)));
        let mut study = Study::new(&coded, &response, &self.tuning, scaling, (5, has_variants), control)?;
        study.refuse_offsets()?;
        study.default_tol(2e-3);
        let mut judge = Judge::new(&response, &data.weights, &self.tuning, Measure::SmoothedYouden, false)?;
        (judge.cut, judge.level) = (if self.cutoff.is_none() { Cut::At(0.0) } else { rule.cut }, self.smoothing.weight);
        judge.smoothing = Some(self.smoothing.bandwidth.least() * self.smoothing.kernel.sd() * 0.5);
        let plan = Plan {
            settings: self,
            study: &study,
            is_case: data.outcome.cases()?,
            is_covariate: coded.flags(&self.covariates)?,
            budget: study.budget.with_most(self.shrinkage.max_markers),
        };
        let factors = study.factors(&self.shrinkage.factors, false)?;
        plan.budget.require_room((0..factors.len()).filter(|&j| factors[j] == 0.0))?;
        match self.shrinkage.max_markers {
            Some(most) if self.tuning.lam == Lambda::Auto && !study.splits.is_empty() => {
                plan.report(small::tune(&plan, &judge, most.min(data.table.columns()))?, rule)
            }
            _ => plan.report(plan.tune(&judge, &penalties)?, rule),
        }
    }
}
