//! The penalised Youden index.

mod adjusted;
mod path;
mod penalised;
mod problem;
mod settings;
mod sizes;
mod smoothing;

pub use adjusted::AdjustedCutoff;
pub use problem::{Initial, Optimiser};
pub use settings::Youden;
pub use smoothing::{Smoothed, Smoothing};

use self::penalised::Paths;
use crate::control::Control;
use crate::data::{Coded, Coding, Dataset, Scaling};
use crate::error::Result;
use crate::fit::choice::Choice;
use crate::fit::context::{Defaults, FitContext};
use crate::fit::details::Details;
use crate::fit::method::Method;
use crate::fit::report::Rule;
use crate::fit::result::Fit;
use crate::loss::Response;
use crate::scoring::{Cut, MarginScorer, Measure};
use crate::tuning::{Fitter, Lambda};

const FOLDS: usize = 5;
/// A tighter path changes no choice of the folds, and the chosen fit is solved tightly.
const TOL: f64 = 2e-3;

impl Youden {
    /// The intercept becomes the cut-off.
    fn report<F: Fitter>(
        &self,
        context: &FitContext,
        choice: Choice<F>,
        rule: Rule,
    ) -> Result<Fit> {
        let smoothed_cutoff = -context.step(&choice.solution, 1).intercepts[0];
        let details = Details::Youden {
            tau: choice.variant.tau,
            smoothed_cutoff,
        };
        let fit = context.linear_fit("youden", choice, rule, |_, solution, step| {
            step.objective = 1.0 - solution.objective;
            let fitted = -std::mem::take(&mut step.intercepts[0]);
            // One marker's direction is not fitted, so its own best cut-off is not flattered by it.
            if self.cutoff.is_none() && step.coefficients.len() > 1 {
                step.cutoff = Some(fitted);
            }
        })?;
        Ok(Fit { details, ..fit })
    }
}

impl Method for Youden {
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        self.check()?;
        let coding = Coding {
            winsorize: self.winsorize,
            covariates: &self.covariates,
            ..self.shrinkage.coding(&self.transform)
        };
        let coded = Coded::new(data, &coding, control)?;
        let response = Response::binary(&data.outcome)?;
        let penalties = self.shrinkage.penalties()?;
        let rule = Rule {
            weight: self.smoothing.weight,
            ..Rule::new(self.cutoff, false)?
        };
        let tunes_tau = !self.covariates.is_empty() && self.fixed_tau().is_none();
        let defaults = Defaults {
            scaling: if self.has_intercept() {
                Scaling::Standard
            } else {
                Scaling::Uncentred
            },
            folds: FOLDS,
            tol: TOL,
            has_variants: penalties.len() > 1 || tunes_tau,
        };
        let context = FitContext::new(&coded, &response, &self.tuning, defaults, control)?;
        context.refuse_offsets()?;
        let scorer = MarginScorer {
            default_measure: Measure::SmoothedYouden,
            cut: if self.cutoff.is_none() {
                Cut::At(0.0)
            } else {
                rule.cut
            },
            sensitivity_weight: self.smoothing.weight,
            smoothing_width: Some(
                self.smoothing
                    .scoring_width(self.smoothing.bandwidth.least()),
            ),
        };
        let scoring = context.scoring(&scorer)?;
        let budget = context.budget.with_most(self.shrinkage.max_markers);
        let factors = context.factors(&self.shrinkage.factors, false)?;
        budget.require_room((0..factors.len()).filter(|&j| factors[j] == 0.0))?;
        let paths = Paths {
            settings: self,
            context: &context,
            is_covariate: coded.flags(&self.covariates)?,
            budget,
        };
        match self.shrinkage.max_markers {
            Some(most) if self.tuning.lam == Lambda::Auto && !context.splits.is_empty() => self
                .report(
                    &context,
                    sizes::tune(&paths, &scoring, most.min(data.table.columns()))?,
                    rule,
                ),
            _ => self.report(&context, paths.tune(&scoring, &penalties)?, rule),
        }
    }
}
