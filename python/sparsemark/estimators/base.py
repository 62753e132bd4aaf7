"""The one estimator base: frames in, one call into the crate, tables out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from html import escape
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.validation import check_is_fitted

from sparsemark import _core, _frames, _outcome, _pandas, _settings
from sparsemark._frames import Matrix
from sparsemark._model import Model, Predictions, wrap
from sparsemark._notices import DataNotice, notify
from sparsemark._path import Path, coefficient_table
from sparsemark._progress import progress_bar, threads
from sparsemark._reading import Reading, denies_codes
from sparsemark._sample import Arguments, Named, Sample, warn_if_column_vector
from sparsemark._steps import Steps, Terms
from sparsemark._types import Codes, Column, Columns, Flags, Floats, Grid, Table
from sparsemark.estimators.enclosing import steps_that_feed_this_fit
from sparsemark.estimators.folds import fold_settings
from sparsemark.estimators.search import Curve, Search

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def keywords(cls: type[T]) -> type[T]:
    """Makes a class's annotated fields, and those of its bases, the keywords of its constructor."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


@dataclass
class Prepared:
    """A fit's arguments once they are checked."""

    arguments: Arguments
    sample: Sample
    #: The positions of the rows that are used, among `rows`.
    kept: Codes
    rows: int
    #: The columns that are covariates or modifiers.
    side: list[int]


@dataclass
class Result:
    """What the crate returned."""

    model: Model
    blueprint: _core.Blueprint
    chosen: Steps
    path: Steps
    terms: Terms
    details: dict[str, Floats]
    other_models: list[Model]
    search: Search
    notices: list[tuple[bool, str]]


