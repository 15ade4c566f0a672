"""The manual's examples run, and its generated page is current."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from resizecheck.conformance.config import load_config
from resizecheck.conformance.judge.known import read_entries
from resizecheck.conformance.matrix.definition import load_matrix

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def beside_examples(project, monkeypatch):
    shutil.copytree(ROOT / "examples", project.path / "examples")
    shutil.copy(ROOT / "examples/kernels.py", project.path)
    monkeypatch.chdir(project.path)
    return project


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(beside_examples, page):
    beside_examples.write("example.py", "\n".join(blocks(page, "python")))
    outcome = beside_examples.python("example.py")
    assert outcome.returncode == 0, outcome.stderr


@pytest.mark.parametrize(
    "text", [text for page in PAGES for text in blocks(page, "toml")], ids=lambda text: text[:20]
)
def test_toml_examples_load(beside_examples, text):
    beside_examples.write("example.toml", text)
    load = (
        load_matrix
        if "[[family]]" in text
        else read_entries
        if "[[known]]" in text
        else lambda name: load_config(Path(name)).backends
    )
    assert load("example.toml")


def test_the_readme_shows_what_its_commands_print(beside_examples):
    for transcript in "".join(blocks(PAGES[0], "console")).split("$ resizecheck ")[1:]:
        command, *shown = transcript.splitlines()
        output = beside_examples.start(*shlex.split(command, comments=True)).communicate()[0]
        # How many cases are tried again, and how far one is shrunk, depend on the machine's speed.
        assert [
            line for line in shown if re.split(r"With that|(?<=Smallest case: uint8)", line)[0] not in output
        ] == []


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_the_libraries_page_is_current():
    script = runpy.run_path(str(ROOT / "docs/generate_libraries.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"]()
