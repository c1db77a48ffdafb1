package partition

import (
	"context"
	"errors"
	"slices"

	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

var errSnapshotLost = errors.New("the snapshot is missing from the sessions bucket")

// markLost gives Damage to those whose snapshot is gone, who would otherwise start again
// blank. A user's first entry is in the commit that follows their key. A snapshot is owed
// if that commit is behind the checkpoint, or has left the journal.
func (p *Partition) markLost(ctx context.Context, loaded []*users.User) error {
	following := map[uint64]journal.Commit{}
	for _, u := range loaded {
		born := u.Secrets.Born
		if u.Key == nil || u.State != nil || u.Damage != nil || born == 0 || born+1 >= p.sessions.Mark().Next.Commit {
			continue
		}
		first, known := following[born]
		if !known {
			var err error
			first, err = p.savedCommitAfter(ctx, born)
			if err != nil {
				return err
			}
			following[born] = first
		}
		if first.Previous > born || slices.ContainsFunc(first.Records, func(r journal.Record) bool { return r.User == u.Ref && r.Generation == u.Secrets.Generation }) {
			u.Damage = errSnapshotLost
		}
	}
	return nil
}

// savedCommitAfter returns the first commit after seq, without its records unless the snapshots include them.
func (p *Partition) savedCommitAfter(ctx context.Context, seq uint64) (journal.Commit, error) {
	m, err := p.Streams.Journal.Next(ctx, p.subjects.Journal, store.Start{Seq: seq + 1})
	commit, _ := journal.Read(m) // a damaged one proves nothing
	if m.Seq >= p.sessions.Mark().Next.Commit {
		commit.Records = nil
	}
	return commit, err
}

// excuseUnusedKeys notes that no snapshot is owed for keys that the former owner stored
// after its last commit. The journal's tail must be folded.
func (p *Partition) excuseUnusedKeys(ctx context.Context, last journal.Commit) error {
	if last.Version == 1 { // it does not say where they begin
		return nil
	}
	var refs []keyring.Ref
	err := p.buckets.ScanSecrets(ctx, last.Written.Secrets+1, 0, func(ref keyring.Ref, secrets users.Secrets, _ uint64) error {
		if secrets.Key != nil && secrets.Born >= p.folded {
			refs = append(refs, ref)
		}
		return nil
	})
	if err == nil {
		err = p.load(ctx, refs)
	}
	if err != nil {
		return err
	}
	for _, ref := range refs {
		if s := p.cache.users[ref]; s.State == nil && s.Damage == nil {
			s.Secrets.Born = 0
			p.secretsChanged(s)
		}
	}
	return p.saveSecrets(ctx)
}
