package httpapi

import (
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/api/feed"
)

// maxAnswers bounds what a listener to all users remembers of answers that never ended.
const maxAnswers = 100_000

// answers remembers how much of each session's unfinished answer a listener has been sent,
// so that its deltas can be made to add up to the reply. It holds no text.
type answers map[sessionKey]*sentText

type sessionKey struct{ userID, sessionID string }

type sentText struct {
	causeID       string
	attempt, next int
	length        int
	digest        xxhash.Digest
}

// track notes an event. For a reply it returns the delta that is still missing, if any is.
func (a answers) track(heard feed.Event) *events.Event {
	relevant := heard.Type == events.Delta || heard.Type == events.Reply || heard.Type == events.Failed
	if !relevant || strings.HasPrefix(heard.Route, "_") {
		return nil
	}
	e, err := events.DecodeEvent(heard.JSON)
	if err != nil {
		return nil
	}
	key := sessionKey{e.UserID, e.SessionID}
	sent := a[key]
	if e.Type != events.Delta {
		delete(a, key)
		return sent.rest(e)
	}
	if sent == nil || sent.causeID != e.CauseID || sent.attempt != e.Attempt {
		if len(a) == maxAnswers {
			clear(a)
		}
		sent = &sentText{causeID: e.CauseID, attempt: e.Attempt, digest: *xxhash.New()}
		a[key] = sent
	}
	sent.next, sent.length = e.Index+1, sent.length+len(e.Text)
	_, _ = sent.digest.WriteString(e.Text) // never fails
	return nil
}

// rest returns what a reply adds to the sent text. If that does not start the reply, as after
// a lost delta, the whole reply is a new attempt.
func (sent *sentText) rest(reply *events.Event) *events.Event {
	if reply.Type != events.Reply || reply.Human || reply.TurnID == "" {
		return nil
	}
	delta := *reply
	delta.Type, delta.ID, delta.Attempt, delta.Text = events.Delta, reply.ID+"-rest", 1, reply.Content
	switch {
	case sent == nil:
	case sent.length > len(reply.Content) || xxhash.Sum64String(reply.Content[:sent.length]) != sent.digest.Sum64():
		delta.CauseID, delta.Attempt = sent.causeID, sent.attempt+1
	default:
		delta.CauseID, delta.Attempt, delta.Index, delta.Text = sent.causeID, sent.attempt, sent.next, reply.Content[sent.length:]
	}
	if delta.Text == "" {
		return nil
	}
	return &delta
}
