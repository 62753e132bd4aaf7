//! The ridge pilot and the reweighted group lassos, each tuned on the same folds.

use std::borrow::Cow;

use super::Cosso;
use super::basis::Basis;
use crate::data::{Design, Scaling};
use crate::error::Result;
use crate::fit::plain::Plain;
use crate::fit::report::Rule;
use crate::fit::rotated::Rotated;
use crate::fit::squares::{objective, suits_moments};
use crate::fit::study::{Choice, Study};
use crate::loss::{Family, Huberised, Loss, SmoothQuantile};
use crate::numeric::cholesky::Cholesky;
use crate::numeric::order::median_and_spread;
use crate::numeric::vector::{mean_and_sd, norm, normalised};
use crate::penalty::{GroupPenalty, Penalty, Regulariser, Shape};
use crate::solver::{Moments, Rows, Solution, sharpen};
use crate::tuning::{Judge, Lambda, Measure, Run, Search, Tracer, Tuning};

pub(super) struct Stages<'a> {
    settings: &'a Cosso,
    pub study: &'a Study<'a>,
    pub basis: &'a Basis,
    judge: Judge<'a>,
    /// The centred features and the weights of all rows, and then of each fold.
    parts: Vec<(Design<'a>, Vec<f64>)>,
    moments: Option<Moments<'a>>,
    /// The spread of a numeric outcome, which sets the scale of a quantile's smoothing and pilot.
    unit: f64,
}

/// Each component's weight, for all rows and then for each fold.
type Weights = Vec<Vec<f64>>;

impl<'a> Stages<'a> {
    pub fn new(settings: &'a Cosso, study: &'a Study<'a>, basis: &'a Basis, rule: Rule) -> Result<Self> {
        let (all, response) = (&study.data.weights, study.response);
        let default = if settings.quantile.is_some() { Measure::Pinball } else { Measure::Deviance };
        let mut judge = Judge::new(response, all, study.tuning, default, true)?;
        (judge.cut, judge.level) = (rule.cut, settings.quantile.unwrap_or(0.5));
        let part = |weights: Vec<f64>| {
            study.data.outcome.check_informative(&weights)?;
            Ok((
                Design::new(
                    Cow::Borrowed(&basis.features),
                    all.len(),
                    &weights,
                    Scaling::Unscaled,
                    &study.control.parallel_if(false),
                ),
                weights,
            ))
        };
        let weights = [all.clone()].into_iter().chain(study.splits.iter().map(|split| split.training_weights(all)));
        let parts = study.control.try_map(weights.collect(), part)?;
        let moments = (settings.quantile.is_none() && suits_moments(study, parts[0].0.columns()))
            .then(|| Moments::new(parts[0].0.clone(), &response.y, all, true, &study.control));
        let unit =
            settings.quantile.map(|_| median_and_spread(&response.y).1).filter(|&spread| spread > 0.0).unwrap_or(1.0);
        Ok(Self { settings, study, basis, judge, parts, moments, unit })
    }

