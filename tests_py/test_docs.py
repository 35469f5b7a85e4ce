"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# A block that begins with an import is a whole program. The others are fragments.
PROGRAMS = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(import .*?)```", page.read_text(), re.DOTALL)
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_an_example_runs(run_python, program):
    run_python(program)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_the_readme_to_every_page(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    targets = re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert page.name == "README.md" or f"docs/{page.name}" in PAGES[0].read_text()
