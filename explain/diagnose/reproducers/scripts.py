"""A failing call of any operator as a program.

Everything that comes from a backend or a user goes in as a Python literal, so it stays text.
"""

import base64
import textwrap
import zlib
from collections.abc import Callable
from math import isfinite, prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ....backends import bfloat16, catalog
from ....backends.calls import Call
from ....backends.forms import UNSUPPORTED
from ....backends.transport.recovery import DEFAULT_TIMEOUT
from ....backends.views import place, place_output, writable_bytes
from ....backends.worker import loading
from ....conformance.cases.case import Case
from ....conformance.cases.forms import must_raise
from ....conformance.judge.sample import Array
from ....conformance.operators.registry import operator_of
from ...probe.prober import Example, Prober, Sample
from ..call_faults import OF_VALUES
from . import runtime
from .checks import peer_result, value_check
from .embedding import Embedder
from .paths import ProjectPaths

MOST_LITERAL_VALUES = 200
# A case that would not shrink below so many bytes is better repeated with --case.
LARGEST_SCRIPTED = 8 << 20
# A result that may vary is asked for so many times.
VARYING_ROUNDS = 20
INDENT = "    "


class ScriptOptions(NamedTuple):
    """The results folder in which scripts will lie, if that is known, and the run's limit on one call."""

    out: Path | None = None
    timeout: float | None = None


def script_for(prober: Prober, example: Example, before: Case | None, options: ScriptOptions) -> str:
    """Write the program, or return "" if the case is too large. `before` is a call that has to come first."""
    call = operator_of(example.case).call(prober.profile, example.case, example.source)
    if max(call.array.nbytes, prod(call.output_shape)) > LARGEST_SCRIPTED:
        return ""
    return ScriptWriter(prober, example, options).program(before)


