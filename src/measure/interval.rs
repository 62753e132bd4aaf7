//! Confidence intervals for the diagnostic measures.

use serde::Serialize;

use super::confusion::{ratio, trivial_weighted_youden};
use super::{Confusion, Roc};
use crate::error::{Result, require_share};
use crate::numeric::distribution::{beta_quantile, normal_quantile};
use crate::numeric::special::normal;

/// The relative step of a numerical derivative: well above rounding, and far below one count.
const NUDGE: f64 = 1e-6;
/// A variance below this is the rounding of zero.
const LEAST_VARIANCE: f64 = 1e-30;

/// A measure with its confidence limits. What is undefined is `None`, never zero.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    /// The measure's name.
    pub measure: &'static str,
    /// Its value.
    pub estimate: Option<f64>,
    /// The lower limit.
    pub lower: Option<f64>,
    /// The upper limit.
    pub upper: Option<f64>,
}

/// A value, its lower limit and its upper limit.
type Band = [f64; 3];

impl Estimate {
    fn new(measure: &'static str, band: Option<Band>) -> Self {
        let part = |at: usize| {
            band.filter(|band| !band[0].is_nan())
                .map(|band| band[at])
                .filter(|value| value.is_finite())
        };
        Self {
            measure,
            estimate: part(0),
            lower: part(1),
            upper: part(2),
        }
    }
}

/// Clopper and Pearson's exact interval.
pub(super) fn proportion(hits: f64, misses: f64, level: f64) -> Option<Band> {
    let value = ratio(hits, hits + misses)?;
    let tail = (1.0 - level) / 2.0;
    let lower = if hits > 0.0 {
        beta_quantile(tail, hits, misses + 1.0)
    } else {
        0.0
    };
    Some([
        value,
        lower,
        if misses > 0.0 {
            beta_quantile(1.0 - tail, hits + 1.0, misses)
        } else {
            1.0
        },
    ])
}

/// The interval of a sum of independent parts, recovered from theirs (Newcombe's method).
fn add(a: Band, b: Band) -> Band {
    // A part that is itself infinite leaves only the other part's limit to go by.
    let limit = |at: usize, sign: f64| match (a[0] + b[0]).is_finite() {
        true => a[0] + b[0] + sign * (a[at] - a[0]).hypot(b[at] - b[0]),
        false => a[at] + b[at],
    };
    [a[0] + b[0], limit(1, -1.0), limit(2, 1.0)]
}

fn complement([value, lower, upper]: Band) -> Band {
    [1.0 - value, 1.0 - upper, 1.0 - lower]
}

fn quotient(top: Band, [value, lower, upper]: Band) -> Band {
    add(top.map(f64::ln), [-value.ln(), -upper.ln(), -lower.ln()]).map(f64::exp)
}

fn predictive_estimates(ppv: Option<Band>, npv: Option<Band>) -> [Estimate; 3] {
    [
        Estimate::new("fdr", ppv.map(complement)),
        Estimate::new("ppv", ppv),
        Estimate::new("npv", npv),
    ]
}

/// What follows from a sensitivity and a specificity: the predictive values at any `prevalence`, and the likelihood ratios.
pub(crate) fn ratio_estimates(
    both: Option<(Band, Band)>,
    prevalence: Option<f64>,
) -> Vec<Estimate> {
    let positive_ratio = both.map(|(se, sp)| quotient(se, complement(sp)));
    let negative_ratio = both.map(|(se, sp)| quotient(complement(se), sp));
    let mut estimates = Vec::new();
    if let Some(prevalence) = prevalence {
        let posterior = |ratios: Band| {
            ratios.map(|ratio| 1.0 / (1.0 + (1.0 - prevalence) / (prevalence * ratio)))
        };
        estimates.extend(predictive_estimates(
            positive_ratio.map(posterior),
            negative_ratio.map(posterior).map(complement),
        ));
    }
    estimates.push(Estimate::new("positive_likelihood_ratio", positive_ratio));
    estimates.push(Estimate::new("negative_likelihood_ratio", negative_ratio));
    estimates
}

impl Confusion {
    /// Every measure of the table, with intervals at `level`.
    ///
    /// Predictive values are those at `prevalence`, if given, and otherwise those of these rows.
    /// `youden` is the plain index. At a `weight` other than ½ it is followed by `weighted_youden`, and by
    /// `trivial_weighted_youden`, which is what calling every row or none would score.
    pub fn estimates(
        self,
        weight: f64,
        prevalence: Option<f64>,
        level: f64,
    ) -> Result<Vec<Estimate>> {
        self.effective_estimates(self, weight, prevalence, level)
    }

