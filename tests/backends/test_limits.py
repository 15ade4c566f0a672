"""Limits come from the cgroup, and the memory is shared among the workers that run."""

import os

import pytest
from resizecheck.backends import limits
from resizecheck.backends.transport import memory

MIB = 1 << 20
NO_LIMIT = "9223372036854771712"
LAYOUTS = {
    "v2, in a container": ("0::/", {"memory.max": 64 * MIB, "cpu.max": "250000 100000"}),
    "v2, limited further up": (
        "0::/pods/pod/box",
        {
            "pods/pod/box/memory.max": "max",
            "pods/pod/box/cpu.max": "max 100000",
            "pods/pod/memory.max": 64 * MIB,
            "pods/pod/cpu.max": "300000 100000",
            "pods/memory.max": 128 * MIB,
            "pods/other/memory.max": MIB,
        },
    ),
    "v1, nested": (
        "4:memory:/pod/box\n2:cpu,cpuacct:/pod/box\n1:cpuset:/other\n0::/",
        {
            "memory/pod/box/memory.limit_in_bytes": NO_LIMIT,
            "memory/pod/memory.limit_in_bytes": 64 * MIB,
            "cpu,cpuacct/pod/box/cpu.cfs_quota_us": 150000,
            "cpu,cpuacct/pod/box/cpu.cfs_period_us": 50000,
            "cpu,cpuacct/pod/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/pod/cpu.cfs_period_us": 100000,
        },
    ),
    "v1, mounted at the top": (
        "4:memory:/docker/abc\n2:cpuacct,cpu:/docker/abc",
        {
            "memory/memory.limit_in_bytes": 64 * MIB,
            "cpu/cpu.cfs_quota_us": 300000,
            "cpu/cpu.cfs_period_us": 100000,
        },
    ),
}


@pytest.fixture(autouse=True)
def on_a_large_machine(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)


@pytest.mark.parametrize(("membership", "files"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_tightest_cgroup_counts(tmp_path, membership, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()} | {"proc/self/cgroup": membership}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (limits.memory_bytes(tmp_path), limits.processor_count(tmp_path)) == (64 * MIB, 3)


def test_without_cgroups_the_machine_counts(tmp_path):
    assert limits.memory_bytes(tmp_path) == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert limits.processor_count(tmp_path) == 64


@pytest.mark.parametrize(
    ("workers", "stopped"),
    [([90], []), ([110], [110]), ([80, 5, 5], []), ([95, 5, 5], [95]), ([30] * 4, [30] * 4)],
)
def test_a_worker_may_use_what_the_others_leave(monkeypatch, workers, stopped):
    monkeypatch.setattr(memory, "budget_bytes", lambda: 100)
    assert [used for used in workers if memory.is_over_its_share(used, workers)] == stopped
