"""Makes this folder a package, so that mypy can tell its run.py from the one in recall."""
