use std::sync::Arc;

use super::interface::{Curvature, Loss};
use super::likelihood::{Likelihood, Observed, Plateau};
use super::risk_means::RiskMeans;
use super::risk_sets::{Ties, Timeline};
use crate::data::{Outcome, Survival};
use crate::error::{Error, Result};
use crate::numeric::special::{exp, ln};
use crate::numeric::vector::{dot, map_and_sum};

/// A smaller relative risk could leave a risk set with a total of zero.
const LEAST_LOG_RISK: f64 = -600.0;
/// A relative and an absolute margin keep the difference of the Hessian's two terms positive in single precision.
const RELATIVE_MARGIN: f64 = 1e-6;
const ABSOLUTE_MARGIN: f64 = 1e-12;

/// The negative log partial likelihood.
pub(crate) struct Cox {
    weights: Vec<f64>,
    /// The weight of each row's event, or zero.
    event_weights: Vec<f64>,
    timeline: Arc<Timeline>,
    /// For each event, the mean weight of those tied with it.
    shares: Vec<f64>,
}

impl Cox {
    pub fn new(survival: &Survival, ties: Ties, weights: Vec<f64>) -> Self {
        let timeline = Timeline::new(survival, &weights, ties);
        let mut shares = Vec::with_capacity(timeline.gone.len());
        for time in &timeline.times {
            let tied = &timeline.by_exit[time.tied.clone()];
            let total: f64 = tied.iter().map(|&row| weights[row]).sum();
            shares.resize(shares.len() + tied.len(), total / tied.len() as f64);
        }
        let events = weights.iter().zip(&survival.event);
        Self {
            event_weights: events
                .map(|(weight, &seen)| weight * f64::from(seen))
                .collect(),
            weights,
            timeline: Arc::new(timeline),
            shares,
        }
    }

    /// The weighted risks relative to the largest, that largest `η`, and each event's total at risk.
    fn risks(&self, eta: &[f64]) -> (Vec<f64>, f64, Vec<f64>) {
        let rows = eta.iter().zip(&self.weights);
        let top = rows.fold(
            f64::MIN,
            |top, (&eta, &weight)| if eta > top && weight > 0.0 { eta } else { top },
        );
        let mut risks = vec![0.0; eta.len()];
        map_and_sum(
            [eta, eta, &self.weights],
            &mut risks,
            #[inline(always)]
            move |eta, _, w| (0.0, w * exp((eta - top).clamp(LEAST_LOG_RISK, 0.0))),
        );
        let mut totals = self.timeline.sums_at_risk(&risks);
        // Taking rows out of a sum can leave it a hair under zero.
        totals
            .iter_mut()
            .for_each(|total| *total = total.max(f64::MIN_POSITIVE));
        (risks, top, totals)
    }

    /// The loss at `eta`, the weighted risks, and each event's rise in the hazard.
    fn value_and_rises(&self, eta: &[f64]) -> (f64, Vec<f64>, Vec<f64>) {
        let (risks, top, totals) = self.risks(eta);
        let mut rises = vec![0.0; totals.len()];
        let log_totals = map_and_sum(
            [&totals, &totals, &self.shares],
            &mut rises,
            #[inline(always)]
            move |total, _, share| (share * (ln(total) + top), share / total),
        );
        (log_totals - dot(&self.event_weights, eta), risks, rises)
    }

    /// The loss alone.
    pub fn value(&self, eta: &[f64]) -> f64 {
        self.value_and_rises(eta).0
    }

    /// For each of so many strata: its event times in rising order, each with the log cumulative hazard at `η = 0`.
    pub fn baselines(
        &self,
        survival: &Survival,
        strata: usize,
        eta: &[f64],
    ) -> Vec<Vec<(f64, f64)>> {
        let (_, top, totals) = self.risks(eta);
        let mut rises = self
            .shares
            .iter()
            .zip(totals)
            .map(|(share, total)| share / total)
            .rev();
        let mut curves = vec![Vec::new(); strata];
        let mut hazards = vec![0.0; strata];
        for time in self.timeline.times.iter().rev() {
            let row = self.timeline.by_exit[time.tied.start];
            let stratum = survival.stratum(row);
            hazards[stratum] += rises.by_ref().take(time.tied.len()).sum::<f64>();
            curves[stratum].push((survival.time[row], f64::ln(hazards[stratum]) - top));
        }
        curves
    }
}

impl Loss for Cox {
    fn evaluate(&self, eta: &[f64], slope: &mut [f64]) -> f64 {
        let (value, risks, rises) = self.value_and_rises(eta);
        self.timeline.expected(&risks, &rises, slope);
        slope
            .iter_mut()
            .zip(&self.event_weights)
            .for_each(|(slope, seen)| *slope -= seen);
        value
    }

    fn curvature(&self, eta: &[f64]) -> Curvature {
        let (risks, _, totals) = self.risks(eta);
        let rises: Vec<f64> = self
            .shares
            .iter()
            .zip(&totals)
            .map(|(share, total)| share / total)
            .collect();
        let mut expected = vec![0.0; eta.len()];
        self.timeline.expected(&risks, &rises, &mut expected);
        expected
            .iter_mut()
            .zip(&self.weights)
            .for_each(|(e, w)| *e = *e * (1.0 + RELATIVE_MARGIN) + ABSOLUTE_MARGIN * w);
        let means = RiskMeans::new(risks, self.timeline.clone(), &self.shares, &totals);
        Curvature {
            risk_means: Some(means),
            ..Curvature::diagonal(expected)
        }
    }

    fn saturated(&self) -> f64 {
        let counts = self
            .timeline
            .times
            .iter()
            .flat_map(|time| time.tied.clone().map(|_| time.tied.len() as f64));
        let events = counts.zip(&self.timeline.gone).zip(&self.shares);
        events
            .map(|((count, gone), share)| share * (share * count * (1.0 - gone)).ln())
            .sum()
    }
}

pub(super) struct CoxFamily;

impl Likelihood for CoxFamily {
    fn read(&self, outcome: &Outcome) -> Result<Vec<f64>> {
        match outcome {
            Outcome::Survival { time, .. } => Ok(time.clone()),
            _ => Err(Error::OutcomeKind("survival times for the Cox family")),
        }
    }

    fn loss<'a>(&self, observed: Observed<'a>, weights: Vec<f64>) -> Box<dyn Loss + 'a> {
        let survival = observed.survival.expect("`read` takes only survival times");
        Box::new(Cox::new(survival, observed.ties, weights))
    }

    /// Its rows are not independent, so none has a loss of its own.
    fn row_losses(&self, _y: &[f64], _eta: &[f64], rows: usize) -> Vec<f64> {
        vec![f64::NAN; rows]
    }

    fn has_log_link(&self) -> bool {
        true
    }

    fn plateau(&self) -> Plateau {
        Plateau::SlowGain(1e-3)
    }
}
