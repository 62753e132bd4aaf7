//! A GLM along the path of a penalty.

use super::rescaling::{FIRST_STRETCH, LogisticRescaling};
use super::settings::Glm;
use crate::data::{Budget, Design};
use crate::error::Result;
use crate::fit::choice::Variant;
use crate::fit::context::FitContext;
use crate::fit::penalised_path::PenalisedPath;
use crate::fit::report::{Rule, centre_classes};
use crate::fit::result::Fit;
use crate::fit::rotated::Rotated;
use crate::fit::shrinkage::{regulariser, within_budget};
use crate::fit::squares::{objective, suits_moments};
use crate::fit::step::Step;
use crate::loss::Family;
use crate::numeric::vector::{difference, mean_and_sd};
use crate::penalty::{Penalty, Regulariser};
use crate::scoring::Scoring;
use crate::solver::{Moments, Rescaling, Rows, Solution, Solver};
use crate::tuning::{Grid, GridEnd, PathSearch, Run};

/// glmnet's grids.
const GRID: Grid = Grid {
    length: 100,
    depth: 1e-4,
};
const WIDE_GRID: Grid = Grid {
    length: 100,
    depth: 1e-2,
};
/// A tuned path looks at its curve every so many steps, and ends once that is clearly past its best.
const PATIENCE: usize = 6;
/// A grid that ends this far below its start is not lengthened, since doubles resolve little more.
const DEEPEST_GRID: f64 = 1e-12;
/// Keeps the limits of a constant column finite or infinite, and never NaN.
const LEAST_INVERSE_SCALE: f64 = 1e-300;

pub(super) type GlmPath<'a> = Rotated<PenalisedPath<'a>>;

/// What the paths of all penalties and folds share.
pub(super) struct Paths<'a> {
    pub settings: &'a Glm,
    pub context: &'a FitContext<'a>,
    pub offset: Option<&'a [f64]>,
    pub limits: Vec<(f64, f64)>,
    moments: Option<Moments<'a>>,
    budget: Budget,
}

impl<'a> Paths<'a> {
    pub fn new(
        settings: &'a Glm,
        context: &'a FitContext<'a>,
        offset: Option<&'a [f64]>,
    ) -> Result<Self> {
        let mut moments = None;
        if offset.is_none() && suits_moments(context, context.coded.columns()) {
            let design = context.design.clone();
            moments = Some(Moments::new(
                design,
                &context.response.y,
                &context.data.weights,
                settings.intercept,
                &context.control,
            )?);
        }
        let limits = settings.limits(context.coded)?;
        let budget = context.budget.with_most(settings.shrinkage.max_markers);
        Ok(Self {
            settings,
            context,
            offset,
            limits,
            moments,
            budget,
        })
    }

    pub fn fit(&'a self, penalties: &[Penalty], scoring: &Scoring, rule: Rule) -> Result<Fit> {
        let mut runs = Vec::new();
        for &penalty in penalties {
            runs.push((Variant::from(penalty), self.run(penalty, scoring)?));
        }
        let choice = self.context.choose(runs, 0.0)?;
        self.context
            .linear_fit("glm", choice, rule, |path, solution, step| {
                self.complete(&path.fitter, solution, step)
            })
    }

    pub fn factors(&self, penalty: Penalty) -> Result<Vec<f64>> {
        let Self {
            settings, context, ..
        } = self;
        let is_centred = settings.intercept || context.response.family.ignores_constants();
        let are_copies_alike =
            settings.shrinkage.standardize && self.limits.is_empty() && is_centred;
        context.factors(
            &settings.shrinkage.factors,
            penalty.l1_ratio() == 1.0 && are_copies_alike,
        )
    }

