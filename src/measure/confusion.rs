use super::roc::require_scores;
use crate::error::Result;

/// The 2 × 2 table. A measure is `None` where its denominator is zero.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Confusion {
    /// Cases called.
    pub true_positives: f64,
    /// Controls called.
    pub false_positives: f64,
    /// Controls not called.
    pub true_negatives: f64,
    /// Cases not called.
    pub false_negatives: f64,
}

pub(super) fn ratio(top: f64, bottom: f64) -> Option<f64> {
    (bottom > 0.0).then(|| top / bottom)
}

/// The weighted Youden index of calling every row or none, whichever is better.
pub(crate) fn trivial_weighted_youden(weight: f64) -> f64 {
    (2.0 * weight - 1.0).abs()
}

impl Confusion {
    /// The table when each row with a score at or above `cutoff` is called.
    pub fn at(is_case: &[bool], scores: &[f64], cutoff: f64) -> Result<Self> {
        require_scores(is_case, scores)?;
        crate::error::require(!cutoff.is_nan(), "cutoff", "a number", cutoff)?;
        Ok(Self::tally(is_case.iter().zip(scores).map(
            |(&case, &score)| (case, f64::from(score >= cutoff), 1.0),
        )))
    }

    /// The table of rows given as their class, the degree to which they are called, and their weight.
    pub(crate) fn tally(rows: impl Iterator<Item = (bool, f64, f64)>) -> Self {
        let mut cells = [0.0; 4];
        for (case, called, weight) in rows {
            cells[usize::from(!case)] += weight * called;
            cells[2 + usize::from(case)] += weight * (1.0 - called);
        }
        cells.into()
    }

    pub(crate) fn cells(self) -> [f64; 4] {
        [
            self.true_positives,
            self.false_positives,
            self.true_negatives,
            self.false_negatives,
        ]
    }

    /// This table with `sign` times `other` added.
    pub(crate) fn plus(self, sign: f64, other: Self) -> Self {
        Self::from(std::array::from_fn(|at| {
            self.cells()[at] + sign * other.cells()[at]
        }))
    }

    /// The share of cases called.
    pub fn sensitivity(self) -> Option<f64> {
        ratio(
            self.true_positives,
            self.true_positives + self.false_negatives,
        )
    }

    /// The share of controls not called.
    pub fn specificity(self) -> Option<f64> {
        ratio(
            self.true_negatives,
            self.true_negatives + self.false_positives,
        )
    }

    /// `2w·sensitivity + 2(1 − w)·specificity − 1`; the usual index at `weight` ½.
    pub fn youden(self, weight: f64) -> Option<f64> {
        let cases = self.true_positives + self.false_negatives;
        let controls = self.true_negatives + self.false_positives;
        // One division, so that tables of counts which tie have the very same index.
        let right_pairs =
            weight * self.true_positives * controls + (1.0 - weight) * self.true_negatives * cases;
        (cases > 0.0 && controls > 0.0).then(|| 2.0 * right_pairs / (cases * controls) - 1.0)
    }

    /// `√(sensitivity · specificity)`.
    pub fn geometric_mean(self) -> Option<f64> {
        Some((self.sensitivity()? * self.specificity()?).sqrt())
    }

    /// The share of called rows that are controls.
    pub fn fdr(self) -> Option<f64> {
        ratio(
            self.false_positives,
            self.true_positives + self.false_positives,
        )
    }

    /// The share of called rows that are cases.
    pub fn ppv(self) -> Option<f64> {
        ratio(
            self.true_positives,
            self.true_positives + self.false_positives,
        )
    }

    /// The share of rows not called that are controls.
    pub fn npv(self) -> Option<f64> {
        ratio(
            self.true_negatives,
            self.true_negatives + self.false_negatives,
        )
    }

    /// Matthews' correlation.
    pub fn mcc(self) -> Option<f64> {
        let [tp, fp, tn, missed] = self.cells();
        ratio(
            tp * tn - fp * missed,
            ((tp + fp) * (tp + missed) * (tn + fp) * (tn + missed)).sqrt(),
        )
    }

    /// The share of rows called rightly.
    pub fn accuracy(self) -> Option<f64> {
        ratio(
            self.true_positives + self.true_negatives,
            self.cells().iter().sum(),
        )
    }
}

/// From true positives, false positives, true negatives and false negatives.
impl From<[f64; 4]> for Confusion {
    fn from(
        [
            true_positives,
            false_positives,
            true_negatives,
            false_negatives,
        ]: [f64; 4],
    ) -> Self {
        Self {
            true_positives,
            false_positives,
            true_negatives,
            false_negatives,
        }
    }
}
