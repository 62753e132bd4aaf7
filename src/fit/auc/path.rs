//! The elastic net on the equations, with its fits turned back into a score.

use std::borrow::Cow;

use super::system::{System, equations};
use crate::data::{Budget, Design, Scaling};
use crate::error::Result;
use crate::fit::context::FitContext;
use crate::fit::penalised_path::PenalisedPath;
use crate::fit::shrinkage::{regulariser, within_budget};
use crate::loss::Gaussian;
use crate::numeric::vector::dot;
use crate::penalty::{Penalty, Regulariser, Shape};
use crate::solver::{Rows, Solution};
use crate::tuning::{Fitter, PathFitter};

/// Keeps a division finite where the classes have the same means.
const LEAST_DIFFERENCE: f64 = 1e-150;

pub(super) struct AucPath<'a> {
    design: Design<'a>,
    regression: PenalisedPath<'a>,
    /// What turns the regression's coefficients into `β`.
    scales: Vec<f64>,
    /// The objective is `gain` times the regression's, plus `floor`.
    gain: f64,
    floor: f64,
    /// The only term of every fit, if one column separates the classes with no spread.
    perfect: Option<(usize, f64)>,
    /// The regression's own fits, for each λ so far.
    raw: Vec<Solution>,
}

impl<'a> AucPath<'a> {
    pub fn start(
        context: &FitContext<'a>,
        design: Design<'a>,
        weights: &[f64],
        penalty: Penalty,
        factors: &[f64],
        budget: Budget,
    ) -> Result<Self> {
        let shape = Shape::Separable(penalty);
        let mut factors = regulariser(&design, shape, factors, 1, true).factors;
        let system = System::new(
            &design,
            &context.data.outcome.cases()?,
            weights,
            &factors,
            &context.control,
        )?;
        let System {
            mut columns,
            target,
            spreads,
            differences,
            perfect,
            unit,
        } = system;
        let rows = target.len();
        let equations = equations(&factors);
        let size = (dot(&differences, &differences) / equations)
            .sqrt()
            .max(LEAST_DIFFERENCE);
        let shrink = (rows as f64 / equations).sqrt();
        let mut scales = vec![0.0; spreads.len()];
        for (j, column) in columns.chunks_mut(rows).enumerate() {
            if spreads[j] > 0.0 {
                column.iter_mut().for_each(|a| *a *= shrink / spreads[j]);
                factors[j] /= size;
                scales[j] = size / spreads[j] / unit / unit;
            } else {
                column.fill(0.0);
                factors[j] = f64::INFINITY;
            }
        }

        let weights = vec![1.0 / rows as f64; rows];
        let reduced = Design::new(
            Cow::Owned(columns),
            rows,
            &weights,
            Scaling::AsGiven,
            &context.control.parallel_if(false),
        );
        let loss = Gaussian {
            y: target.iter().map(|t| t * shrink / size).collect(),
            weights,
        };
        let objective = Box::new(Rows::new(reduced.clone(), Box::new(loss), None));
        let regulariser = within_budget(
            Regulariser {
                intercepts: 0..0,
                ..Regulariser::new(shape, factors, 1)
            },
            &budget,
        );
        let mut regression = PenalisedPath::start(
            reduced,
            objective,
            regulariser,
            context.convergence,
            &context.control,
        )?;
        regression.limit_markers(budget)?;
        Ok(Self {
            design,
            regression,
            scales,
            gain: size * size,
            floor: (dot(&differences, &differences) - dot(&target, &target)) / (2.0 * equations),
            perfect: perfect.map(|j| (j, differences[j])),
            raw: Vec::new(),
        })
    }

    /// `β` of one of the regression's fits, before it is scaled.
    fn raw_terms(&self, raw: &Solution) -> Vec<(usize, f64)> {
        match self.perfect {
            Some(term) => vec![term],
            None => raw
                .terms
                .iter()
                .map(|&(j, b)| (j, b * self.scales[j]))
                .collect(),
        }
    }

    /// What the coefficients of the fit at this position of the path were divided by.
    pub fn largest_raw_coefficient(&self, at: usize) -> f64 {
        largest(&self.raw_terms(&self.raw[at]))
    }

    /// The fit at this position, on the design's columns.
    fn restore(&self, at: usize) -> Solution {
        let raw = &self.raw[at];
        let mut terms = self.raw_terms(raw);
        let largest = largest(&terms);
        for (_, b) in &mut terms {
            *b /= largest;
        }
        // The score has no intercept in the data's units.
        let shift = terms
            .iter()
            .map(|&(j, b)| b * self.design.inverse_scale(j) * self.design.centre(j))
            .sum();
        terms.push((self.design.columns(), shift));
        Solution {
            terms,
            loss: self.gain * raw.loss + self.floor,
            objective: self.gain * raw.objective + self.floor,
            ..*raw
        }
    }
}

fn largest(terms: &[(usize, f64)]) -> f64 {
    terms.iter().map(|(_, b)| b.abs()).fold(0.0, f64::max)
}

impl Fitter for AucPath<'_> {
    fn design(&self) -> &Design<'_> {
        &self.design
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        let at = self
            .raw
            .iter()
            .position(|raw| raw.lam == rough.lam)
            .unwrap_or_default();
        self.raw[at] = self.regression.finish(&self.raw[at])?;
        Ok(self.restore(at))
    }
}

impl PathFitter for AucPath<'_> {
    fn is_capped(&self) -> bool {
        self.regression.is_capped()
    }

    fn lam_max(&self) -> f64 {
        self.regression.lam_max()
    }

    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], automatic: bool) -> Result<()> {
        self.raw.truncate(path.len());
        self.regression.extend(&mut self.raw, lams, automatic)?;
        path.extend((path.len()..self.raw.len()).map(|at| self.restore(at)));
        Ok(())
    }

    fn single(&mut self, lam: f64) -> Result<Solution> {
        self.raw = vec![self.regression.single(lam)?];
        Ok(self.restore(0))
    }
}
