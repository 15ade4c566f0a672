"""Running each resize of a network alone, in the runtime, at the shapes that it has there."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...backends import catalog
from ...backends.arguments import relatives
from ...backends.arithmetic import DTYPES
from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Declaration, Profile
from ...backends.graphs.meaning import Job, Node, Pass, Survey, job_of, spec_of
from ...backends.models import RUNTIME, ask_about
from ...backends.supports import Supports
from ...conformance.cases.case import Case
from ...conformance.cases.inputs import make_image
from ...conformance.matrix.expansion import MAX_CASE_VALUES
from ...conformance.results.records import BackendRecord, Counts
from ...conformance.run.executor import WorkerExecutor
from ...reference import InputError, parse_layout
from ..compare.judged_calls import judged_calls
from .open_shapes import examples_of, with_fewer_planes
from .records import AuditResults, Check, NodeRecord, Status, Unchecked
from .torch_calls import TORCH, compared_with_torch

# The heights and widths that an input is given where the model leaves them open.
SWEEP = ((224, 224), (480, 640), (375, 500), (320, 416), (97, 131))
# Past so many values in and out, a node is run with fewer planes. A sweep runs it several times.
MOST_VALUES, MOST_VALUES_IN_A_SWEEP = 1 << 25, 1 << 21
RUN_NODE = f"{catalog.BUILTIN_FOLDER.resolve() / 'call_onnxruntime.py'}:run_node"


def audit(
    model: Path,
    shapes: Mapping[str, tuple[int, ...]],
    strict: bool,
    python: str | None,
    timeout: float | None,
) -> AuditResults:
    """`shapes` has those of inputs, or single lengths, by name. The name "" is the only input's."""
    start = time.perf_counter()
    if not model.is_file():
        raise InputError(f"{model}: no such file. Give the path of an ONNX model.")
    with WorkerExecutor(timeout) as executor:
        auditor = _Auditor(executor, strict, python)
        survey = auditor.survey(model, shapes)
        nodes = list(auditor.records(survey.passes))
        backends = auditor.backend_records(nodes)
    counts = Counter(check.status for node in nodes for check in node.checks)
    return AuditResults(
        summary=Counts(counts["passed"], counts["failed"], counts["known"], len(survey.samplers)),
        model=str(model),
        strict=strict,
        is_sweep=len(survey.passes) > 1,
        seconds=round(time.perf_counter() - start, 3),
        backends=backends,
        nodes=nodes,
        not_checked=[Unchecked(*each) for each in survey.samplers],
    )


