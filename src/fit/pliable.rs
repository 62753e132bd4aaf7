//! The pliable lasso of Tibshirani and Friedman (2020).

use serde::{Deserialize, Serialize};

use super::blueprint::{Blueprint, Layout};
use super::plain::Plain;
use super::report::{Rule, terms_of};
use super::shrinkage::null_as_infinity;
use super::study::{Study, regulariser};
use super::{Coefficient, Cutoff, Fit, Method, Step};
use crate::control::Control;
use crate::data::{Coded, Coding, Dataset, Design, Scaling, Transforms};
use crate::error::{Result, require};
use crate::loss::{Family, Modified, Response, Ties, combine};
use crate::numeric::order::quantile;
use crate::numeric::vector::{add_scaled, gather, mean_and_sd, normalised};
use crate::penalty::{GroupPenalty, Shape};
use crate::solver::{Rows, Solution};
use crate::tuning::{Judge, Measure, Tracer, Tuning};

/// Fits `η = β₀ + zᵀγ + Σⱼ xⱼ(βⱼ + zᵀθⱼ)`, minimising the family's mean loss plus
/// `λ Σⱼ vⱼ [(1 − α)(‖(βⱼ, θⱼ)‖ + ‖θⱼ‖) + α‖θⱼ‖₁]` on centred columns.
///
/// In a [`Step`], output 0 holds each `βⱼ`, and output `k + 1` its interaction with modifier `k`.
/// The intercepts are `β₀` and then `γ`. By default ten folds choose the least deviance among 50 λ.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pliable {
    /// The columns `z`.
    pub modifiers: Vec<usize>,
    /// Whether the modifiers are among the columns `x` too.
    pub modifiers_as_markers: bool,
    /// At least 0 and below 1; ½ by default.
    pub alpha: f64,
    /// Whether there is an unpenalised `γ`.
    pub linear_modifiers: bool,
    /// `v`, for each column; rescaled to average one over the markers.
    #[serde(deserialize_with = "null_as_infinity")]
    pub factors: Vec<f64>,
    /// Whether markers and modifiers are scaled, as well as centred.
    pub standardize: bool,
    /// The path ends once it has this many interactions; 500 by default.
    pub max_interactions: usize,
    /// Keeps only the markers whose marginal t statistic reaches this quantile of all of them.
    pub screen: Option<f64>,
    /// How λ is chosen.
    pub tuning: Tuning,
    /// Which columns enter as logarithms; none by default.
    pub transform: Transforms,
    /// For Cox's model.
    pub ties: Ties,
    /// For two classes; a probability of ½ by default.
    pub cutoff: Option<Cutoff>,
    /// Where modifiers will not be observed: for each fold, each coded modifier's run of the rows
    /// as predicted without that fold. Held-out rows are scored with these.
    #[serde(skip)]
    pub fold_modifiers: Vec<Vec<f64>>,
}

impl Default for Pliable {
    fn default() -> Self {
        Self {
            modifiers: Vec::new(),
            modifiers_as_markers: false,
            alpha: 0.5,
            linear_modifiers: true,
            factors: Vec::new(),
            standardize: true,
            max_interactions: 500,
            screen: None,
            tuning: Tuning::default(),
            transform: Transforms::default(),
            ties: Ties::Efron,
            cutoff: None,
            fold_modifiers: Vec::new(),
        }
    }
}

struct Interacting<'a> {
    plain: Plain<'a>,
    /// The column of ones and then the modifiers, as held-out rows are scored with them.
    modifiers: Vec<f64>,
}

impl Tracer for Interacting<'_> {
    fn lam_max(&self) -> f64 {
        self.plain.lam_max()
    }

    fn design(&self) -> &Design<'_> {
        &self.plain.design
    }

    fn outputs(&self) -> usize {
        self.plain.outputs()
    }

    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], automatic: bool) -> Result<()> {
        self.plain.extend(path, lams, automatic)
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        self.plain.finish(rough)
    }

    fn single(&mut self, lam: f64) -> Result<Solution> {
        self.plain.single(lam)
    }

    fn assemble(&self, rows: &[usize], eta: Vec<f64>) -> Vec<f64> {
        let modifiers: Vec<f64> =
            self.modifiers.chunks(self.plain.design.rows()).flat_map(|run| gather(run, rows)).collect();
        combine(&modifiers, &eta, rows.len())
    }
}

impl Pliable {
    /// What a modifier is multiplied by, once centred.
    fn modifier_factor(&self, design: &Design, term: usize) -> f64 {
        if self.standardize { design.factor(term) } else { f64::from(design.factor(term) > 0.0) }
    }

