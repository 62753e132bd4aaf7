//! The penalised Youden index.

mod adjusted;
mod aim;
mod balance;
mod censoring;
mod convex;
mod path;
mod peak;
mod penalised;
mod problem;
mod settings;
mod sizes;
mod smoothing;
mod thresholds;

pub use adjusted::AdjustedCutoff;
pub use problem::{Initial, Optimiser};
pub use settings::Youden;
pub use smoothing::{Smoothed, Smoothing};

use self::censoring::Censoring;
use self::penalised::Paths;
use crate::control::Control;
use crate::data::{Coding, Dataset, Plan, Scaling, Survival};
use crate::error::{Result, require};
use crate::fit::choice::Choice;
use crate::fit::context::{Defaults, FitContext};
use crate::fit::details::Details;
use crate::fit::method::Method;
use crate::fit::report::Rule;
use crate::fit::result::Fit;
use crate::fit::subset::{self, Constants, Forward, Request, screening, untuned};
use crate::loss::Response;
use crate::scoring::{Cut, MarginScorer, Measure};
use crate::tuning::{Fitter, Tuning};

const FOLDS: usize = 5;
/// A floor's cut-off is carried over from the folds' fits, and is less cautious when they have more of the rows.
const FOLDS_WITH_FLOOR: usize = 10;
/// With more rows the folds choose λ reliably, and the lasso is far quicker and has no largest panel.
const MOST_UNCAPPED_SUBSET_ROWS: usize = 1000;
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
        let fit = self.on_classes(data, control, |plan, censoring| {
            self.fit_planned(plan, censoring, control)
        })?;
        Ok(fit.in_table_order().at_horizon(data.follow_up.horizon))
    }

    fn assays(&self) -> &[Vec<usize>] {
        &self.shrinkage.assays
    }

    fn selections(
        &self,
        data: &Dataset,
        parts: &[Vec<usize>],
        control: &Control,
    ) -> Result<Option<Vec<Vec<usize>>>> {
        if !subset::is_wanted(&self.shrinkage, &self.tuning, !self.asks_for_path())? {
            return Ok(None);
        }
        self.on_classes(data, control, |plan, _| {
            self.select_planned(plan, parts, control)
        })
        .map(Some)
    }
}

impl Youden {
    /// Does `work` on the table's columns and two classes, which for survival are those at the horizon.
    fn on_classes<T>(
        &self,
        data: &Dataset,
        control: &Control,
        work: impl FnOnce(&Plan, Option<Censoring>) -> Result<T>,
    ) -> Result<T> {
        self.check()?;
        let coding = Coding {
            winsorize: self.winsorize,
            covariates: &self.covariates,
            reads_columns: true,
            ..self.shrinkage.coding(&self.transform)
        };
        let plan = Plan::new(data, &coding, control)?;
        let Some(survival) = Survival::of(&data.outcome, &data.follow_up)? else {
            return work(&plan, None);
        };
        let has_strata = data.follow_up.strata.is_some();
        require(
            !has_strata,
            "strata",
            "given as covariates with this method",
            format_args!("as strata"),
        )?;
        let classes = survival.at_horizon(&data.weights)?;
        let known = data.with_outcome(classes.outcome(), classes.weights);
        let censoring = Censoring {
            survival: &survival,
            data,
        };
        work(&plan.on(&known), Some(censoring))
    }

    fn scaling(&self) -> Scaling {
        if self.has_intercept() {
            Scaling::Standard
        } else {
            Scaling::Uncentred
        }
    }

    /// Each coded column's penalty factor. Copies are left out, unless they may differ in their signs.
    fn factors(&self, context: &FitContext) -> Result<Vec<f64>> {
        context.factors(
            &self.shrinkage.factors,
            self.has_intercept() && self.signs.is_empty(),
        )
    }

