//! Least squares from sums of products, which a fold gets by subtraction.

use super::objective::Objective;
use crate::control::Control;
use crate::data::Design;
use crate::loss::Texture;
use crate::numeric::dense::{Square, View, gram, gram_in_place};
use crate::numeric::vector::{add_scaled, difference, dot, sum};

/// The most that a sum of squares may exceed the variance taken from it: three digits.
const MOST_CANCELLED: f64 = 1e3;

/// Weighted products of a design's columns, its column of ones and the responses.
pub(crate) struct Moments<'a> {
    design: Design<'a>,
    y: &'a [f64],
    /// Taken from each response first, to avoid cancellation.
    shifts: Vec<f64>,
    weights: Vec<f64>,
    sums: Square,
}

impl<'a> Moments<'a> {
    pub fn new(design: Design<'a>, y: &'a [f64], weights: &[f64], centred: bool, control: &Control) -> Self {
        let count = design.rows();
        let shifts: Vec<f64> =
            y.chunks(count).map(|y| if centred { dot(y, weights) / sum(weights) } else { 0.0 }).collect();
        // Columns near the origin can be multiplied where they lie, and standardised afterwards.
        let is_near = |j: usize| (design.centre(j) * design.factor(j)).powi(2) < MOST_CANCELLED / 4.0;
        let is_in_place = weights.iter().all(|&w| w == 1.0) && (0..design.columns()).all(is_near);
        let design = if is_in_place { design.as_given() } else { design };
        let mut extra = vec![1.0; count];
        y.chunks(count).zip(&shifts).for_each(|(y, shift)| extra.extend(y.iter().map(|y| y - shift)));
        let roots: Vec<f64> = if is_in_place { Vec::new() } else { weights.iter().map(|w| w.sqrt()).collect() };
        let (columns, pieces) = (design.columns(), (count / 8192).clamp(1, 8));
        let parts = control.map((0..pieces).collect(), |piece| {
            let (start, end) = (piece * count / pieces, (piece + 1) * count / pieces);
            if is_in_place {
                return gram_in_place(design.view(), View::new(&extra, count, 1 + shifts.len()), start..end, control);
            }
            gram::<f64>(end - start, columns + 1 + shifts.len(), 0, control, |j, rows, out| {
                let rows = start + rows.start..start + rows.end;
                match j.checked_sub(columns) {
                    None => design.write(j, rows, &roots, out),
                    Some(k) => out.iter_mut().zip(rows).for_each(|(out, i)| *out = roots[i] * extra[k * count + i]),
                }
            })
        });
        let mut moments = Self { design, y, shifts, weights: weights.to_vec(), sums: Square::default() };
        let size = moments.size();
        moments.sums = Square::zeros(size);
        for part in parts {
            part.chunks(size).enumerate().for_each(|(j, part)| add_scaled(moments.sums.column_mut(j), 1.0, part));
        }
        moments.sums.mirror(0);
        moments
    }

    fn size(&self) -> usize {
        self.design.columns() + 1 + self.shifts.len()
    }

    /// The problem of the rows with `weights`, which are these moments' own with some set to zero.
    ///
    /// `design` is standardised on those rows. `None` if the subtraction would lose too many digits.
    pub fn part(&self, design: &Design, weights: &[f64], control: &Control) -> Option<Gram> {
        let (columns, size) = (design.columns(), self.size());
        // Each column of `design` is `scale` times ours plus `shift` times the column of ones.
        let (mut scale, mut shift) = (vec![1.0; size], vec![0.0; size]);
        for j in 0..columns {
            let factor = design.factor(j);
            scale[j] = if factor == 0.0 { 0.0 } else { factor / self.design.factor(j) };
            shift[j] = (self.design.centre(j) - design.centre(j)) * factor;
        }
        let share = 1.0 / sum(weights);
        if (0..columns).any(|j| scale[j] * scale[j] * share * self.sums.column(j)[j] > MOST_CANCELLED) {
            return None;
        }
        let left_out: Vec<usize> = (0..weights.len()).filter(|&i| weights[i] != self.weights[i]).collect();
        let roots: Vec<f64> = left_out.iter().map(|&i| self.weights[i].sqrt()).collect();
        let lost = gram::<f64>(left_out.len(), size, 0, control, |j, rows, out| {
            let (x, centre, factor) = match j.checked_sub(columns + 1) {
                None => (self.design.raw(j), self.design.centre(j), self.design.factor(j)),
                Some(k) => (&self.y[k * weights.len()..], self.shifts[k], 1.0),
            };
            out.iter_mut().zip(rows).for_each(|(out, at)| *out = roots[at] * (x[left_out[at]] - centre) * factor);
        });
        let kept = |i: usize, j: usize| share * (self.sums.column(j)[i] - lost[i.max(j) * size + i.min(j)]);
        if (columns + 1..size).any(|k| kept(k, k) < 1e-4 * share * self.sums.column(k)[k]) {
            return None;
        }
        let means: Vec<f64> = (0..size).map(|i| scale[i] * kept(i, columns)).collect();
        let mut products = Square::zeros(size);
        for j in 0..size {
            let sources = self.sums.column(j).iter().zip(&lost[j * size..]).zip(&scale).zip(&shift).zip(&means);
            for (out, ((((all, lost), a), b), mean)) in products.column_mut(j)[..=j].iter_mut().zip(sources) {
                *out = a * scale[j] * share * (all - lost) + mean * shift[j] + b * (means[j] + shift[j]);
            }
        }
        products.mirror(0);
        let zeros = vec![0.0; size * self.shifts.len()];
        let point = Point { beta: zeros.clone(), product: zeros };
        Some(Gram { products, shifts: self.shifts.clone(), current: point.clone(), trial: point, full: None })
    }
}

