"""The client."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection, Sequence
from typing import Any

from .ask import follow, subjects
from .commands import turn, with_id
from .connection import Connection, UserLocks, log
from .consume import Role, consume
from .tokens import Token, TokenSource
from .tools import Tool, tool_role
from .wire import Command, Event, escape
from .worker import Model, worker_role

Handler = Callable[[Event], Awaitable[object]]

# How many events `listen` may fall behind before it misses some.
LISTEN_BUFFER = 8192


def _as_command(command: str | Command) -> Command:
    return turn(command) if isinstance(command, str) else with_id(command)


class Client:
    """Talks to one installation. Wherever a command is expected, a string stands for a user's turn.

    `work`, `run_tools`, `deliver` and `deliver_to_agents` run until they are cancelled, and share their
    events with every other client that does the same. An error in a handler is retried with a doubling
    pause, up to `max_attempts` deliveries, unless it is `Permanent`.
    """

    def __init__(self, connection: Connection, route: str) -> None:
        self._connection, self._route = connection, route

    async def send(self, user: str, command: str | Command) -> None:
        """Return once the broker has stored a command. It retries with the same id, and keeps each user's order."""
        await self._connection.send(user, _as_command(command))

    async def ask(self, user: str, command: str | Command, *, timeout: float = 120) -> Event:
        """Send a command and return its answer: the final reply, or recalled, forgotten or erased.

        It raises `TimeoutError` after `timeout` seconds of silence. Nothing comes for a repeated id, or for a
        turn that a newer one overtakes. Where no reply may be lost, use `send` and `deliver`.
        """
        events = follow(self._connection, user, _as_command(command), self._route, timeout, streaming=False)
        async with contextlib.aclosing(events):
            return await anext(events)

    def stream(self, user: str, command: str | Command, *, timeout: float = 120) -> AsyncGenerator[Event, None]:
        """Like `ask`, but yield the deltas, interim replies and the user's approval requests, and the answer last.

        A delta with the index 0 replaces any unfinished text. Leaving the loop cancels nothing: send `cancel`.
        """
        return follow(self._connection, user, _as_command(command), self._route, timeout, streaming=True)

    @contextlib.asynccontextmanager
    async def listen(self, types: Sequence[str], user: str = "") -> AsyncIterator[AsyncIterator[Event]]:
        """Hear events of these types as they happen, of one user or of all. Nothing is kept while it is away."""
        heard: asyncio.Queue[Event] = asyncio.Queue(LISTEN_BUFFER)

        def hear(event: Event) -> None:
            if heard.full():
                log.warning("a listener is too slow, and has missed an event")
            else:
                heard.put_nowait(event)

        async def events() -> AsyncIterator[Event]:
            while True:
                yield await heard.get()

        wanted = subjects(
            self._connection.namespace, [types] if isinstance(types, str) else [*types], self._route, user
        )
        async with self._connection.listening(wanted, hear):
            yield events()

    async def work(
        self, model: Model, *, consumer: str = "workers", concurrency: int = 16, max_attempts: int = 5
    ) -> None:
        """Answer windows and summary requests. `model` gets the event, whose "request" is a Chat Completions body.

        It returns text or a message, or writes its text to the stream. A window that can no longer be answered
        is skipped, and if that happens during the call, `model` is cancelled.
        """
        await consume(self._connection, consumer, worker_role(self._connection, model), concurrency, max_attempts)

    async def run_tools(
        self,
        tool: Tool,
        *,
        idempotent: Collection[str] = (),
        consumer: str = "tools",
        concurrency: int = 16,
        max_attempts: int = 5,
    ) -> None:
        """Run authorized calls. What `tool` returns goes to the model, as JSON unless it is a string.

        Only the tools named in `idempotent` are run again after an error or a redelivery.
        """
        await consume(self._connection, consumer, tool_role(tool, idempotent), concurrency, max_attempts)

    async def deliver(
        self, handler: Handler, channel: str = "default", *, concurrency: int = 16, max_attempts: int = 5
    ) -> None:
        """Pass on a channel's stored events, also those from while it was away, one at a time for each user."""
        await self._deliver("channel-" + escape(channel), handler, concurrency, max_attempts)

    async def deliver_to_agents(self, handler: Handler, *, concurrency: int = 16, max_attempts: int = 5) -> None:
        """Like `deliver`, for the desk where people answer: handoff, message and approval-requested events."""
        await self._deliver("agents", handler, concurrency, max_attempts)

    async def _deliver(self, consumer: str, handler: Handler, concurrency: int, max_attempts: int) -> None:
        delivering = UserLocks()

        async def handle(event: Event, _delivery: int) -> None:
            async with delivering.of(event["userId"]):
                await handler(event)

        await consume(self._connection, consumer, Role(handle, lambda *_: None), concurrency, max_attempts)


@contextlib.asynccontextmanager
async def connect(
    url: str = "nats://127.0.0.1:4222",
    *,
    token: TokenSource,
    namespace: str = "turnfold",
    domain: str = "",
    route: str = "",
    send_timeout: float = 30,
    nats_options: dict[str, Any] | None = None,
) -> AsyncIterator[Client]:
    """Connect for the length of an `async with` block, and reconnect as needed.

    `token` is a JWT, or a function, plain or async, that is called for a fresh one before the last expires.
    `domain` is a JetStream domain. `route` narrows `ask` and `listen` to one channel, or to "_worker",
    "_tool" or "_agent", which is all that those scopes may hear. `nats_options` go to `nats.connect`.
    """
    connection = Connection(url, Token(token), namespace, domain, send_timeout, nats_options or {})
    await connection.open()
    try:
        yield Client(connection, route)
    finally:
        await connection.close()
