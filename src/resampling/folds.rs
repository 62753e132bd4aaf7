//! The folds of a cross-validation.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::deal::Units;
use super::split::{Population, Split};
use crate::data::Outcome;
use crate::error::{Error, Notice, Result, require, require_length};

/// The folds where neither the user nor a method gives a number.
const USUAL_FOLDS: usize = 5;
/// A repeat's number goes into these high bits of the seed, which no user's seed reaches.
const REPEAT_SHIFT: u32 = 48;

/// How rows are held out.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Folds {
    /// The method's own number of folds.
    #[default]
    Auto,
    /// This many, stratified and with groups kept whole; fewer if a class is smaller.
    Count(usize),
    /// The fold of each row.
    Labels(Vec<usize>),
    /// Any splits.
    Splits(Vec<Split>),
    /// No cross-validation.
    None,
}

impl Folds {
    /// The splits of the rows with positive weight, and a notice if there are fewer than were asked.
    ///
    /// `Auto` gives five folds here.
    pub fn splits(
        &self,
        outcome: &Outcome,
        weights: &[f64],
        groups: Option<&[usize]>,
        seed: u64,
    ) -> Result<(Vec<Split>, Option<Notice>)> {
        self.repeated_splits(Population::new(outcome, weights, groups)?, 1, seed)
    }

    /// As [`Folds::splits`], with random folds drawn `repeats` times. Given ones come once.
    pub fn repeated_splits(
        &self,
        population: Population,
        repeats: usize,
        seed: u64,
    ) -> Result<(Vec<Split>, Option<Notice>)> {
        let given = match self {
            Self::None => return Ok((Vec::new(), None)),
            Self::Auto => return random_splits(population, USUAL_FOLDS, repeats, seed),
            Self::Count(asked) => return random_splits(population, *asked, repeats, seed),
            Self::Labels(labels) => {
                require_length("the fold labels", population.weights.len(), labels.len())?;
                from_labels(labels, &population.rows())
            }
            Self::Splits(splits) => splits.clone(),
        };
        Ok((checked(given, population)?, None))
    }

    pub(super) fn is_random(&self) -> bool {
        matches!(self, Self::Auto | Self::Count(_))
    }
}

fn random_splits(
    population: Population,
    asked: usize,
    repeats: usize,
    seed: u64,
) -> Result<(Vec<Split>, Option<Notice>)> {
    require(asked >= 2, "the folds", "at least 2", asked)?;
    let units = Units::new(population);
    let (folds, notice) = units.folds(asked)?;
    let rows = population.rows();
    let mut splits = Vec::new();
    for repeat in 0..repeats {
        splits.extend(from_labels(
            &units.deal(folds, seed_of_repeat(seed, repeat)),
            &rows,
        ));
    }
    Ok((splits, notice))
}

pub(super) fn seed_of_repeat(seed: u64, repeat: usize) -> u64 {
    seed ^ (repeat as u64).rotate_left(REPEAT_SHIFT)
}

fn from_labels(labels: &[usize], rows: &[usize]) -> Vec<Split> {
    let folds: BTreeSet<usize> = rows.iter().map(|&row| labels[row]).collect();
    let split = |fold| {
        let (test, train) = rows.iter().partition(|&&row| labels[row] == fold);
        Split { train, test }
    };
    folds.into_iter().map(split).collect()
}

/// The user's splits without the rows of no weight, unless one trains on what it holds out.
fn checked(mut splits: Vec<Split>, population: Population) -> Result<Vec<Split>> {
    let weights = population.weights;
    for Split { train, test } in &mut splits {
        let last = train.iter().chain(test.iter()).copied().max().unwrap_or(0);
        require(
            last < weights.len(),
            "a row of a split",
            "a row of the table",
            last,
        )?;
        train.retain(|&row| weights[row] > 0.0);
        test.retain(|&row| weights[row] > 0.0);
        let trained: HashSet<usize> = train.iter().map(|&row| population.unit(row)).collect();
        if let Some(&row) = test
            .iter()
            .find(|&&row| trained.contains(&population.unit(row)))
        {
            return Err(Error::LeakingSplit { row });
        }
    }
    splits.retain(|split| !split.test.is_empty());
    require(
        !splits.is_empty(),
        "the folds",
        "splits with held-out rows",
        "none",
    )?;
    Ok(splits)
}
