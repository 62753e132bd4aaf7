use super::interface::{Curvature, Loss, Smoothness};
use crate::numeric::vector::vectorised;

/// A loss on `Σₖ zₖ ηₖ`, where `z` is a column of ones followed by the modifiers.
///
/// Output `k` then holds the interactions with modifier `k`, which are never formed.
pub(crate) struct Modified<'a> {
    pub inner: Box<dyn Loss + 'a>,
    pub modifiers: Vec<f64>,
    pub rows: usize,
}

/// `Σₖ zₖ ηₖ` for each row.
pub(crate) fn combine(modifiers: &[f64], eta: &[f64], rows: usize) -> Vec<f64> {
    let mut out = vec![0.0; rows];
    vectorised(
        #[inline(always)]
        || {
            for (z, eta) in modifiers.chunks(rows).zip(eta.chunks(rows)) {
                out.iter_mut()
                    .zip(z)
                    .zip(eta)
                    .for_each(|((out, z), eta)| *out += z * eta);
            }
        },
    );
    out
}

impl Modified<'_> {
    fn spread(&self, by_row: &[f64], out: &mut [f64]) {
        for (out, z) in out
            .chunks_mut(self.rows)
            .zip(self.modifiers.chunks(self.rows))
        {
            out.iter_mut()
                .zip(z)
                .zip(by_row)
                .for_each(|((out, z), value)| *out = z * value);
        }
    }
}

impl Loss for Modified<'_> {
    fn outputs(&self) -> usize {
        self.modifiers.len() / self.rows
    }

    fn evaluate(&self, eta: &[f64], slope: &mut [f64]) -> f64 {
        let mut inner_slope = vec![0.0; self.rows];
        let value = self
            .inner
            .evaluate(&combine(&self.modifiers, eta, self.rows), &mut inner_slope);
        self.spread(&inner_slope, slope);
        value
    }

    fn curvature(&self, eta: &[f64]) -> Curvature {
        let mut curvature = self
            .inner
            .curvature(&combine(&self.modifiers, eta, self.rows));
        curvature
            .terms
            .iter_mut()
            .for_each(|term| term.coupled = true);
        let roots = curvature.terms.iter_mut().map(|term| &mut term.roots);
        for by_row in roots.chain(curvature.risk_means.as_mut().map(|sets| &mut sets.risks)) {
            let mut spread = vec![0.0; eta.len()];
            self.spread(by_row, &mut spread);
            *by_row = spread;
        }
        curvature
    }

    fn saturated(&self) -> f64 {
        self.inner.saturated()
    }

    fn smoothness(&self) -> Smoothness {
        self.inner.smoothness()
    }
}
