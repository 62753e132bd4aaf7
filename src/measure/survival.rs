//! Measures of survival times: concordance, and Kaplan and Meier's curve.

use serde::Serialize;

use crate::data::{FollowUp, Survival};
use crate::error::{Result, require, require_finite, require_length};
use crate::numeric::order::{ascending, distinct};

/// Harrell's concordance of `risks` with right-censored times, or `None` if no pair can be ordered.
///
/// A pair counts by the product of its weights, and a tie in risk counts one half.
pub fn concordance(
    time: &[f64],
    event: &[bool],
    risks: &[f64],
    weights: &[f64],
) -> Result<Option<f64>> {
    Survival::new(time, event, FollowUp::NONE)?.concordance(risks, weights)
}

/// A point of a survival curve.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct SurvivalPoint {
    /// The time.
    pub time: f64,
    /// The share that is free of the event after it. `None` once nobody is followed and some might still be.
    pub survival: Option<f64>,
    /// The weight of the rows that are followed at least that long.
    pub at_risk: f64,
}

/// A Fenwick tree: the weight of some rows, by the rank of their risk.
struct WeightByRank(Vec<f64>);

impl WeightByRank {
    fn add(&mut self, rank: usize, weight: f64) {
        let mut at = rank + 1;
        while at < self.0.len() {
            self.0[at] += weight;
            at += at & at.wrapping_neg();
        }
    }

    fn below(&self, rank: usize) -> f64 {
        let places = std::iter::successors(Some(rank), |at| Some(at & at.wrapping_sub(1)));
        places.take_while(|&at| at > 0).map(|at| self.0[at]).sum()
    }
}

impl Survival {
    /// As [`concordance`], over the pairs that are at risk together in one stratum.
    pub fn concordance(&self, risks: &[f64], weights: &[f64]) -> Result<Option<f64>> {
        require_length("the risks", self.rows(), risks.len())?;
        require_length("the weights", self.rows(), weights.len())?;
        require_finite("score", risks)?;
        let mut right = 0.0;
        let mut pairs = 0.0;
        let mut entered = self.by_entry.iter().copied().peekable();
        for rows in self
            .by_exit
            .chunk_by(|&a, &b| self.stratum(a) == self.stratum(b))
        {
            let stratum = self.stratum(rows[0]);
            let levels = distinct(rows.iter().map(|&row| risks[row]).collect());
            let rank = |row: usize| levels.partition_point(|&level| level < risks[row]);
            let mut outliving = WeightByRank(vec![0.0; levels.len() + 1]);
            // Rounding would leave a trace of the rows that are taken out, so they are counted too.
            let mut count = 0;
            for tied in rows.chunk_by(|&a, &b| self.are_tied(a, b)) {
                let is_late = |&row: &usize| {
                    self.stratum(row) == stratum && self.entry[row] >= self.time[tied[0]]
                };
                while let Some(row) = entered.next_if(is_late) {
                    outliving.add(rank(row), -weights[row]);
                    count -= 1;
                }
                for &row in tied.iter().filter(|&&row| self.event[row] && count > 0) {
                    right += weights[row]
                        * (outliving.below(rank(row)) + outliving.below(rank(row) + 1))
                        / 2.0;
                    pairs += weights[row] * outliving.below(levels.len());
                }
                tied.iter()
                    .for_each(|&row| outliving.add(rank(row), weights[row]));
                count += tied.len();
            }
            while entered
                .next_if(|&row| self.stratum(row) == stratum)
                .is_some()
            {}
        }
        Ok((pairs > 0.0).then(|| right / pairs))
    }

    /// Kaplan and Meier's curve of the weighted rows, over all strata, at these times.
    pub fn kaplan_meier(&self, weights: &[f64], times: &[f64]) -> Result<Vec<SurvivalPoint>> {
        require_length("the weights", self.rows(), weights.len())?;
        require(
            self.entry.is_empty(),
            "entry times",
            "left out of a survival curve",
            format_args!("given"),
        )?;
        let mut order = ascending(&self.time);
        order.retain(|&row| weights[row] > 0.0);
        let groups: Vec<&[usize]> = order
            .chunk_by(|&a, &b| self.time[a] == self.time[b])
            .collect();
        let mut at_risk = vec![0.0; groups.len() + 1];
        for (at, tied) in groups.iter().enumerate().rev() {
            at_risk[at] = at_risk[at + 1] + tied.iter().map(|&row| weights[row]).sum::<f64>();
        }
        let mut free = vec![1.0];
        for (at, tied) in groups.iter().enumerate() {
            let events: f64 = tied
                .iter()
                .map(|&row| weights[row] * f64::from(self.event[row]))
                .sum();
            free.push(free[at] * (1.0 - events / at_risk[at]));
        }
        let point = |&time: &f64| {
            let at_risk = at_risk[groups.partition_point(|tied| self.time[tied[0]] < time)];
            let survival = free[groups.partition_point(|tied| self.time[tied[0]] <= time)];
            SurvivalPoint {
                time,
                survival: (at_risk > 0.0 || survival == 0.0).then_some(survival),
                at_risk,
            }
        };
        Ok(times.iter().map(point).collect())
    }
}
