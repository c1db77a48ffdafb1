package replay

import (
	"context"
	"time"

	"github.com/turnfold/turnfold/events"
)

// WindowSelection picks the last of a session's windows that has a cause, serves a turn and
// came no later than a time. Each of those may be left out.
type WindowSelection struct {
	SessionID, CauseID, TurnID string
	Until                      time.Time
}

// Takes reports whether an event is among the windows to pick from.
func (sel WindowSelection) Takes(e *events.Event) bool {
	return e.Type == events.Window && e.SessionID == sel.SessionID &&
		(sel.CauseID == "" || e.CauseID == sel.CauseID) && (sel.TurnID == "" || e.TurnID == sel.TurnID) &&
		(sel.Until.IsZero() || !e.Time.After(sel.Until))
}

// RebuiltWindow is a window, folded again.
type RebuiltWindow struct {
	// Event is nil if the journal has no such window, and if it is Forgotten.
	Event     *events.Event
	Forgotten bool
	// Exact says that its entry gave the same events as when they were published.
	Exact bool
}

// Window folds a user's entries again to find one window. It reads all of the user's partition.
func (s Source) Window(ctx context.Context, userID string, sel WindowSelection) (found RebuiltWindow, err error) {
	s.settings = s.Env.History.WithoutEmbedder()
	err = s.walkSelected(ctx, Selection{User: userID}, job{filters: true, fold: func(m *member, r *record) (report func() error) {
		step := m.replay(s.Env.Ring, r)
		for _, output := range step.Events {
			if output.Type != events.Window || output.SessionID != sel.SessionID {
				continue
			}
			e, err := events.DecodeEvent(output.JSON)
			if err != nil || !sel.Takes(e) {
				continue
			}
			window := RebuiltWindow{Event: e, Exact: step.Digest == step.entry.Digest}
			if m.forgotten.Covers(output.JSON) {
				window = RebuiltWindow{Forgotten: true}
			}
			report = func() error {
				found = window
				return nil
			}
		}
		return report
	}}, func(float64) error { return nil })
	return found, err
}
