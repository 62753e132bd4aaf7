use std::borrow::Cow;

use super::{Input, Model, Output};
use crate::data::Table;
use crate::error::{Error, Result};
use crate::loss::Family;

/// A model's results for some rows. A row that lacks an input gets NaN, and no class.
#[derive(Debug, Clone, Default)]
pub struct Predictions {
    /// Each linear predictor.
    pub scores: Vec<Vec<f64>>,
    /// The probability of a case or of each class, each mean response, or the relative hazard.
    /// Empty for a rule that gives no probability.
    pub means: Vec<Vec<f64>>,
    /// Each row's cut-off, for a binary rule.
    pub cutoffs: Vec<f64>,
    /// The position of each row's class among the labels, for a classifier.
    pub classes: Vec<Option<usize>>,
}

impl Input {
    /// This input's column of `table`, filled, with any levels matched by label.
    fn read<'t>(&self, table: &'t Table, position: usize) -> Result<Cow<'t, [f64]>> {
        let values = table.column(position);
        match (&self.levels, table.levels(position)) {
            (None, None) => {
                if let Some(row) = values.iter().position(|v| v.is_infinite()) {
                    return Err(Error::Value {
                        column: self.name.clone(),
                        row,
                        value: values[row],
                        remedy: "Replace infinite values",
                    });
                }
                Ok(match self.fill {
                    Some(fill) => values.iter().map(|&v| if v.is_nan() { fill } else { v }).collect(),
                    None => values.into(),
                })
            }
            (Some(known), Some(found)) => {
                let places: Vec<Option<usize>> =
                    found.iter().map(|level| known.iter().position(|own| own == level)).collect();
                let code = |(row, &v): (usize, &f64)| match places.get(v as usize).filter(|_| !v.is_nan()) {
                    None => Ok(f64::NAN),
                    Some(Some(place)) => Ok(*place as f64),
                    Some(None) => {
                        Err(Error::UnseenLevel { column: self.name.clone(), level: found[v as usize].clone(), row })
                    }
                };
                values.iter().enumerate().map(code).collect()
            }
            (known, _) => {
                let kind = if known.is_some() { "categorical" } else { "numeric" };
                Err(Error::Unsupported(format!("column '{}' was {kind} in the fit, and must be so here", self.name)))
            }
        }
    }
}

impl Model {
    fn read<'t>(&self, table: &'t Table) -> Result<Vec<Cow<'t, [f64]>>> {
        let positions = table.positions(self.inputs.iter().map(|input| input.name.as_str()))?;
        self.inputs.iter().zip(positions).map(|(input, position)| input.read(table, position)).collect()
    }

    /// Scores the rows of `table`. Columns are matched by name, and others are ignored.
    pub fn predict(&self, table: &Table) -> Result<Predictions> {
        let (columns, rows) = (self.read(table)?, table.rows());
        let scores: Vec<Vec<f64>> = self.predictors.iter().map(|formula| formula.evaluate(&columns, rows)).collect();
        let means = |family: Family| {
            let means = family.means(&scores.concat(), rows);
            (0..scores.len()).map(|run| means[run * rows..][..rows].to_vec()).collect()
        };
        let mut out = Predictions::default();
        match &self.output {
            Output::Binary { cutoff, log_odds, .. } => {
                out.cutoffs = cutoff.evaluate(&columns, rows);
                let call =
                    |(score, cutoff): (&f64, &f64)| score.partial_cmp(cutoff).map(|order| usize::from(order.is_ge()));
                out.classes = scores[0].iter().zip(&out.cutoffs).map(call).collect();
                out.means = if *log_odds { means(Family::Binomial) } else { Vec::new() };
            }
            Output::Classes { .. } => {
                let likeliest =
                    |row: usize| (0..scores.len()).rev().max_by(|&a, &b| scores[a][row].total_cmp(&scores[b][row]));
                out.classes = (0..rows)
                    .map(|row| likeliest(row).filter(|_| scores.iter().all(|run| !run[row].is_nan())))
                    .collect();
                out.means = means(Family::Multinomial);
            }
            Output::Numbers { log: false } => out.means = scores.clone(),
            Output::Numbers { log: true } | Output::Risk { .. } => out.means = means(Family::Poisson),
        }
        Ok(Predictions { scores, ..out })
    }

    /// The value of each term of the first predictor on each row.
    pub fn contributions(&self, table: &Table) -> Result<Vec<Vec<f64>>> {
        let columns = self.read(table)?;
        let alone = |term: &super::Term| {
            super::Formula { intercept: 0.0, terms: vec![term.clone()] }.evaluate(&columns, table.rows())
        };
        Ok(self.predictors[0].terms.iter().map(alone).collect())
    }

    /// For each of `times`, each row's probability of surviving past it, by Breslow's baseline.
    pub fn survival(&self, table: &Table, times: &[f64]) -> Result<Vec<Vec<f64>>> {
        let Output::Risk { baseline } = &self.output else {
            return Err(Error::Unsupported("only a Cox model has survival curves".to_owned()));
        };
        crate::error::require_finite("times", times)?;
        let scores = self.predict(table)?.scores.swap_remove(0);
        let at = |time: &f64| {
            let hazard = baseline[..baseline.partition_point(|step| step.0 <= *time)]
                .last()
                .map_or(f64::NEG_INFINITY, |step| step.1);
            scores.iter().map(|score| (-(hazard + score).exp()).exp()).collect()
        };
        Ok(times.iter().map(at).collect())
    }
}
