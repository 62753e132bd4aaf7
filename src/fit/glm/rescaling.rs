//! ncvreg's rescaled SCAD and MCP, whose concavity is relative to each column's logistic curvature.

use crate::data::Design;
use crate::numeric::special::logistic;
use crate::numeric::vector::{dot, normalised, vectorised};
use crate::penalty::Regulariser;
use crate::solver::Rescaling;

/// The curvature of a standardised column where every probability is ½.
pub(super) const FIRST_STRETCH: f64 = 0.25;
/// As in ncvreg, no row counts for less variance than this.
const LEAST_VARIANCE: f64 = 1e-4;

pub(super) struct LogisticRescaling<'a> {
    design: Design<'a>,
    weights: Vec<f64>,
}

impl<'a> LogisticRescaling<'a> {
    pub fn new(design: Design<'a>, weights: &[f64]) -> Self {
        Self {
            design,
            weights: normalised(weights),
        }
    }
}

impl Rescaling for LogisticRescaling<'_> {
    fn update(&self, predictors: &[f64], ids: &[usize], regulariser: &mut Regulariser) {
        let mut roots = self.weights.clone();
        vectorised(
            #[inline(always)]
            || {
                for (root, eta) in roots.iter_mut().zip(predictors) {
                    let small = logistic(-eta.abs());
                    *root = (*root * (small * (1.0 - small)).max(LEAST_VARIANCE)).sqrt();
                }
            },
        );
        let mut column = vec![0.0; roots.len()];
        for &j in ids.iter().filter(|&&j| j < self.design.columns()) {
            self.design.write(j, 0..roots.len(), &roots, &mut column);
            let block = regulariser.block_of(j);
            regulariser.stretches[block] = dot(&column, &column);
        }
    }
}
