//! The splits of a validation.

use serde::{Deserialize, Serialize};

use super::deal::Units;
use super::folds::{Folds, seed_of_repeat};
use super::split::{Population, Split};
use crate::error::{Notice, Result, require, require_share};

/// Past this many fits, the choice of splits adds little to the error that the sample itself has.
const USUAL_FITS: usize = 25;
/// More splits than this would hold the memory of a large table in row numbers alone.
const MOST_REPEATS: usize = 100_000;

/// How a validation splits the rows. By default, 25 splits each hold out the next fifth of a stratified shuffle.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resampling {
    /// The number of splits; or with a count of `folds`, of whole cross-validations.
    pub repeats: Option<usize>,
    /// Folds in place of the default splits.
    pub folds: Folds,
    /// Holds out this share at random in each split, in place of folds.
    pub test_size: Option<f64>,
    /// Seeds the splits.
    pub seed: u64,
}

/// A split with its place in a validation.
#[derive(Debug, Clone, PartialEq)]
pub struct NumberedSplit {
    /// Its repeat, from 0.
    pub repeat: usize,
    /// Its fold within that repeat, from 0.
    pub fold: usize,
    /// Its rows.
    pub split: Split,
}

/// The splits of a validation.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// Each split.
    pub splits: Vec<NumberedSplit>,
    /// How the rows were split, in words.
    pub scheme: String,
    /// Says so if there are fewer folds than were asked.
    pub notice: Option<Notice>,
}

impl Plan {
    fn new(
        splits: Vec<Split>,
        folds_per_repeat: usize,
        scheme: String,
        notice: Option<Notice>,
    ) -> Self {
        let number = |(at, split)| NumberedSplit {
            repeat: at / folds_per_repeat,
            fold: at % folds_per_repeat,
            split,
        };
        Self {
            splits: splits.into_iter().enumerate().map(number).collect(),
            scheme,
            notice,
        }
    }

    /// The mean ratio of held-out rows to training rows, which says how far the splits overlap.
    pub fn test_ratio(&self) -> f64 {
        let ratio =
            |each: &NumberedSplit| each.split.test.len() as f64 / each.split.train.len() as f64;
        self.splits.iter().map(ratio).sum::<f64>() / self.splits.len() as f64
    }
}

impl Resampling {
    /// The splits of these rows.
    pub fn plan(&self, population: Population) -> Result<Plan> {
        let repeats = self.repeats.unwrap_or(1);
        require(
            (1..=MOST_REPEATS).contains(&repeats),
            "repeats",
            "from 1 to 100000",
            repeats,
        )?;
        require(
            self.folds != Folds::None,
            "the folds",
            "given in a validation",
            "none",
        )?;
        if let Some(share) = self.test_size {
            return self.random_draws(population, share);
        }
        let (once, notice) = self.folds.repeated_splits(population, 1, self.seed)?;
        let folds = once.len();
        if !self.folds.is_random() {
            require(
                repeats == 1,
                "repeats",
                "left out, since given splits cannot be repeated",
                repeats,
            )?;
            return Ok(Plan::new(
                once,
                folds,
                format!("{folds} given splits"),
                notice,
            ));
        }
        if self.folds == Folds::Auto {
            let fits = self.repeats.unwrap_or(USUAL_FITS);
            let (mut splits, _) =
                self.folds
                    .repeated_splits(population, fits.div_ceil(folds), self.seed)?;
            splits.truncate(fits);
            return Ok(Plan::new(
                splits,
                1,
                format!("{fits} splits that each hold out 1 part in {folds}"),
                notice,
            ));
        }
        let repeats = self.repeats.unwrap_or(USUAL_FITS.div_ceil(folds));
        let (splits, _) = self.folds.repeated_splits(population, repeats, self.seed)?;
        Ok(Plan::new(
            splits,
            folds,
            format!("{repeats} repeats of {folds}-fold cross-validation"),
            notice,
        ))
    }

    fn random_draws(&self, population: Population, share: f64) -> Result<Plan> {
        require_share("test_size", share)?;
        require(
            self.folds == Folds::Auto,
            "test_size",
            "left out when folds are given",
            share,
        )?;
        let units = Units::new(population);
        let count = self.repeats.unwrap_or(USUAL_FITS);
        let splits = (0..count)
            .map(|repeat| units.draw(share, seed_of_repeat(self.seed, repeat)))
            .collect::<Result<_>>()?;
        let scheme = format!(
            "{count} random splits that each hold out {:.0}%",
            100.0 * share
        );
        Ok(Plan::new(splits, 1, scheme, None))
    }
}
