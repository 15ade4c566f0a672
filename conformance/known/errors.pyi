from ..judge.sample import Floats

def errors_in_levels(
    got: Floats, expected: Floats, floor: float, relative: float, level: float, out: Floats
) -> int: ...
