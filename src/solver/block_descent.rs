//! A quadratic with any penalty, by sweeps over blocks with Anderson extrapolation and Newton steps.

use std::ops::Range;

use super::block::{Block, BlockPenalty, Scratch};
use super::quadratic::Quadratic;
use crate::control::Control;
use crate::numeric::cholesky::Cholesky;
use crate::numeric::dense::Square;
use crate::numeric::random::Random;
use crate::numeric::vector::{add_scaled, difference, dot, gather};
use crate::penalty::Coordinate;

/// Only a guard: the next Newton step goes on from wherever these end.
const MOST_SWEEPS: usize = 1000;
/// Among more blocks than this, some share a factor, and any fixed order crawls.
const MOST_ORDERED_BLOCKS: usize = 60;
/// A longer history makes the extrapolation's system singular, and comes too late.
const SWEEPS_PER_EXTRAPOLATION: usize = 4;
/// Keeps that system positive definite, as a share of its diagonal.
const EXTRAPOLATION_JITTER: f64 = 1e-8;
/// A factorisation costs about this many sweeps, and one more for each forty coefficients.
const SWEEPS_PER_FACTOR: usize = 8;
const COEFFICIENTS_PER_SWEEP: usize = 40;
/// A Newton step that needs more shortening is no better than a sweep.
const NEWTON_LENGTHS: [f64; 4] = [1.0, 0.5, 0.2, 0.05];

/// The coefficients and the model's state after a sweep.
struct Snapshot {
    beta: Vec<f64>,
    state: Vec<f64>,
}

/// The model plus the penalty.
struct Total<'t> {
    blocks: &'t [Block],
    start: &'t [f64],
}

impl Total<'_> {
    /// At `beta`, whose state the model is in.
    fn value(&self, model: &dyn Quadratic, beta: &[f64]) -> f64 {
        let penalty: f64 = self.blocks.iter().map(|block| block.value(beta)).sum();
        model.value(&difference(beta, self.start)) + penalty
    }
}

pub(super) fn solve(
    model: &mut dyn Quadratic,
    blocks: &mut [Block],
    beta: &mut [f64],
    tolerance: f64,
    control: &Control,
) {
    let start = beta.to_vec();
    let mut history = Vec::new();
    let mut scratch = Scratch::default();
    let mut order: Vec<usize> = (0..blocks.len()).collect();
    let mut random = Random::new(0, 0);
    let mut sweeps_since_newton = 0;
    for _ in 0..MOST_SWEEPS {
        if blocks.len() > MOST_ORDERED_BLOCKS {
            random.shuffle(&mut order);
        }
        let mut has_moved = false;
        for &at in &order {
            has_moved |= blocks[at].update(model, beta, tolerance, &mut scratch);
        }
        if !has_moved || control.check().is_err() {
            return;
        }
        history.push(Snapshot {
            beta: beta.to_vec(),
            state: model.state().to_vec(),
        });
        sweeps_since_newton += 1;
        let total = Total {
            blocks,
            start: &start,
        };
        let support = beta.iter().filter(|&&b| b != 0.0).count();
        // Sweeps that have cost as much as a factorisation are slow enough to be worth one.
        if model.is_dense()
            && sweeps_since_newton >= SWEEPS_PER_FACTOR + support / COEFFICIENTS_PER_SWEEP
        {
            newton_step(model, &total, beta);
            sweeps_since_newton = 0;
            history.clear();
        } else if history.len() > SWEEPS_PER_EXTRAPOLATION {
            extrapolate(model, &total, &history, beta);
            history.clear();
        }
    }
}

