"""The pages of `bench` and `history`, in a real browser. The runs are real, and their times are then set."""

import json
import re
from pathlib import Path

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace
from resizecheck.conformance.results.files import read_results_as
from resizecheck.reports.bench import check_text, report
from resizecheck.timing import verdicts
from resizecheck.timing.estimates import PairedRound
from resizecheck.timing.records import NAMED, BenchResults, Change, Interval, SpeedCheck

HOSTILE = "_<i>$x^$"
(STORED,) = (Path(__file__).parents[1] / "conformance/results/stored/history").glob("*.json")
# A chart's dots are its only filled paths with a place of their own.
DOTS = """svg => [...svg.querySelectorAll("path")].map(each => each.getBoundingClientRect())
    .filter(box => box.width > 3 && Math.abs(box.width - box.height) < 1)
    .map(box => [box.x + box.width / 2, box.y + box.height / 2, box.width])"""


@pytest.fixture
def shown(tmp_path, checked):
    def show(results):
        (tmp_path / "report.html").write_text(report.files(results)["report.html"], "utf-8")
        return checked(tmp_path / "report.html")

    return show


def rows(table):
    return [row.locator("th, td").all_text_contents() for row in table.locator("tr[data-filter]").all()]


def middle(chart, text):
    box = chart.get_by_text(text, exact=True).first.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def with_times(results, microseconds, **changes):
    """Give each named profile a time for each job. The reference takes 1 µs."""
    jobs = list(dict.fromkeys(each.case.size for each in results.timing.measurements))

    def timed(each):
        value = microseconds[each.profile][jobs.index(each.case.size)] if each.role == NAMED else 1
        seconds, ratio = (Interval(*np.multiply([1, 0.98, 1.02], n).tolist()) for n in (value / 1e6, value))
        return replace(each, seconds=seconds, ratio=ratio, **changes)

    measurements = list(map(timed, results.timing.measurements))
    return replace(results, timing=replace(results.timing, measurements=measurements, rounds=5))


def test_profiles_that_take_different_layouts_are_compared(project, shown):
    options = "--case", "icon", "--budget", "0.01", "--no-history"
    project("bench", "pillow.bilinear", "zimg.bilinear", *options)
    results = read_results_as(BenchResults, project.path / "resizecheck-out")
    page = shown(with_times(results, {"pillow.bilinear": (90,), "zimg.bilinear": (30,)}))
    [(job, *standing)] = rows(page.locator("#fastest"))
    assert "uint8 CHW or HWC" in job
    assert standing == ["zimg.bilinear in CHW", "30.0 µs", "pillow.bilinear in HWC 3.00x"]
    assert "Converting between layouts was not timed" in page.text_content("header")


def test_three_libraries(project, shown):
    family = 'name = "two"\nresize = ["6x5 -> 3x4", "8x8 -> 5x5"]\nlayout = "HWC"'
    project.write("two.toml", f"[[family]]\n{family}\n")
    project.plant(when="False", name=f"{HOSTILE}.py")
    own = f"{HOSTILE}.py:resize"
    options = "--like", "pillow.nearest", "--matrix", "two.toml", "--dtype", "uint8", "--budget", "0.01"
    project("bench", "pillow.bilinear", "opencv.linear", own, *options)
    results = read_results_as(BenchResults, project.path / "resizecheck-out")

    times = {"pillow.bilinear": (103, 400), "opencv.linear": (65, 50), own: (260, 200)}
    page = shown(with_times(results, times))
    assert page.inner_text("h1").split("\n") == [
        "opencv.linear is fastest",
        "in 2 of 2 comparisons, where it is 2.52x as fast as the next on average",
    ]
    assert [row[1:] for row in rows(page.locator("#fastest"))] == [
        ["opencv.linear", "65.0 µs", f"pillow.bilinear 1.58x, {own} 4.00x"],
        ["opencv.linear", "50.0 µs", f"{own} 4.00x, pillow.bilinear 8.00x"],
    ]
    assert "is resizecheck's own resize" in page.text_content("#times")
    chart = page.locator("#time-and-error svg").first
    assert {"in µs", "in levels of 255"} <= set(chart.locator("text").all_text_contents())
    zero, hundred = middle(chart, "0")[0], middle(chart, "100")[0]
    names = ["opencv.linear, 65.0 µs", "pillow.bilinear, 103 µs", f"{own}, 260 µs"]
    for name, time, (x, y, _) in zip(names, (65, 103, 260), chart.evaluate(DOTS)[:3], strict=True):
        assert 100 * (x - zero) / (hundred - zero) == pytest.approx(time, abs=2)
        assert 0 < y - middle(chart, name)[1] < 17

    times = {"pillow.bilinear": (100, 100), "opencv.linear": (101, 99), own: (260, 200)}
    not_a_number = np.finfo(float).max.item()
    assert "Too close to call" in report.files(with_times(results, times, error=not_a_number))["report.html"]


def compared(changes, spread, seed=0, rounds=6):
    """Return a bench whose cases changed by so much, in rounds that differ by `spread`."""
    stored = msgspec.json.decode(STORED.read_bytes(), type=BenchResults)
    generator, name = np.random.default_rng(seed), "pillow.box"
    noise = generator.normal(0, 1, rounds)
    noise = spread * (noise - noise.mean()) / noise.std()
    logs = np.add.outer(np.log1p(changes), noise).tolist()
    cases = [[PairedRound(n, each, each, 0.01, 100) for n, each in enumerate(row)] for row in logs]
    (decided,) = verdicts.decide([cases], 0.05)
    ids = [f"case-{n}" for n in range(len(cases))]
    found = [
        Change(name, name, id, each.ratio, each.verdict, "median", each.ratio.value / 1e3, 1e-3, each.grounds)
        for id, each in zip(["", *ids], [decided.whole, *decided.cases], strict=True)
    ]
    check = SpeedCheck(verdict=verdicts.overall([decided]), threshold=0.05, strict=False, changes=found)
    measurements = [replace(stored.timing.measurements[-1], id=each) for each in ids]
    return replace(stored, timing=replace(stored.timing, measurements=measurements, speed_check=check))


