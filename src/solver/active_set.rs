//! A quadratic with a separable penalty, by Newton steps on the support.
//!
//! The factor of the support's Hessian is updated as coefficients come and go, so the cost does
//! not depend on how correlated the columns are.

use crate::control::Control;
use crate::numeric::cholesky::Cholesky;
use crate::numeric::dense::Square;
use crate::numeric::vector::add_scaled;
use crate::penalty::Coordinate;

/// Only guards, against cycles by rounding: the sweeps, and the Newton steps beyond one a coefficient.
const MOST_SWEEPS: usize = 200;
const SPARE_NEWTON_STEPS: usize = 10;
/// A problem of this size is solved within milliseconds, and a look at the clock would be a tenth of a step.
const MOST_UNWATCHED: usize = 50;
/// A factor whose ridge is within this share of the true one still gives good directions.
const RIDGE_SLACK: f64 = 0.25;
/// A new factor, which is blocked, costs about this many updates and one more for each eight rows.
const UPDATES_PER_FACTOR: usize = 4;
const ROWS_PER_UPDATE: usize = 8;

#[derive(Default)]
pub(super) struct ActiveSet {
    factor: Cholesky,
    /// The rows of the factor, in its order.
    support: Vec<Member>,
    in_support: Vec<bool>,
}

struct Member {
    /// In the working set.
    position: usize,
    /// What its diagonal entry was given.
    ridge: f64,
}

/// `slopeᵀδ + ½ δᵀHδ + Σ penalty(β + δ)`. Moving `beta` keeps `slope` up to date.
pub(super) struct Problem<'p> {
    pub hessian: &'p Square,
    pub coordinates: &'p [Coordinate],
    pub beta: &'p mut [f64],
    pub slope: &'p mut [f64],
    pub tolerance: f64,
}

/// A coefficient that would pass zero or a limit during a step.
struct Bound {
    position: usize,
    /// The length of step at which it arrives.
    length: f64,
    /// Where it must stop.
    value: f64,
}

impl ActiveSet {
    /// Forgets the factor, after the Hessian has changed.
    pub fn clear(&mut self) {
        self.support.clear();
        self.in_support.clear();
    }

