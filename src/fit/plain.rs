//! The tracer of any method that is one loss and one penalty.

use crate::control::Control;
use crate::data::{Budget, Design};
use crate::error::Result;
use crate::loss::Family;
use crate::penalty::Regulariser;
use crate::solver::{Convergence, Objective, Solution, Solver};
use crate::tuning::{Tracer, descend_to};

/// When a path ends before its grid does.
#[derive(Clone, Default)]
pub(super) struct Ending {
    /// The null and the saturated loss.
    pub losses: (f64, f64),
    /// Whose rule of glmnet ends an automatic grid once the deviance stops moving.
    pub plateau: Option<Family>,
    /// Whether fits swing without settling once the classes all but separate, as rescaled ones do.
    pub is_fragile: bool,
    pub budget: Budget,
    /// The most coefficients beyond each column's first.
    pub max_interactions: Option<usize>,
}

impl Ending {
    pub fn explained(&self, solution: &Solution) -> f64 {
        let (null, saturated) = self.losses;
        if null > saturated { (null - solution.loss) / (null - saturated) } else { 0.0 }
    }

    fn is_swinging(&self, fit: &Solution) -> bool {
        self.is_fragile && fit.evidence.stop.is_short() && self.explained(fit) > 0.75
    }

    fn is_saturated(&self, path: &[Solution], outputs: usize) -> bool {
        let [.., fifth, _, third, second, last] = path else {
            return false;
        };
        let now = self.explained(last);
        let (gain, longer_gain) = (now - self.explained(second), now - self.explained(fifth));
        // Under a strong ridge the first gains are tiny too, but they grow.
        let is_gathering_pace = gain > self.explained(second) - self.explained(third) && now < 0.01;
        self.is_swinging(last)
            || now > if self.is_fragile { 0.98 } else { 0.999 }
            || match self.plateau {
                None => false,
                Some(_) if is_gathering_pace => false,
                Some(Family::Gaussian) => gain < 1e-5 * if outputs > 1 { 1.0 - now } else { now },
                Some(Family::Binomial | Family::Multinomial) => gain < 1e-5,
                Some(Family::Poisson) => longer_gain < 1e-4 * now,
                Some(Family::Cox) => longer_gain < 1e-3 * now,
            }
    }
}

pub(super) struct Plain<'a> {
    pub solver: Solver<'a>,
    pub design: Design<'a>,
    pub null: Solution,
    pub ending: Ending,
    /// Added to the design's predictors before they are judged.
    pub offset: Option<&'a [f64]>,
}

impl<'a> Plain<'a> {
    /// Starts at the null fit. Its loss is the null deviance's unless `ending` is changed.
    pub fn start(
        design: Design<'a>,
        objective: Box<dyn Objective<'a> + 'a>,
        regulariser: Regulariser,
        convergence: Convergence,
        control: &Control,
    ) -> Result<Self> {
        let (mut solver, null) = Solver::start(objective, regulariser, convergence, control)?;
        let ending = Ending { losses: (null.loss, solver.saturated_loss()), ..Ending::default() };
        Ok(Self { solver, design, null, ending, offset: None })
    }

    /// Ends the path before it is over `budget`.
    pub fn limit_markers(&mut self, budget: Budget) -> Result<()> {
        budget.require_room(self.null.support(self.design.columns(), self.outputs()))?;
        self.ending.budget = budget;
        Ok(())
    }

    pub fn is_over_budget(&self, fit: &Solution) -> bool {
        !self.ending.budget.allows(fit.support(self.design.columns(), self.outputs()))
    }
}

impl Tracer for Plain<'_> {
    fn lam_max(&self) -> f64 {
        self.null.lam
    }

    fn design(&self) -> &Design<'_> {
        &self.design
    }

    fn outputs(&self) -> usize {
        self.solver.regulariser.outputs
    }

    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], automatic: bool) -> Result<()> {
        let (columns, outputs, ending) = (self.design.columns(), self.outputs(), &self.ending);
        let is_large =
            |fit: &Solution| ending.budget.most.is_some() && !ending.budget.allows(fit.support(columns, outputs));
        let interactions =
            |fit: &Solution| fit.terms.iter().filter(|term| term.0 % outputs > 0 && term.0 / outputs < columns).count();
        let is_full = |fit: &Solution| ending.max_interactions.is_some_and(|most| interactions(fit) >= most);
        let is_over = |path: &[Solution]| {
            path.last().is_some_and(|fit| is_large(fit) || is_full(fit))
                || (automatic && ending.is_saturated(path, outputs))
        };
        self.solver.extend(path, lams, &is_over)?;
        if path.pop_if(|fit| is_large(fit)).is_some() && path.is_empty() {
            path.push(self.null.clone());
        }
        if automatic && path.len() > 1 {
            path.pop_if(|fit| ending.is_swinging(fit));
        }
        Ok(())
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        let tight = self.solver.polish(rough)?;
        // A marker that enters within the path's tolerance must not break the limit.
        Ok(if self.is_over_budget(&tight) { rough.clone() } else { tight })
    }

    fn single(&mut self, lam: f64) -> Result<Solution> {
        let is_coarse = self.ending.budget.most.is_none() && self.solver.regulariser.is_convex();
        let (mut path, most) = (Vec::new(), self.ending.max_interactions.take());
        self.extend(&mut path, &descend_to(self.lam_max(), lam, if is_coarse { 0.6 } else { 0.93 }), false)?;
        self.ending.max_interactions = most;
        Ok(path.pop().unwrap_or_default())
    }

    fn assemble(&self, rows: &[usize], mut eta: Vec<f64>) -> Vec<f64> {
        for (eta, offset) in eta.chunks_mut(rows.len()).zip(self.offset.unwrap_or_default().chunks(self.design.rows()))
        {
            eta.iter_mut().zip(rows).for_each(|(eta, &row)| *eta += offset[row]);
        }
        eta
    }
}
