// What the JavaScript tests share. The addresses and tokens come from .ci/checks/http-clients.sh.
import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';

export const { API, MODEL, USER_TOKEN, TOOL_TOKEN } = process.env;
export const headers = { authorization: `Bearer ${USER_TOKEN}` };

export const release = (key) => fetch(`${MODEL}/release/${key}`, { method: 'POST' });

export async function until(holds) {
  for (const deadline = Date.now() + 60_000; !(await holds()); await setTimeout(10)) assert(Date.now() < deadline, `gave up on ${holds}`);
}

export async function history(session) {
  const page = await (await fetch(`${API}/api/sessions/${session}/messages`, { headers })).json();
  return page.data.map((message) => message.content);
}

// Answers a call as a tool runner would, once it has been approved.
export async function runTool(session, callId) {
  await until(async () => !(await (await fetch(`${API}/api/sessions/${session}`, { headers })).json()).status.approvals);
  const stored = await fetch(`${API}/api/commands`, {
    method: 'POST',
    headers: { authorization: `Bearer ${TOOL_TOKEN}`, 'x-turnfold-user': 'ayu' },
    body: JSON.stringify({ type: 'turn', role: 'tool', sessionId: session, tool_call_id: callId, content: 'done' }),
  });
  assert.equal(stored.status, 202);
}
