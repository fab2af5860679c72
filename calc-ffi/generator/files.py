"""Which file each generator writes."""

import json
import os
import subprocess
from pathlib import Path

from . import model, python, swift, typescript

ROOT = Path(__file__).resolve().parents[2]
BUILT = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug"
DRIVER = BUILT / "examples/bindings-driver"

GENERATORS = {
    "calc-py/python/calc/_types.py": python.types,
    "calc-py/python/calc/_operations.py": python.operations,
    "calc-node/ts/types.ts": typescript.types,
    "calc-node/ts/operations.ts": typescript.operations,
    "calc-ffi/Sources/Calc/Types.swift": swift.types,
    "calc-ffi/Sources/Calc/Operations.swift": swift.operations,
    "tests/bindings/swift/Sources/driver/Dispatch.swift": swift.dispatch,
}


def catalog() -> model.Catalog:
    return model.read(json.loads(subprocess.check_output([DRIVER, "--catalog"])))


def generate(catalog: model.Catalog) -> dict[str, str]:
    return {path: "\n".join(lines(catalog)) + "\n" for path, lines in GENERATORS.items()}
