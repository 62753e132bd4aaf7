//! Everything that a fit learns from.

use super::{FollowUp, Label, Outcome, Reading, Survival, Table};
use crate::error::{Error, Result, require_finite, require_length};
use crate::numeric::vector::gather;

/// A table with its outcome and, optionally, weights, groups and an offset.
#[derive(Debug, Clone)]
pub struct Dataset<'a> {
    pub(crate) table: Table<'a>,
    pub(crate) outcome: Outcome,
    pub(crate) follow_up: FollowUp,
    pub(crate) weights: Vec<f64>,
    pub(crate) groups: Option<Vec<usize>>,
    pub(crate) offsets: Vec<(String, Vec<f64>)>,
    pub(crate) impute: bool,
    /// The rules by which `table` has been read.
    pub(crate) reading: Reading,
    /// By column.
    pub(crate) trusted: Vec<bool>,
    pub(crate) may_have_codes: bool,
    pub(crate) is_case_assumed: bool,
    pub(crate) event: Option<Label>,
    pub(crate) fold_predictions: Vec<Vec<f64>>,
}

impl<'a> Dataset<'a> {
    /// Pairs a table with its outcome.
    pub fn new(table: Table<'a>, outcome: Outcome) -> Result<Self> {
        let rows = table.rows();
        let columns = table.columns();
        if rows < 2 || columns == 0 {
            return Err(Error::TooFewCells { rows, columns });
        }
        outcome.check(rows)?;
        Ok(Self {
            table,
            outcome,
            follow_up: FollowUp::default(),
            weights: vec![1.0; rows],
            groups: None,
            offsets: Vec::new(),
            impute: false,
            reading: Reading::default(),
            trusted: vec![false; columns],
            may_have_codes: true,
            is_case_assumed: false,
            event: None,
            fold_predictions: Vec::new(),
        })
    }

    /// Weights the rows. A row of weight zero takes no part.
    pub fn with_weights(mut self, weights: Vec<f64>) -> Result<Self> {
        require_length("row weights", self.rows(), weights.len())?;
        require_finite("row weights", &weights)?;
        if let Some(row) = weights.iter().position(|&w| w < 0.0) {
            let column = "row weights".to_owned();
            let remedy = "Weights cannot be negative";
            return Err(Error::Value {
                column,
                row,
                value: weights[row],
                remedy,
            });
        }
        if weights.iter().all(|&w| w == 0.0) {
            return Err(Error::NoWeight);
        }
        self.weights = weights;
        Ok(self)
    }

    /// Keeps rows with the same number, such as one patient's visits, in the same fold.
    pub fn with_groups(mut self, groups: Vec<usize>) -> Result<Self> {
        require_length("groups", self.rows(), groups.len())?;
        self.groups = Some(groups);
        Ok(self)
    }

    /// For survival: entry times, strata, or a horizon. A patient with several rows needs [`Dataset::with_groups`] too.
    ///
    /// A [`Youden`](crate::Youden) panel needs a horizon. With one, a Cox model gives a rule and an absolute risk.
    pub fn with_follow_up(self, follow_up: FollowUp) -> Result<Self> {
        if &follow_up != FollowUp::NONE {
            Survival::of(&self.outcome, &follow_up)?;
        }
        Ok(Self { follow_up, ..self })
    }

    /// Adds a known term to a GLM's linear predictor: call it once for each predictor.
    ///
    /// The fitted model then needs a column of this name.
    pub fn with_offset(mut self, name: impl Into<String>, offset: Vec<f64>) -> Result<Self> {
        let name = name.into();
        require_length("offset", self.rows(), offset.len())?;
        require_finite(&name, &offset)?;
        self.offsets.push((name, offset));
        Ok(self)
    }

    /// Reads the table's text and codes by these rules, which the fitted model then applies to new rows.
    pub fn with_reading(self, reading: Reading) -> Result<Self> {
        Ok(Self {
            table: reading.apply(self.table)?,
            reading,
            ..self
        })
    }

