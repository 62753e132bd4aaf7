"""The crate's files import one way, and its shared engines name no method."""

import graphlib
import re

import pytest
from recorded import TESTS

SOURCE = TESTS.parent / "src"


def leaves(tree):
    """The paths in `a::{b, c::{d}}`."""
    while inner := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        spread = ",".join(inner[1] + name.strip() for name in inner[2].split(",") if name.strip())
        tree = tree[: inner.start()] + spread + tree[inner.end() :]
    return [path.strip().split("::") for path in tree.split(",")]


def home(folder, names):
    """The file that defines an item, through any re-exports."""
    if names[0] in ("super", "self", "crate"):
        return home({"super": folder.parent, "self": folder, "crate": SOURCE}[names[0]], names[1:] or ["*"])
    if (folder / f"{names[0]}.rs").exists():
        return folder / f"{names[0]}.rs"
    if (folder / names[0]).is_dir():
        return home(folder / names[0], names[1:] or ["*"])
    index = folder / ("lib.rs" if folder == SOURCE else "mod.rs")
    exports = [path for tree in re.findall(r"pub\S* use ([^;]+);", index.read_text()) for path in leaves(tree)]
    return next((home(folder, path) for path in exports if path[-1] == names[0]), index)


def imports(file):
    code = re.sub(r"//.*", "", file.read_text().partition("#[cfg(test)]\nmod tests {")[0])
    module = file.parent if file.name in ("mod.rs", "lib.rs") else file.with_suffix("")
    trees = re.findall(r"\b(?:crate|super|self)::(?:\w+::)*(?:\w+|\{[^;]*\})", code)
    return {home(module, path) for tree in trees for path in leaves(tree)} - {file}


def test_no_circle_of_imports():
    graph = {file: imports(file) for file in SOURCE.rglob("*.rs")}
    assert SOURCE / "data/design/mod.rs" in graph[SOURCE / "solver/rows.rs"]
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("folder", ["tuning", "solver"])
def test_an_engine_names_no_method(folder):
    text = "".join(file.read_text() for file in (SOURCE / folder).glob("*.rs"))
    assert not re.findall(r"(?i)\b(youden|glm|svm|auc|pliable|cosso|trimmed|cox)\b", text)