    pub fn solve(&mut self, mut problem: Problem, control: &Control) {
        for _ in 0..MOST_SWEEPS {
            for _ in 0..problem.beta.len() + SPARE_NEWTON_STEPS {
                if problem.beta.len() > MOST_UNWATCHED && control.check().is_err() {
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

    fn positions(&self) -> impl Iterator<Item = usize> {
        self.support.iter().map(|member| member.position)
    }

    /// Makes the support that of `problem`, and brings its factor up to date.
    fn follow_support(&mut self, problem: &Problem) {
        let Problem {
            hessian,
            coordinates,
            ..
        } = problem;
        self.in_support.resize(hessian.size(), false);
        let entering: Vec<usize> = (0..hessian.size())
            .filter(|&i| !self.in_support[i] && problem.is_free(i))
            .collect();
        let leaving = self.positions().filter(|&i| !problem.is_free(i)).count();
        // A removal costs two updates.
        let has_many_changes = entering.len() + 2 * leaving
            > UPDATES_PER_FACTOR + self.support.len() / ROWS_PER_UPDATE;
        let is_stale = |member: &Member| {
            (member.ridge - coordinates[member.position].ridge).abs() > RIDGE_SLACK * member.ridge
        };
        let needs_new_factor =
            has_many_changes || self.support.is_empty() || self.support.iter().any(is_stale);
        for at in (0..self.support.len()).rev() {
            let position = self.support[at].position;
            if !problem.is_free(position) {
                self.support.remove(at);
                self.in_support[position] = false;
                if !needs_new_factor {
                    self.factor.remove(at);
                }
            }
        }
        for position in entering {
            let ridge = coordinates[position].ridge;
            if !needs_new_factor {
                let column = hessian.column(position);
                let mut across: Vec<f64> = self.positions().map(|i| column[i]).collect();
                self.factor.push(&mut across, column[position] + ridge);
            }
            self.support.push(Member { position, ridge });
            self.in_support[position] = true;
        }
        if needs_new_factor {
            self.factorise(problem);
        }
    }

    fn factorise(&mut self, problem: &Problem) {
        for member in &mut self.support {
            member.ridge = problem.coordinates[member.position].ridge;
        }
        self.factor.reset(self.support.len(), |at, out| {
            let column = problem.hessian.column(self.support[at].position);
            for (out, member) in out.iter_mut().zip(&self.support[at..]) {
                *out = column[member.position];
            }
            out[0] += self.support[at].ridge;
        });
    }

    /// Steps towards the optimum with the signs held. Returns whether another step is called for.
    fn newton_step(&mut self, problem: &mut Problem) -> bool {
        let is_settled =
            |i: usize| !problem.is_free(i) || problem.pull(i).abs() <= problem.tolerance;
        if (0..problem.beta.len()).all(is_settled) {
            return false;
        }
        self.follow_support(problem);
        let pulls: Vec<f64> = self.positions().map(|i| problem.pull(i)).collect();
        let mut direction = pulls.clone();
        self.factor.solve(&mut direction);
        let moves = || self.positions().zip(direction.iter().copied());
        let mut response = vec![0.0; problem.beta.len()];
        problem.hessian.add_product(moves(), &mut response);
        let gain: f64 = pulls.iter().zip(&direction).map(|(pull, d)| pull * d).sum();
        let curvature: f64 = moves()
            .map(|(i, d)| d * (response[i] + problem.coordinates[i].ridge * d))
            .sum();
        if !(gain > 0.0 && curvature > 0.0) {
            return false;
        }

        let whole = gain / curvature;
        let bounds: Vec<Bound> = moves()
            .filter_map(|(i, d)| problem.bound_within(i, d, whole))
            .collect();
        let length = bounds
            .iter()
            .map(|bound| bound.length)
            .fold(whole, f64::min);

        for (i, d) in moves() {
            problem.beta[i] += length * d;
        }
        add_scaled(problem.slope, length, &response);
        for bound in bounds.iter().filter(|bound| bound.length <= length) {
            problem.beta[bound.position] = bound.value;
        }
        true
    }
}

impl Problem<'_> {
    /// Whether a coefficient is off its limits and off the penalty's kink.
    #[inline]
    fn is_free(&self, i: usize) -> bool {
        let b = self.beta[i];
        let coordinate = &self.coordinates[i];
        b > coordinate.lower && b < coordinate.upper && (b != 0.0 || coordinate.slope(0.0) == 0.0)
    }

    /// The negative gradient of a free coefficient, with its penalty.
    #[inline]
    fn pull(&self, i: usize) -> f64 {
        let b = self.beta[i];
        let coordinate = &self.coordinates[i];
        -(self.slope[i] + coordinate.slope(b).copysign(b) + coordinate.ridge * b)
    }

    /// The bound that a coefficient moving at `speed` meets before a step of length `whole` ends.
    fn bound_within(&self, position: usize, speed: f64, whole: f64) -> Option<Bound> {
        let b = self.beta[position];
        let coordinate = &self.coordinates[position];
        let value = if b * speed < 0.0 && coordinate.slope(0.0) > 0.0 {
            0.0
        } else if speed > 0.0 {
            coordinate.upper
        } else {
            coordinate.lower
        };
        let length = (value - b) / speed;
        (speed != 0.0 && length < whole).then_some(Bound {
            position,
            length,
            value,
        })
    }

    fn residual(&self, i: usize) -> f64 {
        self.coordinates[i].residual(self.beta[i], self.slope[i])
    }

    /// Moves each coefficient that is not optimal, the worst first. Returns whether there was any.
    fn sweep(&mut self) -> bool {
        let residuals = (0..self.beta.len()).map(|i| (i, self.residual(i)));
        let mut worst: Vec<(usize, f64)> = residuals
            .filter(|&(_, residual)| residual > self.tolerance)
            .collect();
        worst.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        for &(i, _) in &worst {
            if self.residual(i) > self.tolerance {
                let column = self.hessian.column(i);
                let old = self.beta[i];
                self.beta[i] = self.coordinates[i].descend(old, self.slope[i], column[i]);
                add_scaled(self.slope, self.beta[i] - old, column);
            }
        }
        !worst.is_empty()
    }
}
