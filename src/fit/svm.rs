//! Sparse support vector machines.

use serde::{Deserialize, Serialize};

use super::plain::Plain;
use super::report::Rule;
use super::rotated::Rotated;
use super::study::{Study, regulariser, within_budget};
use super::{Cutoff, Fit, Method, Shrinkage};
use crate::control::Control;
use crate::data::{Coded, Dataset, Design, Scaling, Transforms};
use crate::error::{Result, require, require_non_negative};
use crate::loss::{Family, Huberised, Response, Ties};
use crate::numeric::vector::normalised;
use crate::penalty::{Penalty, Regulariser, Shape};
use crate::solver::{Rows, Solution, Solver, sharpen};
use crate::tuning::{Judge, Measure, Tracer, Tuning, descend_to};

/// Minimises the mean hinge loss plus `λ Σⱼ vⱼ P(|bⱼ|) + ridge · ‖b‖²`.
///
/// The lasso and elastic net take the hinge rounded over `gamma` on each side of its kink. SCAD
/// and MCP take the hinge itself. By default ten folds choose the best smoothed Youden index.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Svm {
    /// The penalty; any but L½.
    pub shrinkage: Shrinkage,
    /// How λ is chosen.
    pub tuning: Tuning,
    /// Which columns enter as logarithms; none by default.
    pub transform: Transforms,
    /// Above 0 and at most 1; 0.1 by default.
    pub gamma: f64,
    /// With SCAD, a positive value gives the elastic SCAD.
    pub ridge: f64,
    /// Youden's by default.
    pub cutoff: Option<Cutoff>,
}

impl Default for Svm {
    fn default() -> Self {
        Self {
            shrinkage: Shrinkage::default(),
            tuning: Tuning::default(),
            transform: Transforms::default(),
            gamma: 0.1,
            ridge: 0.0,
            cutoff: None,
        }
    }
}

/// The convex path, from whose fits a concave penalty starts.
struct Machine<'a> {
    convex: Plain<'a>,
    /// The solver under the concave penalty, if that is the one asked for.
    concave: Option<Solver<'a>>,
    loss: Huberised,
}

impl Tracer for Machine<'_> {
    fn lam_max(&self) -> f64 {
        self.convex.lam_max()
    }

    fn design(&self) -> &Design<'_> {
        &self.convex.design
    }

    /// Along a path a concave penalty keeps the rounded hinge, since its fits only steer the choice.
    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], automatic: bool) -> Result<()> {
        self.convex.extend(path, lams, automatic)?;
        let Some(solver) = &mut self.concave else {
            return Ok(());
        };
        for fit in path.iter_mut() {
            solver.move_to(&fit.terms);
            let refined = solver.solve(fit.lam)?;
            if !self.convex.is_over_budget(&refined) {
                *fit = refined;
            }
        }
        Ok(())
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        let Some(solver) = &mut self.concave else {
            return self.convex.finish(rough);
        };
        solver.move_to(&rough.terms);
        let fit = sharpen(solver, self.loss.clone(), rough.lam, 1e-11, 1.0)?;
        let is_large = self.convex.is_over_budget(&fit);
        Ok(if is_large || fit.objective > rough.objective { rough.clone() } else { fit })
    }

    /// The problem is not convex, so it starts from the convex fits at several strengths.
    fn single(&mut self, lam: f64) -> Result<Solution> {
        if self.concave.is_none() || self.convex.ending.budget.most.is_some() {
            return self.convex.single(lam);
        }
        let mut lams = descend_to(self.lam_max(), lam, 0.6);
        let first = lams.len() - 1;
        lams.extend([0.5, 0.25, 0.1].map(|share| share * lam));
        self.convex.solver.convergence.tol = self.convex.solver.convergence.tol.max(1e-2);
        let (mut starts, mut best) = (Vec::new(), Solution { objective: f64::INFINITY, ..Solution::default() });
        self.convex.extend(&mut starts, &lams, false)?;
        if let Some(solver) = &mut self.concave {
            for start in &starts[first..] {
                solver.move_to(&start.terms);
                let fit = sharpen(solver, self.loss.clone(), lam, 3e-3, 1.0)?;
                best = if fit.objective < best.objective { fit } else { best };
            }
        }
        Ok(best)
    }
}

impl Method for Svm {
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        require(self.gamma > 0.0 && self.gamma <= 1.0, "gamma", "above 0 and at most 1", self.gamma)?;
        require_non_negative("ridge", self.ridge)?;
        let coded = Coded::new(data, &self.shrinkage.coding(&self.transform), control)?;
        let response = Response::new(&data.outcome, Some(Family::Binomial), Ties::Efron)?;
        let (penalties, is_case, rule) =
            (self.shrinkage.penalties()?, data.outcome.cases()?, Rule::new(self.cutoff, false)?);
        let mut study =
            Study::new(&coded, &response, &self.tuning, Scaling::Standard, (10, penalties.len() > 1), control)?;
        study.refuse_offsets()?;
        study.default_tol(1e-3);
        let mut judge = Judge::new(&response, &data.weights, &self.tuning, Measure::SmoothedYouden, false)?;
        judge.cut = rule.cut;
        let budget = study.budget.with_most(self.shrinkage.max_markers);
        let mut runs = Vec::new();
        for penalty in penalties {
            require(
                !matches!(penalty, Penalty::Half { .. }),
                "penalty",
                "lasso, ridge, elastic_net, scad or mcp for an SVM",
                "half",
            )?;
            let factors = study.factors(
                &self.shrinkage.factors,
                penalty.l1_ratio() == 1.0 && self.ridge == 0.0 && self.shrinkage.standardize,
            )?;
            let start = |weights: &[f64], fold: Option<usize>| {
                let design = study.design_for(weights, fold)?;
                let loss = Huberised::hinge(&is_case, normalised(weights), self.gamma);
                let shape = Shape::Separable(penalty);
                let regulariser = regulariser(&design, shape, &factors, 1, self.shrinkage.standardize);
                let regulariser = within_budget(Regulariser { ridge: 2.0 * self.ridge, ..regulariser }, &budget);
                Rotated::start(design, regulariser, weights, &study.control, |design, regulariser| {
                    let plain = |penalty: Penalty| {
                        let rows = Box::new(Rows::new(design.clone(), Box::new(loss.clone()), None));
                        let regulariser = Regulariser { shape: Shape::Separable(penalty), ..regulariser.clone() };
                        Plain::start(design.clone(), rows, regulariser, study.convergence_for(fold), &study.control)
                    };
                    let mut convex = plain(Penalty::ElasticNet { l1_ratio: penalty.l1_ratio() })?;
                    convex.limit_markers(budget.clone())?;
                    let concave = if penalty.is_convex() { None } else { Some(plain(penalty)?.solver) };
                    Ok(Machine { convex, concave, loss: loss.clone() })
                })
            };
            let grid = (if penalty.is_convex() { 100 } else { 30 }, if study.is_wide() { 0.05 } else { 0.01 });
            runs.push((vec![("l1_ratio", penalty.l1_ratio())], study.search(&judge, grid, None).run(&start)?));
        }
        study.linear_fit("svm", study.choose(runs, 0.0)?, rule, |_, _, _| ())
    }
}
