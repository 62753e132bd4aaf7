//! Least squares from sums of products, which a fold gets by subtraction.

use std::ops::Range;

use super::objective::{LinePoint, Objective};
use super::thresholds::{DOUBLE_JITTER, LEAST_CURVATURE};
use crate::control::Control;
use crate::data::Design;
use crate::error::Result;
use crate::loss::Smoothness;
use crate::memory::claim;
use crate::numeric::dense::{Square, View, gram, gram_in_place};
use crate::numeric::vector::{add_scaled, difference, dot, sum};

/// The most that a column's sum of squares may exceed the variance taken from it: three digits.
const MOST_CANCELLED: f64 = 1e3;
/// The least share of a response's sum of squares that a fold may be left with: four digits.
const LEAST_KEPT_RESPONSE: f64 = 1e-4;
/// The rows are summed in a few pieces of at least this many, the same on any number of threads.
const ROWS_PER_PIECE: usize = 8192;
const MOST_PIECES: usize = 8;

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
    pub fn new(
        design: Design<'a>,
        y: &'a [f64],
        weights: &[f64],
        centred: bool,
        control: &Control,
    ) -> Result<Self> {
        let count = design.rows();
        let shift = |y: &[f64]| {
            if centred {
                dot(y, weights) / sum(weights)
            } else {
                0.0
            }
        };
        let shifts: Vec<f64> = y.chunks(count).map(shift).collect();
        // Columns well within the limit can be multiplied where they lie, and standardised afterwards.
        let is_near_origin =
            |j: usize| (design.centre(j) * design.inverse_scale(j)).powi(2) < MOST_CANCELLED / 4.0;
        let is_in_place = design.view().is_some()
            && weights.iter().all(|&w| w == 1.0)
            && (0..design.columns()).all(is_near_origin);
        let design = if is_in_place {
            design.as_given()
        } else {
            design
        };
        let mut ones_and_responses = vec![1.0; count];
        for (y, shift) in y.chunks(count).zip(&shifts) {
            ones_and_responses.extend(y.iter().map(|y| y - shift));
        }
        let extra = View::new(&ones_and_responses, count, 1 + shifts.len());
        let roots: Vec<f64> = if is_in_place {
            Vec::new()
        } else {
            weights.iter().map(|w| w.sqrt()).collect()
        };
        let size = design.columns() + 1 + shifts.len();

        let sum_rows = |piece: Range<usize>| {
            if let Some(view) = design.view().filter(|_| is_in_place) {
                return gram_in_place(view, extra, piece, control);
            }
            gram::<f64>(piece.len(), size, 0, control, |j, rows, out| {
                let rows = piece.start + rows.start..piece.start + rows.end;
                let Some(k) = j.checked_sub(design.columns()) else {
                    return design.write(j, rows, &roots, out);
                };
                for (out, i) in out.iter_mut().zip(rows) {
                    *out = roots[i] * ones_and_responses[k * count + i];
                }
            })
        };
        let pieces = (count / ROWS_PER_PIECE).clamp(1, MOST_PIECES);
        let ranges = (0..pieces)
            .map(|piece| piece * count / pieces..(piece + 1) * count / pieces)
            .collect();
        let _room = claim((pieces + 2) * size * size)?;
        let mut sums = Square::zeros(size);
        for piece in control.map(ranges, sum_rows) {
            for (j, column) in piece.chunks(size).enumerate() {
                add_scaled(sums.column_mut(j), 1.0, column);
            }
        }
        sums.mirror(0);
        Ok(Self {
            design,
            y,
            shifts,
            weights: weights.to_vec(),
            sums,
        })
    }

    /// The upper triangle of what the rows that `weights` leaves out add to the sums.
    fn left_out_sums(&self, weights: &[f64], control: &Control) -> Vec<f64> {
        let left_out: Vec<usize> = (0..weights.len())
            .filter(|&i| weights[i] != self.weights[i])
            .collect();
        let roots: Vec<f64> = left_out.iter().map(|&i| self.weights[i].sqrt()).collect();
        gram::<f64>(
            left_out.len(),
            self.sums.size(),
            0,
            control,
            |j, rows, out| {
                let picked = &left_out[rows.clone()];
                let places = out.iter_mut().zip(&roots[rows]);
                match j.checked_sub(self.design.columns() + 1) {
                    None => places
                        .zip(self.design.standardised_rows(j, picked))
                        .for_each(|((out, root), z)| *out = root * z),
                    Some(k) => {
                        let y = &self.y[k * weights.len()..];
                        places.zip(picked).for_each(|((out, root), &row)| {
                            *out = root * (y[row] - self.shifts[k])
                        });
                    }
                }
            },
        )
    }

    /// How many doubles `part` allocates.
    pub fn room_for_part(&self) -> usize {
        3 * self.sums.size().pow(2)
    }

    /// The problem of the rows with `weights`, which are these moments' own with some set to zero.
    ///
    /// `design` is standardised on those rows. `None` if the subtraction would lose too many digits.
    pub fn part(&self, design: &Design, weights: &[f64], control: &Control) -> Option<Gram> {
        let columns = design.columns();
        let size = self.sums.size();
        // Each column of `design` is `scale` times ours plus `shift` times the column of ones.
        let mut scale = vec![1.0; size];
        let mut shift = vec![0.0; size];
        for j in 0..columns {
            let inverse_scale = design.inverse_scale(j);
            scale[j] = if inverse_scale == 0.0 {
                0.0
            } else {
                inverse_scale / self.design.inverse_scale(j)
            };
            shift[j] = (self.design.centre(j) - design.centre(j)) * inverse_scale;
        }
        let share = 1.0 / sum(weights);
        if (0..columns)
            .any(|j| scale[j] * scale[j] * share * self.sums.column(j)[j] > MOST_CANCELLED)
        {
            return None;
        }
        let lost = self.left_out_sums(weights, control);
        let kept = |i: usize, j: usize| {
            share * (self.sums.column(j)[i] - lost[i.max(j) * size + i.min(j)])
        };
        if (columns + 1..size)
            .any(|k| kept(k, k) < LEAST_KEPT_RESPONSE * share * self.sums.column(k)[k])
        {
            return None;
        }
        let means: Vec<f64> = (0..size).map(|i| scale[i] * kept(i, columns)).collect();
        let mut products = Square::zeros(size);
        for j in 0..size {
            let all = &self.sums.column(j)[..=j];
            let lost = &lost[j * size..][..=j];
            let rate = scale[j] * share;
            let own_shift = shift[j];
            let own_mean = means[j] + shift[j];
            let sums = all.iter().zip(lost).zip(&scale);
            let entries = products.column_mut(j).iter_mut().zip(sums);
            for ((out, ((all, lost), scale)), (mean, shift)) in
                entries.zip(means.iter().zip(&shift))
            {
                *out = scale * rate * (all - lost) + mean * own_shift + shift * own_mean;
            }
        }
        products.mirror(0);
        let zeros = vec![0.0; size * self.shifts.len()];
        let point = Point {
            beta: zeros.clone(),
            product: zeros,
        };
        Some(Gram {
            products,
            shifts: self.shifts.clone(),
            current: point.clone(),
            trial: point,
            whole_step: None,
        })
    }
}

