package window

import (
	"math"
	"slices"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/tokens"
	"github.com/turnfold/turnfold/policies/topic"
)

// messageBytes is about the size of a Message without what it points to.
const messageBytes = 136

// History is what a session has said. The zero value is empty, and it encodes as CBOR.
type History struct {
	Messages []Message `cbor:"1,keyasint,omitempty"`
	// Parked holds the topics that were set aside, the most recent last.
	Parked  []Parked `cbor:"2,keyasint,omitempty"`
	Summary *Summary `cbor:"3,keyasint,omitempty"`
	// Sent holds a hash of each message of the last window, and SentTools of its tools.
	Sent      []uint64 `cbor:"4,keyasint,omitempty"`
	SentTools uint64   `cbor:"5,keyasint,omitempty"`
}

// Size estimates the bytes of heap held. It is the same after decoding as before encoding.
func (h *History) Size() int {
	size := sizeOf(h.Messages) + 8*len(h.Sent) + h.Summary.Size()
	for i := range h.Parked {
		size += sizeOf(h.Parked[i].Messages)
	}
	return size
}

func sizeOf(messages []Message) int {
	size := messageBytes * len(messages)
	for i := range messages {
		m := &messages[i]
		if size += len(m.JSON) + len(m.ID); m.Kind <= Assistant && m.Flags&summarized == 0 {
			size += max(len(m.Vector), embedding.Dimensions)
		}
	}
	return size
}

// Recount counts every message again, after a change of tokenizer.
func (h *History) Recount(counter *tokens.Counter) {
	for m := range h.all {
		if m.JSON != "" {
			m.encode(m.decode(), counter)
		}
	}
	if h.Summary != nil {
		h.Summary.message = nil
	}
}

// DropVectors forgets the vectors of an embedder that is no longer in use.
func (h *History) DropVectors() {
	for m := range h.all {
		m.Vector, m.Local = nil, nil
	}
}

// all yields the messages in the window and then the parked ones.
func (h *History) all(yield func(*Message) bool) {
	for i := range h.Messages {
		if !yield(&h.Messages[i]) {
			return
		}
	}
	for _, parked := range h.Parked {
		for i := range parked.Messages {
			if !yield(&parked.Messages[i]) {
				return
			}
		}
	}
}

// Layout is how a history slides.
type Layout struct {
	// Past MaxTurns user turns, the oldest Step of them leave.
	MaxTurns, Step int
	// MemoriesFirst puts each turn's memories before the history, in place of the last turn's.
	MemoriesFirst bool
	// AsksForSummaries prepares each change for [Editor.AppendSummaryRequest].
	AsksForSummaries bool
}

// Editor changes a history for the span of one command.
type Editor struct {
	*History
	// Left collects the messages that left the window for the first time.
	Left []Message
	// Offloaded collects the results whose bodies were replaced by a preview.
	Offloaded []Body

	head    *Head
	counter *tokens.Counter
	layout  Layout
	room    cost
	// used is the cost of Messages. Only fitting keeps it up to date.
	used cost
	// earlier is the summary before anything left in this change.
	earlier string
}

// Edit starts a change to h, whose requests begin with head and may take maxBytes.
func (h *History) Edit(head *Head, layout Layout, maxBytes int) Editor {
	e := Editor{History: h, head: head, counter: head.frame.counter, layout: layout, room: head.room(maxBytes)}
	if h.Summary != nil && h.Summary.limit != e.summaryLimit() {
		h.Summary.message = nil // it was squeezed for one window, or the head has changed
	}
	return e
}

// AddUser appends a user turn, and slides the history if it has too many.
func (e *Editor) AddUser(content events.Content, source Source, d topic.Decision) {
	m := Message{Kind: User, Source: source, Topic: int32(d.ID), Change: d.Change, Score: uint16(math.Round(d.Score * 1000))}
	m.encode(chat{Content: content, Name: safeName(source.Speaker)}, e.counter)
	e.Messages = append(e.Messages, m)

	turns := 0
	for i := range e.Messages {
		if e.Messages[i].Kind == User {
			turns++
		}
	}
	if excess := turns - e.layout.MaxTurns; excess > 0 {
		end := 0
		for range min(max(excess, e.layout.Step), turns-1) {
			end = e.exchangeEnd(end)
		}
		e.evict(0, end)
	}
}

