//! A ridge on very many columns, by conjugate gradients.
//!
//! Its Hessian is a multiple of the identity plus a matrix of low rank, which takes few steps.

use super::implicit::ImplicitHessian;
use crate::control::Control;
use crate::numeric::vector::{add_scaled, dot, largest_magnitude};

/// Only a guard: the next Newton step goes on from wherever these end.
const MOST_STEPS: usize = 500;

/// Moves `beta` to the minimum of `slopeᵀδ + ½ δᵀHδ + ½ Σ ridge · (β + δ)²`.
pub(super) fn solve(
    hessian: ImplicitHessian,
    ids: &[usize],
    ridges: &[f64],
    beta: &mut [f64],
    slope: &[f64],
    tolerance: f64,
    control: &Control,
) {
    let mut columns: Vec<usize> = ids.iter().map(|id| id / hessian.outputs).collect();
    columns.sort_unstable();
    columns.dedup();
    let mut residual: Vec<f64> = (0..ids.len())
        .map(|i| -(slope[i] + ridges[i] * beta[i]))
        .collect();
    let mut direction = residual.clone();
    let mut squares = dot(&residual, &residual);
    for _ in 0..MOST_STEPS {
        if largest_magnitude(&residual) <= tolerance || control.check().is_err() {
            return;
        }
        let mut response = hessian.times(ids, &columns, &direction);
        for ((response, ridge), d) in response.iter_mut().zip(ridges).zip(&direction) {
            *response += ridge * d;
        }
        let length = squares / dot(&direction, &response);
        if !(length > 0.0 && length.is_finite()) {
            return;
        }
        add_scaled(beta, length, &direction);
        add_scaled(&mut residual, -length, &response);
        let momentum = dot(&residual, &residual) / squares;
        squares *= momentum;
        for (d, residual) in direction.iter_mut().zip(&residual) {
            *d = residual + momentum * *d;
        }
    }
}
