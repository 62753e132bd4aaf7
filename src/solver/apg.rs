//! Accelerated proximal gradient for non-convex problems, after Li and Lin (2015).

use serde::{Deserialize, Serialize};

use super::solution::{Evidence, Stop};
use crate::error::{Error, Result, require, require_length, require_non_negative, require_share};
use crate::numeric::vector::{difference, dot, largest_magnitude};

/// The settings of accelerated proximal gradient, which minimises `f + P` for a smooth `f`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Apg {
    /// Whether every iteration must descend. If not, a running average must.
    pub monotone: bool,
    /// The most iterations.
    pub max_iter: usize,
    /// Five iterations in a row that gain less than this end the search.
    pub tol: f64,
    /// A step must gain this times its squared length.
    pub delta: f64,
    /// The cap on the Barzilai–Borwein step.
    pub max_step: f64,
    /// A shorter step ends the search.
    pub min_step: f64,
    /// What a refused step is multiplied by.
    pub shrink: f64,
    /// The memory of the non-monotone method's average.
    pub eta: f64,
    /// The iteration from which zeros stay zero.
    pub freeze_zeros_from: Option<usize>,
}

impl Default for Apg {
    fn default() -> Self {
        Self {
            monotone: true,
            max_iter: 10_000,
            tol: 1e-7,
            delta: 1e-5,
            max_step: 1e4,
            min_step: 1e-10,
            shrink: 0.8,
            eta: 0.8,
            freeze_zeros_from: None,
        }
    }
}

/// The best point that [`Apg::minimise`] found.
#[derive(Debug, Clone, Serialize)]
pub struct Minimum {
    /// The point.
    pub x: Vec<f64>,
    /// `f + P` there.
    pub objective: f64,
    /// How the search went. Its residual is the last step's size over its length.
    pub evidence: Evidence,
    /// The objective after each iteration.
    pub history: Vec<f64>,
    /// How many steps were refused and shortened.
    pub backtracks: usize,
}

/// One small gain may be a turn of the momentum, so this many in a row end the search.
const QUIET_ITERATIONS: usize = 5;

#[derive(Clone)]
struct Point {
    x: Vec<f64>,
    objective: f64,
    residual: f64,
}

/// The point and gradient that the last step of one kind started from.
struct Anchor {
    x: Vec<f64>,
    gradient: Vec<f64>,
}

/// The caller's functions, and the steps that are taken with them.
struct Stepper<'s, F, G, P> {
    settings: &'s Apg,
    objective: F,
    gradient: G,
    prox: P,
    backtracks: usize,
}

impl<E, F, G, P> Stepper<'_, F, G, P>
where
    E: From<Error>,
    F: FnMut(&[f64]) -> std::result::Result<f64, E>,
    G: FnMut(&[f64]) -> std::result::Result<Vec<f64>, E>,
    P: Fn(&mut [f64], f64),
{
    /// A step that gains enough, if there is one. Where `frozen` is zero, so is the result.
    fn step(
        &mut self,
        from: &[f64],
        anchor: &mut Option<Anchor>,
        frozen: &[f64],
    ) -> std::result::Result<Option<Point>, E> {
        let Apg {
            delta,
            max_step,
            min_step,
            shrink,
            ..
        } = *self.settings;
        let level = (self.objective)(from)?;
        let gradient = (self.gradient)(from)?;
        require_length("the gradient", from.len(), gradient.len())?;
        for g in &gradient {
            require(g.is_finite(), "the gradient", "finite", g)?;
        }
        let mut length = 1.0;
        if let Some(last) = anchor {
            let moved = difference(from, &last.x);
            let turned = difference(&gradient, &last.gradient);
            length = (dot(&moved, &moved) / dot(&moved, &turned)).abs();
        }
        length = length.min(max_step).max(min_step);
        let Anchor { gradient, .. } = anchor.insert(Anchor {
            x: from.to_vec(),
            gradient,
        });
        while length >= min_step {
            let mut x: Vec<f64> = from
                .iter()
                .zip(gradient.iter())
                .map(|(x, g)| x - length * g)
                .collect();
            (self.prox)(&mut x, length);
            for (x, &old) in x.iter_mut().zip(frozen) {
                if old == 0.0 {
                    *x = 0.0;
                }
            }
            let moved = difference(&x, from);
            let objective = (self.objective)(&x)?;
            if objective <= level - delta * dot(&moved, &moved) {
                return Ok(Some(Point {
                    x,
                    objective,
                    residual: largest_magnitude(&moved) / length,
                }));
            }
            self.backtracks += 1;
            length *= shrink;
        }
        Ok(None)
    }
}

