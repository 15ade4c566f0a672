"""Times the gate and the command's start against their plain counterparts, as whole processes, in turns."""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

HERE = Path(__file__).parent
COMMAND = str(Path(sys.executable).with_name("resizecheck"))
# With no plugin loaded, pytest is as quick as it can be.
PYTEST = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "-p", "no:cacheprovider"]
NUMPY = [sys.executable, "-c", "import numpy"]


def contests(out):
    run = [COMMAND, "run", "--out", out, "--matrix"]
    return {
        "help": (9, [COMMAND, "--help"], NUMPY),
        "import": (9, [sys.executable, "-c", "from resizecheck import resize"], NUMPY),
        "size-pairs": (
            3,
            [*run, "size-pairs", "opencv_linear.py:resize", "--like", "opencv.linear"],
            [*PYTEST, "plain_size_pairs.py"],
        ),
        "uint8-antialias": (
            1,
            [*run, "torch-uint8-antialias", "torch"],
            [*PYTEST, "plain_uint8_antialias.py"],
        ),
    }


def seconds(command):
    start = time.perf_counter()
    # The plain suites may fail a case; they have done their work all the same.
    status = subprocess.run(command, cwd=HERE, stdout=subprocess.DEVNULL).returncode
    if status not in ((0, 1) if "pytest" in command else (0,)):
        sys.exit(f"{' '.join(command)} exited with status {status}")
    return time.perf_counter() - start


def peak_memory(command):
    """In MB: the largest judging process, the largest worker, and all at once."""
    run, peaks = (
        psutil.Popen(command, cwd=HERE, stdout=subprocess.DEVNULL),
        {"judge": 0, "worker": 0, "all": 0},
    )
    while run.poll() is None:
        with suppress(psutil.Error):
            sizes = {each: each.memory_full_info() for each in (run, *run.children(recursive=True))}
            peaks["all"] = max(peaks["all"], sum(size.pss for size in sizes.values()))
            for process, size in sizes.items():
                role = "worker" if "worker/start.py" in " ".join(process.cmdline()) else "judge"
                peaks[role] = max(peaks[role], size.rss)
        time.sleep(0.2)
    return {role: round(size / 1e6) for role, size in peaks.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(contests(''))}; by default all")
    parser.add_argument("--memory", action="store_true", help="our peak memory, in place of the times")
    names, memory = (arguments := parser.parse_args()).names, arguments.memory
    with tempfile.TemporaryDirectory() as out:
        for name, (rounds, *sides) in contests(out).items():
            if name in names and memory:
                print(name, peak_memory(sides[0]))
            elif name in names or not names:
                ours, plain = map(
                    median, zip(*([seconds(side) for side in sides] for _ in range(rounds)), strict=True)
                )
                print(
                    f"{name:16} ours {ours:7.3f} s   plain {plain:7.3f} s   plain/ours {plain / ours:5.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
