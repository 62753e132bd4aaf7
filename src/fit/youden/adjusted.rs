//! A cut-off that depends on covariates, for a score that is given.

use serde::{Deserialize, Serialize};

use super::climber::Climber;
use super::problem::Problem;
use super::{Initial, Optimiser, Smoothing};
use crate::control::Control;
use crate::data::{Coded, Dataset, Scaling};
use crate::error::{Result, require, require_finite, require_length};
use crate::fit::study::{Study, regulariser};
use crate::fit::{Fit, Method, Shrinkage, Step};
use crate::loss::{Family, Response, Ties, Widths, YoudenLoss};
use crate::model::{Factor, Formula, Output, Term};
use crate::numeric::vector::mean_and_sd;
use crate::penalty::{Penalty, Shape};
use crate::smoothing::Bandwidth;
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
    /// Whether low values of the marker point to a case.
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

impl AdjustedCutoff {
    /// One training part's problem, with the origin and unit that its score was given.
    fn problem<'a>(
        &self,
        study: &Study<'a>,
        penalty: Penalty,
        weights: &[f64],
        fold: Option<usize>,
    ) -> Result<(Problem<'a>, f64, f64)> {
        let (design, is_case) = (study.design_for(weights, fold)?, study.data.outcome.cases()?);
        let marker = study.coded.sources.iter().position(|source| source.0 == self.marker).unwrap_or_default();
        let sign = if self.low_is_positive { -1.0 } else { 1.0 };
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
                // A class with no spread still needs some width.
                loss.silverman(&offset, exponent, 0.0).map(|width| if width > 1e-9 { width } else { 0.1 })
            }
        };
        let mut factors = study.factors(&self.shrinkage.factors, false)?;
        factors[marker] = f64::INFINITY;
        let mut start = self.start.point(study, &design, &is_case, weights, -1.0 / unit)?;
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
            max_markers: None,
            is_covariate: Vec::new(),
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
        let (coded, response) = (Coded::new(data)?, Response::new(&data.outcome, Some(Family::Binomial), Ties::Efron)?);
        let penalties = self.shrinkage.penalties()?;
        let has_variants = penalties.len() > 1 || !self.fold_scores.is_empty();
        let study = Study::new(&coded, &response, &self.tuning, Scaling::Standard, (5, has_variants), control)?;
        study.refuse_offsets()?;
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
        // The margin is (score − origin) / unit + η, so the cut-off is origin − unit · η.
        let step = |solution| {
            let mut step: Step = study.step(solution, 1);
            step.coefficients.iter_mut().for_each(|c| (c.value, c.standardised) = (-unit * c.value, -c.standardised));
            // With no covariate, the score's own best cut-off needs no smoothing.
            let constant = if step.coefficients.is_empty() { origin } else { origin - unit * step.intercepts[0] };
            Step { intercepts: vec![constant], objective: 1.0 - step.objective, ..step }
        };
        let path: Vec<Step> = choice.run.path.iter().map(step).collect();
        let mut output = study.output(Vec::new, None, false);
        if let Output::Binary { cutoff, .. } = &mut output {
            *cutoff = study.formulas(&path[choice.at]).swap_remove(0);
        }
        let score = Term {
            coefficient: if self.low_is_positive { -1.0 } else { 1.0 },
            factors: vec![Factor::Value { input: self.marker }],
        };
        let model = study.model("adjusted_cutoff", vec![Formula { intercept: 0.0, terms: vec![score] }], output)?;
        Ok(study.report(model, path, choice))
    }
}
