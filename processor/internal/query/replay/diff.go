package replay

import (
	"context"
	"time"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
	"github.com/turnfold/turnfold/state"
)

// Effects counts what entries led to.
type Effects struct {
	Windows int `json:"windows"`
	// Tokens is the sum over the windows.
	Tokens          int `json:"tokens"`
	Switches        int `json:"switches"`
	Resumes         int `json:"resumes"`
	Resets          int `json:"resets"`
	ToolsAuthorized int `json:"toolsAuthorized"`
	ToolsDenied     int `json:"toolsDenied"`
	Closes          int `json:"closes"`
	Rejections      int `json:"rejections"`
}

func (e *Effects) add(outputs []state.Output) {
	for _, output := range outputs {
		switch output.Type {
		case events.Window:
			e.addWindow(output)
		case events.Reset:
			e.Resets++
		case events.ToolAuthorized:
			e.ToolsAuthorized++
		case events.ToolDenied:
			e.ToolsDenied++
		case events.Closed:
			e.Closes++
		case events.Rejected:
			e.Rejections++
		}
	}
}

func (e *Effects) addWindow(window state.Output) {
	e.Windows, e.Tokens = e.Windows+1, e.Tokens+window.Tokens
	switch window.Change {
	case events.TopicSwitched:
		e.Switches++
	case events.TopicResumed:
		e.Resumes++
	}
}

// Change is an entry whose effects other settings would have changed.
type Change struct {
	UserID    string    `json:"userId"`
	SessionID string    `json:"sessionId,omitzero"`
	CauseID   string    `json:"causeId,omitzero"`
	Time      time.Time `json:"time"`
	Before    Effects   `json:"before"`
	After     Effects   `json:"after"`
	// NowDenied and NowAuthorized name the tools whose calls would have gone the other way.
	NowDenied     []string `json:"nowDenied,omitempty"`
	NowAuthorized []string `json:"nowAuthorized,omitempty"`
}

// Comparison sums up a diff.
type Comparison struct {
	Entries    int     `json:"entries"`
	Changed    int     `json:"changed"`
	Unreadable int     `json:"unreadable"`
	Before     Effects `json:"before"`
	After      Effects `json:"after"`
}

// Diff decides each entry afresh twice, under the settings of its time and under
// other rules, and passes on those whose effects differ. Both sides lack whatever
// has left the journal, so that only the settings make a difference.
func (s Source) Diff(ctx context.Context, sel Selection, other *state.Rules, each func(Change) error, progress Progress) (Comparison, error) {
	var sum Comparison
	err := s.walkSelected(ctx, sel, job{fold: func(m *member, r *record) func() error {
		entry, before, err := s.redecide(m, r, r.rules, &m.State)
		var after []state.Output
		if entry != nil {
			entry, after, err = s.redecide(m, r, other, &m.other)
		}
		if err != nil {
			return func() error {
				sum.Unreadable++
				return nil
			}
		}
		before, after = sel.events(before), sel.events(after)
		if entry == nil || len(before)+len(after) == 0 && !sel.takes(entry.SessionID, entry.Time) {
			return nil
		}
		return func() error { return sum.add(entry, before, after, each) }
	}}, progress)
	return sum, err
}

// redecide opens the entry anew, so that the two sides share nothing.
func (s Source) redecide(m *member, r *record, rules *state.Rules, side **state.User) (*state.Entry, []state.Output, error) {
	if r.damage != nil {
		return nil, nil, r.damage
	}
	entry, err := m.Entry(s.Env.Ring, r.Record)
	if entry == nil {
		return nil, nil, err
	}
	if r.Generation == 0 {
		side = new(*state.User)
	}
	if *side == nil {
		*side = state.NewUser(entry.UserID, entry.Seq)
	}
	var out state.Outcome
	if err := users.Safely(func() { out = rules.Redecide(*side, entry) }); err != nil {
		m.State, m.other = nil, nil
		return nil, nil, err
	}
	return entry, out.Events, nil
}

func (c *Comparison) add(entry *state.Entry, before, after []state.Output, each func(Change) error) error {
	c.Entries++
	c.Before.add(before)
	c.After.add(after)
	change := Change{
		UserID: entry.UserID, SessionID: entry.SessionID, CauseID: entry.Command.ID, Time: entry.Time,
		NowDenied: gained(events.ToolDenied, before, after), NowAuthorized: gained(events.ToolAuthorized, before, after),
	}
	change.Before.add(before)
	change.After.add(after)
	if change.Before == change.After && change.NowDenied == nil && change.NowAuthorized == nil {
		return nil
	}
	c.Changed++
	return each(change)
}

// gained returns the routes of the events of a type that only after has.
func gained(t events.Type, before, after []state.Output) (routes []string) {
	had := map[string]int{}
	for _, output := range before {
		if output.Type == t {
			had[output.Route]++
		}
	}
	for _, output := range after {
		if output.Type != t {
			continue
		}
		had[output.Route]--
		if had[output.Route] < 0 {
			routes = append(routes, output.Route)
		}
	}
	return routes
}
