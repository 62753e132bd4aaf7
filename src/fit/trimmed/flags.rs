//! Which rows a fit calls outliers.

use crate::loss::{Family, Response};
use crate::numeric::distribution::normal_quantile;
use crate::numeric::special::normal;
use crate::numeric::vector::gather;

/// What makes the spread of the central `kept` share of normal errors estimate their whole spread.
pub fn consistency_factor(kept: f64) -> f64 {
    let edge = normal_quantile((1.0 + kept) / 2.0);
    if kept < 1.0 { (1.0 - 2.0 / kept * edge * normal(edge).1).powf(-0.5) } else { 1.0 }
}

pub(super) struct Flags {
    /// The residual, or for classes the loss.
    pub residuals: Vec<f64>,
    /// The standardised residual: Pearson's, of the row's own class, for classes.
    pub outlyingness: Vec<f64>,
    /// The size of outlyingness past which a row is flagged.
    pub limit: f64,
}

impl Flags {
    /// `eta` has each row's linear predictors. A numeric outcome's scale comes from `rows`.
    pub fn new(response: &Response, eta: &[f64], rows: &[usize], tail: f64) -> Self {
        let limit = normal_quantile(1.0 - tail);
        if response.family != Family::Gaussian {
            let losses = response.family.row_losses(&response.y, eta, response.rows);
            let pearson = |loss: f64| loss.min(600.0).exp_m1().max(0.0).sqrt();
            // The fit itself says how often a clean row is in a class this unlikely.
            let means = response.family.means(eta, response.rows);
            let mut chances: Vec<f64> = means.chunks(response.rows).flat_map(|run| gather(run, rows)).collect();
            if response.family == Family::Binomial {
                chances.iter_mut().for_each(|chance| *chance = chance.min(1.0 - *chance));
            }
            chances.sort_unstable_by(f64::total_cmp);
            let mut allowed = tail * rows.len() as f64;
            let least = chances.into_iter().find(|chance| {
                allowed -= chance;
                allowed < 0.0
            });
            let limit = limit.max(least.map_or(0.0, |chance| pearson(-chance.ln())));
            return Self { outlyingness: losses.iter().copied().map(pearson).collect(), residuals: losses, limit };
        }
        let residuals: Vec<f64> = response.y.iter().zip(eta).map(|(y, eta)| y - eta).collect();
        let (centre, scale) = centre_and_scale(&gather(&residuals, rows));
        let outlyingness = residuals
            .iter()
            .map(|r| if *r == centre { 0.0 } else { ((r - centre) / scale).clamp(-1e100, 1e100) })
            .collect();
        Self { residuals, outlyingness, limit }
    }
}

/// The mean and spread of the errors that are not far out, by iterating from the MAD.
fn centre_and_scale(errors: &[f64]) -> (f64, f64) {
    let (mut centre, mut scale) = crate::numeric::order::median_and_spread(errors);
    let (reach, factor) = (normal_quantile(0.999), consistency_factor(0.998));
    for _ in 0..10 {
        let central: Vec<f64> =
            errors.iter().copied().filter(|error| (error - centre).abs() <= reach * scale).collect();
        let (mean, sd) = crate::numeric::vector::mean_and_sd(&central, &vec![1.0; central.len()]);
        (centre, scale) = if central.len() > 2 { (mean, factor * sd) } else { (centre, scale) };
    }
    (centre, scale)
}
