package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

// ErrForgotten means that a window is withheld, since it may hold what its user has had forgotten.
var ErrForgotten = errors.New("this window may hold text that has been forgotten since, so it is no longer shown")

// rebuilds limits how many windows a process rebuilds at once, since each reads a partition's journal.
var rebuilds = make(chan struct{}, 2)

// Window is what a model was given, and what came of it. It is redacted, as the model's copy was.
type Window struct {
	Event *events.Event `json:"event"`
	// Rebuilt says that the event has left the output stream, and was folded again from the journal.
	Rebuilt bool `json:"rebuilt"`
	// Exact is false for a rebuilt window that may differ from the published one.
	Exact bool `json:"exact"`
	// AskedAt is the time of the user's turn, and Answer is nil without one. Both need the turn to be in the history.
	AskedAt time.Time     `json:"askedAt,omitzero"`
	Answer  *WindowAnswer `json:"answer,omitzero"`
}

// WindowAnswer describes a model's answer, without its text.
type WindowAnswer struct {
	Time         time.Time    `json:"time"`
	Model        string       `json:"model,omitzero"`
	FinishReason string       `json:"finishReason,omitzero"`
	Usage        events.Usage `json:"usage,omitzero"`
}

// Window returns one of a user's windows, to an operator.
func (s *Service) Window(ctx context.Context, p *identity.Principal, userID string, sel replay.WindowSelection) (Window, error) {
	if !p.Kinds.Has(identity.Ops) {
		return Window{}, fmt.Errorf("%w: a window takes the scope %s", ErrForbidden, identity.Ops.Scope())
	}
	if _, err := s.Session(ctx, Operator, userID, sel.SessionID); err != nil {
		return Window{}, err
	}
	window, err := s.findWindow(ctx, userID, sel)
	if err != nil {
		return Window{}, err
	}
	// The owner is asked last, so that a forget command counts even if it came during the search.
	forgotten, err := getForgettings.ask(ctx, s, Operator, userID, struct{}{})
	if err != nil {
		return Window{}, err
	}
	if slices.ContainsFunc(forgotten, func(f state.Forgetting) bool { return f.Covers(window.Event) }) {
		return Window{}, ErrForgotten
	}
	turn, err := s.Turn(ctx, Operator, userID, TurnRequest{sel.SessionID, window.Event.TurnID})
	if err != nil && !errors.Is(err, ErrNotFound) {
		return Window{}, err
	}
	window.describe(turn.Items)
	return window, nil
}

var getForgettings = define("forgettings", func(r *reading, _ struct{}) (found []state.Forgetting, err error) {
	err = r.held(func(u *state.User, _ *state.Rules) { found = slices.Clone(u.Forgettings()) })
	return found, err
})

// findWindow tries the output stream first, where the search costs only as much as the user has events.
// It needs a cause there, or a window that was deleted would be mistaken for the one before it.
func (s *Service) findWindow(ctx context.Context, userID string, sel replay.WindowSelection) (Window, error) {
	window := Window{Exact: true}
	if sel.CauseID != "" {
		err := s.Env.Streams.Events.Scan(ctx, s.Env.Settings.Namespace.OutFilter(events.Window, "", userID), 1, 0, func(m store.Message) error {
			if e, err := events.DecodeEvent(m.Data); err == nil && sel.Takes(e) {
				window.Event = e
			}
			return nil
		})
		if err != nil || window.Event != nil {
			return window, err
		}
	}
	select {
	case rebuilds <- struct{}{}:
		defer func() { <-rebuilds }()
	case <-ctx.Done():
		return Window{}, ctx.Err()
	}
	switch found, err := s.Journal.Window(ctx, userID, sel); {
	case err != nil:
		return Window{}, err
	case found.Forgotten:
		return Window{}, ErrForgotten
	case found.Event == nil:
		return Window{}, fmt.Errorf("%w: the journal has no such window; the message may be imported, or older than retention.journalDays", ErrNotFound)
	default:
		return Window{Event: found.Event, Rebuilt: true, Exact: found.Exact}, nil
	}
}

// describe takes the items of the window's turn. An answer without replyTo belongs to the window before it.
func (w *Window) describe(items []Item) {
	for _, item := range items {
		switch {
		case item.Role == events.RoleUser:
			w.AskedAt = item.Time
		case item.Role != events.RoleAssistant || item.Human || item.Time.Before(w.Event.Time):
		case item.ReplyTo == w.Event.CauseID || item.ReplyTo == "":
			w.Answer = &WindowAnswer{item.Time, item.Model, item.FinishReason, item.Usage}
			return
		}
	}
}
