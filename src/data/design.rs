//! Standardised columns that are never stored: a fold is a set of weights on the shared matrix.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::matrix::{Cells, Entries, Matrix};
use super::sketch::Sketch;
use super::survey::{Column, Scaling, Survey};
use crate::control::Control;
use crate::error::Result;
use crate::numeric::columns::{Strip, add_strips, strip_dots};
use crate::numeric::dense::{Precision, View};
use crate::numeric::vector::{sum, vectorised};

/// Rows handled at once, so that the vectors beside the columns stay in cache.
const ROW_BLOCK: usize = 4096;
/// Columns of about this many cells in all stay in the first-level cache while each vector meets them.
const CACHED_CELLS: usize = ROW_BLOCK;
/// The kernels take this many columns at once, so no more need be written out as doubles.
const COLUMNS_WRITTEN: usize = 4;
/// About this many cells are worth a task of their own.
pub(crate) const CELLS_PER_TASK: usize = 1 << 17;
/// A smaller matrix stays in cache as it is, and a taller one is checked too seldom to repay a copy.
const LEAST_SKETCHED_CELLS: usize = 100_000;
const SKETCHED_ROWS_PER_COLUMN: usize = 4;
/// What rounding can do to the fingerprint of a copy, and to one of its standardised values.
const SAME_FINGERPRINT: f64 = 1e-13;
const SAME_VALUE: f64 = 1e-10;

/// Column `j` is `(x − centre[j]) / scale[j]`. One more column, at index `columns`, is all ones.
#[derive(Clone)]
pub(crate) struct Design<'a> {
    values: Cells<'a>,
    ones: Arc<[f64]>,
    rows: usize,
    columns: Arc<[Column]>,
    /// The matrix in single precision, which all designs on a wide matrix share.
    sketch: Option<Arc<OnceLock<Option<Sketch>>>>,
}

const AS_GIVEN: Column = Column {
    centre: 0.0,
    inverse_scale: 1.0,
    fingerprint: f64::NAN,
};

impl<'a> Design<'a> {
    pub fn new(
        values: Cow<'a, [f64]>,
        rows: usize,
        weights: &[f64],
        scaling: Scaling,
        control: &Control,
    ) -> Self {
        let columns = values.len() / rows;
        Self::of(
            Cells::doubles(values, rows, columns),
            weights,
            scaling,
            control,
        )
    }

    pub(super) fn of(
        values: Cells<'a>,
        weights: &[f64],
        scaling: Scaling,
        control: &Control,
    ) -> Self {
        let rows = values.rows();
        let survey = Survey::new(weights, scaling);
        let width = values.columns_with(CELLS_PER_TASK).next_multiple_of(4);
        let firsts = (0..values.columns()).step_by(width).collect();
        let described = control.map(firsts, |first: usize| {
            survey.describe(&values, first..values.columns().min(first + width))
        });
        let columns = described.into_iter().flatten().chain([AS_GIVEN]).collect();
        Self {
            values,
            ones: vec![1.0; rows].into(),
            rows,
            columns,
            sketch: None,
        }
    }

    /// Lets checks of every column read a shared copy at half the size, where that pays.
    pub fn sharing(self, sketch: &Arc<OnceLock<Option<Sketch>>>) -> Self {
        let is_wide = SKETCHED_ROWS_PER_COLUMN * self.columns() > self.rows
            && self
                .values
                .as_doubles()
                .is_some_and(|values| values.len() > LEAST_SKETCHED_CELLS);
        Self {
            sketch: is_wide.then(|| sketch.clone()),
            ..self
        }
    }

