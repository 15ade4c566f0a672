"""Writes libraries.md from the built-in declarations: `python docs/generate_libraries.py`."""

import json
from functools import cache
from pathlib import Path

from resizecheck.backends import catalog
from resizecheck.conformance.known.entries import read_entries
from resizecheck.conformance.known.models import find_model, parse_instead
from resizecheck.conformance.operators.registry import OPERATORS
from resizecheck.explain.compare.matching import agreement, exceptions_to
from resizecheck.reports.compare.match_text import REGIMES
from resizecheck.reports.spec_text import summary

PAGE = Path(__file__).with_name("libraries.md")
INTRODUCTION = """\
# What each library's modes mean

`python docs/generate_libraries.py` makes this page from the declarations that the gate uses.
[spec.md](spec.md) defines the fields. Profiles that agree have the same exact result, so they differ only
by rounding and defects; `resizecheck match PROFILE` measures by how much.

## Installing and running

| Backend | Install | Settled against | Notes |
|---|---|---|---|
| `pillow` | Always there | 13.0.0 | |
| `opencv` | `resizecheck[opencv]` | 5.1.0 | |
| `torch` | `resizecheck[torch]` | 2.13.0; `cuda`, 2.11.0 | `cuda` has no lanczos, and uint8 only in nearest |
| `onnxruntime` | `resizecheck[onnxruntime]` | 1.32.0 | Resize-19; `axes` lists the axes, last first |
| `tvm` | `resizecheck[tvm]` | 0.27.0 | Sizes come at run time; `static` fixes them when building |
| `paddle` | `resizecheck[paddle]` | 3.3.1 | Eager; `static` runs a static graph |
| `megengine` | See below | 1.13.0 | `naive` runs the plain kernels, which alone take NHWCD4 on a CPU |
| `openvino` | `resizecheck[openvino]` | 2026.5.1 | Interpolate-11 on the CPU, in float32 |
| `tensorflow` | `resizecheck[tensorflow]` | 2.22.1 | Every method but nearest returns float32 |
| `jax` | `resizecheck[jax]` | 0.10.2 | It compiles for each shape, so it takes 6 cases of each family |

A worker needs only NumPy and the library, so either can live in another environment: pass `--python`, or
set `python` in `resizecheck.toml`. MegEngine must, since it has no build for Python 3.11. Install
`megengine==1.13.0 "numpy<1.24"` under Python 3.9 and write:

```toml
[backends.megengine]
python = ".venv-megengine/bin/python"
```

OpenVINO's two Pillow modes take about 20 µs and 500 bytes for each output pixel to prepare a new shape, so
`torch-uint8-antialias` takes hours on them.

An environment that is slow, or not always there, takes only a few cases of each family, or none. Name it to
give it every case, as in `resizecheck run tvm.linear@static` or `resizecheck run torch@cuda`.
`diff torch.bicubic torch.bicubic@cuda` compares the CPU with the GPU. `bench torch@cuda` waits for the GPU
after each call, and its memory is the host's. With no GPU, they exit with 2.

`make test-libraries` runs the seven that follow torch in that table, each in its own tox environment, on
`quick`, the upstream matrices and the [contracts](contracts.md). It needs `python3.9` for MegEngine, or
another named by `MEGENGINE_PYTHON`. `tox -e tvm` runs one, and `tox -e cuda` runs torch on a GPU.

## Known defects are still checked

A case counts as a known failure only if it fails in the way that stands after "Checked" below. Where the
library gives values, they are judged against what it is known to compute, by the bound that its declared
arithmetic gives. [known-failures.md](known-failures.md) shows how to write such an entry.

`tests/libraries/test_known_bounds.py` corrupts outputs inside each entry's condition: with zeros, a mirror
image on either axis, a shift by one pixel, and one wrong value. For each profile and corruption, the entries
may excuse at most 1 % of the outputs that this makes wrong. `make test` takes the outputs from Pillow,
OpenCV, torch and ONNX Runtime, and the reference's for the others; `make test-libraries` takes the others'
own. There, for Paddle, TensorFlow and TVM, a corruption counts only if it moves a byte by more than 1, or
another value by more than 0.0001 of the largest: their defects in the last digits are bounded, not modelled.

What is checked for torch's `cuda` entries has not been run on a GPU. `tox -e cuda` does that.

## Your own ONNX model

`resizecheck run model.onnx --like onnxruntime.linear --layout NCHW` gates a model whose job is a resize. Its
first input is the image. The dtypes in and out, and any fixed batch, channel count or input length, are read
from the model. If its input or output size is fixed, 12 cases of each family run; the rest are unsupported.

| The model | Its cases |
|---|---|
| Has a second input of integers | It is given the sizes of every axis, or just the spatial ones |
| Has a second input of floats | It is given the scales, likewise |
| Has one input and a fixed scale | Each case gets that scale: the graph's, or else measured to 1/5,040 |
| Has one input and a fixed size | Each case gets that size |
"""


