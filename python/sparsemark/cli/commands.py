"""The commands and their options. The work is imported when it is asked for, so that `--help` is quick."""

import csv
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from sparsemark.cli.terminal import one_line

Command = Callable[..., Any]
Option = Callable[[Command], Command]

METHODS = ("youden", "cutoff", "logistic", "svm", "auc", "linear", "poisson", "cox", "pliable", "cosso", "trimmed")
_FILE = click.Path(dir_okay=False, path_type=Path)


class _Commands(click.Group):
    """Turns notices and bad input into single lines on standard error."""

    def invoke(self, ctx: click.Context) -> Any:
        said: set[str] = set()

        def show(message: Warning | str, *_: Any, **__: Any) -> None:
            if (line := one_line(message)) not in said:
                said.add(line)
                click.echo(f"Notice: {line}", err=True)

        with warnings.catch_warnings():
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = show
            try:
                return super().invoke(ctx)
            except BrokenPipeError:
                raise
            except (ValueError, TypeError, OSError) as error:
                raise click.ClickException(one_line(error)) from None
            except MemoryError:
                raise click.ClickException("there is not enough memory. Use fewer rows or columns") from None


def _names(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> list[str]:
    """Names from a repeated option and from lists with commas. A name that holds a comma goes in double quotes."""
    return [name.strip() for row in csv.reader(given, skipinitialspace=True) for name in row if name.strip()]


def _columns(name: str, help: str, **more: Any) -> Option:
    return click.option(name, multiple=True, callback=_names, metavar="A,B", help=help, **more)


def _together(*options: Option) -> Option:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


_reading = _together(
    _columns("--id", "Identifiers: read as text, and never markers."),
    click.option("--markers-in-rows", is_flag=True, help="The file has a row for each marker, and samples in columns."),
    click.option(
        "--long",
        multiple=True,
        callback=_names,
        metavar="ASSAY,VALUE",
        help="The file has a row for each sample and assay, in these two columns. --id names the sample.",
    ),
    click.option(
        "--duplicates",
        type=click.Choice(["error", "mean", "separate"]),
        default="error",
        show_default=True,
        help="For a marker that is there twice.",
    ),
    _columns("--missing-values", "Words and numbers that mean missing, such as -999; or none."),
    click.option("--encoding", default="utf-8", show_default=True, help="The encoding of a text file."),
    click.option("--separator", help="The field separator, if the header does not show it."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the numbers do not show it."),
    click.option("--sheet", help="The sheet of a workbook."),
)
_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_judging = _together(
    _columns("--outcome", "The outcome's column, or TIME,STATUS or START,STOP,STATUS.", required=True),
    click.option("--positive", metavar="LABEL", help="The label of a case or an event, unless the labels are 0 and 1."),
    click.option("--negative", metavar="LABEL", help="The label of a control. Rows of other classes are left out."),
    click.option("--group", metavar="COLUMN", help="Rows with the same value, such as a patient's, stay together."),
    _columns("--by", "Columns, such as a stage, within whose values it is measured too. They are not markers."),
    click.option("--horizon", type=float, help="With a survival outcome: a case is an event by this time."),
    click.option("--prevalence", type=_SHARE, help="The share of cases that predictive values and risks are for."),
    click.option("--outcome-file", type=_FILE, help="A second file that has the outcome, matched by --id."),
    click.option("--report", type=_FILE, help="Writes an HTML report here."),
)
_fitting = _together(
    click.argument("data", type=_FILE),
    _judging,
    _columns("--markers", "The only markers to choose from. By default, every other column."),
    _columns("--exclude", "Columns to leave out."),
    _columns("--covariates", "Columns that move the cut-off."),
    _columns("--modifiers", "Columns that change the markers' effects, for the pliable lasso."),
    _columns("--categorical", "Columns of categories that look like numbers."),
    click.option("--max-markers", type=click.IntRange(1), help="The most markers that the panel may have."),
    click.option("--min-specificity", type=_SHARE, help="A floor on the specificity in new patients, such as 0.99."),
    click.option("--min-sensitivity", type=_SHARE, help="A floor on their sensitivity. Both floors give a grey zone."),
    click.option("--confidence", type=_SHARE, help="The chance that each floor holds.  [default: on average]"),
    click.option("--balance", is_flag=True, help="The cut-off follows the markers' drift, and not the prevalence."),
    click.option("--strata", metavar="COLUMN", help="For a Cox model: each value has its own baseline hazard."),
    click.option(
        "--assays", multiple=True, metavar="NAME=A,B", help="Columns that count as one marker. Repeat it for each."
    ),
    _columns("--signs", "Markers and the direction that each must have, such as crp=1,albumin=-1."),
    click.option("--relax", is_flag=True, help="For a GLM or a Cox model: undoes a tuned share of the shrinkage."),
    click.option("--lam", type=click.FloatRange(0), help="The strength of the penalty. By default it is tuned."),
    click.option("--penalty", help="subset, lasso, elastic_net, scad, mcp or half."),
    click.option(
        "--transform",
        multiple=True,
        callback=_names,
        metavar="RULE",
        help="Which markers enter as logs: auto, log or none; or NAME=RULE, …  [default: auto for youden, else none]",
    ),
    click.option("--weight", type=click.FloatRange(0, 1), help="The weight of sensitivity in the Youden index."),
    click.option("--direction", type=click.Choice(["higher", "lower"]), help="A case's side, for the method cutoff."),
    click.option("--task", type=click.Choice(["classes", "numbers"]), help="How to read an outcome of whole numbers."),
    click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="Any other keyword of the estimator."),
    click.option("--missing", type=click.Choice(["error", "drop", "impute"]), default="error", show_default=True),
    click.option(
        "--below-limit", metavar="RULE", help="For results such as <0.05: half, limit, zero, sqrt2 or a share."
    ),
    click.option("--above-limit", metavar="RULE", help="For results such as >1200: limit, or a multiple of it."),
    _columns("--trust", "True markers that look like the outcome or an identifier, or as if they held codes."),
    _reading,
    click.option(
        "--cv", metavar="COLUMN|FOLDS", help="Validates by leaving out each site in turn, or by so many folds."
    ),
    click.option("--repeats", type=click.IntRange(2), help="The number of validation splits.  [default: 25]"),
    click.option("--seed", type=click.IntRange(0), default=0, show_default=True),
    click.option("--jobs", type=click.IntRange(1), help="The number of threads.  [default: every core]"),
)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="sparsemark")
def main() -> None:
    """Which few markers, combined how, at what cut-off, and how well will that work on new patients?"""


