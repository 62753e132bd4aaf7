//! A ridge on many more columns than rows, fitted on one column for each row.
//!
//! A ridge is the same in any rotation of the columns, and its coefficients lie in the span of the rows.

use std::borrow::Cow;

use super::row_products::RowAxes;
use crate::control::Control;
use crate::data::{Design, Scaling};
use crate::error::{Error, Result};
use crate::numeric::dense::View;
use crate::penalty::Regulariser;
use crate::solver::Solution;
use crate::tuning::{Fitter, PathFitter};

/// Past this, the eigenvectors take too long to go without a check for cancellation.
const MOST_ROWS: usize = 1500;
/// The rotation repays its eigenvectors from this many columns a row, and from that many columns.
const LEAST_COLUMNS_PER_ROW: f64 = 1.5;
const LEAST_COLUMNS: usize = 150;
/// If the middle eigenvalue is below this share of the largest, most directions have lost their digits.
const LEAST_MIDDLE_EIGENVALUE: f64 = 1e-8;
/// Fits that are turned back together share a pass over the matrix. Twelve fill its kernel.
const FITS_PER_PASS: usize = 12;

/// A fitter whose path, where that pays, is found in the rotation.
pub(super) struct Rotated<F> {
    pub fitter: F,
    rotation: Option<Rotation<F>>,
}

struct Rotation<F> {
    fitter: F,
    path: Vec<Solution>,
    /// The reciprocal of each column's ridge.
    inverse_ridges: Vec<f64>,
    /// Turns the rotation's coefficients into a weight for each row.
    to_rows: Vec<f64>,
}

/// The axes of the weighted rows, with each column over the root of its ridge; unless they have lost their digits.
fn axes(
    design: &Design,
    weights: &[f64],
    inverse_ridges: &[f64],
    control: &Control,
) -> Result<Option<RowAxes>> {
    let rows = design.rows();
    let is_present: Vec<f64> = weights.iter().map(|&w| f64::from(w > 0.0)).collect();
    let columns: Vec<usize> = (0..design.columns())
        .filter(|&j| inverse_ridges[j] > 0.0)
        .collect();
    let write = |j: usize, out: &mut [f64]| {
        design.write(j, 0..rows, &is_present, out);
        let root = inverse_ridges[j].sqrt();
        out.iter_mut().for_each(|value| *value *= root);
    };
    let axes = match RowAxes::of(rows, &columns, write, control) {
        Err(Error::UnequalScales) => return Ok(None),
        found => found?,
    };
    let present = weights.iter().filter(|&&w| w > 0.0).count();
    let middle = axes.values[rows - present.div_ceil(2)];
    Ok((middle > LEAST_MIDDLE_EIGENVALUE * axes.values[rows - 1]).then_some(axes))
}

/// The vectors of the eigenvalues that are not zero, each times its eigenvalue to this power.
fn scaled_vectors(axes: &RowAxes, power: f64) -> Vec<f64> {
    let mut scaled = Vec::new();
    for (k, value) in axes
        .values
        .iter()
        .enumerate()
        .filter(|&(_, &value)| value > 0.0)
    {
        let scale = value.powf(power);
        scaled.extend(axes.vectors.column(k).iter().map(|v| v * scale));
    }
    scaled
}

impl<F: PathFitter> Rotated<F> {
    pub fn unrotated(fitter: F) -> Self {
        Self {
            fitter,
            rotation: None,
        }
    }

    /// `start` gives the method's fitter on any design, for the rows with these `weights`.
    pub fn start<'a>(
        design: Design<'a>,
        regulariser: Regulariser,
        weights: &[f64],
        control: &Control,
        start: impl Fn(Design<'a>, Regulariser) -> Result<F>,
    ) -> Result<Self> {
        let rotation = Rotation::start(&design, &regulariser, weights, control, &start)?;
        Ok(Self {
            fitter: start(design, regulariser)?,
            rotation,
        })
    }
}

