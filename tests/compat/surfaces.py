"""What programs can rely on, one promise a line."""

import html
import json
import re
import subprocess
from functools import cache

import story
from generator import files
from support import BUILT, OUTER_ENVIRONMENT, ROOT, run

# Their keys are the user's own.
OPEN_FIELDS = {"payload", "answer_payload"}
# The traits whose loss breaks a caller that never named them.
AUTO_TRAITS = {"Send", "Sync"}


def section(text, heading):
    found = re.search(rf"^{heading}:\n((?:.+\n|\n(?=  ))*)", text, re.MULTILINE)
    rows = re.findall(r"^ {2,6}(\S.*?)(?: {2,}(.*))?$", found[1], re.MULTILINE) if found else []
    aliases = (re.findall(r"\[alias(?:es)?: (--.*?)\]", about) for _, about in rows)
    return [", ".join([*also, row]) for (row, _), also in zip(rows, aliases, strict=True)]


@cache
def commands(path=()):
    """Each command, with its arguments and flags as `-h` shows them."""
    text = run(BUILT / "calc", *path, "-h")
    headings = ["Arguments", "Options"] if path else ["Options of every command"]
    found = {path: [row for heading in headings for row in section(text, heading)]}
    groups = set(re.findall(r"^(\S.*):$", text, re.MULTILINE)) - set(headings)
    names = [name for group in (["Commands"] if path else groups) for name in section(text, group)]
    for name in sorted(names):
        found |= commands((*path, name)) if name != "help" else {}
    return found


def cli(_):
    for path, rows in commands().items():
        name = " ".join(["calc", *path])
        yield name
        for place, row in enumerate(rows, 1):
            flags = re.findall(r"(?:^|, )(--?[\w-]+)", row)
            value = " VALUE" if "<" in row else ""
            yield from (f"{name} {flag}{value}" for flag in flags if flag not in ("-h", "--help"))
            if not flags:
                yield f"{name}: takes argument {place}"


def shapes(value, path):
    """The path of each field, with its type where the value shows that."""
    if isinstance(value, dict) and path.rpartition(".")[2] not in OPEN_FIELDS:
        for name, inner in value.items():
            yield from shapes(inner, f"{path}.{name}")
    elif isinstance(value, list) and value:
        for item in value:
            yield from shapes(item, f"{path}[]")
    else:
        yield path if value is None else f"{path}: {type(value).__name__}"


def cli_json(scratch):
    calc = story.tell(scratch)
    for read in story.READS:
        calc(*read)
    calc("notepad", "new", "Retries", "--goal", "Agree")
    calc("notepad", "append", "Three", "--to", "gemini", "--handoff", "Check it", by="claude")
    for arguments in ("check", "list", "close"):
        calc("notepad", arguments)
    calc("pane", "classify", "claude", stdin="$ ")
    for arguments in ("pane list", "bus status", "bus token", "install claude", "uninstall"):
        calc(*arguments.split())
    for arguments, output in calc.told:
        path = max((path for path in commands() if arguments[: len(path)] == path), key=len)
        name = "(error)" if "error" in output else " ".join(path)
        # Most commands return a task, whose fields are listed once.
        if {"id", "status", "priority"} <= output.keys():
            yield f"{name} returns (task)"
            name = "(task)"
        yield from (f"{name} {line}" for line in shapes(output, ""))


def type_of(schema):
    if not isinstance(schema, dict):
        return "any"
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if "anyOf" in schema:
        return " | ".join(map(type_of, schema["anyOf"]))
    named = schema.get("type", "any")
    named = " | ".join(named) if isinstance(named, list) else named
    return f"{named} of {type_of(schema['items'])}" if "items" in schema else named


def described(name, schema, is_input):
    for field, inner in schema.get("properties", {}).items():
        yield f"{name}.{field}: {type_of(inner)}"
        yield from (f"{name}.{field} = {value}" for value in inner.get("enum", []))
    for choice in [schema, *schema.get("oneOf", [])]:
        values = choice.get("enum", [choice["const"]] if "const" in choice else [])
        yield from (f"{name} = {value}" for value in values)
    # One line, since a new required field breaks every caller.
    if is_input and schema.get("type") == "object":
        yield f"{name} requires: {', '.join(schema.get('required', [])) or 'nothing'}"


def operations(_):
    """The types of Python, TypeScript and Swift are generated from these."""
    catalog = json.loads(run(files.DRIVER, "--catalog"))
    for each in catalog["operations"]:
        yield f"{each['name']}({type_of(each['input'])}) -> {type_of(each['output'])}"
    for side in ("inputs", "outputs"):
        for name, schema in catalog[side].items():
            yield from described(name, schema, side == "inputs")


def mcp(scratch):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "any", "version": "1"}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([BUILT / "calc", "mcp"], cwd=scratch, **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        replies = [json.loads(server.stdout.readline()) for _ in range(2)]
    for tool in replies[1]["result"]["tools"]:
        yield from described(tool["name"], tool["inputSchema"], True)


def words(markup):
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup.replace("<div", " <div"))).split())
    return re.sub(r",? (?=\))|(?<=\() ", "", text).replace(" ⓘ", "").rstrip(",")


def rust(_):
    """Read from rustdoc's pages, since the stable toolchain has no other listing."""
    environment = {**OUTER_ENVIRONMENT, "RUSTDOCFLAGS": "-D warnings"}
    build = ["cargo", "doc", "--locked", "--no-deps", "--workspace", "--lib"]
    run(*build, cwd=ROOT, env=environment)
    for crate in ("calc_core", "calc_runtime"):
        folder = BUILT.parent / "doc" / crate
        listing = (folder / "all.html").read_text(encoding="utf-8")
        for link, item in re.findall(r'<li><a href="([^"]+\.html)">([\w:]+)</a>', listing):
            page = (folder / link).read_text(encoding="utf-8")
            yield from rust_item(f"{crate}::{item}", link.rpartition("/")[2].split(".")[0], page)


def rust_item(name, kind, page):
    declaration = words(re.search(r'class="rust item-decl">(.*?)</pre>', page, re.DOTALL)[1])
    if kind not in ("struct", "enum", "trait"):
        yield f"{name}: {declaration.split(' = ')[0] if kind == 'constant' else declaration}"
        return
    can_grow = "non_exhaustive" in declaration or "private fields" in declaration
    yield f"{name}: {kind}"
    parts = dict(re.findall(r'<h2 id="([\w-]+)"(.*?)(?=<h2 id=|$)', page, re.DOTALL))

    def headers(part, level):
        pattern = rf'<h{level} class="code-header">(.*?)</h{level}>'
        return [words(found) for found in re.findall(pattern, parts.get(part, ""), re.DOTALL)]

    fields = re.findall(
        r'"structfield section-header">.*?<code>(.*?)</code>', parts.get("fields", "")
    )
    members = [*map(words, fields), *headers("variants", 3)]
    required = headers("required-methods", 4)
    # What outside code builds, matches or implements whole cannot gain a part.
    if required or (members and not can_grow):
        yield f"{name} is exactly: {'; '.join(required or members)}"
    methods = [*headers("implementations", 4), *headers("provided-methods", 4)]
    yield from (f"{name}: {member.removeprefix('pub ')}" for member in [*members, *methods])
    traits = headers("trait-implementations", 3) + headers("synthetic-implementations", 3)
    for header in traits:
        trait = re.match(r"impl(?:<.*?>)? (.+?) for ", header)[1]
        is_auto = header in headers("synthetic-implementations", 3)
        if trait != "StructuralPartialEq" and (not is_auto or trait in AUTO_TRAITS):
            yield f"{name}: impl {trait}"
