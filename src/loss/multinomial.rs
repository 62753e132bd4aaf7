use super::interface::{Curvature, Loss, Term};
use super::likelihood::{Likelihood, Observed, Plateau};
use crate::data::{Outcome, claim_cells};
use crate::error::{Error, Result};
use crate::numeric::special::{exp, ln};
use crate::numeric::vector::{dot, vectorised};

/// Keeps the Hessian positive definite where a class is all but impossible.
const LEAST_VARIANCE: f64 = 1e-12;
/// Keeps products of such probabilities from underflowing, which is slow.
const LEAST_PROBABILITY: f64 = 1e-15;

/// `Σ w [ln Σₖ e^ηₖ − η_y]`, with no reference class. `y` has a 0/1 run for each class.
pub(super) struct Multinomial<'a> {
    pub y: &'a [f64],
    pub weights: Vec<f64>,
}

/// Writes each row's class probabilities, and returns its `ln Σₖ e^ηₖ`.
fn softmax_rows(eta: &[f64], rows: usize, probabilities: &mut [f64]) -> Vec<f64> {
    let mut largest = eta[..rows].to_vec();
    let mut totals = vec![0.0; rows];
    vectorised(
        #[inline(always)]
        || {
            for eta in eta.chunks(rows.max(1)).skip(1) {
                for (largest, &eta) in largest.iter_mut().zip(eta) {
                    *largest = if eta > *largest { eta } else { *largest };
                }
            }
            for (eta, out) in eta
                .chunks(rows.max(1))
                .zip(probabilities.chunks_mut(rows.max(1)))
            {
                for (((out, eta), largest), total) in
                    out.iter_mut().zip(eta).zip(&largest).zip(&mut totals)
                {
                    *out = exp(eta - largest);
                    *total += *out;
                }
            }
            for (largest, total) in largest.iter_mut().zip(&mut totals) {
                *largest += ln(*total);
                *total = 1.0 / *total;
            }
            for out in probabilities.chunks_mut(rows.max(1)) {
                for (out, share) in out.iter_mut().zip(&totals) {
                    *out *= share;
                }
            }
        },
    );
    largest
}

impl Loss for Multinomial<'_> {
    fn outputs(&self) -> usize {
        self.y.len() / self.weights.len()
    }

    fn evaluate(&self, eta: &[f64], slope: &mut [f64]) -> f64 {
        let rows = self.weights.len();
        let mut losses = softmax_rows(eta, rows, slope);
        vectorised(
            #[inline(always)]
            || {
                for ((slope, y), eta) in slope
                    .chunks_mut(rows)
                    .zip(self.y.chunks(rows))
                    .zip(eta.chunks(rows))
                {
                    for ((((slope, y), eta), w), loss) in slope
                        .iter_mut()
                        .zip(y)
                        .zip(eta)
                        .zip(&self.weights)
                        .zip(&mut losses)
                    {
                        *slope = w * (*slope - y);
                        *loss -= y * eta;
                    }
                }
            },
        );
        dot(&losses, &self.weights)
    }

    fn curvature(&self, eta: &[f64]) -> Curvature {
        // The margin keeps the difference of the two terms positive in single precision.
        const MARGIN: f64 = 1.0 + 1e-6;
        let rows = self.weights.len();
        let mut shared = vec![0.0; eta.len()];
        softmax_rows(eta, rows, &mut shared);
        let root_weights: Vec<f64> = self.weights.iter().map(|w| w.sqrt()).collect();
        let mut own = Vec::with_capacity(eta.len());
        for run in shared.chunks_mut(rows) {
            own.extend(
                run.iter()
                    .zip(&root_weights)
                    .map(|(p, root)| root * (MARGIN * p + LEAST_VARIANCE).sqrt()),
            );
            run.iter_mut()
                .zip(&root_weights)
                .for_each(|(p, root)| *p = root * (*p + LEAST_PROBABILITY));
        }
        let terms = vec![
            Term {
                roots: own,
                coupled: false,
                sign: 1.0,
            },
            Term {
                roots: shared,
                coupled: true,
                sign: -1.0,
            },
        ];
        Curvature {
            terms,
            risk_means: None,
        }
    }
}

pub(super) struct MultinomialFamily;

impl Likelihood for MultinomialFamily {
    fn read(&self, outcome: &Outcome) -> Result<Vec<f64>> {
        let Outcome::Classes { codes, labels } = outcome else {
            return Err(Error::OutcomeKind("classes for the multinomial family"));
        };
        let _room = claim_cells(codes.len(), labels.len())?;
        let run = |class| codes.iter().map(move |&code| f64::from(code == class));
        Ok((0..labels.len()).flat_map(run).collect())
    }

    fn loss<'a>(&self, observed: Observed<'a>, weights: Vec<f64>) -> Box<dyn Loss + 'a> {
        Box::new(Multinomial {
            y: observed.y,
            weights,
        })
    }

    fn row_losses(&self, y: &[f64], eta: &[f64], rows: usize) -> Vec<f64> {
        let mut losses = softmax_rows(eta, rows, &mut vec![0.0; eta.len()]);
        for (y, eta) in y.chunks(rows).zip(eta.chunks(rows)) {
            for ((loss, y), eta) in losses.iter_mut().zip(y).zip(eta) {
                *loss -= y * eta;
            }
        }
        losses
    }

    fn means(&self, eta: &[f64], rows: usize) -> Vec<f64> {
        let mut means = vec![0.0; eta.len()];
        softmax_rows(eta, rows, &mut means);
        means
    }

    fn plateau(&self) -> Plateau {
        Plateau::Gain(1e-5)
    }
}
