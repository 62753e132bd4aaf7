//! Standardised columns that are never stored: a fold is a set of weights on the shared matrix.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use crate::control::Control;
use crate::numeric::columns::{add_centred, add_cross, centred_dots, moments, moments_within};
use crate::numeric::dense::Precision;
use crate::numeric::order::{ascending, median_and_spread};
use crate::numeric::random::Random;
use crate::numeric::vector::{normalised, sum, vectorised};

/// Rows handled at once, so that the vectors beside the columns stay in cache.
const ROW_BLOCK: usize = 4096;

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
    /// As `Standard`, unless a few wild values dominate the column.
    Capped,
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
}

#[derive(Clone, Copy)]
struct Column {
    centre: f64,
    /// The reciprocal of the scale; zero for a constant.
    factor: f64,
    /// Equal, to rounding, for columns that differ only in origin and units.
    fingerprint: f64,
}

impl<'a> Design<'a> {
    pub fn new(values: Cow<'a, [f64]>, rows: usize, weights: &[f64], scaling: Scaling, control: &Control) -> Self {
        let weights = normalised(weights);
        let used = weights.iter().position(|&w| w > 0.0).unwrap_or(0);
        let mut random = Random::new(0, 0);
        let probe: Vec<f64> = weights.iter().map(|w| w * random.uniform()).collect();
        let probe_total = sum(&probe);
        let describe = |x: &[f64]| {
            // Shifting by one of its own values gives a constant column a variance of exactly zero.
            let [first, second, probed] = moments(x, x[used], &weights, &probe);
            let (mean, sd) = (x[used] + first, (second - first * first).abs().sqrt());
            let (centre, scale) = match scaling {
                Scaling::AsGiven => (0.0, 1.0),
                _ if !(sd > 0.0 && sd.is_finite()) => (mean + sd, 0.0),
                Scaling::Standard => (mean, sd),
                Scaling::Uncentred => (0.0, sd),
                Scaling::Unscaled => (mean, 1.0),
                Scaling::Capped => capped(x, &weights, mean, sd),
                Scaling::Robust => {
                    let kept: Vec<f64> = x.iter().zip(&weights).filter(|(_, w)| **w > 0.0).map(|(x, _)| *x).collect();
                    median_and_spread(&kept)
                }
            };
            let factor = if scale > 0.0 { 1.0 / scale } else { 0.0 };
            Column { centre, factor, fingerprint: ((probed - first * probe_total) / sd).abs() }
        };
        let chunks = values.chunks(rows * (1usize << 19).div_ceil(rows)).collect();
        let described = control.map(chunks, |chunk: &[f64]| chunk.chunks(rows).map(describe).collect::<Vec<_>>());
        let ones = Column { centre: 0.0, factor: 1.0, fingerprint: f64::NAN };
        let columns = described.into_iter().flatten().chain([ones]).collect();
        Self { values: Arc::new(values), ones: vec![1.0; rows].into(), rows, columns }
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
        if j == self.columns() { &self.ones } else { &self.values[j * self.rows..][..self.rows] }
    }

    pub fn centre(&self, j: usize) -> f64 {
        self.columns[j].centre
    }

    /// What turns a standardised coefficient into one in the column's units; zero for a constant.
    pub fn factor(&self, j: usize) -> f64 {
        self.columns[j].factor
    }

    pub fn first_unusable(&self) -> Option<usize> {
        self.columns.iter().position(|column| !column.centre.is_finite())
    }

    pub fn standardised(&self, j: usize) -> impl Iterator<Item = f64> {
        let Column { centre, factor, .. } = self.columns[j];
        self.raw(j).iter().map(move |x| (x - centre) * factor)
    }

