"""What `help()` and a type checker show, and how the package's files depend on each other."""

import ast
import inspect
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
import sparsemark as sm
from sklearn.base import BaseEstimator
from sparsemark.estimators.keywords import entries, sections

PACKAGE = Path(sm.__file__).parent
PUBLIC = [getattr(sm, name) for name in sm.__all__]
ESTIMATORS = [thing for thing in PUBLIC if inspect.isclass(thing) and issubclass(thing, BaseEstimator)]


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_help_gives_every_keyword_with_its_default_in_the_order_of_the_signature(kind):
    section = sections(kind.__doc__)["Parameters"]
    parameters = inspect.signature(kind).parameters
    assert list(entries(section)) == list(parameters)
    assert set(parameters) == set(kind().get_params())
    for name, parameter in parameters.items():
        assert f"{name} : default={parameter.default!r}\n" in section


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_help_gives_every_fitted_attribute(kind):
    fitted = {name for name in dir(kind) if name.endswith("_") and not name.startswith("_")}
    assert fitted <= set(entries(sections(kind.__doc__)["Attributes"]))


def test_a_misspelt_name_fails_the_type_checker(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import sparsemark as sm\n\nsm.YoudenClassifier\nsm.YoudenClasifier\n")
    # Only the package's list of names matters, and following its imports would be slow.
    options = ["--config-file=", "--follow-imports=skip", "--ignore-missing-imports", "--no-site-packages"]
    words = [sys.executable, "-m", "mypy", *options, script, PACKAGE / "__init__.py"]
    done = subprocess.run(words, capture_output=True, text=True, cwd=tmp_path)
    [error] = [line for line in done.stdout.splitlines() if line.startswith("script.py")]
    assert 'Module has no attribute "YoudenClasifier"' in error


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


def imported(path, modules):
    """Every module that a file imports, inside functions and under `TYPE_CHECKING` too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in modules else node.module


def test_no_files_import_each_other_in_a_circle():
    paths = {module_name(path): path for path in PACKAGE.rglob("*.py")}
    modules = {*paths, "sparsemark._core"}
    TopologicalSorter({name: set(imported(path, modules)) for name, path in paths.items()}).prepare()