    /// Each coded column's penalty factor; infinite for one that is only a modifier.
    fn factors(&self, study: &Study) -> Result<Vec<f64>> {
        let columns = study.data.table.columns();
        let mut given = if self.factors.is_empty() { vec![1.0; columns] } else { self.factors.clone() };
        given
            .iter_mut()
            .enumerate()
            .filter(|(j, _)| !self.modifiers_as_markers && self.modifiers.contains(j))
            .for_each(|(_, factor)| *factor = f64::INFINITY);
        let mut factors = study.factors(&given, self.standardize)?;
        let rescaled = super::shrinkage::rescaled_factors(&given, columns)?;
        let markers = || rescaled.iter().filter(|factor| factor.is_finite());
        let mean = markers().sum::<f64>() / markers().count() as f64;
        factors.iter_mut().for_each(|factor| *factor /= if mean > 0.0 { mean } else { 1.0 });
        Ok(factors)
    }

    /// Leaves out the markers least correlated with the outcome, which ranks them as t does.
    fn screen(&self, factors: &mut [f64], design: &Design, response: &Response, weights: &[f64]) {
        let Some(share) = self.screen else {
            return;
        };
        let mut pulls = vec![0.0; response.rows];
        let mean = if response.family == Family::Gaussian { mean_and_sd(&response.y, weights).0 } else { 0.0 };
        response.loss(weights).evaluate(&vec![mean; response.rows], &mut pulls);
        let total = crate::numeric::vector::sum(&pulls);
        add_scaled(&mut pulls, -total, &normalised(weights));
        let markers: Vec<usize> = (0..factors.len()).filter(|&j| factors[j].is_finite()).collect();
        let mut strengths = vec![0.0; factors.len()];
        design.correlate(&markers, &pulls, &mut strengths);
        let mut sizes: Vec<f64> = markers.iter().map(|&j| strengths[j].abs()).collect();
        let least = if sizes.is_empty() { 0.0 } else { quantile(&mut sizes, share) };
        factors
            .iter_mut()
            .zip(strengths)
            .filter(|(factor, strength)| **factor > 0.0 && strength.abs() < least)
            .for_each(|(factor, _)| *factor = f64::INFINITY);
    }

    fn start<'a>(
        &self,
        study: &Study<'a>,
        terms: &[usize],
        weights: &[f64],
        fold: Option<usize>,
    ) -> Result<Interacting<'a>> {
        // Centring is part of the model, and is by plain means whatever the weights.
        let present: Vec<f64> = weights.iter().map(|&w| f64::from(w > 0.0)).collect();
        let (design, rows) =
            (study.coded.design(&present, Scaling::Standard, &study.control.parallel_if(false))?, weights.len());
        let standardise = |raw: &dyn Fn(usize) -> Vec<f64>| {
            let column = |(k, &term): (usize, &usize)| {
                let (centre, factor) = (design.centre(term), self.modifier_factor(&design, term));
                raw(k).into_iter().map(move |z| (z - centre) * factor)
            };
            std::iter::repeat_n(1.0, rows).chain(terms.iter().enumerate().flat_map(column)).collect::<Vec<f64>>()
        };
        let observed = standardise(&|k| design.raw(terms[k]).to_vec());
        let predicted = fold
            .and_then(|fold| self.fold_modifiers.get(fold))
            .map(|runs| standardise(&|k| runs[k * rows..][..rows].to_vec()));
        let mut factors = self.factors(study)?;
        self.screen(&mut factors, &design, study.response, weights);
        let shape = Shape::Grouped(GroupPenalty::Pliable { alpha: self.alpha });
        let mut regulariser = regulariser(&design, shape, &factors, terms.len() + 1, self.standardize);
        let first = usize::from(study.response.family == Family::Cox);
        regulariser.intercepts = first..if self.linear_modifiers { terms.len() + 1 } else { 1 };
        let loss = Modified { inner: study.response.loss(weights), modifiers: observed.clone(), rows };
        let objective = Box::new(Rows::new(design.clone(), Box::new(loss), None));
        let mut plain = Plain::start(design, objective, regulariser, study.convergence_for(fold), &study.control)?;
        plain.ending.max_interactions = Some(self.max_interactions);
        plain.ending.losses.0 = study.bare_loss(&plain.design, weights, None, true)?;
        Ok(Interacting { plain, modifiers: predicted.unwrap_or(observed) })
    }

    /// Multiplies out the centred products, which moves some of each interaction into β, γ and β₀.
    fn step(&self, tracer: &Interacting, terms: &[usize], solution: &Solution) -> Step {
        let (design, outputs) = (&tracer.plain.design, terms.len() + 1);
        let Solution { lam, objective, evidence, .. } = *solution;
        let explained = Some(tracer.plain.ending.explained(solution));
        let mut step = Step {
            lam,
            objective,
            evidence,
            deviance_explained: explained,
            intercepts: vec![0.0; outputs],
            ..Step::default()
        };
        for block in solution.terms.chunk_by(|a, b| a.0 / outputs == b.0 / outputs) {
            let term = block[0].0 / outputs;
            let (mut values, mut standardised) = (vec![0.0; outputs], vec![0.0; outputs]);
            for &(id, b) in block {
                let (output, per_unit) = (id % outputs, b * design.factor(term));
                standardised[output] = b;
                values[output] +=
                    output.checked_sub(1).map_or(per_unit, |k| per_unit * self.modifier_factor(design, terms[k]));
                values[0] -= output.checked_sub(1).map_or(0.0, |k| values[output] * design.centre(terms[k]));
            }
            if term == design.columns() {
                add_scaled(&mut step.intercepts, 1.0, &values);
                continue;
            }
            add_scaled(&mut step.intercepts, -design.centre(term), &values);
            let used = (0..outputs).filter(|&output| values[output] != 0.0 || standardised[output] != 0.0);
            step.coefficients.extend(used.map(|output| Coefficient {
                term,
                output,
                value: values[output],
                standardised: standardised[output],
            }));
        }
        step
    }

    fn code<'a>(&self, data: &'a Dataset<'a>, control: &Control) -> Result<Coded<'a>> {
        let covariates = if self.modifiers_as_markers { &[] } else { self.modifiers.as_slice() };
        let coding =
            Coding { transforms: Some(&self.transform), covariates, factors: &self.factors, ..Coding::default() };
        Coded::new(data, &coding, control)
    }

    fn modifier_terms(&self, coded: &Coded) -> Result<Vec<usize>> {
        let is_modifier = coded.flags(&self.modifiers)?;
        Ok((0..is_modifier.len()).filter(|&term| is_modifier[term]).collect())
    }

    /// Each coded modifier on the rows of `data`: what a predictor of the modifiers must learn.
    pub fn coded_modifiers(&self, data: &Dataset) -> Result<Vec<Vec<f64>>> {
        let control = Control::with_threads(1);
        let coded = self.code(data, &control)?;
        let design = coded.design(&data.weights, Scaling::Standard, &control)?;
        Ok(self.modifier_terms(&coded)?.into_iter().map(|term| design.raw(term).to_vec()).collect())
    }
}

