// Package replay folds the journal again, beside the partitions and without them.
//
// [Source.Events] shows what happened, [Source.Verify] checks that the fold still
// gives the same, [Source.Diff] tries other settings, [Source.Rebuild] restores users,
// and [Source.Current] reads users as they are now. The first three never hold a user's
// original values, so all that they return is redacted. None can open an entry whose
// key an erasure has destroyed.
package replay

import (
	"context"
	"hash/fnv"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// Source is a namespace's store.
type Source struct {
	Env     *partition.Env
	Streams *store.Streams
	// MemoryBytes is how much the users of one replay may take. Past it the journal
	// is read again for each part of them.
	MemoryBytes int

	// rulebook replaces Env's, unless it is nil.
	rulebook *journal.Rulebook
}

// Address is where a user is stored.
type Address struct {
	Partition int
	Ref       keyring.Ref
}

// PartitionOf returns the partition that the inbox's subject transform gives a user.
func PartitionOf(userID string, partitions int) int {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(events.Escape(userID))) // never fails
	return int(hash.Sum32() % uint32(partitions))
}

// Locate returns where a user is or would be.
func (s Source) Locate(userID string) Address {
	return Address{PartitionOf(userID, s.partitions()), s.Env.Ring.Ref(userID)}
}

func (s Source) partitions() int { return s.Env.Settings.Processor.Partitions }

func (s Source) names() store.Names { return store.Names{Namespace: s.Env.Settings.Namespace} }

// upToNow returns the guard for a read that must see all that the stream's leader has.
func upToNow(ctx context.Context, stream *store.JetStream, subject string) (store.Guard, error) {
	state, err := stream.State(ctx)
	return store.Guard{Subject: subject, Seq: state.LastSeq}, err
}

// head returns the sequence of a partition's last commit, or 0.
func (s Source) head(ctx context.Context, index int) (uint64, error) {
	subject := s.names().Partition(index).Journal
	fresh, err := upToNow(ctx, s.Streams.Journal, subject)
	if err != nil {
		return 0, err
	}
	found, err := s.Streams.Journal.Fetch(ctx, fresh, subject)
	return found[subject].Seq, err
}
