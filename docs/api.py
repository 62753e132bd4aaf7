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
from sparsemark.estimators.glossary import SHARED_KEYWORDS
from sparsemark.estimators.keywords import sections
from sparsemark.estimators.kinds import Classifier

HEAD = """# API reference

Every public name of the Python package, written by `docs/api.py`. `help(name)` adds examples, and
`cargo doc --open` is the reference of [the crate](crate.md). An estimator lists only what it adds to
[every estimator](#every-estimator) and [every classifier](#every-classifier).
"""


def docstring(thing: Any) -> dict[str, str]:
    return sections(vars(thing).get("__doc__") if inspect.isclass(thing) else inspect.getdoc(thing))


def bullets(texts: dict[str, str]) -> str:
    return "\n".join(f"- `{name}`: {text}" for name, text in texts.items())


def paragraphs(thing: Any) -> list[str]:
    """The docstring without its examples, and with a list of the parameters that are not shared."""
    parts = docstring(thing)
    prose = re.split(r"^>>>", parts[""], flags=re.MULTILINE)[0]
    found = [each if each.startswith("    ") else " ".join(each.split()) for each in prose.split("\n\n")]
    listed = re.findall(r"^(\S[^:\n]*?)(?: :.*)?\n((?: +.*\n?)+)", parts.get("Parameters", ""), flags=re.MULTILINE)
    texts = {name: " ".join(text.split()) for name, text in listed}
    found.append(bullets({name: text for name, text in texts.items() if text != SHARED_KEYWORDS.get(name)}))
    return [part for part in found if part]


def summary(thing: Any) -> str:
    return paragraphs(thing)[0].replace("|", "\\|")


def call(name: str, thing: Any, without: Sequence[str] = ()) -> str:
    given = inspect.signature(thing)
    kept = [each.replace(annotation=each.empty) for each in given.parameters.values() if each.name not in without]
    return f"`{name}{given.replace(parameters=kept, return_annotation=given.empty)}`"


def members(kind: type, shared: type | None) -> Iterator[str]:
    inherited = shared.__mro__ if shared else ()
    for name, member in inspect.getmembers(kind):
        home = next((base for base in kind.__mro__ if name in vars(base)), object)
        is_own = (
            home.__module__.startswith("sparsemark") and home not in inherited and not name.startswith(("_", "set_"))
        )
        if is_own and isinstance(member, property | cached_property):
            yield f"| `{name}` | {summary(member)} |"
        elif is_own and inspect.isfunction(member):
            yield f"| {call(name, member, ['self'])} | {summary(member)} |"


def section(title: str, kind: type, opening: str, shared: type | None = None) -> list[str]:
    rows = list(members(kind, shared))
    table = ["| Member | Gives |", "| --- | --- |", *rows, ""] if rows else []
    return [f"### {title}\n", *(f"{text}\n" for text in (opening, *paragraphs(kind)) if text), *table]


def without_repeats(name: str, lines: list[str], earlier: dict[str, str]) -> list[str]:
    """An estimator's section without the lines that a sibling's has, and with a link to that sibling."""
    kept, siblings = [], {}
    for line in "\n".join(lines).split("\n"):
        is_entry = line.startswith(("- `", "| `")) and "(X" not in line
        home = earlier.setdefault(line, name) if is_entry else name
        if home == name:
            kept.append(line)
        else:
            siblings[f"[{home}](#{home.lower()})"] = None
    text = "\n".join(kept).replace("| Member | Gives |\n| --- | --- |\n\n", "")
    text = re.sub(r"\n{3,}", "\n\n", text)
    return [text, f"Its other keywords and attributes are as in {' and '.join(siblings)}.\n"] if siblings else [text]


def describe(name: str, thing: Any) -> list[str]:
    if not inspect.isclass(thing):
        return [f"### {name}\n", f"{call(name, thing)}\n", *(f"{text}\n" for text in paragraphs(thing))]
    if issubclass(thing, Estimator):
        opening = call(name, thing, [each.name for each in fields(Estimator)])
        return section(name, thing, opening, Classifier if issubclass(thing, Classifier) else Estimator)
    if hasattr(thing, "fit") or issubclass(thing, sm.penalties.Penalty):
        return section(name, thing, call(name, thing), None if thing is sm.penalties.Penalty else sm.penalties.Penalty)
    names = [f"`{each.name}`" for each in fields(thing) if each.name[0] != "_"] if is_dataclass(thing) else []
    return section(
        name, thing, f"Fields: {', '.join(names)}." if names else "", sm.Model if thing is sm.Panel else None
    )


def page() -> str:
    shared = f"{call('Estimator', Estimator)}\n\nThese mean the same in every method that takes them:"
    lines = [HEAD, "## sparsemark\n"]
    lines += section("Every estimator", Estimator, f"{shared}\n\n{bullets(SHARED_KEYWORDS)}")
    lines += section("Every classifier", Classifier, "", Estimator)
    public = {name: getattr(sm, name) for name in sm.__all__ if name[0] != "_"}
    modules = [thing for thing in public.values() if inspect.ismodule(thing)]
    earlier: dict[str, str] = {}
    for name, thing in public.items():
        if inspect.isclass(thing) and issubclass(thing, Estimator):
            lines += without_repeats(name, describe(name, thing), earlier)
        elif thing not in modules:
            lines += describe(name, thing)
    for module in modules:
        lines += [f"## {module.__name__}\n", f"{summary(module)}\n"]
        lines += [line for name in module.__all__ for line in describe(name, getattr(module, name))]
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), encoding="utf-8")
