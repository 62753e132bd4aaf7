//! The measures of what one fit said of some rows.

use serde::{Deserialize, Serialize};

use crate::data::Outcome;
use crate::error::{Result, require, require_length, require_share};
use crate::loss::Family;
use crate::measure::{Confusion, Roc, concordance, trivial_weighted_youden};
use crate::numeric::vector::{dot, gather, sum};
use crate::resampling::Population;

/// A log loss counts no probability as less than this, as in scikit-learn.
const LEAST_PROBABILITY: f64 = 1e-15;

/// What is measured, beyond what the kind of outcome settles.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Assessment {
    /// The level of the intervals; 0.95 by default.
    pub level: f64,
    /// The weight of sensitivity. Unless it is ½, there is a `weighted_youden` too.
    pub weight: f64,
    /// Adds `poisson_deviance` for a numeric outcome.
    pub is_count: bool,
    /// Adds `pinball_loss` and `share_below` for a fit of this quantile.
    pub quantile: Option<f64>,
}

impl Default for Assessment {
    fn default() -> Self {
        Self {
            level: 0.95,
            weight: 0.5,
            is_count: false,
            quantile: None,
        }
    }
}

/// What one fit said of some rows. Each outcome uses only the fields that concern it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct HeldOut {
    /// The rows.
    pub rows: Vec<usize>,
    /// For two classes and for survival: higher in cases, or at higher risk.
    pub scores: Vec<f64>,
    /// For classes: the position of each call among the labels.
    pub calls: Vec<usize>,
    /// Each numeric response; or for more than two classes, perhaps each one's probability.
    pub means: Vec<Vec<f64>>,
}

/// Each measure by name. One that is undefined is `None`.
pub(super) type Measures = Vec<(&'static str, Option<f64>)>;

/// Takes measures on the rows of one study.
#[derive(Debug, Clone, Copy)]
pub struct Assessor<'a> {
    pub(super) population: Population<'a>,
    pub(super) settings: Assessment,
}

fn weighted_mean(values: impl IntoIterator<Item = f64>, weights: &[f64]) -> f64 {
    dot(&values.into_iter().collect::<Vec<f64>>(), weights) / sum(weights)
}

impl<'a> Assessor<'a> {
    /// Of two classes, the second is the case.
    pub fn new(population: Population<'a>, settings: Assessment) -> Result<Self> {
        require_share("level", settings.level)?;
        require(
            (0.0..=1.0).contains(&settings.weight),
            "weight",
            "from 0 to 1",
            settings.weight,
        )?;
        Ok(Self {
            population,
            settings,
        })
    }

    pub(super) fn is_binary(&self) -> bool {
        matches!(self.population.outcome, Outcome::Classes { labels, .. } if labels.len() == 2)
    }

    /// Which of these rows are cases, or had the event.
    pub(super) fn cases(&self, rows: &[usize]) -> Vec<bool> {
        rows.iter()
            .map(|&row| self.population.outcome.stratum(row) == 1)
            .collect()
    }

    /// The weights of these rows over the largest of all, so that no product of them overflows.
    pub(super) fn weights(&self, rows: &[usize]) -> Vec<f64> {
        let largest = self.population.weights.iter().copied().fold(0.0, f64::max);
        rows.iter()
            .map(|&row| self.population.weights[row] / largest)
            .collect()
    }

    /// Each measure by name, in the order of a summary. One that is undefined is `None`.
    pub fn measures(&self, said: &HeldOut) -> Result<Vec<(&'static str, Option<f64>)>> {
        for &row in &said.rows {
            require(
                row < self.population.weights.len(),
                "a held-out row",
                "a row of the table",
                row,
            )?;
        }
        for means in &said.means {
            require_length("the predictions", said.rows.len(), means.len())?;
        }
        let mut measures = match self.population.outcome {
            Outcome::Classes { .. } if self.is_binary() => self.of_two_classes(said)?,
            Outcome::Classes { codes, labels } => {
                self.of_classes(&gather(codes, &said.rows), labels.len(), said)?
            }
            Outcome::Numbers(responses) => self.of_numbers(responses, said)?,
            Outcome::Survival { time, .. } => {
                let time = gather(time, &said.rows);
                vec![(
                    "concordance",
                    concordance(
                        &time,
                        &self.cases(&said.rows),
                        &said.scores,
                        &self.weights(&said.rows),
                    )?,
                )]
            }
        };
        for (_, value) in &mut measures {
            value.take_if(|value| value.is_nan());
        }
        Ok(measures)
    }

    pub(super) fn table(&self, said: &HeldOut) -> Confusion {
        let rows = self
            .cases(&said.rows)
            .into_iter()
            .zip(&said.calls)
            .zip(self.weights(&said.rows));
        Confusion::tally(
            rows.map(|((is_case, &call), weight)| (is_case, f64::from(call == 1), weight)),
        )
    }

    /// `None` for rows of one class.
    pub(super) fn roc(&self, said: &HeldOut) -> Option<Roc> {
        Roc::weighted(
            &self.cases(&said.rows),
            &said.scores,
            &self.weights(&said.rows),
        )
    }

