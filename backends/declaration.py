"""A backend as its TOML declaration gives it, and as the rest of the program uses it."""

from typing import Any

from msgspec import Struct

from ..reference import Spec
from .arithmetic import Arithmetic
from .supports import Supports

DEFAULT_ENVIRONMENT = "default"


class Environment(Struct, frozen=True, forbid_unknown_fields=True):
    """Another way to run the same backend: its scalar path, say, or more threads."""

    env: dict[str, Any] = {}
    args: dict[str, Any] = {}
    python: str | None = None


class ProfileDeclaration(Struct, frozen=True, forbid_unknown_fields=True):
    """What a backend's table says of all its profiles, or a profile's table of itself."""

    function: str | None = None
    command: str | None = None
    like: str | None = None
    spec: dict[str, Any] = {}
    arithmetic: dict[str, Arithmetic] = {}
    args: dict[str, Any] = {}
    supports: tuple[Supports, ...] = ()


class Declaration(ProfileDeclaration, frozen=True, forbid_unknown_fields=True):
    extends: str | None = None
    profiles: dict[str, ProfileDeclaration] = {}
    library: str | None = None
    takes_layout: bool = False
    takes_output: bool = False
    call: str | None = None
    python: str | None = None
    env: dict[str, Any] = {}
    environments: dict[str, Environment] = {}
    known_failures: tuple[str, ...] = ()


class Profile(Struct, frozen=True):
    """A named Spec, the arithmetic that each dtype is allowed, and how to call it."""

    name: str
    spec: Spec
    arithmetic: dict[str, tuple[Arithmetic, ...]]
    function: str
    args: dict[str, Any]
    supports: tuple[Supports, ...]
    like: str | None = None
    call: str | None = None
    takes_layout: bool = False
    takes_output: bool = False
    # A function of `args` that raises if what the adapter calls will not load.
    trial: str | None = None


class Backend(Struct, frozen=True):
    """Paths here are absolute, and each environment holds the backend's own `python` and `env`."""

    name: str
    profiles: tuple[Profile, ...]
    environments: dict[str, Environment]
    folder: str
    library: str | None = None
    known_failures: tuple[str, ...] = ()
