//! The subset search on the smoothed index, and each panel's cut-off.

use super::aim::Aim;
use super::convex::signs_and_shares;
use super::peak::smoothed_cutoff;
use super::settings::Youden;
use crate::control::Control;
use crate::data::Plan;
use crate::error::Result;
use crate::fit::context::FitContext;
use crate::fit::shrinkage::rescaled_factors;
use crate::fit::subset::screening::{self, Screened};
use crate::fit::subset::untuned::Picker;
use crate::fit::subset::{Forward, LARGEST, Request, Ridge, Route};
use crate::loss::{Gaussian, Loss, Widths, YoudenLoss};
use crate::numeric::vector::{largest_magnitude, mean_and_sd};
use crate::scoring::{Cut, weights_by_class};
use crate::solver::Solution;

/// Ridges are in units of `ln p / m`, where `m = n₁n₀ / n`. Least squares on the classes is a shrunken
/// linear discriminant, which picks markers more steadily than the index does on small tables.
const DISCRIMINANT_RIDGE: f64 = 4.0;
/// The ridge on `β / h` when the index refits those panels.
const HEAVY_RIDGE: f64 = 1.75;
/// That under which the index picks markers itself. It finds those that work only together, and forgives wild rows.
const LIGHT_RIDGE: f64 = 0.6;
/// The bandwidth in standard deviations within classes. The empirical cut-off does worse on new rows.
const WIDTH_IN_SDS: f64 = std::f64::consts::FRAC_1_SQRT_2;
/// The spread within separated classes counts as at least this share of the whole.
const LEAST_WITHIN: f64 = 0.07;

/// One set of training rows, with a weight of zero outside each class.
struct Classes<'c> {
    settings: &'c Youden,
    is_case: &'c [bool],
    weights: &'c [f64],
    by_class: [Vec<f64>; 2],
}

/// `1/n₀ + 1/n₁`, the variance of a standardised marker's difference between the classes.
fn inverse_rows(by_class: &[Vec<f64>; 2], request: &Request) -> f64 {
    by_class
        .iter()
        .map(|own| request.rows_in(own).recip())
        .sum()
}

/// The markers of the shrunken discriminant that earn their place.
pub(super) fn pick(context: &FitContext, picker: &Picker) -> Result<Vec<usize>> {
    let request = &picker.request;
    let is_case = context.data.outcome.cases()?;
    let inverse_rows = inverse_rows(&weights_by_class(&is_case, request.weights), request);
    let (signs, balanced) = signs_and_shares(&is_case, request.weights);
    let ridge = DISCRIMINANT_RIDGE * request.log_markers * inverse_rows;
    let route = Route {
        new_loss: &|| {
            Box::new(Gaussian {
                y: signs.clone().into(),
                weights: balanced.clone(),
            })
        },
        ridge,
        convergence: context.convergence,
        chosen: None,
    };
    // Balanced classes are worth 4 / `inverse_rows` rows, and the ridge takes its share of each gain.
    picker.pick(route, |fit| 4.0 / inverse_rows * (1.0 + ridge) / fit.loss)
}

