"""Which code a worker has really loaded."""

from msgspec import Struct


class LoadedCode(Struct, frozen=True):
    """`files` has a digest of each file of the backend's own, by a name that is the same on any machine."""

    version: str | None = None
    python: str = ""
    parameters: tuple[str, ...] = ()
    files: dict[str, str] = {}
