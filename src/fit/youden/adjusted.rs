//! A cut-off that depends on covariates, for a score that is given.

use serde::{Deserialize, Serialize};

use super::balance::balanced;
use super::path::YoudenPath;
use super::problem::{Initial, Optimiser, Problem};
use super::smoothing::Smoothing;
use crate::control::Control;
use crate::data::{Budget, Coded, Coding, Dataset, Scaling};
use crate::error::{Result, require};
use crate::fit::blueprint::Layout;
use crate::fit::choice::Variant;
use crate::fit::context::{Defaults, FitContext};
use crate::fit::method::Method;
use crate::fit::report::{Rule, terms_of};
use crate::fit::result::Fit;
use crate::fit::shrinkage::{Shrinkage, regulariser};
use crate::fit::step::Step;
use crate::loss::{Response, Widths, YoudenLoss};
use crate::numeric::order::quantile;
use crate::numeric::vector::mean_and_sd;
use crate::penalty::{Penalty, Shape};
use crate::scoring::{Cut, MarginScorer, Measure};
use crate::smoothing::{Bandwidth, FLOOR};
use crate::solver::Solution;
use crate::tuning::{Grid, Tuning};

const FOLDS: usize = 5;
/// There are few covariates, so a tight path costs little, and its grid may reach an all but free fit.
const TOL: f64 = 1e-4;
const GRID: Grid = Grid {
    length: 20,
    depth: 0.005,
};
/// A smaller spread, as a share of the mean, is rounding; and so is that bandwidth, of the spread.
const LEAST_RELATIVE_SPREAD: f64 = 1e-14;
const LEAST_BANDWIDTH: f64 = 1e-9;

/// Maximises the smoothed Youden index of `score ≥ γ₀ + uᵀγ`, less `Σⱼ P(|γⱼ|)`, over the
/// cut-off's coefficients on the standardised covariates `u`. The penalty's strength, τ, is
/// `tuning.lam`.
///
/// The score is divided by its standard deviation first and its bandwidth has no floor, so the
/// calls do not depend on its units or origin. For a score that was itself fitted, give each fold's
/// with [`Dataset::with_fold_predictions`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AdjustedCutoff {
    /// The column that is the score. Every other column is a covariate.
    pub marker: usize,
    /// Whether low values of the marker point to a case. The cut-off is on the marker's own scale either way.
    pub low_is_positive: bool,
    /// The penalty on the covariates.
    pub shrinkage: Shrinkage,
    /// How τ is chosen.
    pub tuning: Tuning,
    /// The index itself. A fixed bandwidth is in standard deviations of the score.
    pub smoothing: Smoothing,
    /// Weights the classes alike at every value of the covariates; see [`Youden::balance`](crate::Youden::balance).
    pub balance: bool,
    /// The optimiser.
    pub solver: Optimiser,
    /// Where it starts; by default, at the best constant cut-off.
    pub start: Initial,
}

/// A score that is higher in cases, about its best constant cut-off and in units of its spread.
struct Score {
    values: Vec<f64>,
    origin: f64,
    unit: f64,
    /// Of controls and of cases.
    widths: [f64; 2],
}

/// As a rare 0/1 marker is, or one that is mostly below its detection limit.
fn is_mostly_one_value(scores: &[f64], weights: &[f64]) -> bool {
    let mut used: Vec<f64> = scores
        .iter()
        .zip(weights)
        .filter(|(_, weight)| **weight > 0.0)
        .map(|(score, _)| *score)
        .collect();
    let median = quantile(&mut used, 0.5);
    2 * used.iter().filter(|&&score| score == median).count() >= used.len()
}

impl AdjustedCutoff {
    /// What makes the score higher in cases.
    fn sign(&self) -> f64 {
        if self.low_is_positive { -1.0 } else { 1.0 }
    }

    fn marker_term(&self, context: &FitContext) -> usize {
        context
            .coded
            .sources
            .iter()
            .position(|&(column, _)| column == self.marker)
            .unwrap_or_default()
    }

    fn score(&self, raw: &[f64], is_case: &[bool], weights: &[f64]) -> Score {
        let Smoothing {
            weight,
            kernel,
            bandwidth,
        } = self.smoothing;
        let scores: Vec<f64> = raw.iter().map(|score| self.sign() * score).collect();
        let (mean, sd) = mean_and_sd(&scores, weights);
        let unit = if sd > LEAST_RELATIVE_SPREAD * mean.abs() {
            sd
        } else {
            1.0
        };
        let cutoff = Cut::Youden.find(is_case, &scores, weights, weight);
        let origin = if cutoff.is_finite() { cutoff } else { mean };
        let values: Vec<f64> = scores.iter().map(|score| (score - origin) / unit).collect();
        let widths = match bandwidth {
            Bandwidth::Fixed(width) => [width; 2],
            Bandwidth::Silverman { exponent } => {
                let loss =
                    YoudenLoss::new(is_case, weights, 0.5, kernel, Widths::Following(exponent));
                let widths = loss.silverman(&values, exponent, 0.0);
                let widths = widths.map(|width| {
                    if width > LEAST_BANDWIDTH {
                        width
                    } else {
                        FLOOR
                    }
                });
                // Where most rows share one value, unequal widths would credit both classes for it.
                if is_mostly_one_value(&scores, weights) {
                    [widths[0].min(widths[1]); 2]
                } else {
                    widths
                }
            }
        };
        Score {
            values,
            origin,
            unit,
            widths,
        }
    }

