package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// A token here is the name of who it stands for. The issuer of remoteToken, a channel's, is sometimes unreachable.
const workerToken, toolToken, agentToken, opsToken, remoteToken = "worker", "tool", "agent", "ops", "remote"

var services = map[string]identity.Kind{
	workerToken: identity.Worker, toolToken: identity.Tool, agentToken: identity.Agent, opsToken: identity.Ops, remoteToken: identity.Channel,
}

// Verify implements partition.Verifier.
func (w *world) Verify(token string, _ time.Time) (*identity.Principal, error) {
	if token == remoteToken && w.issuerDown {
		return nil, issuers.ErrKeysUnavailable
	}
	if kind, ok := services[token]; ok {
		return &identity.Principal{Kinds: identity.KindsOf(kind)}, nil
	}
	return &identity.Principal{Kinds: identity.KindsOf(identity.User), UserID: token}, nil
}

// person is a user with everyone who serves them, and the record of what the broker acknowledged.
type person struct {
	id         string
	sent       []events.Command
	repeatable []store.Message
	// heard are the user's events so far.
	heard []*events.Event
}

func (p *person) email() string { return p.id + "@example.com" }

func (p *person) says(id string) string { return fmt.Sprintf("word%sof%s.", id, p.id) }

// recent returns one of the latest events of a type, most often the last, or an empty one.
func (p *person) recent(w *world, t events.Type) *events.Event {
	for _, e := range slices.Backward(p.heard) {
		if e.Type == t && w.rng.IntN(8) > 0 {
			return e
		}
	}
	return &events.Event{CauseID: "none", TurnID: "none", CallID: "none"}
}

func (p *person) act(w *world) {
	c := events.Command{Type: events.CommandTurn, ID: fmt.Sprint("c", len(p.sent))}
	switch roll := w.rng.IntN(100); {
	case roll < 32:
		p.speak(w, c)
	case roll < 60:
		p.answer(w, c)
	case roll < 68:
		c.Role, c.ToolCallID, c.Content = events.RoleTool, p.recent(w, events.ToolAuthorized).CallID, events.Text("done")
		p.send(w, toolToken, c)
	case roll < 76:
		c.Type, c.CallID, c.Approved = events.CommandApprove, p.recent(w, events.ApprovalRequested).CallID, new(w.rng.IntN(3) > 0)
		p.send(w, pick(w, agentToken, agentToken, agentToken, workerToken, p.id), c)
	case roll < 94:
		p.steer(w, c)
	case len(p.repeatable) > 0:
		_, _ = w.store(w.inbox, store.Guard{}, pick(w, p.repeatable...))
	}
}

func (p *person) speak(w *world, c events.Command) {
	c.Role, c.Content = events.RoleUser, events.Text(p.says(c.ID))
	token := pick(w, p.id, p.id, p.id, remoteToken)
	switch w.rng.IntN(12) {
	case 0, 1, 2:
		c.Content.Text += " Write to " + p.email()
	case 3, 4:
		c.Channel = "bursts"
	case 5:
		c.Replaces = p.recent(w, events.Window).TurnID
	case 6:
		token, c.Context = remoteToken, events.Passages{{Title: "Returns", Text: "Within 30 days."}}
	}
	p.send(w, token, c)
}

func (p *person) answer(w *world, c events.Command) {
	window := p.recent(w, events.Window)
	c.Role, c.ReplyTo, c.Content = events.RoleAssistant, window.CauseID, events.Text("Noted.")
	if placeholder := placeholderIn(window, p.says(window.TurnID)); placeholder != "" {
		c.Content.Text = "Writing to " + placeholder
	}
	switch tool := pick(w, "", "", "", "", "", "find", "find", "refund", "refund", "refund", "handoff_to_human", "fail", "unprompted"); tool {
	case "":
	case "fail":
		c.Type = events.CommandFail
	case "unprompted":
		c.ReplyTo, c.Content, c.Channel = "", events.Text("Unprompted."), "default"
	default:
		c.ToolCalls = events.ToolCalls{{ID: "call-" + c.ID}}
		c.ToolCalls[0].Function.Name, c.ToolCalls[0].Function.Arguments = tool, fmt.Sprintf(`{"reason":"order %d"}`, w.rng.IntN(3))
	}
	p.send(w, workerToken, c)
}

// steer sends one of the commands that interrupt a conversation.
func (p *person) steer(w *world, c events.Command) {
	token := p.id
	switch w.rng.IntN(15) {
	case 0:
		c.Type = events.CommandErase
	case 1:
		c.Type = "nonsense"
	case 2:
		c.Type, c.TurnID = events.CommandCancel, pick(w, "", p.recent(w, events.Window).TurnID)
	case 3, 4:
		c.Type = events.CommandRegenerate
	case 5, 6:
		c.Type, c.TurnID = events.CommandForget, p.recent(w, events.Window).TurnID
	case 7:
		c.Type, c.SessionID, c.All = events.CommandForget, events.DefaultSession, true
	case 8:
		c.Type, c.Mode = events.CommandReset, pick(w, events.ModeHard, events.ModeSoft)
	case 9:
		c.Type = events.CommandClose
	case 10:
		token, c.Role, c.Human, c.Name, c.Content = agentToken, events.RoleAssistant, true, "Sari", events.Text("A person here.")
	case 11:
		token, c.Type, c.To = pick(w, agentToken, opsToken), events.CommandHandoff, events.StateHuman
	default:
		token, c.Type, c.To = agentToken, events.CommandHandoff, events.StateBot
	}
	p.send(w, token, c)
}

func (p *person) send(w *world, token string, c events.Command) {
	m := store.Message{Subject: w.subjects.Inbox + p.id, Data: must(c.Encode()), Header: nats.Header{events.AuthorizationHeader: {events.BearerPrefix + token}}}
	_, _ = w.store(w.inbox, store.Guard{}, m)
	if token != agentToken && c.Type == events.CommandApprove { // it must count for nothing
		c.Approved = new(false)
	}
	p.sent = append(p.sent, c)
	if c.Role == events.RoleUser || c.Type == events.CommandErase || c.Type == events.CommandApprove {
		p.repeatable = append(p.repeatable, m)
	}
}
