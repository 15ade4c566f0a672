"""The page of a run, in a real browser, and the commands and scripts that it leads to."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from shlex import quote
from urllib.parse import unquote

import pytest
from msgspec.structs import replace
from resizecheck.conformance.results.files import read_results
from resizecheck.frontends import saving
from resizecheck.reports.run import report

OUT, PAGE = "resizecheck-out", "resizecheck-out/report.html"
MARKUP = "<img src=x onerror=document.title='injected'></pre><script>document.title='injected'</script>"
# A shell and a browser would each make something of this.
FILE = "it's <i>$HOME.py"
SHARPER = f"""
import resizecheck
SPEC = resizecheck.Spec(kernel="cubic", cubic_a=-0.75, antialias=True, edge="renormalize")

def resize(x, size):
    if size[1] == 1:
        raise ValueError({MARKUP!r})
    return resizecheck.resize(x, size, spec=SPEC)
"""
SMALL = '[[family]]\nname = "few"\naxis = "5..8 -> 1..9"\nother = "3->4"'
# OpenCV's area has one defect at 6->34, and another with five channels.
SURVEY = """
family = [
    { name = "grey", axis = "6->34", other = "3->2", channels = 1 },
    { name = "five", axis = "9->4", other = "3->2", channels = 5 },
]
"""
PIPELINE = """
import numpy as np
from PIL import Image

def original(image):
    return np.asarray(Image.fromarray(image).resize((24, 24), Image.BILINEAR))

def port(image):
    return original(image)[..., ::-1]
"""


def shell(command, folder, status):
    """Run a line as a user would who pasted it."""
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    outcome = subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, text=True)
    assert outcome.returncode == status, outcome.stdout + outcome.stderr
    return outcome.stdout + outcome.stderr


def copied(page, box):
    """Press a command's Copy button by keyboard, and return what is then pasted."""
    box.get_by_role("button").press("Enter")
    page.evaluate("document.body.appendChild(document.createElement('textarea')).focus()")
    page.keyboard.press("ControlOrMeta+V")
    return page.locator("textarea").last.input_value()


def visible(page, selector):
    return [" ".join(text.split()) for text in page.locator(f"{selector}:visible").all_text_contents()]


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    """A project in which a run failed, renamed since."""
    folder = tmp_path_factory.mktemp("failed") / "before"
    folder.mkdir()
    (folder / FILE).write_text(SHARPER)
    (folder / "few.toml").write_text(SMALL)
    shell(f"resizecheck run {quote(FILE)}:resize --like pillow.bicubic --matrix few.toml -j 1", folder, 1)
    return folder.rename(folder.with_name("after"))


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    (folder / "few.toml").write_text(SURVEY)
    names = "opencv.area opencv.linear opencv.nearest-exact pillow.nearest pillow.bilinear"
    (folder / "printed.txt").write_text(shell(f"resizecheck run {names} --matrix few.toml -j 1", folder, 0))
    return folder


def test_a_failing_run_can_be_read_anywhere_and_keeps_text_as_text(checked, failed):
    page = checked(failed / PAGE)
    assert page.title() == "resizecheck: FAIL"
    assert f"{FILE}:resize as pillow.bicubic" in page.locator("h1").text_content()
    assert MARKUP in page.locator("#causes").text_content()
    assert page.locator("main i, img[src=x]").count() == 0
    assert page.locator(".triptych img").count() == 3


def test_the_measured_kernel_is_drawn_over_the_expected_one(visit, failed):
    chart = visit(failed / PAGE).locator(".kernel svg")
    assert "expected: pillow.bicubic" in chart.text_content()
    assert f"measured: {FILE}:resize" in chart.text_content()
    [kernel] = [cause.kernel for cause in read_results(failed / OUT).causes if cause.kernel]
    # The cubic's lowest value is 4a/27.
    assert min(kernel.expected) == pytest.approx(-0.5 * 4 / 27, abs=0.01)
    assert min(kernel.measured) == pytest.approx(-0.75 * 4 / 27, abs=0.01)


def test_a_copied_command_fails_on_its_case_and_leaves_the_page(visit, failed):
    page, before = visit(failed / PAGE), (failed / PAGE).read_bytes()
    command = copied(page, page.locator("article:has-text('ValueError') .command").first)
    assert "FAIL: 0 passed, 1 failed" in shell(command, failed, 1)
    assert (failed / PAGE).read_bytes() == before


def test_a_script_is_linked_and_works_wherever_it_or_the_project_has_gone(visit, failed, tmp_path):
    page = visit(failed / PAGE)
    card = page.locator("article:has(.kernel)")
    assert "AssertionError" in shell(copied(page, card.locator(".command").last), failed, 1)

    # As when CI's results are downloaded, and the project is checked out somewhere else.
    script = tmp_path / "downloads/script.py"
    script.parent.mkdir()
    shutil.copy(failed / OUT / unquote(card.locator("a[href^=repro]").get_attribute("href")), script)
    assert str(failed.parent) not in script.read_text()
    assert "Run this in the project's folder" in shell("python script.py", script.parent, 2)
    (tmp_path / "clone").mkdir()
    (tmp_path / "clone" / FILE).write_text(SHARPER.replace("-0.75", "-0.5").replace("== 1", "== 0"))
    assert shell("python ../downloads/script.py", tmp_path / "clone", 0) == "ok\n"


