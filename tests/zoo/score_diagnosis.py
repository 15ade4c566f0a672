"""Counts the planted causes that the diagnosis names: `python tests/zoo/score_diagnosis.py [NAME...]`."""

import sys

from msgspec.structs import replace
from planted import BY_NAME, WRONG, names_the_cause, plan_for
from resizecheck.frontends import gate


def thinned(plan):
    """Every small family whole, and a third to a fifth of each large one, which keeps a sweep short."""
    seen, chunks = set(), []
    for chunk in plan.chunks:
        step = 1 if len(chunk.cases) < 60 or chunk.family == "sequence" else 5 if chunk.family in seen else 3
        seen.add(chunk.family)
        chunks.append(replace(chunk, cases=chunk.cases[::step]))
    return replace(plan, chunks=[chunk for chunk in chunks if chunk.family != "megapixel"])


def main(names):
    labelled = [BY_NAME[name] for name in names] or [entry for entry in WRONG if entry.cause != "other"]
    named = 0
    for entry in labelled:
        plan = thinned(plan_for(entry))
        results = gate.check(plan, jobs=1).results
        if names_the_cause(entry, plan, results):
            named += 1
        else:
            print(f"{entry.name}: {entry.cause}, not {[each.labels for each in results.causes]}", flush=True)
    print(f"{named} of {len(labelled)} named")


if __name__ == "__main__":
    main(sys.argv[1:])