    /// The measures of a table of weights, whose squares add up to `squares`. A table of counts is its own squares.
    pub(crate) fn effective_estimates(
        self,
        squares: Self,
        weight: f64,
        prevalence: Option<f64>,
        level: f64,
    ) -> Result<Vec<Estimate>> {
        require_share("level", level)?;
        crate::error::require(
            (0.0..=1.0).contains(&weight),
            "weight",
            "from 0 to 1",
            weight,
        )?;
        prevalence.map_or(Ok(()), |prevalence| require_share("prevalence", prevalence))?;
        let [tp, fp, tn, missed] = self.cells();
        crate::error::require(
            self.cells().iter().all(|cell| (0.0..1e15).contains(cell)),
            "the counts",
            "at least 0",
            self.cells(),
        )?;
        let share = |hits: f64, misses: f64, squares: f64| {
            let rows_per_weight = ratio(hits + misses, squares)?;
            proportion(hits * rows_per_weight, misses * rows_per_weight, level)
        };
        let sensitivity = share(tp, missed, squares.true_positives + squares.false_negatives);
        let specificity = share(tn, fp, squares.true_negatives + squares.false_positives);
        let all_squares: f64 = squares.cells().iter().sum();
        let rows_per_weight = ratio(self.cells().iter().sum(), all_squares).unwrap_or(1.0);
        let effective = Self::from(self.cells().map(|cell| cell * rows_per_weight));
        let both = sensitivity.zip(specificity);
        let youden = |weight: f64| {
            both.map(|(se, sp)| {
                add(
                    se.map(|v| 2.0 * weight * v - 1.0),
                    sp.map(|v| 2.0 * (1.0 - weight) * v),
                )
            })
        };
        let geometric_mean =
            both.map(|(se, sp)| add(se.map(f64::ln), sp.map(f64::ln)).map(|v| (v / 2.0).exp()));
        let mut estimates = vec![Estimate::new("youden", youden(0.5))];
        if weight != 0.5 {
            let trivial = Some(trivial_weighted_youden(weight));
            estimates.push(Estimate::new("weighted_youden", youden(weight)));
            estimates.push(Estimate {
                measure: "trivial_weighted_youden",
                estimate: trivial,
                lower: None,
                upper: None,
            });
        }
        estimates.extend([
            Estimate::new("sensitivity", sensitivity),
            Estimate::new("specificity", specificity),
            Estimate::new("geometric_mean", geometric_mean),
            Estimate::new("accuracy", share(tp + tn, fp + missed, all_squares)),
            Estimate::new("mcc", self.mcc().map(|mcc| effective.mcc_band(mcc, level))),
        ]);
        if prevalence.is_none() {
            estimates.extend(predictive_estimates(
                share(tp, fp, squares.true_positives + squares.false_positives),
                share(tn, missed, squares.true_negatives + squares.false_negatives),
            ));
        }
        estimates.extend(ratio_estimates(both, prevalence));
        Ok(estimates)
    }

    /// The delta method on Fisher's scale, with half a row added to each cell.
    fn mcc_band(self, mcc: f64, level: f64) -> Band {
        let cells = self.cells().map(|cell| cell + 0.5);
        let fisher = |cells: [f64; 4]| Self::from(cells).mcc().unwrap_or(0.0).atanh();
        let spread = |at: usize| {
            let mut nudged = cells;
            nudged[at] *= 1.0 + NUDGE;
            ((fisher(nudged) - fisher(cells)) / NUDGE).powi(2) / cells[at]
        };
        let reach = normal_quantile(0.5 + level / 2.0) * (0..4).map(spread).sum::<f64>().sqrt();
        [
            mcc,
            (fisher(cells) - reach).tanh().min(mcc),
            (fisher(cells) + reach).tanh().max(mcc),
        ]
    }
}

impl Roc {
    /// The AUC with DeLong's interval.
    ///
    /// Where the classes separate, DeLong's variance is zero. The interval is then the exact one
    /// for as many independent pairs as the smaller class has rows.
    pub fn auc_estimate(&self, level: f64) -> Result<Estimate> {
        require_share("level", level)?;
        let auc = self.auc();
        let pairs = self.totals[0].min(self.totals[1]);
        let reach =
            normal_quantile(0.5 + level / 2.0) * self.variance().map_or(f64::NAN, f64::sqrt);
        let band = match auc == 0.0 || auc == 1.0 {
            true => proportion(auc * pairs, (1.0 - auc) * pairs, level),
            false => Some([auc, auc - reach, auc + reach].map(|v| v.clamp(0.0, 1.0))),
        };
        Ok(Estimate::new("auc", band))
    }
}

/// DeLong's test of two scores on the same rows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct AucComparison {
    /// The first score's AUC.
    pub auc: f64,
    /// The second score's AUC.
    pub other_auc: f64,
    /// The first less the second.
    pub difference: f64,
    /// The difference's lower limit.
    pub lower: Option<f64>,
    /// The difference's upper limit.
    pub upper: Option<f64>,
    /// The difference over its standard error.
    pub z: Option<f64>,
    /// Two-sided.
    pub p_value: Option<f64>,
}

/// Compares the AUCs of two scores on the same rows.
pub fn compare_auc(
    is_case: &[bool],
    scores: &[f64],
    others: &[f64],
    level: f64,
) -> Result<AucComparison> {
    require_share("level", level)?;
    let first = Roc::new(is_case, scores)?;
    let second = Roc::new(is_case, others)?;
    let by_row = |roc: &Roc, scores: &[f64]| {
        let placements: Vec<[f64; 2]> = roc.placements().collect();
        let place = |(score, &case): (&f64, &bool)| {
            placements[roc.scores.partition_point(|known| known < score)][usize::from(case)]
        };
        scores.iter().zip(is_case).map(place).collect::<Vec<f64>>()
    };
    let difference = first.auc() - second.auc();
    let term = |((a, b), &case): ((f64, f64), &bool)| {
        let count = first.totals[usize::from(case)];
        (a - b - difference).powi(2) / (count * (count - 1.0))
    };
    let variance: f64 = by_row(&first, scores)
        .into_iter()
        .zip(by_row(&second, others))
        .zip(is_case)
        .map(term)
        .sum();
    let error = (variance.is_finite() && variance > LEAST_VARIANCE).then(|| variance.sqrt());
    let limit = |sign: f64| {
        error.map(|error| {
            (difference + sign * normal_quantile(0.5 + level / 2.0) * error).clamp(-1.0, 1.0)
        })
    };
    let z = error.map(|error| difference / error);
    let p_value = z.map(|z| 2.0 * normal(-z.abs()).0);
    Ok(AucComparison {
        auc: first.auc(),
        other_auc: second.auc(),
        difference,
        lower: limit(-1.0),
        upper: limit(1.0),
        z,
        p_value,
    })
}
