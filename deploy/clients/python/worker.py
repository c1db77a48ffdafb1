"""A Turnfold worker: posts each window to an OpenAI-compatible API and sends back the answer.

pip install httpx ../../../events/client/python
TURNFOLD_TOKEN=$(turnfold token --scope worker) MODEL=gpt-4.1-mini python worker.py
"""

import asyncio
import os

import httpx
import turnfold

api = httpx.AsyncClient(
    base_url=os.getenv("OPENAI_BASE_URL", "https://api.openai.com/v1"),
    headers={"Authorization": "Bearer " + os.getenv("OPENAI_API_KEY", "none")},
    timeout=120,
)


async def model(window: turnfold.Event, _: turnfold.Stream) -> turnfold.Answer:
    response = await api.post("chat/completions", json={"model": os.environ["MODEL"], **window["request"]})
    message: turnfold.Answer = response.raise_for_status().json()["choices"][0]["message"]
    return message


async def main() -> None:
    url = os.getenv("TURNFOLD_NATS", "nats://127.0.0.1:4222")
    async with turnfold.connect(url, token=os.environ["TURNFOLD_TOKEN"]) as client:
        await client.work(model)


asyncio.run(main())
