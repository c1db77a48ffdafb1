package window

import (
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/policies/summary"
)

// Reader names the built-in tool that reads an offloaded result. A window
// offers it only while it shows a part of one.
const Reader = summary.Reader

const readerDefinition = `{"type":"function","function":{"name":"` + Reader + `","description":"Read more of a tool result that was cut, from a byte offset or from where some text occurs.",` +
	`"parameters":{"type":"object","properties":{"id":{"type":"string"},"offset":{"type":"integer"},"find":{"type":"string"}},"required":["id"]}}}`

func (e *Editor) offersReader() bool {
	if e.room.tokens < minReaderRoom {
		return false
	}
	for i := range e.Messages {
		// Bedrock refuses calls in the history of a request that offers no tool.
		if m := &e.Messages[i]; m.offloaded() || m.Kind == Result && e.preamble.frame.plain.tokens == 0 {
			return true
		}
	}
	return e.recordMessage() != nil && e.Summary.shown.pointsToReader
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
