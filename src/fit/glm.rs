//! Penalised generalised linear models, with glmnet's conventions.

use serde::{Deserialize, Serialize};

use super::plain::Plain;
use super::report::Rule;
use super::report::centre_classes;
use super::rotated::Rotated;
use super::shrinkage::null_as_infinity;
use super::squares::{objective, suits_moments};
use super::study::{Study, regulariser, within_budget};
use super::{Cutoff, Fit, Method, Shrinkage, Step};
use crate::control::Control;
use crate::data::{Coded, Dataset, Design, Scaling, Transforms};
use crate::error::{Result, require, require_length};
use crate::loss::{Family, Response, Ties};
use crate::numeric::vector::{difference, mean_and_sd};
use crate::penalty::{GroupPenalty, Penalty, Regulariser, Shape};
use crate::solver::{Moments, Rows, Solution};
use crate::tuning::{End, Judge, Measure, Tuning};

/// Minimises `L(η) + λ Σⱼ vⱼ P(|bⱼ|)`, where `L` is the family's weighted mean negative
/// log-likelihood and `b` the coefficients of standardised columns (divisor n). For one gaussian
/// response the ridge part of `P` is divided by its standard deviation, so that its units do not matter.
///
/// By default λ has 100 values down to 10⁻⁴ λ_max (10⁻² when p > n), and ten folds choose the
/// least deviance.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Glm {
    /// Without it, the family that the outcome suggests.
    pub family: Option<Family>,
    /// The penalty; any but L½.
    pub shrinkage: Shrinkage,
    /// How λ is chosen.
    pub tuning: Tuning,
    /// Which columns enter as logarithms; none by default.
    pub transform: Transforms,
    /// Keeps or drops a column for all classes together. Several responses always are.
    pub grouped: bool,
    /// For Cox's model.
    pub ties: Ties,
    /// Whether there is an intercept. Cox's model has none.
    pub intercept: bool,
    /// Gives logistic SCAD and MCP ncvreg's rescaled form, and not the plain objective.
    pub rescale: bool,
    /// How far below zero each column's coefficient may go, in its own units. Empty for no limit.
    #[serde(deserialize_with = "null_as_infinity")]
    pub room_below: Vec<f64>,
    /// How far above zero it may go.
    #[serde(deserialize_with = "null_as_infinity")]
    pub room_above: Vec<f64>,
    /// For two classes; a probability of ½ by default.
    pub cutoff: Option<Cutoff>,
}

impl Default for Glm {
    fn default() -> Self {
        let (shrinkage, tuning, ties, room_below, room_above) = Default::default();
        Self {
            family: None,
            shrinkage,
            tuning,
            transform: Transforms::default(),
            grouped: false,
            ties,
            intercept: true,
            rescale: true,
            room_below,
            room_above,
            cutoff: None,
        }
    }
}

/// A grid that ends this far below its start is not lengthened, since doubles resolve little more.
const DEEPEST_GRID: f64 = 1e-12;

impl Glm {
    /// What the ridge term is divided by: as in glmnet, the spread of a single gaussian response.
    fn outcome_scale(&self, response: &Response, offset: Option<&[f64]>, weights: &[f64]) -> f64 {
        if response.family != Family::Gaussian || response.outputs() > 1 {
            return 1.0;
        }
        let residuals = offset.map_or_else(|| response.y.clone(), |offset| difference(&response.y, offset));
        let (mean, sd) = mean_and_sd(&residuals, weights);
        let spread = if self.intercept { sd } else { sd.hypot(mean) };
        if spread > 0.0 { spread } else { 1.0 }
    }

    /// Each coded column's limits, in its own units; empty if there are none.
    fn limits(&self, coded: &Coded) -> Result<Vec<(f64, f64)>> {
        if self.room_below.is_empty() && self.room_above.is_empty() {
            return Ok(Vec::new());
        }
        let columns = coded.data.table.columns();
        let side = |name, room: &[f64]| -> Result<Vec<f64>> {
            let room = if room.is_empty() { vec![f64::INFINITY; columns] } else { room.to_vec() };
            require_length(name, columns, room.len())?;
            require(room.iter().all(|&room| room >= 0.0), name, "on its own side of 0", "past it")?;
            Ok(coded.spread(&room))
        };
        let (below, above) = (side("lower_limits", &self.room_below)?, side("upper_limits", &self.room_above)?);
        Ok(below.into_iter().map(|room| -room).zip(above).collect())
    }

    fn shape(&self, response: &Response, penalty: Penalty) -> Result<Shape> {
        require(
            !matches!(penalty, Penalty::Half { .. }),
            "penalty",
            "lasso, ridge, elastic_net, scad or mcp for a GLM",
            "half",
        )?;
        if response.outputs() == 1 || (response.family == Family::Multinomial && !self.grouped) {
            return Ok(Shape::Separable(penalty));
        }
        require(penalty.is_convex(), "penalty", "lasso or elastic_net for a grouped fit", "concave")?;
        require(
            self.room_below.is_empty() && self.room_above.is_empty(),
            "the limits",
            "left out of a grouped fit",
            "given",
        )?;
        Ok(Shape::Grouped(GroupPenalty::Norm { l1_ratio: penalty.l1_ratio() }))
    }
}