    fn start<'a>(
        &self,
        context: &FitContext<'a>,
        penalty: Penalty,
        weights: &[f64],
        fold: Option<usize>,
    ) -> Result<YoudenPath<'a>> {
        let design = context.design_for(weights, fold)?;
        let is_case = context.data.outcome.cases()?;
        let marker = self.marker_term(context);
        let predicted = fold.and_then(|fold| context.data.fold_predictions.get(fold));
        let score = self.score(
            predicted.map_or(&design.raw(marker), Vec::as_slice),
            &is_case,
            weights,
        );
        let mut factors = context.factors(&self.shrinkage.factors, false)?;
        factors[marker] = f64::INFINITY;
        let start = if let Initial::Given(values) = &self.start {
            let towards_cases =
                Initial::Given(values.iter().map(|value| self.sign() * value).collect());
            let mut start = towards_cases.point(&design, &is_case, weights, -1.0 / score.unit)?;
            if let Some((_, intercept)) = start.as_mut().and_then(|terms| terms.last_mut()) {
                *intercept += score.origin / score.unit;
            }
            start
        } else {
            self.start
                .point(&design, &is_case, weights, -1.0 / score.unit)?
        };
        YoudenPath::new(Problem {
            regulariser: regulariser(
                &design,
                Shape::Separable(penalty),
                &factors,
                1,
                self.shrinkage.standardize,
            ),
            design,
            penalty,
            is_case,
            weights: weights.to_vec(),
            smoothing: self.smoothing,
            widths: Widths::Fixed(score.widths),
            offset: Some(score.values),
            optimiser: self.solver,
            start,
            budget: Budget::default(),
            convergence: context.convergence,
            control: context.control.clone(),
        })
    }

    /// The margin is (sign · score − origin) / unit + η, so the cut-off is sign · (origin − unit · η).
    fn step(&self, context: &FitContext, score: &Score, solution: &Solution) -> Step {
        let sign = self.sign();
        let mut step = context.step(solution, 1);
        for coefficient in &mut step.coefficients {
            coefficient.value *= -sign * score.unit;
            coefficient.standardised *= -sign;
        }
        // With no covariate, the score's own best cut-off needs no smoothing.
        let shift = if step.coefficients.is_empty() {
            0.0
        } else {
            score.unit * step.intercepts[0]
        };
        let constant = sign * (score.origin - shift);
        Step {
            intercepts: vec![constant],
            cutoff: Some(constant),
            objective: 1.0 - step.objective,
            ..step
        }
    }
}

impl Method for AdjustedCutoff {
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        let table = &data.table;
        self.smoothing.check()?;
        table.require_column(self.marker)?;
        require(
            table.levels(self.marker).is_none(),
            "the marker",
            "a numeric column",
            table.name(self.marker),
        )?;
        let covariates: Vec<usize> = (0..table.columns())
            .filter(|&column| column != self.marker)
            .collect();
        // The marker was asked for by name, as a forced one is.
        let coding = Coding {
            covariates: &covariates,
            factors: &vec![0.0; table.columns()],
            ..Coding::default()
        };
        let coded = Coded::new(data, &coding, control)?;
        let response = Response::binary(&data.outcome)?;
        let penalties = self.shrinkage.penalties()?;
        let has_variants = penalties.len() > 1 || !data.fold_predictions.is_empty();
        let defaults = Defaults {
            scaling: Scaling::Standard,
            folds: FOLDS,
            tol: TOL,
            has_variants,
        };
        let mut context = FitContext::new(&coded, &response, &self.tuning, defaults, control)?;
        context.refuse_offsets()?;
        data.require_fold_predictions(context.splits.len(), 1)?;
        if self.balance {
            context.reweighted = Some(balanced(&context, &coded.flags(&covariates)?)?);
        }
        // Here it is the covariates that are chosen, and so counted.
        context.budget = Budget::unlimited(coded.sources.iter().map(|&(column, _)| Some(column)));

        let marker = self.marker_term(&context);
        let score = self.score(
            &context.design.raw(marker),
            &data.outcome.cases()?,
            context.fitting_weights(),
        );
        let scorer = MarginScorer {
            default_measure: Measure::SmoothedYouden,
            cut: Cut::At(0.0),
            sensitivity_weight: self.smoothing.weight,
            smoothing_width: Some(
                self.smoothing
                    .scoring_width((score.widths[0] + score.widths[1]) / 2.0),
            ),
        };
        let scoring = context.scoring(&scorer)?;
        let mut runs = Vec::new();
        for penalty in penalties {
            let start = |weights: &[f64], fold| self.start(&context, penalty, weights, fold);
            runs.push((
                Variant::from(penalty),
                context.path_search(&scoring, GRID, None).run(&start)?,
            ));
        }
        let choice = context.choose(runs, 0.0)?;

        let path: Vec<Step> = choice
            .run
            .path
            .iter()
            .map(|solution| self.step(&context, &score, solution))
            .collect();
        let rule = Rule {
            low_is_positive: self.low_is_positive,
            ..Rule::new(None, false)?
        };
        let layout = Layout::Cutoff { score: self.marker };
        let blueprint = context.blueprint(
            "adjusted_cutoff",
            rule,
            layout,
            terms_of(&path).chain([marker]),
        );
        context.report(blueprint, path, choice, |_, step| {
            let cutoffs = context.scores(step);
            let scores = context.design.raw(marker);
            let rows = scores.iter().zip(cutoffs);
            Ok(rows
                .map(|(score, cutoff)| score - (cutoff - step.intercepts[0]))
                .collect())
        })
    }
}
