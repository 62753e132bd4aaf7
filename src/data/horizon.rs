//! Survival as two classes: an event by the horizon, or none.

use super::survival::Survival;
use super::{Label, Outcome};
use crate::error::{Error, Result, require_length};
use crate::numeric::order::ascending;
use crate::numeric::vector::sum;

/// The rows whose class is known, weighted to stand for those that were censored too soon.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct AtHorizon {
    /// Whether each row had the event by the horizon.
    pub is_case: Vec<bool>,
    /// Each row's weight over its chance of being followed that long. Zero for a row that was not.
    pub weights: Vec<f64>,
}

impl AtHorizon {
    /// With the labels 0 and 1.
    pub(crate) fn outcome(&self) -> Outcome {
        Outcome::Classes {
            codes: self.is_case.iter().copied().map(usize::from).collect(),
            labels: vec![Label::Integer(0), Label::Integer(1)],
        }
    }
}

impl Survival {
    /// The classes at its horizon, with Kaplan and Meier's estimate of censoring from the rows of positive weight.
    ///
    /// Cases have the relative weights of scikit-survival. Their total is Kaplan and Meier's risk, also where
    /// events and censoring tie.
    pub fn at_horizon(&self, weights: &[f64]) -> Result<AtHorizon> {
        require_length("row weights", self.rows(), weights.len())?;
        let horizon = self.horizon.ok_or(Error::OutcomeKind(
            "two classes, or survival times and a horizon",
        ))?;
        let mut order = ascending(&self.time);
        order.retain(|&row| weights[row] > 0.0);
        let longest = order.last().map_or(0.0, |&row| self.time[row]);
        let is_case: Vec<bool> = (0..self.rows())
            .map(|row| self.event[row] && self.time[row] <= horizon)
            .collect();
        // Where the study itself ends at the horizon, those who reach it are controls.
        let is_control = |row: usize| {
            !is_case[row]
                && (self.time[row] > horizon || (self.time[row] == horizon && longest == horizon))
        };
        if !order.iter().any(|&row| is_control(row)) {
            return Err(Error::HorizonPastFollowUp { horizon, longest });
        }

        let total = sum(weights);
        let mut at_risk = total;
        let mut followed = 1.0;
        let mut found = vec![0.0; self.rows()];
        for tied in order.chunk_by(|&a, &b| self.time[a] == self.time[b]) {
            let weight_of = |is_counted: &dyn Fn(usize) -> bool| -> f64 {
                tied.iter()
                    .filter(|&&row| is_counted(row))
                    .map(|&row| weights[row])
                    .sum()
            };
            let censored = weight_of(&|row| !is_case[row] && !is_control(row));
            at_risk -= weight_of(&|row| is_case[row]);
            followed *= 1.0 - censored / at_risk;
            at_risk -= censored;
            for &row in tied.iter().filter(|&&row| is_case[row] || is_control(row)) {
                found[row] = weights[row] / followed;
            }
        }
        let weight_of_class = |class: bool| -> f64 {
            (0..self.rows())
                .filter(|&row| is_case[row] == class)
                .map(|row| found[row])
                .sum()
        };
        let cases = weight_of_class(true);
        if cases == 0.0 {
            return Err(Error::NoEventByHorizon(horizon));
        }
        if followed < 1.0 {
            let rate = (total - weight_of_class(false)) / cases;
            (0..self.rows())
                .filter(|&row| is_case[row])
                .for_each(|row| found[row] *= rate);
        }
        Ok(AtHorizon {
            is_case,
            weights: found,
        })
    }
}