/// Moves to the affine combination of the sweeps whose combined move is shortest, if that is better.
fn extrapolate(model: &mut dyn Quadratic, total: &Total, history: &[Snapshot], beta: &mut [f64]) {
    let moves: Vec<Vec<f64>> = history
        .windows(2)
        .map(|pair| difference(&pair[1].beta, &pair[0].beta))
        .collect();
    let mut products = Square::from_fn(moves.len(), |i, j| dot(&moves[i], &moves[j]));
    for j in 0..moves.len() {
        products.column_mut(j)[j] *= 1.0 + EXTRAPOLATION_JITTER;
    }
    let mut shares = vec![1.0; moves.len()];
    Cholesky::of(&products).solve(&mut shares);
    let sum: f64 = shares.iter().sum();

    let before = total.value(model, beta);
    let mut guess = vec![0.0; beta.len()];
    model.state().fill(0.0);
    for (share, past) in shares.iter().zip(&history[1..]) {
        add_scaled(&mut guess, share / sum, &past.beta);
        add_scaled(model.state(), share / sum, &past.state);
    }
    if total.value(model, &guess) < before {
        beta.copy_from_slice(&guess);
    } else {
        model
            .state()
            .copy_from_slice(&history[SWEEPS_PER_EXTRAPOLATION].state);
    }
}

/// A block's coefficients that are not zero, as a range of the support.
struct ActiveBlock {
    penalty: BlockPenalty,
    range: Range<usize>,
}

impl ActiveBlock {
    /// Adds the penalty's derivatives at `beta`, where it is smooth.
    fn differentiate(&self, beta: &[f64], gradient: &mut [f64], hessian: &mut Square) {
        let first = self.range.start;
        match self.penalty {
            BlockPenalty::Single(coordinate) => {
                gradient[first] += coordinate.slope(beta[first]).copysign(beta[first])
                    + coordinate.ridge * beta[first];
                hessian.column_mut(first)[first] += coordinate.ridge;
            }
            BlockPenalty::Group { penalty, level } => {
                let add = |i: usize, j: usize, value: f64| {
                    hessian.column_mut(first + j)[first + i] += value
                };
                penalty.differentiate(
                    &beta[self.range.clone()],
                    level,
                    &mut gradient[self.range.clone()],
                    add,
                );
            }
        }
    }

    /// What would pass through a kink of the penalty stops on it.
    fn stop_at_kinks(&self, from: &[f64], to: &mut [f64]) {
        let from = &from[self.range.clone()];
        let to = &mut to[self.range.clone()];
        match self.penalty {
            BlockPenalty::Single(coordinate) if has_kink(coordinate) && to[0] * from[0] < 0.0 => {
                to[0] = 0.0
            }
            BlockPenalty::Group { penalty, level } if level > 0.0 => {
                penalty.stop_at_kinks(from, to)
            }
            _ => {}
        }
    }
}

fn has_kink(coordinate: Coordinate) -> bool {
    coordinate.slope(0.0) > 0.0
}

/// A Newton step on the coefficients that are not zero.
fn newton_step(model: &mut dyn Quadratic, total: &Total, beta: &mut [f64]) {
    let mut support = Vec::new();
    let mut active = Vec::new();
    for block in total.blocks {
        let first = support.len();
        support.extend(block.positions.iter().filter(|&&i| beta[i] != 0.0));
        if support.len() > first {
            active.push(ActiveBlock {
                penalty: block.penalty,
                range: first..support.len(),
            });
        }
    }
    let from = gather(beta, &support);
    let mut hessian = model.block(&support);
    let mut direction: Vec<f64> = support.iter().map(|&i| model.slope(i)).collect();
    for block in &active {
        block.differentiate(&from, &mut direction, &mut hessian);
    }
    Cholesky::of(&hessian).solve(&mut direction);

    let place = |values: &[f64], beta: &mut [f64]| {
        support.iter().zip(values).for_each(|(&i, &b)| beta[i] = b)
    };
    let before = total.value(model, beta);
    let state = model.state().to_vec();
    for length in NEWTON_LENGTHS {
        let mut to: Vec<f64> = from
            .iter()
            .zip(&direction)
            .map(|(b, d)| b - length * d)
            .collect();
        for block in &active {
            block.stop_at_kinks(&from, &mut to);
        }
        place(&to, beta);
        model.shift(&support, &difference(&to, &from));
        if total.value(model, beta) < before {
            return;
        }
        model.state().copy_from_slice(&state);
    }
    place(&from, beta);
}