pub(super) fn propose(
    settings: &Youden,
    context: &FitContext,
    forward: &Forward,
    request: &Request,
) -> Result<Vec<Solution>> {
    let is_case = context.data.outcome.cases()?;
    let weights = request.weights;
    let classes = Classes {
        settings,
        is_case: &is_case,
        weights,
        by_class: weights_by_class(&is_case, weights),
    };
    let unit = request.log_markers * inverse_rows(&classes.by_class, request);
    let index_unit = unit / settings.smoothing.least_sd().powi(2);
    // Markers are found with the classes weighted alike, which is steadier; `weight` then moves the cut-off.
    let even = classes.index(
        0.5,
        Widths::Fixed([settings.smoothing.bandwidth.least(); 2]),
    );
    let (signs, balanced) = signs_and_shares(&is_case, weights);
    let new_squares = || -> Box<dyn Loss> {
        Box::new(Gaussian {
            y: signs.clone().into(),
            weights: balanced.clone(),
        })
    };
    let new_index = || -> Box<dyn Loss> { Box::new(even.clone()) };
    let discriminant = Route {
        new_loss: &new_squares,
        ridge: DISCRIMINANT_RIDGE * unit,
        convergence: context.convergence,
        chosen: None,
    };
    let heavy = Route {
        new_loss: &new_index,
        ridge: HEAVY_RIDGE * index_unit,
        convergence: context.convergence,
        chosen: request.chosen,
    };
    let light = Route {
        ridge: LIGHT_RIDGE * index_unit,
        ..heavy
    };
    let pool = forward.pool(discriminant, request.most)?;
    let mut panels = Vec::new();
    for &ridge in request.ridges {
        let growth = match (Aim::of(&settings.tuning.floors), ridge) {
            (None, Ridge::Heavy) => pool.refit(heavy, &pool.select(discriminant, request.most)?)?,
            (None, Ridge::Light) => pool.select(light, request.most)?,
            (Some(aim), _) => {
                let rows = balanced.iter().zip(&is_case);
                let tilted: Vec<f64> = rows
                    .map(|(weight, &case)| weight * aim.share(case))
                    .collect();
                let aimed = Route {
                    new_loss: &|| context.response.loss(&tilted),
                    ridge: aim.ridge(ridge) * unit,
                    ..heavy
                };
                pool.select(aimed, request.most)?
            }
        };
        panels.extend(growth.panels);
    }
    for panel in &mut panels {
        classes.place_cutoff(forward, &even, panel);
    }
    if request.fold.is_none() {
        // The ridge only steered the search, so a panel's objective is its index alone.
        let index = classes.index(
            settings.smoothing.weight,
            settings.smoothing.bandwidth.into(),
        );
        let mut slope = vec![0.0; weights.len()];
        for panel in &mut panels {
            panel.loss = index.evaluate(&panel.predictors(forward.design, 1), &mut slope);
            panel.objective = panel.loss;
        }
    }
    Ok(panels)
}

/// The columns of a wide table that the search could use under any of the weights that `parts` gives, unless all are needed.
pub(super) fn screen(
    settings: &Youden,
    plan: &Plan,
    parts: impl FnOnce() -> Result<Vec<Vec<f64>>>,
    control: &Control,
) -> Result<Option<Screened>> {
    let data = plan.data;
    let most = settings.shrinkage.max_markers.unwrap_or(LARGEST);
    let factors = rescaled_factors(&settings.shrinkage.factors, data.table.columns())?;
    let has_given = !settings.covariates.is_empty() || factors.contains(&0.0);
    if has_given || !settings.signs.is_empty() || !screening::is_worthwhile(plan, most) {
        return Ok(None);
    }
    let is_case = data.outcome.cases()?;
    let mut slopes = Vec::new();
    for weights in parts()? {
        let (signs, shares) = signs_and_shares(&is_case, &weights);
        slopes.extend(signs.iter().zip(shares).map(|(sign, share)| sign * share));
    }
    screening::screen(plan, &factors, &slopes, most, control).map(Some)
}

impl Classes<'_> {
    fn index(&self, weight: f64, widths: Widths) -> YoudenLoss {
        YoudenLoss::new(
            self.is_case,
            self.weights,
            weight,
            self.settings.smoothing.kernel,
            widths,
        )
    }

    /// Gives a panel a set spread within classes, so that all are smoothed alike, and then its cut-off.
    fn place_cutoff(&self, forward: &Forward, even: &YoudenLoss, panel: &mut Solution) {
        let constant = forward.design.columns();
        let mut margins = panel.predictors(forward.design, 1);
        let [controls, cases] = self
            .by_class
            .each_ref()
            .map(|own| mean_and_sd(&margins, own));
        let pooled = controls.1.hypot(cases.1) / std::f64::consts::SQRT_2;
        let within = pooled.max(LEAST_WITHIN * mean_and_sd(&margins, self.weights).1);
        if panel.support(constant, 1).is_empty() || within == 0.0 {
            return;
        }
        let scale = self.settings.smoothing.least_sd() / (WIDTH_IN_SDS * within);
        panel.terms.iter_mut().for_each(|term| term.1 *= scale);
        margins.iter_mut().for_each(|margin| *margin *= scale);
        if !forward.constants.has_intercept {
            return;
        }
        let weight = self.settings.sensitivity_weight();
        let cutoff = if weight == 0.5 {
            let reach = self.settings.smoothing.least_sd();
            smoothed_cutoff(
                even,
                &margins,
                scale * controls.0 - reach,
                scale * cases.0 + reach,
            )
        } else {
            // The best cut-off may call every row alike, and must still be a number.
            let beyond = largest_magnitude(&margins) + 1.0;
            Cut::Youden
                .find(self.is_case, &margins, self.weights, weight)
                .clamp(-beyond, beyond)
        };
        let intercept = panel
            .terms
            .pop_if(|term| term.0 == constant)
            .map_or(0.0, |term| term.1);
        panel.terms.push((constant, intercept - cutoff));
    }
}
