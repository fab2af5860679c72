"""Runs scenario steps through the Python methods: a request a line in, an answer a line out."""

import json
import sys

import calc

store = calc.in_memory() if sys.argv[1] == "--memory" else calc.open(sys.argv[1])
for line in sys.stdin:
    step = json.loads(line)
    try:
        answer = {"result": getattr(store.acting_as(step["as"]), step["op"])(**step["input"])}
    except calc.CalcError as error:
        answer = {"error": {"code": error.code, "message": error.message, "hint": error.hint}}
    print(json.dumps(answer, default=calc.Record.to_dict), flush=True)
