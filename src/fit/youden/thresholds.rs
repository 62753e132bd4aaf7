//! The numbers that steer a path of the Youden index.

/// At a fixed bandwidth an unpenalised coefficient would grow without end, so the guide gives it this
/// ridge, in bandwidths.
pub(super) const FREE_RIDGE: f64 = 0.02;
/// At unequal weights a rule can gain less on the trivial one, and the λ that empties the model falls
/// with about this power of that stake, which is held above a least value.
pub(super) const STAKE_POWER: f64 = 1.5;
pub(super) const LEAST_STAKE: f64 = 0.02;
/// With a smaller loss the classes are all but separated.
pub(super) const SEPARATED_LOSS: f64 = 0.005;
/// At a kink, or once a bandwidth leaves its floor, nearly every column presses to enter for no gain.
/// So along an automatic grid a working set holds a quarter more than its start, and this many.
pub(super) const SPARE_WORKING: usize = 30;
/// A single fit is climbed from the guide's last few on the way to its λ, and from those at these
/// shares of it, which have more markers.
pub(super) const STRONGER_STARTS: usize = 6;
pub(super) const WEAKER_STARTS: [f64; 4] = [0.6, 0.35, 0.2, 0.1];
/// Enough proximal gradient steps to leave a basin, if any can.
pub(super) const LEAP_ITERATIONS: usize = 30;
/// A cut-off this many bandwidths from every score calls them all alike.
pub(super) const TRIVIAL_DISTANCE: f64 = 10.0;
/// Only a fit of so few terms can have every row on a plateau, so larger ones are spared the convex fit.
pub(super) const MOST_STUCK_TERMS: usize = 8;
/// A smaller gain is rounding.
pub(super) const LEAST_GAIN: f64 = 1e-12;
/// The chosen fit is climbed to this tolerance, and kept unless rounding a kernel's corners lost over that.
pub(super) const FINAL_TOL: f64 = 1e-8;
pub(super) const MOST_LOST: f64 = 1e-4;
/// A confined working set has one more spare place for each so many terms of its start.
pub(super) const TERMS_PER_SPARE: usize = 4;
/// From this many rows, a solver outweighs the work of starting it again, so a waiting fold keeps only its guide.
pub(super) const LEAST_RESTING_ROWS: usize = 50_000;