@main.command()
@click.option("--model", type=_FILE, help="Saves the panel here.")
@click.option("--report", type=_FILE, help="Writes an HTML report here.")
@click.option("--jobs", type=click.IntRange(1), help="The number of threads.  [default: every core]")
def demo(model: Path | None, report: Path | None, jobs: int | None) -> None:
    """Chooses and validates a panel on the Wisconsin breast cancer table."""
    from sparsemark.cli import fitting

    fitting.demo(model, report, jobs)


@main.command()
@_fitting
@click.option("--method", type=click.Choice(METHODS), default="youden", show_default=True)
@click.option("--model", type=_FILE, help="Saves the model here, as JSON.")
@click.option("--validate/--no-validate", default=True, help="Whether to measure on held-out rows.  [default: yes]")
@_columns("--baseline", "Columns that are always in. The gain over them alone is measured.")
@click.option("--permutations", type=click.IntRange(1), help="Shuffles of the outcome, for the whole recipe's p-value.")
@click.option("--stability", is_flag=True, help="Gives each marker a q-value.")
@click.option("--substitutes", is_flag=True, help="Finds what could take each marker's place, and at what cost.")
@click.option("--external", type=_FILE, multiple=True, help="A second cohort, on which the locked model is evaluated.")
def fit(method: str, model: Path | None, validate: bool, external: tuple[Path, ...], **options: Any) -> None:
    """Fits a model to DATA, and prints its formula and its validated performance."""
    from sparsemark.cli import fitting, request

    fitting.fit(request.Request(**options), method, model, validate, external)


@main.command()
@_fitting
@_columns("--methods", f"Any of {', '.join(METHODS)}.", default=["youden,logistic,svm"], show_default=True)
def compare(methods: list[str], **options: Any) -> None:
    """Validates several methods on the same splits of DATA."""
    from sparsemark.cli import fitting, request

    if unknown := [name for name in methods if name not in METHODS]:
        raise ValueError(f"there is no method {unknown[0]!r}. Choose from {', '.join(METHODS)}")
    fitting.compare(request.Request(**options), methods)


@main.command()
@click.argument("model", type=_FILE)
@click.argument("data", type=_FILE)
@click.option("--output", type=_FILE, help="A .csv, .tsv or .parquet file. By default, CSV on standard output.")
@click.option("--prefix", default="", help="Goes before the name of each result column.")
@click.option("--unseen", type=click.Choice(["error", "null"]), default="error", help="For a level new to the model.")
@click.option("--prevalence", type=_SHARE, help="The share of cases that the probability is for.")
@_reading
def predict(
    model: Path, data: Path, output: Path | None, prefix: str, unseen: str, prevalence: float | None, **reading: Any
) -> None:
    """Applies a saved MODEL to the rows of DATA."""
    from sparsemark.cli import scoring

    scoring.predict(model, data, output, prefix, unseen, prevalence, reading)


@main.command()
@click.argument("model", type=_FILE)
@click.argument("data", type=_FILE)
@_judging
@click.option("--missing", type=click.Choice(["error", "drop"]), default="error", help="For a row without an outcome.")
@_reading
def evaluate(model: Path, data: Path, **options: Any) -> None:
    """Measures a saved MODEL on the new rows of DATA, without fitting anything."""
    from sparsemark.cli import cohort, evaluating

    evaluating.evaluate(model, cohort.Cohort(data, **options))
