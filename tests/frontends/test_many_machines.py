"""One run, split over pytest-xdist's socket gateways and over shards, gives what one process gives."""

import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

FAMILIES = "".join(f'[[family]]\naxis = "{n}..6 -> 1..5"\nother = "3->4"\n' for n in range(1, 5))


@contextmanager
def gateway(folder):
    """A server with a copy of the project, which only this machine can reach."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [sys.executable, "-u", "-m", "execnet.script.socketserver", address]
    with (
        open(folder.with_suffix(".log"), "w+") as log,
        subprocess.Popen(command, cwd=folder, stdout=log) as server,
    ):
        try:
            while "Entering Accept loop" not in folder.with_suffix(".log").read_text():
                with pytest.raises(subprocess.TimeoutExpired):
                    server.wait(0.05)
            yield f"socket={address}//chdir={folder}"
        finally:
            server.kill()


def essentials(results):
    failures = [(each["id"], each["finding"]) for each in results["failures"]]
    return results["summary"], results["profiles"], failures, results["stopped"]


@pytest.mark.parametrize("matrix", ["four.toml", pytest.param("full", marks=pytest.mark.full)])
def test_gateways_and_shards_agree_with_one_process(project, tmp_path, matrix):
    project.plant("y[0, 0, 0] ^= 1")
    project.write("four.toml", FAMILIES)
    backend = '[backends.mine]\nfunction = "my.py:resize"\nlike = "pillow.nearest"'
    project.write("resizecheck.toml", f'matrix = "{matrix}"\n{backend}')
    with ExitStack() as stack:
        copies = [shutil.copytree(project.path, tmp_path / name) for name in ("first", "second")]
        gateways = [f"--tx={stack.enter_context(gateway(copy))}" for copy in copies]
        outcome = project.python("-m", "pytest", "-v", "--dist=load", *gateways, "--resizecheck-out=gateways")
    assert outcome.returncode == 1, outcome.stdout + outcome.stderr
    assert "[gw0]" in outcome.stdout
    assert "[gw1]" in outcome.stdout
    assert not [path for copy in copies for path in copy.rglob("results.json")]

    for number in (1, 2):
        project.start("run", "--shard", f"{number}/2", "--out", f"shard-{number}").communicate()
    project("merge", "shard-1", "shard-2", "--out", "merged", status=1)
    project("run", "-j", "1", status=1)
    whole = essentials(project.results())
    assert essentials(project.results("gateways")) == whole
    assert essentials(project.results("merged")) == whole
