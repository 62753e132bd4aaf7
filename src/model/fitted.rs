//! A model, and the ways to make another from it.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::{Baseline, Calibration, Factor, Formula, Input, Link, Range, Term};
use crate::data::{Label, Role};
use crate::error::{Error, Result, require_share};
use crate::numeric::special::logit;

/// The portable part of a fit. It needs only its own inputs, which it finds by name.
#[derive(Debug, Clone, PartialEq)]
pub struct Model {
    pub(crate) method: String,
    /// The release that made it.
    pub(crate) version: String,
    pub(crate) seed: u64,
    pub(crate) inputs: Vec<Input>,
    /// The number of columns of the table that it was fitted to, if those had no names.
    pub(crate) width: Option<usize>,
    /// Whether it counts each row's imputed inputs, and gives no result where over half of its markers are.
    pub(crate) limits_imputation: bool,
    pub(crate) predictors: Vec<Formula>,
    pub(crate) output: Output,
    /// By name: where each numeric input lay in the training rows, if that is known.
    pub(crate) ranges: BTreeMap<String, Range>,
    pub(crate) baseline: Option<Baseline>,
    pub(crate) horizon: Option<f64>,
    /// The status of an event in the table that it was fitted to, if that was named.
    pub(crate) event: Option<Label>,
}

/// Reads a model's fields without any check, and so stays private.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Model", deny_unknown_fields)]
pub(super) struct Fields {
    method: String,
    version: String,
    seed: u64,
    inputs: Vec<Input>,
    width: Option<usize>,
    limits_imputation: bool,
    predictors: Vec<Formula>,
    output: Output,
    ranges: BTreeMap<String, Range>,
    baseline: Option<Baseline>,
    horizon: Option<f64>,
    event: Option<Label>,
}

/// What a model makes of its linear predictors.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind", deny_unknown_fields)]
pub enum Output {
    /// A row is a case when its score is at or past its cut-off.
    #[non_exhaustive]
    Binary {
        /// The control's label, then the case's.
        labels: [Label; 2],
        /// On the scale of the score. It has terms if it depends on covariates.
        cutoff: Formula,
        /// Whether the score is the log-odds of a case.
        log_odds: bool,
        /// Whether a case is at or below the cut-off, and not at or above it.
        low_is_positive: bool,
        /// Whether nobody said which class is the case.
        is_case_assumed: bool,
        /// With a grey zone: the constant of a second cut-off, short of which a row is ruled out.
        rule_out: Option<f64>,
        /// What gives the risk of a case. A log-odds needs none at its own prevalence.
        calibration: Option<Calibration>,
        /// The share of cases in the training rows.
        prevalence: Option<f64>,
        /// The share that the risks have been moved to, if they have.
        population: Option<f64>,
        /// The floor on specificity that the cut-off was set for.
        min_specificity: Option<f64>,
    },
    /// The class with the largest predictor; their softmax gives probabilities.
    Classes {
        /// One for each predictor.
        labels: Vec<Label>,
    },
    /// A numeric response for each predictor.
    Numbers {
        /// Whether the predictor is the response's logarithm.
        log: bool,
    },
    /// A log relative hazard.
    Risk {},
}

impl Output {
    /// What turns a binary rule's margin into a risk, if it gives one.
    pub(super) fn calibration(&self) -> Option<Calibration> {
        match *self {
            Self::Binary {
                calibration,
                log_odds,
                ..
            } => calibration.or(log_odds.then_some(Calibration::IDENTITY)),
            _ => None,
        }
    }

    /// The same, with this cut-off if it has one.
    pub(crate) fn with_cutoff(&self, new: Formula) -> Self {
        let mut output = self.clone();
        if let Self::Binary { cutoff, .. } = &mut output {
            *cutoff = new;
        }
        output
    }
}

impl Model {
    /// The method that made it, such as `"youden"`.
    pub fn method(&self) -> &str {
        &self.method
    }

    /// The columns that it reads.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// The formula of each linear predictor.
    pub fn predictors(&self) -> &[Formula] {
        &self.predictors
    }

    /// What it makes of them.
    pub fn output(&self) -> &Output {
        &self.output
    }

    /// A Cox model's baseline hazards. A step of a path has none.
    pub fn baseline(&self) -> Option<&Baseline> {
        self.baseline.as_ref()
    }

    /// For a rule that was fitted to survival times: a case is an event by this time.
    pub fn horizon(&self) -> Option<f64> {
        self.horizon
    }

    /// The share of a detection limit that stands for a result such as `<0.05`, if any.
    pub fn below_limit(&self) -> Option<f64> {
        self.inputs
            .iter()
            .find_map(|input| input.reading.below_limit)
    }

    /// The same model, which takes this share of its limit for a result below it in any input.
    pub fn with_below_limit(mut self, share: f64) -> Result<Self> {
        self.inputs
            .iter_mut()
            .for_each(|input| input.reading.below_limit = Some(share));
        self.checked()
    }

    /// The same model, as one that was fitted to a table of this many columns without names.
    pub fn with_width(self, width: usize) -> Self {
        Self {
            width: Some(width),
            ..self
        }
    }

    /// Refuses a table without names unless it is as wide as that of the fit, since its columns go by position.
    pub fn require_width(&self, columns: usize) -> Result<()> {
        match self.width {
            Some(width) if width != columns => Err(Error::Width {
                expected: width,
                found: columns,
            }),
            _ => Ok(()),
        }
    }

