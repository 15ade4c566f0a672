"""What the manual takes from the product is current: the libraries' pages, and the concepts' numbers."""

import re
import runpy
from pathlib import Path

import pytest
from resizecheck.backends import catalog

DOCS = Path(__file__).parents[2] / "docs"
CONCEPTS = (DOCS / "concepts.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def drawing():
    return runpy.run_path(str(DOCS / "scripts/draw_concepts.py"))


def row(start):
    """Return the other cells of the row in concepts.md whose first cell starts so."""
    (line,) = (line for line in CONCEPTS.splitlines() if line.startswith(f"| {start}"))
    return [cell.strip(" `") for cell in line.split("|")[2:-1]]


def test_the_libraries_pages_are_current():
    pages = runpy.run_path(str(DOCS / "scripts/generate_libraries.py"))["pages"]()
    stored = [DOCS / "libraries.md", *DOCS.glob("libraries/*")]
    assert {path: path.read_text(encoding="utf-8") for path in stored} == pages


@pytest.mark.parametrize("profile", ["pillow.bicubic", "opencv.cubic", "torch.bicubic-corners"])
def test_the_table_of_specs_is_the_products(profile):
    spec = catalog.find_spec(profile)
    fields = [str(getattr(spec, name)).lower() for name in row("Profile | `kernel`")]
    assert row(f"`{profile}`") == fields


@pytest.mark.parametrize("column", [0, 1], ids=["only the width changes", "both axes change"])
def test_the_worked_example_has_the_products_numbers(drawing, column):
    band = drawing["band"](height=column + 1)
    terms = [row(start)[column] for start in ("Rounding the result", "Weights in", "Rounding to a byte")]
    assert f"× 255 = {band.exact:g}." in CONCEPTS
    assert row("The bound")[column] == f"{band.bound:.3f}" == f"{sum(float(each or 0) for each in terms):.3f}"
    assert row("Bytes that pass")[column] == ", ".join(map(str, band.passing))
    assert band.passing == [value for value in range(256) if abs(value - band.exact) <= band.bound]


def test_the_drawings_have_the_products_labels(drawing, tmp_path):
    """Only their text is compared, since the rest of an SVG changes with matplotlib's release."""

    def labels(folder):
        texts = {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.svg")}
        return {name: re.findall(r">([^<]+)</text>", text) for name, text in texts.items()}

    drawing["draw_all"](tmp_path)
    assert labels(DOCS / "images") == labels(tmp_path)
    assert all(labels(tmp_path).values())
