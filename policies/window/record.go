package window

import (
	"cmp"
	"slices"
	"strings"

	"github.com/turnfold/turnfold/policies/summary"
)

const (
	// recordFraming allows for the wrapper, the message's framing, and the lines about what was dropped.
	recordFraming = 52
	// A stored record is never compacted to less than minRecordTokens for a small window's sake.
	minRecordTokens = 384
	maxRecordBytes  = 192 << 10
	noResultYet     = "(no result yet)"
)

// Summary stands for everything that has left the window.
type Summary struct {
	summary.Record
	Asked []asked `cbor:"-1,keyasint,omitempty"`

	// shown is nil until needed. Set it to nil when the record changes.
	shown *shownRecord
}

// Size estimates the bytes of heap that s, which may be nil, holds.
func (s *Summary) Size() int {
	if s == nil {
		return 0
	}
	size := 160 + messageBytes + s.Record.Size()*3/2 // the message repeats the text
	for i := range s.Asked {
		size += 96 + len(s.Asked[i].Cause)
	}
	return size
}

func (e *Editor) summary() *Summary {
	if e.Summary == nil {
		e.Summary = &Summary{}
	}
	return e.Summary
}

// record takes the messages before end into the record, unless it has them.
// Injected text, such as memories and passages, is never taken in.
func (e *Editor) record(end int) {
	left := len(e.Left)
	for i := 0; i < len(e.Messages) && (i < end || e.Messages[i].Kind == Result); i++ {
		m := &e.Messages[i]
		if m.Flags&recorded != 0 || m.Kind == Memories || m.Kind == Note || m.Kind == Passages {
			continue
		}
		e.addLines(&e.summary().Record, i)
		if m.JSON != "" {
			e.Left = append(slices.Grow(e.Left, max(end-i, 1)), *m)
		}
		m.Flags |= recorded
		m.Vector, m.Local = nil, nil
	}
	if len(e.Left) > left {
		e.recordChanged()
	}
}

// addLines adds the lines of the message at i. A result is on the line of its call.
func (e *Editor) addLines(r *summary.Record, i int) {
	m := &e.Messages[i]
	line := summary.Line{Time: m.Time, ID: m.ID, TurnID: m.TurnID}
	switch m.Kind {
	case User, Assistant:
		e.addSpokenLine(r, m, line)
	case Remark:
		line.Kind, line.Text = summary.Note, asLine(m.Text())
		if text, ok := strings.CutPrefix(m.Text(), noteStart); ok {
			line.Text = strings.TrimSuffix(text, "]")
		}
		line.Count(e.counter.Counter)
		r.Add(line)
	case LateResult:
		line.Kind, line.ID, line.Text = summary.Note, "", "The result of the call to "+m.Speaker+" came only now."
		line.Count(e.counter.Counter)
		r.Add(line)
	}
	for n, call := range m.Calls() {
		result := &e.Messages[i+1+n]
		line.Kind, line.Name, line.CallID = summary.Call, call.Function.Name, result.ID
		line.Text = summary.Shorten(asLine(summary.Flatten(call.Function.Arguments)), e.fullLength())
		line.Outcome, line.Stored = e.outcomeOf(result)
		line.Count(e.counter.Counter)
		r.Add(line)
	}
}

func (e *Editor) addSpokenLine(r *summary.Record, m *Message, line summary.Line) {
	text := m.Text()
	if m.Flags&hasMedia != 0 {
		text = withoutMedia(m.decode().Content).String()
	}
	line.Text, line.Name = asLine(text), safeName(m.Speaker)
	switch {
	case line.Text == "":
		return
	case m.Human:
		line.Kind = summary.Human
	case m.Kind == Assistant:
		line.Kind = summary.Assistant
	}
	// A text that would take most of the record must not push out all before it.
	if capacity := e.recordCapacity(); len(line.Text) > max(min(3*capacity.Tokens, capacity.Bytes/2), 2*summary.Full.Text) {
		line.Text, line.Cut = summary.Shorten(line.Text, summary.Full), true
	}
	if onlyText := int(m.ContentEnd) == len(m.JSON)-1 && m.content()[0] == '"' && !m.Human; onlyText && line.Text == text {
		line.CountKnowing(int(m.Tokens)-messageFraming, e.counter.Counter)
	} else {
		line.Text = strings.Clone(line.Text) // or it would keep the whole message alive
		line.Count(e.counter.Counter)
	}
	r.Add(line)
}