    pub fn path_on(
        &'a self,
        penalty: Penalty,
        factors: &[f64],
        weights: &[f64],
        fold: Option<usize>,
    ) -> Result<GlmPath<'a>> {
        let design = self.context.design_for(weights, fold)?;
        let regulariser = self.regulariser(&design, penalty, factors, weights)?;
        let start = |design, regulariser| self.start(design, regulariser, weights, fold);
        Rotated::start(design, regulariser, weights, &self.context.control, start)
    }

    pub fn search<'s>(&'s self, scoring: &'s Scoring) -> PathSearch<'s> {
        let grid = if self.context.is_wide() {
            WIDE_GRID
        } else {
            GRID
        };
        let mut search = self.context.path_search(scoring, grid, Some(PATIENCE));
        search.search.pairs_folds =
            self.settings.tuning.scoring.is_empty() && self.settings.shrinkage.penalty.is_convex();
        search
    }

    fn run(&'a self, penalty: Penalty, scoring: &Scoring) -> Result<Run<GlmPath<'a>>> {
        let settings = self.settings;
        let factors = self.factors(penalty)?;
        let start = |weights: &[f64], fold| self.path_on(penalty, &factors, weights, fold);
        let mut search = self.search(scoring);
        let mut run = search.run(&start)?;
        // Nothing ties the start of a ridge's path to its best λ, so the grid is doubled until it holds that.
        let may_go_on = penalty.l1_ratio() < 1.0 && settings.tuning.lam_min_ratio.is_none();
        while may_go_on && run.grid_end() != GridEnd::Enough && search.grid.depth > DEEPEST_GRID {
            search.grid = Grid {
                length: 2 * search.grid.length - 1,
                depth: search.grid.depth.powi(2),
            };
            run = search.run(&start)?;
        }
        Ok(run)
    }

    /// What the ridge term is divided by: as in glmnet, the spread of a single gaussian response.
    fn outcome_scale(&self, weights: &[f64]) -> f64 {
        let response = self.context.response;
        if response.family != Family::Gaussian || response.outputs() > 1 {
            return 1.0;
        }
        let (mean, sd) = match self.offset {
            Some(offset) => mean_and_sd(&difference(&response.y, offset), weights),
            None => mean_and_sd(&response.y, weights),
        };
        let spread = if self.settings.intercept {
            sd
        } else {
            sd.hypot(mean)
        };
        if spread > 0.0 { spread } else { 1.0 }
    }

    pub fn standardised_limits(&self, design: &Design) -> Vec<(f64, f64)> {
        let standardised = |(j, (lower, upper)): (usize, &(f64, f64))| {
            let inverse_scale = design.inverse_scale(j).max(LEAST_INVERSE_SCALE);
            (lower / inverse_scale, upper / inverse_scale)
        };
        self.limits.iter().enumerate().map(standardised).collect()
    }

    fn regulariser(
        &self,
        design: &Design,
        penalty: Penalty,
        factors: &[f64],
        weights: &[f64],
    ) -> Result<Regulariser> {
        let Self {
            settings, context, ..
        } = self;
        let family = context.response.family;
        let shape = settings.shape(context.response, penalty)?;
        let mut regulariser = regulariser(
            design,
            shape,
            factors,
            context.response.outputs(),
            settings.shrinkage.standardize,
        );
        if !settings.intercept || family.ignores_constants() {
            regulariser.intercepts = 0..0;
        }
        regulariser.ridge_rate = 1.0 / self.outcome_scale(weights);
        regulariser.limits = self.standardised_limits(design);
        if settings.rescale && family == Family::Binomial && !penalty.is_convex() {
            regulariser.stretches = vec![FIRST_STRETCH; design.columns()];
        }
        Ok(within_budget(regulariser, &self.budget))
    }

    fn start(
        &'a self,
        design: Design<'a>,
        regulariser: Regulariser,
        weights: &[f64],
        fold: Option<usize>,
    ) -> Result<PenalisedPath<'a>> {
        let FitContext {
            response, control, ..
        } = self.context;
        let offset = || self.offset.map(<[f64]>::to_vec);
        let rows = || Rows::new(design.clone(), response.loss(weights), offset());
        let objective = objective(self.moments.as_ref(), &design, weights, control, rows)?;
        let is_rescaled = !regulariser.stretches.is_empty();
        let mut rescaling: Option<Box<dyn Rescaling>> = None;
        if is_rescaled {
            rescaling = Some(Box::new(LogisticRescaling::new(design.clone(), weights)));
        }
        // A concave penalty, or a limit at zero, can hold the deviance still and then let it fall again.
        let is_steady = regulariser.is_convex()
            && self
                .limits
                .iter()
                .all(|&(lower, upper)| lower != 0.0 && upper != 0.0);
        let has_forced = regulariser.factors.contains(&0.0);

        let (solver, null) = Solver::start(
            objective,
            regulariser,
            rescaling,
            self.context.convergence_for(fold),
            control,
        )?;
        let mut path = PenalisedPath::from_null(design, solver, null);
        if has_forced {
            path.ending.null_loss =
                self.context
                    .null_loss(&path.design, weights, offset(), self.settings.intercept)?;
        }
        path.ending.plateau = is_steady.then(|| response.family.likelihood().plateau());
        path.ending.is_fragile = is_rescaled;
        path.offset = self.offset;
        path.limit_markers(self.budget.clone())?;
        Ok(path)
    }

    pub fn complete(&self, path: &PenalisedPath, solution: &Solution, step: &mut Step) {
        step.deviance_explained = Some(path.ending.explained(solution));
        let regulariser = &path.solver.regulariser;
        if !regulariser.stretches.is_empty() {
            step.objective = solution.loss + regulariser.plain_value(&solution.terms, solution.lam);
        }
        if self.context.response.family == Family::Multinomial {
            let is_forced = |term: usize| {
                regulariser.factors[regulariser.block_of(term * regulariser.outputs)] == 0.0
            };
            centre_classes(step, |term| is_forced(term) && self.limits.is_empty());
        }
    }
}
