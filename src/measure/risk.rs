//! Measures of predicted risks: calibration and net benefit.

use serde::Serialize;

use super::weighted::relative_weights;
use super::{Confusion, Estimate};
use crate::error::{Error, Result, require, require_length, require_share};
use crate::numeric::distribution::normal_quantile;
use crate::numeric::logistic_line::{Fitted, LogisticLine};
use crate::numeric::special::logit;
use crate::numeric::vector::{dot, mean_and_sd, sum};

/// A risk counts as no nearer to 0 or 1 than this, so that its log-odds are finite.
const LEAST_RISK: f64 = 1e-15;

/// Predicted risks, with what happened.
#[derive(Debug, Clone)]
pub struct Risks {
    /// One for a case, and zero for a control.
    outcomes: Vec<f64>,
    risks: Vec<f64>,
    /// They sum to Kish's effective number of rows.
    weights: Vec<f64>,
    /// Whether the classes' shares were set, and so add nothing to the error.
    is_stratified: bool,
}

/// What treating everyone at or above a risk gains, in true positives for each row.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct NetBenefit {
    /// The risk at which treating and not treating are equally good.
    pub threshold: f64,
    /// Of treating by the risks.
    pub net_benefit: f64,
    /// Of treating everyone. That of treating nobody is zero.
    pub treat_all: f64,
}

/// Risks for a population whose prevalence is `own`, moved by Bayes' rule to one where it is `wanted`.
pub fn risks_at_prevalence(risks: &[f64], own: f64, wanted: f64) -> Result<Vec<f64>> {
    require_share("prevalence", wanted)?;
    let ratio = (logit(wanted) - logit(own)).exp();
    Ok(risks
        .iter()
        .map(|risk| ratio * risk / (ratio * risk + (1.0 - risk)))
        .collect())
}

impl Risks {
    /// Risks are from 0 to 1. Only the ratios of any `weights` matter.
    pub fn new(is_case: &[bool], risks: &[f64], weights: Option<&[f64]>) -> Result<Self> {
        require_length("the risks", is_case.len(), risks.len())?;
        if let Some(row) = risks.iter().position(|risk| !(0.0..=1.0).contains(risk)) {
            return Err(Error::Value {
                column: "risk".to_owned(),
                row,
                value: risks[row],
                remedy: "A risk is a probability from 0 to 1",
            });
        }
        let weights = match weights {
            Some(weights) => relative_weights(weights, risks.len())?,
            None => vec![1.0; risks.len()],
        };
        let mut found = Self {
            outcomes: is_case.iter().copied().map(f64::from).collect(),
            risks: risks.to_vec(),
            weights,
            is_stratified: false,
        };
        found.scale_to_effective_rows()?;
        Ok(found)
    }

    fn scale_to_effective_rows(&mut self) -> Result<()> {
        let squares = dot(&self.weights, &self.weights);
        require(
            squares > 0.0,
            "row weights",
            "above zero in some row",
            "all zero",
        )?;
        let scale = sum(&self.weights) / squares;
        self.weights.iter_mut().for_each(|weight| *weight *= scale);
        Ok(())
    }

    /// The same rows, weighted so that cases make up `prevalence`. The risks stay as they are.
    pub fn at_prevalence(mut self, prevalence: f64) -> Result<Self> {
        require_share("prevalence", prevalence)?;
        let own = self.prevalence();
        if !self.has_both_classes() {
            return Err(Error::OneClass);
        }
        for (weight, &outcome) in self.weights.iter_mut().zip(&self.outcomes) {
            *weight *= if outcome == 1.0 {
                prevalence / own
            } else {
                (1.0 - prevalence) / (1.0 - own)
            };
        }
        self.scale_to_effective_rows()?;
        self.is_stratified = true;
        Ok(self)
    }

    fn prevalence(&self) -> f64 {
        dot(&self.outcomes, &self.weights) / sum(&self.weights)
    }

    fn has_both_classes(&self) -> bool {
        let rows = || self.outcomes.iter().zip(&self.weights);
        [0.0, 1.0]
            .iter()
            .all(|class| rows().any(|(own, &weight)| own == class && weight > 0.0))
    }