// fullLength is how much of a result or of arguments the record takes.
func (e *Editor) fullLength() summary.Length {
	return summary.Length{Text: min(max(summary.Full.Text, e.room.tokens/2), 16<<10), Identifiers: summary.Full.Identifiers}
}

// outcomeOf returns a result as the record shows it, and whether there is more of it to read.
func (e *Editor) outcomeOf(result *Message) (text string, stored bool) {
	switch {
	case result.JSON == "":
		return noResultYet, false
	case result.offloaded():
		return result.Rare.Gist, true
	default:
		return e.outcome(result.ID, result.Text())
	}
}

func (e *Editor) outcome(id, whole string) (text string, stored bool) {
	flat := asLine(summary.Flatten(whole))
	text = summary.Shorten(flat, e.fullLength())
	if text != flat {
		e.store(id, whole)
	}
	return text, text != flat
}

// recordCapacity is the size at which the stored record is compacted.
func (e *Editor) recordCapacity() summary.Room {
	return e.recordOf(e.room.tokens*3/4 - recordFraming)
}

func (e *Editor) recordOf(tokens int) summary.Room {
	return summary.Room{Tokens: max(tokens, minRecordTokens), Bytes: min(maxRecordBytes, e.room.bytes/4)}
}

func (e *Editor) compactor() summary.Compactor {
	return summary.Compactor{Counter: e.counter.Counter, Store: e.store}
}

// recordChanged compacts a record that has outgrown its capacity, in one big
// step, since each compaction costs a miss of the provider's cache.
func (e *Editor) recordChanged() {
	s, capacity := e.Summary, e.recordCapacity()
	s.shown = nil
	if s.Within(capacity) {
		return
	}
	e.compactor().Shed(&s.Record, capacity.Part(4))
	if !s.Within(capacity.Part(6)) {
		e.compactor().Strip(&s.Record, capacity.Part(4))
	}
	if !s.Within(capacity.Part(6)) {
		e.compactor().Fit(&s.Record, capacity.Part(4))
	}
}

// shedRecord makes room in a window that is over budget, from what matters least in the record.
func (e *Editor) shedRecord() {
	goal := e.recordOf(max(e.recordRoom()-recordFraming-e.room.tokens/4, e.room.tokens/4))
	if s := e.Summary; s != nil && !s.Within(goal) {
		e.compactor().Shed(&s.Record, goal)
		s.shown = nil
	}
}

// compactRecord drops the record's oldest lines for good, unless what crowds
// the window is one large exchange, which will pass.
func (e *Editor) compactRecord() {
	if s := e.Summary; s != nil && costOf(e.Messages[e.previousStart():]).tokens <= e.room.tokens/2 {
		e.compactor().Fit(&s.Record, e.recordOf(max(e.recordRoom()-recordFraming-e.room.tokens/8, e.room.tokens*3/8)))
		s.shown = nil
	}
}

// Briefing tells a person who takes the conversation over what they need to
// start, in at most maxTokens: the request, the tools that ran and how they
// ended, and the last messages.
func (e *Editor) Briefing(maxTokens int) string {
	var all summary.Record
	if e.Summary != nil {
		all = e.Summary.Clone()
	}
	offloaded := len(e.Offloaded)
	for i := range e.Messages {
		if e.Messages[i].Flags&recorded == 0 {
			e.addLines(&all, i)
		}
	}
	e.Offloaded = e.Offloaded[:offloaded]
	return all.Briefing(maxTokens, e.counter.Counter)
}

// lastTime is the time for a note at the end of the history.
func (e *Editor) lastTime() (last int64) {
	if n := len(e.Messages); n > 0 {
		last = e.Messages[n-1].Time
	} else if s := e.Summary; s != nil && len(s.Lines) > 0 {
		last = s.Lines[len(s.Lines)-1].Time
	}
	return cmp.Or(e.Now, last)
}
