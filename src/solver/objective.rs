//! The smooth part of a problem, as the solver sees it.

use super::implicit::ImplicitHessian;
use crate::control::Control;
use crate::loss::{Loss, Smoothness};
use crate::numeric::dense::Square;

/// The loss at a point along a step, and its derivative in the share of the step that is taken.
pub(crate) struct LinePoint {
    pub loss: f64,
    pub derivative: f64,
}

/// A loss as a function of coefficients. It has a current point and a trial point.
///
/// The methods with a default concern rows, and the defaults suit an objective that has none.
pub(crate) trait Objective<'a>: Send {
    /// The loss where the coefficients `ids` are `beta` and the rest are zero: the trial point.
    fn try_point(&mut self, ids: &[usize], beta: &[f64]) -> f64;

    /// Moves the trial point to `share` of its first step.
    fn shorten(&mut self, share: f64) -> LinePoint;

    /// Makes the trial point the current one.
    fn accept(&mut self);

    /// Writes the current gradient of these columns' coefficients, at their indices.
    fn gradient(&self, columns: &[usize], out: &mut [f64]);

    /// The order of the largest gradient that the current point could give.
    fn gradient_scale(&self) -> f64;

    /// Extends `hessian` to all of `ids`, in double precision if `precise`.
    fn hessian(&self, ids: &[usize], precise: bool, hessian: &mut Square, control: &Control);

    fn smoothness(&self) -> Smoothness;

    /// The rows that a gradient reads. With none, every column is a candidate and needs no check.
    fn rows(&self) -> usize {
        0
    }

    /// The linear predictors at the current point.
    fn predictors(&self) -> &[f64] {
        &[]
    }

    /// The loss's derivatives in them, which a path keeps until it checks its fits.
    fn slopes(&self) -> &[f64] {
        &[]
    }

    /// The gradient of every column at each run of such slopes. None is understated.
    fn gradients_from(&self, _slopes: &[f64]) -> Vec<f64> {
        Vec::new()
    }

    /// Takes the curvature at the current point, for all later Hessians.
    fn freeze_curvature(&mut self) {}

    /// The frozen Hessian, for a working set too large to hold it.
    fn implicit_hessian(&self) -> Option<ImplicitHessian<'_>> {
        None
    }

    /// See [`Loss::is_curvature_rough`].
    fn is_curvature_rough(&self) -> bool {
        false
    }

    /// The least loss that any fit could have.
    fn saturated_loss(&self) -> f64 {
        0.0
    }

    /// Goes on with another loss on the same rows, and keeps the frozen curvature.
    fn replace_loss(&mut self, _loss: Box<dyn Loss + 'a>) {}
}
