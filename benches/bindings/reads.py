"""Times reads in Python for `run.py`: takes a read's name a line, and answers in seconds a call."""

import sys
import time

import calc

store = calc.open(".", agent="codex")
for line in sys.stdin:
    name, calls = line.split()
    read, arguments = getattr(store, name), ["T-500"] if name == "show_task" else []
    started = time.perf_counter()
    for _ in range(int(calls)):
        read(*arguments)
    print((time.perf_counter() - started) / int(calls), flush=True)
