// Package replay folds the journal again, beside the partitions and without them.
//
// [Source.Events] shows what happened, [Source.Verify] checks that the fold still
// gives the same, [Source.Diff] tries other settings, [Source.Rebuild] restores users,
// and [Source.Current] reads users as they are now. The first three never hold a user's
// original values, so all that they return is redacted, and they leave out what was forgotten.
// None can open an entry whose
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

	// settings replaces Env's History, unless it is nil.
	settings *journal.SettingsHistory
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

// tip returns the sequence of a partition's last commit, or 0.
func (s Source) tip(ctx context.Context, index int) (uint64, error) {
	last, err := store.Latest(ctx, s.Streams.Journal, s.names().Partition(index).Journal)
	return last.Seq, err
}
