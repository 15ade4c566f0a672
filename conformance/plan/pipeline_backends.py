"""Pipelines as backends: telling one from a plain resize, and building it from its name."""

import ast
import os
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace

from ...backends import catalog, pipelines
from ...backends.caller import Call, Caller
from ...backends.declaration import DEFAULT_ENVIRONMENT, Backend, Declaration, OperatorDeclaration, Profile
from ...backends.foreign.callees import is_command
from ...backends.supports import Supports
from ...backends.typed_files import convert, pick, read_table
from ...reference import InputError, parse_layout
from ..operators.pipeline.sizes import Size
from ..operators.pipeline.stages import PipelineProfile, Reference
from ..operators.pipeline.sweep import PHOTOGRAPHS, PIPELINE

HUGGING_FACE = "hf:"
FORMS = ("pillow", "torchvision")
ADAPTERS = Path(pipelines.__file__).parent.resolve()
IMAGES = Supports(channels=(3,), contiguous=True, scale=False)


def is_model(name: str) -> bool:
    return name.lower().endswith(".onnx")


def is_stages_file(name: str) -> bool:
    return name.lower().endswith((".json", ".toml"))


def names_pipeline(like: str | None, folder: Path) -> bool:
    """Whether what `like` names is a pipeline, or a file of its stages, and not a resize."""
    if like and is_stages_file(like):
        return "stages" in read_table(folder / like)
    return bool(like and (":" in like or is_model(like) or like.endswith(".py")))


def read_reference(path: Path) -> Reference:
    table = read_table(path)
    if not table.get("stages"):
        raise InputError(
            f"{path} has no stages, since its pipeline was not understood. Compare with --against instead."
        )
    fields = {key: table[key] for key in Reference.__struct_fields__ if key in table}
    return convert(fields, Reference, str(path))


def pipeline_backend(name: str, declaration: Declaration, folder: Path) -> Backend:
    """Build the backend of a declaration whose function is a pipeline."""
    function = declaration.function or ""
    for key in ("command", "profiles", "spec", "arithmetic", "supports", "operators", "takes_output"):
        if getattr(declaration, key):
            raise InputError(f'"{name}" is to be a pipeline, f(image), so it cannot have {key}.')
    changes: dict[str, Any] = {}
    if function.startswith(HUGGING_FACE):
        adapter = ADAPTERS / "call_transformers.py"
        changes = {"args": _processor(function, folder), "load_check": f"{adapter}:load"}
        install = "pip install 'resizecheck[transformers]'"
        declaration = replace(
            declaration, function=f"{adapter}:preprocess", library="transformers", install=install
        )
    elif is_model(function):
        changes = {"function": f"{ADAPTERS / 'call_model.py'}:preprocess", "takes_layout": False}
    backend = catalog.build(name, replace(declaration, like=None, spec={"kernel": "linear"}), folder)
    fields = asdict(backend.profiles[0]) | changes
    if not changes and catalog.is_adapter(fields["function"]):
        raise InputError(f'"{name}" cannot be a pipeline. That is a Python function, a model or hf:NAME.')
    operators = {PIPELINE: OperatorDeclaration(fields["function"], (IMAGES,))}
    fields |= {"like": declaration.like, "supports": (), "operators": operators}
    return replace(backend, profiles=(PipelineProfile(**fields),))


def _processor(function: str, folder: Path) -> dict[str, str]:
    """Split hf:NAME_OR_FOLDER@FORM."""
    name, form = function.removeprefix(HUGGING_FACE), ""
    if "@" in name and not (folder / name).exists():
        name, _, form = name.rpartition("@")
        form = pick("form of a processor", form, FORMS)
    if not name:
        raise InputError(f'"{function}" names no processor. Write hf:NAME or hf:FOLDER.')
    path = folder / os.path.expanduser(name)
    return {"name": str(path.resolve()) if path.exists() else name, "form": form}


def _description(backend: Backend) -> dict[str, Any]:
    """Ask a model what it takes."""
    asked = replace(backend.profiles[0], function=f"{ADAPTERS / 'call_model.py'}:describe")
    with closing(Caller(backend, backend.environments[DEFAULT_ENVIRONMENT], None, repeats=False)) as caller:
        outcome = caller.ask(asked, {})
    description: dict[str, Any] = outcome.answer or {"error": outcome.message}
    return description


def only_size_of(backend: Backend) -> Size | None:
    """Return the one size at which a model with a fixed input is called."""
    if "model" not in backend.profiles[0].args or not catalog.is_adapter(backend.profiles[0].function):
        return None
    description = _description(backend)
    if "error" in description:
        raise InputError(f"{backend.name} will not load as a pipeline: {description['error']}")
    height, width = description["fixed"]
    return (height or PHOTOGRAPHS[0][0], width or PHOTOGRAPHS[0][1]) if height or width else None


def is_pipeline(name: str, python: str | None) -> bool:
    """Whether a name that comes with no `like` is a pipeline's. A function is one if it takes no size."""
    if name.startswith(HUGGING_FACE):
        return True
    if is_command(name) or not (":" in name or is_model(name)):
        return False
    if (count := _declared_parameters(name)) is not None:
        return count < 2
    with suppress(InputError):  # whatever is wrong with it is said when it is loaded as a resize
        backend = pipeline_backend(name, Declaration(function=name, python=python), Path.cwd())
        if is_model(name):
            return bool(_description(backend).get("does_more"))
        with closing(
            Caller(backend, backend.environments[DEFAULT_ENVIRONMENT], None, repeats=False)
        ) as caller:
            return _works_without_size(caller, backend.profiles[0])
    return False


def _works_without_size(caller: Caller, profile: Profile) -> bool:
    """Whether a function takes an image alone, and does not simply resize it to a size that it is given."""
    if len(caller.loaded(profile).parameters) == 1:
        return True
    white = np.full((*PHOTOGRAPHS[0], 3), 255, np.uint8)
    with_size = Call(white, (40, 8), None, parse_layout("HWC"), "contiguous", IMAGES)
    [resized] = caller.call(profile, {}, [with_size])
    if resized.output is not None and resized.output.all() and not np.ptp(resized.output):
        return False
    [alone] = caller.call(profile, {}, [with_size._replace(is_question=True, passes_image=True)])
    return alone.output is not None


def _declared_parameters(name: str) -> int | None:
    """Count the parameters of a plain `def`, where that settles it. This saves importing its file."""
    file, _, function = name.rpartition(":")
    try:
        statements = ast.parse(Path(file).expanduser().read_bytes()).body if file.endswith(".py") else []
    except (OSError, SyntaxError, ValueError):
        return None
    for each in reversed(statements):
        if isinstance(each, ast.FunctionDef) and each.name == function:
            count = len(each.args.posonlyargs + each.args.args)
            is_settled = not each.decorator_list and not each.args.vararg
            return count if is_settled and (count == 1 or count - len(each.args.defaults) >= 2) else None
    return None
