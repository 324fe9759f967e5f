"""Lists the public interface, a fact a line: python -m tools.interface [--record]

tests/formats/interface.txt holds the facts that programs may rely on. Without --record, this fails
if one no longer holds. With it, the new ones are added too, which is a step of each release.
"""

import ctypes
import inspect
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .bindings import headers

ROOT = Path(__file__).resolve().parents[1]
RECORD = ROOT / "tests/formats/interface.txt"


def spell(kind: headers.CType) -> str:
    match kind:
        case headers.Pointer():
            return f"{spell(kind.to)}*"
        case headers.Array():
            return f"{spell(kind.of)}[{kind.length}]"
        case headers.Signature():
            return f"{spell(kind.result)}({', '.join(map(spell, kind.parameters))})"
        case _:
            return kind


def c_facts(generated: Any) -> Iterator[str]:
    api = headers.read(ROOT / "include")
    for name, signature in api.functions.items():
        yield f"function {name} {spell(signature)}"
    for values in api.enums.values():
        yield from (f"constant {name} {value}" for name, value in values.items())
    for name, kind in api.types.items():
        if isinstance(kind, headers.Signature):
            yield f"callback {name} {spell(kind)}"
            continue
        structure = getattr(generated, name)
        offsets = [getattr(structure, field[0]).offset for field in structure._fields_]
        for (field, its_type), offset in zip(kind.items(), offsets, strict=True):
            yield f"field {name}.{field} {spell(its_type)} at {offset}"
        yield f"size {name} {ctypes.sizeof(structure)}"


def call_facts(name: str, function: Callable[..., object]) -> Iterator[str]:
    yield f"python {name}"
    for place, given in enumerate(inspect.signature(function).parameters.values()):
        where = "by name" if given.kind >= given.KEYWORD_ONLY else f"at {place}"
        plain = isinstance(given.default, int | float | str | tuple | None)
        yield f"python {name}({given.name}) {where}" + (f" = {given.default!r}" if plain else "")


def python_facts(prefix: str, space: Any, names: list[str]) -> Iterator[str]:
    for name in names:
        member = getattr(space, name)
        if inspect.isclass(member) and member.__module__.startswith("anywave"):
            own = [n for n in vars(member) if not n.startswith("_") or n == "__init__"]
            yield f"python {prefix}{name}"
            yield from python_facts(f"{prefix}{name}.", member, own)
        elif callable(member):
            yield from call_facts(prefix + name, member)
        else:
            yield f"python {prefix}{name}"


def command_facts() -> Iterator[str]:
    def usage(*words: str) -> str:
        return subprocess.check_output([ROOT / "build/anywave", *words, "--help"], text=True)

    for command in re.findall(r"^  ([a-z]\w+)", usage(), re.MULTILINE):
        yield f"command {command}"
        for flag in re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", usage(command)):
            yield f"command {command} {flag}"


def facts() -> set[str]:
    sys.path.insert(0, str(ROOT / "python"))
    import anywave  # noqa: PLC0415

    return {
        *c_facts(sys.modules["anywave._capi"]),
        *python_facts("", anywave, anywave.__all__),
        *command_facts(),
        *(f"setting {name}" for name in anywave.settings()),
    }


def breaks(recorded: set[str], current: set[str]) -> Iterator[str]:
    sizes = dict(fact.split()[1:] for fact in recorded if fact.startswith("size "))
    for fact in sorted(recorded - current):
        # A descriptor, which begins with its size, may grow.
        if not (
            fact.startswith("size ") and f"field {fact.split()[1]}.size size_t at 0" in current
        ):
            yield f"no longer holds: {fact}"
    for fact in sorted(current - recorded):
        added = re.fullmatch(r"field (\w+)\..* at (\d+)", fact)
        if added and int(added[2]) < int(sizes.get(added[1], 0)):
            yield f"lies in what older programs leave as padding: {fact}"


def main() -> int:
    recorded, current = set(RECORD.read_text().splitlines()), facts()
    found = list(breaks(recorded, current))
    for line in found:
        print(line, file=sys.stderr)
    if not found and sys.argv[1:] == ["--record"]:
        RECORD.write_text("".join(f"{fact}\n" for fact in sorted(current)))
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
