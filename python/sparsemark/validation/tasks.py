"""How each kind of outcome is predicted and measured."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy
from sklearn.base import is_classifier, is_regressor

from sparsemark import _core, _outcome, _spelling, _survival
from sparsemark._sample import Arguments
from sparsemark._types import Codes, Flags, Floats, Label, Table
from sparsemark.estimators.foreign import case_scores
from sparsemark.estimators.kinds import Classifier, Survival
from sparsemark.estimators.nesting import last_step

Columns = dict[str, NDArray[Any]]
Measures = dict[str, float | None]

#: The false-positive rates at which ROC curves are recorded.
RATES: list[float] = np.linspace(0, 1, 21).tolist()
#: These are undefined for a split that calls no case or no control, so they come from all held-out calls together.
POOLED = ("ppv", "npv", "fdr", "mcc")
#: What calling every row or none would score. It is a constant, and no estimate.
TRIVIAL = "trivial_weighted_youden"
#: Two classes have these too, at a weight other than ½.
WEIGHTED = ("weighted_youden", TRIVIAL)
_BINARY = ("youden", "auc", *WEIGHTED, "sensitivity", "specificity", "geometric_mean", "accuracy", *POOLED)


@dataclass
class Task(ABC):
    """The outcome of every row of a study."""

    observed: Columns
    target: _outcome.Target
    strata: Codes
    #: Each row's `sample_weight`, which is above zero.
    weights: Floats | None
    #: How many rows each class has, or how many had the event, in words.
    counts: str

    def weights_of(self, rows: Codes) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def mass(self, measure: str, rows: Codes) -> float:
        """How much a split that holds out these rows counts in the mean of a measure: their mean weight."""
        if self.weights is None or not len(rows):
            return 1.0
        return float(self.weights[rows].mean() / self.weights.max())

    @abstractmethod
    def predict(self, fitted: Any, X: Table, offset: dict[str, Any]) -> Columns:
        """What a fitted estimator, which is not a pipeline, says of each row."""

    @abstractmethod
    def measure(self, rows: Codes, found: Columns) -> Measures:
        """How well `found` matches the outcome of `rows`."""


@dataclass
class Binary(Task):
    #: The control's label, then the case's.
    labels: list[Label]
    weight: float
    is_case: Flags = field(init=False)

    def __post_init__(self) -> None:
        self.is_case = self.observed["observed"] == self.labels[1]

    def predict(self, fitted: Any, X: Table, offset: dict[str, Any]) -> Columns:
        positive, labels = self.labels[1], np.array(self.labels)
        if isinstance(fitted, Classifier) and fitted._has_cutoff():
            own = fitted._predictions(X, **offset)
            sign = fitted.model_._sign
            found = {"score": sign * own.scores[0], "cutoff": sign * own.cutoffs, "prediction": labels[own.classes]}
            if own.imputed is not None:
                found["n_imputed"] = own.imputed
            return found | ({"probability": own.means[0]} if own.means else {})
        place = list(fitted.classes_).index(positive)
        found = {"probability": fitted.predict_proba(X)[:, place]} if hasattr(fitted, "predict_proba") else {}
        calls = np.asarray(fitted.predict(X)) == positive
        if isinstance(fitted, Classifier):
            scores = found["probability"]
        else:
            scores = case_scores(fitted, X, positive) if found or hasattr(fitted, "decision_function") else calls
        return {"score": np.asarray(scores, dtype=float), "prediction": labels[calls.astype(int)]} | found

    def ranking(self, found: Columns) -> Floats:
        """What the ROC curve is drawn from: the score, less the cut-off if that differs between rows."""
        cutoffs = found.get("cutoff")
        is_moving = cutoffs is not None and (cutoffs != cutoffs[0]).any()
        return np.ascontiguousarray(found["score"] - found["cutoff"] if is_moving else found["score"])

    def mass(self, measure: str, rows: Codes) -> float:
        cases = super().mass(measure, rows[self.is_case[rows]])
        controls = super().mass(measure, rows[~self.is_case[rows]])
        pairs = cases * controls
        masses = {"sensitivity": cases, "specificity": controls, "auc": pairs, "geometric_mean": pairs}
        return masses.get(measure, super().mass(measure, rows))

    def estimates(
        self, is_case: Flags, scores: Floats, calls: Flags, weights: Floats | None, level: float = 0.95
    ) -> dict[str, dict[str, Any]]:
        """The crate's measures, with the limits that would hold for a fixed rule."""
        table = _core.estimates(is_case, scores, np.where(calls, 1.0, -1.0), self.weight, None, level, weights)[1]
        return {row["measure"]: row for row in json.loads(table)}

    def measure(self, rows: Codes, found: Columns) -> Measures:
        calls = found["prediction"] == self.labels[1]
        table = self.estimates(self.is_case[rows], self.ranking(found), calls, self.weights_of(rows))
        return {name: table[name]["estimate"] for name in _BINARY if name in table}

    def curve(self, rows: Codes, found: Columns) -> list[float]:
        return _core.sensitivities(self.is_case[rows], self.ranking(found), RATES, self.weights_of(rows))

    def with_one_cutoff(self, rows: Codes, scores: Floats, new_scores: Floats) -> Columns:
        """Calls from the best single cut-off on the `scores` of `rows`, as if there were no covariates."""
        goal = json.dumps({"youden": self.weight})
        cutoff = _core.best_cutoff(self.is_case[rows], scores, goal, self.weights_of(rows))[0][0]
        return {"score": new_scores, "prediction": np.array(self.labels)[(new_scores >= cutoff).astype(int)]}


