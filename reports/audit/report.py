"""An audit's results as text, and as the files of its output folder."""

from collections.abc import Callable, Iterator

from ...explain.audit.records import AuditResults, NodeRecord
from .. import html, junit, markdown
from ..folder import JUNIT_FILE, REPORT_FILE, SUMMARY_FILE
from ..wording import plural, printable
from . import sentences

MOST_NODES_IN_MARKDOWN = 40
MOST_NODES_ON_A_PAGE = 300


def text(results: AuditResults, paint: Callable[[str], str] = str) -> str:
    lines = []
    for node in results.nodes:
        lines.append(f"{paint(sentences.status(node))} {printable(node.name)}")
        lines += [*(f"  {printable(line)}" for line in node_lines(node, results.is_sweep)), ""]
    lines += [f"{paint('NOT CHECKED')} {printable(f'{e.name} ({e.operator})')}" for e in results.not_checked]
    lines += sentences.notes(results)
    verdict = paint(sentences.verdict(results))
    return "\n".join(
        [*lines, f"{verdict}: {sentences.headline(results)}. {sentences.circumstances(results)}"]
    )


def node_lines(node: NodeRecord, is_sweep: bool) -> Iterator[str]:
    """Yield a node's meaning and its first check, and any other that shows something else."""
    yield sentences.meaning(node)
    first = sentences.leading_check(node)
    shown = [each for each in node.checks if each is first or sentences.is_remarkable(each)]
    for check in shown:
        yield sentences.shapes(check, is_sweep)
        if check.torch:
            yield f"  {check.torch.call}"
        yield from (f"  {line}" for line in sentences.findings(check))
    if others := [each for each in node.checks if each not in shown]:
        same = sum(each.torch is not None and each.torch.outcome == "same" for each in others)
        yield f"Right at {plural(len(others), 'other shape')}, and the same as torch at {same} of them."
    if node.problem:
        yield f"Not checked: {node.problem}"


def files(results: AuditResults) -> dict[str, str]:
    nodes = sentences.worst_first(results.nodes)[:MOST_NODES_ON_A_PAGE]
    page = html.page("audit.html", results=results, nodes=nodes, sentences=sentences)
    return {JUNIT_FILE: _junit(results), REPORT_FILE: page, SUMMARY_FILE: "\n".join(_markdown(results))}


def _junit(results: AuditResults) -> str:
    root = junit.empty_tree(results.seconds)
    suite = junit.add_suite(root, results.model)
    for node in results.nodes:
        test, lines = (
            junit.add_test(suite, results.model, node.name),
            list(node_lines(node, results.is_sweep)),
        )
        if node.problem:
            junit.mark(test, "error", node.problem, lines)
        elif sentences.status(node) == "FAIL":
            junit.mark(test, "failure", lines[0], lines)
    for each in results.not_checked:
        junit.mark(
            junit.add_test(suite, results.model, each.name), "skipped", f"{each.operator} is not checked"
        )
    if not results.nodes:
        junit.mark(junit.add_test(suite, results.model, "audit"), "error", results.error)
    return junit.serialise(root)


def _markdown(results: AuditResults) -> Iterator[str]:
    yield f"## resizecheck: {sentences.verdict(results)}\n"
    yield (
        markdown.text(f"{results.model}, {sentences.headline(results)}. {sentences.circumstances(results)}")
        + "\n"
    )
    nodes = sentences.worst_first(results.nodes)
    for node in nodes[:MOST_NODES_IN_MARKDOWN]:
        yield f"**{sentences.status(node)}** {markdown.text(node.name)}\n"
        yield markdown.block(map(printable, node_lines(node, results.is_sweep)))
    notes = [f"Not checked: {each.name} ({each.operator})" for each in results.not_checked]
    if rest := nodes[MOST_NODES_IN_MARKDOWN:]:
        notes.insert(0, f"results.json has {plural(len(rest), 'more resize')}.")
    yield markdown.bullets([*notes, *sentences.notes(results)])
