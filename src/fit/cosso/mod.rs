//! COSSO: sparse additive smoothing splines (Lin and Zhang, 2006).

mod basis;
mod stages;

use serde::{Deserialize, Serialize};

use self::basis::Basis;
use self::stages::Stages;
use super::blueprint::Layout;
use super::plain::Plain;
use super::report::Rule;
use super::shrinkage::null_as_infinity;
use super::study::{Choice, Study};
use super::{Coefficient, Cutoff, Fit, Method, Step};
use crate::control::Control;
use crate::data::{Budget, Coded, Coding, Dataset, Outcome, Scaling};
use crate::error::{Result, require, require_length, require_non_negative, require_share};
use crate::loss::{Family, Response, Ties};
use crate::model::Formula;
use crate::numeric::order::median_and_spread;
use crate::numeric::vector::norm;
use crate::solver::Solution;
use crate::tuning::{Lambda, Tuning};

/// Fits `η = b + Σⱼ fⱼ(xⱼ)`, minimising the family's mean loss plus `λ Σⱼ wⱼ ‖fⱼ‖`, where each `fⱼ`
/// is a cubic spline, a set of level effects, or a product of two of those.
///
/// By default a ridge pilot gives `wⱼ = sd(fⱼ)⁻²`, the fit under those gives new weights, and the
/// fit under these is returned. Five folds tune each stage, and each fold finds its own weights.
///
/// In a [`Step`], a coefficient's `term` is a component: the columns in order, and then the pairs.
/// Its `value` is `‖fⱼ‖` and its `standardised` is `sd(fⱼ)`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cosso {
    /// Fits this quantile of a numeric outcome, and not its mean.
    pub quantile: Option<f64>,
    /// Refits a tuned quantile with the exact check loss. A fixed λ always has it.
    pub exact_quantile: bool,
    /// How many times the weights are learnt; 0 is the published estimator.
    pub adaptive: usize,
    /// The power in the adaptive weights; 2 by default.
    pub power: f64,
    /// Multiplies each component's weight: the columns', and then the pairs'.
    #[serde(deserialize_with = "null_as_infinity")]
    pub weights: Vec<f64>,
    /// The knots of a continuous column, at quantiles of its distinct values; 12 by default.
    pub n_knots: usize,
    /// Rows whose values are the knots instead.
    pub knot_rows: Vec<usize>,
    /// What maps every continuous column to `[0, 1]`, in place of its own training range.
    pub range: Option<(f64, f64)>,
    /// Pairs of columns whose interactions are further components.
    pub interactions: Vec<[usize; 2]>,
    /// Asks for the fit whose `M = Σ θⱼ` is this, where `θⱼ = 2κ wⱼ‖fⱼ‖ / λ`.
    pub budget: Option<f64>,
    /// The κ of the budget form; by default, the ridge pilot's.
    pub kappa: Option<f64>,
    /// Chooses the last λ by BIC, and not by the folds.
    pub bic: bool,
    /// How λ is chosen. A given λ is that of the last stage.
    pub tuning: Tuning,
    /// For Cox's model.
    pub ties: Ties,
    /// For two classes; a probability of ½ by default.
    pub cutoff: Option<Cutoff>,
}

impl Default for Cosso {
    fn default() -> Self {
        Self {
            quantile: None,
            exact_quantile: false,
            adaptive: 2,
            power: 2.0,
            weights: Vec::new(),
            n_knots: 12,
            knot_rows: Vec::new(),
            range: None,
            interactions: Vec::new(),
            budget: None,
            kappa: None,
            bic: false,
            tuning: Tuning::default(),
            ties: Ties::Efron,
            cutoff: None,
        }
    }
}

impl Cosso {
    fn check(&self, data: &Dataset, response: &Response) -> Result<()> {
        response.require_one_output()?;
        self.tuning.check()?;
        require((2..=500).contains(&self.n_knots), "n_knots", "from 2 to 500", self.n_knots)?;
        require(self.knot_rows.len() <= 2000, "the number of knot rows", "at most 2000", self.knot_rows.len())?;
        require(self.adaptive <= 10, "adaptive", "at most 10", self.adaptive)?;
        require((0.0..=8.0).contains(&self.power), "power", "from 0 to 8", self.power)?;
        require(
            self.range.is_none_or(|(low, high)| low < high && (high - low).is_finite()),
            "input_range",
            "a low and a higher end",
            self.range,
        )?;
        require(self.kappa.is_none_or(|kappa| kappa > 0.0 && kappa.is_finite()), "kappa", "positive", self.kappa)?;
        self.budget.map_or(Ok(()), |budget| require_non_negative("budget", budget))?;
        require(
            self.budget.is_none() || self.tuning.lam == Lambda::Auto,
            "lam",
            "left out when a budget is given",
            &self.tuning.lam,
        )?;
        if let Some(quantile) = self.quantile {
            require_share("quantile", quantile)?;
            require(
                response.family == Family::Gaussian,
                "quantile",
                "left out unless the outcome is numeric",
                quantile,
            )?;
        }
        for &[a, b] in &self.interactions {
            data.table.require_column(a.max(b))?;
            require(a != b, "an interaction", "a pair of different columns", [a, b])?;
        }
        self.weights.iter().try_for_each(|&weight| require(weight > 0.0, "component_weights", "positive", weight))
    }