    /// A copy of some rows of some standardised columns, as a design of its own.
    pub fn subset(&self, columns: &[usize], rows: &[usize]) -> Design<'static> {
        let mut values = Vec::with_capacity(rows.len() * columns.len());
        for &j in columns {
            values.extend(self.standardised_rows(j, rows));
        }
        Design {
            values: Cells::doubles(values.into(), rows.len(), columns.len()),
            ones: vec![1.0; rows.len()].into(),
            rows: rows.len(),
            columns: vec![AS_GIVEN; columns.len() + 1].into(),
            sketch: None,
        }
    }

    /// Some columns, standardised as they are here. Few are copied, and so lie side by side.
    pub fn of_columns(&self, columns: &[usize]) -> Result<Self> {
        Ok(Design {
            values: self.values.take_columns(columns)?,
            ones: self.ones.clone(),
            rows: self.rows,
            columns: columns
                .iter()
                .map(|&j| self.columns[j])
                .chain([AS_GIVEN])
                .collect(),
            sketch: None,
        })
    }

    /// The same columns, neither centred nor scaled.
    pub fn as_given(&self) -> Self {
        Self {
            columns: vec![AS_GIVEN; self.columns.len()].into(),
            ..self.clone()
        }
    }

    /// The same columns and scales, about zero.
    pub fn uncentred(&self) -> Self {
        Self {
            columns: self
                .columns
                .iter()
                .map(|&column| Column {
                    centre: 0.0,
                    ..column
                })
                .collect(),
            ..self.clone()
        }
    }

    /// The values as they were given, if they lie side by side as doubles.
    pub fn view(&self) -> Option<View<'_>> {
        let values = self.values.as_doubles()?;
        Some(View::new(values, self.rows, self.columns()))
    }

    #[inline]
    fn run(&self, j: usize, rows: Range<usize>) -> Cow<'_, [f64]> {
        if j == self.columns() {
            Cow::Borrowed(&self.ones[rows])
        } else {
            self.values.run(j, rows)
        }
    }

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

    /// The cells of a sparse column. A column with many cells is still read whole, so that its centre costs no digits.
    fn entries(&self, j: usize) -> Option<Entries<'_>> {
        let entries = (j < self.columns()).then(|| self.values.entries(j))??;
        (2 * entries.rows.len() <= self.rows).then_some(entries)
    }

    /// Whether a sparse column has one value in most rows.
    pub fn is_mostly_empty(&self, j: usize) -> bool {
        self.entries(j).is_some()
    }

    pub fn is_sparse(&self) -> bool {
        self.values.stored().is_some()
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns, which is also the index of the column of ones.
    pub fn columns(&self) -> usize {
        self.columns.len() - 1
    }

    #[inline]
    pub fn raw(&self, j: usize) -> Cow<'_, [f64]> {
        self.run(j, 0..self.rows)
    }

    pub fn centre(&self, j: usize) -> f64 {
        self.columns[j].centre
    }

    /// What turns a standardised coefficient into one in the column's units; zero for a constant.
    pub fn inverse_scale(&self, j: usize) -> f64 {
        self.columns[j].inverse_scale
    }

    /// Equal, to rounding, for columns that differ only in origin and units.
    pub fn fingerprint(&self, j: usize) -> f64 {
        self.columns[j].fingerprint
    }

    pub fn first_unusable(&self) -> Option<usize> {
        self.columns
            .iter()
            .position(|column| !column.centre.is_finite())
    }

    pub fn standardised(&self, j: usize) -> impl Iterator<Item = f64> {
        let Column {
            centre,
            inverse_scale,
            ..
        } = self.columns[j];
        let x = self.raw(j);
        (0..self.rows).map(move |row| (x[row] - centre) * inverse_scale)
    }

    pub fn standardised_rows(&self, j: usize, rows: &[usize]) -> impl Iterator<Item = f64> {
        let Column {
            centre,
            inverse_scale,
            ..
        } = self.columns[j];
        let mut values = vec![1.0; rows.len()];
        if j < self.columns() {
            self.values.gather(j, rows, &mut values);
        }
        values
            .into_iter()
            .map(move |x| (x - centre) * inverse_scale)
    }

    /// Writes these rows of column `j`, each times its multiplier.
    pub fn write<T: Precision>(
        &self,
        j: usize,
        rows: Range<usize>,
        multipliers: &[f64],
        out: &mut [T],
    ) {
        let Column {
            centre,
            inverse_scale,
            ..
        } = self.columns[j];
        let x = &*self.run(j, rows.clone());
        let multipliers = &multipliers[rows];
        vectorised(
            #[inline(always)]
            || {
                for ((out, x), m) in out.iter_mut().zip(x).zip(multipliers) {
                    *out = T::narrow((x - centre) * inverse_scale * m);
                }
            },
        );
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

    /// Each column that repeats an earlier one on the weighted rows, up to units, with that one.
    pub fn copies(&self, weights: &[f64]) -> Vec<(usize, usize)> {
        let prints: Vec<f64> = self
            .columns
            .iter()
            .map(|column| column.fingerprint)
            .collect();
        let mut copies = Vec::new();
        for alike in alike(&prints) {
            let same = |a: usize, b: usize, sign: f64| {
                let pairs = self.standardised(a).zip(self.standardised(b)).zip(weights);
                pairs
                    .into_iter()
                    .all(|((a, b), &w)| w == 0.0 || (a - sign * b).abs() < SAME_VALUE)
            };
            let first = alike[0];
            copies.extend(
                alike[1..]
                    .iter()
                    .filter(|&&j| same(first, j, 1.0) || same(first, j, -1.0))
                    .map(|&j| (j, first)),
            );
        }
        copies.sort_unstable();
        copies
    }
}

/// Each set of several columns that have the same fingerprint, rising.
pub(crate) fn alike(fingerprints: &[f64]) -> Vec<Vec<usize>> {
    // The bits of numbers that are not negative sort as they do.
    let finite = fingerprints
        .iter()
        .zip(0..)
        .filter(|(print, _)| print.is_finite());
    let mut order: Vec<(u64, usize)> = finite.map(|(print, j)| (print.to_bits(), j)).collect();
    order.sort_unstable_by_key(|&(bits, _)| bits);
    let are_alike = |a: &(u64, usize), b: &(u64, usize)| {
        fingerprints[b.1] - fingerprints[a.1] < SAME_FINGERPRINT
    };
    let columns = |run: &[(u64, usize)]| {
        let mut columns: Vec<usize> = run.iter().map(|&(_, j)| j).collect();
        columns.sort_unstable();
        columns
    };
    order
        .chunk_by(are_alike)
        .filter(|run| run.len() > 1)
        .map(columns)
        .collect()
}
