"""A failing case as a standalone program that needs only NumPy and the backend.

Everything that comes from a backend or a user goes in as a Python literal, so it stays text.
"""

import ast
import base64
import textwrap
import zlib
from math import prod
from pathlib import Path

import numpy as np

from ...backends.catalog import BUILTIN_FOLDER
from ...backends.declaration import Backend, Profile
from ...backends.views import GAP_BYTE, place, place_output
from ...conformance.cases.case import Case
from ...conformance.judge.envelopes import envelope
from ...conformance.judge.finding import NUMERIC, Finding
from ...conformance.judge.strips import Array
from ...reference import parse_layout
from ..probe.prober import Prober, Sample
from .shrinking import Example

MOST_LITERAL_VALUES = 200
MOST_CHECKED_VALUES = 6
# A case that would not shrink below so many bytes is better repeated with --case.
LARGEST_SCRIPTED = 8 << 20

_GUARDED = '''\
def against_guard_page(array, at_end, length, strides, offset):
    """A copy that touches unreadable memory, so that reaching outside it crashes."""
    import ctypes, mmap
    page = mmap.PAGESIZE
    room = -(-length // page) * page
    memory = mmap.mmap(-1, room + 2 * page)
    start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    for guard in (start, start + page + room):
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard), page, 0)
    offset += page + (room - length if at_end else 0)
    copy = np.ndarray(array.shape, array.dtype, memory, offset, strides)
    copy[...] = array
    return copy
'''
_INTO = '''\
def into(resize, x, size, **keywords):
    """Calls it twice, on buffers that hold different poison."""
    results = []
    for poison in (0xFD, 0x02):
        memory = np.full({length}, poison, np.uint8)
        out = np.ndarray({shape}, x.dtype, memory, 4096, {strides})
        resize(x, size, out=out, **keywords)
        results.append(out.copy())
        out[...] = np.full(x.itemsize, poison, np.uint8).view(x.dtype)
        assert (memory == poison).all(), "it wrote outside its output"
    assert results[0].tobytes() == results[1].tobytes(), "what the output held before shows through"
    return results[0]
'''


def script_for(
    prober: Prober, example: Example, headline: str, before: Example | None, may_call: bool
) -> str:
    """`before` is a call that has to come first."""
    if not may_call and example.finding.kind in NUMERIC:
        return ""
    if max(example.source.nbytes, prod(example.case.size) * example.case.channels) > LARGEST_SCRIPTED:
        return ""
    case, profile = example.case, prober.profile
    parts = opening(prober, case, example.finding, headline, "resize")
    if before:
        stored = parse_layout(before.case.layout).shape(
            before.case.batch, before.case.channels, before.case.size
        )
        out = f", out=np.empty({stored}, np.{before.source.dtype})" if profile.takes_output else ""
        parts.append(f"resize({literal(before.source)}, {_arguments(prober, before)}{out})")
    body = [f"x = {literal(example.source)}"]
    layout = parse_layout(case.layout)
    length, strides, offset = place(case.view, example.source.shape, example.source.itemsize, layout)
    call = f"resize(x, {_arguments(prober, example)})"
    shape = layout.shape(case.batch, case.channels, case.size)
    room = place_output(case.view, shape, example.source.itemsize, layout)
    if profile.takes_output:
        parts.append(_INTO.format(length=room.length + 8192, shape=shape, strides=room.strides))
    if example.finding.kind == "crash":
        parts.append(_GUARDED)
        body += [
            "for at_end in (True, False):",
            f"    x = against_guard_page(x, at_end, {length}, {strides}, {offset})",
        ]
        if profile.takes_output:
            body.append(f"    out = against_guard_page(np.zeros({shape}, x.dtype), at_end, *{tuple(room)})")
        body.append(f"    {call[:-1]}, out=out)" if profile.takes_output else f"    {call}")
    else:
        if case.view != "contiguous":
            body += [
                f"memory = np.full({length}, {GAP_BYTE}, np.uint8)",
                f"view = np.ndarray(x.shape, x.dtype, memory, {offset}, {strides})",
                "view[...] = x",
                "x = view",
            ]
        call = f"into(resize, x, {_arguments(prober, example)})" if profile.takes_output else call
        body += _assertions(prober, example, call, before)
    return joined(parts, body)


def opening(prober: Prober, case: Case, finding: Finding, headline: str, name: str) -> list[str]:
    """The parts that set the environment, say what is wrong, and load the function as `name`."""
    backend, profile = prober.backend, prober.profile
    environment = backend.environments[case.environment]
    about = f"{profile.name}: {headline}\n{finding.message.strip().splitlines()[-1]}"
    if environment.python:
        about += f"\nRun this with {environment.python}"
    comment = [f"# {line}" for text in about.splitlines() for line in textwrap.wrap(repr(text)[1:-1], 100)]
    header = ["import os", f"os.environ.update({environment.env!a})"] if environment.env else []
    # The comment is not first, where a backend's words could pass for an encoding declaration.
    return ["\n".join([*header, "import numpy as np"]), "\n".join(comment), _loader(backend, profile, name)]