    fn loss(&self, weights: &[f64]) -> Box<dyn Loss + 'a> {
        let (response, rows) = (self.study.response, self.study.data.rows() as f64);
        let Some(quantile) = self.settings.quantile else {
            return response.loss(weights);
        };
        // In the tails a smoothed quantile drifts outwards, so they get a narrower kernel.
        let tail = (4.0 * quantile * (1.0 - quantile)).sqrt();
        let width =
            0.25 * tail * self.unit * ((self.study.data.table.columns() as f64 + rows.ln()) / rows).powf(0.25).min(1.0);
        Box::new(SmoothQuantile { y: &response.y, weights: normalised(weights), quantile, width })
    }

    fn start(&self, part: usize, design: Design<'a>, regulariser: Regulariser) -> Result<Plain<'a>> {
        let (Study { response, control, .. }, weights) = (self.study, &self.parts[part].1);
        let regulariser = Regulariser { intercepts: 0..usize::from(response.family != Family::Cox), ..regulariser };
        let rows = || Rows::new(design.clone(), self.loss(weights), None);
        let objective = objective(self.moments.as_ref(), &design, weights, control, rows);
        Plain::start(design, objective, regulariser, self.study.convergence_for(part.checked_sub(1)), control)
    }

    fn search<'s>(&'s self, tuning: &'s Tuning) -> Search<'s> {
        Search { tuning, keeps_fold_paths: true, ..self.study.search(&self.judge, (40, 1e-4), Some(4)) }
    }

    /// A ridge is separable, which lets the pilot take exact Newton steps.
    fn pilot(&self, base: &[f64]) -> Result<Run<Rotated<Plain<'a>>>> {
        // The other losses have their best ridge near the strong end of least squares' grid.
        let first =
            if self.study.response.family == Family::Gaussian && self.settings.quantile.is_none() { 6 } else { 3 };
        let (starts, ridges) = (&self.basis.starts, (first..=22).map(|power| 2.0 * 0.5f64.powi(power) / self.unit));
        let factors = (0..base.len()).flat_map(|c| std::iter::repeat_n(base[c].powi(2), starts[c + 1] - starts[c]));
        let ridge = Regulariser::new(Shape::Separable(Penalty::ElasticNet { l1_ratio: 0.0 }), factors.collect(), 1);
        let tuning = Tuning { lam: Lambda::Grid(ridges.collect()), ..self.settings.tuning.clone() };
        Search { ends_grids: true, ..self.search(&tuning) }.run(&|_, fold| {
            let part = fold.map_or(0, |fold| fold + 1);
            let start = |design, regulariser| self.start(part, design, regulariser);
            Rotated::start(self.parts[part].0.clone(), ridge.clone(), &self.parts[part].1, &self.study.control, start)
        })
    }

    fn stage(&self, tuning: &Tuning, weights: &Weights, with_folds: bool) -> Result<Run<Plain<'a>>> {
        let search = self.search(tuning);
        Search { splits: if with_folds { search.splits } else { &[] }, ..search }.run(&|_, fold| {
            let part = fold.map_or(0, |fold| fold + 1);
            let groups =
                Regulariser::new(Shape::Grouped(GroupPenalty::Norm { l1_ratio: 1.0 }), weights[part].clone(), 1);
            self.start(part, self.parts[part].0.clone(), Regulariser { starts: self.basis.starts.clone(), ..groups })
        })
    }

    /// The coefficients of each component that has any.
    pub fn blocks(&self, solution: &Solution) -> Vec<(usize, Vec<f64>)> {
        let starts = &self.basis.starts;
        let owner = |j: usize| starts.partition_point(|&start| start <= j) - 1;
        let block = |terms: &[(usize, f64)]| {
            let component = owner(terms[0].0);
            let mut values = vec![0.0; starts.get(component + 1)? - starts[component]];
            terms.iter().for_each(|&(j, b)| values[j - starts[component]] = b);
            Some((component, values))
        };
        solution.terms.chunk_by(|a, b| owner(a.0) == owner(b.0)).filter_map(block).collect()
    }

    /// Each component's standard deviation over the weighted rows.
    pub fn sizes(&self, solution: &Solution, design: &Design, weights: &[f64]) -> Vec<f64> {
        let mut sizes = vec![0.0; self.basis.components.len()];
        for (component, block) in self.blocks(solution) {
            let alone =
                Solution { terms: (self.basis.starts[component]..).zip(block).collect(), ..Solution::default() };
            sizes[component] = mean_and_sd(&alone.predictors(design, 1), weights).1;
        }
        sizes
    }

    /// The weights that each part learns from its own fit at the best cell, and that cell's λ.
    fn reweight<T>(&self, run: &Run<T>, base: &[f64]) -> (Weights, f64) {
        let best = run.results.curves.first().and_then(|curve| curve.select(0.0)).unwrap_or(run.path.len() - 1);
        let learn = |(path, (design, weights)): (&Vec<Solution>, &(Design, Vec<f64>))| {
            let sizes = self.sizes(&path[best.min(path.len() - 1)], design, weights);
            sizes
                .iter()
                .zip(base)
                .map(|(&size, base)| if size > 0.0 { base * size.powf(-self.settings.power) } else { f64::INFINITY })
                .collect()
        };
        ([&run.path].into_iter().chain(&run.fold_paths).zip(&self.parts).map(learn).collect(), run.path[best].lam)
    }

    /// The last stage's choice, its weights on all rows, and κ.
    pub fn run(&self, base: &[f64], needs_pilot: bool) -> Result<(Choice<Plain<'a>>, Vec<f64>, f64)> {
        let (Cosso { adaptive, budget, bic, tuning, .. }, mut kappa) =
            (self.settings, self.settings.kappa.unwrap_or(f64::NAN));
        let mut weights = vec![base.to_vec(); self.parts.len()];
        if needs_pilot {
            let (learnt, ridge) = self.reweight(&self.pilot(base)?, base);
            kappa = self.settings.kappa.unwrap_or(ridge / 2.0);
            weights = if *adaptive > 0 { learnt } else { weights };
        }
        for _ in 1..*adaptive {
            let stage = self.stage(&Tuning { lam: Lambda::Auto, ..tuning.clone() }, &weights, true)?;
            weights = self.reweight(&stage, base).0;
        }
        let is_fixed = matches!(tuning.lam, Lambda::Fixed(_));
        let with_folds = !is_fixed && budget.is_none() && !bic && tuning.folds != crate::tuning::Folds::None;
        let mut run = self.stage(tuning, &weights, with_folds)?;
        let full = run.path.clone();
        if let Some(budget) = budget {
            run.path = vec![self.at_budget(&mut run.tracer, &full, &weights[0], *budget / kappa)?];
        } else if *bic && !is_fixed {
            let scores: Vec<f64> = full.iter().map(|fit| self.bic(&mut run.tracer, fit, &weights[0])).collect();
            run.path.truncate(crate::numeric::order::ascending(&scores)[0] + 1);
        }
        let mut choice = self.study.choose(vec![(Vec::new(), run)], 0.0)?;
        if let Some(quantile) = self.settings.quantile.filter(|_| self.settings.exact_quantile || is_fixed) {
            let exact = Huberised::check(
                self.study.response.y.clone(),
                normalised(&self.parts[0].1),
                quantile,
                0.1 * self.unit,
            );
            choice.solution = sharpen(&mut choice.run.tracer.solver, exact, choice.solution.lam, 1e-11, self.unit)?;
            choice.run.path[choice.at] = choice.solution.clone();
        }
        Ok((choice, weights.swap_remove(0), kappa))
    }

    /// `M / κ = 2 Σ wⱼ‖fⱼ‖ / λ` rises as λ falls, so the λ that gives it is found by bisection.
    fn at_budget(&self, tracer: &mut Plain, path: &[Solution], weights: &[f64], wanted: f64) -> Result<Solution> {
        let is_over = |fit: &Solution| {
            2.0 * self.blocks(fit).iter().map(|(c, block)| weights[*c] * norm(block)).sum::<f64>() > wanted * fit.lam
        };
        let mut fit = path[path.iter().position(is_over).unwrap_or(path.len()).saturating_sub(1)].clone();
        let (mut low, mut high) = (1e-4 * fit.lam, 1.3 * fit.lam);
        for _ in 0..if wanted > 0.0 { 36 } else { 0 } {
            fit = tracer.finish(&Solution { lam: (low * high).sqrt(), ..fit })?;
            *(if is_over(&fit) { &mut low } else { &mut high }) = fit.lam;
        }
        Ok(fit)
    }

    /// BIC with `tr[(H + D)⁻¹ H]` degrees of freedom, where `D` is `λwⱼ / ‖fⱼ‖` on component `j`.
    fn bic(&self, tracer: &mut Plain, fit: &Solution, weights: &[f64]) -> f64 {
        let (mut ids, mut ridges) = (Vec::new(), Vec::new());
        for (component, block) in self.blocks(fit) {
            ids.extend(self.basis.starts[component]..self.basis.starts[component + 1]);
            ridges.resize(ids.len(), fit.lam * weights[component] / norm(&block));
        }
        tracer.solver.move_to(&fit.terms);
        let mut hessian = tracer.solver.hessian(&ids);
        ridges.iter().enumerate().for_each(|(j, ridge)| hessian.column_mut(j)[j] += ridge);
        let inverse = Cholesky::invert(&hessian);
        let freedom: f64 = ridges.iter().enumerate().map(|(j, ridge)| 1.0 - ridge * inverse.column(j)[j]).sum();
        let rows = self.parts[0].1.iter().filter(|&&w| w > 0.0).count() as f64;
        let misfit = match (self.study.response.family, self.settings.quantile) {
            (Family::Gaussian, quantile) => fit.loss.ln() * if quantile.is_some() { 2.0 } else { 1.0 },
            _ => 2.0 * fit.loss,
        };
        rows * misfit + rows.ln() * freedom
    }
}