def test_a_slower_run_counts_its_cases_by_their_speed(shown):
    results = compared([0.3, 0.2, 0, 0], spread=0.005)
    page = shown(results)
    assert page.inner_text("header.failed h1").split("\n") == [
        "SLOWER",
        "+11.8% over all cases together; the threshold is 5%",
    ]
    assert page.inner_text(".counts").split() == ["2", "slower", "2", "same"]
    assert [row[1] for row in rows(page.locator("#changes"))] == ["slower"] * 3 + ["same"] * 2
    assert "0 failed" not in page.text_content("header") + report.text(results)
    assert "With a threshold of 5%" in page.text_content("#rule")


def test_a_slower_headline_agrees_with_the_threshold():
    one_case = check_text.headline(compared([0.2, 0, 0, 0, 0], spread=0.002).timing.speed_check)
    assert one_case == "+20.0% on one case; the threshold is 5%"
    all_a_little = check_text.headline(compared([0.04] * 4, spread=0.002).timing.speed_check)
    assert all_a_little.startswith("+4.0% over all cases together")
    assert all_a_little.endswith("the threshold is 5%, and a sure change of over 2.5% counts")


def test_an_inconclusive_run_shows_the_range_that_left_it_open(shown):
    results = compared([0.04], spread=0.03)
    assert results.timing.speed_check.changes[0].ratio.low > 1, "its 95 % interval alone would mislead"
    page = shown(results)
    assert page.text_content("header.inconclusive h1").startswith("INCONCLUSIVE +4.0%")
    ((_, verdict, _, _, _, could_be, why, _),) = rows(page.locator("#changes"))
    assert (verdict, why) == ("inconclusive", "Over 2.5%, but not certainly slower.")
    assert re.fullmatch(r"-[\d.]+% to \+[\d.]+%", could_be)


def test_a_verdict_that_no_single_case_shares_says_so():
    text = report.text(compared([0.01] * 3, spread=0.03))
    assert "INCONCLUSIVE: inconclusive together; one by one, 3 same" in text
    assert "No case is inconclusive by itself" in text


def test_each_verdict_follows_from_its_range_by_the_stated_rule():
    generator, seen = np.random.default_rng(1), set()
    for seed in range(60):
        changes = generator.normal(generator.normal(0, 0.04), 0.04, generator.integers(1, 4))
        results = compared(changes, generator.uniform(0.002, 0.06), seed, generator.integers(3, 9))
        for change in results.timing.speed_check.changes:
            span, limits, basis = change.grounds.range, change.grounds.limits, change.grounds.basis
            seen.add(basis)
            assert check_text.why(change)
            if basis not in ("proven", "unproven", "ruled-out", "open"):
                continue
            is_slower = span.value > 1
            size, least, most = (
                (span.value, span.low, span.high)
                if is_slower
                else (1 / span.value, 1 / span.high, 1 / span.low)
            )
            expected = "inconclusive"
            if size > limits.estimated and least > limits.proven:
                expected = "slower" if is_slower else "faster"
            elif size <= limits.estimated and most < limits.most:
                expected = "same"
            assert change.verdict == expected
    assert seen >= {"proven", "unproven", "ruled-out", "open", "shared"}


def test_a_bench_of_an_earlier_release(shown):
    page = shown(msgspec.json.decode(STORED.read_bytes(), type=BenchResults))
    assert page.text_content("h1") == "pillow.box was timed on 1 job"
    assert "304 µs" in page.inner_text("#times")


def test_a_history(project, checked):
    commits = [f"release-1.{day}" for day in range(6)] + ["0123456789ab+", HOSTILE]
    series = {"a-steady": [1] * 8, "b-stepped": [1] * 4 + [1.2] * 4, "c-newest": [1] * 7 + [1.5]}
    series |= {f"new-{n}": [None] * 7 + [1] for n in range(30)}
    for day, commit in enumerate(commits):
        results = json.loads(STORED.read_text())
        timing = results["timing"]
        timing |= {"time": f"2020-01-0{day + 1}T00:00:00+00:00", "commit": commit}
        timing["measurements"] = [
            timing["measurements"][-1] | {"id": name, "ratio": {"value": levels[day]}}
            for name, levels in series.items()
            if levels[day]
        ]
        project.write(f"resizecheck-history/{day}.json", json.dumps(results))
    project("history")
    page = checked(project.path / "resizecheck-out/history.html")
    assert page.text_content("h1").startswith("The newest run is out of line")
    order = ["c-newest", "b-stepped", "a-steady"]
    assert page.locator("#trends figcaption .muted").all_text_contents() == order
    assert page.locator("#cases [data-label=Case]").all_text_contents()[:3] == order
    assert page.locator("#cases tr[data-filter]").count() == len(series)
    newest, stepped, _ = page.locator("#trends svg").all()
    assert {*commits[:6], "01234567+", HOSTILE} <= set(newest.locator("text").all_text_contents())
    *runs, ring, _ = newest.evaluate(DOTS)  # the last is in the key
    assert len(runs) == 8
    assert ring[:2] == pytest.approx(runs[-1][:2], abs=1)
    assert ring[2] > 2 * runs[-1][2]
    assert "+50.0%: out of line" in newest.text_content()
    assert "out of line" not in stepped.text_content()
    page.fill("#search", "b-stepped")
    assert "+20.0% since release-1.4" in page.locator("#trends figure:visible").inner_text()
