//! The trimmed elastic net (Kurnaz, Hoffmann and Filzmoser, 2018).

mod concentrate;
mod correlation;
mod flags;
mod leverage;
mod miniature;
mod raw;

use serde::{Deserialize, Serialize};

pub use correlation::huber_correlations;
pub use flags::consistency_factor;

use self::concentrate::weights_on;
use self::flags::Flags;
use self::raw::Raw;
use super::plain::Plain;
use super::report::Rule;
use super::report::centre_classes;
use super::study::{Choice, Study, regulariser};
use super::{Cutoff, Fit, Method, Step};
use crate::control::Control;
use crate::data::{Coded, Coding, Dataset, Scaling, Transforms};
use crate::error::{Result, require};
use crate::loss::{Family, Response, Ties};
use crate::numeric::order::{distinct, median_and_spread};
use crate::numeric::vector::gather;
use crate::penalty::{GroupPenalty, Penalty, Regulariser, Shape};
use crate::solver::{Rows, Solution};
use crate::tuning::{Judge, Lambda, Measure, Search, Split, Tuning};

/// The most times that rows are flagged and the rest fitted again.
const REWEIGHTINGS: usize = 4;

/// The raw fit minimises, over the subsets `H` of the kept share of each class,
///
/// `Q = mean loss on H + λ [α‖β‖₁ + (1 − α)‖β‖² / 2s]`
///
/// on columns centred at their medians and divided by their MADs, with `s` the MAD of a numeric
/// outcome and otherwise 1. The reweighted fit solves the same problem, with its own λ, on every
/// row that the raw fit does not flag.
///
/// [`Fit::other_models`] holds the raw model. [`Fit::details`] has `raw_lam`, `raw_objective`,
/// `subset`, and for each row `residual`, `outlyingness`, `outlier` and their `raw_` forms.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Trimmed {
    /// The share of rows kept, from ½ to 1; 0.75 by default.
    pub keep: f64,
    /// The values of α to tune.
    pub l1_ratios: Vec<f64>,
    /// The number of elemental starts; 500 by default.
    pub n_starts: usize,
    /// How many of them are run to the end; 10 by default.
    pub n_finalists: usize,
    /// Whether the model is the reweighted fit, and not the raw one.
    pub reweight: bool,
    /// The reweighted fit's λ; by default tuned, unless the raw fit's is fixed and so serves both.
    pub reweighted_lam: Lambda,
    /// The share of clean rows flagged in each tail; 0.0125 by default.
    pub flag_level: f64,
    /// For classes: keeps clusters of rows that are isolated in some column out of every fit.
    pub leverage_guard: bool,
    /// Keeps or drops a column for all classes together.
    pub grouped: bool,
    /// Whether there is an intercept. Without one, columns are scaled and not centred.
    pub intercept: bool,
    /// How the raw fit's λ is chosen.
    pub tuning: Tuning,
    /// Which columns enter as logarithms; none by default.
    pub transform: Transforms,
    /// For two classes; a probability of ½ by default.
    pub cutoff: Option<Cutoff>,
}

impl Default for Trimmed {
    fn default() -> Self {
        Self {
            keep: 0.75,
            l1_ratios: vec![1.0, 0.5, 0.25],
            n_starts: 500,
            n_finalists: 10,
            reweight: true,
            reweighted_lam: Lambda::Auto,
            flag_level: 0.0125,
            leverage_guard: true,
            grouped: false,
            intercept: true,
            tuning: Tuning::default(),
            transform: Transforms::default(),
            cutoff: None,
        }
    }
}

impl Trimmed {
    fn check(&self, response: &Response) -> Result<()> {
        require((0.5..=1.0).contains(&self.keep), "keep", "from 0.5 to 1", self.keep)?;
        require(self.flag_level > 0.0 && self.flag_level < 0.5, "flag_level", "between 0 and 0.5", self.flag_level)?;
        require((1..=1_000_000).contains(&self.n_starts), "n_starts", "from 1 to a million", self.n_starts)?;
        require(self.n_finalists > 0, "n_finalists", "at least 1", self.n_finalists)?;
        require(!self.l1_ratios.is_empty(), "l1_ratio", "one value or more", &self.l1_ratios)?;
        self.l1_ratios.iter().try_for_each(|&l1_ratio| Penalty::ElasticNet { l1_ratio }.check())?;
        Tuning { lam: self.reweighted_lam.clone(), ..Tuning::default() }.check()?;
        let is_single =
            response.family == Family::Multinomial || (response.family != Family::Cox && response.outputs() == 1);
        require(is_single, "the outcome", "one numeric column or classes", response.family)
    }

