//! Order statistics and rankings.

/// Makes the median absolute deviation estimate a normal standard deviation.
pub(crate) const MAD_TO_SD: f64 = 1.4826;

/// The quantile by linear interpolation. It reorders `values`, which must not be empty.
pub(crate) fn quantile(values: &mut [f64], probability: f64) -> f64 {
    let position = probability * (values.len() - 1) as f64;
    let (_, &mut below, above) = values.select_nth_unstable_by(position as usize, f64::total_cmp);
    if position.fract() == 0.0 {
        return below;
    }
    below + position.fract() * (above.iter().copied().fold(f64::INFINITY, f64::min) - below)
}

/// The median, and the MAD or, where that is zero, the standard deviation.
pub(crate) fn median_and_spread(values: &[f64]) -> (f64, f64) {
    let mut scratch = values.to_vec();
    let median = quantile(&mut scratch, 0.5);
    scratch.iter_mut().for_each(|v| *v = (*v - median).abs());
    let mad = MAD_TO_SD * quantile(&mut scratch, 0.5);
    if mad > 0.0 {
        return (median, mad);
    }
    let count = values.len() as f64;
    let shift = values.iter().map(|v| v - median).sum::<f64>() / count;
    (
        median,
        (values
            .iter()
            .map(|v| (v - median - shift).powi(2))
            .sum::<f64>()
            / count)
            .sqrt(),
    )
}

/// The positions of `values` from least to greatest; ties keep their order.
pub(crate) fn ascending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    order
}

/// The positions of the `count` largest values, from the largest; ties keep their order.
pub(crate) fn largest_first(values: &[f64], count: usize) -> Vec<usize> {
    let Some(least) = nth_largest(&mut values.to_vec(), count.saturating_sub(1)) else {
        return Vec::new();
    };
    let mut order: Vec<usize> = (0..values.len())
        .filter(|&at| values[at].total_cmp(&least).is_ge())
        .collect();
    order.sort_unstable_by(|&a, &b| values[b].total_cmp(&values[a]).then(a.cmp(&b)));
    order.truncate(count);
    order
}

/// The `rank`-th largest value, counting from zero, or the least of fewer. It reorders `values`.
pub(crate) fn nth_largest(values: &mut [f64], rank: usize) -> Option<f64> {
    let rank = rank.min(values.len().checked_sub(1)?);
    Some(*values.select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1)
}

/// The distinct values in rising order.
pub(crate) fn distinct(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    values
}
