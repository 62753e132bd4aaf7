//! Which rows a fit calls outliers.

use crate::fit::details::Outliers;
use crate::loss::{Family, Response};
use crate::numeric::distribution::normal_quantile;
use crate::numeric::order::median_and_spread;
use crate::numeric::special::normal;
use crate::numeric::vector::{difference, gather, mean_and_sd};

/// These keep outlyingness finite, for a hopeless class and for errors with no spread.
const LARGEST_LOSS: f64 = 600.0;
const LARGEST_OUTLYINGNESS: f64 = 1e100;
/// The scale of the errors comes from all but this share in each tail of a normal law, which loses
/// little efficiency. It settles well within so many rounds.
const SCALE_TAIL: f64 = 0.001;
const SCALE_ROUNDS: usize = 10;

/// What makes the spread of the central `kept` share of normal errors estimate their whole spread.
pub fn consistency_factor(kept: f64) -> f64 {
    let edge = normal_quantile((1.0 + kept) / 2.0);
    if kept < 1.0 {
        (1.0 - 2.0 / kept * edge * normal(edge).1).powf(-0.5)
    } else {
        1.0
    }
}

/// `eta` has each row's linear predictors. The limit comes from `rows`, and flags a share `tail` of clean ones.
pub(super) fn outliers(response: &Response, eta: &[f64], rows: &[usize], tail: f64) -> Outliers {
    let mut limit = normal_quantile(1.0 - tail);
    let residuals;
    let outlyingness: Vec<f64>;
    if response.family == Family::Gaussian {
        residuals = difference(&response.y, eta);
        outlyingness = standardised(&residuals, rows);
    } else {
        residuals = response.family.row_losses(&response.y, eta, response.rows);
        outlyingness = residuals.iter().copied().map(pearson_residual).collect();
        limit = limit.max(class_limit(response, eta, rows, tail));
    }
    let is_outlier = outlyingness.iter().map(|size| size.abs() > limit).collect();
    Outliers {
        residuals,
        outlyingness,
        limit,
        is_outlier,
    }
}

fn pearson_residual(loss: f64) -> f64 {
    loss.min(LARGEST_LOSS).exp_m1().max(0.0).sqrt()
}

/// The fit itself says how often a clean row is in a class this unlikely.
fn class_limit(response: &Response, eta: &[f64], rows: &[usize], tail: f64) -> f64 {
    let means = response.family.means(eta, response.rows);
    let mut chances: Vec<f64> = means
        .chunks(response.rows)
        .flat_map(|run| gather(run, rows))
        .collect();
    if response.family == Family::Binomial {
        chances
            .iter_mut()
            .for_each(|chance| *chance = chance.min(1.0 - *chance));
    }
    chances.sort_unstable_by(f64::total_cmp);
    let mut allowed = tail * rows.len() as f64;
    for chance in chances {
        allowed -= chance;
        if allowed < 0.0 {
            return pearson_residual(-chance.ln());
        }
    }
    0.0
}

/// By the mean and spread of those among `rows` that are not far out, found by iterating from the MAD.
fn standardised(residuals: &[f64], rows: &[usize]) -> Vec<f64> {
    let errors = gather(residuals, rows);
    let (mut centre, mut scale) = median_and_spread(&errors);
    let reach = normal_quantile(1.0 - SCALE_TAIL);
    let consistency = consistency_factor(1.0 - 2.0 * SCALE_TAIL);
    for _ in 0..SCALE_ROUNDS {
        let central: Vec<f64> = errors
            .iter()
            .copied()
            .filter(|error| (error - centre).abs() <= reach * scale)
            .collect();
        if central.len() <= 2 {
            break;
        }
        let (mean, sd) = mean_and_sd(&central, &vec![1.0; central.len()]);
        centre = mean;
        scale = consistency * sd;
    }
    let standardise = |&residual: &f64| {
        if residual == centre {
            0.0
        } else {
            ((residual - centre) / scale).clamp(-LARGEST_OUTLYINGNESS, LARGEST_OUTLYINGNESS)
        }
    };
    residuals.iter().map(standardise).collect()
}
