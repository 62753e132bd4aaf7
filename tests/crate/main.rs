//! The crate as a Rust user calls it. One binary, since each would link the solvers again.

mod fits;
mod models;
mod penalties;
mod recorded;
mod storage;
mod validation;

use proptest::test_runner::{Config, RngSeed};

/// Property tests are seeded, and leave no files.
fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