    fn second_lam(&self) -> &Lambda {
        match (&self.reweighted_lam, &self.tuning.lam) {
            (Lambda::Auto, fixed @ Lambda::Fixed(_)) => fixed,
            (own, _) => own,
        }
    }

    /// The penalty of Q.
    fn regulariser(&self, study: &Study, l1_ratio: f64) -> Result<Regulariser> {
        let response = study.response;
        let used = study.data.used_rows();
        let spread = Some(median_and_spread(&gather(&response.y, &used)).1)
            .filter(|&s| s > 0.0 && response.family == Family::Gaussian);
        let factors = study.factors(&[], l1_ratio == 1.0)?;
        let outputs = response.outputs();
        let shape = if self.grouped && outputs > 1 {
            Shape::Grouped(GroupPenalty::Norm { l1_ratio })
        } else {
            Shape::Separable(Penalty::ElasticNet { l1_ratio })
        };
        Ok(Regulariser {
            intercepts: 0..if self.intercept { outputs } else { 0 },
            ridge_rate: 1.0 / spread.unwrap_or(1.0),
            ..regulariser(&study.design, shape, &factors, outputs, true)
        })
    }

    /// The rows that the leverage guard sets aside.
    fn isolated(&self, study: &Study) -> Vec<usize> {
        if !self.leverage_guard || study.response.family == Family::Gaussian {
            return Vec::new();
        }
        let used = study.data.used_rows();
        let room = ((1.0 - self.keep) * used.len() as f64) as usize;
        leverage::isolated_rows(&study.design, &used, room, &|row| study.data.outcome.stratum(row))
    }

    fn flags(&self, study: &Study, eta: &[f64], isolated: &[usize]) -> (Flags, Vec<bool>) {
        let used = study.data.used_rows();
        let flags = Flags::new(study.response, eta, &used, self.flag_level);
        let mut is_outlier: Vec<bool> = flags.outlyingness.iter().map(|size| size.abs() > flags.limit).collect();
        isolated.iter().for_each(|&row| is_outlier[row] = true);
        (flags, is_outlier)
    }

    /// The ordinary elastic net on `rows`, and each row's predictors from a fit that did not see it.
    fn refit<'a>(
        &self,
        study: &Study<'a>,
        rows: &[usize],
        l1_ratio: f64,
        rule: Rule,
    ) -> Result<(Choice<Plain<'a>>, Vec<f64>)> {
        let weights = weights_on(rows, &study.data.weights);
        let tuning = Tuning {
            lam: self.second_lam().clone(),
            keep_predictions: true,
            n_lam: None,
            lam_min_ratio: None,
            ..self.tuning.clone()
        };
        let within = |part: &[usize]| part.iter().copied().filter(|&row| weights[row] > 0.0).collect::<Vec<_>>();
        let splits = study.splits.iter().map(|split| Split { train: within(&split.train), test: within(&split.test) });
        let is_usable = |split: &Split| {
            !split.test.is_empty() && study.data.outcome.check_informative(&split.training_weights(&weights)).is_ok()
        };
        let splits: Vec<Split> = splits.filter(is_usable).collect();
        let mut judge = Judge::new(study.response, &weights, &tuning, Measure::Deviance, true)?;
        judge.cut = rule.cut;
        let search = Search {
            tuning: &tuning,
            splits: &splits,
            weights: &weights,
            ..study.search(&judge, grid((40, 5e-3), l1_ratio), Some(5))
        };
        let run = search.run(&|weights, _| {
            let rows = Box::new(Rows::new(study.design.clone(), study.response.loss(weights), None));
            Plain::start(
                study.design.clone(),
                rows,
                self.regulariser(study, l1_ratio)?,
                study.convergence,
                &study.control,
            )
        })?;
        let mut choice = study.choose(vec![(vec![("l1_ratio", l1_ratio)], run)], 0.0)?;
        let mut eta = choice.solution.predictors(&study.design, study.response.outputs());
        let held_out = std::mem::take(&mut choice.cv.predictions).into_iter().nth(choice.cv.chosen).unwrap_or_default();
        eta.iter_mut().zip(held_out).filter(|pair| !pair.1.is_nan()).for_each(|(eta, held_out)| *eta = held_out);
        Ok((choice, eta))
    }
}

