import assert from 'node:assert/strict';
import { test } from 'node:test';
import OpenAI from 'openai';
import { API, USER_TOKEN, release } from './site.mjs';

const client = new OpenAI({ baseURL: `${API}/v1`, apiKey: USER_TOKEN });

test('a response streams, resumes after a dropped connection, and is listed', async () => {
  const conversation = await client.conversations.create();
  let id, after, text = '';
  for await (const event of await client.responses.create({ model: 'default', conversation: conversation.id, input: 'hold npm', stream: true })) {
    id ??= event.response.id;
    if (event.type !== 'response.output_text.delta') continue;
    [after, text] = [event.sequence_number, event.delta];
    break;
  }
  await release('npm');
  const resumed = client.responses.stream({ response_id: id, starting_after: after });
  resumed.on('response.output_text.delta', (event) => (text += event.delta));
  const final = await resumed.finalResponse();
  assert.deepEqual([text, final.output[0].content[0].text, final.usage.total_tokens], ['Before, after.', 'Before, after.', 13]);

  const texts = [];
  for await (const item of client.conversations.items.list(conversation.id, { limit: 1 })) texts.push(item.content[0].text);
  assert.deepEqual(texts, ['Before, after.', 'hold npm']);
});

test('a cancel ends the stream and keeps what was shown', async () => {
  let id, last;
  for await (last of await client.responses.create({ model: 'default', input: 'hold forever', stream: true })) {
    id ??= last.response.id;
    if (last.type === 'response.output_text.delta') await client.responses.cancel(id);
  }
  assert.equal(last.response.status, 'cancelled');
  assert.equal((await client.responses.retrieve(id)).output_text.trim(), 'Before,');
});

test('chat completions restore personal data that chunks split', async () => {
  const messages = [{ role: 'user', content: 'I am ayu@example.com' }];
  const stream = client.chat.completions.stream({ model: 'default', messages }, { headers: { 'X-Turnfold-Session': 'npm' } });
  assert.equal(await stream.finalContent(), 'You said: I am ayu@example.com');
});
