//! A quadratic with a separable penalty, by Newton steps on the support.
//!
//! The factor of the support's Hessian is updated as coefficients come and go, so the cost does
//! not depend on how correlated the columns are.

use crate::control::Control;
use crate::numeric::cholesky::Cholesky;
use crate::numeric::dense::Square;
use crate::numeric::vector::add_scaled;
use crate::penalty::Coordinate;

#[derive(Default)]
pub(super) struct ActiveSet {
    factor: Cholesky,
    /// The positions in the factor, in its order, each with the ridge that it was given there.
    support: Vec<(usize, f64)>,
    in_support: Vec<bool>,
}

/// `slopeᵀδ + ½ δᵀHδ + Σ penalty(β + δ)`. Moving `beta` keeps `slope` up to date.
pub(super) struct Problem<'p> {
    pub hessian: &'p Square,
    pub coordinates: &'p [Coordinate],
    pub beta: &'p mut [f64],
    pub slope: &'p mut [f64],
    pub tolerance: f64,
}

impl ActiveSet {
    /// Forgets the factor, after the Hessian has changed.
    pub fn clear(&mut self) {
        self.support.clear();
        self.in_support.clear();
    }

    pub fn solve(&mut self, mut problem: Problem, control: &Control) {
        for _ in 0..200 {
            for _ in 0..problem.beta.len() + 10 {
                if control.check().is_err() {
                    return;
                }
                if !self.newton_step(&mut problem) {
                    break;
                }
            }
            if !problem.sweep() {
                return;
            }
        }
    }

    fn follow_support(&mut self, problem: &Problem) {
        let Problem { hessian, coordinates, .. } = problem;
        self.in_support.resize(hessian.size(), false);
        let entering: Vec<usize> = (0..hessian.size()).filter(|&i| !self.in_support[i] && problem.is_free(i)).collect();
        let leaving = self.support.iter().filter(|entry| !problem.is_free(entry.0)).count();
        // A factor with a slightly different ridge still gives good directions.
        let is_stale = |&(i, ridge): &(usize, f64)| (ridge - coordinates[i].ridge).abs() > 0.25 * ridge;
        let afresh = entering.len() + 2 * leaving > 4 + self.support.len() / 8
            || self.support.is_empty()
            || self.support.iter().any(is_stale);
        for at in (0..self.support.len()).rev() {
            let i = self.support[at].0;
            if !problem.is_free(i) {
                self.support.remove(at);
                self.in_support[i] = false;
                if !afresh {
                    self.factor.remove(at);
                }
            }
        }
        for i in entering {
            if !afresh {
                let column = hessian.column(i);
                let mut across: Vec<f64> = self.support.iter().map(|entry| column[entry.0]).collect();
                self.factor.push(&mut across, column[i] + coordinates[i].ridge);
            }
            self.support.push((i, coordinates[i].ridge));
            self.in_support[i] = true;
        }
        if afresh {
            self.support.iter_mut().for_each(|entry| entry.1 = coordinates[entry.0].ridge);
            self.factor.reset(self.support.len(), |at, out| {
                let (j, ridge) = self.support[at];
                let column = hessian.column(j);
                out.iter_mut().zip(&self.support[at..]).for_each(|(out, entry)| *out = column[entry.0]);
                out[0] += ridge;
            });
        }
    }

