"""A cut-off that depends on covariates, for one marker or for any classifier's score."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl
from sklearn.base import clone

from sparsemark import metrics
from sparsemark._bridge import _settings
from sparsemark._feedback._notices import collecting, notify
from sparsemark._inputs import _frames, _storage
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._reading import Reading
from sparsemark._inputs._sample import Arguments
from sparsemark._model import Model, wrap
from sparsemark._path import Path
from sparsemark._types import Codes, Column, Flags, Floats, Label, Table
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.folds import fix_folds
from sparsemark.estimators.foreign import case_scores, fit_on, shares_matrix
from sparsemark.estimators.keywords import documented, keywords
from sparsemark.estimators.kinds import excluded
from sparsemark.estimators.preparing import Layout, Outcome, Prepared
from sparsemark.estimators.results import (
    Estimates,
    Fit,
    Inner,
    Result,
)
from sparsemark.estimators.search import Search
from sparsemark.estimators.tables import present
from sparsemark.estimators.youden import Smoothed

#: How many values of a wrapped classifier's own path a full grid tries.
_GRID_LENGTH = 10
#: A wrapped classifier takes these from the cut-off, unless it has its own.
_INHERITED = ("missing", "below_limit", "above_limit", "missing_values", "trust", "n_jobs")
#: The crate's own number of folds for this method, which a wrapped classifier must share.
_DEFAULT_FOLDS = 5
#: A marker whose AUC is below this seems to point the other way. Nearer ½, a weak marker often would by chance.
_REVERSED_AUC = 0.45
#: The score is the first column of the matrix, and the covariates follow.
_SCORE = 0

_OBJECTIVE = """For a score `s` and covariates `z`, the cut-off is `c = γ₀ + zᵀγ`. The fit maximises

    2w · mean over cases of K((s − c) / h₁) + 2(1 − w) · mean over controls of K((c − s) / h₀) − 1 − Σⱼ P(|γⱼ|)

where `K` is the kernel's distribution function, `h` a class's bandwidth, `w` is `weight`, and `P` the penalty
at `tau`. See `docs/covariates.md`."""


@dataclass(frozen=True)
class _Roles:
    """The columns of the user's table, by what each is for."""

    names: list[str]
    #: Whether those names are the table's own, and not an array's positions.
    is_named: bool
    #: The one marker, unless a classifier gives the score.
    marker: list[str]
    covariates: list[str]
    #: The columns that the classifier sees.
    seen: list[str]

    def spread(self, names: list[str], coef: Any) -> Floats:
        """Coefficients of these columns, among zeros for the others."""
        spread = np.zeros((len(coef), len(self.names)))
        spread[:, Matrix(spread, self.names).positions(names)] = coef
        return spread