class _Auditor:
    """Checks nodes, and runs those that are alike only once."""

    def __init__(self, executor: WorkerExecutor, strict: bool, python: str | None) -> None:
        self._executor, self._strict = executor, strict
        self._runtime, self._torch = (
            catalog.build(name, Declaration(extends=name, python=python), Path.cwd())
            for name in (RUNTIME, TORCH)
        )
        self._checks: dict[str, Check] = {}

    def survey(self, model: Path, shapes: Mapping[str, tuple[int, ...]]) -> Survey:
        caller = self._executor.caller(self._runtime, DEFAULT_ENVIRONMENT)
        reader = replace(self._runtime.profiles[0], name=str(model), args={}, takes_layout=False)
        given = {"model": str(model.absolute()), "shapes": dict(shapes), "sweep": SWEEP}
        survey = ask_about(caller, reader, "resize_nodes.py:find", Survey, **given)
        if shapes and (conflicts := survey.passes[0].conflicts):
            raise InputError(
                f"{model} does not take that shape. {conflicts[0]}\nLeave out --shape to try the model's own."
            )
        return survey

    def records(self, passes: list[Pass]) -> Iterator[NodeRecord]:
        most_values = MOST_VALUES if len(passes) == 1 else MOST_VALUES_IN_A_SWEEP
        for versions in zip(*(each.nodes for each in passes), strict=True):
            first, spec, problem = versions[0], None, ""
            checks: dict[tuple[object, ...], Check] = {}
            try:
                spec = spec_of(first)
                for each, node in zip(passes, versions, strict=True):
                    for example in examples_of(node):
                        check = self._check(example, most_values)
                        check = replace(check, model_inputs=each.inputs, is_example=example is not node)
                        checks.setdefault((check.input, check.output, check.scale), check)
                        spec = job_of(example).spec
            except InputError as error:
                problem = str(error)
            yield NodeRecord(
                name=first.name,
                operator=first.operator,
                opset=first.opset,
                dtype=first.dtype,
                spec=spec,
                checks=list(checks.values()),
                problem=problem,
            )

    def backend_records(self, nodes: list[NodeRecord]) -> list[BackendRecord]:
        comparisons = [check.torch for node in nodes for check in node.checks if check.torch]
        has_torch_run = any(each.outcome in ("same", "differs") for each in comparisons)
        return [self._record(each) for each in (self._runtime, self._torch)[: 1 + has_torch_run]]

    def _record(self, backend: Backend) -> BackendRecord:
        loaded = self._executor.load(backend, backend.profiles[0], DEFAULT_ENVIRONMENT)
        return BackendRecord(backend.name, "ran", loaded.version, loaded.python, tested=backend.tested)

    def _check(self, node: Node, most_values: int) -> Check:
        key = repr(replace(node, name=""))
        if key not in self._checks:
            self._checks[key] = self._run(node, most_values)
        return self._checks[key]

    def _run(self, whole: Node, most_values: int) -> Check:
        if whole.dtype not in DTYPES:
            raise InputError(f"its dtype is {whole.dtype}, and not one of {', '.join(DTYPES)}.")
        job = job_of(whole)
        if 0 in job.size or 0 in whole.shape:
            raise InputError(f"its input or output is empty, with the shape {list(whole.shape)} going in.")
        node = with_fewer_planes(whole, job, most_values)
        case, profile = _case_of(node, job), self._profile_of(node, job)
        if case.values > MAX_CASE_VALUES:
            raise InputError(f"one plane of it is past the limit of {MAX_CASE_VALUES:,} values.")
        source = make_image(case, job.spec, case.source)
        ours = next(judged_calls(self._executor, self._runtime, profile, [case], [source]))
        torch = compared_with_torch(self._executor, self._torch, profile, ours, source)
        status: Status = "passed" if not ours.finding else "known" if ours.defects else "failed"
        if self._strict and not (torch and torch.outcome == "same"):
            status = "failed"
        asked = _case_of(whole, job)
        return Check(
            input=asked.shape,
            output=parse_layout(job.layout).shape(asked.batch, asked.channels, job.size),
            layout=job.layout,
            scale=job.scale,
            model_inputs={},
            is_example=False,
            ran_as=case.shape if case != asked else None,
            status=status,
            finding=ours.finding,
            defects=ours.defects,
            torch=torch,
        )

    def _profile_of(self, node: Node, job: Job) -> Profile:
        """Return a profile that runs the node, with the arithmetic and the defects of the code behind it."""
        alike = relatives(self._runtime, job.spec) or relatives(
            self._runtime, job.spec.changed(coords="half_pixel")
        )
        return replace(
            alike[0],
            name=f"{RUNTIME}.node",
            spec=job.spec,
            function=RUN_NODE,
            args={"node": msgspec.to_builtins(node)},
            supports=(Supports(dtypes=DTYPES, layouts=(job.layout,), scale=True),),
            runs_as=tuple(each.name for each in relatives(self._runtime, job.spec)),
        )


def _case_of(node: Node, job: Job) -> Case:
    lengths = dict(zip(job.layout, node.shape, strict=True))
    channels, batch = lengths.get("C") or 1, lengths.get("N") or 1
    return Case(
        "node", node.dtype, job.layout, job.source, job.size, job.scale, channels, batch, repeat=False
    )
