//! A Cox model's baseline hazards, and its rule at a horizon.

use super::context::FitContext;
use super::held_out::{HeldOutScores, prevalence};
use crate::data::{AtHorizon, Role, Survival};
use crate::error::{Error, Result};
use crate::model::{Baseline, Input, Model, Output};
use crate::scoring::{Cut, Margins};

impl FitContext<'_> {
    /// `scores` are the model's on all rows, and `folds` its held-out ones if a floor needs them.
    pub(super) fn add_hazards(
        &self,
        model: Model,
        survival: &Survival,
        scores: Vec<f64>,
        folds: Option<&[Margins]>,
    ) -> Result<Model> {
        let strata = self.data.follow_up.strata.as_ref();
        let count = strata.map_or(1, |strata| strata.levels.len());
        let cox = self
            .response
            .cox(self.data.weights.clone())
            .ok_or(Error::NoSurvivalCurves)?;
        let baseline = Baseline {
            strata: strata.map(|strata| Input {
                levels: Some(strata.levels.clone()),
                ..Input::plain(&strata.name, Role::Stratum)
            }),
            curves: cox.baselines(survival, count, &scores),
        };
        let model = Model {
            baseline: Some(baseline),
            ..model
        }
        .checked()?;
        match self.at_horizon.as_ref().zip(self.data.follow_up.horizon) {
            Some(((classes, _), horizon)) => {
                self.require_strata_followed(survival, horizon)?;
                self.with_cutoffs(model.at_horizon(horizon)?, survival, classes, scores, folds)
            }
            None => Ok(model),
        }
    }

    /// A curve that ends in censoring says nothing of later times.
    fn require_strata_followed(&self, survival: &Survival, horizon: f64) -> Result<()> {
        let Some(strata) = &self.data.follow_up.strata else {
            return Ok(());
        };
        // By stratum: its longest time, and whether a row is censored then.
        let mut ends = vec![(0.0, false); strata.levels.len()];
        for row in self.data.used_rows() {
            let own = (survival.time[row], !survival.event[row]);
            let end = &mut ends[survival.stratum(row)];
            if own > *end {
                *end = own;
            }
        }
        let is_short = |&(_, (longest, is_censored)): &(&String, (f64, bool))| {
            is_censored && longest < horizon
        };
        match strata.levels.iter().zip(ends).find(is_short) {
            Some((stratum, (longest, _))) => Err(Error::HorizonPastStratum {
                horizon,
                stratum: stratum.clone(),
                longest,
            }),
            None => Ok(()),
        }
    }

    /// At the best Youden index of the training rows, unless there are floors.
    fn with_cutoffs(
        &self,
        mut model: Model,
        survival: &Survival,
        classes: &AtHorizon,
        mut margins: Vec<f64>,
        folds: Option<&[Margins]>,
    ) -> Result<Model> {
        let Output::Binary {
            cutoff,
            rule_out,
            prevalence: own_prevalence,
            min_specificity,
            ..
        } = &mut model.output
        else {
            return Err(Error::NoCutoff);
        };
        for (row, margin) in margins.iter_mut().enumerate() {
            // The cut-off has a term for each stratum after the first.
            let term = survival
                .stratum(row)
                .checked_sub(1)
                .map(|later| &cutoff.terms[later]);
            *margin -= term.map_or(0.0, |term| term.coefficient);
        }
        cutoff.intercept = Cut::Youden.find(&classes.is_case, &margins, &classes.weights, 0.5);
        if let Some((folds, rows)) = folds.zip(self.cases_and_controls())
            && let Some(found) =
                HeldOutScores::new(rows, &margins, folds)?.cutoffs(&self.tuning.floors)?
        {
            cutoff.intercept = found.cutoff;
            *rule_out = found.rule_out;
        }
        *own_prevalence = Some(prevalence(&classes.is_case, &classes.weights));
        *min_specificity = self.tuning.floors.min_specificity;
        model.checked()
    }
}
