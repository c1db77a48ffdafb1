"""Answering windows."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import cast

import nats

from .connection import Connection
from .consume import Role
from .wire import Answer, Command, Event, escape

CHUNK_CHARACTERS = 4096


def _chunk(connection: Connection, window: Event, **fields: object) -> tuple[str, bytes]:
    body = {"sessionId": window["sessionId"], "replyTo": window["causeId"], **fields}
    return f"{connection.namespace}.chunk.{escape(window['userId'])}", json.dumps(body).encode()


class Stream:
    """Takes an answer's text as the model writes it. A write never fails: lost text comes with the reply."""

    def __init__(self, connection: Connection, window: Event, delivery: int) -> None:
        self._connection, self._window = connection, window
        # Above every attempt of an earlier delivery, whose worker may have restarted its text.
        self._attempt = 100 * (delivery - 1) + 1
        self._parts: list[str] = []

    @property
    def text(self) -> str:
        """All that was written since the last restart."""
        return "".join(self._parts)

    async def write(self, text: str) -> None:
        """Add text to the answer."""
        for start in range(0, len(text), CHUNK_CHARACTERS):
            part, index = text[start : start + CHUNK_CHARACTERS], len(self._parts)
            self._parts.append(part)
            if self._window["type"] == "window" and self._connection.nc.is_connected:
                chunk = _chunk(self._connection, self._window, attempt=self._attempt, index=index, text=part)
                await self._connection.publish(*chunk, self._connection.headers())

    def restart(self) -> None:
        """Withdraw the text so far, as when a second model takes over from one that failed."""
        self._attempt, self._parts = self._attempt + 1, []


Model = Callable[[Event, Stream], Awaitable[str | Answer | None]]


async def _awaited(connection: Connection, window: Event) -> bool:
    """Ask whether an answer is still wanted. When the processor does not say, it is."""
    try:
        status = await connection.nc.request(*_chunk(connection, window, attempt=0), 1, headers=connection.headers())
        return json.loads(status.data).get("awaited") is not False
    except nats.errors.Error:
        return True


def worker_role(connection: Connection, model: Model) -> Role:
    async def ask_model(event: Event, delivery: int) -> Command:
        stream = Stream(connection, event, delivery)
        said = await model(event, stream)
        answer: Answer = {"content": said} if said is None or isinstance(said, str) else said
        content = answer.get("content") or stream.text
        if event["type"] != "window":
            return {"type": "summary", "replyTo": event["causeId"], "text": content if isinstance(content, str) else ""}
        blank = not (content.strip() if isinstance(content, str) else content)
        if blank and not answer.get("tool_calls") and not answer.get("refusal"):
            raise ValueError("the model's answer is empty")
        turn = {**answer, "type": "turn", "role": "assistant", "replyTo": event["causeId"], "content": content}
        return cast(Command, turn)

    async def handle(event: Event, delivery: int) -> Command | None:
        if event["type"] != "window":
            return await ask_model(event, delivery)
        if not await _awaited(connection, event):
            return None
        call = asyncio.create_task(ask_model(event, delivery))
        try:
            while not (await asyncio.wait([call], timeout=0.5))[0]:
                if not await _awaited(connection, event):
                    return None
            return call.result()
        finally:
            call.cancel()

    def give_up(event: Event, reason: str) -> Command | None:
        return {"type": "fail", "replyTo": event["causeId"], "reason": reason} if event["type"] == "window" else None

    return Role(handle, give_up, leased=True)
