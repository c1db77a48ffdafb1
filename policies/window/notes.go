package window

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/summary"
)

// Memory is something recalled for a turn.
type Memory struct {
	ID        string   `cbor:"1,keyasint,omitempty"`
	Text      string   `cbor:"2,keyasint,omitempty"`
	Speaker   string   `cbor:"3,keyasint,omitempty"`
	Score     float64  `cbor:"4,keyasint,omitempty"`
	Time      int64    `cbor:"5,keyasint,omitempty"` // Unix nanoseconds
	SourceIDs []string `cbor:"6,keyasint,omitempty"`
}

// Shows reports whether the window holds a memory: quoted, as the messages
// that it came from, or as others with the same words.
func (h *History) Shows(memory *Memory) bool {
	for i := range h.Messages {
		m := &h.Messages[i]
		switch size := int(m.ContentEnd) - len(memory.Text); {
		case m.Kind == Memories && slices.Contains(m.Rare.MemoryIDs, memory.ID):
			return true
		case m.Kind <= Assistant && size > 0 && size < 128 && m.Text() == memory.Text:
			return true
		}
	}
	if len(memory.SourceIDs) > 0 && !slices.ContainsFunc(memory.SourceIDs, func(id string) bool { return !h.Holds(id) }) {
		return true
	}
	return h.Summary != nil && h.Summary.Shows(func(l *summary.Line) bool { return l.Text == memory.Text })
}

// AddMemories quotes, for the newest user message and oldest first, the memories that the window does not hold yet.
func (e *Editor) AddMemories(memories []Memory) {
	if e.layout.MemoriesFirst {
		e.DropQuotedMemories()
	}
	var quoted []*Memory
	for i := range memories {
		memory := &memories[i]
		if !e.Shows(memory) {
			quoted = append(quoted, memory)
		}
	}
	if len(quoted) == 0 {
		return
	}
	slices.SortStableFunc(quoted, func(a, b *Memory) int { return time.Unix(0, a.Time).Compare(time.Unix(0, b.Time)) })
	var lines []byte
	ids := make([]string, len(quoted))
	for i, memory := range quoted {
		lines = time.Unix(0, memory.Time).In(e.layout.Zone).AppendFormat(lines, time.DateOnly)
		lines = append(append(append(lines, ' '), asLine(memory.Speaker+": "+memory.Text)...), '\n')
		ids[i] = memory.ID
	}
	at := max(e.lastIndex(User), 0)
	m := e.annex(at, Memories, wrap(memoriesTag, memoriesIntro, string(lines)))
	m.Rare, m.Time = &rare{MemoryIDs: ids}, quoted[0].Time // it expires with the oldest thing that it quotes
	if e.layout.MemoriesFirst {
		at = 0
	}
	e.Messages = slices.Insert(e.Messages, at, m)
}

// DropQuotedMemories removes every message that quotes memories.
func (h *History) DropQuotedMemories() { h.Messages = slices.DeleteFunc(h.Messages, isKind(Memories)) }

// AddGap tells the model how long it was silent before the newest user message.
func (e *Editor) AddGap(gap time.Duration) {
	const day = 24 * time.Hour
	unit, name := time.Second, "second"
	switch {
	case gap >= 2*day:
		unit, name = day, "day"
	case gap >= 2*time.Hour:
		unit, name = time.Hour, "hour"
	case gap >= 2*time.Minute:
		unit, name = time.Minute, "minute"
	}
	text := fmt.Sprintf("[%d %ss have passed since the previous message.]", gap/unit, name)
	if gap < 2*time.Second {
		text = "[1 second has passed since the previous message.]"
	}
	user := max(e.lastIndex(User), 0)
	at := user
	for at > 0 && (e.Messages[at-1].Kind == Memories || e.Messages[at-1].Kind == Passages) {
		at--
	}
	e.Messages = slices.Insert(e.Messages, at, e.annex(user, Note, text))
}

// AddNote appends a remark of Turnfold's own, such as that a person took over.
// It may end a window, and it stays in the record.
func (e *Editor) AddNote(text string) {
	text = summary.Shorten(asLine(text), summary.Full)
	if text == "" {
		return
	}
	m := e.annex(len(e.Messages)-1, Remark, remark(text))
	m.ID, m.Time = "", e.lastTime()
	e.Messages = append(e.Messages, m)
}

// SetContext quotes passages for the current turn, in the place of any earlier
// ones, in at most half of the room. They never reach the record or memory.
// Call it after AddUser; nil removes them, as does the next turn.
func (e *Editor) SetContext(passages []events.Passage) {
	e.Messages = slices.DeleteFunc(e.Messages, isKind(Passages))
	if len(passages) == 0 {
		return
	}
	// Short passages stay whole, and the long ones share the rest evenly.
	texts, order := make([]string, len(passages)), make([]int, len(passages))
	for i, p := range passages {
		texts[i], order[i] = defuse(strings.TrimSpace(fmt.Sprintf("Passage %d: %s\n%s", i+1, summary.OneLine(p.Title), p.Text))), i
	}
	slices.SortStableFunc(order, func(a, b int) int { return len(texts[a]) - len(texts[b]) })
	room := cost{e.room.tokens/2 - recordFraming, e.room.bytes / 16}
	for n, i := range order {
		texts[i] = e.headOf(texts[i], cost{room.tokens / (len(order) - n), room.bytes / (len(order) - n)})
		room = room.minus(cost{e.counter.Count(texts[i]), len(texts[i])})
	}
	if text := strings.Join(texts, ""); text != "" {
		at := max(e.lastIndex(User), 0)
		e.Messages = slices.Insert(e.Messages, at, e.annex(at, Passages, wrap(passagesTag, passagesIntro, text)))
	}
}

// headOf returns as much of a text as fits, ending in a line break and marked if it is cut.
func (e *Editor) headOf(text string, room cost) string {
	const markerTokens = 10
	switch head := e.counter.Head(text[:runeStart(text, room.bytes)], room.tokens-markerTokens); head {
	case "":
		return ""
	case text:
		return text + "\n"
	default:
		return head + cutMarker
	}
}

// shortenPassages gives the passages what the rest of the window leaves.
func (e *Editor) shortenPassages() {
	i := e.lastIndex(Passages)
	if i < 0 {
		return
	}
	m := &e.Messages[i]
	_, text, _ := strings.Cut(strings.TrimSuffix(m.Text(), "\n</"+passagesTag+">"), passagesIntro+"\n")
	left := e.available().minus(e.used).plus(m.cost()).tokens - recordFraming
	text = e.headOf(text, cost{max(left, e.room.tokens/8-recordFraming), math.MaxInt})
	if text != "" {
		e.rewrite(m, chat{Content: events.Text(wrap(passagesTag, passagesIntro, text))})
		return
	}
	e.used = e.used.minus(m.cost())
	e.Messages = slices.Delete(e.Messages, i, i+1)
}

// annex makes a message of Turnfold's own that belongs with the one at i, if there is one.
func (e *Editor) annex(i int, kind Kind, text string) Message {
	m := textMessage(kind, text, e.counter)
	if i >= 0 && i < len(e.Messages) {
		with := &e.Messages[i]
		m.Topic, m.Source = with.Topic, Source{ID: with.ID, TurnID: with.TurnID, Time: with.Time}
	}
	return m
}
