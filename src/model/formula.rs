use serde::{Deserialize, Serialize};

use super::{Input, Spline};

/// An intercept plus a sum of terms, in the data's own units.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Formula {
    /// Infinite only in a cut-off that calls every row, or none.
    #[serde(with = "extended")]
    pub intercept: f64,
    /// The terms.
    pub terms: Vec<Term>,
}

/// A coefficient times a product of factors.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Term {
    /// The coefficient.
    pub coefficient: f64,
    /// One for a main effect, and two for an interaction.
    pub factors: Vec<Factor>,
}

/// A function of one input, which is given by its position in the model's inputs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind", deny_unknown_fields)]
pub enum Factor {
    /// The number itself, on its input's scale.
    Value {
        /// The input.
        input: usize,
    },
    /// One at a level, and zero at the others.
    Level {
        /// The input.
        input: usize,
        /// A position in the input's levels.
        level: usize,
    },
    /// A number for each level.
    Effects {
        /// The input.
        input: usize,
        /// In the order of the input's levels.
        values: Vec<f64>,
    },
    /// A smooth curve.
    Curve {
        /// The input.
        input: usize,
        /// The curve.
        spline: Spline,
    },
}

impl Term {
    /// An input itself.
    pub(crate) fn of_input(input: usize) -> Self {
        Self {
            coefficient: 1.0,
            factors: vec![Factor::Value { input }],
        }
    }
}

impl Factor {
    /// The position of its input.
    pub fn input(&self) -> usize {
        let (Self::Value { input }
        | Self::Level { input, .. }
        | Self::Effects { input, .. }
        | Self::Curve { input, .. }) = self;
        *input
    }

    pub(crate) fn input_mut(&mut self) -> &mut usize {
        let (Self::Value { input }
        | Self::Level { input, .. }
        | Self::Effects { input, .. }
        | Self::Curve { input, .. }) = self;
        input
    }

    /// Its value at a number, or at the position of a level. NaN stays NaN.
    pub(crate) fn at(&self, x: f64) -> f64 {
        match self {
            Self::Value { .. } => x,
            _ if x.is_nan() => x,
            Self::Level { level, .. } => f64::from(x == *level as f64),
            Self::Effects { values, .. } => values[x as usize],
            Self::Curve { spline, .. } => spline.at(x),
        }
    }

    fn suits(&self, inputs: &[Input]) -> bool {
        match (
            self,
            inputs.get(self.input()).map(|input| input.levels.as_ref()),
        ) {
            (Self::Value { .. }, Some(None)) => true,
            (Self::Curve { spline, .. }, Some(None)) => spline.is_valid(),
            (Self::Level { level, .. }, Some(Some(levels))) => *level < levels.len(),
            (Self::Effects { values, .. }, Some(Some(levels))) => {
                values.len() == levels.len() && values.iter().all(|v| v.is_finite())
            }
            _ => false,
        }
    }
}

impl Formula {
    pub(crate) fn constant(intercept: f64) -> Self {
        Self {
            intercept,
            terms: Vec::new(),
        }
    }

    pub(super) fn suits(&self, inputs: &[Input]) -> bool {
        let suits = |term: &Term| {
            term.coefficient.is_finite()
                && (1..=2).contains(&term.factors.len())
                && term.factors.iter().all(|factor| factor.suits(inputs))
        };
        !self.intercept.is_nan() && self.terms.iter().all(suits)
    }

    /// Its value on each row. `columns` has one for each of the model's inputs.
    pub(crate) fn evaluate(&self, columns: &[impl AsRef<[f64]>], rows: usize) -> Vec<f64> {
        let mut sums = vec![self.intercept; rows];
        for Term {
            coefficient,
            factors,
        } in &self.terms
        {
            if let [Factor::Value { input }] = factors[..] {
                crate::numeric::vector::add_scaled(
                    &mut sums,
                    *coefficient,
                    columns[input].as_ref(),
                );
                continue;
            }
            for (row, sum) in sums.iter_mut().enumerate() {
                *sum += factors.iter().fold(*coefficient, |product, factor| {
                    product * factor.at(columns[factor.input()].as_ref()[row])
                });
            }
        }
        sums
    }
}

/// JSON has no infinity, so one is written as the text `"inf"` or `"-inf"`.
mod extended {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        if value.is_finite() {
            serializer.serialize_f64(*value)
        } else {
            serializer.collect_str(value)
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        match value.as_str() {
            Some("inf") => Ok(f64::INFINITY),
            Some("-inf") => Ok(f64::NEG_INFINITY),
            _ => value
                .as_f64()
                .ok_or_else(|| D::Error::custom("an intercept is not a number")),
        }
    }
}
