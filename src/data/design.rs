//! Standardised columns that are never stored: a fold is a set of weights on the shared matrix.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::sketch::Sketch;
use crate::control::Control;
use crate::numeric::columns::{Strip, add_cross, add_strips, moments, strip_dots};
use crate::numeric::dense::{Precision, View};
use crate::numeric::order::median_and_spread;
use crate::numeric::random::Random;
use crate::numeric::vector::{normalised, sum, vectorised};

/// Rows handled at once, so that the vectors beside the columns stay in cache.
const ROW_BLOCK: usize = 4096;
/// A column that varies by less counts as constant, since products of such values underflow.
const LEAST_SD: f64 = 1e-100;
/// About this many cells are worth a task of their own.
pub(crate) const CELLS_PER_TASK: usize = 1 << 17;
/// A smaller matrix stays in cache as it is, and a taller one is checked too seldom to repay a copy.
const LEAST_SKETCHED_CELLS: usize = 100_000;
const SKETCHED_ROWS_PER_COLUMN: usize = 4;
/// What rounding can do to the fingerprint of a copy, and to one of its standardised values.
const SAME_FINGERPRINT: f64 = 1e-13;
const SAME_VALUE: f64 = 1e-10;

/// How columns are centred and scaled.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scaling {
    /// By the mean and standard deviation.
    Standard,
    /// By the standard deviation, without centring.
    Uncentred,
    /// By the mean alone.
    Unscaled,
    /// Not at all.
    AsGiven,
    /// By the median and MAD.
    Robust,
}

/// Column `j` is `(x − centre[j]) / scale[j]`. One more column, at index `columns`, is all ones.
#[derive(Clone)]
pub(crate) struct Design<'a> {
    values: Arc<Cow<'a, [f64]>>,
    ones: Arc<[f64]>,
    rows: usize,
    columns: Arc<[Column]>,
    /// The matrix in single precision, which all designs on a wide matrix share.
    sketch: Option<Arc<OnceLock<Sketch>>>,
}

