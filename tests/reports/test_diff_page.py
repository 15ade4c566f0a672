"""The pages of `diff`, for resizes and for pipelines, in a real browser."""

import io
from base64 import b64decode
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from resizecheck.conformance.results.files import read_results_as
from resizecheck.explain.compare.diff import gallery
from resizecheck.explain.compare.records import DiffResults, Levels, PictureFigures
from resizecheck.explain.probe.images import generated
from resizecheck.reports.compare import report

HOSTILE = "<img src=x onerror=alert(1)> $x$"
TESTS = Path(__file__).parents[1]


def report_of(project):
    return project.path / "resizecheck-out/report.html"


def pixels(image, mode="RGB"):
    data = b64decode(image.get_attribute("src").partition(",")[2])
    return np.asarray(Image.open(io.BytesIO(data)).convert(mode))


def rows(table):
    return table.locator("tr[data-filter]").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


@pytest.fixture
def photos(project):
    """Six pictures, by the names under which `--image photos` knows them."""
    (project.path / "photos").mkdir()
    pictures = [*generated(90, 120).values(), *generated(131, 77).values()]
    found = {f"photos/{HOSTILE if n == 5 else n}.png": each for n, each in enumerate(pictures)}
    for name, picture in found.items():
        Image.fromarray(picture).save(project.path / name)
    return found


def test_a_library_is_ranked_against_the_first_side(project, photos, checked):
    output = project("diff", "pillow.bicubic", "opencv", "--image", "photos", "--size", "40x30")
    pairs = [pair for pair in project.results()["diff"]["pairs"] if pair["a"] == "pillow.bicubic"]
    ranked = [pair["b"] for pair in sorted(pairs, key=lambda pair: pair["mean"])]
    page = checked(report_of(project))
    assert len(ranked) == 7
    assert page.text_content("h1").startswith(f"Closest to pillow.bicubic: {ranked[0]} ")
    assert "cv2.INTER_AREA" in page.text_content("header .command")
    assert [row[0] for row in rows(page.locator("#ranking"))] == ranked
    for name, card in zip(ranked, page.locator("#pairs article").all(), strict=True):
        assert f"{name} uses" in card.text_content()
        assert f"pillow.bicubic and {name}\n" in output
        assert card.locator("img:visible").count() == 3
    assert len(rows(page.locator("#all-pairs"))) == 28
    assert page.get_by_text("3 of the 6 pictures are shown").count() == len(ranked)
    page.fill("#search", "lanczos4")
    assert page.locator("#pairs article:visible").count() == 1


def test_two_profiles_on_six_photos(project, photos, checked):
    output = project("diff", "pillow.bicubic", "opencv.cubic", "--image", "photos", "--size", "64x48")
    page = checked(report_of(project))
    # The call to use is one that was not named.
    assert "cv2.INTER_AREA" in page.text_content("header .command")
    assert "cv2.INTER_AREA" in output
    figures = {row[0]: row for row in rows(page.locator(".pictures"))}
    assert figures.keys() == photos.keys()
    for name, photo in photos.items():
        ours = np.asarray(Image.fromarray(photo).resize((64, 48), Image.Resampling.BICUBIC))
        theirs = cv2.resize(photo, (64, 48), interpolation=cv2.INTER_CUBIC)
        gaps = np.abs(ours.astype(int) - theirs)
        assert figures[name][2:4] == [f"{gaps.max():.3g}", f"{gaps.mean():.3g}"]
        assert name in output
        page.select_option("select", label=name)
        first, second, difference = map(pixels, page.locator(".panes img:visible").all())
        assert np.array_equal(first, ours)
        assert np.array_equal(second, theirs)
        assert np.array_equal((difference != 255).any(axis=2), gaps.any(axis=2))

    def view():
        """Return the left picture's name, and for all three the zoom and the place in the pane's middle."""
        found = page.locator(".pane:visible").evaluate_all(
            """panes => panes.map(pane => {
                const [frame, box] = [pane, pane.firstChild].map(each => each.getBoundingClientRect());
                const middle = (at, length) => (frame[at] + frame[length] / 2 - box[at]) / box[length];
                const place = [box.width / frame.width, middle("x", "width"), middle("y", "height")];
                return [frame.x, pane.nextElementSibling.textContent, place.map(each => +each.toFixed(2))];
            })"""
        )
        assert found[0][2] == found[1][2] == found[2][2]
        return min(found)[1], *found[0][2]

    assert view() == ("pillow.bicubic", 1, 0.5, 0.5)
    page.locator(".panes:visible").focus()
    for key in ("+", "+", "ArrowRight", "f"):
        page.keyboard.press(key)
    assert view() == ("opencv.cubic", 4, 0.55, 0.5)
    page.keyboard.press("0")
    page.click("text=Flip")
    pane = page.locator(".pane:visible").first
    box = pane.bounding_box()
    pane.click(position={"x": 0.3 * box["width"], "y": 0.6 * box["height"]})
    assert view() == ("pillow.bicubic", 2, 0.3, 0.6)
    box = pane.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 0.1 * box["width"], box["y"] + 0.6 * box["height"])
    page.mouse.up()
    assert view() == ("pillow.bicubic", 2, 0.4, 0.6)
    page.click("text=Largest difference")
    _, zoom, x, y = view()
    row, column, _ = np.unravel_index(gaps.argmax(), gaps.shape)
    assert zoom > 1
    assert max(abs(x - column / 64), abs(y - row / 48)) <= 0.5 / zoom + 0.01


