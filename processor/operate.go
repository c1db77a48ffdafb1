package processor

import (
	"context"

	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/commit/coordinator"
	"github.com/turnfold/turnfold/processor/internal/health"
	"github.com/turnfold/turnfold/processor/internal/query"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
)

// operate answers operators until running ends. It has a connection of its own, because
// the broker serves each one's requests in order, and commits must not wait for large reads.
func (s *Service) operate(running context.Context, c *coordinator.Coordinator) error {
	conn, err := s.dial("operators' calls")
	if err != nil {
		return err
	}
	env, streams := *s.env, s.streams.On(conn)
	env.Streams.Journal, env.Streams.Secrets, env.Streams.Sessions = streams.Journal, streams.Secrets, streams.Sessions
	env.Streams.Events = streams.Events
	// A replay may take half of what the partitions' caches may.
	source := replay.Source{Env: &env, Streams: streams, MemoryBytes: env.PeakCacheBytes * env.Settings.Processor.Partitions / 2}
	s.queries = &query.Service{Env: &env, Instance: c, Journal: source, Conn: conn, Name: c.Instance()}
	waitForQueries, err := s.queries.Serve(running)
	if err != nil {
		return err
	}
	s.background.Go(waitForQueries)
	service := &ops.Service{
		Source:   source,
		Instance: c,
		Queries:  s.queries,
		Reload:   s.Reload,
		Doctor: &health.Doctor{
			Conn: conn, Env: &env, Streams: streams, Workers: s.workers, Dir: s.options.Dir, Keys: s.keys, Embedded: s.broker != nil,
			Ready: s.Ready, DeferredLimits: s.limitsNotInForce, UnreachableIssuers: s.verifier.Unreachable,
		},
		Server: &rpc.Server{
			Conn: conn, Namespace: env.Settings.Namespace, Instance: c.Instance(),
			Verify: env.Verifier.Verify, Log: env.Log,
		},
	}
	ops.HandleLosses(service.Server, &env)
	s.handleConsole(running, service.Server)
	wait, err := service.Serve(running)
	if err != nil {
		return err
	}
	s.background.Go(wait)
	return nil
}
