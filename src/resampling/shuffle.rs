//! Outcomes dealt to other patients, which is what no signal looks like.

use std::collections::BTreeMap;

use super::split::Population;
use crate::numeric::random::Random;

/// Keeps shuffles apart from the streams that deal folds with the same seed.
const FIRST_STREAM: u64 = 1 << 40;

impl Population<'_> {
    /// For each row, the row whose outcome it gets in the shuffle of this number.
    ///
    /// If each group has one outcome, groups swap them. Otherwise groups of one size swap all of
    /// theirs, and each group's are then shuffled among its rows. Rows of weight zero keep their own.
    pub fn shuffled(&self, seed: u64, number: u64) -> Vec<usize> {
        let mut random = Random::new(seed, FIRST_STREAM.wrapping_add(number));
        let mut by_group: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for row in (0..self.weights.len()).filter(|&row| self.weights[row] > 0.0) {
            let group = self.groups.map_or(row, |groups| groups[row]);
            by_group.entry(group).or_default().push(row);
        }
        let has_one_outcome = |rows: &Vec<usize>| {
            rows[1..]
                .iter()
                .all(|&row| self.outcome.take(&[row]) == self.outcome.take(&rows[..1]))
        };
        let are_alike_within = by_group.values().all(has_one_outcome);
        let mut swapping: BTreeMap<usize, Vec<&Vec<usize>>> = BTreeMap::new();
        for rows in by_group.values() {
            swapping
                .entry(if are_alike_within { 0 } else { rows.len() })
                .or_default()
                .push(rows);
        }
        let mut order: Vec<usize> = (0..self.weights.len()).collect();
        for takers in swapping.values() {
            let mut givers = takers.clone();
            random.shuffle(&mut givers);
            for (taker, giver) in takers.iter().zip(givers) {
                let mut given = giver.clone();
                random.shuffle(&mut given);
                for (&row, &source) in taker.iter().zip(given.iter().cycle()) {
                    order[row] = source;
                }
            }
        }
        order
    }
}
