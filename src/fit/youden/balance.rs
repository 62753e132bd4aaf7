//! Weights under which the covariates say nothing of the class.
//!
//! Where disease is commoner in the old, the index is raised by calling the old more readily, whatever
//! their markers do. Under these weights a cut-off can only follow the markers' own drift.

use crate::error::Result;
use crate::fit::context::{FitContext, Reweighted};
use crate::fit::shrinkage::regulariser;
use crate::numeric::special::logistic;
use crate::numeric::vector::sum;
use crate::penalty::{Penalty, Shape};
use crate::solver::{Convergence, Rows, Solver};

/// The ridge of the model of the class, in rows. It only keeps that finite where a level has one class.
const RIDGE_ROWS: f64 = 0.25;
/// The covariates are few, so the model is solved tightly.
const CONVERGENCE: Convergence = Convergence {
    tol: 1e-6,
    max_iter: 100,
};

/// Each part learns its weights from its own rows.
pub(super) fn balanced(context: &FitContext, is_covariate: &[bool]) -> Result<Reweighted> {
    let all = context.fitting_weights();
    let columns: Vec<usize> = (0..is_covariate.len())
        .filter(|&j| is_covariate[j])
        .collect();
    let of_fold = |weights: Vec<f64>| overlap_weights(context, &columns, &weights);
    Ok(Reweighted {
        all: overlap_weights(context, &columns, all)?,
        by_fold: context
            .fold_weights()
            .into_iter()
            .map(of_fold)
            .collect::<Result<_>>()?,
    })
}

/// Each row's weight times its chance of being of the other class (Li, Morgan and Zaslavsky 2018).
/// Unlike the inverse of its own chance, that is bounded.
fn overlap_weights(context: &FitContext, columns: &[usize], weights: &[f64]) -> Result<Vec<f64>> {
    if columns.is_empty() {
        return Ok(weights.to_vec());
    }
    let design = context.design.of_columns(columns)?;
    let ridge = Shape::Separable(Penalty::ElasticNet { l1_ratio: 0.0 });
    let regulariser = regulariser(&design, ridge, &vec![1.0; columns.len()], 1, true);
    let rows = Rows::new(design.clone(), context.response.loss(weights), None);
    let (mut solver, _) = Solver::start(
        Box::new(rows),
        regulariser,
        None,
        CONVERGENCE,
        &context.control,
    )?;
    let used = weights.iter().filter(|&&weight| weight > 0.0).count();
    let log_odds = solver
        .solve(RIDGE_ROWS / used as f64)?
        .predictors(&design, 1);
    let rows = log_odds.iter().zip(&context.response.y).zip(weights);
    let overlaps: Vec<f64> = rows
        .map(|((&eta, y), weight)| weight * (y - logistic(eta)).abs())
        .collect();
    let scale = sum(weights) / sum(&overlaps);
    Ok(overlaps.into_iter().map(|weight| weight * scale).collect())
}
