//! How many cases, or controls, it takes to validate a locked rule.

use serde::Deserialize;

use super::interval::proportion;
use crate::error::{Result, require, require_share};
use crate::numeric::distribution::{binomial_tail, first_past};

/// No study is larger.
const MOST_ROWS: u64 = 10_000_000;

/// The power must hold over this many teeth of its saw, or at most that many further rows.
const TEETH: u64 = 3;
const LONGEST_STRETCH: u64 = 3000;

/// What a study is to show of a sensitivity or a specificity, by its exact interval.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Aim {
    /// Both limits lie within this much of the expected value.
    Margin(f64),
    /// The lower limit is above a floor.
    Above {
        /// The floor.
        floor: f64,
        /// The chance that it is, if the expected value is the true one.
        power: f64,
    },
}

impl Aim {
    /// The cases, for an `expected` sensitivity; or the controls, for a specificity.
    pub fn rows(self, expected: f64, level: f64) -> Result<u64> {
        require_share("the expected sensitivity or specificity", expected)?;
        require_share("level", level)?;
        let rows = match self {
            Self::Margin(margin) => {
                require_share("margin", margin)?;
                first_past(1, MOST_ROWS, |rows| {
                    proportion(expected * rows, (1.0 - expected) * rows, level).is_some_and(
                        |[_, lower, upper]| (expected - lower).max(upper - expected) <= margin,
                    )
                })
            }
            Self::Above { floor, power } => {
                require_share("power", power)?;
                require(
                    floor > 0.0 && floor < expected,
                    "a floor",
                    "above 0 and under the expected value",
                    floor,
                )?;
                rows_for_power(expected, floor, power, (1.0 - level) / 2.0)
            }
        };
        require(
            rows < MOST_ROWS,
            "the margin or the floor",
            "one that ten million rows can meet",
            format_args!("this close"),
        )?;
        Ok(rows)
    }
}

/// Power rises and falls as each further miss is allowed, so this is the size from which it stays high enough.
fn rows_for_power(expected: f64, floor: f64, power: f64, tail: f64) -> u64 {
    let has_power = |rows: u64| {
        let trials = rows as f64;
        let needed = first_past(1, rows + 1, |hits| {
            binomial_tail(hits, trials, floor) <= tail
        });
        needed <= rows && binomial_tail(needed as f64, trials, expected) >= power
    };
    let tooth = floor.min(1.0 - floor).recip().ceil() as u64;
    let stretch = (TEETH * tooth).min(LONGEST_STRETCH);
    first_past(1, MOST_ROWS, |rows| {
        (rows as u64..=rows as u64 + stretch).all(has_power)
    })
}
