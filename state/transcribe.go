package state

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/window"
	"github.com/turnfold/turnfold/state/transcript"
)

// Transcript returns the user's transcript, for reading. Its stored pieces are not in memory unless they were attached.
func (u *User) Transcript() *transcript.Log { return &u.transcript }

// transcribe adds an item for the turn that the session serves.
func (a *applier) transcribe(s *session, item transcript.Item) { a.transcribeFor(s, s.Turn.ID, item) }

func (a *applier) transcribeFor(s *session, turnID string, item transcript.Item) {
	item.ID, item.TurnID, item.Time = a.cause, turnID, a.now
	a.u.transcript.Append(s.ID, item)
}

func userItem(c *events.Command, channel string) transcript.Item {
	return transcript.Item{Kind: transcript.User, Content: c.Content, Name: c.Name, Channel: channel}
}

func assistantItem(c *events.Command) transcript.Item {
	return transcript.Item{
		Kind: transcript.Assistant, ReplyTo: c.ReplyTo, Content: c.Content, Name: c.Name, Channel: c.Channel,
		Human: c.Human, Model: c.Model, FinishReason: c.FinishReason, Usage: c.Usage,
	}
}

// callItem describes one of the command's calls. The first also has the usage of a message without text.
func (a *applier) callItem(i int) transcript.Item {
	c, v := &a.e.Command, &a.e.Verdicts[i]
	function := c.ToolCalls[i].Function
	item := transcript.Item{
		Kind: transcript.Call, ReplyTo: c.ReplyTo, CallID: a.callID(i), Name: cmp.Or(v.Tool, function.Name),
		Arguments: function.Arguments, Reason: v.Denial, Approver: v.Approver,
	}
	if i == 0 && c.Content.IsBlank() {
		item.Model, item.Usage = c.Model, c.Usage
	}
	return item
}

// TranscriptOf returns the items of an entry's turn without folding it, for sessions from
// before there was a transcript. Only a user's item has a TurnID.
func (r *Rules) TranscriptOf(e *Entry) (items []transcript.Item) {
	c := &e.Command
	if e.Rejection != nil || c.Type != events.CommandTurn {
		return nil
	}
	switch c.Role {
	case events.RoleUser:
		items = append(items, userItem(c, cmp.Or(c.Channel, r.defaultChannel)))
		items[0].TurnID = c.ID
	case events.RoleTool:
		items = append(items, transcript.Item{Kind: transcript.Result, CallID: c.ToolCallID, Content: c.Content})
	default:
		if !c.Content.IsBlank() {
			items = append(items, assistantItem(c))
		}
		a := applier{work: &work{Rules: r, u: NewUser(e.UserID, 0), e: e}, now: e.At}
		for i := range c.ToolCalls {
			if c.ToolCalls[i].Function.Name != window.Reader {
				items = append(items, a.callItem(i))
			}
		}
	}
	for i := range items {
		items[i].ID, items[i].Time = c.ID, e.At
	}
	return items
}

// MissingFor names the stored pieces that must be attached before a command is folded, or
// its entry replayed. An ordinary turn needs none.
func (u *User) MissingFor(c *events.Command) []string {
	switch s := u.session(c.SessionID); {
	case c.Type == events.CommandForget:
		return u.Missing()
	case c.Replaces != "", c.Type == events.CommandRegenerate, c.Type == events.CommandImport,
		c.Type == events.CommandCancel && c.TurnID != "" && (s == nil || s.Turn.ID != c.TurnID):
		return u.transcript.Missing(c.SessionID)
	}
	return nil
}

// Missing names all the stored pieces that are neither in memory nor among [User.Pieces].
func (u *User) Missing() []string { return u.transcript.Missing("") }

// Attach takes a piece that [User.Missing] names, until the next Save.
func (u *User) Attach(name string, piece []byte) error {
	return transcriptError(u.transcript.Attach(name, piece))
}

func transcriptError(err error) error {
	if errors.Is(err, transcript.ErrLaterFormat) {
		return fmt.Errorf("%w: %w", ErrLaterFormat, err)
	}
	return err
}
