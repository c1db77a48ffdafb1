"""Calls each tool through a scripted model, and reads what the model is offered and told."""

import asyncio
import json
import os

import turnfold
from turnfold import commands

offered = {}


async def model(window, _):
    offered.update({tool["function"]["name"]: tool["function"] for tool in window["request"]["tools"]})
    last = window["request"]["messages"][-1]
    if last["role"] == "tool":
        return last["content"]
    return {"tool_calls": [{"id": "c", "type": "function", "function": json.loads(last["content"])}]}


async def main():
    async with turnfold.connect(os.environ["TURNFOLD_NATS"], token=os.environ["TURNFOLD_TOKEN"]) as client:
        working = asyncio.create_task(client.work(model))

        async def call(name, order):
            text = json.dumps({"name": name, "arguments": {"order": order, "email": "ayu@example.com"}})
            return (await client.ask("ayu", commands.turn(text, sessionId=f"{name} {order}")))["content"]

        for name in ["python_stdio", "python_http", "typescript_stdio", "typescript_http"]:
            result = json.loads(await call(name, "A1"))
            assert offered[name]["description"] == "Find an order", offered[name]
            assert offered[name]["parameters"]["required"] == ["order", "email"], offered[name]
            who = [result["meta"]["turnfold/" + key] for key in ["userId", "role", "dataScope"]]
            assert who == ["ayu", "user", "own"] and result["meta"]["turnfold/idempotencyKey"], result
            if name.endswith("stdio"):
                assert not [v for v in result["environment"] if v.startswith(("TURNFOLD", "TICKET"))], result
            assert "no such order" in json.loads(await call(name, "none"))["error"]
            assert "do not match the tool's schema" in await call(name, 7)
            print(name, "works")
        assert json.loads(await call("ticket", "A1"))["userId"] == "ayu"
        working.cancel()


asyncio.run(main())
