"""Waiting for what a command leads to."""

import asyncio
from collections.abc import AsyncGenerator

from .commands import DEFAULT_SESSION
from .connection import Connection
from .draft import Draft
from .errors import ApprovalRequired, Failed, HandedOff, Rejected
from .wire import Command, Event, escape

DIRECT_ANSWERS = {"recall": "recalled", "forget": "forgotten", "erase": "erased"}
TURN_EVENTS = ["handoff", "approval-requested", "failed", "reply"]
# How long to wait for the other events of one answer: more approval requests, or the reply beside a handoff.
TOGETHER_SECONDS = 0.1


def subjects(namespace: str, types: list[str], route: str, user: str) -> list[str]:
    """An empty route or user matches all."""
    end = f"{escape(route) or '*'}.{escape(user) or '*'}"
    return [f"{namespace}.live.{end}" if kind == "delta" else f"{namespace}.out.{kind}.{end}" for kind in types]


def _concerns(event: Event, command: Command) -> bool:
    if event["type"] != "delta" and event["type"] not in TURN_EVENTS:
        return event.get("causeId") == command["id"]
    if command["type"] == "turn":
        return command["id"] in (event.get("turnId"), *event.get("earlierTurnIds", []))
    # A regeneration or an approval does not know the id of the turn that it continues.
    return event.get("sessionId") == (command.get("sessionId") or DEFAULT_SESSION)


async def follow(
    connection: Connection, user: str, command: Command, route: str, timeout: float, streaming: bool
) -> AsyncGenerator[Event, None]:
    """Send a command and yield its answer, after its deltas, interim replies and approval requests if `streaming`."""
    if command["type"] in DIRECT_ANSWERS:
        types = ["rejected", DIRECT_ANSWERS[command["type"]]]
    elif command["type"] in ("regenerate", "approve") or command.get("role") == "user":
        types = [*(["delta"] if streaming else []), "rejected", *TURN_EVENTS]
    else:
        raise Rejected("invalid", "this command has no answer to wait for; use send")
    heard: asyncio.Queue[Event] = asyncio.Queue()

    def hear(event: Event) -> None:
        if _concerns(event, command):
            heard.put_nowait(event)

    async with connection.listening(subjects(connection.namespace, types, route, user), hear):
        await connection.send(user, command)
        draft = Draft()
        approvals: list[Event] = []
        stop: Exception | None = None
        while True:
            try:
                event = await asyncio.wait_for(heard.get(), TOGETHER_SECONDS if stop else timeout)
            except TimeoutError:
                raise stop or TimeoutError(f"nothing came for {timeout} seconds; is a worker running?") from None
            kind, for_user = event["type"], event.get("approver") == "user"
            if streaming and (delta := draft.add(event)):
                yield delta
            if kind == "rejected":
                raise Rejected(event["code"], event["message"])
            if kind == "failed":
                raise Failed(event.get("reason", ""))
            if kind == "handoff" and event["state"] == "waiting":
                stop = HandedOff("the session waits for a person")
            elif for_user and not streaming:
                approvals.append(event)
                stop = ApprovalRequired(approvals)
            elif for_user or event.get("interim"):
                if streaming:
                    yield event
            elif kind not in ("delta", "handoff", "approval-requested"):
                yield event
                return
