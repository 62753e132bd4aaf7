//! A convex stand-in for the index, whose fits lead a path out of a poor basin.
//!
//! On 0/1 columns one marker can push every row far from the cut-off, where the index is flat and
//! no other marker has any gradient. Least squares on the classes has no such plateau.

use super::problem::Problem;
use crate::loss::Gaussian;
use crate::numeric::vector::normalised;
use crate::scoring::weights_by_class;
use crate::solver::Rows;

/// Least squares aims each row this many bandwidths from the cut-off, where its call is all but sure.
const AIM: f64 = 2.0;
/// The normal density at zero.
const PEAK_DENSITY: f64 = 0.398_942_280_401_432_7;

/// Each row's class as ±1, and weights that sum to a half in each class.
pub(super) fn signs_and_shares(is_case: &[bool], weights: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let signs = is_case
        .iter()
        .map(|&case| if case { 1.0 } else { -1.0 })
        .collect();
    let [controls, cases] = weights_by_class(is_case, weights).map(|own| normalised(&own));
    let shares = controls
        .iter()
        .zip(cases)
        .map(|(control, case)| (control + case) / 2.0)
        .collect();
    (signs, shares)
}

/// Least squares with the index's slope at zero, so that a λ means the same to both.
pub(super) fn squares<'a>(problem: &Problem<'a>) -> Rows<'a> {
    let width = problem.smoothing.least_sd();
    let aim = AIM * width;
    let stiffness = 2.0 * PEAK_DENSITY / (width * aim);
    let (signs, shares) = signs_and_shares(&problem.is_case, &problem.weights);
    let loss = Gaussian {
        y: signs.iter().map(|sign| sign * aim).collect(),
        weights: shares.iter().map(|share| share * stiffness).collect(),
    };
    Rows::new(problem.design.clone(), Box::new(loss), None)
}
