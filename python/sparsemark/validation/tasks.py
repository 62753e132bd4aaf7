"""How each kind of outcome is predicted and measured."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._inputs import _outcome, _spelling, _survival
from sparsemark._inputs._sample import Arguments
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


@dataclass
class Said:
    """What one fit said of some rows, as the crate measures it. Each outcome uses only the fields that concern it."""

    rows: Codes
    scores: Floats = field(default_factory=lambda: np.empty(0))
    #: The position of each call among the labels.
    calls: Codes = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    means: list[Floats] = field(default_factory=list)


@dataclass
class Task(ABC):
    """The outcome of every row of a study."""

    observed: Columns
    target: _outcome.Target
    #: Each row's `sample_weight`, which is above zero.
    weights: Floats | None
    #: How many rows each class has, or how many had the event, in words.
    counts: str
    groups: Codes | None = field(default=None, kw_only=True)

    def weights_of(self, rows: Codes) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def assessment(self) -> dict[str, Any]:
        """What the crate measures, beyond what the kind of outcome settles."""
        return {}

    def measure(self, said: Said) -> Measures:
        return dict(_core.measures(self, _settings.to_json(self.assessment()), said))

    @abstractmethod
    def predict(self, fitted: Any, X: Table, offset: dict[str, Any]) -> Columns:
        """What a fitted estimator, which is not a pipeline, says of each row."""

    @abstractmethod
    def said(self, rows: Codes, found: Columns) -> Said:
        """What `predict` found for these rows."""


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

    def assessment(self) -> dict[str, Any]:
        return {"weight": self.weight}

    def said(self, rows: Codes, found: Columns) -> Said:
        return Said(rows, self.ranking(found), (found["prediction"] == self.labels[1]).astype(np.int64))

    def curve(self, rows: Codes, found: Columns) -> list[float]:
        return _core.sensitivities(self.is_case[rows], self.ranking(found), RATES, self.weights_of(rows))

    def with_one_cutoff(self, rows: Codes, scores: Floats, new_scores: Floats) -> Columns:
        """Calls from the best single cut-off on the `scores` of `rows`, as if there were no covariates."""
        goal = json.dumps({"youden": self.weight})
        cutoff = _core.best_cutoff(self.is_case[rows], scores, goal, self.weights_of(rows))[0][0]
        return {"score": new_scores, "prediction": np.array(self.labels)[(new_scores >= cutoff).astype(int)]}


@dataclass
class MultiClass(Task):
    labels: list[Label]

    def predict(self, fitted: Any, X: Table, offset: dict[str, Any]) -> Columns:
        found = {"prediction": np.asarray(fitted.predict(X, **offset))}
        if hasattr(fitted, "predict_proba"):
            chances = np.asarray(fitted.predict_proba(X, **offset)).T
            found |= {f"probability_{label}": each for label, each in zip(fitted.classes_, chances, strict=True)}
        return found

    def said(self, rows: Codes, found: Columns) -> Said:
        places = {label: at for at, label in enumerate(self.labels)}
        calls = np.array([places[label] for label in found["prediction"].tolist()], dtype=np.int64)
        if len(found) == 1:
            return Said(rows, calls=calls)
        # A class that the training rows lacked has no probability.
        means = [found.get(f"probability_{label}", np.zeros(len(rows))).astype(float) for label in self.labels]
        return Said(rows, calls=calls, means=means)


@dataclass
class Regression(Task):
    is_poisson: bool
    quantile: float | None

    def predict(self, fitted: Any, X: Table, offset: dict[str, Any]) -> Columns:
        means = np.asarray(fitted.predict(X, **offset), dtype=float).reshape(-1, len(self.observed)).T
        return {
            name.replace("observed", "prediction", 1): each for name, each in zip(self.observed, means, strict=True)
        }

    def assessment(self) -> dict[str, Any]:
        return {"is_count": self.is_poisson, "quantile": self.quantile}

    def said(self, rows: Codes, found: Columns) -> Said:
        return Said(rows, means=list(found.values()))


@dataclass
class TimeToEvent(Task):
    #: The status of an event, if one was named.
    event: Label | None

    def predict(self, fitted: Any, X: Table, offset: dict[str, Any]) -> Columns:
        return {"score": np.asarray(fitted.predict(X, **offset), dtype=float)}

    def said(self, rows: Codes, found: Columns) -> Said:
        return Said(rows, found["score"])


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
    return TimeToEvent(observed, (time, status), row_weights(arguments), counts, event)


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
        observed = dict(zip(names, responses, strict=True))
        quantile = quantiles.pop() if len(quantiles) == 1 else None
        return Regression(observed, responses, weights, "", is_poisson, quantile)
    classes = _outcome.Classes.of(*arguments.single_outcome())
    classes.require_several()
    labels = classes.labels.tolist()
    observed = {"observed": np.array(labels)[classes.codes]}
    if len(labels) > 2:
        return MultiClass(observed, classes.target(), weights, classes.counts(None), labels)
    if positive is None:
        lasts = [last_step(estimator)[1] for estimator in estimators]
        positive = _shared([last._positive() for last in lasts if isinstance(last, Classifier)], "positive")
    case = classes.case(positive, must_be_clear=True)
    if weight is None:
        weight = _shared([getattr(last_step(estimator)[1], "weight", None) for estimator in estimators], "weight")
    pair = [labels[1 - case], labels[case]]
    return Binary(
        observed, classes.target(case), weights, classes.counts(case), pair, 0.5 if weight is None else weight
    )
