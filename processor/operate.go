package processor

import (
	"context"

	"github.com/turnfold/turnfold/processor/ops"
	"github.com/turnfold/turnfold/processor/ops/rpc"
	"github.com/turnfold/turnfold/processor/replay"
)

// operate answers operators until running ends.
func (s *Service) operate(running context.Context, c *coordinator) error {
	service := &ops.Service{
		// A replay may take half of what the partitions' caches may.
		Source:   replay.Source{Env: c.env, Streams: c.streams, MemoryBytes: c.env.Settings.Processor.CacheMegabytes << 20 / 2},
		Instance: c,
		Server: &rpc.Server{
			Conn: s.conn, Namespace: c.env.Settings.Namespace, Instance: c.holder.Instance,
			Verify: c.env.Verifier.Verify, Log: c.env.Log,
		},
	}
	wait, err := service.Serve(running)
	if err == nil {
		s.background.Go(wait)
	}
	return err
}
