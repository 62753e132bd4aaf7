"""Settings and errors as text that holds no value from a single row, and no address that differs between runs."""

import inspect
import re
from collections.abc import Collection, Iterator, Mapping
from numbers import Number
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from sparsemark._inputs._sample import Arguments
from sparsemark.estimators.nesting import settings_of

#: Keywords whose lists are about columns or tuning. Any other list may have an entry for each row.
_LISTED = frozenset(
    {
        *("lam", "tau", "l1_ratio", "reweighted_lam", "scoring", "solver_options"),
        *("covariates", "modifiers", "interactions", "component_weights", "input_range"),
        *("penalty_factor", "lower_limits", "upper_limits", "transform", "trust", "missing_values"),
        *("assays", "signs", "gamma"),
        *("alpha", "alphas", "Cs", "l1_ratios", "class_weight", "hidden_layer_sizes", "feature_range"),
        *("param_grid", "param_distributions", "steps", "estimators", "transformers", "transformer_list"),
    }
)
#: These change nothing in a result.
_IDLE = ("n_jobs", "progress")
_SEQUENCES = (list, tuple, range, np.ndarray, pl.Series)
_GAP = "…"
#: Text in quotes or brackets, or a word with a digit in it.
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")|\[[^\]]*\]|\{[^}]*\}|[^\s'"(\[{=]*\d(?:\S*\w)?""")


def shown_settings(estimator: Any, columns: Collection[str]) -> dict[str, str]:
    """Every keyword of the estimator and of its parts."""
    return {
        path: _shown(path, value, columns)
        for path, value in estimator.get_params().items()
        if not hasattr(value, "get_params") and not path.endswith(_IDLE)
    }


def shown_estimator(estimator: Any, columns: Collection[str]) -> str:
    """An estimator or a splitter as a call, with the keywords that are not at their defaults."""
    parameters = inspect.signature(type(estimator).__init__).parameters
    settings = settings_of(estimator) or {
        name: getattr(estimator, name) for name in parameters if name in getattr(estimator, "__dict__", ())
    }
    changed = []
    for name, value in settings.items():
        text = _shown(name, value, columns)
        is_default = name in parameters and text == _shown(name, parameters[name].default, columns)
        if not is_default and name not in _IDLE:
            changed.append(f"{name}={text}")
    return f"{type(estimator).__name__}({', '.join(changed)})"


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, str | Number | np.generic)


def _shown(path: str, value: Any, columns: Collection[str], *, is_listed: bool = False) -> str:
    name = path.rpartition("__")[2]
    is_listed = is_listed or name in _LISTED
    if _is_plain(value):
        return repr(value.item() if isinstance(value, np.generic) else value)
    if cs.is_selector(value):
        return str(value)
    if isinstance(value, type) or inspect.isroutine(value) or isinstance(value, np.ufunc):
        return str(value.__name__)
    if hasattr(value, "get_params") or hasattr(value, "get_n_splits"):
        return shown_estimator(value, columns)
    if isinstance(value, Mapping) and is_listed:
        # A search's grid may list folds, too.
        pairs = (
            f"{_shown('', key, columns)}: {_shown(str(key), item, columns, is_listed=not _is_by_row(str(key)))}"
            for key, item in value.items()
        )
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, _SEQUENCES) and (is_listed or _are_columns(value, columns)):
        return f"[{', '.join(_shown('', item, columns, is_listed=True) for item in value)}]"
    return f"<{_summary(name, value)}>"


def _is_by_row(path: str) -> bool:
    return path.rpartition("__")[2] in ("cv", "knots", "start")


def _are_columns(items: Any, columns: Collection[str]) -> bool:
    return all(isinstance(item, str) and item in columns for item in items)


def _summary(name: str, value: Any) -> str:
    if not isinstance(value, Collection):
        return type(value).__name__
    if name != "cv":
        return f"{len(value)} values"
    return f"fold labels for {len(value)} rows" if all(map(_is_plain, value)) else f"{len(value)} splits"


def _texts(arguments: Arguments) -> Iterator[str]:
    if isinstance(arguments.markers, pl.DataFrame):
        for column in arguments.markers.select(cs.string(include_categorical=True) | cs.enum()):
            yield from column.alias("").drop_nulls().unique().to_list()
    for groups in arguments.groups.values():
        yield from map(str, groups)


def redacted(message: str, arguments: Arguments) -> str:
    """An error's words, without numbers, quotations or the table's own text. Column names stay."""
    markers = arguments.markers
    columns = set(markers.columns if isinstance(markers, pl.DataFrame) else ())
    quoted_cells = {text for text in _texts(arguments) if text and text in message}
    for text in sorted(quoted_cells, key=lambda text: (-len(text), text)):
        message = re.sub(rf"(?<!\w){re.escape(text)}(?!\w)", _GAP, message)
    return _QUOTED.sub(lambda found: found[0] if found[0].strip("'\"") in columns else _GAP, message)
