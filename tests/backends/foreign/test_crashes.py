"""What a crash in native code says of itself."""

import platform
import sys
import sysconfig

import pytest
from msgspec.structs import replace
from resizecheck.backends.crashes.crash import Crash
from resizecheck.reports.run.crash_text import sentence

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="other platforms tell less"
)
KERNEL = """
#include "resizecheck.h"
#include <emmintrin.h>
#include <pthread.h>
#include <stdlib.h>
#define APART static __attribute__((noinline))
APART void *peek(void *at) { return (void *)(intptr_t)*(volatile char *)at; }
APART void poke(volatile char *at) { *at = 1; }
APART int descend(volatile int *depth) { volatile int deeper = *depth + 1; return descend(&deeper) + deeper; }
int kernel(const resizecheck_image *source, const resizecheck_image *target, const resizecheck_call *call) {
    char *in = source->data, *out = target->data;
    const int64_t length = source->height * source->row_stride, at = resizecheck_number(call, "at", 0);
    volatile int zero = 0;
    pthread_t thread;
    memset(out, 0, length);
    switch (*resizecheck_text(call, "does", "")) {
    case 'r': peek(in + at); break;
    case 'w': poke(out + at); break;
    case 'n': poke((char *)at); break;
    case 'm': memcpy(out, in + at, length); break;
    case 't': pthread_create(&thread, NULL, peek, in + at); pthread_join(thread, NULL); break;
    case 'v': return _mm_movemask_epi8(*(volatile __m128i *)in);
    case 's': return descend(&zero);
    case 'd': return at / zero;
    case 'a': abort();
    case 'e': exit(3);
    }
    return 0;
}
"""
LENGTH = 5 * 7 * 3
MODULE = """
#include <Python.h>
namespace mine { static __attribute__((noinline)) long beyond(const char *at) { return *at; } }
static PyObject *resize(PyObject *, PyObject *arguments) {
    Py_buffer view;
    PyObject *size;
    if (!PyArg_ParseTuple(arguments, "y*O", &view, &size)) return NULL;
    return PyLong_FromLong(mine::beyond((const char *)view.buf + view.len + 6));
}
static PyMethodDef methods[] = {{"resize", resize, METH_VARARGS}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", NULL, -1, methods};
PyMODINIT_FUNC PyInit_fast() { return PyModule_Create(&module); }
"""


def test_each_kind_of_crash_is_placed(tmp_path, compile_library, declare):
    compile_library(tmp_path, KERNEL, "-pthread")
    kernel = declare(tmp_path, 'function = "libmine.so:kernel"')
    expected = [
        ("read", LENGTH, Crash("read", "after", "input", 1, "peek")),
        ("read", LENGTH + 5000, Crash("read", "after", "input", 5001, "peek")),
        ("read", -3, Crash("read", "before", "input", 3, "peek")),
        ("write", LENGTH + 15, Crash("write", "after", "output", 16, "poke")),
        ("write", -5000, Crash("write", "before", "output", 5000, "poke")),
        ("null", 8, Crash("write", "null", "", 8, "poke")),
        ("null", 1 << 40, Crash("write", "elsewhere", function="poke")),
        ("memcpy", 1, Crash("read", "after", "input", 1, "kernel")),
        ("thread", LENGTH + 1, Crash("read", "after", "input", 2, "peek")),
        ("vector", 0, Crash(where="refused", function="kernel")),
        ("stack", 0, Crash("write", "stack", function="descend")),
        ("divide", 1, Crash(function="kernel")),
        ("abort", 0, Crash(function="kernel")),
    ]
    for does, at, crash in expected:
        outcome = kernel(does=does, at=at)
        assert (outcome.kind, outcome.crash) == ("crash", replace(crash, library="libmine.so")), does
    assert kernel(does="exit").crash is None
    assert kernel().kind == ""


def test_debugging_information_gives_the_line_and_a_stripped_library_only_its_name(
    tmp_path, compile_library, declare
):
    compile_library(tmp_path, KERNEL.replace("__attribute__((noinline))", "inline"), "-g")
    compile_library(tmp_path, KERNEL, "-s", name="libbare.so")
    said = [
        sentence(declare(tmp_path, f'function = "{name}:kernel"')(does="write", at=LENGTH).crash)
        for name in ("libmine.so", "libbare.so")
    ]
    opening = "It writes memory 1 byte past the end of its output, in"
    assert said == [f"{opening} `poke` (mine.c:8, libmine.so).", f"{opening} libbare.so."]


def test_a_crash_in_an_extension_module_reaches_the_results(project, compile_library):
    compile_library(project.path, MODULE, f"-I{sysconfig.get_path('include')}", name="fast.so", suffix=".cc")
    project.write("one.toml", '[[family]]\nresize = "1x1 -> 1x1"')
    project("run", "fast:resize", "--like", "pillow.nearest", "--matrix", "one.toml", status=1)
    assert project.results()["failures"][0]["finding"]["crash"] == {
        "access": "read",
        "where": "after",
        "buffer": "input",
        "distance": 7,
        "function": "mine::beyond(char const*)",
        "library": "fast.so",
    }
