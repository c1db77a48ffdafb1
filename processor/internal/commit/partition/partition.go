// Package partition folds one share of the users, in order and exactly once.
//
// A Partition is synchronous and has one caller. [Claim] takes it over from any
// earlier owner, [Partition.Process] commits a run of commands, and
// [Partition.Maintain] does what may lag. A commit writes, in this order:
//
//  1. new keys and originals, which the journal's entries need;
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
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

// Verifier checks a token as of a moment.
type Verifier interface {
	Verify(token string, at time.Time) (*identity.Principal, error)
}

// Streams are those that a partition uses.
type Streams struct{ Journal, Events, Secrets, Sessions, Timers, Meta store.Stream }

// Env is what all partitions of an instance share.
type Env struct {
	// Settings are those of the instance's start. Read from them only what a reload
	// cannot change, the namespace and the processor section, and the rest from History.
	Settings *settings.Settings
	History  *journal.SettingsHistory
	Streams  Streams
	Ring     *keyring.Ring
	Rulebook *journal.Rulebook
	Verifier Verifier
	// Observer may be nil. It must be set before a partition is claimed.
	Observer Observer
	// Remote is the embedder if the fold cannot call it itself, and otherwise nil.
	Remote embedding.Embedder
	// Archive keeps expired conversations. It may be given the same ones twice.
	Archive func(ctx context.Context, conversations []byte) error
	// CacheBytes is how much memory one partition's users may take.
	CacheBytes int
	Now        func() time.Time
	Metrics    *metrics.Metrics
	Log        zerolog.Logger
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

// Partition is one owner's tenure of a partition.
type Partition struct {
	*Env
	index int
	label string
	// config is taken once for each call, so that a commit has one version of the settings.
	config *journal.Config
	log    zerolog.Logger
	// embedderLog is sampled, since an outage fails every commit.
	embedderLog zerolog.Logger
	buckets     users.Buckets
	subjects    store.Subjects

	// head is the journal's last message, and folded the last one that the cache reflects.
	head, folded uint64
	// taken is the inbox sequence through which commands are committed, in the open
	// commit or held. read is the last one seen, lower while held ones are read again.
	taken, read uint64
	// committed and committedHolds are what the journal's last message says.
	committed      uint64
	committedHolds []journal.Hold
	holds          holds
	open           commit
	// published is the first journal position whose event is not in the output.
	published store.Position

	cursor, secrets, sessions *store.Fence
	cache                     *cache
	unsavedSecrets            []*slot
	unarmed                   timers.Pending
	// arrivals and entryBuffer are scratch space.
	arrivals    []arrival
	entryBuffer []byte

	tidied, wroteJournal, wroteCursor, wroteCheckpoint time.Time
}

func newPartition(env *Env, index int) *Partition {
	buckets := env.Buckets(index)
	return &Partition{
		Env:         env,
		index:       index,
		config:      env.History.Current(),
		label:       strconv.Itoa(index),
		log:         env.Log.With().Int("partition", index).Logger(),
		embedderLog: env.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}),
		buckets:     buckets,
		subjects:    buckets.Subjects,
		holds:       holds{byUser: map[keyring.Ref]*hold{}},
		cache:       newCache(),
		unarmed:     timers.Pending{},
	}
}

// Unfinished returns the first inbox sequence that may still be needed: reading
// starts there after a claim, and everything below it may be purged.
func (p *Partition) Unfinished() uint64 {
	first := p.committed + 1
	for _, h := range p.committedHolds {
		first = min(first, h.From)
	}
	return first
}
