"""The generated layer against the C compiler and the library."""

import ctypes
import shutil
import subprocess
import sys

import anywave
from anywave import _capi, _errors
from anywave._library import lib


def test_structures_are_laid_out_as_in_c(build):
    structures = [
        kind
        for kind in vars(_capi).values()
        if isinstance(kind, type) and issubclass(kind, ctypes.Structure)
    ]
    claims = [f"sizeof({kind.__name__}) == {ctypes.sizeof(kind)}" for kind in structures]
    for kind in structures:
        for name, _ in kind._fields_:
            field = getattr(kind, name)
            claims.append(f"offsetof({kind.__name__}, {name}) == {field.offset}")
            claims.append(f"sizeof((({kind.__name__} *)0)->{name}) == {field.size}")
    source = "#include <anywave/anywave.h>\n"
    source += "".join(f'_Static_assert({claim}, "");\n' for claim in claims)
    command = ["cc", "-fsyntax-only", f"-I{build.parent / 'include'}", "-xc", "-"]
    result = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
    assert _capi.aw_conv_desc in structures
    assert result.returncode == 0, result.stderr


def test_the_library_exports_the_public_functions_alone():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", lib.path], text=True)
    assert {line.split()[-1] for line in symbols.splitlines()} == set(_capi.FUNCTIONS)


def test_every_status_has_its_error():
    assert set(_errors.BY_STATUS) == set(_capi.aw_status) - {_capi.aw_status.AW_OK}


def test_one_version_everywhere(build):
    assert anywave.__version__ == _capi.AW_VERSION
    assert f'version = "{anywave.__version__}"' in (build.parent / "pyproject.toml").read_text()
    assert f"VERSION {anywave.__version__} " in (build.parent / "CMakeLists.txt").read_text()


def test_a_changed_header_makes_both_layers_stale(build, tmp_path):
    layers = ["python/anywave/_capi.py", "julia/src/capi.jl"]
    shutil.copytree(build.parent / "include", tmp_path / "include")
    for layer in layers:
        (tmp_path / layer).parent.mkdir(parents=True)

    def generate(*flags):
        command = [sys.executable, "-m", "tools.bindings", "--root", tmp_path, *flags]
        return subprocess.run(
            command, cwd=build.parent, text=True, capture_output=True, check=False
        )

    assert generate().returncode == generate("--check").returncode == 0
    header = "#include <anywave/core.h>\nAW_API aw_status aw_novel(const int64_t *end);\n"
    (tmp_path / "include/anywave/novel.h").write_text(header)
    checked = generate("--check")
    assert checked.returncode == 1
    assert all(f"{layer} is stale" in checked.stderr for layer in layers)
    generate()
    python, julia = ((tmp_path / layer).read_text() for layer in layers)
    assert '"aw_novel": (aw_status, [c.POINTER(c.c_int64)])' in python
    assert 'library.aw_novel(var"end"::Ptr{Int64})::aw_status' in julia
