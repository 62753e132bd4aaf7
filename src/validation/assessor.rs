//! The measures of what one fit said of some rows.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::data::{Outcome, Survival};
use crate::error::{Error, Result, require, require_length, require_share};
use crate::loss::Family;
use crate::numeric::vector::{dot, gather, largest_magnitude, sum};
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
    /// For two classes: the share of cases for predictive values, risks and zones, in place of these rows' own.
    pub prevalence: Option<f64>,
    /// For two classes: adds the `partial_auc` over specificities of at least this.
    pub min_specificity: Option<f64>,
    /// Whether a split counts by its rows, as sites of unequal size do. Otherwise all count alike.
    pub counts_rows: bool,
}

impl Default for Assessment {
    fn default() -> Self {
        Self {
            level: 0.95,
            weight: 0.5,
            is_count: false,
            quantile: None,
            prevalence: None,
            min_specificity: None,
            counts_rows: false,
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
    /// Each numeric response; or perhaps the risk of a case, or the probability of each of more classes.
    pub means: Vec<Vec<f64>>,
    /// For a rule with two cut-offs: whether each row is ruled out.
    pub is_ruled_out: Vec<bool>,
    /// What the same fit measured on its own training rows, if that is known.
    pub apparent: BTreeMap<String, f64>,
}

impl HeldOut {
    /// What was said of some of the rows.
    pub(super) fn among(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        fn some<T: Copy>(values: &[T], places: &[usize]) -> Vec<T> {
            places
                .iter()
                .filter_map(|&at| values.get(at).copied())
                .collect()
        }
        let places: Vec<usize> = (0..self.rows.len())
            .filter(|&at| is_kept(self.rows[at]))
            .collect();
        Self {
            rows: some(&self.rows, &places),
            scores: some(&self.scores, &places),
            calls: some(&self.calls, &places),
            means: self
                .means
                .iter()
                .map(|means| some(means, &places))
                .collect(),
            is_ruled_out: some(&self.is_ruled_out, &places),
            apparent: BTreeMap::new(),
        }
    }

    /// What several fits said, as if one had.
    pub(super) fn joined<'h>(parts: impl IntoIterator<Item = &'h Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.rows.extend(&part.rows);
            all.scores.extend(&part.scores);
            all.calls.extend(&part.calls);
            all.is_ruled_out.extend(&part.is_ruled_out);
            all.means
                .resize(all.means.len().max(part.means.len()), Vec::new());
            for (all, own) in all.means.iter_mut().zip(&part.means) {
                all.extend(own);
            }
        }
        all
    }
}

/// Each measure by name. One that is undefined is `None`.
pub(super) type Measures = Vec<(&'static str, Option<f64>)>;

/// Takes measures on the rows of one study.
#[derive(Debug, Clone)]
pub struct Assessor<'a> {
    given: Population<'a>,
    survival: Option<Survival>,
    /// The classes at a horizon, and their censoring weights.
    at_horizon: Option<(Outcome, Vec<f64>)>,
    largest_weight: f64,
    pub(super) settings: Assessment,
}

fn weighted_mean(values: impl IntoIterator<Item = f64>, weights: &[f64]) -> f64 {
    dot(&values.into_iter().collect::<Vec<f64>>(), weights) / sum(weights)
}

impl<'a> Assessor<'a> {
    /// Of two classes, the second is the case. Survival times with a horizon are measured as two classes, with
    /// censoring weights from all these rows.
    pub fn new(population: Population<'a>, settings: Assessment) -> Result<Self> {
        require_share("level", settings.level)?;
        let survival = Survival::of(population.outcome, population.follow_up)?;
        let mut at_horizon = None;
        if let Some(survival) = survival.as_ref().filter(|own| own.horizon.is_some()) {
            let classes = survival.at_horizon(population.weights)?;
            at_horizon = Some((classes.outcome(), classes.weights));
        }
        if let Some(prevalence) = settings.prevalence {
            require_share("prevalence", prevalence)?;
            require(
                population.outcome.is_binary() || at_horizon.is_some(),
                "prevalence",
                "left out unless there are two classes",
                prevalence,
            )?;
        }
        require(
            (0.0..=1.0).contains(&settings.weight),
            "weight",
            "from 0 to 1",
            settings.weight,
        )?;
        Ok(Self {
            given: population,
            survival,
            at_horizon,
            largest_weight: largest_magnitude(population.weights),
            settings,
        })
    }

