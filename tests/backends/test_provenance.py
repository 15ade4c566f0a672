"""The code that was named is the code that runs."""

import os
import py_compile
import subprocess
import sys
import textwrap
import venv
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
from resizecheck import InputError
from resizecheck.backends import catalog
from resizecheck.backends.caller import Call, Caller
from resizecheck.backends.declaration import Declaration, ProfileDeclaration
from resizecheck.backends.provenance import Side, refuse_same_code
from resizecheck.backends.supports import Supports
from resizecheck.reference import parse_layout

CALL = Call(np.zeros((1, 1, 1), np.uint8), (1, 1), None, parse_layout("HWC"), "contiguous", Supports())
ADDS = "def f(x, size, **_): return x + {}"
WRAPS = "{}\ndef f(x, size): return impl.f(x, size)"


@pytest.fixture(autouse=True)
def in_new_checkout(tmp_path, monkeypatch):
    for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "new").mkdir()
    monkeypatch.chdir(tmp_path / "new")


def write(files, folder="."):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(textwrap.dedent(text))


def called(function=None, folder=".", **declared):
    """Call each profile once, and return the value that it gave and its side."""
    backend = catalog.build(
        "mine", Declaration(function=function, like="pillow.box", **declared), Path(folder)
    )
    environment, found = backend.environments["default"], []
    with closing(Caller(backend, environment, None, repeats=True)) as caller:
        for profile in backend.profiles:
            (outcome,) = caller.call(profile, {}, [CALL])
            assert not outcome.kind, outcome
            found.append((outcome.output.item(), Side(profile, environment, caller.loaded(profile))))
    return found if len(found) > 1 else found[0]


def refusal(new, old):
    try:
        refuse_same_code(new[1], old[1], "peer")
    except InputError as error:
        return str(error)
    return ""


def interpreter(folder, files):
    """Make a virtual environment with NumPy and these installed files."""
    venv.create(folder)
    packages = next(Path(folder).glob("lib/*/site-packages"))
    for installed in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / installed.name).symlink_to(installed)
    write(files, packages)
    return f"{folder}/bin/python"


@pytest.mark.parametrize(
    ("package", "kernel", "statement"),
    [
        ("pkg/__init__.py", "pkg/k.py", "from pkg import impl"),
        ("pkg/__init__.py", "pkg/k.py", "from . import impl"),
        ("pkg/__init__.py", "pkg/k.py", "import impl"),
        ("pkg/empty.txt", "pkg/k.py", "from pkg import impl"),
        ("pkg/empty.txt", "pkg/sub/k.py", "from .. import impl"),
        ("src/pkg/__init__.py", "src/pkg/k.py", "from pkg import impl"),
        ("src/pkg/__init__.py", "tests/k.py", "from pkg import impl"),
    ],
)
@pytest.mark.parametrize("other", ["../main", "baseline"])
def test_a_file_imports_from_its_own_checkout(monkeypatch, other, package, kernel, statement):
    impl = Path(package).with_name("impl.py")
    for value, folder in enumerate([".", other], 1):
        write({package: "", impl: ADDS.format(value), kernel: WRAPS.format(statement)}, folder)
    monkeypatch.setenv("PYTHONPATH", os.path.abspath(impl.parents[1]), os.pathsep)
    new, old = called(f"{kernel}:f"), called(f"{other}/{kernel}:f")
    assert (new[0], old[0], refusal(new, old)) == (1, 2, "")


def test_a_module_comes_from_its_configs_checkout_despite_an_editable_install():
    for value, folder in enumerate([".", "../main"], 1):
        write({"src/pkg/__init__.py": "from .impl import f", "src/pkg/impl.py": ADDS.format(value)}, folder)
    hook = f"""
        import importlib.util, sys
        FILES = {{"pkg": "__init__.py", "pkg.impl": "impl.py"}}
        FOLDER = {os.path.abspath("src/pkg")!a}
        class Finder:
            def find_spec(self, name, *_):
                if name in FILES:
                    return importlib.util.spec_from_file_location(name, FOLDER + "/" + FILES[name])
        sys.meta_path.insert(0, Finder())
        """
    python = os.path.abspath(interpreter("../env", {"hook.py": hook, "hook.pth": "import hook"}))
    assert [called("pkg:f", folder, python=python)[0] for folder in (".", "../main")] == [1, 2]