@dataclass
class MultiClass(Task):
    def predict(self, fitted: Any, X: Table, offset: dict[str, Any]) -> Columns:
        found = {"prediction": np.asarray(fitted.predict(X, **offset))}
        if hasattr(fitted, "predict_proba"):
            chances = np.asarray(fitted.predict_proba(X, **offset)).T
            found |= {f"probability_{label}": each for label, each in zip(fitted.classes_, chances, strict=True)}
        return found

    def measure(self, rows: Codes, found: Columns) -> Measures:
        observed = self.observed["observed"][rows]
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        is_right = found["prediction"] == observed
        classes = {label: observed == label for label in np.unique(observed)}
        recalls = [np.average(is_right[own], weights=weights[own]) for own in classes.values()]
        measures: Measures = {
            "accuracy": float(np.average(is_right, weights=weights)),
            "balanced_accuracy": float(np.mean(recalls)),
        }
        if len(found) > 1:
            chances = np.select(list(classes.values()), [found[f"probability_{label}"] for label in classes])
            measures["log_loss"] = float(np.average(-np.log(chances.clip(1e-15)), weights=weights))
        return measures


@dataclass
class Regression(Task):
    is_poisson: bool
    quantile: float | None

    def predict(self, fitted: Any, X: Table, offset: dict[str, Any]) -> Columns:
        means = np.asarray(fitted.predict(X, **offset), dtype=float).reshape(-1, len(self.observed)).T
        return {
            name.replace("observed", "prediction", 1): each for name, each in zip(self.observed, means, strict=True)
        }

    def measure(self, rows: Codes, found: Columns) -> Measures:
        y, means = np.array([values[rows] for values in self.observed.values()]), np.array(list(found.values()))
        weights = self.weights_of(rows)

        def mean(values: NDArray[Any]) -> float:
            return float(np.average(values, axis=1, weights=weights).mean())

        errors = y - means
        # Taken from the first row, a constant outcome has no spread even after rounding.
        shifted = y - y[:, :1]
        spread = mean((shifted - np.average(shifted, axis=1, weights=weights, keepdims=True)) ** 2)
        measures: Measures = {
            "rmse": float(np.sqrt(mean(errors**2))),
            "mae": mean(np.abs(errors)),
            "r2": 1 - mean(errors**2) / spread if spread else None,
        }
        if self.is_poisson:
            measures["poisson_deviance"] = 2 * mean(xlogy(y, y / means) - errors)
        if self.quantile is not None:
            measures["pinball_loss"] = mean(errors * (self.quantile - (errors < 0)))
            measures["share_below"] = mean(errors <= 0)
        return measures