    /// Writes these rows of column `j`, each times its multiplier.
    pub fn write<T: Precision>(&self, j: usize, rows: Range<usize>, multipliers: &[f64], out: &mut [T]) {
        let Column { centre, factor, .. } = self.columns[j];
        let (x, multipliers) = (&self.raw(j)[rows.clone()], &multipliers[rows]);
        vectorised(
            #[inline(always)]
            || {
                for ((out, x), m) in out.iter_mut().zip(x).zip(multipliers) {
                    *out = T::narrow((x - centre) * factor * m);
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
                    add_centred(
                        &mut out[rows.clone()],
                        four.map(|(j, _)| &self.raw(j)[rows.clone()]),
                        four.map(|(j, _)| self.centre(j)),
                        four.map(|(j, coefficient)| coefficient * self.factor(j)),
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
                let (parts, centres) = (four.map(|j| &self.raw(j)[rows.clone()]), four.map(|j| self.centre(j)));
                for k in 0..runs {
                    let sums = centred_dots(parts, centres, &vectors[k * self.rows..][rows.clone()]);
                    for (&j, sum) in some.iter().zip(sums) {
                        let out = &mut out[j * runs + k];
                        *out = sum * self.factor(j) + if start == 0 { 0.0 } else { *out };
                    }
                }
            }
        }
    }

    /// The products of every column with each run of `vectors`, run after run, in one pass.
    pub fn correlate_all(&self, vectors: &[f64], out: &mut Vec<f64>) {
        out.clear();
        out.resize(vectors.len() / self.rows * self.columns(), 0.0);
        add_cross(&self.values, vectors, self.rows, out);
        for (out, vector) in out.chunks_mut(self.columns()).zip(vectors.chunks(self.rows)) {
            let total = sum(vector);
            for (out, column) in out.iter_mut().zip(self.columns.iter()) {
                *out = (*out - column.centre * total) * column.factor;
            }
        }
    }

    /// Each column that repeats an earlier one on the weighted rows, up to units, with that one.
    pub fn copies(&self, weights: &[f64]) -> Vec<(usize, usize)> {
        let prints: Vec<f64> = self.columns.iter().map(|column| column.fingerprint).collect();
        let mut order = ascending(&prints);
        order.retain(|&j| prints[j].is_finite());
        let mut copies = Vec::new();
        for alike in order.chunk_by_mut(|&a, &b| prints[b] - prints[a] < 1e-13).filter(|alike| alike.len() > 1) {
            alike.sort_unstable();
            let same = |a: usize, b: usize, sign: f64| {
                let pairs = self.standardised(a).zip(self.standardised(b)).zip(weights);
                pairs.into_iter().all(|((a, b), &w)| w == 0.0 || (a - sign * b).abs() < 1e-10)
            };
            let first = alike[0];
            copies.extend(
                alike[1..].iter().filter(|&&j| same(first, j, 1.0) || same(first, j, -1.0)).map(|&j| (j, first)),
            );
        }
        copies.sort_unstable();
        copies
    }
}

/// The mean and standard deviation, or those of the bulk where wild values have inflated them.
fn capped(x: &[f64], weights: &[f64], mean: f64, sd: f64) -> (f64, f64) {
    /// A normal standard deviation over its mean absolute deviation.
    const TO_SD: f64 = 1.2533;
    /// Ordinary columns stay well under this multiple of their bulk's spread.
    const SLACK: f64 = 1.5;
    let (mut centre, mut reach, mut kept, mut spread) = (mean, f64::INFINITY, 0.0, sd);
    for _ in 0..12 {
        let [mass, shift, deviation] = moments_within(x, weights, centre, reach);
        let settled = mass == kept && shift.abs() <= 0.1 * deviation;
        (centre, kept, spread) = (centre + shift / mass, mass, TO_SD * deviation / mass);
        reach = 3.5 * spread;
        if settled {
            break;
        }
    }
    // A 0/1 column with a rare level has no spread in its bulk, and no wild value either.
    let bulk_varies =
        moments_within(x, weights, centre, 1e-9 * sd.min(spread))[0] < 0.99 * kept && spread > 1e-13 * centre.abs();
    if bulk_varies && sd > SLACK * spread { (centre, SLACK * spread) } else { (mean, sd) }
}