    /// With censoring weights from these rows alone, since a site may have its own follow-up. `None` if
    /// that ends before the horizon.
    pub(super) fn within(&self, is_kept: &[bool]) -> Result<Option<Self>> {
        let mut own = self.clone();
        if let (Some(survival), Some((_, weights))) = (&self.survival, &mut own.at_horizon) {
            let given = self.given.weights.iter().zip(is_kept);
            let kept: Vec<f64> = given
                .map(|(&weight, &is_kept)| weight * f64::from(is_kept))
                .collect();
            match survival.at_horizon(&kept) {
                Ok(classes) => *weights = classes.weights,
                // Controls alone all have one weight.
                Err(Error::NoEventByHorizon(_)) => {}
                Err(Error::HorizonPastFollowUp { .. }) => return Ok(None),
                Err(error) => return Err(error),
            }
        }
        Ok(Some(own))
    }

    /// The rows as they are measured.
    pub(super) fn population(&self) -> Population<'_> {
        match &self.at_horizon {
            Some((outcome, weights)) => self.given.with_outcome(outcome, weights),
            None => self.given,
        }
    }

    pub(super) fn is_binary(&self) -> bool {
        self.population().outcome.is_binary()
    }

    /// Which of these rows are cases, or had the event.
    pub(super) fn cases(&self, rows: &[usize]) -> Vec<bool> {
        rows.iter()
            .map(|&row| self.population().outcome.stratum(row) == 1)
            .collect()
    }

    /// The weights of these rows over the largest of all, so that no product of them overflows.
    pub(super) fn weights(&self, rows: &[usize]) -> Vec<f64> {
        rows.iter()
            .map(|&row| self.population().weights[row] / self.largest_weight)
            .collect()
    }

    /// Refuses rows that the study lacks, and lists of another length than the rows.
    pub(super) fn check(&self, said: &HeldOut) -> Result<()> {
        for &row in &said.rows {
            require(
                row < self.population().weights.len(),
                "a held-out row",
                "a row of the table",
                row,
            )?;
        }
        for means in &said.means {
            require_length("the predictions", said.rows.len(), means.len())?;
        }
        if self.is_binary() {
            require_length("the calls", said.rows.len(), said.calls.len())?;
            require_length("the scores", said.rows.len(), said.scores.len())?;
            require(
                !said.scores.iter().any(|score| score.is_nan()),
                "a score",
                "a number",
                f64::NAN,
            )?;
        }
        if !said.is_ruled_out.is_empty() {
            require_length("the zones", said.rows.len(), said.is_ruled_out.len())?;
        }
        Ok(())
    }

    /// Each measure by name, in the order of a summary. One that is undefined is `None`.
    pub fn measures(&self, said: &HeldOut) -> Result<Vec<(&'static str, Option<f64>)>> {
        self.check(said)?;
        let mut measures = match self.population().outcome {
            Outcome::Classes { .. } if self.is_binary() => self.of_two_classes(said)?,
            Outcome::Classes { codes, labels } => {
                self.of_classes(&gather(codes, &said.rows), labels.len(), said)?
            }
            Outcome::Numbers(responses) => self.of_numbers(responses, said)?,
            Outcome::Survival { .. } => Vec::new(),
        };
        if let Some(survival) = &self.survival {
            let weights: Vec<f64> = said
                .rows
                .iter()
                .map(|&row| self.given.weights[row] / self.largest_weight)
                .collect();
            // A stratum's term of a cut-off changes no order within it.
            measures.push((
                "concordance",
                survival
                    .take(&said.rows)
                    .concordance(&said.scores, &weights)?,
            ));
        }
        for (_, value) in &mut measures {
            value.take_if(|value| !value.is_finite());
        }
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

/// Taken from the first row, a constant has no spread even after rounding.
fn variance(y: &[f64], weights: &[f64]) -> f64 {
    let shifted = || y.iter().map(|value| value - y[0]);
    let mean = weighted_mean(shifted(), weights);
    weighted_mean(shifted().map(|value| (value - mean).powi(2)), weights)
}