    /// The same binary rule with one other cut-off, on the scale of its score. It has no grey zone,
    /// and no risk that depended on covariates.
    pub fn with_cutoff(mut self, value: f64) -> Result<Self> {
        let Output::Binary {
            cutoff,
            log_odds,
            rule_out,
            calibration,
            min_specificity,
            ..
        } = &mut self.output
        else {
            return Err(Error::NoCutoff);
        };
        if !cutoff.terms.is_empty() && !*log_odds {
            *calibration = None;
        }
        *cutoff = Formula::constant(value);
        *rule_out = None;
        *min_specificity = None;
        self.checked()
    }

    /// The same binary rule, with its risks for a population in which cases make up this share.
    pub fn with_prevalence(mut self, share: f64) -> Result<Self> {
        require_share("prevalence", share)?;
        let own = self.output.calibration();
        let Output::Binary {
            calibration,
            prevalence,
            population,
            is_case_assumed,
            labels,
            ..
        } = &mut self.output
        else {
            return Err(Error::OutcomeKind(
                "a rule for two classes, to give risks at a prevalence",
            ));
        };
        let mut own = own.ok_or(Error::NoRisk)?;
        if own.link == Link::LogHazard {
            return Err(Error::AbsoluteRisk);
        }
        if *is_case_assumed {
            return Err(Error::AssumedCase(labels[1].to_string()));
        }
        own.intercept +=
            logit(share) - logit(population.or(*prevalence).ok_or(Error::NoPrevalence)?);
        *calibration = Some(own);
        *population = Some(share);
        self.checked()
    }

    /// The same score, called by the cut-off of `other`, which was fitted to that score.
    pub fn with_cutoff_of(mut self, other: &Self) -> Result<Self> {
        let mut other = other.clone();
        other.predictors = vec![Formula::constant(0.0)];
        other = other.checked()?;
        self.adopt_inputs(&mut other)?;
        let (
            Output::Binary {
                cutoff,
                log_odds,
                rule_out,
                calibration,
                min_specificity,
                ..
            },
            Output::Binary {
                min_specificity: their_floor,
                cutoff: their_cutoff,
                rule_out: their_rule_out,
                calibration: their_calibration,
                ..
            },
        ) = (&mut self.output, other.output)
        else {
            return Err(Error::NoCutoff);
        };
        *cutoff = their_cutoff;
        *rule_out = their_rule_out;
        *min_specificity = their_floor;
        if !*log_odds {
            *calibration = their_calibration;
        }
        self.ranges.extend(other.ranges);
        self.limits_imputation |= other.limits_imputation;
        self.checked()
    }

    /// The model that lies `share` of the way from this one to `other`, its neighbour on a path.
    pub fn blended(&self, other: &Self, share: f64) -> Result<Self> {
        let mut blend = self.clone();
        let mut other = other.clone();
        blend.adopt_inputs(&mut other)?;
        blend.ranges.clear();
        blend.baseline = None;
        if let Output::Binary {
            rule_out,
            calibration,
            ..
        } = &mut blend.output
        {
            *rule_out = None;
            *calibration = None;
        }
        for (own, theirs) in blend.formulas_mut().zip(other.formulas()) {
            own.intercept = (1.0 - share) * own.intercept + share * theirs.intercept;
            own.terms
                .iter_mut()
                .for_each(|term| term.coefficient *= 1.0 - share);
            let scaled = |term: &Term| Term {
                coefficient: share * term.coefficient,
                ..term.clone()
            };
            own.terms.extend(theirs.terms.iter().map(scaled));
        }
        blend.checked()
    }

    /// Adds the inputs of `other` that this model lacks, and points the terms of `other` at this model's.
    fn adopt_inputs(&mut self, other: &mut Self) -> Result<()> {
        let known: HashMap<String, usize> = self
            .inputs
            .iter()
            .map(|input| input.name.clone())
            .zip(0..)
            .collect();
        let mut places = Vec::new();
        for input in std::mem::take(&mut other.inputs) {
            let Some(&place) = known.get(&input.name) else {
                places.push(self.inputs.len());
                self.inputs.push(input);
                continue;
            };
            if input
                != (Input {
                    role: input.role,
                    nearest_codes: input.nearest_codes.clone(),
                    ..self.inputs[place].clone()
                })
            {
                return Err(Error::ConflictingInputs(input.name));
            }
            places.push(place);
        }
        other
            .factors_mut()
            .for_each(|factor| *factor.input_mut() = places[factor.input()]);
        Ok(())
    }

    /// The same rule for a score that is given, in a column called `score`.
    pub fn on_score(&self) -> Result<Self> {
        let inputs = vec![Input::plain("score", Role::Marker)];
        let predictors = vec![Formula {
            intercept: 0.0,
            terms: vec![Term::of_input(0)],
        }];
        Self {
            inputs,
            predictors,
            width: None,
            ..self.clone()
        }
        .checked()
    }

    /// A binary rule's cut-off, unless it depends on covariates.
    pub fn constant_cutoff(&self) -> Option<f64> {
        match &self.output {
            Output::Binary { cutoff, .. } if cutoff.terms.is_empty() => Some(cutoff.intercept),
            _ => None,
        }
    }

    /// The predictors, and then any cut-off.
    pub(super) fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let cutoff = if let Output::Binary { cutoff, .. } = &self.output {
            Some(cutoff)
        } else {
            None
        };
        self.predictors.iter().chain(cutoff)
    }

    pub(super) fn formulas_mut(&mut self) -> impl Iterator<Item = &mut Formula> {
        let cutoff = if let Output::Binary { cutoff, .. } = &mut self.output {
            Some(cutoff)
        } else {
            None
        };
        self.predictors.iter_mut().chain(cutoff)
    }

    pub(crate) fn factors_mut(&mut self) -> impl Iterator<Item = &mut Factor> {
        self.formulas_mut()
            .flat_map(|formula| &mut formula.terms)
            .flat_map(|term| &mut term.factors)
    }
}
