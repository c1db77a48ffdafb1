"""The JSON that goes over NATS, under the protocol's own names."""

import re
from typing import Any, Literal, Required, TypedDict


class Answer(TypedDict, total=False):
    """What a model said. A Chat Completions message is one."""

    content: str | list[dict[str, Any]] | None
    tool_calls: list[dict[str, Any]]
    refusal: str | None
    providerData: dict[str, Any]
    model: str
    finishReason: str
    usage: dict[str, Any]


class TurnOptions(TypedDict, total=False):
    """What a user's turn may have beside its content. Use the chat platform's message id as `id`."""

    id: str
    sessionId: str
    name: str
    channel: str
    claims: dict[str, str]
    metadata: dict[str, Any]
    requestType: str
    profile: dict[str, str]
    replaces: str
    context: list[dict[str, str]]
    timezone: str


class Command(Answer, TurnOptions, total=False):
    """Any command. Its type decides which fields count."""

    type: Required[str]
    role: Literal["user", "assistant", "tool"]
    human: bool
    replyTo: str
    tool_call_id: str
    instructions: str
    plan: str
    mode: Literal["hard", "soft"]
    query: str
    limit: int
    minScore: float
    text: str
    reason: str
    to: Literal["human", "bot"]
    callId: str
    approved: bool
    turnId: str
    memoryId: str
    profileKey: str
    all: bool


class Event(TypedDict, total=False):
    """Any event. Its type decides which fields it has."""

    type: Required[str]
    id: str
    userId: Required[str]
    time: str
    causeId: str
    seq: int
    sessionId: str
    turnId: str
    earlierTurnIds: list[str]
    channel: str
    metadata: dict[str, Any]
    request: dict[str, Any]
    persona: str
    tokens: dict[str, int]
    topic: dict[str, Any]
    stablePrefix: int
    memories: list[dict[str, Any]]
    content: str
    interim: bool
    human: bool
    model: str
    finishReason: str
    usage: dict[str, Any]
    mode: str
    reason: str
    state: Literal["waiting", "human", "bot"]
    summary: str
    callId: str
    name: str
    arguments: dict[str, Any]
    role: str
    dataScope: Literal["own", "all"]
    approver: Literal["agent", "user"]
    attempt: int
    index: int
    text: str
    code: str
    message: str


def escape(text: str) -> str:
    """Make any text one subject token: each byte outside A-Za-z0-9_- becomes =XX."""
    return re.sub(r"[^A-Za-z0-9_-]+", lambda other: "=" + other[0].encode().hex("=").upper(), text)
