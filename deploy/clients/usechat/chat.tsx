// A chat page with no server of its own: useChat talks straight to Turnfold.
// A real app gets the token from its identity provider, not from a form.
import { useChat } from '@ai-sdk/react';
import { DefaultChatTransport, getToolName, isToolUIPart, lastAssistantMessageIsCompleteWithApprovalResponses, type UIMessage } from 'ai';
import { useState, type ReactElement } from 'react';
import { createRoot } from 'react-dom/client';

const session = 'example';
const api = sessionStorage.getItem('api');
const headers = { Authorization: `Bearer ${sessionStorage.getItem('token')}` };

type Stored = { id: string; role: UIMessage['role']; content: string | { text?: string }[] };

async function loadHistory(): Promise<UIMessage[]> {
  const response = await fetch(`${api}/api/sessions/${session}/messages?order=desc`, { headers });
  if (response.status === 404) return [];
  const page: { data: Stored[]; error?: { message: string } } = await response.json();
  if (page.error) throw new Error(page.error.message);
  return page.data.reverse().map(({ id, role, content }) => ({
    id, role, parts: [{ type: 'text', text: typeof content === 'string' ? content : content.map((part) => part.text ?? '').join('\n') }],
  }));
}

function Chat({ history }: { history: UIMessage[] }): ReactElement {
  const [draft, setDraft] = useState('');
  const chat = useChat({
    id: session,
    messages: history,
    resume: true,
    transport: new DefaultChatTransport({ api: `${api}/api/chat`, headers }),
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  });
  const busy = chat.status === 'submitted' || chat.status === 'streaming';

  function show(part: UIMessage['parts'][number], key: number): ReactElement | null {
    if (part.type === 'text') return <div key={key}>{part.text}</div>;
    if (!isToolUIPart(part) || part.state !== 'approval-requested') return null;
    const decide = (approved: boolean) => () => chat.addToolApprovalResponse({ id: part.approval.id, approved });
    return (
      <div key={key}>
        Run {getToolName(part)} with {JSON.stringify(part.input)}? <button onClick={decide(true)}>Approve</button> <button onClick={decide(false)}>Deny</button>
      </div>
    );
  }

  function send(): void {
    void chat.sendMessage({ text: draft });
    setDraft('');
  }

  // chat.stop() would only disconnect. This stops the model, and the stream then ends by itself.
  const stop = () => fetch(`${api}/api/chat/${session}/stop`, { method: 'POST', headers });

  return (
    <>
      <ol>{chat.messages.map((message) => <li key={message.id} className={message.role}>{message.parts.map(show)}</li>)}</ol>
      {chat.error && <p role="alert">{chat.error.message}</p>}
      <form onSubmit={(event) => { event.preventDefault(); send(); }}>
        <input aria-label="Message" value={draft} onChange={(event) => setDraft(event.target.value)} required autoFocus />
        <button disabled={busy}>Send</button>
        <button type="button" disabled={!busy} onClick={stop}>Stop</button>
        <button type="button" disabled={busy || chat.messages.length === 0} onClick={() => chat.regenerate()}>Regenerate</button>
      </form>
    </>
  );
}

function Connect({ problem }: { problem?: string }): ReactElement {
  function connect(form: FormData): void {
    form.forEach((value, name) => sessionStorage.setItem(name, String(value).trim()));
    location.reload();
  }
  return (
    <>
      {problem && <p role="alert">{problem}</p>}
      <form action={connect}>
        <label>API <input name="api" defaultValue={api ?? 'http://127.0.0.1:8480'} required /></label>
        <label>Token <input name="token" type="password" required /></label>
        <button>Connect</button>
      </form>
    </>
  );
}

const root = createRoot(document.getElementById('root')!);
if (api === null) {
  root.render(<Connect />);
} else {
  loadHistory().then(
    (history) => root.render(<Chat history={history} />),
    (error: Error) => root.render(<Connect problem={`${error.message} (is this page's origin in api.allowedOrigins?)`} />),
  );
}
