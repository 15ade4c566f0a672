"""JUnit XML, as CI services need it."""

from xml.etree import ElementTree

from resizecheck.conformance.results.records import Results
from resizecheck.reports import junit


def parsed(**fields):
    return ElementTree.fromstring(junit.serialise(junit.tree(Results(matrix="quick", **fields))))


def test_the_root_has_only_what_the_schema_of_jenkins_xunit_allows():
    root = parsed(not_run={"pillow.box": "it has no case"}, seconds=1e-5)
    assert set(root.attrib) == {"name", "time", "tests", "failures", "errors"}
    assert root.get("time") == "0.000"
    assert root.find("testsuite").get("skipped") == "1"


def test_an_error_has_a_body():
    error = parsed(aborted="mine will not load:\nNo module named 'x'").find(".//error")
    assert error.get("message") == "mine will not load:"
    assert "No module named 'x'" in error.text
