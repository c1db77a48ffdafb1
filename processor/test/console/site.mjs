// A real Turnfold with its built-in worker, a scripted model and a browser, for the tests of one file.
// $TURNFOLD is the binary and $CHROMIUM the browser. With $SHOTS, screenshots are saved in that folder.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { after, before } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { chromium } from 'playwright-core';

const patience = 45_000;
const config = () => `
models: {main: {url: "${site.model}/v1", model: scripted, extra: {password: top-secret}}}
processor: {partitions: 2, fsync: false}
limits: {turnsPerMinute: 100000, burst: 1000}
channels: [web]
personas:
  shop: {systemPrompt: You sell bicycles., allowedTools: [find, refund, pay, handoff_to_human]}
  billing: {systemPrompt: You explain invoices.}
defaultPersona: shop
roles:
  accountant: {persona: billing}
tools:
  refund: {approval: agent}
  pay: {approval: user}
`;

/** What the model does next for a user: lists of text, promises to wait for, {tool, args}, {model} or {status}. */
const scripts = new Map();
export const script = (marker, ...answers) => scripts.set(marker, answers);

/** Every request that the model's server got, but those of the worker. */
export const strayRequests = [];

const model = createServer(async (request, response) => {
  if (request.url !== '/v1/chat/completions') {
    strayRequests.push(request.url);
    return response.end();
  }
  const messages = JSON.stringify((await json(request)).messages);
  const steps = [...scripts].findLast(([marker, answers]) => answers.length && messages.includes(marker))?.[1].shift() ?? ['Baik, Kak.'];
  if (steps[0].status) return response.writeHead(steps[0].status).end('{}');
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const name = steps.find((step) => step.model)?.model ?? 'scripted';
  const send = (delta, finish, rest) => response.write(`data: ${JSON.stringify({ model: name, choices: [{ index: 0, delta, finish_reason: finish }], ...rest })}\n\n`);
  let calls = 0;
  for (const step of steps) {
    if (typeof step === 'string') send({ content: step });
    else if (step.tool) send({ tool_calls: [{ index: calls, id: `c${calls++}`, type: 'function', function: { name: step.tool, arguments: JSON.stringify(step.args ?? {}) } }] });
    else await step;
  }
  send({}, calls ? 'tool_calls' : 'stop', { usage: { prompt_tokens: 90, completion_tokens: 4, prompt_tokens_details: { cached_tokens: 64 } } });
  response.end('data: [DONE]\n\n');
});

export const site = { api: '', nats: '', model: '', log: '' };
let dir, server, browser, service;

/** Polls until check gives something. */
export async function until(check) {
  for (const deadline = Date.now() + patience; ; await sleep(40)) {
    const found = await check();
    if (found) return found;
    assert.ok(Date.now() < deadline, `it never happened: ${check}`);
  }
}

/** Starts the binary, and returns it with the first match in its output. */
export async function run(args, pattern) {
  const child = spawn(process.env.TURNFOLD, args);
  let output = '';
  child.stdout.on('data', (data) => { output += data; });
  child.stderr.on('data', (data) => { site.log += data; });
  const match = await until(() => {
    assert.equal(child.exitCode, null, site.log);
    return pattern.exec(output);
  });
  return { child, match, output };
}

export async function stop(child = server) {
  if (child.exitCode === null && child.kill('SIGINT')) await once(child, 'exit');
}

/** Starts the server, on the same address as before if it has run. */
export async function serve() {
  const { child, match, output } = await run([
    'serve', '--dir', dir, '--config', join(dir, 'turnfold.yaml'), '--listen', '127.0.0.1:0', '--http', '127.0.0.1:0',
    '--api', site.api ? new URL(site.api).host : '127.0.0.1:0', '--log-format', 'json',
  ], /API is at (http:\/\/[\d.]+:\d+)/);
  server = child;
  site.api = match[1];
  site.nats = /nats:\/\/[\d.]+:\d+/.exec(output)[0];
}

const cli = async (...args) => (await promisify(execFile)(process.env.TURNFOLD, [...args, '--dir', dir])).stdout.trim();
export const token = (...args) => cli('token', ...args);
export const consoleLink = (...args) => cli('console', '--nats', site.nats, ...args);

before(async () => {
  dir = await mkdtemp(join(tmpdir(), 'turnfold-console-'));
  await once(model.listen(0, '127.0.0.1'), 'listening');
  site.model = `http://127.0.0.1:${model.address().port}`;
  await writeFile(join(dir, 'turnfold.yaml'), config());
  await serve();
  service = await token('--scope', 'channel', '--scope', 'tool', '--scope', 'worker');
  browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync'],
  });
});

