"""A JWT, and when to ask for the next one."""

import asyncio
import base64
import inspect
import json
import math
import time
from collections.abc import Awaitable, Callable

from .errors import Rejected

TokenSource = str | Callable[[], str] | Callable[[], Awaitable[str]]


class Token:
    def __init__(self, source: TokenSource) -> None:
        self._source = source
        self.value = ""
        self.expires = math.inf
        self.renew_at = 0.0

    async def renew(self) -> None:
        """Take a token from the source. The next is due when half of its remaining life has passed."""
        self.renew_at = time.time() + 1  # should the source fail
        if isinstance(self._source, str):
            value = self._source
        else:
            made = await asyncio.to_thread(self._source)  # it may block
            value = await made if inspect.isawaitable(made) else str(made)
        self.expires, self.value = _expiry(value.strip()), value.strip()
        left = self.expires - time.time()
        self.renew_at = time.time() + (min(max(left / 2, 0.1), 3600) if left > 0 else 1)

    @property
    def spent(self) -> bool:
        """Whether it has expired, and no other can come."""
        return isinstance(self._source, str) and time.time() >= self.expires

    def usable(self) -> bool:
        """Say whether the token is still good, and raise if it is spent."""
        if self.spent:
            raise Rejected("unauthenticated", "the token has expired; give connect a function that returns a fresh one")
        return time.time() < self.expires


def _expiry(token: str) -> float:
    try:
        return float(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "==")).get("exp", math.inf))
    except (IndexError, ValueError, AttributeError, TypeError):
        raise Rejected("unauthenticated", 'the token is not a JWT; "turnfold token" prints one') from None
