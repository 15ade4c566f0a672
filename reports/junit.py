"""JUnit XML: a suite for each profile, and a test for each family of its cases."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..conformance.results.records import Failure, Results
from . import wording
from .wording import printable

MOST_LISTED = 10


def tree(results: Results) -> Element:
    root = Element("testsuites", name="resizecheck", time=str(results.seconds))
    failed: dict[tuple[str, str], list[Failure]] = defaultdict(list)
    for failure in results.failures:
        if not failure.known:
            failed[failure.profile, failure.case.family].append(failure)
    for profile in results.profiles:
        suite = SubElement(root, "testsuite", name=printable(profile.title))
        for family, counts in profile.families.items():
            test = SubElement(suite, "testcase", classname=printable(profile.name), name=family)
            if failures := failed[profile.name, family]:
                names = {failure.cause for failure in failures}
                causes = [cause for cause in wording.causes_of(results, profile) if cause.name in names]
                lines = [line for cause in causes for line in wording.cause_lines(cause)]
                lines += [f"{each.id}: {each.finding.message}" for each in failures[:MOST_LISTED]]
                SubElement(test, "failure", message=wording.tally(counts)).text = printable("\n".join(lines))
            elif not counts.passed:
                SubElement(test, "skipped", message=wording.tally(counts))
            SubElement(test, "system-out").text = wording.tally(counts)
    if problem := results.error or (results.stopped == "interrupted" and "interrupted"):
        test = SubElement(SubElement(root, "testsuite", name="resizecheck"), "testcase", name="run")
        SubElement(test, "error", message=printable(problem))
    return root


def serialise(root: Element) -> str:
    for element in (root, *root):
        for attribute, tag in (
            ("tests", "testcase"),
            ("failures", "failure"),
            ("errors", "error"),
            ("skipped", "skipped"),
        ):
            element.set(attribute, str(sum(1 for _ in element.iter(tag))))
    indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + tostring(root, encoding="unicode") + "\n"
