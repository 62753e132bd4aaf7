//! What laboratories write in place of a measurement: results past a limit, and codes for missing.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Table;
use super::views::mask;
use crate::error::{Error, Result, TextFault, require};
use crate::memory::claim;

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
    fn codes(&self) -> Vec<f64> {
        let both = |&code: &f64| [code, f64::from(code as f32)];
        let mut codes: Vec<f64> = self.missing_numbers.iter().flat_map(both).collect();
        codes.dedup();
        codes
    }

    /// A numeric column of `table` as numbers, with NaN where it is missing.
    pub(crate) fn numbers<'t>(&self, table: &'t Table, column: usize) -> Result<Cow<'t, [f64]>> {
        let mut values = table.column(column);
        let codes = self.codes();
        if codes.iter().any(|code| values.contains(code)) {
            mask(values.to_mut(), &codes);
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
        let codes = self.codes();
        let mut recoded = BTreeMap::new();
        let mut read = BTreeMap::new();
        let mut with_codes = BTreeSet::new();
        for column in 0..table.columns() {
            if table.levels(column).is_some() {
                let changed = table.remove_levels(column, |level| self.means_missing(level));
                recoded.extend(changed.map(|codes| (column, codes)));
            } else if !table.text(column).is_empty() {
                let _room = claim(table.rows())?;
                read.insert(column, self.numbers(&table, column)?.into_owned());
            } else if !codes.is_empty() {
                let values = table.cells.values_in(column);
                if codes.iter().any(|code| values.contains(code)) {
                    with_codes.insert(column);
                }
            }
        }
        table.cells = table
            .cells
            .with_gaps(with_codes, codes)?
            .with_columns(recoded)?;
        table.with_doubles(read)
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