/// `½ Σₖ bₖᵀ M bₖ`, where `bₖ` holds output `k`'s coefficients and −1 for its response.
pub(crate) struct Gram {
    products: Square,
    shifts: Vec<f64>,
    current: Point,
    trial: Point,
    /// The first trial point, once it has been shortened.
    whole_step: Option<Point>,
}

/// Each `bₖ` and `M bₖ`, run after run.
#[derive(Clone)]
struct Point {
    beta: Vec<f64>,
    product: Vec<f64>,
}

impl Point {
    fn loss(&self) -> f64 {
        0.5 * dot(&self.beta, &self.product)
    }

    fn towards(&self, other: &Self, share: f64) -> Self {
        let blend = |from: &[f64], to: &[f64]| {
            from.iter()
                .zip(to)
                .map(|(from, to)| from + share * (to - from))
                .collect()
        };
        Self {
            beta: blend(&self.beta, &other.beta),
            product: blend(&self.product, &other.product),
        }
    }
}

impl Objective<'_> for Gram {
    fn try_point(&mut self, ids: &[usize], beta: &[f64]) -> f64 {
        let size = self.products.size();
        let outputs = self.shifts.len();
        let first_response = size - outputs;
        let trial = &mut self.trial;
        trial.beta.fill(0.0);
        trial.product.fill(0.0);
        for (id, &b) in ids.iter().zip(beta) {
            trial.beta[id % outputs * size + id / outputs] = b;
        }
        for (k, (beta, product)) in trial
            .beta
            .chunks_mut(size)
            .zip(trial.product.chunks_mut(size))
            .enumerate()
        {
            beta[first_response - 1] -= self.shifts[k];
            beta[first_response + k] = -1.0;
            self.products
                .add_product(beta.iter().copied().enumerate(), product);
        }
        self.whole_step = None;
        trial.loss()
    }

    fn shorten(&mut self, share: f64) -> LinePoint {
        let whole = self.whole_step.get_or_insert_with(|| self.trial.clone());
        self.trial = self.current.towards(whole, share);
        let step = difference(&whole.beta, &self.current.beta);
        LinePoint {
            loss: self.trial.loss(),
            derivative: dot(&step, &self.trial.product),
        }
    }

    fn accept(&mut self) {
        std::mem::swap(&mut self.current, &mut self.trial);
    }

    fn gradient(&self, columns: &[usize], out: &mut [f64]) {
        let outputs = self.shifts.len();
        for (k, product) in self
            .current
            .product
            .chunks(self.products.size())
            .enumerate()
        {
            for &j in columns {
                out[j * outputs + k] = product[j];
            }
        }
    }

    fn gradient_scale(&self) -> f64 {
        (2.0 * self.current.loss()).abs().sqrt()
    }

    fn hessian(&self, ids: &[usize], _precise: bool, hessian: &mut Square, _: &Control) {
        let first = hessian.size();
        let outputs = self.shifts.len();
        hessian.resize(ids.len());
        let places: Vec<(usize, usize)> =
            ids.iter().map(|id| (id / outputs, id % outputs)).collect();
        for (j, &(column, output)) in places.iter().enumerate().skip(first) {
            let source = self.products.column(column);
            let target = hessian.column_mut(j);
            for (out, &(other_column, other_output)) in target.iter_mut().zip(&places) {
                *out = if other_output == output {
                    source[other_column]
                } else {
                    0.0
                };
            }
            target[j] = target[j].abs() * (1.0 + DOUBLE_JITTER) + LEAST_CURVATURE;
        }
        hessian.mirror(first);
    }

    fn smoothness(&self) -> Smoothness {
        Smoothness::Quadratic
    }
}