impl Method for Pliable {
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit> {
        require((0.0..1.0).contains(&self.alpha), "alpha", "at least 0 and below 1", self.alpha)?;
        require(
            self.screen.is_none_or(|share| (0.0..1.0).contains(&share)),
            "screen",
            "at least 0 and below 1",
            self.screen,
        )?;
        let coded = self.code(data, control)?;
        let response = Response::new(&data.outcome, None, self.ties)?;
        response.require_one_output()?;
        let mut study = Study::new(&coded, &response, &self.tuning, Scaling::Standard, (10, false), control)?;
        study.refuse_offsets()?;
        study.default_tol(3e-4);
        let terms = self.modifier_terms(&coded)?;
        crate::data::require_cells(coded.columns().max(data.rows()) * 16, terms.len() + 1)?;
        for runs in &self.fold_modifiers {
            crate::error::require_length("the predicted modifiers", terms.len() * data.rows(), runs.len())?;
            crate::error::require_finite("predicted modifier", runs)?;
        }
        let rule = Rule::new(self.cutoff, true)?;
        let mut judge = Judge::new(&response, &data.weights, &self.tuning, Measure::Deviance, true)?;
        (judge.cut, judge.by_rows) = (rule.cut, true);
        let depth = if data.rows() > coded.columns() - terms.len() { 1e-3 } else { 1e-2 };
        let run = study
            .search(&judge, (50, depth), Some(2))
            .run(&|weights, fold| self.start(&study, &terms, weights, fold))?;
        let choice = study.choose(vec![(Vec::new(), run)], 0.0)?;
        let mut path: Vec<Step> =
            choice.run.path.iter().map(|solution| self.step(&choice.run.tracer, &terms, solution)).collect();
        let layout = Layout::Modified { modifiers: terms.clone() };
        let blueprint = study.blueprint("pliable", rule, layout, terms_of(&path).chain(terms.iter().copied()));
        for step in &mut path {
            let formula = blueprint.modified(step, &terms)?;
            step.cutoff = study.cutoff(rule, || study.formula_scores(&blueprint, &formula));
        }
        let scores = |blueprint: &Blueprint, step: &Step| {
            Ok(study.formula_scores(blueprint, &blueprint.modified(step, &terms)?))
        };
        let mut fit = study.report(blueprint, path, choice, scores)?;
        fit.details.insert("modifier_terms", terms.iter().map(|&term| term as f64).collect());
        Ok(fit)
    }
}
