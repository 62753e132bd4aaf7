//! The ridge pilot and the reweighted group lassos, each tuned on the same folds.

use std::borrow::Cow;

use super::basis::Basis;
use super::settings::Cosso;
use crate::data::{Design, Scaling};
use crate::error::Result;
use crate::fit::choice::{Choice, Variant};
use crate::fit::context::{FitContext, part_of};
use crate::fit::penalised_path::PenalisedPath;
use crate::fit::rotated::Rotated;
use crate::fit::squares::{objective, suits_moments};
use crate::loss::{Family, Huberised, Loss, SmoothQuantile};
use crate::numeric::cholesky::Cholesky;
use crate::numeric::order::{ascending, median_and_spread};
use crate::numeric::vector::{mean_and_sd, norm, normalised};
use crate::penalty::{GroupPenalty, Penalty, Regulariser, Shape};
use crate::scoring::Scoring;
use crate::solver::{Moments, Rows, Solution, sharpen};
use crate::tuning::{Fitter, Grid, Lambda, PathSearch, Run, Tuning};

/// Adaptive weights span decades, so the grid is deep. Patience ends it soon after its best fit.
const GRID: Grid = Grid {
    length: 40,
    depth: 1e-4,
};
const PATIENCE: usize = 4;
/// The pilot tries κ = 2⁻ᵏ up to the last power. Other losses have their best ridge near the strong end
/// of least squares' grid, and so start sooner.
const FIRST_SQUARES_POWER: i32 = 6;
const FIRST_POWER: i32 = 3;
const LAST_POWER: i32 = 22;
/// A quantile is smoothed at this share of conquer's bandwidth, since that one biases a flexible fit.
const BANDWIDTH_SHARE: f64 = 0.25;
/// The bandwidth falls as this power of the columns per row, which keeps its bias below the noise.
const BANDWIDTH_POWER: f64 = 0.25;
/// The exact check loss is reached from one rounded over this share of the outcome's spread, to rounding.
const FIRST_ROUNDING: f64 = 0.1;
const EXACT_ACCURACY: f64 = 1e-11;
/// The λ of a budget lies within these multiples of the last under it on the grid. So many halvings
/// of that range leave ten digits.
const BUDGET_BRACKET: [f64; 2] = [1e-4, 1.3];
const BUDGET_HALVINGS: usize = 36;

/// All rows, or the training rows of a fold.
struct Part<'a> {
    /// The features, centred on these rows.
    design: Design<'a>,
    weights: Vec<f64>,
}

pub(super) struct Stages<'a> {
    settings: &'a Cosso,
    pub context: &'a FitContext<'a>,
    pub basis: &'a Basis,
    scoring: &'a Scoring<'a>,
    parts: Vec<Part<'a>>,
    moments: Option<Moments<'a>>,
    /// The spread of a numeric outcome, which sets the scale of a quantile's smoothing and pilot.
    unit: f64,
}

pub(super) struct LastStage<'a> {
    pub choice: Choice<PenalisedPath<'a>>,
    /// Of each component, on all rows.
    pub weights: Vec<f64>,
    pub kappa: Option<f64>,
}

/// Each component's weight, for each part.
type Weights = Vec<Vec<f64>>;

/// The position of the best fit; or without folds, of the last.
fn best_of<F>(run: &Run<F>) -> usize {
    run.results
        .curves
        .first()
        .and_then(|curve| curve.select(0.0))
        .unwrap_or(run.path.len() - 1)
}

