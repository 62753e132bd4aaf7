//! The path of any method that is one loss and one penalty.

use crate::control::Control;
use crate::data::{Budget, Design};
use crate::error::Result;
use crate::loss::Plateau;
use crate::penalty::Regulariser;
use crate::solver::{Convergence, Objective, Solution, Solver};
use crate::tuning::{Fitter, PathFitter, descend_to};

/// As in glmnet, an automatic grid ends once a fit explains this share of the deviance.
const SATURATED: f64 = 0.999;
/// A fragile path ends sooner, as ncvreg's does; and from the second share on, at its first unsettled fit.
const FRAGILE_SATURATED: f64 = 0.98;
const FRAGILE_UNSETTLED: f64 = 0.75;
/// Below this share, gains that grow are those of a strong ridge letting go, and no plateau.
const JUST_STARTED: f64 = 0.01;
/// The ratio of one λ to the last, on the way to a single fit. A convex one is reached from any
/// start. Otherwise the way matters, and is about as fine as the usual grid.
pub(super) const COARSE_RATIO: f64 = 0.6;
pub(super) const FINE_RATIO: f64 = 0.93;

/// When a path ends before its grid does.
#[derive(Clone, Default)]
pub(super) struct Ending {
    pub null_loss: f64,
    pub saturated_loss: f64,
    pub plateau: Option<Plateau>,
    /// Whether fits swing without settling once the classes all but separate, as rescaled ones do.
    pub is_fragile: bool,
    pub budget: Budget,
    /// The most coefficients beyond each column's first.
    pub max_interactions: Option<usize>,
    columns: usize,
    outputs: usize,
}

impl Ending {
    /// The share of the null deviance.
    pub fn explained(&self, solution: &Solution) -> f64 {
        let explicable = self.null_loss - self.saturated_loss;
        if explicable > 0.0 {
            (self.null_loss - solution.loss) / explicable
        } else {
            0.0
        }
    }

    pub fn is_over_budget(&self, fit: &Solution) -> bool {
        self.budget.most.is_some() && !self.budget.allows(fit.support(self.columns, self.outputs))
    }

    fn has_most_interactions(&self, fit: &Solution) -> bool {
        let is_interaction =
            |&&(id, _): &&(usize, f64)| id % self.outputs > 0 && id / self.outputs < self.columns;
        self.max_interactions
            .is_some_and(|most| fit.terms.iter().filter(is_interaction).count() >= most)
    }

    fn is_swinging(&self, fit: &Solution) -> bool {
        self.is_fragile && fit.evidence.stop.is_short() && self.explained(fit) > FRAGILE_UNSETTLED
    }

    fn is_saturated(&self, path: &[Solution]) -> bool {
        let [.., fifth, _, third, second, last] = path else {
            return false;
        };
        let now = self.explained(last);
        let enough = if self.is_fragile {
            FRAGILE_SATURATED
        } else {
            SATURATED
        };
        if now > enough || self.is_swinging(last) {
            return true;
        }
        let gain = now - self.explained(second);
        if gain > self.explained(second) - self.explained(third) && now < JUST_STARTED {
            return false;
        }
        match self.plateau {
            None => false,
            Some(Plateau::Gain(least)) => gain < least,
            Some(Plateau::RelativeGain(least)) if self.outputs > 1 => gain < least * (1.0 - now),
            Some(Plateau::RelativeGain(least)) => gain < least * now,
            Some(Plateau::SlowGain(least)) => now - self.explained(fifth) < least * now,
        }
    }

    fn is_over(&self, path: &[Solution], automatic: bool) -> bool {
        let is_full = path
            .last()
            .is_some_and(|fit| self.is_over_budget(fit) || self.has_most_interactions(fit));
        is_full || (automatic && self.is_saturated(path))
    }
}

pub(super) struct PenalisedPath<'a> {
    pub solver: Solver<'a>,
    pub design: Design<'a>,
    pub null: Solution,
    pub ending: Ending,
    /// Added to the design's predictors before they are scored.
    pub offset: Option<&'a [f64]>,
}

impl<'a> PenalisedPath<'a> {
    pub fn start(
        design: Design<'a>,
        objective: Box<dyn Objective<'a> + 'a>,
        regulariser: Regulariser,
        convergence: Convergence,
        control: &Control,
    ) -> Result<Self> {
        let (solver, null) = Solver::start(objective, regulariser, None, convergence, control)?;
        Ok(Self::from_null(design, solver, null))
    }

    /// The loss of `null` is the null deviance's unless `ending` is changed.
    pub fn from_null(design: Design<'a>, solver: Solver<'a>, null: Solution) -> Self {
        let ending = Ending {
            null_loss: null.loss,
            saturated_loss: solver.saturated_loss(),
            columns: design.columns(),
            outputs: solver.regulariser.outputs,
            ..Ending::default()
        };
        Self {
            solver,
            design,
            null,
            ending,
            offset: None,
        }
    }

    /// Ends the path before it is over `budget`.
    pub fn limit_markers(&mut self, budget: Budget) -> Result<()> {
        budget.require_room(self.null.support(self.design.columns(), self.outputs()))?;
        self.ending.budget = budget;
        Ok(())
    }
}

impl Fitter for PenalisedPath<'_> {
    fn design(&self) -> &Design<'_> {
        &self.design
    }

    fn outputs(&self) -> usize {
        self.solver.regulariser.outputs
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        let tight = self.solver.polish(rough)?;
        // A marker that enters within the path's tolerance must not break the limit.
        Ok(if self.ending.is_over_budget(&tight) {
            rough.clone()
        } else {
            tight
        })
    }

    fn rest(&mut self) {
        self.solver.free_large_hessian();
    }

    fn assemble(&self, rows: &[usize], mut eta: Vec<f64>) -> Vec<f64> {
        let offsets = self.offset.unwrap_or_default().chunks(self.design.rows());
        for (eta, offset) in eta.chunks_mut(rows.len()).zip(offsets) {
            for (eta, &row) in eta.iter_mut().zip(rows) {
                *eta += offset[row];
            }
        }
        eta
    }
}

impl PathFitter for PenalisedPath<'_> {
    fn is_capped(&self) -> bool {
        self.ending.budget.most.is_some()
    }

    fn lam_max(&self) -> f64 {
        self.null.lam
    }

    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], automatic: bool) -> Result<()> {
        let ending = &self.ending;
        self.solver
            .extend(path, lams, &|path| ending.is_over(path, automatic))?;
        if path.pop_if(|fit| ending.is_over_budget(fit)).is_some() && path.is_empty() {
            path.push(self.null.clone());
        }
        if automatic && path.len() > 1 {
            path.pop_if(|fit| ending.is_swinging(fit));
        }
        Ok(())
    }

    fn single(&mut self, lam: f64) -> Result<Solution> {
        let is_start_irrelevant =
            self.ending.budget.most.is_none() && self.solver.regulariser.is_convex();
        let ratio = if is_start_irrelevant {
            COARSE_RATIO
        } else {
            FINE_RATIO
        };
        let max_interactions = self.ending.max_interactions.take();
        let mut path = Vec::new();
        self.extend(&mut path, &descend_to(self.lam_max(), lam, ratio), false)?;
        self.ending.max_interactions = max_interactions;
        Ok(path.pop().unwrap_or_default())
    }
}
