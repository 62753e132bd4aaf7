use serde::{Deserialize, Serialize};

use super::Roc;
use super::confusion::trivial_weighted_youden;
use crate::error::{Result, require};

/// Shares that differ by less than this are tied.
const ROUNDING: f64 = 1e-12;
/// With more pairs than this, that allowance would tie counts that differ by a whole pair.
const MOST_ROUNDED_PAIRS: f64 = 1e11;

/// What a cut-off is chosen for.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// The largest `2w·sensitivity + 2(1 − w)·specificity − 1` for this `w`.
    Youden(f64),
    /// The best specificity with at least this sensitivity.
    MinSensitivity(f64),
    /// The best sensitivity with at least this specificity.
    MinSpecificity(f64),
}

impl Default for Goal {
    fn default() -> Self {
        Self::Youden(0.5)
    }
}

/// A cut-off and how it does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct OperatingPoint {
    /// Midway between two neighbouring scores, or infinite where every row gets the same call.
    pub cutoff: f64,
    /// The least score that is called a case.
    pub least_positive: f64,
    /// The share of cases called.
    pub sensitivity: f64,
    /// The share of controls not called.
    pub specificity: f64,
}

/// The best cut-off, and those that do as well.
#[derive(Debug, Clone, PartialEq)]
pub struct BestCutoff {
    /// The middle one of `ties`; the lower of the two middle ones. Never their average.
    pub chosen: OperatingPoint,
    /// Sensitivity plus specificity, minus one, whatever the goal.
    pub youden: f64,
    /// The index that was maximised, if the goal's weight is not ½.
    pub weighted_youden: Option<f64>,
    /// The same index for calling every row or none, whichever is better.
    pub trivial_weighted_youden: Option<f64>,
    /// Every best cut-off, rising.
    pub ties: Vec<OperatingPoint>,
}

impl Roc {
    fn point(&self, at: usize, below: [f64; 2]) -> OperatingPoint {
        let least_positive = self.scores.get(at).copied().unwrap_or(f64::INFINITY);
        let under = at
            .checked_sub(1)
            .map_or(f64::NEG_INFINITY, |at| self.scores[at]);
        let middle = under / 2.0 + least_positive / 2.0;
        OperatingPoint {
            cutoff: if middle > under || at == 0 {
                middle
            } else {
                least_positive
            },
            least_positive,
            sensitivity: (self.totals[1] - below[1]) / self.totals[1],
            specificity: below[0] / self.totals[0],
        }
    }

    /// Every distinct cut-off, from calling all rows to calling none.
    pub fn points(&self) -> impl Iterator<Item = OperatingPoint> {
        self.below()
            .enumerate()
            .map(|(at, below)| self.point(at, below))
    }

    /// The best cut-off. Calling every row, or none, wins only if no other cut-off is as good.
    pub fn best_cutoff(&self, goal: Goal) -> Result<BestCutoff> {
        let (Goal::Youden(level) | Goal::MinSensitivity(level) | Goal::MinSpecificity(level)) =
            goal;
        require(
            (0.0..=1.0).contains(&level),
            "weight, min_sensitivity or min_specificity",
            "from 0 to 1",
            level,
        )?;
        let [controls, cases] = self.totals;
        // In pairs of rows, so that whole counts compare exactly at equal weights.
        let merit = |below: [f64; 2]| {
            let found = (cases - below[1]) * controls;
            let cleared = below[0] * cases;
            let floored = |kept: f64, raised: f64| {
                if kept >= (level - ROUNDING) * cases * controls {
                    raised
                } else {
                    f64::MIN
                }
            };
            match goal {
                Goal::Youden(weight) => 2.0 * weight * found + 2.0 * (1.0 - weight) * cleared,
                Goal::MinSensitivity(_) => floored(found, cleared),
                Goal::MinSpecificity(_) => floored(cleared, found),
            }
        };
        let slack = if goal == Goal::default() && cases * controls > MOST_ROUNDED_PAIRS {
            0.5
        } else {
            ROUNDING * cases * controls
        };
        let enough = self.below().map(merit).fold(f64::MIN, f64::max) - slack;
        let best = self
            .below()
            .enumerate()
            .filter(|&(_, below)| merit(below) >= enough);
        let mut ties: Vec<OperatingPoint> = best.map(|(at, below)| self.point(at, below)).collect();
        if !matches!(goal, Goal::Youden(_)) {
            // Under a floor, one of the cut-offs with the best merit is better on the other count.
            ties.sort_by(|a, b| {
                (b.sensitivity + b.specificity).total_cmp(&(a.sensitivity + a.specificity))
            });
            ties.truncate(1);
        }
        if ties.iter().any(|point| point.cutoff.is_finite()) {
            ties.retain(|point| point.cutoff.is_finite());
        } else if ties.len() == 2 {
            ties.remove(usize::from(cases > controls));
        }
        let chosen = ties[(ties.len() - 1) / 2];
        let index = |weight: f64| {
            2.0 * weight * chosen.sensitivity + 2.0 * (1.0 - weight) * chosen.specificity - 1.0
        };
        let weight = match goal {
            Goal::Youden(weight) if weight != 0.5 => Some(weight),
            _ => None,
        };
        Ok(BestCutoff {
            chosen,
            youden: index(0.5),
            weighted_youden: weight.map(index),
            trivial_weighted_youden: weight.map(trivial_weighted_youden),
            ties,
        })
    }
}
