//! A few cheap steps, for searches that rank thousands of rough fits.

use super::solution::Solution;
use crate::data::Design;
use crate::loss::Loss;
use crate::numeric::vector::dot;
use crate::penalty::{Regulariser, Shape};

/// Safe on standardised columns, unless more than a few are strongly correlated.
const FIRST_LENGTH: f64 = 0.2;
/// Barzilai and Borwein's length is erratic, so it stays within these multiples of the last.
const LENGTH_RANGE: [f64; 2] = [0.25, 1e3];
/// A step that does not descend is shortened to this share, until it is a millionth of what it was.
const BACKTRACK: f64 = 0.3;
const MOST_TRIES: usize = 12;

struct Problem<'p> {
    design: &'p Design<'p>,
    loss: &'p dyn Loss,
    regulariser: &'p Regulariser,
    lam: f64,
}

impl Problem<'_> {
    /// Also writes the loss's slopes.
    fn evaluate(&self, beta: &[f64], slope: &mut [f64]) -> Solution {
        let outputs = self.loss.outputs();
        let mut fit = Solution::from_dense(self.lam, beta);
        fit.loss = self
            .loss
            .evaluate(&fit.predictors(self.design, outputs), slope);
        let blocks = beta.chunks(outputs).enumerate();
        let penalty: f64 = blocks
            .map(|(block, beta)| self.regulariser.value(block, beta, self.lam))
            .sum();
        fit.objective = fit.loss + penalty;
        fit
    }

    /// Writes the end of a proximal gradient step of this length to `next`.
    fn step(&self, beta: &[f64], gradient: &[f64], length: f64, next: &mut [f64]) {
        let Self {
            regulariser, lam, ..
        } = *self;
        for ((next, b), g) in next.iter_mut().zip(beta).zip(gradient) {
            *next = b - length * g;
        }
        for (block, next) in next.chunks_mut(self.loss.outputs()).enumerate() {
            match regulariser.shape {
                _ if regulariser.is_excluded(block) || regulariser.span(block).is_empty() => {
                    next.fill(0.0)
                }
                Shape::Separable(penalty) => {
                    let coordinate = regulariser.coordinate(penalty, block, lam);
                    for z in next {
                        *z = coordinate.descend(*z, 0.0, 1.0 / length);
                    }
                }
                Shape::Grouped(penalty) => {
                    let (penalty, level) = regulariser.group(penalty, block, lam);
                    penalty.prox(next, length * level);
                }
            }
        }
    }
}

/// Turns the values `before` into their change up to `now`, negated.
fn subtract(before: &mut [f64], now: &[f64]) {
    for (before, now) in before.iter_mut().zip(now) {
        *before -= now;
    }
}

/// Up to `steps` proximal gradient steps of Barzilai and Borwein's length, each of which descends.
///
/// The regulariser has a block for each column.
pub(crate) fn descend(
    design: &Design,
    loss: &dyn Loss,
    regulariser: &Regulariser,
    from: &Solution,
    lam: f64,
    steps: usize,
) -> Solution {
    let problem = Problem {
        design,
        loss,
        regulariser,
        lam,
    };
    let columns: Vec<usize> = (0..=design.columns()).collect();
    let size = columns.len() * loss.outputs();
    let mut beta = vec![0.0; size];
    for &(id, b) in &from.terms {
        beta[id] = b;
    }
    let mut gradient = vec![0.0; size];
    let mut other_beta = vec![0.0; size];
    let mut last_gradient = vec![0.0; size];
    let mut slope = vec![0.0; design.rows() * loss.outputs()];
    let mut fit = problem.evaluate(&beta, &mut slope);
    let mut length = FIRST_LENGTH;
    'steps: for step in 0..steps {
        std::mem::swap(&mut gradient, &mut last_gradient);
        design.correlate(&columns, &slope, &mut gradient);
        if step > 0 {
            // `other_beta` is the point before.
            subtract(&mut other_beta, &beta);
            subtract(&mut last_gradient, &gradient);
            let secant = dot(&other_beta, &other_beta) / dot(&other_beta, &last_gradient);
            length = secant
                .max(LENGTH_RANGE[0] * length)
                .min(LENGTH_RANGE[1] * length);
        }
        for _ in 0..MOST_TRIES {
            problem.step(&beta, &gradient, length, &mut other_beta);
            let trial = problem.evaluate(&other_beta, &mut slope);
            if trial.objective < fit.objective {
                fit = trial;
                std::mem::swap(&mut beta, &mut other_beta);
                continue 'steps;
            }
            length *= BACKTRACK;
        }
        break;
    }
    fit
}