class ScriptWriter:
    """Writes one script, and notes which functions of `runtime` it uses."""

    def __init__(self, prober: Prober, example: Example, options: ScriptOptions) -> None:
        self._prober, self._example, self._options = prober, example, options
        self._environment = prober.backend.environments[example.case.environment]
        self._paths = ProjectPaths(prober.backend, prober.profile)
        self._used: set[str] = set()

    def program(self, before: Case | None) -> str:
        variables = self._literal(self._environment.env)
        embedder = Embedder()
        function, loader = self._function(embedder)
        body = [f"function = {function}", *self._watchdog()]
        if before:
            call = operator_of(before).call(self._prober.profile, before, self._prober.input_for(before))
            body += [*self._guarded_call(call), "call.outputs()  # the fault shows only after this call"]
        body += self._question() if self._call.is_question else self._array_call()
        run = self._use(runtime.run_in_child, "main") if self._ends_the_process else "main()"
        parts = [
            self._interpreter_note(),
            "from __future__ import annotations",
            *self._setup(variables),
            "def main():\n" + textwrap.indent("\n".join(body), INDENT),
            "# What follows loads and calls the function as the gate does.",
            loader,
            embedder.source(Path(runtime.__file__), {*self._used, "os", "sys", "np", "Any"}),
            f'if __name__ == "__main__":\n{INDENT}{run}\n{INDENT}print("ok")',
        ]
        return "\n\n\n".join(part.strip("\n") for part in parts if part) + "\n"

    @property
    def _call(self) -> Call:
        case = self._example.case
        return operator_of(case).call(self._prober.profile, case, self._example.source)

    @property
    def _ends_the_process(self) -> bool:
        return self._example.finding.kind == "crash" and not self._example.finding.signal

    def _function(self, embedder: Embedder) -> tuple[str, str]:
        """Return an expression for the function, and the source that it needs."""
        reference = self._prober.profile.function
        if catalog.is_adapter(reference):  # it is short, and needs only its library
            file, _, name = reference.rpartition(":")
            return name, embedder.source(Path(file), [name])
        arguments = f"{self._literal(reference)}, {self._literal(self._prober.backend.folder)}"
        return f"load_function({arguments})", embedder.source(Path(loading.__file__), ["load_function"])

    def _interpreter_note(self) -> str:
        python = self._environment.python
        return (
            f"# Run this with the backend's interpreter, {self._paths.relative(python)!a}." if python else ""
        )

    def _setup(self, variables: str) -> list[str]:
        """Write what must come before the function's libraries are imported."""
        lines = self._paths.setup(self._options.out)
        names = ["find_project", "work_in"] if lines else []
        if self._environment.env:
            names.append("set_environment")
            lines.append(f"set_environment({variables})")
        return [Embedder().source(Path(runtime.__file__), names), "\n".join(lines)] if lines else []

    def _watchdog(self) -> list[str]:
        finding = self._example.finding
        if finding.kind == "hang":
            return [self._use(runtime.stop_after, repr(self._options.timeout or DEFAULT_TIMEOUT))]
        return [self._use(runtime.show_crashes)] if finding.signal else []

    def _keywords(self, call: Call) -> str:
        profile = self._prober.profile
        keywords = call.all_keywords(profile, profile.args | self._environment.args)
        return self._literal(keywords | (call.extra_arrays or {}))

    def _question(self) -> list[str]:
        prober, (case, source, *_) = self._prober, self._example
        asked = f"function(**{self._keywords(self._call)})"
        if must_raise(case):
            return [self._must_raise(f"lambda: {asked}")]
        operator = operator_of(case)
        theirs = peer_result(prober, self._example)
        shape, dtype = theirs or operator.expected(prober.profile, case, source)
        arguments = {"shape": None if shape is None else tuple(shape), "dtype": dtype}
        if shape and not theirs:
            unknown = Sample(case, source, ((None,) * len(shape), dtype))
            if not operator.judge(prober.profile, prober.check.policy, unknown).finding:
                arguments["may_not_know"] = True
        return [self._use(runtime.check_answer, asked, **arguments)]

    def _array_call(self) -> list[str]:
        case, kind = self._example.case, self._example.finding.kind
        lines = self._guarded_call(self._call)
        if must_raise(case):
            return [*lines, self._must_raise("call.call")]
        if case.form == UNSUPPORTED:
            lines += [f"if {self._use(runtime.is_refused, 'call.call')}:", f"{INDENT}return"]
        outputs = "call.outputs()"
        if self._call.rival:
            rival = self._call.rival
            for name, call in (("rival", rival), ("twin", self._call), ("rivals_twin", rival)):
                lines += self._guarded_call(call, name)
            lines.append(self._use(runtime.check_threads, "call", "rival", "twin", "rivals_twin"))
        elif case.sequence:
            lines += self._guarded_call(self._call, "other")
            outputs = self._use(runtime.outputs_after_others, "call", "other")
        if kind == "unrepeatable":
            return [*lines, self._use(runtime.check_repeatable, "call")]
        if kind == "output-reused" and not case.sequence:
            return [*lines, self._use(runtime.check_output_is_kept, "call")]
        if kind == "unwritten":
            return [*lines, self._use(runtime.check_output_is_not_read, "call")]
        if kind not in OF_VALUES:
            return [*lines, outputs]
        if self._call.may_vary:
            outputs = f"[each for _ in range({VARYING_ROUNDS}) for each in {outputs}]"
        y = self._use(runtime.widened, "y") if case.result_dtype == bfloat16.NAME else "y"
        check = value_check(self._prober, self._example)
        return [*lines, f"for y in {outputs}:", INDENT + self._use(check.function, y, **check.arguments)]

    def _must_raise(self, call: str) -> str:
        return f'assert {self._use(runtime.is_refused, call)}, "it did not raise"'

    def _guarded_call(self, call: Call, name: str = "call") -> list[str]:
        array, table = call.array, call.supports
        shape, dtype = call.result or (call.output_shape, array.dtype.name)
        options: dict[str, Any] = {"result": (shape, dtype)}
        if name != "call":
            options["name"] = name
        if call.view != "contiguous" or table.rows:
            options["view"] = tuple(place(call.view, array.shape, array.itemsize, call.layout, table.rows))
        if self._prober.profile.takes_output:
            placement = place_output(call.view, shape, np.dtype(dtype).itemsize, call.layout, table.rows)
            options["out_view"] = tuple(placement)
            if writable := writable_bytes(placement, shape, call.layout, table.rows):
                options["writable"] = writable
        alignment = max(table.alignment, table.row_alignment)
        if (alignment, table.padding) != (1, 0):
            options |= {"alignment": alignment, "padding": table.padding}
        made = self._use(
            runtime.GuardedCall, "function", "x", repr(call.size), self._keywords(call), **options
        )
        return [f"x = {self._literal(array)}", f"{name} = {made}"]

    def _use(self, function: Callable[..., Any], *expressions: str, **values: Any) -> str:
        """Write a call of a function of `runtime`."""
        self._used.add(function.__name__)
        keywords = (f"{name}={self._literal(value)}" for name, value in values.items())
        return f"{function.__name__}({', '.join([*expressions, *keywords])})"

    def _literal(self, value: Any) -> str:
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key!a}: {self._literal(each)}" for key, each in value.items()) + "}"
        if isinstance(value, list):
            return f"[{', '.join(map(self._literal, value))}]"
        if isinstance(value, float) and not isfinite(value):
            return f"float('{value}')"
        return self._paths.expression(value) if isinstance(value, str) else ascii(value)

    def _array(self, array: Array) -> str:
        if array.size <= MOST_LITERAL_VALUES:
            return f"np.array({self._literal(array.tolist())}, np.{array.dtype})"
        if array.min() == array.max():
            return f"np.full({array.shape}, {self._literal(array.flat[0].item())}, np.{array.dtype})"
        text = base64.encodebytes(zlib.compress(array.tobytes())).decode()
        return self._use(runtime.unpacked, repr(array.dtype.name), repr(array.shape), f'"""\n{text}"""')
