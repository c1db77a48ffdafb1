"""Runs openai and openai-agents against a server that .ci/checks/http-clients.sh starts."""

import os
import unittest
import urllib.request

import agents
import openai

BASE_URL, TOKEN = os.environ["API"] + "/v1", os.environ["USER_TOKEN"]
DELTA = "response.output_text.delta"
client = openai.OpenAI(base_url=BASE_URL, api_key=TOKEN)
agents.set_tracing_disabled(True)


def release(key):
    urllib.request.urlopen(f"{os.environ['MODEL']}/release/{key}", b"").close()


def history(conversation):
    return [item.content[0].text.strip() for item in client.conversations.items.list(conversation, order="asc", limit=1)]


class OpenAI(unittest.TestCase):
    def test_a_response_streams_resumes_and_is_listed(self):
        conversation = client.conversations.create().id
        with client.responses.stream(model="default", conversation=conversation, input="hold python") as stream:
            created = next(stream)
            first = next(event for event in stream if event.type == DELTA)
        release("python")
        with client.responses.stream(response_id=created.response.id, starting_after=first.sequence_number) as stream:
            rest = "".join(event.delta for event in stream if event.type == DELTA)
            final = stream.get_final_response()
        self.assertEqual([first.delta + rest, final.output_text], ["Before, after."] * 2)
        self.assertEqual(history(conversation), ["hold python", "Before, after."])
        self.assertTrue(client.conversations.delete(conversation).deleted)
        self.assertRaises(openai.NotFoundError, client.responses.retrieve, final.id)

    def test_answers_fit_the_sdks_own_types(self):
        strict = openai.OpenAI(base_url=BASE_URL, api_key=TOKEN, _strict_response_validation=True)
        last = list(strict.responses.create(model="default", input="I am ayu@example.com", stream=True))[-1].response
        self.assertEqual(last.output_text, "You said: I am ayu@example.com")
        self.assertEqual(strict.responses.create(model="default", input="More", previous_response_id=last.id).conversation, last.conversation)
        self.assertEqual(len(strict.conversations.items.list(last.conversation.id).data), 4)
        self.assertEqual([model.id for model in strict.models.list()], ["default"])
        chat = {"model": "default", "messages": [{"role": "user", "content": "Hi"}], "extra_headers": {"X-Turnfold-Session": "python"}}
        self.assertEqual(strict.chat.completions.create(**chat).choices[0].message.content, "You said: Hi")
        with strict.chat.completions.stream(**chat) as stream:
            self.assertEqual(stream.get_final_completion().choices[0].message.content, "You said: Hi")

    def test_a_cancel_ends_the_stream(self):
        with client.responses.stream(model="default", input="hold forever") as stream:
            response = next(stream).response
            next(event for event in stream if event.type == DELTA)
            self.assertEqual(client.responses.cancel(response.id).status, "cancelled")
            self.assertEqual(list(stream)[-1].response.status, "cancelled")
        self.assertEqual(history(response.conversation.id), ["hold forever", "Before,"])

    def test_a_refusal_names_the_field(self):
        with self.assertRaises(openai.BadRequestError) as refused:
            client.responses.create(model="default", input="Hi", tools=[{"type": "web_search"}])
        self.assertEqual(refused.exception.param, "tools")


class Agents(unittest.IsolatedAsyncioTestCase):
    def agent(self, token=TOKEN, **options):
        connection = openai.AsyncOpenAI(base_url=BASE_URL, api_key=token, default_headers={"X-Turnfold-User": "ayu"})
        self.addAsyncCleanup(connection.close)
        return agents.Agent(name="shop", model=agents.OpenAIResponsesModel("default", connection), **options)

    async def test_runs_share_a_conversation(self):
        conversation = client.conversations.create().id
        first = await agents.Runner.run(self.agent(os.environ["CHANNEL_TOKEN"], instructions="Be brief."), "One", conversation_id=conversation)
        streamed = agents.Runner.run_streamed(self.agent(), "Two", conversation_id=conversation)
        deltas = [e.data.delta async for e in streamed.stream_events() if e.type == "raw_response_event" and e.data.type == DELTA]
        self.assertEqual([first.final_output, "".join(deltas), streamed.final_output], ["You said: One", "You said: Two", "You said: Two"])
        self.assertEqual(history(conversation), ["One", "You said: One", "Two", "You said: Two"])

    async def test_a_run_that_was_left_can_be_cancelled(self):
        conversation = client.conversations.create().id
        streamed = agents.Runner.run_streamed(self.agent(), "hold forever", conversation_id=conversation)
        async for event in streamed.stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.created":
                response = event.data.response
            elif event.type == "raw_response_event" and event.data.type == DELTA:
                streamed.cancel()
        self.assertEqual(client.responses.cancel(response.id).status, "cancelled")
        self.assertEqual(history(conversation), ["hold forever", "Before,"])


class Approval(unittest.TestCase):
    def test_a_denied_call_goes_back_to_the_model(self):
        asked = client.responses.create(model="default", input="refund")
        self.assertEqual((asked.output[0].type, asked.output[0].name), ("mcp_approval_request", "refund"))
        decision = {"type": "mcp_approval_response", "approval_request_id": asked.output[0].id, "approve": False}
        self.assertEqual(client.responses.create(model="default", previous_response_id=asked.id, input=[decision]).output_text, "Not refunded.")
