//! What a user should hear about the columns of a fit.

use std::collections::BTreeSet;

use crate::data::{Coded, Design};
use crate::error::Notice;

/// Chance makes whole numbers rise, or fall, through fewer rows than this.
const LEAST_NUMBERED_ROWS: usize = 12;

pub(super) fn about_columns(
    coded: &Coded,
    design: &Design,
    copies: &[(usize, usize)],
    used: &BTreeSet<usize>,
) -> Vec<Notice> {
    let named = |test: &dyn Fn(usize) -> bool| {
        Some(
            (0..coded.columns())
                .filter(|&j| test(j))
                .map(|j| coded.name(j))
                .collect::<Vec<_>>(),
        )
        .filter(|names| !names.is_empty())
    };
    let mut notices = Vec::new();
    notices.extend(named(&|j| design.inverse_scale(j) == 0.0).map(Notice::Constant));
    notices.extend((!copies.is_empty()).then(|| {
        Notice::Copies(
            copies
                .iter()
                .map(|&(a, b)| (coded.name(a), coded.name(b)))
                .collect(),
        )
    }));
    notices.extend(named(&|j| is_identifier(design, j)).map(Notice::Identifiers));
    if let Ok(is_case) = coded.data.outcome.cases() {
        let is_used = |j: usize| used.contains(&coded.sources[j].0);
        let is_separating =
            |&j: &usize| is_used(j) && separates(&design.raw(j), &is_case, &coded.data.weights);
        notices.extend(
            (0..coded.columns())
                .find(is_separating)
                .map(|j| Notice::Separation(coded.name(j))),
        );
    }
    notices
}

/// Whole numbers that only rise, or only fall.
pub(super) fn is_identifier(design: &Design, j: usize) -> bool {
    if design.is_mostly_empty(j) {
        return false;
    }
    let column = design.raw(j);
    let is_monotone = |sign: f64| {
        column
            .windows(2)
            .all(|pair| pair[1].fract() == 0.0 && sign * (pair[1] - pair[0]) >= 1.0)
    };
    column.len() >= LEAST_NUMBERED_ROWS
        && column[0].fract() == 0.0
        && (is_monotone(1.0) || is_monotone(-1.0))
}

fn separates(column: &[f64], is_case: &[bool], weights: &[f64]) -> bool {
    let mut ranges = [(f64::INFINITY, f64::NEG_INFINITY); 2];
    column
        .iter()
        .zip(is_case)
        .zip(weights)
        .filter(|row| *row.1 > 0.0)
        .all(|((&x, &case), _)| {
            let range = &mut ranges[usize::from(case)];
            *range = (range.0.min(x), range.1.max(x));
            ranges[0].1 < ranges[1].0 || ranges[1].1 < ranges[0].0
        })
}