def joined(parts: list[str], body: list[str]) -> str:
    return "\n\n".join(part.strip("\n") for part in [*parts, "\n".join([*body, 'print("ok")'])]) + "\n"


def _loader(backend: Backend, profile: Profile, name: str) -> str:
    where, _, attribute = profile.function.rpartition(":")
    if not where.endswith(".py"):
        return (
            f"import operator, importlib, sys\nsys.path.insert(0, {backend.folder!a})\n"
            f"{name} = operator.attrgetter({attribute!a})(importlib.import_module({where!a}))"
        )
    if Path(where).is_relative_to(BUILTIN_FOLDER.parent.resolve()):  # short, and needs only its library
        tree = ast.parse(Path(where).read_text(encoding="utf-8"))
        kept = [node for node in tree.body[1:] if getattr(node, "module", "") != "__future__"]
        for node in ast.walk(tree):
            for field in ("annotation", "returns"):
                if hasattr(node, field) and not isinstance(node, ast.AnnAssign):
                    setattr(node, field, None)
        kept = [node for node in kept if getattr(node, "module", "") != "typing"]
        return ast.unparse(ast.Module(kept, [])) + (f"\n{name} = {attribute}" if attribute != name else "")
    first, *rest = attribute.split(".")
    lookup = f"runpy.run_path({where!a})[{first!a}]"
    for each in rest:
        lookup = f"getattr({lookup}, {each!a})"
    return f"import runpy, sys\nsys.path.insert(0, {str(Path(where).parent)!a})\n{name} = {lookup}"


def _arguments(prober: Prober, example: Example) -> str:
    case, backend = example.case, prober.backend
    keywords = prober.profile.args | backend.environments[case.environment].args
    keywords |= ({"layout": case.layout} if prober.profile.takes_layout else {}) | (
        {"scale": case.scale} if case.scale else {}
    )
    named = (
        f"{key}={value!a}" if key.isidentifier() else f"**{ {key: value}!a}"
        for key, value in keywords.items()
    )
    return ", ".join([repr(case.size), *named])


def literal(array: Array) -> str:
    if array.size <= MOST_LITERAL_VALUES and np.isfinite(array).all():
        return f"np.array({array.tolist()}, np.{array.dtype})"
    if array.min() == array.max() and np.isfinite(array).all():
        return f"np.full({array.shape}, {array.flat[0].item()}, np.{array.dtype})"
    packed = base64.encodebytes(zlib.compress(array.tobytes())).decode().split()
    data = '__import__("zlib").decompress(__import__("base64").b64decode("""\n' + "\n".join(packed) + '"""))'
    return f"np.frombuffer({data}, np.{array.dtype}).reshape({array.shape}).copy()"


def _assertions(prober: Prober, example: Example, call: str, before: Example | None) -> list[str]:
    case, kind = example.case, example.finding.kind
    shape = parse_layout(case.layout).shape(case.batch, case.channels, case.size)
    lines = [f"y = np.array({call})"]
    if kind == "input-changed":
        return ["before = x.copy()", *lines, 'assert np.array_equal(x, before), "the input changed"']
    if kind == "unrepeatable":
        return [
            *lines,
            "for _ in range(200):",
            f'    assert np.array({call}).tobytes() == y.tobytes(), "it gave other bytes"',
        ]
    lines.append(f"assert (y.shape, y.dtype) == ({shape}, x.dtype), (y.shape, y.dtype)")
    if before:
        prober.sample(before.case, before.source)
    sample = prober.sample(case, example.source) if kind in NUMERIC else None
    return lines + _value_checks(prober, sample, example) if sample else lines


def _value_checks(prober: Prober, sample: Sample, example: Example) -> list[str]:
    case, source, output = sample
    if example.finding.kind == "flat":
        axes = parse_layout(case.layout).spatial
        return [f'assert (y == x.max({axes}, keepdims=True)).all(), "a flat image did not stay flat"']
    theirs = prober.peer_output(case, source)
    if theirs is not None and prober.check.policy.kind == "exact":
        low = high = theirs
    elif prober.check.policy.is_derived:
        low, high = envelope(prober.problem(sample), prober.profile.arithmetic[case.dtype])
    else:
        low = high = output
    outside = np.argwhere(~((low <= output) & (output <= high)))[:MOST_CHECKED_VALUES]
    lines = [
        f"assert {low[index].item()!r} <= y[{at}] <= {high[index].item()!r}, y[{at}]"
        for index in map(tuple, outside)
        for at in [", ".join(map(str, index))]
        if np.isfinite([low[index], high[index]]).all()
    ]
    checksum = zlib.crc32(output.tobytes())
    return lines or [
        "# No one value shows this fault, so the script checks for the very output that was judged wrong.",
        f'assert __import__("zlib").crc32(y.tobytes()) != {checksum}, {example.finding.message!a}',
    ]
