//! The relaxed fit (Hastie, Tibshirani and Tibshirani 2020): the penalty only selects, and a share of its shrinkage is undone.

use std::collections::BTreeMap;
use std::ops::Range;

use super::path::{GlmPath, Paths};
use crate::data::Design;
use crate::error::Result;
use crate::fit::choice::Variant;
use crate::fit::context::FitContext;
use crate::fit::details::Details;
use crate::fit::report::Rule;
use crate::fit::result::Fit;
use crate::fit::shrinkage::regulariser;
use crate::loss::Family;
use crate::numeric::vector::gather;
use crate::penalty::{Penalty, Shape};
use crate::scoring::Scoring;
use crate::solver::{Rows, Solution, Solver};
use crate::tuning::{Candidates, Fitter, PathFitter, Strengths};

/// It picks one of the equal fits of copied columns, or of several classes, and changes no other.
const LEAST_RIDGE: f64 = 1e-10;
/// An unpenalised fit that explains this share of the deviance is on its way to infinity.
const SEPARATED: f64 = 0.999;
/// As in glmnet, a fit is relaxed only if it has this many more rows than columns.
const SPARE_ROWS: usize = 3;

/// A path, with the unpenalised fit of each of its sets of columns.
struct RelaxedPath<'a> {
    paths: &'a Paths<'a>,
    penalised: GlmPath<'a>,
    weights: Vec<f64>,
    fold: Option<usize>,
    fits: Vec<Solution>,
    /// The last set of columns, and its unpenalised fit.
    free: Option<(Vec<usize>, Solution)>,
    /// Whether an unpenalised fit has had no finite best, as all later ones would.
    is_saturated: bool,
    /// The chosen γ, once there is one.
    gamma: f64,
}

/// Each γ at each λ.
struct Blends<'b> {
    strengths: Strengths<'b>,
    gammas: &'b [f64],
}

impl<'a> Candidates<RelaxedPath<'a>> for Blends<'_> {
    fn count(&self) -> usize {
        self.strengths.lams.len() * self.gammas.len()
    }

    fn variants(&self) -> usize {
        self.gammas.len()
    }

    fn fit(
        &self,
        path: &mut RelaxedPath<'a>,
        fits: &mut Vec<Solution>,
        which: Range<usize>,
    ) -> Result<()> {
        let lams = which.start / self.gammas.len()..which.end / self.gammas.len();
        self.strengths
            .fit(&mut path.penalised, &mut path.fits, lams.clone())?;
        for at in lams.start..path.fits.len() {
            let penalised = path.fits[at].clone();
            let free = path.unpenalised(&penalised, false)?;
            fits.extend(
                self.gammas
                    .iter()
                    .map(|&gamma| blend(&penalised, &free, gamma)),
            );
        }
        Ok(())
    }
}

impl<'a> RelaxedPath<'a> {
    fn new(
        paths: &'a Paths<'a>,
        penalised: GlmPath<'a>,
        weights: &[f64],
        fold: Option<usize>,
    ) -> Self {
        Self {
            paths,
            penalised,
            weights: weights.to_vec(),
            fold,
            fits: Vec::new(),
            free: None,
            is_saturated: false,
            gamma: 1.0,
        }
    }

    /// The same columns without a penalty; or where that has no finite best, the fit as it is.
    fn unpenalised(&mut self, penalised: &Solution, is_tight: bool) -> Result<Solution> {
        let design = self.penalised.design();
        let columns = penalised.support(design.columns(), self.outputs());
        let rows = self.weights.iter().filter(|&&weight| weight > 0.0).count();
        if let Some((_, free)) = self
            .free
            .as_ref()
            .filter(|(own, _)| *own == columns && !is_tight)
        {
            return Ok(free.clone());
        }
        if columns.is_empty()
            || columns.len() + SPARE_ROWS > rows
            || (self.is_saturated && !is_tight)
        {
            return Ok(penalised.clone());
        }
        let start = self
            .free
            .as_ref()
            .filter(|_| !is_tight)
            .map_or(penalised, |(_, free)| free);
        let free = self
            .paths
            .refit(design, &columns, start, &self.weights, self.fold, is_tight)?;
        self.is_saturated = free.is_none();
        self.free = free.clone().map(|free| (columns, free));
        Ok(free.unwrap_or_else(|| penalised.clone()))
    }
}

impl Fitter for RelaxedPath<'_> {
    fn design(&self) -> &Design<'_> {
        self.penalised.design()
    }

    fn outputs(&self) -> usize {
        self.penalised.outputs()
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        let own = self
            .fits
            .iter()
            .find(|fit| fit.lam == rough.lam)
            .unwrap_or(rough)
            .clone();
        let penalised = self.penalised.finish(&own)?;
        let free = self.unpenalised(&penalised, true)?;
        Ok(blend(&penalised, &free, self.gamma))
    }

    fn assemble(&self, rows: &[usize], eta: Vec<f64>) -> Vec<f64> {
        self.penalised.assemble(rows, eta)
    }
}