#[derive(Clone, Copy)]
struct Column {
    centre: f64,
    /// The reciprocal of the scale; zero for a constant.
    inverse_scale: f64,
    fingerprint: f64,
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
        let weights = normalised(weights);
        let used = weights.iter().position(|&w| w > 0.0).unwrap_or(0);
        let mut random = Random::new(0, 0);
        let probe: Vec<f64> = weights.iter().map(|w| w * random.uniform()).collect();
        let probe_total = sum(&probe);
        // Shifting by one of its own values gives a constant column a variance of exactly zero.
        let summarise = |strips: &[Strip; 4]| {
            let sums = moments(strips, &weights, &probe);
            std::array::from_fn::<_, 4, _>(|c| {
                let [first, second, probed] = sums[c];
                (
                    strips[c].centre + first,
                    (second - first * first).abs().sqrt(),
                    probed - first * probe_total,
                )
            })
        };
        let column = |x: &[f64], mean: f64, sd: f64, fingerprint: f64| {
            let (centre, scale) = match scaling {
                Scaling::AsGiven => (0.0, 1.0),
                _ if !(sd > LEAST_SD && sd.is_finite()) => (mean + sd, 0.0),
                Scaling::Standard => (mean, sd),
                Scaling::Uncentred => (0.0, sd),
                Scaling::Unscaled => (mean, 1.0),
                Scaling::Robust => {
                    let used = x
                        .iter()
                        .zip(&weights)
                        .filter(|(_, w)| **w > 0.0)
                        .map(|(x, _)| *x);
                    median_and_spread(&used.collect::<Vec<_>>())
                }
            };
            Column {
                centre,
                inverse_scale: if scale > 0.0 { 1.0 / scale } else { 0.0 },
                fingerprint,
            }
        };
        let describe = |some: &[f64]| {
            let strips: [Strip; 4] = std::array::from_fn(|c| {
                let values = &some[(c * rows).min(some.len() - rows)..][..rows];
                Strip {
                    values,
                    centre: values[used],
                }
            });
            let summaries = summarise(&strips);
            let each = |c: usize| {
                let (mean, sd, probed) = summaries[c];
                column(strips[c].values, mean, sd, (probed / sd).abs())
            };
            std::array::from_fn::<_, 4, _>(each)
                .into_iter()
                .take(some.len() / rows)
        };
        let chunks = values
            .chunks(4 * rows * CELLS_PER_TASK.div_ceil(rows))
            .collect();
        let described = control.map(chunks, |chunk: &[f64]| {
            chunk
                .chunks(4 * rows)
                .flat_map(describe)
                .collect::<Vec<_>>()
        });
        let columns = described.into_iter().flatten().chain([AS_GIVEN]).collect();
        Self {
            values: Arc::new(values),
            ones: vec![1.0; rows].into(),
            rows,
            columns,
            sketch: None,
        }
    }

    /// Lets checks of every column read a shared copy at half the size, where that pays.
    pub fn sharing(self, sketch: &Arc<OnceLock<Sketch>>) -> Self {
        let is_wide = SKETCHED_ROWS_PER_COLUMN * self.columns() > self.rows
            && self.values.len() > LEAST_SKETCHED_CELLS;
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
            values: Arc::new(values.into()),
            ones: vec![1.0; rows.len()].into(),
            rows: rows.len(),
            columns: vec![AS_GIVEN; columns.len() + 1].into(),
            sketch: None,
        }
    }

    /// A copy of some columns, standardised as they are here.
    pub fn of_columns(&self, columns: &[usize]) -> Design<'static> {
        let values: Vec<&[f64]> = columns.iter().map(|&j| self.raw(j)).collect();
        Design {
            values: Arc::new(values.concat().into()),
            ones: self.ones.clone(),
            rows: self.rows,
            columns: columns
                .iter()
                .map(|&j| self.columns[j])
                .chain([AS_GIVEN])
                .collect(),
            sketch: None,
        }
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

    /// The values as they were given.
    pub fn view(&self) -> View<'_> {
        View::new(&self.values, self.rows, self.columns())
    }

    #[inline]
    fn strip(&self, j: usize, rows: Range<usize>) -> Strip<'_> {
        Strip {
            values: &self.raw(j)[rows],
            centre: self.centre(j),
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns, which is also the index of the column of ones.
    pub fn columns(&self) -> usize {
        self.columns.len() - 1
    }

    #[inline]
    pub fn raw(&self, j: usize) -> &[f64] {
        if j == self.columns() {
            &self.ones
        } else {
            &self.values[j * self.rows..][..self.rows]
        }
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
        self.raw(j)
            .iter()
            .map(move |x| (x - centre) * inverse_scale)
    }

    pub fn standardised_rows(&self, j: usize, rows: &[usize]) -> impl Iterator<Item = f64> {
        let Column {
            centre,
            inverse_scale,
            ..
        } = self.columns[j];
        let x = self.raw(j);
        rows.iter()
            .map(move |&row| (x[row] - centre) * inverse_scale)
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
        let x = &self.raw(j)[rows.clone()];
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
        for start in (0..self.rows).step_by(ROW_BLOCK) {
            let rows = start..self.rows.min(start + ROW_BLOCK);
            for (terms, out) in terms.iter().zip(out.chunks_mut(self.rows)) {
                for four in terms.chunks(4) {
                    let term = |c: usize| four.get(c).copied().unwrap_or((four[0].0, 0.0));
                    let four: [(usize, f64); 4] = std::array::from_fn(term);
                    let factors = four.map(|(j, coefficient)| coefficient * self.inverse_scale(j));
                    add_strips(
                        &mut out[rows.clone()],
                        &four.map(|(j, _)| self.strip(j, rows.clone())),
                        factors,
                    );
                }
            }
        }
    }

    /// Sets `out[j · runs + k]` to the product of column `j` with run `k` of `vectors`.
    pub fn correlate(&self, columns: &[usize], vectors: &[f64], out: &mut [f64]) {
        let runs = vectors.len() / self.rows;
        for start in (0..self.rows).step_by(ROW_BLOCK) {
            let rows = start..self.rows.min(start + ROW_BLOCK);
            for some in columns.chunks(4) {
                let four: [usize; 4] = std::array::from_fn(|c| some[c.min(some.len() - 1)]);
                let strips = four.map(|j| self.strip(j, rows.clone()));
                for k in 0..runs {
                    let sums = strip_dots(&strips, &vectors[k * self.rows..][rows.clone()]);
                    for (&j, sum) in some.iter().zip(sums) {
                        let out = &mut out[j * runs + k];
                        *out = sum * self.inverse_scale(j) + if start == 0 { 0.0 } else { *out };
                    }
                }
            }
        }
    }

    /// The products of every column with each run of `vectors`, run after run, in one pass.
    ///
    /// A product may be overstated in size by a bound on its rounding, and is never understated.
    pub fn correlate_all(&self, vectors: &[f64]) -> Vec<f64> {
        let Some(sketch) = &self.sketch else {
            return self.correlate_exactly(vectors);
        };
        let mut out = vec![0.0; vectors.len() / self.rows * self.columns()];
        let sketch = sketch.get_or_init(|| Sketch::new(&self.values, self.rows));
        sketch.correlate(
            |j| self.centre(j),
            |j| self.inverse_scale(j),
            vectors,
            &mut out,
        );
        out
    }

    /// As `correlate_all`, in double precision.
    pub fn correlate_exactly(&self, vectors: &[f64]) -> Vec<f64> {
        let mut out = vec![0.0; vectors.len() / self.rows * self.columns()];
        add_cross(&self.values, vectors, self.rows, &mut out);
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
