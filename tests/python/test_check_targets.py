"""tools/check-targets, on kernels with planted faults, and the `kernels` command under it."""

import dataclasses
import shutil
import subprocess

import pytest

from tools.targets.build import compile_kernel, list_kernels, list_targets
from tools.targets.rules import faults_of, read_code

needs_llvm = pytest.mark.skipif(
    not all(map(shutil.which, ["clang-22", "llvm-readelf-22", "llvm-objdump-22"])),
    reason="LLVM 22 is not installed",
)

PRODUCT = """
    sum_fragment sums = zero_sums();
    multiply(&sums, (a_fragment *)data, (b_fragment *)data);
    *(sum_fragment *)data = sums;
"""
SCRATCH = """
    float table[4096];
    for (int i = 0; i < 4096; i++) table[i] = data[i];
    table[(int)data[0]] = 0;
    data[1] = table[(int)data[2]];
"""


@pytest.fixture
def anywave(build):
    return build / "anywave"


@pytest.fixture
def faults_with(anywave, tmp_path):
    """Adds an entry point to the headers of a real gfx950 kernel, and checks that."""

    def check(body, **defines):
        target = next(target for target in list_targets(anywave) if target.name == "gfx950")
        real = next(
            k for k in list_kernels(anywave, target, tmp_path) if k.entry == "gather_chunks"
        )
        text = real.source.read_text()
        text = text[: text.rindex("\nKERNEL(")] + f"\nKERNEL(64, 1) planted(float *data) {{{body}}}"
        real.source.write_text(text)
        kernel = dataclasses.replace(real, defines=real.defines | defines)
        return "; ".join(faults_of(kernel, read_code(target, compile_kernel(anywave, kernel))))

    return check


@needs_llvm
def test_a_sound_kernel_passes(faults_with):
    assert faults_with(PRODUCT) == ""


@needs_llvm
def test_planted_faults_are_found(faults_with):
    assert "no instruction like v_mfma" in faults_with("data[0] = 1;")
    assert "bytes of scratch" in faults_with(PRODUCT + SCRATCH)
    assert "shared memory, over 163840" in faults_with(PRODUCT, SHARED_BYTES=163841)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "sm_99"], "not a known target"),
        (["--target", "sm_80", "--only", "nothing"], "no kernel or solver named nothing"),
        ([], "--target ARCH"),
    ],
)
def test_bad_usage(anywave, tmp_path, arguments, message):
    command = [anywave, "kernels", "-o", tmp_path, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert message in done.stderr
