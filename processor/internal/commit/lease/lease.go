// Package lease shares the partitions among the instances of a namespace.
//
// Each instance renews one key that lists the partitions it runs. A partition
// belongs to the live instance that rendezvous hashing picks, which starts it once
// no other lease lists it. Leases only save work: the fences give the safety.
package lease

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/processor/internal/commit/journal"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

const (
	// RenewEvery is how often an instance must call Renew.
	RenewEvery = time.Second
	// Term is how long a lease outlives its last renewal.
	Term = 4 * time.Second

	// An instance whose lease has version 1 can run only partitions of format 1.
	version = 2
)

var errNotReadBack = errors.New("the meta bucket does not return the lease that it has just stored; if this lasts, its files are damaged: " +
	"stop NATS, delete the msgs/index.db files of its streams, and start it again")

// Lease is one instance's.
type Lease struct {
	Version    int    `json:"version"`
	Instance   string `json:"instance"`
	Partitions []int  `json:"partitions"`
	// Declines are the partitions that hold data which this instance is too old to read.
	Declines []int `json:"declines,omitempty"`
	// Leaving asks the others to take its partitions as it lets go of them.
	Leaving bool `json:"leaving,omitzero"`
}

// Roster is the live leases.
type Roster []Lease

// Owner returns the instance that should run a partition, or "" if there is none.
// If all decline it, one of them goes on trying.
func (r Roster) Owner(partition int) string {
	able := slices.DeleteFunc(slices.Clone(r), func(l Lease) bool { return slices.Contains(l.Declines, partition) })
	return cmp.Or(able.pick(partition), r.pick(partition))
}

func (r Roster) pick(partition int) (owner string) {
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
	Meta, Journal store.Stream
	Names         store.Names
	// Instance must be a valid subject token.
	Instance string
	// renewed is the broker's time of the last renewal.
	renewed time.Time
}

func (h *Holder) subject(instance string) string { return h.Names.Meta("lease." + instance) }

// Renew stores the lease and returns the roster. Only the broker's clock is used.
func (h *Holder) Renew(ctx context.Context, l Lease) (Roster, error) {
	l.Version, l.Instance = version, h.Instance
	data, err := json.Marshal(l)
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
	if !bytes.Equal(found[own].Data, data) { // with no lease in the roster, the instance would be ready and run nothing
		return nil, errNotReadBack
	}
	// Judging by the renewal before gives the others a round to come back after an
	// outage that all of them shared.
	now := h.renewed
	h.renewed = found[own].Time
	if now.IsZero() {
		now = h.renewed
	}
	var roster Roster
	for _, m := range found {
		var l Lease
		if json.Unmarshal(m.Data, &l) == nil && m.Time.After(now.Add(-Term)) {
			roster = append(roster, l)
		}
	}
	return roster, h.declineForFormat1(ctx, roster)
}

// declineForFormat1 speaks for instances of format 1, which cannot claim a partition
// that a later release has written to, and have no way to say so.
func (h *Holder) declineForFormat1(ctx context.Context, roster Roster) error {
	if !slices.ContainsFunc(roster, func(l Lease) bool { return l.Version == 1 }) {
		return nil
	}
	filter := h.Names.AnyPartition().Journal
	tips, err := h.Journal.Fetch(ctx, store.Guard{}, filter)
	var upgraded []int
	for subject, tip := range tips {
		index, notPartition := strconv.Atoi(subject[len(filter)-1:])
		if commit, _ := journal.Read(tip); notPartition == nil && commit.Version != 1 {
			upgraded = append(upgraded, index)
		}
	}
	for i := range roster {
		if roster[i].Version == 1 {
			roster[i].Declines = upgraded
		}
	}
	return err
}
