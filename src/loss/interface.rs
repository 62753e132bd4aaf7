//! What a solver needs of any loss.

use super::risk_means::RiskMeans;

pub(crate) trait Loss: Send + Sync {
    /// The number of linear predictors.
    fn outputs(&self) -> usize {
        1
    }

    /// The loss at `eta`, with its derivatives written to `slope`.
    fn evaluate(&self, eta: &[f64], slope: &mut [f64]) -> f64;

    /// A positive definite stand-in for the Hessian at `eta`. It sets the pace, not the answer.
    fn curvature(&self, eta: &[f64]) -> Curvature;

    /// Whether the stand-in can be far from the Hessian, so that steps should correct it.
    fn is_curvature_rough(&self) -> bool {
        false
    }

    /// The least value that any predictors could reach.
    fn saturated(&self) -> f64 {
        0.0
    }

    fn smoothness(&self) -> Smoothness {
        Smoothness::Smooth
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Smoothness {
    /// The curvature never changes.
    Quadratic,
    Smooth,
    /// The curvature jumps, so an old one is no guide.
    Piecewise,
    /// An optimum may sit on a kink, where the gradient does not vanish.
    Kinked,
}

/// A Hessian in the linear predictors, as signed Gram matrices.
#[derive(Default)]
pub(crate) struct Curvature {
    pub terms: Vec<Term>,
    /// Cox's coupling of rows, which is subtracted.
    pub risk_means: Option<RiskMeans>,
}

/// Adds `sign · roots[i, k] · roots[i, l]` for row `i`: for `k = l` alone, unless `coupled`.
pub(crate) struct Term {
    pub roots: Vec<f64>,
    pub coupled: bool,
    pub sign: f64,
}

impl Curvature {
    /// The Hessian's diagonal for `count` predictors, without any coupling of rows.
    pub fn diagonal_entries(&self, count: usize) -> Vec<f64> {
        let mut diagonal = vec![0.0; count];
        for term in &self.terms {
            for run in diagonal.chunks_mut(term.roots.len()) {
                for (sum, root) in run.iter_mut().zip(&term.roots) {
                    *sum += term.sign * root * root;
                }
            }
        }
        diagonal
    }

    pub(super) fn diagonal(mut weights: Vec<f64>) -> Self {
        crate::numeric::vector::vectorised(
            #[inline(always)]
            || weights.iter_mut().for_each(|w| *w = w.sqrt()),
        );
        Self {
            terms: vec![Term {
                roots: weights,
                coupled: false,
                sign: 1.0,
            }],
            risk_means: None,
        }
    }

    /// The diagonal whose entries are `row(a[i], b[i], c[i])`.
    #[inline(always)]
    pub(super) fn by_row(columns: [&[f64]; 3], row: impl Fn(f64, f64, f64) -> f64 + Copy) -> Self {
        let mut weights = vec![0.0; columns[0].len()];
        crate::numeric::vector::map_and_sum(
            columns,
            &mut weights,
            #[inline(always)]
            move |a, b, c| (0.0, row(a, b, c)),
        );
        Self::diagonal(weights)
    }
}
