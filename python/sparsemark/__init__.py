"""Small biomarker panels with honest cut-offs.

Names are imported on first use, so that scoring with a saved model loads neither scikit-learn nor matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sparsemark._core import VERSION as __version__

if TYPE_CHECKING:
    from sparsemark import expr, metrics, optimize, penalties, plot, simulate
    from sparsemark._feedback._notices import DataNotice
    from sparsemark._grouped import fit_by
    from sparsemark._model import Model, Panel, load
    from sparsemark._path import Path
    from sparsemark._report import report
    from sparsemark._smoothed import smoothed_youden
    from sparsemark.estimators.adjusted import AdjustedCutoff
    from sparsemark.estimators.comparators import AUCClassifier, SVMClassifier
    from sparsemark.estimators.cosso import CossoClassifier, CossoCox, CossoRegressor
    from sparsemark.estimators.glm import CoxRegressor, GLMClassifier, GLMRegressor
    from sparsemark.estimators.pliable import PliableClassifier, PliableCox, PliableRegressor
    from sparsemark.estimators.screening import HuberScreen, huber_correlation
    from sparsemark.estimators.trimmed import TrimmedClassifier, TrimmedRegressor
    from sparsemark.estimators.youden import YoudenClassifier
    from sparsemark.files import read_table
    from sparsemark.validation import (
        Comparison,
        Evaluation,
        Validation,
        compare,
        evaluate,
        sample_size,
        stability,
        substitutes,
        validate,
    )

_MODULES = ("expr", "metrics", "optimize", "penalties", "plot", "simulate")
_HOMES = {
    "_grouped": ("fit_by",),
    "_report": ("report",),
    "files": ("read_table",),
    "validation": (
        "Comparison",
        "Evaluation",
        "Validation",
        "compare",
        "evaluate",
        "sample_size",
        "stability",
        "substitutes",
        "validate",
    ),
    "estimators.cosso": ("CossoClassifier", "CossoCox", "CossoRegressor"),
    "estimators.pliable": ("PliableClassifier", "PliableCox", "PliableRegressor"),
    "estimators.screening": ("HuberScreen", "huber_correlation"),
    "estimators.trimmed": ("TrimmedClassifier", "TrimmedRegressor"),
    "_model": ("Model", "Panel", "load"),
    "_feedback._notices": ("DataNotice",),
    "_path": ("Path",),
    "_smoothed": ("smoothed_youden",),
    "estimators.adjusted": ("AdjustedCutoff",),
    "estimators.comparators": ("AUCClassifier", "SVMClassifier"),
    "estimators.glm": ("CoxRegressor", "GLMClassifier", "GLMRegressor"),
    "estimators.youden": ("YoudenClassifier",),
}

__all__ = [
    "AUCClassifier",
    "AdjustedCutoff",
    "Comparison",
    "CossoClassifier",
    "CossoCox",
    "CossoRegressor",
    "CoxRegressor",
    "DataNotice",
    "Evaluation",
    "GLMClassifier",
    "GLMRegressor",
    "HuberScreen",
    "Model",
    "Panel",
    "Path",
    "PliableClassifier",
    "PliableCox",
    "PliableRegressor",
    "SVMClassifier",
    "TrimmedClassifier",
    "TrimmedRegressor",
    "Validation",
    "YoudenClassifier",
    "__version__",
    "compare",
    "evaluate",
    "expr",
    "fit_by",
    "huber_correlation",
    "load",
    "metrics",
    "optimize",
    "penalties",
    "plot",
    "read_table",
    "report",
    "sample_size",
    "simulate",
    "smoothed_youden",
    "stability",
    "substitutes",
    "validate",
]


def _import_public(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module 'sparsemark' has no attribute {name!r}")


# A type checker that saw this would accept any name, even a misspelt one.
if not TYPE_CHECKING:
    __getattr__ = _import_public


def __dir__() -> list[str]:
    return __all__
