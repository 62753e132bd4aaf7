//! When a least-squares fit is made from sums of products.

use super::context::FitContext;
use crate::control::Control;
use crate::data::Design;
use crate::error::Result;
use crate::loss::Family;
use crate::memory::claim;
use crate::solver::{Moments, Objective, Rows};

/// Past this many coefficients, all the products cost more than a path that uses some of them. Folds
/// share the products, and so raise the limit.
const MOST_COEFFICIENTS: usize = 250;
const MOST_SHARED_COEFFICIENTS: usize = 1500;

/// The objective of one training part: from `moments` where there are any, and else from the rows.
pub(super) fn objective<'a>(
    moments: Option<&Moments>,
    design: &Design<'a>,
    weights: &[f64],
    control: &Control,
    rows: impl FnOnce() -> Rows<'a>,
) -> Result<Box<dyn Objective<'a> + 'a>> {
    let _room = claim(moments.map_or(0, Moments::room_for_part))?;
    Ok(
        match moments.and_then(|moments| moments.part(design, weights, control)) {
            Some(gram) => Box::new(gram),
            None => Box::new(rows()),
        },
    )
}

/// Whether least squares is cheaper from sums of products than from the rows.
pub(super) fn suits_moments(context: &FitContext, columns: usize) -> bool {
    let is_once_each = context
        .splits
        .iter()
        .all(|split| split.train.is_sorted_by(|a, b| a < b));
    let most = if context.splits.len() > 2 {
        MOST_SHARED_COEFFICIENTS
    } else {
        MOST_COEFFICIENTS
    };
    context.response.family == Family::Gaussian
        && context.coded.is_complete()
        && !context.design.is_sparse()
        && is_once_each
        && columns <= context.data.rows()
        && columns * context.response.outputs() <= most
}
