//! One training part's problem, and where its optimiser starts.

use serde::{Deserialize, Serialize};

use super::smoothing::Smoothing;
use crate::control::Control;
use crate::data::{Budget, Design};
use crate::error::{Result, require_finite, require_length};
use crate::loss::{Widths, YoudenLoss};
use crate::numeric::vector::{add_scaled, dot, mean_and_sd, normalised};
use crate::penalty::{Penalty, Regulariser};
use crate::solver::{Apg, Convergence, Rows, Solution, Solver};

/// What solves the problem from each start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Optimiser {
    /// Proximal Newton on a working set.
    #[default]
    Newton,
    /// Accelerated proximal gradient on all columns.
    Apg(Apg),
}

/// Where the optimiser starts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Initial {
    /// From several fits of the lasso's path, keeping the best.
    #[default]
    Path,
    /// From zero.
    Zero,
    /// From each column's correlation with the outcome.
    Correlation,
    /// From these coefficients, per unit of each column on its scale, and last the cut-off or its constant.
    Given(Vec<f64>),
}

impl Initial {
    /// The start on standardised columns. `scale` turns the user's coefficients into the margin's.
    pub(super) fn point(
        &self,
        design: &Design,
        is_case: &[bool],
        weights: &[f64],
        scale: f64,
    ) -> Result<Option<Vec<(usize, f64)>>> {
        let columns = design.columns();
        Ok(Some(match self {
            Self::Path => return Ok(None),
            Self::Zero => Vec::new(),
            Self::Correlation => {
                let y: Vec<f64> = is_case.iter().map(|&case| f64::from(case)).collect();
                let (mean, sd) = mean_and_sd(&y, weights);
                let y: Vec<f64> = y
                    .iter()
                    .zip(normalised(weights))
                    .map(|(y, w)| w * (y - mean) / sd)
                    .collect();
                let mut correlations = vec![0.0; columns];
                design.correlate(&(0..columns).collect::<Vec<_>>(), &y, &mut correlations);
                correlations.into_iter().enumerate().collect()
            }
            Self::Given(values) => {
                require_length("start", columns + 1, values.len())?;
                require_finite("start", values)?;
                let centres: Vec<f64> = (0..columns).map(|j| design.centre(j)).collect();
                let intercept =
                    scale * dot(&centres, &values[..columns]) - scale.abs() * values[columns];
                let varying = (0..columns).filter(|&j| design.inverse_scale(j) > 0.0);
                let slopes = varying.map(|j| (j, scale * values[j] / design.inverse_scale(j)));
                slopes.chain([(columns, intercept)]).collect()
            }
        }))
    }
}

#[derive(Clone)]
pub(super) struct Problem<'a> {
    pub design: Design<'a>,
    pub regulariser: Regulariser,
    pub penalty: Penalty,
    pub is_case: Vec<bool>,
    pub weights: Vec<f64>,
    pub smoothing: Smoothing,
    pub widths: Widths,
    /// A fixed score, to which the columns add.
    pub offset: Option<Vec<f64>>,
    pub optimiser: Optimiser,
    pub start: Option<Vec<(usize, f64)>>,
    pub budget: Budget,
    pub convergence: Convergence,
    pub control: Control,
}

impl<'a> Problem<'a> {
    pub fn solver(
        &self,
        loss: YoudenLoss,
        regulariser: Regulariser,
    ) -> Result<(Solver<'a>, Solution)> {
        let rows = Rows::new(self.design.clone(), Box::new(loss), self.offset.clone());
        Solver::start(
            Box::new(rows),
            regulariser,
            None,
            self.convergence,
            &self.control,
        )
    }

    pub fn markers(&self, fit: &Solution) -> usize {
        self.budget.count(fit.support(self.design.columns(), 1))
    }

    pub fn is_too_large(&self, fit: &Solution) -> bool {
        self.budget
            .most
            .is_some_and(|most| self.markers(fit) > most)
    }

    pub fn margins(&self, solution: &Solution) -> Vec<f64> {
        let mut margins = solution.predictors(&self.design, 1);
        if let Some(offset) = &self.offset {
            add_scaled(&mut margins, 1.0, offset);
        }
        margins
    }
}
