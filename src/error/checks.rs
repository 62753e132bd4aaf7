//! Checks of settings and values.

use std::fmt;

use super::kinds::{Error, Result};

/// The square of a larger value could overflow.
pub(crate) const LARGEST_VALUE: f64 = 1e150;

pub(crate) fn require_horizon(horizon: f64) -> Result<()> {
    let is_valid = horizon > 0.0 && horizon.is_finite();
    require(is_valid, "horizon", "a time above 0", horizon)
}

/// Refuses a setting unless `holds`. State the valid range, so that NaN fails too.
pub(crate) fn require(
    holds: bool,
    name: &'static str,
    allowed: &'static str,
    found: impl fmt::Debug,
) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::Setting {
            name,
            allowed,
            found: format!("{found:?}"),
        })
    }
}

pub(crate) fn require_length(name: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found {
        Ok(())
    } else {
        Err(Error::Length {
            name,
            expected,
            found,
        })
    }
}

pub(crate) fn require_share(name: &'static str, value: f64) -> Result<()> {
    require(value > 0.0 && value < 1.0, name, "between 0 and 1", value)
}

pub(crate) fn require_non_negative(name: &'static str, value: f64) -> Result<()> {
    require(
        (0.0..f64::INFINITY).contains(&value),
        name,
        "finite and at least 0",
        value,
    )
}

/// Refuses NaN, infinities and numbers whose squares overflow.
pub(crate) fn require_finite(column: &str, values: &[f64]) -> Result<()> {
    let Some(row) = values
        .iter()
        .position(|v| v.is_nan() || v.abs() > LARGEST_VALUE)
    else {
        return Ok(());
    };
    let column = column.to_owned();
    let value = values[row];
    Err(if value.is_nan() {
        Error::Missing {
            column,
            count: values.iter().filter(|v| v.is_nan()).count(),
            row,
        }
    } else {
        Error::Value {
            column,
            row,
            value,
            remedy: "Replace infinite or huge values, or drop those rows",
        }
    })
}
