"""`resizecheck.toml`: a project's backends and defaults."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from ..backends import catalog
from ..backends.declaration import Backend, Declaration
from ..backends.typed_files import read_as
from ..reference.errors import InputError

CONFIG_FILE = "resizecheck.toml"


class BenchSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`threshold` is in per cent."""

    matrix: str | None = None
    history: str = "resizecheck-history"
    budget: Annotated[float, Meta(gt=0)] | None = None
    threshold: Annotated[float, Meta(ge=0.5)] = 5
    threads: Annotated[int, Meta(ge=1)] = 1
    strict: bool = False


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