def test_a_backends_own_environment_chooses_between_copies_of_a_package():
    write(
        {"src/impl.py": ADDS.format(1), "k.py": WRAPS.format("import impl"), "../old/impl.py": ADDS.format(2)}
    )
    python = interpreter("../env", {"impl.py": ADDS.format(3)})
    new, *others = (
        called("k.py:f"),
        called("k.py:f", env={"PYTHONPATH": "../old"}),
        called("k.py:f", python=python),
    )
    assert [(new[0], old[0], refusal(new, old)) for old in others] == [(1, 2, ""), (1, 3, "")]
    os.rename("src/impl.py", "impl.py")  # beside the file, it comes first under every interpreter
    assert "hides" in refusal(called("k.py:f"), called("k.py:f", python=python))


def test_each_file_has_a_process_and_few_are_alive():
    counts = (
        "import os, psutil\nassert len(psutil.Process(os.getppid()).parent().children()) <= {}\nimport impl"
    )
    most = len(psutil.Process().children()) + Caller.most_processes
    for value in range(4):
        write({"impl.py": ADDS.format(value), "k.py": WRAPS.format(counts.format(most))}, f"d{value}")
    profiles = {f"p{value}": ProfileDeclaration(f"d{value}/k.py:f") for value in range(4)}
    assert [value for value, _ in called(profiles=profiles)] == [0, 1, 2, 3]


def test_each_shared_library_gets_the_library_that_it_links(monkeypatch):
    kernel = "int value(void); int f(void *source, unsigned char **target) { **target = value(); return 0; }"
    for value, folder in enumerate("ab", 1):
        write({"core.c": f"int value(void) {{ return {value}; }}", "k.c": kernel}, folder)
        compiler = ["cc", "-shared", "-fPIC", "-o"]
        subprocess.run([*compiler, "libcore.so", "core.c"], cwd=folder, check=True)
        subprocess.run(
            [*compiler, "libk.so", "k.c", "-L.", "-lcore", "-Wl,-rpath,$ORIGIN"], cwd=folder, check=True
        )
    a, b = called(profiles={each: ProfileDeclaration(f"{each}/libk.so:f") for each in "ab"})
    assert (a[0], b[0], refusal(a, b)) == (1, 2, "")
    assert set(b[1].code.files) == {"b/libk.so", "b/libcore.so"}
    assert "very same" in refusal(a, called("b/../a/libk.so:f", python=interpreter("../env", {})))
    os.remove("b/libcore.so")
    monkeypatch.setenv("LD_LIBRARY_PATH", os.path.abspath("a"))
    assert "a/libcore.so, which is the new code" in refusal(a, called("b/libk.so:f"))


SPAWNS = """
import multiprocessing
def work(x):
    import impl
    return impl.f(x, None)
def f(x, size):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(work, [x])
"""
TOOL = "import sys, numpy, impl\nnumpy.save(sys.argv[2], impl.f(numpy.load(sys.argv[1]), None))"


@pytest.mark.parametrize(
    ("text", "callee"),
    [
        (WRAPS.format("import impl"), {"function": "k.py:f"}),
        (WRAPS.format("import impl"), {"function": "k:f"}),
        (SPAWNS, {"function": "k.py:f"}),
        (TOOL, {"command": f"'{sys.executable}' k.py {{input}}.npy {{output}}.npy"}),
    ],
    ids=["file", "module", "spawn pool", "command"],
)
def test_bytecode_is_neither_read_nor_written(text, callee):
    write({"k.py": text, "impl.py": ADDS.format(1)})
    os.utime("impl.py", (0, 0))
    stale = py_compile.compile("impl.py", f"__pycache__/impl.{sys.implementation.cache_tag}.pyc")
    write({"impl.py": ADDS.format(2)})
    os.utime("impl.py", (0, 0))
    value, side = called(**callee)
    assert value == 2
    assert list(Path().rglob("*.pyc")) == [Path(stale)]
    assert "k.py" in side.code.files


def test_an_installed_library_keeps_its_bytecode():
    write({"k.py": WRAPS.format("import impl")})
    assert list(called("k.py:f", python=interpreter("env", {"impl.py": ADDS.format(1)}))[1].code.files) == [
        "k.py"
    ]
    assert list(Path("env").rglob("impl.*.pyc"))


