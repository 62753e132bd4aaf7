//! The numbers that steer proximal Newton.
//!
//! Those under "Tolerances" say when a fit is done. The rest set only its pace, since every fit is
//! checked against the optimality conditions. Each rule of pace stays only while some benchmark is a
//! tenth slower without it. Judge a change with `benches/speed.py`.

// Tolerances

/// The tolerance of the one fit that is returned.
pub const TIGHT_TOL: f64 = 1e-9;
/// The null fit sets λ_max, so it is solved to this share of the path's tolerance, within the range.
pub const NULL_TOL_SHARE: f64 = 1e-3;
pub const NULL_TOL_RANGE: [f64; 2] = [1e-13, 1e-7];
/// Where the null fit is already perfect, tolerances rest on these shares of the largest gradient
/// that it could have, and that zero could have, so that they stay above rounding.
pub const LEAST_NULL_GRADIENT: f64 = 1e-6;
pub const LEAST_ZERO_GRADIENT: f64 = 1e-9;
/// The tolerance shrinks with `√(λ / λ_max)`, down to the depth of the usual grid.
pub const LEAST_DEPTH: f64 = 1e-4;
/// No λ empties a ridge. As in glmnet, its path starts where that of this mix would.
pub const LEAST_SPARSE_SHARE: f64 = 1e-3;
/// A relative change of the objective below this is rounding in its sum over the rows.
pub const OBJECTIVE_ROUNDING: f64 = 1e-13;
/// At a kink the residual does not fall, so a step must gain this share of the tolerance instead.
pub const KINK_GAIN_SHARE: f64 = 1e-2;
pub const LEAST_KINK_TOL: f64 = 1e-7;
/// A fit that stalls within this share of the null gradient is as good as converged.
pub const HARMLESS_RESIDUAL: f64 = 1e-5;

// Progress

/// A residual is a new best only below this share of the last, so that creeping counts as a stall.
pub const RESIDUAL_PROGRESS: f64 = 0.9;
/// Steps without progress before a fit ends: room for a new Hessian in each precision, and a retry.
pub const MOST_IDLE_STEPS: usize = 8;
/// A rescaled fit seeks a fixed point and has no objective to lower, so it is given far longer.
pub const MOST_IDLE_RESCALED_STEPS: usize = 200;
/// A step that fails on a new Hessian has no remedy left, so two of them end the fit.
pub const IDLE_STEPS_PER_FAILURE: usize = 4;

// Candidates

/// Candidates beyond the working set: a few, half as many as it has, and one block in sixty.
pub const SPARE_CANDIDATES: usize = 16;
pub const BLOCKS_PER_SPARE: usize = 60;
/// When a check fails, blocks at this pressure become candidates too, since they would fail next.
pub const CANDIDATE_PRESSURE: f64 = 0.85;
/// The share of a block's rise in pressure over one batch that is expected again in the next.
pub const PRESSURE_TREND: f64 = 0.5;
/// How many λ share a check, for one to five or more outputs. Twelve runs fill the registers of
/// the kernel that multiplies them.
pub const BATCH_BY_OUTPUTS: [usize; 5] = [12, 12, 8, 6, 4];
/// With over one block in twelve a candidate, solving again costs more than checking sooner.
pub const CROWDED_BLOCKS_PER_CANDIDATE: usize = 12;
pub const CROWDED_BATCH: usize = 6;
/// With this many rows a column, the slopes that wait for a check would outweigh the matrix. They
/// are held to a quarter of it, or to the least batch.
pub const TALL_ROWS_PER_COLUMN: usize = 4;
pub const LEAST_BATCH: usize = 4;

// The working set

/// A coefficient joins at this pressure, since it will pass 1 within the next few λ.
pub const JOINING_PRESSURE: f64 = 0.8;
/// A new Hessian keeps only the zeros that are at least this near to entering.
pub const STAYING_PRESSURE: f64 = 0.95;
/// One step admits this many coefficients that press to enter, and half as many as are in use.
pub const MOST_ADMITTED: usize = 16;
/// It admits at least this many, and a tenth of those in use, as a Hessian grows faster in blocks.
pub const LEAST_ADMITTED: usize = 6;
pub const IN_USE_PER_ADMITTED: usize = 10;
/// Among nearly identical columns almost all stay close to entering. A working set is cleared of
/// zeros once it is this far past twice the support, and past 1.5 times its size when it was new.
pub const BLOAT_ALLOWANCE: usize = 60;

// The Hessian

