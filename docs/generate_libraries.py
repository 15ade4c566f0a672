"""Writes libraries.md from the built-in declarations: `python docs/generate_libraries.py`."""

import json
import operator
from collections import defaultdict
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from resizecheck.backends import catalog
from resizecheck.conformance.known.entries import read_entries
from resizecheck.conformance.known.models import find_model, parse_instead
from resizecheck.conformance.operators.registry import OPERATORS
from resizecheck.reference import oracle
from resizecheck.reports.spec_text import summary

PAGE = Path(__file__).with_name("libraries.md")
SHORT = 10
LENGTHS = (*range(1, SHORT + 1), 23, 48)
NOISE = np.random.default_rng(0).uniform(0.1, 1, (48, 48, 2))
DIRECTIONS = {"always": lambda n, m: True, "enlarging": operator.lt, "shrinking": operator.gt}
NOTES = {
    "pillow": "Installed with resizecheck. The cases with a window pass it as `box`",
    "torch": "`cuda`, run on 2.11.0, has no lanczos, and uint8 only in nearest",
    "torchvision": "`transforms` on tensors; `-v2` is `transforms.v2`, and `-pil` is given PIL images",
    "scipy": "`ndimage.zoom`. The profile `zoom` has its default settings. Its splines take minutes on "
    "the large cases, which `--matrix small` leaves out",
    "skimage": "`transform.resize`. The profile `resize` has its defaults, with `preserve_range`",
    "matlab": "`imresize`; see [below](#profiles-taken-from-documentation)",
    "zimg": "A window is its `active_region`; see [below](#video-scalers)",
    "libyuv": "Planes, UV and ARGB; see [below](#video-scalers)",
    "swscale": "6.7 is FFmpeg 5.1's, and 10.1 is FFmpeg 9's; see [below](#video-scalers)",
    "onnxruntime": "Resize-19; `axes` lists the axes, last first",
    "tvm": "Sizes come at run time; `static` fixes them. `resize3d` reads its `roi` from the width "
    "to the depth, the reverse of what it documents",
    "paddle": "Eager; `static` runs a static graph. NumPy's uint16 stands for bfloat16",
    "megengine": "See below. `naive` runs the plain kernels, which alone take NHWCD4 on a CPU",
    "openvino": "Interpolate-11 on the CPU, in float32",
    "tensorflow": "Every method but nearest returns float32",
    "jax": "It compiles for each shape, so it takes 6 cases of each family",
}
INTRODUCTION = """\
# What each library's modes mean

`python docs/generate_libraries.py` makes this page from the declarations that the gate uses.
[spec.md](spec.md) defines the fields.

## Installing and running

{installing}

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

`resizecheck run builtin` runs every installed library on the matrix `small`. A library that you name gets all
of `quick`.

`make test-libraries` runs the libraries that `make test` leaves out, and the older releases, each in its own
tox environment, on `quick`, the upstream matrices and the [contracts](contracts.md). It needs `python3.9` for
MegEngine, or another named by `MEGENGINE_PYTHON`. `tox -e tvm` runs one, `tox -m releases` the older
releases, and `tox -e cuda` torch on a GPU.

## Other releases

The table lists the releases on which each backend was run. Whatever the installed one lacks, such as lanczos
in torch 2.8, counts as unsupported. Each defect has the range of releases in which it was seen, which is open
at the top until a release mends it.

For a release outside the tested range, a run prints an `UNTESTED` line. An older one is expected to have the
defects of the oldest that was tested, and these are checked as usual. If resizecheck's adapter cannot call it
at all, the run says so once for each profile, and exits with 2.

## Pillow's modes

The plain profiles resize each channel by itself, as Pillow does with L, RGB and CMYK. `Image.fromarray` makes
LA and RGBA images of 2 and 4 channels, which Pillow premultiplies: name a profile that ends in `-alpha` for
those, or gate only `--channels 1,3`. For a picture that you give it, `diff` follows Pillow: it premultiplies
alpha, and takes the nearest pixel of a palette.

`thumbnail` first averages blocks of pixels, so it differs from `resize`. It keeps the aspect ratio, and other
sizes are unsupported; `pillow.bicubic-gap` has the same Spec at any size.

## Profiles taken from documentation

The `matlab` profiles follow the documentation of `imresize`. MATLAB has never been run, so they have no
tested release, no known defects and no pass of their own. Name one in `--like`, `match` or
`resize(spec="matlab.bicubic")`. `diff` takes `reference.matlab.bicubic`, which resizecheck computes.

## Video scalers

`zimg`, `libyuv` and `swscale` are the system's shared libraries, called through ctypes. To try another build,
put its folder in `LD_LIBRARY_PATH`. libyuv's version is read from its file name, as in `libyuv.so.0.0.1857`.

| | Takes | Environments besides the default |
|---|---|---|
| `zimg` | Planes: `CHW`, `HW` | `scalar`, `sse2`, `avx`; `avx512` runs only if named, and has not been run |
| `libyuv` | Planes; `-uv` and `-argb` take `HWC` | `scalar` |
| `swscale` | Planes; chroma also as NV12, in `HWC` | `scalar`; `accurate` adds `accurate_rnd+bitexact` |

A `-chroma` profile takes the U and V planes of a 4:2:0 picture, and the rest of its name is their siting. The
library is given a black luma plane too, so `bench` times the whole picture. Graphs, contexts and aligned
frames are made before the timed call. zimg and swscale get copies with aligned, padded rows, so a stray read
or write of theirs meets no guard page.

swscale takes RGB through YUV, and floats through 16-bit integers, so neither is gated. No Spec states its
`fast_bilinear`, `sinc` or `experimental`. Two of its defects touch the first outputs of most images and the
whole of short axes, so most cases of its filters are known failures. So are most of those of libyuv's
`bilinear-argb` and `bilinear-uv`.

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
def exact_results(spec, direction):
    """Return a Spec's exact results on noise with alpha, in a form that can be compared and hashed."""
    if spec.rank == 3:
        return spec
    axes = [(n, m) for n, m in product(LENGTHS, LENGTHS) if DIRECTIONS[direction](n, m)]
    results = (
        oracle(NOISE[:height, :width], size, spec=spec)
        for (height, width), size in (
            zip(*pair, strict=True) for pair in zip(axes, axes[7:] + axes[:7], strict=True)
        )
    )
    millionths = np.rint(1e6 * np.concatenate([each.ravel() for each in results])).astype(int)
    return millionths.tobytes(), spec.bit_depth


