"""TypeScript: interfaces, and a method with an options object for each operation."""

from collections.abc import Iterator

from .model import NOTICE, Catalog, Operation, Type, camel, pascal, wrap

PLAIN = {
    "string": "string",
    "path": "string",
    "integer": "number",
    "number": "number",
    "boolean": "boolean",
    "time": "string",
    "span": "Span",
    "json": "unknown",
}
# The DOM and Node have globals of these names.
RENAMED = {"Event": "CalcEvent"}


def annotation(type_: Type, is_input: bool = False, module: str = "") -> str:
    if type_.item:
        item = annotation(type_.item, is_input, module)
        text = f"readonly {item}[]" if is_input else f"{item}[]"
        text = f"Record<string, {item}>" if type_.kind == "map" else text
    elif type_.kind == "time" and is_input:
        text = "Date | string"
    else:
        text = PLAIN.get(type_.kind, module + RENAMED.get(type_.name, type_.name))
    return f"{text} | null" if type_.nullable and text != "unknown" else text


def comment(paragraphs: list[str], indent: str) -> list[str]:
    prefix = f"{indent} * "
    lines = [line for text in paragraphs for line in wrap(text.replace("*/", "*\\/"), prefix)]
    if len(lines) == 1:
        return [f"{indent}/** {lines[0].removeprefix(prefix)} */"]
    return [f"{indent}/**", *lines, f"{indent} */"] if lines else []


def has_options(operation: Operation) -> bool:
    return operation.waits or any(not field.positional for field in operation.fields)


def types(catalog: Catalog) -> Iterator[str]:
    yield f"// {NOTICE}\n"
    yield '/** A length of time: text such as `"500ms"` or `"30m"`, or a number of seconds. */'
    yield "export type Span = string | number;\n"
    yield "/** What every method that can wait takes. */\nexport interface Abortable {"
    yield "  /** Ends the wait. The promise is then rejected with the signal's reason. */"
    yield "  signal?: AbortSignal | undefined;\n}"
    for choice in catalog.choices:
        yield from ["", *comment([choice.doc], ""), f"export type {choice.name} ="]
        yield "\n".join(f'  | "{value}"' for value in choice.values) + ";"
    for record in catalog.records:
        yield from ["", *comment([record.doc], "")]
        yield f"export interface {RENAMED.get(record.name, record.name)} {{"
        for field in record.fields:
            yield from comment([field.doc], "  ")
            yield f"  {field.name}{'' if field.required else '?'}: {annotation(field.type)};"
        yield "}"
    for operation in filter(has_options, catalog.operations):
        base = " extends Abortable" if operation.waits else ""
        yield f"\n/** The options of `{camel(operation.name)}`. */"
        yield f"export interface {pascal(operation.name)}Options{base} {{"
        for field in operation.fields:
            if not field.positional:
                absent = "" if field.type.kind == "json" else " | undefined"
                yield from comment([field.doc], "  ")
                yield f"  {camel(field.name)}?: {annotation(field.type, True)}{absent};"
        yield "}"


def method(operation: Operation) -> Iterator[str]:
    positional = [field for field in operation.fields if field.positional]
    parameters = [
        f"{camel(field.name)}{'' if field.required else '?'}: {annotation(field.type, True, 't.')}"
        for field in positional
    ]
    given = ", ".join(camel(field.name) for field in positional)
    arguments = [f'"{operation.name}"', f"{{ {given} }}" if given else "{}"]
    if has_options(operation):
        parameters.append(f"options?: t.{pascal(operation.name)}Options")
        arguments.append("options")
    output = annotation(operation.output, module="t.")
    output, call = (f"Promise<{output}>", "wait") if operation.waits else (output, "call")
    notes = [f"@param {camel(field.name)} {field.doc}" for field in positional]
    notes += [f"@throws {error}" for error in operation.errors]
    yield from ["", *comment([operation.doc, *notes], "  ")]
    yield f"  {camel(operation.name)}({', '.join(parameters)}): {output} {{"
    yield f"    return this.{call}({', '.join(arguments)});\n  }}"


def operations(catalog: Catalog) -> Iterator[str]:
    yield f'// {NOTICE}\n\nimport {{ Caller }} from "./caller.js";'
    yield 'import type * as t from "./types.js";\n'
    yield "/** The operations of a `Store`. */\nexport class Operations extends Caller {"
    for operation in catalog.operations:
        yield from method(operation)
    yield "}"
