//! A GLM on the subset search.

use super::settings::Glm;
use crate::error::{Result, require};
use crate::fit::context::FitContext;
use crate::fit::report::{Rule, centre_classes};
use crate::fit::result::Fit;
use crate::fit::subset::{self, Constants, Forward, Ridge, Route};
use crate::loss::Family;
use crate::scoring::Scoring;

/// The heavy ridge and the light one, in units of `ln p / n`. They offset what selection adds to the coefficients.
const HEAVY_RIDGE: f64 = 0.5;
const LIGHT_RIDGE: f64 = 0.1;

pub(super) fn fit(
    settings: &Glm,
    context: &FitContext,
    offset: Option<&[f64]>,
    scoring: &Scoring,
    rule: Rule,
) -> Result<Fit> {
    require(
        !settings.has_limits(),
        "the limits",
        "left out of the subset search",
        format_args!("set"),
    )?;
    let response = context.response;
    let budget = context.budget.with_most(settings.shrinkage.max_markers);
    let has_intercept = settings.intercept && !response.family.ignores_constants();
    let is_centred = settings.intercept || response.family.ignores_constants();
    let factors = context.factors(&settings.shrinkage.factors, is_centred)?;
    budget.require_room((0..factors.len()).filter(|&j| factors[j] == 0.0))?;
    let constants = Constants {
        offset,
        has_intercept,
    };
    let forward = Forward::new(
        &context.design,
        &budget,
        &factors,
        constants,
        &context.control,
    );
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
