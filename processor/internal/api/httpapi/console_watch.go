package httpapi

import (
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
)

const (
	// watchBacklog is how many events may wait for a watcher. More are dropped, since it reads the state again anyway.
	watchBacklog = 256
	// inboxDelay holds a notice about the inbox back, since a subscriber hears an event before the
	// stream that the inbox is read from has it. It also merges notices, to two a second at most.
	inboxDelay = 250 * time.Millisecond
)

func init() {
	register(route{pattern: "GET /api/watch", handle: (*Server).watch, doc: operation{
		id: "watch", summary: "Hear when to read again", description: "Server-sent events for agents and operators, with no real values. " +
			"inbox says that the queues may have changed. With a user, each of that user's events comes with only its type, sessionId and causeId, " +
			"and delta gives redacted text. Nothing is resumed: read again after ready, which comes first.",
		params: []parameter{userParameter}, streams: true,
	}})
}

// change is an event without its text.
type change struct {
	Type      events.Type `json:"type"`
	SessionID string      `json:"sessionId,omitzero"`
	CauseID   string      `json:"causeId"`
	// Code and Message are a rejection's, if the watcher may hear it.
	Code    events.Code `json:"code,omitzero"`
	Message string      `json:"message,omitzero"`
}

// watch uses plain subscriptions, so the instance is sent none of the other users' windows and replies.
func (s *Server) watch(r *request) error {
	if !r.isStaff() {
		return forbidden("this route takes the scope %s or %s; others listen to /api/events", identity.Agent.Scope(), identity.Ops.Scope())
	}
	user, err := r.anyUser()
	if err != nil {
		return err
	}
	release, err := s.holdOpen(r, "")
	if err != nil {
		return err
	}
	defer release()

	namespace := r.settings.Namespace
	inbox, changes := make(chan *nats.Msg, 1), make(chan *nats.Msg, watchBacklog)
	subjects := map[string]chan *nats.Msg{
		namespace.OutFilter(events.Handoff, events.RouteAgent, ""): inbox,
		namespace.OutFilter(events.Message, events.RouteAgent, ""): inbox,
		namespace.OutFilter(events.ApprovalRequested, "", ""):      inbox,
	}
	if user != "" {
		subjects[namespace.OutFilter("", "", user)], subjects[namespace.Live(events.RouteAgent, user)] = changes, changes
	}
	for subject, to := range subjects {
		subscription, err := s.Console.Conn.Subscribe(subject, func(m *nats.Msg) {
			select {
			case to <- m:
			default:
			}
		})
		if err != nil {
			return err
		}
		defer func() { _ = subscription.Unsubscribe() }() // it fails only if the connection is gone
	}
	if err := s.Console.Conn.Flush(); err != nil {
		return err
	}
	out := r.openStream()
	if err := s.relayChanges(r, out, inbox, changes); err != nil {
		out.sendJSON("error", errorBody{*s.explain(r, err)})
		_ = out.flush() // the stream ends either way
	}
	return nil
}

// relayChanges returns nil once the reader has gone.
func (s *Server) relayChanges(r *request, out *eventStream, inbox, changes <-chan *nats.Msg) error {
	ticker := time.NewTicker(inboxDelay)
	defer ticker.Stop()
	reconnects := s.Console.Conn.Stats().Reconnects
	out.sendJSON("ready", tree{"type": "ready"})
	for due := false; out.flush() == nil; {
		select {
		case <-r.ctx.Done():
			return r.ctx.Err()
		case m := <-changes:
			r.writeChange(out, m)
		case <-ticker.C:
			if !s.Console.Conn.IsConnected() || s.Console.Conn.Stats().Reconnects != reconnects {
				return unavailable("the instance lost its connection to the broker, and may have missed events; connect and read again")
			}
			if due {
				out.sendJSON("inbox", tree{"type": "inbox"})
			}
			due = !due && len(inbox) > 0
			if due {
				<-inbox
			}
		}
		if err := s.stillTrusted(r); err != nil {
			return err
		}
	}
	return nil
}

func (r *request) writeChange(out *eventStream, m *nats.Msg) {
	e, err := events.DecodeEvent(m.Data)
	if err != nil {
		return
	}
	tokens := strings.Split(m.Subject, ".")
	heard := identity.Hears(r.principal, e.Type, tokens[len(tokens)-2], e.UserID)
	switch {
	case e.Type == events.Delta:
		out.sendJSON("delta", e)
	case e.Type != events.Rejected || heard:
		out.sendJSON(string(e.Type), change{e.Type, e.SessionID, e.CauseID, e.Code, e.Message})
	}
}
