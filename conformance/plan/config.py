"""`resizecheck.toml`: a project's backends and defaults."""

import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import force_setattr, replace

from ...backends import catalog
from ...backends.declaration import Backend, Declaration
from ...backends.typed_files import read_as
from ...reference.errors import InputError

CONFIG_FILE = "resizecheck.toml"


def per_cent(threshold: float | str) -> float:
    """A share such as 0.05 is refused, since no timing could settle a twentieth of one per cent."""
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
    """Paths in the settings are relative to `folder`."""

    folder: Path
    settings: Settings = Settings()
    backends: dict[str, Backend] = {}


def load_config(path: Path | None = None) -> Config:
    """The given file, or the nearest one from the current folder upward."""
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
            backends[name] = catalog.build(name, declaration, path.parent)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return Config(path.parent.resolve(), settings, backends)
