"""Expanding a family into the cases of one profile.

Crossed axes are taken as written, and what the backend does not support is counted as unsupported.
Spread and pairwise axes draw only on what it does support, so a narrow backend loses no sizes.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from math import ceil, prod
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from ...backends.declaration import RESIZE
from ...backends.forms import FITS, PLAIN
from ...backends.supports import Supports
from ...reference import Layout, Spec, output_size, parse_layout
from ...reference.checks import MAX_AXIS_LENGTH
from ...reference.errors import InputError
from ..cases.case import PLANTED, Case, Picture
from ..cases.conditions import Condition, parse_condition
from ..cases.forms import fitted
from ..cases.packed import distinct, held
from ..operators.registry import OPERATORS
from .covering import combine
from .definition import SUPPORTED, USUAL, Family
from .lifting import lifted
from .values import Lengths

MAX_CASE_VALUES = 2**29
# A fixed scale or box may make a case larger by so many values.
MOST_VALUES_GAINED = 2**25
_ALWAYS_SHARED = ("dtype", "layout", "environment")
_DEFAULTS: dict[str, Any] = {"channels": 3, "batch": 1, "content": "noise", "view": "contiguous"}
_ABSENT = {"out_dtype": None, "form": "", "sequence": ""}
_STORAGE = ("dtype", "layout", "channels", "batch", "view")
_BY_AXES = ("axis", "other", "third", "along")
_SOURCES = (*_BY_AXES, "resize", "input", "shape", "image")
_GEOMETRY = (*_SOURCES, "size", "scale", "resized", "window")
# The dtypes for which kernels are tuned, the likeliest first.
_USUAL_DTYPES = ("uint8", "float32")
_PLAIN_LAYOUTS = {1: "NCW", 2: "NCHW", 3: "NCDHW"}
T = TypeVar("T")


class Expansion(NamedTuple):
    cases: Sequence[Case]
    # Each with its reason.
    unsupported: list[tuple[Case, str]]


class Storage(NamedTuple):
    dtype: str
    layout: str
    channels: int
    batch: int
    view: str


def as_fixed_by(case: Case, table: Supports, spec: Spec) -> Case:
    """Return the case with what the table has fixed."""
    source = (
        tuple(fixed or n for fixed, n in zip(table.fixed_input, case.source, strict=False)) or case.source
    )
    scale, out_dtype = table.fixed_scale or case.scale, table.fixed_out_dtype or case.out_dtype
    if table.fixed_scale and not table.fixed_input:  # or a small scale would leave no pixel
        source = tuple(
            n if n * s >= 1 else n + ceil(1 / s) for n, s in zip(source, table.fixed_scale, strict=True)
        )
    size = output_size(spec, source, scale) if scale else case.size
    batch = table.fixed_batch or case.batch
    # A model that computes its sizes from a factor maps coordinates by those sizes.
    scale = scale if table.scale and not table.fixed_size else None
    fixed = replace(
        case, source=source, size=table.fixed_size or size, scale=scale, batch=batch, out_dtype=out_dtype
    )
    if table.fit and 0 not in fixed.size and case.form in ("", *FITS):
        fixed = fitted(replace(fixed, form=table.fit))
    has_one_input = bool(table.fixed_input) and all(table.fixed_input)
    if (
        fixed.values > case.values + MOST_VALUES_GAINED
        and (fixed.scale or table.fixed_scale)
        and not has_one_input
    ):
        return case  # which counts as unsupported
    return fixed


def expand(
    family: Family, spec: Spec, supports: tuple[Supports, ...], environments: Sequence[str]
) -> Expansion:
    excluded = [parse_condition(text) for text in family.exclude]
    at_hand = [table for table in supports if any(map(table.is_for, environments))]
    offered = tuple(table for table in at_hand if bool(table.out_dtypes) == ("out_dtype" in family.axes))
    if family.optional and not offered:
        return Expansion([], [])
    cases = _cases(family, spec, offered or supports, environments)
    if family.operator != RESIZE or "form" in family.axes or any(t.fixes_anything for t in supports):
        cases = (_finished(case, family.operator, spec, supports) for case in cases)
    cases = (case for case in cases if 0 not in case.size)
    if excluded or not set(PLANTED).isdisjoint(family.axes.get("content", ())):
        cases = (case for case in cases if not _is_left_out(case, excluded))
    # Whole shapes, unlike an `axis`, are jobs that somebody has, so they are taken as they are.
    if "axis" in family.axes and any(table.min_size > 1 or table.max_size for table in supports):
        cases = (_lifted_within_limits(case, spec, supports) for case in cases)
        cases = (case for case in cases if not _is_left_out(case, excluded))
    unsupported: list[tuple[Case, str]] = []

    def supported(cases: Iterable[Case]) -> Iterator[Case]:
        for case, reason in _with_reasons(cases, supports, environments):
            if not reason:
                yield case
            elif not family.optional:
                unsupported.append((case, reason))

    return Expansion(held(supported(distinct(held(cases)))), unsupported)


def _with_reasons(
    cases: Iterable[Case], supports: Sequence[Supports], environments: Sequence[str]
) -> Iterator[tuple[Case, str]]:
    """Yield each case with the reason why it is unsupported, or with "". Refuse one that is past a limit."""
    depends_on_lengths = any(each.fixes_anything or each.min_size > 1 or each.max_size for each in supports)
    reasons: dict[tuple[Any, ...], str] = {}
    for case in cases:
        if case.values > MAX_AXIS_LENGTH and (limit := _exceeded_limit(case)):
            raise InputError(f"{case.id} is past the limit of {limit}.")
        kind = case.kind
        if depends_on_lengths or (reason := reasons.get(kind)) is None:
            if case.environment not in environments:
                reason = f"environment {case.environment}"
            else:
                reason = "" if case.table_in(supports) else case.why_unsupported(supports)
            reasons[kind] = reason
        yield case, reason


def _is_left_out(case: Case, excluded: Sequence[Condition]) -> bool:
    if case.content in PLANTED and "float" not in case.dtype:
        return True
    return bool(excluded) and any(holds(case.facts()) for holds in excluded)


def _exceeded_limit(case: Case) -> str:
    if case.batch * case.channels * max(prod(case.source), prod(case.size)) > MAX_CASE_VALUES:
        return f"{MAX_CASE_VALUES:,} values in an array"
    if max(case.source + case.size) > MAX_AXIS_LENGTH:
        return f"{MAX_AXIS_LENGTH:,} on the length of an axis"
    return ""


def _lifted_within_limits(case: Case, spec: Spec, supports: Sequence[Supports]) -> Case:
    if case.form in FITS or not OPERATORS[case.operator].has_source_lengths:
        return case
    other = lifted(case, spec, supports)
    return case if _exceeded_limit(other) else other


def _finished(case: Case, operator: str, spec: Spec, supports: Sequence[Supports]) -> Case:
    """Return the case with what its operator, its form and the backend's fixed sizes imply."""
    case = replace(case, operator=operator, form="" if case.form == PLAIN else case.form)
    case = OPERATORS[operator].complete(case)
    for table in supports:
        if table.fixes_anything and case.dtype in table.dtypes and case.layout in table.layouts:
            return as_fixed_by(case, table, spec)
    return fitted(case) if case.form in FITS else case


