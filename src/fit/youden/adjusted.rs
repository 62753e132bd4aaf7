//! A cut-off that depends on covariates, for a score that is given.

use serde::{Deserialize, Serialize};

use super::climber::Climber;
use super::problem::Problem;
use super::{Initial, Optimiser, Smoothing};
use crate::control::Control;
use crate::data::{Budget, Coded, Coding, Dataset, Scaling};
use crate::error::{Result, require, require_finite, require_length};
use crate::fit::blueprint::Layout;
use crate::fit::report::{Rule, terms_of};
use crate::fit::study::{Study, regulariser};
use crate::fit::{Fit, Method, Shrinkage, Step};
use crate::loss::{Family, Response, Ties, Widths, YoudenLoss};
use crate::numeric::order::quantile;
use crate::numeric::vector::mean_and_sd;
use crate::penalty::{Penalty, Shape};
use crate::smoothing::{Bandwidth, FLOOR};
use crate::tuning::{Cut, Judge, Measure, Tuning};

/// Maximises the smoothed Youden index of `score ≥ γ₀ + uᵀγ`, less `Σⱼ P(|γⱼ|)`, over the
/// cut-off's coefficients on the standardised covariates `u`. The penalty's strength, τ, is
/// `tuning.lam`.
///
/// The score is divided by its standard deviation first and its bandwidth has no floor, so the
/// calls do not depend on its units or origin.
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
    /// The optimiser.
    pub solver: Optimiser,
    /// Where it starts; by default, at the best constant cut-off.
    pub start: Initial,
    /// For a score that was itself fitted: its values on all rows when fitted without each fold.
    #[serde(skip)]
    pub fold_scores: Vec<Vec<f64>>,
}

/// As a rare 0/1 marker is, or one that is mostly below its detection limit.
fn is_mostly_one_value(scores: &[f64], weights: &[f64]) -> bool {
    let mut used: Vec<f64> =
        scores.iter().zip(weights).filter(|(_, weight)| **weight > 0.0).map(|(score, _)| *score).collect();
    let median = quantile(&mut used, 0.5);
    2 * used.iter().filter(|&&score| score == median).count() >= used.len()
}

impl AdjustedCutoff {
    /// What makes the score higher in cases.
    fn sign(&self) -> f64 {
        if self.low_is_positive { -1.0 } else { 1.0 }
    }

    fn marker_term(&self, study: &Study) -> usize {
        study.coded.sources.iter().position(|source| source.0 == self.marker).unwrap_or_default()
    }

    /// One training part's problem, with the origin and unit that its score was given.
    fn problem<'a>(
        &self,
        study: &Study<'a>,
        penalty: Penalty,
        weights: &[f64],
        fold: Option<usize>,
    ) -> Result<(Problem<'a>, f64, f64)> {
        let (design, is_case) = (study.design_for(weights, fold)?, study.data.outcome.cases()?);
        let marker = self.marker_term(study);
        let sign = self.sign();
        let scores = fold.and_then(|fold| self.fold_scores.get(fold)).map_or(design.raw(marker), Vec::as_slice);
        let scores: Vec<f64> = scores.iter().map(|score| sign * score).collect();
        let (mean, sd) = mean_and_sd(&scores, weights);
        let unit = if sd > 1e-14 * mean.abs() { sd } else { 1.0 };
        let origin = Some(Cut::Youden.find(&is_case, &scores, weights, self.smoothing.weight))
            .filter(|cut| cut.is_finite())
            .unwrap_or(mean);
        let offset: Vec<f64> = scores.iter().map(|score| (score - origin) / unit).collect();
        let widths = match self.smoothing.bandwidth {
            Bandwidth::Fixed(width) => [width; 2],
            Bandwidth::Silverman { exponent } => {
                let loss = YoudenLoss::new(&is_case, weights, 0.5, self.smoothing.kernel, Widths::Following(exponent));
                let widths =
                    loss.silverman(&offset, exponent, 0.0).map(|width| if width > 1e-9 { width } else { FLOOR });
                // Where most rows share one value, unequal widths would credit both classes for it.
                if is_mostly_one_value(&scores, weights) { [widths[0].min(widths[1]); 2] } else { widths }
            }
        };
        let mut factors = study.factors(&self.shrinkage.factors, false)?;
        factors[marker] = f64::INFINITY;
        let towards_cases = match &self.start {
            Initial::Given(values) => Initial::Given(values.iter().map(|value| sign * value).collect()),
            other => other.clone(),
        };
        let mut start = towards_cases.point(study, &design, &is_case, weights, -1.0 / unit)?;
        if let (Some(start), Initial::Given(_)) = (&mut start, &self.start) {
            start.iter_mut().filter(|term| term.0 == design.columns()).for_each(|term| term.1 += origin / unit);
        }
        let problem = Problem {
            regulariser: regulariser(&design, Shape::Separable(penalty), &factors, 1, self.shrinkage.standardize),
            design,
            penalty,
            is_case,
            weights: weights.to_vec(),
            smoothing: self.smoothing,
            widths: Widths::Fixed(widths),
            offset: Some(offset),
            optimiser: self.solver,
            start,
            budget: Budget::default(),
            convergence: study.convergence,
            control: study.control.clone(),
        };
        Ok((problem, origin, unit))
    }
}

