//! Limits that pull a column's wild values in, and leave an ordinary column alone.

use crate::numeric::columns::moments_within;
use crate::numeric::vector::dot;

pub(super) struct Winsoriser<'w> {
    /// They sum to one.
    weights: &'w [f64],
    /// How many spreads from its centre a normal column of this length almost never reaches.
    wild: f64,
}

/// A normal standard deviation over its mean absolute deviation.
const TO_SD: f64 = 1.2533;
/// In spreads: how far the bulk of a column reaches, and where a column with wild values is held.
const BULK: f64 = 2.5;
const LIMIT: f64 = 2.0;

impl<'w> Winsoriser<'w> {
    pub fn new(weights: &'w [f64]) -> Self {
        Self { weights, wild: (-2.0 * dot(weights, weights).ln()).max(0.0).sqrt() + 2.0 }
    }

    /// The bulk of a column is found by trimming until nothing changes, which needs no sort.
    pub fn limits(&self, x: &[f64], mean: f64, sd: f64) -> Option<[f64; 2]> {
        let within = |centre: f64, reach: f64| moments_within(x, self.weights, centre, reach);
        let [all, _, deviation] = within(mean, f64::INFINITY);
        let (mut centre, mut spread, mut kept) = (mean, TO_SD * deviation, all);
        // Near a normal law's ratio and with no far value, there is nothing to trim for.
        if sd < 1.05 * spread && within(mean, (self.wild - 1.5) * spread)[0] == all {
            return None;
        }
        for _ in 0..6 {
            let [mass, shift, deviation] = within(centre, BULK * spread);
            let is_settled = (mass - kept).abs() < 0.012 && shift.abs() <= 0.1 * deviation;
            (centre, spread, kept) = (centre + shift / mass, TO_SD * deviation / mass, mass);
            if is_settled {
                break;
            }
        }
        if kept == all || within(centre, self.wild * spread)[0] == all {
            return None;
        }
        // A rare level of a 0/1 column, or a marker that is mostly at its limit, is not a wild value.
        let [mass, shift, _] = within(centre, LIMIT * spread);
        let bulk_varies = within(centre + shift / mass, 1e-9 * sd.min(spread) + 1e-14 * centre.abs())[0] < 0.99 * mass;
        bulk_varies.then_some([centre - LIMIT * spread, centre + LIMIT * spread])
    }
}