def groups(profiles, direction):
    """Return each set of profiles whose exact results are the same."""
    found = defaultdict(list)
    for profile in profiles:
        found[exact_results(profile.spec.canonical(scaled=False), direction)].append(profile)
    return list(found.values())


def agreements():
    yield "\n## Profiles that agree\n"
    yield (
        f"The profiles on a line have the same exact result, on every pair of lengths up to {SHORT} "
        "and on some longer ones, when they are given a size. They differ by rounding and defects, and may "
        "treat a scale factor differently. `resizecheck match PROFILE` measures the real difference.\n"
    )
    alike = groups(catalog.library_profiles(), "always")
    yield from (f"- {quoted(each.name for each in group)}" for group in alike if len(group) > 1)
    for direction in ("enlarging", "shrinking"):
        yield f"\nWhen {direction}, these agree too, and so do the others on their lines above:\n"
        for group in groups((first for first, *_ in alike), direction):
            if len(group) > 1:
                yield f"- {quoted(each.name for each in group)}"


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


def installing(libraries):
    yield "| Backend | Install | Tested on | Notes |\n|---|---|---|---|"
    for each in libraries:
        install = f"`{each.install}`" if each.install else ""
        tested = ", ".join(each.tested) or "Not run"
        yield f"| [`{each.name}`](#{each.name}) | {install} | {tested} | {NOTES.get(each.name, '')} |"


def releases_of(profile):
    ranges = {table.versions for table in profile.supports}
    return f" (versions {ranges.pop()})" if len(ranges) == 1 and None not in ranges else ""


def section(backend):
    yield f"\n## {backend.name}\n"
    operators = [
        name for name in OPERATORS if any(each.for_operator(name).supports for each in backend.profiles)
    ]
    if backend.from_documentation:
        yield "Taken from its documentation, and not run.\n"
    else:
        yield f"Environments: {quoted(backend.environments)}."
        yield f"Operators: {quoted(operators)}.\n"
    yield "| Profile | Call | Means | Types |\n|---|---|---|---|"
    for profile in backend.profiles:
        dtypes = ", ".join(dict.fromkeys(dtype for table in profile.supports for dtype in table.dtypes))
        meaning = summary(profile.spec).replace('"', "")
        name = f"`{profile.name}`{releases_of(profile)}"
        yield f"| {name} | `{profile.call}` | {meaning} | {dtypes} |"
    entries = [entry for path in backend.known_failures for entry in read_entries(path)]
    if defects := [entry for entry in entries if not entry.convention]:
        yield f"\n### Known defects of {backend.name}\n\nEach program fails while its defect is there."
        yield from described(defects)
    if conventions := [entry for entry in entries if entry.convention]:
        yield f"\n### Conventions of {backend.name}\n\nThese are choices that no standard rules out."
        yield from described(conventions)


def described(entries):
    for entry in entries:
        versions = f" (versions {entry.versions})" if entry.versions else ""
        yield f"\n**{entry.name}**{versions}. {entry.reason}\n"
        where = f"In `{entry.environment}`, when" if entry.environment else "When"
        yield f"- {where} `{' '.join(entry.when.split())}`."
        yield f"- Checked: {' '.join(limits(entry))}"
        yield f"\n```py\n{entry.reproduce.strip()}\n```"


def page():
    libraries = [catalog.builtin(name) for name in catalog.builtin_names() if name != catalog.REFERENCE]
    introduction = INTRODUCTION.replace("{installing}", "\n".join(installing(libraries)))
    sections = (line for library in libraries for line in section(library))
    return introduction + "\n".join([*agreements(), *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
