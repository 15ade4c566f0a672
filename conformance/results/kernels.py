"""The kernel that a failing function was measured to have."""

from msgspec import Struct


class MeasuredKernel(Struct, frozen=True):
    """The weight of one source pixel in the outputs around it, when `axis` went from one length to another.

    `distances` are in source pixels, from that pixel to where each output should lie.
    """

    axis: str
    lengths: tuple[int, int]
    distances: list[float]
    expected: list[float]
    measured: list[float]
    # What gave the expected weights, if that has a name.
    expected_of: str = ""
