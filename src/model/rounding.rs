//! A model in as few digits as a person can work with.

use super::{Factor, Model, Output, Predictions, Unseen};
use crate::data::Table;
use crate::error::Result;
use crate::numeric::vector::mean_and_sd;

/// One digit can keep the calls of well separated rows, and still be another rule.
const LEAST_DIGITS: usize = 2;
/// So many give back any double.
const ALL_DIGITS: usize = 17;
/// Rounding may move a risk by this much, and a model's score, if it makes no call, by this share of its spread.
const TOLERANCE: f64 = 0.005;

impl Model {
    /// The same model in the fewest significant digits that keep every call on the rows of `table`.
    ///
    /// Risks, and the scores of a model that makes no call, move by no more than half a percent.
    pub fn rounded(&self, table: &Table) -> Result<Self> {
        let exact = self.predict_with(table, Unseen::Null)?;
        for digits in LEAST_DIGITS..ALL_DIGITS {
            // Rounding can put a floor at zero or past its ceiling.
            let Ok(rounded) = self.in_digits(digits).checked() else {
                continue;
            };
            if agree(&exact, &rounded.predict_with(table, Unseen::Null)?) {
                return Ok(rounded);
            }
        }
        Ok(self.clone())
    }

    fn in_digits(&self, digits: usize) -> Self {
        let round = |value: &mut f64| {
            *value = format!("{value:.*e}", digits - 1).parse().unwrap_or(*value);
        };
        let mut model = self.clone();
        for formula in model.formulas_mut() {
            round(&mut formula.intercept);
            for term in &mut formula.terms {
                // The coefficient of a curve is not shown.
                if let Factor::Value { .. } | Factor::Level { .. } = term.factors[0] {
                    round(&mut term.coefficient);
                }
            }
        }
        for input in model
            .inputs
            .iter_mut()
            .filter(|input| input.levels.is_none())
        {
            let numbers = [
                &mut input.fill,
                &mut input.scale.floor,
                &mut input.scale.ceiling,
            ];
            numbers.into_iter().flatten().for_each(round);
        }
        if let Output::Binary {
            rule_out,
            calibration,
            ..
        } = &mut model.output
        {
            rule_out.iter_mut().for_each(round);
            if let Some(calibration) = calibration {
                round(&mut calibration.intercept);
                round(&mut calibration.slope);
            }
        }
        model
    }
}

fn agree(exact: &Predictions, rounded: &Predictions) -> bool {
    let are_near = |exact: &[f64], rounded: &[f64], tolerance: f64| {
        exact
            .iter()
            .zip(rounded)
            .all(|(a, b)| a.is_nan() || (a - b).abs() <= tolerance)
    };
    if exact.classes.is_empty() {
        return exact
            .scores
            .iter()
            .zip(&rounded.scores)
            .all(|(exact, rounded)| {
                let known: Vec<f64> = exact
                    .iter()
                    .copied()
                    .filter(|score| !score.is_nan())
                    .collect();
                let (mean, sd) = mean_and_sd(&known, &vec![1.0; known.len()]);
                are_near(
                    exact,
                    rounded,
                    TOLERANCE * if sd > 0.0 { sd } else { mean.abs() },
                )
            });
    }
    let mut risks = exact.means.iter().zip(&rounded.means);
    exact.classes == rounded.classes
        && exact.zones == rounded.zones
        && risks.all(|(exact, rounded)| are_near(exact, rounded, TOLERANCE))
}
