"""Which items of the reporting guidelines a report supplies. The rest are about the study's conduct."""

from sparsemark.validation import Evaluation, Validation
from sparsemark.validation.judged import Judged

LEFT_TO_AUTHORS = (
    "the design, setting and eligibility; the reference standard and blinding; the assays; how the sample size was "
    "chosen; and the ethics, funding and discussion"
)


def covered(results: list[Judged]) -> dict[str, list[str]]:
    """By STARD 2015 (Bossuyt et al.) and TRIPOD+AI (Collins et al. 2024)."""
    is_developed = any(isinstance(result, Validation) for result in results)
    is_external = any(isinstance(result, Evaluation) for result in results)
    is_binary = results[0].positive is not None
    has_subgroups = any(result._subgroups for result in results)
    items = [
        (True, "Rows used and left out, and the number in each class", "19", "20a, 21"),
        (True, "Missing values, and rows without a result", "15, 16", "11"),
        (is_developed, "How the markers were prepared and chosen, and the validation", "14", "12a, 12b, 12c"),
        (True, "The whole rule, and how to apply it", "", "12g, 22"),
        (is_binary, "The cut-off, and how it was set", "12a", "15"),
        (is_binary, "Calls against the truth", "23", ""),
        (True, "Measures of performance, with intervals", "24", "12e, 23a"),
        (has_subgroups, "Performance within subgroups", "17", "23a, 23b"),
        (is_external, "How the external rows differ from the training rows", "", "16, 20c"),
    ]
    rows = [row for is_covered, *row in items if is_covered]
    return dict(zip(("This report gives", "STARD 2015", "TRIPOD+AI"), map(list, zip(*rows, strict=True)), strict=True))
