//! A matrix in single precision, for bounding every column's gradient at half the cost.
//!
//! It only decides which columns are looked at. Those are then computed in double precision.

use super::Design;
use crate::numeric::dense::transposed_product;
use crate::numeric::vector::{dot, norm, sum, vectorised};

pub(crate) struct Sketch {
    /// Each column less its first value, over its length.
    values: Vec<f32>,
    lengths: Vec<f64>,
    firsts: Vec<f64>,
}

impl Sketch {
    /// It depends on the matrix alone, so it does not matter which fold asks first.
    pub fn new(design: &Design) -> Self {
        let (mut values, mut shifted) =
            (Vec::with_capacity(design.rows() * design.columns()), vec![0.0; design.rows()]);
        let mut add = |j: usize| {
            let x = design.raw(j);
            vectorised(
                #[inline(always)]
                || shifted.iter_mut().zip(x).for_each(|(out, value)| *out = value - x[0]),
            );
            let length = dot(&shifted, &shifted).sqrt();
            let rate = if length > 0.0 { 1.0 / length } else { 0.0 };
            vectorised(
                #[inline(always)]
                || values.extend(shifted.iter().map(|value| (value * rate) as f32)),
            );
            length
        };
        let lengths = (0..design.columns()).map(&mut add).collect();
        Self { values, lengths, firsts: (0..design.columns()).map(|j| design.raw(j)[0]).collect() }
    }

    /// Writes the products of `design`'s columns with each run of `vectors`, pushed away from zero
    /// by the most that rounding can have moved them.
    pub fn correlate(&self, design: &Design, vectors: &[f64], out: &mut [f64]) {
        const COLUMN_BLOCK: usize = 512;
        let (rows, columns) = (design.rows(), design.columns());
        let runs: Vec<(f64, f64)> = vectors.chunks(rows).map(|run| (norm(run).max(1e-300), sum(run))).collect();
        let unit: Vec<f32> = (0..rows)
            .flat_map(|i| runs.iter().enumerate().map(move |(k, run)| (vectors[k * rows + i] / run.0) as f32))
            .collect();
        let error = (rows + 2) as f64 * f64::from(f32::EPSILON) / 2.0;
        let mut products = vec![0.0; runs.len() * COLUMN_BLOCK];
        for (first, block) in (0..).step_by(COLUMN_BLOCK).zip(self.values.chunks(rows * COLUMN_BLOCK)) {
            let among = first..columns.min(first + COLUMN_BLOCK);
            transposed_product(&unit, block, rows, &mut products[..runs.len() * among.len()]);
            let affine =
                |j: usize| (self.lengths[j] * design.factor(j), (self.firsts[j] - design.centre(j)) * design.factor(j));
            let affine: Vec<(f64, f64)> = among.clone().map(affine).collect();
            for (k, (&(length, total), out)) in runs.iter().zip(out.chunks_mut(columns)).enumerate() {
                for ((out, product), (scale, shift)) in
                    out[among.clone()].iter_mut().zip(products.chunks(runs.len())).zip(&affine)
                {
                    let value = f64::from(product[k]) * length * scale + shift * total;
                    *out = value + (error * length * scale).copysign(value);
                }
            }
        }
    }
}
