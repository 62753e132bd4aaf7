//! Standardised columns that are never stored: a fold is a set of weights on the shared matrix.

mod products;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::matrix::{Cells, Entries, Matrix};
use super::sketch::Sketch;
use super::survey::{Column, Scaling, Survey};
use crate::control::Control;
use crate::error::Result;
use crate::numeric::dense::{Precision, View};
use crate::numeric::vector::vectorised;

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
