//! The path on one set of training rows, and its fits in the data's units.

use super::settings::Pliable;
use crate::data::{Design, Scaling};
use crate::error::Result;
use crate::fit::context::FitContext;
use crate::fit::penalised_path::PenalisedPath;
use crate::fit::shrinkage::{regulariser, rescaled_factors};
use crate::fit::step::{Coefficient, Step};
use crate::loss::{Family, Modified, Response, combine};
use crate::numeric::order::quantile;
use crate::numeric::vector::{add_scaled, gather, mean_and_sd, normalised, sum};
use crate::penalty::{GroupPenalty, Shape};
use crate::solver::{Rows, Solution};
use crate::tuning::{Fitter, PathFitter};

pub(super) struct PliablePath<'a> {
    path: PenalisedPath<'a>,
    modifiers: Vec<Modifier>,
    /// The column of ones and then the modifiers, as held-out rows are scored with them.
    scored_modifiers: Vec<f64>,
}

/// How a modifier is standardised.
struct Modifier {
    centre: f64,
    inverse_scale: f64,
}

/// The column of ones, and then each of `runs` standardised.
fn standardised<'r>(
    modifiers: &[Modifier],
    runs: impl Iterator<Item = &'r [f64]>,
    rows: usize,
) -> Vec<f64> {
    let mut values = vec![1.0; rows];
    for (modifier, run) in modifiers.iter().zip(runs) {
        values.extend(
            run.iter()
                .map(|z| (z - modifier.centre) * modifier.inverse_scale),
        );
    }
    values
}

/// Each coded column's penalty factor; infinite for one that is only a modifier.
fn factors(settings: &Pliable, context: &FitContext) -> Result<Vec<f64>> {
    let columns = context.data.table.columns();
    let mut given = if settings.factors.is_empty() {
        vec![1.0; columns]
    } else {
        settings.factors.clone()
    };
    for (j, factor) in given.iter_mut().enumerate() {
        if !settings.modifiers_as_markers && settings.modifiers.contains(&j) {
            *factor = f64::INFINITY;
        }
    }
    let mut factors = context.factors(&given, settings.standardize)?;
    let mut of_markers = rescaled_factors(&given, columns)?;
    of_markers.retain(|factor| factor.is_finite());
    let mean = of_markers.iter().sum::<f64>() / of_markers.len() as f64;
    if mean > 0.0 {
        factors.iter_mut().for_each(|factor| *factor /= mean);
    }
    Ok(factors)
}

/// Leaves out this share of the markers: those least correlated with the outcome, which ranks them as t does.
fn screen(share: f64, factors: &mut [f64], design: &Design, response: &Response, weights: &[f64]) {
    let mean = if response.family == Family::Gaussian {
        mean_and_sd(&response.y, weights).0
    } else {
        0.0
    };
    let mut slopes = vec![0.0; response.rows];
    response
        .loss(weights)
        .evaluate(&vec![mean; response.rows], &mut slopes);
    let total = sum(&slopes);
    add_scaled(&mut slopes, -total, &normalised(weights));
    let markers: Vec<usize> = (0..factors.len())
        .filter(|&j| factors[j].is_finite())
        .collect();
    let mut strengths = vec![0.0; factors.len()];
    design.correlate(&markers, &slopes, &mut strengths);
    let mut sizes: Vec<f64> = markers.iter().map(|&j| strengths[j].abs()).collect();
    let least = if sizes.is_empty() {
        0.0
    } else {
        quantile(&mut sizes, share)
    };
    for (factor, strength) in factors.iter_mut().zip(strengths) {
        if *factor > 0.0 && strength.abs() < least {
            *factor = f64::INFINITY;
        }
    }
}

