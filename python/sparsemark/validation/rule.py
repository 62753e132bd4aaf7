"""A fitted estimator as the whole rule that it applies."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sklearn.feature_selection import SelectorMixin

from sparsemark.estimators.base import Estimator
from sparsemark.estimators.nesting import earlier_steps, last_step
from sparsemark.validation.redaction import shown_estimator


@dataclass(frozen=True)
class Rule:
    #: Each step that a row goes through, as a call.
    steps: list[str]
    #: The last step's formula, if it has one.
    formula: str | None
    #: What that formula reads, if there are steps before it.
    caveat: str | None

    @classmethod
    def of(cls, fitted: Any, columns: Collection[str]) -> "Rule":
        *earlier, last = _steps(fitted)
        steps = [shown_estimator(step, columns) for step in (*earlier, last)]
        if not isinstance(last, Estimator):
            return cls(steps, None, None)
        classifier = getattr(last, "estimator_", None)
        if classifier is not None and not isinstance(classifier, Estimator):
            steps[-1:-1] = [shown_estimator(step, columns) for step in _steps(classifier)]
        elif not earlier:
            return cls(steps, str(last.model_), None)
        elif hasattr(last, "feature_names_in_") and all(isinstance(step, SelectorMixin) for step in earlier):
            caveat = "The earlier steps only select columns by name, so the last step's formula applies to the table"
            return cls(steps, str(last.model_), caveat)
        caveat = "The last step's formula reads the output of the steps before it, and is not the rule without them"
        if not hasattr(last, "feature_names_in_"):
            caveat += ". Its x0, x1, … are the columns of its own input, by position"
        return cls(steps, str(last.model_), caveat)

    def numbered(self) -> list[str]:
        return [f"{at}. {step}" for at, step in enumerate(self.steps, start=1)]


def _steps(fitted: Any) -> list[Any]:
    """The steps of any pipelines, and of a search those of its winner."""
    last = last_step(fitted)[1]
    ending = _steps(last.best_estimator_) if hasattr(last, "best_estimator_") else [last]
    return [*(step for _, step in earlier_steps(fitted)), *ending]
