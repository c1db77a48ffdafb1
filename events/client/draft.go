package client

import (
	"strings"

	"github.com/turnfold/turnfold/events"
)

// Draft follows the unfinished answer of one session. Deltas can be lost, repeated by
// another attempt or missing altogether, and Draft makes of them and the reply a sequence
// that is safe to show. The zero value is ready, and is not safe for concurrent use.
type Draft struct {
	// window and attempt say whose deltas are being followed, and next is the index that must come.
	window        string
	attempt, next int
	text          strings.Builder
}

// Add takes each of the session's events in order, and returns the delta to show before
// that event, or nil. A delta with Index 0 replaces any unfinished text, and a later one
// adds to it. For a reply, Add returns what the deltas have not said, so that they
// always join to its Content.
func (d *Draft) Add(e *events.Event) *events.Event {
	switch e.Type {
	case events.Delta:
		if e.Index == 0 && (e.CauseID != d.window || e.Attempt > d.attempt) {
			*d = Draft{window: e.CauseID, attempt: e.Attempt}
		}
		if e.CauseID != d.window || e.Attempt != d.attempt || e.Index != d.next {
			return nil
		}
		d.next++
		d.text.WriteString(e.Text)
		return e
	case events.Reply:
		defer d.end()
		return d.rest(e)
	case events.Failed:
		d.end()
	}
	return nil
}

func (d *Draft) rest(reply *events.Event) *events.Event {
	rest, continues := strings.CutPrefix(reply.Content, d.text.String())
	delta := &events.Event{
		Type: events.Delta, ID: reply.ID, UserID: reply.UserID, Time: reply.Time, CauseID: reply.CauseID, SessionID: reply.SessionID,
		TurnID: reply.TurnID, Channel: reply.Channel, Metadata: reply.Metadata, Attempt: d.attempt + 1, Text: rest,
	}
	switch {
	case rest == "":
		return nil
	case continues && d.text.Len() > 0:
		delta.CauseID, delta.Attempt, delta.Index = d.window, d.attempt, d.next
	}
	return delta
}

// end makes late deltas of the same attempt fit nowhere.
func (d *Draft) end() {
	d.text.Reset()
	d.next = -1
}