@documented(_OBJECTIVE, first=("estimator", "covariates", "direction", "positive", "tau", "weight"))
@keywords
class AdjustedCutoff(Smoothed):
    """Calls a row a case when its score reaches a cut-off that depends on its covariates.

    Parameters
    ----------
    estimator
        The name or position of one marker, or a binary classifier, which is fitted again inside each fold.
    covariates
        The columns that move the cut-off. The classifier does not see them.
    direction
        `"higher"` or `"lower"`: which values of a marker point to a case.
    full_grid
        Tunes the classifier's `lam` together with `tau`, and not before it.
    start
        `"path"`, `"zero"`, `"correlation"`, or the covariates' coefficients followed by the constant.
    """

    estimator: Any = field(default=0, kw_only=False)
    direction: str = "higher"

    _rereads_table: ClassVar[bool] = True
    _method: ClassVar[str] = "adjusted_cutoff"
    _strength_name: ClassVar[str] = "tau"

    def _needs_case(self) -> bool:
        """A marker's `direction` is that of a case."""
        return not self._is_wrapped() or super()._needs_case()

    def _positive(self) -> Label | None:
        return getattr(self.estimator, "positive", None) if self.positive is None else self.positive

    def _floors(self) -> dict[str, float | None]:
        """This cut-off replaces the classifier's, so it must hold any floors that were asked of that."""
        own = super()._floors()
        if isinstance(self.estimator, Estimator) and not any(own.values()):
            return own | self.estimator._floors()
        return own

    def _is_wrapped(self) -> bool:
        return hasattr(self.estimator, "fit")

    def _roles(self, arguments: Arguments) -> _Roles:
        markers = arguments.markers
        table = markers if isinstance(markers, pl.DataFrame) else Matrix(markers)
        names = table.columns if isinstance(table, pl.DataFrame) else table.labels()
        is_named = isinstance(table, pl.DataFrame)
        covariates = _frames.resolve(self.covariates, table)
        if not self._is_wrapped():
            marker = _frames.resolve(self.estimator, table)
            if len(marker) != 1 or marker[0] in covariates:
                raise ValueError(
                    f"give one marker that is not a covariate, or a classifier, and not {self.estimator!r}"
                )
            return _Roles(names, is_named, marker, covariates, seen=[])
        hidden = set(covariates)
        if isinstance(self.estimator, Estimator):
            hidden -= set(_frames.resolve(self.estimator._side_columns(), table))
        return _Roles(names, is_named, [], covariates, seen=[name for name in names if name not in hidden])

    def _layout(self, arguments: Arguments) -> Layout:
        """The matrix holds the score and then the covariates. A classifier's score is filled in later."""
        roles = self._roles(arguments)
        table = arguments.markers
        marker = roles.marker
        names = marker + roles.covariates
        if not isinstance(table, pl.DataFrame):
            matrix = Matrix(table[:, Matrix(table).positions(names)], names)
        elif names:
            matrix = _frames.to_matrix(table[names], self._reading())
        else:
            matrix = Matrix(np.empty((len(table), 0)), [])
        if marker and _SCORE in matrix.levels:
            raise TypeError(
                f"the marker {marker[0]!r} is a category, and its cut-off needs numbers. Number its levels in their "
                f"order, here and in new rows: for an Enum, with pl.col({marker[0]!r}).to_physical(); in pandas, with "
                ".cat.codes"
            )
        if self._is_wrapped():
            score = "score" + "_" * max((len(name) for name in names if name.startswith("score")), default=0)
            matrix = matrix.after([score], np.zeros(len(matrix.values)))
        # The score is used whatever its factor.
        return Layout(matrix, left_out=[j for j in excluded(self._factors(matrix)) if j != _SCORE])

    def _incomplete(self, arguments: Arguments) -> Flags:
        """A classifier's markers count too."""
        is_missing = super()._incomplete(arguments)
        if isinstance(self.estimator, Estimator):
            is_missing |= self._inheriting()._incomplete(self._seen_arguments(arguments))
        elif self._is_wrapped():
            is_missing |= arguments.matrix(self._reading()).gaps(self._reading())[0]
        return is_missing

    def _inheriting(self) -> Estimator:
        """A copy of a classifier of sparsemark's, with the cut-off's keywords wherever it has the default."""
        inner: Estimator = clone(self.estimator)
        defaults = Estimator().get_params()
        unset = [name for name in _INHERITED if np.array_equal(inner._keyword(name), defaults[name])]
        inner.set_params(**{name: self._keyword(name) for name in unset})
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
        return settings | {"marker": _SCORE, "low_is_positive": is_lower}

    def _view(self, X: Table, seen: list[str], names: list[str], *, is_named: bool) -> Table:
        """The columns that the classifier sees. sparsemark's own keep their names, and read cells for themselves."""
        is_own = isinstance(self.estimator, Estimator)
        if _frames.has_names(X):
            X = _frames.to_frame(X, seen)
        else:
            columns = Matrix(X, names).positions(seen)
            X = _storage.narrow_columns_at(X, columns) if is_own else _storage.columns_at(X, columns)
            if is_own or is_named:
                X = pl.DataFrame(X, schema=seen, orient="row")
        if is_own or self._reading() == Reading():
            return X
        return _frames.as_read(X, self._reading())

    def _seen_arguments(self, arguments: Arguments) -> Arguments:
        roles = self._roles(arguments)
        markers = self._view(arguments.markers, roles.seen, roles.names, is_named=roles.is_named)
        return replace(arguments, markers=markers)

    def _fit(self, data: Prepared) -> Fit:
        """The crate fits a cut-off to a matrix of its own making, and the `Fit` describes the user's table."""
        roles = self._roles(data.arguments)
        inner = None
        if self._is_wrapped():
            if _storage.is_sparse(data.arguments.markers):
                _frames.require_cells(*data.arguments.markers.shape)
                self._say_if_copied(Matrix(data.arguments.markers))
            result, classifier = self._tune_around(data, roles)
            inner = Inner(classifier, roles.seen)
        else:
            result = self._run(data, self._settings(data))
        self._announce(result, data)
        if inner is None:
            self._check_direction(data)
        names = roles.names if roles.is_named else None
        return Fit(
            result=result,
            estimates=_joined_estimates(result, data, roles, inner),
            path=replace(self._path(result, data), _names=roles.names, _classifier=_own_model(inner)),
            inputs=self._inputs(data, names, len(roles.names), _ignored_in_table(data, roles, inner)),
            outcome=data.outcome,
            kept=data.kept,
            rows=data.rows,
            is_side=result.is_in([_SCORE]),
            inner=inner,
        )

    def _check_direction(self, data: Prepared) -> None:
        matrix = data.sample.matrix
        values = matrix.numbers(self._reading())[:, _SCORE]
        is_case = data.arguments.single_outcome()[1] == data.outcome.positive
        known = ~np.isnan(values)
        if len(set(is_case[known])) < 2:
            return
        if metrics.auc(is_case[known], values[known], direction=self.direction) < _REVERSED_AUC:
            marker = matrix.labels()[_SCORE]
            notify(f"cases do not have {self.direction} values of {marker!r}. Check direction and positive")

    def _candidates(self, arguments: Arguments, roles: _Roles, outcome: Outcome) -> list[Any]:
        inner = clone(self.estimator)
        if isinstance(inner, Estimator):
            inner = self._inheriting()
            inner.set_params(positive=None if outcome.is_case_assumed else outcome.positive)
            by_name = inner.get_params().get("transform")
            if isinstance(by_name, Mapping) and (hidden := set(by_name) & set(roles.names) - set(roles.seen)):
                raise ValueError(
                    f"the classifier does not see the covariate {hidden.pop()!r}, so it cannot transform it. Log it in "
                    "the table, or use the joint fit of YoudenClassifier (--method youden)"
                )
            if not roles.is_named:
                # An array is not checked for leaks, and trust would also skip the check for codes.
                inner._cell_rules().refuse_codes(inner._layout(arguments))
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

    def _scores(self, fit: Any, data: Prepared) -> Floats:
        """A row without a score, as one with a level that its fold never saw, gets the median."""
        if not isinstance(fit, Estimator):
            return case_scores(fit, data.arguments.markers, data.outcome.positive)
        scores = fit.model_.predict(data.arguments.markers, unseen="null", missing_values=[])["score"]
        return scores.fill_null(scores.median()).to_numpy()

    def _scores_by_fold(self, candidate: Any, data: Prepared, folds: list[Codes]) -> list[Floats]:
        if isinstance(candidate, Estimator):
            # All rows have been checked for leaks, and a part could look like one by chance.
            candidate = clone(candidate).set_params(trust=True)
        with collecting():
            if shares_matrix(candidate):
                table = candidate._prepare_arguments(data.arguments)
                fits = [clone(candidate)._fit_rows(table, train) for train in folds]
            else:
                fits = [fit_on(clone(candidate), data.arguments.take(train)) for train in folds]
        return [self._scores(fit, data) for fit in fits]

    def _cross_fitted(self, candidate: Any, data: Prepared, folds: list[Codes], by_fold: list[Floats]) -> Floats | None:
        """Each row's mean score from fits that did not train on it, on new folds if those given leave a row out."""
        rows = np.arange(len(data.kept))
        if not folds or np.all([np.isin(rows, train) for train in folds], axis=0).any():
            try:
                folds = fix_folds(self._settings(data, folds="auto"), data.sample, default=_DEFAULT_FOLDS)
            except ValueError:
                return None  # A class of one row or group cannot be held out.
            by_fold = self._scores_by_fold(candidate, data, folds)
        return np.asarray(np.mean(by_fold, axis=0, where=[~np.isin(rows, train) for train in folds]))

    def _tune_around(self, data: Prepared, roles: _Roles) -> tuple[Result, Any]:
        """Hands the crate the classifier's scores from each fold's own fit. Also gives its fit to all rows."""
        arguments = self._seen_arguments(data.arguments)
        seen = replace(data, arguments=arguments)
        settings = self._settings(data)
        candidates = self._candidates(arguments, roles, data.outcome)
        is_tuned = not np.isscalar(self.tau) or len(candidates) > 1 or self._needs_folds()
        folds = fix_folds(settings, data.sample, default=_DEFAULT_FOLDS) if is_tuned else []
        results, fitted = [], []
        for candidate in candidates:
            fitted.append(fit_on(clone(candidate), arguments))
            scores = self._scores(fitted[-1], seen)
            by_fold = self._scores_by_fold(candidate, seen, folds)
            # Another library's classifier may memorise its training rows, so their scores would misplace the cut-off.
            if not isinstance(candidate, Estimator):
                unseen = self._cross_fitted(candidate, seen, folds, by_fold)
                if unseen is not None:
                    scores, by_fold = unseen, [unseen] * len(folds)
            data.sample.matrix.values[:, _SCORE] = scores
            results.append(self._run(data, settings, by_fold))
        if len(results) == 1:
            return results[0], fitted[0]
        searches = [result.search for result in results]
        best = int(np.argmax([search.curves[0].merit[search.chosen] for search in searches]))
        joined = Search.joined(searches, "outer", [candidate.lam for candidate in candidates], best)
        return replace(results[best], search=joined), fitted[best]

    def _named(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.rename({"lam": "tau", "n_markers": "n_covariates", "outer": "lam"}, strict=False)

    def _strength_text(self) -> str:
        return f"at tau={self.tau_:.4g}"

    @property
    def estimator_(self) -> Any:
        """The wrapped classifier, fitted to all rows."""
        return present(self._fitted.inner, "estimator_ needs a classifier, and this fit has one marker").estimator

    @property
    def cutoff_coef_(self) -> Floats:
        """The cut-off's coefficient for each term of the covariates, zeros included."""
        fit = self._fitted
        return fit.result.by_term()[~fit.is_side, 0]

    @property
    def cutoff_coefficients_(self) -> pl.DataFrame:
        """What each covariate adds to the cut-off, whose constant is `cutoff_`."""
        return self._coefficient_table(of_markers=True)

    @property
    def coefficients_(self) -> pl.DataFrame:
        """The classifier's coefficients if it is one of sparsemark's, and otherwise the cut-off's."""
        inner = self._fitted.inner
        if inner is not None and isinstance(inner.estimator, Estimator):
            return inner.estimator.coefficients_
        return self.cutoff_coefficients_

    def _read(self, X: Table, model: Model, offset: Column = None) -> Matrix:
        fit = self._fitted
        X = fit.inputs.checked(X)
        names = fit.inputs.labels()
        if fit.inner is None or isinstance(fit.inner.estimator, Estimator):
            return model._read(X, names)
        score, *covariates = model.columns
        rest = _frames.select(X, {name: name in model.levels for name in covariates}, names)
        seen = self._view(X, fit.inner.columns, names, is_named=fit.inputs.names is not None)
        return rest.after([score], case_scores(fit.inner.estimator, seen, self.positive_))

    def predict_cutoff(self, X: Table) -> Floats:
        """Each row's own cut-off, on the scale of the marker or of the classifier's score."""
        return self._predictions(X).cutoffs


def _own_model(inner: Inner | None) -> Model | None:
    """The classifier's model, if it is one of sparsemark's."""
    if inner is not None and isinstance(inner.estimator, Estimator):
        return inner.estimator.model_
    return None


def _joined_model(cutoff: Model, roles: _Roles, inner: Inner | None) -> Model:
    core = cutoff._core
    if (classifier := _own_model(inner)) is not None:
        core = classifier._core.with_cutoff_of(core)
    if not roles.is_named:
        core = core.with_width(len(roles.names))
    return wrap(core, cutoff._earlier_steps)


def _joined_estimates(result: Result, data: Prepared, roles: _Roles, inner: Inner | None) -> Estimates:
    """The markers and coefficients of the score, with the cut-off that the crate fitted."""
    tau = float(result.chosen.lams[0])
    lam = tau
    coef = None
    intercept = np.zeros(1)
    if inner is None:
        selected = roles.marker
        coef = roles.spread(selected, data.outcome.to_last_class(np.array([[result.model._sign]])))
    else:
        # The classifier may be another library's, and have none of these.
        classifier = inner.estimator
        selected = getattr(classifier, "selected_", roles.seen)
        lam = getattr(classifier, "lam_", tau)
        if np.shape(getattr(classifier, "coef_", ())) == (1, len(roles.seen)):
            coef = roles.spread(roles.seen, classifier.coef_)
            intercept = classifier.intercept_
    return Estimates(
        model=_joined_model(result.model, roles, inner),
        lam=lam,
        selected=selected,
        coef=coef,
        intercept=intercept,
        cutoff=float(result.chosen.intercepts[0, 0]),
        covariates=result.selected(~result.is_in([_SCORE])),
        tau=tau,
    )


def _ignored_in_table(data: Prepared, roles: _Roles, inner: Inner | None) -> list[int]:
    """The positions in `X` of the columns that neither the cut-off nor the classifier may use."""
    used = set(np.delete(data.sample.matrix.labels(), data.left_out))
    if inner is not None:
        ignored = inner.estimator._fitted.inputs.ignored if isinstance(inner.estimator, Estimator) else []
        used |= set(np.delete(inner.columns, ignored))
    return [j for j, name in enumerate(roles.names) if name not in used]
