//! A quadratic model as block descent sees it.

use crate::numeric::dense::Square;
use crate::numeric::vector::dot;

/// A quadratic in the step `δ`, which keeps a state that is affine in `δ`.
pub(super) trait Quadratic {
    fn slope(&mut self, i: usize) -> f64;
    /// Adds `changes` to the step at `positions`.
    fn shift(&mut self, positions: &[usize], changes: &[f64]);
    /// The Hessian among `positions`.
    fn block(&mut self, positions: &[usize]) -> Square;
    /// Whether `block` is cheap enough to take for the whole support.
    fn is_dense(&self) -> bool;
    fn state(&mut self) -> &mut [f64];
    /// The value at the step `delta`, whose state is the present one.
    fn value(&self, delta: &[f64]) -> f64;
}

/// The model with its Hessian in memory. Its state is its slope.
pub(super) struct DenseQuadratic<'h> {
    hessian: &'h Square,
    first_slope: Vec<f64>,
    slope: Vec<f64>,
}

impl<'h> DenseQuadratic<'h> {
    pub fn new(hessian: &'h Square, slope: Vec<f64>) -> Self {
        Self {
            hessian,
            first_slope: slope.clone(),
            slope,
        }
    }
}

impl Quadratic for DenseQuadratic<'_> {
    fn slope(&mut self, i: usize) -> f64 {
        self.slope[i]
    }

    fn shift(&mut self, positions: &[usize], changes: &[f64]) {
        let terms = positions.iter().copied().zip(changes.iter().copied());
        self.hessian.add_product(terms, &mut self.slope);
    }

    fn block(&mut self, positions: &[usize]) -> Square {
        Square::from_fn(positions.len(), |i, j| {
            self.hessian.column(positions[j])[positions[i]]
        })
    }

    fn is_dense(&self) -> bool {
        true
    }

    fn state(&mut self) -> &mut [f64] {
        &mut self.slope
    }

    fn value(&self, delta: &[f64]) -> f64 {
        0.5 * (dot(delta, &self.first_slope) + dot(delta, &self.slope))
    }
}
