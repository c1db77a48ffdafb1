package window

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/events"
)

const (
	// startNote gives a conversation that the assistant began the first user message that providers demand.
	startNote     = "[The conversation starts.]"
	resumedNote   = noteStart + "The next messages are repeated from an earlier topic. What the record tells after them is newer.]"
	callsLeftNote = noteStart + "The next request is under way. The record ends with calls that were already made for it.]"
)

// Window describes a request that was rendered.
type Window struct {
	Tokens events.Tokens
	// StablePrefix is how many leading messages are the same as in the last window.
	StablePrefix int
}

// Render fits the history to the budget and appends the request to dst. Every
// call must have a result, and the history must not end on the assistant.
// Neighbours of one role become one message, since many providers demand that roles alternate.
func (e *Editor) Render(dst []byte) ([]byte, Window) {
	e.fit()
	frame, closing := e.preamble.frame, e.closing()
	prefix := prefixTracker{sent: e.Sent, intact: true}
	dst = append(append(append(dst, frame.opening...), frame.prompt...), e.preamble.tail...)
	if hint := e.hint(); hint != nil {
		dst = append(dst, hint.escaped...)
		prefix.next(e.preamble.hash ^ hint.hash)
	} else {
		prefix.next(e.preamble.hash)
	}
	dst = append(dst, `"}`...)

	var room [8]*Message
	run := room[:0]
	for _, m := range [...]*Message{e.preamble.plan, e.recordMessage(), e.openingNote()} {
		if m != nil {
			run = append(run, m)
		}
	}
	sameTools, loop := closing.hash == e.SentTools || len(e.Sent) == 0, e.loopStart()
	for i := range e.Messages {
		m := &e.Messages[i]
		if len(run) > 0 && (m.Kind == Result || m.Kind.Role() != run[0].Kind.Role()) {
			dst, run = appendRun(dst, run, &prefix), run[:0]
		}
		if e.needsBridge(i) {
			dst = appendRun(dst, []*Message{frame.bridge}, &prefix)
		}
		if i < loop && (!prefix.intact || !sameTools) {
			m.retireProviderData()
		}
		run = append(run, m)
	}
	dst = appendRun(dst, run, &prefix)
	e.Sent, e.SentTools = prefix.sent[:prefix.count], closing.hash
	return append(dst, closing.json...), Window{Tokens: e.Tokens(), StablePrefix: prefix.stable}
}

// appendRun appends neighbours of one role as one message.
func appendRun(dst []byte, run []*Message, prefix *prefixTracker) []byte {
	dst = append(dst, ',')
	if len(run) == 1 {
		prefix.next(run[0].fingerprint())
		return append(dst, run[0].JSON...)
	}
	start, last := len(dst), run[len(run)-1]
	dst = append(dst, last.JSON[:last.contentStart()]...)
	// Of assistant messages only the last can have calls. User messages have at most a name after their content.
	ending, speakers, inParts := last.JSON[last.ContentEnd:], 0, false
	for _, m := range run {
		inParts = inParts || m.content()[0] == '['
		if own := m.JSON[m.ContentEnd:]; m.Kind == User && (speakers == 0 || own != ending) {
			ending, speakers = own, speakers+1
		}
	}
	if speakers > 1 {
		ending = "}"
	}
	dst = append(appendContents(dst, run, inParts, speakers > 1), ending...)
	prefix.next(xxhash.Sum64(dst[start:]))
	return dst
}

// appendContents joins the contents of messages as one string, or as one array of parts.
func appendContents(dst []byte, run []*Message, inParts, withNames bool) []byte {
	const textPart = `{"type":"text","text":"`
	opening, separator, ending := `"`, `\n\n`, `"`
	if inParts {
		opening, separator, ending = "[", ",", "]"
	}
	for _, m := range run {
		content, name := m.content(), ""
		if content == "null" {
			continue
		}
		if own, ok := strings.CutPrefix(m.JSON[m.ContentEnd:], `,"name":"`); ok && withNames {
			name = strings.TrimSuffix(own, `"}`) + ": "
		}
		dst, opening = append(dst, opening...), separator
		switch inner := content[1 : len(content)-1]; {
		case !inParts:
			dst = append(append(dst, name...), inner...)
		case content[0] == '"':
			dst = append(append(append(append(dst, textPart...), name...), inner...), `"}`...)
		case name != "":
			dst = append(append(append(append(dst, textPart...), name...), `"},`...), inner...)
		default:
			dst = append(dst, inner...)
		}
	}
	return append(dst, ending...)
}

// openingNote returns the note between the record and the messages, or nil.
func (e *Editor) openingNote() *Message {
	frame := e.preamble.frame
	if e.recordMessage() == nil {
		if len(e.Messages) == 0 || e.Messages[0].Kind == Assistant {
			return frame.startNote
		}
		return nil
	}
	for i := range e.Messages {
		switch m := &e.Messages[i]; {
		case m.Flags&resumed != 0:
			return frame.resumedNote
		case m.Flags&callsLeft != 0:
			return frame.callsLeftNote
		case m.Kind.answers():
			return nil
		}
	}
	return nil
}

func (e *Editor) closing() *closing {
	if e.offersReader() {
		return &e.preamble.frame.reading
	}
	return &e.preamble.frame.plain
}

// Tokens counts the history as it stands, by section.
func (e *Editor) Tokens() events.Tokens {
	frame := e.preamble.frame
	t := events.Tokens{
		Budget: frame.budget, System: frame.promptTokens + e.preamble.contextTokens + e.hintCost().tokens,
		Tools: e.closing().tokens, Task: e.preamble.taskTokens, History: e.bridgesCost().tokens,
	}
	if record := e.recordMessage(); record != nil {
		t.Summary = int(record.Tokens)
	}
	if note := e.openingNote(); note != nil {
		t.History += int(note.Tokens)
	}
	for i := range e.Messages {
		switch m := &e.Messages[i]; m.Kind {
		case Memories, Passages:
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
	switch {
	case p.count == len(p.sent):
		p.sent = append(p.sent, hash)
	case p.intact && p.sent[p.count] == hash:
		p.stable++
	default:
		p.intact = false
	}
	p.sent[p.count] = hash
	p.count++
}
