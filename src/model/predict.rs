use std::borrow::Cow;
use std::cmp::Ordering;

use super::input::Cells;
use super::{Formula, Model, Output, Term, Unseen, Zone};
use crate::data::{Role, Table, refuse_codes_from};
use crate::error::{Error, Result};
use crate::loss::Family;
use crate::numeric::vector::add_scaled;

/// A model's results for some rows. A row gets NaN, and no class, if it lacks an input that is
/// not imputed, or over half of the markers.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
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
    /// Each row's zone, for a rule with two cut-offs.
    pub zones: Vec<Option<Zone>>,
    /// How many of each row's inputs were imputed, for a model that imputes.
    pub imputed: Option<Vec<usize>>,
}

/// A model's inputs on some rows, as its formulas take them.
struct Prepared<'t> {
    columns: Vec<Cow<'t, [f64]>>,
    imputed: Option<Vec<usize>>,
    /// The rows that lack over half of the markers, in a model that limits imputation.
    unmeasured_rows: Vec<usize>,
}

impl Prepared<'_> {
    fn evaluate(&self, formula: &Formula, rows: usize) -> Vec<f64> {
        let mut values = formula.evaluate(&self.columns, rows);
        self.unmeasured_rows
            .iter()
            .for_each(|&row| values[row] = f64::NAN);
        values
    }
}

impl Model {
    /// Where each input is in `table`.
    pub(super) fn positions(&self, table: &Table) -> Result<Vec<usize>> {
        if !table.has_names() {
            self.require_width(table.columns())?;
        }
        table.positions(self.inputs.iter().map(|input| input.name.as_str()))
    }

