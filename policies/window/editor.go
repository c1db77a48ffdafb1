package window

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/topic"
)

// Layout is how a history slides, and how it is shown.
type Layout struct {
	// Past MaxTurns user turns, the oldest Step of them leave.
	MaxTurns, Step int
	// MemoriesFirst puts each turn's memories before the history, in place of the last turn's.
	MemoriesFirst bool
	// AsksForSummaries says that the caller follows each eviction with [Editor.AppendSummaryRequest].
	AsksForSummaries bool
	// Zone dates the record and the memories. Nil is UTC.
	Zone *time.Location
	// PlaceholderHint ends the system message of a window in which HasPlaceholder finds one.
	// HasPlaceholder is given JSON, and must always answer the same for the same text.
	PlaceholderHint string
	HasPlaceholder  func(text string) bool
}

// Editor changes a history for the span of one command.
type Editor struct {
	*History
	// Now, in Unix nanoseconds, dates notes. If it is 0 they take the time of the last message.
	Now int64
	// Left collects the messages that went into the record.
	Left []Message
	// Offloaded collects the results of which the history now has only a part.
	// A body replaces any earlier one with its id.
	Offloaded []Body

	preamble *Preamble
	counter  meter
	layout   Layout
	room     cost
	// used is the cost of Messages. Only fitting keeps it up to date.
	used cost
	// recordLimit is how many tokens the record's message may take in this window.
	recordLimit int
}

// Edit starts a change to h, whose requests begin with preamble and may take maxBytes.
func (h *History) Edit(preamble *Preamble, layout Layout, maxBytes int) Editor {
	frame := preamble.frame
	layout.Zone = cmp.Or(layout.Zone, time.UTC)
	e := Editor{History: h, preamble: preamble, counter: meter{frame.counter, frame.mediaTokens}, layout: layout, room: preamble.room(maxBytes)}
	e.recordLimit = e.room.tokens * 7 / 8
	// The lines that DecodeFormat1 makes come first, and are not counted yet.
	uncounted := h.Summary != nil && len(h.Summary.Lines) > 0 && h.Summary.Lines[0].Tokens == 0
	if h.MediaTokens != frame.mediaTokens || uncounted {
		h.MediaTokens = frame.mediaTokens
		h.Recount(frame.counter)
	}
	return e
}

// AddUser appends a user message, and slides the history if it has too many turns.
func (e *Editor) AddUser(content events.Content, source Source, d topic.Decision) {
	if e.InBurst() {
		// A burst is parked and resumed as one.
		for i := e.currentStart(); i < len(e.Messages); i++ {
			e.Messages[i].Topic = int32(d.ID)
		}
	} else {
		e.SetContext(nil)
	}
	source.TurnID, source.Human = cmp.Or(source.TurnID, source.ID), false
	content, changed := mapContent(content, defuse)
	if changed {
		source.Local = nil // it must be what the stored text gives
	}
	m := Message{Kind: User, Source: source, Topic: int32(d.ID), Change: d.Change, Score: uint16(math.Round(d.Score * 1000))}
	m.encode(chat{Content: content, Name: safeName(source.Speaker)}, e.counter)
	e.Messages = append(e.Messages, m)

	var room [16]int
	starts := e.turnStarts(room[:0])
	if excess := len(starts) - e.layout.MaxTurns; excess > 0 {
		// The answer that this turn replies to stays, if the layout has room for two turns.
		kept := min(max(e.layout.MaxTurns, 1), 2)
		e.evict(0, starts[min(max(excess, e.layout.Step), len(starts)-kept)])
	}
}

// mapContent applies change to each text of content.
func mapContent(content events.Content, change func(string) string) (_ events.Content, changed bool) {
	if len(content.Parts) == 0 {
		if content.Text == "" {
			return content, false
		}
		text := change(content.Text)
		return events.Text(text), text != content.Text
	}
	content.Parts = slices.Clone(content.Parts)
	for i := range content.Parts {
		if part := &content.Parts[i]; part.Type == events.PartText {
			text := change(part.Text)
			part.Text, changed = text, changed || text != part.Text
		}
	}
	return content, changed
}

// AddAssistant appends an assistant message, with a place for the result of
// each call. The calls' ids must come from [History.CallID]. A message with
// neither text nor calls is left out.
func (e *Editor) AddAssistant(content events.Content, calls []events.ToolCall, providerData []byte, source Source) {
	c := chat{Name: safeName(source.Speaker), ToolCalls: slices.Clone(calls)}
	switch {
	case content.IsBlank() && len(calls) == 0:
		return
	case content.IsBlank():
	case source.Human && c.Name != "":
		c.Content.Text = humanStart + ", " + c.Name + "]\n" + withoutMedia(content).String()
	case source.Human:
		c.Content.Text = humanStart + "]\n" + withoutMedia(content).String()
	default:
		c.Content.Text = withoutMedia(content).String()
	}
	for i := range c.ToolCalls {
		function := &c.ToolCalls[i].Function
		function.Name, function.Arguments = safeName(function.Name), safeArguments(function.Arguments, e.counter)
	}
	if len(content.Parts) > 0 {
		source.Local = nil // the text may have gained words for omitted media
	}
	m := Message{Kind: Assistant, Source: source}
	if n := len(e.Messages); n > 0 {
		m.Topic = e.Messages[n-1].Topic
		e.Messages[n-1].dropProviderData() // the two are rendered as one message, which has room for one set
	}
	m.encode(c, e.counter)
	if len(providerData) > 0 {
		m.addProviderData(providerData, e.counter)
	}
	e.Messages = append(e.Messages, m)
	for _, call := range calls {
		e.Messages = append(e.Messages, Message{Kind: Result, Source: Source{ID: call.ID, TurnID: m.TurnID, Time: m.Time}, Topic: m.Topic})
	}
}

// Close takes every message into the record, and leaves nothing else.
func (e *Editor) Close() {
	e.evict(0, len(e.Messages))
	*e.History = History{Summary: e.Summary, MediaTokens: e.MediaTokens}
	if e.Summary != nil {
		e.Summary.shown, e.Summary.Lines = nil, slices.Clone(e.Summary.Lines)
	}
}

// OmitMedia puts words in the place of all pictures, recordings and files, as
// after a provider has refused a window. It reports whether there were any.
func (e *Editor) OmitMedia() (found bool) {
	for i := range e.Messages {
		if m := &e.Messages[i]; m.Flags&hasMedia != 0 {
			e.dropMedia(m)
			found = true
		}
	}
	return found
}

// evict removes a run of messages. They go into the record, after any before them that it lacks.
func (e *Editor) evict(from, to int) {
	e.record(to)
	e.used = e.used.minus(costOf(e.Messages[from:to]))
	e.Messages = slices.Delete(e.Messages, from, to)
}
