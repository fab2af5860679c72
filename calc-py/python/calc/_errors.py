"""An exception class for each kind of error."""

import builtins
import json
from typing import Any, ClassVar

from ._types import ErrorCode, ErrorKind


class CalcError(Exception):
    """A refusal or a failure."""

    kind: ClassVar[ErrorKind] = "system"

    def __init__(self, code: ErrorCode, message: str, hint: str) -> None:
        super().__init__(message)
        self.code: ErrorCode = code
        """What to branch on. Codes are stable; messages may be reworded."""
        self.message = message
        """The cause."""
        self.hint = hint
        """The next step."""

    def __str__(self) -> str:
        return f"{self.message}. {self.hint}"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, self.message, self.hint)


class StoreError(CalcError):
    """The store or the system failed."""


class InvalidError(CalcError, ValueError):
    """The input was wrong."""

    kind = "invalid"


class InvalidTypeError(InvalidError, TypeError):
    """An argument had the wrong type."""


class RefusedError(CalcError):
    """A rule said no."""

    kind = "refused"


class NotFoundError(CalcError, LookupError):
    """There is no such thing, or nothing is available."""

    kind = "not_found"


class TimedOutError(CalcError, builtins.TimeoutError):
    """A wait ran out."""

    kind = "timed_out"


_CLASSES: dict[str, type[CalcError]] = {
    each.kind: each for each in (InvalidError, RefusedError, NotFoundError, TimedOutError)
}


def from_failure(failure: Exception) -> CalcError:
    error = json.loads(failure.args[0])
    kind = InvalidTypeError if error["wrong_type"] else _CLASSES.get(error["kind"], StoreError)
    return kind(error["code"], error["message"], error["hint"])


def from_unwritable(cause: Exception) -> CalcError:
    kind = InvalidTypeError if isinstance(cause, TypeError) else InvalidError
    return kind("invalid_input", str(cause), "Check the types and values of the arguments.")
