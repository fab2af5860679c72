"""Calling the native half."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from . import _native
from ._errors import from_failure, from_unwritable
from ._types import LockList
from ._values import adopt, write_json

T = TypeVar("T")


def send(function: Callable[[str], T], value: object) -> T:
    """Calls a native function with `value` as JSON, and raises what it reports."""
    try:
        text = write_json(value)
    except (TypeError, ValueError, OverflowError, RecursionError) as cause:
        raise from_unwritable(cause) from None
    try:
        return function(text)
    except _native.Failure as failure:
        raise from_failure(failure) from None


class HeldLocks(LockList):
    """The locks that were taken. Used in a `with`, they are released when the block ends."""

    __slots__ = ("_release",)
    _release: Callable[[], object]

    def __enter__(self) -> "HeldLocks":
        return self

    def __exit__(self, *_: object) -> None:
        self._release()


class Caller:
    def __init__(self, handle: _native.Handle, unkeyed: _native.Handle | None = None) -> None:
        self._handle = handle
        # An idempotency key is for one write, so the release of a lock must go without it.
        self._unkeyed = unkeyed or handle

    def _call(self, name: str, given: dict[str, object], *nullable: str) -> Any:
        given = {key: value for key, value in given.items() if value is not None or key in nullable}
        return send(partial(self._handle.call, name), given)

    def _held(self, taken: LockList, paths: object) -> HeldLocks:
        held = adopt(HeldLocks, vars(taken))
        release = partial(Caller(self._unkeyed)._call, "unlock", {"paths": paths})
        object.__setattr__(held, "_release", release)
        return held
