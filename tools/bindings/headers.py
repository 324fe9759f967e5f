"""Reads the public headers with libclang into a description that knows no target language."""

from __future__ import annotations

import ast
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from clang.cindex import Cursor, CursorKind, Diagnostic, Index, TranslationUnit, Type, TypeKind


@dataclass(frozen=True)
class Pointer:
    to: CType
    const: bool


@dataclass(frozen=True)
class Array:
    of: CType
    length: int


@dataclass(frozen=True)
class Signature:
    """As a type, a pointer to such a function."""

    result: CType
    parameters: list[CType]


# A name is kept as the header spells it ("size_t"), so the output is the same on every machine.
CType = str | Pointer | Array | Signature


@dataclass
class Api:
    constants: dict[str, int | str] = field(default_factory=dict)
    enums: dict[str, dict[str, int]] = field(default_factory=dict)
    handles: set[str] = field(default_factory=set)
    # Structures and callbacks share a table, since each may use those before it.
    types: dict[str, dict[str, CType] | Signature] = field(default_factory=dict)
    functions: dict[str, Signature] = field(default_factory=dict)
    parameter_names: dict[str, list[str]] = field(default_factory=dict)


def _type(kind: Type) -> CType:
    if kind.kind == TypeKind.POINTER and kind.get_pointee().kind == TypeKind.FUNCTIONPROTO:
        return _signature(kind.get_pointee())
    if kind.kind == TypeKind.POINTER:
        return Pointer(_type(kind.get_pointee()), kind.get_pointee().is_const_qualified())
    if kind.kind in (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY):
        return Array(_type(kind.element_type), kind.get_array_size())
    name: str = kind.spelling.removeprefix("const ").removeprefix("struct ")
    return "bool" if name == "_Bool" else name


def _signature(function: Type) -> Signature:
    given = map(_type, function.argument_types())
    decayed: list[CType] = [
        Pointer(t.of, const=False) if isinstance(t, Array) else t for t in given
    ]
    return Signature(_type(function.get_result()), decayed)


def _add_macro(api: Api, macro: Cursor) -> None:
    body = [token.spelling for token in macro.get_tokens()][1:]
    if len(body) == 1 and (body[0].isdigit() or body[0].startswith('"')):
        api.constants[macro.spelling] = ast.literal_eval(body[0])


def _add_typedef(api: Api, typedef: Cursor) -> None:
    name, kind = typedef.spelling, typedef.underlying_typedef_type
    definition = kind.get_declaration().get_definition()
    if kind.kind == TypeKind.POINTER:
        api.types[name] = _signature(kind.get_pointee())
    elif definition is None:
        api.handles.add(name)
    elif definition.kind == CursorKind.ENUM_DECL:
        api.enums[name] = {c.spelling: c.enum_value for c in definition.get_children()}
    elif definition.kind == CursorKind.STRUCT_DECL:
        api.types[name] = {f.spelling: _type(f.type) for f in definition.type.get_fields()}
    else:
        raise SystemExit(f"{typedef.location}: no binding is known for the typedef {name}")


def _parse(include: Path) -> TranslationUnit:
    # The libclang wheel has no stddef.h, so the C compiler lends its own.
    builtin = subprocess.check_output(["cc", "-print-file-name=include"], text=True).strip()
    everything = "".join(f'#include "{h}"\n' for h in sorted(include.glob("anywave/*.h")))
    unit = Index.create().parse(
        "api.c",
        ["-std=c11", "-ffreestanding", f"-I{include}", f"-isystem{builtin}"],
        [("api.c", everything)],
        TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD,
    )
    errors = [str(d) for d in unit.diagnostics if d.severity >= Diagnostic.Error]
    if errors:
        raise SystemExit("\n".join(errors))
    return unit


def read(include: Path) -> Api:
    api = Api()
    for cursor in _parse(include).cursor.get_children():
        file = cursor.location.file
        if file is None or not Path(file.name).is_relative_to(include):
            continue
        if cursor.kind == CursorKind.MACRO_DEFINITION:
            _add_macro(api, cursor)
        elif cursor.kind == CursorKind.TYPEDEF_DECL:
            _add_typedef(api, cursor)
        elif cursor.kind == CursorKind.FUNCTION_DECL:
            api.functions[cursor.spelling] = _signature(cursor.type)
            api.parameter_names[cursor.spelling] = [
                parameter.spelling or f"_{place}"
                for place, parameter in enumerate(cursor.get_arguments())
            ]
    return api
