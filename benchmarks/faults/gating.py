"""Running `quick` on a faulty resizer, and keeping what it printed."""

import json
import re
import subprocess
import sys


def gate(folder, *arguments):
    """Return whether the run failed, and its text less the times, which would differ from run to run."""
    command = [sys.executable, "-m", "resizecheck", "run", *arguments, "--jobs", "1"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if run.returncode not in (0, 1):
        sys.exit(f"the gate gave no verdict in {folder}, but exit status {run.returncode}:\n{run.stderr}")
    if "Traceback (most recent" in run.stderr:
        print(run.stderr, file=sys.stderr)
    printed = re.sub(r", [\d.,]+ s\)", ")", run.stdout + run.stderr).replace(f"{folder}/", "")
    return {"caught": run.returncode == 1, "printed": printed.splitlines()}


def save(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(records, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
