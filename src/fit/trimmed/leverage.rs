//! Rows that sit far outside the bulk of some marker.
//!
//! A cluster of such rows can turn a slope round and then fit well, so that trimming by loss keeps
//! it. They are told from the tail of a skewed marker by the empty gap that sets them apart.

use std::collections::BTreeSet;

use crate::data::{Design, Outcome};
use crate::numeric::order::MAD_TO_SD;

/// In spreads of its own side of the column: how far out a row must be, and how wide the gap.
const FAR: f64 = 4.5;
const GAP: f64 = 1.5;
/// A skewed tail thins as it goes, so a gap must also be this share of the distance before it.
const RELATIVE_GAP: f64 = 0.5;
/// A side with no more values than this, such as a rare 0/1 level, has gaps by nature.
const MOST_DISCRETE_VALUES: usize = 5;
/// A lone row cannot mask itself, and among many columns each row is alone in some. So a cluster has
/// at least this many rows, and one row in that many.
const LEAST_CLUSTER: usize = 3;
const ROWS_PER_MEMBER: usize = 50;

struct Cluster {
    rows: Vec<usize>,
    /// The gap before it, over the distance before that.
    isolation: f64,
}

/// The rows, at most `room`, that lie past a gap among the positive `distances`.
fn cluster_past_gap(
    distances: impl Fn(usize) -> f64,
    rows: &[usize],
    room: usize,
) -> Option<Cluster> {
    let mut side: Vec<usize> = rows
        .iter()
        .copied()
        .filter(|&row| distances(row) > 0.0)
        .collect();
    side.sort_by(|&a, &b| distances(a).total_cmp(&distances(b)));
    let sorted: Vec<f64> = side.iter().map(|&row| distances(row)).collect();
    if sorted.chunk_by(|a, b| a == b).count() <= MOST_DISCRETE_VALUES {
        return None;
    }
    let unit = (MAD_TO_SD * sorted[sorted.len() / 2]).max(1.0);
    let gap = |at: usize| sorted[at] - sorted[at - 1];
    let is_gap = |&at: &usize| {
        sorted[at] > FAR * unit && gap(at) > (GAP * unit).max(RELATIVE_GAP * sorted[at - 1])
    };
    let first = (side.len().saturating_sub(room).max(1)..side.len()).find(is_gap)?;
    Some(Cluster {
        rows: side.split_off(first),
        isolation: gap(first) / sorted[first - 1].max(unit),
    })
}

/// Most of a class, set apart, is a good marker at work.
fn is_most_of_a_class(cluster: &[usize], rows: &[usize], outcome: &Outcome) -> bool {
    let class = outcome.stratum(cluster[0]);
    let members = |rows: &[usize]| {
        rows.iter()
            .filter(|&&row| outcome.stratum(row) == class)
            .count()
    };
    2 * members(cluster) > members(rows)
}

/// Which of `rows` are isolated in some column. No more than `room` are, the farthest first.
pub(super) fn isolated_rows(
    design: &Design,
    rows: &[usize],
    room: usize,
    outcome: &Outcome,
) -> Vec<usize> {
    let mut clusters = Vec::new();
    for j in (0..design.columns()).filter(|&j| design.inverse_scale(j) > 0.0) {
        let z: Vec<f64> = design.standardised(j).collect();
        for sign in [1.0, -1.0] {
            if rows.iter().any(|&row| sign * z[row] > FAR) {
                clusters.extend(cluster_past_gap(|row| sign * z[row], rows, room));
            }
        }
    }
    let least = LEAST_CLUSTER.max(rows.len() / ROWS_PER_MEMBER);
    clusters.retain(|cluster| {
        cluster.rows.len() >= least && !is_most_of_a_class(&cluster.rows, rows, outcome)
    });
    clusters.sort_by(|a, b| b.isolation.total_cmp(&a.isolation));
    let mut isolated = BTreeSet::new();
    for cluster in clusters {
        let new = cluster
            .rows
            .iter()
            .filter(|row| !isolated.contains(*row))
            .count();
        if isolated.len() + new <= room {
            isolated.extend(cluster.rows);
        }
    }
    isolated.into_iter().collect()
}
