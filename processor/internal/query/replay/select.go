package replay

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

// Selection says which events a replay is about. The zero value selects all.
type Selection struct {
	User    string `json:"user,omitzero"`
	Session string `json:"session,omitzero"`
	// From is inclusive and To exclusive.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

func (sel *Selection) takes(session string, at time.Time) bool {
	return (sel.Session == "" || sel.Session == session) && !at.Before(sel.From) && (sel.To.IsZero() || at.Before(sel.To))
}

// events returns those of an entry's events that are selected. An entry may first
// close other sessions, at the times when they fell due.
func (sel *Selection) events(all []state.Output) (selected []state.Output) {
	if *sel == (Selection{User: sel.User}) {
		return all
	}
	for _, output := range all {
		var e struct {
			Session string    `json:"sessionId"`
			Time    time.Time `json:"time"`
		}
		if json.Unmarshal(output.JSON, &e, jsontext.AllowDuplicateNames(true)) != nil || sel.takes(e.Session, e.Time) {
			selected = append(selected, output)
		}
	}
	return selected
}

// walkSelected does a job for the users whom a selection can concern. Each is folded
// from the journal's start, since a window depends on the turns before it.
func (s Source) walkSelected(ctx context.Context, sel Selection, j job, progress Progress) error {
	const searching = 0.2
	share := everyone()
	switch {
	case sel.User != "":
		at := s.Locate(sel.User)
		share = shareOf(at.Partition, at.Ref)
	case sel.Session != "" || !sel.From.IsZero():
		var err error
		share.only, err = s.search(ctx, sel, progress.within(0, searching))
		if err != nil || len(share.only) == 0 {
			return err
		}
		progress = progress.within(searching, 1)
	}
	if j.filters {
		forgets, err := s.findForgets(ctx, share, progress.within(0, searching))
		if err != nil {
			return err
		}
		j.fold, progress = forgets.filtering(j.fold), progress.within(searching, 1)
	}
	return s.walk(ctx, j, share, store.Position{}, progress)
}

// search finds, without folding, the users who have the session or were active since the time.
func (s Source) search(ctx context.Context, sel Selection, progress Progress) (found map[keyring.Ref]bool, err error) {
	found = map[keyring.Ref]bool{}
	j := job{fold: func(m *member, r *record) func() error {
		if sel.Session != "" {
			if entry, _ := m.Entry(s.Env.Ring, r.Record); entry == nil || entry.SessionID != sel.Session {
				return nil
			}
		}
		return func() error {
			found[r.User] = true
			return nil
		}
	}}
	if sel.Session == "" {
		j.from, err = s.Streams.Journal.SeqAt(ctx, sel.From)
		if err != nil || j.from == 0 {
			return nil, err
		}
	}
	return found, s.walk(ctx, j, everyone(), store.Position{}, progress)
}
