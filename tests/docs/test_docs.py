"""The manual's examples run, and its generated page is current."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import skimage.data
from resizecheck.conformance.known.entries import read_entries
from resizecheck.conformance.matrix.definition import load_matrix
from resizecheck.conformance.plan.config import load_config

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
THIRD_PARTY = ROOT / "examples/third-party"
PHOTOS = ["astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "hubble_deep_field.jpg"]
# They install older releases, run `quick` on four libraries, or compare whole photographs.
LONG_GUIDES = ["upgrade-a-library.md", "gate-a-kernel.md", "port-preprocessing.md"]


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


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=pytest.mark.full if page.name in LONG_GUIDES else ())
        for page in PAGES
        if blocks(page, "console")
    ],
)
def test_commands_print_what_the_page_shows(beside_examples, page):
    (beside_examples.path / "photos").mkdir()
    for name in PHOTOS:
        shutil.copy(Path(skimage.data.data_dir, name), beside_examples.path / "photos")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for transcript in re.split(r"(?m)^\$ ", "".join(blocks(page, "console")))[1:]:
        command, *shown = transcript.splitlines()
        outcome = subprocess.run(command, shell=True, env=env, capture_output=True, text=True)
        output = outcome.stdout + outcome.stderr
        fails = any(line.startswith(("FAIL", "No Spec fits")) for line in shown)
        assert outcome.returncode in ((0, 1) if "--baseline" in command else (int(fails),)), output
        assert [line for line in shown if line not in output] == [], output


@pytest.mark.parametrize(
    "entry", read_entries(THIRD_PARTY / "known-failures.toml"), ids=lambda entry: entry.name
)
def test_the_examples_known_failures_show_without_resizecheck(entry):
    with pytest.raises(Exception, match=entry.message) as raised:
        exec(entry.reproduce, runpy.run_path(str(THIRD_PARTY / "wrappers.py")))
    assert entry.message or raised.type is AssertionError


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
