"""`resizecheck.toml`: a project's backends and defaults."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import force_setattr, replace

from ...backends import catalog
from ...backends.declaration import RESIZE, Backend, Declaration
from ...backends.typed_files import pick, read_as
from ...reference.errors import InputError
from ..operators.pipeline.sweep import PIPELINE
from ..operators.registry import OPERATORS
from .pipeline_backends import HUGGING_FACE, names_pipeline, pipeline_backend

CONFIG_FILE = "resizecheck.toml"
# As the name of a backend, this stands for every built-in one that is installed.
BUILTIN = "builtin"
# How many folders down a config is looked for, when there is none above.
DEEPEST_SEARCH = 4


def per_cent(threshold: float | str) -> float:
    """Parse a threshold in per cent. A share such as 0.05 is refused: no timing could settle so little."""
    found = re.fullmatch(r"\s*(\d*\.?\d+)\s*%?\s*", str(threshold))
    if not found or float(found[1]) < 0.5:
        raise InputError(f'threshold "{threshold}": give per cent, from 0.5 up, as in "5%".')
    return float(found[1])


class BenchSettings(Struct, frozen=True, forbid_unknown_fields=True):
    matrix: str | None = None
    history: str = "resizecheck-history"
    budget: Annotated[float, Meta(gt=0)] | None = None
    threshold: float | str = 5
    threads: Annotated[int, Meta(ge=1)] = 1
    strict: bool = False

    def __post_init__(self) -> None:
        force_setattr(self, "threshold", per_cent(self.threshold))


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    run: tuple[str, ...] = ()
    matrix: str | None = None
    policy: str | None = None
    against: str | None = None
    timeout: Annotated[float, Meta(gt=0)] | None = None
    known_failures: tuple[str, ...] | None = None
    backends: dict[str, Declaration] = {}
    bench: BenchSettings = BenchSettings()


class Config(Struct, frozen=True):
    """A project's settings, whose paths are relative to `folder`, and the backends that they declare."""

    folder: Path
    settings: Settings = Settings()
    backends: dict[str, Backend] = {}
    path: Path | None = None


def load_config(path: Path | None = None) -> Config:
    """Read the given config, or the nearest one from the current folder upward."""
    here = Path.cwd()
    path = path or next(
        filter(Path.is_file, (folder / CONFIG_FILE for folder in (here, *here.parents))), None
    )
    if path is None:
        return Config(here)
    settings, backends = read_as(Settings, path), {}
    for name, declaration in settings.backends.items():
        if name in catalog.builtin_names() and not (declaration.function or declaration.command):
            declaration = replace(declaration, extends=declaration.extends or name)
        try:
            for operator in declaration.operators:
                pick("operator", operator, [each for each in OPERATORS if each not in (RESIZE, PIPELINE)])
            is_pipeline = (declaration.function or "").startswith(HUGGING_FACE) or names_pipeline(
                declaration.like, path.parent
            )
            backends[name] = (pipeline_backend if is_pipeline else catalog.build)(
                name, declaration, path.parent
            )
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return Config(path.parent.resolve(), settings, backends, path)


def default_names(config: Config) -> tuple[str, ...]:
    """Return what a command runs if it is given no names. The libraries never stand in for a project."""
    if names := config.settings.run or tuple(config.backends):
        return names
    advice = f'To check the installed libraries, name them, or all of them as "{BUILTIN}".'
    if config.path:
        raise InputError(f"{config.path} declares no backend. {advice}")
    if below := next(_configs_below(config.folder, DEEPEST_SEARCH), None):
        raise InputError(
            f"there is no {CONFIG_FILE} here or above, but there is {os.path.relpath(below)}. "
            f"Pass that as --config, or work in its folder. {advice}"
        )
    return (BUILTIN,)


def _configs_below(top: Path, depth: int) -> Iterator[Path]:
    for folder, inner, files in os.walk(top):
        if CONFIG_FILE in files:
            yield Path(folder, CONFIG_FILE)
        is_last = len(Path(folder).relative_to(top).parts) >= depth or "pyvenv.cfg" in files
        inner[:] = [] if is_last else sorted(name for name in inner if not name.startswith("."))
