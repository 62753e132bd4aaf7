"""The command, in this process or in a new one, and the estimators that tests go through."""

import io
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

import polars as pl
import sparsemark as sm
from click.testing import CliRunner
from recorded import TESTS
from sparsemark.cli import main

CASES = TESTS / "cases"


@dataclass
class Method:
    """A classifier that chooses among markers: in the library, and in the command's words."""

    make: Callable
    words: tuple
    is_linear: bool = True


METHODS = {
    "youden": Method(sm.YoudenClassifier, ("--method", "youden")),
    "logistic": Method(sm.GLMClassifier, ("--method", "logistic")),
    "svm": Method(sm.SVMClassifier, ("--method", "svm")),
    "auc": Method(sm.AUCClassifier, ("--method", "auc")),
    "pliable": Method(sm.PliableClassifier, ("--method", "pliable")),
    "cosso": Method(sm.CossoClassifier, ("--method", "cosso"), is_linear=False),
    "trimmed": Method(sm.TrimmedClassifier, ("--method", "trimmed")),
}


def command(*words):
    done = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    return done


def refusal(*words):
    """The one line that the command refuses with."""
    done = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert done.exit_code != 0
    [line] = [line for line in done.stderr.splitlines() if not line.startswith("Notice: ")]
    return line


def fit_file(folder, data, *words):
    """The model that the command fits to a file whose outcome is `y`, and what it printed."""
    done = command(
        "fit", data, "--outcome", "y", "--no-validate", "--jobs", 1, "--model", folder / "model.json", *words
    )
    return sm.load(folder / "model.json"), done


def predict_file(folder, data, *words):
    return pl.read_csv(io.StringIO(command("predict", folder / "model.json", data, *words).stdout))


def python(code, *words, **keywords):
    return subprocess.run([sys.executable, "-c", code, *map(str, words)], capture_output=True, text=True, **keywords)


def estimate(table, measure):
    return table.filter(measure=measure)["estimate"].item()
