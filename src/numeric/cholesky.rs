//! A Cholesky factor whose rows come and go in quadratic time.

use pulp::{Arch, Simd};

use super::dense::Square;
use super::vector::{dot_with, vectorised};

/// A pivot is held above this share of its diagonal entry, so a dependent column gives a long
/// step along the null direction and not a failure.
const SMALLEST_PIVOT: f64 = 1e-12;
/// Shares of the diagonal that are added in turn, until a matrix that rounding spoilt has a factor.
const DAMPINGS: [f64; 6] = [SMALLEST_PIVOT, 1e-9, 1e-6, 1e-4, 1e-2, 1.0];

#[derive(Default)]
pub(crate) struct Cholesky {
    lower: Square,
}

impl Cholesky {
    /// Factorises the matrix whose column `j`, from the diagonal down, is written by `fill`.
    pub fn reset(&mut self, size: usize, fill: impl Fn(usize, &mut [f64])) {
        self.lower.resize(0);
        self.lower.resize(size);
        for damping in DAMPINGS {
            for j in 0..size {
                let column = &mut self.lower.column_mut(j)[j..];
                fill(j, column);
                column[0] *= 1.0 + damping;
            }
            if self.lower.factorise() {
                return;
            }
        }
    }

    /// Appends a row with the entries `across` and the diagonal entry `own`.
    pub fn push(&mut self, across: &mut [f64], own: f64) {
        let size = self.lower.size();
        forward(&self.lower, across);
        self.lower.resize(size + 1);
        for (j, &value) in across.iter().enumerate() {
            self.lower.column_mut(j)[size] = value;
        }
        let pivot = own - across.iter().map(|v| v * v).sum::<f64>();
        self.lower.column_mut(size)[size] = pivot.abs().max(SMALLEST_PIVOT * own).sqrt();
    }

    pub fn remove(&mut self, row: usize) {
        let size = self.lower.size();
        let lower = &mut self.lower;
        let mut spike = lower.column(row).to_vec();
        for j in 0..row {
            lower.column_mut(j).copy_within(row + 1.., row);
        }
        // Rotations fold the lost column into the later ones as they move up and left.
        vectorised(
            #[inline(always)]
            || {
                for j in row + 1..size {
                    let (target, source) = lower.neighbours_mut(j - 1);
                    let length = (source[j] * source[j] + spike[j] * spike[j]).sqrt();
                    let cos = source[j] / length;
                    let sin = spike[j] / length;
                    for ((out, &l), s) in target[j - 1..]
                        .iter_mut()
                        .zip(&source[j..])
                        .zip(&mut spike[j..])
                    {
                        (*out, *s) = (cos * l + sin * *s, cos * *s - sin * l);
                    }
                }
            },
        );
        lower.resize(size - 1);
    }

    pub fn of(matrix: &Square) -> Self {
        let mut factor = Self::default();
        factor.reset(matrix.size(), |j, out| {
            out.copy_from_slice(&matrix.column(j)[j..])
        });
        factor
    }

    /// The inverse of a small positive definite matrix.
    pub fn invert(matrix: &Square) -> Square {
        let factor = Self::of(matrix);
        let mut inverse = Square::from_fn(matrix.size(), |i, j| f64::from(i == j));
        (0..matrix.size()).for_each(|j| factor.solve(inverse.column_mut(j)));
        inverse
    }

    /// `bᵀA⁻¹b` for many vectors `b`, given as a run of their first entries, then of their second, and so on.
    pub fn quadratic_forms(&self, mut entries: Vec<f64>) -> Vec<f64> {
        let size = self.lower.size();
        let count = entries.len() / size;
        let mut forms = vec![0.0; count];
        vectorised(
            #[inline(always)]
            || {
                for j in 0..size {
                    let column = self.lower.column(j);
                    let (solved, rest) = entries[j * count..].split_at_mut(count);
                    let rate = 1.0 / column[j];
                    for (value, form) in solved.iter_mut().zip(&mut forms) {
                        *value *= rate;
                        *form += *value * *value;
                    }
                    for (run, &factor) in rest.chunks_mut(count).zip(&column[j + 1..]) {
                        run.iter_mut()
                            .zip(&*solved)
                            .for_each(|(out, value)| *out -= factor * value);
                    }
                }
            },
        );
        forms
    }

    pub fn solve(&self, right: &mut [f64]) {
        forward(&self.lower, right);
        backward(&self.lower, right);
    }
}

fn forward(lower: &Square, right: &mut [f64]) {
    let size = lower.size();
    vectorised(
        #[inline(always)]
        || {
            // Four columns at a time share the loads and stores of the remainder.
            for first in (0..size).step_by(4) {
                let end = size.min(first + 4);
                for j in first..end {
                    let column = lower.column(j);
                    right[j] /= column[j];
                    for i in j + 1..end {
                        right[i] -= right[j] * column[i];
                    }
                }
                if end < size {
                    let (solved, rest) = right[first..size].split_at_mut(4);
                    let by = [solved[0], solved[1], solved[2], solved[3]];
                    let part = |k: usize| &lower.column(first + k)[end..];
                    for ((((out, a), b), c), d) in rest
                        .iter_mut()
                        .zip(part(0))
                        .zip(part(1))
                        .zip(part(2))
                        .zip(part(3))
                    {
                        *out -= (by[0] * a + by[1] * b) + (by[2] * c + by[3] * d);
                    }
                }
            }
        },
    );
}

#[pulp::with_simd(backward = Arch::new())]
#[inline(always)]
fn backward_with<'a, S: Simd>(simd: S, lower: &'a Square, right: &'a mut [f64]) {
    for j in (0..lower.size()).rev() {
        let column = lower.column(j);
        right[j] = (right[j] - dot_with(simd, &column[j + 1..], &right[j + 1..])) / column[j];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_updated_factor_solves_the_remaining_system() {
        let entry = |i: usize, j: usize| 0.6f64.powi(i.abs_diff(j) as i32);
        let mut factor = Cholesky::default();
        factor.reset(10, |j, out| {
            out.iter_mut()
                .zip(j..)
                .for_each(|(out, i)| *out = entry(i, j))
        });
        factor.push(&mut (0..10).map(|i| entry(i, 10)).collect::<Vec<_>>(), 1.0);
        factor.remove(3);
        factor.remove(0);
        let kept = [1, 2, 4, 5, 6, 7, 8, 9, 10];
        let mut solution = kept.map(|i| i as f64);
        factor.solve(&mut solution);
        for i in kept {
            let product: f64 = kept
                .iter()
                .zip(solution)
                .map(|(&j, x)| entry(i, j) * x)
                .sum();
            assert!((product - i as f64).abs() < 1e-9);
        }
    }
}
