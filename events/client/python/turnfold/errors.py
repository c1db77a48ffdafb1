"""What the package raises, and what a handler raises to give up."""

from .wire import Event


class TurnfoldError(Exception):
    """The base of this package's errors."""


class Rejected(TurnfoldError):
    """The command changed nothing. `code` is one of the protocol's, such as "rate-limited"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


class Refused(TurnfoldError):
    """The command was not stored, because the inbox or the user's share of it is full."""


class Unconfirmed(TurnfoldError):
    """The command may or may not be stored. Sending the same one again is safe."""


class Failed(TurnfoldError):
    """The turn will get no reply."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"no reply will come: {reason}")
        self.reason = reason


class HandedOff(TurnfoldError):
    """The session now waits for a person, whose reply comes to `deliver` and `listen`."""


class ApprovalRequired(TurnfoldError):
    """The user must decide on `requests`. Send each decision but the last, and `ask` that one."""

    def __init__(self, requests: list[Event]) -> None:
        super().__init__(f"a call of {requests[0]['name']} waits for the user's approval")
        self.requests = requests


class Permanent(Exception):
    """Raise this in a handler to give up at once. Its text goes to the channel, or to the model as a tool's error."""