    fn of_two_classes(&self, said: &HeldOut) -> Result<Measures> {
        require_length("the calls", said.rows.len(), said.calls.len())?;
        require_length("the scores", said.rows.len(), said.scores.len())?;
        require(
            !said.scores.iter().any(|score| score.is_nan()),
            "a score",
            "a number",
            f64::NAN,
        )?;
        let table = self.table(said);
        let weight = self.settings.weight;
        let mut measures = vec![
            ("youden", table.youden(0.5)),
            ("auc", self.roc(said).map(|roc| roc.auc())),
        ];
        if weight != 0.5 {
            measures.push(("weighted_youden", table.youden(weight)));
            measures.push((
                "trivial_weighted_youden",
                Some(trivial_weighted_youden(weight)),
            ));
        }
        measures.extend([
            ("sensitivity", table.sensitivity()),
            ("specificity", table.specificity()),
            ("geometric_mean", table.geometric_mean()),
            ("accuracy", table.accuracy()),
        ]);
        measures.extend(pooled_measures(table));
        Ok(measures)
    }

    fn of_classes(&self, observed: &[usize], classes: usize, said: &HeldOut) -> Result<Measures> {
        require_length("the calls", said.rows.len(), said.calls.len())?;
        let weights = self.weights(&said.rows);
        let mut right = vec![0.0; classes];
        let mut totals = vec![0.0; classes];
        for ((&class, &call), weight) in observed.iter().zip(&said.calls).zip(&weights) {
            right[class] += weight * f64::from(call == class);
            totals[class] += weight;
        }
        let present = (0..classes).filter(|&class| totals[class] > 0.0);
        let recalls: Vec<f64> = present.map(|class| right[class] / totals[class]).collect();
        let mut measures = vec![
            ("accuracy", Some(sum(&right) / sum(&totals))),
            (
                "balanced_accuracy",
                Some(sum(&recalls) / recalls.len() as f64),
            ),
        ];
        if !said.means.is_empty() {
            require_length("the list of probabilities", classes, said.means.len())?;
            let loss =
                |(at, &class): (usize, &usize)| -said.means[class][at].max(LEAST_PROBABILITY).ln();
            measures.push((
                "log_loss",
                Some(weighted_mean(
                    observed.iter().enumerate().map(loss),
                    &weights,
                )),
            ));
        }
        Ok(measures)
    }

    /// Each measure is averaged over the responses.
    fn of_numbers(&self, responses: &[Vec<f64>], said: &HeldOut) -> Result<Measures> {
        require_length("the list of predictions", responses.len(), said.means.len())?;
        let observed: Vec<Vec<f64>> = responses.iter().map(|y| gather(y, &said.rows)).collect();
        let weights = self.weights(&said.rows);
        let mean_of = |value: &dyn Fn(f64, f64) -> f64| {
            let of_response = |(y, means): (&Vec<f64>, &Vec<f64>)| {
                weighted_mean(
                    y.iter().zip(means).map(|(&y, &mean)| value(y, mean)),
                    &weights,
                )
            };
            observed
                .iter()
                .zip(&said.means)
                .map(of_response)
                .sum::<f64>()
                / observed.len() as f64
        };
        let squared_error = mean_of(&|y, mean| (y - mean).powi(2));
        let variance =
            observed.iter().map(|y| variance(y, &weights)).sum::<f64>() / observed.len() as f64;
        let mut measures = vec![
            ("rmse", Some(squared_error.sqrt())),
            ("mae", Some(mean_of(&|y, mean| (y - mean).abs()))),
            (
                "r2",
                (variance > 0.0).then(|| 1.0 - squared_error / variance),
            ),
        ];
        if self.settings.is_count {
            let deviance = |y: f64, mean: f64| {
                2.0 * Family::Poisson.row_losses(&[y], &[mean.max(f64::MIN_POSITIVE).ln()], 1)[0]
            };
            measures.push(("poisson_deviance", Some(mean_of(&deviance))));
        }
        if let Some(quantile) = self.settings.quantile {
            measures.push((
                "pinball_loss",
                Some(mean_of(&|y, mean| {
                    (y - mean) * (quantile - f64::from(y < mean))
                })),
            ));
            measures.push((
                "share_below",
                Some(mean_of(&|y, mean| f64::from(y <= mean))),
            ));
        }
        Ok(measures)
    }
}

/// These are undefined for a split that calls no case or no control, so a summary takes them from all calls together.
pub(super) fn pooled_measures(table: Confusion) -> Measures {
    vec![
        ("ppv", table.ppv()),
        ("npv", table.npv()),
        ("fdr", table.fdr()),
        ("mcc", table.mcc()),
    ]
}

/// Taken from the first row, a constant has no spread even after rounding.
fn variance(y: &[f64], weights: &[f64]) -> f64 {
    let shifted = || y.iter().map(|value| value - y[0]);
    let mean = weighted_mean(shifted(), weights);
    weighted_mean(shifted().map(|value| (value - mean).powi(2)), weights)
}
