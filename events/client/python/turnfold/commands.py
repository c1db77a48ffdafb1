"""Functions that make commands. Each has a fresh id, so sending the same value twice takes effect once."""

import uuid
from typing import Any, Literal, Unpack

from .wire import Command, TurnOptions

DEFAULT_SESSION = "default"


def with_id(command: Command) -> Command:
    """Copy a command, and give it an id unless it has one."""
    return {**command, "id": command.get("id") or uuid.uuid4().hex}


def turn(content: str | list[dict[str, Any]], **options: Unpack[TurnOptions]) -> Command:
    """A user's turn. With `replaces`, it withdraws that earlier turn and all that followed it."""
    command: Command = {"type": "turn", "role": "user", "content": content}
    fields: TurnOptions = command
    fields.update(options)
    return with_id(command)


def cancel(session: str = DEFAULT_SESSION, turn_id: str = "") -> Command:
    """Stop the answer to a turn, or to whichever is being served."""
    return with_id({"type": "cancel", "sessionId": session, "turnId": turn_id})


def regenerate(session: str = DEFAULT_SESSION) -> Command:
    """Withdraw the last answer, and ask the model for another."""
    return with_id({"type": "regenerate", "sessionId": session})


def handoff(session: str, to: Literal["human", "bot"], reason: str = "") -> Command:
    """Change who answers."""
    return with_id({"type": "handoff", "sessionId": session, "to": to, "reason": reason})


def human_turn(session: str, name: str, text: str) -> Command:
    """A reply that a person wrote, who thereby takes the session over. It needs the agent scope."""
    return with_id(
        {"type": "turn", "sessionId": session, "role": "assistant", "human": True, "name": name, "content": text}
    )


def unprompted(session: str, channel: str, text: str) -> Command:
    """A message from the assistant that no turn asked for. It needs the worker scope."""
    return with_id({"type": "turn", "sessionId": session, "role": "assistant", "channel": channel, "content": text})


def approve(session: str, call_id: str) -> Command:
    """Let the call of an approval-requested event run."""
    return with_id({"type": "approve", "sessionId": session, "callId": call_id, "approved": True})


def deny(session: str, call_id: str, reason: str = "") -> Command:
    """Refuse the call of an approval-requested event. The model is told the reason."""
    return with_id({"type": "approve", "sessionId": session, "callId": call_id, "approved": False, "reason": reason})


def forget_turn(session: str, turn_id: str) -> Command:
    """Remove a turn from history, summaries and memory."""
    return with_id({"type": "forget", "sessionId": session, "turnId": turn_id})


def forget_session(session: str) -> Command:
    """Remove a whole session from history, summaries and memory."""
    return with_id({"type": "forget", "sessionId": session, "all": True})


def forget_memory(memory_id: str) -> Command:
    """Remove a memory that a window or a recalled event listed."""
    return with_id({"type": "forget", "memoryId": memory_id})


def forget_profile_key(key: str) -> Command:
    """Remove one preference from the user's profile."""
    return with_id({"type": "forget", "profileKey": key})
