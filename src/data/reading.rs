//! What laboratories write in place of a measurement: results past a limit, and codes for missing.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Table;
use super::matrix::require_cells;
use crate::error::{Error, Result, TextFault, require};

/// The rules for cells that are not plain measurements. By default there are none, and text is refused.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reading {
    /// The share of its limit, from 0 to 1, that stands for a result such as `<0.05`.
    pub below_limit: Option<f64>,
    /// The multiple of its limit, at least 1, that stands for a result such as `>1200`.
    pub above_limit: Option<f64>,
    /// Numbers that mean missing, such as −999.
    pub missing_numbers: Vec<f64>,
    /// Words that mean missing, in any letter case.
    pub missing_words: Vec<String>,
}

impl Reading {
    pub(crate) fn check(&self) -> Result<()> {
        if let Some(share) = self.below_limit {
            require(
                (0.0..=1.0).contains(&share),
                "below_limit",
                "a share of the limit from 0 to 1",
                share,
            )?;
        }
        if let Some(multiple) = self.above_limit {
            let is_valid = (1.0..f64::INFINITY).contains(&multiple);
            require(
                is_valid,
                "above_limit",
                "a multiple of the limit of at least 1",
                multiple,
            )?;
        }
        let are_finite = self.missing_numbers.iter().all(|code| code.is_finite());
        require(
            are_finite,
            "the codes for missing",
            "words or finite numbers",
            &self.missing_numbers,
        )
    }

    /// Whether a cell of text, or a level of a category, is blank or one of the codes.
    pub fn means_missing(&self, text: &str) -> bool {
        let text = text.trim();
        let is_code = text
            .parse()
            .is_ok_and(|number| self.missing_numbers.contains(&number));
        let is_word = self
            .missing_words
            .iter()
            .any(|word| word.trim().to_lowercase() == text.to_lowercase());
        text.is_empty() || is_code || is_word
    }

    /// The number that a cell of text stands for; NaN if it is missing.
    fn number(&self, text: &str) -> std::result::Result<f64, TextFault> {
        if self.means_missing(text) {
            return Ok(f64::NAN);
        }
        let text = text.trim();
        let after = |signs: [&str; 3]| signs.into_iter().find_map(|sign| text.strip_prefix(sign));
        let (limit, rule) = if let Some(limit) = after(["<=", "<", "≤"]) {
            (limit, self.below_limit.ok_or(TextFault::BelowLimit))
        } else if let Some(limit) = after([">=", ">", "≥"]) {
            (limit, self.above_limit.ok_or(TextFault::AboveLimit))
        } else {
            return text.parse().map_err(|_| TextFault::NotANumber);
        };
        let limit: f64 = limit
            .trim_start()
            .parse()
            .map_err(|_| TextFault::NotANumber)?;
        if !limit.is_finite() {
            return Err(TextFault::NotANumber);
        }
        let multiple = rule?;
        // Half of −2 is above it, and a stand-in must stay on its own side.
        if limit <= 0.0 && multiple != 1.0 {
            return Err(TextFault::LimitNotPositive);
        }
        Ok(multiple * limit)
    }

    /// A table in single precision holds each code rounded.
    fn codes(&self) -> impl Iterator<Item = f64> {
        self.missing_numbers
            .iter()
            .flat_map(|&code| [code, f64::from(code as f32)])
    }

    fn changes(&self, table: &Table, column: usize) -> bool {
        !table.text(column).is_empty()
            || self
                .codes()
                .any(|code| table.column(column).contains(&code))
    }

    /// A numeric column of `table` as numbers, with NaN where it is missing.
    pub(crate) fn numbers<'t>(&self, table: &'t Table, column: usize) -> Result<Cow<'t, [f64]>> {
        let mut values = table.column(column);
        for code in self.codes() {
            if values.contains(&code) {
                let coded = values.to_mut().iter_mut().filter(|value| **value == code);
                coded.for_each(|value| *value = f64::NAN);
            }
        }
        let cells = table.text(column);
        for (row, text) in cells {
            values.to_mut()[*row] = self.number(text).map_err(|fault| Error::Text {
                column: table.name(column),
                row: *row,
                text: text.clone(),
                count: cells
                    .iter()
                    .filter(|(_, text)| self.number(text).is_err())
                    .count(),
                rows: table.rows(),
                fault,
            })?;
        }
        Ok(values)
    }

    /// `table` with these rules applied: it has no text, and NaN wherever a cell is missing.
    pub fn apply<'a>(&self, mut table: Table<'a>) -> Result<Table<'a>> {
        self.check()?;
        for column in 0..table.columns() {
            if table.levels(column).is_some() {
                table.remove_levels(column, |level| self.means_missing(level));
            } else if self.changes(&table, column) {
                if table.cells.is_shared() {
                    require_cells(table.rows(), table.columns())?;
                }
                let numbers = self.numbers(&table, column)?.into_owned();
                table.replace_column(column, &numbers);
            }
        }
        Ok(table)
    }
}

impl Table<'_> {
    /// Refuses text that no [`Reading`] has turned into numbers.
    pub(crate) fn require_no_text(&self) -> Result<()> {
        for column in self.columns_with_text() {
            Reading::default().numbers(self, column)?;
            require(
                self.text(column).is_empty(),
                "a column with text",
                "read by Dataset::with_reading",
                self.name(column),
            )?;
        }
        Ok(())
    }
}
