//! A Cox model as a rule for an event by some time.

use super::{Calibration, Factor, Formula, Link, Model, Output, Term};
use crate::data::Label;
use crate::error::{Error, Result, require_horizon};

/// A stratum without an event by the horizon has a risk of zero, which no cut-off could hold. It gets this log hazard.
const LEAST_LOG_HAZARD: f64 = -40.0;

impl Model {
    /// The same Cox model with the absolute risk of an event by `horizon`. It calls a case at a risk of ½.
    ///
    /// A row is called by its risk, so a stratum with a higher hazard has a lower cut-off on the score.
    pub fn at_horizon(mut self, horizon: f64) -> Result<Self> {
        require_horizon(horizon)?;
        let Some(baseline) = &self.baseline else {
            return Err(Error::OtherHorizon);
        };
        let hazard = |stratum: usize| baseline.log_hazard(stratum, horizon).max(LEAST_LOG_HAZARD);
        let mut cutoff = Formula::constant(std::f64::consts::LN_2.ln() - hazard(0));
        if let Some(strata) = &baseline.strata {
            let known = self
                .inputs
                .iter()
                .position(|input| input.name == strata.name);
            let input = known.unwrap_or(self.inputs.len());
            self.inputs.extend(known.is_none().then(|| strata.clone()));
            let term = |level: usize| Term {
                coefficient: hazard(0) - hazard(level),
                factors: vec![Factor::Level { input, level }],
            };
            cutoff.terms.extend((1..baseline.curves.len()).map(term));
        }
        self.output = Output::Binary {
            labels: [Label::Integer(0), Label::Integer(1)],
            cutoff,
            log_odds: false,
            low_is_positive: false,
            is_case_assumed: false,
            rule_out: None,
            calibration: Some(Calibration {
                intercept: hazard(0),
                slope: 1.0,
                link: Link::LogHazard,
            }),
            prevalence: None,
            population: None,
            min_specificity: None,
        };
        self.horizon = Some(horizon);
        self.checked()
    }
}
