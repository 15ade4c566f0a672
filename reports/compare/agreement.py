"""The heat map of a run."""

from ...conformance.results.records import Results
from ...explain.compare.agreement import gaps_between_specs
from ..heat_map import SHADES as SHADES
from ..heat_map import HeatMap


def of_specs(results: Results) -> HeatMap:
    return HeatMap(gaps_between_specs(results.profiles))
