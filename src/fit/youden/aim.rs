//! A search that aims at a floor on specificity or sensitivity.
//!
//! The index forgives a row that lies far on the wrong side, and it is just those rows that set the
//! cut-off under a floor. So markers are then chosen by the logistic loss, with that class weighted up.

use crate::fit::subset::Ridge;
use crate::tuning::Floors;

/// The floored class is weighted by this power of the floor's odds. The odds themselves would leave
/// the fit to its few worst rows.
const ODDS_POWER: f64 = 0.6;
/// The ridges, in the subset search's units times the share of rows that may be called wrongly, since
/// the loss is all but flat elsewhere. Set on the tables of `benches/floors.py`.
const HEAVY_RIDGE: f64 = 2.5;
const LIGHT_RIDGE: f64 = 0.4;

/// One floor. With both, no one part of the curve matters most, and the search is the usual one.
#[derive(Clone, Copy)]
pub(super) struct Aim {
    floor: f64,
    is_on_cases: bool,
}

impl Aim {
    pub fn of(floors: &Floors) -> Option<Self> {
        let (floor, is_on_cases) = match (floors.min_specificity, floors.min_sensitivity) {
            (Some(floor), None) => (floor, false),
            (None, Some(floor)) => (floor, true),
            _ => return None,
        };
        Some(Self { floor, is_on_cases })
    }

    /// The share of the weight that goes to a class.
    pub fn share(self, is_case: bool) -> f64 {
        let tilt = (self.floor / (1.0 - self.floor)).powf(ODDS_POWER);
        if is_case == self.is_on_cases {
            tilt / (1.0 + tilt)
        } else {
            1.0 / (1.0 + tilt)
        }
    }

    pub fn ridge(self, ridge: Ridge) -> f64 {
        let usual = if ridge == Ridge::Heavy {
            HEAVY_RIDGE
        } else {
            LIGHT_RIDGE
        };
        usual * (1.0 - self.floor)
    }
}
