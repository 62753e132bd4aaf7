//! The scale on which a numeric column enters a model: as it is or as its logarithm, within limits.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::numeric::columns::clamp;
use crate::numeric::shape::{Extent, Shape};
use crate::numeric::special::ln;
use crate::numeric::vector::vectorised;

/// Whether a column enters as its logarithm.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transform {
    /// As it is.
    #[default]
    None,
    /// As its logarithm if it has no negative value, and that makes it less skewed.
    Auto,
    /// As its logarithm. A negative training value is refused, and a 0/1 column stays as it is.
    Log,
}

/// The transform of each numeric column.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Transforms {
    /// That of the markers. Covariates and modifiers stay as they are.
    pub markers: Transform,
    /// That of single columns of any role, by position.
    pub by_column: BTreeMap<usize, Transform>,
}

impl From<Transform> for Transforms {
    fn from(markers: Transform) -> Self {
        Self {
            markers,
            by_column: BTreeMap::new(),
        }
    }
}

/// A value is held between `floor` and `ceiling`, in its own units, and then perhaps logged.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scale {
    /// Always positive under a logarithm, so that a new zero or negative value is safe.
    pub floor: Option<f64>,
    /// Given only if the training rows had wild high values.
    pub ceiling: Option<f64>,
    /// Whether the natural logarithm is taken.
    pub log: bool,
}

/// A column of two values has the same skewness on any scale, and rounding must not log it.
const LEAST_SKEWNESS_GAIN: f64 = 1e-6;
/// Twice a normal law's kurtosis. Lighter tails are not searched for wild values, which takes a sort.
const HEAVY_KURTOSIS: f64 = 6.0;
/// The share of rows in each tail that lies outside the body of a column.
pub(super) const TAIL_SHARE: f64 = 0.05;
/// Values are wild only if they raise the variance this many times, and so dilute the marker's effect.
const WILD_VARIANCE_RATIO: f64 = 1.5;

impl Scale {
    /// Whether it changes no value.
    pub fn is_identity(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn is_valid(&self) -> bool {
        let are_finite = self
            .floor
            .into_iter()
            .chain(self.ceiling)
            .all(f64::is_finite);
        let are_ordered = self
            .floor
            .zip(self.ceiling)
            .is_none_or(|(floor, ceiling)| floor <= ceiling);
        let is_positive = self.floor.is_some_and(|floor| floor >= f64::MIN_POSITIVE);
        are_finite && are_ordered && (is_positive || !self.log)
    }

    /// Puts `values` on this scale. NaN stays NaN.
    pub(crate) fn apply(&self, values: &mut [f64]) {
        let floor = self.floor.unwrap_or(f64::NEG_INFINITY);
        let ceiling = self.ceiling.unwrap_or(f64::INFINITY);
        let is_logged = self.log;
        vectorised(
            #[inline(always)]
            move || {
                // On a copy, the compiler sees that no store changes the limits, and uses SIMD.
                let limits = [floor, ceiling];
                if is_logged {
                    for value in values.iter_mut() {
                        let logged = ln(clamp(*value, limits));
                        *value = if value.is_nan() { *value } else { logged };
                    }
                } else {
                    for value in values.iter_mut() {
                        let held = clamp(*value, limits);
                        *value = if value.is_nan() { *value } else { held };
                    }
                }
            },
        );
    }

    /// A column called `name` on this scale, as arithmetic that can be worked by hand.
    pub fn formula(&self, name: &str) -> String {
        let mut text = name.to_owned();
        if let Some(floor) = self.floor {
            text = format!("max({text}, {floor:?})");
        }
        if let Some(ceiling) = self.ceiling {
            text = format!("min({text}, {ceiling:?})");
        }
        if self.log {
            format!("log({text})")
        } else {
            text
        }
    }

    /// The scale that finite training `values`, of positive `weights` and this `extent`, call for.
    pub(super) fn learn(
        values: &[f64],
        weights: &[f64],
        extent: Extent,
        transform: Transform,
        winsorize: bool,
        scratch: &mut Vec<f64>,
    ) -> Self {
        let may_log = transform != Transform::None && extent.least >= 0.0;
        if extent.least == extent.greatest || !(may_log || winsorize) {
            return Self::default();
        }
        let shape = Shape::of(values, weights, extent.greatest - extent.least);
        let is_wanted = match transform {
            Transform::Log => values.iter().any(|&value| value != 0.0 && value != 1.0),
            // A logarithm only ever moves skewness to the left.
            _ => shape.skewness > 0.0,
        };
        if may_log && is_wanted {
            let floor = (extent.least_positive / 2.0).max(f64::MIN_POSITIVE);
            let logged = Self {
                floor: Some(floor),
                ceiling: None,
                log: true,
            };
            scratch.clear();
            scratch.extend_from_slice(values);
            logged.apply(scratch);
            let log_shape = Shape::of(scratch, weights, extent.greatest.ln() - floor.ln());
            if transform == Transform::Log
                || log_shape.skewness.abs() < shape.skewness - LEAST_SKEWNESS_GAIN
            {
                return if winsorize {
                    logged.without_wild_values(scratch, weights, log_shape)
                } else {
                    logged
                };
            }
        }
        if winsorize {
            Self::default().without_wild_values(values, weights, shape)
        } else {
            Self::default()
        }
    }

    /// This scale with limits on any wild ones among `values`, which are on it already.
    ///
    /// A limit lies a whole body's width past the body, so that a value held there is still extreme.
    fn without_wild_values(self, values: &[f64], weights: &[f64], shape: Shape) -> Self {
        let tail = ((TAIL_SHARE * values.len() as f64) as usize).max(1);
        if shape.kurtosis <= HEAVY_KURTOSIS {
            return self;
        }
        let mut held = values.to_vec();
        let low = *held.select_nth_unstable_by(tail, f64::total_cmp).1;
        let high = *held
            .select_nth_unstable_by(values.len() - 1 - tail, f64::total_cmp)
            .1;
        // A rare 0/1 marker, or one that is nearly always at its limit, has no body to judge by.
        if high <= low {
            return self;
        }
        let width = high - low;
        let floor = Some(low - width).filter(|&floor| values.iter().any(|&value| value < floor));
        let ceiling =
            Some(high + width).filter(|&ceiling| values.iter().any(|&value| value > ceiling));
        held.copy_from_slice(values);
        Self {
            floor,
            ceiling,
            log: false,
        }
        .apply(&mut held);
        if shape.sd < WILD_VARIANCE_RATIO.sqrt() * Shape::of(&held, weights, width).sd {
            return self;
        }
        let in_units = |limit: f64| if self.log { limit.exp() } else { limit };
        Self {
            floor: floor.map(in_units).or(self.floor),
            ceiling: ceiling.map(in_units),
            log: self.log,
        }
    }
}
