//! The subset search: panels of each size under a ridge that a formula sets.
//!
//! A choice among many cells by a few small folds is mostly noise. So the heavy ridge and the
//! largest panel stand, unless the folds clearly prefer the light ridge or a smaller panel.

mod curvature;
mod forward;
mod pool;
pub(super) mod screening;
pub(super) mod untuned;

use std::ops::Range;

pub(super) use self::forward::Forward;
pub(super) use self::pool::{Constants, Route};
use super::choice::{Choice, Variant};
use super::context::FitContext;
use super::shrinkage::Shrinkage;
use crate::data::Design;
use crate::error::{Error, Result, require};
use crate::numeric::vector::{add_scaled, gather, norm, sum};
use crate::penalty::Penalty;
use crate::resampling::Folds;
use crate::scoring::{Curve, Scoring};
use crate::solver::Solution;
use crate::tuning::{Candidates, Fitter, Lambda, Tuning};

/// The largest panel when there is no cap. A limit of 30 did no better on real tables.
pub(super) const LARGEST: usize = 24;
/// By how many paired standard errors the light ridge must win.
const LIGHTER_BY: f64 = 2.0;
/// By how many a smaller panel must beat the user's cap, and the largest when there is none.
const UNDER_CAP_BY: f64 = 3.0;
const SMALLER_BY: f64 = 1.0;

/// The panels of one set of training rows: by rising size under the heavy ridge, then the light one.
pub(super) struct Panels<'a> {
    forward: &'a Forward<'a>,
    outputs: usize,
    fits: Vec<Solution>,
}

/// Each size up to this, under each ridge.
struct Sizes(usize);

impl Candidates<Panels<'_>> for Sizes {
    fn count(&self) -> usize {
        2 * self.0
    }

    fn fit(
        &self,
        panels: &mut Panels,
        fits: &mut Vec<Solution>,
        which: Range<usize>,
    ) -> Result<()> {
        fits.extend_from_slice(&panels.fits[which]);
        Ok(())
    }
}

impl Fitter for Panels<'_> {
    fn design(&self) -> &Design<'_> {
        self.forward.design
    }

    fn outputs(&self) -> usize {
        self.outputs
    }

    fn finish(&mut self, fit: &Solution) -> Result<Solution> {
        Ok(fit.clone())
    }

    fn assemble(&self, rows: &[usize], mut eta: Vec<f64>) -> Vec<f64> {
        if let Some(offset) = self.forward.constants.offset {
            let runs = offset.chunks(self.forward.design.rows());
            let own: Vec<f64> = runs.flat_map(|run| gather(run, rows)).collect();
            add_scaled(&mut eta, 1.0, &own);
        }
        eta
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ridge {
    Heavy,
    Light,
}

/// What a method is asked for on one set of training rows.
pub(super) struct Request<'r> {
    pub weights: &'r [f64],
    pub fold: Option<usize>,
    pub most: usize,
    pub ridges: &'r [Ridge],
    /// The size that the folds chose, once they have.
    pub chosen: Option<usize>,
    /// The log of the number of markers, which is how the best of many noise markers grows.
    pub log_markers: f64,
    counts_copies: bool,
}

impl Request<'_> {
    /// How many rows these weights are worth. Whole numbers count copies; others give Kish's effective number.
    pub fn rows_in(&self, weights: &[f64]) -> f64 {
        let total = sum(weights);
        if self.counts_copies {
            total
        } else {
            (total / norm(weights)).powi(2)
        }
    }
}

fn counts_copies(weights: &[f64]) -> bool {
    weights.iter().all(|weight| weight.fract() == 0.0)
}

/// Whether the subset search runs. Unless that was set, the method must prefer it.
pub(super) fn is_wanted(
    shrinkage: &Shrinkage,
    tuning: &Tuning,
    is_preferred: bool,
) -> Result<bool> {
    let is_tuned = tuning.lam == Lambda::Auto;
    if let Some(subset) = shrinkage.subset {
        require(
            is_tuned || !subset,
            "lam",
            "left out of the subset search",
            &tuning.lam,
        )?;
        return Ok(subset);
    }
    let is_plain = shrinkage.penalty == Penalty::Lasso
        && shrinkage.l1_ratios.is_empty()
        && shrinkage.standardize;
    let has_grid = tuning.n_lam.is_some() || tuning.lam_min_ratio.is_some();
    Ok(is_preferred && is_plain && is_tuned && !has_grid && tuning.folds != Folds::None)
}

/// Chooses a ridge and a size. `propose` gives the panels by rising size under each ridge that is asked.
pub(super) fn tune<'a>(
    context: &FitContext,
    forward: &'a Forward<'a>,
    scoring: &Scoring,
    passed_over: usize,
    propose: impl Fn(&Request) -> Result<Vec<Solution>> + Sync,
) -> Result<Choice<Panels<'a>>> {
    let free = forward.free() + passed_over;
    let forced = forward.forced();
    let most = forward
        .budget
        .most
        .unwrap_or(forced + LARGEST)
        .min(forced + free)
        .max(1);
    let counts_copies = counts_copies(context.fitting_weights());
    let least = forced.clamp(1, most);
    let log_markers = (free.max(2) as f64).ln();
    let request = |weights, fold| Request {
        weights,
        fold,
        most,
        ridges: &[Ridge::Heavy, Ridge::Light],
        chosen: None,
        log_markers,
        counts_copies,
    };
    let panels = |fits| Panels {
        forward,
        outputs: context.response.outputs(),
        fits,
    };
    let start = |weights: &[f64], fold| {
        Ok(panels(propose(&Request {
            weights,
            ..request(&[], fold)
        })?))
    };
    // All rows are fitted last, under the one ridge that the folds prefer.
    let unfitted = panels(vec![Solution::default(); 2 * most]);
    let mut run = context
        .search(scoring)
        .run(unfitted, &Sizes(most), &start)?;

    // The ridges differ most among the larger panels.
    let larger = |first: usize| first + most / 2..first + most;
    let prefers_light = |curve: &Curve| curve.wins(larger(most), larger(0), LIGHTER_BY);
    let is_light = run.results.curves.first().is_some_and(prefers_light);
    let first = if is_light { most } else { 0 };
    let cells: Vec<usize> = (first + least - 1..first + most).collect();
    let last = cells.len() - 1;
    run.results.keep(&cells);
    run.is_exhausted = false;

    let smaller_by = if forward.budget.most.is_some() {
        UNDER_CAP_BY
    } else {
        SMALLER_BY
    };
    let size = |curve: &Curve| {
        if let Some(errors) = context.tuning.select {
            return curve.select(errors);
        }
        let best = curve.select(0.0)?;
        let is_clear = curve.wins(best..best + 1, last..last + 1, smaller_by);
        Some(if is_clear { best } else { last })
    };
    let at = match run.results.curves.first() {
        Some(curve) => {
            size(curve).ok_or_else(|| Error::UndefinedMeasure(curve.measure.to_string()))?
        }
        None => last,
    };
    let fits = propose(&Request {
        ridges: &[if is_light { Ridge::Light } else { Ridge::Heavy }],
        chosen: Some(least + at),
        ..request(context.fitting_weights(), None)
    })?;
    run.path = fits[least - 1..].to_vec();
    run.short += run
        .path
        .iter()
        .filter(|fit| fit.evidence.stop.is_short())
        .count();
    let mut choice = context.choose_by(vec![(Variant::default(), run)], |_| Some(at))?;
    let limits = (least..=most).map(|size| size as f64).collect();
    choice.cv.cells.insert(0, ("max_markers", limits));
    Ok(choice)
}
