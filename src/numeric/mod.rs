//! Vector kernels, special functions and dense algebra, with SIMD chosen at run time.

pub(crate) mod cholesky;
pub(crate) mod columns;
pub(crate) mod cross;
pub(crate) mod dense;
pub(crate) mod distribution;
pub(crate) mod logistic_line;
pub(crate) mod order;
pub(crate) mod panels;
pub(crate) mod random;
pub(crate) mod shape;
pub(crate) mod special;
pub(crate) mod vector;
