"""The report, in a real browser."""

import pytest
from msgspec.structs import replace
from resizecheck.conformance.results.files import read_results
from resizecheck.reports.run import report

HOSTILE = "<img src=x onerror=document.title='injected'></pre><script>document.title='injected'</script>"


@pytest.fixture
def failed_run(project):
    project.plant(f"print({HOSTILE!r}); y[-1] ^= 1", when="size[1] >= 3")
    project(
        "run",
        "my.py:resize",
        "pillow.box",
        "opencv.linear",
        "--like",
        "pillow.nearest",
        "--matrix",
        "tiny.toml",
        status=1,
    )
    return project.path / "resizecheck-out"


def test_a_failing_run(checked, failed_run):
    page = checked(failed_run / "report.html")
    assert page.title() == "resizecheck: FAIL"
    assert HOSTILE in page.locator("#causes").text_content()
    assert (
        page.locator(".triptych img").evaluate_all("all => all.map(i => getComputedStyle(i).imageRendering)")
        == ["pixelated"] * 3
    )
    assert page.locator(".heat td[title]").count() == 9
    assert page.locator(".profiles li:visible").count() == 3
    page.fill("#search", "OpenCV")
    assert page.locator(".profiles li:visible b").all_text_contents() == ["opencv.linear"]
    page.fill("#search", "")
    page.uncheck("[value=failed]")
    assert not page.locator("#causes").is_visible()


def test_its_size_does_not_grow_with_the_cases(failed_run):
    results = read_results(failed_run)
    causes = [replace(results.causes[0], name=str(number)) for number in range(1000)]
    failures = [replace(results.failures[0], cause=str(number % 1000)) for number in range(100_000)]
    results = replace(results, causes=causes, failures=failures)
    assert len(report.page(results, report.Extras()).encode()) < 5_000_000
