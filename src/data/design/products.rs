//! A design times coefficients, and its columns times vectors.

use std::ops::Range;

use super::Design;
use crate::data::matrix::Matrix;
use crate::data::sketch::Sketch;
use crate::numeric::columns::{Strip, add_strips, strip_dots};
use crate::numeric::vector::sum;

/// Rows handled at once, so that the vectors beside the columns stay in cache.
const ROW_BLOCK: usize = 4096;
/// Columns of about this many cells in all stay in the first-level cache while each vector meets them.
const CACHED_CELLS: usize = ROW_BLOCK;
/// The kernels take this many columns at once, so no more need be written out as doubles.
const COLUMNS_WRITTEN: usize = 4;

impl Design<'_> {
    /// Some rows of a column that is stored as doubles, or of the ones.
    #[inline(always)]
    fn strip<'s>(&'s self, doubles: &'s [f64], j: usize, rows: &Range<usize>) -> Strip<'s> {
        let column = doubles.get(j * self.rows..(j + 1) * self.rows);
        Strip {
            values: &column.unwrap_or(&self.ones)[rows.clone()],
            centre: self.centre(j),
        }
    }

    /// Some rows of a few columns in any storage, written to `scratch`.
    fn written<'s>(
        &self,
        columns: impl Iterator<Item = usize>,
        rows: &Range<usize>,
        scratch: &'s mut Vec<f64>,
    ) -> Vec<Strip<'s>> {
        scratch.resize(COLUMNS_WRITTEN * rows.len(), 0.0);
        let write = |(j, out): (usize, &'s mut [f64])| {
            if j < self.columns() {
                self.values.write(j, rows.clone(), out);
            } else {
                out.fill(1.0);
            }
            Strip {
                values: out,
                centre: self.centre(j),
            }
        };
        columns
            .zip(scratch.chunks_mut(rows.len()))
            .map(write)
            .collect()
    }

    /// Adds `Σ coefficient · column` to each output's run of `out`; `terms` has a list an output.
    pub fn add_combination(&self, terms: &[Vec<(usize, f64)>], out: &mut [f64]) {
        if !self.is_sparse() {
            return self.add_dense(terms, out);
        }
        let mut dense = vec![Vec::new(); terms.len()];
        for ((terms, dense), out) in terms.iter().zip(&mut dense).zip(out.chunks_mut(self.rows)) {
            let mut shift = 0.0;
            for &(j, coefficient) in terms {
                let Some(entries) = self.entries(j) else {
                    dense.push((j, coefficient));
                    continue;
                };
                let factor = coefficient * self.inverse_scale(j);
                shift += factor * (self.centre(j) - entries.rest);
                entries
                    .iter()
                    .for_each(|(row, value)| out[row] += factor * value);
            }
            out.iter_mut().for_each(|out| *out -= shift);
        }
        self.add_dense(&dense, out);
    }

    fn add_dense(&self, terms: &[Vec<(usize, f64)>], out: &mut [f64]) {
        let mut scratch = Vec::new();
        for start in (0..self.rows).step_by(ROW_BLOCK) {
            let rows = start..self.rows.min(start + ROW_BLOCK);
            for (terms, out) in terms.iter().zip(out.chunks_mut(self.rows)) {
                let out = &mut out[rows.clone()];
                let factor = |(j, coefficient): (usize, f64)| coefficient * self.inverse_scale(j);
                if let Some(doubles) = self.values.as_doubles() {
                    let strip = |at: usize| self.strip(doubles, terms[at].0, &rows);
                    add_strips(out, terms.len(), strip, |at| factor(terms[at]));
                    continue;
                }
                for some in terms.chunks(COLUMNS_WRITTEN) {
                    let strips = self.written(some.iter().map(|term| term.0), &rows, &mut scratch);
                    add_strips(out, some.len(), |at| strips[at], |at| factor(some[at]));
                }
            }
        }
    }

    /// Sets `out[j · runs + k]` to the product of column `j` with run `k` of `vectors`.
    pub fn correlate(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        if !self.is_sparse() {
            return self.correlate_dense(columns, vectors, out);
        }
        let totals: Vec<f64> = vectors.chunks(self.rows).map(sum).collect();
        let mut dense = Vec::new();
        for &j in columns {
            let Some(entries) = self.entries(j) else {
                dense.push(j);
                continue;
            };
            let runs = vectors.chunks(self.rows).zip(&totals);
            for (out, (vector, total)) in out[j * totals.len()..].iter_mut().zip(runs) {
                let product: f64 = entries.iter().map(|(row, value)| value * vector[row]).sum();
                *out = (product - (self.centre(j) - entries.rest) * total) * self.inverse_scale(j);
            }
        }
        self.correlate_dense(&dense, vectors, out);
    }

    fn correlate_dense(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let runs = vectors.len() / self.rows;
        let mut scratch = Vec::new();
        for start in (0..self.rows).step_by(ROW_BLOCK) {
            let rows = start..self.rows.min(start + ROW_BLOCK);
            let vector = |k: usize| &vectors[k * self.rows..][rows.clone()];
            let mut keep = |j: usize, k: usize, sum: f64| {
                let out = &mut out[j * runs + k];
                *out = sum * self.inverse_scale(j) + if start == 0 { 0.0 } else { *out };
            };
            if let Some(doubles) = self.values.as_doubles() {
                for some in
                    columns.chunks((CACHED_CELLS / rows.len()).next_multiple_of(COLUMNS_WRITTEN))
                {
                    let strip = |at: usize| self.strip(doubles, some[at], &rows);
                    for k in 0..runs {
                        strip_dots(some.len(), strip, vector(k), |at, sum| {
                            keep(some[at], k, sum)
                        });
                    }
                }
                continue;
            }
            for some in columns.chunks(COLUMNS_WRITTEN) {
                let strips = self.written(some.iter().copied(), &rows, &mut scratch);
                for k in 0..runs {
                    strip_dots(
                        some.len(),
                        |at| strips[at],
                        vector(k),
                        |at, sum| keep(some[at], k, sum),
                    );
                }
            }
        }
    }

    /// The products of every column with each run of `vectors`, run after run, in one pass.
    ///
    /// A product may be overstated in size by a bound on its rounding, and is never understated.
    pub fn correlate_all(&self, vectors: &[f64]) -> Vec<f64> {
        let Some(sketch) = self.sketch() else {
            return self.correlate_exactly(vectors);
        };
        let mut out = vec![0.0; vectors.len() / self.rows * self.columns()];
        sketch.correlate(
            |j| self.centre(j),
            |j| self.inverse_scale(j),
            vectors,
            &mut out,
        );
        out
    }

    /// It only saves time, so a fit goes on without one that memory cannot hold.
    fn sketch(&self) -> Option<&Sketch> {
        let values = self.values.as_doubles()?;
        let new = || Sketch::new(values, self.rows).ok();
        self.sketch.as_ref()?.get_or_init(new).as_ref()
    }

    /// As `correlate_all`, in double precision.
    pub fn correlate_exactly(&self, vectors: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; vectors.len() / self.rows * self.columns()];
        if self.is_sparse() {
            let mut by_column = out.clone();
            self.correlate(
                &(0..self.columns()).collect::<Vec<_>>(),
                vectors,
                &mut by_column,
            );
            for (j, products) in by_column.chunks(vectors.len() / self.rows).enumerate() {
                let places = out[j..].iter_mut().step_by(self.columns());
                places
                    .zip(products)
                    .for_each(|(out, &product)| *out = product);
            }
            return out;
        }
        self.values.add_cross(vectors, &mut out);
        for (out, vector) in out
            .chunks_mut(self.columns())
            .zip(vectors.chunks(self.rows))
        {
            let total = sum(vector);
            for (out, column) in out.iter_mut().zip(self.columns.iter()) {
                *out = (*out - column.centre * total) * column.inverse_scale;
            }
        }
        out
    }
}
