"""From the entrants' samples to the records of a bench."""

from collections.abc import Iterator, Sequence
from math import prod
from statistics import median

import numpy as np

from ..backends.catalog import REFERENCE
from ..conformance.judge.strips import Floats
from ..explain import specs
from . import verdicts
from .groups import Entrant, Heat
from .records import BASELINE, Change, Gate, Measurement

Pairs = dict[tuple[str, str], list[tuple[Entrant, Entrant]]]


def measurements(heats: Sequence[Heat]) -> Iterator[Measurement]:
    for number, heat in enumerate(heats):
        ours = heat.of("yardstick") or [each for each in heat.entrants if each.backend.name == REFERENCE]
        logs = {each: verdicts.medians(each.samples) for each in heat.entrants}
        yardstick = (ours or heat.entrants)[0]
        # Within a round all met the same machine, so ratios order them better than times do.
        ratios = {
            each: verdicts.estimate(
                logs[each][: len(logs[yardstick])] - logs[yardstick]
                if list(map(len, each.samples)) != list(map(len, yardstick.samples))
                else verdicts.paired(each.samples, yardstick.samples)
            )
            for each in logs
        }
        order = sorted(heat.entrants, key=lambda each: (each.is_known_wrong, ratios[each].mean))
        for rank, entrant in enumerate(order, 1):
            case, seconds = entrant.case, verdicts.estimate(logs[entrant]).interval()
            pixels = case.batch * max(prod(case.source), prod(case.size))
            yield Measurement(
                profile=entrant.profile.name,
                role=entrant.role,
                heat=number,
                meaning=specs.summary(heat.spec),
                id=case.id,
                case=case,
                seconds=seconds,
                first_seconds=median(entrant.first_seconds),
                megapixels_per_second=pixels / seconds.value / 1e6,
                ratio=ratios[entrant].interval() if ours else None,
                peak_bytes=entrant.peak_bytes,
                error=entrant.error or 0.0,
                rank=None if entrant.is_known_wrong else rank,
                samples=entrant.samples,
            )


def pairs_of(heats: Sequence[Heat]) -> Pairs:
    """Each new entrant with its baseline: the profile of the same name, or else the first with its Spec."""
    pairs: Pairs = {}
    for heat in heats:
        old = {_short(each): each for each in heat.of("baseline")}
        for new in heat.of("subject") if old else ():
            other = old.get(_short(new), heat.of("baseline")[0])
            names = new.profile.name, other.profile.name.removeprefix(BASELINE)
            pairs.setdefault(names, []).append((new, other))
    return pairs


def _short(entrant: Entrant) -> str:
    return entrant.profile.name.removeprefix(entrant.backend.name)


def tables_of(pairs: Pairs) -> list[Floats]:
    return [np.array([verdicts.paired(a.samples, b.samples) for a, b in each]) for each in pairs.values()]


def gate_of(pairs: Pairs, threshold: float, strict: bool, seconds: float) -> Gate:
    tables = tables_of(pairs)
    decisions = verdicts.decide(tables, threshold)
    changes = [
        Change(*names, case_id, decision.ratio, decision.verdict)
        for (names, listed), decided in zip(pairs.items(), decisions, strict=True)
        for case_id, decision in zip(["", *(new.case.id for new, _ in listed)], decided, strict=True)
    ]
    gate = Gate(verdict=verdicts.overall(decisions), threshold=threshold, strict=strict, changes=changes)
    if gate.verdict == "inconclusive" and (times := verdicts.more_needed(tables, threshold)):
        gate.budget_needed = float(f"{times * seconds + 5:.2g}")
    return gate
