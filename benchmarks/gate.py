"""Times the commands as whole processes, in turns with their plain counterparts where they have any."""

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


def commands(out):
    """Commands that have no plain counterpart. Each is run once."""
    wrapper = ["opencv_linear.py:resize", "--like", "opencv.linear"]
    run = [COMMAND, "run", "--out", out]
    for name, lengths in (("10-thousand", "1..5"), ("160-thousand", "1..20")):
        family = f'[[family]]\naxis = "1..20 -> 1..20"\nother = "{lengths} -> {lengths}"\n'
        Path(out).with_name(f"{name}.toml").write_text(family)
    return {
        "quick": [*run, *wrapper],
        "small": [*run, *wrapper, "--matrix", "small"],
        "10-thousand": [*run, *wrapper, "--matrix", str(Path(out).with_name("10-thousand.toml"))],
        "160-thousand": [*run, *wrapper, "--matrix", str(Path(out).with_name("160-thousand.toml"))],
        "zimg": [*run, "zimg"],
        "export": [COMMAND, "export", str(Path(out).with_name("vectors")), "--like", "pillow.bicubic"],
        "identify": [COMMAND, "identify", "opencv_linear.py:resize"],
        "diff": [COMMAND, "diff", "pillow.bilinear", "opencv.linear", "--out", out],
        "list": [COMMAND, "list"],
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
    with tempfile.TemporaryDirectory() as folder:
        out = str(Path(folder, "out"))
        rows = contests(out) | {name: (1, command) for name, command in commands(out).items()}
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("names", nargs="*", help=f"any of {', '.join(rows)}; by default all")
        parser.add_argument("--memory", action="store_true", help="our peak memory, in place of the times")
        arguments = parser.parse_args()
        if unknown := set(arguments.names) - rows.keys():
            parser.error(f"there is no {min(unknown)}")
        for name in arguments.names or rows:
            rounds, *sides = rows[name]
            print(
                f"{name:16}", peak_memory(sides[0]) if arguments.memory else times(rounds, sides), flush=True
            )


def times(rounds, sides):
    by_round = [[seconds(side) for side in sides] for _ in range(rounds)]
    ours, *others = map(median, zip(*by_round, strict=True))
    ratios = (f"   plain {plain:7.3f} s   plain/ours {plain / ours:5.2f}" for plain in others)
    return f"ours {ours:7.3f} s" + "".join(ratios)


if __name__ == "__main__":
    main()