def _cases(
    family: Family, spec: Spec, supports: tuple[Supports, ...], environments: Sequence[str]
) -> Iterator[Case]:
    axes = _axes_for(family, supports, environments)
    implied = tuple(key for key in _ALWAYS_SHARED if key not in family.axes)
    pairwise = family.pairwise + tuple(key for key in implied if key not in family.spread)
    shared = {*pairwise, *family.spread, *(key for key in _DEFAULTS if key not in family.axes)}
    # "supported" means the backend's own combinations, whichever layouts each dtype has.
    lenient = shared | {key for key in _STORAGE if SUPPORTED in family.axes.get(key, ())}

    @cache
    def storage_for(wanted: tuple[Any, ...], rank: int | None) -> tuple[Storage, Layout, bool]:
        storage = _adapt(Storage(*wanted), rank, lenient, axes, supports)
        takes_scale = any(
            t.scale and storage.dtype in t.dtypes and storage.layout in t.layouts for t in supports
        )
        return storage, parse_layout(storage.layout), takes_scale

    for columns in combine(family.name, axes, pairwise, family.spread, implied):
        count = len(columns["content"])
        columns = {key: [value] * count for key, value in _ABSENT.items()} | columns
        storages = list(zip(*(columns[key] for key in _STORAGE), strict=True))
        keys = tuple(key for key in _GEOMETRY if key in columns)
        geometries = zip(*(columns[key] for key in keys), strict=True)
        rest = zip(*(columns[key] for key in ("content", "environment", *_ABSENT)), strict=True)
        is_by_axes = set(keys) <= set(_BY_AXES)
        for given, wanted, (content, environment, out_dtype, form, sequence) in zip(
            geometries, storages, rest, strict=True
        ):
            picture = scale = window = None
            if is_by_axes:  # as most cases are
                (dtype, name, channels, batch, view), layout, takes_scale = storage_for(wanted, None)
                source, size = _lengths_by_axes(keys, given, layout.spatial_names)
            else:
                row, rank = dict(zip(keys, given, strict=True)), None
                if "axis" not in row:
                    wanted, picture, rank = _whole_input(row, wanted, family)
                (dtype, name, channels, batch, view), layout, takes_scale = storage_for(wanted, rank)
                source, size, scale = _geometry(row, layout, spec)
                window = _window(row["window"], layout) if "window" in row else None
            yield Case(
                family.name,
                dtype,
                name,
                source,
                size,
                scale if takes_scale else None,
                channels,
                batch,
                "picture" if picture else content,
                view,
                environment,
                out_dtype,
                RESIZE,
                form,
                window,
                sequence,
                picture,
                family.repeat,
            )


