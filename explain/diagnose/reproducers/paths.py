"""Writing a backend's paths so that a script still finds them after it, or the project, has moved."""

import os
import re
import shutil
from pathlib import Path

from ....backends.declaration import Backend, Profile
from ....backends.foreign.callees import callee_of
from ....backends.worker.checkouts import checkout_of, locate


class ProjectPaths:
    """Writes the paths in a backend's checkout as relative to `project`, a variable of the script."""

    def __init__(self, backend: Backend, profile: Profile) -> None:
        self._profile = profile
        # The folder of a built-in backend is ours. Its interpreter and its variables are the project's.
        self._project = Path.cwd() if backend.is_builtin else Path(backend.folder)
        self._checkout = checkout_of(str(self._project), str(self._project))
        # A path may be one of a list, or the value of an option, and may end in :NAME.
        top = re.escape(self._checkout.rstrip("/"))
        self._pattern = re.compile(rf"(?:^|(?<=[:=]))({top}(?:/[^:]*)?)(?=:|$)")
        self._is_used = False

    def expression(self, text: str) -> str:
        """Write a string in Python."""
        pieces = self._pattern.split(text)
        written = (
            self._path(each) if index % 2 else ascii(each) for index, each in enumerate(pieces) if each
        )
        return " + ".join(written) or "''"

    def relative(self, path: str) -> str:
        """Return a path from the project's folder, or as it is if it lies outside the checkout."""
        if Path(path).is_relative_to(self._project):  # this keeps a "..", which may follow a link
            return str(Path(path).relative_to(self._project))
        return os.path.relpath(path, self._project) if Path(path).is_relative_to(self._checkout) else path

    def setup(self, out: Path | None) -> list[str]:
        """Write the lines that set `project`, for a script among the results in `out`, if it needs them."""
        if not self._is_used:
            return []
        from_script = os.path.relpath(self._project, out.resolve() / "repro") if out else ""
        from_start, start = os.path.relpath(self._project), self.relative(os.getcwd())
        lines = [f"project = find_project({self._landmarks()!a}, {from_script!a}, {from_start!a})"]
        return lines if os.path.isabs(start) else [*lines, f"work_in({self._path(os.getcwd())})"]

    def _path(self, path: str) -> str:
        self._is_used, relative = True, self.relative(path)
        return "project" if relative == "." else f"os.path.join(project, {relative!a})"

    def _landmarks(self) -> list[str]:
        """List the project's files that the call cannot do without."""
        profile, project = self._profile, self._project
        where = profile.function.rpartition(":")[0]
        if callee := callee_of(profile, str(project)):
            # A program on the PATH may lie elsewhere on another machine.
            paths = [path for path in callee.files if path != shutil.which(os.path.basename(path))]
            paths += [value for value in profile.args.values() if isinstance(value, str)]
        elif where.endswith(".py"):
            paths = [where]
        else:
            top, folders = where.partition(".")[0], locate(where, str(project)).search_path
            paths = [os.path.join(folder, name) for folder in folders for name in (top, f"{top}.py")]
        found = (self.relative(path) for path in paths if os.path.isabs(path) and os.path.exists(path))
        return sorted({path for path in found if path != "." and not os.path.isabs(path)})
