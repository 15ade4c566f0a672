"""The report, in a real browser."""

import json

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
    assert page.locator(".cell:visible").count() == 3
    page.fill("#search", "OpenCV")
    assert page.locator(".cell:visible b").all_text_contents() == ["linear"]
    page.fill("#search", "")
    page.uncheck("[value=failed]")
    assert not page.locator("#causes").is_visible()


def test_a_diff(visit, project):
    project("diff", "pillow.bilinear", "opencv.linear", "opencv.linear-exact")
    page = visit(project.path / "resizecheck-out/report.html", 360)
    assert page.locator(".figures tr[data-filter]:visible").count() == 3
    page.uncheck("[value=convention]")
    assert page.locator(".figures .tag:visible").all_text_contents() == ["rounding"]


def test_a_diff_that_compared_nothing(visit, project):
    project.plant(f"raise ValueError({HOSTILE!r})", when="True")
    project("diff", "pillow.bilinear", "my.py:resize", status=2)
    page = visit(project.path / "resizecheck-out/report.html", 360)
    assert page.title() == "resizecheck: diff"
    assert page.locator("header.failed h1").text_content().startswith("Incomplete")
    assert HOSTILE in page.locator("header").text_content()


def test_its_size_does_not_grow_with_the_cases(failed_run):
    results = read_results(failed_run)
    causes = [replace(results.causes[0], name=str(number)) for number in range(1000)]
    failures = [replace(results.failures[0], cause=str(number % 1000)) for number in range(100_000)]
    results = replace(results, causes=causes, failures=failures)
    assert len(report.page(results, {}).encode()) < 5_000_000


def test_a_bench_and_its_history(visit, project):
    project.plant(when="False")
    project.plant(when="False", name="old.py")
    arguments = (
        "--like",
        "pillow.nearest",
        "--matrix",
        "tiny.toml",
        "--case",
        "tiny/uint8-HWC-4x3-to-3x4-c3-noise",
    )
    bench = ("bench", "my.py:resize", "--baseline", "old.py:resize", *arguments)
    bench += ("--dtype", "uint8", "--budget", "0.1", "--threshold", "300%")
    project(*bench)
    (entry,) = project.path.glob("resizecheck-history/*.json")
    earlier = json.loads(entry.read_text())
    for day in range(1, 10):
        earlier["timing"] |= {"time": f"2020-01-0{day}T00:00:00+00:00", "commit": f"{day}{HOSTILE}"}
        for each in earlier["timing"]["measurements"]:
            each["ratio"]["value"] = 1.0 if day < 6 else 1.5
        entry.with_name(f"2020010{day}.json").write_text(json.dumps(earlier))
    entry.unlink()
    assert "my.py:resize got slower (+50.0%) at commit 6<img" in project("history")
    page = visit(project.path / "resizecheck-out/history.html", 360)
    assert page.title() == "resizecheck: history"
    assert page.locator("#trends .step").count() == 1
    assert page.locator("#trends circle").count() == 9

    project(*bench)
    page = visit(project.path / "resizecheck-out/report.html", 360)
    assert page.title() == "resizecheck: INCONCLUSIVE"
    assert page.locator(".times .bar i").count() == page.locator("#speed-and-error circle").count() == 3
    assert page.locator("#trends circle").count() == 10
