//! A Hessian that is read from the rows: a design, and a loss's curvature in the predictors.

use std::ops::Range;

use super::quadratic::Quadratic;
use super::solution::by_output;
use super::thresholds::LEAST_CURVATURE;
use crate::control::Control;
use crate::data::Design;
use crate::loss::{Curvature, combine};
use crate::numeric::dense::{Precision, Square, gram};
use crate::numeric::vector::{add_scaled, dot, gather};

/// Writes some rows of the column at a position of the working set.
type Fill<'f, T> = &'f mut dyn FnMut(usize, Range<usize>, &mut [T]);

#[derive(Clone, Copy)]
pub(crate) struct ImplicitHessian<'h> {
    pub(super) design: &'h Design<'h>,
    pub(super) curvature: &'h Curvature,
    pub(super) outputs: usize,
}

impl ImplicitHessian<'_> {
    /// Writes rows of a coefficient's column, times its output's run of `multipliers`.
    fn write<T: Precision>(
        &self,
        id: usize,
        rows: Range<usize>,
        multipliers: &[f64],
        out: &mut [T],
    ) {
        let count = self.design.rows();
        let run = &multipliers[id % self.outputs * count..][..count];
        self.design.write(id / self.outputs, rows, run, out);
    }

    /// Adds the upper triangle of the Hessian among `ids` to the columns of `hessian` from `first` on.
    pub(super) fn add_to<T: Precision>(
        &self,
        ids: &[usize],
        first: usize,
        hessian: &mut Square,
        control: &Control,
    ) {
        let count = self.design.rows();
        let mut add = |positions: &[usize], sign: f64, rows: usize, fill: Fill<T>| {
            let old = positions.partition_point(|&at| at < first);
            if old == positions.len() {
                return;
            }
            let sums = gram::<T>(rows, positions.len(), old, control, |j, rows, out| {
                fill(positions[j], rows, out)
            });
            for (j, sums) in (old..).zip(sums.chunks(positions.len())) {
                let column = hessian.column_mut(positions[j]);
                for (&i, &sum) in positions[..=j].iter().zip(sums) {
                    column[i] += sign * sum.into();
                }
            }
        };
        let all: Vec<usize> = (0..ids.len()).collect();
        for term in &self.curvature.terms {
            let mut fill =
                |at: usize, rows, out: &mut [T]| self.write(ids[at], rows, &term.roots, out);
            if term.coupled || self.outputs == 1 {
                add(&all, term.sign, count, &mut fill);
                continue;
            }
            for output in 0..self.outputs {
                let is_own = |&at: &usize| ids[at] % self.outputs == output;
                let own: Vec<usize> = (0..ids.len()).filter(is_own).collect();
                add(&own, term.sign, count, &mut fill);
            }
        }
        if let Some(risk_means) = &self.curvature.risk_means {
            let weighted = |id: usize| {
                let mut values = vec![0.0; count];
                self.write(id, 0..count, &risk_means.risks, &mut values);
                values
            };
            let means: Vec<_> = ids
                .iter()
                .map(|&id| risk_means.of(id, || weighted(id)))
                .collect();
            add(&all, -1.0, risk_means.len(), &mut |at, rows, out| {
                for (out, &mean) in out.iter_mut().zip(&means[at][rows]) {
                    *out = T::narrow(mean);
                }
            });
        }
    }

    /// The Hessian among `ids` times `direction`, without the coupling of rows by risk sets.
    /// `columns` are the distinct columns of `ids`.
    pub(super) fn times(&self, ids: &[usize], columns: &[usize], direction: &[f64]) -> Vec<f64> {
        let count = self.design.rows();
        let terms = ids.iter().copied().zip(direction.iter().copied());
        let mut change = vec![0.0; count * self.outputs];
        self.design
            .add_combination(&by_output(terms, self.outputs), &mut change);
        let mut response = vec![0.0; count * self.outputs];
        for term in &self.curvature.terms {
            let effects: Vec<f64> = if term.coupled {
                combine(&term.roots, &change, count).repeat(self.outputs)
            } else {
                term.roots
                    .iter()
                    .zip(&change)
                    .map(|(root, change)| root * change)
                    .collect()
            };
            for ((response, root), effect) in response.iter_mut().zip(&term.roots).zip(effects) {
                *response += root * (term.sign * effect);
            }
        }
        let mut products = vec![0.0; (self.design.columns() + 1) * self.outputs];
        self.design.correlate(columns, &response, &mut products);
        gather(&products, ids)
    }
}

