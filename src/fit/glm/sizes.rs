//! A GLM on the subset search.

use super::settings::Glm;
use crate::data::Budget;
use crate::error::{Result, require};
use crate::fit::context::FitContext;
use crate::fit::report::{Rule, centre_classes};
use crate::fit::result::Fit;
use crate::fit::subset::{self, Constants, Forward, Ridge, Route, untuned};
use crate::loss::Family;
use crate::scoring::Scoring;

/// The heavy ridge and the light one, in units of `ln p / n`. They offset what selection adds to the coefficients.
const HEAVY_RIDGE: f64 = 0.5;
const LIGHT_RIDGE: f64 = 0.1;

fn forward<'a>(
    settings: &Glm,
    context: &'a FitContext,
    budget: &'a Budget,
    offset: Option<&'a [f64]>,
) -> Result<Forward<'a>> {
    require(
        !settings.relax,
        "relax",
        "left out of the subset search",
        true,
    )?;
    require(
        !settings.has_limits(),
        "the limits",
        "left out of the subset search",
        format_args!("set"),
    )?;
    let response = context.response;
    let has_intercept = settings.intercept && !response.family.ignores_constants();
    let is_centred = settings.intercept || response.family.ignores_constants();
    let factors = context.factors(&settings.shrinkage.factors, is_centred)?;
    budget.require_room((0..factors.len()).filter(|&j| factors[j] == 0.0))?;
    let constants = Constants {
        offset,
        has_intercept,
        limits: &[],
    };
    Ok(Forward::new(
        &context.design,
        budget,
        &factors,
        constants,
        &context.control,
    ))
}

pub(super) fn selections(
    settings: &Glm,
    context: &FitContext,
    offset: Option<&[f64]>,
    parts: &[Vec<usize>],
) -> Result<Vec<Vec<usize>>> {
    let response = context.response;
    let budget = context.budget.with_most(settings.shrinkage.max_markers);
    let forward = forward(settings, context, &budget, offset)?;
    untuned::selections(context, &forward, parts, 0, |picker| {
        let request = &picker.request;
        let rows = request.rows_in(request.weights);
        let route = Route {
            new_loss: &|| response.loss(request.weights),
            ridge: HEAVY_RIDGE * request.log_markers / rows,
            convergence: context.convergence,
            chosen: None,
        };
        picker.pick(route, |fit| {
            let dispersion = if response.family == Family::Gaussian {
                2.0 * fit.loss
            } else {
                1.0
            };
            2.0 * rows / dispersion
        })
    })
}

pub(super) fn fit(
    settings: &Glm,
    context: &FitContext,
    offset: Option<&[f64]>,
    scoring: &Scoring,
    rule: Rule,
) -> Result<Fit> {
    let response = context.response;
    let budget = context.budget.with_most(settings.shrinkage.max_markers);
    let forward = forward(settings, context, &budget, offset)?;
    let choice = subset::tune(context, &forward, scoring, 0, |request| {
        let unit = request.log_markers / request.rows_in(request.weights);
        let new_loss = || response.loss(request.weights);
        let route = |ridge: Ridge| Route {
            new_loss: &new_loss,
            ridge: unit
                * if ridge == Ridge::Heavy {
                    HEAVY_RIDGE
                } else {
                    LIGHT_RIDGE
                },
            convergence: context.convergence_for(request.fold),
            chosen: request.chosen,
        };
        let pool = forward.pool(route(Ridge::Heavy), request.most)?;
        let mut panels = Vec::new();
        for &ridge in request.ridges {
            panels.extend(pool.select(route(ridge), request.most)?.panels);
        }
        Ok(panels)
    })?;
    let weights = &context.data.weights;
    let null = context.null_loss(
        &context.design,
        weights,
        offset.map(<[f64]>::to_vec),
        settings.intercept,
    )?;
    let saturated = response.loss(weights).saturated();
    context.linear_fit("glm", choice, rule, |_, solution, step| {
        let explained = if null > saturated {
            (null - solution.loss) / (null - saturated)
        } else {
            0.0
        };
        step.deviance_explained = Some(explained);
        if response.family == Family::Multinomial {
            centre_classes(step, |_| false);
        }
    })
}
