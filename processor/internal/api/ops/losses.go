package ops

import (
	"context"

	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
)

// GetLosses lists the losses of data that stop partitions, and can accept them.
const GetLosses rpc.Verb[LossRequest, rpc.None, []partition.Loss] = "losses"

// LossRequest is the request of [GetLosses].
type LossRequest struct {
	// Accept lets those partitions go on without what is lost.
	Accept bool `json:"accept,omitzero"`
}

// HandleLosses answers [GetLosses]. Call it before the server serves.
func HandleLosses(server *rpc.Server, env *partition.Env) {
	GetLosses.Handle(server, func(ctx context.Context, r LossRequest, _ rpc.Answer[rpc.None]) ([]partition.Loss, error) {
		losses, err := partition.Losses(ctx, env)
		if err != nil || !r.Accept || len(losses) == 0 {
			return losses, err
		}
		return losses, partition.AcceptLosses(ctx, env, losses)
	})
}
