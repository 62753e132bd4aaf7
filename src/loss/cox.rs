use super::interface::{Curvature, Loss};
use super::likelihood::{Likelihood, Observed, Plateau};
use super::risk_sets::{Event, RiskSets, Ties, sums_at_risk};
use crate::data::Outcome;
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
    /// Weighted rows from the latest time to the earliest, events after ties that are censored.
    order: Vec<usize>,
    events: Vec<Event>,
    /// For each event, the mean weight of those tied with it.
    shares: Vec<f64>,
}

impl Cox {
    pub(super) fn new(observed: Observed, weights: Vec<f64>) -> Self {
        let Observed {
            y: time,
            outcome,
            latest_first,
            ties,
        } = observed;
        let event: Vec<bool> = (0..time.len())
            .map(|row| outcome.stratum(row) == 1)
            .collect();
        let order: Vec<usize> = latest_first
            .iter()
            .copied()
            .filter(|&row| weights[row] > 0.0)
            .collect();
        let mut events = Vec::new();
        let mut shares = Vec::new();
        let mut start = 0;
        for tied in order.chunk_by(|&a, &b| time[a] == time[b] && event[a] == event[b]) {
            let end = start + tied.len();
            let count = tied.len() as f64;
            if event[tied[0]] {
                let step = if ties == Ties::Efron {
                    1.0 / count
                } else {
                    0.0
                };
                events.extend((0..tied.len()).map(|r| Event {
                    start,
                    end,
                    gone: r as f64 * step,
                }));
                shares.resize(
                    events.len(),
                    tied.iter().map(|&row| weights[row]).sum::<f64>() / count,
                );
            }
            start = end;
        }
        let event_weights = weights
            .iter()
            .zip(event)
            .map(|(w, seen)| w * f64::from(seen))
            .collect();
        Self {
            weights,
            event_weights,
            order,
            events,
            shares,
        }
    }

    pub fn order(time: &[f64], event: &[bool]) -> Vec<usize> {
        let mut order: Vec<usize> = (0..time.len()).collect();
        order.sort_by(|&a, &b| {
            (time[b] + 0.0)
                .total_cmp(&(time[a] + 0.0))
                .then(event[a].cmp(&event[b]))
        });
        order
    }

    /// The weighted risks relative to the largest, that largest `η`, and each event's total at risk.
    fn risks(&self, eta: &[f64]) -> (Vec<f64>, f64, Vec<f64>) {
        let top = self
            .order
            .iter()
            .map(|&row| eta[row])
            .fold(f64::MIN, |top, eta| if eta > top { eta } else { top });
        let mut risks = vec![0.0; eta.len()];
        map_and_sum(
            [eta, eta, &self.weights],
            &mut risks,
            #[inline(always)]
            |eta, _, w| (0.0, w * exp((eta - top).clamp(LEAST_LOG_RISK, 0.0))),
        );
        let totals = sums_at_risk(&self.order, &self.events, &risks);
        (risks, top, totals)
    }

    /// Writes each row's expected number of events, given each event's rise in the hazard.
    fn expected(&self, risks: &[f64], rises: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        let mut hazard = 0.0;
        let mut reached = self.order.len();
        let mut rest = rises;
        for tied in self.events.chunk_by(|a, b| a.end == b.end).rev() {
            let Event { start, end, .. } = tied[0];
            let (earlier, rises) = rest.split_at(rest.len() - tied.len());
            self.order[end..reached]
                .iter()
                .for_each(|&row| out[row] = risks[row] * hazard);
            let own = hazard
                + tied
                    .iter()
                    .zip(rises)
                    .map(|(event, rise)| (1.0 - event.gone) * rise)
                    .sum::<f64>();
            self.order[start..end]
                .iter()
                .for_each(|&row| out[row] = risks[row] * own);
            hazard += rises.iter().sum::<f64>();
            reached = start;
            rest = earlier;
        }
        self.order[..reached]
            .iter()
            .for_each(|&row| out[row] = risks[row] * hazard);
    }

    /// The event times in rising order, each with the log cumulative hazard of a row with `η = 0`.
    pub fn baseline(&self, time: &[f64], eta: &[f64]) -> Vec<(f64, f64)> {
        let (_, top, totals) = self.risks(eta);
        let mut steps = Vec::<(f64, f64)>::new();
        let mut hazard = 0.0;
        for ((event, share), total) in self.events.iter().zip(&self.shares).zip(totals).rev() {
            let at = time[self.order[event.start]];
            hazard += share / total;
            steps.pop_if(|last| last.0 == at);
            steps.push((at, f64::ln(hazard) - top));
        }
        steps
    }
}

impl Loss for Cox {
    fn evaluate(&self, eta: &[f64], slope: &mut [f64]) -> f64 {
        let (risks, top, totals) = self.risks(eta);
        let mut rises = vec![0.0; totals.len()];
        let value = map_and_sum(
            [&totals, &totals, &self.shares],
            &mut rises,
            #[inline(always)]
            |total, _, share| (share * (ln(total) + top), share / total),
        );
        self.expected(&risks, &rises, slope);
        slope
            .iter_mut()
            .zip(&self.event_weights)
            .for_each(|(slope, seen)| *slope -= seen);
        value - dot(&self.event_weights, eta)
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
        self.expected(&risks, &rises, &mut expected);
        expected
            .iter_mut()
            .zip(&self.weights)
            .for_each(|(e, w)| *e = *e * (1.0 + RELATIVE_MARGIN) + ABSOLUTE_MARGIN * w);
        let scales = self
            .shares
            .iter()
            .zip(&totals)
            .map(|(share, total)| share.sqrt() / total)
            .collect();
        let sets = RiskSets {
            risks,
            order: self.order.clone(),
            events: self.events.clone(),
            scales,
        };
        Curvature {
            risk_sets: Some(sets),
            ..Curvature::diagonal(expected)
        }
    }

    fn saturated(&self) -> f64 {
        let term = |(event, share): (&Event, &f64)| {
            share * (share * (event.end - event.start) as f64 * (1.0 - event.gone)).ln()
        };
        self.events.iter().zip(&self.shares).map(term).sum()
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
        Box::new(Cox::new(observed, weights))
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
