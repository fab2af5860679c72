"""Swift: structs, enums, and a method with labelled arguments for each operation."""

from collections.abc import Iterator

from .model import NOTICE, Catalog, Field, Operation, Type, camel, wrap

PLAIN = {
    "string": "String",
    "path": "String",
    "integer": "Int",
    "number": "Double",
    "boolean": "Bool",
    "time": "Date",
    "span": "Duration",
    "json": "JSON",
}
# Types that would hide Swift's or Foundation's own.
RENAMED = {"Task": "CalcTask"}
KEYWORDS = {"as", "continue", "default", "defer", "for", "import", "in", "is", "repeat", "where"}


def name_of(word: str) -> str:
    return f"`{word}`" if word in KEYWORDS else camel(word)


def annotation(type_: Type) -> str:
    if type_.item:
        item = annotation(type_.item)
        text = f"[String: {item}]" if type_.kind == "map" else f"[{item}]"
    else:
        text = PLAIN.get(type_.kind, RENAMED.get(type_.name, type_.name))
    return f"{text}?" if type_.nullable else text


def types(catalog: Catalog) -> Iterator[str]:
    yield f"// {NOTICE}\n\nimport Foundation"
    for choice in catalog.choices:
        yield from ["", *wrap(choice.doc, "/// ")]
        yield f"public enum {choice.name}: String, Codable, CaseIterable, Sendable {{"
        for value, doc in choice.values.items():
            yield from wrap(doc, "    /// ")
            yield f'    case {name_of(value)} = "{value}"'
        yield "}"
    for record in catalog.records:
        yield from ["", *wrap(record.doc, "/// ")]
        name = RENAMED.get(record.name, record.name)
        yield f"public struct {name}: Codable, Hashable, Sendable {{"
        for field in record.fields:
            yield from wrap(field.doc, "    /// ")
            yield f"    public let {name_of(field.name)}: {annotation(field.type)}"
        if any("_" in field.name for field in record.fields):
            yield "\n    enum CodingKeys: String, CodingKey {"
            for field in record.fields:
                yield f'        case {name_of(field.name)} = "{field.name}"'
            yield "    }"
        yield "}"


def is_labelled(field: Field, operation: Operation) -> bool:
    return not (field.positional and field is operation.fields[0])


def parameter(field: Field, operation: Operation) -> str:
    text = f"{'' if is_labelled(field, operation) else '_ '}{name_of(field.name)}: "
    default = {"boolean": " = false", "list": " = []"}.get(field.type.kind, "? = nil")
    return text + annotation(field.type) + ("" if field.required else default)


def method(operation: Operation) -> Iterator[str]:
    yield from ["", *wrap(operation.doc, "    /// ")]
    for field in operation.fields:
        yield from wrap(f"- Parameter {camel(field.name)}: {field.doc}", "    /// ", "    ///   ")
    if operation.errors:
        yield "    /// - Throws: An error with one of these codes."
    for error in operation.errors:
        yield from wrap(f"- {error}", "    ///   ", "    ///     ")
    parameters = ",".join(f"\n        {parameter(each, operation)}" for each in operation.fields)
    effects, call = ("async throws", "await self.wait") if operation.waits else ("throws", "call")
    yield "    @discardableResult"
    yield (
        f"    public func {camel(operation.name)}({parameters}"
        + ("\n    " if parameters else "")
        + (f") {effects} -> {annotation(operation.output)} {{")
    )
    if not operation.fields:
        yield f'        try {call}("{operation.name}", [:])\n    }}'
        return
    yield f'        try {call}("{operation.name}", ['
    for field in operation.fields:
        value = name_of(field.name)
        if field.type.kind == "span":
            value += ".inSeconds" if field.required else "?.inSeconds"
        yield f'            "{field.name}": {value},'
    yield "        ])\n    }"


def operations(catalog: Catalog) -> Iterator[str]:
    yield f"// {NOTICE}\n\nimport Foundation\n\nextension Store {{"
    for operation in catalog.operations:
        yield from method(operation)
    yield "}"


def dispatch(catalog: Catalog) -> Iterator[str]:
    """For the scenario driver, since Swift cannot call a method by its name."""
    yield f"// {NOTICE}\n\nimport Calc\n"
    yield "func perform(_ step: Step, on store: Store) async throws -> any Encodable {"
    yield "    switch step.op {"
    for operation in catalog.operations:
        arguments = ", ".join(
            (f"{name_of(field.name)}: " if is_labelled(field, operation) else "")
            + f'step.{"required" if field.required else "optional"}("{field.name}")'
            for field in operation.fields
        )
        call = f"{'await ' if operation.waits else ''}store.{camel(operation.name)}({arguments})"
        yield f'    case "{operation.name}": return try {call}'
    yield '    default: fatalError("there is no operation \\(step.op)")\n    }\n}'
