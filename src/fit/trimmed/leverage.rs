//! Rows that sit far outside the bulk of some marker.
//!
//! A cluster of such rows can turn a slope round and then fit well, so that trimming by loss keeps
//! it. They are told from the tail of a skewed marker by the empty gap that sets them apart.

use crate::data::Design;

/// In spreads of its own side of the column: how far out a row must be, and how wide the gap.
const FAR: f64 = 4.5;
const GAP: f64 = 1.5;

/// Which of `rows` are isolated in some column. No more than `room` are, the farthest first.
pub(super) fn isolated_rows(
    design: &Design,
    rows: &[usize],
    room: usize,
    strata: &dyn Fn(usize) -> usize,
) -> Vec<usize> {
    let mut found: Vec<(f64, Vec<usize>)> = Vec::new();
    for j in (0..design.columns()).filter(|&j| design.factor(j) > 0.0) {
        let z: Vec<f64> = design.standardised(j).collect();
        for sign in [1.0, -1.0].into_iter().filter(|sign| rows.iter().any(|&row| sign * z[row] > FAR)) {
            let mut side: Vec<(f64, usize)> =
                rows.iter().map(|&row| (sign * z[row], row)).filter(|pair| pair.0 > 0.0).collect();
            side.sort_by(|a, b| a.0.total_cmp(&b.0));
            // A column with few values, such as a rare 0/1 level, has gaps by nature.
            let kinds = side.chunk_by(|a, b| a.0 == b.0).count();
            let unit = (side[side.len() / 2].0 / 0.6745).max(1.0);
            let is_gap = |&at: &usize| {
                side[at].0 > FAR * unit && side[at].0 - side[at - 1].0 > (GAP * unit).max(0.5 * side[at - 1].0)
            };
            let Some(first) = (side.len().saturating_sub(room).max(1)..side.len()).find(is_gap).filter(|_| kinds > 5)
            else {
                continue;
            };
            let cluster: Vec<usize> = side[first..].iter().map(|pair| pair.1).collect();
            // Most of a class, set apart, is a good marker at work.
            let class = strata(cluster[0]);
            let is_own_class = 2 * cluster.iter().filter(|&&row| strata(row) == class).count()
                > rows.iter().filter(|&&row| strata(row) == class).count();
            // A lone row cannot mask itself, and among many columns each row is alone in some.
            if !is_own_class && cluster.len() >= 3.max(rows.len() / 50) {
                found.push(((side[first].0 - side[first - 1].0) / side[first - 1].0.max(unit), cluster));
            }
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut isolated = std::collections::BTreeSet::new();
    for (_, cluster) in found {
        if isolated.len() + cluster.iter().filter(|row| !isolated.contains(*row)).count() <= room {
            isolated.extend(cluster);
        }
    }
    isolated.into_iter().collect()
}
