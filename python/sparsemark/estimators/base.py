"""The estimator base: the shared keywords, and the steps from a table to a `Fit`.

A method names its counterpart in the crate in `_method`, and extends these steps through `super()`:

- `_side_columns` and `_layout` give the columns their roles;
- `_method_settings` turns its keywords into the crate's settings, and `_idle_keywords` names those without effect;
- `_path` and `_estimates` read the crate's result.

None of them assigns to the estimator. Only `fit` does, once, so a fit that fails leaves it as it was.
"""

from collections.abc import Sequence
from dataclasses import fields, replace
from html import escape
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, is_classifier

from sparsemark._bridge import _settings
from sparsemark._feedback._notices import notify
from sparsemark._inputs import _frames, _outcome, _storage
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._reading import Reading, denies_codes
from sparsemark._inputs._sample import Arguments, Named, warn_if_column_vector
from sparsemark._model import Model, Predictions
from sparsemark._path import Path
from sparsemark._types import Codes, Column, Columns, Flags, Floats, Grid, Table
from sparsemark.estimators.folds import fold_settings
from sparsemark.estimators.keywords import keywords
from sparsemark.estimators.prediction import Inputs
from sparsemark.estimators.preparing import CellRules, Layout, Outcome, Prepared, all_rows, complete_rows
from sparsemark.estimators.results import Estimates, Fit, Result
from sparsemark.estimators.running import announce, run
from sparsemark.estimators.tables import FittedAttributes

_MISSING_RULES = {name: name for name in ("error", "drop", "impute")}
#: A printed fit names this many markers, which keeps it to about a line.
_MARKERS_SHOWN = 8
#: A smaller copy of the table troubles no machine.
_LEAST_ANNOUNCED_GIGABYTES = 0.1


