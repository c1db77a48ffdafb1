package replay

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
	"github.com/turnfold/turnfold/state"
)

// backfilled is the key that says that a partition's users have their transcripts.
func (s Source) backfilled(index int) string {
	return s.names().Meta("transcripts." + strconv.Itoa(index))
}

// NeedsBackfill reports whether a partition's journal starts in format 1, which kept no transcripts, and has not been gone through.
func (s Source) NeedsBackfill(ctx context.Context, index int) (needed bool, err error) {
	err = s.Streams.Journal.Scan(ctx, s.names().Partition(index).Journal, 1, 0, func(m store.Message) error {
		commit, err := journal.Read(m)
		if err != nil { // the next one will say
			return nil
		}
		needed = commit.Version == 1
		return ErrEnough
	})
	if err := ignoreEnough(err); err != nil || !needed {
		return false, err
	}
	done, err := store.Last(ctx, s.Streams.Meta, s.backfilled(index))
	return done.Seq == 0, err
}

// Backfill gives one user of a partition, or all for "", the transcript of their entries of format 1.
// It reads the journal beside the runner, as a rebuild does. Running it again changes nothing.
func (s Source) Backfill(ctx context.Context, index int, runner *partition.Runner, userID string) error {
	share := shareOf(index)
	if userID != "" {
		share = shareOf(index, s.Env.Ring.Ref(userID))
	}
	s.settings = s.Env.History.WithoutEmbedder()
	collect := func(m *member, r *record) func() error {
		// An entry that cannot be read is for --verify to report.
		if entry, _ := m.Entry(s.Env.Ring, r.Record); entry != nil && r.Generation != 0 {
			if m.backfill == nil {
				m.backfill = &state.Backfill{}
			}
			_ = users.Safely(func() { m.backfill.Add(r.rules, entry) })
		}
		return nil
	}
	finish := func(ctx context.Context, p *pass, _ Progress) error { return p.storeBackfills(ctx, runner) }
	if err := s.walk(ctx, job{fold: collect, finish: finish}, share, store.Position{}, quietly); err != nil || userID != "" {
		return err
	}
	_, err := s.Streams.Meta.Append(ctx, store.Guard{}, store.Message{Subject: s.backfilled(index), Data: []byte("1")})
	return err
}

func (p *pass) storeBackfills(ctx context.Context, runner *partition.Runner) error {
	maps.DeleteFunc(p.members, func(_ keyring.Ref, m *member) bool { return m.backfill == nil || m.backfill.Empty() })
	refs := slices.Collect(maps.Keys(p.members))
	// From here on the pass follows only those who have not had their round.
	p.share.only = shareOf(0, refs...).only
	for round := range slices.Chunk(refs, rebuildUsers) {
		if err := p.catchUp(ctx, 0, quietly); err != nil {
			return err
		}
		var failures error
		err := runner.Do(ctx, func(ctx context.Context, owner *partition.Partition) error {
			// The last commits may have forgotten something.
			failures = p.catchUp(ctx, 0, quietly)
			if failures != nil {
				return nil
			}
			return owner.Restore(ctx, round, func(held *users.User) *users.User {
				changed, err := p.fillIn(ctx, held)
				failures = errors.Join(failures, err)
				if !changed {
					return nil
				}
				return held
			})
		})
		if err := errors.Join(err, failures); err != nil {
			return err
		}
		for _, ref := range round {
			delete(p.share.only, ref)
			delete(p.members, ref)
		}
	}
	return nil
}

func (p *pass) fillIn(ctx context.Context, held *users.User) (changed bool, err error) {
	m := p.members[held.Ref]
	if held.State == nil || held.Secrets.Quarantined() || m.backfill == nil || m.Secrets.Generation != held.Secrets.Generation {
		return false, nil
	}
	pieces := users.PieceReader{Buckets: p.Env.Buckets(p.share.partition), Ref: held.Ref}
	for _, name := range held.State.Missing() {
		piece, err := pieces.Read(ctx, name)
		if err == nil {
			err = held.State.Attach(name, piece)
		}
		if err != nil {
			return false, err
		}
	}
	return m.backfill.Into(p.Env.History.Current().Rules, held.State), nil
}
