package state

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/window"
)

const (
	maxEntryBytes = 899_000
	// decisionBytes allows for all that an entry holds beside its command and what a session inherits.
	decisionBytes = 64 << 10
	// maxReplyBytes bounds a reply's content or a call's arguments as JSON.
	maxReplyBytes = maxEventBytes - envelopeBytes - 5*events.MaxMetadataBytes
)

// The late arrivals.
var (
	errAnswered = events.Reject(events.CodeAlreadyAnswered,
		"that window already has an answer; drop this one")
	errSuperseded = events.Reject(events.CodeSuperseded,
		"replyTo names no window of this session that awaits an answer, as after a newer turn, a reset or a close; drop this one and answer the newest window")
	errErased = events.Reject(events.CodeSuperseded,
		"the user's data was erased or has expired; drop this and wait for a new user turn")
	errSummarySuperseded = events.Reject(events.CodeSuperseded,
		"replyTo names no open summary request of this session, as after a newer summary, a hard reset or an erasure; drop this one")
	errIDReused = events.Reject(events.CodeIDReused,
		"this id was used for a turn with other content or another session; give each turn a new id, and the same one only on a retry")
	errCallAnswered = events.Reject(events.CodeAlreadyAnswered,
		"that call already has a result; drop this one")
	errUnknownCall = events.Reject(events.CodeUnknownCall,
		"tool_call_id names no authorized call of an open session; send the callId and sessionId of the tool-authorized event, or drop the result if the session was reset or closed")
)

func checkAnswer(s *session, replyTo string) *events.Rejection {
	switch {
	case !s.isOpen() || replyTo == "":
		return errSuperseded
	case s.Windows.Awaiting == replyTo:
		return nil
	case slices.Contains(s.Windows.Answered, xxhash.Sum64String(replyTo)):
		return errAnswered
	default:
		return errSuperseded
	}
}

// checkTask rejects a task that could not stand uncut in a window.
func (d *decider) checkTask(s *session) *events.Rejection {
	c := &d.e.Command
	if c.Type != events.CommandTask {
		return nil
	}
	var next session
	frame := d.roomiest
	if s != nil {
		next.Instructions, next.Plan = s.Instructions, s.Plan
		if s.Turn.ID != "" {
			frame = d.frames[d.persona(s)]
		}
	}
	next.setTask(c)
	if size := quotedSize(next.Instructions) + quotedSize(next.Plan); size > window.MaxTaskBytes {
		return events.Reject(events.CodeTooLarge, "the instructions and the plan take %d bytes and the limit is %d; shorten them", size, window.MaxTaskBytes)
	}
	if count := frame.TaskTokens(next.Instructions, next.Plan); count > frame.Spare() {
		return events.Reject(events.CodeTooLarge, "the instructions and the plan take %d tokens and the budget has room for %d; shorten them or raise maxTokens", count, frame.Spare())
	}
	return nil
}

// checkSize rejects a redacted command whose entry or events would not fit in a message of the broker.
func (d *decider) checkSize(s *session) *events.Rejection {
	c := &d.e.Command
	size := c.Size() + 16*(len(c.Content.Parts)+len(c.Context)+4*len(c.Messages)) + len(d.e.Partial) +
		profileSize(c.Profile) + profileSize(d.u.profile()) + len(d.e.Vector)
	for i := range d.e.Removals {
		size += 2 * d.e.Removals[i].size()
	}
	for _, call := range c.ToolCalls {
		// The entry holds the arguments again as they were granted.
		size += len(call.Function.Name) + len(call.Function.Arguments) + 3*events.MaxIDBytes
	}
	if (c.Role == events.RoleAssistant || s.withPerson()) && size > maxReplyBytes/6 {
		size = max(size, quotedSize(c.Content.String()))
	}
	if s != nil && (d.e.Opens || c.Type == events.CommandImport) {
		size += len(s.Instructions) + len(s.Plan) + len(s.Turn.Metadata) + s.History.Summary.Size()
	}
	if limit := maxEntryBytes - decisionBytes; size > limit || len(c.Metadata) > 3*events.MaxMetadataBytes {
		return events.Reject(events.CodeTooLarge, "with placeholders and what its session holds, the command takes %d bytes and the limit is %d; shorten it", size, limit)
	}
	return nil
}

// quotedSize is at least the length of s as a JSON string.
func quotedSize(s string) int {
	size := len(s) + 2
	for i := range len(s) {
		switch b := s[i]; {
		case b == '"' || b == '\\' || b == '\n' || b == '\r' || b == '\t':
			size++
		case b < ' ':
			size += 5
		}
	}
	return size
}
