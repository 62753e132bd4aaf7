//! How far new rows have moved from a model's training rows.

use serde::Serialize;

use super::{Model, Range, Unseen};
use crate::data::{Scale, Table};
use crate::error::Result;
use crate::numeric::order::quantile;

/// How one input of some rows compares with its training rows. What is unknown is `None`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Shift {
    /// The input's name.
    pub marker: String,
    /// Its median in the training rows.
    pub training_median: Option<f64>,
    /// Its median in these rows.
    pub median: Option<f64>,
    /// Their difference on the model's scale, in training standard deviations.
    pub shift: Option<f64>,
    /// The share of these rows under its training range; 0.025 is usual.
    pub below: Option<f64>,
    /// The share over it.
    pub above: Option<f64>,
    /// How many of these rows lack it.
    pub n_missing: usize,
}

impl Model {
    /// For each input: how the rows of `table` differ from the training rows.
    pub fn shifts(&self, table: &Table) -> Result<Vec<Shift>> {
        let mut shifts = Vec::new();
        for (input, position) in self.inputs.iter().zip(self.positions(table)?) {
            let mut values = input
                .read(table, position, Unseen::Null)?
                .values
                .into_owned();
            values.retain(|value| !value.is_nan());
            let has_numbers = input.levels.is_none() && !values.is_empty();
            let median = has_numbers.then(|| quantile(&mut values, 0.5));
            let training = self.ranges.get(&input.name).copied();
            let both = training.zip(median);
            let share = |is_outside: &dyn Fn(f64) -> bool| {
                values.iter().filter(|&&value| is_outside(value)).count() as f64
                    / values.len() as f64
            };
            // A marker of two values has its median at one of them, and the jump to the other is no distance.
            let is_jump = |(range, median): &(Range, f64)| {
                let ends = [range.low, range.high];
                *median != range.median && ends.contains(median) && ends.contains(&range.median)
            };
            let shift = both.filter(|pair| !is_jump(pair)).map(|(range, median)| {
                let mut points = [range.low, range.high, range.median, median];
                // Without its limits, which would hide a change of units.
                let floor = input.scale.floor.filter(|_| input.scale.log);
                Scale {
                    floor,
                    ceiling: None,
                    log: input.scale.log,
                }
                .apply(&mut points);
                (points[3] - points[2]) * Range::WIDTH_IN_SDS / (points[1] - points[0])
            });
            shifts.push(Shift {
                marker: input.name.clone(),
                training_median: training.map(|range| range.median),
                median,
                shift: shift.filter(|shift| shift.is_finite()),
                below: both.map(|(range, _)| share(&|value| value < range.low)),
                above: both.map(|(range, _)| share(&|value| value > range.high)),
                n_missing: table.rows() - values.len(),
            });
        }
        Ok(shifts)
    }
}
