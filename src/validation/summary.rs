//! From what each split's fit said, to an estimate and an interval for each measure.

use std::collections::BTreeMap;

use super::assessor::{Assessor, HeldOut, Measures, pooled_measures};
use super::intervals::{Limits, Overlap, auc_limits, linearised, possible, share_limits};
use crate::data::Outcome;
use crate::error::{Result, require};
use crate::measure::{Confusion, Estimate};
use crate::numeric::vector::{dot, sum};

/// The held-out measures of all splits together.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// Each measure with its limits. If any split failed, all are `None`.
    pub estimates: Vec<Estimate>,
    /// For each of those, a value for each split, whose plain mean and spread allow for the rows'
    /// weights. It is NaN where the measure is undefined, or the fit failed.
    pub by_split: Vec<Vec<f64>>,
}

impl Assessor<'_> {
    /// `splits` has what each fit said of its held-out rows, or `None` if it failed. One must not have.
    pub fn summary(&self, splits: &[Option<HeldOut>], test_ratio: f64) -> Result<Summary> {
        let overlap = Overlap {
            test_ratio,
            level: self.settings.level,
        };
        let measured = splits
            .iter()
            .map(|said| said.as_ref().map(|said| self.measures(said)).transpose());
        let measured: Vec<Option<Measures>> = measured.collect::<Result<_>>()?;
        let names: Vec<&str> = measured
            .iter()
            .flatten()
            .take(1)
            .flatten()
            .map(|&(name, _)| name)
            .collect();
        require(
            !names.is_empty(),
            "the splits",
            "at least one that was fitted",
            "none",
        )?;
        let values_of = |name: &str| -> Vec<f64> {
            let value = |measures: &Option<Measures>| {
                measures.as_ref()?.iter().find(|(own, _)| *own == name)?.1
            };
            measured
                .iter()
                .map(|measures| value(measures).unwrap_or(f64::NAN))
                .collect()
        };
        let by_split: Vec<Vec<f64>> = names
            .iter()
            .map(|name| self.with_weights(name, &values_of, splits))
            .collect();

        let mut means = BTreeMap::new();
        for (&name, values) in names.iter().zip(&by_split) {
            means.insert(name, sum(values) / values.len() as f64);
        }
        if let Some(rmse) = means.get_mut("rmse") {
            // A mean of roots would flatter it, the more so the fewer rows a split holds out.
            let squares: Vec<f64> = values_of("rmse").iter().map(|root| root * root).collect();
            let masses = self.masses("rmse", splits);
            *rmse = (dot(&squares, &masses) / sum(&masses)).sqrt();
        }
        let mut floors = BTreeMap::new();
        if !means[names[0]].is_nan() {
            if self.is_binary() {
                let pooled = pooled_measures(self.pooled_table(splits));
                means.extend(
                    pooled
                        .into_iter()
                        .map(|(name, value)| (name, value.unwrap_or(f64::NAN))),
                );
            }
            floors = self.fixed_rule_limits(&means, overlap, splits.len())?;
        }

        let estimate = |(&name, values): (&&'static str, &Vec<f64>)| {
            let known: Vec<f64> = values
                .iter()
                .copied()
                .filter(|value| !value.is_nan())
                .collect();
            let has_limits = splits.len() > 1 && name != "trivial_weighted_youden";
            let reach = if has_limits {
                Some(overlap.mean(&known).reach)
            } else {
                None
            };
            widest_estimate(name, means[name], reach, floors.get(name).copied())
        };
        Ok(Summary {
            estimates: names.iter().zip(&by_split).map(estimate).collect(),
            by_split,
        })
    }

    /// For two classes: the mean held-out sensitivity at each false-positive rate, with pointwise limits.
    pub fn mean_roc(
        &self,
        splits: &[Option<HeldOut>],
        test_ratio: f64,
        rates: &[f64],
    ) -> Result<Vec<Estimate>> {
        let overlap = Overlap {
            test_ratio,
            level: self.settings.level,
        };
        self.population.outcome.cases()?;
        for said in splits.iter().flatten() {
            self.measures(said)?;
        }
        let curve = |said: &Option<HeldOut>| Some(self.roc(said.as_ref()?)?.sensitivities(rates));
        let curves: Vec<Option<Vec<f64>>> = splits.iter().map(curve).collect();
        let masses = self.masses("auc", splits);
        let at_rate = |at: usize| {
            let values: Vec<f64> = curves
                .iter()
                .map(|curve| curve.as_ref().map_or(f64::NAN, |curve| curve[at]))
                .collect();
            let found = overlap.mean(&linearised(&values, &masses));
            let known = |value: f64| (!value.is_nan()).then(|| value.clamp(0.0, 1.0));
            Estimate {
                measure: "sensitivity",
                estimate: known(found.mean),
                lower: known(found.mean - found.reach),
                upper: known(found.mean + found.reach),
            }
        };
        Ok((0..rates.len()).map(at_rate).collect())
    }

    /// A measure's value on each split, such that their plain mean and spread allow for the rows' weights.
    fn with_weights(
        &self,
        measure: &str,
        values_of: &dyn Fn(&str) -> Vec<f64>,
        splits: &[Option<HeldOut>],
    ) -> Vec<f64> {
        let of = |measure: &str| linearised(&values_of(measure), &self.masses(measure, splits));
        let rows = self.population.rows();
        let are_equal = self.weights(&rows).iter().all(|&weight| weight == 1.0);
        let weight = match measure {
            "youden" if !are_equal => 0.5,
            "weighted_youden" if !are_equal => self.settings.weight,
            _ => return of(measure),
        };
        let index = |(sensitivity, specificity): (f64, f64)| {
            2.0 * weight * sensitivity + 2.0 * (1.0 - weight) * specificity - 1.0
        };
        of("sensitivity")
            .into_iter()
            .zip(of("specificity"))
            .map(index)
            .collect()
    }

    /// How much each split counts in the mean of a measure: the mean weight of the rows, or pairs, that it rests on.
    fn masses(&self, measure: &str, splits: &[Option<HeldOut>]) -> Vec<f64> {
        let mass = |said: &HeldOut| {
            let weights = self.weights(&said.rows);
            let is_case = self.cases(&said.rows);
            let mean = |counts: fn(bool) -> bool| {
                let counted: Vec<f64> = (0..weights.len())
                    .filter(|&at| counts(is_case[at]))
                    .map(|at| weights[at])
                    .collect();
                if counted.is_empty() {
                    1.0
                } else {
                    sum(&counted) / counted.len() as f64
                }
            };
            let cases = || mean(|is_case| is_case);
            let controls = || mean(|is_case| !is_case);
            let all = || mean(|_| true);
            match measure {
                "sensitivity" => cases(),
                "specificity" => controls(),
                "auc" | "geometric_mean" => cases() * controls(),
                // A pair is an event and any other row.
                "concordance" => cases() * all(),
                _ => all(),
            }
        };
        splits
            .iter()
            .map(|said| said.as_ref().map_or(1.0, mass))
            .collect()
    }

    fn pooled_table(&self, splits: &[Option<HeldOut>]) -> Confusion {
        splits
            .iter()
            .flatten()
            .fold(Confusion::default(), |total, said| {
                total.plus(1.0, self.table(said))
            })
    }

    /// Kish's effective number of these rows, or of their groups, each of which has its rows' mean weight.
    fn effective_units(&self, mut rows: Vec<usize>) -> f64 {
        let unit = |&row: &usize| self.population.unit(row);
        rows.sort_by_key(unit);
        let weights = self.weights(&rows);
        let mut first = 0;
        let mut means = Vec::new();
        for own in rows.chunk_by(|a, b| unit(a) == unit(b)) {
            means.push(sum(&weights[first..][..own.len()]) / own.len() as f64);
            first += own.len();
        }
        sum(&means).powi(2) / dot(&means, &means)
    }

    /// Limits from the counts of rows or groups alone, for when the splits happen to agree too well.
    fn fixed_rule_limits(
        &self,
        means: &BTreeMap<&'static str, f64>,
        overlap: Overlap,
        splits: usize,
    ) -> Result<BTreeMap<&'static str, Limits>> {
        let level = self.settings.level;
        let rows = self.population.rows();
        let (cases, controls): (Vec<usize>, Vec<usize>) = rows
            .iter()
            .partition(|&&row| self.population.outcome.stratum(row) == 1);
        if !self.is_binary() {
            let counted = if let Outcome::Survival { .. } = self.population.outcome {
                cases
            } else {
                rows
            };
            let units = overlap.effective(self.effective_units(counted), splits);
            let shares = means
                .iter()
                .filter(|&(name, _)| possible(name) == [0.0, 1.0]);
            return Ok(shares
                .map(|(&name, &share)| (name, share_limits(share, units, level)))
                .collect());
        }
        let cases = self.class_counts(cases, means["sensitivity"]);
        let controls = self.class_counts(controls, means["specificity"]);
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
        let estimates =
            table(1).effective_estimates(table(2), self.settings.weight, None, level)?;
        let with_limits =
            |each: Estimate| Some((each.measure, [each.lower?, each.upper.unwrap_or(f64::NAN)]));
        let mut limits: BTreeMap<_, _> = estimates.into_iter().filter_map(with_limits).collect();
        let effective = |class: &ClassCounts| overlap.effective(class.right + class.wrong, splits);
        limits.insert(
            "auc",
            auc_limits(means["auc"], effective(&cases), effective(&controls), level),
        );
        Ok(limits)
    }

    fn class_counts(&self, rows: Vec<usize>, share_right: f64) -> ClassCounts {
        let total = sum(&self.weights(&rows));
        let units = self.effective_units(rows).round_ties_even();
        let right = (share_right * units).round_ties_even();
        ClassCounts {
            right,
            wrong: units - right,
            unit_weight: total / units,
        }
    }
}

/// One class as a fixed rule would have called its effective units.
struct ClassCounts {
    right: f64,
    wrong: f64,
    /// It keeps the prevalence, on which accuracy and the predictive values depend.
    unit_weight: f64,
}

/// The estimate with the wider of two intervals on each side: `reach` about it, and the `floor`.
fn widest_estimate(
    measure: &'static str,
    mean: f64,
    reach: Option<f64>,
    floor: Option<Limits>,
) -> Estimate {
    let mut estimate = Estimate {
        measure,
        estimate: None,
        lower: None,
        upper: None,
    };
    if mean.is_nan() {
        return estimate;
    }
    estimate.estimate = Some(mean);
    let Some(reach) = reach else {
        return estimate;
    };
    let [least, most] = possible(measure);
    let [floor_lower, floor_upper] = floor.unwrap_or([f64::NAN; 2]);
    let lower = (mean - reach).min(floor_lower).clamp(least, most);
    let upper = (mean + reach).max(floor_upper).clamp(least, most);
    if lower < upper {
        estimate.lower = Some(lower);
        estimate.upper = Some(upper);
    }
    estimate
}
