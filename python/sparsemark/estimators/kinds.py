"""What classifiers, regressors and survival models each add to the base."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from sparsemark._bridge import _settings
from sparsemark._feedback._notices import notify
from sparsemark._inputs import _frames, _outcome
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._sample import Arguments, Named
from sparsemark._model import Predictions
from sparsemark._types import Column, Columns, Floats, Grid, Label, Table
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.keywords import keywords
from sparsemark.estimators.preparing import Layout, Outcome, Prepared
from sparsemark.estimators.results import (
    Estimates,
    Result,
)
from sparsemark.estimators.tables import present

FLOOR_KEYWORDS = ("min_specificity", "min_sensitivity", "confidence")
_ONE_SIDED_MEASURES = ("sensitivity", "specificity", "fdr", "adjusted_auc", "adjusted_youden")


def positions_of(keys: Iterable[Columns], matrix: Matrix) -> list[list[int]]:
    """The columns that each of `keys` names."""
    keys = list(keys)
    places = {column: at for at, column in enumerate(matrix.labels())} if keys else {}

    def named(key: Columns) -> list[str]:
        # Resolving takes a pass over every name, which a long dict could not afford for each key.
        items = key if isinstance(key, list | tuple) else [key]
        is_plain = all(isinstance(item, str) and item in places for item in items)
        return list(dict.fromkeys(map(str, items))) if is_plain else _frames.resolve(key, matrix)

    return [[places[name] for name in named(key)] for key in keys]


def by_column(name: str, given: Any, matrix: Matrix, default: float) -> Floats:
    """A value for each column from a number, a list, or a mapping from names or selectors."""
    if given is None:
        return np.empty(0)
    values = np.full(matrix.values.shape[1], default)
    if isinstance(given, Mapping):
        for columns, value in zip(positions_of(given, matrix), given.values(), strict=True):
            values[columns] = _settings.numbers(name, value)
    elif np.ndim(given := _settings.numbers(name, given)) == 0 or len(given) == len(values):
        values[:] = given
    else:
        raise ValueError(f"{name} has {len(given)} entries for {len(values)} columns. Give one each, or a dict by name")
    if np.isnan(values).any():
        raise ValueError(f"{name} must not hold NaN")
    return values


def excluded(factors: Floats) -> list[int]:
    """The columns whose penalty factor is infinite."""
    return list(np.flatnonzero(factors == np.inf).tolist())


@keywords
class Shrunk(Estimator):
    """The keywords of a penalty on each coefficient."""

    penalty: str = "lasso"
    l1_ratio: Grid = None
    concavity: float | None = None
    penalty_factor: Any = None
    standardize: bool = True

    def _path_penalty(self) -> str:
        return self.penalty

    def _factors(self, matrix: Matrix) -> Floats:
        return by_column("penalty_factor", self.penalty_factor, matrix, 1.0)

    def _layout(self, arguments: Arguments) -> Layout:
        layout = super()._layout(arguments)
        if self.penalty_factor is None:
            return layout
        return replace(layout, left_out=excluded(self._factors(layout.matrix)))

    def _idle_keywords(self, data: Prepared) -> dict[str, str]:
        used = {"elastic_net": ["l1_ratio"], "scad": ["l1_ratio", "concavity"], "mcp": ["l1_ratio", "concavity"]}
        idle = [name for name in ("l1_ratio", "concavity") if name not in used.get(self.penalty, ())]
        return super()._idle_keywords(data) | dict.fromkeys(idle, f"with penalty={self.penalty!r}")

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        is_mixed = self.penalty in ("elastic_net", "scad", "mcp") and self.l1_ratio is not None
        ratios = np.ravel(_settings.grid("l1_ratio", self.l1_ratio) or [0.0]).tolist() if is_mixed else []
        shrinkage = {
            "penalty": _settings.penalty(self._path_penalty(), concavity=self.concavity),
            "l1_ratios": ratios,
            "factors": _settings.without_infinity(self._factors(data.sample.matrix)),
            "standardize": self.standardize,
            "max_markers": None,
        }
        return super()._method_settings(data) | {"shrinkage": shrinkage}


@keywords
class Sized(Shrunk):
    """A penalty on markers, whose number may have a limit."""

    lam: Grid = None
    max_markers: int | None = None

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        settings = super()._method_settings(data)
        settings["shrinkage"]["max_markers"] = _settings.optional_count("max_markers", self.max_markers)
        return settings

    def _announce(self, result: Result, data: Prepared) -> None:
        super()._announce(result, data)
        reached = float(result.chosen.lams[0])
        if self.max_markers and np.isscalar(self.lam) and reached != self.lam:
            notify(f"lam={self.lam!r} gives more than max_markers, so the path stopped at lam={reached:.4g}")


@keywords
class Searched(Sized):
    """A method that has the subset search beside its penalties."""

    penalty: str = "auto"
    assays: Mapping[str, Columns] | None = None

    _reads_columns: ClassVar[bool] = True

    def _path_penalty(self) -> str:
        return "lasso" if self.penalty in ("auto", "subset") else self.penalty

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        settings = super()._method_settings(data)
        settings["shrinkage"]["subset"] = None if self.penalty == "auto" else self.penalty == "subset"
        settings["shrinkage"]["assays"] = self._assays(data.sample.matrix)
        return settings

    def _assays(self, matrix: Matrix) -> list[list[int]]:
        if not isinstance(self.assays, Mapping | None):
            raise ValueError("assays must be a dict of names and their columns, such as {'lipids': ['hdl', 'ldl']}")
        return positions_of((self.assays or {}).values(), matrix)

    def _idle_keywords(self, data: Prepared) -> dict[str, str]:
        idle = ("n_lam", "lam_min_ratio", "standardize") if self.penalty == "subset" else ()
        return super()._idle_keywords(data) | dict.fromkeys(idle, "with penalty='subset'")

    def _strength_text(self) -> str:
        if not self._fitted.result.search.is_by_size:
            return super()._strength_text()
        return "by the subset search" if self.max_markers is None else f"within max_markers={self.max_markers}"

    @property
    def size_results_(self) -> pl.DataFrame:
        """Held-out performance against `max_markers`: what each further assay buys.

        These folds also chose among the fits of each size, so `validate` gives the figure to report.
        """
        table = self.cv_results_
        curves = self._fitted.result.search.curves
        if "max_markers" in table or not curves:
            return table
        ranked = table.sort(curves[0].name, descending=curves[0].is_gain, nulls_last=True, maintain_order=True)
        sizes = table["n_markers"].unique().sort().to_list()
        return pl.concat(
            ranked.filter(pl.col("n_markers") <= size).head(1).insert_column(0, pl.Series("max_markers", [size]))
            for size in sizes
        )


@keywords
class Floored(Estimator):
    """A method that can call two classes, and so hold a floor."""

    min_specificity: float | None = None
    min_sensitivity: float | None = None
    confidence: float | None = None

    def _floors(self) -> dict[str, float | None]:
        return {name: self._keyword(name) for name in FLOOR_KEYWORDS}

    def _risks(self, X: Table, prevalence: float | None, offset: Column) -> Floats:
        rule = self._rule()
        if prevalence is not None:
            rule = rule.with_prevalence(prevalence)
        found = self._predictions(X, offset, rule)
        if not found.means:
            raise ValueError("this rule gives no risk, since no folds were run to calibrate one. Fit it with cv=5")
        return found.means[0]


@keywords
class Classifier(ClassifierMixin, Floored):
    """`coef_` and `decision_function` point to the last of `classes_`; `model_` and the tables to `positive`."""

    positive: Label | None = None

    _is_binary_only: ClassVar[bool] = True

    def _is_binary(self, n_classes: int) -> bool:
        """Whether a fit to this many classes has a case and a cut-off."""
        return self._is_binary_only or n_classes == 2

    def _has_cutoff(self) -> bool:
        return self._fitted.outcome.has_cutoff

    def _positive(self) -> Label | None:
        return self.positive

    def _needs_case(self) -> bool:
        """Whether any keyword would mean something else if the other class were the case."""
        measures = [self.scoring] if isinstance(self.scoring, str) or callable(self.scoring) else self.scoring or ()
        return self._has_floor() or any(measure in _ONE_SIDED_MEASURES for measure in measures)

    def _needs_folds(self) -> bool:
        return self._has_floor() or self.cv is not None

    def _settings(self, data: Prepared, folds: Any = None) -> dict[str, Any]:
        cutoff = getattr(self, "cutoff", None)
        if self._has_floor() and cutoff != getattr(type(self), "cutoff", None):
            raise ValueError(
                f"min_specificity or min_sensitivity sets the cut-off, and so would cutoff={cutoff!r}. Give one"
            )
        return super()._settings(data, folds)

    def _quantities(self, arguments: Arguments) -> Named:
        return {}

    def _target(self, arguments: Arguments) -> tuple[_outcome.Target, Outcome]:
        classes = _outcome.Classes.of(*arguments.single_outcome())
        classes.require_several()
        if not self._is_binary(len(classes.labels)):
            return classes.target(), Outcome(classes.counts(None), classes.labels)
        positive = self._positive()
        case = classes.case(positive, must_be_clear=bool(arguments.offsets) or self._needs_case())
        is_assumed = positive is None and not classes.is_case_clear()
        outcome = Outcome(classes.counts(case), classes.labels, has_cutoff=True, case=case, is_case_assumed=is_assumed)
        return classes.target(case), outcome

    def _estimates(self, result: Result, data: Prepared) -> Estimates:
        estimates = super()._estimates(result, data)
        assert estimates.coef is not None
        return replace(
            estimates,
            coef=data.outcome.to_last_class(estimates.coef),
            intercept=data.outcome.to_last_class(estimates.intercept),
            cutoff=float(result.chosen.cutoffs[0]) if data.outcome.has_cutoff else None,
        )

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, sorted. `coef_` and `decision_function` point to the last."""
        return self._fitted.outcome.classes

    @property
    def positive_(self) -> Any:
        """With two classes: the label of a case, to which `model_` and the tables point."""
        if not self._has_cutoff():
            raise AttributeError("a multinomial fit has no positive_")
        return self._fitted.outcome.positive

    @property
    def cutoff_(self) -> float:
        """With two classes: the cut-off on the score, or on the probability if the method gives one."""
        return present(self._fitted.estimates.cutoff, "a multinomial fit has no cutoff_")

    def _labels(self, found: Predictions) -> NDArray[Any]:
        return self.classes_[found.classes if self._fitted.outcome.case else 1 - found.classes]

    def _decision(self, found: Predictions) -> Floats:
        if not self._has_cutoff():
            scores = np.column_stack(found.scores)
            return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores
        margins = self.model_._sign * (found.scores[0] - found.cutoffs)
        margins = np.where(np.isinf(margins), np.sign(margins), margins)
        # A score on the cut-off is a case.
        return np.where(margins == 0, np.finfo(float).tiny, margins) if self._fitted.outcome.case else -margins

    def _probabilities(self, found: Predictions) -> Floats:
        if not self._has_cutoff():
            return np.column_stack(found.means)
        return np.column_stack([1 - found.means[0], found.means[0]][:: 1 if self._fitted.outcome.case else -1])

    def predict(self, X: Table) -> NDArray[Any]:
        """Each row's class."""
        return self._labels(self._predictions(X))

    def decision_function(self, X: Table) -> Floats:
        """For two classes, the distance from the cut-off: above zero where `predict` gives the last class."""
        return self._decision(self._predictions(X))

    def predict_risk(self, X: Table, *, prevalence: float | None = None, offset: Column = None) -> Floats:
        """Each row's calibrated probability of being a case: among rows like the training ones, or at `prevalence`."""
        if not self._has_cutoff():
            raise ValueError("a risk is for two classes. For more, use predict_proba")
        risks = self._risks(X, prevalence, offset)
        if self._fitted.outcome.is_case_assumed:
            notify(
                f"these are the risks of {self.positive_!r}, the label that sorts last. For the other, give positive"
            )
        return risks

    def score(self, X: Table, y: Column, sample_weight: Column = None, *, offset: Column = None) -> float:
        """The accuracy. `y` may name a column of `X`."""
        observed = Arguments.of(X, y, sample_weight).with_labels().single_outcome()[1]
        observed = _outcome.respelt(observed, self.classes_.tolist())
        called = self._labels(self._predictions(X, offset))
        return float(accuracy_score(observed, called, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self._is_binary_only
        return tags


@keywords
class ProbabilityClassifier(Classifier):
    """A classifier whose score is a log-odds. `cutoff` is a probability, or `"youden"`."""

    cutoff: str | float = 0.5

    def _needs_case(self) -> bool:
        return self.cutoff not in (0.5, "youden", None) or super()._needs_case()

    def _estimates(self, result: Result, data: Prepared) -> Estimates:
        estimates = super()._estimates(result, data)
        if estimates.cutoff is None:
            return estimates
        if isinstance(self.cutoff, float) and not self._has_floor():
            # The way back from log-odds would change its last digits.
            return replace(estimates, cutoff=self.cutoff)
        return replace(estimates, cutoff=float(1 / (1 + np.exp(-estimates.cutoff))))

    def _idle_keywords(self, data: Prepared) -> dict[str, str]:
        idle = () if data.outcome.has_cutoff else ("cutoff", "positive")
        return super()._idle_keywords(data) | dict.fromkeys(idle, "in a multinomial fit")

    def _method_settings(self, data: Prepared) -> dict[str, Any]:
        return super()._method_settings(data) | {"cutoff": _settings.cutoff(self.cutoff)}

    def predict_proba(self, X: Table) -> Floats:
        """Each row's probability of each of `classes_`."""
        return self._probabilities(self._predictions(X))


class Regressor(RegressorMixin, Estimator):
    @staticmethod
    def _means(found: Predictions) -> Floats:
        return found.means[0] if len(found.means) == 1 else np.column_stack(found.means)

    def predict(self, X: Table) -> Floats:
        """Each row's fitted response."""
        return self._means(self._predictions(X))

    def score(self, X: Table, y: Column, sample_weight: Column = None, *, offset: Column = None) -> float:
        """R². `y` may name columns of `X`."""
        observed = np.column_stack(list(Arguments.of(X, y, sample_weight).y.values()))
        return float(r2_score(observed, self._means(self._predictions(X, offset)), sample_weight=sample_weight))
