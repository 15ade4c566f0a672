"""Profiles and functions as things that resize a picture, whatever layout and dtype they take."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...backends import catalog
from ...backends.arithmetic import DTYPES
from ...backends.caller import NotInstalled
from ...backends.declaration import Profile
from ...conformance.cases.case import Case
from ...conformance.cases.images import ImageKind, InputImage
from ...conformance.judge.finding import Finding
from ...conformance.judge.sample import Array
from ...conformance.plan.peers import Peer
from ...conformance.plan.targets import Target
from ...conformance.run.executor import Executor
from ...conformance.run.verdicts import Unsupported
from ...reference import Spec, parse_layout
from ..identify.identification import identify
from ..identify.identity import Identity
from ..identify.probing import CannotProbe
from ..probe.images import case_for
from ..probe.prober import Prober, Sample
from ..probe.probes import spec_for
from .records import Levels, Treatment


class Resized(NamedTuple):
    """A picture's result in HWC, and the profile that it was resized under."""

    sample: Sample
    profile: Profile
    treatment: Treatment


class ImageResizer:
    """One side of a comparison. `identity` is what probing found, for a function that was given no Spec."""

    def __init__(self, prober: Prober, identity: Identity | None = None, unprobed: str = "") -> None:
        self.prober, self.identity, self.unprobed = prober, identity, unprobed
        self._returned_dtypes: dict[str, str] = {}
        self._returned_levels: dict[tuple[str, int, Levels], Levels | None] = {}

    @property
    def profile(self) -> Profile:
        return self.prober.profile

    @property
    def spec(self) -> Spec | None:
        """None for a function that nothing fits, or that could not be probed."""
        if self.unprobed or (self.identity and not self.identity.spec):
            return None
        return self.profile.spec

    def resize(self, pixels: Array, size: tuple[int, int]) -> Sample | Finding | Unsupported:
        """Resize values in their own dtype."""
        return self._resize(self.profile, pixels, size)

    def resize_image(
        self, image: InputImage, levels: Levels, size: tuple[int, int]
    ) -> Resized | Finding | Unsupported:
        """Resize a picture as the backend would resize its file. The result is left as it comes back.

        A backend that does not take its dtype gets the same values as floats.
        """
        profile = _profile_for(self.profile, image.kind)
        case = case_for(image.pixels, size)
        dtypes = [each for each in (case.dtype, "float32", "float64") if np.can_cast(case.dtype, each)]
        given = next((each for each in dtypes if self._takes(profile, replace(case, dtype=each))), case.dtype)
        pixels = image.pixels.astype(given, copy=False)
        sample = self._resize(profile, pixels, size)
        if not isinstance(sample, Sample):
            return sample
        spec = self.spec and _canonical(profile.spec, sample.case)
        treatment = Treatment(
            spec,
            case.dtype,
            given,
            sample.output.dtype.name,
            by_channel=not self._form(profile, sample.case),
            rule=image.kind if spec and spec != _canonical(self.profile.spec, sample.case) else "plain",
            levels=self._levels_returned(profile, sample, levels),
        )
        return Resized(sample, replace(profile, spec=spec_for(profile.spec, sample.case)), treatment)

    def _takes(self, profile: Profile, case: Case) -> bool:
        return bool(self._form(profile, case)) or self._takes_by_channel(profile, case)

    def _takes_by_channel(self, profile: Profile, case: Case) -> bool:
        if spec_for(profile.spec, case).has_alpha:
            return False
        return bool(self._form(profile, replace(case, channels=1)))

    def _peer(self, profile: Profile, case: Case) -> tuple[Peer, Case]:
        """Return the side as a peer, and the case with the dtype that it is known to return."""
        if returned := self._returned_dtypes.get(case.dtype):
            tables = tuple(replace(table, fixed_out_dtype=returned) for table in profile.supports)
            profile = replace(profile, supports=tables)
        fixed = (table.fixed_out_dtype for table in profile.supports if case.dtype in table.dtypes)
        return Peer(profile.name, self.prober.backend, profile), replace(case, out_dtype=next(fixed, None))

    def _form(self, profile: Profile, case: Case) -> Case | None:
        peer, case = self._peer(profile, case)
        return _form_for(peer, case)

    def _resize(
        self, profile: Profile, pixels: Array, size: tuple[int, int]
    ) -> Sample | Finding | Unsupported:
        peer, case = self._peer(profile, case_for(pixels, size))
        if form := _form_for(peer, case):
            return self._call(peer.profile or profile, case, form, pixels)
        if not self._takes_by_channel(profile, case):
            layouts = (name for table in profile.supports for name in table.layouts)
            nearest = replace(case, layout=next(filter(case.fits_layout, layouts), case.layout))
            return Unsupported(nearest.why_unsupported((peer.profile or profile).supports))
        planes = []
        for channel in range(case.channels):
            plane = self._resize(profile, pixels[..., [channel]], size)
            if not isinstance(plane, Sample):
                return plane
            planes.append(plane)
        output = np.concatenate([each.output for each in planes], axis=-1)
        return Sample(replace(case, out_dtype=planes[0].case.out_dtype), pixels, output)

    def _call(
        self, profile: Profile, case: Case, form: Case, pixels: Array
    ) -> Sample | Finding | Unsupported:
        prober, layout = Prober(self.prober.executor, self.prober.backend, profile), parse_layout(form.layout)
        table = form.table_in(profile.supports)
        if (
            table
            and table.versions
            and not form.table_in(profile.for_version(prober.load().version).supports)
        ):
            return Unsupported(f"it needs a release {table.versions}")
        if sample := prober.sample(form, layout.pack(np.broadcast_to(pixels, (form.batch, *pixels.shape)))):
            return Sample(case, pixels, layout.unpack(sample.output)[0])
        finding = prober.last_call_fault
        assert finding
        if finding.kind == "not-implemented":
            return Unsupported("it raises NotImplementedError")
        if finding.kind == "dtype" and finding.returned in DTYPES and not case.out_dtype:
            # Preprocessing often takes bytes and returns floats, and those can be compared too.
            self._returned_dtypes[case.dtype] = finding.returned
            return self._resize(profile, pixels, (case.size[0], case.size[1]))
        return finding

    def _levels_returned(self, profile: Profile, sample: Sample, levels: Levels) -> Levels | None:
        """Find out whether the side changes the range, as by dividing by 255."""
        source, output = sample.source, sample.output
        if self.prober.backend.is_builtin or (output.dtype == source.dtype and output.dtype.kind != "f"):
            return None
        key = (source.dtype.name, sample.case.channels, levels)
        if key not in self._returned_levels:
            black, white = (self._flat_result(profile, sample, each) for each in (levels.black, levels.white))
            # Dividing by alpha, or by the largest value, makes NaN of black.
            returned = Levels(0.0 if np.isnan(black) else black, white)
            is_a_range = 0 < returned.span < np.inf
            self._returned_levels[key] = returned if is_a_range and returned.differ_from(levels) else None
        return self._returned_levels[key]

    def _flat_result(self, profile: Profile, sample: Sample, value: float) -> float:
        """Return what a flat picture of this value becomes in its first channel, or NaN."""
        with np.errstate(all="ignore"):
            flat = np.full(sample.source.shape, value).astype(sample.source.dtype)
            result = self._resize(profile, flat, (sample.case.size[0], sample.case.size[1]))
            if not isinstance(result, Sample):
                return np.nan
            # Five digits leave out the rounding of a sum of weights.
            return float(f"{np.median(result.output[..., 0]):.5g}")


