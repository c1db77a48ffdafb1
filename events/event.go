package events

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Type says what happened.
type Type string

// The event types.
const (
	Window           Type = "window"
	Reset            Type = "reset"
	Reply            Type = "reply"
	Failed           Type = "failed"
	ToolAuthorized   Type = "tool-authorized"
	ToolDenied       Type = "tool-denied"
	Closed           Type = "closed"
	SummaryRequested Type = "summary-requested"
	Recalled         Type = "recalled"
	Erased           Type = "erased"
	Rejected         Type = "rejected"

	Handoff           Type = "handoff"
	Message           Type = "message"
	ApprovalRequested Type = "approval-requested"
	Forgotten         Type = "forgotten"
	Imported          Type = "imported"
	Delta             Type = "delta"
)

// The reasons of reset and closed events.
const (
	ReasonRequested   = "requested"
	ReasonTopicSwitch = "topic-switch"
	ReasonIdle        = "idle"
	ReasonMaxTurns    = "max-turns"
	ReasonMaxSessions = "max-sessions"
)

// The reasons that Turnfold itself gives a failed event. A worker gives its own.
const (
	ReasonCancelled    = "cancelled"
	ReasonTooManySteps = "too-many-steps"
	ReasonUnanswered   = "unanswered"
	ReasonOverBudget   = "over-budget"
)

// The values of [Event.Approver].
const (
	ApproverAgent = "agent"
	ApproverUser  = "user"
)

// The values of [Topic.Change].
const (
	TopicNone     = "none"
	TopicSwitched = "switched"
	TopicResumed  = "resumed"
)

// Event is one thing that happened to one user. Type decides which of the
// fields after Metadata count.
type Event struct {
	Type Type `json:"type"`
	// ID is unique and the same on every delivery and replay.
	ID     string    `json:"id"`
	UserID string    `json:"userId"`
	Time   time.Time `json:"time"`
	// CauseID is the id of the command that led here. An answer names it in replyTo.
	CauseID string `json:"causeId"`
	// Seq counts up by one per user. A rejected event and a delta have none.
	Seq       uint64 `json:"seq,omitzero"`
	SessionID string `json:"sessionId,omitzero"`
	// TurnID, Channel and Metadata echo the user turn that the event serves.
	TurnID   string         `json:"turnId,omitzero"`
	Channel  string         `json:"channel,omitzero"`
	Metadata jsontext.Value `json:"metadata,omitzero"`
	// EarlierTurnIDs are the last user turns before TurnID that had no window of their own, as
	// in a burst, and that this reply, failure, handoff or request for approval also serves.
	EarlierTurnIDs []string `json:"earlierTurnIds,omitzero"`

	// Request is a Chat Completions body, in a window or a summary request.
	Request jsontext.Value `json:"request,omitzero"`
	Persona string         `json:"persona,omitzero"`
	Tokens  Tokens         `json:"tokens,omitzero"`
	Topic   Topic          `json:"topic,omitzero"`
	// StablePrefix is the number of leading messages that are the same as in
	// the session's previous window, which a provider's cache can serve.
	StablePrefix int `json:"stablePrefix,omitzero"`
	// Memories, best first, belong to a window or a recalled event.
	Memories []Memory `json:"memories,omitzero"`

	Mode Mode `json:"mode,omitzero"`
	// Reason belongs to reset, failed, tool-denied, closed and handoff events.
	Reason string `json:"reason,omitzero"`
	// Content is the text of a reply or a message, with real values in place of placeholders.
	Content string `json:"content,omitzero"`
	// Interim marks a reply that came with tool calls, so that another will follow.
	Interim bool `json:"interim,omitzero"`
	// Human marks a reply that a person wrote, whom Name names.
	Human bool `json:"human,omitzero"`
	// Model, FinishReason and Usage are on a reply if its worker gave them.
	Model        string `json:"model,omitzero"`
	FinishReason string `json:"finishReason,omitzero"`
	Usage        Usage  `json:"usage,omitzero"`
	// State says who answers after a handoff.
	State State `json:"state,omitzero"`
	// Summary is the text that a closed session leaves, or that tells an agent what has happened.
	Summary string `json:"summary,omitzero"`

	CallID string `json:"callId,omitzero"`
	Name   string `json:"name,omitzero"`
	// Arguments is a JSON object.
	Arguments jsontext.Value `json:"arguments,omitzero"`
	// Role is the user's role, not the speaker of a message.
	Role      string `json:"role,omitzero"`
	DataScope string `json:"dataScope,omitzero"`
	// Approver says who decides on a call: agent or user.
	Approver string `json:"approver,omitzero"`

	// Attempt, Index and Text belong to a delta. A higher Attempt replaces the turn's
	// unfinished text, and Index counts the deltas of one attempt from 0.
	Attempt int    `json:"attempt,omitzero"`
	Index   int    `json:"index,omitzero"`
	Text    string `json:"text,omitzero"`

	// Counts says what became of the messages of an import.
	Counts ImportCounts `json:"counts,omitzero"`

	Code    Code   `json:"code,omitzero"`
	Message string `json:"message,omitzero"`
	// Line is where a rejected command stands in the file given to "turnfold run".
	Line int `json:"line,omitzero"`
}

// ImportCounts counts the messages of an import by what became of them.
type ImportCounts struct {
	Stored int `json:"stored" cbor:"1,keyasint,omitempty"`
	// Repeated were stored by an earlier import.
	Repeated int `json:"repeated" cbor:"2,keyasint,omitempty"`
	// Expired are already past retention.
	Expired int `json:"expired" cbor:"3,keyasint,omitempty"`
	// Live were left out because their session is open.
	Live int `json:"live" cbor:"4,keyasint,omitempty"`
}

// Tokens is the size of a window. Total is the sum of the sections, each of
// which includes the framing of its messages.
type Tokens struct {
	Total       int `json:"total"`
	Budget      int `json:"budget"`
	System      int `json:"system"`
	Tools       int `json:"tools"`
	Task        int `json:"task"`
	Summary     int `json:"summary"`
	Memories    int `json:"memories"`
	History     int `json:"history"`
	ToolResults int `json:"toolResults"`
}

// Topic is the subject that a window's user turn was judged to be about.
type Topic struct {
	ID     int     `json:"id"`
	Change string  `json:"change"`
	Score  float64 `json:"score"`
}

// Memory is something that was said earlier and found again.
type Memory struct {
	ID    string    `json:"id"`
	Text  string    `json:"text"`
	Score float64   `json:"score"`
	Time  time.Time `json:"time"`
	// SourceIDs are the ids of the turns that it came from.
	SourceIDs []string `json:"sourceIds"`
}

// DecodeEvent decodes an event's body. Unknown fields and types are no error,
// so that a client outlives an upgrade of the processor.
func DecodeEvent(body []byte) (*Event, error) {
	var e Event
	// The processor writes no duplicate names, and looking for them in a long request is slow.
	if err := json.Unmarshal(body, &e, jsontext.AllowDuplicateNames(true)); err != nil {
		return nil, fmt.Errorf("decode event: %w", err)
	}
	return &e, nil
}

// Rejection returns what a rejected event says, and nil for any other event.
func (e *Event) Rejection() *Rejection {
	if e.Type != Rejected {
		return nil
	}
	return &Rejection{Code: e.Code, Message: e.Message}
}
