//! A few cheap steps, for searches that rank thousands of rough fits.

use super::Solution;
use crate::data::Design;
use crate::loss::Loss;
use crate::numeric::vector::dot;
use crate::penalty::{Regulariser, Shape};

/// Up to `steps` proximal gradient steps of Barzilai and Borwein's length, each of which descends.
///
/// The regulariser has a block for each column.
pub(crate) fn descend(
    design: &Design,
    loss: &dyn Loss,
    regulariser: &Regulariser,
    from: &Solution,
    lam: f64,
    steps: usize,
) -> Solution {
    let (outputs, columns) = (loss.outputs(), (0..=design.columns()).collect::<Vec<_>>());
    let [mut beta, mut gradient, mut next, mut last] = [(); 4].map(|()| vec![0.0; columns.len() * outputs]);
    from.terms.iter().for_each(|&(id, b)| beta[id] = b);
    let mut slope = vec![0.0; design.rows() * outputs];
    let evaluate = |beta: &[f64], slope: &mut [f64]| {
        let mut fit = Solution {
            lam,
            terms: beta.iter().copied().enumerate().filter(|term| term.1 != 0.0).collect(),
            ..Solution::default()
        };
        fit.loss = loss.evaluate(&fit.predictors(design, outputs), slope);
        fit.objective = fit.loss
            + beta.chunks(outputs).enumerate().map(|(block, beta)| regulariser.value(block, beta, lam)).sum::<f64>();
        fit
    };
    let (mut fit, mut length) = (evaluate(&beta, &mut slope), 0.2);
    for step in 0..steps {
        std::mem::swap(&mut gradient, &mut last);
        design.correlate(&columns, &slope, &mut gradient);
        if step > 0 {
            // `next` holds the point before, so these become the last move and its effect.
            next.iter_mut().zip(&beta).for_each(|(before, b)| *before -= b);
            last.iter_mut().zip(&gradient).for_each(|(before, g)| *before -= g);
            length = (dot(&next, &next) / dot(&next, &last)).max(length / 4.0).min(1e3 * length);
        }
        let mut attempt = || {
            for (block, ((next, beta), gradient)) in
                next.chunks_mut(outputs).zip(beta.chunks(outputs)).zip(gradient.chunks(outputs)).enumerate()
            {
                next.iter_mut().zip(beta).zip(gradient).for_each(|((next, b), g)| *next = b - length * g);
                match regulariser.shape {
                    _ if regulariser.is_excluded(block) || regulariser.span(block).is_empty() => next.fill(0.0),
                    Shape::Separable(penalty) => {
                        let coordinate = regulariser.coordinate(penalty, block, lam);
                        next.iter_mut().for_each(|z| *z = coordinate.descend(*z, 0.0, 1.0 / length));
                    }
                    Shape::Grouped(penalty) => {
                        let (penalty, level) = regulariser.group(penalty, block, lam);
                        penalty.prox(next, length * level);
                    }
                }
            }
            let trial = evaluate(&next, &mut slope);
            length *= if trial.objective < fit.objective { 1.0 } else { 0.3 };
            (trial.objective < fit.objective).then_some(trial)
        };
        match (0..12).find_map(|_| attempt()) {
            Some(better) => fit = better,
            None => break,
        }
        std::mem::swap(&mut beta, &mut next);
    }
    fit
}
