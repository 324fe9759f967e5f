"""The generated layer against the C compiler and the library."""

import ctypes
import subprocess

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
