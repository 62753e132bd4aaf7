//! COSSO: sparse additive smoothing splines (Lin and Zhang, 2006).

mod basis;
mod scorer;
mod settings;
mod stages;

pub use settings::Cosso;

use self::basis::Basis;
use self::scorer::QuantileScorer;
use self::stages::{LastStage, Stages};
use crate::control::Control;
use crate::data::{Budget, Coded, Coding, Dataset, Outcome, Scaling};
use crate::error::{Result, require_length};
use crate::fit::blueprint::Layout;
use crate::fit::context::{Defaults, FitContext};
use crate::fit::details::Details;
use crate::fit::method::Method;
use crate::fit::penalised_path::PenalisedPath;
use crate::fit::report::Rule;
use crate::fit::result::Fit;
use crate::fit::step::{Coefficient, Step};
use crate::loss::Response;
use crate::model::Formula;
use crate::numeric::order::median_and_spread;
use crate::numeric::vector::norm;
use crate::resampling::Folds;
use crate::scoring::{LikelihoodScorer, Scorer};
use crate::solver::Solution;

const FOLDS: usize = 5;
/// Each stage's path only steers the next, and the chosen fit is solved tightly.
const TOL: f64 = 1e-3;

/// Turns solutions on the features into steps and formulas.
struct Reporter<'r, 'a> {
    stages: &'r Stages<'a>,
    path: &'r PenalisedPath<'a>,
    /// What was taken from a numeric outcome.
    centre: f64,
}

impl Reporter<'_, '_> {
    fn step(&self, solution: &Solution) -> Step {
        let design = &self.path.design;
        let sizes = self
            .stages
            .sizes(solution, design, &self.stages.context.data.weights);
        let mut step = Step::blank(solution, 1);
        for (term, block) in self.stages.blocks(solution) {
            step.coefficients.push(Coefficient {
                term,
                output: 0,
                value: norm(&block),
                standardised: sizes[term],
            });
        }
        step.deviance_explained = Some(self.path.ending.explained(solution));
        step.intercepts[0] = match solution.terms.last() {
            Some(&(id, constant)) if id == design.columns() => self.centre + constant,
            _ => self.centre,
        };
        step
    }

    fn formula(&self, solution: &Solution, step: &Step) -> Formula {
        let shift: f64 = solution
            .terms
            .iter()
            .map(|&(j, b)| b * self.path.design.centre(j))
            .sum();
        let blocks = self.stages.blocks(solution).into_iter();
        let terms = blocks
            .flat_map(|(component, block)| self.stages.basis.terms(component, &block))
            .collect();
        Formula {
            intercept: step.intercepts[0] - shift,
            terms,
        }
    }
}

impl Method for Cosso {
    /// A numeric outcome is centred first, since a quantile's loss is flat far from the data.
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        let Outcome::Numbers(responses) = &data.outcome else {
            return self.fit_centred(data, &data.outcome, 0.0, control);
        };
        let (centre, _) = median_and_spread(&responses[0]);
        let outcome = Outcome::Numbers(
            responses
                .iter()
                .map(|y| y.iter().map(|y| y - centre).collect())
                .collect(),
        );
        let mut fit = self.fit_centred(data, &outcome, centre, control)?;
        fit.cv
            .predictions
            .iter_mut()
            .flatten()
            .for_each(|eta| *eta += centre);
        Ok(fit)
    }
}

impl Cosso {
    /// Each component's weight before any is learnt. Pairs are levelled with the main effects,
    /// whose kernels are ten times larger, unless the user gave weights.
    fn base_weights(&self, basis: &Basis, context: &FitContext) -> Result<Vec<f64>> {
        let count = basis.components.len();
        let mut weights = if self.weights.is_empty() {
            vec![1.0; count]
        } else {
            self.weights.clone()
        };
        require_length("the component weights", count, weights.len())?;
        let is_levelled = self.weights.is_empty() && !self.interactions.is_empty();
        for (weight, component) in weights.iter_mut().zip(&basis.components) {
            if component.scale == 0.0 {
                *weight = f64::INFINITY;
            } else if is_levelled {
                *weight *= component.scale;
            }
        }
        for column in context.copied_columns() {
            weights[column] = f64::INFINITY;
        }
        Ok(weights)
    }

    /// `outcome` is that of `data`, less `centre`.
    fn fit_centred(
        &self,
        data: &Dataset,
        outcome: &Outcome,
        centre: f64,
        control: &Control,
    ) -> Result<Fit> {
        let coded = Coded::new(
            data,
            &Coding {
                factors: &self.weights,
                ..Coding::default()
            },
            control,
        )?;
        let response = Response::new(outcome, &data.follow_up, None, self.ties)?;
        self.check(data, &response)?;
        let mut tuning = self.tuning.clone();
        if self.needs_pilot() && tuning.folds == Folds::None {
            tuning.folds = Folds::Auto;
        }
        let defaults = Defaults {
            scaling: Scaling::Standard,
            folds: FOLDS,
            tol: TOL,
            has_variants: self.needs_pilot(),
        };
        let mut context = FitContext::new(&coded, &response, &tuning, defaults, control)?;
        context.refuse_offsets()?;
        let basis = Basis::new(self, &coded, &self.interactions)?;
        let rule = Rule::new(self.cutoff, true)?;
        let base = self.base_weights(&basis, &context)?;
        context.terms = basis
            .components
            .iter()
            .map(|component| (component.inputs[0], None))
            .collect();
        context.budget = Budget::unlimited(basis.owners().map(Some));

        let scorer: &dyn Scorer = match self.quantile {
            Some(quantile) => &QuantileScorer { quantile },
            None => &LikelihoodScorer { cut: rule.cut },
        };
        let scoring = context.scoring(scorer)?;
        let stages = Stages::new(self, &context, &basis, &scoring)?;
        let LastStage {
            choice,
            weights,
            kappa,
        } = stages.run(&base)?;

        let reporter = Reporter {
            stages: &stages,
            path: &choice.run.fitter,
            centre,
        };
        let mut blueprint = context.blueprint(
            "cosso",
            rule,
            Layout::Listed(Vec::new()),
            0..coded.columns(),
        );
        let mut path = Vec::new();
        let mut models = Vec::new();
        for solution in &choice.run.path {
            let mut step = reporter.step(solution);
            let formula = reporter.formula(solution, &step);
            step.cutoff = context.cutoff(rule, || context.formula_scores(&blueprint, &formula));
            let output = blueprint
                .blank
                .output
                .with_cutoff(Formula::constant(step.cutoff.unwrap_or_default()));
            models.push(blueprint.assemble(vec![formula], output)?);
            path.push(step);
        }
        blueprint.layout = Layout::Listed(models);
        let chosen = reporter.formula(&choice.solution, &path[choice.at]);
        let fit = context.report(blueprint, path, choice, |blueprint, _| {
            Ok(context.formula_scores(blueprint, &chosen))
        })?;
        Ok(Fit {
            details: Details::Cosso { weights, kappa },
            ..fit
        })
    }
}
