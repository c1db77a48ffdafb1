package replay

import (
	"context"
	"errors"

	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
	"github.com/turnfold/turnfold/state"
)

// loadTries is how often a user is read whose snapshot keeps changing meanwhile.
const loadTries = 5

// tail is what a partition's snapshots may lack, as of one moment.
type tail struct {
	Source
	buckets users.Buckets
	fresh   users.Fresh
	records map[keyring.Ref][]record
}

func (s Source) readTail(ctx context.Context, share share) (*tail, error) {
	t := &tail{Source: s, buckets: s.Env.Buckets(share.partition), records: map[keyring.Ref][]record{}}
	checkpoint, err := store.Last(ctx, s.Streams.Sessions, t.buckets.Subjects.Checkpoint)
	if err != nil {
		return nil, err
	}
	mark, err := store.ReadMark(checkpoint)
	if err != nil {
		return nil, err
	}
	head, err := s.head(ctx, share.partition)
	if err != nil {
		return nil, err
	}
	// Keys are stored ahead of the journal, so this covers every record up to head.
	if t.fresh.Secrets, err = upToNow(ctx, s.Streams.Secrets, t.buckets.Subjects.SecretsFence); err != nil {
		return nil, err
	}
	t.fresh.Sessions = store.Guard{Subject: t.buckets.Subjects.Checkpoint, Seq: checkpoint.Seq}
	return t, s.scan(ctx, share, mark.Next.Commit, head, func(_ uint64, records []record) error {
		for _, r := range records {
			if r.Generation != 0 {
				t.records[r.User] = append(t.records[r.User], r)
			}
		}
		return nil
	})
}

// load returns users as they are at the tail's end or later, with their originals.
func (t *tail) load(ctx context.Context, refs []keyring.Ref) ([]*users.User, error) {
	loaded, err := loadWhole(ctx, t.buckets, t.fresh, refs)
	for _, u := range loaded {
		for _, r := range t.records[u.Ref] {
			if u.Damage == nil && r.at.Commit > u.Commit {
				_, _, u.Damage = u.Replay(t.Env.Ring, r.rules, r.Record)
			}
		}
		if u.Damage != nil {
			u.State = nil
		}
	}
	return loaded, err
}

// loadWhole reads users beside their owner, who may store a snapshot between the
// reads of its head and of its pieces. Those users are read again.
func loadWhole(ctx context.Context, buckets users.Buckets, fresh users.Fresh, refs []keyring.Ref) (whole []*users.User, err error) {
	for range loadTries {
		loaded, err := buckets.Load(ctx, fresh, refs)
		if err != nil {
			return nil, err
		}
		var inPieces []string
		for _, u := range loaded {
			if u.Damage != nil || u.State != nil && len(u.State.Pieces()) > 0 {
				inPieces = append(inPieces, buckets.HeadSubject(u.Ref))
			}
		}
		heads, err := buckets.Sessions.Fetch(ctx, fresh.Sessions, inPieces...)
		if err != nil {
			return nil, err
		}
		refs = nil
		for _, u := range loaded {
			if head := heads[buckets.HeadSubject(u.Ref)]; head.Seq > u.Revision && u.Key != nil {
				refs, fresh.Sessions.Seq = append(refs, u.Ref), max(fresh.Sessions.Seq, head.Seq)
			} else {
				whole = append(whole, u)
			}
		}
		if refs == nil {
			return whole, nil
		}
	}
	return nil, errors.New("a snapshot changed each time it was read; run the command again")
}

// Current returns a user with all that is committed, originals included. It does not
// involve the partition's owner. State is nil if nothing is held, and with Damage.
func (s Source) Current(ctx context.Context, userID string) (*users.User, error) {
	at := s.Locate(userID)
	t, err := s.readTail(ctx, shareOf(at.Partition, at.Ref))
	if err != nil {
		return nil, err
	}
	loaded, err := t.load(ctx, []keyring.Ref{at.Ref})
	if err != nil {
		return nil, err
	}
	return loaded[0], nil
}

// Entries passes on a user's journal entries as they are stored, and counts those that cannot be read.
func (s Source) Entries(ctx context.Context, userID string, each func(*state.Entry) error, progress Progress) (unreadable int, err error) {
	err = s.walkSelected(ctx, Selection{User: userID}, job{fold: func(m *member, r *record) func() error {
		entry, err := m.Entry(s.Env.Ring, r.Record)
		return func() error {
			if err != nil {
				unreadable++
			}
			if entry == nil {
				return nil
			}
			return each(entry)
		}
	}}, progress)
	return unreadable, err
}
