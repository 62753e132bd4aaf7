"""Runs the Python blocks of each page in order. One that starts with `# needs DATA` needs the public data sets."""

import re
import runpy

import pytest
from recorded import DATA, TESTS

PAGES = {
    page.name: blocks
    for page in [TESTS.parent / "README.md", *sorted((TESTS.parent / "docs").glob("*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE))
}


def needs_data(block):
    return block.startswith("# needs DATA")


def run(page, blocks):
    names = {"DATA": DATA, "__name__": "__main__"}
    for block in blocks:
        exec(compile(block, page, "exec"), names)


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(page, [block for block in PAGES[page] if not needs_data(block)])


@pytest.mark.skipif(DATA is None, reason="needs SPARSEMARK_DATA")
@pytest.mark.parametrize("page", [page for page, blocks in PAGES.items() if any(map(needs_data, blocks))])
def test_examples_on_public_data_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run(page, PAGES[page])


def test_the_reference_is_up_to_date():
    written = runpy.run_path(str(TESTS.parent / "docs" / "api.py"))["page"]()
    assert written == (TESTS.parent / "docs" / "api.md").read_text(encoding="utf-8"), "run python docs/api.py"


def test_links_lead_somewhere():
    for page in [TESTS.parent / "README.md", *(TESTS.parent / "docs").glob("*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
            text = (page.parent / (file or page.name)).read_text(encoding="utf-8", errors="replace")
            headings = {re.sub(r"[^\w -]", "", line).strip().lower() for line in re.findall("^#.*", text, re.MULTILINE)}
            assert not anchor or anchor in {heading.replace(" ", "-") for heading in headings}, (page.name, anchor)
