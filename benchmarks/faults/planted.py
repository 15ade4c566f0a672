"""Runs `quick` on each planted fault of planted/faults.toml, and stores what it prints beside the truth.

    python benchmarks/faults/planted.py [NAME...]

A name is a fault's or, as a control, a right resizer's. It needs a C compiler and a processor with SSE4.1.
"""

import argparse
import subprocess
import sys
import tomllib
from pathlib import Path

from gating import gate, save
from resizecheck.backends.foreign.callees import HEADER

FOLDER = Path(__file__).parent.resolve() / "planted"
DECLARED = tomllib.loads((FOLDER / "faults.toml").read_text(encoding="utf-8"))
RESIZERS, FAULTS = DECLARED["resizers"], DECLARED["faults"]
COMPILE = ("cc", "-O2", "-g", "-msse4.1", "-shared", "-fPIC", "-pthread", f"-I{HEADER.parent}")


def build(name, folder):
    """Write and build a fault or a right resizer, and return the arguments that gate it."""
    fault = FAULTS.get(name)
    resizer = RESIZERS[fault["resizer"] if fault else name]
    file = resizer["file"]
    source = (FOLDER / file).read_text(encoding="utf-8")
    if fault:
        if source.count(fault["old"]) != 1:
            sys.exit(f"{name}: its old text must occur once in {file}.")
        source = source.replace(fault["old"], fault["new"])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / file).write_text(source, encoding="utf-8")
    if file.endswith(".c"):
        subprocess.run([*COMPILE, file, "-lm", "-o", "libkernel.so"], cwd=folder, check=True)
        file = "libkernel.so"
    return f"{file}:{resizer['function']}", *resizer["options"].split()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=[*RESIZERS, *FAULTS], help="by default, all")
    parser.add_argument("--work", type=Path, default=Path("build/planted"), help="for the builds")
    parser.add_argument("--out", type=Path, default=Path("build/planted.json"))
    options = parser.parse_args()
    if unknown := set(options.names) - {*RESIZERS, *FAULTS}:
        parser.error(f"faults.toml has no {min(unknown)}")
    records = {}
    for name in options.names:
        folder = options.work.resolve() / name
        record = gate(folder, *build(name, folder))
        if name in RESIZERS and record["caught"]:
            sys.exit("\n".join([f"{name} is right, but fails:", *record["printed"]]))
        if name in FAULTS:
            records[name] = {"truth": FAULTS[name]["truth"], **record}
            save(options.out, records)
        print(name, "caught" if record["caught"] else "MISSED" if name in FAULTS else "passes", flush=True)
    print(f"caught {sum(each['caught'] for each in records.values())} of {len(records)} faults")


if __name__ == "__main__":
    main()
