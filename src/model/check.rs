//! Refuses a model that could not have come from a fit, so that nothing later can fail on it.

use std::collections::HashSet;
use std::mem::discriminant;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Model, Output};
use crate::data::Label;
use crate::error::{Error, Result};

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        super::fitted::Fields::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Model {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let model = super::fitted::Fields::deserialize(deserializer)?;
        match model.fault() {
            Some(fault) => Err(serde::de::Error::custom(fault)),
            None => Ok(model.without_idle_inputs()),
        }
    }
}

impl Model {
    pub(crate) fn checked(self) -> Result<Self> {
        match self.fault() {
            Some(fault) => Err(Error::Model(fault.to_owned())),
            None => Ok(self.without_idle_inputs()),
        }
    }

    fn fault(&self) -> Option<&'static str> {
        let formulas = match &self.output {
            Output::Binary { .. } | Output::Risk { .. } => 1,
            Output::Classes { labels } => labels.len(),
            Output::Numbers { .. } => self.predictors.len(),
        };
        let names: HashSet<&str> = self
            .inputs
            .iter()
            .map(|input| input.name.as_str())
            .collect();
        if self.predictors.is_empty() || self.predictors.len() != formulas {
            Some("it has the wrong number of formulas")
        } else if names.len() != self.inputs.len() {
            Some("two of its inputs have the same name")
        } else if !self.inputs.iter().all(super::Input::is_valid) {
            Some("an input has a repeated level, or a rule or limit that is out of range")
        } else if !self.formulas().all(|formula| formula.suits(&self.inputs)) {
            Some("a term does not suit its input, or a number is not finite")
        } else if self
            .predictors
            .iter()
            .any(|formula| formula.intercept.is_infinite())
        {
            Some("an intercept is infinite")
        } else if !self.baseline.as_ref().is_none_or(super::Baseline::is_valid) {
            Some("its baseline hazard has times out of order, or does not suit its strata")
        } else if !self.ranges.values().all(super::Range::is_valid) {
            Some("a training range is not finite")
        } else {
            self.output.fault()
        }
    }

    /// A model needs only the columns that its formulas use.
    fn without_idle_inputs(mut self) -> Self {
        let mut is_used = vec![false; self.inputs.len()];
        self.factors_mut()
            .for_each(|factor| is_used[factor.input()] = true);
        let mut places = Vec::new();
        for (input, is_used) in std::mem::take(&mut self.inputs).into_iter().zip(is_used) {
            places.push(self.inputs.len());
            if is_used {
                self.inputs.push(input);
            }
        }
        self.factors_mut()
            .for_each(|factor| *factor.input_mut() = places[factor.input()]);
        let names: HashSet<&str> = self
            .inputs
            .iter()
            .map(|input| input.name.as_str())
            .collect();
        self.ranges.retain(|name, _| names.contains(name.as_str()));
        self
    }
}

impl Output {
    fn fault(&self) -> Option<&'static str> {
        match self {
            Self::Binary {
                labels,
                cutoff,
                low_is_positive,
                rule_out,
                calibration,
                prevalence,
                population,
                min_specificity,
                ..
            } => {
                let sign = if *low_is_positive { -1.0 } else { 1.0 };
                let is_short =
                    |value: f64| value.is_finite() && sign * value <= sign * cutoff.intercept;
                let is_sound = rule_out.is_none_or(is_short)
                    && calibration
                        .is_none_or(|line| line.intercept.is_finite() && line.slope.is_finite())
                    && [prevalence, population, min_specificity]
                        .into_iter()
                        .flatten()
                        .all(|share| (0.0..=1.0).contains(share));
                labels_fault(labels)
                    .or((!is_sound).then_some("its grey zone or its risks are out of range"))
            }
            Self::Classes { labels } => labels_fault(labels),
            Self::Numbers { .. } | Self::Risk {} => None,
        }
    }
}

fn labels_fault(labels: &[Label]) -> Option<&'static str> {
    let spellings: HashSet<String> = labels.iter().map(Label::to_string).collect();
    let is_one_type = labels
        .windows(2)
        .all(|pair| discriminant(&pair[0]) == discriminant(&pair[1]));
    let is_sound = labels.len() >= 2 && spellings.len() == labels.len() && is_one_type;
    (!is_sound).then_some("its labels are not two or more distinct values of one type")
}
