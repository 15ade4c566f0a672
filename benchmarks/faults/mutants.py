"""Mutates Pillow-SIMD's AVX2 bicubic, and asks what `quick` says of each mutant that changes a result.

    python benchmarks/faults/mutants.py [--harmful 50] [--seed 0]

The source is downloaded from PyPI into the work folder. It needs pip, a C compiler and a processor with AVX2.
"""

import argparse
import hashlib
import shutil
import signal
import subprocess
import sys
import tarfile
from collections import Counter
from pathlib import Path

from gating import gate, save
from mutations import in_turns, mutations_of
from resizecheck.backends.foreign.callees import HEADER

HERE = Path(__file__).parent.resolve()
VERSION = "12.1.1.post0"
SHA256 = "8e9694ec94c59d12f16753cbf48a3080266bdd704b0c51a630318c7a325625b1"
FILES = ("Resample.c", "ResampleSIMDHorizontalConv.c", "ResampleSIMDVerticalConv.c")
FUNCTIONS = (
    *("bicubic_filter", "precompute_coeffs", "normalize_coeffs_8bpc", "ImagingResampleInner"),
    *("ImagingResampleHorizontal_8bpc", "ImagingResampleVertical_8bpc"),
    *("ImagingResampleHorizontalConvolution8u4x", "ImagingResampleHorizontalConvolution8u"),
    "ImagingResampleVerticalConvolution8u",
)
COMPILE = ("cc", "-O2", "-g", "-mavx2", "-fPIC", "-fno-strict-aliasing", "-w", "-I.", f"-I{HEADER.parent}")
GATE = ("--like", "pillow.bicubic", "--channels", "1,4")


def download(work):
    """Return the text of the kernel's files and of the one header of Pillow-SIMD's that they need."""
    archive = work / f"pillow_simd-{VERSION}.tar.gz"
    if not archive.exists():
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", "pillow-simd"]
        subprocess.run([*pip, f"pillow-simd=={VERSION}"], cwd=work, check=True)
    if hashlib.sha256(archive.read_bytes()).hexdigest() != SHA256:
        sys.exit(f"{archive} is not the release that the labels are for. Remove it, and try again.")
    with tarfile.open(archive) as files:
        folder = f"pillow_simd-{VERSION}/src/libImaging"
        return {
            name: files.extractfile(f"{folder}/{name}").read().decode() for name in (*FILES, "ImagingSIMD.h")
        }


def write(folder, sources):
    for name, text in sources.items():
        (folder / name).write_text(text, encoding="utf-8")


def prepare(work, sources):
    """Compile what all mutants share. Most of a build's time would go on the intrinsics' header."""
    shutil.copytree(HERE / "host", work, dirs_exist_ok=True)
    write(work, sources)
    subprocess.run([*COMPILE, "Imaging.h"], cwd=work, check=True)
    subprocess.run([*COMPILE, "-c", "host.c"], cwd=work, check=True)


def build(work, sources, name):
    """Return the folder of a build, or None if it does not compile."""
    folder = work / name
    if not folder.exists():
        write(work, sources)
        command = [*COMPILE, "-shared", "Resample.c", "host.o", "-lm", "-o", "libkernel.so"]
        status = subprocess.run(command, cwd=work, capture_output=True).returncode
        folder.mkdir()
        if not status:
            (work / "libkernel.so").rename(folder / "libkernel.so")
    return folder if (folder / "libkernel.so").exists() else None


def harm_of(original, mutant):
    """Return "crashes", "hangs", or the differential run's verdict. It is kept, like the build."""
    kept = mutant / "harm.txt"
    if not kept.exists():
        libraries = [each / "libkernel.so" for each in (original, mutant)]
        command = [sys.executable, HERE / "differential.py", *libraries]
        run = subprocess.run(command, capture_output=True, text=True)
        kept.write_text({0: run.stdout.strip(), -signal.SIGXCPU: "hangs"}.get(run.returncode, "crashes"))
    return kept.read_text()


def sample(work, sources, original, seed, wanted):
    """Yield each mutation with its build and harm, until so many have been harmful."""
    every = [each for name in FILES for each in mutations_of(name, sources[name], FUNCTIONS)]
    print(f"{len(every):,} mutations to draw from")
    for mutation in in_turns(every, seed):
        mutated = sources | {mutation.file: mutation.applied_to(sources[mutation.file])}
        folder = build(work, mutated, hashlib.sha256(repr(mutation).encode()).hexdigest()[:12])
        harm = harm_of(original, folder) if folder else "does not compile"
        yield mutation, folder, harm
        wanted -= is_harmful(harm)
        if not wanted:
            return


def is_harmful(harm):
    return harm in ("harmful", "crashes", "hangs")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--harmful", type=int, default=50, help="how many harmful mutants to draw")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work", type=Path, default=Path("build/mutants"), help="for the source and builds")
    parser.add_argument("--out", type=Path, default=Path("build/mutants.json"))
    parser.add_argument("--build-only", action="store_true", help="build and sort them, but run no gate")
    parser.add_argument("-x", dest="stops", action="store_true", help="stop each gate at its first failure")
    options = parser.parse_args()
    work = options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    sources = download(work)
    prepare(work, sources)
    original = build(work, sources, "original")
    if not original or harm_of(original, original) != "equivalent":
        sys.exit("the unmutated kernel does not build or run here. It needs AVX2.")
    if not options.build_only and (control := gate(original, "libkernel.so:bicubic", *GATE))["caught"]:
        sys.exit(
            "\n".join(["the unmutated kernel fails, so a failure would show nothing:", *control["printed"]])
        )
    records = {}
    for mutation, folder, harm in sample(work, sources, original, options.seed, options.harmful):
        name = f"{mutation.file}:{mutation.line}:{mutation.column} {mutation.operator} {mutation.new}"
        record = records[name] = {"function": mutation.function, "harm": harm}
        if not options.build_only and (is_harmful(harm) or harm == "slight"):
            limit = ("--timeout", "3") if harm == "hangs" else ()
            record |= gate(folder, "libkernel.so:bicubic", *GATE, *limit, *["-x"] * options.stops)
        print(name, harm, {True: "caught", False: "MISSED", None: ""}[record.get("caught")], flush=True)
        save(options.out, records)
    caught = sum(each.get("caught", 0) for each in records.values() if is_harmful(each["harm"]))
    print(dict(Counter(each["harm"] for each in records.values())))
    if not options.build_only:
        print(
            f"caught {caught} of {sum(is_harmful(each['harm']) for each in records.values())} harmful mutants"
        )


if __name__ == "__main__":
    main()
