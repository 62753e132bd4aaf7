"""A report's results, in the order in which a reader needs them."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from os import PathLike
from typing import Any, TypeAlias

import jinja2
import polars as pl

from sparsemark._core import VERSION
from sparsemark._report import checklist, sections, words
from sparsemark._report.pictures import Picture, draw_all
from sparsemark.estimators.base import Estimator
from sparsemark.files.writing import replacing
from sparsemark.validation import Comparison, Evaluation, Validation

Result: TypeAlias = Validation | Evaluation | Comparison
#: The frames are those of `stability` and `substitutes`.
Part: TypeAlias = Result | pl.DataFrame

_INTERNAL = "Internal validation"
_EXTERNAL = "External cohort"
_OTHER_RULE = "This is not the rule that was validated above."


def report(
    result: Result | Sequence[Part] | Mapping[str, Part],
    path: str | PathLike[str] | None = None,
    *,
    title: str = "Validation report",
) -> str:
    """Writes what `validate`, `evaluate` or `compare` found as one self-contained HTML page, and returns that page.

    Several results, in a list or in a dict by name, stand side by side. Tables from `stability` and `substitutes`
    may be among them. The page holds no script and no value from a single row, and the same results give the same
    bytes.
    """
    others, tables = _without_tables(result)
    given = _named(others)
    results: dict[str, Validation | Evaluation] = {}
    for name, each in given.items():
        results |= each.results if isinstance(each, Comparison) else {name: each}
    if len({(type(each._task), each.positive, each.horizon, each.level) for each in results.values()}) > 1:
        raise ValueError(
            "the results differ in their outcome, their case, their horizon or their level. Write a report for each"
        )
    comparisons = [_comparison(each) for each in given.values() if isinstance(each, Comparison)]
    parts = [_part(name, each, results) for name, each in results.items()]
    markers = sections.markers(tables, [each for each in results.values() if isinstance(each, Validation)])
    owners = [markers, *comparisons, *(part[key] for part in parts for key in ("performance", "development"))]
    draw_all([picture for owner in owners if owner for picture in owner["pictures"]])
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    page = environment.from_string(files(__package__).joinpath("page.html.j2").read_text("utf-8")).render(
        title=title,
        version=VERSION,
        level=f"{100 * parts[0]['result'].level:g}",
        comparisons=comparisons,
        parts=parts,
        markers=markers,
        measures=sections.measures(results),
        checklist=checklist.covered(list(results.values())),
        left_to_authors=checklist.LEFT_TO_AUTHORS,
    )
    if path is not None:
        with replacing(path) as stream:
            stream.write(page.encode())
    return page


def _without_tables(given: Any) -> tuple[Any, dict[str, pl.DataFrame]]:
    """The other results, and the tables about markers by the column that tells each kind."""
    if not isinstance(given, Mapping | list | tuple):
        return given, {}
    items = list(given.items() if isinstance(given, Mapping) else enumerate(given))
    frames = [each for _, each in items if isinstance(each, pl.DataFrame)]
    tables = {
        key: frame for frame in frames for key in ("q_value", "substitute") if {key, "marker"} <= {*frame.columns}
    }
    if len(tables) < len(frames):
        raise TypeError("report takes at most one table from stability and one from substitutes, and no other")
    others = {name: each for name, each in items if not isinstance(each, pl.DataFrame)}
    return others if isinstance(given, Mapping) else list(others.values()), tables


def _named(given: Any) -> dict[str, Result]:
    listed = (
        list(given.values()) if isinstance(given, Mapping) else given if isinstance(given, list | tuple) else [given]
    )
    if not listed or not all(isinstance(each, Result) for each in listed):
        raise TypeError(
            "report takes results of validate, evaluate or compare: report(validate(fit, X, y), 'report.html')"
        )
    if isinstance(given, Mapping):
        return {str(name): each for name, each in given.items()}
    kinds = [_EXTERNAL if isinstance(each, Evaluation) else _INTERNAL for each in listed]
    names = [
        kind if kinds.count(kind) == 1 else f"{kind} {kinds[: at + 1].count(kind)}" for at, kind in enumerate(kinds)
    ]
    return dict(zip(names, listed, strict=True))


def _part(name: str, result: Validation | Evaluation, results: dict[str, Validation | Evaluation]) -> dict[str, Any]:
    part = {
        "name": name,
        "result": result,
        "who": words.who(result),
        "did": words.how_it_did(result),
        "rule": sections.rule(result),
        "performance": sections.performance(result),
    }
    if isinstance(result, Validation):
        own = {"chosen": words.how_chosen(result), "gain": words.gain(result)}
        return part | own | {"development": sections.development(result)}
    fits = [each.fitted for each in results.values() if isinstance(each, Validation)]
    rules = [each.model_ for each in fits if isinstance(each, Estimator)]
    if result.model is not None and any(result.model._is_same_rule(each) for each in rules):
        part["rule"] = None
    return part | {"chosen": _OTHER_RULE if rules and part["rule"] else None, "gain": None, "development": None}


def _comparison(result: Comparison) -> dict[str, Any]:
    methods, pairs = result._overview()
    drawable = Comparison({name: sections.drawable(check) for name, check in result.results.items()})
    pictures = [Picture("comparison", drawable, "Each method's estimate, over its single splits.")]
    if result.summary.filter(measure="auc")["estimate"].count() == len(result.results):
        pictures.append(Picture("roc", drawable, "Mean held-out ROC curves and operating points."))
    return {"methods": methods, "pairs": pairs if len(result.results) > 1 else None, "pictures": pictures}
