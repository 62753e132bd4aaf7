"""Writes api.md from the signatures and docstrings: `python docs/api.py`."""

import inspect
import re
from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import sparsemark as sm
from sparsemark.estimators.base import Estimator

HEAD = """# API reference

Every public name of the Python package, written by `docs/api.py`. `help(name)` adds examples, and
`cargo doc --open` is the reference of [the crate](crate.md). An estimator lists only what it adds to
[every estimator](#every-estimator); [Methods](methods.md) explains those keywords and the fitted attributes.
"""


def paragraphs(thing: Any) -> list[str]:
    """The docstring without its examples, and with its parameters as a list."""
    text = inspect.cleandoc(vars(thing).get("__doc__") or "") if inspect.isclass(thing) else inspect.getdoc(thing) or ""
    prose, _, parameters = re.split(r"^(?:Examples|>>>)", text, flags=re.MULTILINE)[0].partition(
        "Parameters\n----------\n"
    )
    items = [
        f"- `{name}`: {' '.join(body.split())}" for name, body in re.findall(r"(\S.*)\n((?: +.*\n?)+)", parameters)
    ]
    return [part for part in [*(" ".join(each.split()) for each in prose.split("\n\n")), "\n".join(items)] if part]


def summary(thing: Any) -> str:
    return paragraphs(thing)[0].replace("|", "\\|")


def call(name: str, thing: Any, without: Sequence[str] = ()) -> str:
    given = inspect.signature(thing)
    kept = [each.replace(annotation=each.empty) for each in given.parameters.values() if each.name not in without]
    return f"`{name}{given.replace(parameters=kept, return_annotation=given.empty)}`"


def members(kind: type, shared: type | None) -> Iterator[str]:
    for name, member in inspect.getmembers(kind):
        home = next((base for base in kind.__mro__ if name in vars(base)), object)
        is_own = home.__module__.startswith("sparsemark") and home is not shared and not name.startswith(("_", "set_"))
        if is_own and isinstance(member, property | cached_property):
            yield f"| `{name}` | {summary(member)} |"
        elif is_own and inspect.isfunction(member):
            yield f"| {call(name, member, ['self'])} | {summary(member)} |"


def section(title: str, kind: type, opening: str, shared: type | None = None) -> list[str]:
    rows = list(members(kind, shared))
    table = ["| Member | Gives |", "| --- | --- |", *rows, ""] if rows else []
    return [f"### {title}\n", *(f"{text}\n" for text in (opening, *paragraphs(kind)) if text), *table]


def describe(name: str, thing: Any) -> list[str]:
    if not inspect.isclass(thing):
        return [f"### {name}\n", f"{call(name, thing)}\n", *(f"{text}\n" for text in paragraphs(thing))]
    if issubclass(thing, Estimator):
        return section(name, thing, call(name, thing, [each.name for each in fields(Estimator)]), Estimator)
    if hasattr(thing, "fit") or issubclass(thing, sm.penalties.Penalty):
        return section(name, thing, call(name, thing), None if thing is sm.penalties.Penalty else sm.penalties.Penalty)
    names = [f"`{each.name}`" for each in fields(thing) if each.name[0] != "_"] if is_dataclass(thing) else []
    return section(
        name, thing, f"Fields: {', '.join(names)}." if names else "", sm.Model if thing is sm.Panel else None
    )


def page() -> str:
    lines = [HEAD, "## sparsemark\n", *section("Every estimator", Estimator, call("Estimator", Estimator))]
    public = {name: getattr(sm, name) for name in sm.__all__ if name[0] != "_"}
    modules = [thing for thing in public.values() if inspect.ismodule(thing)]
    lines += [line for name, thing in public.items() if thing not in modules for line in describe(name, thing)]
    for module in modules:
        lines += [f"## {module.__name__}\n", f"{summary(module)}\n"]
        lines += [line for name in module.__all__ for line in describe(name, getattr(module, name))]
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), encoding="utf-8")