@cache
def sure_agreement(ours, theirs):
    """Return where two Specs agree, if that is at every size or in one direction, with no exception."""
    agreed = agreement(ours, theirs, ranks=3)
    return agreed if agreed and not exceptions_to(agreed, ours, theirs) else None


def agreeing(profile):
    found = []
    for other in catalog.library_profiles():
        if other is not profile and (agreed := sure_agreement(profile.spec, other.spec)):
            where = f" ({REGIMES[agreed.regime.name]})" if agreed.rank else ""
            found.append(f"`{other.name}`{where}")
    return ", ".join(found)


def quoted(names):
    return ", ".join(f"`{name}`" for name in names)


def limits(entry):
    """Yield a sentence for each limit on how the entry's cases may fail."""
    if entry.instead:
        instead = parse_instead(entry.instead)
        for title, changes in (("Spec", instead.spec), ("arithmetic", instead.arithmetic)):
            if changes:
                fields = quoted(f"{key} = {json.dumps(value)}" for key, value in changes.items())
                whose = "Each side's" if entry.checks else "The"
                yield f"{whose} result is right for the {title} with {fields}."
        for name in instead.models:
            yield " ".join(find_model(name, catalog.BUILTIN_FOLDER).__doc__.split())
    if entry.max_error is not None:
        yield f"No value is off by more than {entry.max_error:g}."
    if entry.exception:
        yield f"It raises `{entry.exception}`, with `{entry.message}` in the message."
    if entry.signal:
        yield f"The process dies of signal {entry.signal}."


def section(backend):
    yield f"\n## {backend.name}\n"
    yield f"Environments: {quoted(backend.environments)}."
    operators = [
        name for name in OPERATORS if any(each.for_operator(name).supports for each in backend.profiles)
    ]
    yield f"Operators: {quoted(operators)}.\n"
    yield "| Profile | Call | Means | Types | Agrees with |\n|---|---|---|---|---|"
    for profile in backend.profiles:
        dtypes = ", ".join(dict.fromkeys(dtype for table in profile.supports for dtype in table.dtypes))
        meaning = summary(profile.spec).replace('"', "")
        yield f"| `{profile.name}` | `{profile.call}` | {meaning} | {dtypes} | {agreeing(profile)} |"
    yield f"\n### Known defects of {backend.name}\n\nEach program fails while its defect is there."
    for entry in (entry for path in backend.known_failures for entry in read_entries(path)):
        yield f"\n**{entry.name}** (versions {entry.versions}). {entry.reason}\n"
        where = f"In `{entry.environment}`, when" if entry.environment else "When"
        yield f"- {where} `{' '.join(entry.when.split())}`."
        yield f"- Checked: {' '.join(limits(entry))}"
        yield f"\n```py\n{entry.reproduce.strip()}\n```"


def page():
    libraries = (catalog.builtin(name) for name in catalog.builtin_names() if name != catalog.REFERENCE)
    return INTRODUCTION + "\n".join(line for library in libraries for line in section(library)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