    fn constants<'a>(&self, limits: &'a [(f64, f64)]) -> Constants<'a> {
        Constants {
            offset: None,
            has_intercept: self.has_intercept(),
            limits,
        }
    }

    fn select_planned(
        &self,
        plan: &Plan,
        parts: &[Vec<usize>],
        control: &Control,
    ) -> Result<Vec<Vec<usize>>> {
        let data = plan.data;
        let response = Response::binary(&data.outcome)?;
        let weights = || {
            Ok(parts
                .iter()
                .map(|rows| untuned::weights_of(rows, &data.weights))
                .collect())
        };
        let screened = sizes::screen(self, plan, weights, control)?;
        let coded = screening::coded(plan, screened.as_ref(), control)?;
        let defaults = Defaults {
            scaling: self.scaling(),
            folds: FOLDS,
            tol: TOL,
            has_variants: false,
        };
        let tuning = Tuning::path();
        let context = FitContext::new(&coded, &response, &tuning, defaults, control)?;
        let budget = context.budget.with_most(self.shrinkage.max_markers);
        let limits = self.limits(&coded)?;
        let forward = Forward::new(
            &context.design,
            &budget,
            &self.factors(&context)?,
            self.constants(&limits),
            &context.control,
        );
        let passed_over = screened.map_or(0, |screened| screened.passed_over);
        untuned::selections(&context, &forward, parts, passed_over, |picker| {
            sizes::pick(&context, picker)
        })
    }

    fn fit_planned(
        &self,
        plan: &Plan,
        censoring: Option<Censoring>,
        control: &Control,
    ) -> Result<Fit> {
        let data = plan.data;
        let response = Response::binary(&data.outcome)?;
        let penalties = self.shrinkage.penalties()?;
        let rule = Rule {
            weight: self.smoothing.weight,
            ..Rule::new(self.cutoff, false)?
        };
        let tunes_tau = !self.covariates.is_empty() && self.fixed_tau().is_none();
        let defaults = Defaults {
            scaling: self.scaling(),
            folds: if self.tuning.floors.is_set() {
                FOLDS_WITH_FLOOR
            } else {
                FOLDS
            },
            tol: TOL,
            has_variants: penalties.len() > 1 || tunes_tau,
        };
        // Without a cap, covariates are selected too, which takes their own penalty.
        let is_small = data.rows() <= MOST_UNCAPPED_SUBSET_ROWS;
        // Only the subset search aims at a floor.
        let suits_uncapped =
            self.covariates.is_empty() && (is_small || self.tuning.floors.is_set());
        let prefers_subset =
            (self.shrinkage.max_markers.is_some() || suits_uncapped) && !self.asks_for_path();
        let is_subset = subset::is_wanted(&self.shrinkage, &self.tuning, prefers_subset)?;
        let screened = if is_subset {
            let weights = || {
                let (splits, _) = defaults.splits(&self.tuning, data)?;
                let folds = splits
                    .iter()
                    .map(|split| split.training_weights(&data.weights));
                Ok(folds.chain([data.weights.clone()]).collect())
            };
            sizes::screen(self, plan, weights, control)?
        } else {
            None
        };
        let coded = screening::coded(plan, screened.as_ref(), control)?;
        let mut context = FitContext::new(&coded, &response, &self.tuning, defaults, control)?;
        context.refuse_offsets()?;
        let is_covariate = coded.flags(&self.covariates)?;
        if let Some(censoring) = censoring {
            context.reweighted = Some(censoring.by_part(&context)?);
        }
        if self.balance {
            context.reweighted = Some(balance::balanced(&context, &is_covariate)?);
        }
        let scorer = MarginScorer {
            default_measure: Measure::SmoothedYouden,
            cut: if self.cutoff.is_none() {
                Cut::At(0.0)
            } else {
                rule.cut
            },
            sensitivity_weight: if is_subset {
                self.sensitivity_weight()
            } else {
                self.smoothing.weight
            },
            smoothing_width: Some(
                self.smoothing
                    .scoring_width(self.smoothing.bandwidth.least()),
            ),
        };
        let scoring = context.scoring(&scorer)?;
        let budget = context.budget.with_most(self.shrinkage.max_markers);
        let factors = self.factors(&context)?;
        budget.require_room((0..factors.len()).filter(|&j| factors[j] == 0.0))?;
        if is_subset {
            let limits = self.limits(&coded)?;
            let constants = self.constants(&limits);
            let forward = Forward::new(
                &context.design,
                &budget,
                &factors,
                constants,
                &context.control,
            );
            let propose = |request: &Request| sizes::propose(self, &context, &forward, request);
            let passed_over = screened.as_ref().map_or(0, |screened| screened.passed_over);
            let choice = subset::tune(&context, &forward, &scoring, passed_over, propose)?;
            let fit = self.report(&context, choice, rule)?;
            return Ok(match screened {
                Some(screened) => fit.among_terms(&plan.sources, &screened.kept),
                None => fit,
            });
        }
        let paths = Paths {
            settings: self,
            context: &context,
            is_covariate,
            budget,
        };
        self.report(&context, paths.tune(&scoring, &penalties)?, rule)
    }
}
