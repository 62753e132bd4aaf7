//! The measures of a rule for two classes.

use super::assessor::{Assessor, HeldOut, Measures};
use crate::error::Result;
use crate::measure::{Confusion, Risks, Roc, trivial_weighted_youden};

/// These can be undefined or wild on a few rows, so a summary takes them from all splits together.
pub(super) const POOLED: [&str; 8] = [
    "ppv",
    "npv",
    "fdr",
    "mcc",
    "positive_likelihood_ratio",
    "negative_likelihood_ratio",
    "calibration_slope",
    "calibration_intercept",
];
/// In the order of [`Risks::calibration`].
pub(super) const OF_RISKS: [&str; 3] = ["calibration_slope", "calibration_intercept", "brier"];

impl Assessor<'_> {
    fn table(&self, said: &HeldOut, is_called: impl Fn(usize) -> bool) -> Confusion {
        let rows = self
            .cases(&said.rows)
            .into_iter()
            .zip(self.weights(&said.rows))
            .enumerate();
        Confusion::tally(
            rows.map(|(at, (is_case, weight))| (is_case, f64::from(is_called(at)), weight)),
        )
    }

    /// The table of a population with the prevalence that was asked. It is NaN if a class is absent.
    fn in_population(&self, table: Confusion) -> Confusion {
        let Some(prevalence) = self.settings.prevalence else {
            return table;
        };
        let sensitivity = table.sensitivity().unwrap_or(f64::NAN);
        let specificity = table.specificity().unwrap_or(f64::NAN);
        Confusion {
            true_positives: prevalence * sensitivity,
            false_negatives: prevalence * (1.0 - sensitivity),
            true_negatives: (1.0 - prevalence) * specificity,
            false_positives: (1.0 - prevalence) * (1.0 - specificity),
        }
    }

    /// `None` for rows of one class.
    pub(super) fn roc(&self, said: &HeldOut) -> Option<Roc> {
        Roc::weighted(
            &self.cases(&said.rows),
            &said.scores,
            &self.weights(&said.rows),
        )
    }

    /// `None` if the rule gives no risks, or these rows cannot stand for the population.
    pub(super) fn risks(&self, said: &HeldOut) -> Result<Option<Risks>> {
        let weights = self.weights(&said.rows);
        let (Some(risks), true) = (
            said.means.first(),
            weights.iter().any(|&weight| weight > 0.0),
        ) else {
            return Ok(None);
        };
        let risks = Risks::new(&self.cases(&said.rows), risks, Some(&weights))?;
        Ok(match self.settings.prevalence {
            Some(prevalence) => risks.at_prevalence(prevalence).ok(),
            None => Some(risks),
        })
    }

    pub(super) fn of_two_classes(&self, said: &HeldOut) -> Result<Measures> {
        let table = self.table(said, |at| said.calls[at] == 1);
        let population = self.in_population(table);
        let roc = self.roc(said);
        let weight = self.settings.weight;
        let mut measures = vec![
            ("youden", table.youden(0.5)),
            ("auc", roc.as_ref().map(Roc::auc)),
        ];
        if weight != 0.5 {
            measures.push(("weighted_youden", table.youden(weight)));
            measures.push((
                "trivial_weighted_youden",
                Some(trivial_weighted_youden(weight)),
            ));
        }
        let both = table.sensitivity().zip(table.specificity());
        measures.extend([
            ("sensitivity", table.sensitivity()),
            ("specificity", table.specificity()),
            ("geometric_mean", table.geometric_mean()),
            ("accuracy", table.accuracy()),
            ("ppv", population.ppv()),
            ("npv", population.npv()),
            ("fdr", population.fdr()),
            ("mcc", table.mcc()),
            (
                "positive_likelihood_ratio",
                both.map(|(se, sp)| se / (1.0 - sp)),
            ),
            (
                "negative_likelihood_ratio",
                both.map(|(se, sp)| (1.0 - se) / sp),
            ),
        ]);
        if let Some(least) = self.settings.min_specificity {
            measures.push((
                "partial_auc",
                roc.map(|roc| roc.partial_auc(least)).transpose()?,
            ));
        }
        if !said.is_ruled_out.is_empty() {
            let kept = self.table(said, |at| !said.is_ruled_out[at]);
            let share_called = |table: Confusion| {
                (table.true_positives + table.false_positives) / table.cells().iter().sum::<f64>()
            };
            let ruled_in = share_called(population);
            let not_ruled_out = share_called(self.in_population(kept));
            measures.extend([
                ("rule_out_sensitivity", kept.sensitivity()),
                ("rule_out_share", Some(1.0 - not_ruled_out)),
                ("grey_share", Some(not_ruled_out - ruled_in)),
                ("rule_in_share", Some(ruled_in)),
            ]);
        }
        if !said.means.is_empty() {
            let found = self
                .risks(said)?
                .map(|risks| risks.values_and_errors())
                .unwrap_or_default();
            measures.extend(
                OF_RISKS
                    .into_iter()
                    .zip(found.map(|each| each.map(|(value, _)| value))),
            );
        }
        Ok(measures)
    }
}
