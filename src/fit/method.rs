//! What every method is.

use super::result::Fit;
use crate::control::Control;
use crate::data::Dataset;
use crate::error::Result;

/// A way to fit a model. Its fields are its settings.
pub trait Method {
    /// Standardises, tunes and fits, with threads, progress and cancellation under `control`.
    fn fit_with(&self, data: &Dataset, control: &Control) -> Result<Fit>;

    /// Standardises, tunes and fits, on every core.
    fn fit(&self, data: &Dataset) -> Result<Fit> {
        self.fit_with(data, &Control::default())
    }

    /// The sets of columns that count as one marker.
    #[doc(hidden)]
    fn assays(&self) -> &[Vec<usize>] {
        &[]
    }

    /// For [`stability`](crate::stability): the columns that it picks on each set of rows, which must be
    /// rows of `data`. `None` if that takes a whole fit.
    #[doc(hidden)]
    fn selections(
        &self,
        _data: &Dataset,
        _parts: &[Vec<usize>],
        _control: &Control,
    ) -> Result<Option<Vec<Vec<usize>>>> {
        Ok(None)
    }
}
