use super::{Curvature, Loss, Texture};
use crate::numeric::vector::map_and_sum;

/// `½ Σ w ‖y − η‖²`, for one response or several.
pub(crate) struct Gaussian<'a> {
    pub y: std::borrow::Cow<'a, [f64]>,
    pub weights: Vec<f64>,
}

impl Loss for Gaussian<'_> {
    fn outputs(&self) -> usize {
        self.y.len() / self.weights.len()
    }

    fn evaluate(&self, eta: &[f64], slope: &mut [f64]) -> f64 {
        let rows = self.weights.len();
        let runs = eta.chunks(rows).zip(self.y.chunks(rows)).zip(slope.chunks_mut(rows));
        let row = |eta: f64, y: f64, w: f64| (0.5 * w * (eta - y) * (eta - y), w * (eta - y));
        runs.map(|((eta, y), slope)| map_and_sum([eta, y, &self.weights], slope, row)).sum()
    }

    fn curvature(&self, _: &[f64]) -> Curvature {
        Curvature::diagonal(self.weights.repeat(self.outputs()))
    }

    fn texture(&self) -> Texture {
        Texture::Quadratic
    }
}
