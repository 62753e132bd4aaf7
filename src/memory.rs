//! Asking for memory before using it, since an allocation that fails ends the process.
//!
//! One large vector is allocated with a check. Work of many allocations first claims room for them all.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::{Error, Result};

/// What must stay free beside every claim, for the short vectors that nothing claims.
const SPARE_BYTES: usize = 64 << 20;
/// Asking costs microseconds, so small claims share one question until they come to this.
const MOST_UNASKED_BYTES: usize = SPARE_BYTES / 8;

/// Memory belongs to the process, so the claims of all its fits are counted together.
static CLAIMED: AtomicUsize = AtomicUsize::new(0);
static UNASKED: AtomicUsize = AtomicUsize::new(0);

/// Keeps other threads from counting on the same memory. Hold it while the work allocates.
#[must_use]
pub(crate) struct Claim(usize);

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED.fetch_sub(self.0, Relaxed);
    }
}

fn reserved<T>(count: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    let bytes = count.saturating_mul(size_of::<T>());
    values
        .try_reserve_exact(count)
        .map_err(|_| Error::OutOfMemory { bytes })?;
    Ok(values)
}

/// Refuses to go on after `taken` more bytes, unless the claims and the spare could still be had.
fn ask(taken: usize) -> Result<()> {
    if UNASKED.fetch_add(taken, Relaxed).saturating_add(taken) < MOST_UNASKED_BYTES {
        return Ok(());
    }
    // An allocation that is never used could be optimised away. Its pages are never touched.
    std::hint::black_box(reserved::<u8>(
        CLAIMED.load(Relaxed).saturating_add(SPARE_BYTES),
    )?);
    UNASKED.store(0, Relaxed);
    Ok(())
}

/// Room for work that allocates about as much as this many doubles.
pub(crate) fn claim(doubles: usize) -> Result<Claim> {
    let bytes = doubles.saturating_mul(size_of::<f64>());
    CLAIMED.fetch_add(bytes, Relaxed);
    let claim = Claim(bytes);
    ask(bytes)?;
    Ok(claim)
}

/// An empty vector with room for `count` values.
pub(crate) fn with_room<T>(count: usize) -> Result<Vec<T>> {
    let values = reserved(count)?;
    ask(count * size_of::<T>())?;
    Ok(values)
}

pub(crate) fn zeros<T: Clone + Default>(count: usize) -> Result<Vec<T>> {
    let mut values = with_room(count)?;
    values.resize(count, T::default());
    Ok(values)
}
