"""Taking events from a durable consumer, at least once each."""

import asyncio
import contextlib
import json
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import nats
from nats.aio.msg import Msg

from .connection import REQUEST_SECONDS, Connection, log
from .errors import Permanent, Rejected, TurnfoldError
from .wire import Command, Event

PULL_SECONDS = 2
# How long handlers may go on after a cancellation.
GRACE_SECONDS = 10
# A delayed NAK puts the redelivery off, so the event moves on seven seconds after this process dies.
LEASE = b'-NAK {"delay":7000000000}'


@dataclass(frozen=True)
class Role:
    """What differs between workers, tool runners and channels. A returned command is stored before the ack."""

    handle: Callable[[Event, int], Awaitable[Command | None]]  # it also gets the number of the delivery
    give_up: Callable[[Event, str], Command | None]
    leased: bool = False


async def consume(connection: Connection, consumer: str, role: Role, concurrency: int, max_attempts: int) -> None:
    if concurrency < 1 or max_attempts < 1:
        raise ValueError("concurrency and max_attempts must be at least 1")
    name = f"{connection.namespace.upper()}_OUT.{consumer}"
    wait = min(PULL_SECONDS * 10**9, await _longest_pull(connection, name))
    # One event a request never takes more than can start, nor more than a consumer's max_batch.
    request = json.dumps({"batch": 1, "expires": wait}).encode()
    running: set[asyncio.Task[None]] = set()

    async def take() -> None:
        if msg := await _pull(connection, name, request):
            task = asyncio.create_task(_process(connection, msg, role, max_attempts))
            running.add(task)
            task.add_done_callback(running.discard)

    taking = asyncio.create_task(take())
    try:
        while not connection.closed:
            await asyncio.shield(taking)  # an abandoned request would still be sent an event
            if len(running) >= concurrency:
                await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            taking = asyncio.create_task(take())
    finally:
        try:
            await asyncio.wait([taking])
            if running:
                await asyncio.wait(running, timeout=GRACE_SECONDS)
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)


async def _longest_pull(connection: Connection, name: str) -> int:
    try:
        info = json.loads((await connection.nc.request(f"{connection.api}.CONSUMER.INFO.{name}", timeout=5)).data)
    except nats.errors.Error as error:
        info = {"error": {"description": repr(error)}}
    if "error" in info:
        cause = info["error"]["description"]
        raise TurnfoldError(f"cannot read the consumer {name}; check the token's scope and the namespace: {cause}")
    return int(info["config"].get("max_expires") or PULL_SECONDS * 10**9)


async def _pull(connection: Connection, name: str, request: bytes) -> Msg | None:
    if connection.token.usable() and connection.nc.is_connected:
        subject = f"{connection.api}.CONSUMER.MSG.NEXT.{name}"
        try:
            msg = await connection.nc.request(subject, request, PULL_SECONDS + REQUEST_SECONDS, old_style=True)
            if msg.reply:
                return msg
            if (msg.headers or {}).get("Status") == "408":  # no event came
                return None
            log.warning("cannot pull from %s: %s", name, msg.headers)
        except nats.errors.Error as error:
            log.warning("cannot pull from %s: %r", name, error)
    await asyncio.sleep(0.25)
    return None


async def _process(connection: Connection, msg: Msg, role: Role, max_attempts: int) -> None:
    async def hold() -> None:
        while True:
            await connection.publish(msg.reply, LEASE if role.leased else b"+WPI")
            await asyncio.sleep(2)

    holding, verdict = asyncio.create_task(hold()), b"-NAK"
    try:
        verdict = await _settle(connection, msg, role, max_attempts)
    finally:
        holding.cancel()
        await connection.publish(msg.reply, verdict)


async def _settle(connection: Connection, msg: Msg, role: Role, max_attempts: int) -> bytes:
    """Run the handler, store its answer, and return what to tell the broker."""
    event: Event = json.loads(msg.data)
    delivery = msg.metadata.num_delivered

    async def answer(command: Command | None) -> bytes:
        if command:
            # With an id made from the event's, the answer to a redelivery is ignored as a repeat.
            command = {**command, "id": "re:" + event["id"], "sessionId": event["sessionId"]}
            await connection.send(event["userId"], command, (msg.headers or {}).get("traceparent", ""))
        return b"+ACK"

    try:
        command = await role.handle(event, delivery)
        try:
            return await answer(command)
        except Rejected as rejection:
            raise Permanent(f"the answer cannot be accepted: {rejection}") from rejection
    except Exception as error:  # noqa: BLE001 - the handler is the caller's code
        log.warning("%s %s, attempt %d", event["type"], event["id"], delivery, exc_info=True)
        if isinstance(error, Permanent) or delivery >= max_attempts:
            # Another error's text may name hosts and accounts, so it is not passed on.
            reason = str(error)[:1000] if isinstance(error, Permanent) else f"gave up after {delivery} failed attempts"
            with contextlib.suppress(TurnfoldError):
                return await answer(role.give_up(event, reason))
    pause = min(2 ** min(delivery - 1, 6), 60) * random.uniform(0.75, 1)
    return b'-NAK {"delay":%d}' % (pause * 10**9)
