//! A ridge on very many columns, by conjugate gradients.
//!
//! Its Hessian is a multiple of the identity plus a matrix of low rank, which takes few steps.

use super::rows::Rows;
use super::solution::by_output;
use crate::control::Control;
use crate::numeric::vector::{add_scaled, dot, gather, largest_magnitude};

/// The frozen Hessian times `direction`, without Cox's coupling of rows.
fn product(rows: &Rows, ids: &[usize], columns: &[usize], direction: &[f64]) -> Vec<f64> {
    let (count, outputs) = (rows.design.rows(), rows.outputs());
    let (mut change, mut response) = (vec![0.0; count * outputs], vec![0.0; count * outputs]);
    rows.design.add_combination(&by_output(ids.iter().copied().zip(direction.iter().copied()), outputs), &mut change);
    for term in &rows.curvature.terms {
        let mut effects: Vec<f64> =
            term.roots.iter().zip(&change).map(|(root, change)| term.sign * root * change).collect();
        if term.coupled {
            effects = crate::loss::combine(&term.roots, &change, count)
                .iter()
                .map(|effect| term.sign * effect)
                .collect::<Vec<_>>()
                .repeat(outputs);
        }
        response
            .iter_mut()
            .zip(&term.roots)
            .zip(effects)
            .for_each(|((response, root), effect)| *response += root * effect);
    }
    let mut products = vec![0.0; (rows.design.columns() + 1) * outputs];
    rows.design.correlate(columns, &response, &mut products);
    gather(&products, ids)
}

/// Moves `beta` to the minimum of `slopeᵀδ + ½ δᵀHδ + ½ Σ ridge · (β + δ)²`.
pub(super) fn solve(
    rows: &Rows,
    ids: &[usize],
    ridges: &[f64],
    beta: &mut [f64],
    slope: &[f64],
    tolerance: f64,
    control: &Control,
) {
    let mut columns: Vec<usize> = ids.iter().map(|id| id / rows.outputs()).collect();
    columns.sort_unstable();
    columns.dedup();
    let mut pull: Vec<f64> =
        slope.iter().zip(ridges).zip(beta.iter()).map(|((g, ridge), b)| -(g + ridge * b)).collect();
    let (mut direction, mut size) = (pull.clone(), dot(&pull, &pull));
    for _ in 0..500 {
        if largest_magnitude(&pull) <= tolerance || control.check().is_err() {
            return;
        }
        let mut response = product(rows, ids, &columns, &direction);
        response.iter_mut().zip(ridges).zip(&direction).for_each(|((response, ridge), d)| *response += ridge * d);
        let length = size / dot(&direction, &response);
        if !(length > 0.0 && length.is_finite()) {
            return;
        }
        add_scaled(beta, length, &direction);
        add_scaled(&mut pull, -length, &response);
        let carried = dot(&pull, &pull) / size;
        size *= carried;
        direction.iter_mut().zip(&pull).for_each(|(d, pull)| *d = pull + carried * *d);
    }
}
