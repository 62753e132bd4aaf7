//! Fits a method on every split.

use std::collections::BTreeMap;
use std::fmt;

use super::assessor::{Assessment, Assessor, HeldOut};
use crate::control::Control;
use crate::data::{Dataset, Outcome};
use crate::error::{Error, Result};
use crate::fit::{Fit, Method};
use crate::measure::{Estimate, risks_at_prevalence};
use crate::model::{Model, Output, Unseen, Zone};
use crate::numeric::vector::{difference, gather};
use crate::resampling::{NumberedSplit, Plan, Population, Resampling};

/// How a method did on held-out rows.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Validation {
    /// The fit to all rows: the model to use, whose performance `summary` estimates.
    pub fit: Fit,
    /// Each held-out measure with its limits.
    pub summary: Vec<Estimate>,
    /// The splits.
    pub plan: Plan,
    /// What each split's fit said of its held-out rows.
    pub held_out: Vec<HeldOut>,
}

impl Validation {
    /// The measure of this name, such as `"auc"`, if this kind of outcome has it.
    pub fn estimate(&self, measure: &str) -> Option<Estimate> {
        self.summary
            .iter()
            .copied()
            .find(|estimate| estimate.measure == measure)
    }
}

impl fmt::Display for Validation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Validated by {}", self.plan.scheme)?;
        for each in &self.summary {
            if let Some(value) = each.estimate {
                write!(f, "\n{:<26} {value:.3}", each.measure)?;
            }
            if let Some((lower, upper)) = each.lower.zip(each.upper) {
                write!(f, " ({lower:.3} to {upper:.3})")?;
            }
        }
        Ok(())
    }
}

/// Fits `method` afresh on each of 25 splits, selection, tuning and cut-off included, and measures
/// it on the rows held out.
///
/// ```
/// use sparsemark::ndarray::Array2;
/// use sparsemark::{Dataset, Outcome, Table, Youden, validate};
///
/// let x = Array2::from_shape_fn((60, 3), |(i, j)| ((i * (7 + 4 * j)) % 13 + 9 * (i % 2) * (j % 2)) as f64);
/// let data = Dataset::new(Table::new(x.view())?, Outcome::binary((0..60).map(|i| i % 2 == 1)))?;
///
/// let check = validate(&Youden::default(), &data)?;
/// println!("{}\n{check}", check.fit.model);
/// assert!(check.estimate("auc").and_then(|auc| auc.lower) > Some(0.5));
/// # Ok::<(), sparsemark::Error>(())
/// ```
pub fn validate(method: &(impl Method + Sync), data: &Dataset) -> Result<Validation> {
    validate_with(
        method,
        data,
        &Resampling::default(),
        Assessment::default(),
        &Control::default(),
    )
}

/// As [`validate`], with other splits and measures. An error in any split's fit is returned.
pub fn validate_with(
    method: &(impl Method + Sync),
    data: &Dataset,
    resampling: &Resampling,
    assessment: Assessment,
    control: &Control,
) -> Result<Validation> {
    let population = Population::of(data);
    let assessor = Assessor::new(population, assessment)?;
    let plan = resampling.plan(population)?;
    // Fitting all rows first refuses bad input at once, with the user's own row numbers.
    let fit = method.fit_with(data, control)?;
    let held_out = control.try_map(
        plan.splits.iter().collect(),
        |NumberedSplit { split, .. }| {
            let model = method
                .fit_with(&data.take(&split.train)?, &control.parallel_if(false))?
                .model;
            let on_training =
                assessor.measures(&predict(&model, data, &split.train, assessment)?)?;
            let known = |(name, value): (&str, Option<f64>)| Some((name.to_owned(), value?));
            Ok(HeldOut {
                apparent: on_training.into_iter().filter_map(known).collect(),
                ..predict(&model, data, &split.test, assessment)?
            })
        },
    )?;
    let splits: Vec<Option<HeldOut>> = held_out.into_iter().map(Some).collect();
    let summary = assessor.summary(&splits, plan.test_ratio())?.estimates;
    Ok(Validation {
        fit,
        summary,
        plan,
        held_out: splits.into_iter().flatten().collect(),
    })
}