/// The quadratic model read from the rows. Its state is the step's effect on them, term by term.
///
/// The coupling of rows by risk sets is left out, which leaves an upper bound.
pub(super) struct ImplicitQuadratic<'q> {
    hessian: ImplicitHessian<'q>,
    ids: &'q [usize],
    first_slope: Vec<f64>,
    effects: Vec<f64>,
    column: Vec<f64>,
}

impl<'q> ImplicitQuadratic<'q> {
    pub fn new(hessian: ImplicitHessian<'q>, ids: &'q [usize], slope: Vec<f64>) -> Self {
        let rows = hessian.design.rows();
        let effects = vec![0.0; hessian.curvature.terms.len() * rows * hessian.outputs];
        Self {
            hessian,
            ids,
            first_slope: slope,
            effects,
            column: vec![0.0; rows],
        }
    }

    fn effects_per_term(&self) -> usize {
        self.column.len() * self.hessian.outputs
    }

    /// Shows `visit` each term's sign, its column for coefficient `i`, and the effects that it meets.
    fn each_term(&mut self, i: usize, mut visit: impl FnMut(f64, &[f64], &mut [f64])) {
        let rows = self.column.len();
        let id = self.ids[i];
        let per_term = self.effects_per_term();
        for (term, effects) in self
            .hessian
            .curvature
            .terms
            .iter()
            .zip(self.effects.chunks_mut(per_term))
        {
            self.hessian
                .write(id, 0..rows, &term.roots, &mut self.column);
            let run = if term.coupled {
                0
            } else {
                id % self.hessian.outputs
            };
            visit(term.sign, &self.column, &mut effects[run * rows..][..rows]);
        }
    }
}

impl Quadratic for ImplicitQuadratic<'_> {
    fn slope(&mut self, i: usize) -> f64 {
        let mut slope = self.first_slope[i];
        self.each_term(i, |sign, column, effects| {
            slope += sign * dot(column, effects)
        });
        slope
    }

    fn shift(&mut self, positions: &[usize], changes: &[f64]) {
        for (&i, &change) in positions.iter().zip(changes) {
            if change != 0.0 {
                self.each_term(i, |_, column, effects| add_scaled(effects, change, column));
            }
        }
    }

    fn block(&mut self, positions: &[usize]) -> Square {
        let ids = gather(self.ids, positions);
        let mut block = Square::zeros(ids.len());
        let mut alone = ImplicitQuadratic::new(self.hessian, &ids, vec![0.0; ids.len()]);
        for j in 0..ids.len() {
            alone.effects.fill(0.0);
            alone.shift(&[j], &[1.0]);
            let column = block.column_mut(j);
            for (i, entry) in column.iter_mut().enumerate() {
                *entry = alone.slope(i);
            }
            column[j] += LEAST_CURVATURE;
        }
        block
    }

    fn is_dense(&self) -> bool {
        false
    }

    fn state(&mut self) -> &mut [f64] {
        &mut self.effects
    }

    fn value(&self, delta: &[f64]) -> f64 {
        let terms = self
            .hessian
            .curvature
            .terms
            .iter()
            .zip(self.effects.chunks(self.effects_per_term()));
        let curvature: f64 = terms
            .map(|(term, effects)| term.sign * dot(effects, effects))
            .sum();
        dot(delta, &self.first_slope) + 0.5 * curvature
    }
}
