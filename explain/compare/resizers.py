"""Profiles and functions as things that resize a picture, whatever layout they take."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...backends import catalog
from ...backends.caller import NotInstalled
from ...backends.declaration import Profile
from ...conformance.cases.case import Case
from ...conformance.judge.strips import Array
from ...conformance.plan.peers import Peer
from ...conformance.plan.targets import Target
from ...conformance.run.executor import Executor
from ...reference import parse_layout
from ..identify.identification import identify
from ..probe.prober import Prober, Sample


class ImageResizer(NamedTuple):
    """`has_spec` is false for a function that nothing fits: its profile then holds the nearest Spec."""

    prober: Prober
    has_spec: bool = True

    @property
    def profile(self) -> Profile:
        return self.prober.profile

    def resize(self, picture: Array, size: tuple[int, int]) -> Sample | None:
        """In HWC. None if it does not support the picture, or misbehaves on it."""
        self.prober.last_misconduct = None
        case = Case(
            "picture",
            picture.dtype.name,
            "HWC",
            picture.shape[:2],
            size,
            None,
            picture.shape[2],
            content="wide",
        )
        if form := self._form(case):
            layout = parse_layout(form.layout)
            sample = self.prober.sample(form, layout.pack(picture[None]))
            return sample and Sample(case, picture, layout.unpack(sample.output)[0])
        if (
            case.channels == 1
            or self.profile.spec.premultiply_alpha
            or not self._form(replace(case, channels=1))
        ):
            return None
        planes = [self.resize(picture[..., [channel]], size) for channel in range(case.channels)]
        outputs = [plane.output for plane in planes if plane]
        return (
            Sample(case, picture, np.concatenate(outputs, axis=-1)) if len(outputs) == len(planes) else None
        )

    def resize_somehow(self, picture: Array, size: tuple[int, int]) -> Sample | None:
        """An integer picture goes through float32 and is rounded back, if the backend needs that."""
        if (sample := self.resize(picture, size)) or self.prober.last_misconduct or picture.itemsize > 2:
            return sample
        if picture.dtype.kind == "f" or not (sample := self.resize(picture.astype(np.float32), size)):
            return None
        held = np.iinfo(picture.dtype)
        output = np.rint(np.nan_to_num(sample.output)).clip(held.min, held.max).astype(picture.dtype)
        return Sample(sample.case, picture, output)

    def _form(self, case: Case) -> Case | None:
        return Peer("", self.prober.backend, self.profile).case_for(case, self.prober.backend)


def contenders(targets: Sequence[Target], executor: Executor) -> Iterator[ImageResizer]:
    """Those that are installed. A function with no Spec is identified first."""
    for target in {each.backend.name: each for each in targets}.values():
        for profile in target.profiles:
            try:
                Prober(executor, target.backend, profile).load()
            except NotInstalled:
                if target.named:
                    raise
                break
            yield contender(executor, target, profile)


def contender(executor: Executor, target: Target, profile: Profile) -> ImageResizer:
    backend = target.backend
    if not target.blind:
        return ImageResizer(Prober(executor, backend, profile))
    identity = identify(Prober(executor, backend, profile))
    meaning = catalog.Meaning(identity.spec or identity.nearest or profile.spec, identity.arithmetic)
    profile = replace(profile, spec=meaning.spec, arithmetic=catalog.allowed_by_likeness(meaning))
    return ImageResizer(Prober(executor, backend, profile), identity.spec is not None)