def _whole_input(
    row: dict[str, Any], wanted: tuple[Any, ...], family: Family
) -> tuple[tuple[Any, ...], Picture | None, int]:
    """Give a row without an `axis` its input's lengths. Return the storage, picture and rank that it has."""
    if "shape" in row:
        wanted, row["input"] = _unstore(row["shape"], Storage(*wanted))
    if picture := row.get("image"):
        row["input"] = picture.shape[:2]
        own = {"dtype": picture.dtype, "channels": picture.shape[2]}
        wanted = Storage(*wanted)._replace(**{key: own[key] for key in own.keys() - family.axes.keys()})
    if "size" in row and not OPERATORS[family.operator].has_source_lengths:
        row["input"] = row["size"]
    return wanted, picture, len(row["resize"][0] if "resize" in row else row["input"])


def _axes_for(
    family: Family, supports: Sequence[Supports], environments: Sequence[str]
) -> dict[str, Sequence[Any]]:
    supports = [table for table in supports if table.shared] or supports
    offered: dict[str, Sequence[Any]] = {
        "dtype": [dtype for table in supports for dtype in table.dtypes],
        "layout": [layout for table in supports for layout in table.layouts],
        "environment": environments,
    }
    axes = dict(family.axes)
    for key, value in _DEFAULTS.items():
        axes.setdefault(key, [value])
    for key, available in offered.items():
        listed = axes.get(key, [SUPPORTED])
        listed = [each for item in listed for each in (available if item == SUPPORTED else [item])]
        if USUAL in listed:
            listed = [_usual(available) if each == USUAL else each for each in listed]
        if key in family.pairwise + family.spread:
            listed = [item for item in listed if item in available] or listed
        axes[key] = list(dict.fromkeys(listed))
    return axes


def _usual(dtypes: Sequence[str]) -> str:
    return next((each for each in _USUAL_DTYPES if each in dtypes), dtypes[0])


def _unstore(shape: Lengths, wanted: Storage) -> tuple[Storage, Lengths]:
    layout = parse_layout(wanted.layout)
    if len(shape) != layout.rank:
        raise InputError(f"shape {list(shape)} does not have the {layout.rank} axes of {layout.name}.")
    batch = 1 if layout.batch_axis is None else shape[layout.batch_axis]
    channels = prod(shape[axis] for axis in layout.channel_axes)
    return wanted._replace(batch=batch, channels=channels), tuple(shape[axis] for axis in layout.spatial)


def _stand_in(wanted: T, listed: Sequence[T], usable: Sequence[T]) -> T:
    """Return `wanted` if it is usable. Otherwise the usable values take turns, the family's own first."""
    if wanted in usable or not usable:
        return wanted
    choices = [value for value in listed if value in usable] or usable
    return choices[(listed.index(wanted) if wanted in listed else 0) % len(choices)]