// AddAssistant appends an assistant turn, with a place for the result of each
// call. The calls' ids must come from [History.CallID].
func (e *Editor) AddAssistant(content events.Content, calls []events.ToolCall, providerData []byte, source Source) {
	c := chat{Name: safeName(source.Speaker), ToolCalls: slices.Clone(calls)}
	if !content.IsBlank() {
		c.Content = withoutMedia(content)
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
	}
	m.encode(c, e.counter)
	if len(providerData) > 0 {
		m.addReasoning(providerData, e.counter)
	}
	e.Messages = append(e.Messages, m)
	for _, call := range calls {
		e.Messages = append(e.Messages, Message{Kind: Result, Source: Source{ID: call.ID}, Topic: m.Topic})
	}
}

// CallID returns the model's own id for a call if every provider accepts it
// and no other call has it, and otherwise unique.
func (h *History) CallID(own, unique string, siblings []events.ToolCall) string {
	if own == "" || len(own) > maxCallIDBytes || safeName(own) != own ||
		slices.ContainsFunc(siblings, func(c events.ToolCall) bool { return c.ID == own }) {
		return unique
	}
	for m := range h.all {
		if m.Kind == Result && m.ID == own {
			return unique
		}
	}
	return own
}

// Close takes every message into the summary, and leaves nothing else.
func (e *Editor) Close() {
	e.evict(0, len(e.Messages))
	*e.History = History{Summary: e.Summary}
	if e.Summary != nil {
		e.Summary.keepEnding(e.Left)
		e.Summary.quoteIfEmpty(e.Left, e.counter)
	}
}

// lastIndex returns where the newest message of a kind is, or -1.
func (h *History) lastIndex(kind Kind) int {
	i := len(h.Messages) - 1
	for i >= 0 && h.Messages[i].Kind != kind {
		i--
	}
	return i
}

// An exchange is a user turn, the notes before it and the answers after it.

// currentStart returns where the newest exchange starts.
func (h *History) currentStart() int {
	i := max(h.lastIndex(User), 0)
	for i > 0 && h.Messages[i-1].Kind.introduces() {
		i--
	}
	return i
}

// exchangeEnd returns where the exchange that starts at i ends.
func (h *History) exchangeEnd(i int) int {
	for i < len(h.Messages) && h.Messages[i].Kind != User {
		i++
	}
	for i++; i < len(h.Messages) && (h.Messages[i].Kind == Assistant || h.Messages[i].Kind == Result); {
		i++
	}
	return min(i, len(h.Messages))
}

// evict moves a run of messages into the summary.
func (e *Editor) evict(from, to int) {
	e.Left = slices.Grow(e.Left, to-from)
	for i := from; i < to; i++ {
		e.used = e.used.minus(e.Messages[i].cost())
		e.summarize(&e.Messages[i])
	}
	e.Messages = slices.Delete(e.Messages, from, to)
}

// summarize takes in what somebody said, once. Injected text is never taken in.
func (e *Editor) summarize(m *Message) {
	if m.Flags&summarized != 0 || m.Kind == Memories || m.Kind == Note || m.JSON == "" {
		return
	}
	role := m.Kind.Role()
	if m.Kind == LateResult {
		role = events.RoleTool
	}
	if e.Summary == nil {
		e.Summary = &Summary{}
	}
	if e.layout.AsksForSummaries && len(e.Left) == 0 {
		e.earlier = e.SummaryText()
	}
	e.Summary.add(role, m.Text())
	e.Left = append(e.Left, *m)
	m.Flags |= summarized
	m.Vector, m.Local = nil, nil
}
