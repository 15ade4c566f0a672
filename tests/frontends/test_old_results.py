"""No earlier result stands in for a command that failed, and a verdict does not depend on who reads it."""

import subprocess

import pytest


def read(project, name, folder="resizecheck-out"):
    return (project.path / folder / name).read_text()


@pytest.mark.parametrize("spoil", ["import nope", None], ids=["load-error", "missing-file"])
def test_an_error_replaces_a_pass_and_the_pass_is_kept_aside(project, spoil):
    project.plant()
    project.gate()
    passed = read(project, "results.json")
    project.write("my.py", spoil) if spoil else (project.path / "my.py").unlink()
    for _ in range(2):
        project.gate(status=2)
    assert read(project, "summary.md").startswith("## resizecheck: ERROR")
    assert 'errors="1"' in read(project, "junit.xml")
    assert read(project, ".previous/results.json.old") == passed


def test_scripts_and_junit_of_an_earlier_command_go(project):
    project.plant("y[0, 0, 0] ^= 1")
    project.gate(status=1)
    project.write("resizecheck-out/repro/mine.py", "mine")
    project("diff", "pillow.nearest", "pillow.box", "--size", "8x8")
    assert [each.name for each in (project.path / "resizecheck-out/repro").iterdir()] == ["mine.py"]
    assert not (project.path / "resizecheck-out/junit.xml").exists()


def shard(project, number, status=0):
    project(
        "run",
        "my.py:resize",
        "--like",
        "pillow.nearest",
        "--matrix",
        "two.toml",
        "--shard",
        f"{number}/2",
        "--out",
        f"p{number}",
        status=status,
    )


@pytest.fixture
def shards(project):
    project.write("two.toml", '[[family]]\naxis = "2->3"\n[[family]]\naxis = "3->2"')
    project.plant(name="impl.py")
    project.write("my.py", "from impl import resize")
    shard(project, 1)
    shard(project, 2)
    assert "2 passed" in project("merge", "p1", "p2")
    return project


def test_a_shard_that_ended_in_an_error_does_not_merge(shards):
    shards.write("impl.py", "import nope")
    shard(shards, 2, status=2)
    assert "p2 ended in an error" in shards("merge", "p1", "p2", status=2)
    assert "ERROR" in read(shards, "summary.md")


def test_shards_of_different_code_do_not_merge(shards):
    shards.plant("y = y + 0", name="impl.py")
    shard(shards, 2)
    assert "impl.py differs" in shards("merge", "p1", "p2", status=2)


def test_shards_can_be_merged_into_one_of_their_folders(shards):
    assert "2 passed" in shards("merge", "p1", "p2", "--out", "p1")


@pytest.mark.parametrize(("fault", "status"), [("pass", 0), ("y = y ^ 1", 1)])
def test_a_closed_pipe_changes_neither_the_status_nor_the_files(project, fault, status):
    project.plant(fault)
    command = [*project.command, "run", "my.py:resize", "--like", "pillow.nearest", "--matrix", "tiny.toml"]
    run = subprocess.Popen(command, cwd=project.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    run.stdout.close()
    assert (run.stderr.read(), run.wait()) == (b"", status)
    run.stderr.close()
    assert project.results()["summary"]["failed"] == status


def test_a_name_that_is_not_utf8_is_saved(project):
    project.plant("y = y ^ 1", name="caf\udce9.py")
    project("run", "caf\udce9.py:resize", "--like", "pillow.nearest", "--matrix", "tiny.toml", status=1)
    assert project.results()["summary"]["failed"] == 1
