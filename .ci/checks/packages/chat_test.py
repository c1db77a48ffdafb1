"""Chats through the installed Python package, against the server at $TURNFOLD_NATS."""

import asyncio
import collections
import os
import subprocess

import turnfold
from turnfold import commands

USER = "auth0|名前.1 *"
URL = os.environ["TURNFOLD_NATS"]
seen = collections.Counter()


def mint(*flags):
    return lambda: subprocess.check_output([os.environ["TURNFOLD"], "token", "--ttl", "10s", *flags], text=True)


async def raises(kind, awaitable):
    try:
        await awaitable
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__}")


async def until(holds):
    async with asyncio.timeout(60):
        while not holds():
            await asyncio.sleep(0.05)


async def model(window, stream):
    last = window["request"]["messages"][-1]
    word, _, rest = last["content"].partition(" ")
    seen[word] += 1
    if last["role"] == "tool":
        return "Result: " + last["content"]
    if word == "call":
        return {"tool_calls": [{"id": "c", "type": "function", "function": {"name": rest, "arguments": "{}"}}]}
    if word == "count":
        for n in range(85):  # longer than a token and its leeway
            await stream.write(f"{n} ")
            await asyncio.sleep(0.2)
        return None
    if word == "hang":
        try:
            await stream.write("Let me see. ")
            await asyncio.sleep(600)
        finally:
            seen["stopped"] += 1
    if word == "refuse":
        raise turnfold.Permanent("no quota")
    if word == "stumble" and seen[word] == 1:
        await stream.write("A false start ")
        raise OSError("the model is down")
    await stream.write("You said: " + last["content"])


async def tool(call):
    seen["ran " + call["name"]] += 1
    if call["name"] == "charge" or call["name"] == "flaky" and seen["ran flaky"] == 1:
        raise OSError("secret-host is down")
    return {"user": call["userId"], "scope": call["dataScope"]}


async def shown(events):
    text, deltas = "", 0
    async for event in events:
        if event["type"] == "delta":
            text, deltas = (text if event["index"] else "") + event["text"], deltas + 1
    assert text == event["content"], (text, event)
    return text, deltas


async def chat(channel, desk, delivered):
    def turn(text, **options):
        return commands.turn(text, sessionId=options.pop("session", text), **options)

    async def say(text):
        return (await channel.ask(USER, turn(text)))["content"]

    long = asyncio.create_task(shown(channel.stream(USER, turn("count"))))
    assert await say("mail budi@example.com 🙂") == "You said: mail budi@example.com 🙂"
    assert (await shown(channel.stream(USER, turn("stumble"))))[0] == "You said: stumble"
    assert (await raises(turnfold.Failed, say("refuse"))).reason == "no quota"
    assert USER in await say("call find")
    assert USER in await say("call flaky") and seen["ran flaky"] == 2
    failure = await say("call charge")
    assert "may or may not" in failure and "secret" not in failure and seen["ran charge"] == 1

    (request,) = (await raises(turnfold.ApprovalRequired, say("call refund"))).requests
    assert "own" in (await channel.ask(USER, commands.approve("call refund", request["callId"])))["content"]

    hanging = asyncio.create_task(raises(turnfold.Failed, say("hang")))
    await until(lambda: seen["hang"])
    await channel.send(USER, commands.cancel("hang"))
    assert (await hanging).reason == "cancelled"
    await until(lambda: seen["stopped"])

    await raises(turnfold.HandedOff, say("call handoff_to_human"))
    await until(lambda: seen["desk handoff"])
    await desk.send(USER, commands.human_turn("call handoff_to_human", "Dewi", "Halo"))
    await until(lambda: any(event.get("human") for event in delivered))
    await desk.send(USER, commands.handoff("call handoff_to_human", "bot"))

    first = turn("one", session="edits")
    await channel.ask(USER, first)
    await channel.send(USER, first)
    assert (await channel.ask(USER, turn("two", session="edits", replaces=first["id"])))["content"] == "You said: two"
    await channel.ask(USER, commands.regenerate("edits"))
    assert (seen["one"], seen["two"]) == (1, 2)
    assert (await raises(turnfold.Rejected, channel.ask(USER, turn("x", channel="fax")))).code == "unknown-channel"

    text, deltas = await long
    assert text.split() == [str(n) for n in range(85)] and deltas > 10 and seen["count"] == 1, (text, deltas, seen)
    assert USER in (await channel.ask(USER, turn("call find", session="later")))["content"]
    await until(lambda: any(event.get("sessionId") == "later" for event in delivered))
    assert len({event["id"] for event in delivered}) == len(delivered)
    assert (await channel.ask(USER, commands.forget_session("edits")))["type"] == "forgotten"


async def main():
    delivered = []

    async def deliver(event):
        delivered.append(event)

    async def attend(event):
        seen["desk " + event["type"]] += 1

    async with (
        turnfold.connect(URL, token=mint("--scope", "channel")) as channel,
        turnfold.connect(URL, token=mint("--scope", "worker")) as worker,
        turnfold.connect(URL, token=mint("--scope", "tool")) as runner,
        turnfold.connect(URL, token=mint("--scope", "agent")) as desk,
        turnfold.connect(URL, token=mint("--user", "ayu")()) as expiring,
        asyncio.TaskGroup() as group,
    ):
        loops = [worker.work(model), runner.run_tools(tool, idempotent=["flaky"])]
        loops += [channel.deliver(deliver), desk.deliver_to_agents(attend)]
        tasks = [group.create_task(loop) for loop in loops]
        assert (await raises(turnfold.Rejected, expiring.ask("budi", "Hi"))).code == "forbidden"
        await chat(channel, desk, delivered)
        assert (await raises(turnfold.Rejected, expiring.send("ayu", "Hi"))).code == "unauthenticated"
        for task in tasks:
            task.cancel()
    print("passed")


asyncio.run(main())
