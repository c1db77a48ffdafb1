package replay

import (
	"context"
	"slices"
	"time"

	"github.com/turnfold/turnfold/state"
)

// The kinds of [Finding].
const (
	Differs    = "differs"
	Gap        = "gap"
	Unreadable = "unreadable"
)

// Finding is a journal entry that does not replay as it should.
type Finding struct {
	Kind      string `json:"kind"`
	Partition int    `json:"partition"`
	// Commit is the sequence of the journal's message.
	Commit uint64 `json:"commit"`
	// UserRef is the user's name in the store and in logs. The fields after Detail
	// are missing if the entry cannot be read.
	UserRef   string    `json:"userRef,omitzero"`
	Detail    string    `json:"detail"`
	UserID    string    `json:"userId,omitzero"`
	SessionID string    `json:"sessionId,omitzero"`
	CauseID   string    `json:"causeId,omitzero"`
	Time      time.Time `json:"time,omitzero"`
}

// Tally counts the selected entries of a replay.
type Tally struct {
	Entries int `json:"entries"`
	Events  int `json:"events"`
	// Incomplete entries belong to a session whose opening has left the journal.
	Incomplete int `json:"incomplete"`
	// Earlier entries were folded by an earlier release, or go on with a session that was, so their events cannot be checked.
	Earlier int `json:"earlier"`
	// Forgotten entries hold or repeat something that the user has had forgotten. Those events are left out.
	Forgotten int `json:"forgotten"`
	// Differences are entries that differ or follow a gap.
	Differences int `json:"differences"`
	Unreadable  int `json:"unreadable"`
}

// Events passes on the selected events again, redacted, each user's in order.
func (s Source) Events(ctx context.Context, sel Selection, each func(userID string, event state.Output) error, progress Progress) (Tally, error) {
	return s.refold(ctx, sel, each, func(Finding) error { return nil }, progress)
}

// Verify folds the selected entries again and passes on each that gives other events than it first did.
func (s Source) Verify(ctx context.Context, sel Selection, each func(Finding) error, progress Progress) (Tally, error) {
	return s.refold(ctx, sel, nil, each, progress)
}

func (s Source) refold(ctx context.Context, sel Selection, emit func(string, state.Output) error, found func(Finding) error, progress Progress) (Tally, error) {
	// Every decision that a vector went into is in the journal, so events need no embedder.
	s.settings = s.Env.History.WithoutEmbedder()
	var tally Tally
	err := s.walkSelected(ctx, sel, job{filters: true, fold: func(m *member, r *record) func() error {
		step := m.replay(s.Env.Ring, r)
		selected, forgotten := sel.events(step.Events), false
		if step.entry != nil && r.Generation != 0 {
			_, forgotten = m.forgotten.Command(r.rules, step.entry)
		}
		if step.err == nil && len(selected) == 0 && (step.entry == nil || !sel.takes(step.entry.SessionID, step.entry.Time)) {
			return nil
		}
		selected = slices.DeleteFunc(selected, func(event state.Output) bool {
			covered := m.forgotten.Covers(event.JSON)
			forgotten = forgotten || covered
			return covered || event.Abridged
		})
		finding, count, incomplete, earlier := step.finding(r), len(selected), step.Incomplete, step.earlier
		userID := ""
		if emit == nil || count == 0 {
			selected = nil
		} else {
			userID = step.entry.UserID
		}
		return func() error {
			tally.add(count, finding, forgotten, earlier, incomplete)
			for _, event := range selected {
				if err := emit(userID, event); err != nil {
					return err
				}
			}
			if finding == nil {
				return nil
			}
			return found(*finding)
		}
	}}, progress)
	return tally, err
}

func (t *Tally) add(events int, finding *Finding, forgotten, earlier, incomplete bool) {
	t.Entries, t.Events = t.Entries+1, t.Events+events
	switch {
	case finding != nil && finding.Kind == Unreadable:
		t.Unreadable++
	case finding != nil:
		t.Differences++
	case forgotten:
		t.Forgotten++
	case earlier:
		t.Earlier++
	case incomplete:
		t.Incomplete++
	}
}

func (s *step) finding(r *record) *Finding {
	var kind, detail string
	switch {
	case s.err != nil:
		kind, detail = Unreadable, s.err.Error()
	case s.jump:
		kind, detail = Gap, "the entry does not begin where the user's last one ended"
	case s.differs():
		kind, detail = Differs, "the entry gives other events than were published"
	default:
		return nil
	}
	f := &Finding{Kind: kind, Detail: detail, Partition: r.partition, Commit: r.at.Commit}
	if r.damage == nil {
		f.UserRef = r.User.String()
	}
	if e := s.entry; e != nil {
		f.UserID, f.SessionID, f.CauseID, f.Time = e.UserID, e.SessionID, e.Command.ID, e.Time
	}
	return f
}
