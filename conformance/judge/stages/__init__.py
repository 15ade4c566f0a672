"""The parts of a Spec that lie around its tap tables. Each knows its own value, bound and laws."""

from functools import lru_cache

from ....reference import Spec
from .alpha import Alpha
from .crop import Crop
from .light import Light
from .stage import Stage

STAGES = (Alpha(), Light(), Crop())


def stages_of(spec: Spec) -> tuple[Stage, ...]:
    return () if spec.is_plain else _applying(spec)


@lru_cache(maxsize=256)
def _applying(spec: Spec) -> tuple[Stage, ...]:
    return tuple(stage for stage in STAGES if stage.applies(spec))
