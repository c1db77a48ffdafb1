package window

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/events"
)

// Reader names the built-in tool that reads an offloaded result. A window
// offers it only while it holds a preview.
const Reader = "read_tool_result"

const readerDefinition = `{"type":"function","function":{"name":"` + Reader + `","description":"Read more of a tool result that was cut, from a byte offset or from where some text occurs.",` +
	`"parameters":{"type":"object","properties":{"id":{"type":"string"},"offset":{"type":"integer"},"find":{"type":"string"}},"required":["id"]}}}`

const (
	// Below minReaderRoom tokens of room, the reader's definition would crowd out the conversation.
	minReaderRoom = 256
	// A result that takes more than maxResultBytes, or half of the room, is offloaded as it comes.
	maxResultBytes = 128 << 10
	// oldPreviewTokens is what stays of a result that the model has already acted on.
	oldPreviewTokens = 32
	// cutNoteTokens allows for the note under a preview, and for the framing.
	cutNoteTokens = 72
)

// Body is the whole text of an offloaded result.
type Body struct {
	_        struct{} `cbor:",toarray"`
	ID, Text string
}

// SetResult answers a call, or replaces its stand-in. If the call has left the
// window, the result is told in a note, since the tool did run.
func (e *Editor) SetResult(id, tool string, content events.Content) {
	if content = withoutMedia(content); content.IsBlank() {
		content = events.Text("(no output)")
	}
	for i := len(e.Messages) - 1; i >= 0; i-- {
		if m := &e.Messages[i]; m.Kind == Result && m.ID == id {
			m.Flags, m.Rare = 0, nil
			e.fill(m, content)
			return
		}
	}
	for m := range e.all {
		if m.Kind == Result && m.ID == id {
			m.Rare = nil
			e.fill(m, content)
		}
	}
	note := Message{Kind: LateResult, Source: Source{ID: id}}
	e.fill(&note, events.Text(quoted("A late result of an earlier call to "+safeName(tool)+", for reference only.", "result", content.String())))
	e.insert(e.currentStart(), note)
}

func (e *Editor) fill(m *Message, content events.Content) {
	const mostBytesPerToken = 16 // spares counting a result that is plainly too long
	limit := max(e.room.tokens/2, cutNoteTokens)
	if size := content.Size(); size <= maxResultBytes && size/mostBytesPerToken <= limit {
		if m.encode(m.resultChat(content), e.counter); int(m.Tokens) <= limit {
			return
		}
	}
	e.preview(m, content.String(), limit/2)
}

func (m *Message) resultChat(content events.Content) chat {
	if m.Kind == LateResult {
		return chat{Content: content}
	}
	return chat{Content: content, ToolCallID: m.ID}
}

// preview leaves the first n tokens of a result's text, and offloads the whole.
func (e *Editor) preview(m *Message, text string, n int) {
	if m.offloaded() {
		text = text[:m.Rare.Shown]
		m.Rare = &rare{Whole: m.Rare.Whole}
	} else {
		m.Rare = &rare{Whole: len(text)}
		e.Offloaded = append(e.Offloaded, Body{ID: m.ID, Text: text})
	}
	shown := e.counter.Head(text[:runeStart(text, maxResultBytes/4)], n)
	m.Rare.Shown = len(shown)
	note := "[cut]"
	if n >= 0 && e.room.tokens >= minReaderRoom {
		note = cutNote(m.ID, len(shown), m.Rare.Whole)
	}
	m.encode(m.resultChat(events.Text(shown+note)), e.counter)
}

func cutNote(id string, offset, whole int) string {
	return fmt.Sprintf("\n[cut at offset %d of %d; %s id %s has the rest]", offset, whole, Reader, id)
}

// runeStart returns the last place at or before i where s may be cut.
func runeStart(s string, i int) int {
	i = min(max(i, 0), len(s))
	for i > 0 && i < len(s) && !utf8.RuneStart(s[i]) {
		i--
	}
	return i
}

// shrink cuts a result to about n tokens in all, unless that saves nothing.
func (e *Editor) shrink(m *Message, n int) {
	if int(m.Tokens) <= n {
		return
	}
	before, offloaded := *m, len(e.Offloaded)
	if e.preview(m, m.Text(), n-cutNoteTokens); m.Tokens >= before.Tokens {
		*m, e.Offloaded = before, e.Offloaded[:offloaded]
	}
	e.used = e.used.minus(before.cost()).plus(m.cost())
}

// shareAmongNewResults cuts the results that the model has yet to see to n tokens
// and half of the bytes together, the largest first.
func (e *Editor) shareAmongNewResults(n int) {
	results := e.Messages[e.newResultsStart():]
	if size := costOf(results); size.bytes > e.room.bytes/2 {
		n = min(n, size.tokens*(e.room.bytes/2)/size.bytes)
	}
	order := make([]*Message, len(results))
	for i := range results {
		order[i] = &results[i]
	}
	slices.SortStableFunc(order, func(a, b *Message) int { return int(a.Tokens - b.Tokens) })
	for i, m := range order {
		e.shrink(m, max(n, 0)/(len(order)-i))
		n -= int(m.Tokens)
	}
}

func (h *History) newResultsStart() int {
	i := len(h.Messages)
	for i > 0 && h.Messages[i-1].Kind == Result {
		i--
	}
	return i
}

func (e *Editor) offersReader() bool {
	if e.room.tokens < minReaderRoom {
		return false
	}
	for i := range e.Messages {
		if e.Messages[i].offloaded() {
			return true
		}
	}
	return false
}

// Read answers a call to [Reader] with a page of at most about maxBytes. Find
// returns the body that was offloaded under an id.
func (e *Editor) Read(arguments string, maxBytes int, find func(id string) (string, bool)) string {
	const lead = 200 // bytes shown before what was looked for
	var want struct {
		ID     string `json:"id"`
		Offset int    `json:"offset"`
		Find   string `json:"find"`
	}
	if json.Unmarshal([]byte(arguments), &want) != nil {
		return `Error: the arguments must be an object such as {"id":"call_1","offset":0}.`
	}
	body, ok := find(want.ID)
	if !ok {
		return "Error: no result is stored under that id. Call the original tool again."
	}
	start := runeStart(body, want.Offset)
	if want.Find != "" {
		at := strings.Index(body[start:], want.Find)
		if at < 0 {
			return "That text does not occur in the result from that offset on."
		}
		start = runeStart(body, start+max(at-min(lead, maxBytes/2, e.room.tokens/8), 0))
	}
	page := e.counter.Head(body[start:runeStart(body, start+maxBytes)], max(e.room.tokens/3-cutNoteTokens, 1))
	if end := start + len(page); end < len(body) {
		return page + cutNote(want.ID, end, len(body))
	}
	return page + "\n[end of the result]"
}
