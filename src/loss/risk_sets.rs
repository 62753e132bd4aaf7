//! The rows that are at risk at each event.

use serde::{Deserialize, Serialize};

/// How Cox's partial likelihood treats events at the same time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ties {
    /// Tied events leave the risk set by equal shares.
    #[default]
    Efron,
    /// Tied events all see the whole risk set.
    Breslow,
}

/// `order[..end]` is at risk, and `gone` of the tied events `order[start..end]` has left.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub start: usize,
    pub end: usize,
    pub gone: f64,
}

/// The means of a column over each event's risk set, whose Gram matrix the Hessian lacks.
pub(crate) struct RiskSets {
    /// One run of the rows for each output.
    pub risks: Vec<f64>,
    pub(super) order: Vec<usize>,
    pub(super) events: Vec<Event>,
    pub(super) scales: Vec<f64>,
}

impl RiskSets {
    pub fn len(&self) -> usize {
        self.events.len()
    }

    /// The scaled means of a column that has been multiplied by `risks`.
    pub fn means(&self, weighted: &[f64]) -> Vec<f64> {
        let mut sums = sums_at_risk(&self.order, &self.events, weighted);
        sums.iter_mut()
            .zip(&self.scales)
            .for_each(|(sum, scale)| *sum *= scale);
        sums
    }
}

pub(super) fn sums_at_risk(order: &[usize], events: &[Event], values: &[f64]) -> Vec<f64> {
    let mut before = 0.0;
    let mut tied = 0.0;
    let mut reached = 0;
    let sum = |rows: &[usize]| rows.iter().map(|&row| values[row]).sum::<f64>();
    let at = |event: &Event| {
        if event.end > reached {
            before += tied + sum(&order[reached..event.start]);
            tied = sum(&order[event.start..event.end]);
            reached = event.end;
        }
        before + (1.0 - event.gone) * tied
    };
    events.iter().map(at).collect()
}
