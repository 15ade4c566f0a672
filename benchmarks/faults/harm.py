"""Shows that each fault of the unseen set does harm, by comparing it with its right resizer. No gate is run.

    python benchmarks/faults/harm.py

Each is called on its `shown_by` job, in a process of its own, since it may crash.
"""

import ctypes
import runpy
import struct
import sys
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
from planted import build, declared

WORK = Path("build/harm").resolve()
ROW_PADDING = 8


def image_for(fault, dtype, seed):
    values = np.random.default_rng(seed).random(fault["shown_by"][:3])
    values = {"two levels": values.round(), "negative": -values}.get(fault.get("content"), values)
    return (values * (65535 if dtype == "uint16" else 255)).astype(dtype)


def call_c(path, image, size):
    padded = np.zeros((size[0], size[1] + ROW_PADDING, image.shape[2]), image.dtype)
    output = padded[:, : size[1]]
    described = (
        struct.pack("Pqiiii", each.ctypes.data, each.strides[0], *each.shape[1::-1], each.shape[2], 0)
        for each in (image, output)
    )
    ctypes.CDLL(path).resize(*described)
    return output


def results_of(name, fault):
    """Return the results of two calls, as they are after both. That shows faults of state too."""
    target, *options = build("unseen", name, WORK / name)
    path = WORK / name / target.partition(":")[0]
    dtype = options[options.index("--dtype") + 1] if "--dtype" in options else "uint8"
    images, size = [image_for(fault, dtype, seed) for seed in (0, 1)], fault["shown_by"][3:]
    if path.suffix == ".so":
        return np.array([call_c(path, image, size) for image in images], float)
    resize = runpy.run_path(path)["resize"]
    batches = [np.stack([image, image[::-1]]).transpose(0, 3, 1, 2) for image in images]
    if fault.get("content") != "channels last":
        batches = [np.ascontiguousarray(batch) for batch in batches]
    return np.array([resize(batch, size) for batch in batches], float)


def in_new_process(name, fault):
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(results_of, name, fault).result()


def main():
    for name, fault in declared("unseen")[1].items():
        right = in_new_process(fault["resizer"], fault)
        try:
            difference = in_new_process(name, fault) - right
        except BrokenProcessPool:
            print(name, "crashes")
            continue
        if not difference.any():
            sys.exit(f"{name} changes nothing on its job.")
        print(
            f"{name} is off by up to {np.abs(difference).max():.3g}, and {difference.mean():+.2g} on average"
        )


if __name__ == "__main__":
    main()