@dataclass
class TimeToEvent(Task):
    #: The status of an event, if one was named.
    event: Label | None

    def predict(self, fitted: Any, X: Table, offset: dict[str, Any]) -> Columns:
        return {"score": np.asarray(fitted.predict(X, **offset), dtype=float)}

    def measure(self, rows: Codes, found: Columns) -> Measures:
        time, status = self.observed["time"][rows], self.observed["status"][rows]
        return {"concordance": _core.concordance(time, status, found["score"], self.weights_of(rows))}

    def mass(self, measure: str, rows: Codes) -> float:
        # A pair is an event and any other row.
        return super().mass(measure, rows[self.observed["status"][rows]]) * super().mass(measure, rows)


def _kind(estimator: Any) -> str:
    if isinstance(last_step(estimator)[1], Survival):
        return "survival model"
    if not (is_classifier(estimator) or is_regressor(estimator)):
        raise TypeError(f"{type(estimator).__name__} is not a classifier, a regressor or a Cox model")
    return "classifier" if is_classifier(estimator) else "regressor"


def _shared(given: list[Any], name: str) -> Any:
    """The value that the estimators give a keyword which decides how they are measured."""
    values = set(given) - {None}
    if len(values) > 1:
        raise ValueError(f"the estimators differ in {name}, so their measures do not compare. Pass {name}=…")
    return next(iter(values), None)


def row_weights(arguments: Arguments) -> Floats | None:
    return next((_outcome.to_floats(name, values) for name, values in arguments.weights.items()), None)


def _time_to_event(estimators: list[Any], arguments: Arguments, positive: Label | None) -> TimeToEvent:
    named = [label for label in (positive, *(last_step(each)[1].positive for each in estimators)) if label is not None]
    event = next(iter(named), None)
    for other in named:
        if _spelling.position(other, [event]) is None:
            raise ValueError(f"positive names both {event!r} and {other!r} as the event. Give all the same positive")
    time, status = _survival.times_and_events(arguments.y, event)
    observed: Columns = {"time": time, "status": status}
    counts = _survival.counts(status, event)
    return TimeToEvent(observed, (time, status), status.astype(np.int64), row_weights(arguments), counts, event)


def task_for(estimators: list[Any], arguments: Arguments, positive: Label | None, weight: float | None) -> Task:
    kinds = sorted({_kind(estimator) for estimator in estimators})
    if len(kinds) > 1:
        raise ValueError(f"a {kinds[0]} and a {kinds[1]} have no measure in common. Compare models of one kind")
    weights = row_weights(arguments)
    if kinds == ["survival model"]:
        return _time_to_event(estimators, arguments, positive)
    if kinds == ["regressor"]:
        responses = [_outcome.to_floats(name, values) for name, values in arguments.y.items()]
        names = ["observed"] if len(responses) == 1 else [f"observed_{name}" for name in arguments.y]
        lasts = [last_step(estimator)[1] for estimator in estimators]
        is_poisson = all(getattr(last, "family", None) == "poisson" for last in lasts)
        quantiles = {getattr(last, "quantile", None) for last in lasts}
        observed, strata = dict(zip(names, responses, strict=True)), np.zeros(len(responses[0]), dtype=np.int64)
        quantile = quantiles.pop() if len(quantiles) == 1 else None
        return Regression(observed, responses, strata, weights, "", is_poisson, quantile)
    classes = _outcome.Classes.of(*arguments.single_outcome())
    classes.require_several()
    labels = classes.labels.tolist()
    parts = {"observed": np.array(labels)[classes.codes]}, classes.target(), classes.codes, weights
    if len(labels) > 2:
        return MultiClass(*parts, classes.counts(None))
    if positive is None:
        lasts = [last_step(estimator)[1] for estimator in estimators]
        positive = _shared([last._positive() for last in lasts if isinstance(last, Classifier)], "positive")
    case = classes.case(positive, must_be_clear=True)
    if weight is None:
        weight = _shared([getattr(last_step(estimator)[1], "weight", None) for estimator in estimators], "weight")
    return Binary(*parts, classes.counts(case), [labels[1 - case], labels[case]], 0.5 if weight is None else weight)
