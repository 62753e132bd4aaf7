"""What `evaluate` does."""

from pathlib import Path
from typing import Any

import click

import sparsemark as sm
from sparsemark._model import Model
from sparsemark._types import Label
from sparsemark.cli import rows
from sparsemark.cli.cohort import Cohort
from sparsemark.cli.scoring import codes_for, with_known_levels
from sparsemark.cli.terminal import say
from sparsemark.files.writing import require_writable


def evaluated(model: Model, cohort: Cohort) -> sm.Evaluation:
    """Reads only the model's own columns, as `predict` does."""
    table = cohort.read(
        [name for name in dict.fromkeys([*cohort.by, model.strata]) if name and name not in model.columns],
        columns=model.columns or None,
        categorical=list(model.levels),
        missing_values=codes_for(model, cohort.missing_values),
    )
    positive: Label | None = None
    if cohort.positive is not None:
        classes = rows.classes_of(table[cohort.outcome[-1]])
        # A cohort may have no case at all.
        positive = rows.label_for("positive", cohort.positive, classes) if len(classes.labels) > 1 else cohort.positive
    return sm.evaluate(
        model,
        with_known_levels(table, model, cohort.data),
        cohort.outcome,
        by=cohort.by or None,
        prevalence=cohort.prevalence,
        groups=cohort.group,
        horizon=cohort.horizon,
        missing_values=[] if cohort.missing_values == [] else None,
        positive=positive,
        missing="error" if cohort.missing == "error" else "drop",
    )


def write_report(result: Any, path: Path | None) -> None:
    if path:
        sm.report(result, path)
        click.echo(f"Wrote the report to {path}", err=True)


def evaluate(saved: Path, cohort: Cohort) -> None:
    require_writable([cohort.report], [saved, cohort.data, cohort.outcome_file])
    result = evaluated(sm.load(saved), cohort)
    for text in (*cohort.remarks, result):
        say(text)
    write_report(result, cohort.report)
