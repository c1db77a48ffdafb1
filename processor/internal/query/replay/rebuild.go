package replay

import (
	"context"
	"fmt"
	"slices"

	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

// rebuildUsers bounds how long one round of a rebuild keeps commands waiting.
const rebuildUsers = 100

// What a rebuild did with a user.
const (
	// FromJournal: the journal alone gave the state.
	FromJournal = "journal"
	// FromSnapshot: the journal lacks some of the past, so the state is the stored one with what came after.
	FromSnapshot = "snapshot"
	// Refused: nothing was changed.
	Refused = "refused"
)

// RebuildOptions say which users of a partition to rebuild. The zero value takes all.
type RebuildOptions struct {
	User string `json:"user,omitzero"`
	// OnlyQuarantined takes only the users who are quarantined.
	OnlyQuarantined bool `json:"onlyQuarantined,omitzero"`
	// AcceptLoss replaces a damaged snapshot although the journal lacks part of the user's past.
	AcceptLoss bool `json:"acceptLoss,omitzero"`
}

// Rebuilt says what became of one user.
type Rebuilt struct {
	UserRef string `json:"userRef"`
	// UserID is missing if nothing of the user can be read.
	UserID string `json:"userId,omitzero"`
	Result string `json:"result"`
	// Resumed means that the user was quarantined and no longer is.
	Resumed bool `json:"resumed,omitzero"`
	// Note says what is missing from the state, or why the rebuild was refused.
	Note string `json:"note,omitzero"`
}

type rebuild struct {
	RebuildOptions
	runner *partition.Runner
	each   func(Rebuilt) error
}

// Rebuild stores users of a partition anew. The journal is folded beside the runner,
// which stands still only for the last commits and the writes, a few users at a time.
func (s Source) Rebuild(ctx context.Context, index int, runner *partition.Runner, o RebuildOptions, each func(Rebuilt) error, progress Progress) error {
	share := shareOf(index)
	if o.User != "" {
		share = shareOf(index, s.Env.Ring.Ref(o.User))
	} else if o.OnlyQuarantined {
		refs, err := s.keyHolders(ctx, share, func(secrets users.Secrets) bool { return secrets.Quarantined() })
		if err != nil || len(refs) == 0 {
			return err
		}
		share = shareOf(index, refs...)
	}
	b := rebuild{o, runner, each}
	return s.walk(ctx, job{fold: s.foldOnly, finish: b.finish}, share, store.Position{}, progress)
}

// foldOnly brings a member's state up to date.
func (s Source) foldOnly(m *member, r *record) func() error {
	if r.at.Commit > m.Commit {
		m.replay(s.Env.Ring, r)
	}
	return nil
}

func (b rebuild) finish(ctx context.Context, p *pass, progress Progress) (err error) {
	var refs []keyring.Ref
	if p.share.only == nil {
		refs, err = p.keyHolders(ctx, p.share, func(users.Secrets) bool { return true })
		if err != nil {
			return err
		}
	}
	for ref := range p.share.only {
		if p.share.has(ref) {
			refs = append(refs, ref)
		}
	}
	// From here on the pass follows only those who have not had their round.
	p.share.only = shareOf(0, refs...).only
	for round := range slices.Chunk(refs, rebuildUsers) {
		if err := b.round(ctx, p, round); err != nil {
			return err
		}
		for _, ref := range round {
			delete(p.share.only, ref)
			delete(p.members, ref)
		}
		if err := progress(1 - float64(len(p.share.only))/float64(len(refs))); err != nil {
			return err
		}
	}
	return nil
}

func quietly(float64) error { return nil }

func (b rebuild) round(ctx context.Context, p *pass, refs []keyring.Ref) error {
	if err := p.catchUp(ctx, 0, quietly); err != nil {
		return err
	}
	// The partition must not wait for the operator, so results are passed on afterwards.
	var results []Rebuilt
	var doubtful []keyring.Ref
	err := b.runner.Do(ctx, func(ctx context.Context, owner *partition.Partition) error {
		if err := p.catchUp(ctx, 0, quietly); err != nil {
			return err
		}
		return owner.Restore(ctx, refs, func(held *users.User) *users.User {
			chosen, result := chooseForRunning(held, p.members[held.Ref])
			if result != nil {
				results = append(results, *result)
			} else if held.Key != nil {
				doubtful = append(doubtful, held.Ref)
			}
			return chosen
		})
	})
	if err == nil && len(doubtful) > 0 {
		var more []Rebuilt
		more, err = b.recover(ctx, p, doubtful)
		results = append(results, more...)
	}
	for _, result := range results {
		if err == nil {
			err = b.each(result)
		}
	}
	return err
}

// whole reports whether the journal alone gave all of this generation of the user.
func (m *member) whole(held *users.User) bool { return m.of(held) && !m.partial }

func (m *member) of(held *users.User) bool {
	return m != nil && m.State != nil && m.Secrets.Generation == held.Secrets.Generation
}

// chooseForRunning decides for a user whose state the partition has. It gives no
// result for others: they are erased, or have to be recovered.
func chooseForRunning(held *users.User, journaled *member) (*users.User, *Rebuilt) {
	result := &Rebuilt{UserRef: held.Ref.String()}
	switch {
	case held.Key == nil && held.Damage != nil:
		result.Result, result.Note = Refused, "the user's key is damaged; restore the SECRETS bucket from a backup, or erase the user"
		return nil, result
	case held.Key == nil || held.State == nil || held.Secrets.Quarantined():
		return nil, nil
	}
	result.UserID = held.State.ID()
	if journaled.whole(held) && journaled.State.Seq() == held.State.Seq() {
		result.Result = FromJournal
		return journaled.User, result
	}
	result.Result = FromSnapshot
	return held, result
}

// recover rebuilds users who are quarantined or have no snapshot. Their snapshots are
// read and brought up to date beside the runner too, since neither kind of user changes.
func (b rebuild) recover(ctx context.Context, p *pass, refs []keyring.Ref) (results []Rebuilt, err error) {
	snapshots, err := p.fromSnapshots(ctx, refs)
	if err != nil {
		return nil, err
	}
	published := map[keyring.Ref]uint64{}
	for _, ref := range refs {
		for _, m := range []*member{p.members[ref], snapshots[ref]} {
			if m != nil && m.State != nil {
				published[ref], err = partition.LastPublished(ctx, p.Env, p.share.partition, m.State.ID())
				if err != nil {
					return nil, err
				}
				break
			}
		}
	}
	err = b.runner.Do(ctx, func(ctx context.Context, owner *partition.Partition) error {
		return owner.Restore(ctx, refs, func(held *users.User) *users.User {
			if held.Key == nil {
				return nil
			}
			chosen, result := b.chooseForStopped(held, p.members[held.Ref], snapshots[held.Ref], published[held.Ref])
			if chosen != nil && chosen.State != nil {
				chosen.State.SkipTo(published[held.Ref])
				result.UserID = chosen.State.ID()
			}
			result.UserRef, result.Resumed = held.Ref.String(), chosen != nil && held.Secrets.Quarantined()
			results = append(results, result)
			return chosen
		})
	})
	return results, err
}

// chooseForStopped never takes less than what is stored, unless the operator accepts that.
func (b rebuild) chooseForStopped(held *users.User, journaled, snapshot *member, published uint64) (*users.User, Rebuilt) {
	readable := snapshot.of(held)
	if readable {
		published = max(published, snapshot.State.Seq())
	}
	switch {
	case held.State != nil && !held.Secrets.Quarantined() || snapshot.Secrets.Generation != held.Secrets.Generation:
		return nil, Rebuilt{Result: Refused, Note: "the user changed during the rebuild; run it again"}
	case journaled.whole(held) && journaled.State.Seq() >= published:
		return journaled.User, Rebuilt{Result: FromJournal}
	case readable:
		return snapshot.User, Rebuilt{Result: FromSnapshot, Note: snapshot.losses()}
	case snapshot.Damage != nil && !b.AcceptLoss:
		return nil, Rebuilt{Result: Refused, Note: fmt.Sprintf(
			"the journal lacks part of the user's past, and the snapshot cannot be read (%v); restore the SESSIONS bucket from a backup, or add --accept-loss", snapshot.Damage)}
	case journaled.of(held):
		return journaled.User, Rebuilt{Result: FromJournal, Note: "only what the journal still has was restored"}
	default:
		return &users.User{}, Rebuilt{Result: FromJournal, Note: "the journal has nothing readable of this user, who starts afresh"}
	}
}

func (m *member) losses() string {
	switch {
	case m.panicked:
		return "an entry breaks the fold, so all that came after the snapshot was left out"
	case m.unreadable > 0:
		return fmt.Sprintf("journal entries that cannot be read were left out: %d", m.unreadable)
	case m.partial:
		return "the journal lacks some of what came after the snapshot"
	default:
		return ""
	}
}

// fromSnapshots returns each user's snapshot, with the entries after it if it is readable.
func (p *pass) fromSnapshots(ctx context.Context, refs []keyring.Ref) (map[keyring.Ref]*member, error) {
	stored := p.Env.Users(p.share.partition)
	loaded, err := stored.Snapshots(ctx, refs)
	if err != nil {
		return nil, err
	}
	later := p.newPass(job{fold: p.foldOnly}, shareOf(p.share.partition))
	later.share.only, later.read = map[keyring.Ref]bool{}, p.read
	for _, u := range loaded {
		later.members[u.Ref] = &member{User: u, hasKey: true}
		if u.State != nil {
			later.share.only[u.Ref], later.read = true, min(later.read, u.Commit)
		}
	}
	if err := later.catchUp(ctx, 0, quietly); err != nil {
		return nil, err
	}
	for ref := range later.share.only {
		if m := later.members[ref]; m.panicked {
			loaded, err = stored.Snapshots(ctx, []keyring.Ref{ref})
			if err != nil {
				return nil, err
			}
			m.User = loaded[0]
		}
	}
	return later.members, nil
}