/// `½ Σₖ bₖᵀ M bₖ`, where `bₖ` holds output `k`'s coefficients and −1 for its response.
pub(crate) struct Gram {
    products: Square,
    shifts: Vec<f64>,
    current: Point,
    trial: Point,
    full: Option<Point>,
}

/// Each `bₖ` and `M bₖ`, run after run.
#[derive(Clone)]
struct Point {
    beta: Vec<f64>,
    product: Vec<f64>,
}

impl<'a> Objective<'a> for Gram {
    fn try_point(&mut self, ids: &[usize], beta: &[f64]) -> f64 {
        let (size, outputs) = (self.products.size(), self.shifts.len());
        let Point { beta: full, product } = &mut self.trial;
        full.fill(0.0);
        product.fill(0.0);
        ids.iter().zip(beta).for_each(|(id, &b)| full[id % outputs * size + id / outputs] = b);
        for (k, (beta, product)) in full.chunks_mut(size).zip(product.chunks_mut(size)).enumerate() {
            beta[size - outputs - 1] -= self.shifts[k];
            beta[size - outputs + k] = -1.0;
            self.products.add_product(beta.iter().copied().enumerate(), product);
        }
        self.full = None;
        0.5 * dot(full, product)
    }

    fn shorten(&mut self, share: f64) -> (f64, f64) {
        let full = self.full.get_or_insert_with(|| self.trial.clone());
        let blend =
            |from: &[f64], to: &[f64]| from.iter().zip(to).map(|(from, to)| from + share * (to - from)).collect();
        self.trial =
            Point { beta: blend(&self.current.beta, &full.beta), product: blend(&self.current.product, &full.product) };
        let step = difference(&full.beta, &self.current.beta);
        (0.5 * dot(&self.trial.beta, &self.trial.product), dot(&step, &self.trial.product))
    }

    fn accept(&mut self) {
        std::mem::swap(&mut self.current, &mut self.trial);
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        let outputs = self.shifts.len();
        for (k, product) in self.current.product.chunks(self.products.size()).enumerate() {
            columns.iter().for_each(|&j| out[j * outputs + k] = product[j]);
        }
    }

    fn gradient_scale(&self) -> f64 {
        dot(&self.current.beta, &self.current.product).abs().sqrt()
    }

    fn hessian(&self, ids: &[usize], _: bool, hessian: &mut Square, _: &Control) {
        let (first, outputs) = (hessian.size(), self.shifts.len());
        hessian.resize(ids.len());
        let places: Vec<(usize, usize)> = ids.iter().map(|id| (id / outputs, id % outputs)).collect();
        for (j, &(column, output)) in places.iter().enumerate().skip(first) {
            let (source, target) = (self.products.column(column), hessian.column_mut(j));
            target.iter_mut().zip(&places).for_each(|(out, &(i, k))| *out = if k == output { source[i] } else { 0.0 });
            target[j] = target[j].abs() * (1.0 + 1e-12) + 1e-30;
        }
        hessian.mirror(first);
    }

    fn texture(&self) -> Texture {
        Texture::Quadratic
    }
}