/// The lasso's length and depth of grid, carried on at the same spacing for a mostly ridge
/// penalty, whose grid starts that much higher.
fn grid((length, depth): (usize, f64), l1_ratio: f64) -> (usize, f64) {
    let deeper = depth * (4.0 * l1_ratio).clamp(1e-3, 1.0);
    (1 + ((length - 1) as f64 * deeper.ln() / depth.ln()).round() as usize, deeper)
}

/// The unflagged rows, and every row of the raw subset's classes that would otherwise be lost.
fn unflagged(study: &Study, is_outlier: &[bool], subset: &[usize]) -> Vec<usize> {
    let (outcome, weights) = (&study.data.outcome, &study.data.weights);
    let mut kept = vec![0; outcome.strata()];
    (0..weights.len())
        .filter(|&row| weights[row] > 0.0 && !is_outlier[row])
        .for_each(|row| kept[outcome.stratum(row)] += 1);
    let mut trimmed = vec![0; outcome.strata()];
    subset.iter().for_each(|&row| trimmed[outcome.stratum(row)] += 1);
    let is_rescued =
        |row: usize| kept[outcome.stratum(row)] < trimmed[outcome.stratum(row)] && subset.binary_search(&row).is_ok();
    (0..weights.len()).filter(|&row| weights[row] > 0.0 && (!is_outlier[row] || is_rescued(row))).collect()
}

impl Method for Trimmed {
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        let coded = Coded::new(data, &Coding { transforms: Some(&self.transform), ..Coding::default() }, control)?;
        let response = Response::new(&data.outcome, None, Ties::Efron)?;
        self.check(&response)?;
        let ratios: Vec<f64> = distinct(self.l1_ratios.clone()).into_iter().rev().collect();
        let has_variants = ratios.len() > 1 || (self.reweight && !matches!(self.second_lam(), Lambda::Fixed(_)));
        let mut study = Study::new(&coded, &response, &self.tuning, Scaling::Robust, (5, has_variants), control)?;
        study.refuse_offsets()?;
        study.default_tol(2e-3);
        let rule = Rule::new(self.cutoff, true)?;
        let isolated = self.isolated(&study);
        if !self.intercept {
            study.design = study.design.uncentred();
        }
        let Raw { choice, subset, held_out } = raw::search(self, &study, &ratios, &isolated, rule)?;
        let centre = |_: &Plain, _: &Solution, step: &mut Step| {
            if response.family == Family::Multinomial {
                centre_classes(step, |_| false);
            }
        };
        let (raw_flags, raw_outliers) = self.flags(&study, &held_out, &isolated);
        let (l1_ratio, lam, objective) = (choice.variant[0].1, choice.solution.lam, choice.solution.objective);
        let mut fit = study.linear_fit("trimmed", choice, rule, centre)?;
        fit.other_models.push(fit.model.clone());
        let mut flags = self.flags(&study, &held_out, &isolated);
        // Further rounds correct the flags of the raw fit, which has fewer rows to predict from.
        for round in 0..if self.reweight && !study.is_path_only() { REWEIGHTINGS } else { 0 } {
            let rows = unflagged(&study, &flags.1, &subset);
            let (choice, eta) = self.refit(&study, &rows, l1_ratio, rule)?;
            flags = self.flags(&study, &eta, &isolated);
            if round + 1 == REWEIGHTINGS || unflagged(&study, &flags.1, &subset) == rows {
                fit = Fit {
                    cv: fit.cv,
                    other_models: fit.other_models,
                    ..study.linear_fit("trimmed", choice, rule, centre)?
                };
                break;
            }
        }
        let marks = |flags: &[bool]| flags.iter().map(|&flag| f64::from(flag)).collect::<Vec<f64>>();
        fit.details.extend([
            ("raw_lam", vec![lam]),
            ("raw_objective", vec![objective]),
            ("subset", subset.iter().map(|&row| row as f64).collect()),
            ("isolated", isolated.iter().map(|&row| row as f64).collect()),
            ("raw_residual", raw_flags.residuals),
            ("raw_outlyingness", raw_flags.outlyingness),
            ("raw_outlier", marks(&raw_outliers)),
            ("limit", vec![flags.0.limit]),
            ("residual", flags.0.residuals),
            ("outlyingness", flags.0.outlyingness),
            ("outlier", marks(&flags.1)),
        ]);
        Ok(fit)
    }
}
