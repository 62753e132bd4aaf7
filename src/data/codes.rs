//! Numbers such as −999, which laboratories write for a missing value, and which would pass for measurements.

use super::Table;
use crate::error::{Error, Result};
use crate::numeric::shape::Extent;

/// The classic codes, from zero outwards. 99 is not among them, since it is a common age, share and count.
const CODES: [f64; 11] = [
    -99.0,
    -999.0,
    -9999.0,
    -99_999.0,
    -999_999.0,
    -9_999_999.0,
    999.0,
    9999.0,
    99_999.0,
    999_999.0,
    9_999_999.0,
];
/// A code is this many times farther from zero than any other value on its side. Skewed markers seldom leave such a gap.
const LEAST_GAP: f64 = 10.0;
/// Among more columns than this, some sparse count will be a lone 999 by chance, so a positive code must repeat.
const MOST_NARROW_COLUMNS: usize = 100;
/// One patient's result may well be this, and hardly any of the other codes.
const PLAUSIBLE_CODE: f64 = 999.0;
const SMALLEST_CODE: f64 = CODES[0];

impl Table<'_> {
    /// Refuses a classic code for a missing value, such as −999, that lies far outside the other values
    /// of one of these columns. Every fit does this for the columns that are not trusted.
    pub fn refuse_codes(&self, columns: impl IntoIterator<Item = usize>) -> Result<()> {
        let is_wide = self.columns() > MOST_NARROW_COLUMNS;
        for column in columns {
            self.require_column(column)?;
            if self.levels(column).is_some() {
                continue;
            }
            let values = &*self.cells.values_in(column);
            let is_chance = |code: f64| {
                is_wide && code < 0.0 && count(values, code) == 1 && self.has_values_near(code)
            };
            if let Some(code) = outlying_code(values, is_wide).filter(|&code| !is_chance(code)) {
                let row = self
                    .column(column)
                    .iter()
                    .position(|&value| value == code)
                    .unwrap_or_default();
                return Err(Error::MissingCode {
                    column: self.name(column),
                    row,
                    code,
                    count: count(values, code),
                });
            }
        }
        Ok(())
    }

    /// On each side of zero, the nearest classic code that lies far outside all of a numeric column's values.
    pub(crate) fn nearest_codes(&self, column: usize) -> Vec<f64> {
        let Extent {
            least, greatest, ..
        } = Extent::of(&self.cells.values_in(column));
        // A background-corrected intensity now and then falls as far below zero as it usually lies above.
        let is_plausible = |code: f64| code == SMALLEST_CODE && greatest >= -code;
        let is_below = |&code: &f64| code < 0.0 && code <= LEAST_GAP * least && !is_plausible(code);
        let is_above = |&code: &f64| code > 0.0 && code >= LEAST_GAP * greatest;
        let below = CODES.into_iter().find(is_below);
        below
            .into_iter()
            .chain(CODES.into_iter().find(is_above))
            .collect()
    }

    /// Whether measurements of a negative code's size occur, as background-corrected intensities do.
    fn has_values_near(&self, code: f64) -> bool {
        let is_near =
            |&value: &f64| (2.0 * code..code / 2.0).contains(&value) && !is_kin_of_code(value);
        (0..self.columns()).any(|column| self.cells.values_in(column).iter().any(is_near))
    }
}

/// Refuses any classic code that is at least as far out as one of `nearest`.
pub(crate) fn refuse_codes_from(nearest: &[f64], name: &str, values: &[f64]) -> Result<()> {
    if nearest.is_empty() {
        return Ok(());
    }
    let is_beyond = |value: &f64| nearest.iter().any(|code| value / code >= 1.0);
    let Extent {
        least, greatest, ..
    } = Extent::of(values);
    if !(is_beyond(&least) || is_beyond(&greatest)) {
        return Ok(());
    }
    let is_refused = |value: &f64| is_beyond(value) && CODES.contains(value);
    match values.iter().position(is_refused) {
        None => Ok(()),
        Some(row) => Err(Error::MissingCode {
            column: name.to_owned(),
            row,
            code: values[row],
            count: count(values, values[row]),
        }),
    }
}

fn outlying_code(values: &[f64], is_wide: bool) -> Option<f64> {
    let Extent {
        least, greatest, ..
    } = Extent::of(values);
    if !CODES.contains(&least) && !CODES.contains(&greatest) {
        return None;
    }
    let others: Vec<f64> = values
        .iter()
        .copied()
        .filter(|&value| !value.is_nan() && !is_kin_of_code(value))
        .collect();
    if others.is_empty() {
        return [least, greatest]
            .into_iter()
            .find(|value| CODES.contains(value) && *value != PLAUSIBLE_CODE);
    }
    let others = Extent::of(&others);
    if least < 0.0 && CODES.contains(&least) && least <= LEAST_GAP * others.least {
        return Some(least);
    }
    let is_far_above =
        greatest > 0.0 && CODES.contains(&greatest) && greatest >= LEAST_GAP * others.greatest;
    let could_be_chance = is_wide && count(values, greatest) == 1;
    (is_far_above && !could_be_chance).then_some(greatest)
}

/// Studies that write −999 for one kind of gap write −998 or −888 for another.
fn is_kin_of_code(value: f64) -> bool {
    let is_kin = |&code: &f64| {
        let ones = code / 9.0;
        [
            code - code.signum(),
            code - 2.0 * code.signum(),
            8.0 * ones,
            7.0 * ones,
        ]
        .contains(&value)
    };
    CODES.contains(&value) || CODES.iter().any(is_kin)
}

fn count(values: &[f64], code: f64) -> usize {
    values.iter().filter(|&&value| value == code).count()
}
