// A scripted Chat Completions server, which also serves the example page from the folder given.
// It prints its address. The user's last message decides the answer:
//   hold KEY   "Before, " at once, and "after." once /release/KEY has been posted
//   refund     a call of the tool refund, and then what became of it
//   other      an echo, in pieces of three characters, which cuts its placeholders
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { basename, join } from 'node:path';
import { json } from 'node:stream/consumers';

const holds = new Map();
function hold(key) {
  if (!holds.has(key)) {
    const held = {};
    held.released = new Promise((resolve) => (held.release = resolve));
    holds.set(key, held);
  }
  return holds.get(key);
}

async function complete(request, response) {
  const last = (await json(request)).messages.at(-1);
  const said = (typeof last.content === 'string' ? last.content : JSON.stringify(last.content)).split('\n').at(-1);
  const send = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  const say = (delta) => send({ choices: [{ index: 0, delta }] });
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  let finish = 'stop';
  if (last.role === 'tool') {
    say({ content: /denied/i.test(last.content) ? 'Not refunded.' : 'Refunded.' });
  } else if (said.startsWith('hold ')) {
    say({ content: 'Before, ' });
    await hold(said.slice(5)).released;
    say({ content: 'after.' });
  } else if (said === 'refund') {
    say({ tool_calls: [{ index: 0, id: 'c1', type: 'function', function: { name: 'refund', arguments: '{"order":"ORD-7731"}' } }] });
    finish = 'tool_calls';
  } else {
    for (const content of `You said: ${said}`.match(/.{1,3}/gsu)) say({ content });
  }
  send({ choices: [{ index: 0, delta: {}, finish_reason: finish }], usage: { prompt_tokens: 9, completion_tokens: 4 } });
  response.end('data: [DONE]\n\n');
}

const server = createServer(async (request, response) => {
  try {
    if (request.url === '/v1/chat/completions') return await complete(request, response);
    if (request.url.startsWith('/release/')) hold(request.url.slice(9)).release();
    else response.write(await readFile(join(process.argv[2], basename(request.url) || 'index.html')));
  } catch {
    response.statusCode = 404;
  }
  response.end();
});
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
