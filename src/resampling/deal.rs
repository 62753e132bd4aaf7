//! Random splits that keep groups whole and classes in balance.

use std::cmp::Reverse;

use super::split::{Population, Split};
use crate::data::Outcome;
use crate::error::{Error, Notice, Result};
use crate::numeric::random::Random;

/// The rows of each group, or each row alone.
pub(super) struct Units<'a> {
    population: Population<'a>,
    /// By unit, and within it by stratum.
    rows: Vec<usize>,
    /// How many units have a row of each stratum.
    holders: Vec<usize>,
}

impl<'a> Units<'a> {
    pub fn new(population: Population<'a>) -> Self {
        let outcome = population.outcome;
        let place = |&row: &usize| (population.unit(row), outcome.stratum(row));
        let mut rows = population.rows();
        rows.sort_by_key(place);
        let mut holders = vec![0; outcome.strata()];
        for run in rows.chunk_by(|a, b| place(a) == place(b)) {
            holders[outcome.stratum(run[0])] += 1;
        }
        Self {
            population,
            rows,
            holders,
        }
    }

    fn shuffled(&self, seed: u64) -> Vec<&[usize]> {
        let are_together =
            |&a: &usize, &b: &usize| self.population.unit(a) == self.population.unit(b);
        let mut units: Vec<&[usize]> = self.rows.chunk_by(are_together).collect();
        Random::new(seed, 0).shuffle(&mut units);
        units
    }

    /// The rarest stratum that a unit has, in which it counts.
    fn home(&self, unit: &[usize]) -> usize {
        let strata = unit.iter().map(|&row| self.population.outcome.stratum(row));
        strata
            .min_by_key(|&stratum| (self.holders[stratum], stratum))
            .unwrap_or_default()
    }

    /// The number of the units that every fold needs one of, and what they are.
    fn scarcest(&self) -> (usize, String) {
        let noun = if self.population.groups.is_some() {
            "groups"
        } else {
            "rows"
        };
        match self.population.outcome {
            Outcome::Numbers(_) => (self.holders[0], noun.to_owned()),
            Outcome::Survival { .. } => (self.holders[1], format!("{noun} with an event")),
            Outcome::Classes { labels, .. } => {
                let rarest = (0..labels.len())
                    .min_by_key(|&class| self.holders[class])
                    .unwrap_or(0);
                (
                    self.holders[rarest],
                    format!("{noun} of class '{}'", labels[rarest]),
                )
            }
        }
    }

    /// The number of folds that there can be, and a notice if that is fewer than were asked.
    pub fn folds(&self, asked: usize) -> Result<(usize, Option<Notice>)> {
        let (count, units) = self.scarcest();
        if count < 2 {
            return Err(Error::TooFewForFolds {
                units,
                count,
                asked,
            });
        }
        Ok((
            asked.min(count),
            (count < asked).then_some(Notice::FewerFolds {
                units,
                count,
                asked,
            }),
        ))
    }

    /// Each row's fold. Units of the rarest class go first, each where that class is scarcest.
    pub fn deal(&self, folds: usize, seed: u64) -> Vec<usize> {
        let mut units = self.shuffled(seed);
        units.sort_by_cached_key(|unit| {
            let home = self.home(unit);
            (self.holders[home], home, Reverse(unit.len()))
        });
        let mut labels = vec![0; self.population.weights.len()];
        let mut loads = vec![vec![0; folds]; self.holders.len()];
        let mut sizes = vec![0; folds];
        for unit in units {
            let load = &loads[self.home(unit)];
            let fold = (0..folds)
                .min_by_key(|&fold| (load[fold], sizes[fold]))
                .unwrap_or(0);
            for &row in unit {
                labels[row] = fold;
                loads[self.population.outcome.stratum(row)][fold] += 1;
                sizes[fold] += 1;
            }
        }
        labels
    }

    /// Holds out this share of each stratum's units, and at least one.
    pub fn draw(&self, test_share: f64, seed: u64) -> Result<Split> {
        let mut units = self.shuffled(seed);
        units.sort_by_cached_key(|unit| self.home(unit));
        let mut split = Split {
            train: Vec::new(),
            test: Vec::new(),
        };
        for members in units.chunk_by(|a, b| self.home(a) == self.home(b)) {
            if members.len() < 2 {
                return Err(Error::TooFewForSplit);
            }
            let trained = ((1.0 - test_share) * members.len() as f64).round_ties_even() as usize;
            let (train, test) = members.split_at(trained.clamp(1, members.len() - 1));
            split.train.extend(train.concat());
            split.test.extend(test.concat());
        }
        split.train.sort_unstable();
        split.test.sort_unstable();
        Ok(split)
    }
}
