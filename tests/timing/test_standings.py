"""Who is called fastest, among set times."""

from pathlib import Path

import msgspec
from msgspec.structs import replace
from resizecheck.timing.records import BenchResults, Interval
from resizecheck.timing.standings import standings

(STORED,) = (Path(__file__).parents[1] / "conformance/results/stored/history").glob("*.json")


def standings_of(times, wrong=(), layouts=None):
    """`times` are of one job. Profiles with the same name after the dot have the same Spec."""
    results = msgspec.json.decode(STORED.read_bytes(), type=BenchResults)
    reference, measured = results.timing.measurements
    specs = [name.partition(".")[2] for name in times]
    measurements = [replace(reference, seconds=Interval(1e-9))]
    for (name, time), spec in zip(times.items(), specs, strict=True):
        seconds, rank = Interval(time, 0.9 * time, 1.1 * time), None if name in wrong else 1
        place = {"profile": name, "meaning": spec, "group": specs.index(spec)}
        for layout in layouts[name] if layouts else [measured.case.layout]:
            place |= {"case": replace(measured.case, layout=layout), "id": layout}
            measurements.append(replace(measured, **place, seconds=seconds, ratio=seconds, rank=rank))
    profiles = [replace(results.profiles[0], name=name, backend=name[0]) for name in times]
    timing = replace(results.timing, measurements=measurements)
    return standings(replace(results, profiles=profiles, timing=timing))


def test_libraries_meet_only_where_they_share_a_spec():
    found = standings_of({"a.nearest": 1, "a.cubic": 8, "b.cubic": 4, "b.lanczos": 9})
    assert [(each.name, each.wins, each.lead) for each in found.scores] == [("b", 1, 2), ("a", 0, None)]
    assert [each.profile for each in found.without_rival] == ["a.nearest", "b.lanczos"]
    assert not found.mixes_specs


def test_neither_a_wrong_result_nor_the_reference_wins():
    found = standings_of({"a.cubic": 1, "b.cubic": 4, "c.cubic": 8}, wrong=["a.cubic"])
    assert [each.name for each in found.leaders] == ["b.cubic"]


def test_nobody_wins_where_the_intervals_overlap():
    found = standings_of({"a.cubic": 4, "b.cubic": 4.5})
    assert (found.leaders, found.close) == ([], 1)


def test_layouts_are_mixed_unless_a_profile_was_timed_in_several():
    times = {"a.cubic": 4, "b.cubic": 8}
    found = standings_of(times, layouts={"a.cubic": ["HWC"], "b.cubic": ["CHW"]})
    assert (len(found.contests), found.mixes_layouts) == (1, True)
    found = standings_of(times, layouts={"a.cubic": ["HWC", "CHW"], "b.cubic": ["CHW"]})
    assert [[each.case.layout for each in contest.entries] for contest in found.contests] == [["CHW", "CHW"]]
    assert [each.case.layout for each in found.without_rival] == ["HWC"]
