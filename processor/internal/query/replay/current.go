package replay

import (
	"cmp"
	"context"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
	"github.com/turnfold/turnfold/state"
)

// Current returns a user with all that is committed, originals included. It does not involve
// the partition's owner, so it works while the partition does not. State is nil if nothing is held, and with Damage.
func (s Source) Current(ctx context.Context, userID string) (*users.User, error) {
	at := s.Locate(userID)
	return s.Env.Users(at.Partition).Current(ctx, at.Ref, nil)
}

// Journaled is an entry's command, without what its user has had forgotten since.
type Journaled struct {
	Entry *state.Entry
	// Command is to be shown in place of the entry's own. Forgotten says that it differs.
	Command   events.Command
	Forgotten bool
}

// Entries passes on a user's journal entries, and counts those that cannot be read. The filter is that of the user's events.
func (s Source) Entries(ctx context.Context, userID string, each func(Journaled) error, progress Progress) (filter *state.ForgetFilter, unreadable int, err error) {
	err = s.walkSelected(ctx, Selection{User: userID}, job{filters: true, fold: func(m *member, r *record) func() error {
		entry, err := m.Entry(s.Env.Ring, r.Record)
		j, forgotten := Journaled{Entry: entry}, m.forgotten
		if entry != nil {
			j.Command, j.Forgotten = forgotten.Command(r.rules, entry)
		}
		return func() error {
			filter = cmp.Or(forgotten, filter)
			if err != nil {
				unreadable++
			}
			if entry == nil {
				return nil
			}
			return each(j)
		}
	}}, progress)
	return filter, unreadable, err
}
