package window

import "github.com/turnfold/turnfold/events"

// Window describes a request that was rendered.
type Window struct {
	Tokens events.Tokens
	// StablePrefix is how many leading messages are the same as in the last window.
	StablePrefix int
}

// Render fits the history to the budget and appends the request to dst. The
// history must end on a user turn or on a complete set of results.
func (e *Editor) Render(dst []byte) ([]byte, Window) {
	e.fit()
	frame, closing := e.head.frame, e.closing()
	prefix := prefixTracker{sent: e.Sent, intact: true}
	prefix.next(e.head.hash)
	dst = append(append(append(dst, frame.opening...), frame.prompt...), e.head.tail...)
	for _, m := range [...]*Message{e.head.plan, e.lead()} {
		if m != nil {
			prefix.next(m.fingerprint())
			dst = append(append(dst, ','), m.JSON...)
		}
	}
	sameTools := closing.hash == e.SentTools || len(e.Sent) == 0
	for i := range e.Messages {
		m := &e.Messages[i]
		if !prefix.intact || !sameTools {
			m.dropReasoning()
		}
		prefix.next(m.fingerprint())
		dst = append(append(dst, ','), m.JSON...)
	}
	e.Sent, e.SentTools = prefix.sent[:prefix.count], closing.hash
	return append(dst, closing.json...), Window{Tokens: e.Tokens(), StablePrefix: prefix.stable}
}

func (e *Editor) closing() *closing {
	if e.offersReader() {
		return &e.head.frame.reading
	}
	return &e.head.frame.plain
}

// Tokens counts the history as it stands, by section.
func (e *Editor) Tokens() events.Tokens {
	frame := e.head.frame
	t := events.Tokens{
		Budget: frame.budget, System: frame.promptTokens + e.head.contextTokens,
		Tools: e.closing().tokens, Task: e.head.taskTokens,
	}
	if lead := e.lead(); lead != nil {
		t.Summary = int(lead.Tokens)
	}
	for i := range e.Messages {
		switch m := &e.Messages[i]; m.Kind {
		case Memories:
			t.Memories += int(m.Tokens)
		case Result, LateResult:
			t.ToolResults += int(m.Tokens)
		default:
			t.History += int(m.Tokens)
		}
	}
	t.Total = t.System + t.Tools + t.Task + t.Summary + t.Memories + t.History + t.ToolResults
	return t
}

// prefixTracker compares a window with the last one, and overwrites its hashes as it goes.
type prefixTracker struct {
	sent          []uint64
	count, stable int
	// intact says that no message of the last window has changed so far.
	intact bool
}

func (p *prefixTracker) next(hash uint64) {
	if p.count == len(p.sent) {
		p.sent = append(p.sent, hash)
	} else if p.intact = p.intact && p.sent[p.count] == hash; p.intact {
		p.stable++
	}
	p.sent[p.count] = hash
	p.count++
}
