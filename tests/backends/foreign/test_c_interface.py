"""What a C kernel is given besides its images, and how their rows lie."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from resizecheck.backends.declaration import Environment
from resizecheck.backends.timer import Timer
from resizecheck.backends.views import Rows, place
from resizecheck.reference import InputError, parse_layout

EXAMPLE = Path(__file__).parents[3] / "examples/cmake"
KERNELS = r"""
#include "resizecheck.h"
#include <stdio.h>
#define IMAGES const resizecheck_image *source, const resizecheck_image *target

/* It copies whole vectors of 32 bytes, and `more` bytes. */
int copy(IMAGES, const resizecheck_call *call) {
    for (int y = 0; y < source->height; y++) {
        char *in = (char *)source->data + y * source->row_stride;
        char *out = (char *)target->data + y * target->row_stride;
        if (((uintptr_t)in | (uintptr_t)out) % 32) return 2;
        int length = (source->width * source->channels + 31) / 32 * 32;
        memcpy(out, in, length);
        if (y == resizecheck_number(call, "long_row", -1)) out[length] = 0;
    }
    return 0;
}

int show(IMAGES, const resizecheck_call *call) {
    fprintf(stderr, "%s %g %g %s|%g %g %g %g\n", resizecheck_text(call, "mode", "none"),
            resizecheck_number(call, "a", 9), resizecheck_number(call, "simd", 9),
            resizecheck_text(call, "taps", "none"), call->left, call->top, call->right, call->bottom);
    return 2;
}

static int calls;
int resizecheck_prepare_staged(IMAGES, resizecheck_call *call) {
    fprintf(stderr, "prepare %d\n", source->data || target->data);
    calls = 0, call->state = &calls;
    return resizecheck_number(call, "status", 0);
}
int staged(IMAGES, const resizecheck_call *call) {
    memset(target->data, 0, target->height * target->row_stride);
    ++*(int *)call->state;
    return resizecheck_number(call, "later_status", 0);
}
void resizecheck_release_staged(resizecheck_call *call) { fprintf(stderr, "release %d\n", calls); }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, compile_library):
    folder = tmp_path_factory.mktemp("kernels")
    compile_library(folder, KERNELS)
    return folder


def test_arguments_and_the_window_arrive(folder, declare):
    args = 'args = { mode = "bicubic", a = -0.75, simd = false, taps = [1, 2] }'
    kernel = declare(folder, f'function = "libmine.so:show"\n{args}')
    assert kernel().printed == "bicubic -0.75 0 [1, 2]|0 0 7 5\n"
    assert kernel(window=(0.5, 1.5, 4, 6.25), simd=True).printed == "bicubic -0.75 1 [1, 2]|1.5 0.5 6.25 4\n"
    with pytest.raises(InputError, match='an arg "symbol"'):
        declare(folder, 'function = "libmine.so:show"\nargs.symbol = "copy"')


def test_what_was_prepared_is_released_once_and_serves_every_plane(folder, declare):
    kernel = declare(folder, 'function = "libmine.so:staged"')
    assert kernel((3, 5, 7), layout="CHW").printed == "prepare 0\nrelease 3\n" * 2
    refused = kernel(status=1)
    assert (refused.kind, refused.printed) == ("not-implemented", "prepare 0\n")
    assert kernel(later_status=5).printed == "prepare 0\nrelease 1\n"


def test_preparing_and_releasing_are_not_timed(folder, declare):
    kernel = declare(folder, 'function = "libmine.so:staged"')
    kernel.caller.close()
    kernel.caller = timer = Timer(kernel.caller.backend, Environment(), None, 1)
    timer.stage(kernel.profile, kernel.call_for())
    timer.time(kernel.profile, 40, warm=False)
    timer.forget(kernel.profile)
    (worker,) = timer._workers.values()
    assert worker.process.printed() == "prepare 0\nrelease 41\n"


def test_aligned_rows_keep_their_guards(folder, declare):
    declaration = 'function = "libmine.so:copy"\nsupports = {{ row_alignment = 32, writes_padding = {} }}'
    kernel = declare(folder, declaration.format("true"))
    for view, (shape, layout) in itertools.product(
        ("contiguous", "cropped"), (((5, 7, 3), "HWC"), ((2, 3, 5, 7), "NCHW"))
    ):
        outcome = kernel(shape, view=view, layout=layout)
        assert np.array_equal(outcome.output, kernel.call_for(shape).array), outcome.message
    crash = kernel(long_row=4).crash
    assert (crash.buffer, crash.where, crash.distance) == ("output", "after", 1)
    assert kernel(view="cropped", long_row=1).kind == "overrun"
    assert declare(folder, declaration.format("false"))().kind == "overrun"


def test_padded_rows_are_aligned_and_never_overlap():
    random = np.random.default_rng(0)
    for _ in range(300):
        layout = parse_layout(random.choice(["HWC", "NCHW", "HW", "NCW", "NDHWC"]))
        shape, itemsize = (
            tuple(random.integers(1, 20, len(layout.name)).tolist()),
            1 << int(random.integers(4)),
        )
        rows = Rows(1 << int(random.integers(8)), int(random.integers(40)), False)
        width = layout.spatial[-1]
        for view in ("contiguous", "cropped"):
            length, strides, offset = place(view, shape, itemsize, layout, rows)
            starts = np.ravel(
                sum(index * step for index, step in zip(np.indices(shape[:width]), strides, strict=False))
            )
            assert not np.any(starts % max(rows.alignment, itemsize))
            room = np.diff([*sorted(starts), length]) - shape[width] * strides[width]
            assert offset == 0
            assert rows.padding <= room[-1] < rows.padding + max(rows.alignment, itemsize)
            assert room.min() == room[-1]


@pytest.mark.full
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_cmake_example_finds_an_overflow_on_the_heap(project, compiler):
    for file in EXAMPLE.iterdir():
        project.write(file.name, file.read_text().replace("malloc(to * sizeof", "malloc((to - 1) * sizeof"))
    env = os.environ | {"CC": compiler, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for command in ("cmake -B build -DSANITIZE=ON", "cmake --build build"):
        subprocess.run(command.split(), cwd=project.path, env=env, check=True)
    output = project("run", "--config", "build/resizecheck.toml", "--matrix", "tiny.toml", "-x", status=1)
    assert "heap-buffer-overflow" in output
    assert project.results()["failures"][0]["finding"]["crash"]["function"] == "taps_for"