def test_a_case_alone_is_answered_with_the_whole_command(failed, tmp_path):
    results = read_results(failed / OUT)
    case = results.failures[-1].id
    command = shell(f"resizecheck run --case {case}", failed, 2).splitlines()[-1]
    assert read_results(failed / OUT) == results
    shell(command, failed, 1)
    assert [each.id for each in read_results(failed / OUT / "rerun").failures] == [case]
    assert "does not say what to run" in shell(f"resizecheck run --case {case}", tmp_path, 2)


def test_a_pasted_case_id_shows_its_case(visit, failed):
    page, failures = visit(failed / PAGE), read_results(failed / OUT).failures
    ids = [each.id for each in failures if each.finding.kind != "exception"]
    assert ids[-1] not in page.locator("main").text_content()
    for text in (ids[0], f"--case {ids[-1]}"):
        page.fill("#search", text)
        assert visible(page, ".cases code") == [text.split()[-1]]


def test_a_filter_that_matches_nothing_says_so(visit, failed):
    page = visit(failed / PAGE)
    page.fill("#search", "no such thing")
    assert visible(page, "h2") == []
    page.get_by_role("status").get_by_role("button", name="Clear the filter").press("Enter")
    assert (page.locator("#no-match").is_visible(), page.locator("#causes").is_visible()) == (False, True)
    page.uncheck("[value=failed]")
    assert not page.locator("#causes").is_visible()


def test_its_size_does_not_grow_with_the_cases(failed):
    results = read_results(failed / OUT)
    cause = replace(results.causes[0], kernel=None, picture=None)
    causes = [replace(cause, name=str(number), count=100) for number in range(1000)]
    failures = [replace(results.failures[0], cause=str(number % 1000)) for number in range(100_000)]
    summary = replace(results.summary, failed=len(failures))
    results = replace(results, causes=causes, failures=failures, summary=summary)
    assert len(report.page(results, report.Extras()).encode()) < 3_000_000


def test_several_libraries_show_their_meanings_calls_and_releases(checked, survey):
    page, results = checked(survey / PAGE), read_results(survey / OUT)
    assert "2 libraries: 5 profiles, 4 meanings, 2 known defects" in page.locator("h1").text_content()
    assert visible(page, "#backends td.words") == [each.version for each in results.backends]
    nearest = ".meaning:has-text('pillow.nearest')"
    assert visible(page, f"{nearest} li b") == ["opencv.nearest-exact", "pillow.nearest"]
    assert "interpolation=cv2.INTER_NEAREST_EXACT" in visible(page, f"{nearest} li code")[0]
    assert visible(page, "#known article dt") == ["Releases", "Profiles"] * 2
    assert page.locator(".heat td[title]").count() == 4 * 4


def test_the_terminal_has_a_line_for_each_library(survey):
    heading, *lines = (survey / "printed.txt").read_text().splitlines()
    assert heading.split()[:2] == ["Backend", "Release"]
    assert [line.split()[:2] for line in lines[:3]] == [["PASS", "opencv"], ["PASS", "pillow"], []]
    assert "opencv.area" not in "".join(lines)
    assert "PASS opencv.area: " in report.text(read_results(survey / OUT))


def test_a_profile_leads_to_its_own_defects_and_the_filter_holds(visit, survey):
    page, defects = visit(survey / PAGE), ["area-enlarging-wrong-pixel", "area-five-channels"]
    page.fill("#search", "opencv.linear")
    assert visible(page, "#known .known h4") == []
    page.fill("#search", "opencv.area")
    assert sorted(visible(page, "#known .known h4")) == defects
    assert all("opencv.area" in text for text in visible(page, "#known article .facts"))

    for name in defects:
        page.locator(".profiles .known").get_by_role("link", name=name).press("Enter")
        page.wait_for_url(f"**#known-opencv-{name}")
        assert visible(page, ":target h4") == [name]
        heading, bar = (page.locator(each).bounding_box() for each in (":target h4", ".filters"))
        assert heading["y"] >= bar["y"] + bar["height"]
        page.go_back()
    page.goto("about:blank")
    page.go_back()
    assert page.input_value("#search") == "opencv.area"
    assert visible(page, ".profiles b") == ["opencv.area"]


def test_a_pipeline_shows_its_stages_and_the_way_to_its_pictures(checked, tmp_path):
    (tmp_path / "my.py").write_text(PIPELINE)
    shell("resizecheck run my.py:port --like my.py:original -j 1", tmp_path, 1)
    page = checked(tmp_path / PAGE)
    assert " ".join(visible(page, ".stages li b")) == "size resize crop pad channels normalize layout"
    assert visible(page, ".stages li:has(.tag)") == ["channels differs RGB"]
    page.get_by_role("link", name="channels differs").click()
    assert "BGR" in page.locator(":target h3").text_content()
    assert "BGR" in shell(copied(page, page.locator(".stages .command")), tmp_path, 0)


def test_the_results_of_an_earlier_release_still_render(checked, tmp_path):
    results = read_results(Path(__file__).parents[1] / "conformance/results/stored")
    saving.save(results, tmp_path)
    page = checked(tmp_path / "report.html")
    assert visible(page, "#causes h3") == [cause.headline for cause in results.causes] != []
