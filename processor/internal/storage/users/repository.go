package users

import (
	"context"
	"errors"
	"fmt"

	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/state"
)

// loadTries is how often a user is read whose snapshot keeps changing meanwhile.
const loadTries = 5

// ErrChanging means that a user's owner stored a snapshot during every attempt to read it.
var ErrChanging = errors.New("a snapshot changed each time it was read; try again")

// Repository reads one partition's users as they are now: each one's snapshot, and the
// journal's entries after it. It does not involve the partition's owner.
type Repository struct {
	Buckets
	Journal store.Stream
	History *journal.SettingsHistory
}

// Wanted names the pieces that a reader needs beside those that every user is loaded with.
type Wanted func(*state.User) []string

// Current returns a user with all that is committed, originals included. State is nil
// if nothing is held, and with Damage. wanted may be nil.
func (r Repository) Current(ctx context.Context, ref keyring.Ref, wanted Wanted) (*User, error) {
	t, err := r.readTail(ctx, &ref)
	if err != nil {
		return nil, err
	}
	loaded, err := t.Load(ctx, []keyring.Ref{ref}, wanted)
	if err != nil {
		return nil, err
	}
	return loaded[0], nil
}

// Snapshots returns users as they were last saved, with all their pieces, for a reader
// who brings them up to date itself. Their owner must not be saving them.
func (r Repository) Snapshots(ctx context.Context, refs []keyring.Ref) ([]*User, error) {
	secrets, badSecrets := store.UpToNow(ctx, r.Secrets, r.Subjects.SecretsFence)
	sessions, badSessions := store.UpToNow(ctx, r.Sessions, r.Subjects.Checkpoint)
	if err := errors.Join(badSecrets, badSessions); err != nil {
		return nil, err
	}
	loaded, err := r.Load(ctx, Fresh{secrets, sessions}, refs)
	for _, u := range loaded {
		if err == nil && u.State != nil {
			err = r.Attach(ctx, sessions, u, u.State.Missing())
		}
	}
	return loaded, err
}

// Tail is what a partition's snapshots may lack, as of one moment. One Tail serves to read many users.
type Tail struct {
	buckets Buckets
	fresh   Fresh
	entries map[keyring.Ref][]Journaled
}

// Tail reads the journal from the partition's checkpoint to its tip.
func (r Repository) Tail(ctx context.Context) (*Tail, error) { return r.readTail(ctx, nil) }

func (r Repository) readTail(ctx context.Context, only *keyring.Ref) (*Tail, error) {
	t := &Tail{buckets: r.Buckets, entries: map[keyring.Ref][]Journaled{}}
	checkpoint, err := store.Last(ctx, r.Sessions, r.Subjects.Checkpoint)
	if err != nil {
		return nil, err
	}
	mark, err := store.ReadMark(checkpoint)
	if err != nil {
		return nil, err
	}
	tip, err := store.Latest(ctx, r.Journal, r.Subjects.Journal)
	if err != nil {
		return nil, err
	}
	// Keys are stored ahead of the journal, so this covers every record up to the tip.
	t.fresh.Secrets, err = store.UpToNow(ctx, r.Secrets, r.Subjects.SecretsFence)
	if err != nil || tip.Seq == 0 {
		return t, err
	}
	t.fresh.Sessions = store.Guard{Subject: r.Subjects.Checkpoint, Seq: checkpoint.Seq}
	gap := func(err error) error {
		if now, _ := store.Last(ctx, r.Sessions, r.Subjects.Checkpoint); now.Seq > checkpoint.Seq {
			t.fresh.Sessions.Seq = now.Seq // retention took what newer snapshots include
			return nil
		}
		return fmt.Errorf("cannot read the journal: %w", err)
	}
	return t, journal.Scan(ctx, r.Journal, r.Subjects.Journal, mark.Next.Commit, tip.Seq, gap, func(m store.Message, commit journal.Commit) error {
		if len(commit.Records) == 0 {
			return nil
		}
		rules, err := r.History.Rules(ctx, commit.Settings)
		for _, record := range commit.Records {
			if record.Generation != 0 && (only == nil || *only == record.User) {
				t.entries[record.User] = append(t.entries[record.User], Journaled{record, m.Seq, rules})
			}
		}
		return err
	})
}

// Changed returns the last commit of each user who has an entry in the tail.
func (t *Tail) Changed() map[keyring.Ref]uint64 {
	changed := make(map[keyring.Ref]uint64, len(t.entries))
	for ref, entries := range t.entries {
		changed[ref] = entries[len(entries)-1].Commit
	}
	return changed
}

// Load returns users as they are at the tail's end or later, in no order. See [Repository.Current].
func (t *Tail) Load(ctx context.Context, refs []keyring.Ref, wanted Wanted) (whole []*User, err error) {
	fresh := t.fresh
	for range loadTries {
		loaded, err := t.buckets.Load(ctx, fresh, refs)
		if err != nil {
			return nil, err
		}
		// The owner may have stored a snapshot between the reads of its root and of its pieces.
		var roots []string
		for _, u := range loaded {
			if err := t.catchUp(ctx, fresh.Sessions, u, wanted); err != nil {
				return nil, err
			}
			if u.Damage != nil || u.readPieces {
				roots = append(roots, t.buckets.RootSubject(u.Ref))
			}
		}
		now, err := t.buckets.Sessions.Fetch(ctx, fresh.Sessions, roots...)
		if err != nil {
			return nil, err
		}
		refs = nil
		for _, u := range loaded {
			if root := now[t.buckets.RootSubject(u.Ref)]; root.Seq > u.Revision && u.Key != nil {
				refs, fresh.Sessions.Seq = append(refs, u.Ref), max(fresh.Sessions.Seq, root.Seq)
			} else {
				whole = append(whole, u)
			}
		}
		if refs == nil {
			return whole, nil
		}
	}
	return nil, ErrChanging
}

func (t *Tail) catchUp(ctx context.Context, fresh store.Guard, u *User, wanted Wanted) error {
	for _, entry := range t.entries[u.Ref] {
		if _, _, err := t.buckets.Refold(ctx, fresh, u, entry); err != nil {
			return err
		}
	}
	if u.State == nil || wanted == nil {
		return nil
	}
	return t.buckets.Attach(ctx, fresh, u, wanted(u.State))
}

// Journaled is a record with its commit's sequence and the rules that it was folded under.
type Journaled struct {
	journal.Record
	Commit uint64
	Rules  *state.Rules
}

// Refold applies a record to a user whose snapshot lacks it. The entry is nil if the record
// is not needed, or cannot be applied: then the user has Damage. The error is the store's.
func (b Buckets) Refold(ctx context.Context, fresh store.Guard, u *User, j Journaled) (*state.Entry, state.Outcome, error) {
	if j.Generation != 0 && (u.Damage != nil || j.Commit <= u.Commit) {
		return nil, state.Outcome{}, nil
	}
	entry, err := u.Entry(b.Ring, j.Record)
	if entry != nil && j.Generation != 0 {
		if err := b.AttachFor(ctx, fresh, u, &entry.Command); err != nil || u.Damage != nil {
			return nil, state.Outcome{}, err
		}
	}
	var out state.Outcome
	if entry != nil {
		out, err = u.replay(j.Rules, j.Record, entry)
	}
	if err != nil {
		u.State, u.Damage = nil, err
		return nil, out, u.notOwnFault()
	}
	return entry, out, nil
}
