//! The smooth part of a problem, as the solver sees it.

use super::rows::Rows;
use crate::control::Control;
use crate::loss::Texture;
use crate::numeric::dense::Square;

/// A loss as a function of coefficients. It has a current point and a trial point.
pub(crate) trait Objective<'a>: Send {
    /// The loss where the coefficients `ids` are `beta` and the rest are zero: the trial point.
    fn try_point(&mut self, ids: &[usize], beta: &[f64]) -> f64;

    /// Moves the trial point to `share` of its first step. Returns the loss and its derivative in `share`.
    fn shorten(&mut self, share: f64) -> (f64, f64);

    /// Makes the trial point the current one.
    fn accept(&mut self);

    /// Writes the current gradient of these columns' coefficients, at their indices.
    fn gradient(&self, columns: &[usize], out: &mut [f64]);

    /// The order of the largest gradient that the current point could give.
    fn gradient_scale(&self) -> f64;

    /// Takes the curvature at the current point, for all later calls of `hessian`.
    fn freeze_curvature(&mut self) {}

    /// Extends `hessian` to all of `ids`, in double precision if `precise`.
    fn hessian(&self, ids: &[usize], precise: bool, hessian: &mut Square, control: &Control);

    fn texture(&self) -> Texture;

    /// The rows behind the objective, if it has not been reduced to a Gram matrix.
    fn rows(&mut self) -> Option<&mut Rows<'a>> {
        None
    }
}
