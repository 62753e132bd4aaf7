//! The equations `Sβ = m` as a regression with no more rows than the table has.

use crate::control::Control;
use crate::data::Design;
use crate::error::{Error, Result};
use crate::fit::row_products::{COLUMNS_PER_BLOCK, RowAxes};
use crate::memory::{claim, zeros};
use crate::numeric::dense::{View, gram};
use crate::numeric::vector::{dot, largest_magnitude, normalised};

/// A sum of squares below this share of another is rounding.
const ROUNDING: f64 = 1e-12;

pub(super) struct System {
    /// `A`, with `AᵀA = S²`.
    pub columns: Vec<f64>,
    /// `t`, with `Aᵀt = Sm`.
    pub target: Vec<f64>,
    /// Of each column of `S`.
    pub spreads: Vec<f64>,
    /// `m`.
    pub differences: Vec<f64>,
    /// A column that differs between the classes and is constant within each.
    pub perfect: Option<usize>,
    /// What the columns were divided by, so that `S` is the true one over its square.
    pub unit: f64,
}

/// `U`, with `S = UᵀU`: each row less its class's mean.
struct Within {
    values: Vec<f64>,
    rows: usize,
    /// Between the class means.
    differences: Vec<f64>,
    perfect: Option<usize>,
}

impl Within {
    /// A column whose factor is infinite is left at zero.
    fn new(design: &Design, is_case: &[bool], weights: &[f64], factors: &[f64]) -> Result<Self> {
        let rows: Vec<usize> = (0..weights.len()).filter(|&i| weights[i] > 0.0).collect();
        let shares = [false, true].map(|case| {
            let own: Vec<f64> = rows
                .iter()
                .map(|&i| weights[i] * f64::from(is_case[i] == case))
                .collect();
            normalised(&own)
        });
        let unbiased = shares.each_ref().map(|shares| 1.0 - dot(shares, shares));
        if unbiased.iter().any(|&share| share < ROUNDING) {
            return Err(Error::LoneRow);
        }
        let classes: Vec<usize> = rows.iter().map(|&i| usize::from(is_case[i])).collect();
        let root = |(at, &class): (usize, &usize)| (shares[class][at] / unbiased[class]).sqrt();
        let roots: Vec<f64> = classes.iter().enumerate().map(root).collect();

        let mut values = zeros(rows.len() * design.columns())?;
        let mut differences = vec![0.0; design.columns()];
        let mut perfect = None;
        for (j, column) in values
            .chunks_mut(rows.len())
            .enumerate()
            .filter(|(j, _)| factors[*j].is_finite())
        {
            for (u, z) in column.iter_mut().zip(design.standardised_rows(j, &rows)) {
                *u = z;
            }
            let centres = shares.each_ref().map(|shares| dot(shares, column));
            for ((u, &class), root) in column.iter_mut().zip(&classes).zip(&roots) {
                *u = (*u - centres[class]) * root;
            }
            differences[j] = centres[1] - centres[0];
            if perfect.is_none() && dot(column, column) < (ROUNDING * differences[j]).powi(2) {
                perfect = Some(j);
            }
        }
        Ok(Self {
            values,
            rows: rows.len(),
            differences,
            perfect,
        })
    }

    fn view(&self) -> View<'_> {
        View::new(&self.values, self.rows, self.differences.len())
    }

    /// The sum of each column of `S`.
    fn totals(&self) -> Vec<f64> {
        let width = self.differences.len();
        let by_row = self.view().times(View::new(&vec![1.0; width], width, 1));
        self.view()
            .transposed()
            .times(View::new(&by_row, self.rows, 1))
    }

    /// `S` itself.
    fn covariances(&self, control: &Control) -> Vec<f64> {
        let width = self.differences.len();
        let upper = gram::<f64>(self.rows, width, 0, control, |j, rows, out| {
            out.copy_from_slice(&self.values[j * self.rows..][rows]);
        });
        let mirrored = |at: usize| at % width * width + at / width;
        (0..width * width)
            .map(|at| upper[at.max(mirrored(at))])
            .collect()
    }

    /// Replaces `U` by `A`, which is the same size, and returns `t`.
    fn rotate(&mut self, control: &Control) -> Result<Vec<f64>> {
        let rows = self.rows;
        let columns: Vec<usize> = (0..self.differences.len()).collect();
        let write =
            |j: usize, out: &mut [f64]| out.copy_from_slice(&self.values[j * rows..][..rows]);
        let RowAxes { values, vectors } = RowAxes::of(rows, &columns, write, control)?;
        let roots: Vec<f64> = values.iter().map(|value| value.sqrt()).collect();
        let projected = self
            .view()
            .times(View::new(&self.differences, columns.len(), 1));
        let along = |k: usize| {
            if roots[k] > 0.0 {
                dot(vectors.column(k), &projected) / roots[k]
            } else {
                0.0
            }
        };
        let rotation: Vec<f64> = (0..rows * rows)
            .map(|at| vectors.column(at % rows)[at / rows] * roots[at % rows])
            .collect();
        control.map(
            self.values.chunks_mut(COLUMNS_PER_BLOCK * rows).collect(),
            |block| {
                let product = View::new(&rotation, rows, rows).times(View::new(
                    block,
                    rows,
                    block.len() / rows,
                ));
                block.copy_from_slice(&product);
            },
        );
        Ok((0..rows).map(along).collect())
    }
}

/// Divides `values` by the largest of their sizes, and returns that.
fn normalise(values: &mut [f64]) -> f64 {
    let largest = largest_magnitude(values).max(f64::MIN_POSITIVE);
    values.iter_mut().for_each(|value| *value /= largest);
    largest
}

/// The number of equations: one for each column that may enter.
pub(super) fn equations(factors: &[f64]) -> f64 {
    factors
        .iter()
        .filter(|factor| factor.is_finite())
        .count()
        .max(1) as f64
}

impl System {
    pub fn new(
        design: &Design,
        is_case: &[bool],
        weights: &[f64],
        factors: &[f64],
        control: &Control,
    ) -> Result<Self> {
        let mut within = Within::new(design, is_case, weights, factors)?;
        normalise(&mut within.differences);
        // S is squared again, so unstandardised columns are brought near 1 by a common factor.
        let unit = normalise(&mut within.values);
        let totals = within.totals();
        let (columns, target) = if design.columns() <= within.rows {
            let _room = claim(2 * design.columns().pow(2))?;
            (within.covariances(control), within.differences.clone())
        } else {
            let target = within.rotate(control)?;
            (within.values, target)
        };
        let equations = equations(factors);
        let spread = |(column, total): (&[f64], f64)| {
            let squares = dot(column, column) / equations;
            let variance = squares - (total / equations).powi(2);
            // One marker alone has no spread among its equations, and is scaled by their size.
            f64::sqrt(if variance > ROUNDING * squares {
                variance
            } else {
                squares
            })
        };
        let spreads = columns
            .chunks(target.len())
            .zip(totals)
            .map(spread)
            .collect();
        Ok(Self {
            columns,
            target,
            spreads,
            differences: within.differences,
            perfect: within.perfect,
            unit,
        })
    }
}
