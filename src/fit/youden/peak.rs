//! The cut-off at which the smoothed index of some margins is greatest.

use crate::loss::{Loss, YoudenLoss};
use crate::numeric::vector::sum;

/// The range is a few bandwidths wide, so this many steps miss no peak.
const STEPS: usize = 6;
/// The best step is then cut this many times, each of which gains a few digits.
const CUTS: usize = 2;

/// The loss at a cut-off, and its derivative there.
#[derive(Clone, Copy)]
struct Point {
    cutoff: f64,
    loss: f64,
    slope: f64,
}

/// The least point of the cubic through two points, if the loss falls at the first and rises at the second.
fn dip(left: Point, right: Point) -> Option<(f64, f64)> {
    if !(left.slope < 0.0 && right.slope >= 0.0) {
        return None;
    }
    let width = right.cutoff - left.cutoff;
    let rise = right.loss - left.loss;
    let linear = width * left.slope;
    let square = 3.0 * rise - 2.0 * linear - width * right.slope;
    let cubic = rise - linear - square;
    let share = -linear / (square + (square * square - 3.0 * cubic * linear).max(0.0).sqrt());
    let share = share.min(1.0);
    let loss = left.loss + share * (linear + share * (square + share * cubic));
    Some((left.cutoff + share * width, loss))
}

/// The best cut-off from `low` to `high`.
pub(super) fn smoothed_cutoff(index: &YoudenLoss, margins: &[f64], low: f64, high: f64) -> f64 {
    let mut shifted = margins.to_vec();
    let mut slopes = margins.to_vec();
    let mut point_at = |cutoff: f64| {
        for (out, margin) in shifted.iter_mut().zip(margins) {
            *out = margin - cutoff;
        }
        Point {
            cutoff,
            loss: index.evaluate(&shifted, &mut slopes),
            slope: -sum(&slopes),
        }
    };
    let step = (high - low).abs() / STEPS as f64;
    let mut points: Vec<Point> = (0..=STEPS)
        .map(|k| point_at(low.min(high) + step * k as f64))
        .collect();
    let best_of = |points: &[Point]| {
        let dips = points.windows(2).filter_map(|pair| dip(pair[0], pair[1]));
        let tried = points.iter().map(|point| (point.cutoff, point.loss));
        let best = dips.chain(tried).min_by(|a, b| a.1.total_cmp(&b.1));
        best.map_or(low, |(cutoff, _)| cutoff)
    };
    for _ in 0..CUTS {
        let cutoff = best_of(&points);
        if let Err(at) = points.binary_search_by(|point| point.cutoff.total_cmp(&cutoff)) {
            points.insert(at, point_at(cutoff));
        }
    }
    best_of(&points)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loss::Widths;
    use crate::numeric::random::Random;
    use crate::smoothing::Kernel;

    #[test]
    fn no_point_of_a_fine_grid_does_better() {
        for seed in 0..50 {
            let mut random = Random::new(seed, 0);
            let is_case: Vec<bool> = (0..40).map(|row| row % 3 == 0).collect();
            let draw = |&case: &bool| 5.0 * random.uniform() + 2.0 * f64::from(case);
            let margins: Vec<f64> = is_case.iter().map(draw).collect();
            let widths = Widths::Fixed([1.0; 2]);
            let index = YoudenLoss::new(&is_case, &[1.0; 40], 0.5, Kernel::Gaussian, widths);
            let loss_at = |cutoff: f64| {
                let shifted: Vec<f64> = margins.iter().map(|margin| margin - cutoff).collect();
                index.evaluate(&shifted, &mut [0.0; 40])
            };
            let found = loss_at(smoothed_cutoff(&index, &margins, 1.0, 6.0));
            assert!((100..=600).all(|k| loss_at(f64::from(k) / 100.0) > found - 1e-9));
        }
    }
}
