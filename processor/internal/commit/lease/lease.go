// Package lease shares the partitions among the instances of a namespace.
//
// Each instance renews one key that lists the partitions it runs. A partition
// belongs to the live instance that rendezvous hashing picks, which starts it once
// no other lease lists it. Leases only save work: the fences give the safety.
package lease

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

const (
	// RenewEvery is how often an instance must call Renew.
	RenewEvery = time.Second
	// Term is how long a lease outlives its last renewal.
	Term = 4 * time.Second

	version = 1
)

// Lease is one instance's.
type Lease struct {
	Version    int    `json:"version"`
	Instance   string `json:"instance"`
	Partitions []int  `json:"partitions"`
	// Leaving asks the others to take its partitions as it lets go of them.
	Leaving bool `json:"leaving,omitzero"`
}

// Roster is the live leases.
type Roster []Lease

// Owner returns the instance that should run a partition, or "" if there is none.
func (r Roster) Owner(partition int) (owner string) {
	var best uint64
	for _, l := range r {
		if score := xxhash.Sum64String(l.Instance + "/" + strconv.Itoa(partition)); !l.Leaving && score >= best {
			owner, best = l.Instance, score
		}
	}
	return owner
}

// Runs returns the instances that say they run a partition.
func (r Roster) Runs(partition int) (instances []string) {
	for _, l := range r {
		if slices.Contains(l.Partitions, partition) {
			instances = append(instances, l.Instance)
		}
	}
	return instances
}

// Holder renews one instance's lease. It has one caller.
type Holder struct {
	Meta  store.Stream
	Names store.Names
	// Instance must be a valid subject token.
	Instance string
	// renewed is the broker's time of the last renewal.
	renewed time.Time
}

func (h *Holder) subject(instance string) string { return h.Names.Meta("lease." + instance) }

// Renew stores the lease and returns the roster. Only the broker's clock is used.
func (h *Holder) Renew(ctx context.Context, partitions []int, leaving bool) (Roster, error) {
	data, err := json.Marshal(Lease{version, h.Instance, partitions, leaving})
	if err != nil {
		return nil, err
	}
	own := h.subject(h.Instance)
	seq, err := h.Meta.Append(ctx, store.Guard{}, store.Message{Subject: own, Data: data, Header: nats.Header{nats.MsgTTLHdr: {"1m"}}})
	if err != nil {
		return nil, err
	}
	found, err := h.Meta.Fetch(ctx, store.Guard{Subject: own, Seq: seq}, h.subject("*"))
	if err != nil {
		return nil, err
	}
	// Judging by the renewal before gives the others a round to come back after an
	// outage that all of them shared.
	now := h.renewed
	if h.renewed = found[own].Time; now.IsZero() {
		now = h.renewed
	}
	var roster Roster
	for _, m := range found {
		var l Lease
		if json.Unmarshal(m.Data, &l) == nil && m.Time.After(now.Add(-Term)) {
			roster = append(roster, l)
		}
	}
	return roster, nil
}
