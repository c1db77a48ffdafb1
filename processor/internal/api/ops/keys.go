package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/storage/keyring"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// The steps of a rotation, each addressed to one instance. They carry ids, never keys.
const (
	reloadKeys rpc.Verb[rpc.None, rpc.None, []string]   = "keys-reload"
	useKey     rpc.Verb[keyRequest, rpc.None, rpc.None] = "keys-use"
	rewrapKeys rpc.Verb[keyRequest, rpc.None, int]      = "keys-rewrap"
)

type keyRequest struct {
	Key       string `json:"key"`
	Partition int    `json:"partition"`
}

func (r keyRequest) MarshalZerologObject(e *zerolog.Event) { e.Str("key", r.Key) }

// reloadKeys returns the ids of the master keys that the instance can read now.
func (s *Service) reloadKeys(context.Context, rpc.None, rpc.Answer[rpc.None]) (ids []string, err error) {
	held, err := s.Env.Ring.Reload()
	for _, id := range held {
		ids = append(ids, id.String())
	}
	return ids, err
}

// useKey makes a master key the deployment's, if it is not yet, and this instance's.
func (s *Service) useKey(ctx context.Context, r keyRequest, _ rpc.Answer[rpc.None]) (rpc.None, error) {
	held, err := s.Env.Ring.Reload()
	if err != nil {
		return rpc.None{}, err
	}
	i := slices.IndexFunc(held, func(id keyring.MasterID) bool { return id.String() == r.Key })
	if i < 0 {
		return rpc.None{}, fmt.Errorf("this instance does not have master key %s", r.Key)
	}
	for {
		err := s.Env.Ring.Switch(ctx, s.Streams.Meta, s.names(), held[i])
		if !errors.Is(err, store.ErrConflict) { // a conflict: the record was read from a replica that is behind
			return rpc.None{}, err
		}
	}
}

func (s *Service) rewrapKeys(ctx context.Context, r keyRequest, answer rpc.Answer[rpc.None]) (int, error) {
	runner, err := s.owned(r.Partition)
	if err != nil {
		return 0, err
	}
	if err := s.Env.Ring.Follow(ctx, s.Streams.Meta, s.names()); err != nil { // one that is leaving was not told
		return 0, rpc.Temporary(err)
	}
	if current := s.Env.Ring.Current().String(); current != r.Key {
		return 0, fmt.Errorf("this instance uses master key %s, not %s", current, r.Key)
	}
	total, err := s.Streams.Secrets.Count(ctx, s.names().Partition(r.Partition).Secrets+"*", 0)
	if err != nil {
		return 0, err
	}
	count, err := runner.Rewrap(ctx, func(done int) error { return answer.Progress(float64(done) / float64(max(total, 1))) })
	return count, rpc.Temporary(err)
}
