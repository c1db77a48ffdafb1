package ops

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
	"github.com/turnfold/turnfold/processor/internal/storage/users"
)

// countQuarantinedUpTo is the number of users up to which reading all their key records is quick.
const countQuarantinedUpTo = 50_000

// GetStatus describes the namespace as its store shows it.
const GetStatus rpc.Verb[StatusRequest, rpc.None, Status] = "status"

// StatusRequest is the request of [GetStatus].
type StatusRequest struct {
	// Thorough counts the quarantined users however many users there are.
	Thorough bool `json:"thorough,omitzero"`
}

// Status is the result of [GetStatus].
type Status struct {
	Namespace string   `json:"namespace"`
	Instances []string `json:"instances"`
	// MasterKey is the id of the master key that wraps new keys.
	MasterKey  string            `json:"masterKey"`
	Partitions []PartitionStatus `json:"partitions"`
	Streams    []StreamStatus    `json:"streams"`
}

// PartitionStatus is one partition's part of a [Status].
type PartitionStatus struct {
	Partition int `json:"partition"`
	// Owner is the instance that runs it, or "".
	Owner string `json:"owner"`
	// Lag counts the commands that are stored and not yet committed.
	Lag uint64 `json:"lag"`
	// Timers are scheduled with the broker, and TimersDue have fired. One can wake many users.
	Timers    uint64 `json:"timers"`
	TimersDue uint64 `json:"timersDue"`
	// Users counts key records, those of erased users included.
	Users uint64 `json:"users"`
	// Held counts the users whose commands wait for an issuer.
	Held int `json:"held"`
	// Quarantined counts the users who need a rebuild. It is nil if they were not counted.
	Quarantined *int      `json:"setAside"`
	LastCommit  time.Time `json:"lastCommit"`
}

// StreamStatus is the size of a stream or bucket.
type StreamStatus struct {
	Name     string `json:"name"`
	Messages uint64 `json:"messages"`
	Bytes    uint64 `json:"bytes"`
}

func (s *Service) status(ctx context.Context, r StatusRequest, _ rpc.Answer[rpc.None]) (Status, error) {
	status := Status{Namespace: s.Env.Settings.Namespace.String(), MasterKey: s.Env.Ring.Current().String()}
	status.Instances = s.instances()
	all := s.Streams
	for _, stream := range []*store.JetStream{all.Inbox, all.Journal, all.Events, all.Timers, all.Secrets, all.Sessions} {
		state, err := stream.State(ctx)
		if err != nil {
			return status, err
		}
		status.Streams = append(status.Streams, StreamStatus{stream.Name(), state.Msgs, state.Bytes})
		r.Thorough = r.Thorough || stream == all.Secrets && state.Msgs <= countQuarantinedUpTo
	}

	owners := s.owners()
	status.Partitions = make([]PartitionStatus, len(owners))
	var group errgroup.Group
	group.SetLimit(4)
	for index, owner := range owners {
		status.Partitions[index] = PartitionStatus{Partition: index, Owner: owner}
		group.Go(func() error { return s.describePartition(ctx, &status.Partitions[index], r.Thorough) })
	}
	err := group.Wait()
	return status, err
}

func (s *Service) describePartition(ctx context.Context, p *PartitionStatus, countQuarantined bool) error {
	subjects := s.names().Partition(p.Partition)
	m, err := store.Last(ctx, s.Streams.Journal, subjects.Journal)
	if err != nil {
		return err
	}
	last, err := journal.Read(m)
	if err != nil {
		return err
	}
	p.Held, p.LastCommit = len(last.Held), m.Time
	p.Lag, err = s.Streams.Inbox.Count(ctx, subjects.Inbox+"*", last.Inbox)
	if err != nil {
		return err
	}
	p.Timers, err = s.Streams.Timers.Count(ctx, subjects.Schedules+"*", 0)
	if err != nil {
		return err
	}
	p.TimersDue, err = s.Streams.Timers.Count(ctx, subjects.FiredTimers, 0)
	if err != nil {
		return err
	}
	p.Users, err = s.Streams.Secrets.Count(ctx, subjects.Secrets+"*", 0)
	if err != nil || !countQuarantined {
		return err
	}
	p.Quarantined = new(0)
	return s.Env.Buckets(p.Partition).ScanSecrets(ctx, 1, 0, func(_ keyring.Ref, secrets users.Secrets, _ uint64) error {
		if secrets.Quarantined() {
			*p.Quarantined++
		}
		return nil
	})
}
