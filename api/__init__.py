"""A conformance and benchmark suite for image and tensor resizing."""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .asserting import assert_resized
    from .checking import run
    from .conformance.results.records import Results
    from .reference import InputError, Rule, Spec, affine_grid, infer_affine_grid
    from .resizing import infer, oracle, resize

__all__ = [
    "InputError",
    "Results",
    "Rule",
    "Spec",
    "affine_grid",
    "assert_resized",
    "infer",
    "infer_affine_grid",
    "oracle",
    "resize",
    "run",
]

# Each name is imported on first use: pytest loads this package in every project, used or not.
_HOMES = {
    "InputError": ".reference",
    "Results": ".conformance.results.records",
    "Rule": ".reference",
    "Spec": ".reference",
    "affine_grid": ".reference",
    "assert_resized": ".asserting",
    "infer": ".resizing",
    "infer_affine_grid": ".reference",
    "oracle": ".resizing",
    "resize": ".resizing",
    "run": ".checking",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name], __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
