"""A Turnfold worker: posts each window to an OpenAI-compatible API and sends back the answer.

TURNFOLD_TOKEN=$(turnfold token --scope worker) MODEL=gpt-4.1-mini python worker.py
"""

import asyncio
import json
import os
import sys
import urllib.request
from typing import Any

import nats
from nats.aio.msg import Msg
from nats.js import JetStreamContext

TOKEN = os.environ["TURNFOLD_TOKEN"]
API = os.getenv("OPENAI_BASE_URL", "https://api.openai.com/v1").rstrip("/")
ATTEMPTS = 3


def complete(request: dict[str, Any]) -> dict[str, Any]:
    body = json.dumps({"model": os.environ["MODEL"], **request}).encode()
    headers = {"Content-Type": "application/json", "Authorization": "Bearer " + os.getenv("OPENAI_API_KEY", "")}
    with urllib.request.urlopen(urllib.request.Request(API + "/chat/completions", body, headers), timeout=120) as reply:
        message: dict[str, Any] = json.load(reply)["choices"][0]["message"]
    if not ((message.get("content") or "").strip() or message.get("tool_calls")):
        raise ValueError("the model's answer is empty")
    return message


async def answer(js: JetStreamContext, msg: Msg) -> None:
    event = json.loads(msg.data)
    call = asyncio.create_task(asyncio.to_thread(complete, event["request"]))
    while not (await asyncio.wait([call], timeout=10))[0]:
        await msg.in_progress()  # or the window goes to another worker after 30 seconds
    if error := call.exception():
        print(f"{event['id']}: {error}", file=sys.stderr)
        if msg.metadata.num_delivered < ATTEMPTS:
            return await msg.nak(delay=2**msg.metadata.num_delivered)
        if event["type"] != "window":
            return await msg.ack()
        command = {"type": "fail", "reason": "the model is not answering"}
    elif event["type"] == "window":
        command = {**call.result(), "type": "turn", "role": "assistant"}
    else:
        command = {"type": "summary", "text": call.result()["content"]}

    # With an id made from the event's, the answer to a redelivery is ignored as a repeat.
    command |= {"id": "re:" + event["id"], "sessionId": event["sessionId"], "replyTo": event["causeId"]}
    user = msg.subject.rsplit(".", 1)[1]  # already escaped
    await js.publish(f"turnfold.in.{user}", json.dumps(command).encode(), headers={"Authorization": "Bearer " + TOKEN})
    await msg.ack()


async def main() -> None:
    connection = await nats.connect(os.getenv("TURNFOLD_NATS", "nats://127.0.0.1:4222"), token=TOKEN)
    js = connection.jetstream()
    windows = await js.pull_subscribe_bind("workers", stream="TURNFOLD_OUT")
    while True:
        try:
            for msg in await windows.fetch(1, timeout=5):
                await answer(js, msg)
        except TimeoutError:
            continue  # no window yet, or an unconfirmed answer, whose window will come again


if __name__ == "__main__":
    asyncio.run(main())
