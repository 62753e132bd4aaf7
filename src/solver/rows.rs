//! Any loss on the rows of a design.

use super::implicit::ImplicitHessian;
use super::objective::{LinePoint, Objective};
use super::solution::by_output;
use super::thresholds::{DOUBLE_JITTER, LEAST_CURVATURE, SINGLE_JITTER};
use crate::control::Control;
use crate::data::Design;
use crate::loss::{Curvature, Loss, Smoothness};
use crate::numeric::dense::Square;
use crate::numeric::vector::dot;

pub(crate) struct Rows<'a> {
    design: Design<'a>,
    loss: Box<dyn Loss + 'a>,
    offset: Option<Vec<f64>>,
    current: Point,
    trial: Point,
    /// The first step to the trial point, once it has been shortened.
    step: Vec<f64>,
    curvature: Curvature,
}

/// The linear predictors, and the loss's derivatives in them.
#[derive(Clone)]
struct Point {
    eta: Vec<f64>,
    slope: Vec<f64>,
}

impl<'a> Rows<'a> {
    pub fn new(design: Design<'a>, loss: Box<dyn Loss + 'a>, offset: Option<Vec<f64>>) -> Self {
        let zeros = vec![0.0; design.rows() * loss.outputs()];
        let point = Point {
            eta: zeros.clone(),
            slope: zeros,
        };
        Self {
            design,
            loss,
            offset,
            current: point.clone(),
            trial: point,
            step: Vec::new(),
            curvature: Curvature::default(),
        }
    }

    fn frozen_hessian(&self) -> ImplicitHessian<'_> {
        ImplicitHessian {
            design: &self.design,
            curvature: &self.curvature,
            outputs: self.loss.outputs(),
        }
    }
}

impl<'a> Objective<'a> for Rows<'a> {
    fn try_point(&mut self, ids: &[usize], beta: &[f64]) -> f64 {
        match &self.offset {
            Some(offset) => self.trial.eta.copy_from_slice(offset),
            None => self.trial.eta.fill(0.0),
        }
        let terms = by_output(
            ids.iter().copied().zip(beta.iter().copied()),
            self.loss.outputs(),
        );
        self.design.add_combination(&terms, &mut self.trial.eta);
        self.step.clear();
        self.loss.evaluate(&self.trial.eta, &mut self.trial.slope)
    }

    fn shorten(&mut self, share: f64) -> LinePoint {
        if self.step.is_empty() {
            let pairs = self.trial.eta.iter().zip(&self.current.eta);
            self.step.extend(pairs.map(|(trial, eta)| trial - eta));
        }
        for ((trial, eta), step) in self
            .trial
            .eta
            .iter_mut()
            .zip(&self.current.eta)
            .zip(&self.step)
        {
            *trial = eta + share * step;
        }
        let loss = self.loss.evaluate(&self.trial.eta, &mut self.trial.slope);
        LinePoint {
            loss,
            derivative: dot(&self.trial.slope, &self.step),
        }
    }

    fn accept(&mut self) {
        std::mem::swap(&mut self.current, &mut self.trial);
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        self.design.correlate(columns, &self.current.slope, out);
    }

    fn gradient_scale(&self) -> f64 {
        self.current.slope.iter().map(|slope| slope.abs()).sum()
    }

    fn hessian(&self, ids: &[usize], precise: bool, hessian: &mut Square, control: &Control) {
        let first = hessian.size();
        hessian.resize(ids.len());
        for j in first..ids.len() {
            hessian.column_mut(j).fill(0.0);
        }
        let jitter = if precise {
            self.frozen_hessian()
                .add_to::<f64>(ids, first, hessian, control);
            DOUBLE_JITTER
        } else {
            self.frozen_hessian()
                .add_to::<f32>(ids, first, hessian, control);
            SINGLE_JITTER
        };
        for j in first..ids.len() {
            let diagonal = &mut hessian.column_mut(j)[j];
            *diagonal = diagonal.abs() * (1.0 + jitter) + LEAST_CURVATURE;
        }
        hessian.mirror(first);
    }

    fn smoothness(&self) -> Smoothness {
        self.loss.smoothness()
    }

    fn rows(&self) -> usize {
        self.design.rows()
    }

    fn predictors(&self) -> &[f64] {
        &self.current.eta
    }

    fn slopes(&self) -> &[f64] {
        &self.current.slope
    }

    fn gradients_from(&self, slopes: &[f64]) -> Vec<f64> {
        self.design.correlate_all(slopes)
    }

    fn freeze_curvature(&mut self) {
        self.curvature = self.loss.curvature(&self.current.eta);
    }

    fn implicit_hessian(&self) -> Option<ImplicitHessian<'_>> {
        Some(self.frozen_hessian())
    }

    fn is_curvature_rough(&self) -> bool {
        self.loss.is_curvature_rough()
    }

    fn saturated_loss(&self) -> f64 {
        self.loss.saturated()
    }

    fn replace_loss(&mut self, loss: Box<dyn Loss + 'a>) {
        self.loss = loss;
    }
}
