"""Opening a store, and what it offers besides operations."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from . import _native
from ._handle import send
from ._operations import Operations
from ._types import Event, EventPage
from ._values import Span, StrPath


class Store(Operations):
    """A store, as used by one actor. Get one from `open`, `init` or `in_memory`.

    It is safe to share between threads, and every call sees what other processes have written.
    """

    @property
    def agent(self) -> str:
        """The name that this handle acts under."""
        return self._handle.agent()

    def acting_as(self, agent: str, *, session: str | None = None) -> "Store":
        """The same store, as somebody else."""
        return Store(send(self._handle.vary, {"acting_as": {"agent": agent, "session": session}}))

    def with_idempotency_key(self, key: str) -> "Store":
        """A handle for one write that is safe to repeat: a repeat gets the first result."""
        return Store(send(self._handle.vary, {"idempotency_key": key}), self._unkeyed)

    def events(
        self,
        *,
        topics: Sequence[str] | None = None,
        after: str | None = None,
        since: datetime | str | None = None,
    ) -> Iterator[Event]:
        """Follows events without end, from this call on unless `after` or `since` is given.

        Args:
            topics: Only these. `*` stands for anything, as in `task.*`.
            after: The `cursor` of an earlier event, or `start`.
            since: Only those from this time on.
        """

        def follow(page: EventPage) -> Iterator[Event]:
            while True:
                yield from page.events
                page = self.list_events(topics=topics, after=page.cursor, since=since, wait="24h")

        limit = 0 if after is None and since is None else None
        return follow(self.list_events(topics=topics, after=after, since=since, limit=limit))

    def __repr__(self) -> str:
        return f"<calc.Store agent={self.agent!r}>"


def _open(**options: object) -> Store:
    return Store(send(_native.Handle, options))


def open(
    path: StrPath = ".",
    *,
    agent: str | None = None,
    session: str | None = None,
    lock_wait: Span | None = None,
) -> Store:
    """Opens the store of the project that holds `path`, from any subfolder or worktree.

    Args:
        path: Where to start looking. Relative paths in operations start here too.
        agent: Who is acting. The default is found as the `calc` command finds it.
        session: Acts as one session of the agent, with a handle of its own.
        lock_wait: How long a write waits for other writers. The default is ten seconds.
    """
    return _open(mode="open", path=path, agent=agent, session=session, lock_wait=lock_wait)


def init(
    path: StrPath = ".",
    *,
    agent: str | None = None,
    session: str | None = None,
    lock_wait: Span | None = None,
) -> Store:
    """Like `open`, after doing what `calc init` does. It is safe to repeat."""
    return _open(mode="init", path=path, agent=agent, session=session, lock_wait=lock_wait)


def open_notepad(path: StrPath = ".", *, agent: str | None = None) -> Store:
    """A handle for the notepad methods alone, in a project that need not have a store."""
    return _open(mode="notepad", path=path, agent=agent)


def in_memory(
    *,
    agent: str | None = None,
    session: str | None = None,
    config: str | None = None,
    project: StrPath | None = None,
) -> Store:
    """An empty store that lasts as long as its handles.

    Args:
        agent: Who is acting.
        session: Acts as one session of the agent.
        config: The text of an `agents.yaml`.
        project: A folder in which to check commits and files.
    """
    return _open(mode="memory", path=project, agent=agent, session=session, config=config)