impl<F: PathFitter> Rotation<F> {
    fn start<'a>(
        design: &Design<'a>,
        regulariser: &Regulariser,
        weights: &[f64],
        control: &Control,
        start: impl Fn(Design<'a>, Regulariser) -> Result<F>,
    ) -> Result<Option<Self>> {
        let rows = design.rows();
        let is_wide = design.columns() > LEAST_COLUMNS
            && design.columns() as f64 > LEAST_COLUMNS_PER_ROW * rows as f64;
        if !is_wide || rows > MOST_ROWS {
            return Ok(None);
        }
        let Some(ridges) = regulariser.plain_ridges() else {
            return Ok(None);
        };
        let inverse_ridges: Vec<f64> = ridges.iter().map(|ridge| 1.0 / ridge).collect();
        let Some(axes) = axes(design, weights, &inverse_ridges, control)? else {
            return Ok(None);
        };
        let rotated = Design::new(
            Cow::Owned(scaled_vectors(&axes, 0.5)),
            rows,
            &vec![1.0; rows],
            Scaling::AsGiven,
            control,
        );
        let even = Regulariser {
            factors: vec![1.0; rotated.columns()],
            units: Vec::new(),
            ..regulariser.clone()
        };
        Ok(Some(Self {
            fitter: start(rotated, even)?,
            path: Vec::new(),
            inverse_ridges,
            to_rows: scaled_vectors(&axes, -0.5),
        }))
    }

    /// `fits` with their coefficients on the columns of `design`.
    fn restore(&self, fits: &[Solution], design: &Design) -> Vec<Solution> {
        let axes = self.fitter.design().columns();
        let outputs = self.fitter.outputs();
        let columns = design.columns();
        let first_intercept = axes * outputs;
        let mut coefficients = vec![0.0; first_intercept * fits.len()];
        for (fit, out) in fits.iter().zip(coefficients.chunks_mut(first_intercept)) {
            for &(id, b) in fit.terms.iter().filter(|&&(id, _)| id < first_intercept) {
                out[id % outputs * axes + id / outputs] = b;
            }
        }
        let coefficients = View::new(&coefficients, axes, outputs * fits.len());
        let by_row = View::new(&self.to_rows, design.rows(), axes).times(coefficients);
        let products = design.correlate_exactly(&by_row);
        let restored = |(fit, products): (&Solution, &[f64])| {
            let mut terms = Vec::with_capacity((columns + 1) * outputs);
            for (j, inverse_ridge) in self.inverse_ridges.iter().enumerate() {
                let column = (0..outputs)
                    .map(|k| (j * outputs + k, products[k * columns + j] * inverse_ridge));
                terms.extend(column.filter(|&(_, b)| b != 0.0));
            }
            let intercepts = fit.terms.iter().filter(|&&(id, _)| id >= first_intercept);
            terms.extend(intercepts.map(|&(id, b)| (id - first_intercept + columns * outputs, b)));
            Solution { terms, ..*fit }
        };
        fits.iter()
            .zip(products.chunks(columns * outputs))
            .map(restored)
            .collect()
    }
}

impl<F: PathFitter> Fitter for Rotated<F> {
    fn design(&self) -> &Design<'_> {
        self.fitter.design()
    }

    fn outputs(&self) -> usize {
        self.fitter.outputs()
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        let Some(rotation) = &mut self.rotation else {
            return self.fitter.finish(rough);
        };
        let own = rotation
            .path
            .iter()
            .find(|fit| fit.lam == rough.lam)
            .cloned()
            .unwrap_or_default();
        let tight = rotation.fitter.finish(&own)?;
        Ok(rotation
            .restore(&[tight], self.fitter.design())
            .swap_remove(0))
    }

    fn rest(&mut self) {
        self.fitter.rest();
    }

    fn assemble(&self, rows: &[usize], eta: Vec<f64>) -> Vec<f64> {
        self.fitter.assemble(rows, eta)
    }
}

impl<F: PathFitter> PathFitter for Rotated<F> {
    fn is_capped(&self) -> bool {
        self.rotation.is_none() && self.fitter.is_capped()
    }

    fn lam_max(&self) -> f64 {
        self.fitter.lam_max()
    }

    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], automatic: bool) -> Result<()> {
        let Some(rotation) = &mut self.rotation else {
            return self.fitter.extend(path, lams, automatic);
        };
        rotation
            .fitter
            .extend(&mut rotation.path, lams, automatic)?;
        for fits in rotation.path[path.len()..].chunks(FITS_PER_PASS) {
            path.extend(rotation.restore(fits, self.fitter.design()));
        }
        Ok(())
    }

    fn single(&mut self, lam: f64) -> Result<Solution> {
        let Some(rotation) = &mut self.rotation else {
            return self.fitter.single(lam);
        };
        rotation.path = vec![rotation.fitter.single(lam)?];
        Ok(rotation
            .restore(&rotation.path, self.fitter.design())
            .swap_remove(0))
    }
}
