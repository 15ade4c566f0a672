"""Examples for a node whose shapes the graph does not settle, and a smaller stand-in for a huge one."""

from math import prod

from msgspec.structs import replace

from ...backends.graphs.meaning import Job, Node
from ...reference import InputError, parse_layout

# Lengths in and out: doubling, a ratio with ties, shrinking, and coprime lengths.
EXAMPLES = ((16, 32), (20, 24), (50, 20), (37, 61))
CHANNELS = 3


def examples_of(node: Node) -> list[Node]:
    """Return the node itself if it is settled. Otherwise its axes are taken to be channels-first."""
    is_open = {"sizes", "scales"} & {*node.open} and not (node.sizes or node.scales)
    if node.shape and None not in node.shape and not is_open:
        return [node]
    if not node.shape or not node.dtype:
        raise InputError("the rank or the dtype of its input does not follow from the graph.")
    first_spatial = 2 if len(node.shape) > 2 else 0
    stated = dict(zip(node.axes, node.sizes or (), strict=False))
    examples = []
    for n, m in EXAMPLES:
        usual = [stated.get(0, 1), stated.get(1, CHANNELS)][:first_spatial] + [n] * len(node.shape)
        shape = tuple(own or other for own, other in zip(node.shape, usual, strict=False))
        example = replace(node, shape=shape)
        if is_open and "sizes" in node.open:
            sizes = (shape[a] if a < first_spatial else -(-shape[a] * m // n) for a in node.axes)
            example = replace(example, sizes=tuple(sizes))
        elif is_open:
            example = replace(example, scales=tuple(1.0 if a < first_spatial else m / n for a in node.axes))
        examples.append(example)
    return examples


def with_fewer_planes(node: Node, job: Job, most_values: int) -> Node:
    """Cut the batch, and then the channels, until the node has no more than so many values in and out."""
    shape, spatial = [length or 0 for length in node.shape], parse_layout(job.layout).spatial
    planes = [axis for axis in range(len(shape)) if axis not in spatial]
    for axis in planes:
        values = prod(shape[each] for each in planes) * (prod(job.source) + prod(job.size))
        shape[axis] = min(shape[axis], max(shape[axis] * most_values // values, 1))
    sizes = node.sizes and tuple(
        shape[axis] if axis in planes else m for axis, m in zip(node.axes, node.sizes, strict=True)
    )
    return replace(node, shape=tuple(shape), sizes=sizes)
