//! Sparse support vector machines.

use serde::{Deserialize, Serialize};

use super::choice::Variant;
use super::context::{Defaults, FitContext};
use super::method::Method;
use super::penalised_path::{COARSE_RATIO, PenalisedPath};
use super::report::Rule;
use super::result::Fit;
use super::rotated::Rotated;
use super::shrinkage::{Cutoff, Shrinkage, regulariser, within_budget};
use crate::control::Control;
use crate::data::{Coded, Dataset, Design, Scaling, Transforms};
use crate::error::{Result, require, require_non_negative};
use crate::loss::{Huberised, Response};
use crate::numeric::vector::normalised;
use crate::penalty::{Penalty, Regulariser, Shape};
use crate::scoring::{MarginScorer, Measure};
use crate::solver::{Rows, Solution, Solver, sharpen};
use crate::tuning::{Fitter, Grid, PathFitter, Tuning, descend_to};

const FOLDS: usize = 10;
/// At this tolerance a path's objective matches sparseSVM's, whose grids these are.
const TOL: f64 = 1e-3;
const GRID_LENGTH: usize = 100;
const GRID_DEPTH: f64 = 0.01;
const WIDE_GRID_DEPTH: f64 = 0.05;
/// A concave penalty is solved twice at each λ, so its grid is shorter.
const CONCAVE_GRID_LENGTH: usize = 30;
/// A concave fit also starts from the convex ones at these shares of its λ, which shrink less.
const WEAKER_STARTS: [f64; 3] = [0.5, 0.25, 0.1];
/// Those starts, and the fits from them, are only ranked. The best is then solved to rounding.
const START_TOL: f64 = 1e-2;
const RANKING_ACCURACY: f64 = 3e-3;
const FINAL_ACCURACY: f64 = 1e-11;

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
struct HingePath<'a> {
    convex: PenalisedPath<'a>,
    /// The solver under the concave penalty, if that is the one asked for.
    concave: Option<Solver<'a>>,
    loss: Huberised,
}

impl Fitter for HingePath<'_> {
    fn design(&self) -> &Design<'_> {
        &self.convex.design
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        let Some(solver) = &mut self.concave else {
            return self.convex.finish(rough);
        };
        solver.move_to(&rough.terms);
        let fit = sharpen(solver, self.loss.clone(), rough.lam, FINAL_ACCURACY, 1.0)?;
        let is_worse = self.convex.ending.is_over_budget(&fit) || fit.objective > rough.objective;
        Ok(if is_worse { rough.clone() } else { fit })
    }
}

impl PathFitter for HingePath<'_> {
    fn is_capped(&self) -> bool {
        self.convex.is_capped()
    }

    fn lam_max(&self) -> f64 {
        self.convex.lam_max()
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
            if !self.convex.ending.is_over_budget(&refined) {
                *fit = refined;
            }
        }
        Ok(())
    }

    /// The problem is not convex, so it starts from the convex fits at several strengths.
    fn single(&mut self, lam: f64) -> Result<Solution> {
        let solver = match &mut self.concave {
            Some(solver) if self.convex.ending.budget.most.is_none() => solver,
            _ => return self.convex.single(lam),
        };
        let mut lams = descend_to(self.convex.lam_max(), lam, COARSE_RATIO);
        let first = lams.len() - 1;
        lams.extend(WEAKER_STARTS.map(|share| share * lam));
        let convergence = &mut self.convex.solver.convergence;
        convergence.tol = convergence.tol.max(START_TOL);
        let mut starts = Vec::new();
        self.convex.extend(&mut starts, &lams, false)?;
        let mut best = Solution {
            objective: f64::INFINITY,
            ..Solution::default()
        };
        for start in &starts[first..] {
            solver.move_to(&start.terms);
            let fit = sharpen(solver, self.loss.clone(), lam, RANKING_ACCURACY, 1.0)?;
            if fit.objective < best.objective {
                best = fit;
            }
        }
        Ok(best)
    }
}

impl Svm {
    fn start<'a>(
        &self,
        context: &FitContext<'a>,
        penalty: Penalty,
        weights: &[f64],
        fold: Option<usize>,
    ) -> Result<Rotated<HingePath<'a>>> {
        let Shrinkage {
            factors,
            standardize,
            max_markers,
            ..
        } = &self.shrinkage;
        let factors = context.factors(
            factors,
            penalty.l1_ratio() == 1.0 && self.ridge == 0.0 && *standardize,
        )?;
        let budget = context.budget.with_most(*max_markers);
        let design = context.design_for(weights, fold)?;
        let loss = Huberised::hinge(
            &context.data.outcome.cases()?,
            normalised(weights),
            self.gamma,
        );
        let mut regulariser = regulariser(
            &design,
            Shape::Separable(penalty),
            &factors,
            1,
            *standardize,
        );
        regulariser.ridge = 2.0 * self.ridge;
        Rotated::start(
            design,
            within_budget(regulariser, &budget),
            weights,
            &context.control,
            |design, regulariser| {
                let path_of = |penalty: Penalty| {
                    let rows = Box::new(Rows::new(design.clone(), Box::new(loss.clone()), None));
                    let regulariser = Regulariser {
                        shape: Shape::Separable(penalty),
                        ..regulariser.clone()
                    };
                    PenalisedPath::start(
                        design.clone(),
                        rows,
                        regulariser,
                        context.convergence_for(fold),
                        &context.control,
                    )
                };
                let mut convex = path_of(Penalty::ElasticNet {
                    l1_ratio: penalty.l1_ratio(),
                })?;
                convex.limit_markers(budget.clone())?;
                let concave = if penalty.is_convex() {
                    None
                } else {
                    Some(path_of(penalty)?.solver)
                };
                Ok(HingePath {
                    convex,
                    concave,
                    loss: loss.clone(),
                })
            },
        )
    }
}

impl Method for Svm {
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        require(
            self.gamma > 0.0 && self.gamma <= 1.0,
            "gamma",
            "above 0 and at most 1",
            self.gamma,
        )?;
        require_non_negative("ridge", self.ridge)?;
        let coded = Coded::new(data, &self.shrinkage.coding(&self.transform), control)?;
        let response = Response::binary(&data.outcome)?;
        let penalties = self.shrinkage.penalties()?;
        let rule = Rule::new(self.cutoff, false)?;
        let defaults = Defaults {
            scaling: Scaling::Standard,
            folds: FOLDS,
            tol: TOL,
            has_variants: penalties.len() > 1,
        };
        let context = FitContext::new(&coded, &response, &self.tuning, defaults, control)?;
        context.refuse_offsets()?;
        let scorer = MarginScorer::new(Measure::SmoothedYouden, rule.cut);
        let scoring = context.scoring(&scorer)?;
        let mut runs = Vec::new();
        for penalty in penalties {
            let is_half = matches!(penalty, Penalty::Half { .. });
            require(
                !is_half,
                "penalty",
                "lasso, ridge, elastic_net, scad or mcp for an SVM",
                "half",
            )?;
            let grid = Grid {
                length: if penalty.is_convex() {
                    GRID_LENGTH
                } else {
                    CONCAVE_GRID_LENGTH
                },
                depth: if context.is_wide() {
                    WIDE_GRID_DEPTH
                } else {
                    GRID_DEPTH
                },
            };
            let start = |weights: &[f64], fold| self.start(&context, penalty, weights, fold);
            runs.push((
                Variant::from(penalty),
                context.path_search(&scoring, grid, None).run(&start)?,
            ));
        }
        context.linear_fit("svm", context.choose(runs, 0.0)?, rule, |_, _, _| ())
    }
}
