"""Class decorators that turn fields into keywords, and compose a public estimator's docstring."""

import inspect
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

from sparsemark.estimators.glossary import SHARED_KEYWORDS

T = TypeVar("T")

#: `help()` indents by four columns, and the source is 120 wide.
_WIDTH = 116


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def keywords(cls: type[T]) -> type[T]:
    """Makes a class's annotated fields, and those of its bases, the keywords of its constructor."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


def documented(objective: str, *, first: tuple[str, ...]) -> Callable[[type[T]], type[T]]:
    """Completes a public estimator's docstring with its objective, every keyword and every fitted attribute.

    The docstring and the signature list the keywords `first`, then the method's own, then the shared ones.
    """

    def complete(cls: Any) -> Any:
        texts = _keyword_texts(cls)
        defaults = {each.name: each.default for each in fields(cls)}
        order = [name for name in dict.fromkeys([*first, *texts, *defaults]) if name in defaults]
        _order_signature(cls, order)
        parameters = {f"{name} : default={defaults[name]!r}": texts.get(name, "") for name in order}
        own = sections(cls.__doc__)
        parts = [
            own[""],
            inspect.cleandoc(objective),
            _section("Parameters", parameters),
            _section("Attributes", _attribute_texts(cls)),
        ]
        if "Examples" in own:
            parts.append(f"Examples\n--------\n{own['Examples']}")
        cls.__doc__ = "\n\n".join(parts)
        return cls

    return complete


def sections(docstring: str | None) -> dict[str, str]:
    """A numpydoc docstring by heading. The opening has the heading `""`."""
    opening, *rest = re.split(r"^(\w+)\n-{3,}\n", inspect.cleandoc(docstring or ""), flags=re.MULTILINE)
    bodies = [body.strip() for body in rest[1::2]]
    return {"": opening.strip()} | dict(zip(rest[::2], bodies, strict=True))


def entries(section: str) -> dict[str, str]:
    """The text of each name in a section such as "Parameters"."""
    found = re.findall(r"^(\w+).*\n((?: +.*\n?)+)", section, flags=re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in found}


def _keyword_texts(cls: type) -> dict[str, str]:
    """Each keyword's text, from the nearest class that has one, or else from the glossary."""
    own: dict[str, str] = {}
    for base in _own_bases(cls):
        for name, text in entries(sections(base.__doc__).get("Parameters", "")).items():
            own.setdefault(name, text)
    return own | {name: text for name, text in SHARED_KEYWORDS.items() if name not in own}


def _attribute_texts(cls: type) -> dict[str, str]:
    """The first paragraph of each fitted attribute's docstring, with the shared attributes first."""
    texts = {}
    for base in reversed(_own_bases(cls)):
        for name, member in vars(base).items():
            if isinstance(member, property) and name.endswith("_") and not name.startswith("_"):
                summary = (member.__doc__ or "").partition("\n\n")[0]
                texts[name] = " ".join(summary.split())
    return texts


def _own_bases(cls: type) -> list[type]:
    return [base for base in cls.__mro__ if base.__module__.startswith("sparsemark.")]


def _section(heading: str, texts: dict[str, str]) -> str:
    lines = [heading, "-" * len(heading)]
    for name, text in texts.items():
        lines.append(name)
        lines += textwrap.wrap(text, _WIDTH, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)
    return "\n".join(lines)


def _order_signature(cls: Any, order: list[str]) -> None:
    """A dataclass lists its bases' fields first. Keywords are passed by name, so only the display changes."""
    signature = inspect.signature(cls.__init__)
    parameters = [signature.parameters[name] for name in ["self", *order]]
    cls.__init__.__signature__ = signature.replace(parameters=parameters)