@keywords
class Estimator(BaseEstimator):
    """The keywords and results that every method has."""

    cv: Any = None
    cv_repeats: int | None = None
    scoring: str | Sequence[str] | None = None
    select: str | float | None = None
    train_scores: bool = False
    keep_predictions: bool = False
    n_lam: int | None = None
    lam_min_ratio: float | None = None
    tol: float | None = None
    max_iter: int | None = None
    missing: str = "error"
    below_limit: str | float | None = None
    above_limit: str | float | None = None
    missing_values: str | float | Sequence[str | float] | None = None
    trust: bool | str | Sequence[str] = False
    random_state: int | np.random.RandomState | None = 0
    n_jobs: int | None = None
    progress: bool | None = None

    _method: ClassVar[str]
    _takes_several_outcomes: ClassVar[bool] = False

    def _keyword(self, name: str) -> Any:
        return getattr(self, name)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The keywords; with `deep`, also those of any estimator among them."""
        settings = {name: self._keyword(name) for name in self._get_param_names()}
        for name, value in list(settings.items()) if deep else ():
            if hasattr(value, "get_params") and not isinstance(value, type):
                settings |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return settings

    def _unfitted(self, **changes: Any) -> Self:
        return type(self)(**self.get_params(deep=False) | changes)

    def _reading(self) -> Reading:
        return Reading.of(self.below_limit, self.above_limit, self.missing_values)

    def _strength(self) -> Grid:
        """The keyword that the crate knows as λ."""
        return getattr(self, "lam", None)

    def _side_columns(self) -> Columns:
        """The columns that are not markers."""
        return None

    def _left_out(self, matrix: Matrix, side: list[int]) -> list[int]:
        """The columns that the settings keep out of the model, and whose cells therefore do not matter."""
        return []

    def _quantities(self, arguments: Arguments) -> Named:
        """The columns of the outcome that are measured, and not labels."""
        return arguments.y

    def _target(self, arguments: Arguments) -> _outcome.Target:
        return [_outcome.to_floats(name, values) for name, values in arguments.y.items()]

    def _idle_keywords(self) -> dict[str, str]:
        """The keywords that the other settings leave without effect, each with the reason."""
        return {}

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return {}

    def fit(self, X: Table, y: Column, *, sample_weight: Column = None, groups: Column = None) -> Self:
        """Standardises, tunes and fits.

        `y`, `sample_weight` and `groups` are values, or names of columns of `X`, which are then not markers.
        Rows with the same value of `groups` stay in the same fold.
        """
        return self._fit_whole(X, y, sample_weight, groups)

    def _fit_whole(self, X: Table, y: Column, weights: Column, groups: Column, offset: Column = None) -> Self:
        """A twin does the work, so that a fit which fails leaves this estimator as it was."""
        twin = self._unfitted()
        settings = set(vars(twin))
        twin._fit(twin._prepare(X, y, weights, groups, offset))
        learnt = {name: value for name, value in vars(twin).items() if name not in settings}
        kept = {name: value for name, value in vars(self).items() if name not in vars(self).get("_learnt", ())}
        self.__dict__ = kept | learnt | {"_learnt": list(learnt)}
        return self

    def path(self, X: Table, y: Column, *, sample_weight: Column = None) -> Path:
        """The whole path of λ, without cross-validation. The estimator itself is left as it was."""
        return self._trace(X, y, sample_weight)

    def _trace(self, X: Table, y: Column, sample_weight: Column, offset: Column = None) -> Path:
        twin = self._unfitted()
        data = twin._prepare(X, y, sample_weight, None, offset)
        result = twin._run(data, twin._settings(data, folds="none"))
        twin._announce(result.notices)
        return twin._path(result, data)

    def _prepare(self, X: Table, y: Column, weights: Column, groups: Column, offset: Column = None) -> Prepared:
        arguments = Arguments.of(X, y, weights, groups, offset).with_missing_outcomes(self._reading())
        if not self._takes_several_outcomes:
            arguments = arguments.with_labels() if is_classifier(self) else arguments
            arguments.single_outcome()
            warn_if_column_vector(y)
        rule = _settings.pick("missing", self.missing, {"error": "error", "drop": "drop", "impute": "impute"})
        rows, gaps = len(arguments.markers), arguments.gaps()
        kept = np.arange(rows)
        if rule == "drop":
            kept = kept[~np.logical_or.reduce([self._incomplete(arguments), *gaps.values()])]
        else:
            self._refuse_outcome_codes(arguments)
            for name, is_missing in gaps.items():
                _outcome.require_complete(name, is_missing)
        if len(kept) < rows:
            notify(f"{rows - len(kept)} of {rows} rows have a missing value and were dropped; {len(kept)} remain")
            arguments = arguments.take(kept)
        matrix, side = self._columns(arguments)
        self._ignored = self._left_out(matrix, side)
        matrix = matrix.without_gaps(self._ignored, self._reading())
        #: How many rows each class has, or how many had the event, in words.
        self._counts = ""
        sample = replace(Sample.of(arguments, matrix, self._target(arguments)), impute=rule == "impute")
        sample.reading, sample.trusted = self._reading().json(), self._trusted(matrix)
        sample.may_have_codes = not denies_codes(self.missing_values)
        return Prepared(arguments, sample, kept, rows, side)

    def _incomplete(self, arguments: Arguments) -> Flags:
        """Which rows lack a marker that the fit may use."""
        matrix, side = self._columns(arguments)
        left_out = self._left_out(matrix, side)
        # The fit would refuse codes too, but by then the rows have other numbers.
        self._refuse_outcome_codes(arguments)
        self._refuse_codes(matrix, left_out)
        is_missing = np.isnan(matrix.numbers(self._reading()))
        is_missing[:, left_out] = False
        return np.asarray(is_missing.any(axis=1))

    def _refuse_codes(self, matrix: Matrix, left_out: Sequence[int] = ()) -> None:
        suspects = set(range(matrix.values.shape[1])) - {*self._trusted(matrix), *left_out}
        if suspects and not denies_codes(self.missing_values):
            _core.refuse_codes(matrix, self._reading().json(), sorted(suspects))

    def _refuse_outcome_codes(self, arguments: Arguments) -> None:
        for name, values in self._quantities(arguments).items():
            self._refuse_codes(Matrix(_outcome.to_floats(name, values)[:, None], [name]))

    def _trusted(self, matrix: Matrix) -> list[int]:
        """A name that the table lacks is passed over, since an earlier step may have screened it out."""
        if isinstance(self.trust, bool | np.bool_):
            return list(range(matrix.values.shape[1])) if self.trust else []
        names = set(map(str, np.ravel(self.trust).tolist()))
        return [j for j, name in enumerate(matrix.labels()) if name in names]

    def _columns(self, arguments: Arguments) -> tuple[Matrix, list[int]]:
        """The markers for the crate, and the positions of the covariates or modifiers among them."""
        markers = arguments.markers
        if not isinstance(markers, pl.DataFrame):
            matrix = Matrix(markers)
            return matrix, matrix.positions(_frames.resolve(self._side_columns(), matrix))
        matrix = _frames.to_matrix(markers, self._reading())
        return matrix, matrix.positions(_frames.resolve(self._side_columns(), markers))

    def _select(self) -> float | None:
        if isinstance(self.select, str):
            return _settings.pick("select", self.select, {"best": 0.0, "1se": 1.0})
        return self.select

    def _settings(self, data: Prepared, folds: Any = None) -> dict[str, Any]:
        if callable(self.scoring):
            raise TypeError("scoring must be the name of a measure. For a function, wrap the estimator in GridSearchCV")
        tuning = {
            "lam": _settings.grid("lam" if hasattr(self, "lam") else "tau", self._strength()),
            "n_lam": _settings.optional_count("n_lam", self.n_lam),
            "lam_min_ratio": self.lam_min_ratio,
            "folds": folds or fold_settings(self.cv, data.arguments, data.sample, data.kept, data.rows),
            "repeats": _settings.optional_count("cv_repeats", self.cv_repeats),
            "scoring": [self.scoring] if isinstance(self.scoring, str) else list(self.scoring or ()),
            "select": self._select(),
            "train_scores": self.train_scores,
            "keep_predictions": self.keep_predictions,
            "seed": _settings.seed(self.random_state),
            "tol": self.tol,
            "max_iter": _settings.optional_count("max_iter", self.max_iter),
        }
        return {"tuning": tuning} | self._method_settings(data)

    def _run(self, data: Prepared, settings: dict[str, Any], by_fold: Sequence[Floats] = ()) -> Result:
        with progress_bar(self.progress, type(self).__name__) as show:
            raw = _core.fit(self._method, _settings.to_json(settings), data.sample, by_fold, threads(self.n_jobs), show)
        matrix = data.sample.matrix
        earlier_steps = steps_that_feed_this_fit(has_names=isinstance(data.arguments.markers, pl.DataFrame))
        curves = [Curve(self._measure_name(measure), *rest) for measure, *rest in raw["curves"]]
        return Result(
            wrap(raw["model"], earlier_steps),
            raw["blueprint"],
            Steps(**raw["chosen"]),
            Steps(**raw["path"]),
            Terms(raw["terms"][0], raw["terms"][1], matrix.names, matrix.levels),
            dict(raw["details"]),
            [wrap(core, earlier_steps) for core in raw["other_models"]],
            Search(dict(raw["cells"]), curves, raw["chosen_cell"], raw["predictions"]),
            raw["notices"],
        )

    def _measure_name(self, measure: str) -> str:
        return measure

    def _fit(self, data: Prepared) -> Self:
        return self._keep(self._run(data, self._settings(data)), data)

    def _announce(self, notices: Sequence[tuple[bool, str]]) -> None:
        for is_short, notice in notices:
            notify(notice, ConvergenceWarning if is_short else DataNotice)

    def _keep(self, result: Result, data: Prepared) -> Self:
        """Sets the fitted attributes."""
        self._announce(result.notices)
        defaults: dict[str, Any] = {each.name: each.default for each in fields(self)}
        for name, reason in self._idle_keywords().items():
            if not np.array_equal(np.array(getattr(self, name), dtype=object), defaults[name]):
                notify(f"{name} has no effect {reason}")
        matrix, chosen = data.sample.matrix, result.chosen
        if matrix.names is not None:
            self.feature_names_in_ = np.array(matrix.names, dtype=object)
        self.n_features_in_, self.n_rows_, self.n_dropped_ = (
            matrix.values.shape[1],
            len(data.kept),
            data.rows - len(data.kept),
        )
        self._result, self._kept, self._fitted_path = result, data.kept, self._path(result, data)
        self._offsets = [name for name, _ in data.sample.offsets]
        self._is_side = np.isin(result.terms.columns, data.side)
        self.model_, self.notices_ = result.model, [notice for _, notice in result.notices]
        self.lam_, self.objective_ = float(chosen.lams[0]), float(chosen.objectives[0])
        if getattr(self, "max_markers", None) and np.isscalar(given := self._strength()) and self.lam_ != given:
            notify(f"lam={given!r} gives more than max_markers, so the path stopped at lam={self.lam_:.4g}")
        self.n_iter_ = max(1, int(result.path.iterations.sum()))
        self.selected_ = self._names(chosen.terms[~self._is_side[chosen.terms]])
        if "l1_ratio" in result.details:
            self.l1_ratio_ = float(result.details["l1_ratio"][0])
        self._keep_coefficients(self._coef_by_column(), chosen.intercepts[0])
        return self

    def _coef_by_column(self) -> Floats:
        """By linear predictor and column of `X`, with zero for those that are not markers."""
        terms = self._result.terms
        by_term = np.where(self._is_side, 0.0, self._result.chosen.dense(len(terms))[0].T)
        return terms.by_column(by_term, self.n_features_in_)

    def _keep_coefficients(self, coef: Floats, intercept: Floats) -> None:
        self.coef_: Floats = coef[0] if len(coef) == 1 else coef
        self.intercept_: Any = float(intercept[0]) if len(coef) == 1 else intercept

    def _names(self, terms: Codes) -> list[str]:
        return list(dict.fromkeys(self._result.terms.column(term) for term in terms.tolist()))

    def _output_names(self, result: Result, data: Prepared) -> list[str]:
        return list(data.arguments.y) if result.chosen.intercepts.shape[1] > 1 else []

    def _path(self, result: Result, data: Prepared) -> Path:
        outputs, earlier_steps = self._output_names(result, data), result.model._earlier_steps
        return Path(result.path, result.terms, result.blueprint, outputs, result.terms.names, earlier_steps)

    @property
    def _fitted(self) -> Result:
        if "_result" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first")
        return self._result

    @property
    def coefficients_(self) -> pl.DataFrame:
        """The coefficients that are not zero: `term`, `coefficient` per unit, and `standardised`.

        If any term is logged or held within limits, `multiplies` says what each is a coefficient of.
        """
        return self._coefficient_table(of_markers=True)

    def _coefficient_table(self, *, of_markers: bool) -> pl.DataFrame:
        result = self._fitted
        table = coefficient_table(result.chosen, result.terms, self._fitted_path._outputs)
        table = table.filter(self._is_side[result.chosen.terms] != of_markers)
        multiplies = table["term"].replace(dict(result.model._core.scales()))
        return table if multiplies.equals(table["term"]) else table.with_columns(multiplies=multiplies)

    @property
    def fitted_path_(self) -> Path:
        """The fits to all rows at every λ that was tried."""
        check_is_fitted(self)
        return self._fitted_path

    @property
    def path_(self) -> pl.DataFrame:
        """A row for each λ: its number of markers, its objective, and how the solver ended."""
        return self.fitted_path_.summary

    @property
    def evidence_(self) -> dict[str, Any]:
        """The chosen fit's `objective`, `iterations`, optimality `residual`, and why it stopped."""
        return {name: values[0] for name, values in self._fitted.chosen.evidence().items()}

    @property
    def cv_results_(self) -> pl.DataFrame:
        """A row for each setting tried: each held-out measure with its standard error, and which was `chosen`."""
        return self._named(self._fitted.search.table())

    @property
    def cv_folds_(self) -> pl.DataFrame:
        """A row for each setting and `fold`, with each measure on that fold alone."""
        return self._named(self._fitted.search.by_fold())

    @property
    def cv_best_(self) -> pl.DataFrame:
        """A row for each `measure` of `scoring`: its best `estimate`, the `se`, and the setting that gave it."""
        return self._named(self._fitted.search.best())

    def _named(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table of the search, with its settings under this method's names."""
        return table

    @property
    def cv_predictions_(self) -> Floats:
        """With `keep_predictions`: each row's held-out linear predictors, by row of `cv_results_`."""
        search = self._fitted.search
        if not len(search.predictions):
            raise AttributeError("cv_predictions_ needs keep_predictions=True and cross-validation")
        held_out = search.predictions.reshape(len(search.cells["lam"]), -1, self.n_rows_).transpose(2, 0, 1)
        return held_out[..., 0] if held_out.shape[-1] == 1 else held_out

    def _checked_array(self, X: Table) -> Floats:
        values = _frames.to_array(X.collect() if isinstance(X, pl.LazyFrame) else X)
        if values.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {values.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        if self.missing != "impute" and not np.isfinite(values.sum()):
            is_bad = ~np.isfinite(values)
            is_bad[:, self._ignored] = False
            if is_bad.any():
                row, j = np.argwhere(is_bad)[0]
                raise ValueError(f"X has NaN or infinity in column {j}, row {row + 1}. Drop that row, or impute")
        return values

    def _read(self, X: Table, model: Model, offset: Column = None) -> Matrix:
        """The model's columns of `X`: by name from a frame, and by position from an array."""
        _pandas.require_same_order({"X": X, "offset": offset})
        names = self._fitted.terms.names
        if not _frames.has_names(X) or names is None:
            X = self._checked_array(X)
        offsets = self._offsets
        if offset is not None and offsets:
            given = np.asarray(_frames.unmasked(offset), dtype=float).reshape(-1, len(offsets))
            if _frames.has_names(X):
                return model._read(_frames.to_frame(X).with_columns(pl.DataFrame(given, schema=offsets, orient="row")))
            return model._read(np.column_stack([X, given]), [*(names or _frames.default_names(X.shape[1])), *offsets])
        if offset is not None or (offsets and not _frames.has_names(X)):
            raise ValueError("pass offset= to predict exactly when the fit had one")
        return model._read(X, names)

    def _rule(self) -> Model:
        """The model that `predict` applies to what `_read` gives."""
        check_is_fitted(self)
        return self.model_

    def _predictions(self, X: Table, offset: Column = None) -> Predictions:
        rule = self._rule()
        return rule._predict_all(self._read(X, rule, offset))

    def _scorable(self, X: Table, offset: Column = None) -> Flags:
        """Which rows get a result: not one with a new level, or without most of its markers."""
        rule = self._rule()
        if not rule.levels and not rule._content["limits_imputation"]:
            return np.ones(X.shape[0], dtype=bool)
        return rule._predict(self._read(X, rule, offset), allows_unseen=True).is_given()

    def _summary(self) -> str:
        names = ", ".join(self.selected_[:8]) + (", …" if len(self.selected_) > 8 else "")
        count = _outcome.counted(len(self.selected_), "marker")
        markers = f"{count} from {self.n_rows_} rows {self._strength_text()}: {names or 'none'}"
        return f"{self._counts}; {markers}" if self._counts else markers

    def _strength_text(self) -> str:
        return f"at lam={self.lam_:.4g}"

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        settings = str(super().__repr__(N_CHAR_MAX))
        return f"{settings}\n# {self._summary()}" if "_result" in vars(self) else settings

    def _html_repr(self) -> str:
        text = f"{self!r}\n\n{self.model_}" if "_result" in vars(self) else repr(self)
        return f"<pre>{escape(text)}</pre>"

    def __sklearn_is_fitted__(self) -> bool:
        return "_result" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "impute"
        tags.target_tags.required = True
        return tags
