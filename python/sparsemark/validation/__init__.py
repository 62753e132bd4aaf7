"""Performance on rows that no step of the fit has seen. See `docs/validation.md`."""

from sparsemark.validation.comparison import Comparison
from sparsemark.validation.evaluation import Evaluation, evaluate
from sparsemark.validation.planning import sample_size
from sparsemark.validation.results import Validation
from sparsemark.validation.running import compare, validate
from sparsemark.validation.steadiness import stability
from sparsemark.validation.swapping import substitutes

__all__ = [
    "Comparison",
    "Evaluation",
    "Validation",
    "compare",
    "evaluate",
    "sample_size",
    "stability",
    "substitutes",
    "validate",
]
