// Package query reads what is held for one user, for the HTTP API, the console and the
// command line: sessions, history, profile, memories and usage.
//
// Every read goes to the owner of the user's partition, in process if that is this instance.
// So it sees every turn whose event was published, and costs the same however many users
// there are. The caller's principal decides whether it gets real values or placeholders.
package query

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/commit/lease"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/query/replay"
)

// The errors that a caller can act on. Test for them with errors.Is.
var (
	ErrForbidden = errors.New("this token may not read that user's data")
	ErrNotFound  = errors.New("not found")
	ErrInvalid   = errors.New("invalid request")
	// ErrUnavailable may pass by itself.
	ErrUnavailable = errors.New("the user's data cannot be reached just now; try again")
	ErrQuarantined = partition.ErrQuarantined
)

const (
	// DefaultLimit and MaxLimit are for the length of a page.
	DefaultLimit, MaxLimit = 50, 1000
	// A partition may be changing owners, so a read is tried for longer than a takeover takes.
	retryPause, patience = 50 * time.Millisecond, 2 * lease.Term
)

// Instance is what reads need to know of the instance that they start on.
type Instance interface {
	Roster() lease.Roster
	// Runner returns nil for a partition that the instance does not run.
	Runner(partition int) *partition.Runner
}

// Service answers reads. It is safe for concurrent use.
type Service struct {
	Env      *partition.Env
	Instance Instance
	// Journal is read only to give the users of format 1 their transcripts.
	Journal replay.Source
	// Conn carries reads between instances, and Name is this instance's in the roster.
	Conn *nats.Conn
	Name string

	waits     waits
	backfills backfills
}

// caller is who reads whose data.
type caller struct {
	Kinds   identity.Kinds `json:"kinds"`
	Subject string         `json:"subject"`
	UserID  string         `json:"userId"`
}

// authorize decides whether a principal may read a user's data at all.
func authorize(p *identity.Principal, userID string) (caller, error) {
	switch readers := identity.KindsOf(identity.Channel, identity.Agent, identity.Ops); {
	case userID == "":
		return caller{}, fmt.Errorf("%w: name the user", ErrInvalid)
	case p.Kinds&readers == 0 && (!p.Kinds.Has(identity.User) || p.UserID != userID):
		return caller{}, fmt.Errorf("%w: it takes the user's own token, or the scope %s, %s or %s",
			ErrForbidden, identity.Channel.Scope(), identity.Agent.Scope(), identity.Ops.Scope())
	}
	return caller{p.Kinds, p.Subject, userID}, nil
}

// verb is one kind of read.
type verb[Request, Result any] struct {
	name   string
	answer func(*reading, Request) (Result, error)
}

// ask has the owner of the user's partition answer.
func (v verb[Request, Result]) ask(ctx context.Context, s *Service, p *identity.Principal, userID string, request Request) (result Result, err error) {
	who, err := authorize(p, userID)
	if err != nil {
		return result, err
	}
	for deadline := time.Now().Add(patience); ; {
		result, err = v.answerHere(ctx, s, who, request)
		if errors.Is(err, errNotHere) {
			err = s.askOwner(ctx, v.name, who, request, &result)
		}
		if !errors.Is(err, ErrUnavailable) || time.Now().After(deadline) {
			return result, err
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
}

var errNotHere = fmt.Errorf("%w: its partition is changing owners", ErrUnavailable)

func (v verb[Request, Result]) answerHere(ctx context.Context, s *Service, who caller, request Request) (result Result, err error) {
	index := s.partitionOf(who.UserID)
	runner := s.Instance.Runner(index)
	if runner == nil {
		return result, errNotHere
	}
	return v.answer(&reading{ctx: ctx, env: s.Env, runner: runner, partition: index, backfills: &s.backfills, caller: who}, request)
}

func (s *Service) partitionOf(userID string) int {
	return replay.PartitionOf(userID, s.Env.Settings.Processor.Partitions)
}

func pageLimit(asked int) (int, error) {
	switch {
	case asked < 0 || asked > MaxLimit:
		return 0, fmt.Errorf("%w: limit must be from 1 to %d", ErrInvalid, MaxLimit)
	case asked == 0:
		return DefaultLimit, nil
	}
	return asked, nil
}
