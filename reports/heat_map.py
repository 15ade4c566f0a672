"""The table of a report that shows how far apart each two profiles are."""

from collections.abc import Mapping

MOST_PROFILES = 80
# A cell's shade is how many of these its difference reaches, in levels of 255.
SHADES = (0.005, 1.5, 4, 16, 48, 128)


class HeatMap:
    """The cells of the table, from the largest difference of each pair."""

    def __init__(self, gaps: Mapping[tuple[str, str], float]) -> None:
        self._gaps = gaps
        self.names = list(dict.fromkeys(name for pair in gaps for name in pair))[:MOST_PROFILES]

    def __bool__(self) -> bool:
        return bool(self.names)

    def gap(self, a: str, b: str) -> float | None:
        return 0.0 if a == b else self._gaps.get((a, b), self._gaps.get((b, a)))

    @staticmethod
    def shade(gap: float) -> int:
        return sum(gap >= limit for limit in SHADES)