def _adapt(
    wanted: Storage,
    rank: int | None,
    lenient: set[str],
    axes: dict[str, Sequence[Any]],
    supports: Sequence[Supports],
) -> Storage:
    dtype, name, channels, batch, view = wanted
    if "image" in axes and "dtype" in lenient:
        dtype = dtype if dtype in axes["dtype"] else _usual(axes["dtype"])
    if "dtype" in lenient and "channels" not in lenient:
        able = [each for table in supports if table.takes_channels(channels) for each in table.dtypes]
        dtype = _stand_in(dtype, axes["dtype"], [each for each in able if each in axes["dtype"]])
    tables = [table for table in supports if dtype in table.dtypes]
    layouts = [n for table in tables for n in table.layouts if rank in (None, len(parse_layout(n).spatial))]
    if "layout" in lenient:
        name = _stand_in(name, axes["layout"], list(dict.fromkeys(layouts)))
        name = name if rank in (None, len(parse_layout(name).spatial)) else _PLAIN_LAYOUTS[rank or 2]
    if name not in layouts and name.removeprefix("N") in layouts and batch == 1:
        name = name.removeprefix("N")
    layout = parse_layout(name)
    tables = [table for table in tables if name in table.layouts]
    if "channels" in lenient and "shape" not in axes:
        counts = [*axes["channels"], *(count for table in tables for count in table.channels), 1, channels]
        channels = _stand_in(
            channels, axes["channels"], [c for c in counts if any(t.takes_channels(c) for t in tables)]
        )
    if "view" in lenient:
        view = _stand_in(view, axes["view"], [each for table in tables for each in table.views])
    channels = 1 if layout.channel_axis is None else -(-channels // layout.block) * layout.block
    return Storage(dtype, name, channels, 1 if layout.batch_axis is None else batch, view)


def _window(shares: tuple[float, ...], layout: Layout) -> tuple[float, ...]:
    """Give each spatial axis a start and an end. From the width outward, they take the given ones in turn."""
    given, rank = len(shares) // 2, len(layout.spatial)
    starts, ends = shares[:given] * rank, shares[given:] * rank
    return starts[-rank:] + ends[-rank:]


@lru_cache(maxsize=1 << 14)
def _lengths_by_axes(keys: tuple[str, ...], given: tuple[Any, ...], names: str) -> tuple[Lengths, Lengths]:
    """Return the source's lengths and the output's on these spatial axes. Many profiles ask for the same."""
    row = dict(zip(keys, given, strict=False))
    letter = row.get("along", "width")[0].upper()
    # The other axes, outermost first. A layout of lower rank has only the last of them, or none.
    pairs = [row.get("third", (2, 3)), row.get("other") or row["axis"]][3 - len(names) :]
    pairs.insert(names.index(letter) if letter in names else len(names) - 1, row["axis"])
    source, size = zip(*pairs, strict=False)
    return source, size


def _geometry(
    row: dict[str, Any], layout: Layout, spec: Spec
) -> tuple[Lengths, Lengths, tuple[float, ...] | None]:
    names = layout.spatial_names
    size: Any
    if "axis" in row:
        keys = tuple(key for key in _BY_AXES if key in row)
        source, size = _lengths_by_axes(keys, tuple(row[key] for key in keys), names)
    else:
        source, size = row["resize"] if "resize" in row else (row["input"], row.get("size"))
    scale: Any = row.get("scale")
    for given in (source, size or scale):
        if len(given) != len(names) and (given is source or len(given) > 1):
            raise InputError(f"{list(given)} does not fit the {len(names)} spatial axes of {layout.name}.")
    if scale:
        scale = scale * (len(names) // len(scale))
        size = output_size(spec, source, scale)
    size = size * (len(names) // len(size))
    if "resized" in row:
        size = tuple(
            m if name in row["resized"] else n for name, n, m in zip(names, source, size, strict=True)
        )
        scale = scale and tuple(
            s if name in row["resized"] else 1.0 for name, s in zip(names, scale, strict=True)
        )
    return source, size, scale