after(async () => {
  await browser?.close();
  model.closeAllConnections();
  model.close();
  if (server) await stop();
  await rm(dir, { recursive: true });
});

/** A user's session, as its channel, a worker and a tool runner reach it. */
export function customer(user, session = 'chat') {
  async function call(path, body) {
    const headers = { Authorization: `Bearer ${service}`, 'X-Turnfold-User': Buffer.from(user).toString('latin1') };
    const response = await fetch(`${site.api}/api/${path}`, { method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body) });
    assert.ok(response.ok || response.status === 404, await response.clone().text());
    return response.json();
  }
  const path = `sessions/${encodeURIComponent(session)}`;
  const self = {
    user,
    address: `#/inbox?${new URLSearchParams({ queue: 'recent', user, session })}`,
    send: (command) => call('commands', { sessionId: session, ...command }),
    items: async () => (await call(`${path}/messages?show=everything&limit=1000`)).data ?? [],
    status: async () => (await call(path)).status,
    write: (content, more) => self.send({ type: 'turn', role: 'user', content, ...more }),
    /** Writes, and waits until the bot has done all that it can. */
    async say(content, more) {
      const { id } = await self.write(content, more);
      await until(async () => (await self.items()).some((item) => item.id === id) && !(await self.status()).working);
    },
    async answerCall(content) {
      const { callId } = await until(async () => (await self.status())?.openCalls && (await self.items()).findLast((item) => item.kind === 'call' && !item.approver || item.approved));
      await self.send({ type: 'turn', role: 'tool', tool_call_id: callId, content });
    },
  };
  return self;
}

/** Opens a browser of its own. The test fails on a script error, a breach of the policy, or a request to another host. */
export async function visit(t, url, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 800 }, ...options });
  context.setDefaultTimeout(patience);
  const faults = [];
  const page = await context.newPage();
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on('dialog', (dialog) => { faults.push('a script ran'); dialog.dismiss(); });
  page.on('console', (message) => message.type() === 'error' && !message.text().startsWith('Failed to load resource') && faults.push(message.text()));
  page.on('request', (request) => request.url().startsWith('http') && !request.url().startsWith(new URL(url).origin) && faults.push(request.url()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  const region = (name) => page.locator(`[aria-label="${name}"]`);
  const button = (name, within = page) => within.getByRole('button', { name, exact: true });
  return {
    page, region, button,
    open: (address) => page.evaluate((hash) => { location.hash = hash; }, address),
    click: (name, within) => button(name, within).click(),
    confirm: (name) => button(name, page.getByRole('dialog')).click(),
    follow: (name) => page.getByRole('link', { name }).first().click(),
    sees: (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor(),
    loses: (text, within = page) => within.getByText(text).filter({ visible: true }).first().waitFor({ state: 'detached' }),
    async type(text) {
      await page.locator('textarea').fill(text);
      await page.locator('textarea').press('Enter');
    },
    /** Checks that nothing sticks out sideways. */
    async looksWhole(name) {
      await page.locator('.loading').first().waitFor({ state: 'detached' });
      if (process.env.SHOTS) await page.screenshot({ path: join(process.env.SHOTS, `${name}.png`) });
      const tooWide = await page.evaluate(() => [...document.querySelectorAll('html, main, .scroll, .top, header, footer, .card, dialog')]
        .filter((element) => element.scrollWidth > element.clientWidth + 1).map((element) => `${element.tagName}.${element.className}`));
      assert.deepEqual(tooWide, [], name);
    },
  };
}

/** Signs in by a link of "turnfold console", and goes to an address. */
export async function signIn(t, flags, address, options) {
  const person = await visit(t, await consoleLink(...flags), options);
  await person.button('Sign out').waitFor();
  if (address) await person.open(address);
  return person;
}

export const agent = (t, name, ...rest) => signIn(t, ['--agent', '--subject', name], ...rest);
export const operator = (t, ...rest) => signIn(t, ['--subject', 'olga'], ...rest);
export const lead = (t, ...rest) => signIn(t, ['--agent', '--ops', '--subject', 'Lina'], ...rest);

/** A promise that the test resolves, to hold the model in mid-answer. */
export function hold() {
  let release;
  return Object.assign(new Promise((resolve) => { release = resolve; }), { release: () => release() });
}
