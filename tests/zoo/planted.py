"""Running the zoo's resizers, and scoring a diagnosis against the fault that was planted."""

import registry
from resizecheck.conformance.cases.conditions import parse_condition
from resizecheck.conformance.plan.planning import Request, make_plan
from resizecheck.conformance.plan.targets import FunctionOptions

ENTRIES = registry.load()
RIGHT = [entry for entry in ENTRIES if entry.right]
WRONG = [entry for entry in ENTRIES if not entry.right]
BY_NAME = {entry.name: entry for entry in ENTRIES}


def timeout_for(entry):
    return 1 if entry.kind == "hang" else None


def plan_for(entry, **options):
    return make_plan(
        Request(
            backends=(f"{entry.file}:{entry.name}",),
            function=FunctionOptions(entry.like, (entry.layout,), (entry.dtype,), entry.channels or ()),
            timeout=timeout_for(entry),
            known_failures=(),
            **options,
        )
    )


def names_the_cause(entry, plan, results):
    """Whether the largest cause states the planted one. A condition may be worded otherwise, or narrower."""
    labels = results.causes[0].labels if results.causes else ()
    kind, _, planted = entry.cause.partition(":")
    if kind in ("spec", "where"):
        return any(
            label.startswith(kind) and planted in label.partition(":")[2].split(",") for label in labels
        )
    if entry.cause == "conduct:exception":  # two exceptions are kinds of their own
        return bool({entry.cause, "conduct:memory", "conduct:not-implemented"} & set(labels))
    if kind != "when":
        return entry.cause in labels
    stated = [parse_condition(label[5:]) for label in labels if label.startswith("when:")]
    facts = [case.facts() for chunk in plan.chunks for case in chunk.cases]
    admitted = [each for each in facts if stated and stated[0](each)]
    holds = compile(planted, "planted", "eval")
    return bool(admitted) and sum(bool(eval(holds, {}, each)) for each in admitted) >= 0.9 * len(admitted)