    /// Vouches for these columns. A fit otherwise refuses what looks like a code for a missing value
    /// and, in a table with names, a marker that repeats the outcome or numbers the rows.
    pub fn trusting(mut self, columns: impl IntoIterator<Item = usize>) -> Self {
        for column in columns {
            if let Some(is_trusted) = self.trusted.get_mut(column) {
                *is_trusted = true;
            }
        }
        self
    }

    /// Vouches that numbers such as −999 are measurements in every column, and not codes for a missing value.
    pub fn without_codes(mut self) -> Self {
        self.may_have_codes = false;
        self
    }

    /// Records that nobody said which of two classes is the case, so that results name the class that they are of.
    pub fn with_assumed_case(mut self) -> Self {
        self.is_case_assumed = true;
        self
    }

    /// Records which status meant an event, so that a saved model reads another cohort's in the same way.
    pub fn with_event_status(mut self, status: Label) -> Self {
        self.event = Some(status);
        self
    }

    /// Fills missing numbers with the median of the training rows, and missing categories with the
    /// commonest, anew in each fold.
    pub fn with_median_imputation(mut self) -> Self {
        self.impute = true;
        self
    }

    /// For columns that another fit predicts: their values on all rows when it is fitted without each
    /// fold, column after column. They are the score of an [`AdjustedCutoff`](crate::AdjustedCutoff),
    /// or the coded modifiers of a [`Pliable`](crate::Pliable) lasso, whose folds must then be given.
    pub fn with_fold_predictions(mut self, by_fold: Vec<Vec<f64>>) -> Result<Self> {
        for values in &by_fold {
            require_finite("prediction", values)?;
        }
        self.fold_predictions = by_fold;
        Ok(self)
    }

    /// Refuses fold predictions, if there are any, of another number of folds or columns.
    pub(crate) fn require_fold_predictions(&self, folds: usize, columns: usize) -> Result<()> {
        for values in &self.fold_predictions {
            require_length(
                "the list of fold predictions",
                folds,
                self.fold_predictions.len(),
            )?;
            require_length("a fold's predictions", columns * self.rows(), values.len())?;
        }
        Ok(())
    }

    /// These rows, as a dataset that is taken to have been checked: in a part, a good marker could
    /// look like a leak by chance.
    pub(crate) fn take(&self, rows: &[usize]) -> Result<Self> {
        Ok(Dataset {
            table: self.table.rows_at(rows)?,
            outcome: self.outcome.take(rows),
            follow_up: self.follow_up.take(rows),
            weights: gather(&self.weights, rows),
            groups: self.groups.as_ref().map(|groups| gather(groups, rows)),
            offsets: self
                .offsets
                .iter()
                .map(|(name, values)| (name.clone(), gather(values, rows)))
                .collect(),
            impute: self.impute,
            reading: self.reading.clone(),
            trusted: vec![true; self.table.columns()],
            may_have_codes: false,
            is_case_assumed: self.is_case_assumed,
            event: self.event.clone(),
            fold_predictions: Vec::new(),
        })
    }

    /// The same table with another outcome and weights.
    pub(crate) fn with_outcome(&self, outcome: Outcome, weights: Vec<f64>) -> Dataset<'_> {
        Dataset {
            table: self.table.clone(),
            outcome,
            follow_up: FollowUp::default(),
            weights,
            groups: self.groups.clone(),
            offsets: self.offsets.clone(),
            reading: self.reading.clone(),
            trusted: self.trusted.clone(),
            event: self.event.clone(),
            fold_predictions: Vec::new(),
            ..*self
        }
    }

    /// The same table, each row of which has the outcome, weight, follow-up and offsets of the row in `order`.
    pub(crate) fn with_outcomes_of(&self, order: &[usize]) -> Dataset<'_> {
        let moved = |(name, values): &(String, Vec<f64>)| (name.clone(), gather(values, order));
        Dataset {
            follow_up: self.follow_up.take(order),
            offsets: self.offsets.iter().map(moved).collect(),
            ..self.with_outcome(self.outcome.take(order), gather(&self.weights, order))
        }
    }

    /// The rows of positive weight.
    pub(crate) fn used_rows(&self) -> Vec<usize> {
        (0..self.rows())
            .filter(|&row| self.weights[row] > 0.0)
            .collect()
    }

    pub(crate) fn rows(&self) -> usize {
        self.table.rows()
    }
}
