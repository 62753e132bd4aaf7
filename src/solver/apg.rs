//! Accelerated proximal gradient for non-convex problems, after Li and Lin (2015).

use serde::{Deserialize, Serialize};

use super::solution::{Evidence, Stop};
use crate::error::{Error, Result, require, require_non_negative, require_share};
use crate::numeric::vector::{difference, dot};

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
        let (delta, max_step, min_step) = (1e-5, 1e4, 1e-10);
        Self {
            monotone: true,
            max_iter: 10_000,
            tol: 1e-7,
            delta,
            max_step,
            min_step,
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

#[derive(Clone)]
struct Point {
    x: Vec<f64>,
    objective: f64,
    residual: f64,
}

/// The point and gradient that the last step of one kind started from.
type Anchor = Option<(Vec<f64>, Vec<f64>)>;

impl Apg {
    pub(crate) fn check(&self) -> Result<()> {
        require_share("shrink", self.shrink)?;
        require((0.0..1.0).contains(&self.eta), "eta", "at least 0 and below 1", self.eta)?;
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
        mut gradient: impl FnMut(&[f64]) -> std::result::Result<Vec<f64>, E>,
        prox: impl Fn(&mut [f64], f64),
    ) -> std::result::Result<Minimum, E> {
        self.check()?;
        let mut x = Point { objective: objective(&start)?, x: start, residual: 0.0 };
        require(x.objective.is_finite(), "the objective at the start", "finite", x.objective)?;
        let (mut history, mut backtracks) = (Vec::new(), 0);
        let mut step =
            |from: &[f64], anchor: &mut Anchor, frozen: Option<&[f64]>| -> std::result::Result<Option<Point>, E> {
                let (level, slope) = (objective(from)?, gradient(from)?);
                crate::error::require_length("the gradient", from.len(), slope.len())?;
                let unusable = slope.iter().find(|g| !g.is_finite());
                require(unusable.is_none(), "the gradient", "finite", unusable.unwrap_or(&0.0))?;
                let mut length = anchor.as_ref().map_or(1.0, |(last, last_slope)| {
                    let (moved, turned) = (difference(from, last), difference(&slope, last_slope));
                    (dot(&moved, &moved) / dot(&moved, &turned)).abs()
                });
                length = length.min(self.max_step).max(self.min_step);
                let mut found = None;
                while length >= self.min_step && found.is_none() {
                    let mut to: Vec<f64> = from.iter().zip(&slope).map(|(x, g)| x - length * g).collect();
                    prox(&mut to, length);
                    to.iter_mut()
                        .zip(frozen.unwrap_or_default())
                        .filter(|pair| *pair.1 == 0.0)
                        .for_each(|pair| *pair.0 = 0.0);
                    let (moved, value) = (difference(&to, from), objective(&to)?);
                    if value <= level - self.delta * dot(&moved, &moved) {
                        found = Some(Point {
                            x: to,
                            objective: value,
                            residual: crate::numeric::vector::largest_magnitude(&moved) / length,
                        });
                    }
                    backtracks += usize::from(found.is_none());
                    length *= self.shrink;
                }
                *anchor = Some((from.to_vec(), slope));
                Ok(found)
            };
        let (mut z, mut before, mut best) = (x.x.clone(), x.x.clone(), x.clone());
        let (mut t, mut t_before, mut average, mut memory) = (1.0f64, 0.0, x.objective, 1.0);
        let (mut anchors, mut quiet, mut iterations) = ((None, None), 0, 0);
        let stop = loop {
            if iterations == self.max_iter {
                break Stop::IterationLimit;
            }
            iterations += 1;
            let frozen = self.freeze_zeros_from.filter(|&from| iterations >= from).map(|_| x.x.as_slice());
            let ahead =
                |i: usize| x.x[i] + t_before / t * (z[i] - x.x[i]) + (t_before - 1.0) / t * (x.x[i] - before[i]);
            let y: Vec<f64> = (0..z.len()).map(ahead).collect();
            let leap = step(&y, &mut anchors.0, frozen)?;
            let is_enough = |leap: &Point| {
                let moved = difference(&leap.x, &y);
                !self.monotone && leap.objective <= average - self.delta * dot(&moved, &moved)
            };
            let plain = if leap.as_ref().is_some_and(is_enough) { None } else { step(&x.x, &mut anchors.1, frozen)? };
            z = leap.as_ref().map_or(y.clone(), |leap| leap.x.clone());
            let leap = leap.filter(|leap| is_enough(leap) || leap.objective <= x.objective);
            let Some(next) = leap.into_iter().chain(plain).min_by(|a, b| a.objective.total_cmp(&b.objective)) else {
                break Stop::NoDescent;
            };
            quiet = if (x.objective - next.objective).abs() < self.tol { quiet + 1 } else { 0 };
            before = std::mem::replace(&mut x, next).x;
            history.push(x.objective);
            (t_before, t) = (t, (1.0 + (1.0 + 4.0 * t * t).sqrt()) / 2.0);
            average = (self.eta * memory * average + x.objective) / (self.eta * memory + 1.0);
            memory = self.eta * memory + 1.0;
            if x.objective <= best.objective {
                best.clone_from(&x);
            }
            if quiet == 5 {
                break Stop::Converged;
            }
        };
        Ok(Minimum {
            x: best.x,
            objective: best.objective,
            evidence: Evidence { iterations, residual: best.residual, stop },
            history,
            backtracks,
        })
    }
}
