"""The link to NATS, which outlives its token."""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import AsyncIterator, Callable
from typing import Any
from weakref import WeakValueDictionary

import nats
from nats.aio.client import Client as NATS
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription

from .errors import Refused, Rejected, TurnfoldError, Unconfirmed
from .tokens import Token
from .wire import Command, Event, escape

log = logging.getLogger("turnfold")

REQUEST_SECONDS = 3
MAX_COMMAND_BYTES = 800 << 10
MAX_ID_BYTES = 256
# How long a replaced connection stays open, for the requests under way on it.
OVERLAP_SECONDS = 5
# JetStream's codes for a full account, a full server and a stream that is at a limit.
FULL = {10002, 10023, 10077}
CREDENTIALS = {"user", "token", "user_credentials", "nkeys_seed", "nkeys_seed_str", "user_jwt_cb"}


class UserLocks:
    """One lock for each user, which tasks get in the order in which they ask."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def of(self, user: str) -> asyncio.Lock:
        return self._locks.setdefault(user, asyncio.Lock())


class _Listener:
    def __init__(self, subjects: list[str], hear: Callable[[Event], None]) -> None:
        self._subjects, self._hear = subjects, hear
        self._seen: dict[object, None] = {}
        self.subscriptions: dict[NATS, list[Subscription]] = {}

    async def attach(self, nc: NATS) -> None:
        if nc not in self.subscriptions:
            self.subscriptions[nc] = attached = []
            for subject in self._subjects:
                attached.append(await nc.subscribe(subject, cb=self._receive))

    async def detach(self) -> None:
        for subscriptions in list(self.subscriptions.values()):
            for subscription in subscriptions:
                with contextlib.suppress(nats.errors.Error):  # its connection is gone
                    await subscription.unsubscribe()

    async def _receive(self, msg: Msg) -> None:
        # While two connections overlap, each event comes twice.
        key = (msg.subject, hash(msg.data))
        if key not in self._seen:
            self._seen[key] = None
            if len(self._seen) > 4096:
                del self._seen[next(iter(self._seen))]
            self._hear(json.loads(msg.data))


class Connection:
    """The embedded broker drops a connection when its token expires. So each new token gets a new
    connection, which takes over the subscriptions before the old one closes, and no reply is missed."""

    nc: NATS
    closed = False

    def __init__(
        self, url: str, token: Token, namespace: str, domain: str, send_timeout: float, options: dict[str, Any]
    ) -> None:
        self.token, self.namespace = token, namespace
        self.api = f"$JS.{domain}.API" if domain else "$JS.API"
        self._url, self._send_timeout, self._options = url, send_timeout, options
        self._offers_token = "@" not in url and not CREDENTIALS & options.keys()
        self._listeners: set[_Listener] = set()
        self._sending = UserLocks()
        self._tasks: set[asyncio.Task[None]] = set()

    async def open(self) -> None:
        await self.token.renew()
        self.token.usable()
        self.nc = await self._dial()
        self._tasks.add(asyncio.create_task(self._keep_renewing(self.token.value)))

    async def close(self) -> None:
        self.closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.nc.close()

    async def _dial(self) -> NATS:
        async def report(error: Exception) -> None:
            log.warning("NATS: %r", error)

        options = {"error_cb": report, "max_reconnect_attempts": -1, "reconnect_time_wait": 0.25, **self._options}
        if self._offers_token:
            options["token"] = lambda: self.token.value
        try:
            nc = await nats.connect(self._url, **{**options, "allow_reconnect": False})  # or it would never fail
        except (OSError, nats.errors.Error) as error:
            raise TurnfoldError(f"cannot connect; check that turnfold serve runs, and the token: {error!r}") from error
        nc.options["allow_reconnect"] = True
        return nc

    async def _keep_renewing(self, connected_with: str) -> None:
        while not self.token.spent:
            # Short sleeps follow the wall clock, which also runs while a machine is suspended.
            await asyncio.sleep(min(self.token.renew_at - time.time(), 1))
            try:
                if time.time() >= self.token.renew_at:
                    await self.token.renew()
                if self._offers_token and self.token.value != connected_with or self.nc.is_closed:
                    await self._replace()
                    connected_with = self.token.value
            except Exception as error:  # noqa: BLE001 - the source is the caller's code
                log.warning("cannot renew the token or its connection, and will try again: %r", error)
        await self.nc.close()

    async def _replace(self) -> None:
        retired = new = await self._dial()
        try:
            while waiting := [listener for listener in self._listeners if new not in listener.subscriptions]:
                for listener in waiting:
                    await listener.attach(new)
                await new.flush()
            retired, self.nc = self.nc, new
        finally:
            task = asyncio.create_task(self._retire(retired))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _retire(self, nc: NATS) -> None:
        nc.options["allow_reconnect"] = False
        try:
            await asyncio.sleep(OVERLAP_SECONDS)
        finally:
            for listener in self._listeners:
                listener.subscriptions.pop(nc, None)
            await nc.close()

    def denied(self, subject: str) -> bool:
        """Say whether the broker's last complaint was about a subject. It refuses one in no other way."""
        return f'"{subject}"'.lower() in str(self.nc.last_error).lower()

    @contextlib.asynccontextmanager
    async def listening(self, subjects: list[str], hear: Callable[[Event], None]) -> AsyncIterator[None]:
        """Pass events to `hear`. The last subject is the one that the broker must allow."""
        self.token.usable()
        listener = _Listener(subjects, hear)
        self._listeners.add(listener)
        try:
            await listener.attach(self.nc)
            if self.nc.is_connected:
                with contextlib.suppress(nats.errors.Error):  # the subscriptions return with the connection
                    await self.nc.flush(REQUEST_SECONDS)
            if self.denied(subjects[-1]):
                raise Rejected("forbidden", "this token may not hear those events; use that user's, or a channel's")
            yield
        finally:
            self._listeners.discard(listener)
            await listener.detach()

    def headers(self, trace: str = "") -> dict[str, str]:
        return {"Authorization": "Bearer " + self.token.value, **({"traceparent": trace} if trace else {})}

    async def publish(self, subject: str, body: bytes, headers: dict[str, str] | None = None) -> None:
        """Send what may be lost."""
        with contextlib.suppress(nats.errors.Error):
            await self.nc.publish(subject, body, headers=headers)

    async def send(self, user: str, command: Command, trace: str = "") -> None:
        if not 0 < len(user.encode()) <= MAX_ID_BYTES:
            raise Rejected("invalid", f"a user id must have 1 to {MAX_ID_BYTES} bytes")
        body = json.dumps(command, ensure_ascii=False, allow_nan=False).encode(errors="backslashreplace")
        if len(body) > MAX_COMMAND_BYTES:
            raise Rejected("too-large", f"the command has {len(body)} bytes and the limit is {MAX_COMMAND_BYTES}")
        deadline, pause = time.monotonic() + self._send_timeout, 0.05
        async with self._sending.of(user):
            while cause := await self._store(f"{self.namespace}.in.{escape(user)}", body, trace):
                if time.monotonic() + pause > deadline:
                    raise Unconfirmed(f"the broker did not confirm the command: {cause}")
                await asyncio.sleep(pause)
                pause = min(2 * pause, 1)

    async def _store(self, subject: str, body: bytes, trace: str) -> str:
        """Make one attempt, and return why another is needed, if it is."""
        if self.closed:
            raise TurnfoldError("the client is closed")
        if not self.token.usable():
            return "the token has expired, and its source gives no fresh one"
        if not self.nc.is_connected:
            return "the connection is down"
        try:
            ack = json.loads((await self.nc.request(subject, body, REQUEST_SECONDS, headers=self.headers(trace))).data)
        except nats.errors.NoRespondersError:
            return "no inbox is listening; check that turnfold serve runs, in this namespace"
        except nats.errors.Error as error:
            if self.denied(subject):
                raise Rejected("forbidden", "this token may not send for that user") from None
            return repr(error)
        fault = ack.get("error", {})
        if fault.get("code") == 400 or fault.get("err_code") in FULL:
            raise Refused(f"the inbox refused the command: {fault.get('description')}")
        return "" if ack.get("seq") else str(fault)
