"""A backend as its TOML declaration gives it, and as the rest of the program uses it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from ..reference import Spec
from .arithmetic import Arithmetic
from .releases import may_be_in_range
from .supports import Supports

DEFAULT_ENVIRONMENT = "default"
RESIZE = "resize"


class Environment(Struct, frozen=True, forbid_unknown_fields=True):
    """Another way to run the same backend: its scalar path, say, or more threads."""

    env: dict[str, Any] = {}
    args: dict[str, Any] = {}
    python: str | None = None
    # For one that is slow or not always there: it takes so many cases of each family, not a share of them.
    cases_per_family: Annotated[int, Meta(ge=0)] | None = None


class OperatorDeclaration(Struct, frozen=True, forbid_unknown_fields=True):
    """The function and tables of an operator other than the resize, such as its gradient."""

    function: str
    supports: tuple[Supports, ...]


class PictureRule(Struct, frozen=True, forbid_unknown_fields=True):
    """What a library does to one kind of picture, whichever profile is asked for."""

    args: dict[str, Any] = {}
    spec: dict[str, Any] = {}


# "alpha" is for RGBA and LA pictures, and "indexed" for those with a palette or one bit.
PictureRules = dict[Literal["alpha", "indexed"], PictureRule]


class ProfileDeclaration(Struct, frozen=True, forbid_unknown_fields=True):
    """The keys that a profile's table may set, or a backend's table for all its profiles."""

    function: str | None = None
    command: str | None = None
    like: str | None = None
    spec: dict[str, Any] = {}
    arithmetic: dict[str, Arithmetic] = {}
    args: dict[str, Any] = {}
    supports: tuple[Supports, ...] = ()
    refuses: dict[str, dict[str, Any]] = {}
    # The releases of the library that have it, as in ">=2.1".
    versions: str | None = None
    call: str | None = None
    pictures: PictureRules = {}


class Declaration(ProfileDeclaration, frozen=True, forbid_unknown_fields=True):
    extends: str | None = None
    profiles: dict[str, ProfileDeclaration] = {}
    library: str | None = None
    # The command that installs the library.
    install: str | None = None
    # The releases of the library on which this declaration was run.
    tested: tuple[str, ...] = ()
    takes_layout: bool = False
    takes_output: bool = False
    python: str | None = None
    env: dict[str, Any] = {}
    environments: dict[str, Environment] = {}
    operators: dict[str, OperatorDeclaration] = {}
    known_failures: tuple[str, ...] = ()
    # True for profiles that are taken from a library's documentation. They have nothing to call.
    from_documentation: bool = False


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
    load_check: str | None = None
    operators: dict[str, OperatorDeclaration] = {}
    # For each name, args with which a call must raise.
    refuses: dict[str, dict[str, Any]] = {}
    pictures: PictureRules = {}
    # The built-in profiles whose code it runs, as a model runs its runtime's, and whose defects it has.
    runs_as: tuple[str, ...] = ()

    @property
    def every_table(self) -> tuple[Supports, ...]:
        """The `supports` tables of the resize and of every other operator."""
        return (*self.supports, *(table for each in self.operators.values() for table in each.supports))

    def for_version(self, version: str | None) -> "Profile":
        """Return the profile less the tables that this release of its library lacks, or else itself."""
        kept = tuple(table for table in self.supports if may_be_in_range(version, table.versions))
        return self if len(kept) == len(self.supports) else replace(self, supports=kept)

    def for_operator(self, operator: str) -> "Profile":
        """Return a copy that calls that operator. It supports nothing if the profile has no such operator."""
        if operator == RESIZE:
            return self
        own = self.operators.get(operator, OperatorDeclaration(self.function, ()))
        return replace(
            self, function=own.function, supports=own.supports, load_check=None, takes_output=False
        )


class Backend(Struct, frozen=True):
    """A backend, ready to call. Its paths are absolute, and each environment has its `python` and `env`."""

    name: str
    profiles: tuple[Profile, ...]
    environments: dict[str, Environment]
    folder: str
    library: str | None = None
    known_failures: tuple[str, ...] = ()
    # True for one of ours, under whatever name or interpreter.
    is_builtin: bool = False
    install: str | None = None
    # Oldest first.
    tested: tuple[str, ...] = ()
    from_documentation: bool = False

    def renamed(self, name: str) -> "Backend":
        profiles = (replace(each, name=name + each.name.removeprefix(self.name)) for each in self.profiles)
        return replace(self, name=name, profiles=tuple(profiles))
