"""Running tool calls."""

import json
from collections.abc import Awaitable, Callable, Collection

from .consume import Role
from .errors import Permanent
from .wire import Command, Event

Tool = Callable[[Event], Awaitable[object]]

UNKNOWN = "The call may or may not have taken effect: check before you repeat anything that changes data."


def tool_role(tool: Tool, idempotent: Collection[str]) -> Role:
    repeatable = {idempotent} if isinstance(idempotent, str) else set(idempotent)

    def result(call: Event, value: object) -> Command:
        content = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        return {"type": "turn", "role": "tool", "tool_call_id": call["callId"], "content": content}

    async def handle(call: Event, delivery: int) -> Command:
        if call["name"] in repeatable:
            return result(call, await tool(call))
        if delivery > 1:
            raise Permanent("the tool runner stopped during the call. " + UNKNOWN)
        try:
            return result(call, await tool(call))
        except Permanent:
            raise
        except Exception as error:
            raise Permanent("the tool failed. " + UNKNOWN) from error

    return Role(handle, lambda call, reason: result(call, {"error": reason}))
