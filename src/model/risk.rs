//! A binary rule's risks and zones.

use serde::{Deserialize, Serialize};

/// The risk of a case is `link` of `intercept + slope · margin`.
///
/// The margin is the score, less the covariates' terms of the cut-off unless the score is a log-odds itself.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    /// At a margin of zero.
    pub intercept: f64,
    /// Zero if the score did not rise in held-out cases.
    pub slope: f64,
    /// What they are on the scale of.
    pub link: Link,
}

/// The scale on which a risk is linear.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// `1 / (1 + exp(−x))`.
    LogOdds,
    /// `1 − exp(−exp(x))`, as in Cox's model.
    LogHazard,
}

impl Calibration {
    /// That of a score that is a log-odds.
    pub(super) const IDENTITY: Self = Self {
        intercept: 0.0,
        slope: 1.0,
        link: Link::LogOdds,
    };

    pub(super) fn risk(self, margin: f64) -> f64 {
        let linear = self.intercept + self.slope * margin;
        match self.link {
            Link::LogOdds => 1.0 / (1.0 + (-linear).exp()),
            Link::LogHazard => -(-linear.exp()).exp_m1(),
        }
    }
}

/// Where a row falls under a rule with two cut-offs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Zone {
    /// Short of the cut-off that holds the floor on sensitivity.
    RuleOut,
    /// Between the two.
    Grey,
    /// At or past the cut-off that holds the floor on specificity. Only these rows are called cases.
    RuleIn,
}
