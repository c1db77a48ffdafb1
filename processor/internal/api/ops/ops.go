// Package ops is the operator's side of a running Turnfold: the calls that the
// command line makes, and the [Service] that answers them on every instance.
//
// The instance holds the keys and the operator only a token. Any instance can read;
// a rebuild or a rotation goes to the owner of each partition in turn.
package ops

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/commit/lease"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/health"
	"github.com/turnfold/turnfold/processor/internal/query"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
	"github.com/turnfold/turnfold/processor/internal/storage/store"
)

// Instance is what the calls need to know of the instance that answers them.
type Instance interface {
	Roster() lease.Roster
	// Runner returns nil for a partition that the instance does not run.
	Runner(partition int) *partition.Runner
}

// Service answers operators.
type Service struct {
	replay.Source
	Instance
	Server  *rpc.Server
	Queries *query.Service
	Doctor  *health.Doctor
	// Reload makes this instance read its configuration file again.
	Reload func(context.Context) (Reloaded, error)
}

// Serve starts to answer. Once ctx has ended, wait returns when all work has stopped.
func (s *Service) Serve(ctx context.Context) (wait func(), err error) {
	GetStatus.Handle(s.Server, s.status)
	getOwners.Handle(s.Server, func(context.Context, rpc.None, rpc.Answer[rpc.None]) ([]string, error) { return s.owners(), nil })
	getInstances.Handle(s.Server, func(context.Context, rpc.None, rpc.Answer[rpc.None]) ([]string, error) { return s.instances(), nil })
	reloadConfig.Handle(s.Server, func(ctx context.Context, _ rpc.None, _ rpc.Answer[rpc.None]) (Reloaded, error) { return s.Reload(ctx) })
	examineShared.Handle(s.Server, s.examineShared)
	examineInstance.Handle(s.Server, s.examineInstance)
	ListSessions.Handle(s.Server, s.listSessions)
	ShowSession.Handle(s.Server, s.showSession)
	HandleHistory(s.Server, s.Queries)
	exportUser.Handle(s.Server, s.exportUser)
	Replay.Handle(s.Server, s.replay)
	Verify.Handle(s.Server, s.verify)
	Diff.Handle(s.Server, s.diff)
	rebuildPartition.Handle(s.Server, s.rebuild)
	reloadKeys.Handle(s.Server, s.reloadKeys)
	useKey.Handle(s.Server, s.useKey)
	rewrapKeys.Handle(s.Server, s.rewrapKeys)
	return s.Server.Serve(ctx)
}

func (s *Service) names() store.Names { return store.Names{Namespace: s.Env.Settings.Namespace} }

func (s *Service) owned(index int) (*partition.Runner, error) {
	if runner := s.Runner(index); runner != nil {
		return runner, nil
	}
	return nil, rpc.Temporary(errors.New("the partition has no owner just now; see turnfold status"))
}

// audit adds whom a call is about to its log line. A session's id may be a phone number too.
func audit(e *zerolog.Event, user, session string) {
	if user != "" {
		e.Str("user", identity.Pseudonym(user))
	}
	if session != "" {
		e.Str("session", identity.Pseudonym(session))
	}
}
