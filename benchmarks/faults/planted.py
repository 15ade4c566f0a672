"""Runs `quick` on each fault of a planted set, and stores what it prints beside the truth.

    python benchmarks/faults/planted.py [--set regression] [NAME...]

A name is a fault's or, as a control, a right resizer's. It needs a C compiler and a processor with SSE4.1.
"""

import argparse
import subprocess
import sys
import tomllib
from pathlib import Path

from gating import gate, save
from resizecheck.backends.foreign.callees import HEADER

HERE = Path(__file__).parent.resolve()
SETS = ("unseen", "regression")
COMPILE = ("cc", "-O2", "-g", "-msse4.1", "-shared", "-fPIC", "-pthread", f"-I{HEADER.parent}")


def declared(set_name):
    """Return a set's right resizers and its faults."""
    tables = tomllib.loads((HERE / set_name / "faults.toml").read_text(encoding="utf-8"))
    return tables["resizers"], tables["faults"]


def build(set_name, name, folder):
    """Write and build a fault or a right resizer, and return the arguments that gate it."""
    resizers, faults = declared(set_name)
    fault = faults.get(name)
    resizer = resizers[fault["resizer"] if fault else name]
    file = resizer["file"]
    source = (HERE / set_name / file).read_text(encoding="utf-8")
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
    parser.add_argument("names", nargs="*", help="by default, all")
    parser.add_argument("--set", choices=SETS, default=SETS[0])
    parser.add_argument("--work", type=Path, default=Path("build/planted"), help="for the builds")
    parser.add_argument("--out", type=Path, default=Path("build/planted.json"))
    options = parser.parse_args()
    resizers, faults = declared(options.set)
    if unknown := set(options.names) - {*resizers, *faults}:
        parser.error(f"{options.set}/faults.toml has no {min(unknown)}")
    records = {}
    for name in options.names or [*resizers, *faults]:
        folder = options.work.resolve() / name
        record = gate(folder, *build(options.set, name, folder))
        if name in resizers and record["caught"]:
            sys.exit("\n".join([f"{name} is right, but fails:", *record["printed"]]))
        if name in faults:
            records[name] = {"truth": faults[name]["truth"], **record}
            save(options.out, records)
        print(name, "caught" if record["caught"] else "MISSED" if name in faults else "passes", flush=True)
    print(f"caught {sum(each['caught'] for each in records.values())} of {len(records)} faults")


if __name__ == "__main__":
    main()
