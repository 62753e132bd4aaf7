//! Seeded draws that no release of a dependency can change.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

pub(crate) struct Random(Xoshiro256PlusPlus);

impl Random {
    /// The stream of one task, so that results do not depend on which thread runs it.
    pub fn new(seed: u64, task: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(
            seed ^ task.wrapping_mul(0xD134_2543_DE82_EF95),
        ))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.0.next_u64()) * bound as u128) >> 64) as usize
    }

    pub fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
