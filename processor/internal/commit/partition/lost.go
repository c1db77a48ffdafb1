package partition

import (
	"context"
	"errors"
	"slices"

	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

var (
	errSnapshotLost = errors.New("the snapshot is missing from the sessions bucket")
	errScanned      = errors.New("scanned")
)

// markLost gives Damage to those whose snapshot was removed from outside, who would
// otherwise start again blank. A crash too can leave a key with no snapshot, so it takes
// proof: an entry of theirs, behind the checkpoint, in the commit that followed the key.
func (p *Partition) markLost(ctx context.Context, loaded []*users.User) (err error) {
	saved := map[uint64][]journal.Record{}
	for _, u := range loaded {
		born := u.Secrets.Born
		if u.Key == nil || u.State != nil || u.Damage != nil || born == 0 {
			continue
		}
		if _, known := saved[born]; !known {
			if saved[born], err = p.savedRecordsAfter(ctx, born); err != nil {
				return err
			}
		}
		if slices.ContainsFunc(saved[born], func(r journal.Record) bool { return r.User == u.Ref && r.Generation == u.Secrets.Generation }) {
			u.Damage = errSnapshotLost
		}
	}
	return nil
}

// savedRecordsAfter returns the records of the first commit after seq, if the snapshots include it.
func (p *Partition) savedRecordsAfter(ctx context.Context, seq uint64) (records []journal.Record, err error) {
	checkpoint := p.sessions.Mark().Next.Commit
	if seq+1 >= checkpoint {
		return nil, nil
	}
	err = p.Streams.Journal.Scan(ctx, p.subjects.Journal, seq+1, p.head, func(m store.Message) error {
		if commit, err := journal.Read(m); err == nil && m.Seq < checkpoint {
			records = commit.Records
		}
		return errScanned
	})
	if errors.Is(err, errScanned) {
		err = nil
	}
	return records, err
}
