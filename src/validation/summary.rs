//! From what each split's fit said, to an estimate and an interval for each measure.

use super::assessor::{Assessor, HeldOut, Measures};
use super::binary::POOLED;
use super::counts::Values;
use super::intervals::{Limits, Overlap, linearised, widest_estimate};
use crate::error::{Result, require};
use crate::measure::{Estimate, ratio_estimates};
use crate::numeric::vector::{dot, sum};

/// The held-out measures of all splits together.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// Each measure with its limits. If any split failed, all are `None`.
    pub estimates: Vec<Estimate>,
    /// For each of those, a value for each split, whose plain mean and spread allow for the rows'
    /// weights. It is NaN where the fit failed.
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

        let fitted: Option<Vec<&HeldOut>> = splits.iter().map(Option::as_ref).collect();
        let Some(fitted) = fitted else {
            let unknown = |&name: &&'static str| widest_estimate(name, f64::NAN, None);
            return Ok(Summary {
                estimates: names.iter().map(unknown).collect(),
                by_split,
            });
        };

        let mean = |values: &Vec<f64>| sum(values) / values.len() as f64;
        let mut means: Values = names
            .iter()
            .copied()
            .zip(by_split.iter().map(mean))
            .collect();
        if let Some(rmse) = means.get_mut("rmse") {
            // A mean of roots would flatter it, the more so the fewer rows a split holds out.
            let squares: Vec<f64> = values_of("rmse").iter().map(|root| root * root).collect();
            let masses = self.masses("rmse", splits);
            *rmse = (dot(&squares, &masses) / sum(&masses)).sqrt();
        }
        let all = HeldOut::joined(fitted.iter().copied());
        if self.is_binary() {
            let pooled = self
                .measures(&all)?
                .into_iter()
                .filter(|(name, _)| POOLED.contains(name));
            means.extend(pooled.map(|(name, value)| (name, value.unwrap_or(f64::NAN))));
        }
        let effective = |units: f64| overlap.effective(units, splits.len());
        let mut floors = self.count_limits(&means, &self.population().rows(), effective)?;
        floors.extend(self.risk_limits(&all)?);
        let ranked = fitted
            .iter()
            .filter(|said| self.is_binary() && self.roc(said).is_some());
        let ranked = HeldOut::joined(ranked.copied()).rows;
        if !ranked.is_empty() && ranked.len() < all.rows.len() {
            // Only the splits that have both classes say anything of the AUC.
            floors.extend(
                self.count_limits(&means, &ranked, effective)?
                    .remove_entry("auc"),
            );
        }

        let estimate = |(&name, values): (&&'static str, &Vec<f64>)| {
            let mean = means[name];
            if splits.len() == 1 || name == "trivial_weighted_youden" {
                return widest_estimate(name, mean, None);
            }
            let floor = floors.get(name).copied();
            // Sites differ in their prevalence, and so in these, however well the rule does.
            if name.starts_with("calibration")
                || (self.settings.counts_rows && POOLED.contains(&name))
            {
                return widest_estimate(name, mean, floor);
            }
            let reach = overlap.mean(values).reach;
            let apparent = fitted
                .iter()
                .map(|said| said.apparent.get(name).copied().unwrap_or(mean));
            let gain = overlap.learning_gain(apparent.sum::<f64>() / fitted.len() as f64 - mean);
            let limits: Limits = [mean - reach + gain.min(0.0), mean + reach + gain.max(0.0)];
            widest_estimate(name, mean, [limits].into_iter().chain(floor))
        };
        let mut estimates: Vec<Estimate> = names.iter().zip(&by_split).map(estimate).collect();
        self.derive_ratios(&mut estimates);
        Ok(Summary {
            estimates,
            by_split,
        })
    }

    /// Likelihood ratios, and predictive values at a prevalence, follow from the sensitivity and specificity with their limits.
    fn derive_ratios(&self, estimates: &mut [Estimate]) {
        let band = |name: &str| {
            let found = estimates.iter().find(|each| each.measure == name)?;
            Some([
                found.estimate?,
                found.lower.unwrap_or(f64::NAN),
                found.upper.unwrap_or(f64::NAN),
            ])
        };
        let both = band("sensitivity").zip(band("specificity"));
        for derived in ratio_estimates(both, self.settings.prevalence) {
            if let Some(own) = estimates
                .iter_mut()
                .find(|own| own.measure == derived.measure)
            {
                *own = derived;
            }
        }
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
        self.population().outcome.cases()?;
        for said in splits.iter().flatten() {
            self.check(said)?;
        }
        let curve = |said: &Option<HeldOut>| Some(self.roc(said.as_ref()?)?.sensitivities(rates));
        let curves: Vec<Option<Vec<f64>>> = splits.iter().map(curve).collect();
        let masses = self.masses("auc", splits);
        let at_rate = |at: usize| {
            let values: Vec<f64> = curves
                .iter()
                .map(|curve| curve.as_ref().map_or(f64::NAN, |curve| curve[at]))
                .collect();
            let found = overlap.mean(&unless_failed(linearised(&values, &masses), splits));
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
        let of = |measure: &str| {
            unless_failed(
                linearised(&values_of(measure), &self.masses(measure, splits)),
                splits,
            )
        };
        let rows = self.population().rows();
        let are_alike = self.weights(&rows).iter().all(|&weight| weight == 1.0)
            && !self.settings.counts_rows
            && !values_of(measure).iter().any(|value| value.is_nan());
        let weight = match measure {
            "youden" if !are_alike => 0.5,
            "weighted_youden" if !are_alike => self.settings.weight,
            "geometric_mean" if self.settings.counts_rows => {
                return geometric_means(&of("sensitivity"), &of("specificity"));
            }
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

    /// How much each split counts in the mean of a measure.
    fn masses(&self, measure: &str, splits: &[Option<HeldOut>]) -> Vec<f64> {
        let mass = |said: &HeldOut| self.mass(measure, said, self.settings.counts_rows);
        splits
            .iter()
            .map(|said| said.as_ref().map_or(1.0, mass))
            .collect()
    }

    /// The mean weight of the rows, or pairs, that a measure rests on; or if it `counts_rows`, their total.
    pub(super) fn mass(&self, measure: &str, said: &HeldOut, counts_rows: bool) -> f64 {
        let weights = self.weights(&said.rows);
        let is_case = self.cases(&said.rows);
        let of = |counts: fn(bool) -> bool| {
            let counted: Vec<f64> = (0..weights.len())
                .filter(|&at| counts(is_case[at]))
                .map(|at| weights[at])
                .collect();
            if counts_rows {
                sum(&counted)
            } else {
                sum(&counted) / counted.len().max(1) as f64
            }
        };
        let cases = || of(|is_case| is_case);
        let controls = || of(|is_case| !is_case);
        let all = || of(|_| true);
        match measure {
            "sensitivity" | "rule_out_sensitivity" => cases(),
            "specificity" => controls(),
            "auc" | "partial_auc" | "geometric_mean" => cases() * controls(),
            // A pair is an event and any other row.
            "concordance" => cases() * all(),
            _ => all(),
        }
    }
}

/// Values whose mean is the geometric mean of two means, and whose spread gives its error.
fn geometric_means(first: &[f64], second: &[f64]) -> Vec<f64> {
    let [a, b] = [first, second].map(|values| sum(values) / values.len() as f64);
    let linear = |(x, y): (&f64, &f64)| {
        if a * b > 0.0 {
            (a * b).sqrt() * (x / a + y / b) / 2.0
        } else {
            a * b
        }
    };
    first.iter().zip(second).map(linear).collect()
}

/// With NaN for each split whose fit failed.
fn unless_failed(mut values: Vec<f64>, splits: &[Option<HeldOut>]) -> Vec<f64> {
    for (value, _) in values
        .iter_mut()
        .zip(splits)
        .filter(|(_, said)| said.is_none())
    {
        *value = f64::NAN;
    }
    values
}
