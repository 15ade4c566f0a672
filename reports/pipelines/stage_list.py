"""Every stage of a pipeline, in words."""

from ...conformance.operators.pipeline.stages import Stage, Stages
from .. import spec_text
from . import stage_text


def stage_words(stages: Stages) -> dict[Stage, str]:
    return {
        "size": stage_text.size_rule(stages.size),
        "resize": spec_text.summary(stages.resize.spec),
        "crop": stage_text.crop(stages.crop),
        "pad": stage_text.pad(stages.pad, stages.normalize),
        "channels": stage_text.channels(stages.channels),
        "normalize": stage_text.normalize(stages.normalize),
        "layout": stage_text.layout(stages.layout),
    }