    /// Each component's weight before any is learnt. Pairs are levelled with the main effects,
    /// whose kernels are ten times larger, unless the user gave weights.
    fn base_weights(&self, basis: &Basis) -> Result<Vec<f64>> {
        let mut weights =
            if self.weights.is_empty() { vec![1.0; basis.components.len()] } else { self.weights.clone() };
        require_length("component_weights", basis.components.len(), weights.len())?;
        for (weight, component) in weights.iter_mut().zip(&basis.components) {
            let level = if self.weights.is_empty() && !self.interactions.is_empty() { component.scale } else { 1.0 };
            *weight = if component.scale > 0.0 { *weight * level } else { f64::INFINITY };
        }
        Ok(weights)
    }
}

/// Turns solutions on the features into steps and models.
struct Reporter<'r, 'a> {
    stages: &'r Stages<'a>,
    tracer: &'r Plain<'a>,
    /// What was taken from a numeric outcome.
    centre: f64,
}

impl Reporter<'_, '_> {
    fn step(&self, solution: &Solution) -> Step {
        let Solution { lam, objective, evidence, .. } = *solution;
        let sizes = self.stages.sizes(solution, &self.tracer.design, &self.stages.study.data.weights);
        let used = self.stages.blocks(solution).into_iter();
        let coefficients = used
            .map(|(term, block)| Coefficient { term, output: 0, value: norm(&block), standardised: sizes[term] })
            .collect();
        let deviance_explained = Some(self.tracer.ending.explained(solution));
        let constant =
            solution.terms.last().filter(|term| term.0 == self.tracer.design.columns()).map_or(0.0, |term| term.1);
        Step {
            lam,
            objective,
            evidence,
            coefficients,
            deviance_explained,
            intercepts: vec![self.centre + constant],
            ..Step::default()
        }
    }

    fn formula(&self, solution: &Solution, step: &Step) -> Formula {
        let shift: f64 = solution.terms.iter().map(|&(j, b)| b * self.tracer.design.centre(j)).sum();
        let blocks = self.stages.blocks(solution).into_iter();
        let terms = blocks.flat_map(|(component, block)| self.stages.basis.terms(component, &block)).collect();
        Formula { intercept: step.intercepts[0] - shift, terms }
    }
}

impl Method for Cosso {
    /// A numeric outcome is centred first, since a quantile's loss is flat far from the data.
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        let Outcome::Numbers(responses) = &data.outcome else {
            return self.fit_centred(data, &data.outcome, 0.0, control);
        };
        let centre = median_and_spread(&responses[0]).0;
        let outcome = Outcome::Numbers(responses.iter().map(|y| y.iter().map(|y| y - centre).collect()).collect());
        let mut fit = self.fit_centred(data, &outcome, centre, control)?;
        fit.cv.predictions.iter_mut().flatten().for_each(|eta| *eta += centre);
        Ok(fit)
    }
}

impl Cosso {
    /// `outcome` is that of `data`, less `centre`.
    fn fit_centred(&self, data: &Dataset, outcome: &Outcome, centre: f64, control: &Control) -> Result<Fit> {
        let coded = Coded::new(data, &Coding { factors: &self.weights, ..Coding::default() }, control)?;
        let response = Response::new(outcome, None, self.ties)?;
        self.check(data, &response)?;
        let is_tuned = !matches!(self.tuning.lam, Lambda::Fixed(_)) && self.tuning.folds != crate::tuning::Folds::None;
        let needs_pilot = self.adaptive > 0 || (self.kappa.is_none() && (self.budget.is_some() || is_tuned));
        let mut inner = self.tuning.clone();
        if needs_pilot && inner.folds == crate::tuning::Folds::None {
            inner.folds = crate::tuning::Folds::Auto;
        }
        let mut study =
            Study::new(&coded, &response, &inner, Scaling::Standard, (5, needs_pilot), &control.parallel_if(true))?;
        study.refuse_offsets()?;
        study.default_tol(1e-3);
        let (basis, rule) = (Basis::new(self, &coded, &self.interactions)?, Rule::new(self.cutoff, true)?);
        let mut base = self.base_weights(&basis)?;
        study.copied_columns().for_each(|column| base[column] = f64::INFINITY);
        study.terms = basis.components.iter().map(|component| (component.inputs[0], None)).collect();
        let features = |component: usize| {
            std::iter::repeat_n(Some(component), basis.starts[component + 1] - basis.starts[component])
        };
        study.budget = Budget::unlimited((0..basis.components.len()).flat_map(features));
        let stages = Stages::new(self, &study, &basis, rule)?;
        let (choice, weights, kappa): (Choice<Plain>, _, _) = stages.run(&base, needs_pilot)?;
        let reporter = Reporter { stages: &stages, tracer: &choice.run.tracer, centre };
        let mut blueprint = study.blueprint("cosso", rule, Layout::Listed(Vec::new()), 0..coded.columns());
        let mut path = Vec::new();
        let mut models = Vec::new();
        for solution in &choice.run.path {
            let mut step = reporter.step(solution);
            let formula = reporter.formula(solution, &step);
            step.cutoff = study.cutoff(rule, || study.formula_scores(&blueprint, &formula));
            let output = blueprint.blank.output.with_cutoff(Formula::constant(step.cutoff.unwrap_or_default()));
            models.push(blueprint.assemble(vec![formula], output)?);
            path.push(step);
        }
        blueprint.layout = Layout::Listed(models);
        let chosen = reporter.formula(&choice.solution, &path[choice.at]);
        let mut fit =
            study.report(blueprint, path, choice, |blueprint, _| Ok(study.formula_scores(blueprint, &chosen)))?;
        fit.details.extend([("weights", weights), ("kappa", vec![kappa])]);
        Ok(fit)
    }
}
