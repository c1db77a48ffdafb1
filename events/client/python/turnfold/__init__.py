"""Channels, workers and tool runners for Turnfold. Start with `connect`."""

from . import commands
from .client import Client, connect
from .draft import Draft
from .errors import ApprovalRequired, Failed, HandedOff, Permanent, Refused, Rejected, TurnfoldError, Unconfirmed
from .wire import Answer, Command, Event, escape
from .worker import Stream

__all__ = [
    "Answer",
    "ApprovalRequired",
    "Client",
    "Command",
    "Draft",
    "Event",
    "Failed",
    "HandedOff",
    "Permanent",
    "Refused",
    "Rejected",
    "Stream",
    "TurnfoldError",
    "Unconfirmed",
    "commands",
    "connect",
    "escape",
]
