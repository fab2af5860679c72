"""Python's values to and from the JSON that the native half speaks."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from dataclasses import fields
from datetime import datetime, timedelta
from typing import Any, TypeVar

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]
Span = timedelta | float | str
"""A length of time: a `timedelta`, a number of seconds, or text such as `"30m"`."""


class Record:
    """A result. Its fields are those of `calc --json`, with times as `datetime`."""

    def to_dict(self) -> dict[str, Any]:
        """The result exactly as `calc --json` prints it."""
        record: Any = self
        names = (field.name for field in fields(record))
        return {name.removesuffix("_"): _plain(getattr(self, name)) for name in names}

    def __getitem__(self, name: str) -> Any:
        """One field of `to_dict()`."""
        return _plain(vars(self)[name if name in vars(self) else f"{name}_"])

    def __contains__(self, name: str) -> bool:
        return name in vars(self) or f"{name}_" in vars(self)


R = TypeVar("R", bound=Record)


def adopt(kind: type[R], values: dict[str, Any]) -> R:
    """Makes a record around a dict, several times faster than a frozen dataclass's `__init__`."""
    record = object.__new__(kind)
    object.__setattr__(record, "__dict__", values)
    return record


def _plain(value: object) -> object:
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, datetime):
        text = value.replace(tzinfo=None).isoformat(timespec="milliseconds")
        return text.rstrip("0").removesuffix(".") + "Z"
    return value


if sys.version_info >= (3, 11):
    read_time = datetime.fromisoformat
else:

    def read_time(text: str, /) -> datetime:
        whole, _, fraction = text.removesuffix("Z").partition(".")
        return datetime.fromisoformat(f"{whole}.{fraction:0<3}+00:00")


def listed(paths: Paths | None) -> object:
    if isinstance(paths, str | bytes | os.PathLike):
        return [paths]
    return list(paths) if isinstance(paths, Iterable) else paths


def _writable(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.astimezone()).isoformat()
    if isinstance(value, Record):
        return value.to_dict()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray | memoryview):
        return list(value)
    raise TypeError(f"a value of type {type(value).__name__} cannot be stored")


write_json = json.JSONEncoder(default=_writable, allow_nan=False).encode
