//! The means of a column over the events' risk sets, whose Gram matrix a Cox Hessian lacks.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use super::risk_sets::Timeline;
use crate::numeric::vector::{dot, sum};

/// Neighbouring risk sets have nearly the same means, so a stratum with many events keeps about this
/// many, each the average of a run. By Jensen's inequality the Hessian is then overstated, and only slightly.
const MEANS_PER_STRATUM: usize = 256;
/// Very many strata have as many means as events, which for every column would outweigh the Hessian.
const MOST_KEPT_MEANS: usize = 4096;

pub(crate) struct RiskMeans {
    /// One run of the rows for each output.
    pub risks: Vec<f64>,
    timeline: Arc<Timeline>,
    /// What each event's sum over its risk set adds to the mean of its run.
    scales: Vec<f64>,
    events_per_run: usize,
    /// By coefficient, since a Hessian that grows needs all of them again.
    known: RefCell<HashMap<usize, Arc<[f64]>>>,
}

impl RiskMeans {
    /// Each event has its weight in `shares`, and the sum of `risks` over its risk set in `totals`.
    pub(super) fn new(
        risks: Vec<f64>,
        timeline: Arc<Timeline>,
        shares: &[f64],
        totals: &[f64],
    ) -> Self {
        let events_per_run = (shares.len() / (MEANS_PER_STRATUM * timeline.strata().max(1))).max(1);
        let mut scales = Vec::with_capacity(shares.len());
        for (shares, totals) in shares
            .chunks(events_per_run)
            .zip(totals.chunks(events_per_run))
        {
            let root = sum(shares).sqrt();
            scales.extend(
                shares
                    .iter()
                    .zip(totals)
                    .map(|(share, total)| share / root / total),
            );
        }
        Self {
            risks,
            timeline,
            scales,
            events_per_run,
            known: RefCell::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.scales.len().div_ceil(self.events_per_run)
    }

    /// The scaled means of coefficient `id`, whose column times `risks` is `weighted`.
    pub fn of(&self, id: usize, weighted: impl FnOnce() -> Vec<f64>) -> Arc<[f64]> {
        let means = || {
            let sums = self.timeline.sums_at_risk(&weighted());
            if self.events_per_run == 1 {
                return sums
                    .iter()
                    .zip(&self.scales)
                    .map(|(sum, scale)| sum * scale)
                    .collect();
            }
            let runs = sums
                .chunks(self.events_per_run)
                .zip(self.scales.chunks(self.events_per_run));
            runs.map(|(sums, scales)| dot(sums, scales)).collect()
        };
        if self.len() > MOST_KEPT_MEANS {
            return means();
        }
        self.known
            .borrow_mut()
            .entry(id)
            .or_insert_with(means)
            .clone()
    }
}