impl<'a> PliablePath<'a> {
    /// `terms` are the coded modifiers.
    pub fn start(
        settings: &Pliable,
        context: &FitContext<'a>,
        terms: &[usize],
        weights: &[f64],
        fold: Option<usize>,
    ) -> Result<Self> {
        let rows = weights.len();
        // Centring is part of the model, and is by plain means whatever the weights.
        let is_present: Vec<f64> = weights.iter().map(|&w| f64::from(w > 0.0)).collect();
        let design = context.coded.design(
            &is_present,
            Scaling::Standard,
            &context.control.parallel_if(false),
        )?;
        let modifier = |&term: &usize| {
            let own = design.inverse_scale(term);
            let inverse_scale = if settings.standardize {
                own
            } else {
                f64::from(own > 0.0)
            };
            Modifier {
                centre: design.centre(term),
                inverse_scale,
            }
        };
        let modifiers: Vec<Modifier> = terms.iter().map(modifier).collect();
        let columns: Vec<_> = terms.iter().map(|&term| design.raw(term)).collect();
        let observed = standardised(&modifiers, columns.iter().map(|column| &**column), rows);
        let scored_modifiers = match fold.and_then(|fold| context.data.fold_predictions.get(fold)) {
            Some(predicted) => standardised(&modifiers, predicted.chunks(rows), rows),
            None => observed.clone(),
        };

        let mut factors = factors(settings, context)?;
        if let Some(share) = settings.screen {
            screen(share, &mut factors, &design, context.response, weights);
        }
        let outputs = terms.len() + 1;
        let shape = Shape::Grouped(GroupPenalty::Pliable {
            alpha: settings.alpha,
        });
        let mut regulariser = regulariser(&design, shape, &factors, outputs, settings.standardize);
        let first_intercept = usize::from(context.response.family.ignores_constants());
        regulariser.intercepts = first_intercept..if settings.linear_modifiers {
            outputs
        } else {
            1
        };
        let loss = Modified {
            inner: context.response.loss(weights),
            modifiers: observed,
            rows,
        };
        let objective = Box::new(Rows::new(design.clone(), Box::new(loss), None));
        let mut path = PenalisedPath::start(
            design,
            objective,
            regulariser,
            context.convergence_for(fold),
            &context.control,
        )?;
        path.ending.max_interactions = Some(settings.max_interactions);
        path.ending.null_loss = context.null_loss(&path.design, weights, None, true)?;
        Ok(Self {
            path,
            modifiers,
            scored_modifiers,
        })
    }

    /// Multiplies out the centred products, which moves some of each interaction into β, γ and β₀.
    pub fn step(&self, solution: &Solution) -> Step {
        let design = &self.path.design;
        let outputs = self.outputs();
        let mut step = Step::blank(solution, outputs);
        step.deviance_explained = Some(self.path.ending.explained(solution));
        for block in solution
            .terms
            .chunk_by(|(a, _), (b, _)| a / outputs == b / outputs)
        {
            let term = block[0].0 / outputs;
            let mut values = vec![0.0; outputs];
            let mut standardised = vec![0.0; outputs];
            for &(id, b) in block {
                let output = id % outputs;
                standardised[output] = b;
                values[output] = b * design.inverse_scale(term);
                if output > 0 {
                    let modifier = &self.modifiers[output - 1];
                    values[output] *= modifier.inverse_scale;
                    values[0] -= values[output] * modifier.centre;
                }
            }
            if term == design.columns() {
                add_scaled(&mut step.intercepts, 1.0, &values);
                continue;
            }
            add_scaled(&mut step.intercepts, -design.centre(term), &values);
            for (output, (value, standardised)) in values.into_iter().zip(standardised).enumerate()
            {
                if value != 0.0 || standardised != 0.0 {
                    step.coefficients.push(Coefficient {
                        term,
                        output,
                        value,
                        standardised,
                    });
                }
            }
        }
        step
    }
}

impl Fitter for PliablePath<'_> {
    fn design(&self) -> &Design<'_> {
        &self.path.design
    }

    fn outputs(&self) -> usize {
        self.path.outputs()
    }

    fn finish(&mut self, rough: &Solution) -> Result<Solution> {
        self.path.finish(rough)
    }

    fn assemble(&self, rows: &[usize], eta: Vec<f64>) -> Vec<f64> {
        let runs = self.scored_modifiers.chunks(self.path.design.rows());
        let modifiers: Vec<f64> = runs.flat_map(|run| gather(run, rows)).collect();
        combine(&modifiers, &eta, rows.len())
    }
}

impl PathFitter for PliablePath<'_> {
    fn lam_max(&self) -> f64 {
        self.path.lam_max()
    }

    fn extend(&mut self, path: &mut Vec<Solution>, lams: &[f64], automatic: bool) -> Result<()> {
        self.path.extend(path, lams, automatic)
    }

    fn single(&mut self, lam: f64) -> Result<Solution> {
        self.path.single(lam)
    }
}
