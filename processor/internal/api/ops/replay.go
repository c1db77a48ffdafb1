package ops

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
	"github.com/turnfold/turnfold/state"
)

// The calls that fold the journal again.
const (
	// Replay's items are events, unless they are published.
	Replay rpc.Verb[ReplayRequest, jsontext.Value, replay.Tally]     = "replay"
	Verify rpc.Verb[ReplayRequest, replay.Finding, replay.Tally]     = "replay-verify"
	Diff   rpc.Verb[ReplayRequest, replay.Change, replay.Comparison] = "replay-diff"

	rebuildPartition rpc.Verb[rebuildRequest, replay.Rebuilt, rpc.None] = "replay-rebuild"
)

// ReplayRequest is the request of [Replay], [Verify] and [Diff].
type ReplayRequest struct {
	replay.Selection
	// Publish makes Replay send the events to [ReplayPrefix] of this name.
	Publish string `json:"publish,omitzero"`
	// Settings are those for Diff to try, as [settings.Settings.Recorded] gives them.
	Settings jsontext.Value `json:"settings,omitzero"`
}

// MarshalZerologObject describes the request in the audit log.
func (r ReplayRequest) MarshalZerologObject(e *zerolog.Event) {
	audit(e, r.User, r.Session)
	if !r.From.IsZero() {
		e.Time("from", r.From)
	}
	if !r.To.IsZero() {
		e.Time("to", r.To)
	}
	if r.Publish != "" {
		e.Str("publish", r.Publish)
	}
}

func (s *Service) replay(ctx context.Context, r ReplayRequest, answer rpc.Answer[jsontext.Value]) (replay.Tally, error) {
	if r.Publish != "" {
		return s.republish(ctx, r, answer.Progress)
	}
	return s.Events(ctx, r.Selection, func(_ string, event state.Output) error { return answer.Send(event.JSON) }, answer.Progress)
}

func (s *Service) verify(ctx context.Context, r ReplayRequest, answer rpc.Answer[replay.Finding]) (replay.Tally, error) {
	return s.Verify(ctx, r.Selection, answer.Send, answer.Progress)
}

func (s *Service) diff(ctx context.Context, r ReplayRequest, answer rpc.Answer[replay.Change]) (replay.Comparison, error) {
	other, err := s.Env.History.Compile(r.Settings)
	if err != nil {
		return replay.Comparison{}, fmt.Errorf("the settings to try: %w", err)
	}
	return s.Diff(ctx, r.Selection, other, answer.Send, answer.Progress)
}

type rebuildRequest struct {
	replay.RebuildOptions
	Partition int `json:"partition"`
}

func (r rebuildRequest) MarshalZerologObject(e *zerolog.Event) {
	audit(e.Int("partition", r.Partition).Bool("acceptLoss", r.AcceptLoss), r.User, "")
}

func (s *Service) rebuild(ctx context.Context, r rebuildRequest, answer rpc.Answer[replay.Rebuilt]) (rpc.None, error) {
	runner, err := s.owned(r.Partition)
	if err == nil {
		err = rpc.Temporary(s.Rebuild(ctx, r.Partition, runner, r.RebuildOptions, answer.Send, answer.Progress))
	}
	return rpc.None{}, err
}

// Rebuild has the partitions' owners restore users from the journal, and passes on
// what became of each.
func Rebuild(ctx context.Context, c rpc.Caller, o replay.RebuildOptions, each func(replay.Rebuilt) error) error {
	owners, err := getOwners.Call(ctx, c, rpc.None{}, nil)
	if err != nil {
		return err
	}
	partitions := allPartitions(len(owners))
	if o.User != "" {
		partitions = []int{replay.PartitionOf(o.User, len(owners))}
	}
	reported := map[string]bool{} // a partition that changes owners is begun again
	return atOwners(ctx, c, partitions, func(owner rpc.Caller, partition int) error {
		_, err := rebuildPartition.Call(ctx, owner, rebuildRequest{o, partition}, func(r replay.Rebuilt) error {
			if reported[r.UserRef] {
				return nil
			}
			reported[r.UserRef] = true
			return each(r)
		})
		if err == nil {
			clear(reported)
		}
		return err
	})
}