/// Measures a locked model on new rows, without fitting anything. Rows that it cannot score are left out.
///
/// The outcome's labels must be the model's, in its order.
pub fn evaluate(
    model: &Model,
    data: &Dataset,
    mut assessment: Assessment,
) -> Result<Vec<Estimate>> {
    let suits = match (model.output(), &data.outcome) {
        (Output::Binary { labels, .. }, Outcome::Classes { labels: given, .. }) => {
            labels == &given[..]
        }
        (Output::Binary { .. }, Outcome::Survival { .. }) => {
            model.horizon().is_some() && model.horizon() == data.follow_up.horizon
        }
        (Output::Classes { labels }, Outcome::Classes { labels: given, .. }) => labels == given,
        (Output::Numbers { .. }, Outcome::Numbers(_))
        | (Output::Risk { .. }, Outcome::Survival { .. }) => true,
        _ => false,
    };
    if !suits {
        return Err(Error::OutcomeKind(
            "the kind of outcome that the model was fitted to, with the same labels or horizon",
        ));
    }
    if let Output::Binary {
        population,
        min_specificity,
        ..
    } = *model.output()
    {
        assessment.prevalence = assessment.prevalence.or(population);
        assessment.min_specificity = assessment.min_specificity.or(min_specificity);
    }
    let rows = data.used_rows();
    let said = predict(model, data, &rows, assessment)?;
    Assessor::new(Population::of(data), assessment)?.pooled(&[said], &rows)
}

/// What `model` says of those of `rows` that it can score.
fn predict(
    model: &Model,
    data: &Dataset,
    rows: &[usize],
    assessment: Assessment,
) -> Result<HeldOut> {
    let mut table = data.table.rows_at(rows)?;
    for (name, offset) in &data.offsets {
        table = table.with_column(name, gather(offset, rows))?;
    }
    if let (Some(strata), Some(_)) = (&data.follow_up.strata, model.horizon()) {
        let codes: Vec<f64> = rows.iter().map(|&row| strata.codes[row] as f64).collect();
        let column = table.columns();
        table = table
            .with_column(&strata.name, codes)?
            .with_levels(column, strata.levels.clone())?;
    }
    let mut found = model.predict_with(&table, Unseen::Null)?;
    if let (
        Some(wanted),
        Output::Binary {
            prevalence,
            population,
            ..
        },
        Some(risks),
    ) = (
        assessment.prevalence,
        model.output(),
        found.means.first_mut(),
    ) {
        *risks = risks_at_prevalence(
            risks,
            population.or(*prevalence).ok_or(Error::NoPrevalence)?,
            wanted,
        )?;
    }
    let mut scores = match (model.output(), found.scores.as_slice()) {
        (Output::Classes { .. }, [control, case]) => difference(case, control),
        _ => found.scores[0].clone(),
    };
    if let Output::Binary {
        low_is_positive, ..
    } = *model.output()
    {
        let is_moving = model.constant_cutoff().is_none();
        for (score, cutoff) in scores.iter_mut().zip(&found.cutoffs) {
            if is_moving {
                *score -= cutoff;
            }
            if low_is_positive {
                *score = -*score;
            }
        }
    }
    let scored: Vec<usize> = (0..rows.len()).filter(|&at| !scores[at].is_nan()).collect();
    Ok(HeldOut {
        rows: gather(rows, &scored),
        scores: gather(&scores, &scored),
        calls: scored
            .iter()
            .filter_map(|&at| *found.classes.get(at)?)
            .collect(),
        means: match model.output() {
            Output::Classes { labels } if labels.len() == 2 => {
                vec![gather(&found.means[1], &scored)]
            }
            _ => found
                .means
                .iter()
                .map(|means| gather(means, &scored))
                .collect(),
        },
        is_ruled_out: scored
            .iter()
            .filter_map(|&at| Some(*found.zones.get(at)? == Some(Zone::RuleOut)))
            .collect(),
        apparent: BTreeMap::new(),
    })
}