/// Its loss is still that of the penalised fit.
fn blend(penalised: &Solution, free: &Solution, gamma: f64) -> Solution {
    let mut terms = BTreeMap::new();
    for (fit, share) in [(penalised, gamma), (free, 1.0 - gamma)] {
        for &(id, value) in fit.terms.iter().filter(|_| share > 0.0) {
            *terms.entry(id).or_insert(0.0) += share * value;
        }
    }
    let is_free_short = gamma < 1.0 && free.evidence.stop.is_short();
    Solution {
        terms: terms.into_iter().collect(),
        evidence: if is_free_short {
            free.evidence
        } else {
            penalised.evidence
        },
        ..*penalised
    }
}

impl<'a> Paths<'a> {
    /// Every pair of λ and γ is a candidate. The path that is kept is that of the chosen γ.
    pub fn fit_relaxed(
        &'a self,
        penalties: &[Penalty],
        scoring: &Scoring,
        rule: Rule,
    ) -> Result<Fit> {
        let context = self.context;
        let gammas = self.settings.gammas()?;
        let mut runs = Vec::new();
        for &penalty in penalties {
            let factors = self.factors(penalty)?;
            let start = |weights: &[f64], fold| {
                let penalised = self.path_on(penalty, &factors, weights, fold)?;
                Ok(RelaxedPath::new(self, penalised, weights, fold))
            };
            let blends = |strengths| Blends {
                strengths,
                gammas: &gammas,
            };
            let search = self.search(scoring);
            runs.push((
                Variant::from(penalty),
                search.run_over(&start, |path| path.penalised.lam_max(), blends)?,
            ));
        }
        let mut choice = context.pick(runs, |curve| {
            curve.select(context.tuning.select.unwrap_or(0.0))
        })?;
        let cells = choice.cv.cells[0].1.len();
        choice.cv.cells.insert(
            0,
            (
                "gamma",
                gammas.iter().copied().cycle().take(cells).collect(),
            ),
        );
        let place = choice.at % gammas.len();
        choice.run.fitter.gamma = gammas[place];
        choice.run.path = choice
            .run
            .path
            .drain(place..)
            .step_by(gammas.len())
            .collect();
        choice.at /= gammas.len();
        let loss = context.response.loss(&context.data.weights);
        let rows: Vec<usize> = (0..context.data.rows()).collect();
        let fit = context.linear_fit(
            "glm",
            context.finish(choice)?,
            rule,
            |path, solution, step| {
                let eta = path.assemble(&rows, solution.predictors(path.design(), path.outputs()));
                let mut blend = solution.clone();
                blend.replace_loss(loss.evaluate(&eta, &mut vec![0.0; eta.len()]));
                step.objective = blend.loss;
                self.complete(&path.penalised.fitter, &blend, step)
            },
        )?;
        Ok(Fit {
            details: Details::Relaxed {
                gamma: gammas[place],
            },
            ..fit
        })
    }

    /// The fit of these columns alone without a penalty, from `start`, unless it has no finite best.
    fn refit(
        &self,
        design: &Design,
        columns: &[usize],
        start: &Solution,
        weights: &[f64],
        fold: Option<usize>,
        is_tight: bool,
    ) -> Result<Option<Solution>> {
        let FitContext {
            response, control, ..
        } = self.context;
        let outputs = response.outputs();
        let own = design.of_columns(columns)?;
        let ridge = Shape::Separable(Penalty::ElasticNet { l1_ratio: 0.0 });
        let mut regulariser = regulariser(&own, ridge, &vec![1.0; columns.len()], outputs, true);
        if !self.settings.intercept || response.family.ignores_constants() {
            regulariser.intercepts = 0..0;
        }
        if !self.limits.is_empty() {
            regulariser.limits = gather(&self.standardised_limits(design), columns);
        }
        let rows = Rows::new(
            own,
            response.loss(weights),
            self.offset.map(<[f64]>::to_vec),
        );
        let (mut solver, null) = Solver::start(
            Box::new(rows),
            regulariser,
            None,
            self.context.convergence_for(fold),
            control,
        )?;
        let origins = [columns, &[design.columns()]].concat();
        let renumbered = |&(id, value): &(usize, f64)| {
            Some((
                origins.binary_search(&(id / outputs)).ok()? * outputs + id % outputs,
                value,
            ))
        };
        solver.move_to(
            &start
                .terms
                .iter()
                .filter_map(renumbered)
                .collect::<Vec<_>>(),
        );
        let mut fit = solver.solve(LEAST_RIDGE)?;
        let explained = (null.loss - fit.loss) / (null.loss - solver.saturated_loss());
        if response.family != Family::Gaussian && explained > SEPARATED {
            return Ok(None);
        }
        if is_tight {
            fit = solver.polish(&fit)?;
        }
        fit.terms
            .iter_mut()
            .for_each(|(id, _)| *id = origins[*id / outputs] * outputs + *id % outputs);
        Ok(Some(fit))
    }
}
