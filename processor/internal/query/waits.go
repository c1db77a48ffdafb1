package query

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// wait is what a session may be waiting for.
type wait struct {
	state    events.State
	approval bool
}

func (w wait) isIn(queue Queue) bool {
	if queue == QueueHuman {
		return w.state == events.StateHuman
	}
	return w.state == events.StateWaiting || w.approval
}

func (w wait) isOver() bool { return !w.isIn(QueueHuman) && !w.isIn(QueueWaiting) }

// candidate is a session that the events put in a queue. Only its state can say whether it is still there.
type candidate struct {
	sessionKey
	wait
	since time.Time
	// seq is that of the latest event about it, in the output stream.
	seq uint64
}

// waits indexes the sessions that may wait for a person or an approval. It is built from the
// output stream when it is first asked, and after that reads only the new events of four types.
type waits struct {
	mu       sync.Mutex
	sessions map[sessionKey]*candidate
	// next is the sequence to read from. It stays one refresh behind end, since a replica may lag.
	next, end uint64
}

// candidates returns, in no order, the sessions that may be in a queue.
func (w *waits) candidates(ctx context.Context, s *Service, queue Queue) (found []candidate, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.refresh(ctx, s); err != nil {
		return nil, err
	}
	for _, c := range w.sessions {
		if c.isIn(queue) || c.state == "" {
			found = append(found, *c)
		}
	}
	return found, nil
}

func (w *waits) refresh(ctx context.Context, s *Service) error {
	env := s.Env
	end, err := env.Streams.Events.End(ctx)
	if err != nil {
		return err
	}
	if w.sessions == nil {
		w.sessions = map[sessionKey]*candidate{}
	}
	namespace, agents := env.Settings.Namespace, events.PartyAgent.Route()
	// Handoffs come last, since the latest of them says what state a session is in.
	for _, filter := range []string{
		namespace.OutFilter(events.Message, agents, ""), namespace.OutFilter(events.ApprovalRequested, "", ""), namespace.OutFilter(events.Handoff, agents, ""),
	} {
		err := env.Streams.Events.Scan(ctx, filter, w.next, 0, func(m store.Message) error {
			if e, err := events.DecodeEvent(m.Data); err == nil {
				w.note(e, m.Seq)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := w.noteForgets(ctx, s); err != nil {
		return err
	}
	w.next, w.end = w.end+1, end
	return nil
}

// noteForgets asks for the sessions of each user who has had something forgotten, since that may have deleted their other events.
func (w *waits) noteForgets(ctx context.Context, s *Service) error {
	asked := map[string]bool{}
	return s.Env.Streams.Events.Scan(ctx, s.Env.Settings.Namespace.OutFilter(events.Forgotten, "", ""), w.next, 0, func(m store.Message) error {
		e, err := events.DecodeEvent(m.Data)
		if err != nil || asked[e.UserID] {
			return nil
		}
		asked[e.UserID] = true
		view, err := s.View(ctx, Operator, e.UserID, "")
		for _, session := range view.Sessions {
			key, found := sessionKey{e.UserID, session.SessionID}, wait{session.State, len(session.Approvals) > 0}
			if !found.isOver() && w.sessions[key] == nil {
				w.sessions[key] = &candidate{key, found, session.LastActive, m.Seq}
			}
		}
		if errors.Is(err, ErrQuarantined) {
			return nil
		}
		return err
	})
}

func (w *waits) note(e *events.Event, seq uint64) {
	key := sessionKey{e.UserID, e.SessionID}
	c := w.sessions[key]
	if c == nil {
		// A message shows a person's session whose handoff has left the stream. Its state is not known.
		c = &candidate{sessionKey: key, since: e.Time}
		w.sessions[key] = c
	}
	c.seq = max(c.seq, seq)
	switch {
	case e.Type == events.ApprovalRequested && !c.approval:
		if c.state != events.StateWaiting {
			c.since = e.Time
		}
		c.approval = true
	case e.Type == events.Handoff:
		if !c.approval || c.state == "" && e.State != events.StateBot && e.Time.Before(c.since) {
			c.since = e.Time
		}
		c.state = e.State
		if c.isOver() {
			delete(w.sessions, key)
		}
	}
}

// correct takes what a session's state said, unless an event has come since the candidate was handed out.
func (w *waits) correct(asked candidate, found wait) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch c := w.sessions[asked.sessionKey]; {
	case c == nil || c.seq != asked.seq:
	case found.isOver():
		delete(w.sessions, asked.sessionKey)
	default:
		c.wait = found
	}
}
