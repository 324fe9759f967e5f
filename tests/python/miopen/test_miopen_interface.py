"""What a binary sees of libMIOpen: its symbols, its descriptors, its devices and its errors."""

import ctypes as c
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from client import (
    BAD_PARM,
    LIBRARY,
    NOT_IMPLEMENTED,
    NOT_INITIALIZED,
    PATH,
    ask,
    call,
    create,
    describe,
    status,
)

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
INCLUDE = ROOT / "compat/miopen/include"


def exported():
    lines = subprocess.check_output(["nm", "-D", "--defined-only", PATH], text=True).splitlines()
    return {line.split()[-1] for line in lines} - {"MIOPEN_HIP_1"}


def declared():
    text = "".join(header.read_text() for header in INCLUDE.glob("miopen/*.h"))
    return set(re.findall(r"MIOPEN_API[^;(#]*?(miopen\w+)\(", text))


def ints(count):
    values = [c.c_int() for _ in range(count)]
    return values, [c.byref(value) for value in values]


def test_symbols_have_miopens_version_and_nothing_else_is_exported():
    assert all(re.fullmatch(r"miopen\w+@@MIOPEN_HIP_1", symbol) for symbol in exported())
    assert {f"{name}@@MIOPEN_HIP_1" for name in declared()} < exported()
    assert "[libMIOpen.so.1]" in subprocess.check_output(["readelf", "-d", PATH], text=True)


def test_the_rest_is_not_implemented():
    rest = {symbol.split("@")[0] for symbol in exported()} - declared()
    assert {"miopenRNNForwardTraining", "miopenCTCLoss", "miopenExecuteFusionPlan"} < rest
    assert {getattr(LIBRARY, name)(None, None) for name in rest} == {NOT_IMPLEMENTED}


def test_every_function_survives_null_pointers():
    harmless = ("miopenDestroy", "miopenGetVersion", "miopenGetErrorString")
    for name in declared():
        if not name.startswith(harmless):
            assert getattr(LIBRARY, name)(*[None] * 24) == BAD_PARM, name


@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_headers_structures(language):
    claims = {
        "sizeof(miopenConvAlgoPerf_t)": 16,
        "offsetof(miopenConvAlgoPerf_t, bwd_data_algo)": 0,
        "offsetof(miopenConvAlgoPerf_t, time)": 4,
        "offsetof(miopenConvAlgoPerf_t, memory)": 8,
        "sizeof(miopenConvSolution_t)": 32,
        "offsetof(miopenConvSolution_t, workspace_size)": 8,
        "offsetof(miopenConvSolution_t, solution_id)": 16,
        "offsetof(miopenConvSolution_t, algorithm)": 24,
    }
    source = "#include <assert.h>\n#include <miopen/miopen.h>\n"
    source += "".join(
        f'static_assert({claim} == {value}, "");\n' for claim, value in claims.items()
    )
    command = ["cc", "-fsyntax-only", "-Wall", "-Werror", f"-I{INCLUDE}", f"-x{language}", "-"]
    result = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
    if "cc1plus" in result.stderr:
        pytest.skip("there is no C++ compiler")
    assert result.returncode == 0, result.stderr


def test_a_linked_program(build):
    output = subprocess.check_output(
        [build / "examples/miopen"], text=True, env={**os.environ, "ANYWAVE_DEVICE": "cpu"}
    )
    assert output == "21 32 43\n"


def test_a_handle_needs_no_setting():
    assert ask(c.c_void_p, "GetStream", create("")) is None


def test_tensor_descriptors():
    tensor, kind = create("TensorDescriptor"), c.c_int()
    values, places = ints(8)
    call("SetNdTensorDescriptorWithLayout", tensor, 5, 1, [2, 3, 4, 5], 4)
    call("Get4dTensorDescriptor", tensor, c.byref(kind), *places)
    assert [kind.value, *(value.value for value in values)] == [5, 2, 3, 4, 5, 60, 1, 15, 3]
    call("Set4dTensorDescriptorEx", tensor, 1, 2, 3, 4, 5, 100, 30, 6, 1)
    assert ask(c.c_size_t, "GetTensorNumBytes", tensor) == 4 * (100 + 60 + 18 + 5)

    huge = (c.c_size_t * 3)(2, 2**32, 3)
    call("SetTensorDescriptorV2", tensor, 0, 3, huge, None)
    assert ask(c.c_size_t, "GetTensorNumBytes", tensor) == 12 * 2**32
    assert status("GetTensorDescriptor", tensor, None, [0] * 3, None) == BAD_PARM
    assert status("Set4dTensorDescriptor", tensor, 1, 2, 0, 4, 5) == BAD_PARM
    assert status("Set4dTensorDescriptor", tensor, 1, *[2**30] * 4) == BAD_PARM
    assert status("Set4dTensorDescriptor", tensor, 7, 2, 3, 4, 5) == NOT_IMPLEMENTED
    assert status("SetTensorDescriptor", tensor, 1, 9, [1] * 9, None) == BAD_PARM
    assert ask(c.c_int, "GetTensorDescriptorSize", tensor) == 3


