//! Huber's correlation, by bivariate winsorisation (Khan, Van Aelst and Zamar, 2007).

use crate::control::Control;
use crate::data::Table;
use crate::error::{LARGEST_VALUE, Result, require, require_finite, require_length};
use crate::numeric::order::median_and_spread;

/// The paper's limit on a standardised value, in the first pass.
const CLIP: f64 = 2.0;
/// Enough work to be worth a task, even on few rows.
const COLUMNS_PER_TASK: usize = 512;
/// The share of two normal columns that lies outside the ellipse to which points are pulled in.
const OUTER_SHARE: f64 = 0.05;

fn standardised(values: &[f64]) -> Option<Vec<f64>> {
    let (median, spread) = median_and_spread(values);
    (spread > 0.0).then(|| values.iter().map(|v| (v - median) / spread).collect())
}

fn pearson(points: impl Iterator<Item = (f64, f64)>) -> f64 {
    let [
        mut count,
        mut sum_u,
        mut sum_v,
        mut sum_uu,
        mut sum_vv,
        mut sum_uv,
    ] = [0.0; 6];
    for (u, v) in points {
        count += 1.0;
        sum_u += u;
        sum_v += v;
        sum_uu += u * u;
        sum_vv += v * v;
        sum_uv += u * v;
    }
    let covariance = sum_uv - sum_u * sum_v / count;
    let variances = (sum_uu - sum_u * sum_u / count) * (sum_vv - sum_v * sum_v / count);
    let correlation = covariance / variances.sqrt();
    if correlation.is_nan() {
        0.0
    } else {
        correlation.clamp(-1.0, 1.0)
    }
}

fn of_standardised(u: &[f64], v: &[f64]) -> f64 {
    let points = || u.iter().copied().zip(v.iter().copied());
    let count = |sign: f64| points().filter(|(u, v)| sign * u * v > 0.0).count();
    let minor = if count(1.0) < count(-1.0) { 1.0 } else { -1.0 };
    let tight = CLIP * (count(minor) as f64 / (u.len() - count(minor)) as f64).sqrt();
    let clipped = |(u, v): (f64, f64)| {
        let limit = if minor * u * v > 0.0 { tight } else { CLIP };
        (u.clamp(-limit, limit), v.clamp(-limit, limit))
    };
    let rough = pearson(points().map(clipped));
    if 1.0 - rough.abs() < f64::EPSILON.sqrt() {
        return rough;
    }
    // That tail of chi-squared on two degrees of freedom.
    let reach = -2.0 * OUTER_SHARE.ln() * (1.0 - rough * rough);
    let shrunk = |(u, v): (f64, f64)| {
        let share = (reach / (u * u - 2.0 * rough * u * v + v * v))
            .sqrt()
            .min(1.0);
        (share * u, share * v)
    };
    pearson(points().map(shrunk))
}

/// The Huber correlation of each column of `table` with `y`. A constant has correlation zero.
pub fn huber_correlations(table: &Table, y: &[f64], control: &Control) -> Result<Vec<f64>> {
    require_length("y", table.rows(), y.len())?;
    require(y.len() > 1, "the number of rows", "above 1 sample", y.len())?;
    require_finite("y", y)?;
    let y = standardised(y);
    let columns = (0..table.columns()).collect::<Vec<_>>();
    let correlation = |&j: &usize| {
        if !table.column(j).iter().all(|v| v.abs() <= LARGEST_VALUE) {
            require_finite(&table.name(j), &table.column(j))?;
        }
        Ok(standardised(&table.column(j))
            .zip(y.as_ref())
            .map_or(0.0, |(x, y)| of_standardised(&x, y)))
    };
    let parts = control.try_map(columns.chunks(COLUMNS_PER_TASK).collect(), |some| {
        some.iter().map(correlation).collect::<Result<Vec<f64>>>()
    })?;
    Ok(parts.concat())
}
