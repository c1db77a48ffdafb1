package query

import (
	"strconv"
	"strings"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/state/transcript"
)

// Item is one line of a session's history: a message, or something that happened between messages.
type Item struct {
	// A message's ID never changes: it is that of the command that brought it, which is the
	// causeId of its events. Any other item has its Cursor.
	ID string `json:"id"`
	// Cursor, as a request's After, continues past this item even if the item is gone by then.
	Cursor string `json:"cursor"`
	// Kind is user, assistant, call, result, approval, topic, handoff, failed, reset or closed.
	// [transcript.Kind] lists the fields of each.
	Kind string `json:"kind"`
	// Role is user, assistant for an answer or a call, tool for a result, and otherwise system.
	Role    events.Role    `json:"role"`
	Content events.Content `json:"content"`
	Name    string         `json:"name"`
	Time    time.Time      `json:"time"`
	// CommandID is the command that brought the item, and TurnID the user turn that it serves.
	CommandID string `json:"commandId,omitzero"`
	TurnID    string `json:"turnId,omitzero"`
	// ReplyTo is the causeId of the window that an answer or a call answered.
	ReplyTo      string       `json:"replyTo,omitzero"`
	Channel      string       `json:"channel,omitzero"`
	Human        bool         `json:"human,omitzero"`
	Model        string       `json:"model,omitzero"`
	FinishReason string       `json:"finishReason,omitzero"`
	Usage        events.Usage `json:"usage,omitzero"`
	CallID       string       `json:"callId,omitzero"`
	// Arguments is JSON text as the model wrote it, so it may be malformed.
	Arguments string       `json:"arguments,omitzero"`
	Approver  string       `json:"approver,omitzero"`
	Approved  bool         `json:"approved,omitzero"`
	State     events.State `json:"state,omitzero"`
	Reason    string       `json:"reason,omitzero"`
}

const cursorPrefix = "item_"

var roles = map[transcript.Kind]events.Role{
	transcript.User: events.RoleUser, transcript.Assistant: events.RoleAssistant,
	transcript.Call: events.RoleAssistant, transcript.Result: events.RoleTool,
}

// ItemOf converts a stored item. Its texts still hold placeholders.
func ItemOf(stored *transcript.Item) Item {
	item := Item{
		ID: stored.ID, Cursor: cursorPrefix + strconv.FormatUint(stored.Position, 10), Kind: stored.Kind.String(), Role: events.RoleSystem,
		Content: stored.Content, Name: stored.Name, Time: timeOf(stored.Time), CommandID: stored.ID, TurnID: stored.TurnID,
		ReplyTo: stored.ReplyTo, Channel: stored.Channel, Human: stored.Human, Model: stored.Model, FinishReason: stored.FinishReason,
		Usage: stored.Usage, CallID: stored.CallID, Arguments: stored.Arguments, Approver: stored.Approver, Approved: stored.Approved,
		State: stored.State, Reason: stored.Reason,
	}
	if role, speaks := roles[stored.Kind]; speaks {
		item.Role = role
	}
	if !stored.Kind.IsMessage() {
		item.ID = item.Cursor
	}
	return item
}

// EachText passes on each field that may hold placeholders, so that the caller can replace them.
func (item *Item) EachText(visit func(text *string, inJSON bool)) {
	visit(&item.Content.Text, false)
	for i := range item.Content.Parts {
		part := &item.Content.Parts[i]
		visit(&part.Text, false)
		if part.Image != nil {
			visit(&part.Image.URL, false)
		}
		if part.File != nil {
			visit(&part.File.Name, false)
		}
	}
	visit(&item.Arguments, true)
	visit(&item.Reason, false)
}

// hideInternals leaves what users and channels hear as events.
func (item *Item) hideInternals() {
	switch item.Kind {
	case transcript.Call.String():
		item.Reason = ""
		if item.Approver != events.ApproverUser {
			item.Arguments = ""
		}
	case transcript.Result.String():
		item.Content = events.Content{}
	case transcript.Approval.String(), transcript.Handoff.String():
		item.Approver, item.Reason = "", ""
	}
}

func (r *reading) isStaff() bool { return r.Kinds.Has(identity.Agent) || r.Kinds.Has(identity.Ops) }

func (r *reading) showItems(items []Item, reveal bool) {
	for i := range items {
		if !r.isStaff() {
			items[i].hideInternals()
		}
		items[i].EachText(func(text *string, inJSON bool) { r.show(text, reveal, inJSON) })
	}
}

func parseItemCursor(cursor string) (position uint64, ok bool) {
	number, ok := strings.CutPrefix(cursor, cursorPrefix)
	position, err := strconv.ParseUint(number, 10, 64)
	return position, ok && err == nil
}
