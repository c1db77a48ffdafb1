package ops

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/commit/lease"
)

// A partition may be changing owners, so a call to it is tried for longer than a takeover takes.
const ownerPause, ownerPatience = 250 * time.Millisecond, 3 * lease.Term

const getOwners rpc.Verb[rpc.None, rpc.None, []string] = "owners"

// owners returns the instance that runs each partition, or "".
func (s *Service) owners() []string {
	roster, owners := s.Roster(), make([]string, s.Env.Settings.Processor.Partitions)
	for index := range owners {
		if running := roster.Runs(index); len(running) > 0 {
			owners[index] = running[0]
		}
	}
	return owners
}

func allPartitions(count int) []int {
	partitions := make([]int, count)
	for index := range partitions {
		partitions[index] = index
	}
	return partitions
}

// atOwners makes a call for each partition in turn, to its owner. The call must be safe to repeat.
func atOwners(ctx context.Context, c rpc.Caller, partitions []int, call func(owner rpc.Caller, partition int) error) error {
	report := c.Progress
	c.Progress = nil
	for i, partition := range partitions {
		owner := c
		if report != nil {
			owner.Progress = func(done float64) { report((float64(i) + done) / float64(len(partitions))) }
		}
		for failed := (time.Time{}); ; time.Sleep(ownerPause) {
			owners, err := getOwners.Call(ctx, c, rpc.None{}, nil)
			if err == nil {
				owner.Instance = owners[partition] // with none, whoever is asked says so
				err = call(owner, partition)
			}
			if err == nil {
				break
			}
			failed = cmp.Or(failed, time.Now())
			if !rpc.IsTemporary(err) || time.Since(failed) > ownerPatience {
				return fmt.Errorf("partition %d: %w", partition, err)
			}
		}
	}
	return nil
}
