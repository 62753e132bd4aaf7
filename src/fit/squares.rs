//! When a least-squares fit is made from sums of products.

use super::study::Study;
use crate::control::Control;
use crate::data::Design;
use crate::loss::Family;
use crate::solver::{Moments, Objective, Rows};

/// The objective of one training part: from `moments` where there are any, and else from the rows.
pub(super) fn objective<'a>(
    moments: Option<&Moments>,
    design: &Design<'a>,
    weights: &[f64],
    control: &Control,
    rows: impl FnOnce() -> Rows<'a>,
) -> Box<dyn Objective<'a> + 'a> {
    match moments.and_then(|moments| moments.part(design, weights, control)) {
        Some(gram) => Box::new(gram),
        None => Box::new(rows()),
    }
}

/// Whether least squares is cheaper from sums of products than from the rows.
pub(super) fn suits_moments(study: &Study, columns: usize) -> bool {
    let is_once_each = study.splits.iter().all(|split| split.train.is_sorted_by(|a, b| a < b));
    let most = if study.splits.len() > 2 { 1500 } else { 250 };
    study.response.family == Family::Gaussian
        && study.coded.is_complete()
        && is_once_each
        && columns <= study.data.rows()
        && columns * study.response.outputs() <= most
}
