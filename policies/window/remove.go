package window

import (
	"slices"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/summary"
)

// Withdraw takes back the user and assistant messages that match, wherever
// they are, with the memories and passages quoted for them. Their calls stay,
// so that no tool is run again unseen: in the window if only an answer is
// withdrawn, and in the record if the request is too.
func (e *Editor) Withdraw(match func(id, turnID string) bool) { e.remove(match, false) }

// Forget is Withdraw, but of a call only the tool's name stays, and notes go
// too. It returns the ids of the offloaded bodies that the caller must destroy.
func (e *Editor) Forget(match func(id, turnID string) bool) []string {
	before := e.OffloadedIDs()
	e.remove(match, true)
	kept := e.OffloadedIDs()
	isGone := func(id string) bool { return !slices.Contains(kept, id) }
	e.Offloaded = slices.DeleteFunc(e.Offloaded, func(b Body) bool { return isGone(b.ID) })
	return slices.DeleteFunc(before, func(id string) bool { return !isGone(id) })
}

func (e *Editor) remove(match func(id, turnID string) bool, forget bool) {
	e.Left = slices.DeleteFunc(e.Left, func(m Message) bool { return m.Kind <= Assistant && match(m.ID, m.TurnID) })
	for i := range e.Parked {
		e.Parked[i].Messages = deleteMessages(e.Parked[i].Messages, func(m *Message) bool { return match(m.ID, m.TurnID) })
	}
	e.Parked = slices.DeleteFunc(e.Parked, func(p Parked) bool { return len(p.Messages) == 0 })
	recent := e.removeMessages(match, forget)
	if s := e.Summary; s != nil {
		e.removeLines(match, forget, recent)
		e.Messages = slices.DeleteFunc(e.Messages, func(m Message) bool {
			return m.Kind == LateResult && s.Call(m.ID) != nil && s.Call(m.ID).Kind == summary.ForgottenCall
		})
	}
}

// deleteMessages removes the messages that are unwanted. Results go with their calls.
func deleteMessages(messages []Message, unwanted func(*Message) bool) []Message {
	goes := false
	return slices.DeleteFunc(messages, func(m Message) bool {
		if m.Kind != Result {
			goes = unwanted(&m)
		}
		return goes
	})
}

// removeMessages reports whether it found a message that the record had not seen.
func (e *Editor) removeMessages(match func(id, turnID string) bool, forget bool) (recent bool) {
	requestGoes, recordUpTo := forget, ""
	e.Messages = deleteMessages(e.Messages, func(m *Message) bool {
		if (m.Kind == Remark || m.Kind == LateResult) && !forget || !match(m.ID, m.TurnID) {
			return false
		}
		recent = recent || m.Kind <= Assistant && m.Flags&recorded == 0
		requestGoes = requestGoes || m.Kind == User
		return m.Flags&hasCalls == 0
	})
	for i := range e.Messages {
		m := &e.Messages[i]
		if m.Flags&hasCalls == 0 || !match(m.ID, m.TurnID) {
			continue
		}
		c := m.decode()
		c.Content, m.Vector = events.Content{}, nil
		e.rewrite(m, c)
		if requestGoes {
			recordUpTo = e.Messages[i+len(c.ToolCalls)].ID
		}
	}
	if recordUpTo != "" {
		e.evict(0, 1+slices.IndexFunc(e.Messages, func(m Message) bool { return m.Kind == Result && m.ID == recordUpTo }))
	}
	return recent
}

func (e *Editor) removeLines(match func(id, turnID string) bool, forget, recent bool) {
	s, found := e.Summary, false
	s.shown = nil
	for i := range s.Lines {
		l := &s.Lines[i]
		// A result that came after its call's line was dropped may belong to any turn.
		stray := forget && l.Untraced && l.Kind == summary.Call
		if !stray && (l.Untraced || !match(l.ID, l.TurnID)) {
			continue
		}
		found = found || !stray
		switch aboutCall := l.Kind == summary.Call || l.Kind == summary.Note || l.Kind == summary.Mention && l.Name != ""; {
		case aboutCall && !forget, l.Kind == summary.ForgottenCall:
		case l.Kind == summary.Call:
			l.Kind, l.Text, l.Outcome, l.Stored = summary.ForgottenCall, "", "", false
			l.Count(e.counter.Counter)
		default:
			l.Text = ""
		}
	}
	// A message that is found nowhere may still be told by a line of unknown origin, or by the written summary.
	unknown := !found && !recent
	s.Lines = slices.DeleteFunc(s.Lines, func(l summary.Line) bool {
		return l.Kind != summary.Call && l.Kind != summary.ForgottenCall && (l.Text == "" || l.Untraced && unknown)
	})
	if found || unknown {
		s.Written, s.Asked = nil, nil
	}
}

// Expire removes all that was said before the given time, in Unix nanoseconds.
func (h *History) Expire(before int64) {
	isOld := func(m *Message) bool { return m.Time < before }
	h.Messages = deleteMessages(h.Messages, isOld)
	for i := range h.Parked {
		h.Parked[i].Messages = deleteMessages(h.Parked[i].Messages, isOld)
	}
	h.Parked = slices.DeleteFunc(h.Parked, func(p Parked) bool { return len(p.Messages) == 0 })
	s := h.Summary
	if s == nil {
		return
	}
	s.Asked = slices.DeleteFunc(s.Asked, func(a asked) bool { return a.Oldest < before })
	if s.Expire(before) {
		s.shown = nil
	}
	if s.Empty() && len(s.Asked) == 0 {
		h.Summary = nil
	}
}

// Oldest returns the time of the oldest thing that the history tells, or 0 if it is empty.
func (h *History) Oldest() (oldest int64) {
	if h.Summary != nil {
		oldest = h.Summary.Oldest()
	}
	for m := range h.all {
		if m.Time != 0 && (oldest == 0 || m.Time < oldest) {
			oldest = m.Time
		}
	}
	return oldest
}

// Rewrite applies change to every stored text: messages, the strings in
// arguments, unsigned reasoning, the record and a written summary. Change must not return a blank text.
func (e *Editor) Rewrite(change func(text string) string) {
	for m := range e.all {
		if m.JSON != "" {
			e.rewriteMessage(m, change)
		}
	}
	s := e.Summary
	if s == nil {
		return
	}
	update := func(text *string) bool {
		if *text == "" {
			return false
		}
		changed := change(*text)
		if changed == *text {
			return false
		}
		*text, s.shown = asLine(changed), nil
		return true
	}
	for i := range s.Lines {
		l := &s.Lines[i]
		if inText, inOutcome := update(&l.Text), update(&l.Outcome); inText || inOutcome {
			l.Count(e.counter.Counter)
		}
	}
	if s.Written != nil {
		update(&s.Written.Text)
	}
}

func (e *Editor) rewriteMessage(m *Message, change func(text string) string) {
	c := m.decode()
	var changed bool
	c.Content, changed = mapContent(c.Content, change)
	for i := range c.ToolCalls {
		function := &c.ToolCalls[i].Function
		arguments := string(mapStrings([]byte(function.Arguments), func(s jsonString) string { return change(s.text) }))
		function.Arguments, changed = arguments, changed || arguments != function.Arguments
	}
	if changed {
		e.rewrite(m, c)
	}
	if data := m.providerData(); data != nil {
		if mapped := MapProviderText(data, change); !slices.Equal(mapped, data) {
			m.dropProviderData()
			m.addProviderData(mapped, e.counter)
		}
	}
	if m.offloaded() {
		state := *m.Rare
		state.Gist = asLine(change(state.Gist))
		m.Rare = &state
	}
}
