"""The machine and the commit of a run."""

import os
import platform
import re
import subprocess
from pathlib import Path

from ..reference import instruction_set
from .records import Machine


def _printed(*command: str, folder: Path | None = None) -> str:
    try:
        return subprocess.run(
            command, cwd=folder, capture_output=True, text=True, errors="replace"
        ).stdout.strip()
    except OSError:
        return ""


def this_machine() -> Machine:
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        # Virtual machines give many processors one name, and Arm has none; the numbers tell them apart.
        fields = dict(re.findall(r"(?m)^(model name|model|CPU part)\s*: (.*)$", cpuinfo.read_text()))
        number = fields.get("model") or fields.get("CPU part")
        processor = f"{fields.get('model name', platform.machine())} (model {number})"
    else:
        processor = _printed("sysctl", "-n", "machdep.cpu.brand_string") or platform.machine()
    return Machine(processor, instruction_set(), os.cpu_count() or 1, platform.system())


def commit_of(folder: Path) -> str:
    return _printed("git", "describe", "--always", "--abbrev=12", "--exclude=*", "--dirty=+", folder=folder)


def usable_cores() -> list[int]:
    """List the cores to pin to, if that can be done. Ours comes first: the scheduler has found it free."""
    import psutil

    if not hasattr(os, "sched_getaffinity"):
        return []
    current = psutil.Process().cpu_num()
    return sorted(os.sched_getaffinity(0), key=lambda core: core != current)
