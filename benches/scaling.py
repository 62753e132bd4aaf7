"""Growth in time and memory at ten times the rows or columns, and how near wide paths come to reading X. Linux only."""

import re
import subprocess
import sys
import time
import warnings
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import sparsemark as sm
from harness import milliseconds, print_table, seconds

WIDE, TALL = [(200, 10_000), (200, 100_000)], [(20_000, 50), (200_000, 50)]
FITS = {
    "youden": (sm.YoudenClassifier, [WIDE, TALL]),
    "logistic": (sm.GLMClassifier, [WIDE, TALL]),
    "gaussian": (sm.GLMRegressor, [WIDE, TALL]),
    "svm": (sm.SVMClassifier, [WIDE, TALL]),
    "auc": (sm.AUCClassifier, [WIDE, TALL]),
    "pliable": (lambda **keywords: sm.PliableClassifier(modifiers=[0, 1], **keywords), [WIDE, TALL]),
    "cosso": (sm.CossoClassifier, [[(200, 100), (200, 1000)], [(2000, 10), (20_000, 10)]]),
    "trimmed": (sm.TrimmedClassifier, [[(100, 300), (100, 3000)], [(1000, 20), (10_000, 20)]]),
}


def sample(rows, columns):
    """Correlated columns, made in place so that the matrix is the only large allocation."""
    rng = np.random.default_rng(7)
    x = rng.standard_normal((columns, rows)).T
    x += rng.standard_normal((rows, 1))
    return x, (x[:, :5] @ [1, -1, 1, -1, 0.5] + rng.logistic(size=rows) > 0).astype(int)


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(name, rows, columns, folds):
    model, (x, y) = FITS[name][0](cv=folds), sample(rows, columns)
    before, start = megabytes("VmRSS"), time.process_time()
    model.fit(x, y)
    print(time.process_time() - start, megabytes("VmHWM") - before)


def in_own_process(*arguments):
    done = subprocess.run([sys.executable, __file__, *map(str, arguments)], check=True, capture_output=True)
    return [float(figure) for figure in done.stdout.split()]


def growth():
    for name, (_, pairs) in FITS.items():
        for small, large in pairs:
            (short, little), (long, much) = (in_own_process(name, *shape, 5) for shape in (small, large))
            is_linear = [small, large] in (WIDE, TALL)
            many_folds = f"{in_own_process(name, *large, 20)[1]:.0f}" if name in ("youden", "logistic") else ""
            bound = f"{2.5 * 8 * large[0] * large[1] / 2**20 + 100:.0f}" if is_linear else ""
            times = f"{short:.2f}, {long:.2f}", f"{long / short:.1f}"
            yield name, f"{large[0]:,} × {large[1]:,}", *times, f"{little:.0f}, {much:.0f}", many_folds, bound


def past_the_cache():
    """The same growth where neither table fits the cache, beside that of one plain read."""
    for shapes in ([*WIDE, (200, 1_000_000)], [*TALL, (2_000_000, 50)]):
        times = {"one read": [], "youden, five markers": [], "logistic": [], "gaussian": []}
        for shape in shapes:
            x, y = sample(*shape)
            models = [sm.YoudenClassifier(max_markers=5), sm.GLMClassifier(), sm.GLMRegressor()]
            calls = [x.sum, *(partial(model.set_params(cv=5, n_jobs=1).fit, x, y) for model in models)]
            for own, call in zip(times.values(), calls, strict=True):
                own.append(seconds(call))
        for name, own in times.items():
            ratios = (f"{later / earlier:.1f}" for earlier, later in pairwise(own))
            yield name, f"{shape[0]:,} × {shape[1]:,}", ", ".join(map(milliseconds, own)), *ratios


def reads():
    x, y = sample(200, 20_000)
    read = seconds(lambda: x.T @ y.astype(float))
    for name in ("gaussian", "logistic", "youden"):
        model = FITS[name][0](n_jobs=1)
        taken = seconds(lambda model=model: model.path(x, y))
        yield name, len(model.path(x, y).lams), milliseconds(taken), milliseconds(read), f"{taken / read:.0f}"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if len(sys.argv) > 1:
        measure(sys.argv[1], *map(int, sys.argv[2:]))
    else:
        print_table(["Fit", "Larger table", "CPU s", "Ratio", "MB", "MB at 20 folds", "Bound, MB"], growth())
        print_table(["Work", "Largest table", "ms", "First tenfold", "Second tenfold"], past_the_cache())
        print_table(["Path, 200 × 20,000", "Values of λ", "ms", "One read of X, ms", "Reads"], reads())