impl Method for AdjustedCutoff {
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        self.smoothing.check()?;
        data.table.require_column(self.marker)?;
        require(
            data.table.levels(self.marker).is_none(),
            "the marker",
            "a numeric column",
            data.table.name(self.marker),
        )?;
        let covariates: Vec<usize> = (0..data.table.columns()).filter(|&column| column != self.marker).collect();
        // The marker was asked for by name, as a forced one is.
        let coding = Coding { covariates: &covariates, factors: &vec![0.0; data.table.columns()], ..Coding::default() };
        let coded = Coded::new(data, &coding, control)?;
        let response = Response::new(&data.outcome, Some(Family::Binomial), Ties::Efron)?;
        let penalties = self.shrinkage.penalties()?;
        let has_variants = penalties.len() > 1 || !self.fold_scores.is_empty();
        let mut study = Study::new(&coded, &response, &self.tuning, Scaling::Standard, (5, has_variants), control)?;
        study.refuse_offsets()?;
        // Here it is the covariates that are chosen, and so counted.
        study.budget = Budget::unlimited(coded.sources.iter().map(|source| Some(source.0)));
        for scores in &self.fold_scores {
            require_length("the list of fold scores", study.splits.len(), self.fold_scores.len())?;
            require_length("a fold's scores", data.rows(), scores.len())?;
            require_finite("score", scores)?;
        }
        let (whole, origin, unit) = self.problem(&study, penalties[0], &data.weights, None)?;
        let mut judge = Judge::new(&response, &data.weights, &self.tuning, Measure::SmoothedYouden, false)?;
        judge.level = self.smoothing.weight;
        judge.smoothing = if let Widths::Fixed([a, b]) = whole.widths {
            Some((a + b) / 4.0 * self.smoothing.kernel.sd())
        } else {
            None
        };
        let mut runs = Vec::new();
        for penalty in penalties {
            let start = |weights: &[f64], fold| Climber::new(self.problem(&study, penalty, weights, fold)?.0);
            runs.push((vec![("l1_ratio", penalty.l1_ratio())], study.search(&judge, (20, 0.005), None).run(&start)?));
        }
        let choice = study.choose(runs, 0.0)?;
        // The margin is (sign · score − origin) / unit + η, so the cut-off is sign · (origin − unit · η).
        let sign = self.sign();
        let step = |solution| {
            let mut step: Step = study.step(solution, 1);
            for coefficient in &mut step.coefficients {
                coefficient.value *= -sign * unit;
                coefficient.standardised *= -sign;
            }
            // With no covariate, the score's own best cut-off needs no smoothing.
            let constant =
                sign * if step.coefficients.is_empty() { origin } else { origin - unit * step.intercepts[0] };
            Step { intercepts: vec![constant], cutoff: Some(constant), objective: 1.0 - step.objective, ..step }
        };
        let path: Vec<Step> = choice.run.path.iter().map(step).collect();
        let rule = Rule { low_is_positive: self.low_is_positive, ..Rule::new(None, false)? };
        let terms = terms_of(&path).chain([self.marker_term(&study)]);
        let blueprint = study.blueprint("adjusted_cutoff", rule, Layout::Cutoff { score: self.marker }, terms);
        study.report(blueprint, path, choice, |_, step| Ok(study.scores(step)))
    }
}
