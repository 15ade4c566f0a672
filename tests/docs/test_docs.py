"""The manual's examples run, and print what it shows."""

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
# They install older releases, run whole matrices several times, or compare whole photographs.
LONG_PAGES = ["tutorial.md", "upgrade-a-library.md", "gate-a-kernel.md", "port-preprocessing.md"]


def all_blocks(page):
    """Return the language and the text of each block of code."""
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"))


def blocks(page, language):
    return [text for each, text in all_blocks(page) if each == language]


def anchors(page):
    """Return the id that GitHub gives each heading."""
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def run_transcript(text):
    """Run each command, and look in its output for the lines that are shown after it."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for transcript in re.split(r"(?m)^\$ ", text)[1:]:
        command, *shown = transcript.splitlines()
        outcome = subprocess.run(command, shell=True, env=env, capture_output=True, text=True)
        output = outcome.stdout + outcome.stderr
        fails = any(line.startswith(("FAIL", "No Spec fits")) for line in shown)
        assert outcome.returncode in ((0, 1) if "--baseline" in command else (int(fails),)), output
        words = " ".join(output.split())
        assert [line for line in shown if " ".join(line.split()) not in words] == [], output


def apply_diff(text, path):
    old, new = ("".join(re.findall(rf"(?m)^[{sign} ](.*\n)", text)) for sign in "-+")
    source = path.read_text(encoding="utf-8")
    assert source.count(old) == 1
    path.write_text(source.replace(old, new), encoding="utf-8")


@pytest.fixture
def beside_examples(project, monkeypatch):
    shutil.copytree(ROOT / "examples", project.path / "examples")
    shutil.copy(ROOT / "examples/kernels.py", project.path)
    shutil.copy(THIRD_PARTY / "wrappers.py", project.path)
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
        pytest.param(page, id=page.name, marks=pytest.mark.full if page.name in LONG_PAGES else ())
        for page in PAGES
        if blocks(page, "console")
    ],
)
def test_commands_print_what_the_page_shows(beside_examples, page):
    """Follow the page as a reader would: a block that opens with a file's name is saved; a diff edits it."""
    (beside_examples.path / "photos").mkdir()
    for name in PHOTOS:
        shutil.copy(Path(skimage.data.data_dir, name), beside_examples.path / "photos")
    saved = None
    for language, text in all_blocks(page):
        if named := re.match(r"# (\w+\.\w+)\n", text):
            saved = beside_examples.path / named[1]
            saved.write_text(text, encoding="utf-8")
        elif language == "diff":
            apply_diff(text, saved)
        elif language == "console":
            run_transcript(text)


@pytest.mark.parametrize(
    "entry", read_entries(THIRD_PARTY / "known-failures.toml"), ids=lambda entry: entry.name
)
def test_the_examples_known_failures_show_without_resizecheck(entry):
    with pytest.raises(Exception, match=entry.message) as raised:
        exec(entry.reproduce, runpy.run_path(str(THIRD_PARTY / "wrappers.py")))
    assert entry.message or raised.type is AssertionError


def test_links_lead_to_a_file_and_a_heading():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text(encoding="utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, link))
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    pages = [page.relative_to(ROOT).as_posix() for page in PAGES[1:] if page.parent.name != "libraries"]
    assert [page for page in pages if f"]({page})" not in readme] == []
