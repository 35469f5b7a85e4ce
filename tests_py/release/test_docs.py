"""The manual's examples run, and its links lead somewhere."""

import json
import os
import re
import shlex
import subprocess

import pytest

from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def run_without_cgo(command, folder):
    environment = os.environ | {"CGO_ENABLED": "0"}
    process = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.parametrize(
    "program",
    [pytest.param(code, id=page.name) for page in PAGES for code in blocks(page, "python")],
)
def test_a_python_example_runs(run_python, tmp_path, program):
    # A file, since a spawned process imports the main module.
    (tmp_path / "example.py").write_text(program)
    run_python(["example.py"])


def test_the_go_example_runs_in_a_module_of_its_own(tmp_path):
    page = ROOT / "docs/go.md"
    (program,), (commands,) = blocks(page, "go"), blocks(page, "sh")
    (tmp_path / "main.go").write_text(program)
    commands = commands.replace("../gotensor", shlex.quote(str(ROOT)))
    assert run_without_cgo(["sh", "-ec", commands], tmp_path) == "[2 4 6]\n"


def test_the_example_of_an_operators_function_compiles_in_its_package(tmp_path):
    (code,) = blocks(ROOT / "docs/operators.md", "go")
    source, overlay = tmp_path / "example.go", tmp_path / "overlay.json"
    source.write_text(code)
    overlay.write_text(json.dumps({"Replace": {f"{ROOT}/engine/ops/example.go": str(source)}}))
    run_without_cgo(["go", "build", "-overlay", overlay, "./engine/ops"], ROOT)


def test_no_other_page_has_an_example_in_go():
    assert [page.name for page in PAGES if blocks(page, "go")] == ["go.md", "operators.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_files_that_the_architecture_names_exist():
    spans = re.findall(r"`([\w./-]+)`", prose(ROOT / "docs/architecture.md"))
    paths = [span for span in spans if re.search(r"/|\.(c|cu|go|h|ops|py|s|txt)$", span)]
    assert "internal/cpy/door.c" in paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_functions_that_the_architecture_names_are_in_their_files():
    places = re.findall(r"`([\w ]+)`\s+in\s+`(\S+/\S+)`", prose(ROOT / "docs/architecture.md"))
    assert ("gt_enter", "internal/cpy/door.c") in places
    for name, path in places:
        assert re.search(rf"\b{name}\b", (ROOT / path).read_text()), (name, path)


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_notices_name_each_go_module_that_is_linked():
    modules = "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}"
    command = ["go", "list", "-deps", "-f", modules, "./pytensor"]
    linked = set(subprocess.check_output(command, cwd=ROOT, text=True).split())
    titles = re.findall(r"(?m)^=+\n(.*)\n=+$", (ROOT / "THIRD_PARTY_NOTICES").read_text())
    assert set(re.findall(r"\w+\.\w+/\S+", " ".join(titles))) == linked
