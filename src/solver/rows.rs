//! Any loss on the rows of a design.

use std::ops::Range;

use super::objective::Objective;
use super::solution::by_output;
use crate::control::Control;
use crate::data::Design;
use crate::loss::{Curvature, Loss, Texture};
use crate::numeric::dense::{Precision, Square, gram};
use crate::numeric::vector::dot;

/// Writes some rows of the column at a position of the working set.
type Fill<'f, T> = &'f mut dyn FnMut(usize, Range<usize>, &mut [T]);

pub(crate) struct Rows<'a> {
    pub design: Design<'a>,
    pub loss: Box<dyn Loss + 'a>,
    offset: Option<Vec<f64>>,
    /// The linear predictors at the current point, and the loss's derivatives in them.
    pub eta: Vec<f64>,
    pub slope: Vec<f64>,
    trial_eta: Vec<f64>,
    trial_slope: Vec<f64>,
    /// The first step to the trial point, once it has been shortened.
    step: Vec<f64>,
    pub(super) curvature: Curvature,
}

impl<'a> Rows<'a> {
    pub fn new(design: Design<'a>, loss: Box<dyn Loss + 'a>, offset: Option<Vec<f64>>) -> Self {
        let [eta, slope, trial_eta, trial_slope] = [(); 4].map(|()| vec![0.0; design.rows() * loss.outputs()]);
        Self {
            design,
            loss,
            offset,
            eta,
            slope,
            trial_eta,
            trial_slope,
            step: Vec::new(),
            curvature: Curvature::default(),
        }
    }

    pub(super) fn outputs(&self) -> usize {
        self.eta.len() / self.design.rows()
    }

    /// Writes rows of a coefficient's column, times its output's run of `multipliers`.
    pub(super) fn write<T: Precision>(&self, id: usize, rows: Range<usize>, multipliers: &[f64], out: &mut [T]) {
        let (outputs, count) = (self.outputs(), self.design.rows());
        self.design.write(id / outputs, rows, &multipliers[id % outputs * count..][..count], out);
    }

    fn add_terms<T: Precision>(&self, ids: &[usize], first: usize, hessian: &mut Square, control: &Control) {
        let (count, outputs) = (self.design.rows(), self.outputs());
        let mut add = |positions: &[usize], sign: f64, rows: usize, fill: Fill<T>| {
            let old = positions.partition_point(|&at| at < first);
            if old == positions.len() {
                return;
            }
            let sums = gram::<T>(rows, positions.len(), old, control, |j, rows, out| fill(positions[j], rows, out));
            for (j, sums) in (old..).zip(sums.chunks(positions.len())) {
                let column = hessian.column_mut(positions[j]);
                positions[..=j].iter().zip(sums).for_each(|(&i, &sum)| column[i] += sign * sum.into());
            }
        };
        let all: Vec<usize> = (0..ids.len()).collect();
        for term in &self.curvature.terms {
            let mut fill = |at: usize, rows, out: &mut [T]| self.write(ids[at], rows, &term.roots, out);
            if term.coupled || outputs == 1 {
                add(&all, term.sign, count, &mut fill);
                continue;
            }
            for output in 0..outputs {
                let own: Vec<usize> = all.iter().copied().filter(|&at| ids[at] % outputs == output).collect();
                add(&own, term.sign, count, &mut fill);
            }
        }
        if let Some(sets) = &self.curvature.risk_sets {
            let mut weighted = vec![0.0; count];
            let mut means = |&id: &usize| {
                self.write(id, 0..count, &sets.risks, &mut weighted);
                sets.means(&weighted).into_iter().map(T::narrow).collect::<Vec<T>>()
            };
            let means: Vec<Vec<T>> = ids.iter().map(&mut means).collect();
            add(&all, -1.0, sets.len(), &mut |at, rows, out| out.copy_from_slice(&means[at][rows]));
        }
    }
}

impl<'a> Objective<'a> for Rows<'a> {
    fn try_point(&mut self, ids: &[usize], beta: &[f64]) -> f64 {
        match &self.offset {
            Some(offset) => self.trial_eta.copy_from_slice(offset),
            None => self.trial_eta.fill(0.0),
        }
        let terms = by_output(ids.iter().copied().zip(beta.iter().copied()), self.outputs());
        self.design.add_combination(&terms, &mut self.trial_eta);
        self.step.clear();
        self.loss.evaluate(&self.trial_eta, &mut self.trial_slope)
    }

    fn shorten(&mut self, share: f64) -> (f64, f64) {
        if self.step.is_empty() {
            self.step.extend(self.trial_eta.iter().zip(&self.eta).map(|(trial, eta)| trial - eta));
        }
        self.trial_eta
            .iter_mut()
            .zip(&self.eta)
            .zip(&self.step)
            .for_each(|((trial, eta), step)| *trial = eta + share * step);
        (self.loss.evaluate(&self.trial_eta, &mut self.trial_slope), dot(&self.trial_slope, &self.step))
    }

    fn accept(&mut self) {
        std::mem::swap(&mut self.eta, &mut self.trial_eta);
        std::mem::swap(&mut self.slope, &mut self.trial_slope);
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        self.design.correlate(columns, &self.slope, out);
    }

    fn gradient_scale(&self) -> f64 {
        self.slope.iter().map(|slope| slope.abs()).sum()
    }

    fn freeze_curvature(&mut self) {
        self.curvature = self.loss.curvature(&self.eta);
    }

    fn hessian(&self, ids: &[usize], precise: bool, hessian: &mut Square, control: &Control) {
        let first = hessian.size();
        hessian.resize(ids.len());
        (first..ids.len()).for_each(|j| hessian.column_mut(j).fill(0.0));
        if precise {
            self.add_terms::<f64>(ids, first, hessian, control);
        } else {
            self.add_terms::<f32>(ids, first, hessian, control);
        }
        for j in first..ids.len() {
            let own = &mut hessian.column_mut(j)[j];
            *own = own.abs() * if precise { 1.0 + 1e-12 } else { 1.0 + 2e-6 } + 1e-30;
        }
        hessian.mirror(first);
    }

    fn texture(&self) -> Texture {
        self.loss.texture()
    }

    fn rows(&mut self) -> Option<&mut Rows<'a>> {
        Some(self)
    }
}
