"""One recipe with some columns always in, and the same recipe on those columns alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline

from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._sample import Arguments
from sparsemark.estimators.adjusted import AdjustedCutoff
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.kinds import Sized, by_column
from sparsemark.validation.preparing import named_columns, own_parts


def with_and_without_markers(estimator: Any, baseline: list[str], arguments: Arguments) -> tuple[Any, Any]:
    markers = arguments.markers
    names = markers.columns if isinstance(markers, pl.DataFrame) else Matrix(markers).labels()
    if not baseline:
        raise ValueError("baseline names no column. Give the columns of the clinical model")
    if not own_parts(estimator):
        # Another library's estimator is given every column, and answers itself for keeping them.
        places = [names.index(name) for name in baseline]
        alone = ColumnTransformer([("baseline", "passthrough", places)], verbose_feature_names_out=False)
        if isinstance(markers, pl.DataFrame):
            alone.set_output(transform="polars")
        return estimator, make_pipeline(alone, clone(estimator))
    covariates, named = named_columns(estimator, arguments)
    if shared := set(named) & set(baseline):
        raise ValueError(f"{shared.pop()!r} has another role in the estimator, so it cannot be in the baseline too")
    if isinstance(estimator, AdjustedCutoff):
        seen = [name for name in names if name not in covariates]
        pair = _forcing(estimator.estimator, baseline, seen, named)
        whole, alone = (clone(estimator).set_params(estimator=each) for each in pair)
        return whole, alone
    return _forcing(estimator, baseline, names, named)


def _forcing(estimator: Any, baseline: list[str], names: list[str], spared: list[str]) -> tuple[Estimator, Estimator]:
    if not isinstance(estimator, Estimator) or "penalty_factor" not in estimator.get_params():
        raise ValueError(
            "baseline forces its columns in, which takes one of sparsemark's estimators with a penalty_factor, outside "
            "any pipeline. For another, use compare with a second estimator that reads those columns alone"
        )
    given = estimator.get_params()["penalty_factor"]
    old = by_column("penalty_factor", given, Matrix(np.empty((0, len(names))), names), 1.0)
    is_baseline = np.isin(names, baseline)
    factors = np.where(is_baseline, 0.0, old if len(old) else 1.0)
    by_name = dict(given or {}) | dict.fromkeys(baseline, 0.0) if isinstance(given, Mapping | None) else factors
    whole = clone(estimator).set_params(penalty_factor=by_name)
    if isinstance(whole, Sized) and whole.max_markers is not None:
        # The baseline is known without an assay, so it takes no place in the panel.
        already_in = int((old[is_baseline] == 0).sum()) if len(old) else 0
        whole.set_params(max_markers=whole.max_markers + len(baseline) - already_in)
    is_kept = is_baseline | np.isin(names, spared)
    return whole, clone(whole).set_params(penalty_factor=np.where(is_kept, factors, np.inf))