@pytest.mark.parametrize("name", ["types.py", "my kernel.v2.py", "signal/k.py", "pkg/__init__.py"])
def test_a_file_may_have_any_name(name):
    write({"signal/__init__.py": "", name: ADDS.format(7)})
    assert called(f"{name}:f")[0] == 7


def test_a_file_may_try_a_relative_import_in_any_folder():
    tries = "try:\n    from . import impl\nexcept ImportError:\n    import impl"
    write({"k.py": WRAPS.format(tries), "impl.py": ADDS.format(7)}, "../release-1.2")
    assert called("../release-1.2/k.py:f")[0] == 7


def test_a_packages_parts_hide_no_library():
    files = {"pkg/__init__.py": "", "pkg/impl/__init__.py": ADDS.format(1), "pkg/colorsys.py": "1 / 0"}
    write(files | {"pkg/k.py": WRAPS.format("import colorsys, impl")}, "../main")
    assert called("../main/pkg/k.py:f", python=interpreter("../env", {"impl.py": ADDS.format(2)}))[0] == 2


def test_an_installed_build_stands_in_for_unbuilt_sources_of_the_current_checkout():
    write({"../site-packages/pkg/__init__.py": ADDS.format(3)})
    for value, folder in enumerate([".", "../main"], 1):
        write({"src/pkg/__init__.py": ADDS.format(value)}, folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", os.path.abspath("../site-packages"), os.pathsep)
        assert called("pkg:f")[0] == 1
        write({"../site-packages/pkg/_native.so": ""})
        assert [called("pkg:f", folder)[0] for folder in (".", "../main")] == [3, 2]


def test_shards_from_before_and_after_an_edit_do_not_merge(project):
    project.plant(name="impl.py")
    project.write("my.py", "def resize(x, size):\n    import impl\n    return impl.resize(x, size)")
    project.write("tiny.toml", '[[family]]\naxis = "1..20 -> 1..20"\nother = "3->4"')
    project.gate("--shard", "1/2", "--out", "one")
    project.plant("assert y.size", name="impl.py")
    project.gate("--shard", "2/2", "--out", "two")
    assert "impl.py differs" in project("merge", "one", "two", status=2)


def test_the_record_has_lazy_imports_and_is_the_same_in_a_copy():
    files = {"pkg/__init__.py": "", "pkg/impl.py": ADDS.format(1), "unused.py": ""}
    files["pkg/k.py"] = "def f(x, size):\n    import json, pkg.impl\n    return pkg.impl.f(x, size)"
    for folder in (".", "../copy"):
        write(files, folder)
    new, copy = called("pkg/k.py:f"), called("pkg/k.py:f", "../copy")
    assert set(new[1].code.files) == {"pkg/__init__.py", "pkg/k.py", "pkg/impl.py"}
    assert (new[1].code.files, refusal(new, copy)) == (copy[1].code.files, "")
    write({"pkg/impl.py": ADDS.format(2)})
    edited = called("pkg/k.py:f")[1].code.files
    assert [name for name in edited if edited[name] != new[1].code.files[name]] == ["pkg/impl.py"]


def test_a_peer_that_is_the_new_code_is_refused():
    write({"k.py": ADDS.format(1) + "\nalias = f\ndef old(x, size): return x", "again.py": "from k import f"})
    write({"k2.py": WRAPS.format("import k as impl")}, "../main")
    new = called("k.py:f")
    for name in ("./k.py:f", "k:f", "k.py:alias", "again.py:f"):
        assert "very same function" in refusal(new, called(name))
    assert "new/k.py, which is the new code" in refusal(new, called("../main/k2.py:f"))
    allowed = called("k.py:old"), called("k.py:f", args={"fast": False}), called("k.py:f", env={"SIMD": "0"})
    assert [refusal(new, each) for each in allowed] == ["", "", ""]


def test_an_edit_during_the_run_is_an_error():
    write({"k.py": "import os\ndef f(x, size):\n    open(__file__, 'a').write('#')\n    os._exit(1)"})
    backend = catalog.build("mine", Declaration(function="k.py:f", like="pillow.box"), Path())
    caller = Caller(backend, backend.environments["default"], None, repeats=True)
    with closing(caller), pytest.raises(InputError, match=r"k\.py was changed during the run"):
        list(caller.call(backend.profiles[0], {}, [CALL, CALL]))
