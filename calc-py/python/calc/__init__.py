"""One durable store that Claude Code, Codex and Gemini CLI share.

>>> store = in_memory(agent="codex")
>>> store.add_task("Review the PRD", tags=["review"]).id
'T-001'
"""

from . import _native
from ._errors import CalcError as CalcError
from ._errors import InvalidError as InvalidError
from ._errors import InvalidTypeError as InvalidTypeError
from ._errors import NotFoundError as NotFoundError
from ._errors import RefusedError as RefusedError
from ._errors import StoreError as StoreError
from ._errors import TimedOutError as TimedOutError
from ._handle import HeldLocks as HeldLocks
from ._store import Store as Store
from ._store import in_memory as in_memory
from ._store import init as init
from ._store import open as open
from ._store import open_notepad as open_notepad
from ._types import *  # noqa: F403
from ._values import Record as Record
from ._values import Span as Span

__version__: str = _native.VERSION
