//! What is predicted.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::MAX_LEVELS;
use crate::error::{Error, Result, require, require_finite, require_length};
use crate::numeric::vector::gather;

/// The name of a class, in the type that the data had.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Label {
    /// `true` or `false`.
    Flag(bool),
    /// A whole number.
    Integer(i64),
    /// Any other number.
    Number(f64),
    /// Text.
    Text(String),
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(f),
            Self::Integer(integer) => integer.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl From<&str> for Label {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// The outcome of each row.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// One or more numeric responses, each a vector over the rows.
    Numbers(Vec<Vec<f64>>),
    /// Classes. Of two, the second is the case.
    Classes {
        /// Each row's position in `labels`.
        codes: Vec<usize>,
        /// The classes.
        labels: Vec<Label>,
    },
    /// Right-censored times.
    Survival {
        /// The time of the event or of censoring.
        time: Vec<f64>,
        /// Whether the event was seen.
        event: Vec<bool>,
    },
}

impl Outcome {
    /// Cases and controls.
    pub fn binary(is_case: impl IntoIterator<Item = bool>) -> Self {
        let codes = is_case.into_iter().map(usize::from).collect();
        Self::Classes {
            codes,
            labels: vec![Label::Flag(false), Label::Flag(true)],
        }
    }

    /// One numeric response.
    pub fn numeric(values: impl IntoIterator<Item = f64>) -> Self {
        Self::Numbers(vec![values.into_iter().collect()])
    }

    pub(crate) fn check(&self, rows: usize) -> Result<()> {
        match self {
            Self::Numbers(responses) => {
                require(
                    !responses.is_empty(),
                    "the number of responses",
                    "at least 1",
                    0,
                )?;
                responses.iter().try_for_each(|values| {
                    require_length("the outcome", rows, values.len())?;
                    require_finite("outcome", values)
                })
            }
            Self::Classes { codes, labels } => {
                require_length("the outcome", rows, codes.len())?;
                require(
                    (2..=MAX_LEVELS).contains(&labels.len()),
                    "the number of classes",
                    "from 2 to 1000",
                    labels.len(),
                )?;
                let largest = codes.iter().copied().max().unwrap_or(0);
                require(
                    largest < labels.len(),
                    "a class code",
                    "a position in the labels",
                    largest,
                )
            }
            Self::Survival { time, event } => {
                require_length("the times", rows, time.len())?;
                require_length("the events", rows, event.len())?;
                require_finite("time", time)
            }
        }
    }

    pub(crate) fn rows(&self) -> usize {
        match self {
            Self::Numbers(responses) => responses.first().map_or(0, Vec::len),
            Self::Classes { codes, .. } => codes.len(),
            Self::Survival { time, .. } => time.len(),
        }
    }

    /// The outcome of these rows.
    pub(crate) fn take(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numbers(responses) => {
                Self::Numbers(responses.iter().map(|y| gather(y, rows)).collect())
            }
            Self::Classes { codes, labels } => Self::Classes {
                codes: gather(codes, rows),
                labels: labels.clone(),
            },
            Self::Survival { time, event } => Self::Survival {
                time: gather(time, rows),
                event: gather(event, rows),
            },
        }
    }

    /// Refuses weights under which a class, or every event, is absent.
    pub(crate) fn check_informative(&self, weights: &[f64]) -> Result<()> {
        let mut seen = vec![false; self.strata()];
        for (row, &weight) in weights.iter().enumerate() {
            seen[self.stratum(row)] |= weight > 0.0;
        }
        match (self, seen.iter().position(|seen| !seen)) {
            (Self::Classes { labels, .. }, Some(absent)) => {
                Err(Error::AbsentClass(labels[absent].to_string()))
            }
            (Self::Survival { .. }, _) if !seen[1] => Err(Error::NoEvents),
            (Self::Numbers(_), Some(_)) => Err(Error::NoWeight),
            _ => Ok(()),
        }
    }

    /// The number of kinds of row that folds keep in balance.
    pub(crate) fn strata(&self) -> usize {
        match self {
            Self::Numbers(_) => 1,
            Self::Classes { labels, .. } => labels.len(),
            Self::Survival { .. } => 2,
        }
    }

    pub(crate) fn stratum(&self, row: usize) -> usize {
        match self {
            Self::Numbers(_) => 0,
            Self::Classes { codes, .. } => codes[row],
            Self::Survival { event, .. } => usize::from(event[row]),
        }
    }

    pub(crate) fn is_binary(&self) -> bool {
        matches!(self, Self::Classes { labels, .. } if labels.len() == 2)
    }

    /// Which rows are cases, for a method that needs exactly two classes.
    pub(crate) fn cases(&self) -> Result<Vec<bool>> {
        match self {
            Self::Classes { codes, labels } if labels.len() == 2 => {
                Ok(codes.iter().map(|&code| code == 1).collect())
            }
            _ => Err(Error::OutcomeKind("an outcome with exactly two classes")),
        }
    }
}
