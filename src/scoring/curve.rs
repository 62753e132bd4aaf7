use super::margins::Margins;
use std::ops::Range;

use super::measure::Measure;
use crate::numeric::vector::{gather, mean_and_sd};

/// A curve is still gaining if its last tenth adds this share of a standard error.
const LEAST_GAIN: f64 = 0.1;
/// Cells that differ by less than this share tie, and the sparser wins.
const ROUNDING: f64 = 1e-14;
/// The tail of a curve is its last tenth: one cell alone is too noisy to show a trend.
const CELLS_PER_TAIL_CELL: usize = 10;

/// One measure at every cell of a search. NaN marks a cell where it is undefined.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Curve {
    /// The measure.
    pub measure: Measure,
    /// Whether it was taken on the folds' training rows, and not on those held out.
    pub on_training_rows: bool,
    /// Its value.
    pub mean: Vec<f64>,
    /// Its standard error.
    pub error: Vec<f64>,
    /// At each cell, its value on each fold alone.
    pub by_fold: Vec<Vec<f64>>,
}

/// The cells that cross-validation tried, from the sparsest, and how each did.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct CvResults {
    /// Each tuned setting's value at every cell, and the size of the fit to all rows there.
    pub cells: Vec<(&'static str, Vec<f64>)>,
    /// The first curve is the one that chose.
    pub curves: Vec<Curve>,
    /// The chosen cell.
    pub chosen: usize,
    /// On request, for each cell: each linear predictor of each row when it was held out.
    pub predictions: Vec<Vec<f64>>,
    /// For a binary rule, until its cut-off and risks are set: by cell, and then by fold.
    pub(crate) margins: Vec<Vec<Margins>>,
}

impl Curve {
    /// The value at a cell, signed so that more is better.
    pub(crate) fn merit(&self, cell: usize) -> f64 {
        let merit = if self.measure.is_gain() {
            self.mean[cell]
        } else {
            -self.mean[cell]
        };
        if merit.is_nan() {
            f64::NEG_INFINITY
        } else {
            merit
        }
    }

    /// The best of each run of so many cells.
    pub(crate) fn best_of_each(&self, count: usize) -> Self {
        let best = |first: usize| {
            (first..first + count).max_by(|&a, &b| self.merit(a).total_cmp(&self.merit(b)))
        };
        let cells: Vec<usize> = (0..self.mean.len())
            .step_by(count)
            .filter_map(best)
            .collect();
        Self {
            mean: gather(&self.mean, &cells),
            error: gather(&self.error, &cells),
            by_fold: cells
                .iter()
                .map(|&cell| self.by_fold[cell].clone())
                .collect(),
            ..*self
        }
    }

    /// Whether the cells `ours` beat as many of `theirs` by so many standard errors, paired by fold.
    /// Where folds are too small to be scored alone, the curve's own error stands in.
    pub(crate) fn wins(&self, ours: Range<usize>, theirs: Range<usize>, errors: f64) -> bool {
        let pairs = || ours.clone().zip(theirs.clone());
        let lead: f64 = pairs().map(|(a, b)| self.merit(a) - self.merit(b)).sum();
        let on_fold = |fold: usize| {
            pairs()
                .map(|(a, b)| self.by_fold[a][fold] - self.by_fold[b][fold])
                .sum::<f64>()
        };
        let folds = self.by_fold[ours.start].len();
        let differences: Vec<f64> = (0..folds)
            .map(on_fold)
            .filter(|difference| difference.is_finite())
            .collect();
        let error = match differences.len() {
            0 | 1 => theirs
                .map(|cell| self.error[cell])
                .filter(|error| error.is_finite())
                .sum(),
            count => {
                mean_and_sd(&differences, &vec![1.0 / count as f64; count]).1
                    / ((count - 1) as f64).sqrt()
            }
        };
        lead > errors * error
    }

    /// Whether the last of several cells is the best.
    pub(crate) fn is_best_at_end(&self) -> bool {
        self.mean.len() > 1 && self.select(0.0) == Some(self.mean.len() - 1)
    }

    /// Whether the last tenth of the cells still gains a tenth of a standard error.
    pub(crate) fn is_still_gaining(&self) -> bool {
        let last = self.mean.len() - 1;
        self.merit(last) - self.merit(last - last.div_ceil(CELLS_PER_TAIL_CELL))
            > LEAST_GAIN * self.error[last]
    }

    /// The first cell within `errors` standard errors of the best, unless none is defined.
    pub fn select(&self, errors: f64) -> Option<usize> {
        let best = (0..self.mean.len())
            .rev()
            .max_by(|&a, &b| self.merit(a).total_cmp(&self.merit(b)))?;
        let slack = if self.error[best].is_finite() {
            errors * self.error[best]
        } else {
            0.0
        };
        let enough = self.merit(best) - slack - ROUNDING * self.merit(best).abs();
        if !enough.is_finite() {
            return None;
        }
        Some(
            (0..best)
                .find(|&cell| self.merit(cell) >= enough)
                .unwrap_or(best),
        )
    }
}

impl CvResults {
    /// Keeps these cells of each curve, and their predictions.
    pub(crate) fn keep(&mut self, cells: &[usize]) {
        for curve in &mut self.curves {
            curve.mean = gather(&curve.mean, cells);
            curve.error = gather(&curve.error, cells);
            curve.by_fold = cells
                .iter()
                .map(|&cell| curve.by_fold[cell].clone())
                .collect();
        }
        self.predictions = cells
            .iter()
            .filter_map(|&cell| self.predictions.get(cell).cloned())
            .collect();
        self.margins = cells
            .iter()
            .filter_map(|&cell| self.margins.get(cell).cloned())
            .collect();
    }

    /// Adds the cells of another search over the same settings and measures.
    pub(crate) fn append(&mut self, other: Self) {
        if self.curves.is_empty() {
            *self = other;
            return;
        }
        for ((_, own), (_, other)) in self.cells.iter_mut().zip(other.cells) {
            own.extend(other);
        }
        for (own, other) in self.curves.iter_mut().zip(other.curves) {
            own.mean.extend(other.mean);
            own.error.extend(other.error);
            own.by_fold.extend(other.by_fold);
        }
        self.predictions.extend(other.predictions);
        self.margins.extend(other.margins);
    }
}
