import assert from 'node:assert/strict';
import { test } from 'node:test';
import { API, headers, history, release, runTool, until } from './site.mjs';

for (const version of ['ai6', 'ai7']) {
  const { AbstractChat, DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } = await import(version);

  // What useChat is, without React.
  class Chat extends AbstractChat {
    constructor(name, messages = []) {
      const state = {
        status: 'ready', messages,
        pushMessage: (message) => state.messages.push(structuredClone(message)),
        popMessage: () => state.messages.pop(),
        replaceMessage: (index, message) => (state.messages[index] = structuredClone(message)),
        snapshot: structuredClone,
      };
      super({
        id: `${version}-${name}`, state, transport: new DefaultChatTransport({ api: `${API}/api/chat`, headers }),
        sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
      });
    }

    get texts() {
      assert.ifError(this.error);
      return this.messages.map((message) => message.parts.map((part) => part.text ?? '').join(''));
    }

    shows(text) {
      return until(() => this.texts.at(-1)?.trim() === text);
    }
  }

  test(`${version} sends, regenerates and edits`, async () => {
    const chat = new Chat('edit');
    await chat.sendMessage({ text: 'I am ayu@example.com' });
    await chat.sendMessage({ text: 'Two' });
    await chat.regenerate();
    assert.deepEqual(chat.texts, ['I am ayu@example.com', 'You said: I am ayu@example.com', 'Two', 'You said: Two']);
    assert.deepEqual(await history(chat.id), chat.texts);
    await chat.sendMessage({ text: 'Edited', messageId: chat.messages[0].id });
    assert.deepEqual(chat.texts, ['Edited', 'You said: Edited']);
    assert.deepEqual(await history(chat.id), chat.texts);
  });

  test(`${version} resumes without doubling the text`, async () => {
    const chat = new Chat('resume');
    const sent = chat.sendMessage({ text: `hold ${version}` });
    await chat.shows('Before,');
    await chat.stop(); // this only disconnects
    await sent;
    const resumed = chat.resumeStream();
    await until(() => chat.status === 'streaming');
    await release(version);
    await resumed;
    assert.deepEqual(chat.texts, [`hold ${version}`, 'Before, after.']);
    await chat.resumeStream(); // nothing is left to resume
    assert.deepEqual(await history(chat.id), chat.texts);
  });

  test(`${version} stops a resumed stream, and the text is saved`, async () => {
    const first = new Chat('stop');
    const sent = first.sendMessage({ text: 'hold forever' });
    await first.shows('Before,');
    const reloaded = new Chat('stop', first.messages.slice(0, 1));
    const resumed = reloaded.resumeStream();
    await reloaded.shows('Before,');
    await fetch(`${API}/api/chat/${first.id}/stop`, { method: 'POST', headers });
    await Promise.all([sent, resumed]);
    assert.equal(reloaded.status, 'ready');
    assert.deepEqual(await history(first.id), reloaded.texts);
  });

  for (const approved of [true, false]) {
    test(`${version} answers an approval with ${approved}`, async () => {
      const chat = new Chat(`approve-${approved}`);
      await chat.sendMessage({ text: 'refund' });
      const call = () => chat.lastMessage.parts.find((part) => part.type === 'tool-refund');
      assert.deepEqual([call().state, call().input], ['approval-requested', { order: 'ORD-7731' }]);
      await chat.addToolApprovalResponse({ id: call().approval.id, approved });
      if (approved) await runTool(chat.id, call().toolCallId);
      await chat.shows(approved ? 'Refunded.' : 'Not refunded.');
      await until(() => chat.status === 'ready');
      assert.deepEqual([chat.messages.length, call().state], [2, approved ? 'output-available' : 'output-denied']);
    });
  }

  test(`${version} shows an error as a sentence`, async () => {
    const chat = new Chat('error');
    await chat.sendMessage({ text: ' ' });
    assert.match(chat.error.message, /^content is blank/);
  });
}