@keywords
class Estimator(FittedAttributes, BaseEstimator):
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
    #: The keyword that the crate knows as λ.
    _strength_name: ClassVar[str] = "lam"
    #: Whether a fit needs the user's table as well as the matrix that is made of it.
    _rereads_table: ClassVar[bool] = False
    #: Whether a sparse or narrow table is fitted as it is.
    _reads_columns: ClassVar[bool] = False

    def fit(self, X: Table, y: Column, *, sample_weight: Column = None, groups: Column = None) -> Self:
        """Standardises, tunes and fits.

        `y`, `sample_weight` and `groups` are values, or names of columns of `X`, which are then not markers.
        Rows with the same value of `groups` stay in the same fold.
        """
        self._last_fit = self._fit(self._prepare(X, y, sample_weight, groups))
        return self

    def path(self, X: Table, y: Column, *, sample_weight: Column = None) -> Path:
        """The whole path of λ, without cross-validation. The estimator itself is left as it was."""
        return self._fit_path(self._prepare(X, y, sample_weight, None))

    # Keywords

    @classmethod
    def _get_param_names(cls) -> list[str]:
        """Reading the fields is far quicker than inspecting a signature, which only a plain subclass needs."""
        if "__dataclass_fields__" in vars(cls):
            return sorted(each.name for each in fields(cls))
        return list(super()._get_param_names())

    def _keyword(self, name: str) -> Any:
        return getattr(self, name)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The keywords; with `deep`, also those of any estimator among them."""
        settings = {name: self._keyword(name) for name in self._get_param_names()}
        if not deep:
            return settings
        for name, value in list(settings.items()):
            if hasattr(value, "get_params") and not isinstance(value, type):
                settings |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return settings

    def _strength(self) -> Grid:
        strength: Grid = self._keyword(self._strength_name)
        return strength

    def _reading(self) -> Reading:
        return Reading.of(self.below_limit, self.above_limit, self.missing_values)

    def _cell_rules(self) -> CellRules:
        return CellRules(self._reading(), self.trust, may_have_codes=not denies_codes(self.missing_values))

    # Rows and columns

    def _takes_several_outcomes(self) -> bool:
        return False

    def _prepare(
        self, X: Table, y: Column, weights: Column, groups: Column, offset: Column = None, strata: Column = None
    ) -> Prepared:
        data = self._prepare_arguments(Arguments.of(X, y, weights, groups, offset, strata))
        if not self._takes_several_outcomes():
            warn_if_column_vector(y)
        return data

    def _prepare_arguments(self, arguments: Arguments) -> Prepared:
        rules = self._cell_rules()
        arguments = arguments.with_missing_outcomes(rules.reading)
        if not self._takes_several_outcomes():
            arguments = arguments.with_labels() if is_classifier(self) else arguments
            arguments.single_outcome()
        missing = _settings.pick("missing", self.missing, _MISSING_RULES)
        rows = len(arguments.markers)
        if missing == "drop":
            kept = complete_rows(arguments, self._incomplete(arguments))
        else:
            rules.refuse_outcome_codes(self._quantities(arguments))
            kept = all_rows(arguments)
        if len(kept) < rows:
            arguments = arguments.take(kept)
        layout = self._layout(arguments)
        self._say_if_copied(layout.matrix)
        target, outcome = self._target(arguments)
        sample = rules.sample(arguments, layout, target, outcome, impute=missing == "impute")
        return Prepared(arguments, sample, outcome, kept, rows, layout.side, layout.left_out)

    def _screens(self, matrix: Matrix) -> bool:
        """Whether a fit may need only one pass over most columns, and so reads them in any order of storage."""
        return False

    def _say_if_copied(self, matrix: Matrix) -> None:
        values = matrix.values
        is_compact = _storage.is_sparse(values) or values.dtype != np.float64
        size = 8 * values.shape[0] * values.shape[1] / 1e9
        if is_compact and not self._reads_columns and size > _LEAST_ANNOUNCED_GIGABYTES:
            notify(f"{type(self).__name__} copies the table as doubles, which takes {size:.1f} GB")

    def _fit_rows(self, whole: Prepared, rows: Codes) -> Self:
        """As `fit` on some rows of a table, which is not read or checked again."""
        arguments = whole.arguments.without_markers().take(rows)
        target, outcome = self._target(arguments)
        sample = whole.sample.of_rows(rows, arguments, target)
        everyone = np.arange(len(rows))
        self._last_fit = self._fit(
            Prepared(arguments, sample, outcome, everyone, len(rows), whole.side, whole.left_out)
        )
        return self

    def _with_outcome(self, whole: Prepared) -> Prepared:
        """The same matrix, with the outcome and weights that its `arguments` now have."""
        target, outcome = self._target(whole.arguments)
        sample = whole.sample.with_rows_of(whole.sample.matrix, whole.arguments, target)
        return replace(whole, sample=sample, outcome=outcome)

    def _incomplete(self, arguments: Arguments) -> Flags:
        """Which rows lack a marker that the fit may use."""
        rules = self._cell_rules()
        layout = self._layout(arguments)
        rules.refuse_outcome_codes(self._quantities(arguments))
        return rules.incomplete(layout)

    def _side_columns(self) -> Columns:
        """The columns that are not markers."""
        return None

    def _layout(self, arguments: Arguments) -> Layout:
        markers = arguments.markers
        matrix = arguments.matrix(self._reading())
        side = _frames.resolve(self._side_columns(), markers if isinstance(markers, pl.DataFrame) else matrix)
        return Layout(matrix, matrix.positions(side))

    def _quantities(self, arguments: Arguments) -> Named:
        """The columns of the outcome that are measured, and not labels."""
        return arguments.y

    def _target(self, arguments: Arguments) -> tuple[_outcome.Target, Outcome]:
        """The outcome for the crate, and what the fit remembers of it."""
        return [_outcome.to_floats(name, values) for name, values in arguments.y.items()], Outcome()

    # Settings

    def _select(self) -> float | None:
        if isinstance(self.select, str):
            return _settings.pick("select", self.select, {"best": 0.0, "1se": 1.0})
        return self.select

    def _floors(self) -> dict[str, float | None]:
        return {}

    def _has_floor(self) -> bool:
        return any(self._floors().get(name) is not None for name in ("min_specificity", "min_sensitivity"))

    def _needs_folds(self) -> bool:
        """Whether the crate runs folds even at a fixed λ."""
        return self._has_floor()

    def _horizon(self) -> float | None:
        return None

    def _settings(self, data: Prepared, folds: Any = None) -> dict[str, Any]:
        if callable(self.scoring):
            raise TypeError("scoring must be the name of a measure. For a function, wrap the estimator in GridSearchCV")
        tuning = {
            "lam": _settings.grid(self._strength_name, self._strength()),
            "n_lam": _settings.optional_count("n_lam", self.n_lam),
            "lam_min_ratio": self.lam_min_ratio,
            "folds": folds or fold_settings(self.cv, data.arguments, data.sample, data.kept, data.rows),
            "repeats": _settings.optional_count("cv_repeats", self.cv_repeats),
            "scoring": [self.scoring] if isinstance(self.scoring, str) else list(self.scoring or ()),
            "select": self._select(),
            "floors": self._floors(),
            "train_scores": self.train_scores,
            "keep_predictions": self.keep_predictions,
            "seed": _settings.seed(self.random_state),
            "tol": self.tol,
            "max_iter": _settings.optional_count("max_iter", self.max_iter),
        }
        return {"tuning": tuning} | self._method_settings(data)

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return {}

    def _idle_keywords(self, data: Prepared) -> dict[str, str]:
        """The keywords that the other settings leave without effect, each with the reason."""
        return {}

    # Fitting

    def _run(self, data: Prepared, settings: dict[str, Any], by_fold: Sequence[Floats] = ()) -> Result:
        label = type(self).__name__
        return run(self._method, settings, data, by_fold, n_jobs=self.n_jobs, progress=self.progress, label=label)

    def _fit(self, data: Prepared) -> Fit:
        return self._assemble(self._run(data, self._settings(data)), data)

    def _fit_path(self, data: Prepared) -> Path:
        settings = self._settings(data, folds="none")
        if any(settings["tuning"].pop("floors").values()):
            notify("a path has no folds, so its cut-offs hold no floor. Use fit for that")
        result = self._run(data, settings)
        announce(result.notices)
        return self._path(result, data)

    def _assemble(self, result: Result, data: Prepared) -> Fit:
        self._announce(result, data)
        matrix = data.sample.matrix
        return Fit(
            result=result,
            estimates=self._estimates(result, data),
            path=self._path(result, data),
            inputs=self._inputs(data, matrix.names, matrix.values.shape[1], data.left_out),
            outcome=data.outcome,
            kept=data.kept,
            rows=data.rows,
            is_side=result.is_in(data.side),
            row_roles=("groups",) * bool(data.arguments.groups) + ("sample_weight",) * bool(data.arguments.weights),
        )

    def _announce(self, result: Result, data: Prepared) -> None:
        announce(result.notices)
        defaults: dict[str, Any] = {each.name: each.default for each in fields(self)}
        for name, reason in self._idle_keywords(data).items():
            if not np.array_equal(np.array(self._keyword(name), dtype=object), defaults[name]):
                notify(f"{name} has no effect {reason}")

    def _inputs(self, data: Prepared, names: list[str] | None, width: int, ignored: list[int]) -> Inputs:
        offsets = [name for name, _ in data.sample.offsets]
        return Inputs(type(self).__name__, names, width, ignored, offsets, imputes=data.sample.impute)

    def _estimates(self, result: Result, data: Prepared) -> Estimates:
        is_side = result.is_in(data.side)
        by_term = np.where(is_side, 0.0, result.by_term().T)
        return Estimates(
            model=result.model,
            lam=float(result.chosen.lams[0]),
            selected=result.selected(~is_side),
            coef=result.terms.by_column(by_term, data.sample.matrix.values.shape[1]),
            intercept=result.chosen.intercepts[0],
        )

    def _path(self, result: Result, data: Prepared) -> Path:
        outputs = []
        if result.chosen.intercepts.shape[1] > 1:
            outputs = [str(label) for label in data.outcome.classes] or list(data.arguments.y)
        terms = result.terms
        return Path(result.path, terms, result.blueprint, outputs, terms.names, result.model._earlier_steps)

    # Prediction

    def _rule(self) -> Model:
        """The model that `predict` applies to what `_read` gives."""
        return self.model_

    def _read(self, X: Table, model: Model, offset: Column = None) -> Matrix:
        return self._fitted.inputs.read(X, model, offset)

    def _predictions(self, X: Table, offset: Column = None, rule: Model | None = None) -> Predictions:
        rule = self._rule() if rule is None else rule
        matrix = self._read(X, rule, offset)
        if not denies_codes(self.missing_values):
            rule._core.refuse_codes(matrix)
        return rule._predict_all(matrix)

    def _scorable(self, X: Table, offset: Column = None) -> Flags:
        """Which rows get a result: not one with a new level, or without most of its markers."""
        rule = self._rule()
        if not rule.levels and not rule._content["limits_imputation"]:
            return np.ones(X.shape[0], dtype=bool)
        return rule._predict(self._read(X, rule, offset), allows_unseen=True).is_given()

    # Display

    def _summary(self) -> str:
        selected = self.selected_
        names = ", ".join(selected[:_MARKERS_SHOWN])
        if len(selected) > _MARKERS_SHOWN:
            names += ", …"
        size = _outcome.counted(len(selected), "marker")
        markers = f"{size} from {self.n_rows_} rows {self._strength_text()}: {names or 'none'}"
        counts = self._fitted.outcome.counts
        return f"{counts}; {markers}" if counts else markers

    def _strength_text(self) -> str:
        return f"at lam={self.lam_:.4g}"

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        settings = str(super().__repr__(N_CHAR_MAX))
        return settings if self._last_fit is None else f"{settings}\n# {self._summary()}"

    def _html_repr(self) -> str:
        text = repr(self) if self._last_fit is None else f"{self!r}\n\n{self.model_}"
        return f"<pre>{escape(text)}</pre>"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "impute"
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags
