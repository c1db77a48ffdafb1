package replay

import (
	"context"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

type generation struct {
	user   keyring.Ref
	number uint64
}

// forgets holds the entries of users' forget commands.
type forgets map[generation][]*state.Entry

// findForgets reads a share's entries without folding them. A forget command follows what it
// removes, so the journal has it for as long as it has that text, even if the user's state is lost.
func (s Source) findForgets(ctx context.Context, share share, progress Progress) (forgets, error) {
	found := forgets{}
	return found, s.walk(ctx, job{fold: func(m *member, r *record) func() error {
		entry, _ := m.Entry(s.Env.Ring, r.Record) // the walk that follows reports one that cannot be read
		if entry == nil || !entry.Forgets() {
			return nil
		}
		return func() error {
			whose := generation{r.User, r.Generation}
			found[whose] = append(found[whose], entry)
			return nil
		}
	}}, share, store.Position{}, progress)
}

// filtering returns a job's fold that first gives the member their filter.
func (f forgets) filtering(fold func(*member, *record) func() error) func(*member, *record) func() error {
	return func(m *member, r *record) func() error {
		if entries := f[generation{r.User, r.Generation}]; entries != nil && m.forgotten == nil && r.Generation == m.Secrets.Generation {
			m.forgotten = state.NewForgetFilter(entries)
		}
		return fold(m, r)
	}
}
