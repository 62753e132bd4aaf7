//! Floors on specificity and sensitivity, and the rank among held-out scores that holds one.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, require, require_share};
use crate::numeric::distribution::{binomial_tail, first_past};

/// Keeps a product such as 10 × 0.9, which no float holds, on its own whole number.
const ROUNDING: f64 = 1e-9;

/// What a binary rule must reach on new rows. Its cut-off then comes from the folds' held-out scores.
///
/// With both floors, rows between the two cut-offs are in a grey zone.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Floors {
    /// The least share of controls that are not called.
    pub min_specificity: Option<f64>,
    /// The least share of cases that are called, or with both floors that are not ruled out.
    pub min_sensitivity: Option<f64>,
    /// The chance that each floor holds. Without it, they hold on average.
    pub confidence: Option<f64>,
}

impl Floors {
    /// Whether there is either floor.
    pub fn is_set(&self) -> bool {
        self.min_specificity.is_some() || self.min_sensitivity.is_some()
    }

    pub(super) fn check(&self) -> Result<()> {
        for (name, share) in [
            ("min_specificity", self.min_specificity),
            ("min_sensitivity", self.min_sensitivity),
            ("confidence", self.confidence),
        ] {
            share.map_or(Ok(()), |share| require_share(name, share))?;
        }
        let has_purpose = self.is_set() || self.confidence.is_none();
        require(
            has_purpose,
            "confidence",
            "given with min_specificity or min_sensitivity",
            format_args!("alone"),
        )
    }

    /// The share of a class's held-out scores that must be called rightly, if it has a floor.
    /// They come from this many independent `units` (Tong, Feng and Li 2018).
    pub(crate) fn share_needed(&self, is_case: bool, units: f64) -> Result<Option<f64>> {
        let (name, floor, class) = if is_case {
            ("min_sensitivity", self.min_sensitivity, "cases")
        } else {
            ("min_specificity", self.min_specificity, "controls")
        };
        let Some(floor) = floor else {
            return Ok(None);
        };
        let units = (units + ROUNDING).floor();
        let (rank, needed) = match self.confidence {
            None => (
                ((units + 1.0) * floor - ROUNDING).ceil(),
                floor / (1.0 - floor),
            ),
            Some(confidence) => {
                let is_sure = |rank: f64| binomial_tail(rank, units, floor) <= 1.0 - confidence;
                (
                    first_past(1, units as u64 + 1, is_sure) as f64,
                    (1.0 - confidence).ln() / floor.ln(),
                )
            }
        };
        if rank > units || units == 0.0 {
            return Err(Error::TooFewForFloor {
                name,
                floor,
                confidence: self.confidence,
                class,
                needed: (needed - ROUNDING).ceil() as usize,
                found: units as usize,
            });
        }
        Ok(Some(rank / units))
    }
}
