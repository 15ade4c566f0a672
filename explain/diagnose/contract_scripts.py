"""A broken contract as a standalone program that needs only NumPy and the backend."""

import re
from math import isfinite

from ...backends import bfloat16
from ...conformance.cases.forms import must_raise
from ...conformance.operators.registry import operator_of
from ...conformance.results.records import Failure
from ..probe.prober import Prober
from .scripts import joined, literal, opening

_WRONG_VALUE = re.compile(r"at (\[[\d, ]+\]): got (\S+), (?:expected (\S+)(?: ± (\S+))?|though)")


def contract_script(prober: Prober, failure: Failure, headline: str) -> str:
    case, profile = failure.case, prober.profile
    call = operator_of(case).call(profile, case, prober.input_for(case))
    keywords = call.all_keywords(profile, profile.args | prober.backend.environments[case.environment].args)
    body = [] if call.is_question else [f"x = {literal(call.array)}"]
    made = f"function({'' if call.is_question else f'x, {call.size!r}, '}**{keywords!a})"
    if must_raise(case):
        body += ["try:", f"    {made}", "except Exception:", "    pass", "else:"]
        body.append('    raise AssertionError("it did not raise")')
    elif call.is_question:
        expected = operator_of(case).expected(profile, case, call.array)
        body += [f"answer = {made}", f"assert answer == {expected!r}, answer"]
    else:
        body += [f"y = np.array({made})", f"assert (y.shape, y.dtype) == {call.result!r}, (y.shape, y.dtype)"]
        if case.dtype == bfloat16.NAME:
            body.append("y = (y.astype(np.uint32) << 16).view(np.float32)")
        body += _value_check(failure.finding.message)
    return joined(opening(prober, case, failure.finding, headline, "function"), body)


def _value_check(message: str) -> list[str]:
    """Of the one value that the finding names."""
    if not (found := _WRONG_VALUE.match(message)):
        return []
    at, got, due, bound = found.groups()
    if due and not isfinite(float(due)):
        return [f"assert np.array_equal(y{at}, float({due!r}), equal_nan=True), y{at}"]
    if due:
        return [f"assert abs(float(y{at}) - float({due!r})) <= {bound or 0}, y{at}"]
    return [f"assert np.isfinite(y{at}) != np.isfinite(float({got!r})), y{at}"]