def test_convolution_descriptors(setting):
    conv = create("ConvolutionDescriptor")
    values, places = ints(7)
    call("InitConvolutionDescriptor", conv, 1, 1, 2, 3, 4, 5, 6)
    call("GetConvolutionDescriptor", conv, *places)
    assert [value.value for value in values] == [1, 1, 2, 3, 4, 5, 6]
    call("SetTransposeConvOutputPadding", conv, 2, 1)
    call("SetConvolutionGroupCount", conv, 2)
    x, w = describe((7, 4, 10, 10)), describe((4, 3, 2, 2))
    call("GetConvolutionForwardOutputDim", conv, x, w, *places[:4])
    assert [value.value for value in values[:4]] == [7, 6, 33, 40]
    assert ask(c.c_int, "GetConvolutionGroupCount", conv) == 2
    assert ask(c.c_int, "GetConvolutionSpatialDim", conv) == 2

    assert ask(c.c_int, "GetConvolutionAttribute", conv, 3) == 1
    call("SetConvolutionAttribute", conv, 1, 1)
    assert ask(c.c_int, "GetConvolutionAttribute", conv, 1) == 1
    assert ask(c.c_int, "GetConvolutionFindMode", conv) == 2
    setting("find_mode", "hybrid")
    assert ask(c.c_int, "GetConvolutionFindMode", conv) == 3
    call("SetConvolutionFindMode", conv, 6)
    assert ask(c.c_int, "GetConvolutionFindMode", conv) == 6
    assert status("SetConvolutionAttribute", conv, 4, 0) == BAD_PARM
    assert status("InitConvolutionDescriptor", conv, 0, 0, 0, 0, 1, 1, 1) == BAD_PARM


def test_pooling_and_activation_descriptors():
    pooling, activation = create("PoolingDescriptor"), create("ActivationDescriptor")
    values, places = ints(7)
    call("Set2dPoolingDescriptor", pooling, 2, 5, 6, 1, 2, 3, 4)
    call("Get2dPoolingDescriptor", pooling, *places)
    assert [value.value for value in values] == [2, 5, 6, 1, 2, 3, 4]
    call("GetPoolingForwardOutputDim", pooling, describe((2, 3, 20, 20)), *places[:4])
    assert [value.value for value in values[:4]] == [2, 3, 6, 5]
    call("SetPoolingIndexType", pooling, 3)
    call("SetPoolingWorkSpaceIndexMode", pooling, 1)
    assert ask(c.c_int, "GetPoolingIndexType", pooling) == 3
    assert ask(c.c_int, "GetPoolingWorkSpaceIndexMode", pooling) == 1

    parameters = [c.c_double() for _ in range(3)]
    call("SetActivationDescriptor", activation, 6, 0.5, 1.5, 2.5)
    call("GetActivationDescriptor", activation, places[0], *map(c.byref, parameters))
    assert [values[0].value, *(value.value for value in parameters)] == [6, 0.5, 1.5, 2.5]


def test_a_failure_says_why_only_when_the_log_is_on(setting, capfd):
    LIBRARY.miopenGetErrorString.restype = c.c_char_p
    assert LIBRARY.miopenGetErrorString(NOT_IMPLEMENTED) == b"miopenStatusNotImplemented"
    assert LIBRARY.miopenGetErrorString(-1) == b"Unknown error status"
    handle = c.c_void_p(1)
    setting("device", "hip:99")
    assert status("Create", c.byref(handle)) == NOT_INITIALIZED
    assert handle.value is None
    assert capfd.readouterr().err == ""
    setting("log", "error")
    assert status("SetConvolutionGroupCount", create("ConvolutionDescriptor"), 0) == BAD_PARM
    assert "miopenStatusBadParm: the number of groups is 0" in capfd.readouterr().err


def test_on_simulated_gpus(build):
    """A sample, since each kernel takes a second to build. Work runs only when it is waited for."""
    if not (build / "libstandin.so").exists():
        pytest.skip("the simulator is not built")
    sample = [
        "test_miopen_conv.py::test_find_then_run[hip-half]",
        "test_miopen_layers.py::test_activation[cuda-3-True]",
        "test_miopen_layers.py::test_pooling[hip-overlapping-0-half]",
        "test_miopen_layers.py::test_batch_norm[hip-spatial-]",
        "simulated_devices.py",
    ]
    command = [ROOT / "tests/sim/run", "--defer", "--processors", "4", "sm_80,sm_80,gfx90a,gfx90a"]
    command += [sys.executable, "-m", "pytest", "-q", *sample]
    result = subprocess.run(command, cwd=HERE, text=True, capture_output=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
