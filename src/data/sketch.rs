//! A matrix in single precision, for bounding every column's gradient at half the cost.
//!
//! It only decides which columns are looked at. Those are then computed in double precision.

use crate::error::Result;
use crate::memory::with_room;
use crate::numeric::panels::{RUNS, panel_products, panel_width};
use crate::numeric::vector::{dot, norm, sum, vectorised};

/// Keeps the division by the length of a vector of zeros finite.
const LEAST_NORM: f64 = 1e-300;

pub(crate) struct Sketch {
    /// Each column less its first value, over its length. A panel of columns is held row by row.
    values: Vec<f32>,
    lengths: Vec<f64>,
    firsts: Vec<f64>,
    rows: usize,
}

impl Sketch {
    /// It depends on the matrix alone, so it does not matter which fold asks first.
    pub fn new(matrix: &[f64], rows: usize) -> Result<Self> {
        let columns = matrix.len() / rows;
        let width = panel_width();
        let mut values = with_room(rows * columns.next_multiple_of(width))?;
        let mut lengths = Vec::with_capacity(columns);
        let mut shifted = vec![0.0; rows];
        let mut panel = vec![0.0; rows * width];
        for first in (0..columns).step_by(width) {
            for j in first..columns.min(first + width) {
                let x = &matrix[j * rows..][..rows];
                vectorised(
                    #[inline(always)]
                    || {
                        shifted
                            .iter_mut()
                            .zip(x)
                            .for_each(|(out, value)| *out = value - x[0])
                    },
                );
                let length = dot(&shifted, &shifted).sqrt();
                let rate = if length > 0.0 { 1.0 / length } else { 0.0 };
                let cells = panel.chunks_exact_mut(width).zip(&shifted);
                cells.for_each(|(row, value)| row[j - first] = (value * rate) as f32);
                lengths.push(length);
            }
            values.extend_from_slice(&panel);
        }
        Ok(Self {
            values,
            lengths,
            firsts: matrix.iter().step_by(rows).copied().collect(),
            rows,
        })
    }

    /// Writes the products of the standardised columns with each run of `vectors`, pushed away from zero
    /// by the most that rounding can have moved them.
    pub fn correlate(
        &self,
        centre: impl Fn(usize) -> f64,
        inverse_scale: impl Fn(usize) -> f64,
        vectors: &[f64],
        out: &mut [f64],
    ) {
        let rows = self.rows;
        let columns = self.lengths.len();
        let width = panel_width();
        let runs: Vec<(f64, f64)> = vectors
            .chunks(rows)
            .map(|run| (norm(run).max(LEAST_NORM), sum(run)))
            .collect();
        let mut units = vec![[0.0; RUNS]; rows * runs.len().div_ceil(RUNS)];
        for (k, (vector, run)) in vectors.chunks(rows).zip(&runs).enumerate() {
            let group = &mut units[k / RUNS * rows..];
            group
                .iter_mut()
                .zip(vector)
                .for_each(|(row, value)| row[k % RUNS] = (value / run.0) as f32);
        }
        let error = (rows + 2) as f64 * f64::from(f32::EPSILON) / 2.0;
        let mut products = vec![0.0; runs.len().next_multiple_of(RUNS) * width];
        let mut scales = vec![0.0; width];
        let mut shifts = vec![0.0; width];
        for (first, panel) in (0..).step_by(width).zip(self.values.chunks(rows * width)) {
            for (units, out) in units.chunks(rows).zip(products.chunks_mut(RUNS * width)) {
                panel_products(panel, units, out);
            }
            for ((j, scale), shift) in (first..columns).zip(&mut scales).zip(&mut shifts) {
                *scale = self.lengths[j] * inverse_scale(j);
                *shift = (self.firsts[j] - centre(j)) * inverse_scale(j);
            }
            let each_run = runs
                .iter()
                .zip(products.chunks(width))
                .zip(out.chunks_mut(columns));
            vectorised(
                #[inline(always)]
                || {
                    for ((&(length, total), products), out) in each_run {
                        for (((out, product), scale), shift) in out[first..]
                            .iter_mut()
                            .zip(products)
                            .zip(&scales)
                            .zip(&shifts)
                        {
                            let value = f64::from(*product) * length * scale + shift * total;
                            *out = value + (error * length * scale).copysign(value);
                        }
                    }
                },
            );
        }
    }
}