/// Nesterov's sequence, with the points that it extrapolates from.
struct Momentum {
    t: f64,
    last_t: f64,
    /// Where the last extrapolated step ended.
    z: Vec<f64>,
    last_x: Vec<f64>,
}

impl Momentum {
    fn extrapolate(&self, x: &[f64]) -> Vec<f64> {
        let towards_z = self.last_t / self.t;
        let onwards = (self.last_t - 1.0) / self.t;
        (0..x.len())
            .map(|i| x[i] + towards_z * (self.z[i] - x[i]) + onwards * (x[i] - self.last_x[i]))
            .collect()
    }

    fn advance(&mut self, last_x: Vec<f64>) {
        self.last_x = last_x;
        self.last_t = self.t;
        self.t = (1.0 + (1.0 + 4.0 * self.t * self.t).sqrt()) / 2.0;
    }
}

impl Apg {
    pub(crate) fn check(&self) -> Result<()> {
        require_share("shrink", self.shrink)?;
        require(
            (0.0..1.0).contains(&self.eta),
            "eta",
            "at least 0 and below 1",
            self.eta,
        )?;
        require_non_negative("delta", self.delta)?;
        require_non_negative("tol", self.tol)?;
        require_non_negative("max_step", self.max_step)?;
        require(
            self.min_step > 0.0 && self.min_step <= self.max_step,
            "min_step",
            "positive and at most max_step",
            self.min_step,
        )
    }

    /// Minimises from `start`. `objective` is `f + P`, `gradient` is that of `f`, and
    /// `prox(x, step)` applies `P`'s proximal operator in place.
    pub fn minimise<E: From<Error>>(
        &self,
        start: Vec<f64>,
        mut objective: impl FnMut(&[f64]) -> std::result::Result<f64, E>,
        gradient: impl FnMut(&[f64]) -> std::result::Result<Vec<f64>, E>,
        prox: impl Fn(&mut [f64], f64),
    ) -> std::result::Result<Minimum, E> {
        self.check()?;
        let mut current = Point {
            objective: objective(&start)?,
            x: start,
            residual: 0.0,
        };
        require(
            current.objective.is_finite(),
            "the objective at the start",
            "finite",
            current.objective,
        )?;
        let mut stepper = Stepper {
            settings: self,
            objective,
            gradient,
            prox,
            backtracks: 0,
        };
        let mut momentum = Momentum {
            t: 1.0,
            last_t: 0.0,
            z: current.x.clone(),
            last_x: current.x.clone(),
        };
        let mut best = current.clone();
        let mut history = Vec::new();
        let mut average = current.objective;
        let mut memory = 1.0;
        let mut leap_anchor = None;
        let mut plain_anchor = None;
        let mut quiet = 0;
        let mut iterations = 0;
        let stop = loop {
            if iterations == self.max_iter {
                break Stop::IterationLimit;
            }
            iterations += 1;
            let is_frozen = self
                .freeze_zeros_from
                .is_some_and(|from| iterations >= from);
            let frozen = if is_frozen { current.x.as_slice() } else { &[] };
            let ahead = momentum.extrapolate(&current.x);
            let leap = stepper.step(&ahead, &mut leap_anchor, frozen)?;
            let is_enough = leap.as_ref().is_some_and(|leap| {
                let moved = difference(&leap.x, &ahead);
                !self.monotone && leap.objective <= average - self.delta * dot(&moved, &moved)
            });
            let plain = if is_enough {
                None
            } else {
                stepper.step(&current.x, &mut plain_anchor, frozen)?
            };
            momentum.z = leap.as_ref().map_or(ahead, |leap| leap.x.clone());
            let leap = leap.filter(|leap| is_enough || leap.objective <= current.objective);
            let Some(next) = leap
                .into_iter()
                .chain(plain)
                .min_by(|a, b| a.objective.total_cmp(&b.objective))
            else {
                break Stop::NoDescent;
            };

            quiet = if (current.objective - next.objective).abs() < self.tol {
                quiet + 1
            } else {
                0
            };
            momentum.advance(current.x);
            current = next;
            history.push(current.objective);
            average = (self.eta * memory * average + current.objective) / (self.eta * memory + 1.0);
            memory = self.eta * memory + 1.0;
            if current.objective <= best.objective {
                best.clone_from(&current);
            }
            if quiet == QUIET_ITERATIONS {
                break Stop::Converged;
            }
        };
        let evidence = Evidence {
            iterations,
            residual: best.residual,
            stop,
        };
        Ok(Minimum {
            x: best.x,
            objective: best.objective,
            evidence,
            history,
            backtracks: stepper.backtracks,
        })
    }
}
