"""What a kernel's code object must and must not hold."""

import re
from dataclasses import dataclass
from pathlib import Path

from tools.targets.build import Kernel, Target, find_program, run

# By aw_dtype.
ELEMENTS = {0: "f32", 1: "f16", 2: "bf16", 3: "f64", 4: "int8"}

AMPERE = {
    "f16": r"HG?MMA\.\w+\.F32",
    "bf16": r"HG?MMA\.\w+\.F32\.BF16",
    "tf32": r"HG?MMA\.\w+\.F32\.TF32",
    "int8": r"IG?MMA",
}
CDNA = {
    "f16": r"v_mfma_f32_16x16x16_?f16",
    "bf16": r"v_mfma_f32_16x16x16_?bf16",
    "f32": r"v_mfma_f32_16x16x4_?f32",
    "int8": r"v_dot4",
}
RDNA = {"f16": r"v_wmma_f32_\w+_f16", "bf16": r"v_wmma_f32_\w+_bf16", "int8": r"v_dot4"}

# The instruction that a product of each type must use; the first matching prefix counts. This is
# kept apart from tile/ on purpose, so that a wrong condition there shows here.
INSTRUCTIONS = {
    "sm_75": {"f16": AMPERE["f16"], "int8": AMPERE["int8"]},
    "sm_": AMPERE,
    "gfx950": CDNA | {"f16": r"v_mfma_f32_16x16x32_f16", "bf16": r"v_mfma_f32_16x16x32_bf16"},
    "gfx9": CDNA,
    "gfx10": {"f16": r"v_dot2", "int8": r"v_dot4"},
    "gfx1": RDNA,
}


@dataclass(frozen=True)
class Code:
    listing: str
    spills: int
    scratch_bytes: int
    static_shared_bytes: int
    wave_size: int


def read_amd(path: Path) -> Code:
    notes = run(find_program("llvm-readelf-22", "llvm-readelf"), "--notes", path)
    field = {name: int(value) for name, value in re.findall(r"\.(\w+): +(\d+)$", notes, re.M)}
    return Code(
        listing=run(find_program("llvm-objdump-22", "llvm-objdump"), "-d", path),
        spills=field["vgpr_spill_count"] + field["sgpr_spill_count"],
        scratch_bytes=field["private_segment_fixed_size"],
        static_shared_bytes=field["group_segment_fixed_size"],
        wave_size=field["wavefront_size"],
    )


def read_nvidia(path: Path) -> Code:
    listing = run(find_program("nvdisasm"), "--no-dataflow", path)
    frames = re.findall(r"EIATTR_FRAME_SIZE.*?index@.*?\.word\s+(0x\w+)", listing, re.S)
    static = re.findall(
        r"\.section\s+\.nv\.shared\.(?!reserved)(?:(?!\.section).)*?\.zero\s+(\d+)", listing, re.S
    )
    return Code(
        listing=listing,
        spills=len(re.findall(r"\bSTL\b", listing)),
        scratch_bytes=max(int(size, 16) for size in frames),
        # From sm_90 the section begins with the 1 KiB that the system keeps outside the limit.
        static_shared_bytes=sum(max(int(size) - 1024, 0) for size in static),
        wave_size=32,
    )


def read_code(target: Target, path: Path) -> Code:
    return read_amd(path) if target.is_amd else read_nvidia(path)


def element_of(kernel: Kernel) -> str | None:
    return "tf32" if kernel.defines.get("TF32") else ELEMENTS.get(kernel.defines.get("ELEMENT", -1))


def has_products(kernel: Kernel) -> bool:
    """Whether it is written on the matrix primitives."""
    source = kernel.source.read_text()
    return bool(re.search(r'^#line 1 "tile/(matrix|hopper)\w*\.cuh"', source, re.M))


def required_instruction(kernel: Kernel) -> str | None:
    """A pattern, for a kernel that is written on the matrix primitives."""
    if not has_products(kernel):
        return None
    prefix = next(prefix for prefix in INSTRUCTIONS if kernel.target.name.startswith(prefix))
    if prefix == "gfx950" and '#line 1 "tile/shallow.cuh"' in kernel.source.read_text():
        prefix = "gfx9"  # operands that are 16 deep take the 16-deep instruction
    return INSTRUCTIONS[prefix].get(element_of(kernel) or "")


def faults_of(kernel: Kernel, code: Code) -> list[str]:
    target = kernel.target
    shared = code.static_shared_bytes + kernel.defines.get("SHARED_BYTES", 0)
    instruction = required_instruction(kernel)
    faults = []
    if code.spills:
        faults.append(f"{code.spills} spills")
    if code.scratch_bytes:
        faults.append(f"{code.scratch_bytes} bytes of scratch")
    if shared > target.shared_limit:
        faults.append(f"{shared} bytes of shared memory, over {target.shared_limit}")
    if code.wave_size != target.wave_size:
        faults.append(f"built for waves of {code.wave_size}, not {target.wave_size}")
    if re.search(r"\bflat_load", code.listing):
        faults.append("flat loads, which stall on LDS; see in_device_memory in tile/base.cuh")
    if instruction and not re.search(instruction, code.listing):
        faults.append(f"no instruction like {instruction}")
    return faults
