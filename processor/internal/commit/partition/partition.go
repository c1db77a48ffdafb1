// Package partition folds one share of the users, in order and exactly once.
//
// A Partition is synchronous and has one caller. [Claim] takes it over from any
// earlier owner, [Partition.Process] commits a batch of commands, and
// [Partition.Maintain] does what may lag. A commit writes, in this order:
//
//  1. new keys, originals and held commands, which the journal's entries need;
//  2. one journal message, the atomic step;
//  3. the events, which a successor can derive again from the journal.
//
// Snapshots follow seconds later. Each stream has its own fence, so a former owner
// can write to none of them. There is one way to recover from any error: drop the
// Partition and claim it again. [Runner] drives a Partition from NATS.
package partition

import (
	"context"
	"strconv"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/policies/embedding"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/commit/timers"
	"github.com/turnfold/turnfold/processor/internal/metrics"
	"github.com/turnfold/turnfold/processor/internal/storage/diskcache"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

// Verifier checks a token as of a moment.
type Verifier interface {
	Verify(token string, at time.Time) (*identity.Principal, error)
}

// Streams are those that a partition uses.
type Streams struct{ Inbox, Journal, Events, Secrets, Sessions, Timers, Meta store.Stream }

// Env is what all partitions of an instance share.
type Env struct {
	// Settings are those of the instance's start. Read from them only what a reload
	// cannot change, the namespace and the processor section, and the rest from History.
	Settings *settings.Settings
	History  *journal.SettingsHistory
	Streams  Streams
	Ring     *keyring.Ring
	Verifier Verifier
	// Observer may be nil. It must be set before a partition is claimed.
	Observer Observer
	// Remote is the embedder if the fold cannot call it itself, and otherwise nil.
	Remote embedding.Embedder
	// Archive keeps expired conversations. It may be given the same ones twice.
	Archive func(ctx context.Context, conversations []byte) error
	// CacheBytes is how much memory one partition's users may take. Active ones may take
	// PeakCacheBytes, if that is more.
	CacheBytes, PeakCacheBytes int
	// DiskCache takes the users who leave memory. It may be nil.
	DiskCache *diskcache.Cache
	// DiskProblem returns why nothing should be written now, or nil.
	DiskProblem func() error
	Now         func() time.Time
	Metrics     *metrics.Metrics
	Log         zerolog.Logger
}

// Buckets returns the stored users of a partition.
func (e *Env) Buckets(index int) users.Buckets {
	subjects := store.Names{Namespace: e.Settings.Namespace}.Partition(index)
	return users.Buckets{Ring: e.Ring, Subjects: subjects, Secrets: e.Streams.Secrets, Sessions: e.Streams.Sessions}
}

// Users returns the repository that reads a partition's users beside its owner.
func (e *Env) Users(index int) users.Repository {
	return users.Repository{Buckets: e.Buckets(index), Journal: e.Streams.Journal, History: e.History}
}

// Partition is a partition in the hands of one owner, from a claim to the first error.
type Partition struct {
	*Env
	index int
	label string
	// config is taken once for each call, so that a commit has one version of the settings.
	config *journal.Config
	log    zerolog.Logger
	// sampledLog is for faults that every commit would meet again.
	sampledLog zerolog.Logger
	buckets    users.Buckets
	subjects   store.Subjects

	// tip is the journal's last message, and folded the last one that the cache reflects.
	tip, folded uint64
	// committed is the tip without its records.
	committed journal.Commit
	// taken is the inbox sequence through which commands are committed, in the open
	// commit or held. It, takenTime, written and recovering go into the next commit.
	taken      uint64
	takenTime  int64
	written    journal.Writes
	recovering bool
	holds      holds
	open       commit
	// published is the first journal position whose event is not in the output.
	published store.Position

	cursor, secrets, sessions *store.Fence
	cache                     *cache
	unsavedSecrets            []*cached
	rates                     buckets[keyring.Ref]
	refusals                  buckets[refusalKey]
	unarmed                   timers.Pending
	// snapshotBytes is a moving mean of what one snapshot writes.
	snapshotBytes int
	// diskKey seals what this owner puts in the disk cache, and is stored nowhere.
	diskKey *keyring.Key
	// arrivals are admitted and not yet folded. entryBuffer is scratch space.
	arrivals    []arrival
	entryBuffer []byte

	didPeriodic, wroteJournal, wroteCursor, wroteCheckpoint time.Time
}

func newPartition(env *Env, index int) *Partition {
	buckets := env.Buckets(index)
	return &Partition{
		Env:        env,
		index:      index,
		config:     env.History.Current(),
		label:      strconv.Itoa(index),
		log:        env.Log.With().Int("partition", index).Logger(),
		diskKey:    keyring.Ephemeral(),
		sampledLog: env.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}),
		buckets:    buckets,
		subjects:   buckets.Subjects,
		holds:      holds{byUser: map[keyring.Ref]*hold{}},
		cache:      newCache(),
		unarmed:    timers.Pending{},
	}
}

// Taken returns the inbox sequence through which commands have taken effect or are held.
func (p *Partition) Taken() uint64 { return p.taken }

// Purgeable returns the sequence below which the inbox may be purged. It waits for the
// cursor, so that a journal that loses its end either shows it or can fold the commands again.
func (p *Partition) Purgeable() uint64 { return min(p.committed.Inbox, p.cursor.Mark().Inbox) + 1 }
