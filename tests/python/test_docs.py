"""Runs the Python blocks of each page in order. One that starts with `# needs DATA` needs the public data sets."""

import re

import pytest
from recorded import DATA, TESTS

PAGES = {
    page.name: blocks
    for page in [TESTS.parent / "README.md", *sorted((TESTS.parent / "docs").glob("*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE))
}


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"DATA": DATA, "__name__": "__main__"}
    for block in PAGES[page]:
        if DATA or not block.startswith("# needs DATA"):
            exec(compile(block, page, "exec"), names)