    /// The calibration `slope`, the `intercept` with the slope held at one, and the `brier` score, with Wald limits.
    ///
    /// A slope under one says that the risks are too extreme, and an intercept over zero that they are too low.
    pub fn calibration(&self, level: f64) -> Result<[Estimate; 3]> {
        require_share("level", level)?;
        let z = normal_quantile(0.5 + level / 2.0);
        let estimate = |measure, found: Option<(f64, f64)>| Estimate {
            measure,
            estimate: found.map(|(value, _)| value),
            lower: found
                .map(|(value, error)| value - z * error)
                .filter(|limit| limit.is_finite()),
            upper: found
                .map(|(value, error)| value + z * error)
                .filter(|limit| limit.is_finite()),
        };
        let [slope, intercept, brier] = self.values_and_errors();
        let mut brier = estimate("brier", brier);
        brier.lower = brier.lower.map(|lower| lower.max(0.0));
        brier.upper = brier.upper.map(|upper| upper.min(1.0));
        Ok([
            estimate("slope", slope),
            estimate("intercept", intercept),
            brier,
        ])
    }

    /// The three measures of `calibration`, each with its standard error.
    pub(crate) fn values_and_errors(&self) -> [Option<(f64, f64)>; 3] {
        let errors = self.outcomes.iter().zip(&self.risks);
        let squares: Vec<f64> = errors
            .map(|(outcome, risk)| (outcome - risk).powi(2))
            .collect();
        let (brier, spread) = mean_and_sd(&squares, &self.weights);
        let total = sum(&self.weights);
        let rows = squares.iter().zip(&self.weights);
        let brier = Some(
            self.value_and_error(Fitted {
                value: brier,
                error: spread / total.sqrt(),
                influences: rows
                    .map(|(square, weight)| weight * square / total)
                    .collect(),
            }),
        );
        if !self.has_both_classes() {
            return [None, None, brier];
        }
        let log_odds = self
            .risks
            .iter()
            .map(|risk| logit(risk.clamp(LEAST_RISK, 1.0 - LEAST_RISK)));
        let log_odds: Vec<f64> = log_odds.collect();
        let line = LogisticLine {
            x: &log_odds,
            y: &self.outcomes,
            weights: &self.weights,
        };
        let [slope, intercept] = [line.fit(), line.intercept_at(1.0)]
            .map(|found| found.map(|found| self.value_and_error(found)));
        [slope, intercept, brier]
    }

    /// With set shares, the error is the sandwich within each class.
    fn value_and_error(&self, found: Fitted) -> (f64, f64) {
        if !self.is_stratified {
            return (found.value, found.error);
        }
        let variance = |class: f64| -> f64 {
            let rows = || (0..self.outcomes.len()).filter(|&row| self.outcomes[row] == class);
            let total: f64 = rows().map(|row| self.weights[row]).sum();
            let mean = rows().map(|row| found.influences[row]).sum::<f64>() / total;
            rows()
                .map(|row| (found.influences[row] - self.weights[row] * mean).powi(2))
                .sum()
        };
        (found.value, (variance(0.0) + variance(1.0)).sqrt())
    }

    /// The decision curve (Vickers and Elkin 2006) at thresholds from 0 up to, but not at, 1.
    pub fn net_benefit(&self, thresholds: &[f64]) -> Result<Vec<NetBenefit>> {
        let prevalence = self.prevalence();
        let total = sum(&self.weights);
        let at = |&threshold: &f64| {
            require(
                (0.0..1.0).contains(&threshold),
                "thresholds",
                "at least 0 and under 1",
                threshold,
            )?;
            let harm = threshold / (1.0 - threshold);
            let table = Confusion::tally((0..self.risks.len()).map(|row| {
                let is_treated = self.risks[row] >= threshold;
                (
                    self.outcomes[row] == 1.0,
                    f64::from(is_treated),
                    self.weights[row],
                )
            }));
            Ok(NetBenefit {
                threshold,
                net_benefit: (table.true_positives - harm * table.false_positives) / total,
                treat_all: prevalence - harm * (1.0 - prevalence),
            })
        };
        thresholds.iter().map(at).collect()
    }
}
