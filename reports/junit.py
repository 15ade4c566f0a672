"""JUnit XML: a suite for each profile, and a test for each family of its cases."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..conformance.results.records import Failure, Results
from . import known, wording
from .wording import printable

MOST_LISTED = 10
_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def empty_tree(seconds: float) -> Element:
    return Element("testsuites", name="resizecheck", time=f"{seconds:.3f}")


def tree(results: Results) -> Element:
    root = empty_tree(results.seconds)
    failed: dict[tuple[str, str], list[Failure]] = defaultdict(list)
    for failure in results.failures:
        if not failure.known:
            failed[failure.profile, failure.case.family].append(failure)
    for profile in results.profiles:
        suite = add_suite(root, profile.title)
        for family, counts in profile.families.items():
            test = add_test(suite, profile.name, family)
            if failures := failed[profile.name, family]:
                names = {failure.cause for failure in failures}
                causes = [cause for cause in wording.causes_of(results, profile) if cause.name in names]
                lines = [line for cause in causes for line in wording.cause_lines(cause)]
                lines += [f"{each.id}: {each.finding.message}" for each in failures[:MOST_LISTED]]
                mark(test, "failure", wording.tally(counts), lines)
            elif not counts.passed:
                mark(test, "skipped", wording.tally(counts))
            SubElement(test, "system-out").text = wording.tally(counts)
    not_run = {each.name: each.message for each in results.backends if each.status == "not-installed"}
    if not_run := not_run | results.not_run:
        suite = add_suite(root, "not run")
        for name, reason in not_run.items():
            mark(add_test(suite, name, "run"), "skipped", reason)
    if notices := [line for _, line in known.notices(results)]:
        SubElement(add_suite(root, "known failures"), "system-out").text = printable("\n".join(notices))
    if results.error or results.stopped in ("interrupted", "gave-up"):
        lines = (results.error or wording.circumstances(results)).splitlines()
        mark(add_test(add_suite(root, "resizecheck"), "resizecheck", "run"), "error", lines[0], lines)
    return root


def add_suite(root: Element, name: str) -> Element:
    return SubElement(root, "testsuite", name=printable(name))


def add_test(suite: Element, classname: str, name: str) -> Element:
    return SubElement(suite, "testcase", classname=printable(classname), name=printable(name))


def mark(
    test: Element, tag: Literal["failure", "error", "skipped"], message: str, lines: Sequence[str] = ()
) -> None:
    """Say that a test did not pass. Some CI services show only the body, so there always is one."""
    SubElement(test, tag, message=printable(message)).text = printable("\n".join(lines) or message)


def serialise(root: Element) -> str:
    for element in (root, *root):
        for attribute, tag in _COUNTED.items():
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    del root.attrib["skipped"]  # the schema of Jenkins's xUnit plugin allows it only on a suite
    indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(root, encoding="unicode") + "\n"