    fn prepare<'t>(&self, table: &'t Table, unseen: Unseen) -> Result<Prepared<'t>> {
        let positions = self.positions(table)?;
        let counted_rows = if self.limits_imputation {
            table.rows()
        } else {
            0
        };
        let mut imputed = vec![0; counted_rows];
        let mut missing_markers = vec![0; counted_rows];
        let mut columns = Vec::new();
        for (input, position) in self.inputs.iter().zip(positions) {
            let Cells {
                values,
                unseen_rows,
            } = input.read(table, position, unseen)?;
            for row in (0..counted_rows).filter(|&row| values[row].is_nan()) {
                imputed[row] += usize::from(input.fill.is_some());
                missing_markers[row] += usize::from(input.role == Role::Marker);
            }
            let mut values = input.prepare(values);
            unseen_rows
                .into_iter()
                .for_each(|row| values.to_mut()[row] = f64::NAN);
            columns.push(values);
        }
        let markers = self
            .inputs
            .iter()
            .filter(|input| input.role == Role::Marker)
            .count();
        let unmeasured_rows = (0..counted_rows)
            .filter(|&row| 2 * missing_markers[row] > markers)
            .collect();
        Ok(Prepared {
            columns,
            imputed: self.limits_imputation.then_some(imputed),
            unmeasured_rows,
        })
    }

    /// Each input on the rows of `table`, after its steps: what the formulas multiply. A level is its position.
    pub fn transform(&self, table: &Table) -> Result<Vec<Vec<f64>>> {
        Ok(self
            .prepare(table, Unseen::Error)?
            .columns
            .into_iter()
            .map(Cow::into_owned)
            .collect())
    }

    /// Refuses a classic code for a missing value, such as −999, that lies far outside an input's training values.
    pub fn refuse_codes(&self, table: &Table) -> Result<()> {
        for (input, position) in self.inputs.iter().zip(self.positions(table)?) {
            if table.levels(position).is_none() {
                let values = input.reading.numbers(table, position)?;
                refuse_codes_from(&input.nearest_codes, &input.name, &values)?;
            }
        }
        Ok(())
    }

    /// Scores the rows of `table`, after [`Model::refuse_codes`]. Columns are matched by name, and others are ignored.
    pub fn predict(&self, table: &Table) -> Result<Predictions> {
        self.refuse_codes(table)?;
        self.predict_with(table, Unseen::Error)
    }

    /// As [`Model::predict`], with a choice of what a new level gives, and with every number taken as a measurement.
    pub fn predict_with(&self, table: &Table, unseen: Unseen) -> Result<Predictions> {
        let prepared = self.prepare(table, unseen)?;
        let rows = table.rows();
        let scores: Vec<Vec<f64>> = self
            .predictors
            .iter()
            .map(|formula| prepared.evaluate(formula, rows))
            .collect();
        let means = |family: Family| {
            let means = family.means(&scores.concat(), rows);
            (0..scores.len())
                .map(|run| means[run * rows..][..rows].to_vec())
                .collect()
        };
        let mut out = Predictions::default();
        match &self.output {
            Output::Binary { .. } => out = self.calls(&scores[0], &prepared),
            Output::Classes { .. } => {
                let likeliest = |row: usize| {
                    (0..scores.len())
                        .rev()
                        .max_by(|&a, &b| scores[a][row].total_cmp(&scores[b][row]))
                };
                out.classes = (0..rows)
                    .map(|row| {
                        likeliest(row).filter(|_| scores.iter().all(|run| !run[row].is_nan()))
                    })
                    .collect();
                out.means = means(Family::Multinomial);
            }
            Output::Numbers { log: false } => out.means = scores.clone(),
            Output::Numbers { log: true } | Output::Risk { .. } => {
                out.means = means(Family::Poisson)
            }
        }
        Ok(Predictions {
            scores,
            imputed: prepared.imputed,
            ..out
        })
    }

    /// All that a binary rule makes of its scores.
    fn calls(&self, scores: &[f64], prepared: &Prepared) -> Predictions {
        let mut out = Predictions::default();
        let Output::Binary {
            cutoff,
            log_odds,
            low_is_positive,
            rule_out,
            ..
        } = &self.output
        else {
            return out;
        };
        let cutoffs_at = |intercept: f64| {
            let formula = Formula {
                intercept,
                terms: cutoff.terms.clone(),
            };
            formula.evaluate(&prepared.columns, scores.len())
        };
        let is_past = if *low_is_positive {
            Ordering::is_le
        } else {
            Ordering::is_ge
        };
        let reaches = |(score, cutoff): (&f64, &f64)| score.partial_cmp(cutoff).map(is_past);
        out.cutoffs = cutoffs_at(cutoff.intercept);
        let calls = || scores.iter().zip(&out.cutoffs).map(reaches);
        out.classes = calls().map(|call| call.map(usize::from)).collect();
        if let Some(rule_out) = *rule_out {
            let zone = |(is_in, is_not_out): (Option<bool>, Option<bool>)| {
                Some(match (is_in?, is_not_out?) {
                    (true, _) => Zone::RuleIn,
                    (false, true) => Zone::Grey,
                    (false, false) => Zone::RuleOut,
                })
            };
            let lower = cutoffs_at(rule_out);
            out.zones = calls()
                .zip(scores.iter().zip(&lower).map(reaches))
                .map(zone)
                .collect();
        }
        if let Some(calibration) = self.output.calibration() {
            let mut margins = scores.to_vec();
            if !log_odds && !cutoff.terms.is_empty() {
                add_scaled(&mut margins, -1.0, &cutoffs_at(0.0));
            }
            out.means = vec![
                margins
                    .into_iter()
                    .map(|margin| calibration.risk(margin))
                    .collect(),
            ];
        }
        out
    }

    /// The value of each term of the first predictor on each row.
    pub fn contributions(&self, table: &Table) -> Result<Vec<Vec<f64>>> {
        let prepared = self.prepare(table, Unseen::Error)?;
        let alone = |term: &Term| {
            prepared.evaluate(
                &Formula {
                    intercept: 0.0,
                    terms: vec![term.clone()],
                },
                table.rows(),
            )
        };
        Ok(self.predictors[0].terms.iter().map(alone).collect())
    }

    /// For each of `times`, each row's probability of surviving past it, by Breslow's baseline.
    ///
    /// A stratified model reads its column of strata too.
    pub fn survival(&self, table: &Table, times: &[f64]) -> Result<Vec<Vec<f64>>> {
        let baseline = match (&self.baseline, &self.output) {
            (Some(baseline), _) => baseline,
            (None, Output::Risk {}) => return Err(Error::NoBaseline),
            (None, _) => return Err(Error::NoSurvivalCurves),
        };
        crate::error::require_finite("times", times)?;
        let scores = self.predict(table)?.scores.swap_remove(0);
        let strata = match &baseline.strata {
            Some(input) => {
                input
                    .read(
                        table,
                        table.positions([input.name.as_str()])?[0],
                        Unseen::Error,
                    )?
                    .values
            }
            None => vec![0.0; scores.len()].into(),
        };
        let at = |&time: &f64| {
            let hazards: Vec<f64> = (0..baseline.curves.len())
                .map(|own| baseline.log_hazard(own, time))
                .collect();
            let survival = |(score, stratum): (&f64, &f64)| {
                if stratum.is_nan() {
                    f64::NAN
                } else {
                    (-(hazards[*stratum as usize] + score).exp()).exp()
                }
            };
            scores.iter().zip(strata.iter()).map(survival).collect()
        };
        Ok(times.iter().map(at).collect())
    }
}