/// A step that leaves over this share of the residual was a poor one, and counts twice as stale.
pub const POOR_STEP_RESIDUAL: f64 = 0.3;
/// A piecewise quadratic loss is solved at once by its true Hessian, so a stale step costs more.
pub const PIECEWISE_STALENESS: f64 = 8.0;
/// A Hessian that steps correct is renewed after this many, whatever it costs.
pub const MOST_CORRECTED_STEPS: f64 = 12.0;
/// Steps correct a Hessian only with this many rows a coefficient, where a new factor costs little.
pub const ROWS_PER_CORRECTED_COEFFICIENT: usize = 10;
/// Powell's damping: a correction keeps at least this share of the curvature along the step.
pub const LEAST_KEPT_CURVATURE: f64 = 0.2;
/// Past these counts of steps, single precision is taken to be what holds the fit back.
pub const MOST_COARSE_QUADRATIC_STEPS: usize = 6;
pub const MOST_COARSE_STEPS: usize = 40;
/// A Hessian is held up to four coefficients a row, within these sizes. Past that it is mostly of
/// low rank, and reading the rows is cheaper.
pub const HELD_COEFFICIENTS_PER_ROW: usize = 4;
pub const HELD_HESSIAN_RANGE: [usize; 2] = [800, 3000];
/// Added to the diagonal, as a share of it, to outweigh rounding in each precision.
pub const DOUBLE_JITTER: f64 = 1e-12;
pub const SINGLE_JITTER: f64 = 2e-6;
/// Keeps the curvature of an empty column positive.
pub const LEAST_CURVATURE: f64 = 1e-30;

// Memory

/// A batch of a ridge's fits holds two doubles a coefficient for each of its twelve λ, and some scratch.
pub const VECTORS_OF_COLUMNS: usize = 32;
/// Any batch holds the slopes of its twelve.
pub const VECTORS_OF_ROWS: usize = 16;
/// A Hessian that grows takes this many of its squares: itself and its factor, each with room for more, and their sums.
pub const GROWING_SQUARES: usize = 5;
/// A waiting fold keeps a Hessian of up to this many coefficients, which with its factor is about 10 MB.
pub const MOST_IDLE_HESSIAN: usize = 650;

// Costs, in the multiply-adds of a gradient pass

/// Blocking and single precision make a Hessian's products this much faster.
pub const HESSIAN_SPEEDUP: f64 = 16.0;
/// Packing a cell for those products.
pub const PACKING_COST: f64 = 2.0;
/// The curvature of a row, and its loss with its slope: mostly exponentials and roots.
pub const ROW_CURVATURE_COST: f64 = 90.0;
pub const ROW_LOSS_COST: f64 = 30.0;
/// Cholesky's `n³ / 3` operations run eight times faster.
pub const FACTOR_SPEEDUP: f64 = 24.0;
/// A small factor is bound by the handling of each entry, up to this size.
pub const FACTOR_ENTRY_COST: f64 = 60.0;
pub const SMALL_FACTOR: f64 = 100.0;
/// A step makes about three passes over the Hessian, and has some fixed work.
pub const HESSIAN_PASSES_PER_STEP: f64 = 3.0;
pub const STEP_OVERHEAD: f64 = 5000.0;

// One step

/// The share of the residual that the inner solver may leave. A model that is soon out of date, or
/// is solved by sweeps, is not worth solving well.
pub const PIECEWISE_FORCING: f64 = 0.25;
pub const GROUPED_FORCING: f64 = 0.1;
pub const SMOOTH_FORCING: f64 = 0.01;
/// It need never go below this share of the fit's tolerance.
pub const INNER_TOL_SHARE: f64 = 0.3;
/// Wolfe's conditions: a step gains this share of what its slope promised, and flattens the slope to that.
pub const SUFFICIENT_DECREASE: f64 = 1e-2;
pub const SUFFICIENT_FLATTENING: f64 = 0.3;
/// At a kink the slope never flattens, so after this many tries any sufficient decrease will do.
pub const MOST_EXACTING_TRIES: usize = 8;
/// Enough to shrink a step to rounding, at a quarter each time.
pub const MOST_TRIES: usize = 40;
/// A bracket is cut within these shares of its width, or else at the usual one.
pub const CUT_RANGE: [f64; 2] = [0.01, 0.9];
pub const USUAL_CUT: f64 = 0.25;
/// The rounding of one evaluation of the loss, as a share of it.
pub const LOSS_ROUNDING: f64 = 1e-14;