impl<'a> Stages<'a> {
    pub fn new(
        settings: &'a Cosso,
        context: &'a FitContext<'a>,
        basis: &'a Basis,
        scoring: &'a Scoring<'a>,
    ) -> Result<Self> {
        let FitContext {
            data,
            response,
            control,
            ..
        } = context;
        let parts = control.try_map(context.weights_by_part(), |weights| {
            data.outcome.check_informative(&weights)?;
            let features = Cow::Borrowed(basis.features.as_slice());
            let design = Design::new(
                features,
                data.rows(),
                &weights,
                Scaling::Unscaled,
                &control.parallel_if(false),
            );
            Ok(Part { design, weights })
        })?;
        let mut moments = None;
        let mut unit = 1.0;
        if settings.quantile.is_some() {
            let (_, spread) = median_and_spread(&response.y);
            unit = if spread > 0.0 { spread } else { 1.0 };
        } else if suits_moments(context, parts[0].design.columns()) {
            moments = Some(Moments::new(
                parts[0].design.clone(),
                &response.y,
                &data.weights,
                true,
                control,
            )?);
        }
        Ok(Self {
            settings,
            context,
            basis,
            scoring,
            parts,
            moments,
            unit,
        })
    }

    fn loss(&self, weights: &[f64]) -> Box<dyn Loss + 'a> {
        let FitContext { data, response, .. } = self.context;
        let Some(quantile) = self.settings.quantile else {
            return response.loss(weights);
        };
        let rows = data.rows() as f64;
        let bandwidth = ((data.table.columns() as f64 + rows.ln()) / rows)
            .powf(BANDWIDTH_POWER)
            .min(1.0);
        // In the tails a smoothed quantile drifts outwards, so they get a narrower kernel.
        let tail = (4.0 * quantile * (1.0 - quantile)).sqrt();
        let width = BANDWIDTH_SHARE * tail * self.unit * bandwidth;
        Box::new(SmoothQuantile {
            y: &response.y,
            weights: normalised(weights),
            quantile,
            width,
        })
    }

    fn start(
        &self,
        fold: Option<usize>,
        design: Design<'a>,
        mut regulariser: Regulariser,
    ) -> Result<PenalisedPath<'a>> {
        let FitContext {
            response, control, ..
        } = self.context;
        let weights = &self.parts[part_of(fold)].weights;
        regulariser.intercepts = 0..usize::from(!response.family.ignores_constants());
        let rows = || Rows::new(design.clone(), self.loss(weights), None);
        let objective = objective(self.moments.as_ref(), &design, weights, control, rows)?;
        PenalisedPath::start(
            design,
            objective,
            regulariser,
            self.context.convergence_for(fold),
            control,
        )
    }

    fn search<'s>(&'s self, tuning: &'s Tuning) -> PathSearch<'s> {
        let mut search = self.context.path_search(self.scoring, GRID, Some(PATIENCE));
        search.tuning = tuning;
        search.search.keeps_fold_fits = true;
        search
    }

    /// A ridge is separable, which lets the pilot take exact Newton steps.
    fn pilot(&self, base: &[f64]) -> Result<Run<Rotated<PenalisedPath<'a>>>> {
        let is_squares =
            self.context.response.family == Family::Gaussian && self.settings.quantile.is_none();
        let first = if is_squares {
            FIRST_SQUARES_POWER
        } else {
            FIRST_POWER
        };
        let ridges = (first..=LAST_POWER)
            .map(|power| 2.0 * 0.5f64.powi(power) / self.unit)
            .collect();
        let factors = self
            .basis
            .owners()
            .map(|component| base[component].powi(2))
            .collect();
        let ridge = Regulariser::new(
            Shape::Separable(Penalty::ElasticNet { l1_ratio: 0.0 }),
            factors,
            1,
        );
        let tuning = Tuning {
            lam: Lambda::Grid(ridges),
            ..self.settings.tuning.clone()
        };
        let search = PathSearch {
            owns_listed_grid: true,
            ..self.search(&tuning)
        };
        search.run(&|_, fold| {
            let Part { design, weights } = &self.parts[part_of(fold)];
            let start = |design, regulariser| self.start(fold, design, regulariser);
            Rotated::start(
                design.clone(),
                ridge.clone(),
                weights,
                &self.context.control,
                start,
            )
        })
    }

    fn stage(
        &self,
        tuning: &Tuning,
        weights: &Weights,
        has_folds: bool,
    ) -> Result<Run<PenalisedPath<'a>>> {
        let mut search = self.search(tuning);
        if !has_folds {
            search.search.splits = &[];
        }
        search.run(&|_, fold| {
            let part = part_of(fold);
            let mut groups = Regulariser::new(
                Shape::Grouped(GroupPenalty::Norm { l1_ratio: 1.0 }),
                weights[part].clone(),
                1,
            );
            groups.starts = self.basis.starts.clone();
            self.start(fold, self.parts[part].design.clone(), groups)
        })
    }

    /// The coefficients of each component that has any.
    pub fn blocks(&self, solution: &Solution) -> Vec<(usize, Vec<f64>)> {
        let starts = &self.basis.starts;
        let owner = |j: usize| starts.partition_point(|&start| start <= j) - 1;
        let block = |terms: &[(usize, f64)]| {
            let component = owner(terms[0].0);
            let mut values = vec![0.0; starts.get(component + 1)? - starts[component]];
            terms
                .iter()
                .for_each(|&(j, b)| values[j - starts[component]] = b);
            Some((component, values))
        };
        solution
            .terms
            .chunk_by(|a, b| owner(a.0) == owner(b.0))
            .filter_map(block)
            .collect()
    }

    /// Each component's standard deviation over the weighted rows.
    pub fn sizes(&self, solution: &Solution, design: &Design, weights: &[f64]) -> Vec<f64> {
        let mut sizes = vec![0.0; self.basis.components.len()];
        for (component, block) in self.blocks(solution) {
            let alone = Solution {
                terms: (self.basis.starts[component]..).zip(block).collect(),
                ..Solution::default()
            };
            sizes[component] = mean_and_sd(&alone.predictors(design, 1), weights).1;
        }
        sizes
    }

    /// The weights that each part learns from its own fit at the best λ.
    fn reweight<F>(&self, run: &Run<F>, base: &[f64]) -> Weights {
        let best = best_of(run);
        let weight = |(&size, base): (&f64, &f64)| {
            if size > 0.0 {
                base * size.powf(-self.settings.power)
            } else {
                f64::INFINITY
            }
        };
        let learn = |(path, part): (&Vec<Solution>, &Part)| {
            let sizes = self.sizes(&path[best.min(path.len() - 1)], &part.design, &part.weights);
            sizes.iter().zip(base).map(weight).collect()
        };
        let paths = [&run.path].into_iter().chain(&run.fold_paths);
        paths.zip(&self.parts).map(learn).collect()
    }

    pub fn run(&self, base: &[f64]) -> Result<LastStage<'a>> {
        let settings = self.settings;
        let mut kappa = settings.kappa;
        let mut weights = vec![base.to_vec(); self.parts.len()];
        if settings.needs_pilot() {
            let pilot = self.pilot(base)?;
            kappa = kappa.or(Some(pilot.path[best_of(&pilot)].lam / 2.0));
            if settings.adaptive > 0 {
                weights = self.reweight(&pilot, base);
            }
        }
        let automatic = Tuning {
            lam: Lambda::Auto,
            ..settings.tuning.clone()
        };
        for _ in 1..settings.adaptive {
            weights = self.reweight(&self.stage(&automatic, &weights, true)?, base);
        }

        let needs_folds = settings.is_tuned() || settings.tuning.floors.is_set();
        let has_folds = needs_folds && settings.budget.is_none() && !settings.bic;
        let mut run = self.stage(&settings.tuning, &weights, has_folds)?;
        let weights = weights.swap_remove(0);
        if let Some((budget, kappa)) = settings.budget.zip(kappa) {
            run.path =
                vec![self.at_budget(&mut run.fitter, &run.path, &weights, budget / kappa)?];
        } else if settings.bic && !settings.has_fixed_lam() {
            let scores: Vec<f64> = run
                .path
                .iter()
                .map(|fit| self.bic(&mut run.fitter, fit, &weights))
                .collect();
            run.path.truncate(ascending(&scores)[0] + 1);
        }
        let mut choice = self.context.choose(vec![(Variant::default(), run)], 0.0)?;
        if settings.exact_quantile || settings.has_fixed_lam() {
            self.sharpen_quantile(&mut choice)?;
        }
        Ok(LastStage {
            choice,
            weights,
            kappa,
        })
    }

    /// Refits a quantile, if that is what was fitted, with the exact check loss.
    fn sharpen_quantile(&self, choice: &mut Choice<PenalisedPath>) -> Result<()> {
        let Some(quantile) = self.settings.quantile else {
            return Ok(());
        };
        let y = self.context.response.y.clone();
        let exact = Huberised::check(
            y,
            normalised(&self.parts[0].weights),
            quantile,
            FIRST_ROUNDING * self.unit,
        );
        choice.solution = sharpen(
            &mut choice.run.fitter.solver,
            exact,
            choice.solution.lam,
            EXACT_ACCURACY,
            self.unit,
        )?;
        choice.run.path[choice.at] = choice.solution.clone();
        Ok(())
    }

    /// `M / κ = 2 Σ wⱼ‖fⱼ‖ / λ` rises as λ falls, so the λ that gives it is found by bisection.
    fn at_budget(
        &self,
        fitter: &mut PenalisedPath,
        path: &[Solution],
        weights: &[f64],
        wanted: f64,
    ) -> Result<Solution> {
        let is_over = |fit: &Solution| {
            let size: f64 = self
                .blocks(fit)
                .iter()
                .map(|(component, block)| weights[*component] * norm(block))
                .sum();
            2.0 * size > wanted * fit.lam
        };
        let first_over = path.iter().position(is_over).unwrap_or(path.len());
        let mut fit = path[first_over.saturating_sub(1)].clone();
        if wanted == 0.0 {
            return Ok(fit);
        }
        let [mut low, mut high] = BUDGET_BRACKET.map(|multiple| multiple * fit.lam);
        for _ in 0..BUDGET_HALVINGS {
            fit = fitter.finish(&Solution {
                lam: (low * high).sqrt(),
                ..fit
            })?;
            if is_over(&fit) {
                low = fit.lam;
            } else {
                high = fit.lam;
            }
        }
        Ok(fit)
    }

    /// BIC with `tr[(H + D)⁻¹ H]` degrees of freedom, where `D` is `λwⱼ / ‖fⱼ‖` on component `j`.
    fn bic(&self, fitter: &mut PenalisedPath, fit: &Solution, weights: &[f64]) -> f64 {
        let mut ids = Vec::new();
        let mut ridges = Vec::new();
        for (component, block) in self.blocks(fit) {
            ids.extend(self.basis.starts[component]..self.basis.starts[component + 1]);
            ridges.resize(ids.len(), fit.lam * weights[component] / norm(&block));
        }
        fitter.solver.move_to(&fit.terms);
        let mut hessian = fitter.solver.hessian(&ids);
        for (j, ridge) in ridges.iter().enumerate() {
            hessian.column_mut(j)[j] += ridge;
        }
        let inverse = Cholesky::invert(&hessian);
        let freedom: f64 = ridges
            .iter()
            .enumerate()
            .map(|(j, ridge)| 1.0 - ridge * inverse.column(j)[j])
            .sum();
        let rows = self.context.data.used_rows().len() as f64;
        let misfit = match (self.context.response.family, self.settings.quantile) {
            (Family::Gaussian, None) => fit.loss.ln(),
            (Family::Gaussian, Some(_)) => 2.0 * fit.loss.ln(),
            _ => 2.0 * fit.loss,
        };
        rows * misfit + rows.ln() * freedom
    }
}
