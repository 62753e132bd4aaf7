"""A cut-off that depends on covariates, for one marker or for any classifier's score."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import clone

from sparsemark import _frames, _settings, metrics
from sparsemark._frames import Matrix
from sparsemark._model import Model, wrap
from sparsemark._notices import collecting, notify
from sparsemark._path import Path
from sparsemark._reading import Reading
from sparsemark._sample import Arguments
from sparsemark._types import Codes, Column, Flags, Floats, Grid, Label, Table
from sparsemark.estimators.base import Estimator, Prepared, Result, keywords
from sparsemark.estimators.folds import fix_folds
from sparsemark.estimators.foreign import case_scores, fit_on
from sparsemark.estimators.search import Search
from sparsemark.estimators.youden import Smoothed

#: How many values of a wrapped classifier's own path a full grid tries.
_GRID_LENGTH = 10
#: A wrapped classifier takes these from the cut-off, unless it has its own.
_INHERITED = ("missing", "below_limit", "above_limit", "missing_values", "trust", "n_jobs")


@keywords
class AdjustedCutoff(Smoothed):
    """Calls a row a case when its score reaches a cut-off that depends on its covariates. See `docs/covariates.md`.

    Parameters
    ----------
    estimator
        The name or position of one marker, or a binary classifier, which is fitted again inside each fold.
    covariates
        The columns that move the cut-off. The classifier does not see them.
    direction
        `"higher"` or `"lower"`: which values of a marker point to a case.
    tau
        The strength of the penalty on the covariates: tuned by default, or a list, or a number; 0 is allowed.
    full_grid
        Tunes the classifier's `lam` together with `tau`, and not before it.
    start
        As for `YoudenClassifier`; given values are the covariates' coefficients and then the constant.
    """

    estimator: Any = field(default=0, kw_only=False)
    direction: str = "higher"

    _method: ClassVar[str] = "adjusted_cutoff"

    def _strength(self) -> Grid:
        return self.tau

    def _needs_case(self) -> bool:
        """A marker's `direction` is that of a case."""
        return not self._is_wrapped() or super()._needs_case()

    def _positive(self) -> Label | None:
        return getattr(self.estimator, "positive", None) if self.positive is None else self.positive

    def _is_wrapped(self) -> bool:
        return hasattr(self.estimator, "fit")

    def _columns(self, arguments: Arguments) -> tuple[Matrix, list[int]]:
        """The matrix holds the score and then the covariates. A classifier's score is filled in later."""
        table = arguments.markers if isinstance(arguments.markers, pl.DataFrame) else Matrix(arguments.markers)
        self._all_names = table.columns if isinstance(table, pl.DataFrame) else table.labels()
        self._covariates = _frames.resolve(self.covariates, table)
        marker = [] if self._is_wrapped() else _frames.resolve(self.estimator, table)
        if not self._is_wrapped() and (len(marker) != 1 or marker[0] in self._covariates):
            raise ValueError(f"give one marker that is not a covariate, or a classifier, and not {self.estimator!r}")
        names = marker + self._covariates
        if isinstance(table, Matrix):
            matrix = Matrix(table.values[:, table.positions(names)], names)
        else:
            matrix = (
                _frames.to_matrix(table[names], self._reading()) if names else Matrix(np.empty((len(table), 0)), [])
            )
        if marker and 0 in matrix.levels:
            raise TypeError(
                f"the marker {marker[0]!r} is a category, and its cut-off needs numbers. Number its levels in their "
                f"order, here and in new rows: for an Enum, with pl.col({marker[0]!r}).to_physical(); in pandas, with "
                ".cat.codes"
            )
        if self._is_wrapped():
            own = (
                _frames.resolve(self.estimator._side_columns(), table) if isinstance(self.estimator, Estimator) else []
            )
            hidden = set(self._covariates) - set(own)
            self._seen = [name for name in self._all_names if name not in hidden]
            score = "score" + "_" * max((len(name) for name in names if name.startswith("score")), default=0)
            matrix = matrix.after([score], np.zeros(len(matrix.values)))
        return matrix, []

    def _left_out(self, matrix: Matrix, side: list[int]) -> list[int]:
        """The score is used whatever its factor."""
        return [j for j in super()._left_out(matrix, side) if j > 0]

    def _incomplete(self, arguments: Arguments) -> Flags:
        """A classifier's markers count too."""
        is_missing = super()._incomplete(arguments)
        if isinstance(self.estimator, Estimator):
            is_missing |= self._inheriting()._incomplete(replace(arguments, markers=self._view(arguments.markers)))
        elif self._is_wrapped():
            matrix = _frames.as_matrix(arguments.markers, self._reading())
            is_missing |= np.isnan(matrix.numbers(self._reading())).any(axis=1)
        return is_missing

    def _inheriting(self) -> Estimator:
        """A copy of a classifier of sparsemark's, with the cut-off's keywords wherever it has the default."""
        inner: Estimator = clone(self.estimator)
        defaults = Estimator().get_params()
        unset = [name for name in _INHERITED if np.array_equal(getattr(inner, name), defaults[name])]
        inner.set_params(**{name: getattr(self, name) for name in unset})
        return inner

    def path(self, X: Table, y: Column, *, sample_weight: Column = None) -> Path:
        """The cut-off's coefficients along the path of τ, for one marker."""
        if self._is_wrapped():
            raise ValueError("path() needs one marker. With a classifier, fit and read fitted_path_")
        return super().path(X, y, sample_weight=sample_weight)

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        settings = super()._method_settings(data)
        if "given" in settings["start"]:
            settings["start"] = {"given": [0.0, *settings["start"]["given"]]}
        is_lower = _settings.pick("direction", self.direction, {"higher": False, "lower": True})
        if is_lower and self._is_wrapped():
            raise ValueError("direction applies to a marker. A classifier's score already points to the case")
        return settings | {"marker": 0, "low_is_positive": is_lower}

    def _view(self, X: Table) -> Table:
        """The columns that the classifier sees. sparsemark's own keep their names, and read cells for themselves."""
        is_own = isinstance(self.estimator, Estimator)
        if _frames.has_names(X):
            X = _frames.to_frame(X, self._seen)
        else:
            X = X[:, Matrix(X, self._all_names).positions(self._seen)]
            X = pl.DataFrame(X, schema=self._seen, orient="row") if is_own or self._was_named else X
        return X if is_own or self._reading() == Reading() else _frames.as_read(X, self._reading())

    def _fit(self, data: Prepared) -> Self:
        self._was_named = isinstance(data.arguments.markers, pl.DataFrame)
        result = self._tune_around(data) if self._is_wrapped() else self._run(data, self._settings(data))
        self._keep(result, replace(data, side=[0]))
        self.n_features_in_, self.tau_ = len(self._all_names), self.lam_
        del self.feature_names_in_
        self._ignored = self._ignored_in_table(data.sample.matrix)
        self.cutoff_, self.selected_covariates_ = float(result.chosen.intercepts[0, 0]), self.selected_
        self.cutoff_coef_ = result.chosen.dense(len(result.terms))[0, ~self._is_side, 0]
        self.intercept_ = np.zeros(1)
        self._fitted_path = replace(self._fitted_path, _names=self._all_names)
        if self._is_wrapped():
            self._adopt(self.estimator_)
        else:
            self.selected_ = data.sample.matrix.labels()[:1]
            self.coef_ = self._spread(self.selected_, [[self.model_._sign * (1.0 if self._case else -1.0)]])
            self._check_direction(data)
        if self._was_named:
            self.feature_names_in_ = np.array(self._all_names, dtype=object)
        else:
            self.model_ = wrap(self.model_._core.with_width(self.n_features_in_), self.model_._earlier_steps)
        return self

    def _ignored_in_table(self, matrix: Matrix) -> list[int]:
        """The positions in `X` of the columns that neither the cut-off nor the classifier may use."""
        used = set(np.delete(matrix.labels(), self._ignored))
        if self._is_wrapped():
            used |= set(np.delete(self._seen, getattr(self.estimator_, "_ignored", [])))
        return [j for j, name in enumerate(self._all_names) if name not in used]

    def _spread(self, names: list[str], coef: Any) -> Floats:
        """Coefficients of these columns, among zeros for the others."""
        spread = np.zeros((len(coef), len(self._all_names)))
        spread[:, Matrix(spread, self._all_names).positions(names)] = coef
        return spread

    def _check_direction(self, data: Prepared) -> None:
        values, is_case = (
            data.sample.matrix.numbers(self._reading())[:, 0],
            data.arguments.single_outcome()[1] == self.positive_,
        )
        known = ~np.isnan(values)
        if (
            len(set(is_case[known])) == 2
            and metrics.auc(is_case[known], values[known], direction=self.direction) < 0.45
        ):
            notify(f"cases do not have {self.direction} values of {self.selected_[0]!r}. Check direction and positive")

    def _adopt(self, inner: Any) -> None:
        """Takes the classifier's markers and coefficients, and joins its model to the cut-off."""
        self.selected_ = getattr(inner, "selected_", self._seen)
        del self.coef_
        if np.shape(getattr(inner, "coef_", ())) == (1, len(self._seen)):
            self.coef_, self.intercept_ = self._spread(self._seen, inner.coef_), inner.intercept_
        self.lam_ = getattr(inner, "lam_", self.lam_)
        if isinstance(inner, Estimator):
            self._fitted_path = replace(self._fitted_path, _classifier=inner.model_)
            self.model_ = wrap(inner.model_._core.with_cutoff_of(self.model_._core), self.model_._earlier_steps)

    def _candidates(self, arguments: Arguments) -> list[Any]:
        inner = clone(self.estimator)
        if isinstance(inner, Estimator):
            inner = self._inheriting()
            inner.set_params(positive=None if self._is_case_assumed else self.positive_)
            by_name = inner.get_params().get("transform")
            if isinstance(by_name, Mapping) and (hidden := set(by_name) & set(self._all_names) - set(self._seen)):
                raise ValueError(
                    f"the classifier does not see the covariate {hidden.pop()!r}, so it cannot transform it. Log it in "
                    "the table, or use the joint fit of YoudenClassifier (--method youden)"
                )
            if not self._was_named:
                # An array is not checked for leaks, and trust would also skip the check for codes.
                matrix, side = inner._columns(arguments)
                inner._refuse_codes(matrix, inner._left_out(matrix, side))
                inner.set_params(trust=True)
        if not self.full_grid:
            return [inner]
        if "lam" not in inner.get_params():
            raise ValueError("full_grid tunes the classifier's lam, and this one has none")
        lams = inner.lam
        if lams is None:
            path = inner.path(arguments.markers, arguments.single_outcome()[1]).lams
            lams = np.geomspace(path[0], path[-1], _GRID_LENGTH + 1)[1:]
        return [clone(inner).set_params(lam=float(lam)) for lam in np.unique(lams)[::-1]]

    def _scores(self, fit: Any, arguments: Arguments) -> Floats:
        """A row without a score, as one with a level that its fold never saw, gets the median."""
        if not isinstance(fit, Estimator):
            return case_scores(fit, arguments.markers, self.positive_)
        scores = fit.model_.predict(arguments.markers, unseen="null")["score"]
        return scores.fill_null(scores.median()).to_numpy()

    def _scores_by_fold(self, candidate: Any, arguments: Arguments, folds: list[Codes]) -> list[Floats]:
        if isinstance(candidate, Estimator):
            # All rows have been checked for leaks, and a part could look like one by chance.
            candidate = clone(candidate).set_params(trust=True)
        with collecting():
            fits = [fit_on(clone(candidate), arguments.take(train)) for train in folds]
        return [self._scores(fit, arguments) for fit in fits]

    def _cross_fitted(self, candidate: Any, data: Prepared, folds: list[Codes], by_fold: list[Floats]) -> Floats | None:
        """Each row's mean score from fits that did not train on it, on new folds if those given leave a row out."""
        rows = np.arange(len(data.kept))
        if not folds or np.all([np.isin(rows, train) for train in folds], axis=0).any():
            try:
                folds = fix_folds(self._settings(data, folds="auto"), data.sample, default=5)
            except ValueError:
                return None  # A class of one row or group cannot be held out.
            by_fold = self._scores_by_fold(candidate, data.arguments, folds)
        return np.asarray(np.mean(by_fold, axis=0, where=[~np.isin(rows, train) for train in folds]))

    def _tune_around(self, data: Prepared) -> Result:
        """Hands the crate the classifier's scores from each fold's own fit."""
        arguments = replace(data.arguments, markers=self._view(data.arguments.markers))
        settings, candidates = self._settings(data), self._candidates(arguments)
        is_tuned = not np.isscalar(self.tau) or len(candidates) > 1
        folds = fix_folds(settings, data.sample, default=5) if is_tuned else []
        results, fitted = [], []
        for candidate in candidates:
            fitted.append(fit_on(clone(candidate), arguments))
            scores = self._scores(fitted[-1], arguments)
            by_fold = self._scores_by_fold(candidate, arguments, folds)
            # Another library's classifier may memorise its training rows, so their scores would misplace the cut-off.
            if not isinstance(candidate, Estimator):
                unseen = self._cross_fitted(candidate, replace(data, arguments=arguments), folds, by_fold)
                if unseen is not None:
                    scores, by_fold = unseen, [unseen] * len(folds)
            data.sample.matrix.values[:, 0] = scores
            results.append(self._run(data, settings, by_fold))
        best = 0
        if len(results) > 1:
            searches = [result.search for result in results]
            best = int(np.argmax([search.curves[0].merit[search.chosen] for search in searches]))
            results[best].search = Search.joined(searches, "outer", [candidate.lam for candidate in candidates], best)
        self.estimator_ = fitted[best]
        return results[best]

    def _named(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.rename({"lam": "tau", "n_markers": "n_covariates", "outer": "lam"}, strict=False)

    def _strength_text(self) -> str:
        return f"at tau={self.tau_:.4g}"

    @property
    def cutoff_coefficients_(self) -> pl.DataFrame:
        """What each covariate adds to the cut-off, whose constant is `cutoff_`."""
        return super().coefficients_

    @property
    def coefficients_(self) -> pl.DataFrame:
        """The classifier's coefficients if it is one of sparsemark's, and otherwise the cut-off's."""
        inner = getattr(self, "estimator_", None)
        return inner.coefficients_ if isinstance(inner, Estimator) else self.cutoff_coefficients_

    def _read(self, X: Table, model: Model, offset: Column = None) -> Matrix:
        if not (_frames.has_names(X) and self._was_named):
            X = self._checked_array(X)
        if not self._is_wrapped() or isinstance(self.estimator_, Estimator):
            return model._read(X, self._all_names)
        score, *covariates = model.columns
        rest = _frames.select(X, {name: name in model.levels for name in covariates}, self._all_names)
        return rest.after([score], case_scores(self.estimator_, self._view(X), self.positive_))

    def predict_cutoff(self, X: Table) -> Floats:
        """Each row's own cut-off, on the scale of the marker or of the classifier's score."""
        return self._predictions(X).cutoffs
