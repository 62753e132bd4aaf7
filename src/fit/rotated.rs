//! A ridge on many more columns than rows, traced on one column for each row.
//!
//! A ridge is the same in any rotation of the columns, and its coefficients lie in the span of the rows.

use std::borrow::Cow;

use crate::control::Control;
use crate::data::{Design, Scaling};
use crate::error::Result;
use crate::numeric::dense::{Square, View};
use crate::numeric::vector::add_scaled;
use crate::penalty::Regulariser;
use crate::solver::Solution;
use crate::tuning::Tracer;

/// Past this, the eigenvectors take too long to go without a check for cancellation.
const MOST_ROWS: usize = 1500;

/// A tracer whose path, where that pays, is found in the rotation.
pub(super) struct Rotated<T> {
    pub tracer: T,
    rotation: Option<Rotation<T>>,
}

struct Rotation<T> {
    tracer: T,
    path: Vec<Solution>,
    /// The reciprocal of each column's ridge.
    freedoms: Vec<f64>,
    /// Turns the rotation's coefficients into a weight for each row.
    to_rows: Vec<f64>,
}

/// `Σⱼ freedomⱼ · xⱼ xⱼᵀ`, and zero on rows of no weight.
fn products_of_rows(design: &Design, weights: &[f64], freedoms: &[f64], control: &Control) -> Result<Square> {
    let (rows, mut products) = (design.rows(), Square::zeros(design.rows()));
    let used: Vec<usize> = (0..freedoms.len()).filter(|&j| freedoms[j] > 0.0).collect();
    for some in used.chunks(512) {
        control.check()?;
        let mut block = vec![0.0; rows * some.len()];
        for (&j, out) in some.iter().zip(block.chunks_mut(rows)) {
            let root = freedoms[j].sqrt();
            design.write(j, 0..rows, &weights.iter().map(|&w| root * f64::from(w > 0.0)).collect::<Vec<_>>(), out);
        }
        let block = View::new(&block, rows, some.len());
        for (i, part) in block.times(block.transposed()).chunks(rows).enumerate() {
            add_scaled(products.column_mut(i), 1.0, part);
        }
    }
    Ok(products)
}

impl<T: Tracer> Rotated<T> {
    pub fn unrotated(tracer: T) -> Self {
        Self { tracer, rotation: None }
    }

    /// `start` gives the method's tracer on any design, for the rows with these `weights`.
    pub fn start<'a>(
        design: Design<'a>,
        regulariser: Regulariser,
        weights: &[f64],
        control: &Control,
        start: impl Fn(Design<'a>, Regulariser) -> Result<T>,
    ) -> Result<Self> {
        let rows = design.rows();
        let is_wide = rows <= MOST_ROWS && 2 * design.columns() > 3 * rows.max(100);
        let mut rotation = None;
        if let Some(ridges) = is_wide.then(|| regulariser.plain_ridges()).flatten() {
            let freedoms: Vec<f64> = ridges.iter().map(|ridge| 1.0 / ridge).collect();
            let (values, vectors) = products_of_rows(&design, weights, &freedoms, control)?.eigen().unwrap_or_default();
            let kept: Vec<usize> = (0..values.len()).filter(|&k| values[k] > 1e-13 * values[rows - 1]).collect();
            let scaled = |power: f64| -> Vec<f64> {
                let column = |&k: &usize| {
                    let by = values[k].powf(power);
                    vectors.column(k).iter().map(move |v| v * by)
                };
                kept.iter().flat_map(column).collect()
            };
            // If a few directions dwarf the rest, the rest have lost their digits.
            let middle = rows - weights.iter().filter(|&&w| w > 0.0).count().div_ceil(2);
            if !kept.is_empty() && values[middle] > 1e-8 * values[rows - 1] {
                let columns = Design::new(Cow::Owned(scaled(0.5)), rows, &vec![1.0; rows], Scaling::AsGiven, control);
                let level = Regulariser { factors: vec![1.0; kept.len()], units: Vec::new(), ..regulariser.clone() };
                let (tracer, to_rows) = (start(columns, level)?, scaled(-0.5));
                rotation = Some(Rotation { tracer, path: Vec::new(), freedoms, to_rows });
            }
        }
        Ok(Self { tracer: start(design, regulariser)?, rotation })
    }
}

impl<T: Tracer> Rotation<T> {
    /// `fits` with their coefficients on the columns of `design`.
    fn restore(&self, fits: &[Solution], design: &Design) -> Vec<Solution> {
        let (size, outputs, columns) = (self.tracer.design().columns(), self.tracer.outputs(), design.columns());
        let mut coefficients = vec![0.0; size * outputs * fits.len()];
        for (fit, out) in fits.iter().zip(coefficients.chunks_mut(size * outputs)) {
            let slopes = fit.terms.iter().filter(|term| term.0 < size * outputs);
            slopes.for_each(|&(id, b)| out[id % outputs * size + id / outputs] = b);
        }
        let by_row =
            View::new(&self.to_rows, design.rows(), size).times(View::new(&coefficients, size, outputs * fits.len()));
        let products = design.correlate_exactly(&by_row);
        let restored = |(fit, products): (&Solution, &[f64])| {
            let mut terms = Vec::with_capacity((columns + 1) * outputs);
            for (j, freedom) in self.freedoms.iter().enumerate() {
                let column = (0..outputs).map(|k| (j * outputs + k, products[k * columns + j] * freedom));
                terms.extend(column.filter(|term| term.1 != 0.0));
            }
            let intercepts = fit.terms.iter().filter(|term| term.0 >= size * outputs);
            terms.extend(intercepts.map(|&(id, b)| (id - size * outputs + columns * outputs, b)));
            Solution { terms, ..*fit }
        };
        fits.iter().zip(products.chunks(columns * outputs)).map(restored).collect()
    }
}

impl<T: Tracer> Tracer for Rotated<T> {
    fn lam_max(&self) -> f64 {
        self.tracer.lam_max()
    }

    fn design(&self) -> &Design<'_> {
        self.tracer.design()
    }

    fn outputs(&self) -> usize {
        self.tracer.outputs()
    }

    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], automatic: bool) -> Result<()> {
        let Some(rotation) = &mut self.rotation else {
            return self.tracer.extend(path, lams, automatic);
        };
        rotation.tracer.extend(&mut rotation.path, lams, automatic)?;
        for fits in rotation.path[path.len()..].chunks(12) {
            path.extend(rotation.restore(fits, self.tracer.design()));
        }
        Ok(())
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        let Some(rotation) = &mut self.rotation else {
            return self.tracer.finish(rough);
        };
        let own = rotation.path.iter().find(|fit| fit.lam == rough.lam).cloned().unwrap_or_default();
        let tight = rotation.tracer.finish(&own)?;
        Ok(rotation.restore(&[tight], self.tracer.design()).swap_remove(0))
    }

    fn single(&mut self, lam: f64) -> Result<Solution> {
        let Some(rotation) = &mut self.rotation else {
            return self.tracer.single(lam);
        };
        rotation.path = vec![rotation.tracer.single(lam)?];
        Ok(rotation.restore(&rotation.path, self.tracer.design()).swap_remove(0))
    }

    fn assemble(&self, rows: &[usize], eta: Vec<f64>) -> Vec<f64> {
        self.tracer.assemble(rows, eta)
    }
}