def _form_for(peer: Peer, case: Case) -> Case | None:
    """Return the call in a form that the peer takes, with the batch and any whole scale that it has fixed."""
    forms = [case]
    for table in peer.profile.supports if peer.profile else ():
        is_whole = len(table.fixed_scale) == 2 and np.allclose(
            np.multiply(case.source, table.fixed_scale), case.size
        )
        forms.append(
            replace(case, batch=table.fixed_batch or 1, scale=table.fixed_scale if is_whole else None)
        )
    return next(filter(None, (peer.case_for(each, peer.backend) for each in dict.fromkeys(forms))), None)


def _profile_for(profile: Profile, kind: ImageKind) -> Profile:
    """Apply what the backend declares that it does to this kind of picture."""
    if kind not in profile.pictures:
        return profile
    rule = profile.pictures[kind]
    return replace(profile, args=profile.args | rule.args, spec=profile.spec.changed(**rule.spec))


def spec_on(profile: Profile, image: InputImage, size: tuple[int, int]) -> Spec:
    """Return the Spec with which a profile would resize this picture."""
    return _canonical(_profile_for(profile, image.kind).spec, case_for(image.pixels, size))


def _canonical(spec: Spec, case: Case) -> Spec:
    return spec_for(spec, case).canonical(scaled=False)


def installed_resizers(targets: Sequence[Target], executor: Executor) -> Iterator[ImageResizer]:
    """Yield a resizer for each profile. A backend that was not named may be missing."""
    for target in {each.backend.name: each for each in targets}.values():
        for profile in target.profiles:
            prober = Prober(executor, target.backend, profile)
            try:
                prober.load()
            except NotInstalled:
                if target.named:
                    raise
                break
            try:
                yield resizer_for(executor, target, profile)
            except CannotProbe as error:  # it may still resize the pictures
                yield ImageResizer(prober, unprobed=str(error))


def resizer_for(executor: Executor, target: Target, profile: Profile) -> ImageResizer:
    """Make a resizer, identifying a function first if it was given no Spec."""
    prober = Prober(executor, target.backend, profile)
    if not target.blind:
        return ImageResizer(prober)
    identity = identify(prober)
    meaning = catalog.Meaning(identity.spec or identity.nearest or profile.spec, identity.arithmetic)
    profile = replace(profile, spec=meaning.spec, arithmetic=catalog.allowed_by_likeness(meaning))
    return ImageResizer(Prober(executor, target.backend, profile), identity)