impl Method for Glm {
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        let coded = Coded::new(data, &self.shrinkage.coding(&self.transform), control)?;
        let response = Response::new(&data.outcome, self.family, self.ties)?;
        let (family, outputs, penalties) = (response.family, response.outputs(), self.shrinkage.penalties()?);
        let intercepts = if self.intercept && family != Family::Cox { outputs } else { 0 };
        let scaling = if intercepts > 0 || family == Family::Cox { Scaling::Standard } else { Scaling::Uncentred };
        let mut study = Study::new(&coded, &response, &self.tuning, scaling, (10, penalties.len() > 1), control)?;
        // Near separation, which wide tables reach, a small residual still costs much of the objective.
        study.default_tol(match data.rows() / coded.columns() {
            0 => 4e-4,
            1..10 => 1.5e-3,
            _ => 2.5e-4,
        });
        let offset: Option<Vec<f64>> =
            (!data.offsets.is_empty()).then(|| data.offsets.iter().flat_map(|offset| offset.1.clone()).collect());
        require_length("offset", response.y.len(), offset.as_ref().map_or(response.y.len(), Vec::len))?;
        let (rule, limits) = (Rule::new(self.cutoff, true)?, self.limits(&coded)?);
        let mut judge = Judge::new(&response, &data.weights, &self.tuning, Measure::Deviance, true)?;
        judge.cut = rule.cut;
        let moments = (offset.is_none() && suits_moments(&study, coded.columns()))
            .then(|| Moments::new(study.design.clone(), &response.y, &data.weights, intercepts > 0, &study.control));
        let grid = (100, if study.is_wide() { 1e-2 } else { 1e-4 });
        let budget = study.budget.with_most(self.shrinkage.max_markers);
        let mut runs = Vec::new();
        for penalty in penalties {
            let shape = self.shape(&response, penalty)?;
            let drop_copies = penalty.l1_ratio() == 1.0
                && self.shrinkage.standardize
                && limits.is_empty()
                && scaling == Scaling::Standard;
            let factors = study.factors(&self.shrinkage.factors, drop_copies)?;
            let start = |weights: &[f64], fold: Option<usize>| {
                let design = study.design_for(weights, fold)?;
                let mut regulariser = Regulariser {
                    intercepts: 0..intercepts,
                    ridge_rate: 1.0 / self.outcome_scale(&response, offset.as_deref(), weights),
                    ..regulariser(&design, shape, &factors, outputs, self.shrinkage.standardize)
                };
                let scaled = |(j, &(lower, upper)): (usize, &(f64, f64))| {
                    (lower / design.factor(j).max(1e-300), upper / design.factor(j).max(1e-300))
                };
                regulariser.limits = limits.iter().enumerate().map(scaled).collect();
                if self.rescale && family == Family::Binomial && !penalty.is_convex() {
                    regulariser.stretches = vec![0.25; design.columns()];
                }
                let plain = |design, regulariser| {
                    let rows = || Rows::new(Design::clone(&design), response.loss(weights), offset.clone());
                    let objective = objective(moments.as_ref(), &design, weights, &study.control, rows);
                    let mut tracer =
                        Plain::start(design, objective, regulariser, study.convergence_for(fold), &study.control)?;
                    if factors.contains(&0.0) {
                        tracer.ending.losses.0 =
                            study.bare_loss(&tracer.design, weights, offset.clone(), self.intercept)?;
                    }
                    // A concave penalty, or a limit at zero, can hold the deviance still and then let it fall again.
                    let is_steady = penalty.is_convex() && limits.iter().all(|limit| limit.0 != 0.0 && limit.1 != 0.0);
                    tracer.ending.plateau = is_steady.then_some(family);
                    tracer.ending.is_fragile = !tracer.solver.regulariser.stretches.is_empty();
                    tracer.offset = offset.as_deref();
                    tracer.limit_markers(budget.clone())?;
                    Ok(tracer)
                };
                Rotated::start(design, within_budget(regulariser, &budget), weights, &study.control, plain)
            };
            let mut search = study.search(&judge, grid, None);
            let mut run = search.run(&start)?;
            // Nothing ties the start of a ridge's path to its best λ, so the grid is doubled until it holds that.
            let may_go_on = penalty.l1_ratio() < 1.0 && self.tuning.lam_min_ratio.is_none();
            while may_go_on && run.end != End::Enough && search.grid.1 > DEEPEST_GRID {
                search.grid = (2 * search.grid.0 - 1, search.grid.1.powi(2));
                run = search.run(&start)?;
            }
            runs.push((vec![("l1_ratio", penalty.l1_ratio())], run));
        }
        let finish = |Rotated { tracer, .. }: &Rotated<Plain>, solution: &Solution, step: &mut Step| {
            step.deviance_explained = Some(tracer.ending.explained(solution));
            let regulariser = &tracer.solver.regulariser;
            if !regulariser.stretches.is_empty() {
                step.objective = solution.loss + regulariser.plain_value(&solution.terms, solution.lam);
            }
            if family == Family::Multinomial {
                centre_classes(step, |term| {
                    regulariser.factors[regulariser.block_of(term * outputs)] == 0.0 && limits.is_empty()
                });
            }
        };
        study.linear_fit("glm", study.choose(runs, 0.0)?, rule, finish)
    }
}
