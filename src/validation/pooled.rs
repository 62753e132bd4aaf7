//! The measures of a locked rule, or of a subgroup over all splits, with limits that count each patient once.

use super::assessor::{Assessor, HeldOut, Measures};
use super::counts::Values;
use super::intervals::{Limits, widest_estimate};
use crate::error::{Error, Result};
use crate::measure::{Estimate, NetBenefit, Roc};
use crate::numeric::distribution::student_quantile;
use crate::numeric::vector::{mean_and_sd, sum};

/// Scores from different fits are never ranked together, so these are taken within each split.
const RANKINGS: [&str; 3] = ["auc", "partial_auc", "concordance"];
/// The jackknife leaves out blocks of patients: as many as keep it to this many rows in all, within those bounds.
const JACKKNIFE_ROWS: usize = 1_000_000;
const FEWEST_BLOCKS: usize = 10;
const MOST_BLOCKS: usize = 100;

impl Assessor<'_> {
    /// Each measure of all that `splits` said of `rows`. A locked rule is one split.
    pub fn pooled(&self, splits: &[HeldOut], rows: &[usize]) -> Result<Vec<Estimate>> {
        splits.iter().try_for_each(|said| self.check(said))?;
        let mut is_kept = vec![false; self.population().weights.len()];
        for &row in rows {
            if let Some(is_kept) = is_kept.get_mut(row) {
                *is_kept = true;
            }
        }
        match self.within(&is_kept)? {
            Some(own) => own.pooled_among(&among(splits, |row| is_kept[row])),
            None => Ok(Vec::new()),
        }
    }

    fn pooled_among(&self, splits: &[HeldOut]) -> Result<Vec<Estimate>> {
        let all = HeldOut::joined(splits);
        if self.weights(&all.rows).iter().all(|&weight| weight == 0.0) {
            return Ok(Vec::new());
        }
        let measures = self.together(splits)?;
        let values: Values = measures
            .iter()
            .map(|&(name, value)| (name, value.unwrap_or(f64::NAN)))
            .collect();
        let mut rows = all.rows.clone();
        rows.sort_unstable();
        rows.dedup();

        let mut limits = self.count_limits(&values, &rows, |units| units)?;
        // These are not shares of one set of units.
        limits.retain(|&name, _| !matches!(name, "concordance" | "balanced_accuracy"));
        limits.extend(self.risk_limits(&all)?);
        if let ([said], None, true) = (splits, self.population().groups, self.is_binary()) {
            limits.extend(self.delong_limits(said)?.map(|found| ("auc", found)));
        }
        let is_left = |name: &str| !limits.contains_key(name) && name != "trivial_weighted_youden";
        let left: Vec<&str> = values
            .iter()
            .filter(|(name, value)| is_left(name) && !value.is_nan())
            .map(|(&name, _)| name)
            .collect();
        for (name, reach) in left.iter().zip(self.jackknife(splits, &rows, &left)?) {
            limits.insert(name, [values[name] - reach, values[name] + reach]);
        }
        let estimate = |&(name, _): &(&'static str, _)| {
            widest_estimate(name, values[name], limits.get(name).copied())
        };
        Ok(measures.iter().map(estimate).collect())
    }

    /// For two classes: the decision curve of all the risks in `splits`.
    pub fn net_benefit(&self, splits: &[HeldOut], thresholds: &[f64]) -> Result<Vec<NetBenefit>> {
        self.population().outcome.cases()?;
        let all = HeldOut::joined(splits);
        self.check(&all)?;
        self.risks(&all)?
            .ok_or(Error::NoRisk)?
            .net_benefit(thresholds)
    }

    fn together(&self, splits: &[HeldOut]) -> Result<Measures> {
        let mut measures = self.measures(&HeldOut::joined(splits))?;
        if splits.len() == 1 {
            return Ok(measures);
        }
        let by_split: Vec<Measures> = splits
            .iter()
            .map(|said| self.measures(said))
            .collect::<Result<_>>()?;
        for (name, value) in measures
            .iter_mut()
            .filter(|(name, _)| RANKINGS.contains(name))
        {
            let mut total = 0.0;
            let mut pairs = 0.0;
            for (said, own) in splits.iter().zip(&by_split) {
                if let Some(&(_, Some(found))) = own.iter().find(|(other, _)| other == name) {
                    let mass = self.mass(name, said, true);
                    total += mass * found;
                    pairs += mass;
                }
            }
            *value = (pairs > 0.0).then(|| total / pairs);
        }
        Ok(measures)
    }

    fn delong_limits(&self, said: &HeldOut) -> Result<Option<Limits>> {
        let Ok(roc) = Roc::with_weights(
            &self.cases(&said.rows),
            &said.scores,
            &self.weights(&said.rows),
        ) else {
            return Ok(None);
        };
        let found = roc.auc_estimate(self.settings.level)?;
        Ok(found.lower.zip(found.upper).map(Limits::from))
    }

    /// Half the width of each named measure's interval, from how it moves as each block of patients is left out.
    fn jackknife(&self, splits: &[HeldOut], rows: &[usize], names: &[&str]) -> Result<Vec<f64>> {
        let mut units: Vec<usize> = rows
            .iter()
            .map(|&row| self.population().unit(row))
            .collect();
        units.sort_unstable();
        units.dedup();
        let entries: usize = splits.iter().map(|said| said.rows.len()).sum();
        let blocks = (JACKKNIFE_ROWS / entries)
            .clamp(FEWEST_BLOCKS, MOST_BLOCKS)
            .min(units.len());
        if names.is_empty() || blocks < 2 {
            return Ok(Vec::new());
        }
        let mut block_of = vec![0; self.population().weights.len()];
        for &row in rows {
            block_of[row] =
                units.partition_point(|&unit| unit < self.population().unit(row)) % blocks;
        }
        let mut values = vec![Vec::new(); names.len()];
        for block in 0..blocks {
            let measures = self.together(&among(splits, |row| block_of[row] != block))?;
            for (values, name) in values.iter_mut().zip(names) {
                let found = measures
                    .iter()
                    .find(|(own, _)| own == name)
                    .and_then(|&(_, value)| value);
                values.push(found.unwrap_or(f64::NAN));
            }
        }
        let ones = vec![1.0; blocks];
        let freedom = sum(&ones) - 1.0;
        let t = student_quantile(0.5 + self.settings.level / 2.0, freedom);
        Ok(values
            .iter()
            .map(|values| t * freedom.sqrt() * mean_and_sd(values, &ones).1)
            .collect())
    }
}

/// Without the splits that have none of those rows.
fn among(splits: &[HeldOut], is_kept: impl Fn(usize) -> bool) -> Vec<HeldOut> {
    let parts = splits.iter().map(|said| said.among(&is_kept));
    parts.filter(|said| !said.rows.is_empty()).collect()
}
