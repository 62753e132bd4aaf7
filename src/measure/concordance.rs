use crate::error::{Result, require_finite, require_length};
use crate::loss::Cox;
use crate::numeric::order::distinct;

/// Harrell's concordance of `risks` with right-censored times, or `None` if no pair can be ordered.
///
/// A pair counts by the product of its weights, and a tie in risk counts one half.
pub fn concordance(
    time: &[f64],
    event: &[bool],
    risks: &[f64],
    weights: &[f64],
) -> Result<Option<f64>> {
    for (name, found) in [
        ("the events", event.len()),
        ("the risks", risks.len()),
        ("the weights", weights.len()),
    ] {
        require_length(name, time.len(), found)?;
    }
    require_finite("time", time)?;
    require_finite("score", risks)?;
    let levels = distinct(risks.to_vec());
    let rank = |row: usize| levels.partition_point(|&level| level < risks[row]);
    // A Fenwick tree of the weight, by risk, of the rows that outlive the present one.
    let mut tree = vec![0.0; levels.len() + 1];
    let weight_below = |tree: &[f64], end: usize| {
        std::iter::successors(Some(end), |at| Some(at & at.wrapping_sub(1)))
            .take_while(|&at| at > 0)
            .map(|at| tree[at])
            .sum::<f64>()
    };
    let mut right = 0.0;
    let mut pairs = 0.0;
    for tied in
        Cox::order(time, event).chunk_by(|&a, &b| time[a] == time[b] && event[a] == event[b])
    {
        for &row in tied.iter().filter(|&&row| event[row]) {
            right += weights[row]
                * (weight_below(&tree, rank(row)) + weight_below(&tree, rank(row) + 1))
                / 2.0;
            pairs += weights[row] * weight_below(&tree, levels.len());
        }
        for &row in tied {
            let mut at = rank(row) + 1;
            while at < tree.len() {
                tree[at] += weights[row];
                at += at & at.wrapping_neg();
            }
        }
    }
    Ok((pairs > 0.0).then(|| right / pairs))
}
