"""Python: frozen dataclasses, and a method with keyword arguments for each operation."""

import keyword
from collections.abc import Iterator

from .model import NOTICE, Catalog, Field, Operation, Type, wrap

PLAIN = {
    "string": "str",
    "path": "StrPath",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "time": "datetime",
    "span": "Span",
    "json": "Any",
}


def name_of(field: Field) -> str:
    return field.name + "_" if keyword.iskeyword(field.name) else field.name


def annotation(type_: Type, is_input: bool = False, module: str = "") -> str:
    if type_.item:
        item = annotation(type_.item, is_input, module)
        text = f"Sequence[{item}]" if is_input else f"list[{item}]"
        text = f"dict[str, {item}]" if type_.kind == "map" else text
    elif type_.kind == "time" and is_input:
        text = "datetime | str"
    else:
        text = PLAIN.get(type_.kind, module + type_.name)
    return f"{text} | None" if type_.nullable else text


def conversion(type_: Type, value: str, catalog: Catalog, module: str = "") -> str:
    """An expression that turns the JSON `value` into `type_`."""
    text = value
    if type_.kind == "time":
        text = f"read_time({value})"
    elif any(record.name == type_.name for record in catalog.records):
        text = f"{module}{type_.name}._read({value})"
    elif type_.item and (item := conversion(type_.item, "item", catalog, module)) != "item":
        text = f"[{item} for item in {value}]"
        if type_.kind == "map":
            text = f"{{key: {item} for key, item in {value}.items()}}"
    # None stays None, and an empty list costs no comprehension.
    may_be_empty = type_.nullable or type_.item
    return f"{value} and {text}" if may_be_empty and text != value else text


def docstring(lines: list[str], indent: str) -> list[str]:
    text = "\n".join(lines).strip().replace("\\", "\\\\").replace('"""', "'''")
    end = f"\n{indent}" if "\n" in text or text.endswith('"') else ""
    return [f'{indent}"""{text}{end}"""'] if text else []


def types(catalog: Catalog) -> Iterator[str]:
    yield f'# {NOTICE}\n"""What operations return."""\n\nfrom __future__ import annotations\n'
    yield "from dataclasses import dataclass\nfrom datetime import datetime"
    yield "from typing import Any, Literal\n\nfrom ._values import Record, adopt, read_time\n"
    yield "__all__ = ["
    names = [record.name for record in catalog.records] + [each.name for each in catalog.choices]
    yield from (f'    "{name}",' for name in sorted(names))
    yield "]"
    for choice in catalog.choices:
        yield f"\n{choice.name} = Literal["
        yield from (f'    "{value}",' for value in choice.values)
        yield "]"
        yield from docstring(wrap(choice.doc, ""), "")
    for record in catalog.records:
        yield f"\n\n@dataclass(frozen=True, kw_only=True)\nclass {record.name}(Record):"
        yield from docstring(wrap(record.doc, "    "), "    ")
        yield ""
        for field in record.fields:
            yield f"    {name_of(field)}: {annotation(field.type)}"
            yield from docstring(wrap(field.doc, "    "), "    ")
        yield f"\n    @staticmethod\n    def _read(fields: Any) -> {record.name}:"
        for field in record.fields:
            value = f'fields["{name_of(field)}"]'
            if not field.required:
                yield f'        fields.setdefault("{field.name}")'
            if name_of(field) != field.name:
                yield f'        {value} = fields.pop("{field.name}")'
            converted = conversion(field.type, value, catalog)
            if converted.startswith(f"{value} and "):
                yield f"        if {value}:"
                yield f"            {value} = {converted.removeprefix(f'{value} and ')}"
            elif converted != value:
                yield f"        {value} = {converted}"
        yield f"        return adopt({record.name}, fields)"


def is_path_list(field: Field) -> bool:
    return field.type.item is not None and field.type.item.kind == "path"


def parameter(field: Field) -> str:
    type_ = "Paths" if is_path_list(field) else annotation(field.type, True, "t.")
    if field.required:
        return f"{name_of(field)}: {type_}"
    if field.type.kind == "boolean":
        return f"{name_of(field)}: bool = False"
    return f"{name_of(field)}: {type_} | None = None"


def method(operation: Operation, catalog: Catalog) -> Iterator[str]:
    keywords = [parameter(field) for field in operation.fields if not field.positional]
    positional = [parameter(field) for field in operation.fields if field.positional]
    output = annotation(operation.output, module="t.")
    yield f"\n    def {operation.name}("
    for text in ["self", *positional, *(["*", *keywords] if keywords else [])]:
        yield f"        {text},"
    is_lock = operation.name == "lock"
    yield f"    ) -> {'HeldLocks' if is_lock else output}:"
    lines = wrap(operation.doc, " " * 8) + (["", "        Args:"] if operation.fields else [])
    for field in operation.fields:
        lines += wrap(f"{name_of(field)}: {field.doc}", " " * 12, " " * 16)
    if operation.errors:
        lines += ["", "        Raises:", "            CalcError: With one of these codes."]
    for error in operation.errors:
        lines += wrap(f"- {error}", " " * 16, " " * 18)
    yield from docstring(lines, " " * 8)
    yield "        given: dict[str, object] = {" + ("" if operation.fields else "}")
    for field in operation.fields:
        value = f"listed({name_of(field)})" if is_path_list(field) else name_of(field)
        yield f'            "{field.name}": {value},'
    if operation.fields:
        yield "        }"
    kept = "".join(f', "{field.name}"' for field in operation.fields if is_required_json(field))
    call = f'self._call("{operation.name}", given{kept})'
    result = conversion(operation.output, "result", catalog, "t.")
    yield f"        result: {output if result == 'result' else 'Any'} = {call}"
    yield "        return " + (f'self._held({result}, given["paths"])' if is_lock else result)


def is_required_json(field: Field) -> bool:
    return field.required and field.type.kind == "json"


def operations(catalog: Catalog) -> Iterator[str]:
    yield f'# {NOTICE}\n"""A method for each operation."""\n\nfrom __future__ import annotations\n'
    yield "from collections.abc import Sequence\nfrom datetime import datetime"
    yield "from typing import Any\n\nfrom . import _types as t"
    yield "from ._handle import Caller, HeldLocks\nfrom ._values import Paths, Span, StrPath, listed"
    yield '\n\nclass Operations(Caller):\n    """The operations of a `Store`."""'
    for operation in catalog.operations:
        yield from method(operation, catalog)