    /// Steps towards the optimum with the signs held. Returns whether another step is called for.
    fn newton_step(&mut self, problem: &mut Problem) -> bool {
        let is_settled = |i: usize| !problem.is_free(i) || problem.pull(i).abs() <= problem.tolerance;
        if (0..problem.beta.len()).all(is_settled) {
            return false;
        }
        self.follow_support(problem);
        let support = || self.support.iter().map(|entry| entry.0);
        let pulls: Vec<f64> = support().map(|i| problem.pull(i)).collect();
        let mut direction = pulls.clone();
        self.factor.solve(&mut direction);
        let Problem { hessian, coordinates, beta, slope, .. } = problem;
        let mut response = vec![0.0; beta.len()];
        hessian.add_product(support().zip(direction.iter().copied()), &mut response);
        let gain: f64 = pulls.iter().zip(&direction).map(|(pull, d)| pull * d).sum();
        let bend: f64 = support().zip(&direction).map(|(i, d)| d * (response[i] + coordinates[i].ridge * d)).sum();
        if !(gain > 0.0 && bend > 0.0) {
            return false;
        }
        let length = gain / bend;
        let wall = |i: usize, d: f64| match (beta[i] * d < 0.0 && coordinates[i].slope(0.0) > 0.0, d > 0.0) {
            (true, _) => 0.0,
            (false, true) => coordinates[i].upper,
            (false, false) => coordinates[i].lower,
        };
        // Each coefficient that would pass zero or a limit: when, and where it must stop.
        let stops = support().zip(&direction).map(|(i, &d)| (i, d, (wall(i, d) - beta[i]) / d, wall(i, d)));
        let stops: Vec<(usize, f64, f64, f64)> = stops.filter(|stop| stop.1 != 0.0 && stop.2 < length).collect();
        let first = stops.iter().map(|stop| stop.2).fold(length, f64::min);
        // Going the whole way with those held back often gains more than stopping at the first.
        let held = |&(i, d, at, _): &(usize, f64, f64, f64)| (i, (at - length) * d);
        let is_near = length < 30.0 * first || stops.len() < 4;
        let cost_of_holding: f64 = (stops.iter().filter(|_| is_near).map(held))
            .map(|(i, back)| {
                let across: f64 = stops.iter().map(held).map(|(j, other)| hessian.column(i)[j] * other).sum();
                let d = support().position(|j| j == i).map_or(0.0, |at| direction[at]);
                let pull =
                    -(slope[i] + coordinates[i].slope(beta[i]).copysign(beta[i]) + coordinates[i].ridge * beta[i]);
                back * (length * response[i] - pull + 0.5 * across + coordinates[i].ridge * (length * d + 0.5 * back))
            })
            .sum();
        let taken = if is_near && cost_of_holding < 0.5 * bend * (length - first).powi(2) { length } else { first };
        support().zip(&direction).for_each(|(i, d)| beta[i] += taken * d);
        add_scaled(slope, taken, &response);
        for &(i, d, at, wall) in stops.iter().filter(|stop| stop.2 <= taken) {
            beta[i] = wall;
            add_scaled(slope, (at - taken) * d, hessian.column(i));
        }
        true
    }
}

impl Problem<'_> {
    #[inline]
    fn is_free(&self, i: usize) -> bool {
        let (b, coordinate) = (self.beta[i], &self.coordinates[i]);
        b > coordinate.lower && b < coordinate.upper && (b != 0.0 || coordinate.slope(0.0) == 0.0)
    }

    /// The negative gradient of a free coefficient, with its penalty.
    #[inline]
    fn pull(&self, i: usize) -> f64 {
        let (b, coordinate) = (self.beta[i], &self.coordinates[i]);
        -(self.slope[i] + coordinate.slope(b).copysign(b) + coordinate.ridge * b)
    }

    /// Moves each coefficient that is not optimal, the worst first. Returns whether there was any.
    fn sweep(&mut self) -> bool {
        let residual = |this: &Self, i: usize| this.coordinates[i].residual(this.beta[i], this.slope[i]);
        let mut worst: Vec<(f64, usize)> =
            (0..self.beta.len()).map(|i| (residual(self, i), i)).filter(|entry| entry.0 > self.tolerance).collect();
        worst.sort_by(|a, b| b.0.total_cmp(&a.0));
        for &(_, i) in &worst {
            if residual(self, i) > self.tolerance {
                let (column, old) = (self.hessian.column(i), self.beta[i]);
                self.beta[i] = self.coordinates[i].descend(old, self.slope[i], column[i]);
                add_scaled(self.slope, self.beta[i] - old, column);
            }
        }
        !worst.is_empty()
    }
}
