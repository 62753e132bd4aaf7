//! Limits that follow from the numbers of rows or groups alone, as they would for a fixed rule.

use std::collections::BTreeMap;

use super::assessor::{Assessor, HeldOut};
use super::binary::OF_RISKS;
use super::intervals::{Limits, auc_limits, possible, share_limits};
use crate::data::Outcome;
use crate::error::Result;
use crate::measure::{Confusion, Estimate};
use crate::numeric::distribution::normal_quantile;
use crate::numeric::vector::sum;

/// Each measure's value, which is NaN where it is undefined.
pub(super) type Values = BTreeMap<&'static str, f64>;

/// One class as a fixed rule would have called its effective units.
#[derive(Default)]
struct ClassCounts {
    right: f64,
    wrong: f64,
    /// It keeps the prevalence, on which accuracy and the predictive values depend.
    unit_weight: f64,
}

impl Assessor<'_> {
    /// For the measures of these `rows` that are shares. `effective` gives what some units are worth to a ranking.
    pub(super) fn count_limits(
        &self,
        values: &Values,
        rows: &[usize],
        effective: impl Fn(f64) -> f64,
    ) -> Result<BTreeMap<&'static str, Limits>> {
        let level = self.settings.level;
        let units = |rows: &[usize]| self.population().effective_units(rows.to_vec());
        let (cases, controls): (Vec<usize>, Vec<usize>) = rows
            .iter()
            .partition(|&&row| self.population().outcome.stratum(row) == 1);
        let shares = values
            .iter()
            .filter(|&(name, value)| possible(name) == [0.0, 1.0] && !value.is_nan());
        if !self.is_binary() {
            let is_survival = matches!(self.population().outcome, Outcome::Survival { .. });
            let units = effective(units(if is_survival { &cases } else { rows }));
            return Ok(shares
                .map(|(&name, &share)| (name, share_limits(share, units, level)))
                .collect());
        }
        let mut limits = BTreeMap::new();
        for (&name, &share) in shares {
            let counted = match name {
                "rule_out_sensitivity" => &cases,
                "rule_out_share" | "grey_share" | "rule_in_share" => rows,
                _ => continue,
            };
            limits.insert(name, share_limits(share, units(counted), level));
        }
        let cases = self.class_counts(cases, values["sensitivity"]);
        let controls = self.class_counts(controls, values["specificity"]);
        let table = |power: i32| {
            let case = cases.unit_weight.powi(power);
            let control = controls.unit_weight.powi(power);
            Confusion::from([
                case * cases.right,
                control * controls.wrong,
                control * controls.right,
                case * cases.wrong,
            ])
        };
        let estimates = table(1).effective_estimates(
            table(2),
            self.settings.weight,
            self.settings.prevalence,
            level,
        )?;
        let with_limits = |each: Estimate| {
            Some((
                each.measure,
                [each.lower?, each.upper.unwrap_or(f64::INFINITY)],
            ))
        };
        limits.extend(estimates.into_iter().filter_map(with_limits));
        let [cases, controls] = [cases, controls].map(|class| effective(class.right + class.wrong));
        limits.insert("auc", auc_limits(values["auc"], cases, controls, level));
        Ok(limits)
    }

    fn class_counts(&self, rows: Vec<usize>, share_right: f64) -> ClassCounts {
        if share_right.is_nan() {
            return ClassCounts::default();
        }
        let total = sum(&self.weights(&rows));
        let units = self.population().effective_units(rows).round_ties_even();
        let right = (share_right * units).round_ties_even();
        ClassCounts {
            right,
            wrong: units - right,
            unit_weight: total / units,
        }
    }

    /// Wald's limits for the measures of risks. A row or a group that was said of more than once counts once.
    pub(super) fn risk_limits(&self, said: &HeldOut) -> Result<BTreeMap<&'static str, Limits>> {
        if !self.is_binary() {
            return Ok(BTreeMap::new());
        }
        let Some(risks) = self.risks(said)? else {
            return Ok(BTreeMap::new());
        };
        let weights = self.weights(&said.rows);
        let entries =
            sum(&weights).powi(2) / weights.iter().map(|weight| weight * weight).sum::<f64>();
        let copies = entries / self.population().effective_units(said.rows.clone());
        let z = normal_quantile(0.5 + self.settings.level / 2.0) * copies.sqrt();
        let limits = |(name, found): (&'static str, Option<(f64, f64)>)| {
            let (value, error) = found?;
            Some((name, [value - z * error, value + z * error]))
        };
        Ok(OF_RISKS
            .into_iter()
            .zip(risks.values_and_errors())
            .filter_map(limits)
            .collect())
    }
}
