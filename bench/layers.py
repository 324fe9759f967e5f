"""Reads suites through the library's own parser, a Layer for each pass of each line."""

import ctypes
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from anywave._capi import aw_line, aw_line_fn, aw_problem_info, aw_status
from anywave._library import lib, sized

SUITES = Path(__file__).resolve().parent / "suites"
GPU_SUITES = ["vae", "unet", "resnet50", "audio", "volume", "grouped"]
TYPES = {"conv": "fp32", "convfp16": "fp16", "convbfp16": "bf16", "convfp64": "fp64"}

# The flags of the depth, the height and the width.
AXIS_FLAGS = {
    "space": ("--in_d", "-H", "-W"),
    "window": ("--fil_d", "-y", "-x"),
    "padding": ("--pad_d", "-p", "-q"),
    "stride": ("--conv_stride_d", "-u", "-v"),
    "dilation": ("--dilation_d", "-l", "-j"),
    "output_padding": ("--trans_output_pad_d", "-Y", "-X"),
}
LAYOUT_FLAGS = ("--in_layout", "--fil_layout", "--out_layout")
OTHER_FLAGS = ("-n", "-c", "-k", "-g", "-m", "-F", "-M", "--spatial_dim", *LAYOUT_FLAGS)


@dataclass(frozen=True)
class Layer:
    name: str
    line: str  # as the library spells it, which resolves defaults, long flags and -z
    direction: str  # "fwd", "dgrad" or "wgrad"
    operations: float

    def flags(self) -> dict[str, str]:
        words = self.line.split()[1:]
        return dict(zip(words[::2], words[1::2], strict=True))

    def number(self, flag: str, default: int = 0) -> int:
        return int(self.flags().get(flag, default))

    def axes(self, what: str) -> list[int]:
        """One number an axis. A 1-D layer gets a height, as PyTorch has no 1-D channels last."""
        flags = AXIS_FLAGS[what][0 if self.number("--spatial_dim") == 3 else 1 :]
        return [self.number(flag, 0 if "padding" in what else 1) for flag in flags]

    def transposed(self) -> bool:
        return self.flags().get("-m") == "trans"

    def own_type(self) -> str:
        name = TYPES.get(self.line.split()[0], "int8")
        return "tf32" if name == "fp32" and self.flags().get("-M") == "0" else name

    def own_layout(self) -> str:
        return "last" if self.flags().get("--in_layout", "").endswith("C") else "first"

    def extras(self) -> list[str]:
        """What this line asks for beyond a plain convolution in floating point."""
        known = {*OTHER_FLAGS, *(flag for flags in AXIS_FLAGS.values() for flag in flags)}
        unknown = [flag for flag in self.flags() if flag not in known]
        return ["int8"] if self.own_type() == "int8" else unknown


def _commands(path: Path) -> list[tuple[bytes, str]]:
    found = []

    def visit(_: object, number: int, command: bytes, comment: bytes) -> int:
        found.append((command, comment.decode().strip() or f"line {number}"))
        return aw_status.AW_OK

    lib.aw_lines_read(bytes(path), aw_line_fn(visit), None)
    return found


def read(suite: str, pattern: str) -> Iterator[Layer]:
    """`suite` is a file, or the name of one in bench/suites. `pattern` filters by comment."""
    known = SUITES / f"{suite}.txt"
    for command, name in _commands(known if known.exists() else Path(suite)):
        if not re.search(pattern, name):
            continue
        line, info = sized(aw_line), sized(aw_problem_info)
        lib.aw_line_parse(command, ctypes.byref(line))
        for problem in line.problems[: line.problem_count]:
            lib.aw_problem_describe(problem, info)
            direction = getattr(info, "pass").decode()
            if direction != "bgrad":
                yield Layer(name, info.line.decode(), direction, info.operations)
        lib.aw_line_clear(line)