def test_a_call_that_means_the_same_is_found_though_it_was_not_named(project):
    output = " ".join(project("diff", "pillow.nearest", "opencv.linear", "--size", "41x31").split())
    assert "at this size, use opencv.nearest-exact. It was not run" in output


@pytest.mark.full
def test_what_is_left_out_of_a_page_is_announced(project, photos, visit):
    project("diff", "pillow.bicubic", "reference", "--image", "photos", "--size", "16x12")
    page = visit(report_of(project))
    cards = page.locator("#pairs article")
    pictured = page.locator("#pairs .viewer").count()
    assert pictured == gallery.MOST_VIEWS < cards.count()
    assert page.get_by_text("1 of the 6 pictures is shown").count() == pictured
    assert page.get_by_text("Its pictures are left out").count() == cards.count() - pictured


def test_large_results_are_reduced_and_keep_a_detail_of_their_worst_place():
    first = np.zeros((1500, 2001, 1), np.float32)
    second = first.copy()
    second[1234, 1999] = np.nan
    kept = gallery.Gallery()
    for name in map(str, range(6)):
        kept.add(
            name, 255, {"a": gallery.Shown(first, Levels(0, 1)), "b": gallery.Shown(second, Levels(0, 1))}
        )
    figures = [PictureFigures(str(n), "defect", 255, 0, 0, None) for n in range(6)]
    views = kept.views({("a", "b"): figures})["a", "b"]
    assert sum(each.difference.size for each in views) <= gallery.MOST_PIXELS
    whole, detail = views[:2]
    assert whole.first.shape[:2] == whole.difference.shape == (375, 501)
    assert np.argwhere(whole.difference).tolist() == [list(whole.worst)] == [[308, 499]]
    assert (np.argwhere(detail.difference) + detail.origin).tolist() == [[1234, 1999]]


def test_a_diff_that_compared_nothing(project, checked):
    project.plant(f"raise ValueError({HOSTILE!r})", when="True")
    project("diff", "pillow.bilinear", "my.py:resize", status=2)
    page = checked(report_of(project))
    assert page.text_content("header.failed h1").startswith("Incomplete")
    assert HOSTILE in page.text_content("header")


def test_the_results_of_an_earlier_release_show_their_crops(tmp_path, checked):
    results = read_results_as(DiffResults, TESTS / "explain/compare/stored")
    (tmp_path / "report.html").write_text(report.files(results)["report.html"], "utf-8")
    assert checked(tmp_path / "report.html").locator(".triptych").count() == 3


PIPELINES = """
import numpy as np
from PIL import Image

def original(image, kernel=Image.BILINEAR):
    resized = np.asarray(Image.fromarray(image).resize((32, 24), kernel))
    return (resized / np.float32(255)).transpose(2, 0, 1)

def port(image):
    return original(image)[::-1]

def as_in_training(image):
    return original(image)

def sharper(image):
    return original(image, Image.LANCZOS)
"""


def test_a_port_with_its_channels_swapped(project, photos, checked):
    project.write("p.py", PIPELINES)
    project("diff", "p.py:original", "p.py:port", "--image", "photos")
    page = checked(report_of(project))
    assert page.text_content("header.known h1").startswith("They differ in channels")
    assert {row[0] for row in rows(page.locator(".pictures"))} == photos.keys()
    page.select_option("select", label="photos/2.png")
    first, second, _ = map(pixels, page.locator(".panes img:visible").all())
    expected = np.asarray(Image.fromarray(photos["photos/2.png"]).resize((32, 24), Image.Resampling.BILINEAR))
    assert np.array_equal(first, expected)
    assert np.array_equal(second, expected[..., ::-1])
    assert not page.locator("#calls").count()


def test_a_port_with_another_resize_gets_the_call_to_use(project, photos, checked):
    project.write("web-demo.py", PIPELINES)
    # With three sides, the first one's name is in the headline, which must fit a phone.
    project(
        "diff",
        *(f"web-demo.py:{each}" for each in ("as_in_training", "sharper", "port")),
        "--image",
        "photos",
    )
    page = checked(report_of(project))
    calls = page.locator("#calls .command code").all_text_contents()
    assert "image.resize((width, height), Image.Resampling.BILINEAR)" in calls
    assert not [each for each in calls if "cv2" in each]
