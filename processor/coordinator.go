package processor

import (
	"context"

	"github.com/nats-io/nats.go"

	shares "github.com/turnfold/turnfold/processor/internal/commit/coordinator"
	"github.com/turnfold/turnfold/processor/internal/commit/lease"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

var errStarting = shares.ErrStarting

// coordinator is [shares.Coordinator] under the names that Service uses.
type coordinator struct {
	*shares.Coordinator
	env     *partition.Env
	streams *store.Streams
	holder  lease.Holder
	started <-chan struct{}
}

func newCoordinator(env *partition.Env, streams *store.Streams, conn *nats.Conn, instance string) *coordinator {
	c := shares.New(env, streams, conn, instance)
	return &coordinator{c, env, streams, lease.Holder{Instance: instance}, c.Started()}
}

func (c *coordinator) run(ctx context.Context) { c.Run(ctx) }
func (c *coordinator) trim(context.Context)    {}
func (c *coordinator) problem() error          { return c.Problem() }
